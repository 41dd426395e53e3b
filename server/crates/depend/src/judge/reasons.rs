//! Words each refusal: the thing, the place, and what would free the loop.

use looplens_ir::{Name, Site};
use looplens_symbolic::{
    Attribution, Event, Meaning, Note, NoteKind, Overlap, OverlapKind, Satisfiability,
};

use super::Judge;
use super::clash::Order;
use super::memory::Stuck;
use super::privates::NotPrivate;
use super::reductions::NotReduction;
use crate::{RandomStream, Reason, Verdict};

/// "on line 12", or "in f(), called on line 12".
fn at(place: &Attribution) -> String {
    match &place.callee {
        Some(callee) => format!("in {callee}(), called on line {}", place.site.line),
        None => format!("on line {}", place.site.line),
    }
}

fn describe(event: &Event) -> String {
    format!("`{}` {}", event.text, at(&event.at))
}

impl Judge<'_, '_, '_> {
    fn refuse(
        &mut self,
        verdict: Verdict,
        summary: String,
        message: String,
        advice: &str,
        variable: Option<Name>,
        sites: Vec<Site>,
    ) {
        let is_repeat = |known: &Reason| {
            known.summary == summary
                || variable.is_some() && known.variable == variable && known.verdict >= verdict
        };
        // A refusal never goes missing: the one that it repeats stands for it.
        if !self.reasons.iter().any(is_repeat) || self.reasons.len() <= self.random_streams.len() {
            self.reasons.push(Reason {
                verdict,
                summary,
                message,
                advice: Some(advice.to_owned()),
                variable,
                sites,
            });
        }
    }

    pub(super) fn refuse_note(&mut self, note: &Note) {
        let place = at(&note.at);
        let (verdict, summary, message, advice) = match &note.kind {
            NoteKind::Opaque(what) => (
                Verdict::Unknown,
                what.to_string(),
                format!("The code {place} {what}, and looplens cannot tell what that does."),
                "Move it out of the loop, or make its source part of the project.",
            ),
            NoteKind::TooLarge => (
                Verdict::Unknown,
                "is too large to analyse".into(),
                "The loop, or its function, takes more steps to analyse than looplens allows."
                    .into(),
                "Split it into smaller loops or functions.",
            ),
            NoteKind::Unordered(what) => (
                Verdict::Unknown,
                what.to_string(),
                format!(
                    "The code {place} {what}, so the result may depend on the order of the iterations."
                ),
                "Let each iteration compute its own result, and combine the results after the loop.",
            ),
            NoteKind::InputOutput(function) => (
                Verdict::Dependent,
                format!("ordered input or output by {function}"),
                format!(
                    "`{function}` {place} does input or output, which must happen in the order of the iterations."
                ),
                "Compute into a buffer in one loop, and do the input or output in another.",
            ),
            NoteKind::HiddenState(function) => (
                Verdict::Dependent,
                format!("carries the hidden state of {function}"),
                format!("`{function}` {place} keeps state that one iteration leaves for the next."),
                "Use a form that keeps its state in a local variable.",
            ),
            NoteKind::Draw(function, _) => (
                Verdict::Dependent,
                format!("carries the state of {function}"),
                format!("`{function}` {place} draws from a generator that all iterations share."),
                "Give each iteration its own generator, seeded from the counter, and pass it to the code that draws.",
            ),
            NoteKind::Leaves(how) => (
                Verdict::Dependent,
                format!("can leave early on line {}", note.at.site.line),
                format!(
                    "The loop can be left {place} by {how}, so whether an iteration runs depends on those before it."
                ),
                "Record the outcome in a flag or a minimum, let the loop finish, and act on it afterwards.",
            ),
            NoteKind::Assumes(_)
            | NoteKind::ShortCircuit(_)
            | NoteKind::MayPanic(_)
            | NoteKind::Region
            | NoteKind::Value(..)
            | NoteKind::Unmeasured => return,
        };
        self.refuse(verdict, summary, message, advice, None, vec![note.at.site]);
    }

    pub(super) fn refuse_stream(&mut self, stream: &RandomStream) {
        let variable = stream.generator.as_ref().map(|generator| generator.name.clone());
        let name = variable.clone().unwrap_or_else(|| stream.function.clone());
        self.reasons.push(Reason {
            verdict: Verdict::Dependent,
            summary: format!("carries the state of {name}"),
            message: format!("Each draw from `{name}` on line {} goes on from where the previous iteration left it.", stream.sites[0].line),
            advice: Some("Give each iteration its own stream of random numbers. That changes which numbers are drawn.".to_owned()),
            variable,
            sites: stream.sites.clone(),
        });
    }

    pub(super) fn refuse_uncounted(&mut self) {
        let (summary, message) = match &self.subject.counter {
            Some(counter) => (
                format!("{} may not count evenly to its bound", counter.variable.text),
                format!(
                    "`{}` may wrap round, miss its bound, or move by a step that changes.",
                    counter.variable.text
                ),
            ),
            None => (
                "has no counter".to_owned(),
                "The number of iterations is not known when the loop begins.".to_owned(),
            ),
        };
        let advice = "Count with an integer that is wide enough, by a fixed step, up to a bound that does not change.";
        self.refuse(Verdict::Unknown, summary, message, advice, None, vec![self.subject.site]);
    }

    fn refuse_event(
        &mut self,
        verdict: Verdict,
        summary: &str,
        message: String,
        advice: &str,
        events: &[&Event],
    ) {
        let name = self.display_name(events[0]);
        let sites = events.iter().map(|event| event.at.site).collect();
        self.refuse(verdict, summary.replace("NAME", &name), message, advice, Some(name), sites);
    }

    pub(super) fn refuse_changed_counter(&mut self, write: &Event) {
        let message = format!(
            "The loop's counter is changed by {}, so each iteration decides where the next begins.",
            describe(write)
        );
        self.refuse_event(
            Verdict::Dependent,
            "changes its counter NAME",
            message,
            "Leave the counter to the loop's header.",
            &[write],
        );
    }

    pub(super) fn refuse_changed_bound(&mut self, read: &Event, write: &Event) {
        let message = format!(
            "The loop's header reads {}, which is changed by {}.",
            describe(read),
            describe(write)
        );
        let advice = "Settle the number of iterations before the loop.";
        self.refuse_event(
            Verdict::Dependent,
            "changes NAME, which its bound or step reads",
            message,
            advice,
            &[write, read],
        );
    }

    pub(super) fn refuse_hidden_use(&mut self, read: &Event) {
        let message = format!(
            "The counter is reached as {}, which would not see a thread's own copy.",
            describe(read)
        );
        self.refuse_event(
            Verdict::Dependent,
            "shares its counter NAME",
            message,
            "Make the counter local, and pass it as an argument.",
            &[read],
        );
    }

    pub(super) fn refuse_write_past_stop(&mut self, write: &Event) {
        let message = format!(
            "The loop can stop early, and in parallel later iterations would still write {}.",
            describe(write)
        );
        self.refuse_event(
            Verdict::Dependent,
            "writes NAME and can stop early",
            message,
            "Find where it stops first, then write up to there.",
            &[write],
        );
    }

    pub(super) fn refuse_overrun(&mut self, overrun: &Event, other: &Event) {
        let message = format!(
            "The access {} may run out of its row, and so reach {} in another iteration.",
            describe(overrun),
            describe(other)
        );
        self.refuse_event(
            Verdict::Unknown,
            "may run out of a row of NAME",
            message,
            "Keep each subscript within its own dimension.",
            &[overrun, other],
        );
    }

    pub(super) fn refuse_untraced(&mut self, lost: &Event, other: &Event) {
        let message = format!(
            "Where {} leads is decided within the loop, so it may reach {}.",
            describe(lost),
            describe(other)
        );
        self.refuse_event(
            Verdict::Unknown,
            "cannot follow the pointer NAME",
            message,
            "Index an array with the counter instead.",
            &[lost, other],
        );
    }

    pub(super) fn refuse_clash(
        &mut self,
        (first, second): (usize, usize),
        overlap: &Overlap,
        answer: &Satisfiability,
        stuck: Option<Stuck>,
    ) {
        let (write, mut other) = (self.event(first), self.event(second));
        if let OverlapKind::Inexact(why) = &overlap.kind {
            let message = format!(
                "Iterations that write {} may touch the same bytes: {why}.",
                describe(write)
            );
            let advice = "Give each iteration a whole element of its own, in a plain array.";
            return self.refuse_event(
                Verdict::Unknown,
                "cannot tell the parts of NAME apart",
                message,
                advice,
                &[write, other],
            );
        }
        let mut indices = overlap.equations.iter().flat_map(|(a, b)| [a, b]);
        let data = indices.find_map(|index| self.cx.symbols.data_in(index, self.start));
        let is_exact = overlap.equations.iter().all(|(a, b)| !self.varies(a) && !self.varies(b))
            || self.has_exact_bounds(write) && self.has_exact_bounds(other);
        if data.is_some() || !is_exact || !matches!(answer, Satisfiability::Possible(_)) {
            let cause = match data.map(|sym| self.cx.symbols.meaning(sym)) {
                Some(Meaning::Load(..)) => "the index is read from memory",
                Some(_) => "the index is computed from data",
                None => "the indices are too intricate to compare",
            };
            let subject = if first == second {
                format!("two iterations write the same {}", describe(write))
            } else {
                format!("{} meets {} in another iteration", describe(write), describe(other))
            };
            let message = format!("looplens cannot tell whether {subject}: {cause}.");
            let advice = "Loop over the elements that are written, and compute for each where it reads from.";
            return self.refuse_event(
                Verdict::Unknown,
                "cannot tell which elements of NAME are touched",
                message,
                advice,
                &[write, other],
            );
        }
        let mut equations = overlap.equations.clone();
        if let Some(Stuck { private: NotPrivate::Exposed(read), .. }) = stuck
            && equations.is_empty()
            && self.event(read).location == other.location
        {
            other = self.event(read);
        }
        let is_scratch = matches!(
            stuck,
            Some(Stuck { private: NotPrivate::LastValue | NotPrivate::Unnamed, .. })
        );
        let flows = !other.writes
            && !is_scratch
            && !matches!(
                self.clash(write, other, &equations, Order::Forward),
                Satisfiability::Impossible
            );
        let (source, sink) = if flows || other.writes { (write, other) } else { (other, write) };
        if !std::ptr::eq(source, write) {
            equations.iter_mut().for_each(|(a, b)| std::mem::swap(a, b));
        }
        let later = match self.distance(source, sink, &equations) {
            Some(1) => "the next iteration".to_owned(),
            Some(distance) => format!("the iteration {distance} later"),
            None => "a later iteration".to_owned(),
        };
        let (from, to) = (source.at.site.line, sink.at.site.line);
        let (summary, mut message) = if flows {
            (
                format!("carries NAME from line {from} to line {to}"),
                format!(
                    "One iteration writes {}, and {later} reads it as {}.",
                    describe(source),
                    describe(sink)
                ),
            )
        } else if other.writes || is_scratch {
            (
                format!("iterations overwrite NAME on line {}", write.at.site.line),
                format!("More than one iteration writes the same {}.", describe(write)),
            )
        } else {
            (
                format!("overwrites NAME on line {to} after line {from} reads it"),
                format!(
                    "One iteration reads {}, and {later} overwrites it as {}.",
                    describe(source),
                    describe(sink)
                ),
            )
        };
        let (detail, advice) = self.explain(stuck, write, other, flows);
        message.extend(detail.iter().flat_map(|detail| [" ", detail]));
        self.refuse_event(Verdict::Dependent, &summary, message, advice, &[source, sink]);
        self.carried.push((first, second, self.reasons.len() - 1));
    }

    /// Why the usual cures do not apply, and what the user can do.
    fn explain(
        &self,
        stuck: Option<Stuck>,
        write: &Event,
        other: &Event,
        flows: bool,
    ) -> (Option<String>, &'static str) {
        let event = |index| describe(self.event(index));
        let is_scalar = write.location.indices().all(|index| !self.varies(index));
        match stuck.map(|stuck| (stuck.private, stuck.reduction)) {
            Some((NotPrivate::Unnamed, _)) => (
                Some("It is scratch space, but not a variable that each thread can be given a copy of.".to_owned()),
                "Declare it as a local inside the loop, and pass it to the functions that use it.",
            ),
            Some((NotPrivate::LastValue, _)) => (
                Some("It may be read after the loop, and the last iteration may not set it.".to_owned()),
                "Set it in every iteration, or store a result for each iteration and pick one after the loop.",
            ),
            Some((_, NotReduction::AlsoUsed(index))) if is_scalar => (
                Some(format!("It is not a reduction, because its running value is also used as {}.", event(index))),
                "Use the total only after the loop. A running total needs a prefix sum, in two passes.",
            ),
            Some((_, NotReduction::Mixed(index))) => (
                Some(format!("It is not a reduction, because {} updates it with another operator.", event(index))),
                "Keep one variable for each operator.",
            ),
            Some((_, NotReduction::TwoNames(index))) => {
                (Some(format!("It is not a reduction, because it is also updated under another name, as {}.", event(index))), "Update it through one name.")
            }
            _ if other.writes => (None, "Give each iteration its own element."),
            _ if !flows => (None, "Read from a copy that the loop does not change."),
            _ if is_scalar => (None, "Set it at the start of every iteration, or compute it from the counter."),
            _ => (None, "Write to a second array if the old values are meant; otherwise look for another loop of the nest to run in parallel."),
        }
    }
}
