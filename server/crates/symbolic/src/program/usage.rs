//! How the whole program uses each variable.

use looplens_ir::{
    Aliasing, Buffer, Effect, Exchange, Expr, Linkage, Name, Node, Place, Statement, Storage,
    ValueType, VariableId,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Func, Program, Var};

#[derive(Default)]
pub struct Usage {
    is_whole: bool,
    /// The program is whole, and each store of a pointer as a pointer is seen or names its target.
    /// Whether pointers are also copied as bytes is for [`super::UniqueBlocks`] to say.
    pub(super) is_closed: bool,
    pub(super) hides_stores_in_tables: bool,
    pub(super) hidden_fields: FxHashSet<Name>,
    /// A request is prepared to receive something other than floating-point numbers.
    prepares_tracked_buffer: bool,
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
    pub(super) fn of(program: &Program) -> Self {
        let has_main = matches!(program.definitions.get("main"), Some(Some(_)));
        let is_whole = has_main && !program.is_partial;
        let mut usage = Self { is_whole, is_closed: true, ..Self::default() };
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
            Node::walk_block(program.body(func), &mut |node| {
                if let Node::Place(Place::Variable(id)) | Node::Statement(Statement::Declare(id)) =
                    node
                {
                    named(program.var(func.unit, *id), &mut usage);
                }
                usage.note(program, func, node);
            });
        }
        let mut defined = FxHashSet::default();
        for (unit, code) in (0..).zip(&program.units) {
            usage.is_closed &= !code.hidden_stores.anywhere && code.aliasing == Aliasing::ByType;
            usage.hides_stores_in_tables |= code.hidden_stores.in_tables;
            usage.hidden_fields.extend(code.hidden_stores.in_fields.iter().cloned());
            usage.unseen.extend(code.unseen_names.iter().cloned());
            for (id, variable) in (0..).map(VariableId).zip(&code.variables) {
                if matches!(variable.storage, Storage::Static(_)) && !variable.is_imported {
                    defined.insert(program.var(unit, id));
                }
                if let Some(Expr::Int(value)) = variable.initial {
                    usage.initial.insert(program.var(unit, id), value);
                }
            }
        }
        let has_unseen_start = |var: &Var| {
            let variable = program.variable(*var);
            variable.is_imported
                && matches!(variable.ty, ValueType::Pointer(_) | ValueType::Whole)
                && !defined.contains(var)
        };
        usage.is_closed &= usage.is_whole
            && !homes.keys().any(has_unseen_start)
            && !program.functions().any(|(func, _)| usage.may_run_unseen(program, func));
        usage
    }

    /// The function is in a file that no call has linked, and something else may lead to it.
    fn may_run_unseen(&self, program: &Program, func: Func) -> bool {
        let function = program.function(func);
        function.linkage != Linkage::Internal
            && program.callee(func.unit, func.id).is_none()
            && (function.has_unknown_callers
                || !self.sees_all_uses(&function.name, &function.linkage))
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
                // It can be read back as any member of the union.
                self.is_closed &=
                    !(matches!(target.ty, ValueType::Pointer(_)) && target.place.is_in_part());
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
    pub(super) fn sees_all_uses(&self, name: &str, linkage: &Linkage) -> bool {
        let unqualified = name.rsplit("::").next().unwrap_or(name);
        (self.is_whole || *linkage == Linkage::Internal) && !self.unseen.contains(unqualified)
    }

    /// No code outside these units names their globals or calls their functions.
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// Some persistent request may receive into memory whose values are followed.
    pub(crate) fn may_prepare_tracked_buffer(&self) -> bool {
        self.prepares_tracked_buffer || !self.is_whole
    }

    pub fn is_captured(&self, var: Var) -> bool {
        self.captured.contains(&var)
    }

    pub fn has_landings(&self, func: Func) -> bool {
        self.with_landings.contains(&func)
    }
}

impl Program<'_> {
    pub(super) fn sees_all_names_of(&self, var: Var) -> bool {
        let variable = self.variable(var);
        match &variable.storage {
            Storage::Static(linkage) => self.usage().sees_all_uses(&variable.name, linkage),
            Storage::Automatic | Storage::Temporary => true,
        }
    }

    /// Nothing but its name reaches the variable, and every use of that is seen.
    pub(crate) fn is_sealed(&self, var: Var) -> bool {
        let usage = self.usage();
        self.sees_all_names_of(var)
            && !usage.is_captured(var)
            && !usage.address_taken.contains(&var)
    }

    /// A sealed local scalar, whose value is followed without a model of memory.
    pub fn is_register(&self, var: Var) -> bool {
        let variable = self.variable(var);
        !matches!(variable.storage, Storage::Static(_))
            && variable.ty != ValueType::Whole
            && self.is_sealed(var)
    }

    /// The value of a global that nothing changes.
    pub(crate) fn fixed_value(&self, var: Var) -> Option<i128> {
        let value = *self.usage().initial.get(&var)?;
        let is_unwritten = self.is_sealed(var) && !self.usage().written.contains(&var);
        (self.variable(var).is_constant || is_unwritten).then_some(value)
    }
}
