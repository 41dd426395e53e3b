//! Lowers function bodies by evaluating them over [`value::Value`]s.
//!
//! Closures, iterators and the references held in immutable bindings exist only here: each use of one
//! becomes an access to what it stands for. Any other reference is taken to own its target, which
//! the borrow checker makes true. Its source is read, and for `&mut` also written, at the moment
//! that it stops being followed. So no pointer in the IR is ever lost track of.

mod adapter;
mod body_form;
mod call;
mod closure;
mod control;
mod expr;
mod fold;
mod foreign;
mod form;
mod function;
mod loops;
mod macros;
mod memory;
mod method;
mod operator;
mod path;
mod pattern;
mod projection;
mod rules;
mod statement;
mod stream;
mod terminal;
mod uses;
mod value;

pub(super) use adapter::link;

use std::hash::BuildHasher;
use std::rc::Rc;

use looplens_ir::{
    Aliasing, Block, Effect, Expr, FunctionId, Label, Site, Statement, Storage, Unit, ValueType,
    Variable, VariableId,
};
use looplens_source::Span;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::infer::Inference;
use super::items::{FnId, Items};
use super::syntax::Node;
use super::types::{Class, Kind, Ty};
use super::written::Scope;
use control::Target;
use pattern::Bindings;
use uses::Mention;

pub(super) fn lower_file<'a>(items: &'a Items<'a>, subject: u32, edition: u32) -> Unit {
    let unit =
        Unit { files: items.files.clone(), aliasing: Aliasing::Exclusive, ..Unit::default() };
    let mut lowerer = Lowerer {
        items,
        subject,
        edition,
        unit,
        function_ids: FxHashMap::default(),
        definitions: Vec::new(),
        statics: FxHashMap::default(),
        labels: 0,
        inference: Inference::default(),
        pass: Pass::default(),
        frame: Frame::of(0, Scope::of(0)),
    };
    let mut pending = Vec::new();
    for (id, function) in items.functions.iter().enumerate() {
        if items.is_written_in(function, subject) && function.node.has("block") {
            let lowered = lowerer.lower_function(id);
            pending.extend((!lowerer.pass.shown.is_empty()).then_some(lowered));
        }
    }
    // Only what a function with a loop can reach has a bearing on a verdict.
    let mut reached: FxHashSet<FunctionId> = pending.iter().copied().collect();
    while let Some(caller) = pending.pop() {
        if lowerer.unit.function(caller).body.is_none() {
            lowerer.lower_function(lowerer.definitions[caller.0 as usize]);
        }
        let body = lowerer.unit.function(caller).body.as_deref().unwrap_or_default();
        looplens_ir::Node::walk_block(body, &mut |node| {
            if let looplens_ir::Node::Statement(Statement::Call(call)) = node {
                pending.extend(reached.insert(call.callee).then_some(call.callee));
            }
        });
    }
    debug_assert_eq!(looplens_ir::verify(&lowerer.unit), Ok(()));
    lowerer.unit
}

struct Lowerer<'a> {
    items: &'a Items<'a>,
    /// The file whose loops get a form.
    subject: u32,
    edition: u32,
    unit: Unit,
    function_ids: FxHashMap<FnId, FunctionId>,
    /// By the functions of the unit.
    definitions: Vec<FnId>,
    statics: FxHashMap<usize, VariableId>,
    labels: u32,
    inference: Inference,
    pass: Pass<'a>,
    frame: Frame<'a>,
}

/// The state of one attempt at a function.
#[derive(Default)]
struct Pass<'a> {
    block: Block,
    mentions: Vec<Mention<'a>>,
    binding_count: usize,
    /// Counts the statements so far that can change a variable of the user's.
    mutations: usize,
    /// The loops that have a form already.
    shown: FxHashSet<Span>,
    /// For each loop that is open, its counter, which is the first variable made in it, and the last binding before it.
    open_loops: Vec<(VariableId, usize)>,
    /// The first pass only finds types, such as those that other crates' functions must return.
    is_later: bool,
    has_open_result: bool,
    /// The counters of the open loops, each with its bound.
    counters: Vec<(Expr, Expr)>,
    /// The state of the `fold` being lowered, which its closure's names stand for directly.
    fold_states: Vec<looplens_ir::Place>,
    /// The bounds of ranges that are constants, by node.
    constants: FxHashMap<usize, i128>,
    /// Where each `static mut` is named.
    static_muts: Vec<Span>,
    /// The function's own macros that name its variables, by node, with what is in scope there.
    local_macros: FxHashMap<usize, pattern::Bindings<'a>>,
    parallel_depth: usize,
    /// The calls and constants being expanded in place.
    expanding: Vec<usize>,
    expansion_count: usize,
    expanded_bytes: usize,
}

/// The text being lowered, which changes when a closure or a function is expanded in place.
#[derive(Clone)]
struct Frame<'a> {
    function: FnId,
    scope: Rc<Scope<'a>>,
    bindings: Bindings<'a>,
    /// The call that stands for all of an expanded function's text.
    call_site: Option<Site>,
    /// The loops here have their form elsewhere.
    is_hidden: bool,
    /// Tells the inference variables of one expansion from those of another.
    context: u64,
    result: Ty,
    /// Where `return` leads, if not out of the function.
    exit: Option<Target<'a>>,
    targets: Vec<Target<'a>>,
    fragments: Option<Rc<rules::Fragments<'a>>>,
}

impl<'a> Frame<'a> {
    fn of(function: FnId, scope: Scope<'a>) -> Self {
        Self {
            function,
            scope: Rc::new(scope),
            bindings: Bindings::default(),
            call_site: None,
            is_hidden: false,
            context: 0,
            result: Ty::unknown(),
            exit: None,
            targets: Vec::new(),
            fragments: None,
        }
    }
}

impl<'a> Lowerer<'a> {
    fn site(&self, node: &Node) -> Site {
        let file = self.items.modules[self.frame.scope.module].file;
        let (span, verbatim) = (node.made_by.unwrap_or(node.span), node.made_by.is_none());
        let own = Site { file, line: node.line, span, verbatim };
        self.frame.call_site.unwrap_or(own)
    }

    fn emit(&mut self, statement: Statement) {
        self.pass.block.push(statement);
    }

    fn effect(&mut self, effect: Effect, node: &Node) {
        self.emit(Statement::Effect(effect, self.site(node)));
    }

    /// `what` completes "unknown: ...".
    fn opaque(&mut self, what: String, node: &'a Node) -> value::Value<'a> {
        let mut named = Vec::new();
        node.walk(&mut |part| {
            named
                .extend(part.names().filter_map(|name| self.frame.bindings.find(name)?.variable()));
        });
        self.pass.mutations += 1;
        self.effect(Effect::Opaque(what.into(), named), node);
        value::Value::unknown(self.fresh(node, "result", Class::Any))
    }

    /// `condition` completes "independent if ...".
    fn assume(&mut self, condition: String, node: &Node) {
        self.effect(Effect::Assumes(condition.into()), node);
    }

    fn may_panic(&mut self, node: &Node) {
        let is_noted =
            |statement: &Statement| matches!(statement, Statement::Effect(Effect::MayPanic(_), _));
        let in_model = self.items.is_library(self.frame.scope.module);
        if !in_model && !self.pass.block.iter().rev().take(32).any(is_noted) {
            self.effect(Effect::MayPanic(node.summary().into()), node);
        }
    }

    /// Collects the statements that `lower` emits, and forgets the names that it binds.
    fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let outer = std::mem::take(&mut self.pass.block);
        let bindings = self.frame.bindings.clone();
        let result = lower(self);
        self.frame.bindings = bindings;
        (std::mem::replace(&mut self.pass.block, outer), result)
    }

    fn when(&mut self, condition: Expr, lower: impl FnOnce(&mut Self)) {
        let (then, ()) = self.nested(lower);
        self.emit(Statement::If { condition, then, otherwise: Vec::new() });
    }

    fn within<T>(&mut self, frame: Frame<'a>, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frame, frame);
        let result = lower(self);
        self.frame = outer;
        result
    }

    fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    fn variable(&mut self, name: &str, ty: ValueType, storage: Storage, at: &Node) -> VariableId {
        let site = self.site(at);
        self.unit.add_variable(Variable { name: name.into(), site, ty, ..Variable::new(storage) })
    }

    fn context_of(&self, node: &Node, role: &str) -> u64 {
        FxBuildHasher.hash_one((self.frame.context, node.key(), role))
    }

    /// The inference variable of a node, as far as it is solved.
    fn fresh(&self, node: &Node, role: &str, class: Class) -> Ty {
        self.inference.resolve(&Kind::Infer(self.context_of(node, role), class).into())
    }

    fn written_type(&self, node: Option<&'a Node>) -> Ty {
        self.inference.resolve(&self.items.ty(node, &self.frame.scope))
    }

    fn is_named(&self, ty: &Ty, name: &str) -> bool {
        self.items.standard_name(ty) == Some(name)
    }
}

/// A condition about which nothing is known but what it reads.
fn maybe(operands: Vec<Expr>) -> Expr {
    Expr::Unknown(ValueType::Bool, operands)
}

/// A statement that is as true when it is made outside the branch that it belongs to.
fn is_remark(statement: &Statement) -> bool {
    matches!(statement, Statement::Effect(Effect::MayPanic(_) | Effect::Observe(..), _))
}
