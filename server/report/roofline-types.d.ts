// `RooflineView` and `DeviceTimes` of the engine.

import type { Location } from "./types.js";

export interface Roofline {
  ceilings: {
    processor: string;
    gigabytes_per_second: [name: string, rate: number][];
    gflops: [name: string, rate: number][];
  };
  /** The hottest first. */
  points: RooflinePoint[];
}

export interface RooflinePoint {
  name: string;
  function: string;
  location: Location;
  total_percent: number;
  flops_per_byte: number;
  gflops: number;
  threads: number;
  bound: "memory" | "compute";
  headroom: number;
  summary: string;
  figures: string;
  vectors: string | null;
  advice: string[];
}

export interface DeviceTimes {
  kernels: DeviceTime[];
  transfers: DeviceTime[];
}

export interface DeviceTime {
  name: string;
  file?: string;
  line?: number;
  calls: number;
  bytes?: number;
  seconds: number;
  percent: number;
}
