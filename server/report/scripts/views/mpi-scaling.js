// An MPI program's arithmetic and communication, plotted against the size.

/** @import { MessageScaling } from "looplens" */

import { rankParts } from "report/views/mpi.js";
import { element } from "report/widgets/dom.js";
import { shortTime, threeDigits } from "report/widgets/labels.js";
import { plot } from "report/widgets/plot.js";

/** @param {MessageScaling} scaling @param {string} name of the size */
export function messageScalingSection({ points, overtakes_at: overtakes, summary }, name) {
  const largest = points[points.length - 1].size;
  const chart = plot({
    title: `A rank's computing, transferring and waiting against ${name}, both logarithmic`,
    x: { label: name, log: true, format: threeDigits },
    y: { label: "Wall time of a rank", log: true, format: shortTime },
    bands:
      overtakes !== null && overtakes < largest
        ? [{ from: overtakes, to: largest, label: "arithmetic is ahead" }]
        : [],
    lines: rankParts.map(([key, label], series) => ({
      series,
      label,
      dashed: key === "wait_seconds",
      points: points.map((point) => [point.size, point[key]]),
    })),
    dots: rankParts.flatMap(([key, label], series) =>
      points.map((point) => ({
        series,
        x: point.size,
        y: point[key],
        title: `${name}=${point.size}: ${label} ${shortTime(point[key])}`,
      })),
    ),
  });
  const heading = element("h2", {}, "Arithmetic against communication");
  return element("section", {}, heading, element("p", {}, summary), chart);
}
