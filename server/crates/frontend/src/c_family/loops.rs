//! Lowers loops, and finds their counters.

use looplens_ir::form::Form;
use looplens_ir::form::c_family::{Counting, Header, Irregularities};
use looplens_ir::{
    Block, Comparison, Counter, Effect, Expr, IntType, Jump, Label, Loop, Place, Site, Statement,
    Storage, ValueType, VariableId,
};
use looplens_source::Span;
use tree_sitter::Node;

use super::emit::{At, Target, Val, deref};
use super::operators::{comparison, negative};
use super::scope::Entity;
use super::syntax::{Syntax, comma_list, descendants};
use super::types::{Kind, LONG, Type};
use super::{Lower, Lowerer, required, unsupported};

/// `i < n` and `i++` in the syntax, before they are lowered.
struct Counted<'t> {
    name: Node<'t>,
    id: VariableId,
    ty: Type,
    test: Node<'t>,
    comparison: Comparison,
    bound: Node<'t>,
    /// The `1` of `i + 1 < n`.
    lead: i128,
    /// The rest of `i < n && more`.
    more: Option<Node<'t>>,
    step: Node<'t>,
    /// What is added, if not 1, and whether it is subtracted instead.
    amount: (Option<Node<'t>>, bool),
}

pub(super) fn bare_loop(id: Label, site: Site) -> Loop {
    let (setup, test, body, latch) = Default::default();
    Loop {
        id,
        site,
        setup,
        test,
        counter: None,
        body,
        latch,
        visible: Vec::new(),
        directive: None,
        in_region: false,
        form: Form::None,
    }
}

/// A `continue` within the statement belongs to the loop around it.
pub(super) fn has_continue(body: Node) -> bool {
    let owner = |jump: Node| {
        std::iter::successors(jump.parent(), Node::parent)
            .find(|outer| outer.is_loop())
            .map(|found| found.id())
    };
    descendants(body).any(|node| node.kind() == "continue_statement" && owner(node) == owner(body))
}

impl<'t> Lowerer<'t> {
    pub(super) fn any_loop(&mut self, node: Node<'t>) -> Lower<()> {
        let mut lowered = bare_loop(self.label(), self.site(node));
        self.loop_nodes.insert(lowered.id, node.id());
        lowered.visible = self.visible_variables(node);
        lowered.in_region = self.frame.regions.is_inside;
        let pragma = self.frame.regions.on_next_loop.take();
        let outer = self.frame.regions.enter_loop(pragma.is_some());
        let header = match node.kind() {
            "for_range_loop" => self.range_loop(node, &mut lowered),
            "do_statement" => self.do_loop(node, &mut lowered),
            _ => self.tested_loop(node, &mut lowered),
        };
        self.frame.regions.leave_loop(outer);
        if self.frame.is_broken {
            lowered.body.insert(
                0,
                Statement::Effect(
                    Effect::Opaque("is in a function with a syntax error".into(), Vec::new()),
                    lowered.site,
                ),
            );
        }
        lowered.directive = pragma.map(|pragma| self.directive(pragma, &lowered));
        lowered.form = Form::CFamily(Box::new(self.loop_form(node, header?, &lowered)?));
        self.out.push(Statement::Loop(Box::new(lowered)));
        Ok(())
    }

    fn loop_body(&mut self, id: Label, run: impl FnOnce(&mut Self)) -> Block {
        self.frame.targets.push(Target {
            label: id,
            is_loop: true,
            cleanups: self.frame.cleanups.len(),
        });
        let (body, ()) = self.in_block_scope(|lowerer| lowerer.block(run));
        self.frame.targets.pop();
        body
    }

    fn break_unless(&mut self, clause: Node<'t>, id: Label) {
        let condition = self.guarded_condition(clause);
        self.out.push(Statement::If {
            condition,
            then: Block::new(),
            otherwise: vec![Statement::Jump(Jump::Break(id), self.site(clause))],
        });
    }

    fn do_loop(&mut self, node: Node<'t>, lowered: &mut Loop) -> Lower<Header> {
        let (id, body, clause) =
            (lowered.id, required(node, "body")?, required(node, "condition")?);
        lowered.body = self.loop_body(id, |lowerer| lowerer.statement(body));
        lowered.latch = self.block(|lowerer| lowerer.break_unless(clause, id)).0;
        Ok(Header::Uncounted)
    }

    fn tested_loop(&mut self, node: Node<'t>, lowered: &mut Loop) -> Lower<Header> {
        let (id, body, clause) = (lowered.id, required(node, "body")?, node.field("condition"));
        let outer = std::mem::take(&mut self.out);
        match node.field("initializer") {
            Some(declaration) if declaration.kind() == "declaration" => self.statement(declaration),
            first => first
                .into_iter()
                .for_each(|first| _ = self.guarded(first, |lowerer| lowerer.discard(first))),
        }
        lowered.setup = std::mem::replace(&mut self.out, outer);
        let last = body.parts().pop().filter(|last| {
            node.kind() == "while_statement"
                && body.kind() == "compound_statement"
                && last.kind() == "expression_statement"
                && !has_continue(body)
        });
        let mut steps = node.field("update").map(comma_list).unwrap_or_default();
        let candidates = last
            .and_then(|last| last.named_child(0))
            .map_or_else(|| steps.clone(), |step| vec![step]);
        let counted = clause
            .filter(|clause| self.check_text(*clause).is_ok())
            .and_then(|clause| self.counted(clause, &candidates, last.map(|_| body)));
        let (test, counter) = self
            .block(|lowerer| counted.as_ref().and_then(|counted| lowerer.counter(counted).ok()));
        let counted = counted.filter(|_| counter.is_some());
        lowered.test = if counter.is_some() {
            test
        } else {
            self.block(|lowerer| {
                clause.into_iter().for_each(|clause| lowerer.break_unless(clause, id))
            })
            .0
        };
        let own = lowered.setup.iter().filter_map(|statement| {
            if let Statement::Declare(id) = statement { Some(*id) } else { None }
        });
        let is_other = |id: &VariableId| {
            counted.as_ref().is_some_and(|counted| counted.id != *id)
                && self.unit.variable(*id).storage == Storage::Automatic
        };
        lowered.visible.extend(own.filter(is_other));
        lowered.counter = counter;
        let last = last.filter(|_| counted.is_some());
        steps.retain(|step| counted.as_ref().is_none_or(|counted| counted.step != *step));
        lowered.body = self.loop_body(id, |lowerer| {
            counted
                .iter()
                .filter_map(|counted| counted.more)
                .for_each(|more| lowerer.break_unless(more, id));
            match last {
                Some(last) => body
                    .parts()
                    .into_iter()
                    .filter(|part| *part != last)
                    .for_each(|part| lowerer.statement(part)),
                None => lowerer.statement(body),
            }
        });
        lowered.latch = self
            .block(|lowerer| {
                steps
                    .iter()
                    .for_each(|step| _ = lowerer.guarded(*step, |lowerer| lowerer.discard(*step)))
            })
            .0;
        Ok(counted
            .filter(|counted| counted.lead == 0)
            .map_or(Header::Uncounted, |counted| self.header_form(node, &counted, &steps, last)))
    }

    /// With `inside`, the step stands at the end of that body, which must not declare its names anew.
    fn counted(
        &mut self,
        clause: Node<'t>,
        steps: &[Node<'t>],
        inside: Option<Node<'t>>,
    ) -> Option<Counted<'t>> {
        let mut test =
            if clause.kind() == "condition_clause" { clause.field("value")? } else { clause }
                .without_parentheses();
        let mut more = None;
        if test.field("operator")?.kind() == "&&" {
            (test, more) = (test.field("left")?.without_parentheses(), test.field("right"));
        }
        let relation = comparison(
            test.field("operator").filter(|_| test.kind() == "binary_expression")?.kind(),
        )?;
        let (left, right) = (test.field("left")?, test.field("right")?);
        [(left, relation, right), (right, relation.mirrored(), left)].into_iter().find_map(
            |(side, comparison, bound)| {
                let (mut name, mut lead) = (side.without_parentheses(), 0);
                if name.kind() == "binary_expression" && name.field("operator")?.kind() == "+" {
                    (lead, name) = (self.constant_of(name.field("right")?)?, name.field("left")?);
                }
                let Entity::Variable(id, ty, None) =
                    self.lookup(&self.spelling(name)).filter(|_| name.kind() == "identifier")?
                else {
                    return None;
                };
                let counts = (matches!(ty.kind, Kind::Int(_))
                    || ty.target().is_some() && lead == 0)
                    && !ty.is_volatile
                    && !self.thread_locals.contains(&id);
                let (step, amount) =
                    steps.iter().filter(|step| self.check_text(**step).is_ok()).find_map(
                        |step| Some((*step, self.step_of(step.without_parentheses(), name)?)),
                    )?;
                let declarations = inside
                    .map(Syntax::parts)
                    .unwrap_or_default()
                    .into_iter()
                    .filter(|part| part.kind() == "declaration");
                let mut declared = declarations
                    .flat_map(|part| part.fields("declarator"))
                    .filter_map(|declarator| {
                        descendants(declarator).find(|inner| inner.kind() == "identifier")
                    });
                let is_hidden = declared.any(|inner| {
                    descendants(step).any(|used| self.spelling(used) == self.spelling(inner))
                });
                (counts && !is_hidden).then_some(Counted {
                    name,
                    id,
                    ty,
                    test,
                    comparison,
                    bound,
                    lead,
                    more,
                    step,
                    amount,
                })
            },
        )
    }

    /// What `i++`, `i -= s` or `i = i + s` adds to `name`.
    fn step_of(&self, step: Node<'t>, name: Node<'t>) -> Option<(Option<Node<'t>>, bool)> {
        let is_name = |node: Option<Node<'t>>| {
            node.is_some_and(|node| {
                self.spelling(node.without_parentheses()) == self.spelling(name)
            })
        };
        let (operator, right) = (step.field("operator")?.kind(), step.field("right"));
        is_name(step.field("argument").or(step.field("left"))).then_some(())?;
        match (operator, right.map(Syntax::without_parentheses)) {
            ("++" | "--", _) => Some((None, operator == "--")),
            ("+=" | "-=", _) => Some((right, operator == "-=")),
            ("=", Some(sum)) => {
                match sum.field("operator").filter(|_| sum.kind() == "binary_expression")?.kind() {
                    sign @ ("+" | "-") if is_name(sum.field("left")) => {
                        Some((sum.field("right"), sign == "-"))
                    }
                    "+" if is_name(sum.field("right")) => Some((sum.field("left"), false)),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The value of `1e6` as a bound.
    fn whole_bound(&self, bound: Node<'t>) -> Option<i128> {
        let spelling = self.spelling(bound.without_parentheses());
        let value: f64 = spelling
            .parse()
            .ok()
            .filter(|_| spelling.contains(['.', 'e', 'E']) && !spelling.contains(['n', 'N']))?;
        (value.fract() == 0.0 && value.abs() < 1e15).then_some(value as i128)
    }

    fn counter(&mut self, counted: &Counted<'t>) -> Lower<Counter> {
        let (bound, bound_type) = match self.whole_bound(counted.bound) {
            Some(whole) => (Expr::Int(whole), LONG.into()),
            None => self.rvalue(counted.bound)?,
        };
        let compared = match counted.ty.target() {
            Some(_) if bound_type.target().is_some() => counted.ty.unqualified(),
            None if bound_type.is_integer() => counted.ty.common(&bound_type),
            _ => return unsupported("compares its counter with another kind of value"),
        };
        let mut bound =
            if compared.is_integer() { self.convert(bound, &bound_type, &compared) } else { bound };
        if counted.lead != 0 {
            bound = Expr::binary(
                looplens_ir::BinaryOp::Subtract,
                ValueType::Int(IntType::INDEX),
                bound,
                Expr::Int(counted.lead),
            );
        }
        let (code, step) = self.block(|lowerer| {
            counted
                .amount
                .0
                .map_or(Ok((Expr::Int(1), LONG.into())), |amount| lowerer.rvalue(amount))
        });
        let (step, step_type) = step?;
        if !code.is_empty() || !step_type.is_integer() {
            return unsupported("has a step that is not a plain integer");
        }
        Ok(Counter {
            variable: self
                .at(counted.name)
                .access(Place::Variable(counted.id), self.value_type(&counted.ty)),
            comparison: counted.comparison,
            compared_as: self.value_type(&compared),
            bound,
            step: if counted.amount.1 { negative(step) } else { step },
        })
    }

    fn header_form(
        &self,
        node: Node<'t>,
        counted: &Counted<'t>,
        other_steps: &[Node<'t>],
        step_statement: Option<Node<'t>>,
    ) -> Header {
        let first = node.field("initializer");
        let declarators = first.map(|first| first.fields("declarator")).unwrap_or_default();
        let setting = if let [only] = declarators[..] {
            Some(only)
        } else {
            first.filter(|first| first.kind() == "assignment_expression")
        };
        let sets_counter = |setting: &Node<'t>| {
            let target = setting
                .field("left")
                .or_else(|| descendants(*setting).find(|name| name.kind() == "identifier"));
            setting.part("=").is_some()
                && target.is_some_and(|target| self.spelling(target) == self.spelling(counted.name))
        };
        let start = setting
            .filter(sets_counter)
            .and_then(|setting| setting.field("value").or(setting.field("right")))
            .filter(|start| !start.kind().ends_with("_list"));
        let closing = node.field("body").and_then(|body| body.prev_sibling()).unwrap_or(node);
        let counting = Counting {
            header: self.text.site(Span::new(node.start_byte(), closing.end_byte())),
            start: start.map(|start| self.site(start)),
            declares_counter: start.is_some() && !declarators.is_empty(),
            condition: self.site(counted.test),
            bound: self.site(counted.bound),
            step: self.site(counted.step),
        };
        let without_semicolon = |first: Node<'t>| {
            self.text.site(Span::new(
                first.start_byte(),
                first.part(";").map_or(first.end_byte(), |end| end.start_byte()),
            ))
        };
        let irregularities = Irregularities {
            initialisation: first.filter(|_| start.is_none()).map(without_semicolon),
            other_steps: other_steps.iter().map(|step| self.site(*step)).collect(),
            step_statement: step_statement.map(|statement| self.site(statement)),
            whole_bound: self.whole_bound(counted.bound),
        };
        let is_plain = start.is_some()
            && other_steps.is_empty()
            && irregularities.whole_bound.is_none()
            && node.field("condition") == Some(counted.test);
        if is_plain {
            Header::Canonical(counting)
        } else {
            Header::Irregular(counting, irregularities)
        }
    }

    fn range_loop(&mut self, node: Node<'t>, lowered: &mut Loop) -> Lower<Header> {
        let (range, declarator, body) =
            (required(node, "right")?, required(node, "declarator")?, required(node, "body")?);
        let at = self.at(range);
        let outer = std::mem::take(&mut self.out);
        node.field("initializer")
            .and_then(|first| first.named_child(0))
            .into_iter()
            .for_each(|first| self.statement(first));
        let items = self.guarded(range, |lowerer| {
            let value = if range.kind() == "initializer_list" {
                lowerer.listed_numbers(range)?
            } else {
                lowerer.expression(range)?
            };
            let pointer = value.ty.clone().pointer();
            let address = lowerer.snapshot(Expr::address_of(value.place()?), &pointer, &at);
            lowerer.items(at.place(deref(address), value.ty))
        });
        let (counter, index) = self.hidden_counter(
            items.as_ref().map_or_else(Expr::any_index, |(_, count)| count.clone()),
            &at,
        );
        lowered.setup = std::mem::replace(&mut self.out, outer);
        let is_random_access =
            items.as_ref().is_some_and(|(items, _)| !matches!(items.ty.kind, Kind::Table(..)));
        lowered.counter = Some(counter).filter(|_| is_random_access);
        lowered.body = self.loop_body(lowered.id, |lowerer| {
            let item = lowerer.guarded(range, |lowerer| match items {
                Some((items, _)) if items.ty.target().is_some() => {
                    lowerer.subscript(items, at.value(index, LONG), &at)
                }
                Some((items, _)) => lowerer.element(&items, index, &at),
                None => {
                    unsupported(format!("walks over {}, whose type is not understood", at.text))
                }
            });
            let base = lowerer.base_type(node);
            let declared = lowerer.declarator(base, Some(declarator));
            lowerer.local_variable(declarator, declared, item);
            lowerer.statement(body);
        });
        Ok(if node.field("initializer").is_none() {
            Header::Range { range: at.site }
        } else {
            Header::Uncounted
        })
    }

    /// `{-1, 0, 1}` as an array.
    fn listed_numbers(&mut self, list: Node<'t>) -> Lower<Val> {
        let items = self.arguments(list, |_, _| None)?;
        let Some(first) = items.first().filter(|first| first.ty.is_arithmetic()) else {
            return unsupported("walks over a list of objects");
        };
        let ty = Type::from(Kind::Array(first.ty.unqualified().into(), Some(items.len() as u64)));
        let array = self.temporary_object(&ty, &self.at(list));
        for (index, item) in (0..).zip(items) {
            let element = self.element(&array, Expr::Int(index), &array.at)?;
            self.initialize_from(&element, item)?;
        }
        Ok(array)
    }

    /// Something to index, and the number of its items.
    fn items(&mut self, range: Val) -> Lower<(Val, Expr)> {
        let at = range.at.clone();
        if let Kind::Class(class) = range.ty.kind {
            let mut end = |name| match self.member(self.classes[class.0].scope, name) {
                Some(Entity::Functions(decls))
                    if let Some(choice) = self.choose(&decls, Some(&range), &[], &[])? =>
                {
                    let result =
                        self.invoke(choice.decl, Some(range.clone()), false, Vec::new(), &at)?;
                    self.read(result)
                }
                _ => unsupported(format!("walks over {}, whose type is not understood", at.text)),
            };
            let ((first, ty), (last, _)) = (end("begin")?, end("end")?);
            return Ok((
                at.value(first.clone(), ty),
                Expr::Distance(Box::new(last), Box::new(first)),
            ));
        }
        let length = self.length(&range)?;
        Ok((range, self.read(length)?.0))
    }

    /// A temporary that runs from 0 up to `count`, and its value.
    fn hidden_counter(&mut self, count: Expr, at: &At) -> (Counter, Expr) {
        let ty = ValueType::Int(IntType::INDEX);
        let bound = self.snapshot(count, &LONG.into(), at);
        let variable = at.access(Place::Variable(self.temporary(&LONG.into(), at)), ty.clone());
        self.store(variable.place.clone(), ty.clone(), Expr::Int(0), at);
        (
            Counter {
                variable: variable.clone(),
                comparison: Comparison::Less,
                compared_as: ty,
                bound,
                step: Expr::Int(1),
            },
            Expr::load(variable),
        )
    }

    /// A loop that the library runs, which gets no verdict of its own.
    pub(super) fn repeat(
        &mut self,
        count: Expr,
        at: &At,
        each: impl FnOnce(&mut Self, Expr) -> Lower<()>,
    ) -> Lower<()> {
        let (setup, (counter, index)) = self.block(|lowerer| lowerer.hidden_counter(count, at));
        let (body, result) = self.block(|lowerer| each(lowerer, index));
        let lowered = Loop {
            setup,
            counter: Some(counter),
            body,
            form: Form::Hidden,
            ..bare_loop(self.label(), at.site)
        };
        self.out.push(Statement::Loop(Box::new(lowered)));
        result
    }
}
