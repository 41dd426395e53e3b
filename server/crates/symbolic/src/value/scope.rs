//! The tree of path conditions. A scope is a node, and stands for all the facts above it.

use super::{Constraint, Sym};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ScopeId(u32);

#[derive(Clone, Debug)]
pub enum Fact {
    /// Control gets here exactly when the guards above hold.
    Guard(Constraint),
    /// The guard that keeps a counted loop going.
    Bound(Constraint),
    /// True here, but no part of the reason that control gets here.
    Implied(Constraint),
    /// A loop begins, with this iteration number.
    Loop(Sym),
}

impl Fact {
    pub fn constraint(&self) -> Option<&Constraint> {
        match self {
            Self::Guard(constraint) | Self::Bound(constraint) | Self::Implied(constraint) => {
                Some(constraint)
            }
            Self::Loop(_) => None,
        }
    }
}

/// A scope's number is above those of its ancestors. Scope 0 has no facts.
#[derive(Default)]
pub struct Scopes(Vec<(ScopeId, Fact)>);

impl Scopes {
    pub(crate) fn push(&mut self, parent: ScopeId, fact: Fact) -> ScopeId {
        self.0.push((parent, fact));
        ScopeId(self.0.len() as u32)
    }

    pub fn parent(&self, scope: ScopeId) -> ScopeId {
        self.0[scope.0 as usize - 1].0
    }

    /// The facts of `scope` that its ancestor `outer` lacks, innermost first.
    pub fn below(&self, scope: ScopeId, outer: ScopeId) -> impl Iterator<Item = (ScopeId, &Fact)> {
        let mut next = scope;
        std::iter::from_fn(move || {
            (next > outer).then(|| {
                let (parent, fact) = &self.0[next.0 as usize - 1];
                (std::mem::replace(&mut next, *parent), fact)
            })
        })
    }

    /// The innermost facts. Older ones may be left out, which keeps a long function cheap and loses only precision.
    pub fn constraints(&self, scope: ScopeId) -> impl Iterator<Item = &Constraint> {
        const MAX_FACTS: usize = 64;
        self.below(scope, ScopeId::default())
            .filter_map(|(_, fact)| fact.constraint())
            .take(MAX_FACTS)
    }

    /// The iteration numbers of the loops between the two scopes, innermost first.
    pub fn loops(&self, scope: ScopeId, outer: ScopeId) -> impl Iterator<Item = Sym> {
        self.below(scope, outer).filter_map(|(_, fact)| {
            if let Fact::Loop(iteration) = fact { Some(*iteration) } else { None }
        })
    }

    pub fn common(&self, mut a: ScopeId, mut b: ScopeId) -> ScopeId {
        while a != b {
            (a, b) = (self.parent(a.max(b)), a.min(b));
        }
        a
    }
}
