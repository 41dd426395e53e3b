//! Finds which macro a path names: in a call, a derive or an attribute.

use super::crates::{is_ordinary, is_standard};
use super::{Def, ItemIndex, ModuleId};
use crate::rust::syntax::Ast;

/// One thing that the name of a macro may mean.
#[derive(Debug)]
pub enum MacroDef<'a> {
    /// A `macro_rules!` of the same crate.
    Own(&'a Ast),
    /// A macro of a crate whose text is not at hand, by its path.
    Foreign(String),
    Unknown,
}

/// `#[macro_use] extern crate name;`
pub struct MacroImport<'a> {
    pub source: &'a str,
    /// Empty if it takes all.
    pub names: Vec<&'a str>,
}

/// The macros that need no import.
const PRELUDE: &str = "vec matches format format_args print println eprint eprintln dbg write \
    writeln panic unreachable todo unimplemented assert assert_eq assert_ne debug_assert \
    debug_assert_eq debug_assert_ne cfg line column file module_path env option_env concat \
    stringify include include_str include_bytes compile_error thread_local derive test bench \
    Clone Copy Debug Default Eq Hash Ord PartialEq PartialOrd";

impl<'a> ItemIndex<'a> {
    /// All that the path may mean. Where only a glob or a `#[macro_use]` can supply a name, that is
    /// a macro of each such crate.
    pub fn resolve_macro(&self, module: ModuleId, path: &[&'a str]) -> Vec<MacroDef<'a>> {
        let Some((&name, prefix)) = path.split_last() else { return vec![MacroDef::Unknown] };
        let mut found = self.imported_macros(module, path);
        if prefix.is_empty() {
            let is_imported = !found.is_empty();
            found.extend(self.macros(module, name).iter().copied().map(MacroDef::Own));
            if !is_imported {
                self.add_ambient_macros(module, name, &mut found);
            }
        } else if let [Def::Module(holder)] = self.resolve(module, prefix)[..] {
            let is_same_crate = self.modules[holder].root == self.modules[module].root;
            let own = self.macros(module, name).iter().filter(|_| is_same_crate);
            found.extend(own.copied().map(MacroDef::Own));
        }
        if found.is_empty() { vec![MacroDef::Unknown] } else { found }
    }

    /// What the path itself leads to, or a `use` of its name.
    fn imported_macros(&self, module: ModuleId, path: &[&'a str]) -> Vec<MacroDef<'a>> {
        let foreign = self.resolve(module, path).into_iter().filter_map(|def| match def {
            Def::Foreign(path) => Some(path),
            _ => None,
        });
        // `use std::fmt::format` imports a function.
        let may_be_macro =
            |it: &String| path.len() > 1 || !is_standard(it) || it.matches("::").count() == 1;
        let mut found = Vec::from_iter(foreign.filter(may_be_macro).map(MacroDef::Foreign));
        let [name] = *path else { return found };
        let scopes = std::iter::successors(Some(module), |id| self.modules[*id].outer());
        let imports = scopes.flat_map(|id| &self.modules[id].imports);
        for (_, source) in imports.filter(|(imported, _)| *imported == name) {
            let (first, last) = (source[0], source[source.len() - 1]);
            let root = self.crates.get(first).copied();
            if root.is_some_and(|root| !self.macros(root, last).is_empty())
                || last != name && !self.macros(module, last).is_empty()
            {
                found.push(MacroDef::Unknown);
            }
        }
        found
    }

    /// Those of `#[macro_use]`, of globs and of the prelude.
    fn add_ambient_macros(&self, module: ModuleId, name: &str, found: &mut Vec<MacroDef<'a>>) {
        let is_in_prelude = PRELUDE.split(' ').any(|known| known == name);
        let is_known = is_in_prelude || !found.is_empty();
        let of = |source: &str| MacroDef::Foreign(format!("{source}::{name}"));
        // A definition in the same file comes before all that are imported in these ways.
        let text = self.module_text(module).map(Ast::file_text);
        let is_near =
            |it: &MacroDef| matches!(it, MacroDef::Own(own) if Some(own.file_text()) == text);
        let imports = self.root_of(module).macro_imports.iter();
        let is_hidden = found.iter().any(is_near);
        for import in imports.filter(|_| !is_hidden) {
            let is_supplied = match self.crates.get(import.source) {
                _ if !import.names.is_empty() => import.names.contains(&name),
                Some(root) if is_known => !self.macros(*root, name).is_empty(),
                _ => !is_known || !is_ordinary(import.source),
            };
            found.extend(is_supplied.then(|| of(import.source)));
        }
        if is_in_prelude {
            found.push(of("std"));
        } else if !is_known {
            let globs = self.foreign_globs(module);
            let sources = globs.iter().filter(|it| !is_standard(it) && !it.starts_with("rayon::"));
            found.extend(sources.map(|it| of(it)));
        }
    }

    /// The paths of the macros, unless one may be the crate's own or unknown.
    pub fn foreign_macros(&self, module: ModuleId, path: &[&'a str]) -> Option<Vec<String>> {
        let each = self.resolve_macro(module, path).into_iter();
        each.map(|def| if let MacroDef::Foreign(path) = def { Some(path) } else { None }).collect()
    }
}
