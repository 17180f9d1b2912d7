// Charts, drawn by uPlot. A canvas has no style sheet, so its colours are read at each drawing.
const colourOf = (name) => () => getComputedStyle(document.body).getPropertyValue(name);
const chartHeight = 130;
const minutesBetweenTicks = [1, 2, 5, 10, 15, 30, 60, 120, 240, 360, 720, 1440, 2880, 10080, 20160, 43200, 86400];
const utcTick = (time, apart) => new Date(time * 1000).toISOString().slice(...(apart < 86400 ? [11, 16] : [5, 10]));
const utcClock = (_, times, __, ___, apart) => times.map((time) => utcTick(time, apart));

function Chart({ title, times, values, baseline, top, inHours }) {
  const box = useRef();
  const plot = useRef();
  const data = baseline ? [times, baseline.values, values] : [times, values];
  useEffect(() => {
    const axis = {
      stroke: colourOf("--faint"),
      grid: { stroke: colourOf("--rule"), width: 1 },
      ticks: { show: false },
    };
    plot.current = new uPlot(
      {
        width: box.current.clientWidth,
        height: chartHeight,
        cursor: { show: false },
        legend: { show: false },
        tzDate: (time) => uPlot.tzDate(new Date(time * 1000), "Etc/UTC"),
        scales: { x: { time: !inHours }, y: { range: (_, __, most) => [0, 1.05 * Math.max(top ?? most, 1)] } },
        axes: [
          inHours
            ? { ...axis, size: 24, values: (_, hours) => hours.map((hour) => `${hour} h`) }
            : { ...axis, size: 24, values: utcClock, incrs: minutesBetweenTicks.map((minutes) => 60 * minutes) },
          { ...axis, size: 44, space: 24 },
        ],
        series: [
          {},
          ...(baseline ? [{ fill: colourOf("--shade"), width: 0, points: { show: false } }] : []),
          { stroke: colourOf("--f3"), width: 2, points: { show: times.length < 3 } },
        ],
      },
      data,
      box.current,
    );
    const sizes = new ResizeObserver(([{ contentRect }]) =>
      plot.current.setSize({ width: contentRect.width, height: chartHeight }),
    );
    sizes.observe(box.current);
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.onchange = () => plot.current.redraw();
    return () => {
      scheme.onchange = null;
      sizes.disconnect();
      plot.current.destroy();
    };
  }, []);
  useEffect(() => plot.current.setData(data), [times, values]);
  const inWords = `${title}: from ${number(values[0])} to ${number(values.at(-1))}, at most ${number(Math.max(...values))}`;
  return html`<figure><figcaption>${title}</figcaption><div ref=${box} role="img" aria-label=${inWords}></div></figure>`;
}

const ChartsOverTime = ({ charts }) => html`<div class="charts">${charts.map(
  ({ title, times, lines }) => html`<${Chart} key=${title} title=${title} times=${times} values=${lines[0].values} baseline=${lines[1]} />`,
)}</div>`;

const PoolCharts = ({ charts }) =>
  charts.length > 0 &&
  html`
  <h3>Over time <small>UTC</small></h3>
  <${ChartsOverTime} charts=${charts} />`;

// Each policy has a chart of its own, since two that do the same would hide one another.
const Comparison = ({ charts }) => html`
  <p>The first seed. The charts of one figure share their scale, and the grey area in each is ${charts[0].lines[0].name}.</p>
  ${charts.map(
    ({ title, times, lines }) => html`
    <h3>${title}</h3>
    <div class="charts">${lines.map(
      ({ name, values }) => html`
      <${Chart} title=${name} times=${times} values=${values} baseline=${lines[0]} inHours
        top=${Math.max(...lines.flatMap((line) => line.values))} />`,
    )}
    </div>`,
  )}`;

const ChartGrid = ({ title, note, charts }) =>
  charts.length > 0 &&
  html`
  <h2>${title} <small>${note}</small></h2>
  <${ChartsOverTime} charts=${charts} />`;

const ReportCharts = ({ causes, groups }) => html`
  <${ChartGrid} title="Cores, by cause" note="UTC" charts=${causes} />
  <${ChartGrid} title="Cores, by group" note="UTC; any grey area is the group's due" charts=${groups} />`;
