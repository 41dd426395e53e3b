//! Recognises the statement of a loop's body that copies one whole array over another.

use std::ops::Range;

use looplens_ir::{Effect, Loop, Name, Statement};

use super::{Event, Machine};
use crate::context::Context;
use crate::program::Func;
use crate::values::{Location, Poly};

pub struct WholeCopy {
    /// The target, then the source, each as the statement names it.
    pub arrays: [(Name, Location); 2],
    /// The bytes that it copies, and those of one element. `None` if it copies all.
    pub bytes: Option<(Poly, i128)>,
    /// The reads that find the arrays and the size.
    pub reads: Vec<Event>,
}

impl<'c, 'p, 'a> Machine<'c, 'p, 'a> {
    /// What these statements of the body copy, if they are one statement of the text that ends so.
    pub fn whole_copy(
        cx: &'c mut Context<'p, 'a>,
        home: Func,
        subject: &'a Loop,
        positions: Range<usize>,
    ) -> Option<WholeCopy> {
        let statements = &subject.body[positions];
        let last = statements.iter().rposition(|it| !matches!(it, Statement::Evaluate(_)))?;
        let Statement::Effect(Effect::Copied(copied), site) = &statements[last] else {
            return None;
        };
        let [_, part] = &subject.parts[..] else { return None };
        (part.site.span.start == site.span.start).then_some(())?;
        let (mut machine, _) = Self::at_first_iteration(cx, home, subject)?;
        let [to, from] = [&copied.to, &copied.from].map(|access| {
            let first = machine.locate(&access.place).location;
            first.last_index().filter(|index| index.is_zero())?;
            Some((access.text.clone(), first.prefix(first.steps.len() - 1)))
        });
        let bytes = match &copied.bytes {
            Some((all, one)) => {
                let all = machine.evaluate(all).as_int()?.clone();
                Some((
                    machine.cx.symbols.modulo(&all, 64),
                    machine.evaluate(one).as_int()?.as_constant()?,
                ))
            }
            None => None,
        };
        let reads = std::mem::take(&mut machine.events);
        // Its operands may do nothing besides.
        machine.statements(statements);
        let is_own = |write: &Event| {
            let (_, to) = to.as_ref()?;
            let owner = to.prefix(to.steps.len() - usize::from(to.is_owned()));
            Some(owner.encloses(&write.location))
        };
        let is_plain = machine.notes.is_empty()
            && machine.events.iter().all(|it| !it.writes || is_own(it) == Some(true));
        is_plain.then_some(WholeCopy { arrays: [to?, from?], bytes, reads })
    }
}
