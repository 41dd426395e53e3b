//! The Rust front end. It reads a crate's text alone, and starts no compiler.

mod coercion;
mod expand;
mod infer;
mod items;
mod iteration;
mod lower;
mod macro_items;
mod modules;
mod resolve;
mod syntax;
mod threads;
mod types;
mod veiled;
mod written;

use std::path::Path;
use std::sync::{Arc, LazyLock};

use looplens_ir::Unit;
use looplens_source::SourceFile;

use items::Items;
pub use iteration::Iteration;
pub use modules::{Loader, Tree, without_dots};
pub use syntax::ParsedFile;

static LIBRARY: LazyLock<Tree> = LazyLock::new(|| {
    let models = SourceFile::new("std", include_str!("library.rs.in"));
    Tree::of(Arc::new(ParsedFile::new(&models)))
});

pub struct Crate {
    pub tree: Tree,
    /// The crates that it uses whose text is at hand, by the names that it gives them.
    pub dependencies: Vec<(String, Tree)>,
    pub edition: u32,
}

impl Crate {
    /// Lowers the functions of one file and all that they call, and says which file of the unit
    /// that is.
    pub fn lower(&self, file: &Path) -> Option<(Unit, u32)> {
        let mut items = Items::default();
        items.add_crate(&LIBRARY);
        items.add_crate(&self.tree);
        let subject = items.files.iter().position(|path| path == file)? as u32;
        for (name, tree) in &self.dependencies {
            let root = items.add_crate(tree);
            items.crates.insert(name.clone(), root);
        }
        Some((lower::lower_file(&items, subject, self.edition), subject))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_library_models_parse() {
        assert_eq!(super::LIBRARY.root().first_error(), None);
    }
}
