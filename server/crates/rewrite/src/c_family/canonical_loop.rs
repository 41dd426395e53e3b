//! A loop whose header a fix takes apart, in order to move it or to give it another range.

use looplens_ir::syntax::c_family::{Counting, Header, LoopForm};
use looplens_ir::{Comparison, Counter, Expr, Loop, Node, Statement, Unit, ValueType};
use looplens_source::{Edit, Span};

use super::c_loop::CLoop;
use crate::fix::{Refusal, refuse};
use crate::text::{edited, enclosed};

/// A loop of the form `for (i = start; i < bound; step)`, within the one that is rewritten.
pub struct CanonicalLoop<'a> {
    c_loop: &'a CLoop<'a>,
    pub ir_loop: &'a Loop,
    pub form: &'a LoopForm,
    pub counting: &'a Counting,
    pub counter: &'a Counter,
    pub name: &'a str,
    pub start: &'a str,
    pub bound: &'a str,
}

impl<'a> CanonicalLoop<'a> {
    pub fn new(c_loop: &'a CLoop<'a>, ir_loop: &'a Loop) -> Result<Self, Refusal> {
        let line = ir_loop.site.line;
        let (Some(form), Some(counter)) = (c_loop.unit.syntax.of_c_loop(ir_loop), &ir_loop.counter)
        else {
            return refuse(format!("the loop on line {line} has no counter"));
        };
        let Header::Canonical(counting @ Counting { start: Some(start), .. }) = &form.header else {
            return refuse(format!(
                "the header on line {line} must be of the form `for (i = a; i < b; i++)`"
            ));
        };
        if let Some(why) = &form.obstacle {
            return refuse(&**why);
        }
        if let Some(name) = form.bindings.first() {
            return refuse(format!("OpenMP cannot capture the structured binding {name}"));
        }
        c_loop.text(&counting.header)?;
        c_loop.editable(&counting.condition)?;
        let (start, bound) = (c_loop.text(start)?, c_loop.text(&counting.bound)?);
        let id = counter.variable.place.variable();
        let name = id.map_or(&counter.variable.text, |id| &c_loop.unit.variable(id).name);
        Ok(Self { c_loop, ir_loop, form, counting, counter, name, start, bound })
    }

    pub fn ty(&self) -> Result<&'a str, Refusal> {
        self.form
            .counter_type
            .as_deref()
            .map_or_else(|| refuse(format!("the type of {} has no name here", self.name)), Ok)
    }

    /// A `long`, ready for a comparison with the counter.
    pub fn comparable(&self, value: &str) -> Result<String, Refusal> {
        let is_signed = matches!(self.counter.variable.ty, ValueType::Int(int) if int.signed);
        Ok(if is_signed { value.to_owned() } else { format!("({}){value}", self.ty()?) })
    }

    pub fn operator(&self) -> &'static str {
        match self.counter.comparison {
            Comparison::Less => "<",
            Comparison::LessOrEqual => "<=",
            Comparison::Greater => ">",
            Comparison::GreaterOrEqual => ">=",
            Comparison::Equal => "==",
            Comparison::NotEqual => "!=",
        }
    }

    /// The step, and whether the bound is the last value, if it counts up by a constant.
    pub fn rise(&self) -> Result<(i128, bool), Refusal> {
        match (&self.counter.step, self.counter.comparison) {
            (Expr::Int(step @ 1..), Comparison::Less) => Ok((*step, false)),
            (Expr::Int(step @ 1..), Comparison::LessOrEqual) => Ok((*step, true)),
            _ => refuse(format!(
                "the loop on line {} must count up by a constant, with < or <=",
                self.ir_loop.site.line
            )),
        }
    }

    /// The counter's first value, in whatever type it is then used.
    pub fn first_value(&self) -> Result<String, Refusal> {
        let is_converted = self.ir_loop.setup.iter().any(|statement| {
            matches!(statement, Statement::Assign { target, value: Expr::Convert(..), .. } if *target == self.counter.variable)
        });
        let is_digits = self.start.bytes().all(|byte| byte.is_ascii_digit());
        Ok(if is_converted && !is_digits {
            format!("({})({})", self.ty()?, self.start)
        } else {
            enclosed(self.start, self.counting.is_loose[0])
        })
    }

    /// The value after the last, if it counts up.
    pub fn end(&self) -> Result<String, Refusal> {
        Ok(if self.rise()?.1 {
            format!("(long)({}) + 1", self.bound)
        } else {
            enclosed(self.bound, self.counting.is_loose[1])
        })
    }

    /// Gives the counter another first value, and keeps its type where that value decides it.
    pub fn restart(&self, start: &str) -> Result<Option<Edit>, Refusal> {
        let Some(site) = self.counting.start.filter(|_| start != self.start) else {
            return Ok(None);
        };
        let declaration = Span::new(self.counting.header.span.start, site.span.start);
        let is_deduced =
            ["auto", "__auto_type"].iter().any(|it| self.c_loop.mentions(declaration, it));
        let cannot_narrow = self.c_loop.source.slice(declaration).contains(&b'{');
        Ok(Some(match is_deduced || cannot_narrow {
            true => Edit::replace(site.span, format!("({})({start})", self.ty()?)),
            false => Edit::replace(site.span, start),
        }))
    }

    /// The header as it is written.
    pub fn own_header(&self) -> Result<String, Refusal> {
        self.c_loop.text(&self.counting.header).map(str::to_owned)
    }

    /// The header with another start and another condition.
    pub fn header(&self, start: &str, condition: &str) -> Result<String, Refusal> {
        let edits: Vec<_> = self
            .restart(start)?
            .into_iter()
            .chain([Edit::replace(self.counting.condition.span, condition)])
            .collect();
        let header = edited(self.c_loop.source, self.counting.header.span, &edits)?;
        Ok(String::from_utf8_lossy(&header).into_owned())
    }

    /// The header's condition, of another value.
    pub fn holds_for(&self, value: &str) -> String {
        format!("{value} {} {}", self.operator(), self.bound)
    }

    /// The test that the loop runs at least once.
    pub fn runs(&self) -> Result<String, Refusal> {
        let first = self.first_value()?;
        let is_digits = first.bytes().all(|byte| byte.is_ascii_digit());
        Ok(self.holds_for(&if is_digits { first } else { format!("({first})") }))
    }
}

/// The names of the variables that a loop's header reads, those that a macro hides too.
pub fn names_in_header(unit: &Unit, ir_loop: &Loop) -> Vec<String> {
    let mut names = Vec::new();
    let mut visit = |node| {
        if let Node::Expr(Expr::Load(access)) = node
            && let Some(id) = access.place.variable()
        {
            names.push(unit.variable(id).name.to_string());
        }
    };
    Node::walk_range(ir_loop, &mut visit);
    names
}
