//! The unit under construction, and the block of it that is being written.

use std::mem;

use looplens_ir::syntax::SyntaxTable;
use looplens_ir::{
    Access, Aliasing, Block, Effect, Expr, Function, FunctionId, Jump, Label, Loop, ModelUse, Name,
    Place, Site, Statement, Storage, Unit, ValueType, Variable, VariableId,
};
use rustc_hash::FxHashSet;
use tracing::trace;

use super::Lowerer;
use super::value::{CValue, Excerpt, Repr, any_value, deref};
use crate::c_family::file::TranslationUnit;
use crate::c_family::types::Type;
use crate::c_family::unsupported::Result;

pub struct IrBuilder {
    unit: Unit,
    block: Block,
    /// What gives globals and static locals their first values.
    initializers: Block,
    labels: u32,
    /// The function whose body is being lowered.
    function: Option<FunctionId>,
}

impl IrBuilder {
    pub fn new(file: &TranslationUnit) -> Self {
        let aliasing =
            if file.semantics.any_type_aliases { Aliasing::AnyType } else { Aliasing::ByType };
        let overflow_is_silent = !file.semantics.checks_overflow;
        let unit = Unit {
            files: file.text.files.clone(),
            aliasing,
            overflow_is_silent,
            ..Unit::default()
        };
        Self { unit, block: Block::new(), initializers: Block::new(), labels: 0, function: None }
    }

    pub fn unit(&self) -> &Unit {
        &self.unit
    }

    pub fn finish(mut self) -> Unit {
        // A call can be lowered twice, as when its type is asked for first.
        let mut seen = FxHashSet::default();
        self.unit.models.retain(|it| seen.insert((it.caller, it.site, it.model.clone())));
        self.unit
    }

    /// Adds the declared functions, and after them one that initialises the globals.
    pub fn add_functions(&mut self, declared: Vec<Function>) {
        self.initializers.append(&mut self.block);
        let (name, body) =
            ("the initialisers of globals".into(), Some(mem::take(&mut self.initializers)));
        let site = Site { file: u32::MAX, ..Site::default() };
        self.unit.initializer = Some(FunctionId(declared.len() as u32));
        self.unit.functions = declared;
        self.add_function(Function { name, site, body, ..Function::default() });
    }

    /// Gives the function that was being lowered before.
    pub fn enter(&mut self, function: Option<FunctionId>) -> Option<FunctionId> {
        mem::replace(&mut self.function, function)
    }

    pub fn add_function(&mut self, function: Function) {
        self.unit.functions.push(function);
    }

    pub fn add_initializers(&mut self, code: Block) {
        self.initializers.extend(code);
    }

    pub fn syntax(&mut self) -> &mut SyntaxTable {
        &mut self.unit.syntax
    }

    /// Keeps the evidence that the call of `written` was lowered by the library's model.
    pub fn note_model(&mut self, written: &Name, model: &str, says: &'static str, at: &Excerpt) {
        trace!(line = at.site.line, "{written} has the model of {model}, which {says}");
        let (written, model) = (written.clone(), model.into());
        self.unit.models.push(ModelUse {
            caller: self.function,
            site: at.site,
            written,
            model,
            says,
        });
    }

    pub fn add_variable(&mut self, variable: Variable) -> VariableId {
        self.unit.add_variable(variable)
    }

    pub fn variable(&self, id: VariableId) -> &Variable {
        self.unit.variable(id)
    }

    pub fn variable_mut(&mut self, id: VariableId) -> &mut Variable {
        &mut self.unit.variables[id.0 as usize]
    }

    pub fn is_automatic(&self, id: VariableId) -> bool {
        self.variable(id).storage == Storage::Automatic
    }

    pub fn is_temporary(&self, id: VariableId) -> bool {
        self.variable(id).storage == Storage::Temporary
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    /// The statements of the current block.
    pub fn written(&self) -> &[Statement] {
        &self.block
    }

    /// Goes on writing in another block, and gives the one that was being written.
    pub fn replace_block(&mut self, block: Block) -> Block {
        mem::replace(&mut self.block, block)
    }

    /// Drops the statements from `position` on, but for declarations, whose names stay in scope.
    pub fn roll_back(&mut self, position: usize) {
        let dropped = self.block.split_off(position);
        self.block.extend(dropped.into_iter().filter(|it| matches!(it, Statement::Declare(_))));
    }

    pub fn push(&mut self, statement: Statement) {
        self.block.push(statement);
    }

    pub fn extend(&mut self, statements: impl IntoIterator<Item = Statement>) {
        self.block.extend(statements);
    }

    pub fn evaluate(&mut self, value: Expr) {
        self.push(Statement::Evaluate(value));
    }

    pub fn effect(&mut self, effect: Effect, at: &Excerpt) {
        self.push(Statement::Effect(effect, at.site));
    }

    pub fn jump(&mut self, jump: Jump, at: &Excerpt) {
        self.push(Statement::Jump(jump, at.site));
    }

    pub fn store(&mut self, place: Place, ty: ValueType, value: Expr, at: &Excerpt) {
        self.push(Statement::Assign { target: at.access(place, ty), value, site: at.site });
    }
}

pub fn if_then(condition: Expr, then: Block) -> Statement {
    Statement::If { condition, then, otherwise: Block::new() }
}

pub fn jump_unless(condition: Expr, jump: Jump, site: Site) -> Statement {
    Statement::If { condition, then: Block::new(), otherwise: vec![Statement::Jump(jump, site)] }
}

pub fn opaque_at(site: Site, why: &str) -> Statement {
    Statement::Effect(Effect::Opaque(why.into(), Vec::new()), site)
}

pub fn bare_loop(id: Label, site: Site) -> Loop {
    let (setup, test, counter, body, latch) = Default::default();
    let (visible, directive, in_region, is_synthetic, parts) = Default::default();
    Loop {
        id,
        site,
        setup,
        test,
        counter,
        body,
        latch,
        visible,
        directive,
        in_region,
        is_synthetic,
        parts,
    }
}

/// Blocks and temporaries.
impl Lowerer<'_> {
    /// Collects the statements that `run` writes. The objects that it makes live on.
    pub fn collect<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let outer = self.out.replace_block(Block::new());
        let result = run(self);
        (self.out.replace_block(outer), result)
    }

    /// Collects the statements that `run` writes, and destroys the objects that it makes.
    pub fn block<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        self.collect(|lowerer| {
            let older = lowerer.frame.cleanups.count();
            let result = run(lowerer);
            lowerer.clean_up(older);
            lowerer.frame.cleanups.truncate(older);
            result
        })
    }

    /// Writes statements that may or may not run.
    pub fn perhaps(&mut self, run: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (then, result) = self.block(run);
        self.out.push(if_then(any_value(ValueType::Bool), then));
        result
    }

    pub fn temporary(&mut self, ty: &Type, at: &Excerpt) -> VariableId {
        let bytes = self.symbols.approximate_size(ty).filter(|_| !ty.is_scalar());
        let (name, site, ty) = (at.text.clone(), at.site, self.value_type(ty));
        let id = self.out.add_variable(Variable {
            name,
            site,
            ty,
            bytes,
            ..Variable::new(Storage::Temporary)
        });
        self.out.push(Statement::Declare(id));
        id
    }

    /// A new temporary for a scalar.
    pub fn cell(&mut self, ty: &Type, at: &Excerpt) -> Access {
        at.access(Place::Variable(self.temporary(ty, at)), self.value_type(ty))
    }

    /// A new temporary that holds the scalar.
    pub fn spill(&mut self, value: Expr, ty: &Type, at: &Excerpt) -> Access {
        let cell = self.cell(ty, at);
        self.out.push(Statement::Assign { target: cell.clone(), value, site: at.site });
        cell
    }

    /// Computes a scalar now, so that later statements cannot change it.
    pub fn snapshot(&mut self, value: Expr, ty: &Type, at: &Excerpt) -> Expr {
        if matches!(value, Expr::Int(_)) { value } else { Expr::load(self.spill(value, ty, at)) }
    }

    pub fn snapshot_value(&mut self, value: Expr, ty: Type, at: &Excerpt) -> CValue {
        at.value(self.snapshot(value, &ty, at), ty)
    }

    /// A scalar as it is now.
    pub fn settled(&mut self, value: &CValue) -> Result<CValue> {
        let (expr, ty) = self.read(value)?;
        Ok(self.snapshot_value(expr, ty, &value.at))
    }

    /// The same object, wherever later writes move its subscripts.
    pub fn pinned(&mut self, object: CValue) -> Result<CValue> {
        let (address, pointer) = (object.address()?, object.ty.clone().pointer());
        Ok(CValue {
            repr: Repr::Place(deref(self.snapshot(address, &pointer, &object.at))),
            ..object
        })
    }
}
