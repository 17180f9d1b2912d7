// Where the views get their data: from the daemon, or in a saved page from the page itself.
const embedded = JSON.parse(document.getElementById("data").textContent);
const isLive = !embedded.saved;

// Each of these is in milliseconds.
const heartbeatEvery = 1000;
const heartbeatTimeout = 3000;
const dataTimeout = 30000;

const connection = { heartbeat: embedded.heartbeat, lost: "", frozen: false, redraw: () => {} };

const acts = () => connection.heartbeat.acts;
const makesMoves = () => acts() && !connection.heartbeat.stopped;

// An entry is what one address last gave: its data, or why there is none, or why it is old.
const entries = new Map([["pool", { data: embedded.pool, version: embedded.heartbeat?.version, readers: 0 }]]);

function failureOf(error) {
  if (error.name === "TimeoutError") return "it takes too long";
  return error instanceof TypeError ? "it cannot be reached" : error.message;
}

async function ask(address, timeout) {
  const response = await fetch(`data/${address}`, { signal: AbortSignal.timeout(timeout) });
  if (response.ok) return { data: await response.json() };
  const text = (await response.text()).trim();
  if (response.status === 404) return { missing: text };
  throw new Error(`it says ${response.status}, ${text}`);
}

async function load(address, entry) {
  const { version } = connection.heartbeat;
  if (entry.loading || entry.version === version) return;
  entry.loading = true;
  try {
    const { data, missing } = await ask(address, dataTimeout);
    Object.assign(entry, { data, missing, version, failure: "" });
  } catch (error) {
    entry.failure = failureOf(error);
  }
  entry.loading = false;
  connection.redraw();
}

async function askForHeartbeat() {
  const before = JSON.stringify(connection);
  try {
    const { data, missing } = await ask("heartbeat", heartbeatTimeout);
    if (!data) throw new Error(missing);
    Object.assign(connection, { heartbeat: data, lost: "" });
    for (const [address, entry] of entries) {
      if (entry.readers > 0) load(address, entry);
    }
  } catch (error) {
    connection.lost = failureOf(error);
  }
  if (JSON.stringify(connection) !== before) connection.redraw();
}

async function keepFresh() {
  if (!connection.frozen && !document.hidden) await askForHeartbeat();
  setTimeout(keepFresh, heartbeatEvery);
}

const isLoading = () => [...entries.values()].some((entry) => entry.loading);
const failedLoad = () => [...entries.values()].find((entry) => entry.readers > 0 && entry.failure)?.failure;

// This must agree with Source.filter in rows.go.
function concerns(kind, name) {
  if (kind === "history") return () => true;
  if (kind === "owner") return (row) => row.owner === name;
  if (kind === "job" && name.includes("#")) return (row) => `${row.job}#`.startsWith(`${name}#`);
  if (kind === "job") return (row) => row.job.includes(`#${name}#`) || row.job.includes(`#${name}.`);
  const rack = embedded.pool.racks.find((candidate) => candidate.name === name);
  const hosts = new Set(kind === "host" ? [name] : rack?.hosts.map((host) => host.name));
  return (row) => hosts.has(row.host) || hosts.has(row.from) || hosts.has(row.to);
}

function savedEntry(resource, { kind, name }) {
  const { saved } = embedded;
  if (resource === "rows") {
    const wanted = concerns(kind, name);
    const { jobs, planned, moves } = saved.rows;
    return { data: { jobs: jobs.filter(wanted), planned: planned.filter(wanted), moves: moves.filter(wanted) } };
  }
  if (resource === "why") {
    const data = saved.answers.find((answer) => answer.kind === kind && answer.name === name)?.answer;
    return data ? { data } : { missing: "this file does not hold the explanation; `condor-balancer why` gives it" };
  }
  const data = saved[resource];
  return data ? { data } : { missing: "a saved plan does not hold this; `condor-balancer report` gives it" };
}

// useData returns an entry, and keeps it fresh while the caller is shown. Old data stays until the new has come.
function useData(resource, query = {}) {
  const address = [resource, new URLSearchParams(query).toString()].filter(Boolean).join("?");
  const entry = useMemo(() => {
    if (!entries.has(address)) entries.set(address, { readers: 0, ...(!isLive && savedEntry(resource, query)) });
    return entries.get(address);
  }, [address]);
  useLayoutEffect(() => {
    entry.readers++;
    if (isLive) load(address, entry);
    return () => {
      entry.readers--;
      if (entry.readers === 0) entries.delete(address);
    };
  }, [entry]);
  return entry;
}
