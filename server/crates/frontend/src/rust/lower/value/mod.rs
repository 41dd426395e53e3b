//! What an expression stands for while its function is being lowered.

mod env;
mod iter;
mod place;
mod terms;

use std::rc::Rc;

use looplens_ir::Expr;

use crate::rust::resolve::{Inference, TraitBounds, Ty, TyKind, TypeResolver};
use crate::rust::syntax::Ast;
pub use env::{Binding, Bindings, Closure, Env, JumpTarget, MacroArguments};
pub use iter::{Adapter, Application, ChainText, Iter, IterKind, MADE_ELSEWHERE, no_chain};
pub use place::{Lvalue, Provenance, SliceView};
pub use terms::{
    INDEX, add, aggregate, both, const_fold, is_panic, is_remark, less, maybe, subtract,
};

#[derive(Clone)]
pub enum Val<'a> {
    /// Its reads have not been emitted yet, so it must be used or discarded.
    Computed(Expr, Ty),
    Place(Lvalue<'a>),
    /// A place of a slice type.
    Slice(SliceView<'a>),
    /// A reference, mutable or not, whose target is followed.
    Borrow(Rc<Val<'a>>, bool),
    /// A tuple or a struct, by its fields.
    Record(Ty, Rc<[(String, Val<'a>)]>),
    Closure(Rc<Closure<'a>>),
    Iter(Rc<Iter<'a>>),
}

/// `receiver.name(arguments)`, with its operands evaluated.
pub struct MethodCall<'a> {
    pub receiver: Val<'a>,
    pub name: &'a str,
    pub arguments: Vec<Val<'a>>,
    pub node: &'a Ast,
}

impl<'a> MethodCall<'a> {
    pub fn bare(receiver: Val<'a>, name: &'a str, node: &'a Ast) -> Self {
        Self { receiver, name, arguments: Vec::new(), node }
    }

    /// What `Type::name(operands)` means, if it is a method.
    pub fn of_path(name: &'a str, operands: &[Val<'a>], node: &'a Ast) -> Option<Self> {
        let (receiver, arguments) = operands.split_first()?;
        Some(Self { receiver: receiver.clone(), name, arguments: arguments.to_vec(), node })
    }
}

impl<'a> From<Iter<'a>> for Val<'a> {
    fn from(iter: Iter<'a>) -> Self {
        Self::Iter(Rc::new(iter))
    }
}

impl<'a> Val<'a> {
    pub fn unknown(ty: Ty) -> Self {
        Self::derived(ty, Vec::new())
    }

    /// Some value that is computed from the operands.
    pub fn derived(ty: Ty, operands: Vec<Expr>) -> Self {
        Self::Computed(Expr::Unknown(ty.value_type(), operands), ty)
    }

    pub fn tuple(parts: Vec<Self>) -> Self {
        let fields = parts.into_iter().enumerate().map(|(index, part)| (index.to_string(), part));
        Self::Record(Ty::unit(), fields.collect())
    }

    pub fn unit() -> Self {
        Self::tuple(Vec::new())
    }

    pub fn never() -> Self {
        Self::Computed(Expr::Int(0), TyKind::Never.into())
    }

    pub fn boolean(condition: Expr) -> Self {
        Self::Computed(condition, TyKind::Bool.into())
    }

    pub fn shared(self) -> Self {
        self.borrowed(false)
    }

    pub fn borrowed(self, mutable: bool) -> Self {
        Self::Borrow(Rc::new(self), mutable)
    }

    pub fn closure(node: &'a Ast, env: Env<'a>) -> Self {
        Self::Closure(Rc::new(Closure { node, env }))
    }

    pub fn ty(&self, types: &TypeResolver, inference: &Inference) -> Ty {
        let ty = match self {
            Self::Record(Ty { kind: TyKind::Tuple, .. }, parts) => {
                Ty::tuple(parts.iter().map(|(_, part)| part.ty(types, inference)))
            }
            Self::Computed(_, ty) | Self::Place(Lvalue { ty, .. }) | Self::Record(ty, _) => {
                ty.clone()
            }
            Self::Slice(view) => view.element.clone().slice(),
            Self::Borrow(target, mutable) => target.ty(types, inference).reference(*mutable),
            Self::Closure(_) => {
                let bounds = TraitBounds { name: "a closure".into(), ..TraitBounds::default() };
                TyKind::Abstract(Rc::new(bounds)).into()
            }
            Self::Iter(iter) => iter.ty(types),
        };
        inference.resolve(&ty)
    }

    pub fn part_count(&self) -> usize {
        1 + match self {
            Self::Record(_, fields) => fields.iter().map(|(_, part)| part.part_count()).sum(),
            Self::Borrow(target, _) => target.part_count(),
            _ => 0,
        }
    }

    pub fn via(&self) -> Option<Provenance<'a>> {
        match self {
            Self::Place(Lvalue { via, .. }) | Self::Slice(SliceView { via, .. }) => Some(*via),
            Self::Borrow(target, _) => target.via(),
            _ => None,
        }
    }

    pub fn is_mutable(&self) -> bool {
        self.via().is_none_or(|via| via.mutable)
    }

    /// The same value, reached in another way.
    pub fn reached(mut self, change: &impl Fn(&mut Provenance<'a>)) -> Self {
        match &mut self {
            Self::Place(Lvalue { via, .. }) | Self::Slice(SliceView { via, .. }) => change(via),
            Self::Borrow(target, _) => *target = Rc::new((**target).clone().reached(change)),
            Self::Record(_, fields) => {
                let changed =
                    fields.iter().cloned().map(|(name, part)| (name, part.reached(change)));
                *fields = changed.collect();
            }
            _ => {}
        }
        self
    }

    pub fn at(self, node: &'a Ast) -> Self {
        self.reached(&|via| via.node = node)
    }
}
