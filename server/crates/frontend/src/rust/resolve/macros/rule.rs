//! Chooses the rule for a macro call in a function, where each rule takes a fixed list of
//! expressions.

use crate::rust::syntax::{Ast, Syntax, binder, has_jump};

pub struct MatchedRule<'a> {
    /// Each metavariable, with the expression that the call gives for it.
    pub arguments: Vec<(&'a str, &'a Ast)>,
    pub body: &'a Ast,
}

/// `None` unless one rule of one definition fits, and all that it does shows in its value.
pub fn match_rule<'a>(definitions: &[&'a Ast], call: &'a Ast) -> Option<MatchedRule<'a>> {
    let ([definition], arguments) = (definitions, call.field("arguments")?) else { return None };
    let arguments: Vec<&Ast> =
        arguments.field("length").is_none().then(|| arguments.parts().collect())?;
    let rules = definition.named().filter(|rule| rule.kind == Syntax::MacroRule);
    let rules: Vec<_> =
        rules.map(|rule| Some((rule, metavariables(rule)?))).collect::<Option<_>>()?;
    let mut fitting = rules.into_iter().filter(|(_, names)| names.len() == arguments.len());
    let (rule, names) = fitting.next().filter(|_| fitting.next().is_none())?;
    let block = rule.field("expansion").filter(|body| !reaches_out(body))?;
    // A lone expression may be a place.
    let mut statements = block.named();
    let only = statements.next().filter(|it| statements.next().is_none() && !it.has_token(";"));
    let body = only.unwrap_or(block).expression();
    Some(MatchedRule { arguments: names.into_iter().zip(arguments).collect(), body })
}

/// The metavariables of a pattern such as `($a:expr, $b:ident)`.
fn metavariables(rule: &Ast) -> Option<Vec<&str>> {
    let pattern = rule.field("left")?;
    let names = pattern.named().map(|part| {
        matches!(part.field_text("type"), "expr" | "ident" | "literal")
            .then(|| part.field_text("name"))
    });
    let names: Vec<&str> = names.collect::<Option<_>>()?;
    let spelled = pattern.named().map(Ast::text).collect::<Vec<_>>().join(",");
    let bare = |text: &str| text.split_whitespace().collect::<String>();
    (bare(pattern.text().get(1..pattern.text().len() - 1)?) == bare(&spelled)).then_some(names)
}

/// It jumps or declares a name for its caller, which the caller's text would not show.
fn reaches_out(expansion: &Ast) -> bool {
    has_jump(expansion)
        || expansion
            .any(&mut |it| binder(it).is_some_and(|it| it.contains(&[Syntax::Metavariable])))
}
