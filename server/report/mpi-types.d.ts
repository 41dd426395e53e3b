// The engine's `MpiView` and `MessageScaling`, as far as the page reads them.

export interface Mpi {
  ranks: number;
  /** These five are absent unless every rank finished. */
  seconds?: number;
  overlap_speedup_bound?: number;
  overlap_speedup_estimate?: number;
  oversubscribed?: boolean;
  advice?: string;
  sites: CallSite[];
  per_rank: Rank[];
  traffic: { from: number; to: number; messages: number; bytes: number }[];
}

export interface Split {
  compute_seconds: number;
  transfer_seconds: number;
  wait_seconds: number;
}

export interface Rank extends Split {
  rank: number;
  host: string;
  failure?: string;
}

export interface CallSite {
  /** The path as it is shown. */
  file?: string;
  line?: number;
  stale?: boolean;
  call: string;
  calls: number;
  bytes: number;
  transfer_seconds: number;
  wait_seconds: number;
  percent: number;
  late: { rank: number; seconds: number }[];
}

export interface MessageScaling {
  points: (Split & { size: number })[];
  overtakes_at: number | null;
  summary: string;
}
