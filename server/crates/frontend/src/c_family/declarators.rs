//! Reads types: specifiers, and the declarators that build on them.

use std::rc::Rc;

use looplens_ir::Statement;
use tree_sitter::Node;

use super::Lowerer;
use super::conversions::constant;
use super::limits;
use super::scope::Entity;
use super::syntax::Syntax;
use super::text::COMPUTED_TYPE;
use super::types::{AUTO, Kind, SIGNED_CHAR, Twin, Type, integer};

/// What a declarator says.
pub(super) struct Declared<'t> {
    pub ty: Type,
    pub name: Option<Node<'t>>,
    /// If it declares a function: the part with the parameters. `ty` is then the result's.
    pub function: Option<Node<'t>>,
    pub is_restrict: bool,
    pub initializer: Option<Node<'t>>,
}

impl<'t> Lowerer<'t> {
    /// The node has this keyword among its specifiers.
    pub(super) fn says(&self, node: Node<'t>, keywords: &[&str]) -> bool {
        let is_keyword = |part: &Node| {
            matches!(
                part.kind(),
                "type_qualifier"
                    | "storage_class_specifier"
                    | "ms_pointer_modifier"
                    | "virtual"
                    | "virtual_specifier"
            )
        };
        node.all_parts()
            .into_iter()
            .filter(is_keyword)
            .any(|part| keywords.contains(&&*self.spelling(part)))
    }

    fn qualified(&self, mut ty: Type, node: Node<'t>) -> Type {
        ty.is_const |= self.says(node, &["const"]);
        ty.is_volatile |= self.says(node, &["volatile", "_Atomic"]);
        ty
    }

    /// The type that the specifiers of a declaration give.
    pub(super) fn base_type(&mut self, declaration: Node<'t>) -> Type {
        let Some(specifier) = declaration.field("type") else { return Kind::Void.into() };
        let is_doubtful = specifier.field("body").is_none() && self.check_text(specifier).is_err();
        let ty =
            self.deeper(|lowerer| Ok(lowerer.specifier(specifier))).ok().filter(|_| !is_doubtful);
        let ty = ty.unwrap_or_else(|| Kind::Unknown(self.display(specifier)).into());
        self.qualified(self.qualified(ty, declaration), specifier)
    }

    pub(super) fn specifier(&mut self, node: Node<'t>) -> Type {
        let unknown = |lowerer: &Self| Type::from(Kind::Unknown(lowerer.display(node)));
        match node.kind() {
            "sized_type_specifier" => self.sized(node).unwrap_or_else(|| unknown(self)),
            "struct_specifier" | "class_specifier" | "union_specifier" => {
                self.class_specifier(node)
            }
            "enum_specifier" => self.enumeration(node),
            "placeholder_type_specifier" if node.part("auto").is_some() => AUTO.into(),
            "dependent_type" => {
                node.named_child(0).map_or_else(|| AUTO.into(), |inner| self.specifier(inner))
            }
            "decltype" => {
                let operand = node.named_child(0).filter(|operand| operand.kind() == "identifier");
                match operand.map(|operand| self.resolve(operand)) {
                    Some(Entity::Variable(_, ty, _)) => ty,
                    None if let Some(ty) = self.type_of_length(node.named_child(0)) => ty,
                    _ => unknown(self),
                }
            }
            "type_identifier" if self.spelling(node) == COMPUTED_TYPE => unknown(self),
            "primitive_type" | "type_identifier" | "qualified_identifier" | "template_type" => {
                match self.resolve(node) {
                    Entity::Type(ty) => ty,
                    // C cannot hide code in a type, so one from a system header is plain data.
                    Entity::Library(name)
                        if !self.is_cpp && self.text.is_expanded && !name.contains("atomic") =>
                    {
                        Kind::Plain(name.into()).into()
                    }
                    _ => unknown(self),
                }
            }
            _ => unknown(self),
        }
    }

    fn sized(&self, node: Node<'t>) -> Option<Type> {
        let (mut bits, mut signed, mut twin) = (32, true, Twin::Plain);
        for word in self.spelling(node).split_whitespace() {
            match word {
                "unsigned" => signed = false,
                "char" => bits = 8,
                "short" => bits = 16,
                "long" if bits == 64 => twin = Twin::LongLong,
                "long" => bits = 64,
                "__int128" => bits = 128,
                "double" => return Some(Kind::Float(128).into()),
                "signed" | "int" | "const" | "volatile" => {}
                _ => return None,
            }
        }
        let kind = if bits == 8 && signed { SIGNED_CHAR } else { integer(bits, signed) };
        Some(Type { twin, ..kind.into() })
    }

    /// The value of an integer constant expression.
    pub(super) fn constant_of(&mut self, node: Node<'t>) -> Option<i128> {
        self.check_text(node).ok()?;
        let (statements, value) = self.block(|lowerer| lowerer.rvalue(node).ok());
        constant(&value.filter(|(_, ty)| statements.is_empty() && ty.is_integer())?.0)
    }

    /// A type written whole, as in a cast.
    pub(super) fn type_descriptor(&mut self, node: Node<'t>) -> Type {
        let base = self.base_type(node);
        let declared = self.declarator(base, node.field("declarator"));
        if declared.function.is_some() { Kind::Function.into() } else { declared.ty }
    }

    pub(super) fn declarator(&mut self, base: Type, node: Option<Node<'t>>) -> Declared<'t> {
        let mut declared = Declared {
            ty: base,
            name: None,
            function: None,
            is_restrict: false,
            initializer: None,
        };
        let mut next = node;
        while let Some(node) = next {
            let kind = node.kind().trim_start_matches("abstract_");
            let wraps = matches!(
                kind,
                "pointer_declarator"
                    | "pointer_type_declarator"
                    | "reference_declarator"
                    | "array_declarator"
            );
            if wraps && declared.function.take().is_some() {
                declared.ty = Kind::Function.into();
            }
            let restricts = self.says(node, &["restrict", "__restrict", "__restrict__"]);
            match kind {
                "init_declarator" => declared.initializer = node.field("value"),
                "pointer_declarator" | "pointer_type_declarator" => {
                    declared.ty = self.qualified(declared.ty.pointer(), node);
                    declared.is_restrict = restricts;
                }
                "reference_declarator" => declared.ty = declared.ty.reference(),
                "array_declarator" => {
                    let length = node
                        .field("size")
                        .filter(Node::is_named)
                        .and_then(|size| self.array_length(size));
                    declared.ty = Type {
                        is_const: declared.ty.is_const,
                        ..Kind::Array(Rc::new(declared.ty), length).into()
                    };
                    declared.is_restrict = restricts;
                }
                "function_declarator" => declared.function = Some(node),
                "parenthesized_declarator" | "attributed_declarator" => {}
                _ => {
                    declared.name = Some(node);
                    break;
                }
            }
            next = node.inner_declarator();
        }
        if limits::is_oversized(&declared.ty) {
            declared.ty = limits::oversized().into();
        }
        declared
    }

    /// The type of `v.size()`.
    fn type_of_length(&mut self, expression: Option<Node<'t>>) -> Option<Type> {
        let expression = expression.filter(|it| it.kind() == "call_expression")?;
        let value = self.block(|lowerer| lowerer.expression(expression)).1.ok()?;
        let is_length =
            self.spelling(expression).trim_end_matches([' ', '(', ')']).ends_with("size");
        (is_length && value.ty.is_integer() && value.place().is_err()).then_some(value.ty)
    }

    /// The length if it is a constant. Otherwise it is computed here, as C does.
    pub(super) fn array_length(&mut self, size: Node<'t>) -> Option<u64> {
        let length = self.constant_of(size).and_then(|length| length.try_into().ok());
        if length.is_none() && self.frame.decl.is_some() {
            self.guarded(size, |lowerer| {
                let (value, _) = lowerer.rvalue(size)?;
                lowerer.out.push(Statement::Evaluate(value));
                Ok(())
            });
        }
        length
    }
}
