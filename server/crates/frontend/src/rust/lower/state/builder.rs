//! The unit that is being built, and the block that statements go to.

use std::path::PathBuf;

use looplens_ir::syntax::Form;
use looplens_ir::syntax::rust::LoopForm;
use looplens_ir::{
    Aliasing, Block, Function, FunctionId, Label, LoopId, ModelUse, Node, Site, Statement, Storage,
    Unit, ValueType, Variable, VariableId,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::rust::resolve::{FnId, NamedId};

#[derive(Default)]
pub struct UnitBuilder {
    unit: Unit,
    block: Block,
    function_ids: FxHashMap<FnId, FunctionId>,
    /// By the functions of the unit.
    definitions: Vec<FnId>,
    statics: FxHashMap<NamedId, VariableId>,
    labels: u32,
    /// How many variables, and how many uses of models, belong to finished functions.
    finished: (usize, usize),
}

impl UnitBuilder {
    pub fn new(files: &[PathBuf]) -> Self {
        let (aliasing, habits) = (Aliasing::Exclusive, looplens_ir::Habits::NONE);
        let unit = Unit {
            files: files.to_vec(),
            aliasing,
            habits,
            checks_accesses: true,
            ..Unit::default()
        };
        Self { unit, ..Self::default() }
    }

    pub fn finish(mut self) -> Unit {
        // A closure that is inlined twice makes each of its calls twice.
        let mut seen = FxHashSet::default();
        self.unit.models.retain(|it| seen.insert((it.caller, it.site, it.model.clone())));
        debug_assert_eq!(looplens_ir::verify(&self.unit), Ok(()));
        self.unit
    }

    /// Drops what an earlier pass over the function has made.
    pub fn restart_function(&mut self) {
        let (variables, models) = self.finished;
        self.unit.variables.truncate(variables);
        self.unit.models.truncate(models);
        self.statics.retain(|_, variable| (variable.0 as usize) < variables);
        self.block.clear();
    }

    /// The block becomes its body.
    pub fn finish_function(&mut self, definition: FnId, function: Function) -> FunctionId {
        let (id, body) = (self.function_id(definition), Some(self.take_block()));
        self.unit.functions[id.0 as usize] = Function { body, ..function };
        self.unit.models[self.finished.1..].iter_mut().for_each(|it| it.caller = Some(id));
        self.finished = (self.unit.variables.len(), self.unit.models.len());
        id
    }

    pub fn function_id(&mut self, function: FnId) -> FunctionId {
        *self.function_ids.entry(function).or_insert_with(|| {
            self.definitions.push(function);
            self.unit.functions.push(Function::default());
            FunctionId(self.unit.functions.len() as u32 - 1)
        })
    }

    /// The definition of a function that is called, if it has not been lowered yet.
    pub fn awaited_definition(&self, id: FunctionId) -> Option<FnId> {
        self.unit.function(id).body.is_none().then(|| self.definitions[id.0 as usize])
    }

    pub fn callees(&self, caller: FunctionId) -> Vec<FunctionId> {
        let (body, mut callees) = (self.unit.function(caller).body.as_deref(), Vec::new());
        Node::walk_block(body.unwrap_or_default(), &mut |node| {
            if let Node::Statement(Statement::Call(call)) = node {
                callees.push(call.callee);
            }
        });
        callees
    }

    pub fn block(&mut self) -> &mut Block {
        &mut self.block
    }

    pub fn append(&mut self, statements: impl IntoIterator<Item = Statement>) {
        self.block.extend(statements);
    }

    pub fn take_block(&mut self) -> Block {
        std::mem::take(&mut self.block)
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    pub fn add_variable(
        &mut self,
        name: &str,
        ty: ValueType,
        storage: Storage,
        site: Site,
    ) -> VariableId {
        self.unit.add_variable(Variable { name: name.into(), site, ty, ..Variable::new(storage) })
    }

    /// The one variable of a `static` or a `const`, which `make` gives the first time.
    pub fn static_variable(&mut self, id: NamedId, make: impl FnOnce() -> Variable) -> VariableId {
        *self.statics.entry(id).or_insert_with(|| self.unit.add_variable(make()))
    }

    pub fn variable(&self, id: VariableId) -> &Variable {
        self.unit.variable(id)
    }

    /// The variable that was added last, whose facts are still being filled in.
    pub fn newest_variable(&mut self) -> (VariableId, &mut Variable) {
        let index = self.unit.variables.len() - 1;
        (VariableId(index as u32), &mut self.unit.variables[index])
    }

    pub fn add_model(&mut self, model: ModelUse) {
        self.unit.models.push(model);
    }

    pub fn add_form(&mut self, id: LoopId, form: LoopForm) {
        self.unit.syntax.add_loop(id, Form::Rust(Box::new(form)));
    }
}
