//! `for`, `while` and `loop`, and the counted loop that every iterator becomes.

use std::rc::Rc;

use looplens_ir::syntax::Form;
use looplens_ir::{
    BinaryOp, Block, Comparison, Counter, Directive, Effect, Expr, Jump, Label, Loop, Place,
    Statement, Storage, ValueType, VariableId,
};

use super::Lowerer;
use super::adapter::chain_in;
use super::body_form::pattern_and_body;
use super::control::Target;
use super::form::Written;
use super::stream::{Flow, Stream, no_chain};
use super::value::{Location, Value};
use crate::rust::syntax::Node;
use crate::rust::types::{Kind, Ty};

/// What existed before a loop began.
pub(super) struct Opened {
    pub first_mention: usize,
    pub last_binding: usize,
}

impl<'a> Lowerer<'a> {
    fn new_loop(&mut self, node: &'a Node) -> (Loop, Opened) {
        let repeated = Loop {
            id: self.label(),
            site: self.site(node),
            setup: Block::new(),
            test: Block::new(),
            counter: None,
            body: Block::new(),
            latch: Block::new(),
            visible: Vec::new(),
            directive: None,
            in_region: self.pass.parallel_depth > 0,
            is_synthetic: true,
            parts: Vec::new(),
        };
        (
            repeated,
            Opened {
                first_mention: self.pass.mentions.len(),
                last_binding: self.pass.binding_count,
            },
        )
    }

    /// Builds a loop from `start` up to `end`, whose body is given the counter.
    fn counted(
        &mut self,
        (start, end, ty): (Expr, Expr, Ty),
        node: &'a Node,
        body: impl FnOnce(&mut Self, Expr, Label),
    ) -> (Loop, Opened) {
        let bound = self.settle(end, Ty::unknown(), node);
        let (mut repeated, opened) = self.new_loop(node);
        let first_variable = VariableId(self.unit.variables.len() as u32);
        let (setup, counter) = self.nested(|this| this.temporary(start, ty, node));
        self.unit.variables[first_variable.0 as usize].name = "the position".into();
        let variable = self.access(&counter);
        self.pass.open_loops.push((first_variable, opened.last_binding));
        let known = self.pass.counters.len();
        (repeated.body, ()) =
            self.nested(|this| body(this, Expr::load(variable.clone()), repeated.id));
        self.pass.counters.truncate(known);
        self.pass.open_loops.pop();
        repeated.setup = setup;
        let mut stops_early = false;
        looplens_ir::Node::walk_block(&repeated.body, &mut |part| {
            stops_early |= matches!(part, looplens_ir::Node::Statement(Statement::Effect(Effect::ShortCircuit(label), _)) if *label == repeated.id);
        });
        if stops_early {
            self.make_uncertain(&mut repeated, node);
        }
        let compared_as = variable.ty.clone();
        repeated.counter = Some(Counter {
            variable,
            comparison: Comparison::Less,
            compared_as,
            bound,
            step: Expr::Int(1),
        });
        (repeated, opened)
    }

    /// Builds the loop that gives each item of a stream to `body`.
    pub(super) fn over(
        &mut self,
        stream: &Rc<Stream<'a>>,
        node: &'a Node,
        body: impl FnOnce(&mut Self, Value<'a>, Label),
    ) -> (Loop, Opened) {
        let item_type = self.inference.resolve(&stream.item);
        let own_range = match &stream.flow {
            Flow::Range { start, end: Some(end), written_end } if item_type.is_int() => {
                // `0..=u8::MAX` ends, which a counter of that type would not.
                let is_narrow =
                    matches!(item_type.value_type(), ValueType::Int(int) if int.bits < 32);
                let ty = if is_narrow { Kind::Int("i64").into() } else { item_type.clone() };
                Some(((start.clone(), end.clone(), ty), written_end.clone()))
            }
            _ => None,
        };
        let positions = || {
            (Expr::Int(0), stream.count().unwrap_or_else(Expr::any_index), Kind::Int("i64").into())
        };
        let bounds = own_range.as_ref().map_or_else(positions, |(bounds, _)| bounds.clone());
        if stream.is_parallel {
            self.effect(Effect::Region, node);
        }
        let (mut repeated, opened) = self.counted(bounds, node, |this, counter, repeat| {
            this.pass.parallel_depth += usize::from(stream.is_parallel);
            let item = match own_range {
                Some((_, end)) => {
                    this.pass.counters.extend(end.map(|end| (counter.clone(), end)));
                    Value::Computed(counter, item_type)
                }
                None => this.item(stream, counter, repeat, node),
            };
            body(this, item, repeat);
            this.pass.parallel_depth -= usize::from(stream.is_parallel);
        });
        repeated.directive =
            stream.is_parallel.then(|| Directive { site: repeated.site, ..Directive::default() });
        (repeated, opened)
    }

    /// Says that an iteration may not run, so that no code around the loop counts on its writes.
    pub(super) fn make_uncertain(&mut self, repeated: &mut Loop, node: &'a Node) {
        let skip = Jump::Continue(repeated.id);
        let (test, ()) = self.nested(|this| this.unless(super::maybe(Vec::new()), skip, node));
        repeated.body.splice(..0, test);
    }

    /// Runs `body` any number of times.
    pub(super) fn repeat_hidden(&mut self, node: &'a Node, body: impl FnOnce(&mut Self)) {
        let bounds = (Expr::Int(0), Expr::any_index(), Kind::Int("i64").into());
        let (repeated, _) = self.counted(bounds, node, |this, _, _| body(this));
        self.emit_hidden(repeated);
    }

    pub(super) fn emit_hidden(&mut self, repeated: Loop) {
        self.emit(Statement::Loop(Box::new(Loop { directive: None, ..repeated })));
    }

    pub(super) fn emit_shown(
        &mut self,
        mut repeated: Loop,
        opened: &Opened,
        written: Written<'a, '_>,
    ) {
        if !self.frame.is_hidden && self.pass.shown.insert(written.node.span) && self.pass.is_later
        {
            let mut names = rustc_hash::FxHashSet::default();
            let unshadowed =
                self.frame.bindings.iter().filter(|binding| names.insert(binding.name.text()));
            repeated.visible.extend(unshadowed.filter_map(|binding| binding.variable()));
            repeated.is_synthetic = false;
            repeated.parts = written
                .body
                .and_then(pattern_and_body)
                .map_or_else(Vec::new, |(_, it)| self.body_parts(it));
            let form = self.form(written, opened);
            self.unit.syntax.add_loop(repeated.id, Form::Rust(Box::new(form)));
        }
        self.emit(Statement::Loop(Box::new(repeated)));
    }

    fn loop_body(&mut self, node: &'a Node, label: Label, result: Option<Location<'a>>) {
        let name = node.child("label").map(Node::text);
        self.frame.targets.push(Target { label, name, result, is_loop: true });
        if node.has_error && !node.field("body").is_some_and(|body| body.has_error) {
            self.opaque(format!("has a syntax error on line {}", node.line), node);
        }
        let value = self.optional(node.field("body"));
        self.discard(value, node);
        self.frame.targets.pop();
    }

    /// Puts the loop's site at its keyword, and makes the return of a `?` in it.
    fn close(&mut self, mut repeated: Loop, opened: &Opened, written: Written<'a, '_>) {
        let node = written.node;
        let keyword = ["for", "while", "loop"].into_iter().find_map(|keyword| node.child(keyword));
        if let Some(keyword) = keyword.filter(|_| repeated.site.verbatim) {
            (repeated.site.span.start, repeated.site.line) = (keyword.span.start, keyword.line);
        }
        self.emit_shown(repeated, opened, written);
        let is_outermost = !self.frame.targets.iter().any(|target| target.is_loop);
        if is_outermost && !super::body_form::in_own_code(node, "try_expression").is_empty() {
            self.may_leave(node);
        }
    }

    pub(super) fn for_loop(&mut self, node: &'a Node) -> Value<'a> {
        let source = node.field("value").unwrap_or(node);
        let value = self.optional(node.field("value"));
        let stream = self.stream_of(value, source);
        let (repeated, opened) = self.over(&stream, node, |this, item, repeat| {
            node.field("pattern").inspect(|pattern| drop(this.bind(pattern, item)));
            this.loop_body(node, repeat, None);
        });
        let chain = chain_in(&stream, source);
        self.close(
            repeated,
            &opened,
            Written { node, stream: Some(&stream), chain, terminal: None, body: Some(node) },
        );
        Value::unit()
    }

    pub(super) fn while_loop(&mut self, node: &'a Node) -> Value<'a> {
        let result = (node.kind == "loop_expression").then(|| self.slot(node, "loop"));
        let (mut repeated, opened) = self.new_loop(node);
        let id = repeated.id;
        self.effect(
            Effect::MayPanic(format!("the loop on line {} ends and", node.line).into()),
            node,
        );
        (repeated.body, (repeated.test, repeated.counter)) = self.nested(|this| {
            let first =
                this.variable("the position", Ty::usize().value_type(), Storage::Temporary, node);
            this.pass.open_loops.push((first, opened.last_binding));
            let condition = this.condition(node.field("condition"));
            let mut test = std::mem::take(&mut this.pass.block);
            this.loop_body(node, id, result.clone());
            this.pass.open_loops.pop();
            let counter = this.while_counter(&condition, node);
            if counter.is_none() && condition != Expr::Int(1) {
                test.extend(this.nested(|this| this.unless(condition, Jump::Break(id), node)).0);
            }
            (test, counter)
        });
        let chain = no_chain("rayon needs an iterator: write the loop as a `for` over a range");
        self.close(
            repeated,
            &opened,
            Written { node, stream: None, chain, terminal: None, body: None },
        );
        result.map_or_else(Value::unit, |result| self.filled(result))
    }

    /// For `while i < n { ...; i += 1; }`, takes the last statement away to be the step.
    fn while_counter(&mut self, condition: &Expr, node: &'a Node) -> Option<Counter> {
        let Expr::Compare(comparison, compared_as, left, bound) = condition else { return None };
        let Expr::Load(variable) = &**left else { return None };
        let Some(Statement::Assign { target, value, .. }) = self.pass.block.last() else {
            return None;
        };
        let Expr::Binary(BinaryOp::Add, ValueType::Int(int), old, step) = value else {
            return None;
        };
        let is_counted = matches!(target.place, Place::Variable(_))
            && target == &**variable
            && old == left
            && !int.wraps
            && matches!(**step, Expr::Int(1..))
            && matches!(comparison, Comparison::Less | Comparison::LessOrEqual)
            && !node.any(&mut |part| part.kind == "continue_expression");
        let counter = is_counted.then(|| Counter {
            variable: (**variable).clone(),
            comparison: *comparison,
            compared_as: compared_as.clone(),
            bound: (**bound).clone(),
            step: (**step).clone(),
        })?;
        self.pass.block.pop();
        Some(counter)
    }
}
