//! What is known of a function's local names, beside what the environment holds.

use looplens_ir::Place;
use rustc_hash::FxHashMap;

use crate::rust::lower::value::{Bindings, Lvalue, Val};
use crate::rust::syntax::Ast;

#[derive(Default)]
pub struct Locals<'a> {
    count: usize,
    accumulators: Vec<Place>,
    /// The function's own macros that name its variables, by node, with what is in scope there.
    macros: FxHashMap<usize, Bindings<'a>>,
}

impl<'a> Locals<'a> {
    pub fn bind(&mut self, bindings: &mut Bindings<'a>, name: &'a Ast, value: Val<'a>) {
        self.count += 1;
        bindings.push(self.count, name, value);
    }

    /// The serial number of the latest binding.
    pub fn last_serial(&self) -> usize {
        self.count
    }

    /// The parameters of a `fold`'s closure stand for these places themselves, and not for copies.
    pub fn set_accumulators(&mut self, accumulators: &[Lvalue]) {
        self.accumulators = accumulators.iter().map(|it| it.place.clone()).collect();
    }

    pub fn is_accumulator(&self, value: &Val) -> bool {
        matches!(value, Val::Place(at) if self.accumulators.contains(&at.place))
    }

    pub fn define_macro(&mut self, definition: &Ast, bindings: &Bindings<'a>) {
        if definition.any(&mut |part| part.names().any(|name| bindings.find(name).is_some())) {
            self.macros.insert(definition.key(), bindings.clone());
        }
    }

    /// What was in scope at the definition, if the macro names any of it.
    pub fn captured_by_macro(&self, definition: &Ast) -> Option<Bindings<'a>> {
        self.macros.get(&definition.key()).cloned()
    }
}
