//! Evaluates what the library checks before it uses it, and notes the checks that may fail.

use looplens_ir::{Check, Limit};

use crate::execute::{Executor, Mode};
use crate::record::{CheckedRange, NoteKind, Throw};
use crate::value::Value;

impl<'a, M: Mode<'a>> Executor<'_, '_, 'a, M> {
    pub(super) fn checked(&mut self, check: &'a Check) -> Value {
        let value = self.evaluate(&check.value);
        if !self.cx.program.habits().may_catch() {
            return value;
        }
        let last = match &check.limit {
            Limit::Below(length) => Some(self.index(length).plus(-1)),
            Limit::Memory | Limit::Unknown => None,
        };
        let (scope, index) = (self.state.scope, value.as_int());
        let index = index.filter(|_| check.limit != Limit::Unknown).cloned();
        let holds = index.as_ref().is_some_and(|index| {
            self.cx.is_non_negative(scope, index)
                && last.as_ref().is_none_or(|last| self.cx.is_non_negative(scope, &(last - index)))
        });
        if !holds {
            let range = index.map(|index| CheckedRange { index, last, scope });
            let (call, is_for_size) = (check.text.clone(), check.limit == Limit::Memory);
            self.note(NoteKind::MayThrow(Box::new(Throw { call, is_for_size, range })), check.site);
        }
        value
    }
}
