//! Finds the surveyed functions and loops of a file in today's text.

use looplens_analysis::{FileAnalysis, LoopRef, Workspace};
use looplens_profile::{Alignment, ItemKind, Profile, TextExtent};
use looplens_source::{Position, SourceFile, Span};

use super::stored::Survey;
use super::vectorization::Vectorization;

/// A surveyed item that is still there.
#[derive(Clone, Copy)]
pub struct MatchedItem {
    pub item: usize,
    pub stale: bool,
}

/// A function or a loop of today's.
struct TodaysItem<'a> {
    start: Position,
    end_line: u32,
    function: &'a str,
}

pub struct Overlay<'a> {
    profile: &'a Profile,
    file: usize,
    alignment: Alignment<'a>,
    /// One for each of the analysis's.
    pub loops: Vec<Option<MatchedItem>>,
    pub functions: Vec<Option<MatchedItem>>,
}

impl<'a> Overlay<'a> {
    /// `None` if the file was not sampled.
    pub fn new(profile: &'a Profile, analysis: &FileAnalysis) -> Option<Self> {
        let files = &profile.times.files;
        let file = files.iter().position(|file| file.path == analysis.source.path())?;
        let alignment = Alignment::new(&files[file], &analysis.source);
        let mut overlay = Self { profile, file, alignment, loops: vec![], functions: vec![] };
        let source = &analysis.source;
        let today = |span: Span, function| {
            let (start, end) = (source.position(span.start), source.position(span.end));
            TodaysItem { start, end_line: end.line, function }
        };
        let loops = Vec::from_iter(analysis.loops.iter().map(|it| today(it.span, &it.function)));
        let functions =
            Vec::from_iter(analysis.functions.iter().map(|it| today(it.span, &it.name)));
        overlay.loops = overlay.pair(ItemKind::Loop, &loops);
        overlay.functions = overlay.pair(ItemKind::Function, &functions);
        Some(overlay)
    }

    /// Tries the surest signs first, so that a changed item cannot take an unchanged one's place.
    fn pair(&self, kind: ItemKind, regions: &[TodaysItem]) -> Vec<Option<MatchedItem>> {
        let items = &self.profile.times.items;
        let mut unpaired: Vec<(usize, TextExtent)> = (items.iter().enumerate())
            .filter_map(|(index, item)| Some((index, item.extent.filter(|_| item.kind == kind)?)))
            .filter(|(_, extent)| extent.file == self.file)
            .collect();
        unpaired.sort_by_key(|(_, extent)| extent.start);
        let mut matches = vec![None; regions.len()];
        for wanted in (1..=3).rev() {
            unpaired.retain(|&(item, extent)| {
                let function = &items[items[item].function.unwrap_or(item)].name;
                let place = self.alignment.place(extent.start.line);
                let is_same =
                    |r: &TodaysItem| self.alignment.is_unchanged(extent, r.start.line, r.end_line);
                let sureness = |region: &TodaysItem| {
                    let is_in_place = place.contains(&region.start.line);
                    let is_namesake = region.function == function;
                    match (is_in_place, is_namesake && is_same(region)) {
                        (true, true) => 3,
                        (true, false) | (false, true) => 2,
                        (false, false) => u8::from(is_namesake && kind == ItemKind::Function),
                    }
                };
                let free = regions.iter().enumerate().filter(|(at, _)| matches[*at].is_none());
                let best =
                    free.filter(|(_, region)| sureness(region) >= wanted).min_by_key(|(_, r)| {
                        (
                            !is_same(r),
                            r.start.line.abs_diff(place.start),
                            r.start.column.abs_diff(extent.start.column),
                        )
                    });
                best.map(|(at, region)| {
                    matches[at] = Some(MatchedItem { item, stale: !is_same(region) })
                })
                .is_none()
            });
        }
        matches
    }

    /// The surveyed file's index in the profile.
    pub fn file(&self) -> usize {
        self.file
    }

    /// Whether the lines of a span of `source`, today's text, were there in the survey.
    pub fn was_surveyed(&self, source: &SourceFile, span: Span) -> bool {
        self.alignment
            .was_surveyed(source.position(span.start).line, source.position(span.end).line)
    }

    /// For a loop that was sampled in its own code, and has not changed.
    pub fn vectors(&self, index: usize) -> Option<Vectorization> {
        let found = self.loops[index].filter(|found| !found.stale)?;
        self.profile.times.items[found.item].vectors.map(Into::into)
    }

    /// Where a surveyed line is now.
    pub fn line(&self, old: u32) -> Option<u32> {
        self.alignment.line(old)
    }
}

/// One of today's loops, with its total time in a survey.
pub(crate) struct HotLoop {
    pub found: LoopRef,
    pub percent: f64,
    pub seconds: f64,
    pub vectors: Option<Vectorization>,
}

impl Survey {
    /// Those with at least this share of the time, in the order of the files and their text.
    pub(crate) fn hot_loops(&self, workspace: &Workspace, least_percent: f64) -> Vec<HotLoop> {
        let (times, mut hot) = (&self.profile.times, Vec::new());
        for analysis in self.files().filter_map(|file| workspace.analyze(file).ok()) {
            let Some(overlay) = Overlay::new(&self.profile, &analysis) else { continue };
            for (index, found) in overlay.loops.iter().enumerate() {
                let total = found.map_or(0, |found| times.items[found.item].total);
                hot.extend((times.percent(total) >= least_percent).then(|| HotLoop {
                    found: LoopRef { analysis: analysis.clone(), index },
                    percent: times.percent(total),
                    seconds: total as f64 / 1e9,
                    vectors: overlay.vectors(index),
                }));
            }
        }
        hot
    }
}
