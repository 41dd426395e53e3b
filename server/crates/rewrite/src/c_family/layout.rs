//! Lays a draft out around the loop.

use looplens_source::c_text::is_cut_by_condition;
use looplens_source::{Edit, Span};

use super::c_loop::CLoop;
use super::draft::{Draft, Region};
use super::lines::{LINE_WIDTH, Writer, commented, pragma};
use super::{body, guard, preamble, spelling};
use crate::fix::{Refusal, refuse};
use crate::text::{edited, indented, merged, past_comment};

/// The edits at the top of the file, and those in and around the loop.
pub fn edits(c_loop: &CLoop, draft: &Draft) -> Result<Vec<Edit>, Refusal> {
    let (source, form) = (c_loop.source, c_loop.form);
    let span = Span::new(c_loop.span().start, past_comment(source, c_loop.span().end));
    let rewritten = edited(source, span, &draft.edits)?;
    let gap = body::gap_before(c_loop, span.start);
    let needs_braces = needs_braces(c_loop, draft);
    let has_closing =
        !draft.epilogue.is_empty() || draft.repeat.is_some() || draft.region.is_some();
    if needs_braces || draft.needs_original || has_closing {
        check_that_it_can_be_enclosed(c_loop, draft)?;
    }
    // The braces of a loop that is a branch or a body belong to the statement that holds it.
    let holder = (needs_braces && !form.in_block).then(|| c_loop.previous_token()).flatten();
    let holder = holder.filter(|token| matches!(source.slice(*token), b")" | b"else"));

    let (mut out, step) = (Writer::new(c_loop), c_loop.indentation_step());
    out.level = usize::from(gap.is_some() && !form.in_block);
    if needs_braces && holder.is_none() {
        out.line("{");
        out.level += 1;
    }
    if silences_shadows(c_loop, draft) {
        out.line("#pragma GCC diagnostic push");
        out.line("#pragma GCC diagnostic ignored \"-Wshadow\"");
    }
    write_opening(&mut out, c_loop, draft);
    let (loop_level, mut before) = (out.level, std::mem::take(&mut out.text));
    write_closing(&mut out, c_loop, draft, source.slice(span));
    if silences_shadows(c_loop, draft) {
        out.line("#pragma GCC diagnostic pop");
    }
    if needs_braces {
        // The level that closes may be the one at which the loop itself was indented.
        let line = out.new_line(out.level);
        out.text.extend([line.strip_suffix(step).unwrap_or(&line), b"}"].concat());
    }

    let mut edits = Vec::from_iter(holder.map(|token| Edit::insert(token.end, " {")));
    if gap.is_none() {
        before.drain(..out.new_line(0).len());
    }
    edits.push(Edit::replace(gap.unwrap_or(Span::at(span.start)), before));
    match loop_level {
        0 => edits.extend(draft.edits.iter().cloned()),
        levels => edits.push(Edit::replace(span, indented(&rewritten, &step.repeat(levels)))),
    }
    edits.push(Edit::insert(span.end, out.text));
    spelling::finish(c_loop, [preamble::edits(c_loop, draft), merged(edits)].concat())
}

pub fn silences_shadows(c_loop: &CLoop, draft: &Draft) -> bool {
    draft.shadows && c_loop.form.warns_of_shadows
}

fn needs_braces(c_loop: &CLoop, draft: &Draft) -> bool {
    if silences_shadows(c_loop, draft) {
        return true;
    }
    if draft.needs_original {
        return !c_loop.form.in_block;
    }
    let has_statements =
        !(draft.prologue.is_empty() && draft.epilogue.is_empty()) || draft.runs_if.is_some();
    draft.needs_scope
        || c_loop.form.follows_attribute
        || (has_statements && !c_loop.form.in_block)
        || (draft.declares_variables() && (c_loop.form.is_c89 || c_loop.has_jumps()))
}

fn check_that_it_can_be_enclosed(c_loop: &CLoop, draft: &Draft) -> Result<(), Refusal> {
    if is_cut_by_condition(c_loop.source.slice(c_loop.span())) || !c_loop.ir_loop.site.verbatim {
        return refuse("the fix needs code around the loop, which a macro or an `#if` cuts across");
    }
    if draft.needs_original { c_loop.check_that_it_can_be_copied() } else { Ok(()) }
}

/// All that comes before the loop, up to the indentation of its keyword.
fn write_opening(out: &mut Writer, c_loop: &CLoop, draft: &Draft) {
    if draft.needs_original {
        out.lines(&guard::comment(c_loop, draft));
        out.line(&format!("if ({})", guard::condition(draft)));
        write_brace_word(out, c_loop, "{");
        out.level += 1;
    }
    out.lines(&draft.prologue);
    if let Some(test) = &draft.runs_if {
        out.line(&format!("if ({test})"));
        out.level += 1;
    }
    if let Some(region) = &draft.region {
        let (of_team, of_loop): (Vec<_>, Vec<_>) =
            draft.clauses.iter().cloned().partition(|it| it.starts_with("if("));
        write_pragma(out, "parallel", &of_team);
        out.line("{");
        out.level += 1;
        out.lines(&region.opening);
        out.line("#pragma omp atomic");
        out.line(&format!("{}++;", region.threads));
        write_pragma(out, "for", &of_loop);
    } else if let Some(directive) = draft.directive {
        write_pragma(out, directive, &draft.clauses);
    }
    out.line("");
}

fn write_pragma(out: &mut Writer, directive: &str, clauses: &[String]) {
    let width = LINE_WIDTH.saturating_sub(out.new_line(out.level).len());
    out.line(&pragma(directive, clauses, width));
}

/// Each thread gets the one iteration that bears its number.
fn write_merges(out: &mut Writer, c_loop: &CLoop, region: &Region) {
    out.lines(&commented(c_loop, "The serial order settles what a NaN or a zero's sign does."));
    out.line("#pragma omp for ordered schedule(static, 1)");
    out.line(&region.each_thread);
    out.level += 1;
    out.line("#pragma omp ordered");
    if let [merge] = &region.merges[..] {
        out.line(merge);
    } else {
        out.line("{");
        out.level += 1;
        out.lines(&region.merges);
        out.close();
    }
    out.level -= 1;
    out.close();
}

fn write_closing(out: &mut Writer, c_loop: &CLoop, draft: &Draft, original: &[u8]) {
    draft.region.iter().for_each(|region| write_merges(out, c_loop, region));
    out.level -= usize::from(draft.runs_if.is_some());
    out.lines(&draft.epilogue);
    if let Some(repeat) = &draft.repeat {
        out.lines(&commented(
            c_loop,
            "Only the serial order settles what NaN, infinity or a zero's sign does.",
        ));
        out.line(&format!("if ({})", repeat.tests.join(" || ")));
        write_brace_word(out, c_loop, "{");
        out.level += 1;
        repeat.saved.iter().for_each(|(place, start)| out.line(&format!("{place} = {start};")));
        out.block(original);
        out.close();
    }
    if draft.needs_original {
        out.close();
        write_brace_word(out, c_loop, "else");
        write_brace_word(out, c_loop, "{");
        out.level += 1;
        out.block(original);
        out.close();
    }
}

/// A brace or an `else`, which gets a line of its own if the loop's own brace has one.
fn write_brace_word(out: &mut Writer, c_loop: &CLoop, word: &str) {
    let form = c_loop.form;
    match form.body_has_braces && body::gap_before(c_loop, form.body.span.start).is_none() {
        true => out.line(word),
        false => out.text.extend(format!(" {word}").bytes()),
    }
}
