// Where the cores are, and whether each group gets its due.
const Bar = ({ part, whole, kind }) =>
  html`<span class="bar"><i class=${kind} style=${{ width: percent(Math.min(part, whole), whole) }}></i></span>`;

function Causes({ causes, charts }) {
  const total = sum(causes, (use) => use.cores);
  return html`
    <${Table} title="Where the cores are" rows=${causes} keyOf=${(use) => use.cause} columns=${[
      ["Cause", (use) => use.cause],
      ["Cores", (use) => number(use.cores)],
      ["Share", (use) => html`<${Bar} part=${use.cores} whole=${total} kind=${use.isLoss ? "loss" : "runs"} /> ${percent(use.cores, total)}`],
      ["They are", (use) => use.text],
    ]} />
    <${ChartsOverTime} charts=${charts} />`;
}

const isShort = (share) => share.used < 0.9 * share.due;

const shareColumns = [
  ["Uses", (share) => number(share.used)],
  ["Due", (share) => number(share.due)],
  [
    "Of due",
    (share) =>
      share.due > 0 &&
      html`<${Bar} part=${share.used} whole=${share.due} kind=${isShort(share) ? "loss" : "runs"} /> ${percent(share.used, share.due)}`,
  ],
  ["Wants", (share) => number(share.wanted)],
];

function inTree({ name }, groups) {
  const depth = groups.filter((other) => name.startsWith(`${other.name}.`)).length;
  return html`<span style=${{ marginLeft: `${depth}rem` }}>${link("group", name)}</span>`;
}

const Groups = ({ title, groups }) =>
  html`<${Table} title=${title} rows=${groups} keyOf=${(group) => group.name}
    columns=${[["Group", (group) => inTree(group, groups)], ["Quota", (group) => number(group.quota)], ...shareColumns]} />`;

// A group's own figures leave out those within it, but its quota does not.
function withSubgroups(groups) {
  return groups.map((group) => {
    const family = groups.filter(({ name }) => name === group.name || name.startsWith(`${group.name}.`));
    const total = (figure) => sum(family, (member) => member[figure]);
    return { ...group, used: total("used"), due: total("due"), wanted: total("wanted") };
  });
}

const WhyGroup = ({ why, charts }) => html`
  <p id="facts">Its own jobs use ${number(why.used)} and are due ${number(why.due)}, in slot weight. Its quota is ${number(why.quota)}.
    ${" "}Once the free cores are given out, it should use ${number(why.expected)}.</p>
  <${Notes} lines=${why.notes.map(sentence)} />
  <${ChartsOverTime} charts=${charts} />
  <${Groups} title="Within it" groups=${why.subgroups} />
  <${Groups} title="These have more than their due" groups=${why.holders} />
  <${Table} title="Submitters" rows=${why.submitters} keyOf=${(submitter) => submitter.name}
    columns=${[["Submitter", (submitter) => submitter.name], ...shareColumns]} />
  <${WaitingKinds} why=${why} />`;

const Group = ({ name, pool }) => html`
  <h2 tabindex="-1">Group ${name}</h2>
  <${Shown} entry=${useData("why", { kind: "group", name })}>${(answer) => html`
    <${WhyGroup} why=${answer.group} charts=${pool.groupCharts.filter((chart) => chart.title === name)} />`}
  <//>`;
