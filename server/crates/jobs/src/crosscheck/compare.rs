//! Holds what the compiler reaches from one loop against the loop's account.
//!
//! In `a[i] = gcd(i, n)`, the compiler calls the `gcd` on line 4. The account has the library's model
//! of that name, and no function that starts on line 4 or just above it. That is a discrepancy, and
//! what lies beneath it is not reported again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use looplens_analysis::{Account, Workspace};
use looplens_llvm::{Location, Module, Origin, Reached, Region, Symbol, Visit, crate_of};
use looplens_source::Language;

use super::DiscrepancyKind;
use super::harmless::is_harmless;

/// So many lines may lie between the start of a definition and its name.
const MAX_HEAD_LINES: u32 = 12;

pub struct Comparison<'a> {
    pub workspace: &'a Workspace,
    pub account: &'a Account,
    /// The files that the analysis has read.
    pub read: &'a BTreeSet<PathBuf>,
    pub region: &'a Region,
    pub visits: &'a [Visit<'a>],
}

impl<'a> Comparison<'a> {
    /// The visits that are not accounted for, by their positions.
    pub fn discrepancies(&self) -> Vec<(usize, DiscrepancyKind)> {
        let (mut found, mut is_reported) = (Vec::new(), Vec::<bool>::new());
        for (at, visit) in self.visits.iter().enumerate() {
            let is_beneath = visit.from.is_some_and(|from| is_reported[from]);
            let kind = if is_beneath { None } else { self.judge(visit) };
            is_reported.push(is_beneath || kind.is_some());
            found.extend(kind.map(|kind| (at, kind)));
        }
        found
    }

    /// The globals of the account that no module has, as where `asm` gives one another's symbol.
    pub fn renamed(&self, modules: &[&Module]) -> impl Iterator<Item = &str> {
        let used = Vec::from_iter(self.visits.iter().filter_map(|it| match it.reached {
            Reached::Global { symbol, .. } => Some(symbol.name()),
            _ => None,
        }));
        let keys = self.account.globals.iter().filter(|it| !it.is_constant).flat_map(|it| &it.key);
        keys.map(|key| &**key).filter(move |key| {
            let is_there = used.iter().any(|it| last_word(it) == *key)
                || modules.iter().any(|it| it.names(key));
            !used.is_empty() && !key.contains("::") && !is_there
        })
    }

    /// The visits that lead to one, from that one back to the loop.
    pub fn path(&self, last: &'a Visit<'a>) -> impl Iterator<Item = &'a Visit<'a>> {
        std::iter::successors(Some(last), |visit| Some(&self.visits[visit.from?]))
    }

    fn judge(&self, visit: &'a Visit<'a>) -> Option<DiscrepancyKind> {
        let is_own = visit.at.is_some_and(|at| self.is_own(&at.file));
        let is_excused =
            || !is_own && self.path(visit).skip(1).any(|it| self.is_modelled_crate(it));
        let (kind, is_accounted) = match visit.reached {
            Reached::Function(symbol) => (DiscrepancyKind::Function, self.has_function(symbol)),
            Reached::Outside(symbol) => {
                let is_known = self.explains(symbol) || self.is_modelled_crate(visit);
                (DiscrepancyKind::Outside, is_known || is_excused())
            }
            Reached::Global { symbol, is_stored_to } => {
                let name = symbol.name();
                let is_known = self.has_global(symbol, &name, is_stored_to) || is_harmless(symbol);
                let kind =
                    if is_stored_to { DiscrepancyKind::Store } else { DiscrepancyKind::Global };
                (kind, is_known || is_excused())
            }
            Reached::IndirectCall { may_be_known } => {
                let line = visit.at.map(|at| (at.file.to_path_buf(), at.line));
                let is_resolved = line.is_some_and(|it| self.account.resolved_calls.contains(&it));
                let is_known = !is_own && (may_be_known || self.counts_references(visit));
                (DiscrepancyKind::IndirectCall, is_resolved || is_known || is_excused())
            }
            Reached::Assembly => (DiscrepancyKind::Assembly, is_excused()),
        };
        (!is_accounted).then_some(kind)
    }

    fn is_own(&self, file: &Path) -> bool {
        file.starts_with(self.workspace.root()) && !file.iter().any(|part| part == ".cargo")
            || self.read.contains(file) && !file.starts_with("/usr")
    }

    fn has_function(&self, symbol: &Symbol) -> bool {
        let Some(Origin { at, is_artificial: false }) = &symbol.origin else { return true };
        !self.is_own(&at.file) || self.is_followed(symbol, at) || self.is_walked_through(symbol, at)
    }

    /// A definition may start some lines above its name, with a template's parameters or a type. One that
    /// a macro of Rust makes has the line of that macro's use, where rustc gives that of its rule.
    fn is_followed(&self, symbol: &Symbol, name: &Location) -> bool {
        let is_rust = Language::of(&name.file) == Some(Language::Rust);
        self.account.followed.iter().any(|((file, first), followed)| {
            let is_head = *file == *name.file
                && (*first..=first + MAX_HEAD_LINES).contains(&name.line)
                && (*first..name.line).all(|it| !self.text(file, it).contains(['{', ';']));
            let is_made = || is_rust && last_word(followed) == last_word(&symbol.name());
            is_head || is_made() && !self.text(file, *first).contains("fn ")
        })
    }

    /// The compiler wrote its body, or it is a closure, which a front end may expand in place.
    fn is_walked_through(&self, symbol: &Symbol, at: &Location) -> bool {
        let text = self.text(&at.file, at.line);
        if Language::of(&at.file) == Some(Language::Rust) {
            return !text.contains("fn ") || symbol.name().contains("{closure");
        }
        let is_lambda = symbol.mangled.starts_with("_ZZ") && symbol.name().contains("operator()");
        let words = text.split_whitespace().collect::<String>();
        is_lambda && self.region.has_line_of(at) || words.contains("=default")
    }

    fn text(&self, file: &Path, line: u32) -> String {
        let source = self.workspace.read(file).ok();
        source.and_then(|it| Some(it.text(it.line(line)?).into_owned())).unwrap_or_default()
    }

    fn has_global(&self, symbol: &Symbol, name: &str, is_stored_to: bool) -> bool {
        // A static local of C is `function.name`, with a number after it if that is taken.
        let own = last_word(
            name.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix('.').unwrap_or(name),
        );
        let has_namespace = symbol.mangled.starts_with("_ZN") && !name.contains(['<', '[', '(']);
        self.account.globals.iter().any(|it| {
            // A constant gets its value where control first passes its declaration.
            last_word(&it.name) == own
                && (it.may_be_written || it.is_constant || !is_stored_to)
                && it.key.as_ref().is_none_or(|key| !has_namespace || **key == *name)
        })
    }

    /// A model stands for a function of C or of `std`, and not for another of its name. A function that
    /// was followed is outside the modules if its file could not be compiled.
    fn explains(&self, symbol: &Symbol) -> bool {
        let name = symbol.name();
        let word = last_word(&name).trim_start_matches("__isoc99_").trim_start_matches("__isoc23_");
        let is_standard = name == symbol.mangled || crate_of(&name) == Some("std");
        let models = self.account.models.iter().filter(|_| is_standard);
        // What makes a loop's range may print, and in Rust several macros share these two functions.
        let is_printer = ["std::io::stdio::_print", "std::io::stdio::_eprint"].contains(&&*name);
        is_harmless(symbol)
            || is_printer && self.account.models.iter().any(|it| it.contains("print"))
            || models
                .chain(self.account.followed.iter().map(|it| &it.1))
                .any(|it| last_word(it) == word)
    }

    /// A `shared_ptr` destroys its object through a table, which is walked where the object is made.
    fn counts_references(&self, visit: &Visit) -> bool {
        matches!(
            visit.from.map(|from| self.visits[from].reached),
            Some(Reached::Function(caller)) if caller.name().starts_with("std::_Sp_counted_base<")
        )
    }

    /// It is code of rand or rayon, whose state and threads a model of the loop stands for.
    fn is_modelled_crate(&self, visit: &Visit) -> bool {
        let (Reached::Function(symbol) | Reached::Outside(symbol)) = visit.reached else {
            return false;
        };
        let name = symbol.name();
        let signs: &[&str] = match crate_of(&name).and_then(|it| it.split('_').next()) {
            Some("rand") => &["rand", "Rng"],
            Some("rayon") => &["rayon", "par_"],
            _ => &[],
        };
        self.account.models.iter().any(|model| signs.iter().any(|sign| model.contains(sign)))
    }
}

/// `at` for `app::Grid::at`, and `name` for `name[abi:cxx11]`.
fn last_word(name: &str) -> &str {
    let name = name.split("[abi:").next().unwrap_or(name);
    name.rsplit([':', '.']).next().unwrap_or(name)
}
