//! Spells symbolic values in the user's own variables, as they stand just before the loop.
//!
//! After `int n = grid->size - 1`, the value `grid->size + 1` is spelled `n + 2`. A value that no
//! variable holds is read from its cell again, after guards that show that the cell exists.

use looplens_ir::{Name, Storage, ValueType};
use looplens_symbolic::{
    Event, Fact, Location, Meaning, Phase, Poly, Root, Step, Sym, VisibleVariable,
};

use super::TracedLoop;
use crate::list::push_new;
use crate::reason::SourceAccess;
use crate::term::{Guard, Term};

/// The guards that must hold before a term is safe to evaluate. `None` where there can be none.
pub(crate) type Prelude = Option<Vec<Guard>>;

impl TracedLoop<'_, '_, '_> {
    fn plain_names(&self) -> impl Iterator<Item = &VisibleVariable> {
        self.trace.visible.iter().filter(|named| !self.variable(named.var).is_reference)
    }

    pub fn term(&self, named: &VisibleVariable) -> Term {
        Term::variable(self.unit(), named.id)
    }

    pub fn name_int(&self, poly: &Poly, prelude: &mut Prelude) -> Option<Term> {
        if let Some(constant) = poly.as_constant() {
            return Some(Term::Int(constant));
        }
        if let Some(whole) = self.name_by_variable(poly) {
            return Some(whole);
        }
        let mut terms = poly.terms().to_vec();
        terms.sort_by_key(|(monomial, coefficient)| {
            (*coefficient < 0, std::cmp::Reverse(monomial.degree()))
        });
        let mut sum = (terms[0].1 < 0).then_some(Term::Int(poly.constant_term()));
        let constant = if sum.is_some() { 0 } else { poly.constant_term() };
        for (monomial, coefficient) in terms {
            let scale = (coefficient.abs() != 1).then_some(Some(Term::Int(coefficient.abs())));
            let factors =
                scale.into_iter().chain(monomial.factors().map(|sym| self.name_sym(sym, prelude)));
            let product = factors.reduce(|a, b| Some(Term::Multiply(a?.into(), b?.into())))??;
            sum = Some(match sum {
                Some(sum) if coefficient < 0 => Term::Subtract(sum.into(), product.into()),
                Some(sum) => Term::Add(sum.into(), product.into()),
                None => product,
            });
        }
        Some(sum?.plus(constant))
    }

    /// The value as one variable plus a constant.
    fn name_by_variable(&self, value: &Poly) -> Option<Term> {
        let gap_to = |named| Some((named, value.gap(self.int_value(named)?)?));
        let holders = self.plain_names().filter_map(gap_to);
        let (named, gap) =
            holders.min_by_key(|(named, gap)| (self.is_written(named), gap.abs()))?;
        Some(self.term(named).plus(gap))
    }

    /// Such a variable makes a poor name, as it means something else once the loop has begun.
    fn is_written(&self, named: &VisibleVariable) -> bool {
        self.trace.events.iter().any(|event| event.writes && event.location.root == named.object)
    }

    /// An integer variable's value, if the polynomial is that value and not just congruent to it.
    fn int_value<'n>(&self, named: &'n VisibleVariable) -> Option<&'n Poly> {
        let scope = self.trace.pass.inner;
        named.value.as_int().filter(|value| match self.variable(named.var).ty {
            ValueType::Int(ty) if ty.wraps && ty.signed => self.cx.fits(scope, value, ty.range()),
            ValueType::Int(ty) if ty.wraps => self.cx.is_non_negative(scope, value),
            _ => true,
        })
    }

    fn name_sym(&self, sym: Sym, prelude: &mut Prelude) -> Option<Term> {
        if let Some(whole) = self.name_by_variable(&sym.into()) {
            return Some(whole);
        }
        let mut both = |a, b| {
            Some((Box::new(self.name_int(a, prelude)?), Box::new(self.name_int(b, prelude)?)))
        };
        match self.cx.symbols.meaning(sym) {
            Meaning::Min(a, b) => both(a, b).map(|(a, b)| Term::Min(a, b)),
            Meaning::Max(a, b) => both(a, b).map(|(a, b)| Term::Max(a, b)),
            // Rounding down and rounding towards zero agree unless the dividend is negative.
            Meaning::Floor(a, b) | Meaning::Quotient(a, b)
                if b.as_constant().is_some_and(|b| b > 0) =>
            {
                let (dividend, divisor) = both(a, b)?;
                if matches!(self.cx.symbols.meaning(sym), Meaning::Floor(..))
                    && !self.cx.is_non_negative(self.trace.pass.inner, a)
                {
                    push_new(prelude.as_mut()?, Guard::AtMost(Term::Int(0), (*dividend).clone()));
                }
                Some(Term::Divide(dividend, divisor))
            }
            Meaning::Load(..) => self.name_load(sym, prelude),
            _ => None,
        }
    }

    /// The cell that a symbol was loaded from, if it still holds that value and is safe to read.
    fn name_load(&self, sym: Sym, prelude: &mut Prelude) -> Option<Term> {
        let Meaning::Load(cell, epoch) = self.cx.symbols.meaning(sym) else { return None };
        let reads: Vec<&Event> = self
            .trace
            .events
            .iter()
            .filter(|event| event.location == *cell && !event.writes)
            .collect();
        (self.cx.look_up(self.trace.before.memory, reads.first()?.memory(), |_, _| false).0
            == *epoch)
            .then_some(())?;
        self.make_sure_of(cell, &reads, prelude)?;
        self.name_place(cell, prelude)
    }

    /// Makes it safe to ask for the storage of the innermost container on the way to `location`.
    pub fn make_sure_of_owner(&self, location: &Location, prelude: &mut Prelude) -> Option<()> {
        let Some(owned) = location.steps.iter().rposition(|it| matches!(it, Step::Owned(_))) else {
            return Some(());
        };
        let container = location.prefix(owned);
        let uses = self.trace.events.iter().filter(|event| container.encloses(&event.location));
        self.make_sure_of(&container, &Vec::from_iter(uses), prelude)
    }

    /// Adds the guards under which the cell exists, as one of these accesses to it shows.
    fn make_sure_of(&self, cell: &Location, reads: &[&Event], prelude: &mut Prelude) -> Option<()> {
        let is_unconditional = |read: &&Event| {
            read.phase == Phase::Setup
                || read.scope <= self.trace.pass.inner && read.phase == Phase::Control
        };
        if !self.is_always_there(cell) && !reads.iter().any(is_unconditional) {
            let guards = reads.iter().find_map(|read| self.guards_to_reach(read))?;
            guards
                .into_iter()
                .try_for_each(|guard| prelude.as_mut().map(|prelude| push_new(prelude, guard)))?;
        }
        Some(())
    }

    /// The cell is a variable's field, or one of the object behind a reference.
    pub fn is_always_there(&self, cell: &Location) -> bool {
        matches!(cell.root, Root::Object(..)) && are_fields(&cell.steps)
            || self.trace.visible.iter().any(|named| self.is_field_behind(named, cell))
    }

    /// The variable is a reference, or a pointer that is never null, and fields alone lead on to the cell.
    pub fn is_field_behind(&self, named: &VisibleVariable, cell: &Location) -> bool {
        let variable = self.variable(named.var);
        let leads_there = |target: &Location| {
            target.encloses(cell) && are_fields(&cell.steps[target.steps.len()..])
        };
        (variable.is_reference || variable.is_never_null)
            && named.value.target().is_some_and(leads_there)
    }

    /// Tests under which the serial loop is sure to make this read.
    fn guards_to_reach(&self, read: &Event) -> Option<Vec<Guard>> {
        let mut guards = Vec::new();
        let mut facts: Vec<_> =
            self.cx.scopes.below(read.scope, self.trace.pass.outer).map(|(_, fact)| fact).collect();
        facts.reverse();
        for (position, fact) in facts.iter().enumerate() {
            let is_entered = || {
                facts[position + 1..]
                    .iter()
                    .take_while(|fact| !matches!(fact, Fact::Loop(_)))
                    .any(|fact| matches!(fact, Fact::Bound(_)))
            };
            match fact {
                Fact::Guard(_) => return None,
                Fact::Loop(iteration) if is_entered() => {
                    let last =
                        self.cx.loops[iteration].last.as_ref().filter(|last| !self.varies(last))?;
                    // The bound may itself need this read, so it is named without looking at memory.
                    if !self.cx.is_non_negative(self.trace.pass.outer, last) {
                        let needs_read = |sym| matches!(self.cx.symbols.meaning(sym), Meaning::Load(cell, _) if *cell == read.location);
                        (!last.syms().any(needs_read)).then_some(())?;
                        guards.push(Guard::AtMost(
                            Term::Int(1),
                            self.name_int(&last.plus(1), &mut None)?,
                        ));
                    }
                }
                _ => {}
            }
        }
        Some(guards)
    }

    pub fn name_place(&self, location: &Location, prelude: &mut Prelude) -> Option<Term> {
        for named in &self.trace.visible {
            let variable = self.term(named);
            match named.value.target() {
                Some(target) if target == location && self.variable(named.var).is_reference => {
                    return Some(variable);
                }
                Some(target) if target == location && !location.is_owned() => {
                    return Some(Term::Deref(variable.into()));
                }
                _ if location.steps.is_empty() && location.root == named.object => {
                    // A reference's own cell holds the address of what its name stands for.
                    let is_reference = self.variable(named.var).is_reference;
                    return Some(if is_reference {
                        Term::AddressOf(variable.into())
                    } else {
                        variable
                    });
                }
                _ => {}
            }
        }
        let (last, before) = location.steps.split_last()?;
        let parent = location.prefix(before.len());
        match last {
            Step::Field(field) => {
                let is_own =
                    self.cx.program.function(self.func).owner.as_ref() == Some(&field.owner);
                let is_nameable =
                    self.cx.program.can_name(field, self.func.unit, self.ir_loop.site);
                let public = field.public_spelling.clone().filter(|_| is_nameable);
                let spelling = if is_own { field.name.clone() } else { public? };
                Some(Term::Member(self.name_place(&parent, prelude)?.into(), spelling))
            }
            Step::Index(index) => {
                let (array, at) = self.name_array(&parent, prelude)?;
                let array =
                    if let Term::Data(container) = array { container } else { array.into() };
                Some(Term::Element(array, self.name_int(&(index - &at), prelude)?.into()))
            }
            Step::Owned(_) | Step::Part(_) => None,
        }
    }

    /// A pointer into the array, and the index that it points to.
    pub fn name_array(&self, array: &Location, prelude: &mut Prelude) -> Option<(Term, Poly)> {
        if let Some(Step::Owned(_)) = array.steps.last() {
            let container = self.name_place(&array.prefix(array.steps.len() - 1), prelude)?;
            return Some((Term::Data(container.into()), Poly::default()));
        }
        let mut first = array.clone();
        first.push(Step::Index(Poly::default()));
        let pointer = self.plain_names().find_map(|named| {
            Some((self.term(named), named.value.target()?.distance_from(&first)?))
        });
        pointer.or_else(|| {
            let term = match array.root {
                Root::Target(pointer) if array.steps.is_empty() => {
                    self.name_load(pointer, prelude)?
                }
                _ => self.name_place(array, prelude)?,
            };
            Some((term, Poly::default()))
        })
    }

    /// The array or variable of an access, as a message should call it.
    pub fn display_name(&self, event: &Event) -> Name {
        let origin = event
            .origin
            .map(|var| self.variable(var))
            .filter(|variable| !variable.is_never_null && variable.storage != Storage::Temporary);
        let base = event.text.split('[').next().unwrap_or_default();
        let base =
            base.trim_start_matches(['*', '(', '+', '-']).trim_end_matches(['+', '-']).trim();
        // An accessor such as `mesh.x(i)` stands for an array of its own, and `grid(i)` for `grid`.
        let is_path = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "_.->".contains(c));
        let base = match base.split_once('(') {
            Some((callee, rest)) if is_path(callee) && event.at.callee.is_none() => {
                match callee.rsplit_once('.') {
                    Some((object, "at" | "get" | "get_mut")) => object.to_owned(),
                    None if origin.is_some() => String::new(),
                    // A macro such as `AT(grid, i, j)`.
                    None if callee == callee.to_uppercase() && rest.matches(',').count() > 1 => {
                        rest.split(',').next().unwrap_or(rest).trim().to_owned()
                    }
                    _ => format!("{callee}()"),
                }
            }
            None => base.replace(')', "").trim_end_matches(['+', '-']).trim().to_owned(),
            _ => base.trim_end_matches([')', '+', '-']).trim().to_owned(),
        };
        match origin {
            Some(variable)
                if event.at.callee.is_some()
                    || !base.starts_with(&*variable.name)
                    || base.trim_end_matches("()").contains(['(', ' ']) =>
            {
                variable.name.clone()
            }
            _ => base.into(),
        }
    }

    pub fn source_access(&self, event: &Event) -> SourceAccess {
        let variable = self.display_name(event);
        SourceAccess { text: event.text.clone(), variable, at: event.at.clone() }
    }
}

fn are_fields(steps: &[Step]) -> bool {
    steps.iter().all(|step| matches!(step, Step::Field(_)))
}
