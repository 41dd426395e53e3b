//! Checks the rules that the analysis takes for granted, so that a front end's slip shows where it was made.

use std::collections::HashSet;

use crate::expr::Place;
use crate::ids::{Label, Name, VariableId};
use crate::loops::Loop;
use crate::statement::{Call, Effect, Jump, Statement};
use crate::types::ValueType;
use crate::unit::{Function, Storage, Unit};
use crate::visit::Node;

/// A rule of the IR that a function breaks.
#[derive(Debug, PartialEq, Eq)]
pub struct Violation {
    pub function: Name,
    pub rule: Rule,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Rule {
    /// Every variable that is named is in [`Unit::variables`].
    VariableExists(VariableId),
    /// A local or a temporary is a parameter, or is declared. A closure names those of other functions.
    LocalIsDeclared(Name),
    /// Every callee is in [`Unit::functions`].
    CalleeExists,
    /// A call's result goes to a temporary.
    ResultIsTemporary(Name),
    /// No two loops or blocks of a unit share a label.
    LabelIsUnique(Label),
    /// A `break` is within its loop or block, and a `continue` or a short circuit within its loop.
    JumpIsWithinTarget(Label),
    /// A counter is an integer or a pointer.
    CounterIsTracked(Name),
    /// A part of a loop's body needs only parts before it.
    PartsAreInOrder,
}

/// Gives all the violations in the unit.
pub fn verify(unit: &Unit) -> Result<(), Vec<Violation>> {
    let (labels, targets, broken) = Default::default();
    let mut verifier = Verifier { unit, declared: declared(unit), labels, targets, broken };
    let mut violations = Vec::new();
    for function in &unit.functions {
        verifier.function(function);
        let of_function = |rule| Violation { function: function.name.clone(), rule };
        violations.extend(verifier.broken.drain(..).map(of_function));
    }
    violations.dedup();
    if violations.is_empty() { Ok(()) } else { Err(violations) }
}

fn declared(unit: &Unit) -> HashSet<VariableId> {
    let mut declared = HashSet::new();
    for function in &unit.functions {
        declared.extend(&function.parameters);
        Node::walk_block(function.body.as_deref().unwrap_or_default(), &mut |node| {
            if let Node::Statement(Statement::Declare(id)) = node {
                declared.insert(*id);
            }
        });
    }
    declared
}

#[derive(Clone, Copy, PartialEq)]
enum Enclosure {
    Loop(Label),
    Block(Label),
}

struct Verifier<'a> {
    unit: &'a Unit,
    declared: HashSet<VariableId>,
    labels: HashSet<Label>,
    /// Those around the statement that is being checked.
    targets: Vec<Enclosure>,
    broken: Vec<Rule>,
}

impl Verifier<'_> {
    fn require(&mut self, holds: bool, rule: impl FnOnce() -> Rule) {
        self.broken.extend((!holds).then(rule));
    }

    fn function(&mut self, function: &Function) {
        let body = function.body.as_deref().unwrap_or_default();
        function.parameters.iter().for_each(|id| self.variable(*id));
        Node::walk_block(body, &mut |node| match node {
            Node::Place(Place::Variable(id)) | Node::Statement(Statement::Declare(id)) => {
                self.variable(*id)
            }
            Node::Statement(Statement::Call(call)) => self.call(call),
            _ => {}
        });
        self.block(body);
    }

    fn variable(&mut self, id: VariableId) {
        let Some(variable) = self.unit.variables.get(id.0 as usize) else {
            return self.broken.push(Rule::VariableExists(id));
        };
        let exists = matches!(variable.storage, Storage::Static(_)) || self.declared.contains(&id);
        self.require(exists, || Rule::LocalIsDeclared(variable.name.clone()));
    }

    fn call(&mut self, call: &Call) {
        self.require((call.callee.0 as usize) < self.unit.functions.len(), || Rule::CalleeExists);
        let Some(id) = call.result else { return };
        self.variable(id);
        if let Some(result) = self.unit.variables.get(id.0 as usize) {
            let is_temporary = result.storage == Storage::Temporary;
            self.require(is_temporary, || Rule::ResultIsTemporary(result.name.clone()));
        }
    }

    fn block(&mut self, block: &[Statement]) {
        for statement in block {
            match statement {
                Statement::If { then, otherwise, .. } => {
                    self.block(then);
                    self.block(otherwise);
                }
                Statement::Loop(repeated) => self.repeat(repeated),
                Statement::Labelled(label, block) => {
                    self.within(Enclosure::Block(*label), &[block])
                }
                Statement::Synchronized(block) => self.block(block),
                Statement::Jump(Jump::Break(label), _) => {
                    self.jump(*label, &[Enclosure::Loop(*label), Enclosure::Block(*label)])
                }
                Statement::Jump(Jump::Continue(label), _)
                | Statement::Effect(Effect::ShortCircuit(label), _) => {
                    self.jump(*label, &[Enclosure::Loop(*label)])
                }
                _ => {}
            }
        }
    }

    fn jump(&mut self, label: Label, allowed: &[Enclosure]) {
        let is_within = allowed.iter().any(|target| self.targets.contains(target));
        self.require(is_within, || Rule::JumpIsWithinTarget(label));
    }

    fn within(&mut self, target: Enclosure, blocks: &[&[Statement]]) {
        let (Enclosure::Loop(label) | Enclosure::Block(label)) = target;
        let is_new = self.labels.insert(label);
        self.require(is_new, || Rule::LabelIsUnique(label));
        self.targets.push(target);
        blocks.iter().for_each(|block| self.block(block));
        self.targets.pop();
    }

    fn repeat(&mut self, repeated: &Loop) {
        if let Some(counter) = repeated.counter.as_ref().map(|counter| &counter.variable) {
            let is_tracked = matches!(counter.ty, ValueType::Int(_) | ValueType::Pointer(_));
            self.require(is_tracked, || Rule::CounterIsTracked(counter.text.clone()));
        }
        let mut parts = repeated.parts.iter().enumerate();
        let are_in_order = parts.all(|(at, part)| part.needs.iter().all(|needed| *needed < at));
        self.require(are_in_order, || Rule::PartsAreInOrder);
        self.block(&repeated.setup);
        self.within(
            Enclosure::Loop(repeated.id),
            &[&repeated.test, &repeated.body, &repeated.latch],
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::Expr;
    use crate::ids::{FunctionId, Site};
    use crate::unit::Variable;

    const X: VariableId = VariableId(0);

    fn broken(body: Vec<Statement>) -> Vec<Rule> {
        let unit = Unit {
            variables: vec![Variable { name: "x".into(), ..Variable::new(Storage::Automatic) }],
            functions: vec![Function { body: Some(body), ..Function::default() }],
            ..Unit::default()
        };
        verify(&unit).err().into_iter().flatten().map(|violation| violation.rule).collect()
    }

    fn mention(id: VariableId) -> Statement {
        Statement::Evaluate(Expr::address_of(Place::Variable(id)))
    }

    fn jump(jump: Jump) -> Statement {
        Statement::Jump(jump, Site::default())
    }

    #[test]
    fn a_local_must_exist_and_be_declared() {
        assert_eq!(broken(vec![Statement::Declare(X), mention(X)]), []);
        assert_eq!(broken(vec![mention(X)]), [Rule::LocalIsDeclared("x".into())]);
        assert_eq!(broken(vec![mention(VariableId(1))]), [Rule::VariableExists(VariableId(1))]);
    }

    #[test]
    fn a_block_can_be_left_from_within_but_not_continued() {
        let (label, stray) = (Label(7), [Rule::JumpIsWithinTarget(Label(7))]);
        let block = |body| Statement::Labelled(label, body);
        assert_eq!(broken(vec![block(vec![jump(Jump::Break(label))])]), []);
        assert_eq!(broken(vec![block(vec![jump(Jump::Continue(label))])]), stray);
        assert_eq!(broken(vec![block(vec![]), jump(Jump::Break(label))]), stray);
        assert_eq!(broken(vec![block(vec![]), block(vec![])]), [Rule::LabelIsUnique(label)]);
    }

    #[test]
    fn a_call_needs_a_callee_and_a_temporary() {
        let (callee, site) = (FunctionId(1), Site::default());
        let call = Statement::Call(Call { callee, arguments: Vec::new(), result: Some(X), site });
        assert_eq!(
            broken(vec![Statement::Declare(X), call]),
            [Rule::CalleeExists, Rule::ResultIsTemporary("x".into())]
        );
    }
}
