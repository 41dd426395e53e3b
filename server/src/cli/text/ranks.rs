//! An MPI survey as text for a terminal: each rank's time, the calls, and whether overlap would pay.

use std::io::{self, Write};

use looplens_jobs::scaling::MessageScaling;
use looplens_report::profile::{MpiView, RankView, SiteView};
use looplens_report::sentences::units::{bytes, duration};

use super::style::{BOLD, DIM, printable, write_detail};

const MOST_RANKS: usize = 8;
const MOST_SITES: usize = 10;

pub fn write(out: &mut impl Write, mpi: &MpiView) -> io::Result<()> {
    write_ranks(out, mpi)?;
    if !mpi.sites.is_empty() {
        writeln!(out, "\n{BOLD}MPI calls{BOLD:#}\n{DIM}    time      calls      bytes{DIM:#}")?;
    }
    let sites = &mpi.sites[..mpi.sites.len().min(MOST_SITES)];
    let width =
        |text: fn(&SiteView) -> String| sites.iter().map(|site| text(site).chars().count()).max();
    let [places, names] =
        [width(place), width(|site| site.call.clone())].map(Option::unwrap_or_default);
    for site in sites {
        let (name, lateness) = (printable(&site.call), site.lateness().unwrap_or_default());
        let figures =
            format!("{:>7.1}% {:>10} {:>10}", site.percent, site.calls, bytes(site.bytes as f64));
        writeln!(
            out,
            "{}",
            format!("{figures}  {:places$}  {name:names$}  {lateness}", place(site)).trim_end()
        )?;
    }
    let Some(overlap) = &mpi.overlap else { return Ok(()) };
    writeln!(out, "\n{BOLD}Would overlap pay?{BOLD:#}")?;
    let bound =
        format!("{:.2}× if messages cost nothing (measured)", overlap.overlap_speedup_bound);
    write_detail(out, "at most", &bound)?;
    let estimate = format!(
        "{:.2}× from the independent work that is there (modelled)",
        overlap.overlap_speedup_estimate
    );
    write_detail(out, "likely", &estimate)?;
    if overlap.oversubscribed {
        write_detail(
            out,
            "cores",
            "there are more ranks than cores, so waits include other ranks' turns",
        )?;
    }
    write_detail(out, "next", &overlap.advice)
}

/// Of many ranks, those that compute the most and the least.
fn write_ranks(out: &mut impl Write, mpi: &MpiView) -> io::Result<()> {
    let mut shown: Vec<&RankView> = mpi.per_rank.iter().collect();
    let mut title = "Ranks".to_owned();
    if shown.len() > MOST_RANKS {
        shown.sort_by(|a, b| b.compute_seconds.total_cmp(&a.compute_seconds));
        shown.drain(MOST_RANKS / 2..shown.len() - MOST_RANKS / 2);
        title += &format!(": of {}, those that compute the most and the least", mpi.ranks);
    }
    writeln!(
        out,
        "\n{BOLD}{title}{BOLD:#}\n{DIM}    rank  computing  transferring    waiting{DIM:#}"
    )?;
    for rank in shown {
        let [computing, transferring, waiting] =
            [rank.compute_seconds, rank.transfer_seconds, rank.wait_seconds].map(duration);
        let failure = rank
            .failure
            .as_ref()
            .map_or(String::new(), |failure| format!("  {}", printable(failure)));
        writeln!(
            out,
            "{:>8} {computing:>10} {transferring:>13} {waiting:>10}{failure}",
            rank.rank
        )?;
    }
    Ok(())
}

fn place(site: &SiteView) -> String {
    let Some(place) = &site.place else { return "(no source)".to_owned() };
    printable(&format!(
        "{}:{}{}",
        place.file,
        place.line,
        if place.stale { " (stale)" } else { "" }
    ))
}

/// Arithmetic against communication, by size.
pub fn scaling_lines(parameter: &str, scaling: &MessageScaling) -> Vec<String> {
    let row = |[size, compute, transfer, wait, bound]: [String; 5]| {
        format!("{size:>12} {compute:>10} {transfer:>13} {wait:>10} {bound:>16}")
    };
    let titles = [parameter, "computing", "transferring", "waiting", "overlap at most"];
    let rows = scaling.points.iter().map(|point| {
        let split = point.split;
        let [compute, transfer, wait] =
            [split.compute_seconds, split.transfer_seconds, split.wait_seconds].map(duration);
        row([
            point.size.to_string(),
            compute,
            transfer,
            wait,
            format!("{:.2}×", split.overlap_speedup_bound),
        ])
    });
    let opening = [String::new(), "A rank's wall time".to_owned(), row(titles.map(str::to_owned))];
    opening.into_iter().chain(rows).chain([scaling.summary.clone()]).collect()
}
