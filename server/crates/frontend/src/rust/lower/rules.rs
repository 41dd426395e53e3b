//! The crate's own `macro_rules!`, where a rule takes a fixed list of expressions.

use std::rc::Rc;

use super::pattern::Bindings;
use super::value::Value;
use super::{Frame, Lowerer};
use crate::rust::syntax::Node;

/// What the metavariables stand for in the rule being expanded.
pub(super) struct Fragments<'a> {
    arguments: Vec<(&'a str, &'a Node)>,
    caller: Frame<'a>,
}

/// The metavariables of a pattern such as `($a:expr, $b:ident)`.
fn metavariables(rule: &Node) -> Option<Vec<&str>> {
    let pattern = rule.field("left")?;
    let names = pattern.named().map(|part| {
        matches!(part.field_text("type"), "expr" | "ident" | "literal")
            .then(|| part.field_text("name"))
    });
    let names: Vec<&str> = names.collect::<Option<_>>()?;
    let spelled = pattern.named().map(Node::text).collect::<Vec<_>>().join(",");
    let bare = |text: &str| text.split_whitespace().collect::<String>();
    (bare(pattern.text().get(1..pattern.text().len() - 1)?) == bare(&spelled)).then_some(names)
}

/// It jumps or declares a name for its caller, which the caller's text would not show.
fn reaches_out(expansion: &Node) -> bool {
    expansion.any(&mut |part| {
        let binder = part.field("pattern").or(part.field("parameters"));
        matches!(part.kind, "return" | "break" | "continue" | "try_expression")
            || binder.is_some_and(|binder| binder.any(&mut |name| name.kind == "metavariable"))
    })
}

impl<'a> Lowerer<'a> {
    pub(super) fn define_macro(&mut self, definition: &'a Node) {
        let bindings = &self.frame.bindings;
        if definition.any(&mut |part| part.names().any(|name| bindings.find(name).is_some())) {
            self.pass.local_macros.insert(definition.key(), bindings.clone());
        }
    }

    /// A macro that names variables of the function uses them where no text shows it.
    pub(super) fn call_local_macro(
        &mut self,
        definitions: &[&'a Node],
        call: &'a Node,
    ) -> Option<Value<'a>> {
        let what = format!("uses the macro {}!", call.field_text("macro"));
        let mut value = None;
        for definition in definitions {
            let Some(bindings) = self.pass.local_macros.get(&definition.key()).cloned() else {
                continue;
            };
            value = Some(self.opaque(what.clone(), call));
            let frame = Frame { bindings, call_site: Some(self.site(call)), ..self.frame.clone() };
            self.within(frame, |this| this.opaque(what.clone(), definition));
        }
        value
    }

    pub(super) fn expand_rule(
        &mut self,
        definitions: &[&'a Node],
        call: &'a Node,
    ) -> Option<Value<'a>> {
        let ([definition], arguments) = (definitions, call.field("arguments")?) else {
            return None;
        };
        let arguments: Vec<&Node> =
            arguments.field("length").is_none().then(|| arguments.parts().collect())?;
        let rules = definition.named().filter(|rule| rule.kind == "macro_rule");
        let rules: Vec<_> =
            rules.map(|rule| Some((rule, metavariables(rule)?))).collect::<Option<_>>()?;
        let mut fitting = rules.into_iter().filter(|(_, names)| names.len() == arguments.len());
        let (rule, names) = fitting.next().filter(|_| fitting.next().is_none())?;
        let expansion =
            rule.field("expansion").filter(|body| !reaches_out(body) && self.may_expand())?;
        let caller = Frame { is_hidden: true, ..self.frame.clone() };
        let frame = Frame {
            bindings: Bindings::default(),
            call_site: Some(looplens_ir::Site { verbatim: false, ..self.site(call) }),
            context: self.context_of(call, "macro"),
            fragments: Some(Rc::new(Fragments {
                arguments: names.into_iter().zip(arguments).collect(),
                caller: caller.clone(),
            })),
            ..caller
        };
        // A lone expression may be a place.
        let mut statements = expansion.named();
        let body = statements
            .next()
            .filter(|only| statements.next().is_none() && !only.has(";"))
            .unwrap_or(expansion);
        let body = body.first().filter(|_| body.kind == "expression_statement").unwrap_or(body);
        self.pass.expanding.push(expansion.key());
        let value = self.within(frame, |this| this.expr(body));
        self.pass.expanding.pop();
        Some(value.at(call))
    }

    pub(super) fn fragment(&mut self, name: &'a Node, mutable: bool) -> Option<Value<'a>> {
        let fragments = self.frame.fragments.clone()?;
        let (_, argument) = fragments.arguments.iter().find(|(known, _)| *known == name.text())?;
        Some(self.within(fragments.caller.clone(), |this| this.place_expr(argument, mutable)))
    }
}
