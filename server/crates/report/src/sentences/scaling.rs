//! Complexities and fitted times in words, for the terminal, the editor and the page alike.

use looplens_engine::model::{LoopWork, Work};
use looplens_engine::profile_view::Disclosure;
use looplens_engine::scaling::{Basis, Footprint, Growth, LoopScaling, Scaling};
use looplens_engine::{AnalyzedLoop, Survey, Workspace};
use serde::Serialize;

/// The result for the report page, with the sentences of the program and then of each item.
#[derive(Serialize)]
pub struct ScalingPage {
    #[serde(flatten)]
    scaling: Scaling,
    sentences: Vec<Vec<String>>,
}

impl ScalingPage {
    pub fn of(survey: &Survey, workspace: &Workspace, disclosure: Disclosure) -> Option<Self> {
        let scaling = disclosure.scaling(Scaling::beside(survey, workspace)?, survey);
        let target = target(&scaling.at_label, scaling.machine.as_deref());
        let all = [&scaling.program].into_iter().chain(scaling.items.iter().map(|it| &it.scaling));
        Some(Self { sentences: all.map(|it| sentences(it, &target)).collect(), scaling })
    }
}

/// `O(n³) · 56.7 s at n=3000`
pub fn lens(subject: &AnalyzedLoop) -> Option<String> {
    let LoopScaling { growth, at_label, machine, stale } = subject.scaling.as_ref()?;
    let (fit, target) = (growth.fit.as_ref()?, target(at_label, machine.as_deref()));
    Some(format!(
        "{} · ~{} at {target}{}",
        fit.order,
        duration(fit.seconds_at),
        if *stale { " (stale)" } else { "" }
    ))
}

/// For a hover: what the code says, and what the runs have added.
pub fn paragraphs(subject: &AnalyzedLoop) -> Vec<String> {
    let fitted =
        subject.scaling.as_ref().map(|LoopScaling { growth, at_label, machine, stale }| {
            let caveat =
                if *stale { " The loop has been edited since: fit the scaling again." } else { "" };
            sentences(growth, &target(at_label, machine.as_deref())).join(" ") + caveat
        });
    [complexity(&subject.work)].into_iter().chain(fitted).collect()
}

fn complexity(work: &Work) -> String {
    let (own, total) = (&work.loops[0], work.complexity());
    let bound = if work.loops.iter().any(|it| it.may_stop_early) { " at most" } else { "" };
    let most = if own.may_stop_early { "at most " } else { "" };
    let mut text = match total.as_constant() {
        Some(iterations) if work.loops.len() > 1 => {
            format!("Complexity: {}{bound} iterations in the whole nest.", size(iterations))
        }
        Some(_) => format!("Complexity: {most}{} iterations.", own.trips),
        None if own.trips.order() == total.order()
            && work.loops.len() == 1
            && own.trips.terms().len() == 1 =>
        {
            format!("Complexity: `{}`{bound}.", total.big_o())
        }
        None => format!(
            "Complexity: `{}`{bound}. This loop runs {most}`{}` times.",
            total.big_o(),
            own.trips.pretty()
        ),
    };
    let order = total.order();
    let open = work.loops.iter().map(|it| (LoopWork::open_count(it.place.line), it.place.line));
    if let Some((name, line)) = open.into_iter().find(|(name, _)| order.names().contains(&**name)) {
        text += &format!(
            " `{name}` is the mean trip count of the loop on line {line}, which only a run can tell."
        );
    }
    if let Some(call) = work.loops.iter().flat_map(|it| &it.unseen_calls).next() {
        text += &format!(" The work of `{call}` is not included.");
    }
    text
}

/// `n=3000`, or `n=3000 on big.json`.
pub fn target(at: &str, machine: Option<&str>) -> String {
    machine.map_or_else(|| at.to_owned(), |machine| format!("{at} on {machine}"))
}

pub fn sentences(growth: &Growth, target: &str) -> Vec<String> {
    let Some(fit) = &growth.fit else {
        return Vec::from_iter(
            growth.no_formula.as_ref().map(|why| format!("No formula was fitted: {why}.")),
        );
    };
    let basis = match fit.basis {
        Basis::Counts => "in a form that exact counts settle",
        Basis::Times => "in a form chosen from the times alone",
        Basis::User => "with your terms",
        Basis::Operations => "from its counts and operations, as it was too quick to time",
    };
    let mut sentences = vec![
        format!("Scales as `{}`: `{}` seconds, {basis}.", fit.order, fit.formula),
        format!("Predicted at {target}: {}.", with_range(fit.seconds_at, fit.low, fit.high)),
    ];
    sentences
        .extend(fit.footprint.as_ref().map(|Footprint { formula, bytes_at, level, measured }| {
        let caveat = if *measured {
            ""
        } else {
            " No run reached that region, so the machine's parameters stand in."
        };
        format!(
            "The hottest loop's data, `{formula}` bytes, are then {} and lie in {level}.{caveat}",
            bytes(*bytes_at)
        )
    }));
    sentences
        .extend(fit.modelled_seconds.map(|it| {
            format!("From counts and the machine's parameters alone: {}.", duration(it))
        }));
    sentences.extend(fit.parallel.iter().map(|it| {
        format!(
            "On {} threads, with the fixes that would gain: {}, modelled.",
            it.threads,
            with_range(it.seconds, it.low, it.high)
        )
    }));
    sentences
}

pub fn with_range(seconds: f64, low: f64, high: f64) -> String {
    format!("{} ({} to {})", duration(seconds), duration(low), duration(high))
}

pub fn duration(seconds: f64) -> String {
    in_units(
        seconds,
        &[
            (1e-6, "µs"),
            (1e-3, "ms"),
            (1.0, "s"),
            (120.0, "min"),
            (7200.0, "h"),
            (172_800.0, "days"),
        ],
    )
}

pub fn bytes(bytes: f64) -> String {
    in_units(
        bytes,
        &[(1.0, "bytes"), (1024.0, "KiB"), (1_048_576.0, "MiB"), (1_073_741_824.0, "GiB")],
    )
}

/// Each unit comes with the least value that it is used for.
fn in_units(value: f64, units: &[(f64, &str)]) -> String {
    let (least, unit) = units.iter().rfind(|(least, _)| value >= *least).unwrap_or(&units[0]);
    let one = if matches!(*unit, "min" | "h" | "days") { least / 2.0 } else { *least };
    format!("{} {unit}", size(value / one))
}

/// To three digits.
pub fn size(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    if rounded < 1e7 { rounded.to_string() } else { format!("{rounded:e}") }
}
