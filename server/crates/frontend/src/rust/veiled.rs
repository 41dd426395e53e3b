//! What a macro call that could not be expanded may define, going by the words in its text.
//!
//! Such an item is unseen, which does no harm until it hides one that is seen: a function of an outer
//! scope or of a glob, a trait's own body for a method, or the want of a `Drop`.

use rustc_hash::FxHashSet;

use super::items::{Def, FnId, Items, ModuleId};
use super::syntax::Node;

#[derive(Clone, Copy)]
pub(super) enum Home {
    Module(ModuleId),
    /// An `impl` block or a trait.
    Owner,
    Body(FnId),
}

#[derive(Default)]
pub(super) struct Veiled<'a> {
    /// They wait until the crate's macros are all known.
    calls: Vec<(Home, &'a Node)>,
    pub functions: FxHashSet<&'a str>,
    /// The traits that may be implemented.
    pub implemented: FxHashSet<&'a str>,
    /// The types that may implement `Drop`.
    pub dropped: FxHashSet<&'a str>,
}

impl<'a> Veiled<'a> {
    /// Passes over what is no macro call.
    pub fn note(&mut self, home: Home, item: &'a Node) {
        let call = item.first().filter(|_| item.kind == "expression_statement").unwrap_or(item);
        self.calls.extend((call.kind == "macro_invocation").then_some((home, call)));
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !(it.is_alphanumeric() || "_$".contains(it))).filter(|it| !it.is_empty())
}

/// The names that follow one of the keywords. A metavariable stands for any word of the call.
fn declared<'a>(all: &[&'a str], keywords: &[&str], call: &'a Node) -> Vec<&'a str> {
    let named = all.windows(2).filter(|pair| keywords.contains(&pair[0])).map(|pair| pair[1]);
    let (open, mut names): (Vec<_>, Vec<_>) = named.partition(|name| name.starts_with('$'));
    names.extend(words(call.text()).skip(1).filter(|_| !open.is_empty()));
    names
}

impl<'a> Items<'a> {
    pub(super) fn add_veiled(&mut self, root: ModuleId) {
        for (home, call) in std::mem::take(&mut self.veiled.calls) {
            let name = call.field("macro").and_then(|it| it.segments().pop()).unwrap_or_default();
            let definitions = self.modules[root].macros.get(name).into_iter().flatten().copied();
            let all = Vec::from_iter(definitions.chain([call]).flat_map(|it| words(it.text())));
            if all.contains(&"impl") {
                self.veiled.implemented.extend(words(call.text()));
            }
            if all.contains(&"Drop") {
                self.veiled.dropped.extend(&all);
            }
            let mut names = declared(&all, &["fn"], call);
            names.retain(|name| name.starts_with(|it: char| it.is_lowercase() || it == '_'));
            self.veiled.functions.extend(&names);
            let constants = declared(&all, &["const", "static"], call).into_iter();
            names.extend(constants.filter(|name| !name.contains(char::is_lowercase)));
            let module = match home {
                _ if names.is_empty() => continue,
                Home::Owner => continue,
                Home::Module(module) => module,
                Home::Body(function) => self.block_module(function),
            };
            names.into_iter().for_each(|name| self.define(module, name, Def::Veiled));
        }
    }
}
