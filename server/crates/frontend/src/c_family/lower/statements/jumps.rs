//! Lowers `break`, `continue`, `return`, `goto` and exceptions.

use std::mem;

use looplens_ir::{Jump, Label, Statement, ValueType};

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::builder::{if_then, opaque_at};
use crate::c_family::lower::value::{Excerpt, any_value};
use crate::c_family::resolve::Entity;
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::unsupported::{Result, Unsupported};

/// Where a jump from the current statement can lead.
#[derive(Default)]
pub struct JumpTargets {
    targets: Vec<BreakTarget>,
    in_try: bool,
}

/// A statement that `break` or `continue` can lead out of.
struct BreakTarget {
    label: Label,
    kind: Breakable,
    /// How many objects awaited destruction outside it.
    cleanups: usize,
}

#[derive(PartialEq)]
pub enum Breakable {
    Loop,
    Switch,
}

impl JumpTargets {
    pub fn is_in_try(&self) -> bool {
        self.in_try
    }
}

impl<'t> Lowerer<'t> {
    /// Lowers the inside of a statement that `break` can leave.
    pub(super) fn within<T>(
        &mut self,
        label: Label,
        kind: Breakable,
        run: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.frame.jumps.targets.push(BreakTarget {
            label,
            kind,
            cleanups: self.frame.cleanups.count(),
        });
        let result = run(self);
        self.frame.jumps.targets.pop();
        result
    }

    pub(super) fn jump(&mut self, jump: Jump, node: CNode<'t>) {
        self.out.push(Statement::Jump(jump, self.file.site(node)));
    }

    pub(super) fn break_or_continue(&mut self, node: CNode<'t>) -> Result<()> {
        let is_break = node.is(BreakStatement);
        let target =
            self.frame.jumps.targets.iter().rfind(|it| is_break || it.kind == Breakable::Loop);
        let &BreakTarget { label, cleanups, .. } = target.ok_or_else(Unsupported::syntax_error)?;
        self.clean_up(cleanups);
        self.jump(if is_break { Jump::Break(label) } else { Jump::Continue(label) }, node);
        Ok(())
    }

    /// For code that is not lowered, and that `has` some of the keywords which leave a block.
    pub fn perhaps_jump(&mut self, node: CNode<'t>, has: impl Fn(&str) -> bool) {
        let targets = &self.frame.jumps.targets;
        let nearest_loop = targets.iter().rfind(|it| it.kind == Breakable::Loop);
        let jumps = [
            targets.last().filter(|_| has("break")).map(|it| Jump::Break(it.label)),
            nearest_loop.filter(|_| has("continue")).map(|it| Jump::Continue(it.label)),
            (self.symbols.function().is_some() && has("return")).then_some(Jump::Return(None)),
        ];
        for jump in jumps.into_iter().flatten() {
            let jump = Statement::Jump(jump, self.file.site(node));
            self.out.push(if_then(any_value(ValueType::Bool), vec![jump]));
        }
    }

    pub(super) fn return_statement(&mut self, node: CNode<'t>) {
        let result = self.or_opaque(node, |lowerer| lowerer.returned(node.first_part())).flatten();
        self.clean_up(0);
        self.jump(Jump::Return(result), node);
    }

    pub(super) fn goto(&mut self, node: CNode<'t>) -> Result<()> {
        let name = node.required("label")?.spelling();
        let nearest = node.ancestors().find(|outer| outer.is_loop());
        let leaves_loop = nearest.is_some_and(|nearest| !self.file.holds_label(nearest, &name));
        self.out.push(opaque_at(self.file.site(node), "jumps with goto"));
        self.jump(if leaves_loop { Jump::Escape("goto".into()) } else { Jump::Abort }, node);
        Ok(())
    }

    pub(super) fn try_statement(&mut self, node: CNode<'t>) {
        let (label, outer) = (self.out.label(), mem::replace(&mut self.frame.jumps.in_try, true));
        let mut code = self.sub_block(node.field("body"));
        self.frame.jumps.in_try = outer;
        for handler in node.parts().into_iter().filter(|part| part.is(CatchClause)) {
            code.push(Statement::Jump(Jump::Break(label), self.file.site(node)));
            code.push(Statement::Landing(self.file.site(handler)));
            self.in_block_scope(|lowerer| {
                let words = handler.field("parameters").into_iter().flat_map(CNode::descendants);
                for name in words.filter(|word| word.is(Identifier)) {
                    lowerer.symbols.bind(&name.spelling(), Entity::Unknown);
                }
                code.extend(lowerer.sub_block(handler.field("body")));
            });
        }
        self.out.push(Statement::Labelled(label, code));
    }

    /// An exception from the library leaves a loop only where the function is ready to catch it.
    pub fn may_throw(&mut self, at: &Excerpt) {
        if self.frame.jumps.in_try {
            let escape = Jump::Escape(format!("an exception from `{}`", at.text).into());
            self.out
                .push(if_then(any_value(ValueType::Bool), vec![Statement::Jump(escape, at.site)]));
        }
    }
}
