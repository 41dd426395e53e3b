//! What an iteration needs of a worker's stack, which may be smaller than the main thread's.

use looplens_ir::{Effect, Habit, Holding, Name, Node, Statement, Storage, ValueType};
use looplens_symbolic::program::{Func, Program};
use rustc_hash::{FxHashMap, FxHashSet};

use super::recursion::Recursion;
use crate::roles::Private;
use crate::safety::Risk;
use crate::traced::TracedLoop;

/// What a frame takes in a build without optimisation: for itself, and for each small variable.
const FRAME_BYTES: u64 = 512;
const SLOT_BYTES: u64 = 32;

/// A recursion that the serial program survives takes less: twice a main thread's stack. A bound
/// above this is as good as none.
pub(crate) const UNBOUNDED_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StackUse {
    /// The locals of an iteration and of all that it calls.
    pub declared_bytes: u64,
    /// The same for the values that a front end has measured, and for the copies of privates.
    pub(crate) held_bytes: u64,
    /// The largest value that is made only once.
    pub(crate) once_bytes: u64,
    /// What is largest among all those.
    pub largest: Name,
    /// The frames of the recursions whose depth has a bound.
    pub(crate) recursive_bytes: u64,
    /// A recursive function, or a value of a recursive type. One without a bound comes first.
    pub(crate) recursive: Option<Name>,
    pub(crate) is_unbounded: bool,
    /// An iteration may reach the loop again.
    pub(crate) is_reentered: bool,
    /// A local whose size is not known, such as an array of variable length.
    unsized_local: Option<Name>,
}

/// What one function, or the loop's body, keeps on the stack.
#[derive(Default)]
struct Frame {
    declared: u64,
    held: u64,
    once: u64,
    slots: u64,
    largest: (u64, Name),
    nested: Option<Name>,
    unsized_local: Option<Name>,
    /// A value is stated each time that it moves, so one line counts each size once.
    counted: FxHashSet<(u32, u64)>,
}

impl Frame {
    fn add(&mut self, program: &Program, func: Func, node: Node) {
        let (bytes, name) = match node {
            Node::Statement(Statement::Declare(id)) => {
                let local = program.unit(func.unit).variable(*id);
                let is_own = !local.is_reference && !matches!(local.storage, Storage::Static(_));
                if is_own && local.bytes.is_none() && local.ty == ValueType::Whole {
                    self.unsized_local = Some(local.name.clone());
                }
                let bytes = local.bytes.filter(|_| is_own).unwrap_or(0);
                (self.declared, self.slots) = (self.declared.saturating_add(bytes), self.slots + 1);
                (bytes, &local.name)
            }
            Node::Statement(Statement::Effect(Effect::Holds(name, holding), site)) => match holding
            {
                Holding::Bytes(bytes) if self.counted.insert((site.line, *bytes)) => {
                    self.held = self.held.saturating_add(*bytes);
                    (*bytes, name)
                }
                Holding::Bytes(_) => return,
                Holding::Once(bytes) => {
                    self.once = self.once.max(*bytes);
                    (*bytes, name)
                }
                Holding::Nested => return self.nested = Some(name.clone()),
            },
            _ => return,
        };
        if bytes > self.largest.0 {
            self.largest = (bytes, name.clone());
        }
    }

    /// Each large value is there twice, since a move is a copy.
    fn bytes(&self) -> u64 {
        self.held.saturating_mul(2).saturating_add(FRAME_BYTES + SLOT_BYTES * self.slots)
    }
}

/// Workers that get as much stack as the main thread can do what it did, unless the program has
/// given that thread more.
pub(super) fn risk(traced: &TracedLoop) -> Option<Risk> {
    traced.cx.program.habits().sign(Habit::SizesStack)?;
    let StackUse { recursive, is_unbounded, unsized_local, .. } = StackUse::of(traced, &[]);
    let recursion = recursive.filter(|_| is_unbounded).map(Risk::DeepRecursion);
    recursion.or(unsized_local.map(Risk::LargeValue))
}

impl StackUse {
    pub(crate) fn of(traced: &TracedLoop, privates: &[Private]) -> Self {
        let (program, home) = (traced.cx.program, traced.func);
        let reached = program.calls().reached_from(program, home, traced.ir_loop);
        let mut body = Frame::default();
        Node::walk_iteration(traced.ir_loop, &mut |node| body.add(program, home, node));
        for private in
            privates.iter().map(|it| program.unit(home.unit).variable(it.mention.variable))
        {
            let bytes = private.bytes.unwrap_or(0);
            body.held = body.held.saturating_add(bytes);
            body.largest = body.largest.max((bytes, private.name.clone()));
        }
        let frame_of = |func: Func| {
            let mut frame = Frame::default();
            Node::walk_block(program.body(func), &mut |node| frame.add(program, func, node));
            frame
        };
        let frames = FxHashMap::from_iter(reached.iter().map(|func| (*func, frame_of(*func))));
        let all = || [&body].into_iter().chain(reached.iter().map(|func| &frames[func]));
        let total = |part: fn(&Frame) -> u64| all().map(part).fold(0, u64::saturating_add);
        let nested = all().find_map(|frame| frame.nested.clone());
        let mut stack = Self {
            declared_bytes: total(|frame| frame.declared),
            held_bytes: total(|frame| frame.held),
            once_bytes: total(|frame| frame.once),
            largest: all().map(|it| &it.largest).max().map(|it| it.1.clone()).unwrap_or_default(),
            is_unbounded: nested.is_some(),
            recursive: nested,
            is_reentered: reached.contains(&home),
            unsized_local: all().find_map(|frame| frame.unsized_local.clone()),
            ..Self::default()
        };
        stack.add_recursions(traced, &reached, |func| frames[func].bytes());
        stack
    }

    fn add_recursions(
        &mut self,
        traced: &TracedLoop,
        reached: &[Func],
        size: impl Fn(&Func) -> u64,
    ) {
        let (program, mut done) = (traced.cx.program, FxHashSet::default());
        for func in reached {
            let cycle =
                if done.contains(func) { Vec::new() } else { program.calls().cycle_of(*func) };
            if cycle.is_empty() {
                continue;
            }
            let name = || Some(format!("{}()", program.function(*func).name).into());
            let round = cycle.iter().map(&size).fold(0, u64::saturating_add);
            let bytes =
                Recursion::new(traced, reached, &cycle).depth().map(|it| round.saturating_mul(it));
            let Some(bytes) = bytes.filter(|bytes| *bytes <= UNBOUNDED_BYTES) else {
                (self.is_unbounded, self.recursive) = (true, name());
                return;
            };
            self.recursive_bytes += bytes;
            self.recursive = self.recursive.take().or_else(name);
            done.extend(cycle);
        }
    }
}
