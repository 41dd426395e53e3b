//! Lowers `break`, `continue`, `return`, `goto` and exceptions.

use std::mem;

use looplens_ir::{Block, Expr, Jump, Label, Node, Statement, ValueType};

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::builder::{if_then, opaque_at};
use crate::c_family::lower::value::{Excerpt, any_value};
use crate::c_family::models::exceptions::{Thrown, is_class};
use crate::c_family::resolve::Entity;
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::unsupported::{Result, Unsupported};

/// Where a jump from the current statement can lead.
#[derive(Default)]
pub struct JumpTargets {
    targets: Vec<BreakTarget>,
    /// The innermost `try`, if a jump can stand for an exception that it catches.
    handlers: Option<Handlers>,
}

/// Where the handlers of a `try` begin.
struct Handlers {
    label: Label,
    cleanups: usize,
    /// The library's classes that they catch.
    classes: Vec<String>,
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

    /// `throw x` runs `x` first. The library's exceptions only read what they are made from.
    pub(super) fn throw_statement(&mut self, node: CNode<'t>) {
        let thrown = node.first_part();
        let is_librarys = thrown.and_then(|it| it.field("function")).is_some_and(|class| {
            matches!(class.kind(), Identifier | QualifiedIdentifier)
                && matches!(self.resolver().resolve(class), Entity::Library(it) if is_class(&it))
        });
        let operands = thrown.and_then(|it| it.field("arguments")).filter(|_| is_librarys);
        for operand in operands.map_or(Vec::from_iter(thrown), CNode::parts) {
            self.or_opaque(operand, |lowerer| {
                let value = lowerer.expression(operand)?;
                lowerer.read_contents(&value)
            });
        }
        self.jump(Jump::Escape("throw".into()), node);
    }

    /// Where only the library's models throw, each jumps to the handlers. Otherwise control may
    /// land there from anywhere.
    pub(super) fn try_statement(&mut self, node: CNode<'t>) {
        let (done, label, site) = (self.out.label(), self.out.label(), self.file.site(node));
        let clauses = Vec::from_iter(node.parts().into_iter().filter(|it| it.is(CatchClause)));
        let classes = clauses.iter().filter_map(|it| self.caught_class(*it)).collect();
        // For a loop, an exception is a condition that a fix can test, and no exit.
        let body = node.field("body");
        let has_loop = body.into_iter().flat_map(CNode::descendants).any(|it| it.is_loop());
        let own = Handlers { label, cleanups: self.frame.cleanups.count(), classes };
        let outer = mem::replace(&mut self.frame.jumps.handlers, (!has_loop).then_some(own));
        let mut guarded = self.sub_block(body);
        self.frame.jumps.handlers = outer;
        let landing = (has_loop || may_throw(&guarded)).then_some(Statement::Landing(site));
        guarded.push(Statement::Jump(Jump::Break(done), site));
        let mut code =
            Vec::from_iter([Statement::Labelled(label, guarded)].into_iter().chain(landing));
        for (position, clause) in clauses.iter().enumerate() {
            let mut handler = self.handler(*clause);
            if position + 1 == clauses.len() {
                code.extend(handler);
            } else {
                handler.push(Statement::Jump(Jump::Break(done), site));
                code.push(if_then(any_value(ValueType::Bool), handler));
            }
        }
        self.out.push(Statement::Labelled(done, code));
    }

    fn handler(&mut self, clause: CNode<'t>) -> Block {
        self.in_block_scope(|lowerer| {
            let words = clause.field("parameters").into_iter().flat_map(CNode::descendants);
            for name in words.filter(|word| word.is(Identifier)) {
                lowerer.symbols.bind(&name.spelling(), Entity::Unknown);
            }
            lowerer.sub_block(clause.field("body"))
        })
    }

    /// The class of the library that a handler is for. `...` catches all that `exception` does.
    fn caught_class(&mut self, clause: CNode<'t>) -> Option<String> {
        let Some(parameter) = clause.field("parameters")?.first_part() else {
            return Some("exception".into());
        };
        let is_pointer = parameter.descendants().any(|it| it.kind_name() == "*");
        match self.resolver().resolve(parameter.field("type")?) {
            Entity::Library(name) if !is_pointer => Some(name),
            _ => None,
        }
    }

    /// Jumps to the handlers on some runs. False, and nothing is written, unless they catch all.
    pub fn perhaps_catch(&mut self, thrown: Thrown, at: &Excerpt) -> bool {
        let handlers = self.frame.jumps.handlers.as_ref();
        let Some(&Handlers { label, cleanups, .. }) =
            handlers.filter(|it| thrown.is_caught_by(&it.classes))
        else {
            return false;
        };
        let (code, ()) = self.collect(|lowerer| {
            lowerer.clean_up(cleanups);
            lowerer.out.jump(Jump::Break(label), at);
        });
        self.out.push(if_then(any_value(ValueType::Bool), code));
        true
    }
}

/// It does more than read, write and jump.
fn may_throw(code: &[Statement]) -> bool {
    let mut found = false;
    Node::walk_block(code, &mut |node| {
        found |= matches!(
            node,
            Node::Expr(Expr::Checked(_))
                | Node::Statement(
                    Statement::Call(_)
                        | Statement::Effect(..)
                        | Statement::Jump(Jump::Escape(_), _)
                )
        )
    });
    found
}
