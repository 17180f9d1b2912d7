// Is anything wrong?
function troublesOf(heartbeat, pool) {
  const unfixed = pool.violations.filter((violation) => violation.unfixed).length;
  const ailing = pool.racks.flatMap((rack) => rack.hosts.filter((host) => host.ails));
  const see = (kind, text) => html`<a href=${addressOf(kind, "")}>${text}</a>`;
  return [
    ...heartbeat.alarms.map((alarm) => html`<strong class="failed">Alarm:</strong> ${alarm}.`),
    heartbeat.failedMoves > 0 && see("history", `${count(heartbeat.failedMoves, "move")} failed in the last 24 hours.`),
    ...pool.drainTroubles.map((trouble) => see("next", sentence(trouble))),
    ailing.length > 0 && html`No job can start on ${count(ailing.length, "host")}, such as ${link("host", ailing[0].name)}: ${ailing[0].closed}.`,
    ...pool.groups
      .filter((group) => group.due >= 1 && group.used < group.due / 2)
      .slice(0, 3)
      .map((group) => html`Group ${link("group", group.name)} uses ${number(group.used)}, under half of its due of ${number(group.due)}.`),
    pool.violations.length > 0 &&
      html`Your rules have ${count(pool.violations.length, "violation")},
      ${" "}of which the plan ${makesMoves() ? "ends" : "would end"} ${number(pool.violations.length - unfixed)}.`,
    ...pool.warnings.map(sentence),
  ].filter(Boolean);
}

function Overview({ heartbeat, pool }) {
  const { usage } = pool;
  const troubles = troublesOf(heartbeat, pool);
  return html`
    <h2 tabindex="-1">Is anything wrong?</h2>
    <div id="troubles">${
      troubles.length > 0
        ? html`<${Notes} lines=${troubles} />`
        : html`
      <p>No rule is broken, and there is no alarm. <a href=${addressOf("advice", "")}>Advice</a> looks further.</p>`
    }
    </div>
    <${Causes} causes=${pool.causes} charts=${pool.causeCharts} />
    <${Groups} title="Groups" groups=${withSubgroups(pool.groups).filter((group) => group.quota + group.wanted > 0)} />
    <${ChartsOverTime} charts=${pool.groupCharts} />
    ${pool.groupCharts.length > 0 && html`<p class="legend">The line is what a group uses, and the grey area its due. Times are in UTC.</p>`}
    <${HostMap} racks=${pool.racks} owners=${pool.owners} />
    <dl class="tiles">
      <${Tile} name="Violations" value=${number(pool.violations.length)} />
      <${Tile} name=${makesMoves() ? "Planned moves" : "Moves that it would make"}
        value=${html`<a href=${addressOf("next", "")}>${number(pool.plannedMoves)}</a>`} />
      <${Tile} name="They would lose" value=${html`<small>${work(pool.lostCoreSeconds)}</small>`} />
      <${Tile} name="Empty nodes" value=${number(usage.emptyNodes)} of=${usage.nodes} />
      <${Tile} name="Running jobs" value=${number(usage.runningJobs)} />
      <${Tile} name="Idle jobs" value=${number(usage.idleJobs)} />
    </dl>
    <${PoolCharts} charts=${pool.charts} />
    <${Violations} violations=${pool.violations} pool=${pool} />`;
}
