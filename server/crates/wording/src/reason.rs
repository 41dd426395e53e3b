//! Words each reason: the thing, the place, and what would free the loop.

use looplens_depend::{
    CarriedDependence, Dependence, DependenceKind, IndexDoubt, NearMiss, Reason, SideEffect,
    SourceAccess, Unsettled,
};
use looplens_symbolic::{Attribution, OpaqueCause};

#[derive(Clone, Debug, PartialEq)]
pub struct ReasonText {
    /// A few words for a lens: "carries sum from line 12 to line 11", "calls f()".
    pub summary: String,
    /// The whole explanation, in sentences.
    pub message: String,
    /// What would free the loop, as a sentence.
    pub advice: &'static str,
    /// A few words to put under each of [`Reason::sites`]. Later sites may have none.
    pub labels: &'static [&'static str],
}

pub fn reason(reason: &Reason) -> ReasonText {
    let name = reason.variable().map_or("", |name| name);
    match reason {
        Reason::Effect(effect, at) => side_effect(effect, at),
        Reason::Carried(dependence) => carried(dependence),
        Reason::TooLarge(_) => ReasonText {
            summary: "is too large to analyse".into(),
            message: "The loop, or its function, takes more steps to analyse than looplens allows."
                .into(),
            advice: "Split it into smaller loops or functions.",
            labels: &[],
        },
        Reason::RandomStream { function, generator, draws } => {
            let (name, line) = (generator.as_ref().unwrap_or(function), draws[0].line);
            ReasonText {
                summary: format!("carries the state of {name}"),
                message: format!(
                    "Each draw from `{name}` on line {line} goes on from where the previous iteration left it."
                ),
                advice: "Give each iteration its own stream of random numbers. That changes which numbers are drawn.",
                labels: &["each iteration draws here"],
            }
        }
        Reason::NoTripCount { counter, .. } => no_trip_count(counter.as_deref()),
        Reason::ChangesCounter(write) => ReasonText {
            summary: format!("changes its counter {name}"),
            message: format!(
                "The loop's counter is changed by {}, so each iteration decides where the next begins.",
                quote(write)
            ),
            advice: "Leave the counter to the loop's header.",
            labels: &["the counter changes here"],
        },
        Reason::SharesCounter(access) => ReasonText {
            summary: format!("shares its counter {name}"),
            message: format!(
                "The counter is reached as {}, which would not see a thread's own copy.",
                quote(access)
            ),
            advice: "Make the counter local, and pass it as an argument.",
            labels: &["this reaches the counter"],
        },
        Reason::ChangesBound { write, read } => ReasonText {
            summary: format!("changes {name}, which its bound or step reads"),
            message: format!(
                "The loop's header reads {}, which is changed by {}.",
                quote(read),
                quote(write)
            ),
            advice: "Settle the number of iterations before the loop.",
            labels: &["an iteration writes here", "the header reads here"],
        },
        Reason::WritesPastStop(write) => ReasonText {
            summary: format!("writes {name} and can stop early"),
            message: format!(
                "The loop can stop early, and in parallel later iterations would still write {}.",
                quote(write)
            ),
            advice: "Find where it stops first, then write up to there.",
            labels: &["later iterations would write here"],
        },
        Reason::LeavesRow { access, other } => ReasonText {
            summary: format!("may run out of a row of {name}"),
            message: format!(
                "The access {} may run out of its row, and so reach {} in another iteration.",
                quote(access),
                quote(other)
            ),
            advice: "Keep each subscript within its own dimension.",
            labels: &["this may leave its row", "and reach this"],
        },
        Reason::UntracedPointer { access, other } => ReasonText {
            summary: format!("cannot follow the pointer {name}"),
            message: format!(
                "Where {} leads is decided within the loop, so it may reach {}.",
                quote(access),
                quote(other)
            ),
            advice: "Index an array with the counter instead.",
            labels: &["this may lead anywhere", "and reach this"],
        },
        Reason::UnknownBytes { write, why, .. } => ReasonText {
            summary: format!("cannot tell the parts of {name} apart"),
            message: format!(
                "Iterations that write {} may touch the same bytes: {why}.",
                quote(write)
            ),
            advice: "Give each iteration a whole element of its own, in a plain array.",
            labels: MAY_MEET,
        },
        Reason::UnknownIndex { write, other, why } => unknown_index(write, other.as_ref(), *why),
    }
}

const MAY_MEET: &[&str] = &["one iteration writes here", "another may touch the same here"];

fn how_to_settle(cause: &Unsettled) -> &'static str {
    match cause {
        Unsettled::Macro(_) => {
            "Pass --build or run a survey, so that the build tells its flags. Or settle the macro with -D or -U in `cflags`."
        }
        Unsettled::MacroOfIncluder(_) => "Settle the macro with -D or -U in `cflags`.",
        Unsettled::Header(_) | Unsettled::MissingHeader(_) => {
            "Pass --build or run a survey, so that the build tells where the header is. Or give its folder with -I in `cflags`."
        }
    }
}

fn side_effect(effect: &SideEffect, at: &Attribution) -> ReasonText {
    let (place, line) = (place(at), at.site.line);
    let (summary, message, advice) = match effect {
        SideEffect::Opaque(OpaqueCause::Unsettled(cause)) => {
            (cause.to_string(), format!("The code {place} {cause}."), how_to_settle(cause))
        }
        SideEffect::Opaque(what) => (
            what.to_string(),
            format!("The code {place} {what}, and looplens cannot tell what that does."),
            "Move it out of the loop, or make its source part of the project.",
        ),
        SideEffect::Unordered(what) => (
            what.to_string(),
            format!(
                "The code {place} {what}, so the result may depend on the order of the iterations."
            ),
            "Let each iteration compute its own result, and combine the results after the loop.",
        ),
        SideEffect::InputOutput(function) => (
            format!("ordered input or output by {function}"),
            format!(
                "`{function}` {place} does input or output, which must happen in the order of the iterations."
            ),
            "Compute into a buffer in one loop, and do the input or output in another.",
        ),
        SideEffect::HiddenState(function) => (
            format!("carries the hidden state of {function}"),
            format!("`{function}` {place} keeps state that one iteration leaves for the next."),
            "Use a form that keeps its state in a local variable.",
        ),
        SideEffect::Draw(function) => (
            format!("carries the state of {function}"),
            format!("`{function}` {place} draws from a generator that all iterations share."),
            "Give each iteration its own generator, seeded from the counter, and pass it to the code that draws.",
        ),
        SideEffect::Exit(how) => (
            format!("can leave early on line {line}"),
            format!(
                "The loop can be left {place} by {how}, so whether an iteration runs depends on those before it."
            ),
            "Record the outcome in a flag or a minimum, let the loop finish, and act on it afterwards.",
        ),
    };
    ReasonText { summary, message, advice, labels: &[] }
}

fn no_trip_count(counter: Option<&str>) -> ReasonText {
    let (summary, message) = match counter {
        Some(counter) => (
            format!("{counter} may not count evenly to its bound"),
            format!("`{counter}` may wrap round, miss its bound, or move by a step that changes."),
        ),
        None => (
            "has no counter".into(),
            "The number of iterations is not known when the loop begins.".into(),
        ),
    };
    let advice = "Count with an integer that is wide enough, by a fixed step, up to a bound that does not change.";
    ReasonText { summary, message, advice, labels: &[] }
}

fn unknown_index(
    write: &SourceAccess,
    other: Option<&SourceAccess>,
    why: IndexDoubt,
) -> ReasonText {
    let question = match other {
        Some(other) => format!("{} meets {} in another iteration", quote(write), quote(other)),
        None => format!("two iterations write the same {}", quote(write)),
    };
    let why = match why {
        IndexDoubt::Loaded => "the index is read from memory",
        IndexDoubt::Computed => "the index is computed from data",
        IndexDoubt::Intricate => "the indices are too intricate to compare",
    };
    ReasonText {
        summary: format!("cannot tell which elements of {} are touched", write.variable),
        message: format!("looplens cannot tell whether {question}: {why}."),
        advice: "Loop over the elements that are written, and compute for each where it reads from.",
        labels: MAY_MEET,
    }
}

fn carried(carried: &CarriedDependence) -> ReasonText {
    let Dependence { kind, source, sink } = &carried.dependence;
    let (name, from, to) = (&source.variable, source.at.site.line, sink.at.site.line);
    let later = match carried.distance {
        Some(1) => "the next iteration".to_owned(),
        Some(distance) => format!("the iteration {distance} later"),
        None => "a later iteration".to_owned(),
    };
    let overwritten = |write: &SourceAccess| {
        let summary = format!("iterations overwrite {name} on line {}", write.at.site.line);
        (summary, format!("More than one iteration writes the same {}.", quote(write)))
    };
    let (summary, message) = match (kind, &carried.near_miss) {
        (DependenceKind::Flow, _) => (
            format!("carries {name} from line {from} to line {to}"),
            format!(
                "One iteration writes {}, and {later} reads it as {}.",
                quote(source),
                quote(sink)
            ),
        ),
        (DependenceKind::Output, _) => overwritten(source),
        (DependenceKind::Anti, Some(NearMiss::UnnamedScratch | NearMiss::LastValue)) => {
            overwritten(sink)
        }
        (DependenceKind::Anti, _) => (
            format!("overwrites {name} on line {to} after line {from} reads it"),
            format!(
                "One iteration reads {}, and {later} overwrites it as {}.",
                quote(source),
                quote(sink)
            ),
        ),
    };
    let (message, advice) = match (carried.near_miss.as_ref().map(near_miss), kind) {
        (Some((detail, advice)), _) => (format!("{message} {detail}"), advice),
        (None, DependenceKind::Output) => (message, "Give each iteration its own element."),
        (None, DependenceKind::Anti) => {
            (message, "Read from a copy that the loop does not change.")
        }
        (None, DependenceKind::Flow) if carried.is_scalar => {
            (message, "Set it at the start of every iteration, or compute it from the counter.")
        }
        (None, DependenceKind::Flow) => (
            message,
            "Write to a second array if the old values are meant; otherwise look for another loop of the nest to run in parallel.",
        ),
    };
    let labels = match kind {
        DependenceKind::Flow => &["one iteration writes here", "a later one reads here"],
        DependenceKind::Anti => &["one iteration reads here", "a later one writes here"],
        DependenceKind::Output => &["one iteration writes here", "another writes here"],
    };
    ReasonText { summary, message, advice, labels }
}

/// Why the usual cure does not apply, and what the user can do.
fn near_miss(near_miss: &NearMiss) -> (String, &'static str) {
    match near_miss {
        NearMiss::UnnamedScratch => (
            "It is scratch space, but not a variable that each thread can be given a copy of."
                .into(),
            "Declare it as a local inside the loop, and pass it to the functions that use it.",
        ),
        NearMiss::LastValue => (
            "It may be read after the loop, and the last iteration may not set it.".into(),
            "Set it in every iteration, or store a result for each iteration and pick one after the loop.",
        ),
        NearMiss::RunningValueUsed(access) => (
            format!(
                "It is not a reduction, because its running value is also used as {}.",
                quote(access)
            ),
            "Use the total only after the loop. A running total needs a prefix sum, in two passes.",
        ),
        NearMiss::MixedOperators(access) => (
            format!(
                "It is not a reduction, because {} updates it with another operator.",
                quote(access)
            ),
            "Keep one variable for each operator.",
        ),
        NearMiss::SecondName(access) => (
            format!(
                "It is not a reduction, because it is also updated under another name, as {}.",
                quote(access)
            ),
            "Update it through one name.",
        ),
    }
}

/// "on line 12", or "in f(), called on line 12".
fn place(at: &Attribution) -> String {
    match &at.callee {
        Some(callee) => format!("in {callee}(), called on line {}", at.site.line),
        None => format!("on line {}", at.site.line),
    }
}

fn quote(access: &SourceAccess) -> String {
    format!("`{}` {}", access.text, place(&access.at))
}
