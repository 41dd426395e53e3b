//! Iterators, as a number of positions and a way to make the item at each.

use std::rc::Rc;

use looplens_ir::syntax::rust::{ChainSource, IteratorChain};
use looplens_ir::{BinaryOp, Expr, Name};

use super::Val;
use super::place::{Lvalue, SliceView};
use super::terms::{INDEX, const_fold, subtract};
use crate::rust::resolve::{Ty, TyKind, TypeResolver};
use crate::rust::syntax::Ast;

#[derive(Clone)]
pub struct Iter<'a> {
    pub kind: IterKind<'a>,
    pub item: Ty,
    /// What else rayon hands to the threads with each item: the rest of a map's entry.
    pub beside: Vec<Ty>,
    /// Its text, or why rayon has nothing like it.
    pub chain: Result<IteratorChain, Name>,
    pub is_parallel: bool,
}

#[derive(Clone)]
pub enum IterKind<'a> {
    /// `written_end` is the end as the text computes it.
    Range {
        start: Expr,
        end: Option<Expr>,
        written_end: Option<Expr>,
    },
    /// By reference, mutable or not, or else by value.
    Elements {
        view: SliceView<'a>,
        by: Option<bool>,
    },
    /// Each item comes from a call of `next`.
    Stateful(Lvalue<'a>),
    /// Nothing is known of it.
    Unseen(&'a Ast),
    Zip(Vec<Rc<Iter<'a>>>),
    Adapted(Rc<Iter<'a>>, Adapter<'a>),
}

#[derive(Clone)]
pub enum Adapter<'a> {
    /// Takes the items at `offset + scale * k`, for each `k` below the count.
    Select {
        offset: Expr,
        scale: Expr,
        count: Option<Expr>,
    },
    /// As `Select`, where closures run for the items that are passed over too.
    Sift,
    /// Counts items that have no positions, in the variable.
    Count(Lvalue<'a>),
    Enumerate,
    Copy(&'a Ast),
    Append(Rc<Iter<'a>>, &'a Ast),
    Apply(Application, Val<'a>, &'a Ast),
    Flatten(&'a Ast),
}

/// What an adapter does with its closure.
#[derive(Clone, Copy, PartialEq)]
pub enum Application {
    Map,
    Inspect,
    Filter,
    FilterMap,
    FlatMap,
    TakeWhile,
    MapWhile,
    /// rayon's `fold`. In the closure's place is a pair: the first state, and the closure.
    Fold,
}

/// The text of an iterator, or why rayon has nothing like it.
pub type ChainText = Result<IteratorChain, Name>;

pub const MADE_ELSEWHERE: &str = "its iterator is made elsewhere";

pub fn no_chain(why: &str) -> ChainText {
    Err(why.into())
}

impl<'a> Iter<'a> {
    pub fn ty(&self, types: &TypeResolver) -> Ty {
        match self.kind {
            IterKind::Range { .. } => types.library_type("Range", [self.item.clone()]),
            _ => Ty::new(TyKind::Iter, [self.item.clone()]),
        }
    }

    /// The same items, from text that a rewrite cannot change.
    pub fn without_chain(&self, why: &str) -> Self {
        Self { chain: no_chain(why), ..self.clone() }
    }

    /// The chain, if that is all of the node's text.
    pub fn chain_in(&self, node: &Ast) -> ChainText {
        let chain = self.chain.clone()?;
        let end = chain.links.last().map_or(chain.root.end, |link| link.span.end);
        let is_range = chain.links.is_empty() && matches!(chain.source, ChainSource::Range(_));
        let node = if is_range { node.unparenthesized() } else { node };
        if node.span.end == end { Ok(chain) } else { no_chain(MADE_ELSEWHERE) }
    }

    fn inputs(&self) -> &[Rc<Iter<'a>>] {
        match &self.kind {
            IterKind::Zip(inputs) => inputs,
            IterKind::Adapted(input, _) => std::slice::from_ref(input),
            _ => &[],
        }
    }

    pub fn any(&self, test: &mut impl FnMut(&Iter<'a>) -> bool) -> bool {
        test(self) || self.inputs().iter().any(|input| input.any(test))
    }

    /// Each position has exactly one item.
    pub fn is_exact(&self) -> bool {
        !self.any(&mut |stage| match &stage.kind {
            IterKind::Adapted(_, Adapter::Apply(how, ..)) => {
                !matches!(how, Application::Map | Application::Inspect)
            }
            IterKind::Adapted(_, adapter) => matches!(adapter, Adapter::Sift | Adapter::Flatten(_)),
            _ => false,
        })
    }

    /// The number of positions, unless there is no end to them.
    pub fn count(&self) -> Option<Expr> {
        match &self.kind {
            IterKind::Range { start, end, .. } => Some(subtract(end.clone()?, start.clone())),
            IterKind::Elements { view, .. } => Some(view.length.clone()),
            IterKind::Stateful(_) | IterKind::Unseen(_) => None,
            IterKind::Zip(inputs) if self.is_exact() => {
                let counts =
                    inputs.iter().map(|input| input.count().unwrap_or_else(Expr::any_index));
                counts.reduce(|left, right| const_fold(BinaryOp::Min, INDEX, left, right))
            }
            IterKind::Zip(_) | IterKind::Adapted(_, Adapter::Append(..)) => None,
            IterKind::Adapted(_, Adapter::Select { count, .. }) => count.clone(),
            IterKind::Adapted(input, _) => input.count(),
        }
    }
}
