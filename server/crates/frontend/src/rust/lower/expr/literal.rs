//! Literals, and the expressions that build tuples, arrays, structs and variants.

use std::rc::Rc;

use looplens_ir::Expr;

use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::Val;
use crate::rust::resolve::{Constructor, InferKind, Ty, TyKind, is_ordinary};
use crate::rust::syntax::{Ast, Syntax};

impl<'a> Lowerer<'a> {
    pub fn number(&mut self, node: &'a Ast) -> Val<'a> {
        let (suffix, digits) = Ty::suffix_of(node.text());
        let kind =
            if node.kind == Syntax::FloatLiteral { InferKind::Float } else { InferKind::Int };
        let ty = suffix.unwrap_or_else(|| self.fresh_of(node, "literal", kind));
        let digits = digits.replace('_', "");
        let radix =
            [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find(|r| digits.starts_with(r.0));
        let known = match radix {
            _ if ty.is_float() => return Val::Computed(Expr::Literal(node.text().into()), ty),
            Some((_, radix)) => i128::from_str_radix(&digits[2..], radix),
            None => digits.parse(),
        };
        match known {
            Ok(known) if known <= u64::MAX.into() => Val::Computed(Expr::Int(known), ty),
            _ => Val::unknown(ty),
        }
    }

    pub fn text_literal(node: &Ast) -> Val<'a> {
        let byte = Ty::from(TyKind::Int("u8"));
        let ty = match (node.kind == Syntax::CharLiteral, node.text().starts_with('b')) {
            (true, true) => return Val::unknown(byte),
            (true, false) => return Val::unknown(TyKind::Char.into()),
            (false, true) => byte.slice(),
            (false, false) => TyKind::Str.into(),
        };
        Val::Computed(Expr::Literal(node.summary().into()), ty.reference(false))
    }

    pub fn tuple(&mut self, node: &'a Ast) -> Val<'a> {
        let tuple = Val::tuple(self.operands(node.parts()));
        self.bounded(tuple, node)
    }

    /// A record that is made of earlier ones can double at each step. A large one becomes one
    /// value.
    fn bounded(&mut self, record: Val<'a>, node: &'a Ast) -> Val<'a> {
        const MAX_PARTS: usize = 500;
        if record.part_count() <= MAX_PARTS { record } else { self.collapse(record, node) }
    }

    /// The operands of `[a, b]` or `[a; n]`, the type of its elements, and their number.
    pub fn elements(&mut self, node: &'a Ast) -> (Vec<Expr>, Ty, Expr) {
        let element = self.fresh(node, "element");
        let mut values = self.operands(node.parts());
        let mut length = Expr::Int(values.len() as i128);
        if let Some(count) = values.pop_if(|_| node.field("length").is_some()) {
            self.unify(&count, &Ty::usize());
            length = self.scalar(count, node).0;
        }
        let (mut operands, types): (Vec<_>, Vec<_>) =
            values.into_iter().map(|value| self.release(value, node)).unzip();
        types.iter().for_each(|ty| self.inference.unify(ty, &element));
        let resolved = types.iter().map(|ty| self.inference.resolve(ty));
        let element = resolved.fold(self.inference.resolve(&element), |all, ty| all.common(&ty));
        operands.push(length.clone());
        (operands, element, length)
    }

    pub fn array(&mut self, node: &'a Ast) -> Val<'a> {
        let (operands, element, length) = self.elements(node);
        let length = if let Expr::Int(length) = length { length.try_into().ok() } else { None };
        Val::derived(Ty::new(TyKind::Array(length), [element]), operands)
    }

    pub fn struct_literal(&mut self, node: &'a Ast) -> Val<'a> {
        let named = |field: &'a Ast| match field.kind {
            Syntax::FieldInitializer => Some((field.field_text("field"), field.field("value")?)),
            Syntax::BaseFieldInitializer => Some(("..", field.first()?)),
            _ => field.first().map(|name| (name.text(), name)),
        };
        let initialisers: Vec<_> = node.list("body").filter_map(named).collect();
        let values = self.operands(initialisers.iter().map(|(_, value)| *value));
        if let Some(constructor) = node.field("name").and_then(|name| self.constructor(name)) {
            let names = initialisers.iter().map(|(name, _)| name.to_string());
            let record = self.construct(constructor, names.zip(values).collect(), node);
            return self.bounded(record, node);
        }
        let operands = self.release_each(values, node);
        let (ty, name) = (self.annotated(node.field("name")), node.field_text("name"));
        match &ty.kind {
            TyKind::Foreign(path) if is_ordinary(path) => {}
            TyKind::Foreign(_) => self.assume(format!("Drop for {name} has no side effects"), node),
            _ => {
                drop(self.opaque(format!("makes a {name}, whose declaration cannot be seen"), node))
            }
        }
        Val::derived(ty, operands)
    }

    /// Builds a struct or a variant from its fields. One that is not given comes from `..base`.
    pub fn construct(
        &mut self,
        (adt, variant): Constructor,
        given: Vec<(String, Val<'a>)>,
        node: &'a Ast,
    ) -> Val<'a> {
        let ty = self.fresh_adt(adt, node);
        let declared = self.types.fields(adt, variant, &ty.args);
        let fields = Rc::<[_]>::from_iter(given.into_iter().map(|(name, value)| {
            let expected = if name == ".." { ty.clone() } else { declared_type(&declared, &name) };
            let value = self.coerce(value, &expected, node);
            (name, self.read(value))
        }));
        // `Some` and `Ok` drop only what they are given, which was made before.
        if self.types.is_own(&ty) {
            self.call_implicit(&ty, &["Drop"], node);
        }
        let is_plain = variant.is_none() && fields.iter().all(|(name, _)| name != "..");
        let record = Val::Record(ty, fields);
        if is_plain { record } else { self.collapse(record, node) }
    }
}

pub fn declared_type(fields: &[(String, Ty)], name: &str) -> Ty {
    fields.iter().find(|(field, _)| field == name).map_or_else(Ty::unknown, |(_, ty)| ty.clone())
}
