//! `for`, `while` and `loop`, and the counted loop that every iterator becomes.

use looplens_ir::{
    BinaryOp, Block, Comparison, Counter, Directive, Effect, Expr, Jump, Label, Loop, Node, Place,
    Statement, Storage, ValueType,
};
use rustc_hash::FxHashSet;

use super::item::Drawing;
use crate::rust::lower::form::{FormReader, LoopStart, LoopText};
use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::state::OpenLoop;
use crate::rust::lower::value::{
    Iter, IterKind, JumpTarget, Lvalue, MADE_ELSEWHERE, Val, aggregate, maybe, no_chain,
};
use crate::rust::resolve::{Ty, TyKind};
use crate::rust::syntax::{Ast, Syntax, in_own_code};

/// A loop that is not emitted yet.
pub struct BuiltLoop {
    pub ir: Loop,
    start: LoopStart,
}

/// What a loop counts through.
struct LoopLimits {
    start: Expr,
    end: Expr,
    ty: Ty,
    is_parallel: bool,
}

impl LoopLimits {
    /// From 0 up to the count, if that is known.
    fn positions(count: Option<Expr>, is_parallel: bool) -> Self {
        let (end, ty) = (count.unwrap_or_else(Expr::any_index), TyKind::Int("i64").into());
        Self { start: Expr::Int(0), end, ty, is_parallel }
    }
}

impl<'a> Lowerer<'a> {
    fn new_loop(&mut self, node: &'a Ast) -> BuiltLoop {
        let ir = Loop {
            id: self.ir.label(),
            site: self.site(node),
            setup: Block::new(),
            test: Block::new(),
            counter: None,
            body: Block::new(),
            latch: Block::new(),
            visible: Vec::new(),
            directive: None,
            in_region: self.loops.is_in_parallel(),
            is_synthetic: true,
            parts: Vec::new(),
        };
        let (first_mention, last_binding) = (self.mentions.all().len(), self.locals.last_serial());
        BuiltLoop { ir, start: LoopStart { first_mention, last_binding } }
    }

    /// Builds a loop whose body is given the counter.
    fn counted(
        &mut self,
        LoopLimits { start, end, ty, is_parallel }: LoopLimits,
        node: &'a Ast,
        body: impl FnOnce(&mut Self, Expr, Label),
    ) -> BuiltLoop {
        let bound = self.settle(end, Ty::unknown(), node);
        let mut built = self.new_loop(node);
        let (label, last_binding) = (built.ir.id, built.start.last_binding);
        let (setup, position) = self.nested(|this| this.temporary(start, ty, node));
        let (counter, declared) = self.ir.newest_variable();
        declared.name = "the position".into();
        let variable = self.access(&position);
        self.loops.open(OpenLoop { counter, last_binding, is_parallel });
        (built.ir.body, ()) = self.nested(|this| body(this, Expr::load(variable.clone()), label));
        self.loops.close();
        if stops_early(&built.ir) {
            self.make_uncertain(&mut built, node);
        }
        let (comparison, compared_as, step) = (Comparison::Less, variable.ty.clone(), Expr::Int(1));
        built.ir.setup = setup;
        built.ir.counter = Some(Counter { variable, comparison, compared_as, bound, step });
        built.ir.directive =
            is_parallel.then(|| Directive { site: built.ir.site, ..Directive::default() });
        built
    }

    /// Builds the loop that gives each item of an iterator to `body`.
    pub fn loop_over(
        &mut self,
        iter: &Iter<'a>,
        node: &'a Ast,
        body: impl FnOnce(&mut Self, Val<'a>, Label),
    ) -> BuiltLoop {
        let (item, is_parallel) = (self.inference.resolve(&iter.item), iter.is_parallel);
        if is_parallel {
            self.effect(Effect::Region, node);
        }
        match &iter.kind {
            // The items of a range are the counter itself.
            IterKind::Range { start, end: Some(end), written_end } if item.is_int() => {
                // `0..=u8::MAX` ends, which a counter of that type would not.
                let is_narrow = matches!(item.value_type(), ValueType::Int(int) if int.bits < 32);
                let ty = if is_narrow { TyKind::Int("i64").into() } else { item.clone() };
                let counting =
                    LoopLimits { start: start.clone(), end: end.clone(), ty, is_parallel };
                self.counted(counting, node, |this, counter, label| {
                    if let Some(end) = written_end {
                        this.loops.add_bound(counter.clone(), end.clone());
                    }
                    body(this, Val::Computed(counter, item), label);
                })
            }
            _ => {
                let counting = LoopLimits::positions(iter.count(), is_parallel);
                self.counted(counting, node, |this, position, label| {
                    let item = this.item(iter, position, Drawing { label, node });
                    body(this, item, label);
                })
            }
        }
    }

    /// Says that an iteration may not run, so that no code around the loop counts on its writes.
    fn make_uncertain(&mut self, built: &mut BuiltLoop, node: &'a Ast) {
        let skip = Jump::Continue(built.ir.id);
        let (test, ()) = self.nested(|this| this.unless(maybe(Vec::new()), skip, node));
        built.ir.body.splice(..0, test);
    }

    /// Runs `body` any number of times.
    pub fn repeat_hidden(&mut self, node: &'a Ast, body: impl FnOnce(&mut Self)) {
        let built = self.counted(LoopLimits::positions(None, false), node, |this, _, _| body(this));
        self.emit(Statement::Loop(Box::new(built.ir)));
    }

    /// Reports a loop of which only the method that runs it is known.
    pub fn opaque_loop(&mut self, method: &str, node: &'a Ast) {
        let built = self.counted(LoopLimits::positions(None, false), node, |this, _, _| {
            this.opaque_call(method, Vec::new(), node);
        });
        let chain = no_chain(MADE_ELSEWHERE);
        self.emit_reported(built, LoopText { node, iter: None, chain, terminal: None, body: None });
    }

    /// Accounts for drawing any of the items.
    pub fn release_iter(&mut self, iter: &Iter<'a>, node: &'a Ast) -> (Expr, Ty) {
        if !matches!(iter.kind, IterKind::Range { .. }) {
            let mut built = self.loop_over(iter, node, |this, item, _| this.discard(item, node));
            self.make_uncertain(&mut built, node);
            self.emit(Statement::Loop(Box::new(Loop { directive: None, ..built.ir })));
        }
        (aggregate(Vec::new()), self.inference.resolve(&iter.ty(self.types)))
    }

    /// Emits a loop of the user's text. Its first copy gets a verdict, and a form for rewrites.
    pub fn emit_reported(&mut self, built: BuiltLoop, text: LoopText<'a, '_>) {
        let BuiltLoop { mut ir, start } = built;
        if !self.env.is_hidden && self.notes.add_loop(text.node.span) {
            // A form needs the types that later statements reveal.
            self.inference.ask_for_second_pass();
            ir.is_synthetic = self.inference.is_first_pass();
        }
        if !ir.is_synthetic {
            ir.body.splice(..0, self.nested(|this| this.note_rewriter(text.node)).0);
            let mut names = FxHashSet::default();
            let unshadowed = self.env.bindings.iter().filter(|it| names.insert(it.name.text()));
            ir.visible.extend(unshadowed.filter_map(|binding| binding.variable()));
            ir.parts = self.form_reader().body_parts(&text);
            let form = self.form_reader().form(text, start);
            self.ir.add_form(ir.id, form);
        }
        self.emit(Statement::Loop(Box::new(ir)));
    }

    pub fn form_reader(&self) -> FormReader<'a, '_> {
        let Self { items, types, inference, env, mentions, notes, .. } = self;
        FormReader { items, types, inference, env, mentions: mentions.all(), notes }
    }

    fn loop_body(&mut self, node: &'a Ast, label: Label, result: Option<Lvalue<'a>>) {
        let name = node.label();
        self.env.targets.push(JumpTarget { label, name, result, is_loop: true });
        if node.has_error && !node.field("body").is_some_and(|body| body.has_error) {
            self.syntax_error(node);
        }
        self.refuse_leftover(node);
        self.run(node.field("body"), node);
        self.env.targets.pop();
    }

    /// Puts the loop's site at its keyword, and makes the return of a `?` in it.
    fn close(&mut self, mut built: BuiltLoop, text: LoopText<'a, '_>) {
        let node = text.node;
        let keyword = ["for", "while", "loop"].into_iter().find_map(|keyword| node.token(keyword));
        if let Some(keyword) = keyword.filter(|_| built.ir.site.verbatim) {
            (built.ir.site.span.start, built.ir.site.line) = (keyword.span.start, keyword.line);
        }
        self.emit_reported(built, text);
        let is_outermost = !self.env.targets.iter().any(|target| target.is_loop);
        if is_outermost && !in_own_code(node, Syntax::TryExpr).is_empty() {
            self.may_leave(node);
        }
    }

    pub fn for_loop(&mut self, node: &'a Ast) -> Val<'a> {
        let source = node.field("value").unwrap_or(node);
        let value = self.optional(node.field("value"));
        let iter = self.iter_of(value, source);
        let built = self.loop_over(&iter, node, |this, item, repeat| {
            node.field("pattern").inspect(|pattern| drop(this.bind(pattern, item)));
            this.loop_body(node, repeat, None);
        });
        self.close(built, LoopText { body: Some(node), ..LoopText::over(node, &iter, source) });
        Val::unit()
    }

    pub fn while_loop(&mut self, node: &'a Ast) -> Val<'a> {
        let result = (node.kind == Syntax::LoopExpr).then(|| self.slot(node, "loop"));
        let mut built = self.new_loop(node);
        let (id, last_binding) = (built.ir.id, built.start.last_binding);
        let ends = format!("the loop on line {} ends and", node.line);
        self.effect(Effect::MayPanic(ends.into()), node);
        (built.ir.body, (built.ir.test, built.ir.counter)) = self.nested(|this| {
            let (ty, site) = (Ty::usize().value_type(), this.site(node));
            let counter = this.ir.add_variable("the position", ty, Storage::Temporary, site);
            this.loops.open(OpenLoop { counter, last_binding, is_parallel: false });
            let condition = this.condition(node.field("condition"));
            let mut test = this.ir.take_block();
            this.loop_body(node, id, result.clone());
            this.loops.close();
            let counter = this.while_counter(&condition, node);
            if counter.is_none() && condition != Expr::Int(1) {
                test.extend(this.nested(|this| this.unless(condition, Jump::Break(id), node)).0);
            }
            (test, counter)
        });
        let chain = no_chain("rayon needs an iterator: write the loop as a `for` over a range");
        self.close(built, LoopText { node, iter: None, chain, terminal: None, body: None });
        result.map_or_else(Val::unit, |result| self.slot_value(result))
    }

    /// For `while i < n { ...; i += 1; }`, takes the last statement away to be the step.
    fn while_counter(&mut self, condition: &Expr, node: &'a Ast) -> Option<Counter> {
        let Expr::Compare(comparison, compared_as, left, bound) = condition else { return None };
        let Expr::Load(variable) = &**left else { return None };
        let Statement::Assign { target, value, .. } = self.ir.block().last()? else { return None };
        let Expr::Binary(BinaryOp::Add, ValueType::Int(int), old, step) = value else {
            return None;
        };
        let is_counted = matches!(target.place, Place::Variable(_))
            && target == &**variable
            && old == left
            && !int.wraps
            && matches!(**step, Expr::Int(1..))
            && matches!(comparison, Comparison::Less | Comparison::LessOrEqual)
            && !node.contains(&[Syntax::ContinueExpr]);
        let counter = is_counted.then(|| Counter {
            variable: (**variable).clone(),
            comparison: *comparison,
            compared_as: compared_as.clone(),
            bound: (**bound).clone(),
            step: (**step).clone(),
        })?;
        self.ir.block().pop();
        Some(counter)
    }
}

/// Its body may end it, as a search does.
fn stops_early(repeated: &Loop) -> bool {
    let mut found = false;
    Node::walk_block(&repeated.body, &mut |part| {
        if let Node::Statement(Statement::Effect(Effect::ShortCircuit(label), _)) = part {
            found |= *label == repeated.id;
        }
    });
    found
}
