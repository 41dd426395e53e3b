//! Why no rayon call can stand in a loop's place.

use super::FormReader;
use crate::rust::lower::state::PathMention;
use crate::rust::lower::value::Iter;
use crate::rust::resolve::{AutoTrait, ThreadSafety, Ty};
use crate::rust::syntax::{Ast, Syntax, in_own_code, is_body_around};

impl<'a> FormReader<'a, '_> {
    pub fn is_constant_code(&self, node: &Ast) -> bool {
        let function = self.function();
        function.has_modifier("const")
            || function.ancestors_of(node).iter().any(|outer| outer.kind == Syntax::ConstBlock)
    }

    pub fn surrounding_obstacle(&self, node: &Ast) -> Option<&'static str> {
        // With the only `push` switched off, nothing would tell the type of a thread's own Vec.
        let is_switched = |(statement, attributes): (&Ast, Vec<&Ast>)| {
            statement.text().contains(".push(")
                && attributes.iter().any(|it| it.text().starts_with("cfg"))
        };
        let has_switched =
            |it: &Ast| it.kind == Syntax::Block && it.attributed().into_iter().any(is_switched);
        if node.any(&mut |it| has_switched(it)) {
            Some("a `cfg` attribute decides whether it pushes")
        } else if self.is_constant_code(node) {
            Some("it is const code, which cannot start threads")
        } else if self.items.is_no_std(self.env.scope.module) {
            Some("the crate is no_std, and rayon needs std")
        } else if self.items.edition() < 2018 {
            Some("the crate is of the 2015 edition: run `cargo fix --edition` first")
        } else if has_exit(node) {
            Some("a jump out of the loop never runs, but a closure cannot hold it. Remove it")
        } else if self.notes.static_muts.iter().any(|span| node.span.encloses(*span)) {
            Some("it uses a static mut, which the compiler cannot check between threads")
        } else {
            None
        }
    }

    /// The worst that is known about what the threads would share or hand over, and what that is.
    pub fn thread_safety(
        &self,
        mentions: &[&PathMention<'a>],
        iter: Option<&Iter<'a>>,
        handed: Option<Ty>,
    ) -> (ThreadSafety, String) {
        let mut worst = (ThreadSafety::Safe, String::new());
        let mut check = |ty: &Ty, marker, what: &dyn Fn() -> String| {
            let safety = self.types.thread_safety(&self.inference.resolve(ty), marker);
            if safety > worst.0 {
                worst = (safety, what());
            }
        };
        for mention in mentions {
            let name = || mention.node.summary();
            // A `move` closure takes no field from behind a pointer, but the pointer itself.
            let whole = mention.binding.value.ty(self.types, self.inference);
            let is_moved =
                || self.function().ancestors_of(mention.node).iter().any(|it| it.has_token("move"));
            if self.types.deref_type(&whole).is_some() && is_moved() {
                check(&whole, AutoTrait::Sync, &|| mention.binding.name.text().into());
            }
            match &mention.captured {
                _ if mention.mutates => check(&mention.ty, AutoTrait::Send, &name),
                captured => check(captured.as_ref().unwrap_or(&mention.ty), AutoTrait::Sync, &name),
            }
        }
        iter.inspect(|iter| {
            iter.any(&mut |stage| {
                check(&stage.item, AutoTrait::Send, &|| "an item".into());
                for part in &stage.beside {
                    check(part, AutoTrait::Send, &|| "an entry of the map".into());
                }
                false
            });
        });
        handed.inspect(|ty| check(ty, AutoTrait::Send, &|| "what the closure returns".into()));
        worst
    }
}

/// A `for` loop has a `break`, a `return` or the `continue` of an outer loop.
fn has_exit(repeated: &Ast) -> bool {
    let (Syntax::ForExpr, Some(body)) = (repeated.kind, repeated.field("body")) else {
        return false;
    };
    let leaves = |jump: &&Ast| {
        let is_target = |outer: &Ast| {
            jump.label().map_or(is_body_around(outer, jump), |it| outer.label() == Some(it))
        };
        let is_own_continue = jump.kind == Syntax::ContinueExpr && is_target(repeated);
        !is_own_continue && !body.ancestors_of(jump).into_iter().any(is_target)
    };
    let jumps = [Syntax::BreakExpr, Syntax::ContinueExpr].map(|kind| in_own_code(body, kind));
    jumps.concat().iter().any(leaves) || !in_own_code(body, Syntax::ReturnExpr).is_empty()
}
