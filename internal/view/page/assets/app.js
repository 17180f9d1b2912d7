// The frame around the views, and the start.
const tabs = [
  ["overview", "Overview"],
  ["next", "Next"],
  ["history", "History"],
  ["advice", "Advice"],
  ...(isLive ? [["worth", "Report"]] : []),
];
const views = new Map(
  Object.entries({
    overview: Overview,
    next: Next,
    history: History,
    advice: Advice,
    worth: Worth,
    host: Host,
    rack: Rack,
    owner: Owner,
    group: Group,
    job: Job,
  }),
);

function whyNotLive() {
  const failure = connection.lost || failedLoad();
  if (failure) return `The balancer does not answer: ${failure}`;
  return connection.frozen ? "Refreshing is off" : connection.heartbeat.stale;
}

function RefreshSwitch() {
  const toggle = (event) => {
    connection.frozen = !event.target.checked;
    connection.redraw();
  };
  return html`<label><input type="checkbox" id="refresh" checked=${!connection.frozen} onChange=${toggle} /> refresh</label>`;
}

function App() {
  const [, setDrawings] = useState(0);
  const place = usePlace();
  const pool = useData("pool").data;
  const { heartbeat } = connection;
  const notLive = whyNotLive();
  const View = views.get(place.kind) ?? Overview;
  connection.redraw = () => setDrawings((drawings) => drawings + 1);
  return html`
    <div id="notice" role="alert">${notLive && `Not live. ${sentence(notLive)} This is the pool at ${moment(heartbeat.time)}.`}</div>
    <header>
      <h1>condor-balancer</h1>
      <nav>${tabs.map(([kind, name]) => html`<a href=${addressOf(kind, "")} aria-current=${kind === place.kind}>${name}</a>`)}</nav>
      <${Search} pool=${pool} />
    </header>
    ${heartbeat.story && html`<${Story} story=${heartbeat.story} />`}
    <p id="state">
      <span>${isLive ? "The pool at" : "A plan saved for"} ${moment(heartbeat.time)}, in ${heartbeat.mode} mode.</span>
      ${heartbeat.stopped && html` <strong>No job is moved now: ${heartbeat.stopped}.</strong>`}
      ${" "}${isLive && html`<${RefreshSwitch} />`}
    </p>
    <main class=${notLive && !connection.frozen ? "old" : ""}>
      <${View} key=${addressOf(place.kind, place.name)} name=${place.name} heartbeat=${heartbeat} pool=${pool} />
    </main>`;
}

const root = document.getElementById("app");
if (embedded.comparison) {
  preact.render(html`<${Comparison} charts=${embedded.comparison} />`, root);
} else if (embedded.report) {
  preact.render(html`<${ReportCharts} ...${embedded.report} />`, root);
} else {
  preact.render(html`<${App} />`, root);
  if (isLive) keepFresh();
}
