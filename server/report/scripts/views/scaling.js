// The fitted formulas: a log-log plot of points, fit and regions for the program or a chosen loop.

/** @import { FilePosition, Growth, ScalingPage } from "looplens" */
/** @typedef {ScalingPage["at"]} Sizes */

import { pageData } from "report/data.js";
import { messageScalingSection } from "report/views/mpi-scaling.js";
import { button, element, prose, table } from "report/widgets/dom.js";
import { fileAndLine, shortTime, threeDigits } from "report/widgets/labels.js";
import { plot } from "report/widgets/plot.js";
import { openSource } from "report/widgets/source-pane.js";

/** @param {Sizes} sizes */
function sizesLabel(sizes) {
  const each = Object.entries(sizes).map(([name, size]) => `${name}=${size}`);
  return each.join(" ");
}

/** @param {FilePosition} place */
function placeLink(place) {
  return button("link", () => openSource(place), fileAndLine(place));
}

/** The page's tab for the result, if there is one. */
export function scalingViews() {
  const { scaling } = pageData;
  return scaling ? [{ id: "scaling", title: "Scaling", build: () => scalingView(scaling) }] : [];
}

/** @param {ScalingPage} scaling */
function scalingView(scaling) {
  const program = { name: "The whole program", scaling: scaling.program };
  const subjects = [program, ...scaling.items];
  const detail = element("section", { "aria-live": "polite" });
  /** @param {number} chosen */
  const choose = (chosen) => {
    choices.forEach((choice, index) => (choice.ariaPressed = String(index === chosen)));
    detail.replaceChildren(
      element("h2", {}, subjects[chosen].name),
      element("p", {}, prose(scaling.sentences[chosen].join(" "))),
      growthPlot(scaling, subjects[chosen].scaling),
    );
  };
  const choices = subjects.map(({ name }, index) => button("link", () => choose(index), name));
  const rows = subjects.map(({ scaling: { formula, seconds_at } }, index) =>
    element(
      "tr",
      {},
      element("td", {}, choices[index]),
      element("td", {}, index > 0 && placeLink(scaling.items[index - 1])),
      element("td", {}, formula ? element("code", {}, formula) : "no formula"),
      element("td", { class: "value" }, seconds_at !== undefined && shortTime(seconds_at)),
    ),
  );
  const titles = ["Choose one to plot", "Place", "Seconds", `At ${scaling.at_label}`];
  choose(0);
  return element(
    "div",
    { class: "reading scaling" },
    scaling.mpi && messageScalingSection(scaling.mpi, scaling.parameters[0]),
    detail,
    scaling.notes.map((note) => element("p", { class: "aside" }, prose(note))),
    element("h2", {}, `Loops and functions of ${scaling.command}`),
    table(titles, rows),
    scaling.hotspots.length > 0 && [
      element("h2", {}, "The hotspot as sizes grow"),
      hotspotList(scaling),
    ],
  );
}

/** @param {ScalingPage} scaling */
function hotspotList({ hotspots }) {
  const entries = hotspots.map((spot) =>
    element(
      "li",
      {},
      `From ${spot.parameter}=${threeDigits(spot.from)}: `,
      placeLink(spot),
      " ",
      element("code", {}, spot.name),
    ),
  );
  return element("ul", {}, entries);
}

/** The fit is dashed beyond the runs. @param {ScalingPage} scaling @param {Growth} growth */
function growthPlot(scaling, growth) {
  const [name] = scaling.parameters;
  const { curves = [], regions = [], points } = growth;
  /** @param {Sizes} sizes */
  const seriesOf = (sizes) =>
    curves.findIndex(({ others }) =>
      Object.entries(others).every(([it, size]) => sizes[it] === size),
    );
  const lines = curves.flatMap((curve, series) => {
    const run = points.filter(({ sizes }) => seriesOf(sizes) === series);
    const reach = Math.max(...run.map(({ sizes }) => sizes[name]));
    const line = curve.points.map((point) => point.slice(0, 2));
    const within = line.filter(([size]) => size <= reach * 1.001);
    return [
      { series, points: line, dashed: true, label: sizesLabel(curve.others) },
      { series, points: within },
    ];
  });
  const measured = points
    .filter(({ seconds }) => seconds > 0)
    .map(({ sizes, seconds, error }) => ({
      x: sizes[name],
      y: seconds,
      series: Math.max(seriesOf(sizes), 0),
      title: `${sizesLabel(sizes)}: measured ${shortTime(seconds)} ± ${shortTime(error)}`,
    }));
  return plot({
    title: `CPU time against ${name}, both logarithmic`,
    x: { label: name, log: true, format: threeDigits },
    y: { label: "CPU time", log: true, format: shortTime },
    bands: regions.map(({ from, to, level, measured }) => ({
      from,
      to,
      label: measured ? level : `${level}, not reached`,
    })),
    areas: curves
      .slice(0, 1)
      .map((curve) => ({ points: curve.points.map(([size, , low, high]) => [size, low, high]) })),
    lines,
    dots: [...predictedDot(scaling, growth), ...measured],
  });
}

/** @param {ScalingPage} scaling @param {Growth} growth */
function predictedDot({ at, at_label, machine, parameters }, { seconds_at }) {
  if (!seconds_at) return [];
  const title = `${at_label}${machine ? ` on ${machine}` : ""}: predicted ${shortTime(seconds_at)}`;
  return [{ x: at[parameters[0]], y: seconds_at, hollow: true, title }];
}
