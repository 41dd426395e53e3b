//! Lays out the statements of a vector body in the file's own indentation and line ends.

use looplens_ir::kernel::{Expr, ExprKind, Statement, StatementKind};
use looplens_opencl::{LaneShape, WIDTH};
use looplens_source::c_text::occurrences;
use looplens_source::{SourceFile, Span};

use super::expression::{Spelling, number, vector_type};

pub struct VectorWriter<'a> {
    pub spelling: Spelling<'a>,
    /// Each sum's target, with the vector that gathers it.
    pub sums: Vec<(&'a Expr, String)>,
    pub bytes: Vec<u8>,
    /// A line end and the indentation of the statement that is replaced.
    new_line: Vec<u8>,
    step: Vec<u8>,
    depth: usize,
}

/// A name like `wanted` that the file does not use, even in a macro.
pub fn fresh_name(source: &SourceFile, wanted: &str) -> String {
    let text: Vec<u8> =
        source.bytes().iter().map(|byte| if *byte == b'#' { b' ' } else { *byte }).collect();
    let mut names = (0..).map(|tries| format!("{wanted}{}", "_".repeat(tries)));
    names.find(|name| occurrences(&text, name).next().is_none()).unwrap_or_default()
}

impl<'a> VectorWriter<'a> {
    /// `inner` is a statement one level inside the one at `outer`.
    pub fn new(spelling: Spelling<'a>, outer: usize, inner: usize) -> Self {
        let source = spelling.source;
        let margin = source.indentation(outer);
        let step = source.indentation(inner).strip_prefix(margin).filter(|step| !step.is_empty());
        let new_line = [source.line_end(outer).as_bytes(), margin].concat();
        let step = step.unwrap_or(b"    ").to_vec();
        Self { spelling, sums: Vec::new(), bytes: Vec::new(), new_line, step, depth: 0 }
    }

    /// The first line goes where the old text began.
    pub fn line(&mut self, text: impl AsRef<[u8]>) {
        if !self.bytes.is_empty() {
            self.bytes.extend(self.new_line.iter().chain(&self.step.repeat(self.depth)));
        }
        self.bytes.extend(text.as_ref());
    }

    pub fn open(&mut self, header: &str) {
        self.line(format!("{header} {{").trim_start());
        self.depth += 1;
    }

    pub fn close(&mut self) {
        self.depth -= 1;
        self.line("}");
    }

    /// Adds the user's own text, with each of its later lines so many levels further in.
    pub fn copy(&mut self, text: &[u8], levels: usize) {
        for (index, line) in text.split_inclusive(|byte| *byte == b'\n').enumerate() {
            let is_continued = self.bytes.trim_ascii_end().ends_with(b"\\");
            if index > 0 && !line.trim_ascii().is_empty() && !is_continued {
                self.bytes.extend(self.step.repeat(levels));
            }
            self.bytes.extend(line);
        }
    }

    pub fn statement(&mut self, statement: &Statement) {
        match &statement.kind {
            StatementKind::Declare(all) => all.iter().for_each(|(variable, value)| {
                self.line(self.declaration(*variable, value.as_ref()) + ";");
            }),
            StatementKind::Evaluate(expr) => self.line(self.assignment(expr) + ";"),
            StatementKind::If { condition, then, otherwise } => {
                self.block(&format!("if ({})", self.spelling.scalar(condition)), then);
                otherwise.iter().for_each(|branch| self.block("else", branch));
            }
            StatementKind::Loop(inner) => {
                let lone = inner.setup.as_ref().and_then(|setup| self.lone_clause(setup));
                let hoisted = inner.setup.as_ref().filter(|_| lone.is_none());
                if let Some(setup) = hoisted {
                    self.open("");
                    self.statement(setup);
                }
                let test = inner.condition.as_ref().map(|test| self.spelling.scalar(test));
                let step = inner.step.as_ref().map(|step| self.assignment(step));
                let clauses = [lone, test, step].map(Option::unwrap_or_default);
                self.block(&format!("for ({})", clauses.join("; ")), &inner.body);
                hoisted.into_iter().for_each(|_| self.close());
            }
            _ => self.block("", statement),
        }
    }

    pub fn block(&mut self, header: &str, body: &Statement) {
        self.open(header);
        body.list().iter().for_each(|statement| self.statement(statement));
        self.close();
    }

    fn lone_clause(&self, setup: &Statement) -> Option<String> {
        match &setup.kind {
            StatementKind::Evaluate(expr) => Some(self.assignment(expr)),
            StatementKind::Declare(all) if all.len() == 1 => {
                Some(self.declaration(all[0].0, all[0].1.as_ref()))
            }
            _ => None,
        }
    }

    fn declaration(&self, id: usize, value: Option<&Expr>) -> String {
        let spelling = &self.spelling;
        let variable = &spelling.shapes.module.variables[id];
        let own = number(&variable.ty);
        let (ty, value) = match spelling.shapes.of_variable(id) {
            LaneShape::Vector => (vector_type(own), value.map(|value| spelling.vector(value, own))),
            _ => (own.element_name().into(), value.map(|value| spelling.scalar(value))),
        };
        format!(
            "{ty} {}{}",
            variable.name,
            value.map(|value| format!(" = {value}")).unwrap_or_default()
        )
    }

    fn assignment(&self, expr: &Expr) -> String {
        let (spelling, target, value) =
            (&self.spelling, expr.operands[0].bare(), expr.operands.get(1));
        let ExprKind::Assign(operator) = expr.kind else { return spelling.scalar(expr) };
        let own = number(&target.ty);
        let given = || value.map_or("1".into(), |value| spelling.vector(value, own));
        if let Some((_, sum)) = self.sums.iter().find(|(sum, _)| sum.is_same(target)) {
            return format!("{sum} {}= {}", operator.unwrap_or_default(), given());
        }
        if spelling.shape(target) != LaneShape::Vector {
            return spelling.scalar(expr);
        }
        let needs_no_conversion = value.is_some_and(|value| own.common(number(&value.ty)) == own);
        let stored =
            || operator.map_or_else(given, |operator| spelling.updated(target, operator, value));
        match (&target.kind, operator) {
            (ExprKind::Element, _) => {
                format!("vstore{WIDTH}({}, 0, {})", stored(), spelling.address(target))
            }
            (_, Some(operator)) if needs_no_conversion => {
                format!("{} {operator}= {}", spelling.scalar(target), given())
            }
            _ => format!("{} = {}", spelling.scalar(target), stored()),
        }
    }

    pub fn text(&self, span: Span) -> &'a [u8] {
        self.spelling.source.slice(span)
    }
}
