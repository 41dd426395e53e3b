//! Lowers `for`, `while` and `do`.

use looplens_ir::syntax::Form;
use looplens_ir::syntax::c_family::Header;
use looplens_ir::{Block, Jump, Label, Loop, Statement, VariableId};
use looplens_source::Span;

use super::counters::CounterSyntax;
use super::jumps::Breakable;
use crate::c_family::lower::Lowerer;
use crate::c_family::lower::builder::{bare_loop, jump_unless, opaque_at};
use crate::c_family::lower::unseen::unsettled_at;
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::Kind;
use crate::c_family::unsupported::Result;

impl<'t> Lowerer<'t> {
    pub(super) fn any_loop(&mut self, node: CNode<'t>) -> Result<()> {
        let mut lowered = bare_loop(self.out.label(), self.file.site(node));
        self.unseen.coverage.add_loop(lowered.id, node);
        lowered.visible = self.visible_variables(node);
        lowered.in_region = self.frame.regions.is_inside();
        let (pragma, header) = self.under_loop_pragma(|lowerer| match node.kind() {
            ForRangeLoop => lowerer.range_loop(node, &mut lowered),
            DoStatement => lowerer.do_loop(node, &mut lowered),
            _ => lowerer.tested_loop(node, &mut lowered),
        });
        if self.frame.is_broken {
            lowered.body.insert(0, opaque_at(lowered.site, "is in a function with a syntax error"));
        }
        let head = node.field("body").map(|body| Span::new(node.start_byte(), body.start_byte()));
        let in_head = || self.file.doubts.within(head?).next();
        if let Some(doubt) = self.file.doubts.on_entry(node).or_else(in_head) {
            lowered.body.insert(0, unsettled_at(lowered.site, doubt));
        }
        lowered.directive = pragma.map(|pragma| self.directive(pragma, &lowered));
        let form = self.loop_form(node, header?, &mut lowered)?;
        self.out.syntax().add_loop(lowered.id, Form::CFamily(Box::new(form)));
        self.out.push(Statement::Loop(Box::new(lowered)));
        Ok(())
    }

    /// The locals that a fix of the loop may name. An iterator is not a pointer that a guard could
    /// compare.
    fn visible_variables(&self, node: CNode<'t>) -> Vec<VariableId> {
        let mut locals = self.symbols.locals(|name| self.file.mentions(node, name));
        locals.retain(|(id, ty)| {
            !self.out.is_temporary(*id) && !matches!(ty.kind, Kind::Iterator(_))
        });
        locals.sort_unstable_by_key(|(id, _)| *id);
        locals.into_iter().map(|(id, _)| id).collect()
    }

    pub(super) fn loop_body(&mut self, id: Label, run: impl FnOnce(&mut Self)) -> Block {
        self.within(id, Breakable::Loop, |it| it.in_block_scope(|it| it.block(run))).0
    }

    fn break_unless(&mut self, clause: Option<CNode<'t>>, id: Label) {
        if let Some(clause) = clause {
            let condition = self.condition_or_opaque(clause);
            self.out.push(jump_unless(condition, Jump::Break(id), self.file.site(clause)));
        }
    }

    fn do_loop(&mut self, node: CNode<'t>, lowered: &mut Loop) -> Result<Header> {
        let (id, body, clause) = (lowered.id, node.required("body")?, node.required("condition")?);
        lowered.body = self.loop_body(id, |lowerer| lowerer.statement(body));
        lowered.latch = self.block(|lowerer| lowerer.break_unless(Some(clause), id)).0;
        Ok(Header::Uncounted)
    }

    /// `for` or `while`. A counter's test and step become the loop's `counter`, and no statements.
    fn tested_loop(&mut self, node: CNode<'t>, lowered: &mut Loop) -> Result<Header> {
        let (id, body, clause) = (lowered.id, node.required("body")?, node.field("condition"));
        (lowered.setup, ()) = self.collect(|lowerer| match node.field("initializer") {
            Some(first) if first.is(Declaration) => lowerer.statement(first),
            first => first.into_iter().for_each(|first| lowerer.expression_statement(first)),
        });
        let mut steps = node.field("update").map(CNode::comma_list).unwrap_or_default();
        // The last statement of a `while` may be its step.
        let last = body.last_part().filter(|last| {
            node.is(WhileStatement)
                && body.is(CompoundStatement)
                && last.is(ExpressionStatement)
                && !self.has_continue(body)
                && self.file.doubts.within(body.span()).next().is_none()
        });
        let counted = clause.and_then(|clause| self.counted(clause, &steps, last));
        let counted = counted.filter(|counted| self.set_counter(counted, lowered));
        if counted.is_none() {
            lowered.test = self.block(|lowerer| lowerer.break_unless(clause, id)).0;
        }
        let last = last.filter(|_| counted.as_ref().is_some_and(|it| it.step_in_test == 0));
        steps.retain(|step| counted.as_ref().is_none_or(|counted| counted.step != *step));
        lowered.body = self.loop_body(id, |lowerer| {
            lowerer.break_unless(counted.as_ref().and_then(|counted| counted.more), id);
            match last {
                Some(last) => lowerer.statements(body.parts().into_iter().filter(|it| *it != last)),
                None => lowerer.statement(body),
            }
        });
        lowered.latch =
            self.block(|it| steps.iter().for_each(|step| it.expression_statement(*step))).0;
        Ok(match counted.zip(lowered.counter.as_ref()) {
            Some((counted, counter)) => self.header_form(node, &counted, counter, &steps, last),
            None => Header::Uncounted,
        })
    }

    /// A fix moves what the header declares before the loop, where its clauses can name that.
    pub(super) fn make_setup_visible(&self, lowered: &mut Loop, counter: Option<VariableId>) {
        lowered.visible.extend(lowered.setup.iter().filter_map(|statement| match *statement {
            Statement::Declare(id) if Some(id) != counter && self.out.is_automatic(id) => Some(id),
            _ => None,
        }));
    }

    /// False if the counter's bound or step turns out not to be understood.
    fn set_counter(&mut self, counted: &CounterSyntax<'t>, lowered: &mut Loop) -> bool {
        let (test, Ok(counter)) = self.block(|lowerer| lowerer.counter(counted)) else {
            return false;
        };
        self.make_setup_visible(lowered, Some(counted.id));
        lowered.setup.extend(self.block(|lowerer| lowerer.first_step(counted, &counter)).0);
        (lowered.test, lowered.counter) = (test, Some(counter));
        true
    }
}
