//! Inference variables, solved in passes over a function.
//!
//! Lowering needs each type as it meets it, so it cannot wait for a solution. A function is instead
//! lowered again while it still solves some variable, and the solutions are kept:
//!
//! ```text
//!                             first pass    second pass
//! let mut sums = Vec::new();  Vec<?a>       Vec<f64>
//! sums.push(x as f64);        ?a = f64      nothing new, so there is no third
//! ```
//!
//! A variable's key comes from the node that needs it, and so is the same in each pass.

use rustc_hash::FxHashMap;

use super::ty::{InferKind, Ty, TyKind};

/// Types flow backwards by one step in each pass.
const MAX_PASSES: usize = 4;

#[derive(Default)]
pub struct Inference {
    solved: FxHashMap<u64, Ty>,
    pass: usize,
    solved_before_pass: usize,
    wants_second_pass: bool,
}

impl Inference {
    pub fn is_first_pass(&self) -> bool {
        self.pass == 0
    }

    /// For work that must wait until the whole function has been seen once.
    pub fn ask_for_second_pass(&mut self) {
        self.wants_second_pass = true;
    }

    /// Ends a pass, and says whether another is due.
    pub fn next_pass(&mut self) -> bool {
        let has_learnt = self.solved.len() > self.solved_before_pass;
        let is_due = has_learnt || self.is_first_pass() && self.wants_second_pass;
        (self.pass, self.solved_before_pass) = (self.pass + 1, self.solved.len());
        is_due && self.pass < MAX_PASSES
    }

    /// The variable with this key, as far as it is solved.
    pub fn variable(&self, key: u64, kind: InferKind) -> Ty {
        self.resolve(&TyKind::Infer(key, kind).into())
    }

    pub fn resolve(&self, ty: &Ty) -> Ty {
        match ty.kind {
            TyKind::Infer(key, _) => {
                self.solved.get(&key).map_or(ty.clone(), |ty| self.resolve(ty))
            }
            _ if ty.args.is_empty() => ty.clone(),
            _ => Ty::new(ty.kind.clone(), ty.args.iter().map(|arg| self.resolve(arg))),
        }
    }

    /// Learns what it can from two types being the same. The compiler has the last word on errors.
    pub fn unify(&mut self, left: &Ty, right: &Ty) {
        let (left, right) = (self.resolve(left), self.resolve(right));
        match (&left.kind, &right.kind) {
            (TyKind::Unknown | TyKind::Never, _) | (_, TyKind::Unknown | TyKind::Never) => {}
            (TyKind::Infer(key, InferKind::Any), _) => self.solve(*key, &right),
            (_, TyKind::Infer(key, InferKind::Any)) => self.solve(*key, &left),
            (TyKind::Infer(key, _), _) if same_head(&left, &right) => self.solve(*key, &right),
            (_, TyKind::Infer(key, _)) if same_head(&left, &right) => self.solve(*key, &left),
            _ if same_head(&left, &right) => {
                left.args.iter().zip(&*right.args).for_each(|(a, b)| self.unify(a, b));
            }
            _ => {}
        }
    }

    /// Makes the variable a type that holds this one too.
    pub fn widen(&mut self, variable: &Ty, ty: &Ty) {
        self.unify(variable, ty);
        let known = self.resolve(variable);
        let common = known.common(&self.resolve(ty));
        if let (TyKind::Infer(key, _), true) = (&variable.kind, common != known) {
            self.solved.insert(*key, common);
        }
    }

    fn solve(&mut self, key: u64, ty: &Ty) {
        let mut size = 0;
        let is_unfit = ty.any(&mut |part| {
            size += 1;
            size > 64 || matches!(part.kind, TyKind::Infer(other, _) if other == key)
        });
        if !is_unfit {
            self.solved.insert(key, ty.clone());
        }
    }
}

impl Ty {
    /// The type of two branches or elements together. Where they differ, neither's may be taken.
    pub fn common(&self, other: &Ty) -> Ty {
        let is_open = |ty: &Ty| ty.is_unknown() || ty.is_scalar() || ty.kind == TyKind::Iter;
        let is_unsized = |ty: &Ty| ty.is_dyn() || matches!(ty.kind, TyKind::Slice | TyKind::Str);
        let kind = match (&self.kind, &other.kind) {
            (TyKind::Never, _) => return other.clone(),
            (_, TyKind::Never) => return self.clone(),
            (TyKind::Array(Some(a)), TyKind::Array(Some(b))) if a != b => TyKind::Slice,
            (TyKind::Array(a), TyKind::Array(b)) => TyKind::Array(a.and(*b)),
            _ if same_head(self, other) && self.args.len() == other.args.len() => self.kind.clone(),
            _ if other.is_dyn() => return other.clone(),
            _ if is_unsized(self) => return self.clone(),
            _ if is_unsized(other) => return other.clone(),
            (TyKind::Abstract(_), TyKind::Abstract(_)) => return self.clone(),
            _ if self.is_unknown() || other.is_unknown() || is_open(self) && is_open(other) => {
                return self.clone();
            }
            _ => return Ty::unknown(),
        };
        Ty::new(kind, self.args.iter().zip(&*other.args).map(|(a, b)| a.common(b)))
    }
}

/// The types agree but for their arguments.
pub fn same_head(left: &Ty, right: &Ty) -> bool {
    match (&left.kind, &right.kind) {
        (TyKind::Infer(..), _) | (_, TyKind::Infer(..)) => {
            left.is_int() && right.is_int() || left.is_float() && right.is_float()
        }
        (TyKind::Ref(_), TyKind::Ref(_)) | (TyKind::Array(_), TyKind::Array(_)) => true,
        (left, right) => left == right,
    }
}

/// Nothing that is known tells the two types apart.
pub fn may_equal(left: &Ty, right: &Ty) -> bool {
    let is_open = |ty: &Ty| ty.is_unknown() || ty.is_abstract();
    is_open(left)
        || is_open(right)
        || same_head(left, right)
            && left.args.iter().zip(&*right.args).all(|(l, r)| may_equal(l, r))
}
