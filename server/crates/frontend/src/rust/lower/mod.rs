//! Lowers function bodies by evaluating them over [`value::Val`]s.
//!
//! Closures, iterators and the references held in immutable bindings exist only here: each use of
//! one becomes an access to what it stands for. Any other reference is taken to own its target,
//! which the borrow checker makes true. Its source is read, and for `&mut` also written, at the
//! moment that it stops being followed. So no pointer in the IR is ever lost track of.
//!
//! `value`, `state` and `form` know nothing of [`Lowerer`]. The other modules are its methods,
//! which call one another as the constructs of the language nest.

mod call;
mod expr;
mod form;
mod function;
mod holdings;
mod iter;
mod lowerer;
mod memory;
mod state;
#[cfg(test)]
mod tests;
mod value;

use looplens_ir::{FunctionId, Unit};
use rustc_hash::FxHashSet;

use super::resolve::{ItemIndex, TypeResolver};
use super::syntax::Syntax;
use lowerer::Lowerer;

/// Lowers each function of the file, and those that the ones with a loop can reach.
pub fn lower_file<'a>(items: &'a ItemIndex<'a>, types: &'a TypeResolver<'a>, file: u32) -> Unit {
    let mut lowerer = Lowerer::new(items, types);
    let mut pending = Vec::new();
    for (id, function) in items.functions() {
        if items.is_written_in(function, file) && function.node.has(Syntax::Block) {
            let lowered = lowerer.lower_function(id, file);
            pending.extend(lowerer.notes.has_loops().then_some(lowered));
        }
    }
    let mut reached: FxHashSet<FunctionId> = pending.iter().copied().collect();
    while let Some(caller) = pending.pop() {
        if let Some(definition) = lowerer.ir.awaited_definition(caller) {
            lowerer.lower_function(definition, file);
        }
        pending.extend(lowerer.ir.callees(caller).into_iter().filter(|it| reached.insert(*it)));
    }
    lowerer.ir.finish()
}
