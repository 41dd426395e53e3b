// The engine's `Scaling`, as far as the page reads it.

export type Sizes = Record<string, number>;

export interface Scaling {
  command: string;
  /** The plot runs along the first. */
  parameters: string[];
  at: Sizes;
  at_label: string;
  machine: string | null;
  program: Growth;
  items: (ScaledPlace & { scaling: Growth })[];
  hotspots: (ScaledPlace & { parameter: string; from: number })[];
  mpi?: import("./mpi-types.js").MessageScaling;
  notes: string[];
  /** About the program, and then about each item. */
  sentences: string[][];
}

export interface ScaledPlace {
  name: string;
  file: string;
  line: number;
  column: number;
}

export interface Growth extends Partial<Fit> {
  points: { sizes: Sizes; seconds: number; error: number }[];
}

export interface Fit {
  formula: string;
  seconds_at: number;
  regions: { level: string; from: number; to: number; measured: boolean }[];
  /** Each point is a size, its seconds, and their low and high ends. */
  curves: { others: Sizes; points: number[][] }[];
}
