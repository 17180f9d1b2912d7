// Small parts that every view uses.
const Link = ({ kind, name }) => html`<a href=${addressOf(kind, name)}>${name || `no ${kind}`}</a>`;

const Notes = ({ lines }) =>
  lines.length > 0 && html`<ul class="notes">${lines.map((line) => html`<li>${line}</li>`)}</ul>`;

const Tile = ({ name, value, of }) =>
  html`<div><dt>${name}</dt><dd>${value}${of !== undefined && html` <small>of ${number(of)}</small>`}</dd></div>`;

// Shown gives an entry's data to its child, or says why it cannot.
function Shown({ entry, children }) {
  if (entry.data) return children(entry.data);
  return html`<p class="faint">${entry.missing ? sentence(entry.missing) : "Loading…"}</p>`;
}

const firstRows = 50;
const moreRows = 500;

// useFirst returns the first of some rows, and the line that offers the rest. A list with a name is remembered.
function useFirst(rows, first = firstRows, name = "") {
  const [limit, show] = useState(visit.limits.get(name) ?? first);
  const setLimit = (chosen) => {
    if (name) visit.limits.set(name, chosen);
    show(chosen);
  };
  const rest = rows.length - limit;
  // The button stays once it was used, so that it keeps the focus.
  const offer =
    (rest > 0 || limit > first) &&
    html`
    <p class="more">Showing ${number(Math.min(limit, rows.length))} of ${number(rows.length)}.
      ${" "}<button onClick=${() => setLimit(rest > 0 ? limit + moreRows : first)}>
        ${rest <= 0 ? "Show fewer" : rest > moreRows ? `Show ${moreRows} more` : "Show all"}
      </button>
    </p>`;
  return [rows.slice(0, limit), offer];
}

function LongList({ lines, first }) {
  const [shown, offer] = useFirst(lines, first);
  return html`<ul>${shown.map((line) => html`<li>${line}</li>`)}</ul>${offer}`;
}

// A column is [heading, cell of a row]. Rows keep their elements by their key, and with them any selected text.
function Table({ title, note, rows, columns, keyOf, empty }) {
  const [shown, offer] = useFirst(rows, firstRows, title);
  if (rows.length === 0 && !empty) return null;
  return html`
    <section aria-label=${title}>
      <h3>${title} <small>${rows.length > 0 && number(rows.length)}</small></h3>
      ${note && html`<p>${note}</p>`}
      ${
        rows.length === 0
          ? html`<p class="faint">${empty}</p>`
          : html`
        <table class="rows">
          <thead><tr>${columns.map(([heading]) => html`<th scope="col">${heading}</th>`)}</tr></thead>
          <tbody>${shown.map(
            (row) => html`
            <tr key=${keyOf(row)}>${columns.map(([heading, cell]) => html`<td data-heading=${heading}>${cell(row)}</td>`)}</tr>`,
          )}
          </tbody>
        </table>`
      }
      ${offer}
    </section>`;
}

// Figures is a table whose rows each begin with their name.
const Figures = ({ title, columns, rows }) => {
  const [shown, offer] = useFirst(rows, firstRows, title);
  return html`
    <h3>${title}</h3>
    <div class="scroll" tabindex="0" role="region" aria-label=${title}><table class="figures">
      <tr>${columns.map((column) => (column ? html`<th scope="col">${column}</th>` : html`<td></td>`))}</tr>
      ${shown.map(([name, ...cells]) => html`<tr><th scope="row">${name}</th>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`)}
    </table></div>
    ${offer}`;
};
