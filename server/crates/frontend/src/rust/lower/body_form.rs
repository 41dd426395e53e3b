//! The parts of a loop's body that a rewrite moves or changes.

use looplens_ir::Name;
use looplens_ir::syntax::rust::{Body, Operand, Range, Setter, Try, Update, Use};
use looplens_ir::{BodyPart, BodyPartKind};
use looplens_source::Span;
use rustc_hash::FxHashMap;

use super::Lowerer;
use crate::rust::items::is_item;
use crate::rust::syntax::Node;
use crate::rust::threads::{Crossing, Marker};
use crate::rust::types::{Class, Kind};

/// The nodes of a kind under `node`, but not in its closures or items.
pub(super) fn in_own_code<'a>(node: &'a Node, kind: &str) -> Vec<&'a Node> {
    let is_own = |child: &&Node| !matches!(child.kind, "closure_expression" | "function_item");
    let mut found: Vec<&Node> =
        node.named().filter(is_own).flat_map(|child| in_own_code(child, kind)).collect();
    found.extend((node.kind == kind).then_some(node));
    found
}

pub(super) fn is_loop(node: &Node) -> bool {
    matches!(node.kind, "for_expression" | "while_expression" | "loop_expression")
}

fn expression(statement: &Node) -> &Node {
    statement.first().filter(|_| statement.kind == "expression_statement").unwrap_or(statement)
}

fn only_statement(block: &Node) -> Option<&Node> {
    block.named().next().filter(|_| block.kind == "block" && block.named().count() == 1)
}

fn declared_names(body: &Node) -> Vec<Name> {
    let mut names = Vec::new();
    body.walk(&mut |node| {
        node.field("pattern").or(node.field("parameters")).inspect(|binder| {
            binder.walk(&mut |name| {
                names.extend(name.kind.ends_with("identifier").then(|| name.text().into()))
            });
        });
    });
    names
}

/// The last statement of a block in which all the others are `let`s that change nothing.
fn after_lets<'a>(block: &'a Node, patterns: &mut Vec<&'a Node>) -> Option<&'a Node> {
    let mut statements = block.named().filter(|_| block.kind == "block");
    let last = statements.next_back()?;
    for statement in statements {
        let value = statement.field("value").filter(|_| statement.kind == "let_declaration")?;
        let changes = |part: &Node| {
            part.kind.contains("assignment")
                || matches!(part.kind, "mutable_specifier" | "try_expression")
        };
        patterns
            .push(statement.field("pattern").filter(|_| !value.any(&mut |part| changes(part)))?);
    }
    Some(expression(last))
}

/// Whether every run of `node` that ends normally evaluates one of the spans. `nest` are the loops
/// that are taken to run.
fn reaches(node: &Node, spans: &[Span], nest: &[&Node]) -> bool {
    let through = |part: Option<&Node>| part.is_some_and(|part| reaches(part, spans, nest));
    let may_skip = |statement: &Node| {
        statement.any(&mut |part| {
            matches!(part.kind, "continue" | "break" | "return" | "try_expression")
        })
    };
    if !spans.iter().any(|span| node.span.encloses(*span)) {
        return false;
    }
    match node.kind {
        _ if spans.contains(&node.span) => true,
        "block" => {
            let settle = |statement| match through(Some(statement)) {
                true => Some(true),
                false => may_skip(statement).then_some(false),
            };
            node.parts().find_map(settle).unwrap_or(false)
        }
        "if_expression" => {
            through(node.field("condition"))
                || through(node.field("consequence")) && through(node.field("alternative"))
        }
        "match_expression" => {
            through(node.field("value")) || node.list("body").all(|arm| through(arm.field("value")))
        }
        "for_expression" if nest.iter().any(|known| std::ptr::eq(*known, node)) => {
            through(node.field("body"))
        }
        "for_expression" => through(node.field("value")),
        "binary_expression" if matches!(node.field_text("operator"), "&&" | "||") => {
            through(node.field("left"))
        }
        "while_expression" | "loop_expression" | "closure_expression" | "macro_invocation"
        | "let_chain" => false,
        _ => !may_skip(node) && node.parts().any(|part| through(Some(part))),
    }
}

/// Of a `for` loop or a closure.
pub(super) fn pattern_and_body(node: &Node) -> Option<(&Node, &Node)> {
    // What a `move` closure changes are its own copies.
    let body = node.field("body").filter(|_| !node.has("move"))?;
    Some((node.field("pattern").or_else(|| node.list("parameters").next())?, body))
}

impl<'a> Lowerer<'a> {
    /// `node` is a `for` loop or a closure.
    pub(super) fn body_form(&self, node: &'a Node, uses: &mut [Use]) -> Option<Body> {
        let (pattern, body) = pattern_and_body(node)?;
        let is_closure = node.kind == "closure_expression";
        let (loops, nest): (Vec<&Node>, Vec<Range>) = self.nest(body, pattern).into_iter().unzip();
        let mut subscripts: FxHashMap<Name, Vec<Span>> = uses
            .iter()
            .filter(|used| used.mutates)
            .map(|used| (used.path.clone(), Vec::new()))
            .collect();
        for used in &*uses {
            subscripts
                .entry(used.path.clone())
                .and_modify(|spans| spans.extend(used.subscript.as_ref().map(|at| at.whole)));
        }
        for (path, spans) in subscripts {
            let depth = (0..=loops.len()).find(|depth| reaches(body, &spans, &loops[..*depth]));
            uses.iter_mut()
                .filter(|used| used.path == path)
                .for_each(|used| used.reached_within = depth);
        }
        let label = node.child("label").map(Node::text);
        let is_ours = |jump: &&Node| match jump.child("label") {
            Some(name) => Some(name.text()) == label,
            None => !body.ancestors_of(jump).into_iter().any(is_loop),
        };
        let skips = match is_closure {
            true => in_own_code(body, "return_expression"),
            false => in_own_code(body, "continue_expression").into_iter().filter(is_ours).collect(),
        };
        let last = if body.kind == "block" { body.parts().next_back() } else { Some(body) };
        let is_open = |last: &&Node| {
            body.kind == "block" && !last.has(";") && last.kind != "expression_statement"
        };
        // An attribute may switch the last statement off, and would stay with whatever replaced it.
        let has_attribute = body.attributed().pop().is_some_and(|(_, it)| !it.is_empty());
        let replaceable = last.filter(|_| !has_attribute);
        let is_skipped_under_test = |update: &Update| {
            update.condition.is_some() && skips.iter().any(|it| update.statement.encloses(it.span))
        };
        Some(Body {
            pattern: pattern.span,
            binds_name: pattern.kind == "identifier",
            declared: declared_names(body),
            span: body.span,
            has_braces: body.kind == "block",
            skips: skips.iter().map(|skip| skip.span).collect(),
            tries: in_own_code(body, "try_expression")
                .into_iter()
                .map(|node| self.try_form(node))
                .collect(),
            try_type: self.try_type().map(Into::into),
            last: replaceable
                .and_then(|it| self.update(it))
                .filter(|it| !is_skipped_under_test(it)),
            setter: replaceable.and_then(|last| self.setter(last)),
            open_end: last.filter(is_open).map(|last| last.span.end),
            statement_count: if body.kind == "block" { body.parts().count() } else { 1 },
            nest,
        })
    }

    pub(super) fn body_parts(&self, body: &'a Node) -> Vec<BodyPart> {
        let mut parts = Vec::new();
        if body.kind != "block" || !body.parts().any(|statement| is_loop(expression(statement))) {
            return parts;
        }
        for (statement, attributes) in body.attributed() {
            let kind = match statement.kind {
                "empty_statement" => continue,
                _ if is_item(statement) || !attributes.is_empty() => BodyPartKind::Item,
                _ if is_loop(expression(statement)) => BodyPartKind::Loop,
                _ => BodyPartKind::Other,
            };
            let mut declares = Vec::new();
            if statement.kind == "let_declaration" {
                statement.field("pattern").inspect(|pattern| {
                    pattern.walk(&mut |name| {
                        declares
                            .extend(name.kind.ends_with("identifier").then(|| name.text().into()))
                    })
                });
            }
            // A format string can use a name too.
            let uses = |name: &str| {
                statement.any(&mut |part| match part.kind {
                    "string_literal" => part.text().contains(&format!("{{{name}")),
                    kind => kind.ends_with("identifier") && part.text() == name,
                })
            };
            BodyPart::push(&mut parts, self.site(statement), kind, declares, uses);
        }
        parts
    }

    /// The loops over ranges that are each the whole body of the one before, and whose bounds name
    /// nothing that the loops bind.
    fn nest(&self, body: &'a Node, pattern: &'a Node) -> Vec<(&'a Node, Range)> {
        let mut bound = vec![pattern];
        let mut nest = Vec::new();
        let mut inner = after_lets(body, &mut bound);
        while let Some(repeated) = inner.filter(|node| node.kind == "for_expression") {
            let Some(range) =
                repeated.field("value").filter(|value| value.kind == "range_expression")
            else {
                break;
            };
            let is_bound = |name: &Node| {
                bound.iter().any(|pattern| pattern.any(&mut |part| part.text() == name.text()))
            };
            let is_plain = super::stream::is_repeatable(range)
                && !range.any(&mut |part| {
                    part.kind == "identifier" && is_bound(part)
                        || matches!(part.kind, "index_expression" | "/" | "%")
                });
            let operand = |node: &Node| {
                let constant = self.pass.constants.get(&node.key()).copied();
                Operand { span: node.span, constant, is_repeatable: true }
            };
            let [start, end] = &range.parts().map(operand).collect::<Vec<_>>()[..] else { break };
            if !is_plain && (start.constant.is_none() || end.constant.is_none()) {
                break;
            }
            nest.push((
                repeated,
                Range {
                    start: start.clone(),
                    end: end.clone(),
                    inclusive: range.has("..="),
                    integer: None,
                },
            ));
            bound.extend(repeated.field("pattern"));
            inner = repeated.field("body").and_then(|body| after_lets(body, &mut bound));
        }
        nest
    }

    fn try_form(&self, node: &'a Node) -> Try {
        let ty = self.fresh(node, "tried", Class::Any);
        Try {
            span: node.span,
            is_send: self.items.crossing(&ty, Marker::Send) == Crossing::Allowed,
        }
    }

    fn try_type(&self) -> Option<String> {
        let declared = self.items.functions[self.frame.function].node.field("return_type")?;
        let value = declared.list("type_arguments").next().filter(|_| self.frame.exit.is_none())?;
        let result = self.inference.resolve(&self.frame.result);
        let is_send = result.args.get(1).is_none_or(|error| {
            // `io::Result<T>` leaves its error out.
            error.is_unknown() && declared.list("type_arguments").count() == 1
                || self.items.crossing(error, Marker::Send) == Crossing::Allowed
        });
        let text = declared.file_text();
        is_send.then(|| {
            format!(
                "{}_{}",
                &text[declared.span.start..value.span.start],
                &text[value.span.end..declared.span.end]
            )
        })
    }

    fn setter(&self, statement: &'a Node) -> Option<Setter> {
        let node = expression(statement);
        let callee = node.field("function").filter(|it| it.kind == "field_expression")?;
        let can_wait = |argument: &'a Node| {
            let ty = self.fresh(argument, "stored", Class::Any);
            let mut owns_its_data = true;
            self.items.walk_type(&ty, &mut Vec::new(), &mut |part| {
                owns_its_data &= part.is_scalar()
                    || matches!(part.kind, Kind::Adt(_) | Kind::Tuple | Kind::Array(_));
                owns_its_data
            });
            owns_its_data && self.items.crossing(&ty, Marker::Send) == Crossing::Allowed
        };
        node.list("arguments").all(can_wait).then_some(Setter {
            call: Update {
                statement: statement.span,
                condition: None,
                target: callee.field("value")?.span,
                operator: callee.field_text("field").into(),
                value: node.span,
                types_agree: true,
            },
            arguments: node.list("arguments").map(|argument| argument.span).collect(),
        })
    }

    fn update(&self, statement: &'a Node) -> Option<Update> {
        let node = expression(statement);
        if node.kind == "if_expression" && node.field("alternative").is_none() {
            let inner = self.update(only_statement(node.field("consequence")?)?)?;
            let condition =
                node.field("condition").filter(|condition| !condition.kind.starts_with("let_"))?;
            let has_comment = node.text().contains("//") || node.text().contains("/*");
            return (inner.condition.is_none() && !has_comment).then_some(Update {
                statement: statement.span,
                condition: Some(condition.span),
                ..inner
            });
        }
        let (target, operator, value, types_agree) = match node.kind {
            "compound_assignment_expr" => {
                let is_plain =
                    !matches!(self.fresh(node, "operand", Class::Any).kind, Kind::Ref(_));
                (node.field("left")?, node.field_text("operator"), node.field("right")?, is_plain)
            }
            "assignment_expression" => (node.field("left")?, "=", node.field("right")?, true),
            "call_expression" => {
                let (target, link) = super::adapter::link(node)?;
                let value = node.list("arguments").next().filter(|_| &*link.name == "push")?;
                (target, "push", value, true)
            }
            _ => return None,
        };
        Some(Update {
            statement: statement.span,
            condition: None,
            target: target.span,
            operator: operator.into(),
            value: value.span,
            types_agree,
        })
    }
}
