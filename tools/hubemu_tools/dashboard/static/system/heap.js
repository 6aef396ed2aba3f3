// One heap's last two minutes.

import { drawer, h, setAttribute, setText, svg } from "../dom.js";
import { live } from "../live.js";
import { bytesText } from "../words.js";

const [SHORTEST_MS, LONGEST_MS] = [10000, 120000];
const GAP_MS = 3000; // The tab was hidden, or the hub off.
const [WIDTH, HEIGHT] = [600, 100];
const FIGURES = { free: "Free", largestBlock: "Largest block", minimumFree: "Lowest since boot" };

export function heapGraph(pool, title) {
  const [area, free, largest] = ["area", "free", "largestBlock"].map((name) =>
    svg("path", { class: name }),
  );
  const [figures, total] = [h("dl.figures"), h("small")];
  const view = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none" };
  const graph = svg(
    "svg",
    { ...view, role: "img", "aria-label": `Free ${title}` },
    area,
    free,
    largest,
  );
  const drawTotal = drawer(total, (bytes) => (bytes ? `of ${bytesText(bytes)}` : "No answer"));
  const drawFigures = drawer(figures, (stats) =>
    Object.entries(FIGURES).map(([name, label]) =>
      h(`.${name}`, h("dt", label), h("dd", stats ? bytesText(stats[name]) : "—")),
    ),
  );
  const start = h("span");
  const axis = h(".axis", start, h("span", "now"));
  const element = h(
    "section.panel.heap",
    h("header", h("h2", title), total),
    figures,
    h(".plot", graph),
    axis,
  );

  function update() {
    const stats = live.memory?.[pool] ?? null;
    drawFigures(stats);
    drawTotal(stats?.total ?? 0);
    const span = Math.min(Math.max(live.heap.at(-1).at - live.heap[0].at, SHORTEST_MS), LONGEST_MS);
    setText(start, `${Math.round(span / 1000)} s ago`);
    const lines = runsOf(pool, "free", span);
    const closed = (run) => `M${run[0][0]},${HEIGHT}L${run.join("L")}V${HEIGHT}z`;
    const open = (run) => `M${run.join("L")}`;
    setAttribute(area, "d", lines.map(closed).join(""));
    setAttribute(free, "d", lines.map(open).join(""));
    setAttribute(largest, "d", runsOf(pool, "largestBlock", span).map(open).join(""));
  }

  return { element, update };
}

// The points of each stretch of samples with no gap in it.
function runsOf(pool, figure, span) {
  const end = live.heap.at(-1).at;
  const runs = [];
  let before = -Infinity;
  for (const { at, memory } of live.heap) {
    const stats = memory?.[pool];
    if (!stats) continue;
    if (at - before > GAP_MS) runs.push([]);
    const point = [WIDTH * (1 - (end - at) / span), HEIGHT * (1 - stats[figure] / stats.total)];
    runs.at(-1).push(point.map((each) => each.toFixed(1)));
    before = at;
  }
  return runs;
}
