//! How a reduction's target is spelled: its type, the limits of that, and its places in the text.

use looplens_depend::{Reduction, ReductionTarget};
use looplens_ir::{IntType, Node, ReductionOp, Site, Statement, Storage, ValueType};
use looplens_source::Span;
use looplens_source::c_text::tokens;

use crate::c_family::c_loop::CLoop;
use crate::c_family::draft::Draft;
use crate::c_family::term;
use crate::callees::may_write;

/// The reduction's target, if code before and after the loop can read it.
pub(super) fn place(c_loop: &CLoop, reduction: &Reduction) -> Option<String> {
    match &reduction.target {
        ReductionTarget::Variable(id) => Some(c_loop.unit.variable(*id).name.to_string()),
        ReductionTarget::Cell { place: Some(place), always_valid: true }
            if term::is_stable(c_loop, place) =>
        {
            Some(term::place(c_loop, place))
        }
        _ => None,
    }
}

/// The distinct spans of sites, if all stand in the loop's own text.
pub(super) fn own_spans(c_loop: &CLoop, sites: &[Option<Site>]) -> Option<Vec<Span>> {
    let span = |site: &Option<Site>| c_loop.editable(site.as_ref()?).ok();
    let mut spans: Vec<_> = sites.iter().map(span).collect::<Option<_>>()?;
    spans.sort();
    spans.dedup();
    spans.iter().all(|span| c_loop.span().encloses(*span)).then_some(spans)
}

/// Finding the place changes something, as in `sums[k++]`.
fn has_effect(c_loop: &CLoop, access: Span) -> bool {
    let (unit, mut writes, mut callees) = (c_loop.unit, false, Vec::new());
    let is_within =
        |site: &Site| site.file == c_loop.ir_loop.site.file && access.encloses(site.span);
    Node::walk_iteration(c_loop.ir_loop, &mut |node| match node {
        Node::Statement(Statement::Assign { target, site, .. }) if is_within(site) => {
            let variable = target.place.variable().map(|id| unit.variable(id));
            writes |=
                site.span != access && variable.is_none_or(|it| it.storage != Storage::Temporary);
        }
        Node::Statement(Statement::Call(call)) if is_within(&call.site) => {
            callees.push(call.callee)
        }
        _ => {}
    });
    writes || may_write(unit, callees)
}

/// Where the loop's text names the target. In `m = MAX(m, x)` that includes the macro's argument.
pub(super) fn access_spans(c_loop: &CLoop, reduction: &Reduction) -> Option<Vec<Span>> {
    let is_extremum = matches!(reduction.op, ReductionOp::Min | ReductionOp::Max);
    let (expanded, written): (Vec<_>, Vec<_>) = (reduction.accesses.iter().copied())
        .partition(|site| is_extremum && site.is_some_and(|it| !it.verbatim));
    let (written, mut spans) = (own_spans(c_loop, &written)?, Vec::new());
    // Of an array's access only the name is replaced.
    let is_array = matches!(reduction.target, ReductionTarget::Elements { .. });
    (is_array || !written.iter().any(|it| has_effect(c_loop, *it))).then_some(())?;
    for call in expanded.into_iter().flatten() {
        (call.file == c_loop.ir_loop.site.file && c_loop.span().encloses(call.span))
            .then_some(())?;
        let assigned = written.iter().rfind(|it| it.end <= call.span.start)?;
        spans.push(only_argument(c_loop, call.span, *assigned)?);
    }
    spans.extend(written);
    spans.sort();
    spans.dedup();
    Some(spans)
}

/// The one argument in `call` that has the same tokens as `like`.
fn only_argument(c_loop: &CLoop, call: Span, like: Span) -> Option<Span> {
    let spans = |of: Span| {
        let all = tokens(c_loop.source.slice(of));
        Vec::from_iter(all.map(|(_, it)| Span::new(of.start + it.start, of.start + it.end)))
    };
    let text = |span: &Span| c_loop.source.slice(*span);
    let (all, wanted) = (spans(call), spans(like));
    let mut found = all.windows(wanted.len() + 2).filter_map(|window| {
        let [before, words @ .., after] = window else { return None };
        let is_whole = matches!((text(before), text(after)), (b"(" | b",", b"," | b")"));
        let is_same = words.iter().map(text).eq(wanted.iter().map(text));
        (is_whole && is_same).then_some(Span::new(words.first()?.start, words.last()?.end))
    });
    found.next().filter(|_| found.next().is_none())
}

/// What follows the name of the array in an access that only subscripts it, and how many subscripts that is.
pub(super) fn subscripts(c_loop: &CLoop, access: Span, array: &str) -> Option<(Span, usize)> {
    let text = c_loop.source.slice(access);
    let mut words = tokens(text).map(|(_, span)| &text[span.range()]);
    (words.next()? == array.as_bytes()).then_some(())?;
    let (mut depth, mut count) = (0, 0);
    for word in words {
        match word {
            b"[" => (count, depth) = (count + usize::from(depth == 0), depth + 1),
            _ if depth == 0 => return None,
            b"]" => depth -= 1,
            _ => {}
        }
    }
    (count > 0).then(|| (Span::new(access.start + array.len(), access.end), count))
}

/// The type of `value`, which is the target or an element of it. A typedef or a template may stand
/// for another type elsewhere, so it is named outright only where the declaration does so.
pub(super) fn type_of(c_loop: &CLoop, reduction: &Reduction, value: &str) -> String {
    let is_free = !c_loop.form.is_cpp && reduction.extremum.is_none();
    let declared = reduction.variable().map(|id| c_loop.unit.variable(id));
    match scalar_type(&reduction.ty, c_loop.form.is_cpp) {
        Some((ty, _))
            if is_free || declared.is_some_and(|it| is_declared_as(c_loop, &it.site, ty)) =>
        {
            ty.to_owned()
        }
        _ => format!("__typeof__({value})"),
    }
}

/// The type for a variable that is declared with `value`.
pub(super) fn type_of_copy(c_loop: &CLoop, reduction: &Reduction, value: &str) -> String {
    if c_loop.has_auto() { "auto".to_owned() } else { type_of(c_loop, reduction, value) }
}

/// The declaration of the name at `site` opens with `ty`, on the same line.
fn is_declared_as(c_loop: &CLoop, site: &Site, ty: &str) -> bool {
    let Ok(name) = c_loop.editable(site) else { return false };
    let before = c_loop.source.text(Span::new(c_loop.line_at(name.start).start, name.start));
    let statement = before.rsplit([';', '{']).next().unwrap_or_default();
    let is_parameter = statement.matches('(').count() > statement.matches(')').count();
    let own = statement.rsplit(|c| is_parameter && matches!(c, '(' | ',')).next();
    let rest = own.and_then(|it| it.trim_start().strip_prefix(ty));
    rest.is_some_and(|it| it.starts_with([' ', '\t', '*', '&']) && !it.contains("long"))
}

/// The spelling and the size of a type.
pub(super) fn scalar_type(ty: &ValueType, is_cpp: bool) -> Option<(&'static str, u64)> {
    let integer =
        |signed, bytes, names: [&'static str; 2]| Some((names[usize::from(signed)], bytes));
    match *ty {
        ValueType::Bool => Some((if is_cpp { "bool" } else { "_Bool" }, 1)),
        ValueType::Float { bits: 32 } => Some(("float", 4)),
        ValueType::Float { bits: 64 } => Some(("double", 8)),
        ValueType::Float { bits: 65.. } => Some(("long double", 16)),
        ValueType::Int(IntType { bits, signed, .. }) => match bits {
            8 => integer(signed, 1, ["unsigned char", "signed char"]),
            16 => integer(signed, 2, ["unsigned short", "short"]),
            32 => integer(signed, 4, ["unsigned", "int"]),
            64 => integer(signed, 8, ["unsigned long long", "long long"]),
            128 => integer(signed, 16, ["unsigned __int128", "__int128"]),
            _ => None,
        },
        _ => None,
    }
}

/// The greatest or the least value of an integer type.
pub(super) fn extreme(
    c_loop: &CLoop,
    draft: &mut Draft,
    ty: &ValueType,
    is_greatest: bool,
) -> String {
    match (ty, is_greatest) {
        (ValueType::Int(int), _) if c_loop.form.defines_exact_integers => match int.range() {
            (_, most) if is_greatest => format!("{most}{}", if int.signed { "" } else { "u" }),
            (0, _) => "0".to_owned(),
            (_, most) => format!("-{most} - 1"),
        },
        (ValueType::Int(int), _) if int.signed || is_greatest => {
            draft.headers.insert("stdint.h");
            let (sign, end) =
                (if int.signed { "" } else { "U" }, if is_greatest { "MAX" } else { "MIN" });
            format!("{sign}INT{}_{end}", int.bits)
        }
        _ => u8::from(is_greatest).to_string(),
    }
}
