//! Complexities and fitted times in words.

use looplens_jobs::scaling::{FitBasis, Footprint, Growth, LoopScaling};
use looplens_model::{LoopWork, Work};

use super::units::{bytes, duration, size, with_range};

/// `O(n³) · 56.7 s at n=3000`
pub fn lens(LoopScaling { growth, at_label, machine, stale }: &LoopScaling) -> Option<String> {
    let (fit, target) = (growth.fit.as_ref()?, target(at_label, machine.as_deref()));
    Some(format!(
        "{} · ~{} at {target}{}",
        fit.order,
        duration(fit.seconds_at),
        if *stale { " (stale)" } else { "" }
    ))
}

/// For a hover: what the code says, and what the runs have added.
pub fn paragraphs(work: &Work, scaling: Option<&LoopScaling>) -> Vec<String> {
    let fitted = scaling.map(|LoopScaling { growth, at_label, machine, stale }| {
        let caveat =
            if *stale { " The loop has been edited since: fit the scaling again." } else { "" };
        of_growth(growth, &target(at_label, machine.as_deref())).join(" ") + caveat
    });
    [complexity(work)].into_iter().chain(fitted).collect()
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

pub fn of_growth(growth: &Growth, target: &str) -> Vec<String> {
    let Some(fit) = &growth.fit else {
        return Vec::from_iter(
            growth.no_formula.as_ref().map(|why| format!("No formula was fitted: {why}.")),
        );
    };
    let basis = match fit.basis {
        FitBasis::Counts => "in a form that exact counts settle",
        FitBasis::Times => "in a form chosen from the times alone",
        FitBasis::User => "with your terms",
        FitBasis::Operations => "from its counts and operations, as it was too quick to time",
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
