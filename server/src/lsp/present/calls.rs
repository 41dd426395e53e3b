//! The MPI calls of a file: which one a cursor is on, and what its lens and its hover say.

use looplens_analysis::{AnalyzedCall, FileAnalysis};
use looplens_report::profile::{RankSpread, SiteView};
use looplens_report::sentences::units::{bytes, duration};

pub fn at_cursor(analysis: &FileAnalysis, offset: usize) -> Option<&AnalyzedCall> {
    analysis.calls.iter().find(|call| (call.span.start..=call.span.end).contains(&offset))
}

/// "12.0% time · 400 calls · 3.13 KiB · 80% waiting for rank 2"
pub fn lens(site: &SiteView) -> String {
    let calls = format!("{} call{}", site.calls, if site.calls == 1 { "" } else { "s" });
    let volume = (site.bytes > 0).then(|| bytes(site.bytes as f64));
    let parts = [Some(format!("{:.1}% time", site.percent)), Some(calls), volume, site.lateness()];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// "0.4 s a rank (0.2 s to 0.9 s on rank 3)"
pub fn spread(spread: RankSpread) -> String {
    let [mean, least, most] =
        [spread.mean_seconds, spread.min_seconds, spread.max_seconds].map(duration);
    match spread.ranks {
        1 => format!("{most} on rank {}", spread.max_rank),
        _ => format!("{mean} a rank ({least} to {most} on rank {})", spread.max_rank),
    }
}

pub fn measurements(site: &SiteView) -> Vec<String> {
    let [transfer, wait] = [site.transfer_seconds, site.wait_seconds].map(duration);
    let split = format!(
        "Measured: {}. In all, {transfer} transferring and {wait} waiting for a late partner.",
        spread(site.spread)
    );
    let late =
        site.late.iter().map(|late| format!("rank {} ({})", late.rank, duration(late.seconds)));
    let waits =
        site.waiting.filter(|_| site.lateness().is_some() && !site.late.is_empty()).map(|most| {
            format!(
                "Rank {} waits the longest. The late ones: {}.",
                most.rank,
                late.collect::<Vec<_>>().join(", ")
            )
        });
    let work = site.independent_seconds.filter(|seconds| *seconds > 0.0);
    let work = work
        .map(|seconds| format!("The statements that it could overlap take {}.", duration(seconds)));
    std::iter::once(split).chain(waits).chain(work).collect()
}

pub fn next_steps(call: &AnalyzedCall) -> Vec<String> {
    let until = call.obstacle.iter().map(|why| format!("It must be complete before {why}."));
    let fix = call.fix.iter().map(|fix| format!("Quick fix: {}.", fix.title));
    let refusal = call.no_fix.iter().map(|why| format!("There is no quick fix: {why}."));
    until.chain(fix).chain(refusal).collect()
}
