//! Turns what the runtime found, in instructions and addresses, into an observation of the source.

use std::collections::BTreeMap;

use looplens_depend::{Explanation, ObservedDependence, Remedy};
use looplens_host::trace::TraceServer;
use looplens_ir::Name;
use looplens_probe::trace::{self, Conflict, FIRST_LENT, Findings, Hazard, Object};
use looplens_source::Span;

use super::call_path::{CallPath, CallPaths};
use super::marks::Marking;
use super::observation::{
    Observation, Removable, RemovingRole, SeenDependence, SeenDependenceKind, TraceCoverage,
    TraceLimit, Unseen,
};
use super::target_name;

/// More than these would only repeat one another.
const MAX_LISTED: usize = 50;

/// Library code whose state is made to be shared between threads, by a part of its file's path or
/// of its name: reference counts, locks, and the seeds of hash maps.
const THREAD_SAFE: &[&str] = &[
    "/alloc/src/sync.rs",
    "/std/src/hash/random.rs",
    "/std/src/sys/sync/",
    "/std/src/sync/poison",
    "/std/src/sys/thread_local/",
    "/std_detect/",
    "_Sp_counted_base",
];
/// The same for code that runs the user's own, but only once.
const RUNS_ONCE: &[&str] =
    &["/std/src/sync/once", "/std/src/sync/lazy_lock.rs", "/std/src/sys/sync/once/"];
const STANDARD_STREAMS: &str = "/std/src/io/stdio.rs";

/// A conflict, placed in the source.
pub(super) struct Sighting {
    conflict: Conflict,
    call_paths: [CallPath; 2],
    pub observed: ObservedDependence,
    /// What the symbols or the text call it.
    name: String,
    /// That name is more exact than the loop's own for it.
    is_name_final: bool,
}

fn writes(hazard: Hazard) -> [bool; 2] {
    [hazard != Hazard::WriteAfterRead, hazard != Hazard::ReadAfterWrite]
}

impl CallPath {
    fn passes_through(&self, signs: &[&str], or_calls_back: bool) -> bool {
        self.library.iter().filter(|(_, calls_back)| or_calls_back || !calls_back).any(
            |(frame, _)| {
                let file = frame.file.as_deref().map(|it| it.to_string_lossy()).unwrap_or_default();
                signs.iter().any(|sign| file.contains(sign) || frame.function.contains(sign))
            },
        )
    }
}

pub(super) fn sightings(
    trace: &mut TraceServer,
    call_paths: &mut CallPaths,
    marking: &Marking,
) -> Vec<Sighting> {
    let mut sightings = Vec::new();
    for findings in trace.findings.clone() {
        let conflicts =
            findings.conflicts.iter().filter(|it| is_in_older_memory(it, &findings, trace));
        let conflicts: Vec<_> = conflicts.cloned().collect();
        let sight =
            |conflict| Sighting::new(conflict, &findings.left_over, trace, call_paths, marking);
        sightings.extend(conflicts.into_iter().filter_map(sight));
    }
    sightings
}

/// A nameless place in the frame may be an iteration's temporary, unless a scalar was carried in it.
fn is_in_older_memory(conflict: &Conflict, findings: &Findings, trace: &TraceServer) -> bool {
    let carries_scalar = |it: &Conflict| {
        let [written, read] = [&it.source, &it.sink].map(|path| bytes_moved(path, trace));
        it.object == conflict.object
            && it.hazard == Hazard::ReadAfterWrite
            && written == read
            && (1..=8).contains(&read)
    };
    !matches!(conflict.object, Object::Variable(FIRST_LENT..))
        || findings.conflicts.iter().any(carries_scalar)
}

fn bytes_moved(path: &[u32], trace: &TraceServer) -> u32 {
    path.last().map_or(0, |access| trace.width(*access).bytes)
}

impl Sighting {
    /// `None` for a conflict that is no fault of the loop's.
    fn new(
        conflict: Conflict,
        left_over: &[u32],
        trace: &mut TraceServer,
        call_paths: &mut CallPaths,
        marking: &Marking,
    ) -> Option<Self> {
        let ends = [&conflict.source, &conflict.sink].map(|path| call_paths.of(trace, path));
        let writes = writes(conflict.hazard);
        let write = &ends[usize::from(!writes[0])];
        let mut writers = ends.iter().zip(writes).filter(|(_, writes)| *writes).map(|(end, _)| end);
        // rayon would put its own machinery in the place of a chain's.
        let is_harmless = |write: &CallPath| {
            write.passes_through(THREAD_SAFE, false)
                && !write.passes_through(&[STANDARD_STREAMS], false)
                || write.passes_through(RUNS_ONCE, true)
                || marking.is_chain && !write.is_in_closure
        };
        let is_comparison = marking.keeps_best && ends.iter().any(|end| !end.is_in_closure);
        if is_comparison || writers.any(is_harmless) {
            return None;
        }
        let number = if let Object::Variable(number @ ..FIRST_LENT) = conflict.object {
            Some(number)
        } else {
            None
        };
        let variable = number.and_then(|number| marking.names.get(number as usize)).cloned();
        let exact = match &conflict.object {
            _ if write.passes_through(&[STANDARD_STREAMS], false) => {
                Some("the standard streams".to_owned())
            }
            Object::State(function) => Some(format!("the state of {function}()")),
            Object::Static(address) => trace.variable_at(address),
            _ => variable.as_ref().map(ToString::to_string),
        };
        let guessed = || {
            call_paths
                .line_of(write)
                .and_then(|(line, offset)| target_name::written_at(&line, offset))
        };
        let observed = ObservedDependence {
            ends: [0, 1].map(|end| call_paths.end(&ends[end], writes[end])),
            variable,
            is_exposed: conflict.is_exposed,
            is_consumed: conflict.is_consumed,
            is_rewritten: conflict.distances.1 == 1
                && number.is_some_and(|it| !left_over.contains(&it)),
        };
        let is_name_final = exact.is_some()
            && (write.steps.len() > 1 && number.is_none()
                || matches!(conflict.object, Object::State(_)));
        let name = exact.or_else(guessed).unwrap_or_else(|| "memory".to_owned());
        Some(Self { conflict, call_paths: ends, observed, name, is_name_final })
    }

    /// A vector load may take in neighbouring elements, only to drop them.
    pub fn may_be_overread(&self, trace: &TraceServer) -> bool {
        let bytes = |path| bytes_moved(path, trace);
        let (read, write) = match self.conflict.hazard {
            Hazard::ReadAfterWrite => (&self.conflict.sink, &self.conflict.source),
            Hazard::WriteAfterRead => (&self.conflict.source, &self.conflict.sink),
            Hazard::WriteAfterWrite => return false,
        };
        bytes(read) >= 16 && (1..bytes(read)).contains(&bytes(write))
    }

    fn name(&self, explained: &Explanation) -> String {
        let own = explained.name.as_ref().filter(|_| !self.is_name_final);
        // The loop knows the receiver's name, and the method knows the field's.
        let field = self.name.strip_prefix("self.").or(self.name.strip_prefix("this->"));
        match (own, field.filter(|_| self.call_paths.iter().all(|it| it.steps.len() > 1))) {
            (Some(own), Some(field)) if !own.ends_with(field) => format!("{own}.{field}"),
            (own, _) => own.map_or_else(|| self.name.clone(), Name::to_string),
        }
    }

    fn dependence(&self, explained: &Explanation, own_text: Span) -> SeenDependence {
        let mut paths = self.call_paths.each_ref().map(|call_path| call_path.steps.clone());
        for ((path, call_path), site) in paths.iter_mut().zip(&self.call_paths).zip(explained.sites)
        {
            if let Some(site) = site.filter(|it| own_text.encloses(it.span)) {
                path[call_path.own].line = site.line;
            }
        }
        SeenDependence {
            kind: match self.conflict.hazard {
                Hazard::ReadAfterWrite => SeenDependenceKind::ReadAfterWrite,
                Hazard::WriteAfterRead => SeenDependenceKind::WriteAfterRead,
                Hazard::WriteAfterWrite => SeenDependenceKind::WriteAfterWrite,
            },
            variable: self.name(explained),
            lines: paths.each_ref().map(|path| path.last().map_or(0, |step| step.line)),
            paths,
            iterations: self.conflict.example.into(),
            distance: self.conflict.distances.0,
            max_distance: self.conflict.distances.1,
            scratch: !self.conflict.is_exposed,
        }
    }
}

/// Merges the copies of an access that unrolling and inlining have made.
pub(super) fn dependences<'a>(
    explained: impl Iterator<Item = (&'a Sighting, &'a Explanation)>,
    own_text: Span,
) -> Vec<SeenDependence> {
    let mut merged = BTreeMap::new();
    for (sighting, explanation) in explained.filter(|(_, it)| it.remedy.is_none()) {
        let new = sighting.dependence(explanation, own_text);
        let known = merged
            .entry((new.kind, new.lines, new.variable.clone(), new.paths.clone()))
            .or_insert(new.clone());
        known.iterations =
            std::cmp::min_by_key(known.iterations, new.iterations, |it| (it[1], it[0]));
        known.distance = known.distance.min(new.distance);
        known.max_distance = known.max_distance.max(new.max_distance);
        known.scratch &= new.scratch;
    }
    let all: Vec<_> = merged.into_values().collect();
    let is_scratch = |variable: &str| {
        let mut own = all.iter().filter(|it| it.variable == variable);
        own.clone().all(|it| it.scratch)
            && own.any(|it| it.kind == SeenDependenceKind::WriteAfterRead)
    };
    all.iter()
        .take(MAX_LISTED)
        .map(|it| SeenDependence { scratch: is_scratch(&it.variable), ..it.clone() })
        .collect()
}

pub(super) fn removable<'a>(
    explained: impl Iterator<Item = (&'a Sighting, &'a Explanation)>,
) -> Vec<Removable> {
    let removable = |(sighting, explained): (&Sighting, &Explanation)| {
        let plain = |by| Removable {
            by,
            variable: sighting.name(explained),
            operator: None,
            guessed: false,
        };
        Some(match explained.remedy.as_ref()? {
            Remedy::Private { observed: None } => plain(RemovingRole::Private),
            Remedy::Private { observed: Some(private) } => Removable {
                variable: private.name.to_string(),
                guessed: true,
                ..plain(if private.copy_out {
                    RemovingRole::Lastprivate
                } else {
                    RemovingRole::Private
                })
            },
            Remedy::Counter => return None,
            Remedy::Induction => plain(RemovingRole::Induction),
            Remedy::Reduction(op) => {
                Removable { operator: Some(op.symbol().into()), ..plain(RemovingRole::Reduction) }
            }
        })
    };
    let mut all: Vec<_> = explained.filter_map(removable).collect();
    all.sort_by(|a, b| (&a.variable, b.guessed).cmp(&(&b.variable, a.guessed)));
    all.dedup_by(|a, b| a.variable == b.variable);
    all
}

pub(super) fn unseen(
    trace: &mut TraceServer,
    call_paths: &mut CallPaths,
    marking: &Marking,
) -> Vec<Unseen> {
    let variables =
        marking.unwatched.iter().map(|name| Unseen { what: format!("`{name}`"), path: Vec::new() });
    let mut all: Vec<_> = variables.collect();
    for unseen in trace.findings.clone().into_iter().flat_map(|findings| findings.unseen) {
        let (call_path, last) =
            (call_paths.of(trace, &unseen.path), unseen.path.last().copied().unwrap_or(0));
        let what = match trace.function_name(&unseen.name, last) {
            _ if call_path.passes_through(THREAD_SAFE, false) => continue,
            Some(name) => format!("{name}()"),
            None if trace.width(last).is_masked => "A masked or gathering instruction".to_owned(),
            None => "Code without debug information".to_owned(),
        };
        all.push(Unseen { what, path: call_path.steps });
    }
    all.sort_by(|a, b| (&a.path, &a.what).cmp(&(&b.path, &b.what)));
    all.dedup();
    all.truncate(MAX_LISTED);
    all
}

/// The counts of all processes together.
pub(super) fn counts(findings: &[Findings]) -> Observation {
    let sum = |of: fn(&Findings) -> u64| findings.iter().map(of).sum();
    let limit = findings.iter().find_map(|it| it.limit).map(|limit| match limit {
        trace::TraceLimit::Accesses => TraceLimit::Accesses,
        trace::TraceLimit::Entries => TraceLimit::Entries,
        trace::TraceLimit::Code => TraceLimit::Code,
    });
    let coverage = TraceCoverage {
        iterations: sum(|it| it.run.iterations),
        entries: sum(|it| it.run.entries),
        longest_entry: findings.iter().map(|it| it.longest_entry).max().unwrap_or(0),
        accesses: sum(|it| it.accesses),
        limit,
        stopped: findings.iter().any(|it| it.is_stopped),
        shadow_overflowed: findings.iter().any(|it| it.has_forgotten),
    };
    let (iterations, entries) = (sum(|it| it.traced.iterations), sum(|it| it.traced.entries));
    let complete = limit.is_none()
        && !coverage.shadow_overflowed
        && (iterations, entries) == (coverage.iterations, coverage.entries);
    Observation { iterations, entries, complete, coverage, ..Observation::default() }
}
