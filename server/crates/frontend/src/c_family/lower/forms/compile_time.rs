//! Finds the code that the compiler may run itself, where there can be no threads.
//!
//! A lambda needs no keyword for that. It is enough that its result is wanted as a constant, and
//! it may get there through other names:
//!
//! ```cpp
//! auto make = [] { … };         // so this lambda may run at compile time,
//! const int size = make();      // since this initialiser may,
//! std::array<int, size> table;  // since this is a constant
//! ```

use rustc_hash::FxHashSet;

use crate::c_family::syntax::{CNode, NodeKind::*};

const CONSTANT: &[&str] = &["constexpr", "consteval", "constinit"];

pub fn may_run_at_compile_time(code: CNode) -> bool {
    let (mut pending, mut seen) = (vec![(code, false)], FxHashSet::default());
    // Once a lambda has been returned, any `auto` may hold it, and its type alone can make one.
    while let Some((node, mut is_returned)) = pending.pop() {
        let mut inner = node;
        for outer in node.ancestors() {
            is_returned |= outer.is(ReturnStatement);
            if wants_constant(outer, inner) || is_returned && outer.is(Decltype) {
                return true;
            }
            if outer.is(FunctionDefinition) {
                if is_returned && is_deduced(outer) && seen.insert(outer.id()) {
                    pending.extend(later_uses(outer, outer).into_iter().map(|it| (it, true)));
                }
                break;
            }
            if outer.is(InitDeclarator) && seen.insert(outer.id()) {
                let uses = uses_as_constant(outer, is_returned);
                pending.extend(uses.into_iter().map(|it| (it, is_returned)));
            }
            inner = outer;
        }
    }
    false
}

/// `inner` is a child of `outer`.
fn wants_constant(outer: CNode, inner: CNode) -> bool {
    match outer.kind() {
        StaticAssertDeclaration | TemplateArgumentList | Enumerator | BitfieldClause => true,
        Declaration | FunctionDefinition => outer.says(CONSTANT),
        FieldDeclaration => {
            outer.says(CONSTANT) || outer.says(&["static"]) && outer.says(&["const"])
        }
        LambdaExpression => outer.field("declarator").is_some_and(|head| head.says(CONSTANT)),
        ArrayDeclarator => outer.field("size") == Some(inner),
        CaseStatement => outer.field("value") == Some(inner),
        IfStatement => outer.has("constexpr") && outer.field("condition") == Some(inner),
        _ => false,
    }
}

/// The later uses of a variable that a constant expression can read: a `const` one, or a lambda.
fn uses_as_constant(declarator: CNode, is_returned: bool) -> Vec<CNode> {
    let Some(declaration) = declarator.parent() else { return Vec::new() };
    let is_lambda =
        declarator.field("value").is_some_and(|it| it.without_parentheses().is(LambdaExpression));
    match is_lambda || declaration.says(&["const"]) || is_returned && is_deduced(declaration) {
        true => later_uses(declaration, declarator),
        false => Vec::new(),
    }
}

fn is_deduced(declaration: CNode) -> bool {
    declaration.field("type").is_some_and(|it| it.is(PlaceholderTypeSpecifier))
}

fn later_uses<'t>(declaration: CNode<'t>, declarator: CNode<'t>) -> Vec<CNode<'t>> {
    let name = declarator.field("declarator").and_then(CNode::declared_name);
    let Some(name) = name.map(|it| it.field("name").unwrap_or(it)) else { return Vec::new() };
    let is_scope = |it: &CNode| it.is(CompoundStatement) || it.parent().is_none();
    let scope = declaration.ancestors().find(is_scope).into_iter().flat_map(CNode::descendants);
    let is_use =
        |it: &CNode| it.start_byte() >= declarator.end_byte() && it.bytes() == name.bytes();
    scope.filter(|it| is_use(it) && (it.is_name() || it.is(FieldIdentifier))).collect()
}
