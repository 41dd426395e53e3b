//! The pieces of a fix, before they are laid out.

use std::collections::BTreeSet;

use looplens_depend::Tested;
use looplens_ir::Name;
use looplens_source::{Edit, Span};

use super::c_loop::CLoop;
use crate::fix::{Refusal, Title};
use crate::stack;
use crate::text::{push_new, unused_name};

const MAX_RUN_TIME_COPY_BYTES: u64 = 512 << 10;

#[derive(Default)]
pub struct Draft {
    /// The pragma's words between `omp` and the clauses. Without them there is no pragma.
    pub directive: Option<&'static str>,
    /// What the fix does if its tests hold, to open a sentence.
    pub purpose: &'static str,
    pub clauses: Vec<String>,
    /// Statements before and after the loop.
    pub prologue: Vec<String>,
    pub epilogue: Vec<String>,
    pub region: Option<Region>,
    pub repeat: Option<Repeat>,
    /// The reductions whose form gives the serial result in spite of their hazards.
    pub exact: Vec<Name>,
    /// A test after the prologue, without which the loop is passed over.
    pub runs_if: Option<String>,
    /// The prologue declares names of the user's, which must not outlive the loop.
    pub needs_scope: bool,
    /// It declares a name of the user's a second time.
    pub shadows: bool,
    /// Statements that open and close each iteration.
    pub body_start: Vec<String>,
    pub body_end: Vec<String>,
    /// Changes within the loop's text.
    pub edits: Vec<Edit>,
    /// Expressions that must all hold for the loop to run in parallel, and what they make sure of.
    pub tests: Vec<String>,
    pub tested: Vec<String>,
    /// When a test fails the original loop runs, and not the new one on one thread.
    pub needs_original: bool,
    /// A clause keeps the last iteration's value.
    pub copies_out: bool,
    pub has_atomics: bool,
    /// Standard headers by their C names, and code for the top of the file.
    pub headers: BTreeSet<&'static str>,
    pub definitions: Vec<String>,
    /// The bytes of a thread's stack that copies of variables may still take.
    pub stack_left: u64,
    names: Vec<String>,
}

/// A parallel region around the loop, at whose end the threads merge their results in order.
pub struct Region {
    /// What each thread does before the loop.
    pub opening: Vec<String>,
    /// The variable in which the threads count themselves, so that the code links without OpenMP too.
    pub threads: String,
    /// The header of a loop over the threads.
    pub each_thread: String,
    pub merges: Vec<String>,
}

/// A run of the original loop after the epilogue, for the cases that only the serial order settles.
#[derive(Default)]
pub struct Repeat {
    /// It takes place if any of these holds.
    pub tests: Vec<String>,
    /// Each place that is set back first, with the variable that holds its start.
    pub saved: Vec<(String, String)>,
}

impl Draft {
    pub fn new(c_loop: &CLoop) -> Result<Self, Refusal> {
        Ok(Self {
            stack_left: stack::spare_stack(c_loop.plan)?,
            ..Self::of(Some("parallel for"), "Run in parallel")
        })
    }

    /// For a fix that puts no copies on the stacks of this machine's threads.
    pub fn of(directive: Option<&'static str>, purpose: &'static str) -> Self {
        Self { directive, purpose, stack_left: stack::STACK_BYTES, ..Self::default() }
    }

    /// A name for a new variable, made of the last word of one of the user's and a suffix.
    pub fn fresh_name(&mut self, c_loop: &CLoop, like: &str, suffix: &str) -> String {
        let base = like.split('[').next().unwrap_or(like);
        let words = base.rsplit(|c: char| !(c.is_alphanumeric() || c == '_'));
        let word = words.map(|word| word.trim_end_matches('_')).find(|word| !word.is_empty());
        let stem = word.map_or(suffix.to_owned(), |word| format!("{word}_{suffix}"));
        // A common word may be a macro's name.
        let is_taken = |name: &str| {
            self.names.iter().any(|it| it == name)
                || c_loop.unit.syntax.macros.contains_key(name)
                || c_loop.mentions(c_loop.function_span(), name)
                || c_loop.form.words_from_macros.iter().any(|word| **word == *name)
                || word.is_none() && c_loop.mentions(Span::new(0, c_loop.span().start), name)
        };
        let name = unused_name(&stem, is_taken);
        self.names.push(name.clone());
        name
    }

    pub fn declares_variables(&self) -> bool {
        !self.names.is_empty()
    }

    /// A type of `<stdint.h>`.
    pub fn integer_type(&mut self, c_loop: &CLoop, name: &str) -> String {
        if c_loop.form.defines_exact_integers {
            return format!("__{}_TYPE__", name.trim_end_matches("_t").to_uppercase());
        }
        self.headers.insert("stdint.h");
        name.to_owned()
    }

    /// Adds a variable to the clause that opens as `opening` does: `private(`, `reduction(+:`.
    pub fn list(&mut self, opening: &str, variable: &str) {
        match self.clauses.iter_mut().find(|clause| clause.starts_with(opening)) {
            Some(clause) => clause.insert_str(clause.len() - 1, &format!(", {variable}")),
            None => self.clauses.push(format!("{opening}{variable})")),
        }
    }

    /// The most that one variable of a size known only at run time may take of a thread's stack.
    pub fn share_of_stack(&self) -> u64 {
        (self.stack_left / 2).min(MAX_RUN_TIME_COPY_BYTES)
    }

    /// The title of the fix, with the tests and the atomic updates that it has so far.
    pub fn title(&self, c_loop: &CLoop, action: impl Into<String>) -> Title {
        let checked = (!self.tests.is_empty()).then_some("checked at run time");
        let remarks =
            checked.into_iter().chain(self.has_atomics.then_some("atomic updates")).collect();
        Title {
            action: action.into(),
            remarks,
            risks: c_loop.plan.risks(Tested::Guards).with_exact(&self.exact),
        }
    }

    /// Runs the original loop unless copies of a size known only at run time fit a thread's stack.
    pub fn test_size(&mut self, test: String, variable: &str) {
        self.require(test, &format!("a copy of {variable} fits on a thread's stack"));
    }

    /// Runs the original loop unless the test holds.
    pub fn require(&mut self, test: String, purpose: &str) {
        push_new(&mut self.tests, test);
        push_new(&mut self.tested, purpose.to_owned());
        self.needs_original = true;
    }
}
