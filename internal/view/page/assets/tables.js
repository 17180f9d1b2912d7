// The tables that several views have.
const link = (kind, name) => html`<${Link} kind=${kind} name=${name} />`;
const jobColumn = ["Job", (row) => link("job", row.job)];
const ownerColumn = ["Owner", (row) => link("owner", row.owner)];
const routeColumns = [
  ["From", (row) => link("host", row.from)],
  ["To", (row) => (row.to ? link("host", row.to) : "the queue")],
];
const byJob = (row) => row.job;

const Jobs = ({ jobs }) =>
  html`<${Table} title="Jobs" rows=${jobs} keyOf=${byJob} empty="None." columns=${[
    jobColumn,
    ownerColumn,
    ["State", (job) => job.state],
    ["Host", (job) => job.host && link("host", job.host)],
    ["Cores", (job) => number(job.cores)],
    ["Started", (job) => moment(job.started)],
  ]} />`;

function PlannedMoves({ moves, empty }) {
  const lost = work(sum(moves, (move) => move.lostCoreSeconds));
  const note = moves.length > 0 && `A move restarts its job. In all, these would lose ${lost} of work.`;
  return html`<${Table} title="Planned moves" note=${note} rows=${moves} keyOf=${byJob} empty=${empty} columns=${[
    jobColumn,
    ownerColumn,
    ...routeColumns,
    ["Loses", (move) => work(move.lostCoreSeconds)],
    ["Why", (move) => html`${move.reason}${move.waits && html`<br /><small>Not in this cycle: ${move.waits}</small>`}`],
  ]} />`;
}

function PastMoves({ moves, empty }) {
  const note =
    moves.length > 0 &&
    `The latest first. In all, these lost ${work(sum(moves, (move) => move.lostCoreSeconds))} of work.`;
  const outcome = (move) => [move.result, move.detail].filter(Boolean).join(": ");
  return html`<${Table} title="Moves so far" note=${note} rows=${moves} keyOf=${(move) => move.number} empty=${empty} columns=${[
    ["Began", (move) => moment(move.began)],
    jobColumn,
    ownerColumn,
    ...routeColumns,
    [
      "Outcome",
      (move) => (move.failed ? html`<strong class="failed">Failed: ${outcome(move)}</strong>` : outcome(move)),
    ],
    ["Lost", (move) => work(move.lostCoreSeconds)],
    ["Why", (move) => move.reason],
  ]} />`;
}

// A rule's places may be hosts, racks or neither, and its groups owners or not.
function Violations({ violations, pool }) {
  const kindOfPlace = useMemo(
    () =>
      new Map([
        ...pool.racks.map((rack) => [rack.name, "rack"]),
        ...pool.racks.flatMap((rack) => rack.hosts.map((host) => [host.name, "host"])),
      ]),
    [pool],
  );
  const owners = useMemo(() => new Set(pool.owners.map((owner) => owner.name)), [pool]);
  return html`<${Table} title="Violations" rows=${violations} keyOf=${(v) => JSON.stringify([v.rule, v.item, v.group])} columns=${[
    ["Rule", (v) => v.rule],
    ["Where", (v) => (kindOfPlace.has(v.item) ? link(kindOfPlace.get(v.item), v.item) : v.item)],
    ["Group", (v) => (owners.has(v.group) ? link("owner", v.group) : v.group)],
    ["Has", (v) => number(v.count)],
    ["Wanted", (v) => v.wanted],
    ["The plan", (v) => (v.unfixed ? `does not end it: ${v.unfixed}` : makesMoves() ? "ends it" : "would end it")],
  ]} />`;
}
