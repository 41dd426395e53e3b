//! Inference variables. A function is lowered again while it still solves some, so that a type
//! which only a later statement reveals is known from the start.

use rustc_hash::FxHashMap;

use super::types::{Class, Kind, Ty};

#[derive(Default)]
pub(super) struct Inference {
    solved: FxHashMap<u64, Ty>,
}

impl Inference {
    pub fn solved_count(&self) -> usize {
        self.solved.len()
    }

    pub fn resolve(&self, ty: &Ty) -> Ty {
        match ty.kind {
            Kind::Infer(key, _) => self.solved.get(&key).map_or(ty.clone(), |ty| self.resolve(ty)),
            _ if ty.args.is_empty() => ty.clone(),
            _ => Ty::new(ty.kind.clone(), ty.args.iter().map(|arg| self.resolve(arg))),
        }
    }

    /// Learns what it can from two types being the same. The compiler has the last word on errors.
    pub fn unify(&mut self, left: &Ty, right: &Ty) {
        let (left, right) = (self.resolve(left), self.resolve(right));
        match (&left.kind, &right.kind) {
            (Kind::Unknown | Kind::Never, _) | (_, Kind::Unknown | Kind::Never) => {}
            (Kind::Infer(key, Class::Any), _) => self.solve(*key, &right),
            (_, Kind::Infer(key, Class::Any)) => self.solve(*key, &left),
            (Kind::Infer(key, _), _) if same_head(&left, &right) => self.solve(*key, &right),
            (_, Kind::Infer(key, _)) if same_head(&left, &right) => self.solve(*key, &left),
            _ if same_head(&left, &right) => {
                left.args
                    .iter()
                    .zip(&*right.args)
                    .for_each(|(left, right)| self.unify(left, right));
            }
            _ => {}
        }
    }

    /// Makes the variable a type that holds this one too.
    pub fn widen(&mut self, variable: &Ty, ty: &Ty) {
        self.unify(variable, ty);
        let known = self.resolve(variable);
        let common = known.common(&self.resolve(ty));
        if let (Kind::Infer(key, _), true) = (&variable.kind, common != known) {
            self.solved.insert(*key, common);
        }
    }

    fn solve(&mut self, key: u64, ty: &Ty) {
        let mut size = 0;
        let is_unfit = ty.any(&mut |part| {
            size += 1;
            size > 64 || matches!(part.kind, Kind::Infer(other, _) if other == key)
        });
        if !is_unfit {
            self.solved.insert(key, ty.clone());
        }
    }
}

pub(super) fn same_head(left: &Ty, right: &Ty) -> bool {
    match (&left.kind, &right.kind) {
        (Kind::Infer(..), _) | (_, Kind::Infer(..)) => {
            left.is_int() && right.is_int() || left.is_float() && right.is_float()
        }
        (Kind::Ref(_), Kind::Ref(_)) | (Kind::Array(_), Kind::Array(_)) => true,
        (left, right) => left == right,
    }
}

/// Nothing that is known tells the two types apart.
pub(super) fn may_equal(left: &Ty, right: &Ty) -> bool {
    let is_open = |ty: &Ty| ty.is_unknown() || matches!(ty.kind, Kind::Abstract(_));
    is_open(left)
        || is_open(right)
        || same_head(left, right)
            && left.args.iter().zip(&*right.args).all(|(l, r)| may_equal(l, r))
}
