//! What code that cannot be seen may define. For a macro call that could not be expanded, that goes
//! by the words in its text. A file that could not be read may define anything.
//!
//! Such an item does no harm until it hides one that is seen: a function of an outer scope or of a
//! glob, a trait's own body for a method, or the want of a `Drop`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::crates::is_ordinary;
use super::paths::PRELUDE;
use super::{Def, FnId, ItemData, ItemIndex, MacroDef, ModuleId, OwnerId};
use crate::rust::syntax::{Ast, Syntax};

/// Where a macro call stands.
#[derive(Clone, Copy)]
pub enum MacroPosition {
    Module,
    /// An `impl` block or a trait.
    Owner(OwnerId),
    /// A block that has items, and so a module of its own.
    Block,
    Body(FnId),
    /// It was taken for the crate's own macro of that name, but another may be imported.
    Expanded,
}

#[derive(Default)]
pub struct UnseenItems<'a> {
    /// They wait until all macros are known.
    calls: Vec<(MacroPosition, ModuleId, &'a Ast)>,
    functions: FxHashSet<&'a str>,
    /// The words of each macro call that has an `impl`, and so names its traits and its types.
    implementations: Vec<FxHashSet<&'a str>>,
    /// The types for which some macro may implement any trait, each with that macro.
    open_types: FxHashMap<&'a str, String>,
    /// The modules in which an `include!` may define any function.
    including: Vec<ModuleId>,
    /// Each completes "has code in ...".
    unread: Vec<(Option<ModuleId>, String)>,
}

impl<'a> UnseenItems<'a> {
    /// Passes over what is no macro call.
    pub(super) fn note_call(&mut self, position: MacroPosition, module: ModuleId, item: &'a Ast) {
        let call = item.expression().of_kind(Syntax::MacroInvocation);
        self.calls.extend(call.map(|call| (position, module, call)));
    }

    pub(super) fn note_unread(&mut self, module: Option<ModuleId>, place: String) {
        self.unread.push((module, place));
    }

    pub(super) fn note_open_types(&mut self, types: impl IntoIterator<Item = (&'a str, String)>) {
        self.open_types.extend(types);
    }

    pub(super) fn may_define(&self, module: ModuleId, name: &str) -> bool {
        self.unread.iter().any(|(unread, _)| *unread == Some(module))
            || self.including.contains(&module) && name.starts_with(char::is_lowercase)
    }

    /// Some code that was not read, and so may implement any trait for any of the crate's types.
    pub fn unread_place(&self) -> Option<&str> {
        self.unread.first().map(|(_, place)| &**place)
    }

    pub fn may_define_function(&self, name: &str) -> bool {
        self.functions.contains(name)
    }

    /// The macro that may implement the trait for the type.
    pub fn implementer(&self, type_name: &str, trait_name: &str) -> Option<&str> {
        let names_both =
            |words: &FxHashSet<&str>| words.contains(type_name) && words.contains(trait_name);
        let open = self.open_types.get(type_name).map(String::as_str);
        open.or_else(|| self.implementations.iter().any(names_both).then_some("a macro"))
    }

    pub fn may_add_method(&self, type_name: &str, method: &str) -> bool {
        self.open_types.contains_key(type_name) && !PRELUDE.contains(&type_name)
            || self.may_define_function(method) && self.implementer(type_name, method).is_some()
    }

    pub fn may_implement(&self, trait_name: &str) -> bool {
        !self.open_types.is_empty()
            || !self.unread.is_empty()
            || self.implementations.iter().any(|words| words.contains(trait_name))
    }
}

/// The names and keywords of some code, without its comments and the insides of its strings.
fn words(code: &Ast) -> Vec<&str> {
    let mut words = Vec::new();
    code.walk(&mut |part| {
        let is_word = |text: &str| text.chars().all(|it| it.is_alphanumeric() || "_$".contains(it));
        let is_token = part.named().next().is_none() && part.kind != Syntax::StringContent;
        words.extend(Some(part.text()).filter(|text| is_token && (is_word(text) || *text == ";")));
    });
    words
}

/// The names that follow one of the keywords. A metavariable stands for any word of the call.
fn declared<'a>(all: &[&'a str], keywords: &[&str], call: &'a Ast) -> Vec<&'a str> {
    let named = all.windows(2).filter(|pair| keywords.contains(&pair[0])).map(|pair| pair[1]);
    let (open, mut names): (Vec<_>, Vec<_>) = named.partition(|name| name.starts_with('$'));
    if !open.is_empty() {
        names.extend(given_words(call));
    }
    names
}

fn declared_values_and_types<'a>(all: &[&'a str], call: &'a Ast) -> Vec<&'a str> {
    let all = Vec::from_iter(all.iter().copied().filter(|it| !matches!(*it, "mut" | "ref")));
    let mut names = declared(&all, &["const", "static"], call);
    names.retain(|name| !name.contains(char::is_lowercase));
    names.extend(declared(&all, &["struct", "enum", "union"], call));
    names.retain(|name| name.starts_with(char::is_uppercase));
    names
}

/// The words between a call's brackets that could be new names.
fn given_words(call: &Ast) -> impl Iterator<Item = &str> {
    call.named().skip(1).flat_map(words).filter(|word| !PRELUDE.contains(word))
}

impl<'a> ItemIndex<'a> {
    /// Needs the whole index, and adds names to it.
    pub(super) fn add_unseen(&mut self) {
        for (position, module, call) in std::mem::take(&mut self.unseen.calls) {
            match position {
                MacroPosition::Expanded if !self.is_unknown_macro(module, call) => {}
                MacroPosition::Expanded => self.add_call(MacroPosition::Module, module, call),
                _ => self.add_call(position, module, call),
            }
        }
        self.resolved = Default::default();
    }

    fn add_call(&mut self, position: MacroPosition, module: ModuleId, call: &'a Ast) {
        let mut all = self.words_of_expansion(module, call);
        let mut functions = declared(&all, &["fn"], call);
        if let MacroPosition::Owner(owner) = position {
            let header = ["trait", "type"].into_iter().filter_map(|it| self[owner].node.field(it));
            all.extend(header.flat_map(words).chain(["impl"]));
        }
        if matches!(position, MacroPosition::Module | MacroPosition::Owner(_)) {
            self.note_files(module, call, &all);
            if self.is_unknown_macro(module, call) {
                let spelling = format!("{}!", call.field_text("macro"));
                self.unseen.note_open_types(all.iter().map(|it| (*it, spelling.clone())));
                functions.extend(given_words(call));
            }
        }
        functions.retain(|name| name.starts_with(|it: char| it.is_lowercase() || it == '_'));
        self.unseen.functions.extend(&functions);
        if all.contains(&"impl") {
            // Under whatever name, only `Drop` can have such a method.
            let drop = functions.contains(&"drop").then_some("Drop");
            self.unseen.implementations.push(all.iter().copied().chain(drop).collect());
        }

        let names = [functions, declared_values_and_types(&all, call)].concat();
        let module = match position {
            _ if names.is_empty() => return,
            MacroPosition::Owner(_) => return,
            MacroPosition::Body(function) => self.block_module(function),
            _ => module,
        };
        names.into_iter().for_each(|name| self.define(module, name, Def::Unseen));
    }

    fn is_unknown_macro(&self, module: ModuleId, call: &'a Ast) -> bool {
        let path = call.field("macro").map(Ast::segments).unwrap_or_default();
        self.resolve_macro(module, &path).iter().any(|def| match def {
            MacroDef::Own(_) => false,
            MacroDef::Foreign(path) => !is_ordinary(path),
            MacroDef::Unknown => true,
        })
    }

    /// The words of the call, and of all the macros at hand that it may lead to.
    fn words_of_expansion(&self, module: ModuleId, call: &'a Ast) -> Vec<&'a str> {
        let (mut all, mut seen, mut next) = (words(call), FxHashSet::default(), 0);
        while let Some(&word) = all.get(next) {
            next += 1;
            let roots = self.crates.values().copied().chain([module]);
            let definitions = roots.flat_map(|root| self.macros(root, word));
            all.extend(definitions.filter(|it| seen.insert(it.key())).flat_map(|it| words(it)));
        }
        all
    }

    /// The files that a macro call among items brings in.
    fn note_files(&mut self, module: ModuleId, call: &'a Ast, words: &[&'a str]) {
        if let Some([_, name, _]) = words.windows(3).find(|it| it[0] == "mod" && it[2] == ";") {
            let place = format!("the module {name}, which {}! declares", call.macro_name());
            self.unseen.note_unread(None, place);
        }
        if call.macro_name() == "include" {
            self.unseen.including.push(module);
            let types = self.adts.iter().filter(|adt| adt.module == module);
            self.unseen.note_open_types(types.map(|adt| (adt.name(), "include!".into())));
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
            || self.unseen.implementations.iter().any(|words| words.contains(declared.name()))
            || self.unseen.open_types.contains_key(declared.name())
    }
}
