//! Judges a file in parts: on several threads, and after an edit only those that it can have changed.

use std::cmp::Reverse;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::thread;

use looplens_depend::{Analyzer, Finding, Sought};
use looplens_ir::{FunctionId, Unit};
use looplens_source::{ContentHash, SourceFile, Span};
use looplens_symbolic::program::{Fingerprint, Fingerprints, Program, Reliance};
use rustc_hash::FxHashMap;

use super::carry::Shift;
use crate::{ANALYSIS_STACK_BYTES, AnalyzedLoop, Diagnostic, FileAnalysis};

/// The division into lanes does not depend on the machine, so neither does any result.
const MAX_LANES: usize = 4;
const LEAST_BYTES_PER_LANE: usize = 4 << 10;

/// How much of an analysis must be made afresh for the file's present text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Need {
    /// Verdicts, hints, diagnostics and the titles of fixes. Any loop may be a carried one.
    Verdicts,
    /// Also the edits and the work tables of the functions on these lines, counted from 1.
    Lines(RangeInclusive<u32>),
    All,
}

/// Where a function with loops stands. Its closures and its instantiations share the place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    /// From the start of its first line.
    pub span: Span,
    pub lines: (u32, u32),
    text: ContentHash,
}

struct Part {
    place: Place,
    fingerprint: Fingerprint,
    reliance: Reliance,
    loops: Vec<AnalyzedLoop>,
    diagnostics: Vec<Diagnostic>,
    is_carried: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Parts {
    /// In the order of the text.
    current: Vec<Arc<Part>>,
    /// Those of earlier texts, the latest first. A half-typed brace makes many go, and come back.
    spare: Vec<Arc<Part>>,
    /// They were judged with the other files of the program.
    pub are_linked: bool,
}

/// What an analysis starts from, and what it must give.
#[derive(Clone, Copy)]
pub(crate) struct Brief<'a> {
    pub need: &'a Need,
    pub earlier: &'a Parts,
    /// No file has changed since the earlier parts were made, so their edits hold.
    pub is_unchanged: bool,
}

/// A file in its program.
pub(crate) struct Subject<'s, 'a> {
    pub source: &'s Arc<SourceFile>,
    pub program: &'s Program<'a>,
    pub file: u32,
    pub sought: Sought,
    /// Makes the loops and diagnostics of one part.
    pub describe: &'s (dyn Fn(&[Finding]) -> FileAnalysis + Sync),
}

type Group = (Place, Vec<FunctionId>);

impl Need {
    fn covers(&self, Place { lines: (first, last), .. }: Place) -> bool {
        match self {
            Self::Verdicts => false,
            Self::Lines(lines) => first <= *lines.end() && *lines.start() <= last,
            Self::All => true,
        }
    }
}

impl Subject<'_, '_> {
    pub fn judge(&self, brief: Brief) -> Parts {
        let mut fingerprints = Fingerprints::new(self.program);
        let mut candidates: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for part in brief.earlier.all() {
            candidates.entry(part.place.text).or_default().push(part);
        }
        let (mut current, mut due) = (Vec::new(), Vec::new());
        for (place, functions) in self.groups() {
            let alike = candidates.get(&place.text).into_iter().flatten();
            let same =
                alike.filter(|it| fingerprints.of(&functions, it.reliance) == it.fingerprint);
            // An undo brings back a proof that the edit had cost.
            let same = same.min_by_key(|it| Reverse(it.reliance));
            match same.and_then(|part| self.reuse(part, place, brief)) {
                Some(part) => current.push(part),
                None => due.push((place, functions)),
            }
        }
        for ((place, functions), reliance, found) in self.judge_in_lanes(&due) {
            let (place, fingerprint) = (*place, fingerprints.of(functions, reliance));
            let FileAnalysis { loops, diagnostics, .. } = found;
            let part = Part { place, fingerprint, reliance, loops, diagnostics, is_carried: false };
            current.push(Arc::new(part));
        }
        current.sort_by_key(|part| part.place.span);
        Parts { spare: brief.earlier.spare_beside(&current), current, are_linked: false }
    }

    fn reuse(&self, part: &Arc<Part>, place: Place, brief: Brief) -> Option<Arc<Part>> {
        let is_in_place = part.place == place;
        if is_in_place && brief.is_unchanged && !part.is_carried {
            Some(part.clone())
        } else if brief.need.covers(place) {
            None
        } else if is_in_place && part.is_carried {
            Some(part.clone())
        } else {
            part.carried(&Shift::new(part.place, place, self.source.slice(place.span))?)
        }
    }

    fn groups(&self) -> Vec<Group> {
        let unit = self.program.first_unit();
        let span_of = |id| {
            let function = unit.function(id);
            let loops = looplens_depend::judged_loops(function, self.file);
            let own =
                (!loops.is_empty() && function.site.file == self.file).then_some(function.site);
            let spans = loops.iter().map(|found| found.site).chain(own).map(|site| site.span);
            Some((spans.reduce(hull)?, id))
        };
        let mut functions: Vec<_> = unit.function_ids().filter_map(span_of).collect();
        functions.sort();
        let mut groups: Vec<(Span, Vec<FunctionId>)> = Vec::new();
        for (span, id) in functions {
            match groups.last_mut() {
                Some((last, members)) if span.start < last.end || span == *last => {
                    *last = hull(*last, span);
                    members.push(id);
                }
                _ => groups.push((span, vec![id])),
            }
        }
        let placed = groups.into_iter().map(|(span, mut members)| {
            members.sort();
            (self.place(span), members)
        });
        placed.collect()
    }

    fn place(&self, span: Span) -> Place {
        let [start, end] = [span.start, span.end].map(|it| it.min(self.source.bytes().len()));
        let lines = (self.source.position(start).line, self.source.position(end).line);
        let span =
            Span::new(self.source.line(lines.0).map_or(start, |it| it.start.min(start)), end);
        Place { span, lines, text: ContentHash::of(self.source.slice(span)) }
    }

    fn judge_in_lanes<'g>(&self, groups: &'g [Group]) -> Vec<(&'g Group, Reliance, FileAnalysis)> {
        let run = |lane: Vec<&'g Group>| -> Vec<_> {
            let mut analyzer = Analyzer::new(self.program, self.file, self.sought);
            let judge = |group: &'g Group| {
                let (findings, reliance) = analyzer.judge(&group.1);
                (group, reliance, (self.describe)(&findings))
            };
            lane.into_iter().map(judge).collect()
        };
        let lanes = lanes(groups);
        thread::scope(|scope| {
            let start = |lane: &Vec<&'g Group>| {
                let (thread, own) = (thread::Builder::new(), lane.clone());
                let started =
                    thread.stack_size(ANALYSIS_STACK_BYTES).spawn_scoped(scope, || run(own));
                started.map_err(|_| lane.clone())
            };
            let others: Vec<_> = lanes[1..].iter().map(start).collect();
            let mut judged = run(lanes[0].clone());
            for lane in others {
                judged.extend(lane.map_or_else(run, |thread| {
                    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                }));
            }
            judged
        })
    }
}

/// The longest first, each to the lane that has least.
fn lanes(groups: &[Group]) -> Vec<Vec<&Group>> {
    let size = |(place, functions): &Group| place.span.range().len() * functions.len();
    let count = groups.iter().map(size).sum::<usize>() / LEAST_BYTES_PER_LANE;
    let mut lanes = vec![(0, Vec::new()); count.min(groups.len()).clamp(1, MAX_LANES)];
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|group| Reverse(size(group)));
    for group in groups {
        if let Some((load, lane)) = lanes.iter_mut().min_by_key(|(load, _)| *load) {
            *load += size(group);
            lane.push(group);
        }
    }
    lanes.iter_mut().for_each(|(_, lane)| lane.sort_by_key(|(place, _)| place.span));
    lanes.into_iter().map(|(_, lane)| lane).collect()
}

fn hull(a: Span, b: Span) -> Span {
    Span::new(a.start.min(b.start), a.end.max(b.end))
}

impl Part {
    fn carried(&self, shift: &Shift) -> Option<Arc<Self>> {
        Some(Arc::new(Self {
            place: shift.to,
            loops: self.loops.iter().map(|it| shift.of_loop(it)).collect::<Option<_>>()?,
            diagnostics: self
                .diagnostics
                .iter()
                .map(|it| shift.of_fault(it))
                .collect::<Option<_>>()?,
            is_carried: true,
            ..*self
        }))
    }
}

impl Parts {
    pub fn loops(&self) -> impl Iterator<Item = &AnalyzedLoop> {
        self.current.iter().flat_map(|part| &part.loops)
    }

    pub fn meet(&self, need: &Need) -> bool {
        !self.current.iter().any(|part| part.is_carried && need.covers(part.place))
    }

    pub fn analysis(&self, source: &Arc<SourceFile>, unit: &Unit, file: u32) -> FileAnalysis {
        FileAnalysis {
            loops: self.loops().cloned().collect(),
            diagnostics: self.current.iter().flat_map(|part| part.diagnostics.clone()).collect(),
            ..FileAnalysis::of_functions(source.clone(), unit, file)
        }
    }

    fn all(&self) -> impl Iterator<Item = &Arc<Part>> {
        self.current.iter().chain(&self.spare)
    }

    /// Those that `current` has no equal of. They lose their edits, which hold on to an old text.
    fn spare_beside(&self, current: &[Arc<Part>]) -> Vec<Arc<Part>> {
        let kept: FxHashMap<_, _> =
            current.iter().map(|it| (it.place.text, it.fingerprint)).collect();
        let gone = self.all().filter(|part| kept.get(&part.place.text) != Some(&part.fingerprint));
        let stripped = gone.filter_map(|part| match part.is_carried {
            true => Some(part.clone()),
            false => part.carried(&Shift::none(part.place)),
        });
        stripped.take(self.current.len().max(self.spare.len())).collect()
    }
}
