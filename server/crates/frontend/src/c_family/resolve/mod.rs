//! Resolves names and types: scopes, classes, enumerations, templates, signatures and overloads.
//! It writes no statement of the IR, and knows nothing of `lower`.
//!
//! [`SymbolTable`] holds all that has been declared so far, and answers the questions that need no more.
//! But C++ cannot be resolved without evaluating some of it: the type `array<T, N + 1>` holds an
//! expression. So declarations are read by a [`Resolver`], which is the symbols together with an
//! [`Evaluator`] to ask. Function bodies are never read here. They wait in a queue, from which
//! [`Resolver::next_wanted`] hands them out.

mod associated;
mod classes;
mod declarations;
mod declarators;
mod enums;
mod functions;
mod library;
mod lookup;
mod names;
mod naming;
mod overloads;
mod properties;
mod ranks;
mod scopes;
mod signatures;
mod templates;
mod variables;

#[cfg(test)]
mod tests;

use std::mem;
use std::ops::{Deref, DerefMut, Index};

use looplens_ir::{Function, Name};
use rustc_hash::{FxHashMap, FxHashSet};

use self::classes::ClassDecl;
use self::scopes::NameScope;
use self::templates::ClassTemplate;
use super::file::TranslationUnit;
use super::syntax::CNode;
use super::types::{ClassId, DeclId, Type};

pub use self::declarators::Declared;
pub use self::names::Meaning;
pub use self::overloads::{Fit, Overload};
pub use self::properties::MAX_NESTING;
pub use self::scopes::{Entity, NameScopeId};
pub use self::signatures::{FunctionDecl, ParameterDecl, Special};

/// What resolution must ask of the layer that understands expressions.
pub trait Evaluator<'t> {
    /// The evaluator keeps the symbols, since it resolves the names in its expressions.
    fn symbols(&self) -> &SymbolTable<'t>;
    fn symbols_mut(&mut self) -> &mut SymbolTable<'t>;
    /// The value of an integer constant expression.
    fn constant_of(&mut self, expression: CNode<'t>) -> Option<i128>;
    /// The type of an expression that gives a value, and no object. Nothing of it is run.
    fn type_of_value(&mut self, expression: CNode<'t>) -> Option<Type>;
    /// Runs the expression that gives a variable-length array its length.
    fn run_length(&mut self, expression: CNode<'t>);
    /// Makes the variable and binds its name. Its initialiser may give it a type or a constant.
    fn define_variable(
        &mut self,
        declaration: CNode<'t>,
        declarator: CNode<'t>,
        declared: Declared<'t>,
    );
}

/// What overloading and deduction need to know of an expression.
#[derive(Clone)]
pub struct CallArgument {
    pub ty: Type,
    /// It may be moved from.
    pub is_expiring: bool,
    /// It is the constant 0, or a null pointer.
    pub is_zero: bool,
    /// It may be an element of a `vector<bool>`.
    pub may_be_packed_bit: bool,
}

/// All that the file has declared so far, and the position from which names are looked up.
pub struct SymbolTable<'t> {
    file: &'t TranslationUnit<'t>,
    scopes: Vec<NameScope>,
    classes: Vec<ClassDecl<'t>>,
    templates: Vec<ClassTemplate<'t>>,
    decls: Vec<FunctionDecl<'t>>,
    /// For each of `decls`, its function in the IR, without parameters or a body.
    headers: Vec<Function>,
    library_classes: FxHashMap<Name, ClassId>,
    /// The functions whose bodies are wanted.
    wanted: Vec<DeclId>,
    /// Names that have a declaration which is not understood.
    poisoned: Vec<Name>,
    /// The templates of `std` that the program specialises.
    specialised_in_std: FxHashSet<Name>,
    namespaces: Vec<NameScopeId>,
    /// The scopes in which each enumeration is declared.
    enumeration_homes: FxHashMap<Name, Vec<NameScopeId>>,
    /// Where the latest declaration in a namespace begins.
    position: usize,
    current: NameScopeId,
    body: BodyContext,
    has_c_linkage: bool,
}

/// The function whose body is being read, if any, and the class whose members that body may name.
#[derive(Clone, Copy, Default)]
pub struct BodyContext {
    function: Option<DeclId>,
    class: Option<ClassId>,
}

impl<'t> SymbolTable<'t> {
    pub fn new(file: &'t TranslationUnit<'t>) -> Self {
        Self {
            file,
            scopes: vec![NameScope::default()],
            classes: Vec::new(),
            templates: Vec::new(),
            decls: Vec::new(),
            headers: Vec::new(),
            library_classes: FxHashMap::default(),
            wanted: Vec::new(),
            poisoned: Vec::new(),
            specialised_in_std: FxHashSet::default(),
            namespaces: vec![NameScopeId::GLOBAL],
            enumeration_homes: FxHashMap::default(),
            position: 0,
            current: NameScopeId::GLOBAL,
            body: BodyContext::default(),
            has_c_linkage: !file.is_cpp,
        }
    }

    /// A name that is the same for this type in every unit.
    pub fn key(&self, ty: &Type) -> Name {
        ty.key(&|class| self[class].name.clone()).into()
    }

    /// The same, but it differs for types that are not identical.
    fn identity(&self, ty: &Type) -> String {
        ty.identity(&|class| self[class].name.clone())
    }

    /// The code before this declaration cannot name what it declares.
    pub fn begin_declaration(&mut self, node: CNode) {
        self.position = node.start_byte();
    }

    /// The declared functions, in the order of their ids, and the names that were not understood.
    pub fn finish(&mut self) -> (Vec<Function>, Vec<Name>) {
        (mem::take(&mut self.headers), mem::take(&mut self.poisoned))
    }
}

macro_rules! index_by {
    ($id:ty => $table:ident: $entry:ty) => {
        impl<'t> Index<$id> for SymbolTable<'t> {
            type Output = $entry;

            fn index(&self, id: $id) -> &$entry {
                &self.$table[id.0]
            }
        }
    };
}

// There is no `IndexMut`, so that other layers can read an entry and cannot change it.
index_by!(NameScopeId => scopes: NameScope);
index_by!(ClassId => classes: ClassDecl<'t>);
index_by!(DeclId => decls: FunctionDecl<'t>);

/// Reads declarations, types and names into the symbols of an evaluator.
pub struct Resolver<'e, 't> {
    evaluator: &'e mut dyn Evaluator<'t>,
}

impl<'e, 't> Resolver<'e, 't> {
    pub fn new(evaluator: &'e mut dyn Evaluator<'t>) -> Self {
        Self { evaluator }
    }

    fn in_scope<T>(&mut self, scope: NameScopeId, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.enter(scope);
        let result = run(self);
        self.enter(outer);
        result
    }

    /// Reads what does not run where it stands, such as a signature within a body.
    fn outside_function<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.body.function.take();
        let result = run(self);
        self.body.function = outer;
        result
    }
}

impl<'t> Deref for Resolver<'_, 't> {
    type Target = SymbolTable<'t>;

    fn deref(&self) -> &SymbolTable<'t> {
        self.evaluator.symbols()
    }
}

impl DerefMut for Resolver<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.evaluator.symbols_mut()
    }
}
