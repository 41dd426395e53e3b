// Draws a chart with linear or logarithmic axes. All its text is made of text nodes.

/**
 * @typedef {{ label: string, log?: boolean, format?: (value: number) => string }} Axis
 * @typedef {{ points: number[][], series?: number, dashed?: boolean, isGuide?: boolean, label?: string, labelAt?: number }} Line
 *   `[x, y]`. With `labelAt`, from 0 to 1, its label lies along it and not after its end.
 * @typedef {{ points: number[][], series?: number }} Area `[x, low, high]`
 * @typedef {{ x: number, y: number, title: string, series?: number, hollow?: boolean, radius?: number, mark?: string, open?: () => void }} Dot
 * @typedef {{ from: number, to: number, label: string }} Band a stretch of the x axis
 * @typedef {{ title: string, x: Axis, y: Axis, lines?: Line[], areas?: Area[], dots?: Dot[], bands?: Band[] }} Chart
 */

const PLOT = { width: 860, height: 400, left: 70, right: 770, top: 26, bottom: 352 };
const SERIES_COLOURS = 5;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** Maps the values onto the pixels from `start` to `end`. A linear axis begins at zero.
 * @param {Axis} axis @param {number[]} values @param {number} start @param {number} end */
function scaleOf({ log }, values, start, end) {
  const shown = values.filter((value) => Number.isFinite(value) && (!log || value > 0));
  const low = log ? Math.min(...shown) / 1.12 : 0;
  const high = Math.max(...shown) * (log ? 1.12 : 1.04);
  const warp = log ? Math.log : Number;
  /** @param {number} value */
  const at = (value) =>
    start + ((end - start) * (warp(Math.max(value, low)) - warp(low))) / (warp(high) - warp(low));
  return { at, ticks: shown.length ? ticksOf(low, high, log && high > 4 * low) : [] };
}

/** Round values, about eight of them. @param {number} low @param {number} high */
function ticksOf(low, high, isLogarithmic = false) {
  const ticks = [];
  if (isLogarithmic) {
    const decades = Math.log10(high / low);
    for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power++) {
      if (power % Math.ceil(decades / 8) !== 0) continue;
      ticks.push(...(decades > 3 ? [1] : [1, 2, 5]).map((digit) => digit * 10 ** power));
    }
  } else {
    const decade = 10 ** Math.floor(Math.log10((high - low) / 8));
    const step = decade * ([1, 2, 5].find((digit) => (high - low) / (digit * decade) <= 8) ?? 10);
    for (let count = 0; count * step <= high; count++) ticks.push(count * step);
  }
  return ticks.map((tick) => Number(tick.toPrecision(6))).filter((it) => it >= low && it <= high);
}

/** @param {Element} label @param {number[]} line its start and its extent @param {number} share */
function layAlong(label, [x, y, width, height], share) {
  const angle = (Math.atan2(height, width) * 180) / Math.PI;
  label.setAttribute(
    "transform",
    `translate(${x + share * width} ${y + share * height}) rotate(${angle})`,
  );
  label.setAttribute("text-anchor", share > 0.5 ? "end" : "start");
  label.setAttribute("x", "0");
  label.setAttribute("y", "-4");
}

/** @param {Chart} chart */
export function plot({ title, x, y, lines = [], areas = [], dots = [], bands = [] }) {
  const { width, height, left, right, top, bottom } = PLOT;
  const all = [...lines, ...areas].flatMap(({ points }) => points);
  all.push(...dots.map((dot) => [dot.x, dot.y]));
  const across = scaleOf(
    x,
    all.map(([first]) => first),
    left,
    right,
  );
  const up = scaleOf(
    y,
    all.flatMap((point) => point.slice(1)),
    bottom,
    top,
  );
  /** @param {number[][]} points */
  const pixels = (points) => points.map(([a, b]) => `${across.at(a)},${up.at(b)}`).join(" ");
  /** @param {string} kind @param {{ series?: number, isGuide?: boolean }} drawn */
  const classOf = (kind, { series = 0, isGuide }) =>
    `${kind} ${isGuide ? "guide" : `series-${series % SERIES_COLOURS}`}`;
  /** @type {(words: string, x: number, y: number, anchor: string, kind?: string) => Element} */
  const text = (words, x, y, anchor, kind = "") =>
    shape("text", { x, y, "text-anchor": anchor, class: kind }, words);

  const stretches = bands.flatMap(({ from, to, label }, index) => {
    const start = index === 0 ? left : across.at(from);
    const end = index === bands.length - 1 ? right : across.at(to);
    const box = { x: start, y: top, width: end - start, height: bottom - top };
    const words = end - start > 6 * label.length ? label : label.split(",")[0];
    return [
      shape("rect", { ...box, class: index % 2 ? "band odd" : "band" }, shape("title", {}, label)),
      text(words, (start + end) / 2, top - 8, "middle"),
    ];
  });
  const grid = [
    ...across.ticks.flatMap((tick) => [
      shape("path", { class: "grid", d: `M${across.at(tick)} ${top}V${bottom}` }),
      text((x.format ?? String)(tick), across.at(tick), bottom + 18, "middle"),
    ]),
    ...up.ticks.flatMap((tick) => [
      shape("path", { class: "grid", d: `M${left} ${up.at(tick)}H${right}` }),
      text((y.format ?? String)(tick), left - 8, up.at(tick) + 4, "end"),
    ]),
    text(x.label, (left + right) / 2, height - 8, "middle"),
    shape(
      "text",
      { "text-anchor": "middle", transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)` },
      y.label,
    ),
  ];
  const ranges = areas.map((area) => {
    const upper = area.points.map(([a, , high]) => [a, high]).reverse();
    return shape("polygon", {
      class: classOf("area", area),
      points: pixels([...area.points, ...upper]),
    });
  });
  const curves = lines.flatMap((line) => {
    const kind = classOf(line.dashed ? "curve dashed" : "curve", line);
    const [a, b] = line.points.at(-1) ?? [0, 0];
    const label = text(
      line.label ?? "",
      across.at(a) + 10,
      up.at(b) + 4,
      "start",
      classOf("key", line),
    );
    if (line.labelAt !== undefined) {
      const [startX, startY] = [across.at(line.points[0][0]), up.at(line.points[0][1])];
      layAlong(label, [startX, startY, across.at(a) - startX, up.at(b) - startY], line.labelAt);
    }
    return [shape("polyline", { class: kind, points: pixels(line.points) }), label];
  });
  const marks = dots.flatMap((dot) => {
    const place = { cx: across.at(dot.x), cy: up.at(dot.y), r: dot.radius ?? 5 };
    const kind = classOf(dot.hollow ? "dot hollow" : "dot", dot);
    const mark = shape("circle", { ...place, class: kind }, shape("title", {}, dot.title));
    if (dot.open) mark.addEventListener("click", dot.open);
    return dot.mark ? [mark, text(dot.mark, place.cx, place.cy + 4, "middle", "mark")] : [mark];
  });
  const frame = {
    class: "plot",
    role: "img",
    "aria-label": title,
    viewBox: `0 0 ${width} ${height}`,
  };
  return shape("svg", frame, ...stretches, ...grid, ...ranges, ...curves, ...marks);
}
