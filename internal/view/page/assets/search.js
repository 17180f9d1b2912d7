// The search for a host, a rack, an owner or a job.
const looksLikeAJob = /^\d+(\.\d+)?$|#\d+\.\d+(#\d+)?$/;

function namesIn(pool) {
  const named = (kind, name, about) => ({ kind, name, about, folded: name.toLowerCase() });
  return [
    ...pool.owners.map((owner) => named("owner", owner.name, count(owner.jobs, "job"))),
    ...pool.groups.map((group) => named("group", group.name, `uses ${number(group.used)}`)),
    ...pool.racks.map((rack) => named("rack", rack.name, count(rack.hosts.length, "host"))),
    ...pool.racks.flatMap((rack) => rack.hosts.map((host) => named("host", host.name, count(host.jobs, "job")))),
  ];
}

// A whole name comes first, and then a host's name without its domain.
function matching(names, text) {
  const folded = text.toLowerCase();
  const closeness = (found) => (found.folded === folded ? 2 : Number(found.folded.startsWith(`${folded}.`)));
  return names.filter((found) => found.folded.includes(folded)).sort((a, b) => closeness(b) - closeness(a));
}

// A job that has left the queue is still known by its moves.
function jobsIn({ jobs, moves }) {
  const states = new Map([
    ...moves.map((move) => [move.job, `${move.owner}, no longer in the queue`]),
    ...jobs.map((job) => [job.job, `${job.owner}, ${job.state}`]),
  ]);
  return [...states].map(([name, about]) => ({ kind: "job", name, about }));
}

// open is set from Enter until the results of what was typed have come.
function Found({ found, pending, open }) {
  const [shown, offer] = useFirst(found, 10);
  useLayoutEffect(() => void (!pending && open?.(found[0])));
  const verdict =
    found.length > 0
      ? `${number(found.length)} found. Enter opens the first.`
      : "No host, rack, group, owner or job has that name.";
  return html`<div id="found">
    <p role="status">${pending ? "Looking…" : verdict}</p>
    <ul>${shown.map(({ kind, name, about }) => html`<li key=${kind + name}>${kind} ${link(kind, name)} <small>${about}</small></li>`)}</ul>
    ${offer}
  </div>`;
}

function FoundWithJobs({ text, others, open }) {
  const rows = useData("rows", { kind: "job", name: text });
  return html`<${Found} found=${[...(rows.data ? jobsIn(rows.data) : []), ...others]} pending=${!rows.data} open=${open} />`;
}

function Search({ pool }) {
  const [typed, setTyped] = useState("");
  const [isEntered, setEntered] = useState(false);
  const field = useRef();
  const text = typed.trim();
  const names = useMemo(() => (text ? namesIn(pool) : []), [pool, text === ""]);
  const found = useMemo(() => matching(names, text), [names, text]);
  useLayoutEffect(() => {
    addEventListener("hashchange", () => setTyped(""));
    addEventListener("keydown", (event) => {
      if (event.key === "/" && event.target !== field.current) {
        event.preventDefault();
        field.current.focus();
      }
    });
  }, []);
  const onKeyDown = ({ key }) => {
    if (key === "Enter") setEntered(field.current.value.trim() !== "");
    if (key === "Escape") setTyped("");
  };
  const openFirst = (first) => {
    setEntered(false);
    if (!first) return;
    setTyped("");
    location.hash = addressOf(first.kind, first.name);
  };
  const open = isEntered ? openFirst : undefined;
  const results = looksLikeAJob.test(text)
    ? html`<${FoundWithJobs} text=${text} others=${found} open=${open} />`
    : html`<${Found} found=${found} open=${open} />`;
  return html`
    <input id="search" type="search" ref=${field} value=${typed} aria-label="Search" placeholder="Host, rack, group, owner, job (/)"
      autocomplete="off" onInput=${(event) => setTyped(event.target.value)} onKeyDown=${onKeyDown} />
    ${text && results}`;
}
