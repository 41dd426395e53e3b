// The data in the page: `PageData` in server/src/report_page.rs, around the engine's `ProfileView`.

export type Verdict = "independent" | "conditional" | "dependent" | "unknown";

export interface PageData {
  profile: Profile;
  roofline: import("./roofline-types.js").Roofline | null;
  /** The surveyed files, by absolute path. */
  sources: Record<string, Source | undefined>;
  scaling: import("./scaling-types.js").Scaling | null;
}

export interface Source {
  /** The path as it is shown. */
  name: string;
  /** Empty if the file cannot be read, or the page has no room for it. */
  lines: string[];
  times: { line: number; total_percent: number }[];
  /** The first and last line of each loop. */
  loops: [number, number][];
}

export interface Profile {
  run: Run;
  quality: Quality;
  notes: string[];
  stale: boolean;
  places: Place[];
  items: Item[];
  /** In pre-order. */
  tree: TreeNode[];
  library_percent: number;
  opencl: import("./roofline-types.js").DeviceTimes | null;
  library: { category: string; percent: number }[];
  previous: { run: Run; speedup: number } | null;
  mpi: import("./mpi-types.js").Mpi | null;
}

export interface Run {
  command: string;
  finished_at: number;
  failure: string | null;
  cpu_seconds: number;
  clocks: Clocks | null;
  threads: number;
}

export interface Clocks {
  wall_seconds: number;
  user_seconds: number;
  system_seconds: number;
  blocked_seconds: number;
}

export interface Quality {
  sampler: string;
  samples: number;
  lost_percent: number;
  cut_percent: number;
  unplaced_percent: number;
  idle_percent: number;
}

/** Lines and columns start at 1, and columns count bytes. */
export interface Location {
  file: string;
  line: number;
  column: number;
}

export interface Item {
  kind: "function" | "loop" | "library" | "other";
  name: string;
  function: string | null;
  location: Location | null;
  total_percent: number;
  self_percent: number;
  total_seconds: number;
  stale: boolean;
  verdict: Verdict | null;
  summary: string | null;
  check: { summary: string; has_dependences: boolean; remarks: string[] } | null;
  previous_seconds: number | null;
  /** What threads would gain, in words. */
  gain: string | null;
  prediction: Prediction | null;
}

export interface Prediction {
  advice: "recommended" | "outdone" | "possible" | "too-small" | "no-gain";
  cores: number;
  speedups: Speedup[];
}

export interface Speedup {
  threads: number;
  program_speedup: number;
  low: number;
  high: number;
  limit: "serial-part" | "imbalance" | "overhead" | "bandwidth";
  modelled: boolean;
}

export interface TreeNode {
  item: number;
  parent: number | null;
  total_percent: number;
  self_percent: number;
}

export interface Place {
  item: number;
  path: number[];
  action: "parallelize" | "review" | "restructure" | "already-parallel";
  advice: string;
  library_note: string | null;
}

declare global {
  /** Exists only in a webview of VS Code. */
  const acquireVsCodeApi:
    | (() => {
        postMessage(message: unknown): void;
        getState(): string | undefined;
        setState(state: string): void;
      })
    | undefined;
}
