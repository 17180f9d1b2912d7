"use strict";
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
let chosen = -1;

// A job is known by CLUSTER.PROC, also within a GlobalJobId. A bare number finds its whole cluster.
function matcher(text) {
  const words = text.toLowerCase();
  const job = /^(?:.*#)?(\d+)(\.\d+)?(?:#\d+)?$/.exec(text);
  const number = job && (job[2] ? ` ${job[1]}${job[2]} ` : ` ${job[1]}.`);
  return (element, label) => (number && ` ${element.dataset.jobs} `.includes(number)) || label.toLowerCase().includes(words);
}

function search() {
  const text = one("#search").value.trim();
  const matches = matcher(text);
  const nodes = all("#map i").filter((node) => !node.classList.toggle("missed", !matches(node, node.title)));
  const rows = all(".row").filter((row) => !(row.hidden = !matches(row, row.textContent)));
  const only = nodes.length === 1 ? ` ${nodes[0].title}` : "";
  one("#detail").textContent = text && `Nodes: ${nodes.length}. Rows: ${rows.length}.${only}`;
}

function choose(index) {
  const nodes = all("#map i:not(.missed)");
  one(".chosen")?.classList.remove("chosen");
  chosen = Math.max(0, Math.min(index, nodes.length - 1));
  const node = nodes[chosen];
  if (node) {
    node.classList.add("chosen");
    one("#detail").textContent = node.title + (node.dataset.jobs && `. Jobs: ${node.dataset.jobs.split(" ", 20).join(" ")}`);
  }
  return node;
}

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target.id !== "search") {
    event.preventDefault();
    one("#search").focus();
  } else if (event.target.id === "map") {
    const rack = one(".chosen")?.parentElement.querySelectorAll("i:not(.missed)").length ?? 1;
    const step = { ArrowRight: 1, ArrowLeft: -1, ArrowDown: rack, ArrowUp: -rack, Home: -Infinity, End: Infinity }[event.key];
    if (step) {
      event.preventDefault();
      choose(chosen + step)?.scrollIntoView({ block: "nearest" });
    }
  }
});
document.addEventListener("click", (event) => {
  if (event.target.matches("#map i:not(.missed)")) choose(all("#map i:not(.missed)").indexOf(event.target));
});
one("#search").addEventListener("input", () => {
  chosen = -1;
  search();
});

// A refresh keeps the focus, the scrolling, the search and the chosen node.
async function refresh() {
  const began = performance.now();
  try {
    if (one("#refresh").checked && !document.hidden) {
      const text = await (await fetch(location.pathname)).text();
      const fresh = new DOMParser().parseFromString(text, "text/html").querySelector("main");
      const panes = () => all("main [tabindex]");
      const before = panes().map((pane) => [pane.scrollLeft, pane.scrollTop, pane === document.activeElement]);
      if (fresh) one("main").replaceWith(fresh);
      panes().forEach((pane, i) => {
        const [left, top, focused] = before[i] ?? [0, 0, false];
        pane.scrollTo(left, top);
        if (focused) pane.focus({ preventScroll: true });
      });
      search();
      if (chosen >= 0) choose(chosen);
    }
  } catch {
    one("#detail").textContent = "The balancer does not answer. This is what it last said.";
  }
  // A large pool's page is fetched less often.
  setTimeout(refresh, Math.max(1500, 30 * (performance.now() - began)));
}
if (one("#refresh")) setTimeout(refresh, 1500);
