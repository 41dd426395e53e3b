//! A unit of code with its functions and variables.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Serialize;

use crate::habits::{Habits, ThreadStateUse};
use crate::syntax::SyntaxTable;
use crate::{Block, Expr, FunctionId, Loop, Name, Node, Site, Statement, ValueType, VariableId};

/// A translation unit of C or C++, or a Rust crate.
#[derive(Debug, Default)]
pub struct Unit {
    /// The files that [`Site::file`] counts in.
    pub files: Vec<PathBuf>,
    pub functions: Vec<Function>,
    /// Globals, parameters, locals and the front end's temporaries.
    pub variables: Vec<Variable>,
    pub initializer: Option<FunctionId>,
    pub aliasing: Aliasing,
    /// No build of it checks for the overflow of integers.
    pub overflow_is_silent: bool,
    /// Each access that could fail is stated by an [`crate::Effect::MayPanic`].
    pub checks_accesses: bool,
    /// Identifiers in code that was not lowered. A function or global of such a name has unknown uses.
    pub unseen_names: Vec<Name>,
    /// Those that C code uses without a declaration. They are the library's, unless a file defines them.
    pub undeclared_names: Vec<Name>,
    pub hidden_stores: HiddenStores,
    pub habits: Habits,
    /// `None` in a language whose fields mean the same wherever they are named.
    pub field_access: Option<FieldAccess>,
    pub syntax: SyntaxTable,
    /// The calls that were lowered as the library's. They are evidence to show, and no proof reads them.
    pub models: Vec<ModelUse>,
}

/// Which of the public fields the unit's code can name.
#[derive(Debug, Default)]
pub struct FieldAccess {
    /// The types that it has the definitions of.
    pub defined: BTreeMap<Name, Site>,
    /// Fields, each after its owner, that a type which has them hides or does not show.
    pub obscured: BTreeSet<(Name, Name)>,
}

/// A call that a front end replaced by its model of a library function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelUse {
    /// The function that makes the call. `None` in the initialiser of a global.
    pub caller: Option<FunctionId>,
    pub site: Site,
    /// The callee as the user wrote it: `std::sqrt`.
    pub written: Name,
    /// The model that was chosen: `sqrt`.
    pub model: Name,
    /// What the model says, as a clause: "computes a value from its arguments alone".
    pub says: &'static str,
}

/// Where code that was not lowered may store a pointer, beside the variables that it names.
#[derive(Debug, Default)]
pub struct HiddenStores {
    pub anywhere: bool,
    /// Wherever a copy of untyped bytes puts it.
    pub as_bytes: bool,
    /// In the elements of arrays, and in what has its address taken.
    pub in_tables: bool,
    /// In the fields with these names.
    pub in_fields: Vec<Name>,
}

impl Unit {
    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id.0 as usize]
    }

    pub fn variable(&self, id: VariableId) -> &Variable {
        &self.variables[id.0 as usize]
    }

    /// What gives the globals their first values.
    pub fn initializers(&self) -> &[Statement] {
        self.initializer.and_then(|id| self.function(id).body.as_deref()).unwrap_or_default()
    }

    pub fn add_variable(&mut self, variable: Variable) -> VariableId {
        self.variables.push(variable);
        VariableId(self.variables.len() as u32 - 1)
    }

    pub fn function_ids(&self) -> impl Iterator<Item = FunctionId> + use<> {
        (0..self.functions.len() as u32).map(FunctionId)
    }
}

/// What the language promises about two different pointers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Aliasing {
    /// They may reach the same memory whatever their types.
    #[default]
    AnyType,
    /// They may reach the same memory if they agree on its type.
    ByType,
    /// Memory that is written through one is not used through the other.
    Exclusive,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum Linkage {
    /// Every use is in this unit.
    Internal,
    /// Other units reach it under this key.
    External(Name),
}

#[derive(Debug, Serialize)]
pub struct Function {
    /// As shown to the user: `Knn::predict`.
    pub name: Name,
    /// The whole definition.
    pub site: Site,
    pub linkage: Linkage,
    /// The linker prefers any other definition under its key.
    pub is_weak: bool,
    /// A call may reach this definition, or one that another unit has under its key. The front end
    /// refuses the call if there is another, so this is no input to a proof.
    #[serde(skip)]
    pub is_inline: bool,
    /// The type whose private fields this function may name.
    pub owner: Option<Name>,
    /// Scalars and pointers. A front end passes anything larger by its address.
    pub parameters: Vec<VariableId>,
    /// `None` for a declaration. A closure's body names the variables that it captures directly.
    pub body: Option<Block>,
    /// Its own calls of the library that use the state of their thread.
    pub thread_state: Vec<ThreadStateUse>,
    /// It can be entered by other means than a [`crate::Call`]: its address is taken, or it is virtual.
    pub has_unknown_callers: bool,
    /// Like [`Unit::models`], these are evidence to show, and no input to a proof.
    #[serde(skip)]
    pub inlined: Vec<InlinedCall>,
}

/// A call that a front end replaced by the body of one of the program's functions.
#[derive(Clone, Debug)]
pub struct InlinedCall {
    /// That of the outermost call, where one inlined function calls another.
    pub site: Site,
    pub callee: Name,
    pub definition: Site,
}

/// A function that may do anything, and that anything may call.
impl Default for Function {
    fn default() -> Self {
        Self {
            name: Name::default(),
            site: Site::default(),
            linkage: Linkage::Internal,
            is_weak: false,
            is_inline: false,
            owner: None,
            parameters: Vec::new(),
            body: None,
            thread_state: Vec::new(),
            has_unknown_callers: true,
            inlined: Vec::new(),
        }
    }
}

impl Function {
    /// The function's loops, each before those nested in it.
    pub fn loops(&self) -> Vec<&Loop> {
        let mut loops = Vec::new();
        Node::walk_block(self.body.as_deref().unwrap_or_default(), &mut |node| {
            if let Node::Statement(Statement::Loop(found)) = node {
                loops.push(&**found);
            }
        });
        loops
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum Storage {
    /// A local or a parameter.
    Automatic,
    /// Made by the front end; the user cannot name it.
    Temporary,
    /// A global or a static local.
    Static(Linkage),
}

#[derive(Clone, Debug, Serialize)]
pub struct Variable {
    /// As the user's code names it.
    pub name: Name,
    /// The name in its declaration.
    pub site: Site,
    pub ty: ValueType,
    pub storage: Storage,
    /// A pointer that the user's code follows without writing so: a C++ or Rust reference.
    pub is_reference: bool,
    /// A pointer that always points to an object: `this`.
    pub is_never_null: bool,
    /// A pointer whose target, if written, is reached through no other: `restrict`.
    pub is_exclusive: bool,
    /// Another unit defines it.
    pub is_imported: bool,
    /// It never changes after its declaration.
    pub is_constant: bool,
    /// A thread can have its own copy of it (of its target, for a reference), made without running
    /// the user's code.
    pub is_copyable: bool,
    /// The lengths of a fixed array, outermost first, if all are constants.
    pub extents: Vec<u64>,
    /// Its size (its target's, for a reference), where that is known.
    pub bytes: Option<u64>,
    /// The first value of a static integer that this unit defines. Any other initialiser is an
    /// assignment in a function with unknown callers.
    pub initial: Option<Expr>,
}

impl Variable {
    /// A variable about which nothing is promised but where it is stored.
    pub fn new(storage: Storage) -> Self {
        Self {
            name: Name::default(),
            site: Site::default(),
            ty: ValueType::Whole,
            is_reference: false,
            is_never_null: false,
            is_exclusive: false,
            is_imported: matches!(storage, Storage::Static(Linkage::External(_))),
            is_constant: false,
            is_copyable: false,
            extents: Vec::new(),
            bytes: None,
            initial: None,
            storage,
        }
    }
}
