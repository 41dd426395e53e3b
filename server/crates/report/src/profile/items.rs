//! Every surveyed item, with what today's text and verdicts say of it.

use std::path::Path;

use looplens_analysis::AnalyzedLoop;
use looplens_jobs::check::Observation;
use looplens_jobs::survey::Overlay;
use looplens_profile::{ItemKind, Profile};

use super::bound::{self, SpeedupBound};
use super::disclosure::Disclosure;
use super::file_times::time;
use super::seconds;
use super::types::{CheckView, FilePosition, ProfileItem};
use crate::reporter::AnnotatedFile;
use crate::results::LoopResults;
use crate::sentences;

/// Both in the order of the stored items.
pub struct Items<'a> {
    pub shown: Vec<ProfileItem>,
    pub loops: Vec<Option<(&'a AnalyzedLoop, &'a LoopResults)>>,
}

impl<'a> Items<'a> {
    pub fn new(
        profile: &Profile,
        files: &'a [AnnotatedFile],
        changed: &[bool],
        disclosure: Disclosure,
    ) -> Self {
        let times = &profile.times;
        let as_surveyed = times.items.iter().enumerate().map(|(index, item)| ProfileItem {
            kind: item.kind,
            name: item.name.clone(),
            function: item.function.map(|function| times.items[function].name.clone()),
            location: item.extent.map(|extent| FilePosition {
                file: times.files[extent.file].path.clone(),
                line: extent.start.line,
                column: extent.start.column,
            }),
            time: time(times, index, item.extent.is_some_and(|extent| changed[extent.file])),
            verdict: None,
            summary: None,
            check: None,
            previous_seconds: None,
            gain: None,
            prediction: None,
        });
        let mut items = Self { shown: as_surveyed.collect(), loops: vec![None; times.items.len()] };
        files.iter().for_each(|file| items.follow(profile, file, disclosure));
        items
    }

    fn follow(&mut self, profile: &Profile, file: &'a AnnotatedFile, disclosure: Disclosure) {
        let analysis = &file.analysis;
        let Some(now) = Overlay::new(profile, analysis) else { return };
        let previous = profile.previous.as_deref();
        let before = previous.and_then(|previous| Overlay::new(previous, analysis));
        for kind in [ItemKind::Function, ItemKind::Loop] {
            let is_loop = kind == ItemKind::Loop;
            let matches = |o: &Overlay| if is_loop { o.loops.clone() } else { o.functions.clone() };
            let earlier = before.as_ref().map(matches).unwrap_or_default();
            for (index, found) in matches(&now).into_iter().enumerate() {
                let Some(found) = found else { continue };
                let item = &mut self.shown[found.item];
                item.time.stale = found.stale;
                let earlier = earlier.get(index).copied().flatten().zip(previous);
                item.previous_seconds = earlier.map(|(m, p)| seconds(p.times.items[m.item].total));
                if is_loop {
                    let (today, results) = (&analysis.loops[index], &file.results.loops[index]);
                    item.name = today.name(&analysis.source);
                    item.location = Some(FilePosition::of(&analysis.source, today.span));
                    (item.verdict, item.summary) =
                        (Some(today.verdict), Some(today.summary.clone()));
                    item.gain =
                        bound::gain(results, SpeedupBound::of(today, results, item.time, profile));
                    item.prediction.clone_from(&results.prediction);
                    let observed = results.observed.as_ref().map(|it| disclosure.observation(it));
                    item.check = observed.map(|it| check_view(&it, analysis.source.path()));
                    self.loops[found.item] = Some((today, results));
                } else {
                    item.location =
                        Some(FilePosition::of(&analysis.source, analysis.functions[index].span));
                }
            }
        }
    }
}

fn check_view(observed: &Observation, file: &Path) -> CheckView {
    let remarks = sentences::check::remarks(observed, file).into_iter();
    CheckView {
        summary: sentences::check::summary(observed),
        has_dependences: !observed.dependences.is_empty(),
        remarks: remarks.map(|it| it.text).collect(),
    }
}
