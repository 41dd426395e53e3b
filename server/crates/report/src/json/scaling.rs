//! The parts of the JSON report that `scale` fills.

use super::{ScaledItem, ScaledPlace, Scaling};
use crate::report::LoopEntry;
use crate::{Report, Workspace};

impl Report {
    /// Every loop of the files that have hot ones, the longest at the predicted size first.
    pub fn of_scaling(workspace: &Workspace, scaling: &Scaling) -> Self {
        let mut files: Vec<_> = scaling.items.iter().map(|item| &item.place.file).collect();
        files.sort();
        files.dedup();
        let mut report = Self::default();
        files
            .into_iter()
            .filter_map(|file| workspace.analyze(file).ok())
            .for_each(|it| report.add(workspace, &it));
        let seconds = |entry: &LoopEntry| {
            entry
                .scaling
                .as_ref()
                .and_then(|it| it.growth.fit.as_ref())
                .map_or(0.0, |it| it.seconds_at)
        };
        report.loops.sort_by(|a, b| seconds(b).total_cmp(&seconds(a)));
        Self { scaling: Some(scaling.brief(workspace)), ..report }
    }
}

impl Scaling {
    /// With paths as reports show them, and without what only a plot needs.
    fn brief(&self, workspace: &Workspace) -> Self {
        let shown = |place: &ScaledPlace| ScaledPlace {
            file: workspace.display_path(&place.file).into(),
            ..place.clone()
        };
        let items = self
            .items
            .iter()
            .map(|it| ScaledItem { place: shown(&it.place), scaling: it.scaling.brief() });
        let mut brief =
            Self { program: self.program.brief(), items: items.collect(), ..self.clone() };
        brief.hotspots.iter_mut().for_each(|it| it.place = shown(&it.place));
        brief
    }
}
