// The predicted speed-up against cores, for a set of loops that the reader chooses.

/** @import { Item, Prediction, Speedup } from "looplens" */

import { ancestry, profile } from "report/data.js";
import { element, table } from "report/widgets/dom.js";
import { fileAndLine, percent, staleBadge } from "report/widgets/labels.js";
import { plot } from "report/widgets/plot.js";
import { sourceLink } from "report/widgets/source-pane.js";

/** @typedef {{ index: number, item: Item, prediction: Prediction }} Predicted */

const LIMITS = {
  "serial-part": "the serial part",
  imbalance: "imbalance",
  overhead: "overhead",
  bandwidth: "bandwidth",
};

/** The page's tab for the prediction, if there is one. */
export function speedupViews() {
  const loops = profile.items.flatMap((item, index) =>
    item.prediction ? [{ index, item, prediction: item.prediction }] : [],
  );
  return loops.length
    ? [{ id: "speedup", title: "Speed-up", build: () => speedupView(loops) }]
    : [];
}

/** @param {Predicted[]} loops */
function speedupView(loops) {
  const chart = element("section", { "aria-live": "polite" });
  const boxes = loops.map(({ item, prediction }) => {
    const label = `Loop at ${item.location ? fileAndLine(item.location) : item.name}`;
    const box = element("input", { type: "checkbox", "aria-label": label });
    box.checked = prediction.advice === "recommended";
    return box;
  });
  const draw = () =>
    chart.replaceChildren(...speedupChart(loops.filter((_, at) => boxes[at].checked)));
  boxes.forEach((box, own) =>
    box.addEventListener("change", () => {
      // One level of a nest has the threads.
      for (const [at, other] of loops.entries()) {
        if (at !== own && areNested(loops[own].index, other.index)) boxes[at].checked = false;
      }
      draw();
    }),
  );
  draw();
  const titles = ["Loop", "Place", "Time", "Predicted alone", "Limited by"];
  const rows = loops.map((loop, at) => speedupRow(loop, boxes[at]));
  return element(
    "div",
    { class: "reading scaling" },
    chart,
    element("h2", {}, "Choose the loops to run in parallel"),
    table(titles, rows),
  );
}

/** @param {Predicted} loop @param {HTMLInputElement} box */
function speedupRow({ item, prediction }, box) {
  const own = prediction.speedups.find(({ threads }) => threads === prediction.cores);
  return element(
    "tr",
    {},
    element("td", {}, element("label", {}, box, " ", element("code", {}, item.name))),
    element(
      "td",
      {},
      item.location && sourceLink(item, fileAndLine(item.location)),
      staleBadge(item),
    ),
    element("td", { class: "value" }, percent(item.total_percent)),
    element("td", {}, item.gain),
    element("td", {}, own && LIMITS[own.limit]),
  );
}

/** @param {number} a @param {number} b indices of items */
function areNested(a, b) {
  return profile.tree.some(({ item }, node) => {
    if (item !== a && item !== b) return false;
    return ancestry(node).some((above) => profile.tree[above].item === a + b - item);
  });
}

/** The shares of the run that the loops save add up. @param {Predicted[]} chosen */
function together(chosen) {
  const points = chosen[0].prediction.speedups.map(({ threads, modelled }) => {
    const each = chosen.map((it) => it.prediction.speedups.find((own) => own.threads === threads));
    /** @param {(own: Speedup) => number} gain */
    const combined = (gain) => {
      const saved = each.reduce((sum, own) => sum + (own ? 1 - 1 / gain(own) : NaN), 0);
      return 1 / Math.max(1 - saved, 1 / threads);
    };
    const [low, high] = [combined((own) => own.low), combined((own) => own.high)];
    return { threads, modelled, low, high, speedup: combined((own) => own.program_speedup) };
  });
  const serial = { threads: 1, modelled: false, low: 1, high: 1, speedup: 1 };
  return [serial, ...points.filter(({ threads, speedup }) => threads > 1 && speedup > 0)];
}

/** @param {Predicted[]} chosen */
function speedupChart(chosen) {
  if (!chosen.length)
    return [element("p", {}, "No loop is chosen, so the program stays as it is.")];
  const points = together(chosen);
  const cores = chosen[0].prediction.cores;
  const last = points[points.length - 1];
  const own = points.find(({ threads }) => threads === cores) ?? last;
  const measured = points.filter(({ modelled }) => !modelled);
  /** @param {typeof last} point */
  const words = ({ threads, speedup, low, high }) =>
    `${speedup.toFixed(2)}× on ${threads} cores (${low.toFixed(2)} to ${high.toFixed(2)})`;
  const reach = measured[measured.length - 1].threads;
  return [
    element("h2", {}, `The whole program: ${words(own)}`),
    element(
      "p",
      {},
      `Predicted from serial runs. The machine was measured with ${reach} cores, so the dashed part is modelled.`,
    ),
    plot({
      title: "Predicted speed-up of the program against cores",
      x: { label: "cores", log: true },
      y: { label: "speed-up", format: (value) => `${value}×` },
      areas: [{ points: points.map(({ threads, low, high }) => [threads, low, high]) }],
      lines: [
        {
          points: points.map(({ threads }) => [threads, 1]),
          series: 3,
          dashed: true,
          label: "serial",
        },
        { points: points.map(({ threads, speedup }) => [threads, speedup]), dashed: true },
        { points: measured.map(({ threads, speedup }) => [threads, speedup]) },
      ],
      dots: points.slice(1).map((point) => ({
        x: point.threads,
        y: point.speedup,
        hollow: point.modelled,
        title: words(point) + (point.modelled ? ", modelled" : ""),
      })),
    }),
  ];
}
