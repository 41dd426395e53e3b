// An MPI program: whether overlap would pay, each rank's time, the calls, and who sends to whom.

/** @import { MpiView, RankView, SiteView } from "looplens" */

import { profile, sources } from "report/data.js";
import { button, element, prose, table } from "report/widgets/dom.js";
import { percent, shortTime, threeDigits } from "report/widgets/labels.js";
import { openSource } from "report/widgets/source-pane.js";

/** With more ranks than this, neighbours are drawn together. */
const MOST_RANK_GROUPS = 32;
const MOST_CALL_SITES = 50;

/** @type {[Extract<keyof RankView, `${string}_seconds`>, string][]} */
export const rankParts = [
  ["compute_seconds", "computing"],
  ["transfer_seconds", "transferring"],
  ["wait_seconds", "waiting"],
];

/** The page's tab for the ranks, if the program has any. */
export function mpiViews() {
  const { mpi } = profile;
  return mpi ? [{ id: "mpi", title: "MPI", build: () => mpiView(mpi) }] : [];
}

/** @param {number} bytes */
function byteCount(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${threeDigits(bytes / 1024 ** power)} ${["bytes", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {MpiView} mpi */
function mpiView(mpi) {
  const width = Math.ceil(mpi.ranks / MOST_RANK_GROUPS);
  const groups = Array.from({ length: Math.ceil(mpi.ranks / width) }, (_, index) => {
    const [first, last] = [index * width, Math.min((index + 1) * width, mpi.ranks) - 1];
    return first === last ? `${first}` : `${first}–${last}`;
  });
  /** @param {number} rank */
  const groupOf = (rank) => Math.floor(rank / width);
  /** @param {string} title @param {(Node | false)[]} content */
  const part = (title, ...content) => element("section", {}, element("h2", {}, title), content);
  return element(
    "div",
    { class: "reading mpi" },
    part("Would overlap pay?", ...overlapAnswer(mpi)),
    part("Each rank's time", rankLegend(), rankBars(mpi.per_rank, groups, groupOf)),
    mpi.sites.length > 0 && part("Calls, summed over the ranks", callTable(mpi.sites)),
    mpi.traffic.length > 0 && part("Who sends to whom", trafficMatrix(mpi, groups, groupOf)),
  );
}

/** @param {MpiView} mpi */
function overlapAnswer({
  overlap_speedup_bound: bound,
  overlap_speedup_estimate: estimate,
  ...mpi
}) {
  if (!bound || !estimate)
    return [element("p", {}, "That is known only when every rank finishes.")];
  const figures = element(
    "p",
    {},
    element("strong", {}, `At most ${bound.toFixed(2)}×`),
    " if messages cost nothing (measured). ",
    element("strong", {}, `About ${estimate.toFixed(2)}×`),
    " from the independent work that is there (modelled).",
  );
  const crowded = "There are more ranks than cores, so waits include other ranks' turns.";
  return [
    figures,
    element("p", {}, prose(mpi.advice ?? "")),
    mpi.oversubscribed === true && element("p", { class: "aside" }, crowded),
  ];
}

function rankLegend() {
  const keys = rankParts.map(([, name]) =>
    element("span", {}, element("span", { class: `swatch ${name}` }), name),
  );
  return element("p", { class: "rank-legend" }, keys);
}

/** A group's bar is the mean of its ranks.
 * @param {RankView[]} ranks @param {string[]} groups @param {(rank: number) => number} groupOf */
function rankBars(ranks, groups, groupOf) {
  const members = groups.map((_, index) => ranks.filter(({ rank }) => groupOf(rank) === index));
  const means = members.map((all) =>
    rankParts.map(([key]) => all.reduce((sum, rank) => sum + rank[key] / all.length, 0)),
  );
  const longest = Math.max(...means.map((parts) => parts[0] + parts[1] + parts[2]), 1e-9);
  const rows = groups.map((name, index) => {
    const labels = rankParts.map(([, part], at) => `${part} ${shortTime(means[index][at])}`);
    const pieces = rankParts.map(([, part], at) =>
      element("span", {
        class: part,
        title: labels[at],
        style: `width: ${(100 * means[index][at]) / longest}%`,
      }),
    );
    const failed = members[index].find(({ failure }) => failure);
    const remark = failed ? `Rank ${failed.rank} ${failed.failure}` : "";
    return element(
      "tr",
      {},
      element("th", { scope: "row", title: members[index][0]?.host }, `Rank ${name}`),
      element(
        "td",
        {},
        element("div", { class: "rank-bar", role: "img", "aria-label": labels.join(", ") }, pieces),
        members[index].length ? remark : "No data",
      ),
      means[index].map((seconds) => element("td", { class: "value" }, shortTime(seconds))),
    );
  });
  return element("table", { class: "rank-bars" }, element("tbody", {}, rows));
}

/** @param {SiteView} site */
function callLink({ file, line, stale }) {
  if (!file || !line) return element("span", { class: "muted" }, "no source");
  const path = Object.keys(sources).find((path) => sources[path]?.name === file);
  const text = `${file}:${line}${stale ? " (stale)" : ""}`;
  return path ? button("link", () => openSource({ file: path, line, column: 1 }), text) : text;
}

/** @param {SiteView[]} sites */
function callTable(sites) {
  const figures = ["Time", "Calls", "Bytes", "Transferring", "Waiting"];
  const rows = sites.slice(0, MOST_CALL_SITES).map((site) => {
    const values = [
      percent(site.percent),
      site.calls.toLocaleString("en"),
      byteCount(site.bytes),
      shortTime(site.transfer_seconds),
      shortTime(site.wait_seconds),
    ];
    const late = site.late.filter(({ seconds }) => seconds >= site.wait_seconds / 10);
    return element(
      "tr",
      {},
      element("td", {}, element("code", {}, site.call)),
      element("td", {}, callLink(site)),
      values.map((value) => element("td", { class: "value" }, value)),
      element("td", {}, late.map(({ rank }) => rank).join(", ")),
    );
  });
  return table(["Call", "Place", ...figures, "For rank"], rows, figures);
}

/** @param {MpiView} mpi @param {string[]} groups @param {(rank: number) => number} groupOf */
function trafficMatrix({ traffic }, groups, groupOf) {
  const cells = groups.map(() => groups.map(() => ({ messages: 0, bytes: 0 })));
  for (const { from, to, messages, bytes } of traffic) {
    const cell = cells[groupOf(from)][groupOf(to)];
    cell.messages += messages;
    cell.bytes += bytes;
  }
  const most = Math.max(...cells.flat().map(({ bytes }) => bytes), 1);
  const hasRoom = groups.length <= 8;
  const rows = cells.map((row, from) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, `from ${groups[from]}`),
      row.map(({ messages, bytes }, to) => {
        if (!messages) return element("td");
        const title = `${groups[from]} to ${groups[to]}: ${messages} messages, ${byteCount(bytes)}`;
        const style = `--share: ${10 + (45 * bytes) / most}%`;
        return element("td", { title, "aria-label": title, style }, hasRoom && byteCount(bytes));
      }),
    ),
  );
  const head = groups.map((name) =>
    element("th", { scope: "col" }, element("span", {}, hasRoom ? `to ${name}` : name)),
  );
  return element(
    "table",
    { class: `traffic ${hasRoom ? "" : "dense"}` },
    element("caption", { class: "aside" }, "Point-to-point messages, shaded by bytes"),
    element("thead", {}, element("tr", {}, element("td"), head)),
    element("tbody", {}, rows),
  );
}
