//! The parts of a loop's body that a rewrite moves or changes.

use looplens_ir::syntax::rust::{
    InnerLoop, Let, LoopBody, Setter, Total, Try, TryType, UpdateStatement, VariableUse,
};
use looplens_ir::{BodyPart, BodyPartKind, Name};
use looplens_source::Span;

use super::nest::{may_fail, note_reach};
use super::uses::terms;
use super::{ADDED, FormReader, LoopText, STORED, TRIED};
use crate::rust::resolve::TyKind;
use crate::rust::syntax::{Ast, Syntax, binder, in_own_code, is_body_around, link, method_name};

/// The common methods that take their receiver by value, and so leave no temporary behind.
const CONSUMERS: &str = "map filter filter_map flat_map zip enumerate rev skip take chain copied \
    cloned sum product count collect fold min max unwrap unwrap_or expect abs sqrt powi powf pow";

/// Of a `for` loop or a closure.
fn pattern_and_body(node: &Ast) -> Option<(&Ast, &Ast)> {
    // What a `move` closure changes are its own copies.
    let body = node.field("body").filter(|_| !node.has_token("move"))?;
    Some((node.field("pattern").or_else(|| node.list("parameters").next())?, body))
}

fn only_statement(block: &Ast) -> Option<&Ast> {
    block.named().next().filter(|_| block.kind == Syntax::Block && block.named().count() == 1)
}

fn add_identifiers(pattern: Option<&Ast>, names: &mut Vec<Name>) {
    let Some(pattern) = pattern else { return };
    pattern.walk(&mut |name| names.extend(name.is_identifier().then(|| name.text().into())));
}

fn update(statement: &Ast, target: &Ast, operator: &str, value: &Ast) -> UpdateStatement {
    let [statement, target, value] = [statement, target, value].map(|node| node.span);
    UpdateStatement {
        statement,
        condition: None,
        target,
        operator: operator.into(),
        value,
        types_agree: true,
        changes_local: false,
        holds_local: false,
    }
}

/// `joint` joins `node` to what comes before it. What is subtracted stays whole, and so does
/// what lacks the target, whose operands may be of any type.
fn add_operands(
    node: &Ast,
    target: &str,
    joint: char,
    joints: &[char],
    operands: &mut Vec<(char, Span)>,
) {
    let node = node.unparenthesized();
    let own = node.field_text("operator").parse().ok().filter(|it| joints.contains(it));
    match (own, node.field("left").zip(node.field("right"))) {
        (Some(own), Some((left, right)))
            if joint != '-' && node.any(&mut |it| it.text() == target) =>
        {
            add_operands(left, target, joint, joints, operands);
            add_operands(right, target, own, joints, operands);
        }
        _ => operands.push((joint, node.span)),
    }
}

/// `node` is an assignment in `body`.
fn total(node: &Ast, body: &Ast) -> Option<Total> {
    let value = node.of_kind(Syntax::AssignmentExpr)?.field("right")?.unparenthesized();
    let joints: &[char] = if value.field_text("operator") == "*" { &['*'] } else { &['+', '-'] };
    let mut operands = Vec::new();
    add_operands(value, node.field("left")?.text(), joints[0], joints, &mut operands);
    let parent = body.ancestors_of(node).pop().map(|parent| parent.kind);
    let is_statement = matches!(parent, Some(Syntax::ExprStatement | Syntax::Block));
    let target = node.field("left")?.span;
    (operands.len() > 1).then_some(Total { whole: node.span, target, operands, is_statement })
}

fn plain_let(statement: &Ast, block: &Ast) -> Option<Let> {
    let name = statement.of_kind(Syntax::LetDeclaration)?.field("pattern")?;
    let mut summands = Vec::new();
    terms(statement.field("value")?, &mut summands);
    let scope = Span::new(statement.span.end, block.span.end);
    let is_plain = name.kind == Syntax::Identifier && !statement.is_mut();
    is_plain.then_some(Let { name: name.span, scope, terms: summands })
}

/// The result of the call is not moved on, and so lives until its statement ends.
fn is_kept(call: &Ast, parent: &Ast) -> bool {
    use Syntax::{FieldExpr, IndexExpr, LetCondition, MatchExpr, ReferenceExpr, UnaryExpr};
    call.kind == Syntax::CallExpr
        && [FieldExpr, IndexExpr, LetCondition, MatchExpr, ReferenceExpr, UnaryExpr]
            .contains(&parent.kind)
        && !CONSUMERS.split(' ').any(|it| it == parent.field_text("field"))
}

/// The jumps that end one iteration: each `continue` of a loop, or `return` of a closure.
fn skips<'a>(node: &Ast, body: &'a Ast) -> Vec<&'a Ast> {
    if node.kind == Syntax::ClosureExpr {
        return in_own_code(body, Syntax::ReturnExpr);
    }
    let is_ours = |jump: &&Ast| match jump.label() {
        Some(_) => jump.label() == node.label(),
        None => !body.ancestors_of(jump).into_iter().any(|it| is_body_around(it, jump)),
    };
    in_own_code(body, Syntax::ContinueExpr).into_iter().filter(is_ours).collect()
}

impl<'a> FormReader<'a, '_> {
    /// `node` is a `for` loop or a closure.
    pub fn body_form(&self, node: &'a Ast, uses: &mut [VariableUse]) -> Option<LoopBody> {
        let (pattern, body) = pattern_and_body(node)?;
        let (mut declared, mut words, mut lets) = (Vec::new(), Vec::new(), Vec::new());
        body.walk(&mut |part| {
            words.extend(part.names().map(|name| (name.into(), part.span)));
            lets.extend(part.named().filter_map(|it| plain_let(it, part)));
            let item_name = part.field("name").filter(|_| part.is_item());
            add_identifiers(item_name.or(binder(part)), &mut declared);
        });
        let (loops, nest): (Vec<&Ast>, Vec<InnerLoop>) =
            self.nest(body, pattern).into_iter().unzip();
        note_reach(uses, body, &loops);
        let (skips, has_braces) = (skips(node, body), body.kind == Syntax::Block);
        let last = if has_braces { body.parts().next_back() } else { Some(body) };
        let is_open = |last: &&Ast| {
            has_braces
                && !last.is_item()
                && !last.has_token(";")
                && last.kind != Syntax::ExprStatement
        };
        // An attribute may switch the last statement off, and would stay with whatever replaced it.
        let has_attribute = body.attributed().pop().is_some_and(|(_, it)| !it.is_empty());
        let replaceable = last.filter(|_| !has_attribute);
        let is_unskipped = |update: &UpdateStatement| {
            update.condition.is_none() || !skips.iter().any(|it| update.statement.encloses(it.span))
        };
        let in_body = |update| UpdateStatement {
            changes_local: self.changes_local(&update, body),
            holds_local: self.holds_local(&update, body),
            ..update
        };
        let mut totals = Vec::new();
        body.walk(&mut |part| totals.extend(total(part, body)));
        let tries = in_own_code(body, Syntax::TryExpr).into_iter();
        let is_send = |node| self.is_send(&self.type_in_role(node, TRIED));
        Some(LoopBody {
            pattern: pattern.span,
            binds_name: pattern.kind == Syntax::Identifier,
            declared,
            words,
            lets,
            has_open_type: self.has_open_type(body),
            span: body.span,
            has_braces,
            skips: skips.iter().map(|skip| skip.span).collect(),
            tries: tries.map(|node| Try { span: node.span, is_send: is_send(node) }).collect(),
            try_type: self.try_type(),
            last: replaceable.and_then(|it| self.update(it)).filter(is_unskipped).map(in_body),
            setter: replaceable
                .and_then(|last| self.setter(last))
                .map(|it| Setter { call: in_body(it.call), ..it }),
            totals,
            open_end: last.filter(is_open).map(|last| last.span.end),
            statement_count: if has_braces { body.parts().count() } else { 1 },
            nest,
            may_fail_early: may_fail(body, loops.last().and_then(|it| it.field("body"))),
        })
    }

    /// The statements of a body that has inner loops.
    pub fn body_parts(&self, text: &LoopText) -> Vec<BodyPart> {
        let mut parts = Vec::new();
        let Some((_, body)) = text.body.and_then(pattern_and_body) else { return parts };
        if body.kind != Syntax::Block || !body.parts().any(|it| it.expression().is_loop()) {
            return parts;
        }
        for (statement, attributes) in body.attributed() {
            let kind = match statement.kind {
                Syntax::EmptyStatement => continue,
                _ if statement.is_item() || !attributes.is_empty() => BodyPartKind::Item,
                _ if statement.expression().is_loop() => BodyPartKind::Loop,
                _ => BodyPartKind::Other,
            };
            let mut declares = Vec::new();
            add_identifiers(
                statement.of_kind(Syntax::LetDeclaration).and_then(binder),
                &mut declares,
            );
            let uses = |name: &str| {
                statement.any(&mut |part| {
                    part.is_identifier() && part.text() == name || part.names().any(|it| it == name)
                })
            };
            BodyPart::push(&mut parts, self.env.site(self.items, statement), kind, declares, uses);
        }
        parts
    }

    fn changes_local(&self, update: &UpdateStatement, body: &Ast) -> bool {
        let mut inside = self.mentions.iter().filter(|it| update.statement.encloses(it.node.span));
        inside.any(|it| it.mutates && body.span.encloses(it.binding.name.span))
    }

    /// A variable that the body changes counts as a local, since each iteration may get its own.
    fn holds_local(&self, update: &UpdateStatement, body: &Ast) -> bool {
        let inside =
            Vec::from_iter(self.mentions.iter().filter(|it| body.span.encloses(it.node.span)));
        inside.iter().any(|mention| {
            let (binding, span) = (&mention.binding, mention.node.span);
            let is_local = || {
                body.span.encloses(binding.name.span)
                    || inside.iter().any(|it| it.mutates && it.binding.serial == binding.serial)
            };
            update.statement.encloses(span)
                && !self.inference.resolve(&mention.ty).is_scalar()
                && is_local()
                && body.ancestors_of(mention.node).windows(2).any(|pair| is_kept(pair[1], pair[0]))
        })
    }

    fn has_open_type(&self, body: &Ast) -> bool {
        body.any(
            &mut |call| match call.of_kind(Syntax::CallExpr).map(|it| method_name(it).text()) {
                Some("push") => {
                    call.list("arguments").any(|it| self.notes.open_operands.contains(&it.span))
                }
                // Lowering gives these the type of their items, which the compiler does not.
                Some("sum" | "product") => call.turbofish().next().is_none(),
                _ => false,
            },
        )
    }

    fn try_type(&self) -> Option<TryType> {
        let declared = self.function().field("return_type")?;
        let value = declared.list("type_arguments").next().filter(|_| self.env.exit.is_none())?;
        let result = self.inference.resolve(&self.env.result);
        let is_send = result.args.get(1).is_none_or(|error| {
            // `io::Result<T>` leaves its error out.
            error.is_unknown() && declared.list("type_arguments").count() == 1
                || self.is_send(error)
        });
        let (text, whole) = (declared.file_text(), declared.span);
        let (before, after) =
            (&text[whole.start..value.span.start], &text[value.span.end..whole.end]);
        let success = match self.types.standard_name(&result)? {
            "Option" => "Some",
            "Result" => "Ok",
            _ => return None,
        };
        // An alias may take its arguments in any order.
        let is_value = self.types.ty(Some(value), &self.env.scope) == result.arg(0);
        let spelling = format!("{before}_{after}").into();
        (is_send && is_value).then_some(TryType { spelling, success })
    }

    fn setter(&self, statement: &'a Ast) -> Option<Setter> {
        let node = statement.expression();
        let callee = node.field("function").filter(|it| it.kind == Syntax::FieldExpr)?;
        let can_wait = |argument: &'a Ast| {
            let ty = self.type_in_role(argument, STORED);
            let mut owns_its_data = true;
            self.types.walk_type(&ty, &mut |part| {
                owns_its_data &= part.is_scalar()
                    || matches!(part.kind, TyKind::Adt(_) | TyKind::Tuple | TyKind::Array(_));
                owns_its_data
            });
            owns_its_data && self.is_send(&ty)
        };
        let call = update(statement, callee.field("value")?, callee.field_text("field"), node);
        let arguments = node.list("arguments").map(|argument| argument.span).collect();
        node.list("arguments").all(can_wait).then_some(Setter { call, arguments })
    }

    fn update(&self, statement: &'a Ast) -> Option<UpdateStatement> {
        let node = statement.expression();
        if node.kind == Syntax::IfExpr && node.field("alternative").is_none() {
            let inner = self.update(only_statement(node.field("consequence")?)?)?;
            let binds = |it: &Ast| matches!(it.kind, Syntax::LetCondition | Syntax::LetChain);
            let condition = node.field("condition").filter(|it| !binds(it))?;
            let has_comment = node.text().contains("//") || node.text().contains("/*");
            let whole = UpdateStatement {
                statement: statement.span,
                condition: Some(condition.span),
                ..inner
            };
            return (inner.condition.is_none() && !has_comment).then_some(whole);
        }
        let sides = || node.field("left").zip(node.field("right"));
        match node.kind {
            Syntax::CompoundAssignmentExpr => {
                let ((target, value), operator) = (sides()?, node.field_text("operator"));
                let types_agree = !self.type_in_role(node, ADDED).is_reference();
                Some(UpdateStatement { types_agree, ..update(statement, target, operator, value) })
            }
            Syntax::AssignmentExpr => sides().map(|(to, value)| update(statement, to, "=", value)),
            Syntax::CallExpr => {
                let (target, _) = link(node).filter(|(_, link)| &*link.name == "push")?;
                Some(update(statement, target, "push", node.list("arguments").next()?))
            }
            _ => None,
        }
    }
}
