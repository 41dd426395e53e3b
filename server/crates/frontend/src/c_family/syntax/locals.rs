//! Tells a function's own names from those of the file, by the syntax alone.

use super::{CNode, NodeKind::*};

/// It means a parameter or a local, and so not the global that may be called the same.
pub fn is_own_name(function: CNode, name: CNode) -> bool {
    let is_qualified = name.parent().is_some_and(|it| it.is(QualifiedIdentifier));
    !is_qualified
        && (is_parameter(function, name) || !function.has_error() && is_local(function, name))
}

/// Only a declaration with a built-in type counts, since no other statement can be taken for one.
fn is_local(function: CNode, name: CNode) -> bool {
    let blocks = name
        .ancestors()
        .take_while(|it| it.id() != function.id())
        .filter(|it| matches!(it.kind(), CompoundStatement | ForStatement));
    let plain = blocks.flat_map(CNode::parts).filter(|it| {
        let is_built_in = |ty: CNode| matches!(ty.kind(), PrimitiveType | SizedTypeSpecifier);
        it.is(Declaration)
            && it.field("type").is_some_and(is_built_in)
            && it.part(StorageClassSpecifier).is_none()
    });
    let mut declared = plain.flat_map(CNode::parts).filter_map(|part| {
        let layers = std::iter::successors(Some(part), |it| {
            it.field("declarator").filter(|_| !it.is(FunctionDeclarator))
        });
        layers.last().filter(|it| it.is(Identifier))
    });
    declared.any(|local| local.start_byte() <= name.start_byte() && local.bytes() == name.bytes())
}

fn is_parameter(function: CNode, name: CNode) -> bool {
    let head = function.field("declarator").filter(|_| function.span().encloses(name.span()));
    let parameters =
        head.into_iter().flat_map(CNode::descendants).filter(|it| it.is(ParameterDeclaration));
    let mut declared = parameters.filter_map(|it| it.field("declarator")?.first_identifier());
    declared.any(|parameter| parameter.bytes() == name.bytes())
}
