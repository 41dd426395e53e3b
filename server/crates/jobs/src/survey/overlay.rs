//! Finds the surveyed functions and loops of a file in today's text.

use looplens_profile::mpi::Communication;
use looplens_profile::{Alignment, Extent, ItemKind, Profile, Sampler, Times};
use looplens_source::Position;

use super::{FileTimes, LineTime, RankSpread, SiteView, Time};
use crate::FileAnalysis;

/// A surveyed item that is still there.
#[derive(Clone, Copy)]
pub struct Match {
    pub item: usize,
    pub stale: bool,
}

/// A function or a loop of today's.
struct Region<'a> {
    start: Position,
    end_line: u32,
    function: &'a str,
}

pub struct Overlay<'a> {
    profile: &'a Profile,
    file: usize,
    alignment: Alignment<'a>,
    /// One for each of the analysis's.
    pub loops: Vec<Option<Match>>,
    pub functions: Vec<Option<Match>>,
}

impl<'a> Overlay<'a> {
    /// `None` if the file was not sampled.
    pub fn new(profile: &'a Profile, analysis: &FileAnalysis) -> Option<Self> {
        let files = &profile.times.files;
        let file = files.iter().position(|file| file.path == analysis.source.path())?;
        let alignment = Alignment::new(&files[file], &analysis.source);
        let mut overlay = Self { profile, file, alignment, loops: vec![], functions: vec![] };
        overlay.loops = overlay.pair(ItemKind::Loop, &loops(analysis));
        overlay.functions = overlay.pair(ItemKind::Function, &functions(analysis));
        Some(overlay)
    }

    /// Tries the surest signs first, so that a changed item cannot take an unchanged one's place.
    fn pair(&self, kind: ItemKind, regions: &[Region]) -> Vec<Option<Match>> {
        let items = &self.profile.times.items;
        let mut unpaired: Vec<(usize, Extent)> = (items.iter().enumerate())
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
                    |r: &Region| self.alignment.is_unchanged(extent, r.start.line, r.end_line);
                let sureness = |region: &Region| {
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
                best.map(|(at, region)| matches[at] = Some(Match { item, stale: !is_same(region) }))
                    .is_none()
            });
        }
        matches
    }

    /// Where a surveyed line is now.
    pub fn line(&self, old: u32) -> Option<u32> {
        self.alignment.line(old)
    }

    pub fn file_times(&self, analysis: &FileAnalysis) -> FileTimes {
        let times = &self.profile.times;
        let time_of = |(found, region): (&Option<Match>, Region)| match found {
            Some(found) => Some(time(times, found.item, found.stale)),
            None => {
                self.alignment.was_surveyed(region.start.line, region.end_line).then(Time::default)
            }
        };
        let knows_loops = self.profile.run.sampler != Sampler::Gprof;
        let loops = self.loops.iter().zip(loops(analysis)).map(time_of);
        let lines = times.files[self.file].lines.iter().filter_map(|line| {
            Some(LineTime {
                line: self.line(line.line)?,
                total_percent: times.percent(line.total),
                self_percent: times.percent(line.own),
            })
        });
        let vectors_of = |found: &Option<Match>| {
            times.items[found.filter(|found| !found.stale)?.item].vectors.map(Into::into)
        };
        let loops: Vec<_> = loops.map(|time| time.filter(|_| knows_loops)).collect();
        let bound =
            |(found, time): (_, &Option<Time>)| crate::Bound::of(found, (*time)?, self.profile);
        let sites = times.communication.iter().flat_map(|all| {
            all.sites.iter().filter_map(move |site| {
                let (_, line) = site.line.filter(|(file, _)| *file == self.file)?;
                Some((self.line(line)?, SiteView::new(all, site, None)))
            })
        });
        FileTimes {
            sites: sites.collect(),
            bounds: analysis.loops.iter().zip(&loops).map(bound).collect(),
            vectors: self.loops.iter().map(vectors_of).collect(),
            loops,
            functions: self.functions.iter().zip(functions(analysis)).map(time_of).collect(),
            lines: lines.collect(),
        }
    }
}

pub fn time(times: &Times, index: usize, stale: bool) -> Time {
    let item = &times.items[index];
    let spread =
        |all: &Communication| RankSpread::new(all.items[index], item.total, all.ranks.len() as u32);
    Time {
        total_percent: times.percent(item.total),
        self_percent: times.percent(item.own),
        total_seconds: super::seconds(item.total),
        stale,
        spread: times.communication.as_ref().map(spread),
    }
}

fn region<'a>(analysis: &FileAnalysis, span: crate::Span, function: &'a str) -> Region<'a> {
    let source = &analysis.source;
    Region {
        start: source.position(span.start),
        end_line: source.position(span.end).line,
        function,
    }
}

fn loops(analysis: &FileAnalysis) -> Vec<Region<'_>> {
    analysis.loops.iter().map(|found| region(analysis, found.span, &found.function)).collect()
}

fn functions(analysis: &FileAnalysis) -> Vec<Region<'_>> {
    analysis.functions.iter().map(|found| region(analysis, found.span, &found.name)).collect()
}
