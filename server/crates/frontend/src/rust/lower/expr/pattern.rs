//! Patterns, and the names that they bind.

use looplens_ir::{Comparison, Expr, Storage};

use super::literal::declared_type;
use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::{Lvalue, Val, both, maybe};
use crate::rust::resolve::{Def, Ty, TyKind};
use crate::rust::syntax::{Ast, Syntax};

const ALWAYS: Expr = Expr::Int(1);

/// How the names in a pattern take their values.
#[derive(Clone, Copy, PartialEq)]
enum RefMode {
    Move,
    Ref(bool),
}

impl<'a> Lowerer<'a> {
    pub fn name(&mut self, name: &'a Ast, value: Val<'a>) {
        self.locals.bind(&mut self.env.bindings, name, value);
    }

    /// Binds the pattern's names, and returns the condition on which it matches.
    pub fn bind(&mut self, pattern: &'a Ast, value: Val<'a>) -> Expr {
        let value = self.matchable(value, pattern);
        self.bind_in(pattern, value, RefMode::Move)
    }

    /// Binds a `let` or a parameter, where `mut` stands outside the pattern.
    pub fn bind_declared(&mut self, declaration: &'a Ast, value: Val<'a>) -> Expr {
        match declaration.field("pattern") {
            Some(name) if declaration.is_mut() => {
                // A function pointer can be given another function.
                let (declared, is_let) =
                    (declaration.field("type"), declaration.kind == Syntax::LetDeclaration);
                let is_pointer = matches!(value, Val::Closure(_))
                    && declared.is_some_and(|ty| is_let || ty.kind == Syntax::FunctionType);
                let value = match is_pointer {
                    true => Val::Computed(self.release(value, name).0, self.annotated(declared)),
                    false => self.erase(value, &self.annotated(declared), name),
                };
                self.bind_name(name, value, true);
            }
            Some(pattern) => return self.bind(pattern, value),
            None => self.discard(value, declaration),
        }
        ALWAYS
    }

    /// A value that can be tested again and again.
    pub fn matchable(&mut self, value: Val<'a>, node: &'a Ast) -> Val<'a> {
        match value {
            _ if node.kind == Syntax::Identifier => value,
            Val::Place(_) => value,
            Val::Record(..) => self.hold_record(value, node),
            _ => self.hold(value, node),
        }
    }

    /// The name stands for the value itself if that cannot change, and else for a new variable.
    fn bind_name(&mut self, name: &'a Ast, value: Val<'a>, mutable: bool) {
        if self.locals.is_accumulator(&value) {
            return self.name(name, value.reached(&|via| via.mutable = mutable));
        }
        let value = self.read(value);
        let is_followed = match &value {
            Val::Closure(closure) => !closure.env.bindings.are_moved_by(closure.node),
            Val::Computed(_, ty) => ty.is_reference() && !mutable,
            _ => !mutable,
        };
        if !is_followed {
            return self.bind_variable(name, value, mutable);
        }
        let value = self.hold(value, name);
        match &value {
            Val::Closure(closure) => return self.bind_closure(name, closure),
            Val::Borrow(target, true) => self.mentions.note_mutation(target.via()),
            _ => {}
        }
        self.name(name, value);
    }

    fn bind_variable(&mut self, name: &'a Ast, value: Val<'a>, mutable: bool) {
        let (expr, ty) = self.release(value, name);
        let mut lvalue = self.declare_local(name, ty);
        lvalue.via.mutable = mutable;
        if !mutable {
            let bound = self.loops.bounds_of(&expr).next().cloned();
            if let Some(bound) = bound {
                self.loops.add_bound(self.load(&lvalue), bound);
            }
            self.ir.newest_variable().1.is_constant =
                self.inference.resolve(&lvalue.ty).is_scalar();
        }
        self.initialise(&lvalue, expr);
        self.name(name, Val::Place(lvalue));
    }

    pub fn declare_local(&mut self, name: &'a Ast, ty: Ty) -> Lvalue<'a> {
        let resolved = self.inference.resolve(&ty);
        let is_plain = |ty: &Ty| {
            let is_container = self.types.is_sequence(ty) || self.types.is_named(ty, "String");
            is_container || ty.is_scalar() || ty.kind == TyKind::Tuple
        };
        let is_copyable = !resolved.any(&mut |part| !is_plain(part));
        let storage =
            if self.env.call_site.is_some() { Storage::Temporary } else { Storage::Automatic };
        let lvalue = self.declare(ty, storage, name);
        let (_, variable) = self.ir.newest_variable();
        variable.is_copyable = is_copyable;
        variable.bytes = resolved.array_bytes();
        let nested = std::iter::successors(Some(resolved), |ty| ty.args.first().cloned());
        let length = |ty: Ty| if let TyKind::Array(length) = ty.kind { length } else { None };
        variable.extents = nested.map_while(length).collect();
        lvalue
    }

    fn bind_in(&mut self, pattern: &'a Ast, value: Val<'a>, mode: RefMode) -> Expr {
        let inner = pattern.parts().next_back().unwrap_or(pattern);
        match pattern.kind {
            Syntax::Underscore | Syntax::RemainingFieldPat => {}
            Syntax::Identifier | Syntax::SelfValue | Syntax::ShorthandFieldIdentifier
                if !self.names_constant(pattern) =>
            {
                let value = match mode {
                    RefMode::Move => value,
                    RefMode::Ref(mutable) => self.borrow(value, mutable, pattern),
                };
                let test = self
                    .may_name_constant(pattern)
                    .then(|| self.release(value.clone().shared(), pattern).0);
                self.bind_name(pattern, value, false);
                return test.map_or(ALWAYS, |read| maybe(vec![read]));
            }
            Syntax::MutPat => self.bind_name(inner, value, true),
            Syntax::RefPat if inner.kind == Syntax::MutPat => {
                return self.bind_in(inner.first().unwrap_or(inner), value, RefMode::Ref(true));
            }
            Syntax::RefPat => return self.bind_in(inner, value, RefMode::Ref(false)),
            Syntax::ReferencePat => {
                let target = self.deref(value, false, pattern);
                return self.bind_in(inner, target, RefMode::Move);
            }
            Syntax::CapturedPat => {
                let parts = pattern.parts().map(|part| self.bind_in(part, value.clone(), mode));
                return parts.fold(ALWAYS, both);
            }
            Syntax::TuplePat if pattern.parts().count() == 1 && !pattern.has_token(",") => {
                return self.bind_in(inner, value, mode);
            }
            Syntax::OrPat => return self.bind_alternatives(pattern, value, mode),
            _ => return self.destructure(pattern, value, mode),
        }
        ALWAYS
    }

    fn names_constant(&self, name: &'a Ast) -> bool {
        name.text().starts_with(char::is_uppercase) && !self.resolve(&[name.text()]).is_empty()
    }

    /// Such a name is bound too: where it matches, it has that value either way.
    fn may_name_constant(&self, name: &'a Ast) -> bool {
        let is_value = |def: &Def| match def {
            Def::Named(id) => self.items[*id].node.kind == Syntax::ConstItem,
            _ => matches!(def, Def::Variant(..) | Def::Adt(_)),
        };
        name.text().starts_with(char::is_uppercase)
            || self.resolve(&[name.text()]).iter().any(is_value)
    }

    /// Each name can stand for one of several places, so none of them is followed.
    fn bind_alternatives(&mut self, pattern: &'a Ast, value: Val<'a>, mode: RefMode) -> Expr {
        let value = match mode {
            RefMode::Ref(mutable) => self.borrow(value, mutable, pattern),
            RefMode::Move if pattern.contains(&[Syntax::RefPat]) => {
                self.borrow(value, pattern.contains(&[Syntax::MutableSpecifier]), pattern)
            }
            RefMode::Move => value,
        };
        let (expr, ty) = self.release(value, pattern);
        let copy = self.temporary(Expr::Unknown(ty.value_type(), vec![expr]), ty, pattern);
        let first =
            pattern.first().map(|first| self.bind_in(first, Val::Place(copy), RefMode::Move));
        maybe(first.into_iter().collect())
    }

    fn destructure(&mut self, pattern: &'a Ast, mut value: Val<'a>, mut mode: RefMode) -> Expr {
        while let TyKind::Ref(mutable) = self.type_of(&value).kind {
            mode = RefMode::Ref(mutable && mode != RefMode::Ref(false));
            value = self.deref(value, false, pattern);
        }
        match pattern.kind {
            Syntax::TuplePat | Syntax::TupleStructPat | Syntax::StructPat => {
                self.bind_fields(pattern, value, mode)
            }
            Syntax::SlicePat => self.bind_elements(pattern, value, mode),
            Syntax::IntegerLiteral => {
                let literal = self.expr(pattern);
                let (left, ty) = self.scalar(value, pattern);
                let (right, _) = self.scalar(literal, pattern);
                Expr::compare(Comparison::Equal, ty.value_type(), left, right)
            }
            _ => maybe(vec![self.release(value.shared(), pattern).0]),
        }
    }

    fn bind_fields(&mut self, pattern: &'a Ast, value: Val<'a>, mode: RefMode) -> Expr {
        let path = pattern.field("type");
        let parts: Vec<&Ast> = pattern.parts().skip(usize::from(path.is_some())).collect();
        let variant = path.and_then(|path| self.constructor(path));
        if let Some((adt, _)) = variant {
            self.inference.unify(&self.type_of(&value), &self.fresh_adt(adt, pattern));
        } else if path.is_none() && !pattern.has(Syntax::RemainingFieldPat) {
            let types = parts.iter().map(|part| self.fresh(part, "field"));
            self.inference.unify(&self.type_of(&value), &Ty::tuple(types));
        }
        let ty = self.type_of(&value);
        let declared = variant.map(|(adt, variant)| self.types.fields(adt, variant, &ty.args));
        let count = declared.as_ref().map_or(ty.args.len(), Vec::len);
        let is_variant = path.is_some() && !matches!(variant, Some((_, None)));
        let whole = is_variant.then(|| self.locate(value.clone(), pattern));
        let tag = whole.as_ref().map(|whole| self.load(&whole.field("variant", Ty::unknown())));
        let mut condition = tag.map_or(ALWAYS, |tag| maybe(vec![tag]));
        let rest = parts.iter().position(|part| part.kind == Syntax::RemainingFieldPat);
        for (position, &part) in parts.iter().enumerate().filter(|(index, _)| Some(*index) != rest)
        {
            let name = match (part.field("name"), rest) {
                (Some(name), _) if part.kind == Syntax::FieldPat => name.text().to_owned(),
                (_, Some(rest)) if position > rest => {
                    (count + position).saturating_sub(parts.len()).to_string()
                }
                _ => position.to_string(),
            };
            let field = match (&whole, &declared) {
                (Some(whole), Some(declared)) => {
                    Val::Place(whole.field(&name, declared_type(declared, &name)))
                }
                _ => self.field(value.clone(), &name, false, part),
            };
            condition = both(condition, self.bind_field(part, field, mode));
        }
        condition
    }

    fn bind_field(&mut self, part: &'a Ast, field: Val<'a>, mode: RefMode) -> Expr {
        let inner = part.field("pattern").or(part.field("name"));
        let inner = inner.filter(|_| part.kind == Syntax::FieldPat);
        match (inner, part.field("pattern")) {
            (Some(name), None) if part.has_token("ref") => {
                self.bind_in(name, field, RefMode::Ref(part.is_mut()))
            }
            (Some(name), None) if part.is_mut() => {
                self.bind_name(name, field, true);
                ALWAYS
            }
            _ => self.bind_in(inner.unwrap_or(part), field, mode),
        }
    }

    fn bind_elements(&mut self, pattern: &'a Ast, value: Val<'a>, mode: RefMode) -> Expr {
        let Some(view) = self.view(value.clone(), pattern) else {
            let unseen = self.opaque(format!("matches {}", pattern.summary()), pattern);
            let unseen = self.hold(unseen, pattern);
            let parts =
                pattern.parts().map(|part| self.bind_in(part, unseen.clone(), RefMode::Move));
            return maybe(parts.collect());
        };
        let mut condition = maybe(vec![view.length.clone()]);
        let mut is_after_rest = false;
        for (position, part) in pattern.parts().enumerate() {
            let is_rest = part.kind == Syntax::RemainingFieldPat
                || part.kind == Syntax::CapturedPat && part.has(Syntax::RemainingFieldPat);
            let element = if is_rest {
                // Neither the start nor the length of the rest is worked out.
                let rest = self.borrow(value.clone(), mode == RefMode::Ref(true), part);
                let holder = self.locate(rest, part);
                self.deref(Val::Place(holder), false, part)
            } else if is_after_rest {
                Val::Place(view.element(self.settle(Expr::any_index(), Ty::usize(), part)))
            } else {
                Val::Place(view.element(Expr::Int(position as i128)))
            };
            is_after_rest |= is_rest;
            condition = both(condition, self.bind_in(part, element, mode));
        }
        condition
    }
}
