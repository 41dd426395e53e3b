//! How the whole program uses each variable.

use looplens_ir::{
    Buffer, Effect, Exchange, Expr, Linkage, Name, Node, Place, Statement, Storage, ValueType,
    VariableId,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Func, Program, Var};

#[derive(Default)]
pub(crate) struct Usage {
    /// No code outside these units names their globals or calls their functions.
    pub is_whole: bool,
    /// A request is prepared to receive something other than floating-point numbers.
    pub prepares_tracked_buffer: bool,
    unseen: FxHashSet<Name>,
    address_taken: FxHashSet<Var>,
    written: FxHashSet<Var>,
    /// Locals that more than one function names: those that a closure captures.
    captured: FxHashSet<Var>,
    initial: FxHashMap<Var, i128>,
    /// Functions that control can enter in the middle.
    with_landings: FxHashSet<Func>,
}

impl Usage {
    pub fn of(program: &Program) -> Self {
        let has_main = matches!(program.definitions.get("main"), Some(Some(_)));
        let mut usage = Self { is_whole: has_main && !program.is_partial, ..Self::default() };
        let mut homes = FxHashMap::default();
        for (func, function) in program.functions() {
            let mut named = |var: Var, usage: &mut Self| {
                if *homes.entry(var).or_insert(func) != func
                    && !matches!(program.variable(var).storage, Storage::Static(_))
                {
                    usage.captured.insert(var);
                }
            };
            function
                .parameters
                .iter()
                .for_each(|id| named(program.var(func.unit, *id), &mut usage));
            Node::walk_block(function.body.as_deref().unwrap_or_default(), &mut |node| {
                if let Node::Place(Place::Variable(id)) | Node::Statement(Statement::Declare(id)) =
                    node
                {
                    named(program.var(func.unit, *id), &mut usage);
                }
                usage.note(program, func, node);
            });
        }
        for (unit, code) in (0..).zip(&program.units) {
            usage.unseen.extend(code.unseen_names.iter().cloned());
            for (id, variable) in (0..).map(VariableId).zip(&code.variables) {
                if let Some(Expr::Int(value)) = variable.initial {
                    usage.initial.insert(program.var(unit, id), value);
                }
            }
        }
        usage
    }

    fn note(&mut self, program: &Program, func: Func, node: Node) {
        let var = |id: VariableId| program.var(func.unit, id);
        match node {
            Node::Expr(Expr::AddressOf(place)) => {
                self.address_taken.extend(place.variable().map(var))
            }
            Node::Statement(
                Statement::Assign { target, .. } | Statement::Accumulate { target, .. },
            )
            | Node::Statement(Statement::Effect(Effect::Draw { generator: Some(target), .. }, _)) =>
            {
                self.written.extend(target.place.variable().map(var));
            }
            Node::Statement(Statement::Loop(found)) => {
                self.written.extend(
                    found.counter.as_ref().and_then(|c| c.variable.place.variable()).map(var),
                );
            }
            Node::Statement(Statement::Effect(Effect::Opaque(_, named), _)) => {
                self.address_taken.extend(named.iter().copied().map(var));
            }
            Node::Statement(Statement::Effect(Effect::Message(message), _)) => {
                let is_tracked =
                    |it: &Buffer| it.is_written && !matches!(it.element, ValueType::Float { .. });
                self.prepares_tracked_buffer |=
                    message.action == Exchange::Prepare && message.buffers.iter().any(is_tracked);
            }
            Node::Statement(Statement::Landing(_)) => {
                self.with_landings.insert(func);
            }
            Node::Statement(Statement::Call(call))
                if program.callee(func.unit, call.callee).is_none() =>
            {
                self.is_whole = false;
            }
            _ => {}
        }
    }

    /// Every use of the thing with this name and linkage is in the units.
    pub fn sees_all_uses(&self, name: &str, linkage: &Linkage) -> bool {
        let unqualified = name.rsplit("::").next().unwrap_or(name);
        (self.is_whole || *linkage == Linkage::Internal) && !self.unseen.contains(unqualified)
    }

    /// Nothing but its name reaches the variable, and every use of that is seen.
    pub fn is_sealed(&self, program: &Program, var: Var) -> bool {
        let variable = program.variable(var);
        let seen = match &variable.storage {
            Storage::Static(linkage) => self.sees_all_uses(&variable.name, linkage),
            Storage::Automatic | Storage::Temporary => !self.captured.contains(&var),
        };
        seen && !self.address_taken.contains(&var)
    }

    /// A sealed local scalar, whose value is followed without a model of memory.
    pub fn is_register(&self, program: &Program, var: Var) -> bool {
        let variable = program.variable(var);
        !matches!(variable.storage, Storage::Static(_))
            && variable.ty != ValueType::Whole
            && self.is_sealed(program, var)
    }

    pub fn is_captured(&self, var: Var) -> bool {
        self.captured.contains(&var)
    }

    pub fn has_landings(&self, func: Func) -> bool {
        self.with_landings.contains(&func)
    }

    /// The value of a global that nothing changes.
    pub fn fixed_value(&self, program: &Program, var: Var) -> Option<i128> {
        let value = *self.initial.get(&var)?;
        (program.variable(var).is_constant
            || self.is_sealed(program, var) && !self.written.contains(&var))
        .then_some(value)
    }
}
