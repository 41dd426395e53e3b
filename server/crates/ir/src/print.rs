//! Writes the IR as text, for `looplens explain --ir` and for tests.
//!
//! `for (int i = 0; i < n; i++) a[i] += f(i);` is printed as:
//!
//! ```text
//! loop 'L0 {
//!   setup {
//!     let i: i32
//!     i = 0
//!   }
//!   counter i < n, step 1
//!   let %0: f64
//!   %0 = call f(i)
//!   *(a + i) = *(a + i) + %0
//! }
//! ```
//!
//! Temporaries (`%0`) and labels (`'L0`) are numbered as they first appear. The second variable of a
//! name is `i#2`. `v.owned` is the storage that the container `v` owns.

use std::fmt::{self, Display};

use crate::expr::{BinaryOp, Comparison, Expr, Place};
use crate::ids::{FunctionId, Label, Site, VariableId};
use crate::loops::Loop;
use crate::message::Message;
use crate::statement::{Effect, Jump, OpaqueConstruct, Statement};
use crate::types::{ObjectType, ValueType};
use crate::unit::{Storage, Unit};

pub struct Printer<'a> {
    unit: &'a Unit,
    shows_lines: bool,
    text: String,
    depth: usize,
    /// In the order of their first appearance.
    variables: Vec<VariableId>,
    labels: Vec<Label>,
}

impl<'a> Printer<'a> {
    pub fn new(unit: &'a Unit) -> Self {
        let (text, variables, labels) = Default::default();
        Self { unit, shows_lines: false, text, depth: 0, variables, labels }
    }

    /// Puts the source line of each statement that has one in the margin.
    pub fn with_lines(self) -> Self {
        Self { shows_lines: true, ..self }
    }

    pub fn function(mut self, id: FunctionId) -> String {
        let function = self.unit.function(id);
        let parameters = self.list(&function.parameters, |this, id| this.declaration(*id));
        let head = format!("fn {}({parameters})", function.name);
        match &function.body {
            Some(body) => self.block(Some(function.site), &head, body),
            None => self.line(None, &head),
        }
        self.text
    }

    pub fn statements(mut self, statements: &[Statement]) -> String {
        statements.iter().for_each(|statement| self.statement(statement));
        self.text
    }

    fn line(&mut self, site: Option<Site>, text: &str) {
        if self.shows_lines {
            let line = site.filter(|it| it.line > 0).map(|it| it.line.to_string());
            self.text += &format!("{:>5} | ", line.unwrap_or_default());
        }
        self.text += &format!("{}{text}\n", "  ".repeat(self.depth));
    }

    fn indented(&mut self, statements: &[Statement]) {
        self.depth += 1;
        statements.iter().for_each(|statement| self.statement(statement));
        self.depth -= 1;
    }

    fn block(&mut self, site: Option<Site>, head: &str, statements: &[Statement]) {
        self.line(site, &format!("{head} {{"));
        self.indented(statements);
        self.line(None, "}");
    }

    fn statement(&mut self, statement: &Statement) {
        let (site, text) = match statement {
            Statement::Declare(id) => (None, format!("let {}", self.declaration(*id))),
            Statement::Assign { target, value, site } => {
                (Some(*site), format!("{} = {}", self.place(&target.place), self.expr(value)))
            }
            Statement::Accumulate { target, op, value, site } => {
                let (target, value) = (self.place(&target.place), self.expr(value));
                (Some(*site), format!("accumulate({}) {target}, {value}", op.symbol()))
            }
            Statement::Evaluate(value) => (None, format!("evaluate {}", self.expr(value))),
            Statement::Call(call) => {
                let result = call.result.map(|id| self.variable(id) + " = ").unwrap_or_default();
                let (name, arguments) = (&self.unit.function(call.callee).name, &call.arguments);
                (Some(call.site), format!("{result}call {name}({})", self.operands(arguments)))
            }
            Statement::If { condition, then, otherwise } => {
                return self.branch(condition, then, otherwise);
            }
            Statement::Loop(repeated) => return self.repeat(repeated),
            Statement::Labelled(label, block) => {
                let head = format!("block {}", self.label(*label));
                return self.block(None, &head, block);
            }
            Statement::Synchronized(block) => return self.block(None, "synchronized", block),
            Statement::Jump(jump, site) => (Some(*site), self.jump(jump)),
            Statement::Effect(effect, site) => (Some(*site), self.effect(effect)),
            Statement::Relocate(place) => (None, format!("relocate {}", self.place(place))),
            Statement::Landing(site) => (Some(*site), "landing".to_owned()),
        };
        self.line(site, &text);
    }

    fn branch(&mut self, condition: &Expr, then: &[Statement], otherwise: &[Statement]) {
        let head = format!("if {} {{", self.expr(condition));
        self.line(None, &head);
        self.indented(then);
        if !otherwise.is_empty() {
            self.line(None, "} else {");
            self.indented(otherwise);
        }
        self.line(None, "}");
    }

    fn repeat(&mut self, repeated: &Loop) {
        let kind = match (repeated.is_synthetic, &repeated.directive) {
            (true, _) => "synthetic loop",
            (false, Some(_)) => "parallel loop",
            (false, None) => "loop",
        };
        let head = format!("{kind} {} {{", self.label(repeated.id));
        self.line(Some(repeated.site), &head);
        self.depth += 1;
        self.section("setup", &repeated.setup);
        self.section("test", &repeated.test);
        if let Some(counter) = &repeated.counter {
            let (variable, sign) = (self.place(&counter.variable.place), counter.comparison);
            let (bound, step) = (self.expr(&counter.bound), self.expr(&counter.step));
            self.line(None, &format!("counter {variable} {sign} {bound}, step {step}"));
        }
        repeated.body.iter().for_each(|statement| self.statement(statement));
        self.section("latch", &repeated.latch);
        self.depth -= 1;
        self.line(None, "}");
    }

    fn section(&mut self, name: &str, statements: &[Statement]) {
        if !statements.is_empty() {
            self.block(None, name, statements);
        }
    }

    fn jump(&mut self, jump: &Jump) -> String {
        match jump {
            Jump::Break(label) => format!("break {}", self.label(*label)),
            Jump::Continue(label) => format!("continue {}", self.label(*label)),
            Jump::Return(None) => "return".to_owned(),
            Jump::Return(Some(value)) => format!("return {}", self.expr(value)),
            Jump::Escape(how) => format!("escape by {how}"),
            Jump::Abort => "abort".to_owned(),
        }
    }

    fn effect(&mut self, effect: &Effect) -> String {
        match effect {
            Effect::Opaque(OpaqueConstruct { clause, .. }, named) if named.is_empty() => {
                format!("opaque: {clause}")
            }
            Effect::Opaque(OpaqueConstruct { clause, .. }, named) => {
                format!("opaque[{}]: {clause}", self.list(named, |this, id| this.variable(*id)))
            }
            Effect::Unordered(what) => format!("unordered: {what}"),
            Effect::InputOutput(function) => format!("io: {function}"),
            Effect::Message(message) => self.message(message),
            Effect::HiddenState(what) => format!("hidden state: {what}"),
            Effect::Draw { function, generator: None } => format!("draw: {function}"),
            Effect::Draw { function, generator: Some(generator) } => {
                format!("draw from {}: {function}", self.place(&generator.place))
            }
            Effect::Assumes(what) => format!("assumes: {what}"),
            Effect::ShortCircuit(label) => format!("short-circuit {}", self.label(*label)),
            Effect::MayPanic(what) => format!("may panic: {what}"),
            Effect::Region => "parallel region".to_owned(),
            Effect::Holds(what, crate::Holding::Bytes(bytes)) => {
                format!("holds {what}: {bytes} bytes")
            }
            Effect::Holds(what, crate::Holding::Once(bytes)) => {
                format!("may make {what}: {bytes} bytes")
            }
            Effect::Holds(what, crate::Holding::Nested) => format!("holds {what}: nested"),
            Effect::Observe(_, value) => format!("observe {}", self.expr(value)),
            Effect::Exchanged(both) => {
                format!("exchanged {}", self.list(&both[..], |this, it| this.place(&it.place)))
            }
            Effect::Copied(copy) => {
                format!("copied {} to {}", self.place(&copy.from.place), self.place(&copy.to.place))
            }
        }
    }

    fn message(&mut self, message: &Message) -> String {
        let buffers = self.list(&message.buffers, |this, buffer| {
            let verb = if buffer.is_written { "writes" } else { "reads" };
            format!("{verb} {}", this.expr(&buffer.start))
        });
        format!("message: {}({buffers})", message.function)
    }

    fn expr(&mut self, expr: &Expr) -> String {
        match expr {
            Expr::Int(value) => value.to_string(),
            Expr::Literal(text) => text.escape_debug().to_string().replace("\\\"", "\""),
            Expr::Unknown(ty, operands) => format!("unknown<{ty}>({})", self.operands(operands)),
            Expr::Pure(name, _, operands) => format!("pure {name}({})", self.operands(operands)),
            Expr::Load(access) => self.place(&access.place),
            Expr::AddressOf(place) => format!("&{}", self.place(place)),
            Expr::Offset(pointer, elements) => self.infix(pointer, "+", elements),
            Expr::Distance(to, from) => self.infix(to, "-", from),
            Expr::Binary(op, _, left, right) => self.infix(left, op, right),
            Expr::Compare(comparison, _, left, right) => self.infix(left, comparison, right),
            Expr::Not(operand) => format!("!{}", self.operand(operand)),
            Expr::Select(condition, then, otherwise) => {
                format!("{} ? {}", self.operand(condition), self.infix(then, ":", otherwise))
            }
            Expr::Convert(_, to, operand) => format!("{} as {to}", self.operand(operand)),
            Expr::Allocate(sizes) => format!("allocate({})", self.operands(sizes)),
            Expr::Checked(check) => match &check.limit {
                crate::Limit::Below(length) => {
                    format!("checked({})", self.infix(&check.value, "<", length))
                }
                crate::Limit::Memory => format!("checked size({})", self.expr(&check.value)),
                crate::Limit::Unknown => format!("may throw({})", check.text),
            },
        }
    }

    fn infix(&mut self, left: &Expr, operator: impl Display, right: &Expr) -> String {
        format!("{} {operator} {}", self.operand(left), self.operand(right))
    }

    fn operand(&mut self, expr: &Expr) -> String {
        match expr {
            Expr::Offset(..)
            | Expr::Distance(..)
            | Expr::Binary(..)
            | Expr::Compare(..)
            | Expr::Select(..)
            | Expr::Convert(..) => format!("({})", self.expr(expr)),
            _ => self.expr(expr),
        }
    }

    fn operands(&mut self, operands: &[Expr]) -> String {
        self.list(operands, Self::expr)
    }

    fn list<T>(&mut self, items: &[T], print: impl Fn(&mut Self, &T) -> String) -> String {
        Vec::from_iter(items.iter().map(|item| print(self, item))).join(", ")
    }

    fn place(&mut self, place: &Place) -> String {
        match place {
            Place::Variable(id) => self.variable(*id),
            Place::Deref(pointer) => format!("*{}", self.operand(pointer)),
            Place::Field(base, field) => format!("{}.{}", self.base(base), field.name),
            Place::Element(base, index) => format!("{}[{}]", self.base(base), self.expr(index)),
            Place::Owned(base, _) => format!("{}.owned", self.base(base)),
            Place::Part(base, _) => format!("part({})", self.place(base)),
        }
    }

    fn base(&mut self, base: &Place) -> String {
        let text = self.place(base);
        if matches!(base, Place::Deref(_)) { format!("({text})") } else { text }
    }

    fn declaration(&mut self, id: VariableId) -> String {
        let variable = self.unit.variable(id);
        let promise = if variable.is_exclusive { " exclusive" } else { "" };
        format!("{}: {}{promise}", self.variable(id), variable.ty)
    }

    fn variable(&mut self, id: VariableId) -> String {
        let name_of = |id: &VariableId| {
            let variable = self.unit.variable(*id);
            (variable.storage != Storage::Temporary).then_some(&variable.name)
        };
        let (name, position) = (name_of(&id), rank(&mut self.variables, id));
        let namesakes = self.variables[..position].iter().filter(|it| name_of(it) == name).count();
        match name {
            None => format!("%{namesakes}"),
            Some(name) if namesakes == 0 => name.to_string(),
            Some(name) => format!("{name}#{}", namesakes + 1),
        }
    }

    fn label(&mut self, label: Label) -> String {
        format!("'L{}", rank(&mut self.labels, label))
    }
}

/// The position of `item` among those met, which it joins if it is new.
fn rank<T: PartialEq>(met: &mut Vec<T>, item: T) -> usize {
    met.iter().position(|it| *it == item).unwrap_or_else(|| {
        met.push(item);
        met.len() - 1
    })
}

impl Display for ValueType {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(int) => ObjectType::Int { bits: int.bits, signed: int.signed }.fmt(out),
            Self::Bool => out.write_str("bool"),
            Self::Float { bits } => write!(out, "f{bits}"),
            Self::Pointer(target) => write!(out, "*{target}"),
            Self::Whole => out.write_str("whole"),
        }
    }
}

impl Display for ObjectType {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unstated => out.write_str("_"),
            Self::Int { bits, signed } => write!(out, "{}{bits}", if *signed { 'i' } else { 'u' }),
            Self::Float { bits } => write!(out, "f{bits}"),
            Self::Pointer(target) => write!(out, "*{target}"),
            Self::Array(row, Some(length)) => write!(out, "[{row}; {length}]"),
            Self::Array(row, None) => write!(out, "[{row}]"),
            Self::Named(name) => out.write_str(name),
        }
    }
}

impl Display for BinaryOp {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::ShiftLeft => "<<",
            Self::ShiftRight => ">>",
            Self::BitAnd => "&",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::Lesser => "lesser",
            Self::Greater => "greater",
            Self::Min => "min",
            Self::Max => "max",
            Self::And => "&&",
            Self::Or => "||",
        })
    }
}

impl Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::Equal => "==",
            Self::NotEqual => "!=",
        })
    }
}
