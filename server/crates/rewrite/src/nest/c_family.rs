//! The headers of an interchanged or a tiled nest in C and C++, and its guard.

use looplens_depend::{Finding, Reordering, Triangle};
use looplens_ir::syntax::c_family::{Counting, Header, LoopForm};
use looplens_ir::{Comparison, Counter, Expr, Loop, Statement, Unit, ValueType};
use looplens_source::c_text::{Token, tokens};
use looplens_source::{Edit, SourceFile, Span};

use super::{Change, Nest, Reordered, Rewritten};
use crate::Refusal;
use crate::c_layout;
use crate::fix::refuse;
use crate::openmp::draft::Draft;
use crate::openmp::subject::Subject;
use crate::openmp::{guard, layout, preamble};
use crate::text::edited;

/// A loop of the form `for (i = start; i < bound; step)`, in the subject's text.
pub struct Counted<'a> {
    subject: &'a Subject<'a>,
    pub repeated: &'a Loop,
    pub form: &'a LoopForm,
    pub counting: &'a Counting,
    counter: &'a Counter,
    pub name: &'a str,
    pub start: &'a str,
    pub bound: &'a str,
}

impl<'a> Counted<'a> {
    pub fn new(subject: &'a Subject<'a>, repeated: &'a Loop) -> Result<Self, Refusal> {
        let line = repeated.site.line;
        let (Some(form), Some(counter)) =
            (subject.unit.syntax.of_c_loop(repeated), &repeated.counter)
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
        subject.text(&counting.header)?;
        subject.editable(&counting.condition)?;
        let (start, bound) = (subject.text(start)?, subject.text(&counting.bound)?);
        let id = counter.variable.place.variable();
        let name = id.map_or(&counter.variable.text, |id| &subject.unit.variable(id).name);
        Ok(Self { subject, repeated, form, counting, counter, name, start, bound })
    }

    pub fn ty(&self) -> Result<&'a str, Refusal> {
        self.form
            .counter_type
            .as_deref()
            .map_or_else(|| refuse(format!("the type of {} has no name here", self.name)), Ok)
    }

    pub fn is_signed(&self) -> bool {
        matches!(self.counter.variable.ty, ValueType::Int(int) if int.signed)
    }

    fn operator(&self) -> &'static str {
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
                self.repeated.site.line
            )),
        }
    }

    /// The counter's first value, in whatever type it is then used.
    pub fn first_value(&self) -> Result<String, Refusal> {
        let is_converted = self.repeated.setup.iter().any(|statement| {
            matches!(statement, Statement::Assign { target, value: Expr::Convert(..), .. } if *target == self.counter.variable)
        });
        let is_digits = self.start.bytes().all(|byte| byte.is_ascii_digit());
        Ok(if is_converted && !is_digits {
            format!("({})({})", self.ty()?, self.start)
        } else {
            c_layout::enclosed(self.start, self.counting.is_loose[0])
        })
    }

    /// The value after the last, if it counts up.
    pub fn end(&self) -> Result<String, Refusal> {
        Ok(if self.rise()?.1 {
            format!("(long)({}) + 1", self.bound)
        } else {
            c_layout::enclosed(self.bound, self.counting.is_loose[1])
        })
    }

    /// Gives the counter another first value, and keeps its type where that value decides it.
    pub fn restart(&self, start: &str) -> Result<Option<Edit>, Refusal> {
        let Some(site) = self.counting.start.filter(|_| start != self.start) else {
            return Ok(None);
        };
        let declaration = Span::new(self.counting.header.span.start, site.span.start);
        let is_deduced =
            ["auto", "__auto_type"].iter().any(|it| self.subject.mentions(declaration, it));
        let cannot_narrow = self.subject.source.slice(declaration).contains(&b'{');
        Ok(Some(match is_deduced || cannot_narrow {
            true => Edit::replace(site.span, format!("({})({start})", self.ty()?)),
            false => Edit::replace(site.span, start),
        }))
    }

    /// The header with another start and another condition.
    pub fn header(&self, start: &str, condition: &str) -> Result<String, Refusal> {
        let edits: Vec<_> = self
            .restart(start)?
            .into_iter()
            .chain([Edit::replace(self.counting.condition.span, condition)])
            .collect();
        let header = edited(self.subject.source, self.counting.header.span, &edits)?;
        Ok(String::from_utf8_lossy(&header).into_owned())
    }

    /// The header's condition, of another value.
    fn holds_for(&self, value: &str) -> String {
        format!("{value} {} {}", self.operator(), self.bound)
    }

    /// The test that the loop runs at least once.
    pub fn runs(&self) -> Result<String, Refusal> {
        let first = self.first_value()?;
        let is_digits = first.bytes().all(|byte| byte.is_ascii_digit());
        Ok(self.holds_for(&if is_digits { first } else { format!("({first})") }))
    }
}

pub(super) fn rewrite(
    source: &SourceFile,
    unit: &Unit,
    finding: &Finding,
    proof: &Reordering,
    change: Change,
) -> Result<Rewritten, Refusal> {
    let subject = Subject::with_plan(source, unit, finding.function, finding.ir_loop, &proof.plan)?;
    let band =
        proof.band.iter().map(|it| Counted::new(&subject, it)).collect::<Result<Vec<_>, _>>()?;
    let nest = Nest {
        source,
        unit,
        proof,
        headers: band.iter().map(|it| it.counting.header.span).collect(),
        bodies: band.iter().map(|it| subject.editable(&it.form.body)).collect::<Result<_, _>>()?,
        step: subject.indentation_step(),
    };
    let counters: Vec<_> = band.iter().map(|it| it.name.to_owned()).collect();
    nest.check_text()?;
    nest.check_names(&counters)?;
    check_directives(&subject, &nest.bodies[nest.bodies.len() - 1..])?;

    let mut draft = Draft::of(None, "Change the order");
    for depth in &proof.must_run {
        draft.require(band[*depth].runs()?, "there is work to do");
    }
    guard::add(&subject, &mut draft);
    let reordered = match change {
        Change::Interchange => interchanged(&band[0], &band[1], proof.triangle)?,
        Change::Tile(side) => tiled(&subject, &mut draft, &band, side)?,
    };
    let (edits, is_several) = nest.edits(&reordered)?;
    draft.edits = edits;
    draft.needs_scope = is_several && !subject.form.in_block;
    let edits = match draft.needs_original || draft.needs_scope {
        true => [preamble::edits(&subject, &draft), layout::edits(&subject, &draft)?].concat(),
        false => draft.edits,
    };
    Ok(Rewritten { edits, counters, tested: looplens_depend::Tested::Guards })
}

/// No directive stands in the loop but in `bodies`, and none outside it counts on its header.
pub fn check_directives(subject: &Subject, bodies: &[Span]) -> Result<(), Refusal> {
    let (source, own) = (subject.source, subject.span());
    let start = subject.function_span().start;
    let text = source.slice(Span::new(start, own.end));
    let enclosing: Vec<_> = subject
        .function
        .loops()
        .into_iter()
        .map(|it| it.site.span)
        .filter(|it| it.encloses(own))
        .collect();
    let mut all = tokens(text)
        .map(|(token, it)| (token, Span::new(start + it.start, start + it.end)))
        .peekable();
    while let Some((token, span)) = all.next() {
        let is_between = own.encloses(span) && !bodies.iter().any(|body| body.encloses(span));
        let binds_nest = || {
            let directive = source.text(span);
            ["collapse", "ordered", "tile"].iter().any(|it| directive.contains(it))
        };
        let is_on_enclosing =
            all.peek().is_some_and(|(_, next)| enclosing.iter().any(|it| it.start == next.start));
        if token == Token::Directive && (is_between || is_on_enclosing && binds_nest()) {
            let line = source.position(span.start).line;
            return refuse(format!("the directive on line {line} counts on the loops' places"));
        }
    }
    Ok(())
}

fn interchanged(
    outer: &Counted,
    inner: &Counted,
    triangle: Option<Triangle>,
) -> Result<Reordered, Refusal> {
    let own = |it: &Counted| it.subject.text(&it.counting.header).map(str::to_owned);
    let (i, j) = (outer.name, inner.name);
    let headers = match triangle {
        None => vec![own(inner)?, own(outer)?],
        Some(Triangle::Below { with_diagonal }) => {
            outer.rise()?;
            let start = if with_diagonal { j.to_owned() } else { format!("{j} + 1") };
            vec![
                inner.header(inner.start, &outer.holds_for(j))?,
                outer.header(&start, &outer.holds_for(i))?,
            ]
        }
        Some(Triangle::Above { with_diagonal }) => {
            inner.rise()?;
            let condition = format!("{i} {} {j}", if with_diagonal { "<=" } else { "<" });
            vec![
                inner.header(outer.start, &inner.holds_for(j))?,
                outer.header(outer.start, &condition)?,
            ]
        }
    };
    if triangle.is_some() && super::words(headers[0].as_bytes()).iter().any(|word| word == i) {
        return refuse(format!("both ends of the range of {j} use {i}"));
    }
    Ok(Reordered { headers, sinks_declarations: true, ..Reordered::default() })
}

/// The tiles count in 64 bits, so that the end of the last cannot overflow.
fn tiled(
    subject: &Subject,
    draft: &mut Draft,
    band: &[Counted],
    side: u64,
) -> Result<Reordered, Refusal> {
    let mut reordered = Reordered { open_braces: 1, ..Reordered::default() };
    let mut ends = Vec::new();
    for (depth, counted) in band.iter().enumerate() {
        let (step, is_inclusive) = counted.rise()?;
        let tile = draft.fresh_name(subject, counted.name, "tile");
        let end =
            draft.fresh_name(subject, counted.name, if is_inclusive { "last" } else { "end" });
        let is_unsigned = matches!(counted.counter.compared_as, ValueType::Int(int) if !int.signed && int.bits == 64);
        let wide = if is_unsigned { "unsigned long" } else { "long" };
        let (first, length) = (counted.first_value()?, step * i128::from(side));
        let brace = if depth + 1 == band.len() { " {" } else { "" };
        let condition = counted.holds_for(&tile);
        reordered.opening.push((
            depth,
            format!("for ({wide} {tile} = {first}; {condition}; {tile} += {length}){brace}"),
        ));
        let full = format!("{tile} + {}", length - i128::from(is_inclusive));
        let (ty, bound) = (counted.ty()?, counted.bound);
        ends.push((band.len(), format!("const {ty} {end} = {full} < {bound} ? {full} : {bound};")));
        reordered.headers.push(
            counted.header(&tile, &format!("{} {} {end}", counted.name, counted.operator()))?,
        );
    }
    reordered.opening.extend(ends);
    Ok(reordered)
}
