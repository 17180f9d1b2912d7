// Is anything wrong?
function troublesOf(heartbeat, pool) {
  const unfixed = pool.violations.filter((violation) => violation.unfixed).length;
  const see = (kind, text) => html`<a href=${addressOf(kind, "")}>${text}</a>`;
  return [
    ...heartbeat.alarms.map((alarm) => html`<strong class="failed">Alarm:</strong> ${alarm}.`),
    heartbeat.failedMoves > 0 && see("history", `${count(heartbeat.failedMoves, "move")} failed in the last 24 hours.`),
    pool.jobsAtRisk > 0 && see("next", `${count(pool.jobsAtRisk, "job")} may still be running at a drain's deadline.`),
    pool.violations.length > 0 &&
      html`Your rules have ${count(pool.violations.length, "violation")},
      ${" "}of which the plan ends ${number(pool.violations.length - unfixed)}.`,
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
    <dl class="tiles">
      <${Tile} name="Violations" value=${number(pool.violations.length)} />
      <${Tile} name="Planned moves" value=${html`<a href=${addressOf("next", "")}>${number(pool.plannedMoves)}</a>`} />
      <${Tile} name="Core-hours they lose" value=${number(pool.lostCoreSeconds / 3600)} />
      <${Tile} name="Free cores" value=${number(usage.freeCpus)} of=${usage.totalCpus} />
      <${Tile} name="Empty nodes" value=${number(usage.emptyNodes)} of=${usage.nodes} />
      <${Tile} name="Running jobs" value=${number(usage.runningJobs)} />
      <${Tile} name="Idle jobs" value=${number(usage.idleJobs)} />
    </dl>
    <${HostMap} racks=${pool.racks} owners=${pool.owners} />
    <${PoolCharts} charts=${pool.charts} />
    <${Violations} violations=${pool.violations} pool=${pool} />`;
}
