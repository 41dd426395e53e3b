//! Fitted formulas as text for a terminal.

use looplens_analysis::Workspace;
use looplens_jobs::scaling::{Fit, FitBasis, Growth, ScaledPlace, Scaling};
use looplens_report::sentences::{self, units};

use super::ranks;

const SHOWN_ITEMS: usize = 12;

pub fn lines(workspace: &Workspace, scaling: &Scaling) -> Vec<String> {
    let place = |it: &ScaledPlace| format!("{}:{}", workspace.display_path(&it.file), it.line);
    let target = sentences::scaling::target(&scaling.at_label, scaling.machine.as_deref());
    let program = sentences::scaling::of_growth(&scaling.program, &target);
    let messages = scaling.mpi.iter().map(|it| ranks::scaling_lines(&scaling.parameters[0], it));
    let mut lines = runs(scaling);
    lines.push(String::new());
    lines.extend(program.iter().map(|it| it.replace('`', "")));
    lines.extend(regions(scaling));
    lines.extend(items(scaling, &place));
    lines.extend(hotspots(scaling, &place));
    lines.extend(messages.flatten());
    lines
}

fn runs(scaling: &Scaling) -> Vec<String> {
    let points = scaling.program.points.iter().map(|point| {
        let sizes = scaling.parameters.iter().map(|name| format!("{name}={}", point.sizes[name]));
        let [seconds, error] = [point.seconds, point.error].map(units::duration);
        format!("  {:<24} {seconds:>9} ± {error}", sizes.collect::<Vec<_>>().join(" "))
    });
    [scaling.command.clone()].into_iter().chain(points).collect()
}

fn regions(scaling: &Scaling) -> Vec<String> {
    let Some(fit) = scaling.program.fit.as_ref().filter(|fit| fit.regions.len() > 1) else {
        return Vec::new();
    };
    let rows = fit.regions.iter().map(|it| {
        let [from, to] = [it.from, it.to].map(units::size);
        let range = format!("{} from {from} to {to}", scaling.parameters[0]);
        let remark = if it.measured { "" } else { "  (no run reached it)" };
        format!("  {:<7} {range:<30} {}{remark}", it.level, it.formula)
    });
    [String::new(), "Regions on this machine".to_owned()].into_iter().chain(rows).collect()
}

/// A table of the hot loops and functions, and then why some have no formula.
fn items(scaling: &Scaling, place: &dyn Fn(&ScaledPlace) -> String) -> Vec<String> {
    let shown = || scaling.items.iter().take(SHOWN_ITEMS);
    let mut rows =
        vec![[format!("At {}", scaling.at_label), "Seconds".into(), "Place".into(), String::new()]];
    rows.extend(shown().map(|item| {
        let [time, formula] = cells(&item.scaling);
        [time, formula, place(&item.place), item.place.name.clone()]
    }));
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let [first, second, third] = [0, 1, 2].map(|column| width(column).unwrap_or(0));
    let table = rows.iter().map(|[a, b, c, d]| {
        format!("{a:<first$}  {b:<second$}  {c:<third$}  {d}").trim_end().to_owned()
    });
    let unfitted = shown().filter(|it| it.scaling.no_formula != scaling.program.no_formula);
    let reasons = unfitted.filter_map(|it| {
        Some(format!("No formula for {}: {}.", place(&it.place), it.scaling.no_formula.as_ref()?))
    });
    [String::new()].into_iter().chain(table).chain(reasons).collect()
}

fn hotspots(scaling: &Scaling, place: &dyn Fn(&ScaledPlace) -> String) -> Vec<String> {
    let mut lines = Vec::from_iter((!scaling.hotspots.is_empty()).then(String::new));
    for in_turn in scaling.hotspots.chunk_by(|a, b| a.parameter == b.parameter) {
        for (index, it) in in_turn.iter().enumerate() {
            let when = match index {
                _ if in_turn.len() == 1 => format!("At every {} the hotspot is", it.parameter),
                0 => format!("At {}={} the hotspot is", it.parameter, units::size(it.from)),
                _ => format!("From about {}={} it is", it.parameter, units::size(it.from)),
            };
            lines.push(format!("{when} {}  {}", place(&it.place), it.place.name));
        }
    }
    lines
}

fn cells(growth: &Growth) -> [String; 2] {
    let Some(fit @ Fit { formula, basis, .. }) = &growth.fit else {
        return [String::new(), "no formula".to_owned()];
    };
    let remark = match basis {
        FitBasis::Counts => "",
        FitBasis::Times => " (from times)",
        FitBasis::User => " (yours)",
        FitBasis::Operations => " (modelled)",
    };
    [units::with_range(fit.seconds_at, fit.low, fit.high), format!("{formula}{remark}")]
}
