//! Reads what a function takes and gives.

use super::Resolver;
use super::declarators::Declared;
use super::scopes::NameScopeId;
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::{ClassId, DeclId, INT, Kind, Type};

#[derive(Clone)]
pub struct ParameterDecl<'t> {
    pub ty: Type,
    pub name: Option<CNode<'t>>,
    pub default: Option<CNode<'t>>,
    pub is_restrict: bool,
    /// It is written with `&&`.
    pub takes_expiring: bool,
}

impl ParameterDecl<'_> {
    /// `T &&` or `T &`, which fits an object that is not `const` better than its copy constructor.
    pub(super) fn takes_anything(&self) -> bool {
        let target = self.ty.referent();
        self.ty.is_reference() && matches!(target.kind, Kind::Parameter(_)) && !target.is_const
    }
}

/// What stands in place of a body: `= default` or `= delete`.
#[derive(Clone, Copy, PartialEq)]
pub enum Special {
    None,
    Defaulted,
    Deleted,
}

#[derive(Clone)]
pub struct FunctionDecl<'t> {
    /// Where its default arguments are looked up.
    pub scope: NameScopeId,
    /// The class of `this`.
    pub receiver: Option<ClassId>,
    pub is_const: bool,
    /// For a method with `&` or `&&` after its parameters, whether it is the second.
    pub(super) takes_expiring_object: Option<bool>,
    pub is_virtual: bool,
    pub is_explicit: bool,
    /// The class or the namespace that it belongs to.
    pub(super) home: NameScopeId,
    /// Its arguments' types lead to it from anywhere.
    pub(super) is_friend: bool,
    /// It has the linkage, the name and the parameters of a function of the C library.
    pub is_of_c_library: bool,
    /// A template that some arguments which it could deduce from may rule out.
    pub(super) is_constrained: bool,
    /// It has an overload or a specialisation that is not understood.
    pub(super) has_unknown_rivals: bool,
    pub parameters: Vec<ParameterDecl<'t>>,
    pub is_variadic: bool,
    pub result: Type,
    pub special: Special,
    /// The definition, and the scope around it.
    pub definition: Option<(CNode<'t>, NameScopeId)>,
    /// The template's parameters, if it is one. A generic lambda has an empty list.
    pub template: Option<Vec<CNode<'t>>>,
    /// For a template: the functions made from it, each with its arguments.
    pub(super) instances: Vec<(Vec<Type>, DeclId)>,
    /// Where it is first declared, other than as a friend: code before that cannot call it.
    pub(super) offset: usize,
    pub is_wanted: bool,
}

impl FunctionDecl<'_> {
    pub fn returns_object(&self) -> bool {
        !(self.result.is_scalar() || self.result.is_reference() || self.result.kind == Kind::Void)
    }
}

impl<'t> Resolver<'_, 't> {
    /// Reads a signature in the current scope. `head` is the declarator that has the parameters.
    pub(super) fn signature(
        &mut self,
        node: CNode<'t>,
        head: Option<CNode<'t>>,
        result: Type,
    ) -> FunctionDecl<'t> {
        let list = head
            .and_then(|head| head.field("parameters"))
            .map(CNode::all_parts)
            .unwrap_or_default();
        let trailing = head.and_then(|head| head.part(TrailingReturnType)?.first_part());
        let has_concept = |ty: CNode| ty.field("constraint").is_some();
        let (parameters, result) = self.outside_function(|resolver| {
            let parameters = Vec::from_iter(list.iter().filter_map(|part| match part.kind() {
                ParameterDeclaration | OptionalParameterDeclaration => {
                    resolver.parameter(*part, part.field("declarator"))
                }
                Identifier if !resolver.file.is_cpp => resolver.old_style_parameter(node, *part),
                _ => None,
            }));
            (parameters, trailing.map_or(result, |written| resolver.type_descriptor(written)))
        });
        FunctionDecl {
            scope: self.current,
            receiver: None,
            is_const: head.is_some_and(|head| head.says(&["const"])),
            takes_expiring_object: part_named(head, "ref_qualifier").map(|it| it.has("&&")),
            is_explicit: part_named(Some(node), "explicit_function_specifier").is_some(),
            home: self.current,
            is_friend: false,
            is_of_c_library: false,
            is_constrained: part_named(head, "requires_clause").is_some()
                || node.field("constraint").is_some()
                || list.iter().filter_map(|it| it.field("type")).any(has_concept),
            has_unknown_rivals: false,
            is_virtual: node.says(&["virtual"])
                || head.is_some_and(|head| head.part(VirtualSpecifier).is_some()),
            parameters,
            is_variadic: list.iter().any(|part| part.kind_name() == "..." || part.is_variadic()),
            result,
            special: match node.part(DeleteMethodClause) {
                Some(_) => Special::Deleted,
                None => {
                    node.part(DefaultMethodClause).map_or(Special::None, |_| Special::Defaulted)
                }
            },
            definition: node.field("body").map(|_| (node, self.current)),
            template: None,
            instances: Vec::new(),
            offset: node.start_byte(),
            is_wanted: false,
        }
    }

    /// `None` for the `void` of an empty list.
    fn parameter(
        &mut self,
        node: CNode<'t>,
        declarator: Option<CNode<'t>>,
    ) -> Option<ParameterDecl<'t>> {
        let Declared { ty, name, function, is_restrict, .. } = self.declared(node, declarator);
        let is_doubtful =
            self.file.text.has_doubt(node.span()) && !ty.is_scalar() && ty.element().is_none();
        let ty = match (&ty.kind, function) {
            _ if node.has_error() || is_doubtful => self.unknown_type(node),
            (_, Some(_)) => Type::from(Kind::Function).pointer(),
            (Kind::Void, _) => return None,
            (Kind::Array(..) | Kind::Function, _) => ty.decayed(),
            _ => ty,
        };
        let takes_expiring = declarator.is_some_and(|it| it.declarators().any(|it| it.has("&&")));
        let default = node.field("default_value");
        Some(ParameterDecl { ty, name, default, is_restrict, takes_expiring })
    }

    /// The `x` of `double half(x) double x; {…}`. Without a declaration it is an `int`.
    fn old_style_parameter(
        &mut self,
        function: CNode<'t>,
        name: CNode<'t>,
    ) -> Option<ParameterDecl<'t>> {
        let declares =
            |it: &CNode| it.declarators().last().is_some_and(|it| it.bytes() == name.bytes());
        for declaration in function.parts().into_iter().filter(|it| it.is(Declaration)) {
            if let Some(declarator) = declaration.fields("declarator").into_iter().find(declares) {
                return self.parameter(declaration, Some(declarator));
            }
        }
        let ty = if function.has_error() { self.unknown_type(name) } else { INT.into() };
        Some(ParameterDecl {
            ty,
            name: Some(name),
            default: None,
            is_restrict: false,
            takes_expiring: false,
        })
    }
}

pub(super) fn part_named<'t>(node: Option<CNode<'t>>, kind: &str) -> Option<CNode<'t>> {
    node?.parts().into_iter().find(|part| part.kind_name() == kind)
}
