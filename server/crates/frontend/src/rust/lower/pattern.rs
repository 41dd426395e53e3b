//! Patterns, and the names that they bind.

use std::rc::Rc;

use looplens_ir::{Comparison, Expr, Place, Storage, VariableId};

use super::value::{Location, Value, both};
use super::{Lowerer, maybe};
use crate::rust::items::Def;
use crate::rust::syntax::Node;
use crate::rust::types::{Class, Kind, Ty};

const ALWAYS: Expr = Expr::Int(1);

/// The names in scope, the latest first.
#[derive(Clone, Default)]
pub(super) struct Bindings<'a>(Option<Rc<Binding<'a>>>);

pub(super) struct Binding<'a> {
    /// Rises with each binding made in a function.
    pub serial: usize,
    pub name: &'a Node,
    pub value: Value<'a>,
    earlier: Bindings<'a>,
}

impl<'a> Bindings<'a> {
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
            Value::Place(Location { place: Place::Variable(id), .. }) => Some(*id),
            Value::Borrow(target, _) => match &**target {
                Value::Slice(view) => loaded(&view.first),
                Value::Place(Location { place: Place::Deref(pointer), .. }) => loaded(pointer),
                Value::Place(location) => location.place.variable(),
                _ => None,
            },
            _ => None,
        }
    }
}

/// How the names in a pattern take their values.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Move,
    Ref(bool),
}

impl<'a> Lowerer<'a> {
    pub(super) fn name(&mut self, name: &'a Node, value: Value<'a>) {
        self.pass.binding_count += 1;
        let earlier = std::mem::take(&mut self.frame.bindings);
        let binding = Binding { serial: self.pass.binding_count, name, value, earlier };
        self.frame.bindings = Bindings(Some(Rc::new(binding)));
    }

    /// Binds the pattern's names, and returns the condition on which it matches.
    pub(super) fn bind(&mut self, pattern: &'a Node, value: Value<'a>) -> Expr {
        let value = self.matchable(value, pattern);
        self.bind_in(pattern, value, Mode::Move)
    }

    /// Binds a `let` or a parameter, where `mut` stands outside the pattern.
    pub(super) fn bind_declared(&mut self, declaration: &'a Node, value: Value<'a>) -> Expr {
        match declaration.field("pattern") {
            Some(name) if declaration.has("mutable_specifier") => {
                // A function pointer can be given another function.
                let is_pointer = matches!(value, Value::Closure(_))
                    && declaration.field("type").is_some_and(|ty| {
                        declaration.kind == "let_declaration" || ty.kind == "function_type"
                    });
                let value = match is_pointer {
                    true => Value::Computed(
                        self.release(value, name).0,
                        self.written_type(declaration.field("type")),
                    ),
                    false => self.erase(value, &self.written_type(declaration.field("type")), name),
                };
                self.bind_name(name, value, true);
            }
            Some(pattern) => return self.bind(pattern, value),
            None => self.discard(value, declaration),
        }
        ALWAYS
    }

    /// A value that can be tested again and again.
    pub(super) fn matchable(&mut self, value: Value<'a>, node: &'a Node) -> Value<'a> {
        match value {
            _ if node.kind == "identifier" => value,
            Value::Place(_) => value,
            Value::Record(..) => self.hold_record(value, node),
            _ => self.hold(value, node),
        }
    }

    fn bind_name(&mut self, name: &'a Node, value: Value<'a>, mutable: bool) {
        if matches!(&value, Value::Place(at) if self.pass.fold_states.contains(&at.place)) {
            return self.name(name, value.reached(&|via| via.mutable = mutable));
        }
        let value = self.read(value);
        let is_followed = match &value {
            Value::Closure(closure) => !closure.may_outlive_captures(),
            Value::Computed(_, ty) => matches!(ty.kind, Kind::Ref(_)) && !mutable,
            _ => !mutable,
        };
        if !is_followed {
            let (expr, ty) = self.release(value, name);
            let mut location = self.declare_local(name, ty);
            let counted =
                self.pass.counters.iter().find(|(counter, _)| *counter == expr && !mutable);
            let counted = counted.map(|(_, bound)| (self.load(&location), bound.clone()));
            self.pass.counters.extend(counted);
            self.initialise(&location, expr);
            location.via.mutable = mutable;
            if !mutable && self.inference.resolve(&location.ty).is_scalar() {
                self.mark_constant(&location);
            }
            return self.name(name, Value::Place(location));
        }
        let value = self.hold(value, name);
        match &value {
            Value::Closure(closure) => return self.bind_closure(name, closure),
            Value::Borrow(target, true) => drop(target.via().map(|via| self.note_mutation(via))),
            _ => {}
        }
        self.name(name, value);
    }

    pub(super) fn declare_local(&mut self, name: &'a Node, ty: Ty) -> Location<'a> {
        let resolved = self.inference.resolve(&ty);
        let is_plain = |ty: &Ty| {
            ty.is_scalar()
                || self.is_sequence(ty)
                || ty.kind == Kind::Tuple
                || self.is_named(ty, "String")
        };
        let is_copyable = !resolved.any(&mut |part| !is_plain(part));
        let storage =
            if self.frame.call_site.is_some() { Storage::Temporary } else { Storage::Automatic };
        let location = self.declare(ty, storage, name);
        if let Some(variable) = self.unit.variables.last_mut() {
            variable.is_copyable = is_copyable;
            variable.bytes = resolved.array_bytes();
            let nested = std::iter::successors(Some(resolved), |ty| ty.args.first().cloned());
            let length = |ty: Ty| if let Kind::Array(length) = ty.kind { length } else { None };
            variable.extents = nested.map_while(length).collect();
        }
        location
    }

    fn bind_in(&mut self, pattern: &'a Node, value: Value<'a>, mode: Mode) -> Expr {
        let inner = pattern.parts().next_back().unwrap_or(pattern);
        match pattern.kind {
            "_" | "remaining_field_pattern" => {}
            "identifier" | "self" | "shorthand_field_identifier"
                if !self.names_constant(pattern) =>
            {
                let value = match mode {
                    Mode::Move => value,
                    Mode::Ref(mutable) => self.borrow(value, mutable, pattern),
                };
                self.bind_name(pattern, value, false);
            }
            "mut_pattern" => self.bind_name(inner, value, true),
            "ref_pattern" if inner.kind == "mut_pattern" => {
                return self.bind_in(inner.first().unwrap_or(inner), value, Mode::Ref(true));
            }
            "ref_pattern" => return self.bind_in(inner, value, Mode::Ref(false)),
            "reference_pattern" => {
                let target = self.deref(value, false, pattern);
                return self.bind_in(inner, target, Mode::Move);
            }
            "captured_pattern" => {
                let parts = pattern.parts().map(|part| self.bind_in(part, value.clone(), mode));
                return parts.fold(ALWAYS, both);
            }
            "tuple_pattern" if pattern.parts().count() == 1 && !pattern.has(",") => {
                return self.bind_in(inner, value, mode);
            }
            "or_pattern" => return self.bind_alternatives(pattern, value, mode),
            _ => return self.destructure(pattern, value, mode),
        }
        ALWAYS
    }

    fn names_constant(&self, name: &'a Node) -> bool {
        name.text().starts_with(char::is_uppercase)
            && !self.items.resolve(self.frame.scope.module, &[name.text()]).is_empty()
    }

    /// Each name can stand for one of several places, so none of them is followed.
    fn bind_alternatives(&mut self, pattern: &'a Node, value: Value<'a>, mode: Mode) -> Expr {
        let value = match mode {
            Mode::Ref(mutable) => self.borrow(value, mutable, pattern),
            Mode::Move if pattern.any(&mut |part| part.kind == "ref_pattern") => {
                let mutable = pattern.any(&mut |part| part.kind == "mutable_specifier");
                self.borrow(value, mutable, pattern)
            }
            Mode::Move => value,
        };
        let (expr, ty) = self.release(value, pattern);
        let copy = self.temporary(Expr::Unknown(ty.value_type(), vec![expr]), ty, pattern);
        let first =
            pattern.first().map(|first| self.bind_in(first, Value::Place(copy), Mode::Move));
        maybe(first.into_iter().collect())
    }

    fn destructure(&mut self, pattern: &'a Node, mut value: Value<'a>, mut mode: Mode) -> Expr {
        while let Kind::Ref(mutable) = self.type_of(&value).kind {
            mode = Mode::Ref(mutable && mode != Mode::Ref(false));
            value = self.deref(value, false, pattern);
        }
        match pattern.kind {
            "tuple_pattern" | "tuple_struct_pattern" | "struct_pattern" => {
                self.bind_fields(pattern, value, mode)
            }
            "slice_pattern" => self.bind_elements(pattern, value, mode),
            "integer_literal" => {
                let literal = self.expr(pattern);
                let (left, ty) = self.scalar(value, pattern);
                let (right, _) = self.scalar(literal, pattern);
                Expr::compare(Comparison::Equal, ty.value_type(), left, right)
            }
            _ => maybe(vec![self.release(value.shared(), pattern).0]),
        }
    }

    fn bind_fields(&mut self, pattern: &'a Node, value: Value<'a>, mode: Mode) -> Expr {
        let path = pattern.field("type");
        let parts: Vec<&Node> = pattern.parts().skip(usize::from(path.is_some())).collect();
        let variant = path.and_then(|path| self.constructor(path));
        if let Some((adt, _)) = variant {
            self.inference.unify(&self.type_of(&value), &self.fresh_adt(adt, pattern));
        } else if path.is_none() && !pattern.has("remaining_field_pattern") {
            let types = parts.iter().map(|part| self.fresh(part, "field", Class::Any));
            self.inference.unify(&self.type_of(&value), &Ty::new(Kind::Tuple, types));
        }
        let ty = self.type_of(&value);
        let declared = variant.map(|(adt, variant)| self.items.fields(adt, variant, &ty.args));
        let count = declared.as_ref().map_or(ty.args.len(), Vec::len);
        let is_variant = path.is_some() && !matches!(variant, Some((_, None)));
        let whole = is_variant.then(|| self.locate(value.clone(), pattern));
        let tag = whole.as_ref().map(|whole| self.load(&whole.field("variant", Ty::unknown())));
        let mut condition = tag.map_or(ALWAYS, |tag| maybe(vec![tag]));
        let rest = parts.iter().position(|part| part.kind == "remaining_field_pattern");
        for (position, &part) in parts.iter().enumerate().filter(|(index, _)| Some(*index) != rest)
        {
            let name = match (part.field("name"), rest) {
                (Some(name), _) if part.kind == "field_pattern" => name.text().to_owned(),
                (_, Some(rest)) if position > rest => {
                    (count + position).saturating_sub(parts.len()).to_string()
                }
                _ => position.to_string(),
            };
            let field = match (&whole, &declared) {
                (Some(whole), Some(declared)) => {
                    let found = declared.iter().find(|(field, _)| *field == name);
                    Value::Place(
                        whole.field(&name, found.map_or_else(Ty::unknown, |f| f.1.clone())),
                    )
                }
                _ => self.field(value.clone(), &name, false, part),
            };
            condition = both(condition, self.bind_field(part, field, mode));
        }
        condition
    }

    fn bind_field(&mut self, part: &'a Node, field: Value<'a>, mode: Mode) -> Expr {
        let is_mut = part.has("mutable_specifier");
        match (part.kind, part.field("pattern"), part.field("name")) {
            ("field_pattern", Some(pattern), _) => self.bind_in(pattern, field, mode),
            ("field_pattern", _, Some(name)) if part.has("ref") => {
                self.bind_in(name, field, Mode::Ref(is_mut))
            }
            ("field_pattern", _, Some(name)) if is_mut => {
                self.bind_name(name, field, true);
                ALWAYS
            }
            ("field_pattern", _, Some(name)) => self.bind_in(name, field, mode),
            _ => self.bind_in(part, field, mode),
        }
    }

    fn bind_elements(&mut self, pattern: &'a Node, value: Value<'a>, mode: Mode) -> Expr {
        let Some(view) = self.view(value.clone(), pattern) else {
            let unseen = self.opaque(format!("matches {}", pattern.summary()), pattern);
            let unseen = self.hold(unseen, pattern);
            let parts = pattern.parts().map(|part| self.bind_in(part, unseen.clone(), Mode::Move));
            return maybe(parts.collect());
        };
        let mut condition = maybe(vec![view.length.clone()]);
        let mut is_after_rest = false;
        for (position, part) in pattern.parts().enumerate() {
            let is_rest = part.kind == "remaining_field_pattern"
                || part.kind == "captured_pattern" && part.has("remaining_field_pattern");
            let element = if is_rest {
                // Neither the start nor the length of the rest is worked out.
                let rest = self.borrow(value.clone(), mode == Mode::Ref(true), part);
                let holder = self.locate(rest, part);
                self.deref(Value::Place(holder), false, part)
            } else if is_after_rest {
                Value::Place(view.element(self.settle(Expr::any_index(), Ty::usize(), part)))
            } else {
                Value::Place(view.element(Expr::Int(position as i128)))
            };
            is_after_rest |= is_rest;
            condition = both(condition, self.bind_in(part, element, mode));
        }
        condition
    }

    /// The struct, or the enum and its variant, that a path builds.
    pub(super) fn constructor(&self, path: &'a Node) -> Option<(usize, Option<usize>)> {
        let segments = path.segments();
        let adt_of = |node| match self.written_type(node).kind {
            Kind::Adt(adt) => Some(adt),
            _ => None,
        };
        let defs = self.items.resolve(self.frame.scope.module, &segments);
        if let Some(&Def::Variant(adt, index)) = defs.first() {
            return Some((adt, Some(index)));
        }
        let of_alias = adt_of(path.field("path"))
            .and_then(|adt| Some((adt, Some(self.items.variant(adt, segments.last()?)?))));
        of_alias.or_else(|| Some((adt_of(Some(path))?, None)))
    }
}
