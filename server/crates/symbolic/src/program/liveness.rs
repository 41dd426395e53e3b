//! Which of a function's locals may be read after each of its loops.

use looplens_ir::{
    Access, Effect, Function, Jump, Label, Loop, LoopId, Node, Place, Statement, VariableId,
};
use rustc_hash::{FxHashMap, FxHashSet};

type Live = FxHashSet<VariableId>;

/// Speaks of uses by name only, and of a function without landings.
#[derive(Default)]
pub struct Liveness {
    after: FxHashMap<LoopId, Live>,
    at_break: FxHashMap<Label, Live>,
    at_continue: FxHashMap<Label, Live>,
    /// What a loop's iteration may read before writing it.
    exposed: FxHashMap<LoopId, Live>,
}

impl Liveness {
    pub fn of(function: &Function) -> Self {
        let mut liveness = Self::default();
        liveness.block(function.body.as_deref().unwrap_or_default(), &mut Live::default());
        liveness
    }

    pub fn is_live_after(&self, id: LoopId, variable: VariableId) -> bool {
        self.after.get(&id).is_none_or(|live| live.contains(&variable))
    }

    fn block(&mut self, block: &[Statement], live: &mut Live) {
        block.iter().rev().for_each(|statement| self.statement(statement, live));
    }

    fn statement(&mut self, statement: &Statement, live: &mut Live) {
        match statement {
            Statement::Declare(id) => {
                live.remove(id);
            }
            Statement::Assign {
                target: Access { place: Place::Variable(id), .. }, value, ..
            } => {
                live.remove(id);
                uses(Node::Expr(value), live);
            }
            Statement::If { condition, then, otherwise } => {
                let mut other = live.clone();
                self.block(then, live);
                self.block(otherwise, &mut other);
                live.extend(other);
                uses(Node::Expr(condition), live);
            }
            Statement::Loop(repeated) => self.repeat(repeated, live),
            Statement::Labelled(label, block) => {
                self.at_break.insert(*label, live.clone());
                self.block(block, live);
            }
            Statement::Synchronized(block) => self.block(block, live),
            Statement::Jump(Jump::Break(label), _) => {
                *live = self.at_break.get(label).cloned().unwrap_or_default()
            }
            Statement::Jump(Jump::Continue(label), _) => {
                *live = self.at_continue.get(label).cloned().unwrap_or_default()
            }
            Statement::Effect(Effect::Opaque(_, named), _) => live.extend(named),
            _ => uses(Node::Statement(statement), live),
        }
    }

    /// Two passes reach the fixed point. The first finds what an iteration exposes, and is kept so
    /// that a nest costs its depth squared at most.
    fn repeat(&mut self, repeated: &Loop, live: &mut Live) {
        self.after.insert(repeated.id, live.clone());
        if !self.exposed.contains_key(&repeated.id) {
            let mut exposed = Live::default();
            self.at_break.insert(repeated.id, Live::default());
            self.iteration(repeated, &mut exposed);
            self.exposed.insert(repeated.id, exposed);
        }
        self.at_break.insert(repeated.id, live.clone());
        live.extend(&self.exposed[&repeated.id]);
        let mut at_head = live.clone();
        self.iteration(repeated, &mut at_head);
        live.extend(at_head);
        self.block(&repeated.setup, live);
    }

    fn iteration(&mut self, repeated: &Loop, live: &mut Live) {
        let control = |live: &mut Live| {
            if let Some(counter) = &repeated.counter {
                live.extend(counter.variable.place.variable());
                uses(Node::Expr(&counter.step), live);
                uses(Node::Expr(&counter.bound), live);
            }
        };
        control(live);
        self.block(&repeated.latch, live);
        self.at_continue.insert(repeated.id, live.clone());
        self.block(&repeated.body, live);
        control(live);
        self.block(&repeated.test, live);
    }
}

fn uses(node: Node, live: &mut Live) {
    node.walk(&mut |node| {
        if let Node::Place(Place::Variable(id)) = node {
            live.insert(*id);
        }
    });
}
