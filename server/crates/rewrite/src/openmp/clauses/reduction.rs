//! Reductions: by a clause where one can name the target, through a stand-in, or by atomic updates.

use looplens_depend::{Reduction, ReductionTarget, Section, Term};
use looplens_ir::{
    Expr, IntType, Node, Place, ReductionOp, Site, Statement, ValueType, Variable, VariableId,
};
use looplens_source::c_text::occurrences;
use looplens_source::{Edit, Span};

use crate::c_family::c_loop::CLoop;
use crate::c_family::draft::Draft;
use crate::c_family::{body, term};
use crate::fix::{Refusal, refuse};

struct Reduced<'a> {
    c_loop: &'a CLoop<'a>,
    reduction: &'a Reduction,
    /// The spelling and the size of the type reduced.
    ty: &'static str,
    bytes: u64,
}

pub fn add(c_loop: &CLoop, draft: &mut Draft, reduction: &Reduction) -> Result<(), Refusal> {
    let name = &reduction.name;
    let scalar = scalar_type(&reduction.ty, c_loop.form.is_cpp);
    let mut updates = reduction.updates.iter().flatten();
    if updates.any(|site| c_loop.unit.syntax.enumeration_stores.contains(site)) {
        return refuse(format!(
            "OpenMP has no built-in reduction for an enumeration. Reduce {name} as an integer"
        ));
    }
    let (Some((ty, bytes)), false) = (scalar, reduction.op == ReductionOp::Append) else {
        return refuse(format!("OpenMP has no built-in reduction for {name}"));
    };
    let reduced = Reduced { c_loop, reduction, ty, bytes };
    let by_clause = match &reduction.target {
        // g++ takes no static member in a clause.
        ReductionTarget::Variable(id) if c_loop.unit.variable(*id).name.contains("::") => {
            reduced.through_scalar(draft, &Term::variable(c_loop.unit, *id), true)
        }
        ReductionTarget::Variable(_) => Some(name.to_string()),
        ReductionTarget::Cell { place: Some(place), always_valid }
            if term::is_stable(c_loop, place) =>
        {
            reduced.through_scalar(draft, place, *always_valid)
        }
        ReductionTarget::Elements { variable: Some(id), section } => {
            let variable = c_loop.unit.variable(*id);
            let section = section.clone().or_else(|| reduced.whole_container(*id));
            let by_section = |draft| reduced.section(draft, variable, section.as_ref()?);
            reduced.whole_array(draft, variable).or_else(|| by_section(draft))
        }
        _ => None,
    };
    match by_clause {
        Some(item) => draft.list(&format!("reduction({}:", reduction.op.symbol()), &item),
        None => reduced.atomically(draft)?,
    }
    Ok(())
}

impl Reduced<'_> {
    /// No clause can name a member or an element, so a variable takes its place during the loop.
    fn through_scalar(
        &self,
        draft: &mut Draft,
        place: &Term,
        always_valid: bool,
    ) -> Option<String> {
        let accesses = self.spans(&self.reduction.accesses)?;
        let (place, op) = (term::place(self.c_loop, place), self.reduction.op);
        let name = draft.fresh_name(self.c_loop, &self.reduction.name, noun(op));
        if always_valid {
            let ty = if self.c_loop.form.is_cpp { "auto" } else { self.ty };
            draft.prologue.push(format!("{ty} {name} = {place};"));
            draft.epilogue.push(format!("{place} = {name};"));
        } else {
            self.touch_only_if_updated(draft, &place, &name);
        }
        draft.edits.extend(accesses.into_iter().map(|span| Edit::replace(span, name.clone())));
        Some(name)
    }

    /// The cell need not exist unless the loop updates it, so the variable starts from the identity.
    fn touch_only_if_updated(&self, draft: &mut Draft, place: &str, name: &str) {
        let (op, symbol) = (self.reduction.op, self.reduction.op.symbol());
        let mut ty = self.ty.to_owned();
        let identity = match op {
            ReductionOp::Product | ReductionOp::And => "1".to_owned(),
            ReductionOp::BitAnd => format!("({ty})~0ULL"),
            ReductionOp::Min | ReductionOp::Max => {
                if self.c_loop.form.is_cpp {
                    // `std::min` and `std::max` want the very same type on both sides.
                    draft.headers.insert("type_traits");
                    ty = format!("std::decay<decltype({place})>::type");
                }
                extreme(self.c_loop, draft, &self.reduction.ty, op == ReductionOp::Min)
            }
            _ => "0".to_owned(),
        };
        draft.prologue.push(format!("{ty} {name} = {identity};"));
        draft.epilogue.push(match op {
            ReductionOp::Min => {
                format!("if ({name} < {identity} && {name} < {place}) {place} = {name};")
            }
            ReductionOp::Max => {
                format!("if ({name} > {identity} && {name} > {place}) {place} = {name};")
            }
            ReductionOp::And => format!("if (!{name}) {place} = 0;"),
            ReductionOp::Or => format!("if ({name}) {place} = 1;"),
            _ => format!("if ({name} != {identity}) {place} {symbol}= {name};"),
        });
    }

    fn whole_array(&self, draft: &mut Draft, variable: &Variable) -> Option<String> {
        let is_array = !variable.extents.is_empty() && self.c_loop.is_built_in(variable);
        let bytes = variable.bytes.filter(|bytes| is_array && *bytes <= draft.share_of_stack())?;
        draft.stack_left -= bytes;
        Some(variable.name.to_string())
    }

    /// All the elements of a `std::vector` or a `std::array`, which know their own length.
    fn whole_container(&self, id: VariableId) -> Option<Section> {
        let (variable, mut array) = (self.c_loop.unit.variable(id), None);
        Node::walk_iteration(self.c_loop.ir_loop, &mut |node| {
            if let Node::Statement(Statement::Assign { target, .. }) = node
                && let Place::Element(base, _) = &target.place
                && self.reduction.accesses.contains(&Some(target.site))
            {
                array = Some(&**base);
            }
        });
        let is_variable = |place: &Place| match place {
            Place::Deref(to) => variable.is_reference && matches!(**to, Expr::Load(_)),
            place => *place == Place::Variable(id),
        };
        let count = match array? {
            Place::Owned(container, _) if is_variable(container) => {
                Term::Member(Term::variable(self.c_loop.unit, id).into(), "size()".into())
            }
            array if is_variable(array) => Term::Int((variable.bytes? / self.bytes).into()),
            _ => return None,
        };
        Some(Section { first: Term::Int(0), count, trip_counts: Vec::new() })
    }

    fn section(&self, draft: &mut Draft, variable: &Variable, section: &Section) -> Option<String> {
        let (c_loop, Section { first, count, trip_counts }) = (self.c_loop, section);
        let most = i128::from(draft.share_of_stack() / self.bytes);
        let known_count = if let Term::Int(count) = count { Some(*count) } else { None };
        let is_stable = term::is_stable(c_loop, first) && term::is_stable(c_loop, count);
        if !is_stable || !(1..=most).contains(&known_count.unwrap_or(1)) {
            return None;
        }
        let base = match c_loop.is_built_in(variable) {
            true => variable.name.to_string(),
            false => self.through_pointer(draft, &variable.name)?,
        };
        for trips in trip_counts.iter().filter(|trips| *trips != count) {
            draft.require(term::at_most(c_loop, &Term::Int(1), trips), "there is work to do");
        }
        if known_count.is_none() {
            let least = term::at_most(c_loop, &Term::Int(1), count);
            let greatest = term::at_most(c_loop, count, &Term::Int(most));
            draft.test_size(format!("{least} && {greatest}"), &variable.name);
        }
        draft.stack_left -= known_count.unwrap_or(most) as u64 * self.bytes;
        Some(format!("{base}[{}:{}]", term::index(c_loop, first), term::index(c_loop, count)))
    }

    /// A section needs a pointer, so one takes the place of a container that is only subscripted.
    fn through_pointer(&self, draft: &mut Draft, container: &str) -> Option<String> {
        let mut uses = Vec::new();
        for access in self.spans(&self.reduction.accesses)? {
            let text = self.c_loop.source.slice(access);
            let used = occurrences(text, container).next().filter(|used| used.start == 0)?;
            text[used.end..].trim_ascii_start().starts_with(b"[").then_some(())?;
            uses.push(Span::new(access.start, access.start + used.end));
        }
        let name = draft.fresh_name(self.c_loop, container, "data");
        draft.prologue.push(format!("auto *{name} = &{container}[0];"));
        draft.edits.extend(uses.into_iter().map(|span| Edit::replace(span, name.clone())));
        Some(name)
    }

    fn atomically(&self, draft: &mut Draft) -> Result<(), Refusal> {
        let (c_loop, name) = (self.c_loop, &self.reduction.name);
        let accepted = |update: Span| {
            let statements = c_loop.form.atomic_updates.iter();
            let mut spans = statements.filter_map(|it| c_loop.editable(&it.statement).ok());
            spans.find(|statement| statement.encloses(update))
        };
        let updates = self.spans(&self.reduction.updates);
        let statements: Option<Vec<_>> =
            updates.and_then(|it| it.into_iter().map(accepted).collect());
        let is_compound = !matches!(
            self.reduction.op,
            ReductionOp::Min | ReductionOp::Max | ReductionOp::And | ReductionOp::Or
        );
        let Some(statements) = statements.filter(|_| is_compound) else {
            return refuse(format!(
                "neither a reduction clause nor `omp atomic` can express the update of {name}. \
                 Accumulate in a local variable or a small array, in the loop itself"
            ));
        };
        let directive = |statement| body::directive_before(c_loop, statement, "#pragma omp atomic");
        draft.edits.extend(statements.into_iter().map(directive));
        draft.has_atomics = true;
        Ok(())
    }

    /// The distinct spans of sites, if all stand in the loop's own text.
    fn spans(&self, sites: &[Option<Site>]) -> Option<Vec<Span>> {
        let span = |site: &Option<Site>| self.c_loop.editable(site.as_ref()?).ok();
        let mut spans: Vec<_> = sites.iter().map(span).collect::<Option<_>>()?;
        spans.sort();
        spans.dedup();
        spans.iter().all(|span| self.c_loop.span().encloses(*span)).then_some(spans)
    }
}

fn noun(op: ReductionOp) -> &'static str {
    match op {
        ReductionOp::Sum => "sum",
        ReductionOp::Product => "product",
        ReductionOp::Min => "min",
        ReductionOp::Max => "max",
        ReductionOp::And => "all",
        ReductionOp::Or => "any",
        _ => "bits",
    }
}

fn scalar_type(ty: &ValueType, is_cpp: bool) -> Option<(&'static str, u64)> {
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
fn extreme(c_loop: &CLoop, draft: &mut Draft, ty: &ValueType, is_greatest: bool) -> String {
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
