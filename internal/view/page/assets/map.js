// The map of hosts by rack.
const ownerColours = 7;

// A colour is dealt once, so that an owner keeps it for as long as the page is open.
const colourOfOwner = new Map();

function dealColours(owners) {
  for (const { name, cores } of owners) {
    if (cores > 0 && colourOfOwner.size < ownerColours && !colourOfOwner.has(name))
      colourOfOwner.set(name, colourOfOwner.size + 1);
  }
}

const colourings = {
  use: {
    name: "use",
    // Thirds lie between empty and full.
    classOf: (host) => `f${host.used > 0 ? 1 + Math.min(Math.floor((3 * host.used) / host.cores), 3) : 0}`,
    legend: () => [
      ["f0", "empty"],
      ["f1", "under a third used"],
      ["f2", "under two thirds"],
      ["f3", "nearly full"],
      ["f4", "full"],
    ],
  },
  owner: {
    name: "owner with most cores",
    classOf: (host) => (host.jobs > 0 ? `g${colourOfOwner.get(host.owner) ?? 0}` : "f0"),
    legend: () => [
      ...[...colourOfOwner].map(([name, colour]) => [`g${colour}`, link("owner", name)]),
      ["g0", "others"],
      ["f0", "no jobs"],
    ],
  },
  violation: {
    name: "violation",
    classOf: (host) => (host.brokenRules ? "wrong" : "f0"),
    legend: () => [
      ["wrong", "breaks a rule"],
      ["f0", "breaks none"],
    ],
  },
};

const marks = [
  { mark: "broken", meaning: "breaks a rule", applies: (host) => host.brokenRules },
  { mark: "reserved", meaning: "reserved in the plan", applies: (host) => host.reservedFor },
  { mark: "closed", meaning: "closed to new jobs", applies: (host) => host.closed && !host.ails },
  { mark: "ails", meaning: "sick, silent or hidden", applies: (host) => host.ails },
];

const hostFacts = (host) =>
  [
    `${number(host.used)} of ${count(host.cores, "core")} used, by ${count(host.jobs, "job")}`,
    host.closed && `closed to new jobs: ${host.closed}`,
    host.brokenRules && `breaks ${host.brokenRules.length > 1 ? "rules" : "rule"} ${host.brokenRules.join(" and ")}`,
    host.reservedFor && `${acts() ? "reserved" : "would be reserved"} for ${host.reservedFor.join(" and ")}`,
  ].filter(Boolean);

// A refresh redraws only the cells that have changed, and a few at a time, so that typing is not held up.
const cellsAtATime = 250;
const outdated = new Set();

function redrawSomeCells() {
  let drawn = 0;
  for (const cells of outdated) {
    if (drawn >= cellsAtATime) break;
    outdated.delete(cells);
    cells.forceUpdate();
    drawn += cells.props.hosts.length;
  }
  if (outdated.size > 0) setTimeout(redrawSomeCells);
}

function redrawSoon(cells) {
  if (outdated.size === 0) setTimeout(redrawSomeCells);
  outdated.add(cells);
}

// Of a large pool, the racks after these first come in the same way.
const racksAtOnce = 50;

class Cells extends preact.Component {
  shouldComponentUpdate(next) {
    if (JSON.stringify(next) !== this.drawn) redrawSoon(this);
    return false;
  }

  render({ hosts, colouring, entrance, mayWait }) {
    if (mayWait && this.drawn === undefined) {
      this.drawn = "";
      redrawSoon(this);
      return null;
    }
    this.drawn = JSON.stringify(this.props);
    const marksOf = (host) => marks.filter(({ applies }) => applies(host)).map(({ mark }) => mark);
    return hosts.map((host) =>
      preact.h("a", {
        key: host.name,
        href: addressOf("host", host.name),
        class: ["cell", colourings[colouring].classOf(host), ...marksOf(host)].join(" "),
        title: `${host.name}: ${hostFacts(host).join("; ")}`,
        tabIndex: host.name === entrance ? 0 : -1,
      }),
    );
  }
}

function drawRack(rack, place, colouring, entrance) {
  const parts = [];
  for (let first = 0; first < rack.hosts.length; first += cellsAtATime) {
    const hosts = rack.hosts.slice(first, first + cellsAtATime);
    parts.push(html`<${Cells} hosts=${hosts} colouring=${colouring} dealt=${colourOfOwner.size}
      entrance=${hosts.includes(entrance) && entrance.name} mayWait=${place >= racksAtOnce || first > 0} />`);
  }
  return html`<div class="rack" key=${rack.name}>
    <a class="name" tabindex="-1" href=${addressOf("rack", rack.name)}>${rack.name || "No rack"}</a>
    <div>${parts}</div>
  </div>`;
}

// The map is one stop for Tab. The arrow keys go from host to host, and from rack to rack.
function walkMap(event) {
  const rack = event.target.closest(".rack");
  if (!rack || event.altKey || event.metaKey || event.ctrlKey) return;
  const firstIn = (place) => place?.querySelector(".cell");
  const lastIn = (place) => place?.querySelector(".cell:last-child");
  const destination = {
    ArrowRight: () => event.target.nextElementSibling ?? firstIn(rack.nextElementSibling),
    ArrowLeft: () => event.target.previousElementSibling ?? lastIn(rack.previousElementSibling),
    ArrowDown: () => firstIn(rack.nextElementSibling),
    ArrowUp: () => firstIn(rack.previousElementSibling),
    Home: () => firstIn(rack.parentElement),
    End: () => lastIn(rack.parentElement.lastElementChild),
  }[event.key];
  if (destination) {
    event.preventDefault();
    destination()?.focus();
  }
}

// These outlive the map, for the reader who comes back to it.
const mapChoice = { colouring: "use", host: "" };

function HostMap({ racks, owners }) {
  const [colouring, setColouring] = useState(mapChoice.colouring);
  const [pointedAt, setPointedAt] = useState(mapChoice.host);
  const hosts = useMemo(() => racks.flatMap((rack) => rack.hosts), [racks]);
  mapChoice.colouring = colouring;
  mapChoice.host = pointedAt;
  dealColours(owners);

  const host = hosts.find(({ name }) => name === pointedAt);
  const entrance = useMemo(() => host ?? racks[0]?.hosts[0], [racks]);
  const drawRacks = () => racks.map((rack, place) => drawRack(rack, place, colouring, entrance));
  const drawn = useMemo(drawRacks, [racks, colouring]);
  const point = ({ target }) => target.matches(".cell") && setPointedAt(placeOf(target.hash).name);
  const legend = [...colourings[colouring].legend(), ...marks.map(({ mark, meaning }) => [`f0 ${mark}`, meaning])];
  return html`
    <h3>Hosts</h3>
    <fieldset><legend>Colour by</legend>${Object.entries(colourings).map(
      ([key, { name }]) => html`
      <label><input type="radio" name="colouring" id="by-${key}" checked=${key === colouring} onChange=${() => setColouring(key)} /> ${name}</label>`,
    )}
    </fieldset>
    <p class="legend">${legend.map(([classes, meaning]) => html`<span><i class="cell ${classes}"></i>${meaning}</span>`)}</p>
    <div id="map" role="group" aria-label="Hosts by rack. The arrow keys go from one to the next."
      onKeyDown=${walkMap} onFocusIn=${point} onMouseOver=${point}>${drawn}</div>
    <p id="pointed">${host ? `${host.name}: ${hostFacts(host).join("; ")}` : "Select a host or a rack to see what is on it."}</p>`;
}
