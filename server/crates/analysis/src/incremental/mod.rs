//! Judges a file function by function: on several threads, and after an edit only where it matters.
//!
//! A function's findings are kept under a fingerprint of its IR, that of all it calls, and the facts
//! about the program that its verdicts relied on. Take a file with these functions, each with a loop:
//!
//! ```text
//! scale()   lines  1-5
//! sum()     lines  7-12
//! solve()   lines 14-30, calls scale()
//! ```
//!
//! The user adds a line to `scale`. Then:
//!
//! - `scale` has another text, and is judged again.
//! - `solve` has the same text, but its fingerprint covers `scale`, so it is judged again too.
//! - `sum` has the same text and fingerprint. Its findings are [carried](carry) to lines 8-13,
//!   without their edits.
//!
//! A later request for the edits on line 9, [`Need::Lines`], judges `sum` again and nothing else.

mod carry;

use std::cmp::Reverse;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::thread;

use looplens_depend::{AnalysisLevel, Analyzer};
use looplens_ir::FunctionId;
use looplens_source::{ContentHash, Span};
use looplens_symbolic::program::{Fingerprint, Fingerprints, Program, Reliance};
use rustc_hash::FxHashMap;

use self::carry::{FunctionText, Shift};
use crate::ANALYSIS_STACK_BYTES;
use crate::analyzed::AnalyzedLoop;
use crate::describe::{Described, Describer, Works};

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

struct JudgedFunction {
    place: FunctionText,
    fingerprint: Fingerprint,
    reliance: Reliance,
    described: Described,
    /// It was found for another text of the file, and has no edits.
    is_carried: bool,
}

#[derive(Clone, Default)]
pub(crate) struct JudgedFunctions {
    /// In the order of the text.
    current: Vec<Arc<JudgedFunction>>,
    /// Those of earlier texts, the latest first. A half-typed brace makes many go, and come back.
    spare: Vec<Arc<JudgedFunction>>,
    /// They were judged with the other files of the program.
    pub are_linked: bool,
    /// The same for each further way in which the file is compiled or linked.
    pub other_ways: Vec<JudgedFunctions>,
}

/// What an analysis starts from, and what it must give.
#[derive(Clone, Copy)]
pub(crate) struct Reuse<'a> {
    pub need: &'a Need,
    pub earlier: &'a JudgedFunctions,
    /// No file has changed since the earlier functions were judged, so their edits hold.
    pub is_unchanged: bool,
}

/// Judges the functions of one file in its program.
pub(crate) struct FileJudge<'s, 'a> {
    pub describer: &'s Describer<'s>,
    pub program: &'s Program<'a>,
    pub level: AnalysisLevel,
}

/// The functions of the IR that one stretch of text gives: its closures and instantiations.
type FunctionGroup = (FunctionText, Vec<FunctionId>);

impl Reuse<'_> {
    /// For one of the ways in which the file is compiled or linked.
    pub fn of_way(self, number: usize) -> Self {
        match number.checked_sub(1).map(|other| self.earlier.other_ways.get(other)) {
            None => self,
            Some(Some(earlier)) => Self { earlier, ..self },
            // Fingerprints tell which of another way's findings hold, but not whether their edits do.
            Some(None) => Self { is_unchanged: false, ..self },
        }
    }
}

impl Need {
    fn covers(&self, FunctionText { lines: (first, last), .. }: FunctionText) -> bool {
        match self {
            Self::Verdicts => false,
            Self::Lines(lines) => first <= *lines.end() && *lines.start() <= last,
            Self::All => true,
        }
    }
}

impl FileJudge<'_, '_> {
    pub fn judge(&self, reuse: Reuse) -> JudgedFunctions {
        let mut fingerprints = Fingerprints::new(self.program);
        let mut candidates: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for judged in reuse.earlier.all() {
            candidates.entry(judged.place.text).or_default().push(judged);
        }
        let (mut current, mut due) = (Vec::new(), Vec::new());
        for (place, functions) in self.groups() {
            let alike = candidates.get(&place.text).into_iter().flatten();
            let same =
                alike.filter(|it| fingerprints.of(&functions, it.reliance) == it.fingerprint);
            // An undo brings back a proof that the edit had cost.
            let same = same.min_by_key(|it| Reverse(it.reliance));
            match same.and_then(|judged| self.keep(judged, place, reuse)) {
                Some(judged) => current.push(judged),
                None => due.push((place, functions)),
            }
        }
        tracing::debug!(kept = current.len(), due = due.len(), "judging the functions with loops");
        for ((place, functions), reliance, described) in self.judge_in_lanes(&due) {
            let (place, fingerprint) = (*place, fingerprints.of(functions, reliance));
            let judged =
                JudgedFunction { place, fingerprint, reliance, described, is_carried: false };
            current.push(Arc::new(judged));
        }
        current.sort_by_key(|judged| judged.place.span);
        JudgedFunctions {
            spare: reuse.earlier.spare_beside(&current),
            current,
            ..Default::default()
        }
    }

    /// The earlier findings, if they can serve for the function at `place`.
    fn keep(
        &self,
        judged: &Arc<JudgedFunction>,
        place: FunctionText,
        reuse: Reuse,
    ) -> Option<Arc<JudgedFunction>> {
        let is_in_place = judged.place == place;
        if is_in_place && reuse.is_unchanged && !judged.is_carried {
            Some(judged.clone())
        } else if reuse.need.covers(place) {
            None
        } else if is_in_place && judged.is_carried {
            Some(judged.clone())
        } else {
            let text = self.describer.source.slice(place.span);
            judged.carried(&Shift::new(judged.place, place, text)?)
        }
    }

    fn groups(&self) -> Vec<FunctionGroup> {
        let unit = self.program.first_unit();
        let span_of = |id| {
            let function = unit.function(id);
            let loops = looplens_depend::judged_loops(function, self.describer.file);
            let own = (!loops.is_empty() && function.site.file == self.describer.file)
                .then_some(function.site);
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

    fn place(&self, span: Span) -> FunctionText {
        let source = self.describer.source;
        let [start, end] = [span.start, span.end].map(|it| it.min(source.bytes().len()));
        let lines = (source.position(start).line, source.position(end).line);
        let span = Span::new(source.line(lines.0).map_or(start, |it| it.start.min(start)), end);
        FunctionText { span, lines, text: ContentHash::of(source.slice(span)) }
    }

    fn judge_in_lanes<'g>(
        &self,
        groups: &'g [FunctionGroup],
    ) -> Vec<(&'g FunctionGroup, Reliance, Described)> {
        let run = |lane: Vec<&'g FunctionGroup>| -> Vec<_> {
            let mut analyzer = Analyzer::new(self.program, self.describer.file, self.level);
            let judge = |group: &'g FunctionGroup| {
                let (works, findings, reliance) = Works::with_findings(&mut analyzer, &group.1);
                (group, reliance, self.describer.describe(&findings, &works))
            };
            lane.into_iter().map(judge).collect()
        };
        let lanes = lanes(groups);
        thread::scope(|scope| {
            let start = |lane: &Vec<&'g FunctionGroup>| {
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
fn lanes(groups: &[FunctionGroup]) -> Vec<Vec<&FunctionGroup>> {
    let size = |(place, functions): &FunctionGroup| place.span.range().len() * functions.len();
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

impl JudgedFunction {
    fn carried(&self, shift: &Shift) -> Option<Arc<Self>> {
        let described = shift.of_function(&self.described)?;
        Some(Arc::new(Self { place: shift.to, described, is_carried: true, ..*self }))
    }
}

impl JudgedFunctions {
    /// Those of every way.
    pub fn loops(&self) -> impl Iterator<Item = &AnalyzedLoop> {
        let ways = [self].into_iter().chain(&self.other_ways);
        ways.flat_map(|way| &way.current).flat_map(|judged| &judged.described.loops)
    }

    pub fn meet(&self, need: &Need) -> bool {
        !self.current.iter().any(|judged| judged.is_carried && need.covers(judged.place))
            && self.other_ways.iter().all(|way| way.meet(need))
    }

    pub fn described(&self) -> Described {
        let diagnostics = self.current.iter().flat_map(|it| it.described.diagnostics.clone());
        let loops = self.current.iter().flat_map(|it| it.described.loops.clone());
        Described { loops: loops.collect(), diagnostics: diagnostics.collect() }
    }

    fn all(&self) -> impl Iterator<Item = &Arc<JudgedFunction>> {
        self.current.iter().chain(&self.spare)
    }

    /// Those that `current` has no equal of. They lose their edits, which hold on to an old text.
    fn spare_beside(&self, current: &[Arc<JudgedFunction>]) -> Vec<Arc<JudgedFunction>> {
        let kept: FxHashMap<_, _> =
            current.iter().map(|it| (it.place.text, it.fingerprint)).collect();
        let gone =
            self.all().filter(|judged| kept.get(&judged.place.text) != Some(&judged.fingerprint));
        let stripped = gone.filter_map(|judged| match judged.is_carried {
            true => Some(judged.clone()),
            false => judged.carried(&Shift::none(judged.place)),
        });
        stripped.take(self.current.len().max(self.spare.len())).collect()
    }
}
