//! What code that cannot be seen may define. For a macro call that could not be expanded, that goes
//! by the words in its text. A file that could not be read may define anything.
//!
//! Such an item does no harm until it hides one that is seen: a function of an outer scope or of a
//! glob, a trait's own body for a method, or the want of a `Drop`.

use std::path::Path;

use rustc_hash::FxHashSet;

use super::{Def, FnId, ItemData, ItemIndex, ModuleId};
use crate::rust::syntax::{Ast, Syntax};

/// Where a macro call stands.
#[derive(Clone, Copy)]
pub enum MacroPosition {
    Module(ModuleId),
    /// An `impl` block or a trait.
    Owner,
    Body(FnId),
}

#[derive(Default)]
pub struct UnseenItems<'a> {
    /// They wait until the crate's macros are all known.
    calls: Vec<(MacroPosition, &'a Ast)>,
    functions: FxHashSet<&'a str>,
    implemented: FxHashSet<&'a str>,
    dropped: FxHashSet<&'a str>,
    unread: Vec<(ModuleId, &'a Path)>,
}

impl<'a> UnseenItems<'a> {
    /// Passes over what is no macro call.
    pub(super) fn note_call(&mut self, position: MacroPosition, item: &'a Ast) {
        let call = item.expression();
        self.calls.extend((call.kind == Syntax::MacroInvocation).then_some((position, call)));
    }

    pub(super) fn note_unread(&mut self, module: ModuleId, file: &'a Path) {
        self.unread.push((module, file));
    }

    pub(super) fn is_unread(&self, module: ModuleId) -> bool {
        self.unread.iter().any(|(unread, _)| *unread == module)
    }

    /// Some file that was not read, and so may implement any trait for any of the crate's types.
    pub fn unread_file(&self) -> Option<&'a Path> {
        self.unread.first().map(|(_, file)| *file)
    }

    pub fn may_define_function(&self, name: &str) -> bool {
        self.functions.contains(name)
    }

    pub fn may_implement_drop(&self, type_name: &str) -> bool {
        self.dropped.contains(type_name)
    }

    pub fn may_implement_implicit_traits(&self) -> bool {
        !self.dropped.is_empty() || !self.unread.is_empty()
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !(it.is_alphanumeric() || "_$".contains(it))).filter(|it| !it.is_empty())
}

/// The names that follow one of the keywords. A metavariable stands for any word of the call.
fn declared<'a>(all: &[&'a str], keywords: &[&str], call: &'a Ast) -> Vec<&'a str> {
    let named = all.windows(2).filter(|pair| keywords.contains(&pair[0])).map(|pair| pair[1]);
    let (open, mut names): (Vec<_>, Vec<_>) = named.partition(|name| name.starts_with('$'));
    names.extend(words(call.text()).skip(1).filter(|_| !open.is_empty()));
    names
}

impl<'a> ItemIndex<'a> {
    pub(super) fn add_unseen(&mut self, root: ModuleId) {
        for (position, call) in std::mem::take(&mut self.unseen.calls) {
            let definitions = self.macros(root, call.macro_name()).iter().copied();
            let all = Vec::from_iter(definitions.chain([call]).flat_map(|it| words(it.text())));
            if all.contains(&"impl") {
                self.unseen.implemented.extend(words(call.text()));
            }
            if all.contains(&"Drop") {
                self.unseen.dropped.extend(&all);
            }
            let mut names = declared(&all, &["fn"], call);
            names.retain(|name| name.starts_with(|it: char| it.is_lowercase() || it == '_'));
            self.unseen.functions.extend(&names);
            let constants = declared(&all, &["const", "static"], call).into_iter();
            names.extend(constants.filter(|name| !name.contains(char::is_lowercase)));
            let module = match position {
                _ if names.is_empty() => continue,
                MacroPosition::Owner => continue,
                MacroPosition::Module(module) => module,
                MacroPosition::Body(function) => self.block_module(function),
            };
            names.into_iter().for_each(|name| self.define(module, name, Def::Unseen));
        }
    }

    /// Other crates can implement a library's public trait, and a macro can implement any.
    pub fn may_have_unseen_implementations(&self, declared: &ItemData) -> bool {
        let root = self.root_of(declared.module);
        let is_program =
            root.defs.contains_key("main") && !self.files[root.file as usize].ends_with("lib.rs");
        let visibility = declared.node.child(Syntax::VisibilityModifier).map(Ast::text);
        !is_program && visibility == Some("pub")
            || root.macros.values().flatten().any(|it| it.text().contains(declared.name()))
            || self.unseen.implemented.contains(declared.name())
    }
}
