//! Gives each iteration its own element or row of every array that the loop writes by index.
//!
//! The parallel loop panics for a short array exactly where the serial one would have.

use looplens_depend::Width;
use looplens_ir::form::rust::{Operand, Shape, Source, Subscript, Taken, Use};
use looplens_source::Span;

use super::layout::Pipeline;
use super::loop_body::{Draft, last_word, overlap};
use super::text::{tight, variables};
use super::{Subject, refuse};
use crate::Refusal;

/// The values that the counter takes, spelled as `usize`.
#[derive(Clone)]
struct Positions {
    start: String,
    end: String,
    is_constant: bool,
    /// The loop is over a range of `usize` and nothing else.
    is_plain_range: bool,
    /// The loop's variable, if it is the counter.
    counter: Option<String>,
}

/// An array that the loop writes.
struct Output<'a> {
    path: &'a str,
    first: &'a Use,
    subscripts: Vec<&'a Subscript>,
    stride: Stride,
}

#[derive(PartialEq)]
enum Stride {
    /// The subscript is the counter plus a constant.
    Shifted(i128),
    /// The subscript is this text, in which the counter is one term.
    Based(String),
    Row(String),
}

/// `code + amount`, worked out where the code ends in a number.
pub fn plus(code: &str, amount: i128) -> String {
    let (base, known) = match code.rsplit_once(' ') {
        _ if code.parse::<i128>().is_ok() => {
            return (code.parse::<i128>().unwrap_or(0) + amount).to_string();
        }
        Some((rest, last)) if !code.contains(['<', '>', '&', '|', '^']) => {
            match (rest.rsplit_once(' '), last.parse::<i128>()) {
                (Some((base, "+")), Ok(number)) => (base.to_owned(), number),
                (Some((base, "-")), Ok(number)) => (base.to_owned(), -number),
                _ => (code.to_owned(), 0),
            }
        }
        _ if amount == 0 => return code.to_owned(),
        _ => (tight(code), 0),
    };
    match known + amount {
        0 => base,
        sum @ 1.. => format!("{base} + {sum}"),
        sum => format!("{base} - {}", -sum),
    }
}

fn same_product(a: &str, b: &str) -> bool {
    let factors = |code: &str| {
        let mut factors: Vec<String> =
            code.split('*').map(|factor| factor.replace(' ', "")).collect();
        factors.sort();
        factors
    };
    a == b || !a.contains(['+', '-', '/', '%', '(']) && factors(a) == factors(b)
}

/// Sets the draft's pipeline. It changes nothing if it fails.
pub(super) fn divide(draft: &mut Draft, wants_positions: bool) -> Result<(), Refusal> {
    let subject = draft.subject;
    let Some(first) = draft.unexplained.first() else {
        let parallel = subject.parallel(subject.chain, wants_positions)?;
        if wants_positions {
            parallel.need_positions("enumerate")?;
        }
        draft.pipeline = parallel.pipeline;
        return Ok(());
    };
    let Some(mut positions) = positions(draft) else {
        return refuse(format!("{} can be divided only along a plain range or slice", first.path));
    };
    let mut paths: Vec<&Use> = Vec::new();
    for used in &draft.unexplained {
        paths.extend((!paths.iter().any(|known| known.path == used.path)).then_some(*used));
    }
    let outputs: Vec<Output> = paths
        .into_iter()
        .map(|first| output(draft, first, &positions))
        .collect::<Result<_, _>>()?;
    let parallel = subject.parallel(subject.chain, true)?;
    parallel.need_positions("zip")?;
    draft.pipeline = parallel.pipeline;
    let written_end = positions.end.clone();
    hoist(draft, &outputs, &mut positions);
    for (index, output) in outputs.iter().enumerate() {
        let name = draft.fresh_name(&format!(
            "{}_{}",
            last_word(output.path),
            if matches!(output.stride, Stride::Row(_)) { "row" } else { "item" }
        ));
        let is_whole = is_whole(output, &positions, &written_end);
        let (piece, is_exact) = piece(draft, output, &positions, is_whole, outputs.len());
        redirect(draft, output, &name, &positions);
        if index == 0 && is_exact && positions.is_plain_range && positions.start == "0" {
            let is_used = is_counter_used(draft, &positions);
            draft.pattern = if is_used { format!("({}, {name})", draft.pattern) } else { name };
            draft.pipeline = if is_used { piece.then(".enumerate()") } else { piece };
        } else {
            draft.pipeline.links.push(format!(
                ".{}({})",
                if is_exact { "zip" } else { "zip_eq" },
                piece.flat()
            ));
            draft.pattern = format!("({}, {name})", draft.pattern);
        }
    }
    if let Some(counter) =
        positions.counter.as_ref().filter(|_| !is_counter_used(draft, &positions))
    {
        let unused = variables(&draft.pattern).find(|(_, word)| word == counter).map(|(at, _)| at);
        unused.inspect(|at| draft.pattern.replace_range(*at..at + counter.len(), "_"));
    }
    draft.unexplained.clear();
    Ok(())
}

/// The subscripts of the other outputs are counted as uses until they have been replaced.
fn is_counter_used(draft: &Draft, positions: &Positions) -> bool {
    let mut changes = draft.changes.clone();
    for used in &draft.unexplained {
        let same = draft.subject.form.uses.iter().filter(|other| other.path == used.path);
        let is_element =
            |at: &&Subscript| {
                draft.subject.plan.lanes.iter().any(|lane| {
                    lane.site.span == at.index && matches!(lane.width, Width::One { .. })
                })
            };
        changes.extend(
            same.filter_map(|other| other.subscript.as_ref())
                .filter(is_element)
                .map(|at| (at.whole, String::new())),
        );
    }
    let body = draft.subject.edited(draft.body.span, &changes);
    let code = body.lines().map(|line| {
        if line.contains('"') { line } else { line.split("//").next().unwrap_or(line) }
    });
    let code = code.collect::<Vec<_>>().join("\n");
    positions
        .counter
        .as_ref()
        .is_none_or(|counter| super::text::words(&code).any(|(_, word)| word == counter))
}

fn positions(draft: &Draft) -> Option<Positions> {
    let (subject, chain) = (draft.subject, draft.subject.chain);
    let names: Vec<&str> = chain.links.iter().map(|link| &*link.name).collect();
    match &chain.source {
        Source::Range(range) if names.is_empty() && range.start.is_repeatable => {
            let is_usize = range.integer.as_deref() == Some("usize");
            (is_usize || range.end.is_repeatable).then_some(())?;
            let spell = |bound: &Operand, amount| match plus(&subject.text(bound.span), amount) {
                text if text.starts_with(|c: char| c.is_ascii_digit())
                    && !is_usize
                    && let Some(known @ 0..) = bound.constant =>
                {
                    (known + amount).to_string()
                }
                text if is_usize || text.parse::<usize>().is_ok() => text,
                text => format!("usize::try_from({text}).unwrap_or(0)"),
            };
            (is_usize || range.start.constant >= Some(0)).then(|| Positions {
                start: spell(&range.start, 0),
                end: spell(&range.end, range.inclusive.into()),
                is_constant: range
                    .start
                    .constant
                    .is_some_and(|start| range.end.constant >= Some(start)),
                is_plain_range: is_usize,
                counter: draft.body.binds_name.then(|| draft.pattern.clone()),
            })
        }
        Source::Sequence(Taken::ByMethod)
            if matches!(names[..], ["iter" | "iter_mut", "enumerate"]) =>
        {
            let root = subject.text(chain.root);
            let counter = draft.pattern.strip_prefix('(')?.split(',').next().map(str::to_owned);
            let end = format!("{root}.len()");
            (!root.contains('(')).then(|| Positions {
                start: "0".into(),
                end,
                is_constant: false,
                is_plain_range: false,
                counter,
            })
        }
        _ => None,
    }
}

fn output<'a>(
    draft: &Draft<'a>,
    first: &'a Use,
    positions: &Positions,
) -> Result<Output<'a>, Refusal> {
    let (subject, path) = (draft.subject, &*first.path);
    let related = |used: &&Use| {
        overlap(&used.path, path) || !subject.form.splits_captures && used.root == first.root
    };
    let is_split = |used: &&Use| {
        *used.path != *path
            && draft.unexplained.iter().any(|other| other.path == used.path)
            && !overlap(&used.path, path)
    };
    let mut found: Option<Output> = None;
    for used in subject.form.uses.iter().filter(related).filter(|used| {
        !is_split(used) && used.length_call.is_none() || *used.path != *path && !is_split(used)
    }) {
        let subscript = used
            .subscript
            .as_ref()
            .filter(|_| *used.path == *path && matches!(used.shape, Shape::Sequence { .. }));
        let Some(subscript) = subscript else {
            return refuse(format!(
                "it changes {path} and uses {} as a whole, which the borrow checker does not let threads do",
                used.path
            ));
        };
        let stride = stride(subject, subscript, positions);
        match (stride, &mut found) {
            (Some(stride), None) => {
                found = Some(Output { path, first, subscripts: vec![subscript], stride })
            }
            (Some(stride), Some(output)) if output.stride == stride => {
                output.subscripts.push(subscript)
            }
            _ => {
                let access = subject.text(subscript.whole);
                return refuse(format!(
                    "{access} is not the one element or row that the iteration writes, so {path} cannot be divided among threads"
                ));
            }
        }
    }
    found.ok_or_else(|| Refusal(format!("{path} is not indexed")))
}

fn stride(subject: &Subject, subscript: &Subscript, positions: &Positions) -> Option<Stride> {
    let lane = subject.plan.lanes.iter().find(|lane| lane.site.span == subscript.index)?;
    let (index, counter) = (subject.text(subscript.index), positions.counter.as_deref()?);
    match &lane.width {
        Width::One { offset } => {
            let has_names = super::text::words(&index).any(|(_, word)| {
                word != counter
                    && !word.starts_with(|c: char| c.is_ascii_digit())
                    && !["as", "usize"].contains(&word)
            });
            let is_term =
                subscript.terms.iter().filter(|term| subject.text(**term) == counter).count() == 1;
            let is_based = has_names
                && is_term
                && positions.is_plain_range
                && subject.is_outer(subscript.index, counter)
                && !index.contains(['[', '(']);
            if is_based { Some(Stride::Based(index)) } else { offset.map(Stride::Shifted) }
        }
        Width::Row { spellings } => {
            let factors = spellings
                .iter()
                .find(|factors| factors.iter().all(|site| subject.is_outer(site.span, "")))?;
            let factors: Vec<String> = factors.iter().map(|site| subject.text(site.span)).collect();
            let width = factors.join(" * ");
            let is_usize =
                positions.is_plain_range || !matches!(subject.chain.source, Source::Range(_));
            Some(Stride::Row(if is_usize { width } else { format!("{} as usize", tight(&width)) }))
        }
    }
}

/// Names the end before the loop, where it has a cost or reads an array that is about to be borrowed.
fn hoist(draft: &mut Draft, outputs: &[Output], positions: &mut Positions) {
    let subject = draft.subject;
    for output in outputs {
        let same = subject.form.uses.iter().filter(|used| *used.path == *output.path);
        let calls: Vec<Span> = same.filter_map(|used| used.length_call).collect();
        if !calls.is_empty() {
            let name = draft.fresh_name(&format!("{}_len", last_word(output.path)));
            draft.prelude.push(format!("let {name} = {}.len();", output.path));
            draft.changes.extend(calls.into_iter().map(|call| (call, name.clone())));
        }
    }
    let is_sole_length = matches!(outputs, [only] if is_whole(only, positions, &positions.end))
        && positions.start == "0"
        && positions.is_plain_range;
    for (wanted, is_end) in [("start", false), ("end", true)] {
        let bound = if is_end { &positions.end } else { &positions.start };
        let is_borrowed = outputs.iter().any(|output| {
            bound.contains(&format!("{}.", output.path))
                || bound.contains(&format!("{}[", output.path))
        });
        let is_costly = bound.replace(".len()", "").contains('(');
        let is_source = !matches!(subject.chain.source, Source::Range(_))
            && subject.text(subject.chain.links[0].span).contains("_mut");
        if (is_borrowed || is_costly || is_source && is_end) && !is_sole_length {
            let name = draft.fresh_name(wanted);
            let bound = std::mem::replace(
                if is_end { &mut positions.end } else { &mut positions.start },
                name.clone(),
            );
            draft.prelude.push(format!("let {name} = {bound};"));
        }
    }
    if positions.is_plain_range {
        draft.pipeline.root = format!("({}..{})", positions.start, positions.end);
    }
}

/// The loop is known to run over all of the array and no further.
fn is_whole(output: &Output, positions: &Positions, end: &str) -> bool {
    let needed = match &output.stride {
        Stride::Shifted(0) => end.to_owned(),
        Stride::Row(width) => format!("{end} * {width}"),
        _ => return false,
    };
    let declared =
        output.first.declaration.as_ref().and_then(|declared| declared.length.as_deref());
    let is_fixed = matches!(output.first.shape, Shape::Sequence { length: Some(length), .. } if length.to_string() == needed);
    let is_known = needed == format!("{}.len()", output.path)
        || is_fixed
        || declared.is_some_and(|length| same_product(&needed, length));
    is_known && (positions.is_plain_range || positions.start == "0")
}

/// The array's parallel iterator, and whether it is sure to have as many items as the loop.
fn piece(
    draft: &mut Draft,
    output: &Output,
    positions: &Positions,
    is_whole: bool,
    output_count: usize,
) -> (Pipeline, bool) {
    let (subject, path) = (draft.subject, output.path);
    let at = |bound: &str| match &output.stride {
        Stride::Shifted(amount) => plus(bound, *amount),
        Stride::Based(index) => {
            let terms = output.subscripts[0].terms.iter().map(|term| subject.text(*term));
            let terms = terms.map(|term| {
                if Some(&term) == positions.counter.as_ref() { bound.to_owned() } else { term }
            });
            let terms: Vec<String> = terms.filter(|term| term != "0").collect();
            if terms.is_empty() { index.clone() } else { terms.join(" + ") }
        }
        Stride::Row(_) => bound.to_owned(),
    };
    let (start, end) = (at(&positions.start), at(&positions.end));
    let nest = output.first.reached_within.map(|depth| &draft.body.nest[..depth]);
    let is_sole = output_count == 1 && draft.shares.is_empty();
    let mut method = ".par_iter_mut()".to_owned();
    let mut needed = end.clone();
    let mut fills_rows = false;
    if let Stride::Row(width) = &output.stride {
        let spans_row = |range: &looplens_ir::form::rust::Range| {
            subject.text(range.start.span) == "0"
                && subject.text(range.end.span) == *width
                && !range.inclusive
        };
        fills_rows = nest.is_some_and(|nest| matches!(nest, [only] if spans_row(only)));
        let is_constant = variables(width).next().is_none();
        // rayon refuses a width of 0, with which such a loop does nothing.
        let is_empty_then = start == "0" && (fills_rows || is_whole && is_sole);
        method = format!(
            ".par_chunks_mut({})",
            if is_empty_then && !is_constant {
                format!("{}.max(1)", tight(width))
            } else {
                width.clone()
            }
        );
        if !is_empty_then && !is_constant {
            let tests = if nest.is_some() || is_sole {
                &mut draft.worth_running
            } else {
                &mut draft.requirements
            };
            tests.push(format!("{} > 0", tight(width)));
        }
        needed = format!("{} * {width}", tight(&end));
    }
    match nest {
        _ if is_whole || fills_rows && start == "0" => {}
        Some(nest) => nest
            .iter()
            .for_each(|range| add_nonempty(draft.subject, range, &mut draft.worth_running)),
        None => draft.requirements.push(format!("{path}.len() >= {needed}")),
    }
    let is_row = matches!(output.stride, Stride::Row(_));
    let skip = (start != "0").then(|| format!(".skip({start})"));
    let is_shifted = !matches!(output.stride, Stride::Shifted(0) | Stride::Row(_));
    let (root, links, is_exact) = if is_whole {
        (path.to_owned(), vec![Some(method), skip], true)
    } else if start == "0" && !is_shifted && (!is_row || fills_rows) {
        (format!("{path}[..{needed}]"), vec![Some(method)], true)
    } else if positions.is_constant && !is_row && !is_shifted && positions.start != positions.end {
        (format!("{path}[{start}..{end}]"), vec![Some(method)], true)
    } else {
        if is_shifted {
            // Moving the ends of an empty range could take one below zero.
            let test = match positions
                .end
                .strip_suffix(".len()")
                .filter(|end| positions.start == "0" && !end.contains(' '))
            {
                Some(sequence) => format!("!{sequence}.is_empty()"),
                None => format!("{} > {}", positions.end, positions.start),
            };
            draft.worth_running.extend(
                (!positions.is_constant && !draft.worth_running.contains(&test)).then_some(test),
            );
        }
        (path.to_owned(), vec![Some(method), Some(format!(".take({end})")), skip], false)
    };
    (Pipeline { root, links: links.into_iter().flatten().collect() }, is_exact)
}

fn add_nonempty(
    subject: &Subject,
    range: &looplens_ir::form::rust::Range,
    tests: &mut Vec<String>,
) {
    let is_sure =
        range.start.constant.zip(range.end.constant).is_some_and(|(start, end)| start < end);
    let (start, end) = (
        subject.text(range.start.span),
        plus(&subject.text(range.end.span), range.inclusive.into()),
    );
    // `w - 1 > 1` is tested as `w > 2`, which cannot go below zero.
    let test = match end.rsplit_once(" - ").filter(|(_, taken)| !taken.contains(' ')) {
        Some((whole, taken)) => match taken.parse() {
            Ok(taken) => format!("{whole} > {}", plus(&start, taken)),
            Err(_) => format!("{whole} > {start} + {taken}"),
        },
        None => format!("{end} > {start}"),
    };
    if let Some((whole, _)) =
        test.split_once(" > ").filter(|_| !is_sure && range.start.constant >= Some(0))
    {
        tests.retain(|weaker| *weaker != format!("{whole} > 0"));
    }
    tests.extend((!is_sure && !tests.contains(&test)).then_some(test));
}

/// Makes the body use the iteration's own element or row.
fn redirect(draft: &mut Draft, output: &Output, name: &str, positions: &Positions) {
    let subject = draft.subject;
    for subscript in &output.subscripts {
        let Stride::Row(width) = &output.stride else {
            let star = if subscript.is_receiver { "" } else { "*" };
            draft.changes.push((subscript.whole, format!("{star}{name}")));
            continue;
        };
        let counter = positions.counter.as_deref().unwrap_or_default();
        let base = match width.ends_with(" as usize") {
            true => format!("{counter} as usize * {}", tight(width)),
            false => format!("{counter} * {width}"),
        };
        let mut terms: Vec<String> =
            subscript.terms.iter().map(|term| subject.text(*term)).collect();
        let index = match terms.iter().position(|term| same_product(term, &base)) {
            Some(at) if !terms[at + 1..].iter().any(|term| term.contains('-')) => {
                terms.remove(at);
                if terms.is_empty() { "0".to_owned() } else { terms.join(" + ") }
            }
            _ => format!("{} - {base}", subject.text(subscript.index)),
        };
        draft.changes.push((subscript.whole, format!("{name}[{index}]")));
    }
}
