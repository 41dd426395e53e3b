// The hot loops against the ceilings of one core, and what binds each.

/** @import { RooflineView, RooflinePoint } from "looplens" */

import { pageData } from "report/data.js";
import { button, element, prose } from "report/widgets/dom.js";
import { fileAndLine, meter, percent, threeDigits } from "report/widgets/labels.js";
import { plot } from "report/widgets/plot.js";
import { openSource } from "report/widgets/source-pane.js";

const BOUND_SERIES = { memory: 0, compute: 1 };

export function rooflineViews() {
  const { roofline } = pageData;
  if (!roofline) return [];
  return [{ id: "roofline", title: "Roofline", build: () => rooflineView(roofline) }];
}

/** @param {RooflineView} roofline */
function rooflineView(roofline) {
  const key =
    `One core of ${roofline.ceilings.processor}, with peaks for doubles. A larger point took more ` +
    "time, and its dashed line rises to the ceiling that binds it. Bytes are those of its " +
    "loads and stores, so a loop that reuses data from a cache can lie above the line of main memory.";
  return element(
    "div",
    { class: "reading roofline" },
    rooflinePlot(roofline),
    element("p", { class: "muted" }, key),
    element("ol", { class: "places" }, roofline.points.map(rooflineCard)),
  );
}

/** @param {RooflinePoint} point */
const rateOfOneCore = (point) => point.gflops / point.threads;

/** @param {RooflineView} roofline */
function rooflinePlot({ ceilings, points }) {
  const drawn = points.filter((point) => point.gflops > 0);
  const ratios = drawn.map((point) => point.flops_per_byte);
  const peak = Math.max(...ceilings.gflops.map(([, rate]) => rate));
  const widest = Math.max(...ceilings.gigabytes_per_second.map(([, rate]) => rate));
  const [left, right] = [Math.min(0.02, ...ratios) / 2, Math.max(16, ...ratios) * 2];
  // Neighbouring levels can be close, so their names take turns along the lines.
  const slopes = ceilings.gigabytes_per_second.map(([name, rate], index) => ({
    points: [
      [left, left * rate],
      [peak / rate, peak],
    ],
    isGuide: true,
    label: `${name} ${threeDigits(rate)} GB/s`,
    labelAt: index % 2 ? 0.25 : 0.02,
  }));
  const flats = ceilings.gflops.map(([name, rate]) => ({
    points: [
      [rate / widest, rate],
      [right, rate],
    ],
    isGuide: true,
    label: `${name} ${threeDigits(rate)}`,
    labelAt: 1,
  }));
  const rises = drawn.map((point) => ({
    points: [1, point.headroom].map((times) => [
      point.flops_per_byte,
      times * rateOfOneCore(point),
    ]),
    series: BOUND_SERIES[point.bound],
    dashed: true,
  }));
  const dots = drawn.map((point) => ({
    x: point.flops_per_byte,
    y: rateOfOneCore(point),
    title: `${point.name}\n${fileAndLine(point.location)}\n${point.summary}`,
    series: BOUND_SERIES[point.bound],
    radius: 7 + 0.6 * Math.sqrt(point.total_percent),
    mark: String(points.indexOf(point) + 1),
    open: () => openSource(point.location),
  }));
  return plot({
    title: "Roofline",
    x: { label: "Floating-point operations for each byte", log: true },
    y: { label: "GFLOP/s on one core", log: true },
    lines: [...slopes, ...flats, ...rises],
    // The hottest is drawn last, on top.
    dots: dots.toReversed(),
  });
}

/** @param {RooflinePoint} point @param {number} index */
function rooflineCard(point, index) {
  const link = button("link", () => openSource(point.location), `Loop in ${point.function}`);
  const about = element(
    "div",
    {},
    element("h2", {}, `${index + 1}. `, link),
    element(
      "p",
      { class: "badges" },
      element("span", { class: "badge" }, point.summary),
      point.vectors && element("span", { class: "badge" }, point.vectors),
      element("span", { class: "muted" }, fileAndLine(point.location)),
    ),
  );
  const share = [element("strong", {}, percent(point.total_percent)), meter(point.total_percent)];
  return element(
    "li",
    { class: `place ${point.bound}-bound` },
    element("div", { class: "heading" }, about, element("div", { class: "share" }, share)),
    element("p", {}, `${point.figures}.`),
    point.advice.map((sentence) => element("p", { class: "aside" }, prose(sentence))),
  );
}
