//! How a reduction's target is spelled: its type, the limits of that, and its places in the text.

use looplens_depend::{Reduction, ReductionTarget};
use looplens_ir::{IntType, Site, ValueType};
use looplens_source::Span;

use crate::c_family::c_loop::CLoop;
use crate::c_family::draft::Draft;
use crate::c_family::term;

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

/// The greatest or the least finite value of a type.
pub(super) fn extreme(
    c_loop: &CLoop,
    draft: &mut Draft,
    ty: &ValueType,
    is_greatest: bool,
) -> String {
    match (ty, is_greatest) {
        (ValueType::Float { bits }, _) => {
            draft.headers.insert("float.h");
            let prefix = match bits {
                32 => "FLT",
                64 => "DBL",
                _ => "LDBL",
            };
            format!("{}{prefix}_MAX", if is_greatest { "" } else { "-" })
        }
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
