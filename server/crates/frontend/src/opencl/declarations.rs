//! Types and the variables that have them.

use looplens_ir::kernel::{Number, Space, Type, Variable};
use looplens_source::Span;

use super::Lowerer;
use crate::c_family::syntax::CNode;
use crate::c_family::syntax::NodeKind::*;

/// How many macros may stand for one another in a row.
pub const MACRO_DEPTH: u32 = 8;

impl Lowerer<'_> {
    /// Brings one declarator of a declaration into scope.
    pub(super) fn declare(&mut self, declaration: CNode, declarator: CNode) -> usize {
        let (name, ty) = self.declared(declaration, declarator);
        let is_exclusive =
            declarator.spelling().split([' ', '*']).any(|w| w.trim_matches('_') == "restrict");
        self.module.variables.push(Variable { name: name.into(), ty, is_exclusive });
        self.visible.push(self.module.variables.len() - 1);
        self.module.variables.len() - 1
    }

    /// A name that two branches of an `#if` define differently has no known type.
    pub(super) fn define_type(&mut self, definition: CNode) {
        for declarator in definition.fields("declarator") {
            let (name, ty) = self.declared(definition, declarator);
            let known = self.types.entry(name).or_insert(ty.clone());
            if *known != ty {
                *known = Type::Unknown;
            }
        }
    }

    /// The text from the token before a declaration, since its qualifiers are blanks there.
    pub(super) fn with_qualifiers(&self, declaration: CNode, declarator: CNode) -> Span {
        let before = self.text.bytes[..declaration.start_byte()].trim_ascii_end();
        Span::new(before.len(), declarator.start_byte())
    }

    /// The name, which is empty in a cast, and the type.
    pub(super) fn declared(&mut self, declaration: CNode, declarator: CNode) -> (String, Type) {
        let qualifiers = self.with_qualifiers(declaration, declarator);
        let spaces =
            [("global", Space::Global), ("constant", Space::Constant), ("local", Space::Local)];
        let space =
            spaces.into_iter().find(|(word, _)| self.text.qualifier_in(qualifiers, word).is_some());
        let space = space.map_or(Space::Private, |(_, space)| space);
        let mut ty = declaration.field("type").map(|ty| self.specified(ty)).unwrap_or_default();
        if declaration.spelling().split_whitespace().any(|word| word == "volatile")
            || self.text.has_refused_attribute(declaration.span())
        {
            ty = Type::Unknown;
        }
        for node in declarator.declarators() {
            match node.kind() {
                PointerDeclarator | ArrayDeclarator => ty = Type::Pointer(space, Box::new(ty)),
                _ if !node.kind_name().ends_with("declarator") => {
                    return (node.spelling().into(), ty);
                }
                _ => {}
            }
        }
        (String::new(), ty)
    }

    pub(super) fn specified(&mut self, specifier: CNode) -> Type {
        if !specifier.is(StructSpecifier) {
            return self.named_type(&specifier.spelling(), MACRO_DEPTH).unwrap_or_default();
        }
        let tag = specifier.field("name").map(|name| format!("struct {}", name.spelling()));
        let Some(body) = specifier.field("body") else {
            return tag.and_then(|tag| self.types.get(&tag).cloned()).unwrap_or_default();
        };
        let declarators =
            |field| CNode::fields(field, "declarator").into_iter().map(move |d| (field, d));
        let fields =
            body.parts().into_iter().flat_map(declarators).filter_map(|(field, declarator)| {
                let (name, ty) = self.deeper(|this| Some(this.declared(field, declarator)))?;
                // Nested structs are not kept whole, or a few lines could describe a huge type.
                Some((name.into(), if ty.number().is_some() { ty } else { Type::Unknown }))
            });
        let ty = Type::Struct(fields.collect());
        self.types.extend(tag.map(|tag| (tag, ty.clone())));
        ty
    }

    /// `None` if the words do not name a type.
    pub(super) fn named_type(&self, words: &str, depth: u32) -> Option<Type> {
        if let [first, others @ ..] = self.text.meanings(words) {
            let ty = self.named_type(first, depth.checked_sub(1)?)?;
            return Some(if others.iter().all(|other| other == first) {
                ty
            } else {
                Type::Unknown
            });
        }
        if let Some(ty) = self.types.get(words) {
            return Some(ty.clone());
        }
        let mut parts: Vec<_> = words.split_whitespace().filter(|word| *word != "signed").collect();
        if parts.len() > 1 {
            parts.retain(|word| *word != "int");
        }
        let name = match parts[..] {
            ["size_t" | "uintptr_t"] => "ulong".into(),
            ["ptrdiff_t" | "intptr_t"] => "long".into(),
            ["unsigned"] => "uint".into(),
            ["unsigned", element] => format!("u{element}"),
            [name] => name.to_owned(),
            _ => return None,
        };
        Number::named(&name).map(Type::Number)
    }
}
