// The views of one host, rack, owner or job.
// Of an owner people ask what happened to their jobs, and of a place what is on it.
const Activity = ({ kind, name }) => html`
  <${Shown} entry=${useData("rows", { kind, name })}>${({ jobs, planned, moves }) => html`
    ${kind !== "owner" && html`<${Jobs} jobs=${jobs} />`}
    <${PlannedMoves} moves=${planned} />
    <${PastMoves} moves=${moves} empty="None." />
    ${kind === "owner" && html`<${Jobs} jobs=${jobs} />`}`}
  <//>`;

function ReservationsOf({ host }) {
  const { data } = useData("next");
  return (
    data &&
    html`<${Reservations} reservations=${data.reservations.filter((r) => r.machine === host)} now=${data.time} />`
  );
}

const WhyHost = ({ why }) => html`
  <${Notes} lines=${why.reasons} />
  <p>${why.jobs.length > 0 && `Its jobs should all have ended by ${moment(why.emptyAt)}. `}
    Idle jobs that could start there now: ${number(why.startable)}.
    ${why.refusals.map((refusal) => ` For ${count(refusal.count, "job")} it is ${refusal.reason}.`)}</p>`;

function Host({ name, pool }) {
  const rack = pool.racks.find(({ hosts }) => hosts.some((host) => host.name === name));
  const host = rack?.hosts.find((candidate) => candidate.name === name);
  const why = useData("why", { kind: "host", name });
  return html`
    <h2 tabindex="-1">Host ${name}</h2>
    <p id="facts">${host ? html`In ${link("rack", rack.name)}. ${hostFacts(host).map(sentence).join(" ")}` : "It is not in the pool now."}</p>
    ${host && html`<${Shown} entry=${why}>${(answer) => html`<${WhyHost} why=${answer.node} />`}<//>`}
    ${host?.reservedFor && html`<${ReservationsOf} host=${name} />`}
    <${Activity} kind="host" name=${name} />`;
}

function Rack({ name, pool }) {
  const racks = useMemo(() => pool.racks.filter((rack) => rack.name === name), [pool]);
  const hosts = racks[0]?.hosts ?? [];
  const places = new Set([name, ...hosts.map((host) => host.name)]);
  return html`
    <h2 tabindex="-1">${name ? `Rack ${name}` : "Hosts in no rack"}</h2>
    <p id="facts">${count(hosts.length, "host")}, with ${number(sum(hosts, (host) => host.used))} of
      ${" "}${count(
        sum(hosts, (host) => host.cores),
        "core",
      )} used.</p>
    <${HostMap} racks=${racks} owners=${pool.owners} />
    <${Violations} violations=${pool.violations.filter((violation) => places.has(violation.item))} pool=${pool} />
    <${Activity} kind="rack" name=${name} />`;
}

const Waiting = ({ why: { blockers, expectedStart, expectedStartRange: range } }) => html`
  ${
    blockers.length > 0 &&
    html`<ul class="blockers">${blockers.map(
      ({ code, text, remedy }) => html`
    <li><strong>${code}</strong>: ${text}${remedy && html`<br /><span class="faint">${remedy}</span>`}</li>`,
    )}</ul>`
  }
  ${
    expectedStart &&
    html`<p>It should start around ${moment(expectedStart)}, and most likely between
    ${" "}${moment(range.earliest)} and ${moment(range.latest)}.</p>`
  }
  ${
    !expectedStart &&
    blockers.length > 0 &&
    embedded.saved?.lacksStarts &&
    html`<p class="faint">For a pool this large, only <code>condor-balancer why</code> says when a job should start.</p>`
  }`;

const WaitingKinds = ({ why }) => html`
  <div>${why.waiting.map(
    (kind) => html`
    <article class="card" key=${kind.job}><h4>${count(kind.count, "job")} like ${link("job", kind.job)}</h4><${Waiting} why=${kind} /></article>`,
  )}
  </div>
  ${why.otherJobs > 0 && html`<p>${count(why.otherJobs, "job")} of other kinds wait too.</p>`}`;

const WhyOwner = ({ why }) => html`
  <p id="facts">${count(why.running, "job")} running on ${count(why.cores, "core")}, ${number(why.idle)} idle and ${number(why.held)} held.</p>
  <${WaitingKinds} why=${why} />`;

const Owner = ({ name, pool }) => html`
  <h2 tabindex="-1">Owner ${name}</h2>
  <${Shown} entry=${useData("why", { kind: "owner", name })}>${(answer) => html`<${WhyOwner} why=${answer.owner} />`}<//>
  <${Violations} violations=${pool.violations.filter((violation) => violation.group === name)} pool=${pool} />
  <${Activity} kind="owner" name=${name} />`;

const Job = ({ name }) => html`
  <h2 tabindex="-1">Job ${name}</h2>
  <div id="why"><${Shown} entry=${useData("why", { kind: "job", name })}>${({ job }) => html`
    ${job.reasons.map((reason) => html`<p>${reason}</p>`)}
    <${Waiting} why=${job} />`}
  <//></div>
  <${Activity} kind="job" name=${name} />`;
