//! Makes a function's summary from its walk, and applies one at a call.
//!
//! ```c
//! void clear(struct Grid *g, int n) {
//!     for (int i = 0; i < n; i++) g->cells[i] = 0;
//!     g->count = 0;
//! }
//! ```
//!
//! The summary drops what is the function's own (`i`, `n`), and leaves open each index that is no
//! constant. It reads `g->cells`, and writes `g->cells[?]` and `g->count`. At `clear(&grids[k], 9)`
//! the argument takes the place of `g`, and a new unknown that of each `?`: the call reads
//! `grids[k].cells`, and may write `grids[k].cells[u]` and `grids[k].count`.

use std::mem::discriminant;

use looplens_ir::{Site, ValueType};
use rustc_hash::FxHashSet;

use super::{Executor, Mode};
use crate::program::Func;
use crate::record::{NoteKind, Summary, SummaryAccess};
use crate::value::{Address, Location, Meaning, Poly, Root, Step, Sym, Symbols, Value};

const MAX_ACCESSES: usize = 300;
/// A summary follows no more pointers, and no more steps, than these.
const MAX_POINTER_DEPTH: u32 = 3;
const MAX_STEPS: usize = 8;

/// `None` if there are too many different accesses. A summary that `must_converge` keeps no index
/// but 0, so that a recursion that moves along an array adds nothing new.
pub(super) fn summarise(
    symbols: &mut Symbols,
    accesses: Vec<SummaryAccess>,
    notes: Vec<NoteKind>,
    must_converge: bool,
) -> Option<Summary> {
    let mut summary = Summary::default();
    for mut kind in notes.into_iter().filter(concerns_caller) {
        // The range is in the function's own terms.
        if let NoteKind::MayThrow(throw) = &mut kind {
            throw.range = None;
        }
        summary.keeps_pointers |= matches!(kind, NoteKind::Opaque(_));
        // One of each kind is enough to refuse a loop, but each assumption must be stated.
        let is_repeat = |known: &NoteKind| match kind {
            NoteKind::Assumes(_) | NoteKind::MayThrow(_) => *known == kind,
            _ => discriminant(known) == discriminant(&kind),
        };
        if !summary.notes.iter().any(is_repeat) {
            summary.notes.push(kind);
        }
    }
    let keeps_constants = accesses.len() < MAX_ACCESSES && !must_converge;
    let (mut patterns, mut seen) = (Patterns { symbols, keeps_constants }, FxHashSet::default());
    for access in accesses {
        summary.keeps_pointers |=
            access.writes && matches!(access.ty, ValueType::Pointer(_) | ValueType::Whole);
        if let Some(location) = patterns.of(&access.location, 0)
            && seen.insert((location.clone(), access.ty.clone(), access.writes))
        {
            summary.accesses.push(SummaryAccess { location, ..access });
        }
    }
    (summary.accesses.len() <= MAX_ACCESSES).then_some(summary)
}

fn concerns_caller(kind: &NoteKind) -> bool {
    use NoteKind::{Draw, ShortCircuit, Unmeasured, Value};
    !matches!(kind, ShortCircuit(_) | Unmeasured | Value(..) | Draw(_, Some(_)))
}

/// Puts locations in terms of what a function was given.
struct Patterns<'s> {
    symbols: &'s mut Symbols,
    keeps_constants: bool,
}

impl Patterns<'_> {
    /// `None` if the location is the function's own. `depth` pointers have been followed so far.
    fn of(&mut self, location: &Location, depth: u32) -> Option<Location> {
        let root = match &location.root {
            Root::Object(_, 0) => location.root.clone(),
            Root::View(viewed, ty) => Root::View(Box::new(self.of(viewed, depth)?), ty.clone()),
            Root::Target(pointer) => {
                Root::Target(self.of_pointer(*pointer, depth).unwrap_or(Sym::ANY))
            }
            _ => return None,
        };
        let is_kept =
            |index: &Poly| index.is_zero() || self.keeps_constants && index.as_constant().is_some();
        let mut pattern = Location::whole(root);
        for step in location.steps.iter().take(MAX_STEPS) {
            let is_open = matches!(step, Step::Index(index) if !is_kept(index));
            pattern.push(if is_open { Step::Index(Sym::ANY.into()) } else { step.clone() });
        }
        if location.steps.len() > MAX_STEPS {
            pattern.push(Step::Part("the structure is recursive".into()));
        }
        Some(pattern)
    }

    fn of_pointer(&mut self, pointer: Sym, depth: u32) -> Option<Sym> {
        match self.symbols.meaning(pointer).clone() {
            Meaning::Entry(_) => Some(pointer),
            Meaning::Load(cell, 0) if depth < MAX_POINTER_DEPTH => {
                let cell = self.of(&cell, depth + 1)?;
                self.symbols.loaded_like(pointer, cell, 0)
            }
            _ => None,
        }
    }
}

impl<'a, M: Mode<'a>> Executor<'_, '_, 'a, M> {
    pub(super) fn apply_summary(
        &mut self,
        callee: Func,
        arguments: &[Value],
        site: Site,
        result_type: &ValueType,
    ) -> Value {
        tracing::trace!(
            callee = &*self.cx.program.function(callee).name,
            line = site.line,
            "a summary is applied"
        );
        let walk = self.cx.walk(callee);
        let Summary { accesses, notes, keeps_pointers, relocates } = &walk.summary;
        let returns_pointer = matches!(result_type, ValueType::Pointer(_));
        if *keeps_pointers || returns_pointer {
            arguments.iter().for_each(|argument| self.escape(argument));
        }
        // The summary speaks of memory as it was at the call, so all is located before anything is written.
        let addresses: Vec<Address> =
            accesses.iter().map(|it| self.instantiate(&it.location, callee, arguments)).collect();
        for (access, address) in accesses.iter().zip(addresses) {
            self.access_in_call(address, &access.ty, access.writes, &access.text, site);
        }
        for kind in notes.iter().cloned().chain([NoteKind::Unmeasured]) {
            self.note(kind, site);
        }
        if walk.summary.opaque_cause().is_some() {
            self.forget_reachable();
        } else if *relocates {
            for target in arguments.iter().filter_map(Value::target) {
                self.cx.escapes.add_older_storage(&target.root);
            }
            self.relocate(Location::anywhere());
        }
        if returns_pointer
            && !keeps_pointers
            && self.cx.program.unique_blocks().returns_new_block(callee)
        {
            return Value::pointer_to(self.allocate());
        }
        Value::Untracked
    }

    /// A location of the callee's summary, in the caller's terms.
    fn instantiate(&mut self, pattern: &Location, callee: Func, arguments: &[Value]) -> Address {
        let mut address: Address = match &pattern.root {
            Root::Object(var, _) => Location::whole(self.state.object(*var)).into(),
            Root::View(viewed, ty) => {
                let Address { location, origin } = self.instantiate(viewed, callee, arguments);
                Address {
                    location: Location::first(Root::View(Box::new(location), ty.clone())),
                    origin,
                }
            }
            Root::Target(pointer) => {
                let value = self.instantiate_pointer(*pointer, callee, arguments);
                self.as_address(value.unwrap_or(Value::Untracked))
            }
            root => Location::whole(root.clone()).into(),
        };
        let starts_at_pointer = matches!(pattern.root, Root::Target(_) | Root::View(..));
        for (position, step) in pattern.steps.iter().enumerate() {
            let Step::Index(index) = step else {
                address.location.push(step.clone());
                continue;
            };
            let index = index.as_constant().map_or_else(|| self.unknown_index(), Into::into);
            if position == 0 && starts_at_pointer {
                address.location.advance(&index);
            } else {
                address.location.push(Step::Index(index));
            }
        }
        address
    }

    fn instantiate_pointer(
        &mut self,
        pointer: Sym,
        callee: Func,
        arguments: &[Value],
    ) -> Option<Value> {
        match self.cx.symbols.meaning(pointer).clone() {
            Meaning::Entry(var) => {
                let parameters = &self.cx.program.function(callee).parameters;
                Some(arguments[parameters.iter().position(|id| *id == var.id)?].clone())
            }
            Meaning::Load(cell, _) => {
                let cell = self.instantiate(&cell, callee, arguments).location;
                let ty = ValueType::Pointer(self.cx.symbols.target_type(pointer)?.clone());
                Some(self.load(&cell, &ty))
            }
            _ => None,
        }
    }
}
