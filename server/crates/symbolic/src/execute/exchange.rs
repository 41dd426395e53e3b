//! Recognises the statements of a loop's body that swap two buffers, however they are spelled.

use std::ops::Range;

use looplens_ir::{Effect, Loop, Name, Statement, ValueType};

use super::{Event, Focus, Machine, State};
use crate::context::Context;
use crate::program::{Func, Var};
use crate::values::{Location, Root, Value};

/// A pointer or a container that changes places with another.
pub struct Buffer {
    /// As the swap names it.
    pub name: Name,
    pub origin: Option<Var>,
    /// The pointer or the container itself.
    pub holder: Location,
    /// What holds its elements when the loop begins.
    pub array: Location,
}

pub struct Exchange {
    pub buffers: [Buffer; 2],
    /// The variables from outside the loop that the swap leaves something in.
    pub temporaries: Vec<Root>,
}

impl<'c, 'p, 'a> Machine<'c, 'p, 'a> {
    /// What these statements of the body swap, if they do nothing else.
    pub fn exchange(
        cx: &'c mut Context<'p, 'a>,
        home: Func,
        subject: &'a Loop,
        positions: Range<usize>,
    ) -> Option<Exchange> {
        let (mut machine, entry) = Self::at_first_iteration(cx, home, subject)?;
        let statements = without_single_pass(&subject.body[positions]);
        machine.statements(statements);
        if !machine.notes.is_empty() || !machine.pending.is_empty() || !machine.state.is_reachable {
            return None;
        }
        match statements.last()? {
            Statement::Effect(Effect::Exchanged(both), site) => {
                let events = std::mem::take(&mut machine.events);
                events.iter().all(|it| site.span.encloses(it.place.site.span)).then_some(())?;
                let buffers = both.each_ref().map(|access| {
                    let address = machine.locate(&access.place);
                    let (holder, origin) = (address.location, address.origin);
                    Buffer { name: access.text.clone(), origin, array: holder.clone(), holder }
                });
                Some(Exchange { buffers, temporaries: Vec::new() })
            }
            _ => machine.exchanged_pointers(entry),
        }
    }

    /// A machine that is about to run a part of the loop's body, and the state before the loop.
    pub(super) fn at_first_iteration(
        cx: &'c mut Context<'p, 'a>,
        home: Func,
        subject: &'a Loop,
    ) -> Option<(Self, State)> {
        let entry = cx.walk(home).entries.get(&subject.id)?.clone();
        let mut machine = Self::new(cx, home);
        machine.state = entry.clone();
        machine.statements(&subject.setup);
        let start = machine.cx.symbols.tick();
        machine.focus = Some(Focus { subject, start, skipped: 0..0 });
        machine.events.clear();
        machine.phase = super::Phase::Body;
        Some((machine, entry))
    }

    fn exchanged_pointers(&mut self, entry: State) -> Option<Exchange> {
        let mut writes: Vec<Event> = std::mem::take(&mut self.events);
        writes.retain(|event| event.writes);
        writes.iter().all(|write| matches!(write.ty, ValueType::Pointer(_))).then_some(())?;
        let after = self.held(&writes);
        self.state = entry;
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
            let name = match write.location.root {
                Root::Object(var, _) if write.location.steps.is_empty() => {
                    self.cx.program.variable(var).name.clone()
                }
                _ => write.text.clone(),
            };
            let array = target.prefix(target.steps.len() - 1);
            Some(Buffer { name, origin: write.origin, holder: write.location.clone(), array })
        });
        let buffers = [first?, second?];
        let others = writes.iter().filter(|it| buffers.iter().all(|own| own.holder != it.location));
        let temporaries = others.map(|write| {
            let is_variable = matches!(write.location.root, Root::Object(..));
            (is_variable && write.location.steps.is_empty()).then(|| write.location.root.clone())
        });
        Some(Exchange { temporaries: temporaries.collect::<Option<_>>()?, buffers })
    }

    /// Where the pointer that each write changes points now.
    fn held(&mut self, writes: &[Event]) -> Vec<Option<Location>> {
        let value = |write: &Event| -> Value {
            match write.location.root {
                Root::Object(var, _) if write.location.steps.is_empty() => self.peek(var),
                _ => self.load(&write.location, &write.ty),
            }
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

fn is_false(condition: &looplens_ir::Expr) -> bool {
    use looplens_ir::{Comparison, Expr};
    match condition {
        Expr::Compare(Comparison::NotEqual, _, left, right) => {
            **left == Expr::Int(0) && **right == Expr::Int(0)
        }
        Expr::Convert(_, _, inner) => is_false(inner),
        other => *other == Expr::Int(0),
    }
}
