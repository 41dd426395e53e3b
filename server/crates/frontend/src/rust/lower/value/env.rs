//! The environment in which text is lowered, and the closures that keep one.

use std::hash::BuildHasher;
use std::rc::Rc;

use looplens_ir::{Expr, Label, Place, Site, VariableId};
use rustc_hash::FxBuildHasher;

use super::Val;
use super::place::Lvalue;
use crate::rust::resolve::{FnId, ItemIndex, Ty, TypeScope};
use crate::rust::syntax::{Ast, Syntax};

/// It changes when a closure, a function or a macro is inlined.
#[derive(Clone, Default)]
pub struct Env<'a> {
    pub function: FnId,
    pub scope: Rc<TypeScope<'a>>,
    pub bindings: Bindings<'a>,
    /// The call that stands for all of an inlined function's text.
    pub call_site: Option<Site>,
    /// The loops here are reported elsewhere, or not at all.
    pub is_hidden: bool,
    /// The attribute that may turn this text into any other.
    pub rewriter: Option<Rc<str>>,
    /// Tells the inference variables of one inlined copy from those of another.
    pub context: u64,
    pub result: Ty,
    /// Where `return` leads, if not out of the function.
    pub exit: Option<JumpTarget<'a>>,
    pub targets: Vec<JumpTarget<'a>>,
    pub macro_arguments: Option<Rc<MacroArguments<'a>>>,
}

impl<'a> Env<'a> {
    pub fn of(function: FnId, scope: TypeScope<'a>) -> Self {
        Self { function, scope: Rc::new(scope), ..Self::default() }
    }

    pub fn hidden(&self) -> Self {
        Self { is_hidden: true, ..self.clone() }
    }

    pub fn site(&self, items: &ItemIndex, node: &Ast) -> Site {
        let file = items.file_of(self.scope.module);
        let (span, verbatim) = (node.made_by.unwrap_or(node.span), node.made_by.is_none());
        let own = Site { file, line: node.line, span, verbatim };
        self.call_site.unwrap_or(own)
    }

    /// A key that is the same in each pass, and differs in each inlined copy of the node.
    pub fn context_of(&self, node: &Ast, role: &str) -> u64 {
        FxBuildHasher.hash_one((self.context, node.key(), role))
    }
}

/// Something that a jump can leave.
#[derive(Clone)]
pub struct JumpTarget<'a> {
    pub label: Label,
    pub name: Option<&'a str>,
    pub result: Option<Lvalue<'a>>,
    pub is_loop: bool,
}

/// What the metavariables stand for in the rule being expanded.
pub struct MacroArguments<'a> {
    pub arguments: Vec<(&'a str, &'a Ast)>,
    pub caller: Env<'a>,
}

/// The names in scope, the latest first.
#[derive(Clone, Default)]
pub struct Bindings<'a>(Option<Rc<Binding<'a>>>);

pub struct Binding<'a> {
    /// Rises with each binding made in a function.
    pub serial: usize,
    pub name: &'a Ast,
    pub value: Val<'a>,
    earlier: Bindings<'a>,
}

impl<'a> Bindings<'a> {
    pub fn push(&mut self, serial: usize, name: &'a Ast, value: Val<'a>) {
        self.0 = Some(Rc::new(Binding { serial, name, value, earlier: std::mem::take(self) }));
    }

    /// Whether the node is a `move` closure that copies a variable which may change later.
    pub fn are_moved_by(&self, closure: &Ast) -> bool {
        let is_variable = &mut |part: &Ast| {
            let binding = part.of_kind(Syntax::Identifier).and_then(|it| self.find(it.text()));
            binding.is_some_and(|found| matches!(&found.value, Val::Place(at) if at.via.mutable))
        };
        closure.has_token("move") && closure.any(is_variable)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Rc<Binding<'a>>> {
        std::iter::successors(self.0.as_ref(), |binding| binding.earlier.0.as_ref())
    }

    pub fn find(&self, name: &str) -> Option<&Rc<Binding<'a>>> {
        self.iter().find(|binding| binding.name.text() == name)
    }
}

impl Binding<'_> {
    /// The variable that the name is, or is a reference parameter for.
    pub fn variable(&self) -> Option<VariableId> {
        let loaded = |pointer: &Expr| match pointer {
            Expr::Load(access) => access.place.variable(),
            _ => None,
        };
        match &self.value {
            Val::Place(Lvalue { place: Place::Variable(id), .. }) => Some(*id),
            Val::Borrow(target, _) => match &**target {
                Val::Slice(view) => loaded(&view.first),
                Val::Place(Lvalue { place: Place::Deref(pointer), .. }) => loaded(pointer),
                Val::Place(lvalue) => lvalue.place.variable(),
                _ => None,
            },
            _ => None,
        }
    }
}

/// A closure, or the path of a function used as a value.
pub struct Closure<'a> {
    pub node: &'a Ast,
    pub env: Env<'a>,
}
