//! A minimum or maximum whose shares are merged in the serial order, which no clause promises.
//!
//! Under `schedule(static)` each thread runs one stretch of the loop, in the order of their numbers.
//! For `e = MAX(e, x)` over `9 NaN 2 | 1 5`, the first thread ends with 2 and notes that it has met a
//! NaN, so its share replaces the start, whatever that was. The second ends with 5, which beats 2.

use looplens_depend::Pick;
use looplens_source::{Edit, Span};

use super::extremum::Extreme;
use super::target::{access_spans, subscripts};
use crate::c_family::c_loop::CLoop;
use crate::c_family::draft::{Draft, Region};
use crate::c_family::lines::commented;

/// What each thread gets a copy of.
pub(super) enum Whole<'a> {
    Scalar(String),
    /// The first elements of an array.
    Array {
        name: &'a str,
        count: String,
    },
}

/// Every access is the array's name and one subscript.
pub(super) fn can_subscript(Extreme { c_loop, reduction, .. }: &Extreme, array: &str) -> bool {
    let is_element = |access: &Span| matches!(subscripts(c_loop, *access, array), Some((_, 1)));
    access_spans(c_loop, reduction).is_some_and(|all| all.iter().all(is_element))
}

pub(super) fn add(extreme: &Extreme, draft: &mut Draft, whole: Whole) -> Option<()> {
    let (c_loop, like) = (extreme.c_loop, &extreme.reduction.name);
    let accesses = access_spans(c_loop, extreme.reduction)?;
    // What the copy's name replaces in an access, and the subscript that is left.
    let split = |access: Span| match &whole {
        Whole::Scalar(_) => (access, String::new()),
        Whole::Array { name, .. } => {
            let end = access.start + name.len();
            (
                Span::new(access.start, end),
                c_loop.source.text(Span::new(end, access.end)).into_owned(),
            )
        }
    };
    let (part, identity) = (draft.fresh_name(c_loop, like, "part"), extreme.identity(draft));
    let mut copies = vec![(extreme.spelled_type(), part.clone(), identity.clone())];
    let mut seen = String::new();
    if let Pick::Restarts { .. } = extreme.extremum.pick {
        seen = draft.fresh_name(c_loop, like, "seen");
        let note = |(update, in_block): (Span, bool)| {
            let (_, at) = split(*accesses.iter().find(|it| update.encloses(**it))?);
            let joint = if in_block { ";" } else { "," };
            Some(Edit::insert(
                update.end,
                format!("{joint} {seen}{at} |= {part}{at} == {part}{at} ? 1 : 2"),
            ))
        };
        let notes: Option<Vec<_>> = extreme.update_ends()?.into_iter().map(note).collect();
        draft.edits.extend(notes?);
        copies.push(("char".to_owned(), seen.clone(), "0".to_owned()));
    }
    draft.edits.extend(accesses.iter().map(|it| Edit::replace(split(*it).0, part.clone())));
    extreme.share_in_order(draft);

    let mut region = draft.region.take().unwrap_or_else(|| {
        let (threads, mut opening) = (draft.fresh_name(c_loop, "", "threads"), Vec::new());
        draft.prologue.push(format!("int {threads} = 0;"));
        let (_, each_thread) = counting(c_loop, draft, &mut opening, "thread", &threads);
        Region { opening, threads, each_thread, merges: Vec::new() }
    });
    match &whole {
        Whole::Scalar(total) => {
            region
                .opening
                .extend(copies.iter().map(|(ty, name, start)| format!("{ty} {name} = {start};")));
            region.merges.push(merge(extreme, total, &part, &seen));
        }
        Whole::Array { name, count } => {
            // A container's size is unsigned, and the copy is known to be small.
            let end =
                if count.ends_with(".size()") { format!("(int){count}") } else { count.clone() };
            let (k, each) = counting(c_loop, draft, &mut region.opening, "slot", &end);
            for (ty, name, start) in &copies {
                region.opening.extend(if c_loop.form.is_cpp {
                    draft.headers.insert("vector");
                    vec![format!("std::vector<{ty}> {name}({count}, {start});")]
                } else {
                    vec![format!("{ty} {name}[{count}];"), format!("{each} {name}[{k}] = {start};")]
                });
            }
            let [total, part, seen] = [*name, &part, &seen].map(|it| format!("{it}[{k}]"));
            region.merges.push(format!("{each}\n{}", merge(extreme, &total, &part, &seen)));
        }
    }
    if !seen.is_empty() {
        let meaning = format!(
            "{seen} gets 1 for a number, and 2 for a NaN, after which {like} starts again."
        );
        region.opening.extend(commented(c_loop, &meaning));
    }
    draft.region = Some(region);
    Some(())
}

/// A share that has met a NaN owes nothing to those before it, and an empty one changes nothing.
fn merge(extreme: &Extreme, total: &str, part: &str, seen: &str) -> String {
    let takes = match extreme.extremum.pick {
        Pick::Restarts { keeps_last } => {
            let or_equal = if keeps_last == Some(true) { "" } else { "=" };
            format!(
                "{seen} > 1 || ({seen} && !({total} {}{or_equal} {part}))",
                extreme.comparison()
            )
        }
        _ => extreme.beats(part, total),
    };
    format!("if ({takes}) {total} = {part};")
}

/// A new counter, and the header of a loop that counts it up to `end`.
fn counting(
    c_loop: &CLoop,
    draft: &mut Draft,
    opening: &mut Vec<String>,
    name: &str,
    end: &str,
) -> (String, String) {
    let name = draft.fresh_name(c_loop, "", name);
    let declared = c_loop.declare_counter("int", &name, opening);
    let header = format!("for ({declared} = 0; {name} < {end}; {name}++)");
    (name, header)
}
