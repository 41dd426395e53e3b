//! Recognises the statement of a loop's body that copies one whole array over another.

use std::ops::Range;

use looplens_ir::{Effect, Loop, Name, Statement};

use super::fragment::Fragment;
use crate::context::Context;
use crate::program::Func;
use crate::record::Event;
use crate::value::{Location, Poly};

pub struct ArrayCopy {
    /// The target, then the source, each as the statement names it.
    pub arrays: [(Name, Location); 2],
    /// The bytes that it copies, and those of one element. `None` if it copies all.
    pub bytes: Option<(Poly, i128)>,
    /// The reads that find the arrays and the size.
    pub reads: Vec<Event>,
}

impl<'a> Context<'_, 'a> {
    /// What these statements of the body copy, if they are one statement of the text that ends so.
    pub fn as_array_copy(
        &mut self,
        func: Func,
        repeated: &'a Loop,
        positions: Range<usize>,
    ) -> Option<ArrayCopy> {
        let statements = &repeated.body[positions];
        let last = statements.iter().rposition(|it| !matches!(it, Statement::Evaluate(_)))?;
        let Statement::Effect(Effect::Copied(copied), site) = &statements[last] else {
            return None;
        };
        let [_, part] = &repeated.parts[..] else { return None };
        (part.site.span.start == site.span.start).then_some(())?;
        let mut fragment = Fragment::of(self, func, repeated)?;
        let executor = &mut fragment.executor;
        let [to, from] = [&copied.to, &copied.from].map(|access| {
            let first = executor.locate(&access.place).location;
            first.last_index().filter(|index| index.is_zero())?;
            Some((access.text.clone(), first.prefix(first.steps.len() - 1)))
        });
        let bytes = match &copied.bytes {
            Some((all, one)) => {
                let all = executor.evaluate(all).as_int()?.clone();
                Some((
                    executor.cx.symbols.modulo(&all, 64),
                    executor.evaluate(one).as_int()?.as_constant()?,
                ))
            }
            None => None,
        };
        let reads = executor.mode.take_events();
        // Its operands may do nothing besides.
        executor.statements(statements);
        let is_own = |write: &Event| {
            let (_, to) = to.as_ref()?;
            let owner = to.prefix(to.steps.len() - usize::from(to.is_owned()));
            Some(owner.encloses(&write.location))
        };
        let is_plain =
            executor.mode.take_events().iter().all(|it| !it.writes || is_own(it) == Some(true))
                && fragment.only_accesses_memory();
        is_plain.then_some(ArrayCopy { arrays: [to?, from?], bytes, reads })
    }
}
