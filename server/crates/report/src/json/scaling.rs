//! The parts of the JSON report that `scale` fills.

use looplens_analysis::Workspace;
use looplens_jobs::scaling::{ScaledItem, ScaledPlace, Scaling};

use super::Report;
use super::loops::LoopEntry;
use crate::reporter::Reporter;

impl Report {
    /// Every loop of the files that have hot ones, the longest at the predicted size first.
    pub fn of_scaling(reporter: &Reporter, scaling: &Scaling) -> Self {
        let mut files: Vec<_> = scaling.items.iter().map(|item| &item.place.file).collect();
        files.sort();
        files.dedup();
        let mut report = Self::default();
        files
            .into_iter()
            .filter_map(|file| reporter.file(file).ok())
            .for_each(|it| report.add(&reporter.workspace, &it));
        let seconds = |entry: &LoopEntry| {
            entry
                .scaling
                .as_ref()
                .and_then(|it| it.growth.fit.as_ref())
                .map_or(0.0, |it| it.seconds_at)
        };
        report.loops.sort_by(|a, b| seconds(b).total_cmp(&seconds(a)));
        Self { scaling: Some(as_reported(scaling, &reporter.workspace)), ..report }
    }
}

/// With paths as reports show them, and without what only a plot needs.
fn as_reported(scaling: &Scaling, workspace: &Workspace) -> Scaling {
    let shown = |place: &ScaledPlace| ScaledPlace {
        file: workspace.display_path(&place.file).into(),
        ..place.clone()
    };
    let items = scaling
        .items
        .iter()
        .map(|it| ScaledItem { place: shown(&it.place), scaling: it.scaling.without_curves() });
    let mut reported = Scaling {
        program: scaling.program.without_curves(),
        items: items.collect(),
        ..scaling.clone()
    };
    reported.hotspots.iter_mut().for_each(|it| it.place = shown(&it.place));
    reported
}
