//! The ways in which a file is compiled.

use std::path::Path;
use std::sync::Arc;

use looplens_project::{Compilation, FlagOrigin};
use looplens_source::c_text::{Token, tokens};
use looplens_source::{Language, SourceFile};

use super::lowering::Translation;
use super::source_tree::SourceTree;
use crate::build_systems::read_database;
use crate::error::Error;
use crate::files::{CONFIG_FILE, Inputs};

impl Translation {
    /// From the cache, unless the file has been edited since `source` was read.
    pub fn of_text(tree: &SourceTree, source: &SourceFile) -> Result<Arc<Self>, Error> {
        let path = source.path();
        let compute = |inputs: &Inputs| {
            Self::of(&SourceTree::of(inputs, tree.caches, path)?, &*inputs.read(path)?)
        };
        let cache = &tree.caches.translations;
        match cache.get_or_compute(tree.inputs, path, compute)? {
            cached if cached.text == source.hash() => Ok(cached),
            _ => Self::of(tree, source).map(Arc::new),
        }
    }

    pub fn of(tree: &SourceTree, source: &SourceFile) -> Result<Self, Error> {
        let language = tree.language();
        let mut compilation = tree.compilation(language);
        compilation.flags.enables_openmp |= has_openmp_pragma(source);
        Self::under(tree, source, language, compilation)
    }
}

impl SourceTree<'_> {
    /// The build's flags, then those of looplens.toml, then those of the settings.
    pub fn compilation(&self, language: Language) -> Compilation {
        let Self { config, inputs, .. } = self;
        let config_folder = config.folder.as_deref().unwrap_or(self.root);
        let named = config.compile_commands.as_ref().map(|path| config_folder.join(path));
        let read = |path: &Path| {
            let compute = |inputs: &Inputs| read_database(inputs, path);
            let kept = self.caches.databases.get_or_compute(inputs, path, compute);
            kept.map_err(|error| error.to_string())
        };
        let mut compilation = Compilation::of(&self.c_file(language), named, &read);
        let origin = FlagOrigin::Config(config_folder.join(CONFIG_FILE));
        compilation.add(origin, &config.cflags, config_folder);
        compilation.add(FlagOrigin::Settings, &inputs.settings.cflags, inputs.files.root());
        compilation
    }
}

fn has_openmp_pragma(source: &SourceFile) -> bool {
    tokens(source.bytes()).any(|(token, span)| {
        token == Token::Directive
            && source.text(span)[1..].split_whitespace().take(2).eq(["pragma", "omp"])
    })
}
