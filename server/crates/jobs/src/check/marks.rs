//! The change that marks a loop for tracing, and tells the runtime where its variables are.
//!
//! Giving a variable's address away also keeps it, and all that it leads to, out of registers.

use std::path::Path;

use looplens_analysis::LoopRef;
use looplens_depend::Watched;
use looplens_ir::syntax::Form;
use looplens_ir::syntax::rust::{self, TypeShape};
use looplens_ir::{Function, Loop, Name, Storage, Unit, ValueType};
use looplens_probe::trace::POINTER;
use looplens_rewrite::Refusal;
use looplens_source::c_text::occurrences;
use looplens_source::{FileEdit, SourceFile, Span};

use crate::scratch::Marks;

/// How a loop is to be marked.
#[derive(Clone, Default)]
pub(super) struct Marking {
    /// By the numbers that the runtime is given.
    pub names: Vec<Name>,
    /// The variables that may carry a value, and that the marks cannot name.
    pub unwatched: Vec<Name>,
    at_entry: String,
    at_first_body: String,
    /// Each `register`, which forbids taking an address.
    pub registers: Vec<Span>,
    /// It is an iterator chain, whose iterations have no end that could be marked.
    pub is_chain: bool,
    /// The chain itself keeps the best item so far, and compares later ones with it.
    pub keeps_best: bool,
    /// The compiler may run it, where no mark can stand.
    is_constant_code: bool,
}

impl Marking {
    pub fn new(
        source: &SourceFile,
        unit: &Unit,
        function: &Function,
        subject: &Loop,
        watched: &[Watched],
    ) -> Self {
        let is_constant_code = match unit.syntax.of_loop(subject) {
            Some(Form::Rust(form)) => form.is_constant_code,
            Some(Form::CFamily(form)) => form.is_constant_code,
            None => false,
        };
        let mut marking = Self { is_constant_code, ..Self::default() };
        let suspects = watched.iter().filter(|it| it.is_suspect);
        if let Some(form) = unit.syntax.of_rust_loop(subject) {
            marking.is_chain = form.terminal.is_some();
            marking.keeps_best = (form.terminal.as_ref()).is_some_and(|it| {
                matches!(&*it.link.name, "min" | "max" | "min_by_key" | "max_by_key")
            });
            form.uses.iter().for_each(|used| marking.watch_in_rust(form, used));
            // What a closure has captured is reached through it. That leaves a chain's own state.
            let variables = suspects.map(|it| unit.variable(it.variable));
            let inner = variables.filter(|it| {
                subject.site.span.encloses(it.site.span)
                    && !matches!(it.storage, Storage::Static(_))
            });
            marking.unwatched = inner.map(|it| it.name.clone()).collect();
            return marking;
        }
        for watched in watched {
            marking.watch_in_c(unit, subject, watched);
        }
        let start = function.site.span.start;
        let words = occurrences(source.slice(function.site.span), "register");
        marking.registers.extend(words.map(|word| Span::new(start + word.start, start + word.end)));
        marking
    }

    /// For a loop in which the variables cannot be named as they seem to be.
    pub fn without_variables(&self) -> Self {
        let unwatched = [&self.names[..], &self.unwatched].concat();
        let (names, at_entry, at_first_body) = Default::default();
        Self { names, unwatched, at_entry, at_first_body, ..self.clone() }
    }

    pub fn names_variables(&self) -> bool {
        !self.at_entry.is_empty() || !self.at_first_body.is_empty()
    }

    fn watch_in_c(&mut self, unit: &Unit, subject: &Loop, watched: &Watched) {
        let variable = unit.variable(watched.variable);
        let (name, number) = (&variable.name, self.names.len());
        let is_object = variable.ty == ValueType::Whole || variable.is_reference;
        let has_name = match variable.storage {
            Storage::Automatic => watched.in_header || subject.visible.contains(&watched.variable),
            Storage::Temporary => false,
            // It is in memory anyway, and its size may not be known here.
            Storage::Static(_) if variable.is_constant || is_object && variable.bytes.is_none() => {
                return;
            }
            Storage::Static(_) => true,
        };
        let is_variable = is_object || watched.may_change && !variable.is_constant;
        let mut statements = String::new();
        if has_name && is_variable && !variable.is_never_null {
            let is_cpp = unit.syntax.of_c_loop(subject).is_some_and(|form| form.is_cpp);
            let address = if is_cpp { "__builtin_addressof" } else { "&" };
            statements += &format!(
                "looplens_variable(looplens_entry, {number}, {address}({name}), sizeof({name}));"
            );
            self.names.push(name.clone());
        } else if watched.is_suspect {
            self.unwatched.push(name.clone());
        }
        if has_name && !is_object && matches!(variable.ty, ValueType::Pointer(_)) {
            // Only a copy escapes, so that the pointer itself can stay in a register.
            statements += &format!(
                "{{ __typeof__({name}) looplens_copy = {name}; \
                 looplens_variable(looplens_entry, {POINTER}, &looplens_copy, 0); }}"
            );
        }
        *(if watched.in_header { &mut self.at_first_body } else { &mut self.at_entry }) +=
            &statements;
    }

    /// Only what the loop itself borrows can be borrowed just before it, so fields are watched singly.
    fn watch_in_rust(&mut self, form: &rust::LoopForm, used: &rust::VariableUse) {
        // The compiler sees to it that each iteration sets such a variable before it reads it.
        let is_unset = used.declaration.as_ref().is_some_and(|it| !it.is_initialised);
        let is_scalar =
            matches!(used.shape, TypeShape::Int(_) | TypeShape::Float(_) | TypeShape::Bool);
        let is_constant = is_scalar && !used.is_reference && !used.mutates;
        let is_iterator = used.shape == TypeShape::Other
            && form.chain.as_ref().is_ok_and(|it| it.root == used.span);
        if is_unset || is_constant || is_iterator || self.names.contains(&used.path) {
            return;
        }
        let (path, number) = (&used.path, self.names.len());
        self.names.push(path.clone());
        self.at_entry += &format!("looplens_entry.watch({number}, &{path});");
        if used.is_reference {
            self.at_entry += &format!("looplens_entry.watch({number}, &*{path});");
        }
    }

    /// `number` tells this loop from the others that are marked.
    pub fn edits(
        &self,
        found: &LoopRef,
        number: usize,
        module: &Path,
    ) -> Result<FileEdit, Refusal> {
        match found.is_rust() {
            _ if self.is_constant_code => Err(Refusal(
                "it is const or constexpr code. Take that keyword off for the check".into(),
            )),
            true if found.get().is_parallel => {
                Err(Refusal("it is a rayon call. Check the serial form".into()))
            }
            true => self.in_rust(number, module).around_serial(found),
            false => self.in_c(number).around_serial(found),
        }
    }

    fn in_c(&self, number: usize) -> Marks {
        let Self { at_entry, at_first_body, .. } = self;
        let (flag, first_body) = match at_first_body.is_empty() {
            true => Default::default(),
            false => (
                "int looplens_is_new = 1;",
                format!("if (looplens_is_new) {{ looplens_is_new = 0; {at_first_body} }}"),
            ),
        };
        Marks {
            entry: format!(
                "looplens_clock looplens_entry __attribute__((cleanup(looplens_end_entry))) = \
                 looplens_enter({number}); {flag} {at_entry}"
            ),
            iteration: format!(
                "looplens_clock looplens_body __attribute__((cleanup(looplens_end_body))) = \
                 looplens_begin_body(looplens_entry); {first_body}"
            ),
        }
    }

    fn in_rust(&self, number: usize, module: &Path) -> Marks {
        Marks {
            entry: format!(
                "let looplens_entry = {{ #[path = {module:?}] mod marks; marks::Entry::enter({number}) }}; {}",
                self.at_entry
            ),
            iteration: match self.is_chain {
                true => "looplens_entry.begin_item();".into(),
                false => "let _looplens_body = looplens_entry.begin_body();".into(),
            },
        }
    }
}
