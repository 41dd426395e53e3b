//! Recognises the statements of a loop's body that swap two buffers, however they are spelled.

use std::ops::Range;

use looplens_ir::{Comparison, Effect, Expr, Loop, Name, Statement, ValueType};

use super::fragment::Fragment;
use crate::context::Context;
use crate::program::{Func, Var};
use crate::record::Event;
use crate::value::{Location, Root};

/// A pointer or a container that changes places with another.
pub struct SwappedBuffer {
    /// As the swap names it.
    pub name: Name,
    pub origin: Option<Var>,
    /// The pointer or the container itself.
    pub holder: Location,
    /// What holds its elements when the loop begins.
    pub array: Location,
}

pub struct BufferSwap {
    pub buffers: [SwappedBuffer; 2],
    /// The variables from outside the loop that the swap leaves something in.
    pub temporaries: Vec<Root>,
}

impl<'a> Context<'_, 'a> {
    /// What these statements of the body swap, if they do nothing else.
    pub fn as_swap(
        &mut self,
        func: Func,
        repeated: &'a Loop,
        positions: Range<usize>,
    ) -> Option<BufferSwap> {
        let mut fragment = Fragment::of(self, func, repeated)?;
        let statements = without_single_pass(&repeated.body[positions]);
        fragment.executor.statements(statements);
        let goes_on = fragment.executor.state.is_reachable
            && fragment.executor.pending_jumps().next().is_none();
        if !goes_on || !fragment.only_accesses_memory() {
            return None;
        }
        let events = fragment.executor.mode.take_events();
        let Statement::Effect(Effect::Exchanged(both), site) = statements.last()? else {
            return fragment.swapped_pointers(events);
        };
        events.iter().all(|it| site.span.encloses(it.at.site.span)).then_some(())?;
        let buffers = both.each_ref().map(|access| {
            let address = fragment.executor.locate(&access.place);
            let (holder, origin) = (address.location, address.origin);
            SwappedBuffer { name: access.text.clone(), origin, array: holder.clone(), holder }
        });
        Some(BufferSwap { buffers, temporaries: Vec::new() })
    }
}

impl Fragment<'_, '_, '_> {
    /// Looks among the pointers that were written for two that hold what the other held before.
    fn swapped_pointers(mut self, mut writes: Vec<Event>) -> Option<BufferSwap> {
        writes.retain(|event| event.writes);
        writes.iter().all(|write| matches!(write.ty, ValueType::Pointer(_))).then_some(())?;
        let after = self.held(&writes);
        self.executor.state = std::mem::take(&mut self.entry);
        let before = self.held(&writes);
        let pairs = (0..writes.len()).flat_map(|a| (0..a).map(move |b| [b, a]));
        let pair = pairs.into_iter().find(|&[a, b]| {
            before[a].is_some()
                && before[a] != before[b]
                && after[a] == before[b]
                && after[b] == before[a]
        })?;
        let [first, second] = pair.map(|at| {
            let (write, target) = (&writes[at], before[at].as_ref()?);
            target.last_index().filter(|index| index.is_zero())?;
            let name = match write.location.as_variable() {
                Some(var) => self.executor.cx.program.variable(var).name.clone(),
                None => write.text.clone(),
            };
            let array = target.prefix(target.steps.len() - 1);
            Some(SwappedBuffer {
                name,
                origin: write.origin,
                holder: write.location.clone(),
                array,
            })
        });
        let buffers = [first?, second?];
        let others = writes.iter().filter(|it| buffers.iter().all(|own| own.holder != it.location));
        let temporaries =
            others.map(|it| it.location.as_variable().map(|_| it.location.root.clone()));
        Some(BufferSwap { temporaries: temporaries.collect::<Option<_>>()?, buffers })
    }

    /// Where the pointer that each write changes points now.
    fn held(&mut self, writes: &[Event]) -> Vec<Option<Location>> {
        let value = |write: &Event| match write.location.as_variable() {
            Some(var) => self.executor.peek(var),
            None => self.executor.load(&write.location, &write.ty),
        };
        writes.iter().map(value).map(|value| value.target().cloned()).collect()
    }
}

/// The body of a macro's `do { ... } while (0)`, or else the statements themselves.
fn without_single_pass(statements: &[Statement]) -> &[Statement] {
    match statements {
        [Statement::Loop(once)]
            if once.test.is_empty()
                && matches!(&once.latch[..], [Statement::If { condition, .. }] if is_false(condition)) =>
        {
            &once.body
        }
        _ => statements,
    }
}

fn is_false(condition: &Expr) -> bool {
    match condition {
        Expr::Compare(Comparison::NotEqual, _, left, right) => {
            **left == Expr::Int(0) && **right == Expr::Int(0)
        }
        Expr::Convert(_, _, inner) => is_false(inner),
        other => *other == Expr::Int(0),
    }
}
