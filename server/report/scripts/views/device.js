// The time of an OpenCL program's kernels and transfers.

/** @import { DeviceTime, DeviceTimes } from "looplens" */
/** @import { Measure } from "report/widgets/measures.js" */

import { profile } from "report/data.js";
import { element } from "report/widgets/dom.js";
import { threeDigits } from "report/widgets/labels.js";
import { measureTable } from "report/widgets/measures.js";

export function deviceViews() {
  const { opencl } = profile;
  return opencl ? [{ id: "opencl", title: "OpenCL", build: () => deviceView(opencl) }] : [];
}

/** @param {DeviceTimes} times */
function deviceView({ kernels, transfers }) {
  const lead = "Time on the device, from event profiling.";
  return element(
    "div",
    { class: "reading" },
    kernels.length > 0 && measureTable("Kernels", lead, kernels.map(deviceRow)),
    transfers.length > 0 &&
      measureTable("Transfers", "By the line that asks for them.", transfers.map(deviceRow)),
  );
}

/** @param {DeviceTime} command @returns {Measure} */
function deviceRow({ name, file, line, calls, bytes, seconds, percent }) {
  const facts = [
    calls === 1 ? "once" : `${calls.toLocaleString("en")} times`,
    bytes && `${threeDigits(bytes / 1e6)} MB`,
    file && `${file}:${line}`,
  ];
  return [name, `${threeDigits(seconds * 1000)} ms`, percent, facts.filter(Boolean).join(", ")];
}
