//! `looplens machine`: measures this machine's parameters.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use looplens_analysis::machine_file;
use looplens_jobs::machine;
use looplens_model::{ByThreads, Machine, Runtime, Traffic};
use looplens_report::json::Report;

use super::Status;
use crate::cli::output::{Format, print_json};
use crate::cli::text::progress;
use crate::cli::text::style::three_digits;

/// Measure this machine's caches, bandwidth, threads and instructions
#[derive(Args)]
pub struct Arguments {
    /// Also write the parameters to a file, for --machine
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let machine = progress::run(machine::measure)?;
    if let Some(path) = &arguments.output {
        machine_file::write(&machine, path)?;
    }
    match arguments.format {
        Format::Json => print_json(&Report { machine: Some(machine), ..Report::default() })?,
        Format::Text => print(&machine, &mut io::stdout().lock())?,
    }
    Ok(Status::Done)
}

fn print(machine: &Machine, out: &mut impl Write) -> io::Result<()> {
    let cores = if machine.cores == 1 { "core" } else { "cores" };
    writeln!(out, "{}, {} usable {cores}", machine.processor, machine.cores)?;
    if machine.cores > 1 {
        writeln!(out, "Pairs of figures are for 1 thread and for {}.", machine.cores)?;
    }
    print_levels(machine, out)?;
    writeln!(out, "\n{:<18}{:>18}{:>18}{:>18}", "Threads, µs", "fork and join", "wake", "chunk")?;
    for (name, runtime) in [("OpenMP", machine.openmp.as_ref()), ("rayon", Some(&machine.rayon))] {
        match runtime {
            Some(Runtime { fork_join, wake, chunk, .. }) => {
                let [fork_join, wake, chunk] = [fork_join, wake, chunk].map(|f| pair(f, 1e6));
                writeln!(out, "{name:<18}{fork_join:>18}{wake:>18}{chunk:>18}")?;
            }
            None => writeln!(out, "{name:<18}not measured: see `looplens doctor`")?,
        }
    }
    writeln!(out, "\n{:<36}{:>18}", "Speed-up of computation", pair(&machine.computation, 1.0))?;
    writeln!(out, "{:<36}{:>18}", "First touch of a page, µs", pair(&machine.first_touch, 1e6))?;
    for peak in &machine.peaks {
        let name = format!("Peak GFLOP/s, {}", peak.name());
        writeln!(out, "{name:<36}{:>18}", pair(&peak.flops, 1e-9))?;
    }
    writeln!(out, "\n{:<18}{:>18}{:>18}", "Instruction, ns", "independent", "chained")?;
    machine.instructions.iter().try_for_each(|(class, cost)| {
        let name = serde_json::to_string(class)?.replace('_', " ");
        let [issue, latency] = [cost.issue, cost.latency].map(|time| three_digits(1e9 * time));
        writeln!(out, "{:<18}{issue:>18}{latency:>18}", name.trim_matches('"'))
    })
}

fn print_levels(machine: &Machine, out: &mut impl Write) -> io::Result<()> {
    write!(out, "\n{:<30}{:>10}", "Level", "latency ns")?;
    for traffic in Traffic::ALL {
        write!(out, "{:>14}", format!("{traffic:?} GB/s").to_lowercase().replace("gb", "GB"))?;
    }
    for level in &machine.levels {
        let size = level.cache.map_or(String::new(), |cache| {
            let shared = if cache.shared_by > machine.threads_per_core { " shared" } else { "" };
            match [cache.usable_bytes, cache.bytes].map(|bytes| bytes >> 10) {
                [usable, whole] if usable < whole => format!("{usable} of {whole} KiB{shared}"),
                [_, whole] => format!("{whole} KiB{shared}"),
            }
        });
        let name = format!("{} {size}", level.name);
        write!(out, "\n{name:<30}{:>10}", three_digits(1e9 * level.latency))?;
        for traffic in Traffic::ALL {
            write!(out, "{:>14}", pair(level.bandwidth.of(traffic), 1e-9))?;
        }
    }
    writeln!(out)
}

fn pair(figure: &ByThreads, scale: f64) -> String {
    let at = |threads| three_digits(scale * figure.at(threads));
    match figure.most_threads() {
        1 => at(1),
        most => format!("{} / {}", at(1), at(most)),
    }
}
