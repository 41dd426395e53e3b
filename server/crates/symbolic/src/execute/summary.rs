//! The cautious walk of a whole function, and the summary that stands for it in a call.

use std::rc::Rc;

use looplens_ir::{Call, LoopId, Name, ValueType};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Machine, NoteKind, State};
use crate::context::Context;
use crate::program::Func;
use crate::values::{Effort, Location, Meaning, Poly, Root, Step, Sym, Symbols, Value};

const MAX_TOUCHES: usize = 300;
/// A summary follows no more pointers, and no more steps, than these.
const MAX_POINTER_DEPTH: u32 = 3;
const MAX_STEPS: usize = 8;
const MAX_RECURSION_ROUNDS: u32 = 10;
/// The most functions that may be recursive through one another.
const MAX_CYCLE: usize = 32;
const MAX_CALL_DEPTH: usize = 64;

#[derive(Default)]
pub struct Walk {
    pub(super) summary: Summary,
    /// The state before each loop that was reached.
    pub(super) entries: FxHashMap<LoopId, State>,
    arguments: FxHashMap<*const Call, Vec<Value>>,
}

impl Walk {
    pub fn arguments(&self, call: &Call) -> Option<&[Value]> {
        self.arguments.get(&std::ptr::from_ref(call)).map(Vec::as_slice)
    }

    fn opaque(why: String) -> Self {
        let summary = Summary {
            notes: vec![NoteKind::Opaque(why.into())],
            keeps_pointers: true,
            ..Summary::default()
        };
        Self { summary, ..Self::default() }
    }
}

/// What a function may do that its caller can see, in terms of its parameters and of globals.
#[derive(Default)]
pub(super) struct Summary {
    pub touches: Vec<Touched>,
    pub notes: Vec<NoteKind>,
    /// It may store a pointer that it was given.
    pub keeps_pointers: bool,
    pub relocates: bool,
}

pub(super) struct Touched {
    /// Its indices are constants or open.
    pub pattern: Location,
    pub ty: ValueType,
    pub writes: bool,
    pub text: Name,
}

impl Summary {
    fn is_within(&self, other: &Summary) -> bool {
        let is_known = |mine: &Touched| {
            other.touches.iter().any(|theirs| {
                (&mine.pattern, &mine.ty, mine.writes)
                    == (&theirs.pattern, &theirs.ty, theirs.writes)
            })
        };
        self.touches.iter().all(is_known)
            && self.notes.iter().all(|note| other.notes.contains(note))
            && (self.keeps_pointers, self.relocates) == (other.keeps_pointers, other.relocates)
    }
}

impl Context<'_, '_> {
    pub fn walk(&mut self, func: Func) -> Rc<Walk> {
        if let Some(walk) = self.walks.get(&func) {
            return walk.clone();
        }
        let name = &self.program.function(func).name;
        if self.walk_depth >= MAX_CALL_DEPTH {
            return Rc::new(Walk::opaque(format!(
                "calls {name}() more than {MAX_CALL_DEPTH} calls deep"
            )));
        }
        self.walk_depth += 1;
        let cycle = self.calls.cycle_of(func);
        if cycle.is_empty() {
            self.walk_again(func, false);
        } else if let Err(why) = self.settle(name, &cycle) {
            let unknown = Rc::new(Walk::opaque(why));
            self.walks.extend(cycle.iter().map(|member| (*member, unknown.clone())));
            cycle.iter().for_each(|member| drop(self.walk_again(*member, true)));
        }
        self.walk_depth -= 1;
        self.walks[&func].clone()
    }

    /// Walks functions that call one another, from empty summaries, until none of those grows.
    fn settle(&mut self, name: &str, cycle: &[Func]) -> Result<(), String> {
        self.walks.extend(cycle.iter().map(|member| (*member, Rc::default())));
        for _ in (0..MAX_RECURSION_ROUNDS).take_while(|_| cycle.len() <= MAX_CYCLE) {
            let mut has_grown = false;
            for member in cycle.iter().rev() {
                let assumed = self.walks[member].clone();
                let walk = self.walk_again(*member, true);
                has_grown |= !walk.summary.is_within(&assumed.summary);
                if let Some(NoteKind::Opaque(why)) =
                    walk.summary.notes.iter().find(|it| matches!(it, NoteKind::Opaque(_)))
                {
                    return Err(why.to_string());
                }
            }
            if !has_grown {
                return Ok(());
            }
        }
        Err(format!("calls {name}(), whose recursion is not understood"))
    }

    fn walk_again(&mut self, func: Func, is_recursive: bool) -> Rc<Walk> {
        let walk = |cx: &mut Self| Rc::new(Machine::new(cx, func).walk(is_recursive));
        let (walk, _) = self.within(Effort::FUNCTION, walk);
        self.walks.insert(func, walk.clone());
        walk
    }

    /// The location in terms of what the function was given, or `None` if it is the function's own.
    fn pattern(
        &mut self,
        location: &Location,
        keeps_constants: bool,
        depth: u32,
    ) -> Option<Location> {
        let root = match &location.root {
            Root::Object(_, 0) => location.root.clone(),
            Root::View(viewed, ty) => {
                Root::View(Box::new(self.pattern(viewed, keeps_constants, depth)?), ty.clone())
            }
            Root::Target(pointer) => Root::Target(
                self.pointer_pattern(*pointer, keeps_constants, depth).unwrap_or(Sym::ANY),
            ),
            _ => return None,
        };
        let is_kept =
            |index: &Poly| index.is_zero() || keeps_constants && index.as_constant().is_some();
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

    fn pointer_pattern(&mut self, pointer: Sym, keeps_constants: bool, depth: u32) -> Option<Sym> {
        match self.symbols.meaning(pointer).clone() {
            Meaning::Entry(_) => Some(pointer),
            Meaning::Load(cell, 0) if depth < MAX_POINTER_DEPTH => {
                let cell = self.pattern(&cell, keeps_constants, depth + 1)?;
                let pattern = self.symbols.intern(Meaning::Load(cell, 0), Symbols::UNBOUNDED);
                self.pointer_types.insert(pattern, self.pointer_types[&pointer].clone());
                Some(pattern)
            }
            _ => None,
        }
    }
}

impl Machine<'_, '_, '_> {
    /// Runs `home` from its entry, with parameters about which nothing is known.
    pub(super) fn run_function(&mut self) {
        let function = self.cx.program.function(self.home);
        for id in &function.parameters {
            let var = self.var(*id);
            let mut entry = |range| self.cx.symbols.intern(Meaning::Entry(var), range);
            let value = match &self.cx.program.variable(var).ty {
                ValueType::Int(int) => Value::Int(entry(int.range()).into()),
                ValueType::Bool => Value::Int(entry((0, 1)).into()),
                ValueType::Pointer(_) => {
                    Value::pointer_to(Location::first(Root::Target(entry(Symbols::UNBOUNDED))))
                }
                ValueType::Float { .. } | ValueType::Whole => Value::Untracked,
            };
            self.declare(var, Some(value));
        }
        self.statements(function.body.as_deref().unwrap_or_default());
    }

    fn walk(mut self, is_recursive: bool) -> Walk {
        let function = self.cx.program.function(self.home);
        self.run_function();
        if self.is_exhausted() {
            return Walk::opaque(format!(
                "calls {}(), which is too large to analyse",
                function.name
            ));
        }
        Walk {
            summary: self.summary(is_recursive),
            entries: self.loop_entries,
            arguments: self.arguments,
        }
    }

    fn summary(&mut self, is_recursive: bool) -> Summary {
        let mut summary = Summary { relocates: !self.relocations.is_empty(), ..Summary::default() };
        for note in &self.notes {
            let kind = match &note.kind {
                NoteKind::ShortCircuit(_)
                | NoteKind::Unmeasured
                | NoteKind::Value(..)
                | NoteKind::Draw(_, Some(_)) => {
                    continue;
                }
                kind => kind,
            };
            summary.keeps_pointers |= matches!(kind, NoteKind::Opaque(_));
            if !summary.notes.iter().any(|known| {
                std::mem::discriminant(known) == std::mem::discriminant(kind)
                    && !matches!(kind, NoteKind::Assumes(_))
                    || known == kind
            }) {
                summary.notes.push(kind.clone());
            }
        }
        let keeps_constants = self.events.len() < MAX_TOUCHES && !is_recursive;
        let mut seen = FxHashSet::default();
        for event in &self.events {
            summary.keeps_pointers |=
                event.writes && matches!(event.ty, ValueType::Pointer(_) | ValueType::Whole);
            if let Some(pattern) = self.cx.pattern(&event.location, keeps_constants, 0)
                && seen.insert((pattern.clone(), event.ty.clone(), event.writes))
            {
                summary.touches.push(Touched {
                    pattern,
                    ty: event.ty.clone(),
                    writes: event.writes,
                    text: event.text.clone(),
                });
            }
        }
        if summary.touches.len() > MAX_TOUCHES {
            let name = &self.cx.program.function(self.home).name;
            return Walk::opaque(format!(
                "calls {name}(), which touches too much memory to follow"
            ))
            .summary;
        }
        summary
    }
}
