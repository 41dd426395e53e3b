// Draws a chart with linear or logarithmic axes. All its text is made of text nodes.

/**
 * @typedef {{ label: string, log?: boolean, format?: (value: number) => string }} Axis
 * @typedef {{ points: number[][], series?: number, dashed?: boolean, isGuide?: boolean, label?: string, labelAt?: number }} Line
 *   `[x, y]`. With `labelAt`, from 0 to 1, its label lies along it and not after its end.
 * @typedef {{ points: number[][], series?: number }} Area `[x, low, high]`
 * @typedef {{ x: number, y: number, title: string, series?: number, hollow?: boolean, radius?: number, mark?: string, open?: () => void }} Dot
 * @typedef {{ from: number, to: number, label: string }} Band a stretch of the x axis
 * @typedef {{ title: string, x: Axis, y: Axis, lines?: Line[], areas?: Area[], dots?: Dot[], bands?: Band[] }} Chart
 * @typedef {{ across: ReturnType<typeof scaleOf>, up: ReturnType<typeof scaleOf> }} Scales
 */

const [WIDTH, HEIGHT] = [860, 400];
/** The edges of the area within the axes. */
const [LEFT, RIGHT, TOP, BOTTOM] = [70, 770, 26, 352];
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

/** @type {(words: string, x: number, y: number, anchor: string, kind?: string) => Element} */
const text = (words, x, y, anchor, kind = "") =>
  shape("text", { x, y, "text-anchor": anchor, class: kind }, words);

/** @param {string} kind @param {{ series?: number, isGuide?: boolean }} drawn */
function classOf(kind, { series = 0, isGuide }) {
  return `${kind} ${isGuide ? "guide" : `series-${series % SERIES_COLOURS}`}`;
}

/** @param {Scales} scales @param {number[][]} points */
function pixels({ across, up }, points) {
  return points.map(([x, y]) => `${across.at(x)},${up.at(y)}`).join(" ");
}

/** @param {Chart} chart */
export function plot({ title, x, y, lines = [], areas = [], dots = [], bands = [] }) {
  const all = [...lines, ...areas].flatMap(({ points }) => points);
  all.push(...dots.map((dot) => [dot.x, dot.y]));
  const [xs, ys] = [all.map(([first]) => first), all.flatMap((point) => point.slice(1))];
  const scales = { across: scaleOf(x, xs, LEFT, RIGHT), up: scaleOf(y, ys, BOTTOM, TOP) };
  return shape(
    "svg",
    { class: "plot", role: "img", "aria-label": title, viewBox: `0 0 ${WIDTH} ${HEIGHT}` },
    ...drawBands(scales, bands),
    ...drawAxes(scales, x, y),
    ...areas.map((area) => drawArea(scales, area)),
    ...lines.flatMap((line) => drawLine(scales, line)),
    ...dots.flatMap((dot) => drawDot(scales, dot)),
  );
}

/** @param {Scales} scales @param {Band[]} bands */
function drawBands({ across }, bands) {
  return bands.flatMap(({ from, to, label }, index) => {
    const start = index === 0 ? LEFT : across.at(from);
    const end = index === bands.length - 1 ? RIGHT : across.at(to);
    const box = { x: start, y: TOP, width: end - start, height: BOTTOM - TOP };
    const words = end - start > 6 * label.length ? label : label.split(",")[0];
    return [
      shape("rect", { ...box, class: index % 2 ? "band odd" : "band" }, shape("title", {}, label)),
      text(words, (start + end) / 2, TOP - 8, "middle"),
    ];
  });
}

/** @param {Scales} scales @param {Axis} x @param {Axis} y */
function drawAxes({ across, up }, x, y) {
  const transform = `translate(12 ${(TOP + BOTTOM) / 2}) rotate(-90)`;
  return [
    ...across.ticks.flatMap((tick) => [
      shape("path", { class: "grid", d: `M${across.at(tick)} ${TOP}V${BOTTOM}` }),
      text((x.format ?? String)(tick), across.at(tick), BOTTOM + 18, "middle"),
    ]),
    ...up.ticks.flatMap((tick) => [
      shape("path", { class: "grid", d: `M${LEFT} ${up.at(tick)}H${RIGHT}` }),
      text((y.format ?? String)(tick), LEFT - 8, up.at(tick) + 4, "end"),
    ]),
    text(x.label, (LEFT + RIGHT) / 2, HEIGHT - 8, "middle"),
    shape("text", { "text-anchor": "middle", transform }, y.label),
  ];
}

/** @param {Scales} scales @param {Area} area */
function drawArea(scales, area) {
  const upper = area.points.map(([x, , high]) => [x, high]).reverse();
  const points = pixels(scales, [...area.points, ...upper]);
  return shape("polygon", { class: classOf("area", area), points });
}

/** @param {Scales} scales @param {Line} line */
function drawLine(scales, line) {
  /** @param {number[]} point */
  const pixel = ([x, y]) => [scales.across.at(x), scales.up.at(y)];
  const [endX, endY] = pixel(line.points.at(-1) ?? [0, 0]);
  const label = text(line.label ?? "", endX + 10, endY + 4, "start", classOf("key", line));
  if (line.labelAt !== undefined) {
    const [startX, startY] = pixel(line.points[0]);
    layAlong(label, [startX, startY, endX - startX, endY - startY], line.labelAt);
  }
  const kind = classOf(line.dashed ? "curve dashed" : "curve", line);
  return [shape("polyline", { class: kind, points: pixels(scales, line.points) }), label];
}

/** @param {Scales} scales @param {Dot} dot */
function drawDot({ across, up }, dot) {
  const place = { cx: across.at(dot.x), cy: up.at(dot.y), r: dot.radius ?? 5 };
  const kind = classOf(dot.hollow ? "dot hollow" : "dot", dot);
  const mark = shape("circle", { ...place, class: kind }, shape("title", {}, dot.title));
  if (dot.open) mark.addEventListener("click", dot.open);
  return dot.mark ? [mark, text(dot.mark, place.cx, place.cy + 4, "middle", "mark")] : [mark];
}
