//! Reductions: by a clause where one can name the target, through a stand-in, or by atomic updates.

use looplens_depend::{Hazard, Reduction, ReductionTarget, Section, Term};
use looplens_ir::{
    Expr, IntType, Node, Place, ReductionOp, Statement, ValueType, Variable, VariableId,
};
use looplens_source::c_text::occurrences;
use looplens_source::{Edit, Span};

use super::extremum::{Extreme, Form};
use super::ordered::{self, Whole};
use super::target::{access_spans, extreme, own_spans, scalar_type, type_of, type_of_copy};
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
    /// Present for a floating-point minimum or maximum.
    extreme: Option<Extreme<'a>>,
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
    let extreme =
        reduction.extremum.as_ref().map(|extremum| Extreme::new(c_loop, reduction, extremum));
    let reduced = Reduced { c_loop, reduction, ty, bytes, extreme };
    // A pragma that is there already can only be given a clause.
    let is_new = c_loop.ir_loop.directive.is_none();
    if is_new && reduced.through_unsigned(draft).is_some() {
        return Ok(());
    }
    let form =
        reduced.extreme.as_ref().filter(|_| is_new).map_or(Form::Clause, |it| it.form(draft));
    let merged = match (&reduced.extreme, &form) {
        (Some(extreme), Form::Paired) => extreme.pair(draft),
        (Some(extreme), Form::Ordered) => reduced.in_order(draft, extreme),
        _ => None,
    };
    if merged.is_some() {
        draft.exact.push(name.clone());
        return Ok(());
    }
    let Some(item) = reduced.item(draft) else { return reduced.atomically(draft) };
    let mut operation = reduction.op.symbol().to_owned();
    if let Some(extreme) = &reduced.extreme {
        match form {
            Form::Clause | Form::Paired | Form::Ordered => {}
            Form::RestoredZero(zero) => extreme.restore_zero(draft, &item, zero),
            Form::Declared => operation = extreme.declare(draft),
            Form::Repeated => extreme.repeat_if_in_doubt(draft, &item),
        }
        let is_exact = matches!(form, Form::RestoredZero(_) | Form::Declared | Form::Repeated);
        draft.exact.extend(is_exact.then(|| name.clone()));
    }
    let is_long = matches!(reduction.ty, ValueType::Float { bits: 65.. });
    if is_long
        && is_new
        && draft.directive == Some("parallel for")
        && !matches!(form, Form::Declared)
    {
        operation = reduced.without_atomics(draft).unwrap_or(operation);
    }
    draft.list(&format!("reduction({operation}:"), &item);
    Ok(())
}

impl Reduced<'_> {
    /// What a clause can name as the target, or in its place.
    fn item(&self, draft: &mut Draft) -> Option<String> {
        let (c_loop, reduction) = (self.c_loop, self.reduction);
        match &reduction.target {
            // g++ takes no static member in a clause.
            ReductionTarget::Variable(id) if c_loop.unit.variable(*id).name.contains("::") => {
                self.through_scalar(draft, &Term::variable(c_loop.unit, *id), true)
            }
            ReductionTarget::Variable(_) => Some(reduction.name.to_string()),
            ReductionTarget::Cell { place: Some(place), always_valid }
                if term::is_stable(c_loop, place) =>
            {
                self.through_scalar(draft, place, *always_valid)
            }
            ReductionTarget::Elements { variable: Some(id), section }
                if !c_loop.holds_objects(*id) && !c_loop.is_static_member(*id) =>
            {
                let section = section.clone().or_else(|| self.whole_container(*id));
                let by_section = |draft| self.section(draft, *id, section.as_ref()?);
                self.whole_array(draft, *id).or_else(|| by_section(draft))
            }
            _ => None,
        }
    }

    /// clang combines the shares of a `long double` through libatomic, which the build may not link.
    /// Declares a reduction that needs none, and gives its name.
    fn without_atomics(&self, draft: &mut Draft) -> Option<String> {
        let (op, ty) = (self.reduction.op, self.ty);
        let identity = match (&self.extreme, op) {
            (Some(extreme), _) => return Some(extreme.declare(draft)),
            (None, ReductionOp::Sum) => 0,
            (None, ReductionOp::Product) => 1,
            _ => return None,
        };
        let name = draft.fresh_name(self.c_loop, "long", noun(op));
        draft.prologue.push(format!(
            "#pragma omp declare reduction({name} : {ty} : omp_out {}= omp_in) \\\n\
             initializer(omp_priv = {identity})",
            op.symbol()
        ));
        Some(name)
    }

    /// Gives each thread a copy of the target, which for an array must have one dimension.
    fn in_order(&self, draft: &mut Draft, extreme: &Extreme) -> Option<()> {
        let (c_loop, reduction) = (self.c_loop, self.reduction);
        let ReductionTarget::Elements { variable, section } = &reduction.target else {
            return ordered::add(extreme, draft, Whole::Scalar(extreme.named_place()?));
        };
        let array = c_loop.unit.variable((*variable)?);
        ordered::can_subscript(extreme, &array.name).then_some(())?;
        let count = match self.whole_array(draft, (*variable)?) {
            Some(name) => format!("(int)(sizeof {name} / sizeof *{name})"),
            None => {
                let section = section.clone().or_else(|| self.whole_container((*variable)?))?;
                (section.first == Term::Int(0)).then_some(())?;
                self.make_room(draft, array, &section)?;
                term::index(c_loop, &section.count)
            }
        };
        ordered::add(extreme, draft, Whole::Array { name: &array.name, count })
    }

    /// Where the build checks for overflow, the shares of a signed variable are unsigned, and so wrap.
    fn through_unsigned(&self, draft: &mut Draft) -> Option<()> {
        let (c_loop, reduction) = (self.c_loop, self.reduction);
        let (ReductionTarget::Variable(_), &ValueType::Int(int)) =
            (&reduction.target, &reduction.ty)
        else {
            return None;
        };
        let is_on_host = matches!(draft.directive, Some("parallel for" | "simd"));
        (reduction.has(Hazard::Overflow) && is_on_host).then_some(())?;
        let accesses = access_spans(c_loop, reduction)?;
        // Nothing promotes this type to a signed one.
        let widest = IntType { bits: int.bits.max(64), signed: false, wraps: true };
        let (ty, _) = scalar_type(&ValueType::Int(widest), c_loop.form.is_cpp)?;
        let (target, name) =
            (&reduction.name, draft.fresh_name(c_loop, &reduction.name, noun(reduction.op)));
        draft.prologue.push(format!("{ty} {name} = {target};"));
        draft.epilogue.push(format!("{target} = ({}){name};", self.ty));
        draft.edits.extend(accesses.into_iter().map(|span| Edit::replace(span, name.clone())));
        draft.list(&format!("reduction({}:", reduction.op.symbol()), &name);
        draft.exact.push(target.clone());
        Some(())
    }

    /// No clause can name a member or an element, so a variable takes its place during the loop.
    fn through_scalar(
        &self,
        draft: &mut Draft,
        place: &Term,
        always_valid: bool,
    ) -> Option<String> {
        let accesses = access_spans(self.c_loop, self.reduction)?;
        let (place, op) = (term::place(self.c_loop, place), self.reduction.op);
        let name = draft.fresh_name(self.c_loop, &self.reduction.name, noun(op));
        if always_valid {
            let ty = type_of_copy(self.c_loop, self.reduction, &place);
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
        // `std::min` and `std::max` want the very same type on both sides.
        let ty = match op {
            ReductionOp::Min | ReductionOp::Max => type_of(self.c_loop, self.reduction, place),
            _ => self.ty.to_owned(),
        };
        let identity = match op {
            _ if let Some(of_floats) = &self.extreme => of_floats.identity(draft),
            ReductionOp::Product | ReductionOp::And => "1".to_owned(),
            ReductionOp::BitAnd => format!("({ty})~0ULL"),
            ReductionOp::Min | ReductionOp::Max => {
                extreme(self.c_loop, draft, &self.reduction.ty, op == ReductionOp::Min)
            }
            _ => "0".to_owned(),
        };
        draft.prologue.push(format!("{ty} {name} = {identity};"));
        draft.epilogue.push(match op {
            _ if let Some(extreme) = &self.extreme => {
                extreme.store_if_updated(name, place, &identity)
            }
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

    fn whole_array(&self, draft: &mut Draft, id: VariableId) -> Option<String> {
        let variable = self.c_loop.unit.variable(id);
        let is_array = !variable.extents.is_empty();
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

    fn section(&self, draft: &mut Draft, id: VariableId, section: &Section) -> Option<String> {
        let c_loop = self.c_loop;
        let (variable, is_built_in) = (c_loop.unit.variable(id), c_loop.is_built_in(id));
        let uses = if is_built_in { Vec::new() } else { self.subscripted(&variable.name)? };
        self.make_room(draft, variable, section)?;
        let mut base = variable.name.to_string();
        // A section needs a pointer, so one takes the place of a container that is only subscripted.
        if !is_built_in {
            let first = format!("{base}[0]");
            base = draft.fresh_name(c_loop, &base, "data");
            let ty = type_of_copy(c_loop, self.reduction, &first);
            draft.prologue.push(format!("{ty} *{base} = &{first};"));
            draft.edits.extend(uses.into_iter().map(|span| Edit::replace(span, base.clone())));
        }
        let [first, count] = [&section.first, &section.count].map(|it| term::index(c_loop, it));
        Some(format!("{base}[{first}:{count}]"))
    }

    /// Makes sure that the section exists, and that a copy of it fits on a thread's stack.
    fn make_room(&self, draft: &mut Draft, variable: &Variable, section: &Section) -> Option<()> {
        let (c_loop, Section { first, count, trip_counts }) = (self.c_loop, section);
        let most = i128::from(draft.share_of_stack() / self.bytes);
        let known_count = if let Term::Int(count) = count { Some(*count) } else { None };
        let is_stable = term::is_stable(c_loop, first) && term::is_stable(c_loop, count);
        if !is_stable || !(1..=most).contains(&known_count.unwrap_or(1)) {
            return None;
        }
        for trips in trip_counts.iter().filter(|trips| *trips != count) {
            draft.require(term::at_most(c_loop, &Term::Int(1), trips), "there is work to do");
        }
        if known_count.is_none() {
            let least = term::at_most(c_loop, &Term::Int(1), count);
            let greatest = term::at_most(c_loop, count, &Term::Int(most));
            draft.test_size(format!("{least} && {greatest}"), &variable.name);
        }
        draft.stack_left -= known_count.unwrap_or(most) as u64 * self.bytes;
        Some(())
    }

    /// The places of a container's name in the accesses, if it is subscripted in all.
    fn subscripted(&self, container: &str) -> Option<Vec<Span>> {
        let mut uses = Vec::new();
        for access in access_spans(self.c_loop, self.reduction)? {
            let text = self.c_loop.source.slice(access);
            let used = occurrences(text, container).next().filter(|used| used.start == 0)?;
            text[used.end..].trim_ascii_start().starts_with(b"[").then_some(())?;
            uses.push(Span::new(access.start, access.start + used.end));
        }
        Some(uses)
    }

    fn atomically(&self, draft: &mut Draft) -> Result<(), Refusal> {
        let (c_loop, name) = (self.c_loop, &self.reduction.name);
        let accepted = |update: Span| {
            let statements = c_loop.form.atomic_updates.iter();
            let mut spans = statements.filter_map(|it| c_loop.editable(&it.statement).ok());
            spans.find(|statement| statement.encloses(update))
        };
        let updates = own_spans(self.c_loop, &self.reduction.updates);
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
