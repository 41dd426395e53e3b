//! Every surveyed item, with what today's text and verdicts say of it.

use std::sync::Arc;

use looplens_profile::Profile;

use super::overlay::{Overlay, time};
use super::{Disclosure, Item, ItemKind, Location, seconds};
use crate::survey::user_sources::loop_name;
use crate::{AnalyzedLoop, FileAnalysis, Span, Workspace};

/// The surveyed files as they are now; `None` for one that cannot be analysed.
pub fn analyses(workspace: &Workspace, profile: &Profile) -> Vec<Option<Arc<FileAnalysis>>> {
    profile.times.files.iter().map(|file| workspace.analyze(&file.path).ok()).collect()
}

/// Both in the order of the stored items.
pub struct Items<'a> {
    pub shown: Vec<Item>,
    pub loops: Vec<Option<&'a AnalyzedLoop>>,
}

impl<'a> Items<'a> {
    pub fn new(
        profile: &Profile,
        analyses: &'a [Option<Arc<FileAnalysis>>],
        changed: &[bool],
        disclosure: Disclosure,
    ) -> Self {
        let times = &profile.times;
        let as_surveyed = times.items.iter().enumerate().map(|(index, item)| Item {
            kind: item.kind,
            name: item.name.clone(),
            function: item.function.map(|function| times.items[function].name.clone()),
            location: item.extent.map(|extent| Location {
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
        analyses.iter().flatten().for_each(|analysis| items.follow(profile, analysis, disclosure));
        items
    }

    fn follow(&mut self, profile: &Profile, analysis: &'a FileAnalysis, disclosure: Disclosure) {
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
                    let today = &analysis.loops[index];
                    item.name = loop_name(&analysis.source, today.span);
                    item.location = Some(location(analysis, today.span));
                    (item.verdict, item.summary) =
                        (Some(today.verdict), Some(today.summary.clone()));
                    item.gain = today.gain(crate::Bound::of(today, item.time, profile));
                    item.prediction.clone_from(&today.prediction);
                    item.check = today.observed.as_ref().map(|observed| super::CheckView {
                        summary: observed.summary(),
                        has_dependences: !observed.dependences.is_empty(),
                        remarks: disclosure
                            .observation(observed)
                            .remarks(analysis.source.path())
                            .into_iter()
                            .map(|it| it.text)
                            .collect(),
                    });
                    self.loops[found.item] = Some(today);
                } else {
                    item.location = Some(location(analysis, analysis.functions[index].span));
                }
            }
        }
    }
}

fn location(analysis: &FileAnalysis, span: Span) -> Location {
    let start = analysis.source.position(span.start);
    Location { file: analysis.source.path().to_owned(), line: start.line, column: start.column }
}
