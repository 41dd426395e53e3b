//! Enumerations, which are the integer types that the compiler stores them in.

use tree_sitter::Node;

use super::Lowerer;
use super::scope::{Entity, ScopeKind};
use super::syntax::Syntax;
use super::types::{INT, Kind, Twin, Type, integer};

impl<'t> Lowerer<'t> {
    pub(super) fn enumeration(&mut self, node: Node<'t>) -> Type {
        let name = node.field("name").map(|name| self.simple_name(name));
        // A tag of C's hides no other name.
        let tag =
            name.as_ref().map(|it| if self.is_cpp { it.clone() } else { format!("enum {it}") });
        let unknown = Type::from(Kind::Unknown(name.as_deref().unwrap_or("enum").into()));
        let is_among = |names: &rustc_hash::FxHashSet<&[u8]>| {
            name.as_ref().is_some_and(|name| names.contains(name.as_bytes()))
        };
        let (is_overloaded, has_base) =
            (is_among(&self.hazards.in_operators), is_among(&self.hazards.enums_with_base));
        let is_scoped = node.part("class").or(node.part("struct")).is_some();
        let fixed = match node.field("base") {
            _ if is_overloaded || node.has_error() => Some(unknown.clone()),
            Some(base) => Some(self.specifier(base)),
            None if is_scoped => Some(INT.into()),
            // The grammar of C does not read every base.
            None => has_base.then(|| unknown.clone()),
        };
        let own = |ty: Type| Type {
            twin: Twin::Enumeration(name.as_deref().unwrap_or_default().into()),
            ..ty
        };
        let is_short = self.semantics.enums_are_short || self.text.is_packed(node.span());
        let Some(body) = node.field("body") else {
            return match tag.and_then(|tag| self.lookup(&tag)) {
                Some(Entity::Type(ty)) => ty,
                _ => own(fixed.unwrap_or(if is_short { unknown } else { INT.into() })),
            };
        };
        let scope = self.new_scope(Some(self.current), ScopeKind::Block);
        let constants = fixed.clone().unwrap_or(INT.into());
        let constants = if self.is_cpp { own(constants) } else { constants };
        let mut next = Some(0).filter(|_| self.check_text(body).is_ok());
        let mut values = Vec::new();
        for enumerator in body.parts() {
            let Some(name) = enumerator.field("name") else { continue };
            let value = match enumerator.field("value") {
                Some(value) => self.in_scope(scope, |lowerer| lowerer.constant_of(value)),
                None => next,
            };
            next = value.map(|value| value + 1);
            values.push(value);
            let entity = value
                .filter(|value| {
                    constants.is_integer()
                        && (i32::try_from(*value).is_ok() || constants.kind != INT)
                })
                .map_or(Entity::Unknown, |value| Entity::Constant(value, constants.clone()));
            self.in_scope(scope, |lowerer| lowerer.bind(&lowerer.spelling(name), entity.clone()));
            if !is_scoped {
                self.bind(&self.spelling(name), entity);
            }
        }
        let ty = own(fixed
            .or_else(|| storage(&values, is_short, self.is_cpp).map(Type::from))
            .unwrap_or(unknown));
        if let Some(tag) = tag {
            self.bind(&tag, Entity::Type(ty.clone()));
            self.bind(&format!("{tag}::"), Entity::Namespace(scope));
        }
        ty
    }
}

/// The type that holds these values, some of which may not be known.
fn storage(values: &[Option<i128>], is_short: bool, is_cpp: bool) -> Option<Kind> {
    let known = || values.iter().flatten();
    let is_signed = known().any(|value| *value < 0);
    if !is_short && known().all(|value| i32::try_from(*value).is_ok()) {
        // C++ promotes it to `int` before any use.
        return Some(integer(32, is_signed || is_cpp || values.contains(&None)));
    }
    let holds_all = |bits: &u8| {
        let limit = 1 << (bits - u8::from(is_signed));
        values.iter().all(|value| value.is_some_and(|value| (-limit..limit).contains(&value)))
    };
    [8, 16, 32, 64].into_iter().find(holds_all).map(|bits| integer(bits, is_signed))
}
