//! The parts of particular constructs: functions, calls, statements and loops.

use looplens_ir::syntax::rust::Link;
use looplens_source::Span;

use super::kind::Syntax;
use super::node::Ast;

impl Ast {
    pub fn has_modifier(&self, keyword: &str) -> bool {
        self.child(Syntax::FunctionModifiers).is_some_and(|modifiers| modifiers.has_token(keyword))
    }

    pub fn unparenthesized(&self) -> &Ast {
        let inner = self.of_kind(Syntax::ParenthesizedExpr).and_then(Ast::first);
        inner.map_or(self, Ast::unparenthesized)
    }

    /// A statement's expression, without the semicolon.
    pub fn expression(&self) -> &Ast {
        self.first().filter(|_| self.kind == Syntax::ExprStatement).unwrap_or(self)
    }

    /// The label of a loop or a block, or the one that a jump names.
    pub fn label(&self) -> Option<&str> {
        self.child(Syntax::Label).map(Ast::text)
    }

    pub fn is_loop(&self) -> bool {
        matches!(self.kind, Syntax::ForExpr | Syntax::WhileExpr | Syntax::LoopExpr)
    }

    /// What a call calls, without type arguments: `a.f` in `a.f::<T>()`.
    pub fn callee(&self) -> Option<&Ast> {
        let callee = self.field("function")?;
        callee.field("function").filter(|_| callee.kind == Syntax::GenericFunction).or(Some(callee))
    }

    /// The type arguments of a call: `T` in `a.f::<T>()`.
    pub fn turbofish(&self) -> impl Iterator<Item = &Ast> {
        self.field("function").into_iter().flat_map(|callee| callee.list("type_arguments"))
    }

    /// The last segment of the path in a macro call.
    pub fn macro_name(&self) -> &str {
        self.field("macro").and_then(|path| path.segments().pop()).unwrap_or_default()
    }
}

/// The parameters of a function, with `self`.
pub fn parameters(function: &Ast) -> impl Iterator<Item = &Ast> {
    let kinds = [Syntax::Parameter, Syntax::SelfParameter];
    function.list("parameters").filter(move |node| kinds.contains(&node.kind))
}

pub fn has_receiver(function: &Ast) -> bool {
    parameters(function).next().is_some_and(|first| first.has(Syntax::SelfValue))
}

/// The names of an item's type and const parameters.
pub fn generic_names(item: &Ast) -> impl Iterator<Item = &str> {
    let parameters =
        item.list("type_parameters").filter(|node| node.kind != Syntax::LifetimeParameter);
    parameters.map(|node| node.field_text("name"))
}

pub fn const_parameters(item: &Ast) -> impl Iterator<Item = &str> {
    let parameters = item.list("type_parameters").filter(|it| it.kind == Syntax::ConstParameter);
    parameters.map(|node| node.field_text("name"))
}

/// The traits that an item asks of one of its generic parameters.
pub fn bounds_on<'a>(item: &'a Ast, name: &str) -> Vec<&'a Ast> {
    let declared = item.list("type_parameters").filter(|node| node.field_text("name") == name);
    let predicates = item.child(Syntax::WhereClause).into_iter().flat_map(Ast::parts);
    let predicates = predicates.filter(|node| node.field_text("left") == name);
    declared.chain(predicates).flat_map(|node| node.list("bounds")).collect()
}

/// The name of a call's method, or the path of its function.
pub fn callee_name(call: &Ast) -> String {
    let callee = call.callee().unwrap_or(call);
    callee.field("field").unwrap_or(callee).summary()
}

pub fn method_name(call: &Ast) -> &Ast {
    call.callee().and_then(|callee| callee.field("field")).unwrap_or(call)
}

/// The call's own part of a chain: `.name(arguments)`, with the receiver before it.
pub fn link(call: &Ast) -> Option<(&Ast, Link)> {
    let callee = call.callee()?;
    let name = callee.field("field")?;
    let link = Link {
        name: name.text().into(),
        span: Span::new(callee.token(".")?.span.start, call.span.end),
        name_span: name.span,
        arguments: call.list("arguments").map(|argument| argument.span).collect(),
        other: None,
    };
    Some((callee.field("value")?, link))
}

/// The nodes of a kind under `node`, but not in its closures or items.
pub fn in_own_code(node: &Ast, kind: Syntax) -> Vec<&Ast> {
    let is_own = |child: &&Ast| !matches!(child.kind, Syntax::ClosureExpr | Syntax::FunctionItem);
    let mut found: Vec<&Ast> =
        node.named().filter(is_own).flat_map(|child| in_own_code(child, kind)).collect();
    found.extend(node.of_kind(kind));
    found
}

/// It has a `return`, a `break`, a `continue` or a `?`.
pub fn has_jump(node: &Ast) -> bool {
    node.any(&mut |it| it.is_token(&["return", "break", "continue"]) || it.kind == Syntax::TryExpr)
}

/// The pattern of a `let`, a `for`, an arm or a parameter, or the parameters of a closure.
pub fn binder(node: &Ast) -> Option<&Ast> {
    node.field("pattern").or(node.field("parameters"))
}

/// Evaluating it twice does no harm: it is made of places and numbers, with no call but `len()`.
pub fn is_repeatable(node: &Ast) -> bool {
    !node.any(&mut |part| match part.kind {
        Syntax::CallExpr => !part.field_text("function").ends_with(".len"),
        kind => matches!(kind, Syntax::Block | Syntax::MacroInvocation | Syntax::TryExpr),
    })
}

/// A bound of a range without the parentheses that the compiler would warn of in an argument.
pub fn bare_bound(bound: &Ast) -> &Ast {
    let inner = bound.unparenthesized();
    if inner.contains(&[Syntax::Block, Syntax::StructExpr]) { bound } else { inner }
}

/// A `break` or a `continue` without a label belongs to the innermost loop for which this holds.
pub fn is_body_around(outer: &Ast, jump: &Ast) -> bool {
    outer.is_loop() && outer.field("body").is_some_and(|body| body.span.encloses(jump.span))
}
