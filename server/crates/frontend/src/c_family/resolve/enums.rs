//! Enumerations, which are the integer types that the compiler stores them in.

use rustc_hash::FxHashSet;

use super::Resolver;
use super::scopes::{Entity, NameScopeId};
use crate::c_family::syntax::CNode;
use crate::c_family::types::{INT, Kind, Nominal, Type, integer};

impl<'t> Resolver<'_, 't> {
    pub(super) fn enumeration(&mut self, node: CNode<'t>) -> Type {
        let (name, is_cpp) = (node.field("name").map(CNode::simple_name), self.file.is_cpp);
        // A tag of C's hides no other name.
        let tag = name.as_ref().map(|it| if is_cpp { it.clone() } else { format!("enum {it}") });
        let unknown = Type::from(Kind::Unknown(name.as_deref().unwrap_or("enum").into()));
        let is_among = |names: &FxHashSet<&[u8]>| {
            name.as_ref().is_some_and(|it| names.contains(it.as_bytes()))
        };
        let hazards = &self.file.hazards;
        let fixed = match node.field("base") {
            _ if is_among(&hazards.in_operators) || node.has_error() => Some(unknown.clone()),
            _ if self.file.text.marks.is_refused(node) => Some(unknown.clone()),
            Some(base) => Some(self.specifier(base)),
            None if is_scoped(node) => Some(INT.into()),
            // The grammar of C does not read every base.
            None => is_among(&hazards.enums_with_base).then(|| unknown.clone()),
        };
        let prefix = if is_cpp { &*self[self.current].prefix } else { "" };
        let nominal =
            Nominal::Enumeration(format!("{prefix}{}", name.as_deref().unwrap_or_default()).into());
        let own = |ty: Type| Type { nominal: nominal.clone(), ..ty };
        let is_short = self.file.semantics.enums_are_short || self.file.text.is_packed(node.span());
        let Some(body) = node.field("body") else {
            return match tag.and_then(|tag| self.lookup(&tag)) {
                Some(Entity::Type(ty)) => ty,
                _ => own(fixed.unwrap_or(if is_short { unknown } else { INT.into() })),
            };
        };
        let (scope, constants) = (self.new_block(), fixed.clone().unwrap_or(INT.into()));
        let constants = if is_cpp { own(constants) } else { constants };
        let values = self.enumerators(body, scope, &constants, is_scoped(node));
        let ty = own(fixed
            .or_else(|| storage(&values, is_short, is_cpp).map(Type::from))
            .unwrap_or(unknown));
        if let Some(tag) = tag {
            self.bind(&tag, Entity::Type(ty.clone()));
            self.bind(&format!("{tag}::"), Entity::Namespace(scope));
        }
        ty
    }

    /// Binds each name to a constant of type `ty`, and gives the values, as far as they are known.
    fn enumerators(
        &mut self,
        body: CNode<'t>,
        scope: NameScopeId,
        ty: &Type,
        is_scoped: bool,
    ) -> Vec<Option<i128>> {
        let (mut values, mut next) = (Vec::new(), self.file.is_reliable(body).then_some(0));
        let fits =
            |value: &i128| ty.is_integer() && (i32::try_from(*value).is_ok() || ty.kind != INT);
        for enumerator in body.parts() {
            let Some(name) = enumerator.field("name").map(CNode::spelling) else { continue };
            let value = match enumerator.field("value") {
                Some(value) => self.in_scope(scope, |it| it.evaluator.constant_of(value)),
                None => next,
            };
            next = value.map(|value| value + 1);
            values.push(value);
            let entity =
                value.filter(fits).map_or(Entity::Unknown, |it| Entity::Constant(it, ty.clone()));
            self.bind_in(scope, &name, entity.clone());
            if !is_scoped {
                self.bind(&name, entity);
            }
        }
        values
    }
}

fn is_scoped(enumeration: CNode) -> bool {
    enumeration.has("class") || enumeration.has("struct")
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
