//! Lowers loops.

use looplens_ir::syntax::Form;
use looplens_ir::syntax::c_family::Header;
use looplens_ir::{
    Block, Comparison, Counter, Effect, Expr, IntType, Jump, Label, Loop, Place, Site, Statement,
    Storage, ValueType, VariableId,
};
use tree_sitter::Node;

use super::emit::{At, Target, Val, deref};
use super::scope::Entity;
use super::syntax::{Syntax, comma_list, descendants};
use super::types::{Kind, LONG, Type};
use super::{Lower, Lowerer, required, unsupported};

pub(super) fn bare_loop(id: Label, site: Site) -> Loop {
    let (setup, test, body, latch) = Default::default();
    Loop {
        id,
        site,
        setup,
        test,
        counter: None,
        body,
        latch,
        visible: Vec::new(),
        directive: None,
        in_region: false,
        is_synthetic: false,
        parts: Vec::new(),
    }
}

impl<'t> Lowerer<'t> {
    /// A `continue` within the statement belongs to the loop around it.
    pub(super) fn has_continue(&self, body: Node<'t>) -> bool {
        let owner = |jump: Node| {
            std::iter::successors(jump.parent(), Node::parent)
                .find(|outer| outer.is_loop())
                .map(|found| found.id())
        };
        let is_own = |node: Node| node.kind() == "continue_statement" && owner(node) == owner(body);
        self.mentions(body, "continue") && descendants(body).any(is_own)
    }

    /// A `break`, `return` or `goto` leads out of the body, though it may never run.
    pub(super) fn has_exit(&self, body: Node<'t>) -> bool {
        let stays_inside = |jump: Node, ends_it: fn(&Node) -> bool| {
            let around = std::iter::successors(Some(jump), Node::parent);
            around.take_while(|outer| body.span().encloses(outer.span())).any(|it| ends_it(&it))
        };
        let is_exit = |node: Node| match node.kind() {
            "break_statement" => {
                !stays_inside(node, |it| it.is_loop() || it.kind() == "switch_statement")
            }
            "return_statement" => !stays_inside(node, |it| it.kind() == "lambda_expression"),
            kind => kind == "goto_statement",
        };
        ["break", "return", "goto"].iter().any(|word| self.mentions(body, word))
            && descendants(body).any(is_exit)
    }

    pub(super) fn any_loop(&mut self, node: Node<'t>) -> Lower<()> {
        let mut lowered = bare_loop(self.label(), self.site(node));
        self.loop_nodes.insert(lowered.id, node.id());
        lowered.visible = self.visible_variables(node);
        lowered.in_region = self.frame.regions.is_inside;
        let pragma = self.frame.regions.on_next_loop.take();
        let outer = self.frame.regions.enter_loop(pragma.is_some());
        let header = match node.kind() {
            "for_range_loop" => self.range_loop(node, &mut lowered),
            "do_statement" => self.do_loop(node, &mut lowered),
            _ => self.tested_loop(node, &mut lowered),
        };
        self.frame.regions.leave_loop(outer);
        if self.frame.is_broken {
            lowered.body.insert(
                0,
                Statement::Effect(
                    Effect::Opaque("is in a function with a syntax error".into(), Vec::new()),
                    lowered.site,
                ),
            );
        }
        lowered.directive = pragma.map(|pragma| self.directive(pragma, &lowered));
        let form = self.loop_form(node, header?, &mut lowered)?;
        self.unit.syntax.add_loop(lowered.id, Form::CFamily(Box::new(form)));
        self.out.push(Statement::Loop(Box::new(lowered)));
        Ok(())
    }

    fn loop_body(&mut self, id: Label, run: impl FnOnce(&mut Self)) -> Block {
        self.frame.targets.push(Target {
            label: id,
            is_loop: true,
            cleanups: self.frame.cleanups.len(),
        });
        let (body, ()) = self.in_block_scope(|lowerer| lowerer.block(run));
        self.frame.targets.pop();
        body
    }

    fn break_unless(&mut self, clause: Node<'t>, id: Label) {
        let condition = self.guarded_condition(clause);
        self.out.push(Statement::If {
            condition,
            then: Block::new(),
            otherwise: vec![Statement::Jump(Jump::Break(id), self.site(clause))],
        });
    }

    fn do_loop(&mut self, node: Node<'t>, lowered: &mut Loop) -> Lower<Header> {
        let (id, body, clause) =
            (lowered.id, required(node, "body")?, required(node, "condition")?);
        lowered.body = self.loop_body(id, |lowerer| lowerer.statement(body));
        lowered.latch = self.block(|lowerer| lowerer.break_unless(clause, id)).0;
        Ok(Header::Uncounted)
    }

    fn tested_loop(&mut self, node: Node<'t>, lowered: &mut Loop) -> Lower<Header> {
        let (id, body, clause) = (lowered.id, required(node, "body")?, node.field("condition"));
        let outer = std::mem::take(&mut self.out);
        match node.field("initializer") {
            Some(declaration) if declaration.kind() == "declaration" => self.statement(declaration),
            first => first
                .into_iter()
                .for_each(|first| _ = self.guarded(first, |lowerer| lowerer.discard(first))),
        }
        lowered.setup = std::mem::replace(&mut self.out, outer);
        let last = body.parts().pop().filter(|last| {
            node.kind() == "while_statement"
                && body.kind() == "compound_statement"
                && last.kind() == "expression_statement"
                && !self.has_continue(body)
        });
        let mut steps = node.field("update").map(comma_list).unwrap_or_default();
        let candidates = last
            .and_then(|last| last.named_child(0))
            .map_or_else(|| steps.clone(), |step| vec![step]);
        let counted = clause
            .filter(|clause| self.check_text(*clause).is_ok())
            .and_then(|clause| self.counted(clause, &candidates, last.map(|_| body)))
            .filter(|counted| !self.is_read_after_its_step(counted, &steps));
        let (test, counter) = self
            .block(|lowerer| counted.as_ref().and_then(|counted| lowerer.counter(counted).ok()));
        let counted = counted.filter(|_| counter.is_some());
        lowered.test = if counter.is_some() {
            test
        } else {
            self.block(|lowerer| {
                clause.into_iter().for_each(|clause| lowerer.break_unless(clause, id))
            })
            .0
        };
        let own = lowered.setup.iter().filter_map(|statement| {
            if let Statement::Declare(id) = statement { Some(*id) } else { None }
        });
        let is_other = |id: &VariableId| {
            counted.as_ref().is_some_and(|counted| counted.id != *id)
                && self.unit.variable(*id).storage == Storage::Automatic
        };
        lowered.visible.extend(own.filter(is_other));
        if let Some((counted, counter)) = counted.as_ref().zip(counter.as_ref()) {
            lowered.setup.extend(self.block(|lowerer| lowerer.first_step(counted, counter)).0);
        }
        lowered.counter = counter;
        let last = last.filter(|_| counted.as_ref().is_some_and(|it| it.step_in_test == 0));
        steps.retain(|step| counted.as_ref().is_none_or(|counted| counted.step != *step));
        lowered.body = self.loop_body(id, |lowerer| {
            counted
                .iter()
                .filter_map(|counted| counted.more)
                .for_each(|more| lowerer.break_unless(more, id));
            match last {
                Some(last) => body
                    .parts()
                    .into_iter()
                    .filter(|part| *part != last)
                    .for_each(|part| lowerer.statement(part)),
                None => lowerer.statement(body),
            }
        });
        lowered.latch = self
            .block(|lowerer| {
                steps
                    .iter()
                    .for_each(|step| _ = lowerer.guarded(*step, |lowerer| lowerer.discard(*step)))
            })
            .0;
        Ok(counted
            .map_or(Header::Uncounted, |counted| self.header_form(node, &counted, &steps, last)))
    }

    fn range_loop(&mut self, node: Node<'t>, lowered: &mut Loop) -> Lower<Header> {
        let (range, declarator, body) =
            (required(node, "right")?, required(node, "declarator")?, required(node, "body")?);
        let at = self.at(range);
        let outer = std::mem::take(&mut self.out);
        node.field("initializer")
            .and_then(|first| first.named_child(0))
            .into_iter()
            .for_each(|first| self.statement(first));
        let items = self.guarded(range, |lowerer| {
            let value = if range.kind() == "initializer_list" {
                lowerer.listed_numbers(range)?
            } else {
                lowerer.expression(range)?
            };
            let pointer = value.ty.clone().pointer();
            let address = lowerer.snapshot(Expr::address_of(value.place()?), &pointer, &at);
            lowerer.items(at.place(deref(address), value.ty))
        });
        let (counter, index) = self.hidden_counter(
            items.as_ref().map_or_else(Expr::any_index, |(_, count)| count.clone()),
            &at,
        );
        lowered.setup = std::mem::replace(&mut self.out, outer);
        let is_random_access =
            items.as_ref().is_some_and(|(items, _)| !matches!(items.ty.kind, Kind::Table(..)));
        lowered.counter = Some(counter).filter(|_| is_random_access);
        lowered.body = self.loop_body(lowered.id, |lowerer| {
            let item = lowerer.guarded(range, |lowerer| match items {
                Some((items, _)) if items.ty.target().is_some() => {
                    lowerer.subscript(items, at.value(index, LONG), &at)
                }
                Some((items, _)) => lowerer.element(&items, index, &at),
                None => {
                    unsupported(format!("walks over {}, whose type is not understood", at.text))
                }
            });
            let base = lowerer.base_type(node);
            let declared = lowerer.declarator(base, Some(declarator));
            lowerer.local_variable(declarator, declared, item);
            lowerer.statement(body);
        });
        Ok(if node.field("initializer").is_none() {
            Header::Range { range: at.site }
        } else {
            Header::Uncounted
        })
    }

    /// `{-1, 0, 1}` as an array.
    fn listed_numbers(&mut self, list: Node<'t>) -> Lower<Val> {
        let items = self.arguments(list, |_, _| None)?;
        let Some(first) = items.first().filter(|first| first.ty.is_arithmetic()) else {
            return unsupported("walks over a list of objects");
        };
        let ty = Type::from(Kind::Array(first.ty.unqualified().into(), Some(items.len() as u64)));
        let array = self.temporary_object(&ty, &self.at(list));
        for (index, item) in (0..).zip(items) {
            let element = self.element(&array, Expr::Int(index), &array.at)?;
            self.initialize_from(&element, item)?;
        }
        Ok(array)
    }

    /// Something to index, and the number of its items.
    fn items(&mut self, range: Val) -> Lower<(Val, Expr)> {
        let at = range.at.clone();
        if self.is_span(&range.ty) {
            return self.extent(&range);
        }
        if let Kind::Class(class) = range.ty.kind {
            let mut end = |name| match self.member(self.classes[class.0].scope, name) {
                Some(Entity::Functions(decls))
                    if let Some(choice) = self.choose(&decls, Some(&range), &[], &[])? =>
                {
                    let result =
                        self.invoke(choice.decl, Some(range.clone()), false, Vec::new(), &at)?;
                    self.read(result)
                }
                _ => unsupported(format!("walks over {}, whose type is not understood", at.text)),
            };
            let ((first, ty), (last, _)) = (end("begin")?, end("end")?);
            return Ok((
                at.value(first.clone(), ty),
                Expr::Distance(Box::new(last), Box::new(first)),
            ));
        }
        let length = self.length(&range)?;
        Ok((range, self.read(length)?.0))
    }

    /// A temporary that runs from 0 up to `count`, and its value.
    fn hidden_counter(&mut self, count: Expr, at: &At) -> (Counter, Expr) {
        let ty = ValueType::Int(IntType::INDEX);
        let bound = self.snapshot(count, &LONG.into(), at);
        let variable = at.access(Place::Variable(self.temporary(&LONG.into(), at)), ty.clone());
        self.store(variable.place.clone(), ty.clone(), Expr::Int(0), at);
        (
            Counter {
                variable: variable.clone(),
                comparison: Comparison::Less,
                compared_as: ty,
                bound,
                step: Expr::Int(1),
            },
            Expr::load(variable),
        )
    }

    /// A loop that the library runs, which gets no verdict of its own.
    pub(super) fn repeat(
        &mut self,
        count: Expr,
        at: &At,
        each: impl FnOnce(&mut Self, Expr) -> Lower<()>,
    ) -> Lower<()> {
        let (setup, (counter, index)) = self.block(|lowerer| lowerer.hidden_counter(count, at));
        let (body, result) = self.block(|lowerer| each(lowerer, index));
        let lowered = Loop {
            setup,
            counter: Some(counter),
            body,
            is_synthetic: true,
            ..bare_loop(self.label(), at.site)
        };
        self.out.push(Statement::Loop(Box::new(lowered)));
        result
    }
}
