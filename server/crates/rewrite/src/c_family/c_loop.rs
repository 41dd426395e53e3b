//! The loop to be rewritten, and questions about the text around it.

use looplens_depend::{Finding, Plan};
use looplens_ir::syntax::c_family::{BuiltIn, Counting, Header, LoopForm};
use looplens_ir::{Function, FunctionId, Loop, Node, Place, Site, Statement, Unit, VariableId};
use looplens_source::c_text::{Token, occurrences, tokens};
use looplens_source::{SourceFile, Span};

use crate::fix::{Refusal, refuse};
use crate::text::{indentation_step, line_at, words};

/// A pragma with one of these must have a loop next.
const LOOP_PRAGMA_WORDS: &str = "for simd loop taskloop distribute unroll nounroll ivdep";
const NOT_FOR_OPENMP: &str = "the loop is not written in a form that OpenMP takes";

pub struct CLoop<'a> {
    pub source: &'a SourceFile,
    pub unit: &'a Unit,
    pub function: &'a Function,
    pub ir_loop: &'a Loop,
    pub form: &'a LoopForm,
    pub plan: &'a Plan,
}

impl<'a> CLoop<'a> {
    pub fn new(
        source: &'a SourceFile,
        unit: &'a Unit,
        finding: &'a Finding,
    ) -> Result<Self, Refusal> {
        match &finding.plan {
            Some(plan) => Self::with_plan(source, unit, finding.function, finding.ir_loop, plan),
            None => refuse(NOT_FOR_OPENMP),
        }
    }

    pub fn with_plan(
        source: &'a SourceFile,
        unit: &'a Unit,
        function: FunctionId,
        ir_loop: &'a Loop,
        plan: &'a Plan,
    ) -> Result<Self, Refusal> {
        let Some(form) = unit.syntax.of_c_loop(ir_loop) else { return refuse(NOT_FOR_OPENMP) };
        Ok(Self { source, unit, function: unit.function(function), ir_loop, form, plan })
    }

    pub fn check_that_a_pragma_fits(&self) -> Result<(), Refusal> {
        self.check_that_a_region_fits()?;
        if self.form.has_exit {
            return refuse("a jump out of the loop never runs, but OpenMP forbids it. Remove it");
        }
        Ok(())
    }

    /// For a pragma that takes the loop as one statement.
    pub fn check_that_a_region_fits(&self) -> Result<(), Refusal> {
        let nesting = self.plan.nesting.map(looplens_wording::nesting);
        if let Some(why) = nesting.as_deref().or(self.form.obstacle.as_deref()) {
            return refuse(why);
        }
        if !self.form.opens_its_text {
            return refuse("the loop stands inside a macro, where no pragma can go");
        }
        if let Some(pragma) = self.pragma_of_another_build() {
            let line = self.source.position(pragma.start).line;
            return refuse(format!(
                "another build takes the pragma on line {line}, which must stand next to the loop. \
                 Turn that on, or remove it"
            ));
        }
        Ok(())
    }

    /// A pragma for this loop that an `#if` leaves out.
    fn pragma_of_another_build(&self) -> Option<Span> {
        let start = self.function_span().start;
        let all = Vec::from_iter(tokens(self.source.slice(Span::new(start, self.span().start))));
        let above = all.iter().rev().take_while(|(token, _)| *token == Token::Directive);
        let above = above.map(|(_, it)| Span::new(start + it.start, start + it.end));
        let words = |span: Span| words(&self.source.slice(span)[1..]);
        let is_never_built = |it: Span| self.source.slice(it).trim_ascii_end().ends_with(b"if 0");
        let is_for_loop = |it: &Span| {
            let words = words(*it);
            words.first().is_some_and(|it| it == "pragma")
                && words.iter().any(|it| LOOP_PRAGMA_WORDS.split(' ').any(|word| it == word))
        };
        let is_live = self.ir_loop.directive.is_none() && !above.clone().any(is_never_built);
        above.filter(|_| is_live).find(is_for_loop)
    }

    pub fn span(&self) -> Span {
        self.ir_loop.site.span
    }

    pub fn counting(&self) -> Option<&'a Counting> {
        match &self.form.header {
            Header::Canonical(counting) | Header::Irregular(counting, _) => Some(counting),
            Header::Range { .. } | Header::Uncounted => None,
        }
    }

    pub fn counter(&self) -> Option<VariableId> {
        self.ir_loop.counter.as_ref()?.variable.place.variable()
    }

    /// Whether the loop, with its setup, assigns to the variable itself.
    pub fn changes(&self, variable: VariableId) -> bool {
        let mut is_changed = self.counter() == Some(variable);
        let mut visit = |node| {
            is_changed |= matches!(node, Node::Statement(Statement::Assign { target, .. })
                if target.place == Place::Variable(variable));
        };
        Node::walk_block(&self.ir_loop.setup, &mut visit);
        Node::walk_iteration(self.ir_loop, &mut visit);
        is_changed
    }

    /// The span of a construct that an edit may copy or replace.
    pub fn editable(&self, site: &Site) -> Result<Span, Refusal> {
        if site.verbatim && site.file == self.ir_loop.site.file {
            return Ok(site.span);
        }
        refuse(format!("the code to change on line {} comes from a macro", site.line))
    }

    pub fn text(&self, site: &Site) -> Result<&'a str, Refusal> {
        str::from_utf8(self.source.slice(self.editable(site)?))
            .or_else(|_| refuse(format!("the code to copy on line {} is not UTF-8", site.line)))
    }

    /// The function's text, or the loop's where a macro writes the function.
    pub fn function_span(&self) -> Span {
        let span = self.function.site.span;
        if span.encloses(self.span()) { span } else { self.span() }
    }

    pub fn mentions(&self, span: Span, word: &str) -> bool {
        occurrences(self.source.slice(span), word).next().is_some()
    }

    /// The file shows that it is C++11 or later.
    pub fn has_auto(&self) -> bool {
        let has = |word| self.mentions(Span::new(0, self.source.bytes().len()), word);
        self.form.is_cpp && ["auto", "constexpr", "decltype", "nullptr"].into_iter().any(has)
    }

    /// The type for a variable that is declared with `value`.
    pub fn type_like(&self, value: &str) -> String {
        if self.has_auto() { "auto".to_owned() } else { format!("__typeof__({value})") }
    }

    /// The type that a variable was declared with.
    pub fn type_of(&self, variable: &str) -> String {
        format!("{}({variable})", if self.has_auto() { "decltype" } else { "__typeof__" })
    }

    /// What a header has before the `=` of a new counter. C89 needs it declared among `earlier` lines.
    pub fn declare_counter(&self, ty: &str, name: &str, earlier: &mut Vec<String>) -> String {
        let declaration = format!("{ty} {name}");
        if !self.form.is_c89 {
            return declaration;
        }
        earlier.insert(0, declaration + ";");
        name.to_owned()
    }

    pub fn previous_token(&self) -> Option<Span> {
        let start = self.function_span().start;
        let (_, span) = tokens(self.source.slice(Span::new(start, self.span().start))).last()?;
        Some(Span::new(start + span.start, start + span.end))
    }

    /// The line that holds `offset`, without its end.
    pub fn line_at(&self, offset: usize) -> Span {
        line_at(self.source, offset)
    }

    /// The variable is sure to be a pointer or an array of the language.
    pub fn is_built_in(&self, variable: VariableId) -> bool {
        !self.form.is_cpp || self.unit.syntax.built_in.contains_key(&variable)
    }

    /// Compilers refuse one in a clause, or ignore it there.
    pub fn is_static_member(&self, variable: VariableId) -> bool {
        let class = self.unit.variable(variable).name.rsplit_once("::").map(|(class, _)| class);
        class
            .zip(self.unit.field_access.as_ref())
            .is_some_and(|(class, all)| all.defined.contains_key(class))
    }

    /// It is a pointer to objects or an array of them, which no clause can reduce.
    pub fn holds_objects(&self, variable: VariableId) -> bool {
        self.unit.syntax.built_in.get(&variable) == Some(&BuiltIn::Outermost)
    }

    /// One level of indentation, as the function's text has it.
    pub fn indentation_step(&self) -> &'a [u8] {
        let step_within = |span| indentation_step(self.source, span);
        step_within(self.span()).or_else(|| step_within(self.function_span())).unwrap_or(b"    ")
    }

    /// No directive stands in the loop but in `bodies`, and none outside it counts on its header.
    pub fn check_directives(&self, bodies: &[Span]) -> Result<(), Refusal> {
        let (own, loops) = (self.span(), self.function.loops());
        let start = self.function_span().start;
        let all = tokens(self.source.slice(Span::new(start, own.end)));
        let mut all =
            all.map(|(token, it)| (token, Span::new(start + it.start, start + it.end))).peekable();
        while let Some((token, span)) = all.next() {
            let is_between = own.encloses(span) && !bodies.iter().any(|body| body.encloses(span));
            let binds_nest = || {
                ["collapse", "ordered", "tile"].iter().any(|it| self.source.text(span).contains(it))
            };
            let opens_enclosing = |(_, next): &(Token, Span)| {
                loops
                    .iter()
                    .any(|it| it.site.span.start == next.start && it.site.span.encloses(own))
            };
            if token == Token::Directive
                && (is_between || all.peek().is_some_and(opens_enclosing) && binds_nest())
            {
                let line = self.source.position(span.start).line;
                return refuse(format!("the directive on line {line} counts on the loops' places"));
            }
        }
        Ok(())
    }

    /// The loop has no label or static, of which a second copy would make two.
    pub fn check_that_it_can_be_copied(&self) -> Result<(), Refusal> {
        match self.form.has_unique_names || self.mentions(self.span(), "goto") {
            true => {
                refuse("the fix needs a second copy of the loop, which has a label or a static")
            }
            false => Ok(()),
        }
    }

    /// A jump of the function could cross a new declaration, which it must not.
    pub fn has_jumps(&self) -> bool {
        ["goto", "switch"].iter().any(|word| self.mentions(self.function_span(), word))
    }

    pub fn bool_type(&self) -> &'static str {
        if self.form.is_cpp { "bool" } else { "int" }
    }
}
