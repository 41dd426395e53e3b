//! Reads types: specifiers, and the declarators that build on them.

use std::cell::Cell;

use super::Resolver;
use super::scopes::Entity;
use crate::c_family::file::TranslationUnit;
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::text::COMPUTED_TYPE;
use crate::c_family::types::{AUTO, Kind, SIGNED_CHAR, Type, integer};

/// Each level of nested templates can multiply the size of a type.
const MAX_TYPE_NODES: usize = 256;

/// Stands for the type of a name whose declaration is refused.
const REFUSED_TYPE: &str = "(changed by an attribute)";

/// What a declarator says.
pub struct Declared<'t> {
    pub ty: Type,
    pub name: Option<CNode<'t>>,
    /// If it declares a function: the part with the parameters. `ty` is then the result's.
    pub function: Option<CNode<'t>>,
    pub is_restrict: bool,
    pub initializer: Option<CNode<'t>>,
}

impl<'t> Declared<'t> {
    pub fn variable(ty: Type, name: Option<CNode<'t>>, initializer: Option<CNode<'t>>) -> Self {
        Self { ty, name, function: None, is_restrict: false, initializer }
    }
}

impl<'t> Resolver<'_, 't> {
    pub(super) fn unknown_type(&self, written: CNode<'t>) -> Type {
        Kind::Unknown(self.file.display(written)).into()
    }

    /// The type that the specifiers of a declaration give.
    pub(super) fn base_type(&mut self, declaration: CNode<'t>) -> Type {
        let Some(specifier) = declaration.field("type") else { return Kind::Void.into() };
        let is_doubtful = specifier.field("body").is_none() && !self.file.is_reliable(specifier);
        let ty = self.file.descend().ok().map(|_level| self.specifier(specifier));
        let ty = ty.filter(|_| !is_doubtful).unwrap_or_else(|| self.unknown_type(specifier));
        qualified(qualified(ty, declaration), specifier)
    }

    pub fn specifier(&mut self, node: CNode<'t>) -> Type {
        let ty = match node.kind() {
            SizedTypeSpecifier => sized(node, self.file),
            StructSpecifier | ClassSpecifier | UnionSpecifier => Some(self.class_specifier(node)),
            EnumSpecifier => Some(self.enumeration(node)),
            PlaceholderTypeSpecifier if node.has("auto") => Some(AUTO.into()),
            DependentType => Some(node.first_part().map_or(AUTO.into(), |it| self.specifier(it))),
            Decltype => node.first_part().and_then(|operand| self.declared_type(operand)),
            TypeIdentifier if node.spelling() == COMPUTED_TYPE => None,
            PrimitiveType | TypeIdentifier | QualifiedIdentifier | TemplateType => {
                self.named_type(node)
            }
            _ => None,
        };
        let ty = ty.filter(|_| !self.file.text.marks.is_refused(node));
        ty.unwrap_or_else(|| self.unknown_type(node))
    }

    fn named_type(&mut self, name: CNode<'t>) -> Option<Type> {
        // C cannot hide code in a type, so one from a system header is plain data.
        let is_plain = !self.file.is_cpp && self.file.text.is_expanded;
        match self.resolve(name) {
            Entity::Type(ty) => Some(ty),
            Entity::Library(name) if is_plain && !name.contains("atomic") => {
                Some(Kind::Plain(name.into()).into())
            }
            _ => None,
        }
    }

    /// `decltype(x)` and `decltype(v.size())`
    fn declared_type(&mut self, operand: CNode<'t>) -> Option<Type> {
        match operand.kind() {
            Identifier if let Entity::Variable(_, ty, _) = self.resolve(operand) => Some(ty),
            CallExpression => {
                let is_length =
                    operand.spelling().trim_end_matches([' ', '(', ')']).ends_with("size");
                self.evaluator.type_of_value(operand).filter(|ty| is_length && ty.is_integer())
            }
            _ => None,
        }
    }

    /// A type written whole, as in a cast.
    pub fn type_descriptor(&mut self, node: CNode<'t>) -> Type {
        let declared = self.declared(node, node.field("declarator"));
        if declared.function.is_some() { Kind::Function.into() } else { declared.ty }
    }

    /// The type and the name of a declarator, with the specifiers of its declaration.
    pub fn declared(
        &mut self,
        declaration: CNode<'t>,
        declarator: Option<CNode<'t>>,
    ) -> Declared<'t> {
        let base = self.base_type(declaration);
        self.declarator(base, declarator)
    }

    /// Applies a declarator from the outside in: in `int *a[3]`, `*` makes a pointer to `int`, and
    /// `[3]` an array of those.
    pub(super) fn declarator(&mut self, base: Type, node: Option<CNode<'t>>) -> Declared<'t> {
        let mut declared = Declared::variable(base, None, None);
        for node in node.into_iter().flat_map(CNode::declarators) {
            let kind = node.kind();
            let wraps = matches!(kind, PointerDeclarator | ReferenceDeclarator | ArrayDeclarator);
            if wraps && declared.function.take().is_some() {
                declared.ty = Kind::Function.into();
            }
            if matches!(kind, PointerDeclarator | ArrayDeclarator) {
                declared.is_restrict = node.says(&["restrict", "__restrict", "__restrict__"])
                    && !self.file.doubts.may_lose_restrict(node);
            }
            match kind {
                InitDeclarator => declared.initializer = node.field("value"),
                PointerDeclarator => declared.ty = qualified(declared.ty.pointer(), node),
                ReferenceDeclarator => declared.ty = declared.ty.reference(),
                ArrayDeclarator => {
                    let size = node.field("size").filter(|size| size.is_named());
                    let (length, is_const) =
                        (size.and_then(|size| self.array_length(size)), declared.ty.is_const);
                    declared.ty =
                        Type { is_const, ..Kind::Array(declared.ty.into(), length).into() };
                }
                FunctionDeclarator => declared.function = Some(node),
                ParenthesizedDeclarator => {}
                _ => {
                    declared.name = Some(node);
                    if self.file.text.marks.is_refused(node) {
                        declared.ty = Kind::Unknown(REFUSED_TYPE.into()).into();
                    }
                    break;
                }
            }
        }
        let nodes = Cell::new(0);
        if declared.ty.contains(&|_| nodes.replace(nodes.get() + 1) > MAX_TYPE_NODES) {
            declared.ty = Kind::oversized().into();
        }
        declared
    }

    /// The length if it is a constant. Otherwise it is computed here, as C does.
    pub(super) fn array_length(&mut self, size: CNode<'t>) -> Option<u64> {
        let length = self.evaluator.constant_of(size).and_then(|length| length.try_into().ok());
        if length.is_none() && self.function().is_some() {
            self.evaluator.run_length(size);
        }
        length
    }
}

fn qualified(mut ty: Type, node: CNode) -> Type {
    ty.is_const |= node.says(&["const"]);
    ty.is_volatile |= node.says(&["volatile", "_Atomic"]);
    ty
}

/// `unsigned long` and its kin.
fn sized(node: CNode, file: &TranslationUnit) -> Option<Type> {
    let (mut bits, mut signed, mut longs) = (32, true, 0);
    for word in node.spelling().split_whitespace() {
        match word {
            "unsigned" => signed = false,
            "char" => bits = 8,
            "short" => bits = 16,
            "long" => longs += 1,
            "__int128" => bits = 128,
            "double" => return Some(Kind::Float(128).into()),
            "signed" | "int" | "const" | "volatile" => {}
            _ => return None,
        }
    }
    let kind = if bits == 8 && signed { SIGNED_CHAR } else { integer(bits, signed) };
    Some(if longs > 0 { file.long_type(longs, signed) } else { kind.into() })
}
