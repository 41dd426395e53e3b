//! The headers of an interchanged or a tiled nest in Rust.

use looplens_depend::{Reordering, Tested, Triangle};
use looplens_ir::syntax::rust::{
    ChainSource, IteratorChain, LoopBody, LoopForm, Range, RangeBound,
};
use looplens_ir::{Loop, Unit};
use looplens_source::{Edit, SourceFile, Span};

use super::{BandText, NestChange, Reordered, Rewritten};
use crate::fix::{Refusal, refuse};
use crate::text;
use crate::text::{edited, indented, unused_name, words};

/// `for pattern in start..end`, perhaps with `rev` or `step_by`.
struct Ranged<'a> {
    form: &'a LoopForm,
    body: &'a LoopBody,
    chain: &'a IteratorChain,
    range: &'a Range,
    header: Span,
    line: u32,
    name: String,
    start: String,
    end: String,
}

impl<'a> Ranged<'a> {
    fn new(source: &SourceFile, unit: &'a Unit, ir_loop: &'a Loop) -> Result<Self, Refusal> {
        let line = ir_loop.site.line;
        let refusal = || Refusal(format!("the loop on line {line} must be a `for` over a range"));
        let form = unit.syntax.of_rust_loop(ir_loop).ok_or_else(refusal)?;
        let (Ok(chain), Some(body), None) = (&form.chain, &form.body, &form.terminal) else {
            return Err(refusal());
        };
        let is_plain = chain.links.iter().all(|link| matches!(&*link.name, "rev" | "step_by"));
        let (ChainSource::Range(range), true) = (&chain.source, is_plain) else {
            return Err(refusal());
        };
        let start = ir_loop.site.span.start;
        let header = Span::new(
            start,
            start + source.slice(Span::new(start, body.span.start)).trim_ascii_end().len(),
        );
        if source.text(header).contains("//") {
            return refuse(format!("the comment in the header on line {line} cannot move"));
        }
        let text = |span| source.text(span).into_owned();
        let (name, start, end) = (text(body.pattern), text(range.start.span), text(range.end.span));
        if words(name.as_bytes()).iter().any(|word| word == "mut") {
            return refuse(format!("the counter on line {line} is `mut`"));
        }
        Ok(Self { form, body, chain, range, header, line, name, start, end })
    }

    fn dots(&self) -> &'static str {
        if self.range.inclusive { "..=" } else { ".." }
    }

    /// A plain range has no links, and one name for its item.
    fn check_plain(&self) -> Result<(), Refusal> {
        match self.chain.links.is_empty() && self.body.binds_name && self.name != "_" {
            true => Ok(()),
            false => {
                refuse(format!("the loop on line {} must take a named counter up by 1", self.line))
            }
        }
    }

    /// A part of its header gives the same value however often it is computed in the loop.
    fn is_steady(&self, text: &str) -> bool {
        let (path, names) = (text.trim_start_matches('*'), words(text.as_bytes()));
        let is_path = path.chars().all(|it| it.is_alphanumeric() || "_.".contains(it));
        let mut changes = self
            .form
            .uses
            .iter()
            .filter(|it| it.mutates && names.iter().any(|name| **name == *it.root));
        // A name in capitals that is no constant may be a static, which any call could change.
        !names.iter().any(|name| name.starts_with(char::is_uppercase))
            && changes.all(|change| {
                let is_apart = !path.starts_with(&*change.path) && !change.path.starts_with(path);
                is_path && is_apart
                    || change.subscript.is_some()
                        && path.strip_suffix(".len()") == Some(&change.path)
            })
    }

    fn fresh(&self, suffix: &str) -> String {
        let stem = format!(
            "{}_{suffix}",
            if self.body.binds_name { self.name.trim_matches('_') } else { "outer" }
        );
        unused_name(&stem, |name| self.form.taken_names.iter().any(|taken| **taken == *name))
    }

    /// A range is computed once, so what the loop could change is put in a variable first.
    fn hoist(&mut self, source: &SourceFile) -> Result<(Vec<String>, String), Refusal> {
        let mut steps =
            self.chain.links.iter().flat_map(|link| &link.arguments).map(|it| source.text(*it));
        if steps.any(|step| step.contains('(') || !self.is_steady(&step)) {
            return refuse(format!(
                "the step on line {} must be a number or a local variable",
                self.line
            ));
        }
        let (mut lets, mut edits) = (Vec::new(), Vec::new());
        let mut hoisted = |operand: &RangeBound, suffix| {
            let text = source.text(operand.span).into_owned();
            if operand.constant.is_some() || operand.is_repeatable && self.is_steady(&text) {
                return text;
            }
            let name = self.fresh(suffix);
            lets.push(format!("let {name} = {text};"));
            edits.push(Edit::replace(operand.span, name.clone()));
            name
        };
        let (start, end) = (hoisted(&self.range.start, "start"), hoisted(&self.range.end, "end"));
        (self.start, self.end) = (start, end);
        Ok((lets, String::from_utf8_lossy(&edited(source, self.header, &edits)?).into_owned()))
    }

    fn runs(&self) -> String {
        // `x as usize < y` would open a list of type arguments.
        let start = text::enclosed(&self.start, self.start.contains(' '));
        format!("{start} {} {}", if self.range.inclusive { "<=" } else { "<" }, self.end)
    }
}

pub(super) fn rewrite(
    source: &SourceFile,
    unit: &Unit,
    proof: &Reordering,
    change: NestChange,
) -> Result<Rewritten, Refusal> {
    let mut band =
        proof.band.iter().map(|it| Ranged::new(source, unit, it)).collect::<Result<Vec<_>, _>>()?;
    let [outer, inner] = [0, 1].map(|depth| source.indentation(band[depth].header.start));
    let nest = BandText {
        source,
        unit,
        proof,
        headers: band.iter().map(|it| it.header).collect(),
        bodies: band.iter().map(|it| it.body.span).collect(),
        step: inner.strip_prefix(outer).filter(|step| !step.is_empty()).unwrap_or(b"    "),
    };
    let counters: Vec<_> = band.iter().map(|it| it.name.clone()).collect();
    nest.check_text()?;
    nest.check_names(&counters)?;
    let (lets, own_header) = band[0].hoist(source)?;
    let inner_header = source.text(band[1].header).into_owned();
    // Arithmetic can panic too, in a range that the original would never have computed.
    let may_panic = matches!(change, NestChange::Interchange)
        && inner_header.contains(['-', '/', '%', '[', '*'])
        && proof.plan.may_not_run();
    if proof.must_run.iter().any(|depth| *depth > 0)
        || matches!(change, NestChange::Tile(_)) && !proof.must_run.is_empty()
    {
        return refuse("code after the loop reads a variable that it sets");
    }
    let mut tests =
        Vec::from_iter((may_panic || !proof.must_run.is_empty()).then(|| band[0].runs()));
    // A `let` that goes where the inner loop goes would not get to panic if that is empty.
    let keeps_original = band[0].body.may_fail_early
        && !proof.repeatable.is_empty()
        && proof.triangle.is_none()
        && band[1].range.start.constant.zip(band[1].range.end.constant).is_none_or(|(a, b)| a >= b);
    if keeps_original {
        tests = vec![band[0].runs(), band[1].runs()];
    }
    let reordered = match change {
        NestChange::Interchange => {
            interchanged(&band[0], &band[1], proof.triangle, vec![inner_header, own_header])?
        }
        NestChange::Tile(side) => tiled(&band, side)?,
    };
    let (edits, _) = nest.edits(&reordered)?;
    let is_in_place = edits.len() > 1 && lets.is_empty() && tests.is_empty();
    let edits = if is_in_place {
        edits
    } else {
        vec![enclosed(&nest, band[0].form, &edits, &lets, &tests, keeps_original)?]
    };
    Ok(Rewritten { edits, counters, tested: Tested::Nothing })
}

/// The edited loop after the `let`s, and under the tests.
fn enclosed(
    nest: &BandText,
    form: &LoopForm,
    edits: &[Edit],
    lets: &[String],
    tests: &[String],
    keeps_original: bool,
) -> Result<Edit, Refusal> {
    let (source, span) = (nest.source, nest.span());
    let has_attribute = source.bytes()[..span.start].trim_ascii_end().ends_with(b"]");
    if !form.is_statement || form.whole != span || has_attribute || form.has_multiline_string {
        return refuse(
            "the nest must be a statement with no label, attribute or string of several lines",
        );
    }
    let new_line = nest.new_line();
    let mut text: Vec<u8> =
        lets.iter().flat_map(|line| [line.as_bytes(), &new_line].concat()).collect();
    let loops = edited(source, span, edits)?;
    let block = |code: &[u8]| {
        [b"{", &new_line[..], nest.step, &indented(code, nest.step), &new_line, b"}"].concat()
    };
    if tests.is_empty() {
        text.extend(loops);
    } else {
        text.extend([format!("if {} ", tests.join(" && ")).into_bytes(), block(&loops)].concat());
    }
    if keeps_original {
        text.extend([&b" else "[..], &block(source.slice(span))].concat());
    }
    Ok(Edit::replace(span, text))
}

fn interchanged(
    outer: &Ranged,
    inner: &Ranged,
    triangle: Option<Triangle>,
    swapped: Vec<String>,
) -> Result<Reordered, Refusal> {
    let (i, j) = (&outer.name, &inner.name);
    let headers = match triangle {
        None => swapped,
        Some(Triangle::Below { with_diagonal }) => {
            let (next, to_end) =
                (if with_diagonal { "" } else { " + 1" }, format!("{}{}", outer.dots(), outer.end));
            vec![
                format!("for {j} in {}{to_end}", inner.start),
                format!("for {i} in {j}{next}{to_end}"),
            ]
        }
        Some(Triangle::Above { with_diagonal }) => {
            let (start, dots) = (&outer.start, if with_diagonal { "..=" } else { ".." });
            vec![
                format!("for {j} in {start}{}{}", inner.dots(), inner.end),
                format!("for {i} in {start}{dots}{j}"),
            ]
        }
    };
    if triangle.is_some() {
        outer.check_plain().and(inner.check_plain())?;
        if words(headers[0].as_bytes()).contains(i) {
            return refuse(format!("both ends of the range of {j} use {i}"));
        }
    }
    Ok(Reordered { headers, sinks_declarations: true, ..Reordered::default() })
}

/// A tile's end is computed from what is left, so that it cannot overflow.
fn tiled(band: &[Ranged], side: u64) -> Result<Reordered, Refusal> {
    let mut reordered = Reordered { open_braces: band.len(), ..Reordered::default() };
    let mut ends = Vec::new();
    for (depth, ranged) in band.iter().enumerate() {
        ranged.check_plain()?;
        if ranged.range.integer.as_deref().is_some_and(|ty| ty.ends_with('8') && ty.len() == 2) {
            return refuse(format!("the range on line {} is too short for tiles", ranged.line));
        }
        let (Ranged { name, start, end: bound, .. }, dots) = (ranged, ranged.dots());
        let (tile, end) = (
            ranged.fresh("tile"),
            ranged.fresh(if ranged.range.inclusive { "last" } else { "end" }),
        );
        let end = if end == *bound { ranged.fresh("stop") } else { end };
        let length = side - u64::from(ranged.range.inclusive);
        let left = text::enclosed(bound, bound.contains(['<', '>', '&', '|', '^']));
        reordered
            .opening
            .push((depth, format!("for {tile} in ({start}{dots}{bound}).step_by({side}) {{")));
        ends.push((
            band.len(),
            format!("let {end} = {tile} + Ord::min({length}, {left} - {tile});"),
        ));
        reordered.headers.push(format!("for {name} in {tile}{dots}{end}"));
    }
    reordered.opening.extend(ends);
    Ok(reordered)
}
