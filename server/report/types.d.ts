// The data in the page: `PageData` in server/src/report_page.rs, around the engine's `ProfileView`.

export type Verdict = "independent" | "conditional" | "dependent" | "unknown";

export interface PageData {
  profile: Profile;
  /** The surveyed files, by absolute path. */
  sources: Record<string, Source | undefined>;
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
  library: { category: string; percent: number }[];
  previous: { run: Run; speedup: number } | null;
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
  previous_seconds: number | null;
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
