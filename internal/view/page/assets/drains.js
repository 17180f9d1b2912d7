// How each drain stands.
const drainedColumns = [
  jobColumn,
  ownerColumn,
  ["Host", (job) => link("host", job.node)],
  ["Likely end", (job) => moment(job.expectedEnd) || "unknown"],
];

const needed = ({ knob, value, needed }) => `${knob} is ${value}; with ${needed}, more jobs would be moved in time`;

const turnWords = { waiting: "waiting for its turn", closed: "closed", empty: "empty", reopened: "open again" };

function Turns({ drain }) {
  const inState = Map.groupBy(drain.schedule, (turn) => turn.state);
  const counts = Object.entries(turnWords).filter(([state]) => inState.has(state));
  const progress = counts.map(([state, words]) => `${number(inState.get(state).length)} ${words}`).join(", ");
  const end = drain.expectedEnd ? ` The last should be empty at ${moment(drain.expectedEnd)}${drain.endIsGuess ? ", at a guess" : ""}.` : "";
  return html`<${Table} title="Nodes" note=${`${progress}.${end}`} rows=${drain.schedule} keyOf=${(turn) => turn.node} columns=${[
    ["Host", (turn) => link("host", turn.node)],
    ["It is", (turn) => [turnWords[turn.state], turn.reason].filter(Boolean).join(", and ")],
    ["Closes", (turn) => moment(turn.closes)],
    ["Empty", (turn) => moment(turn.empty)],
  ]} />`;
}

const Drain = ({ drain }) => html`<article class="card drain">
  <h4>Drain ${drain.id}: ${drain.maxDown
    ? `${drain.maxDown} at a time`
    : `empty by ${moment(drain.by)}, open again at ${moment(drain.until)}`}</h4>
  <${Notes} lines=${[...drain.behind, ...drain.needs.map(needed), ...drain.warnings].map(sentence)} />
  <${Turns} drain=${drain} />
  <${Table} title="At risk, by owner" rows=${[...Map.groupBy(drain.atRisk, (job) => job.owner)]} keyOf=${([owner]) => owner}
    columns=${[["Owner", ([owner]) => link("owner", owner)], ["Jobs", ([, jobs]) => number(jobs.length)]]} />
  <${Table} title="At risk"
    note=${`These may still be running at the deadline. The balancer ${drain.evict ? "then vacates" : "never kills"} them.`}
    rows=${drain.atRisk} keyOf=${byJob} columns=${[...drainedColumns, ["It is", (job) => job.reason]]} />
  <${Table} title=${makesMoves() ? "To be moved" : "Would be moved"} rows=${drain.moves} keyOf=${byJob}
    columns=${[...drainedColumns, ["When", (job) => (job.to ? `now, to ${job.to}` : `by ${moment(job.moveBy)}`)]]} />
  <${Table} title="Should end in time" rows=${drain.finishing} keyOf=${byJob} columns=${drainedColumns} />
</article>`;
