// What will happen next?

// A timeline begins shortly before now, since a job may have run for a week.
function timelineScale({ runs, freeAt }, now) {
  const last = Math.max(Date.parse(now) + 60000, ...[freeAt ?? now, ...runs.map((run) => run.ends)].map(Date.parse));
  const first = Date.parse(now) - (last - Date.parse(now)) / 4;
  return (time) => 98 * Math.max((Date.parse(time) - first) / (last - first), 0);
}

const kindOfRun = (run) => (run.moves ? "leaves" : run.backfills ? "backfills" : "runs");
const runWords = {
  runs: "runs",
  backfills: "backfills: it started while the host was reserved",
  leaves: "is to be moved",
};

function Timeline({ reservation, now }) {
  const [runs, offer] = useFirst(reservation.runs);
  const at = timelineScale(reservation, now);
  const rule = (kind, time) => time && html`<i class=${kind} style=${{ left: `${at(time)}%` }}></i>`;
  const row = (run) => html`
    <li key=${run.job}>
      <span>${link("job", run.job)} <small>of ${run.owner}, ${count(run.cores, "core")}</small></span>
      <span class="track" role="img" aria-label=${runWords[kindOfRun(run)]}>
        <i class=${kindOfRun(run)} style=${{ left: `${at(run.started)}%`, right: `${100 - at(run.ends)}%` }}></i>
        ${rule("now", now)}${rule("due", reservation.freeAt)}
      </span>
      <small>likely ends ${moment(run.ends)}</small>
    </li>`;
  return (
    runs.length > 0 &&
    html`
    <ul class="timeline">${runs.map(row)}</ul>${offer}
    <p class="legend">
      ${[...Object.entries(runWords), ["now", "now"], ["due", "the room should be free"]].map(
        ([kind, meaning]) => html`
        <span><i class="sample ${kind}"></i>${meaning}</span>`,
      )}
    </p>`
  );
}

function Reservation({ reservation, now }) {
  const { machine, size, unused, idle, freeAt, mayBackfill } = reservation;
  return html`<article class="card reservation">
    <h4>${link("host", machine)} ${acts() ? "is" : "would be"} reserved for ${reservation.for}</h4>
    <p>${sentence(reservation.reason)}</p>
    <p>Of ${count(size.cpus, "reserved core")}, ${number(size.cpus - unused.cpus)} are used by ${reservation.for},
      ${" "}${number(idle.cpus)} stand free and ${number(unused.cpus - idle.cpus)} have yet to be cleared.
      ${freeAt && ` The room should be free at ${moment(freeAt)}.`}</p>
    <${Timeline} reservation=${reservation} now=${now} />
    ${mayBackfill.length > 0 && html`<p>These should end in time, and may start there:</p><${LongList} lines=${mayBackfill} first=${5} />`}
  </article>`;
}

function Reservations({ reservations, now }) {
  const [shown, offer] = useFirst(reservations, 10);
  return (
    shown.length > 0 &&
    html`
    <h3>${acts() ? "Reserved hosts" : "Hosts that would be reserved"} <small>${number(reservations.length)}</small></h3>
    ${shown.map((r) => html`<${Reservation} key=${r.machine + r.for + r.profile} reservation=${r} now=${now} />`)}${offer}`
  );
}

const ClosedNodes = ({ title, nodes }) =>
  html`<${Table} title=${title} rows=${nodes} keyOf=${(node) => node.machine + node.reason}
    columns=${[["Host", (node) => link("host", node.machine)], ["Why", (node) => node.reason]]} />`;

const Quotas = ({ quotas }) =>
  html`<${Table} title="Quotas" rows=${quotas} keyOf=${(quota) => quota.group} columns=${[
    ["Group", (quota) => quota.group],
    [
      "Minimum",
      ({ effective: { cpus, memoryMiB, gpus } }) =>
        [count(cpus, "core"), memoryMiB > 0 && `${number(memoryMiB)} MiB`, gpus > 0 && count(gpus, "GPU")]
          .filter(Boolean)
          .join(", "),
    ],
    ["Uses", (quota) => count(quota.used.cpus, "core")],
    ["Idle jobs ask for", (quota) => count(quota.demand.cpus, "core")],
    ["Hosts reserved", (quota) => number(quota.nodes)],
    ["Note", (quota) => quota.note],
  ]} />`;

function Queue({ queue, backlog }) {
  const note =
    backlog &&
    `Running and admitted jobs may ask for ${count(backlog.limit.cpus, "core")} in all. ` +
      `Now ${number(backlog.used.cpus)} are running, and ${number(backlog.admitted.cpus)} admitted.`;
  return html`<${Table} title="Jobs on no host" note=${note} rows=${queue} keyOf=${(row) => row.owner + row.state} empty="None."
    columns=${[ownerColumn, ["Jobs", (row) => number(row.jobs)], ["State", (row) => row.state]]} />`;
}

const Budgets = ({ budgets }) => html`
  <h3>Budgets</h3>
  <table>${budgets.map(
    ({ name, spent, limit }) => html`
    <tr><th scope="row">${name}</th><td><meter max=${limit} value=${spent} aria-label=${name}></meter> ${number(spent)} of ${number(limit)}</td></tr>`,
  )}
  </table>`;

const Next = ({ heartbeat }) => html`
  <h2 tabindex="-1">What will happen next?</h2>
  ${!acts() && html`<p>Nothing: ${heartbeat.stopped || `this is ${heartbeat.mode} mode`}. This is what the balancer would do otherwise.</p>`}
  <${Shown} entry=${useData("next")}>${(next) => html`
    <${Notes} lines=${next.notes.map(sentence)} />
    <div>${next.drains.map((drain) => html`<${Drain} key=${drain.id} drain=${drain} />`)}</div>
    <${PlannedMoves} moves=${next.moves} empty="None." />
    <${Reservations} reservations=${next.reservations} now=${next.time} />
    <${ClosedNodes} title="Closed to new jobs" nodes=${next.closedNodes} />
    <${ClosedNodes} title=${acts() ? "About to be closed" : "Would be closed"} nodes=${next.toClose} />
    <${Quotas} quotas=${next.quotas} />
    <${Queue} queue=${next.queue} backlog=${next.backlog} />
    <${Budgets} budgets=${heartbeat.budgets} />
    ${next.assumed.map((assumed) => html`<p class="faint">Assumed: ${assumed}.</p>`)}`}
  <//>`;
