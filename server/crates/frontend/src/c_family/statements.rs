//! Lowers statements other than loops.

use looplens_ir::{
    BinaryOp, Block, Comparison, Effect, Expr, Jump, Place, Statement, Storage, ValueType,
};
use looplens_source::Span;
use rustc_hash::FxHashMap;
use tree_sitter::Node;

use super::emit::{At, Target, Val, deref};
use super::objects::Transfer;
use super::scope::Entity;
use super::syntax::{Syntax, descendants};
use super::types::Kind;
use super::{Lower, Lowerer, Unsupported, required, unsupported};

fn any_truth() -> Expr {
    Expr::Unknown(ValueType::Bool, Vec::new())
}

impl<'t> Lowerer<'t> {
    pub(super) fn statement(&mut self, node: Node<'t>) {
        if let Err(Unsupported(what)) = self
            .deeper(|lowerer| lowerer.with_pragmas(node, |lowerer| lowerer.statement_here(node)))
        {
            self.opaque(node, what);
        }
        let may_declare = node.kind() == "expression_statement"
            || !node.kind().ends_with("_statement") && !node.is_loop();
        if may_declare && node.has_error() {
            self.hide_declared(node);
        }
    }

    /// A statement that was not parsed may declare names, which then no longer mean the outer ones.
    fn hide_declared(&mut self, node: Node<'t>) {
        let end = node.parent().map_or(node.end_byte(), |parent| parent.end_byte());
        let (mut depth, mut is_initializer) = (0, false);
        for (span, token) in self.text.tokens(Span::new(node.start_byte(), end)) {
            let name = String::from_utf8_lossy(token);
            match token {
                b"(" | b"[" | b"{" => depth += 1,
                b")" | b"]" | b"}" => depth -= 1,
                b";" if span.end >= node.end_byte() => break,
                b"=" | b"," | b";" if depth <= 0 => is_initializer = token == b"=",
                _ if is_initializer || self.scope(self.current).names.contains_key(&*name) => {}
                _ => match self.lookup(&name) {
                    Some(Entity::Variable(..))
                        if span.start == node.start_byte() && !node.is_error() =>
                    {
                        break;
                    }
                    None | Some(Entity::Type(_) | Entity::Template(_) | Entity::Namespace(_)) => {}
                    Some(_) => self.bind(&name, Entity::Unknown),
                },
            }
        }
    }

    /// A statement in a scope of its own.
    pub(super) fn sub_block(&mut self, node: Option<Node<'t>>) -> Block {
        self.in_block_scope(|lowerer| {
            lowerer.block(|lowerer| node.into_iter().for_each(|node| lowerer.statement(node)))
        })
        .0
    }

    /// Writes statements whose locals and temporaries end with them.
    pub(super) fn scoped<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let (mut code, result) = self.in_block_scope(|lowerer| lowerer.block(run));
        self.out.append(&mut code);
        result
    }

    fn statement_here(&mut self, node: Node<'t>) -> Lower<()> {
        let at = At { site: self.site(node), text: Default::default() };
        // An error or a doubt between the parts of a statement belongs to none of them.
        let is_stray = |part: &Node| {
            part.is_error()
                || part.is_missing()
                || !part.is_named() && self.text.has_doubt(part.span())
        };
        if node.kind().ends_with("_statement")
            && node.kind() != "compound_statement"
            && node.all_parts().iter().any(is_stray)
        {
            self.check_text(node)?;
        }
        match node.kind() {
            "compound_statement" => self.scoped(|lowerer| {
                node.parts().into_iter().for_each(|part| lowerer.statement(part))
            }),
            "expression_statement" if self.misread_declaration(node).is_some() => {}
            "expression_statement" => {
                _ = self.guarded(node, |lowerer| {
                    node.named_child(0).map_or(Ok(()), |value| lowerer.discard(value))
                })
            }
            "if_statement" => self.scoped(|lowerer| lowerer.if_statement(node))?,
            "switch_statement" => self.scoped(|lowerer| lowerer.switch(node))?,
            "return_statement" => {
                let result =
                    self.guarded(node, |lowerer| lowerer.returned(node.named_child(0))).flatten();
                self.clean_up(0);
                self.jump(Jump::Return(result), &at);
            }
            "break_statement" | "continue_statement" => {
                let is_break = node.kind() == "break_statement";
                let Some(&Target { label, cleanups, .. }) =
                    self.frame.targets.iter().rfind(|target| is_break || target.is_loop)
                else {
                    return unsupported("has a syntax error");
                };
                self.clean_up(cleanups);
                self.jump(if is_break { Jump::Break(label) } else { Jump::Continue(label) }, &at);
            }
            "goto_statement" => self.goto(node, &at)?,
            "labeled_statement" | "attributed_statement" => {
                if node.kind() == "labeled_statement" {
                    self.out.push(Statement::Landing(at.site));
                }
                node.parts()
                    .pop()
                    .filter(|inner| inner.kind() != "statement_identifier")
                    .into_iter()
                    .for_each(|inner| self.statement(inner));
            }
            "throw_statement" => self.jump(Jump::Escape("throw".into()), &at),
            "try_statement" => self.try_statement(node)?,
            _ if node.is_loop() => self.scoped(|lowerer| lowerer.any_loop(node))?,
            _ if node.has_error() => return unsupported("has a syntax error"),
            "function_definition" => return unsupported("defines a nested function"),
            _ if self.any_declaration(node) => {}
            kind => {
                return unsupported(format!(
                    "has a construct that is not modelled ({})",
                    kind.replace('_', " ")
                ));
            }
        }
        Ok(())
    }

    /// The value in the parentheses of an `if`, a `while` or a `switch`, after what they declare.
    pub(super) fn tested(&mut self, clause: Node<'t>) -> Lower<Val> {
        if clause.kind() != "condition_clause" {
            return self.expression(clause);
        }
        clause
            .field("initializer")
            .and_then(|initializer| initializer.named_child(0))
            .into_iter()
            .for_each(|first| self.statement(first));
        let value = required(clause, "value")?;
        if value.kind() != "declaration" {
            return self.expression(value);
        }
        self.declaration(value);
        let name =
            descendants(required(value, "declarator")?).find(|name| name.kind() == "identifier");
        self.expression(name.unwrap_or(value))
    }

    pub(super) fn guarded_condition(&mut self, clause: Node<'t>) -> Expr {
        self.guarded(clause, |lowerer| {
            lowerer.tested(clause).and_then(|value| lowerer.truth(value))
        })
        .unwrap_or_else(any_truth)
    }

    fn if_statement(&mut self, node: Node<'t>) -> Lower<()> {
        let condition = self.guarded_condition(required(node, "condition")?);
        let then = self.sub_block(node.field("consequence"));
        // The `else` of a guarded fix is the original loop, kept on purpose.
        let is_fallback = matches!(then.last(), Some(Statement::Loop(first)) if first.directive.is_some())
            || then
                .iter()
                .any(|statement| matches!(statement, Statement::Effect(Effect::Region, _)))
            || self.tests_for_overlap(required(node, "condition")?);
        let outer = std::mem::replace(&mut self.frame.regions.is_fallback, is_fallback);
        let otherwise =
            self.sub_block(node.field("alternative").and_then(|clause| clause.named_child(0)));
        self.frame.regions.is_fallback = outer;
        self.out.push(Statement::If { condition, then, otherwise });
        Ok(())
    }

    /// A chain of tests if no case falls into the next; otherwise each case may or may not run.
    fn switch(&mut self, node: Node<'t>) -> Lower<()> {
        let (clause, cases) = (required(node, "condition")?, required(node, "body")?.parts());
        if cases.iter().any(|case| case.kind() != "case_statement") {
            return unsupported("has a switch that is not a list of cases");
        }
        let subject = self.guarded(clause, |lowerer| {
            let value = lowerer.tested(clause)?;
            let (value, ty) = lowerer.read(value)?;
            let value = lowerer.snapshot(value, &ty, &lowerer.at(clause));
            Ok((value, lowerer.value_type(&ty)))
        });
        let label = self.label();
        self.frame.targets.push(Target {
            label,
            is_loop: false,
            cleanups: self.frame.cleanups.len(),
        });
        let (mut arms, mut test, mut is_default) = (Vec::new(), Expr::Int(0), false);
        for (position, case) in cases.iter().enumerate() {
            let value = case.field("value");
            let equal = value
                .and_then(|value| self.constant_of(value))
                .filter(|value| (0..128).contains(value))
                .zip(subject.clone());
            let equal = equal.map_or_else(any_truth, |(value, (subject, ty))| {
                Expr::compare(Comparison::Equal, ty, subject, Expr::Int(value))
            });
            test = Expr::binary(BinaryOp::Or, ValueType::Bool, test, equal);
            is_default |= value.is_none();
            let statements: Vec<_> =
                case.parts().into_iter().filter(|part| Some(*part) != value).collect();
            if !statements.is_empty() || position + 1 == cases.len() {
                let (code, ()) = self.block(|lowerer| {
                    statements.into_iter().for_each(|statement| lowerer.statement(statement))
                });
                arms.push((
                    std::mem::replace(&mut test, Expr::Int(0)),
                    std::mem::take(&mut is_default),
                    code,
                ));
            }
        }
        self.frame.targets.pop();
        // A variable declared under one case is in scope under the next.
        let declarations = arms.iter_mut().flat_map(|(.., code)| {
            code.extract_if(.., |statement| matches!(statement, Statement::Declare(_)))
                .collect::<Vec<_>>()
        });
        let mut code: Block = declarations.collect();
        if arms
            .iter()
            .rev()
            .skip(1)
            .all(|(.., code)| matches!(code.last(), Some(Statement::Jump(..))))
        {
            let default = arms
                .iter()
                .position(|(_, is_default, _)| *is_default)
                .map(|position| arms.remove(position).2);
            for (condition, _, mut then) in arms {
                then.push(Statement::Jump(Jump::Break(label), self.site(node)));
                code.push(Statement::If { condition, then, otherwise: Block::new() });
            }
            code.extend(default.into_iter().flatten());
        } else {
            code.extend(arms.into_iter().map(|(.., then)| Statement::If {
                condition: any_truth(),
                then,
                otherwise: Block::new(),
            }));
        }
        self.out.push(Statement::Labelled(label, code));
        Ok(())
    }

    fn goto(&mut self, node: Node<'t>, at: &At) -> Lower<()> {
        let name = self.spelling(required(node, "label")?);
        let places = self.label_places.get_or_init(|| {
            let mut places = FxHashMap::<_, Vec<_>>::default();
            let labelled = descendants(self.root).filter(|it| it.kind() == "labeled_statement");
            for label in labelled.filter_map(|it| it.field("label")) {
                places.entry(self.spelling(label)).or_default().push(label.start_byte());
            }
            places
        });
        let holds_label = |outer: Node<'t>| {
            places.get(&name).into_iter().flatten().any(|at| outer.span().contains(*at))
        };
        let leaves_loop = std::iter::successors(node.parent(), Node::parent)
            .find(|outer| outer.is_loop())
            .is_some_and(|nearest| !holds_label(nearest));
        self.effect(Effect::Opaque("jumps with goto".into(), Vec::new()), at);
        self.jump(if leaves_loop { Jump::Escape("goto".into()) } else { Jump::Abort }, at);
        Ok(())
    }

    fn try_statement(&mut self, node: Node<'t>) -> Lower<()> {
        let (label, site) = (self.label(), self.site(node));
        let outer = std::mem::replace(&mut self.frame.in_try, true);
        let mut code = self.sub_block(node.field("body"));
        self.frame.in_try = outer;
        for handler in node.parts().into_iter().filter(|part| part.kind() == "catch_clause") {
            code.extend([
                Statement::Jump(Jump::Break(label), site),
                Statement::Landing(self.site(handler)),
            ]);
            self.in_block_scope(|lowerer| {
                let names = handler
                    .field("parameters")
                    .into_iter()
                    .flat_map(descendants)
                    .filter(|name| name.kind() == "identifier");
                names.for_each(|name| lowerer.bind(&lowerer.spelling(name), Entity::Unknown));
                code.append(&mut lowerer.sub_block(handler.field("body")));
            });
        }
        self.out.push(Statement::Labelled(label, code));
        Ok(())
    }

    /// What a `return` gives back as a scalar, if anything.
    fn returned(&mut self, node: Option<Node<'t>>) -> Lower<Option<Expr>> {
        let (Some(node), Some(decl)) = (node, self.frame.decl) else { return Ok(None) };
        let at = self.at(node);
        let value =
            (node.kind() != "initializer_list").then(|| self.expression(node)).transpose()?;
        if let Some(deduced) = value
            .as_ref()
            .filter(|_| self.decls[decl.0].result.is_deduced())
            .and_then(|value| self.deduce_auto(&self.decls[decl.0].result, value))
        {
            // A closure's copies belong to the call that made it.
            let is_closure = matches!(deduced.kind, Kind::Closure(_));
            self.decls[decl.0].result =
                if is_closure { Kind::Unknown("a returned lambda".into()).into() } else { deduced };
        }
        let ty = self.decls[decl.0].result.clone();
        if !self.decls[decl.0].returns_object() {
            let result = match value {
                _ if ty.kind == Kind::Void => return Ok(None),
                Some(value) if ty.is_reference() => self.bind_reference(ty.referent(), value)?,
                Some(value) => self.read_as(value, &ty)?,
                None => return unsupported("returns a list"),
            };
            return Ok(Some(if self.frame.cleanups.is_empty() {
                result
            } else {
                self.snapshot(result, &ty, &at)
            }));
        }
        let pointer = at.access(Place::Variable(self.result_parameter()), ValueType::POINTER);
        let result = at.place(deref(Expr::load(pointer)), ty.unqualified());
        match value {
            // A returned local is built in place or moved, and never copied.
            Some(value)
                if value.ty.kind == ty.kind
                    && matches!(value.place(), Ok(Place::Variable(id)) if self.unit.variable(id).storage == Storage::Automatic) =>
            {
                self.transfer(&result, Val { is_expiring: true, ..value }, Transfer::Bytes, 0)?;
            }
            Some(value) => self.initialize_from(&result, value)?,
            None => self.initialize(&result, Some(node))?,
        }
        Ok(None)
    }
}
