// What should be set, what was done, and was it worth it?

// A page that is served without TLS to another host has no clipboard, so the lines are also selected.
function Config({ text }) {
  const lines = useRef();
  const [said, say] = useState("");
  const copy = async () => {
    getSelection().selectAllChildren(lines.current);
    try {
      await navigator.clipboard.writeText(text);
      say("Copied.");
    } catch {
      say("Selected: copy them with your keyboard.");
    }
  };
  return html`
    <p>Set in balancer.conf: <button onClick=${copy}>Copy</button> <span role="status">${said}</span></p>
    <pre ref=${lines}>${text}</pre>`;
}

const Finding = ({ finding }) => html`<article class="card">
  <h4>${finding.summary} <small>${finding.code}</small></h4>
  <p>Cost: ${count(Math.round(finding.coreHours), "core-hour")} a day ${finding.cost}.</p>
  <${LongList} lines=${finding.evidence} first=${5} />
  ${finding.remedy && html`<p>${finding.remedy}</p>`}
  ${finding.requests?.slice(0, 5).map(
    ({ owner, message }) => html`<details><summary>To send to ${owner}</summary><pre>${message}</pre></details>`,
  )}
  ${finding.config && html`<${Config} text=${finding.config} />`}
</article>`;

const Advice = () => html`
  <h2 tabindex="-1">What costs this pool most?</h2>
  <${Shown} entry=${useData("advice")}>${({ findings, unknown, verdict }) => html`
    <div>${findings.map((finding) => html`<${Finding} key=${finding.code} finding=${finding} />`)}</div>
    ${verdict && html`<p>${verdict}</p>`}
    ${unknown.map((part) => html`<p class="faint">Not looked at: ${part}.</p>`)}`}
  <//>`;

const History = () => html`
  <h2 tabindex="-1">What was done?</h2>
  <${Shown} entry=${useData("rows", { kind: "history" })}>${({ moves }) => html`
    <${PastMoves} moves=${moves} empty="No job has been moved." />`}
  <//>`;

const reportDays = ["1", "7", "30", "180"];

function Worth({ name }) {
  const days = name || "7";
  return html`
    <h2 tabindex="-1">Was it worth it?</h2>
    <p class="choices">The last${reportDays.map(
      (choice) => html`
      <a href=${addressOf("worth", choice)} aria-current=${choice === days}>${count(Number(choice), "day")}</a>`,
    )}</p>
    <${Shown} entry=${useData("worth", { days })}>${({ title, conclusion, headlines, tables, guesses, notes }) => html`
      <p id="conclusion">${conclusion}</p>
      <ol>${headlines.map((headline) => html`<li>${headline.text}</li>`)}</ol>
      <p class="faint">${title}.</p>
      <${Notes} lines=${notes} />
      ${tables.map((table) => html`<${Figures} key=${table.title} ...${table} />`)}
      ${conclusion && html`<h3>Estimated</h3>${guesses.map((guess) => html`<p>${guess}</p>`)}`}`}
    <//>`;
}
