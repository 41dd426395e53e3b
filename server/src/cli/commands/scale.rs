//! `looplens scale`: fits complexity formulas, and predicts the time at other sizes.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use looplens_engine::scaling::{Basis, Fit, Growth, ScaleOptions, ScaledPlace, Scaling, scale};
use looplens_engine::{Input, Report, Workspace};

use super::options::{Common, MachineOption, TargetOptions};
use super::output::{Format, print_json};
use super::verdicts::printable;
use super::{Status, progress};
use crate::scaling_text as text;

const SHOWN_ITEMS: usize = 12;

/// Run a program at several sizes, fit a formula to each hot loop, and predict other sizes
#[derive(Args)]
pub struct Arguments {
    /// Three or more values of a parameter, which {n} stands for in ARGS and in --cflags. Repeat it for each parameter
    #[arg(long, value_name = "n=200,400,800", required = true)]
    sizes: Vec<String>,
    /// The sizes to predict the time at [default: the largest]
    #[arg(long, value_name = "n=3000")]
    at: Vec<String>,
    #[command(flatten)]
    machine: MachineOption,
    /// Also predict the time on so many threads, with the fixes that would gain
    #[arg(long, value_name = "2,8", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=65536))]
    threads: Vec<u32>,
    /// Fit your own terms, such as "n^2 * log(n) + n", to the program, a function or FILE:LINE
    #[arg(long, value_name = "[PLACE=]TERMS")]
    formula: Vec<String>,
    /// How often to time each size [default: 3]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..=100))]
    repeat: Option<u32>,
    /// Run every size again, and use none of the runs that were kept
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    run: TargetOptions,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let workspace = arguments.common.workspace()?;
    let request = arguments.run.request(Input::recorded())?;
    let options = ScaleOptions {
        sizes: arguments.sizes.join(" "),
        at: arguments.at.join(" "),
        formulas: arguments.formula,
        machine: arguments.machine.file,
        threads: arguments.threads,
        repeats: arguments.repeat,
        fresh: arguments.fresh,
    };
    let scaling =
        progress::run(|cancel, progress| scale(&workspace, &request, &options, cancel, progress))?;
    match arguments.common.format {
        Format::Json => print_json(&Report::of_scaling(&workspace, &scaling))?,
        Format::Text => lines(&workspace, &scaling)
            .iter()
            .try_for_each(|line| writeln!(io::stdout(), "{}", printable(line)))?,
    }
    for note in &scaling.notes {
        writeln!(io::stderr(), "note: {}", printable(note))?;
    }
    Ok(if scaling.program.fit.is_some() || scaling.mpi.is_some() {
        Status::Done
    } else {
        Status::Negative
    })
}

fn lines(workspace: &Workspace, scaling: &Scaling) -> Vec<String> {
    let place = |it: &ScaledPlace| format!("{}:{}", workspace.display_path(&it.file), it.line);
    let (program, mut lines) = (&scaling.program, vec![scaling.command.clone()]);
    lines.extend(program.points.iter().map(|point| {
        let sizes = scaling.parameters.iter().map(|name| format!("{name}={}", point.sizes[name]));
        format!(
            "  {:<24} {:>9} ± {}",
            sizes.collect::<Vec<_>>().join(" "),
            text::duration(point.seconds),
            text::duration(point.error)
        )
    }));
    lines.push(String::new());
    let target = text::target(&scaling.at_label, scaling.machine.as_deref());
    lines.extend(text::sentences(program, &target).iter().map(|it| it.replace('`', "")));
    if let Some(fit) = program.fit.as_ref().filter(|fit| fit.regions.len() > 1) {
        lines.extend([String::new(), "Regions on this machine".to_owned()]);
        lines.extend(fit.regions.iter().map(|it| {
            let range = format!(
                "{} from {} to {}",
                scaling.parameters[0],
                text::size(it.from),
                text::size(it.to)
            );
            format!(
                "  {:<7} {range:<30} {}{}",
                it.level,
                it.formula,
                if it.measured { "" } else { "  (no run reached it)" }
            )
        }));
    }

    let rows: Vec<[String; 4]> = (scaling.items.iter().take(SHOWN_ITEMS))
        .map(|item| {
            let [time, formula] = cells(&item.scaling);
            [time, formula, place(&item.place), item.place.name.clone()]
        })
        .collect();
    let rows = [
        vec![[format!("At {}", scaling.at_label), "Seconds".into(), "Place".into(), String::new()]],
        rows,
    ]
    .concat();
    let [first, second, third] = [0, 1, 2]
        .map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    lines.push(String::new());
    lines.extend(rows.iter().map(|[a, b, c, d]| {
        format!("{a:<first$}  {b:<second$}  {c:<third$}  {d}").trim_end().to_owned()
    }));
    let unfitted = scaling
        .items
        .iter()
        .take(SHOWN_ITEMS)
        .filter(|it| it.scaling.no_formula != program.no_formula);
    lines.extend(unfitted.filter_map(|it| {
        Some(format!("No formula for {}: {}.", place(&it.place), it.scaling.no_formula.as_ref()?))
    }));

    lines.extend((!scaling.hotspots.is_empty()).then(String::new));
    for (index, it) in scaling.hotspots.iter().enumerate() {
        let is_first = index == 0 || scaling.hotspots[index - 1].parameter != it.parameter;
        let is_only = is_first
            && scaling.hotspots.get(index + 1).is_none_or(|next| next.parameter != it.parameter);
        let when = match (is_only, is_first) {
            (true, _) => format!("At every {} the hotspot is", it.parameter),
            (_, true) => format!("At {}={} the hotspot is", it.parameter, text::size(it.from)),
            _ => format!("From about {}={} it is", it.parameter, text::size(it.from)),
        };
        lines.push(format!("{when} {}  {}", place(&it.place), it.place.name));
    }
    lines.extend(
        scaling.mpi.iter().flat_map(|it| super::ranks::scaling_lines(&scaling.parameters[0], it)),
    );
    lines
}

fn cells(growth: &Growth) -> [String; 2] {
    let Some(fit @ Fit { formula, basis, .. }) = &growth.fit else {
        return [String::new(), "no formula".to_owned()];
    };
    let remark = match basis {
        Basis::Counts => "",
        Basis::Times => " (from times)",
        Basis::User => " (yours)",
        Basis::Operations => " (modelled)",
    };
    [text::with_range(fit.seconds_at, fit.low, fit.high), format!("{formula}{remark}")]
}
