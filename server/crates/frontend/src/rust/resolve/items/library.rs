//! The models of the standard library, which `library.rs.in` writes as signatures with marks.

use std::sync::{Arc, LazyLock};

use looplens_source::SourceFile;

use super::{AdtId, ItemData, ItemIndex};
use crate::rust::resolve::files::ModuleTree;
use crate::rust::syntax::{Ast, ParsedFile};

pub static MODELS: LazyLock<ModuleTree> = LazyLock::new(|| {
    let models = SourceFile::new("std", include_str!("library.rs.in"));
    ModuleTree::of(Arc::new(ParsedFile::new(&models)))
});

/// An attribute of a model.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Panics,
    Overwrites,
    Appends,
    Io,
    State,
    Unordered,
    Exits,
    Members,
    NotSend,
    NotSync,
    Shared,
    Guard,
    Pointer,
}

/// Each mark with its spelling, and with what it says of its item. The most telling come first.
const MARKS: [(Mark, &str, &str); 13] = [
    (Mark::Io, "io", "does input or output"),
    (Mark::State, "state", "has hidden state"),
    (Mark::Unordered, "unordered", "has an effect whose order among threads matters"),
    (Mark::Exits, "exits", "ends the program"),
    (Mark::Overwrites, "overwrites", "replaces its receiver without reading it"),
    (Mark::Appends, "appends", "adds to the end of its receiver"),
    (Mark::Members, "members", "gives items that share nothing"),
    (Mark::Panics, "panics", "touches only its arguments, and may panic"),
    (Mark::NotSend, "not_send", "is not Send"),
    (Mark::NotSync, "not_sync", "is not Sync"),
    (Mark::Shared, "shared", "shares its contents, as Arc does"),
    (Mark::Guard, "guard", "holds a lock"),
    (Mark::Pointer, "pointer", "dereferences to its first argument"),
];

impl<'a> ItemData<'a> {
    /// The other names that a model stands for.
    pub fn aliases(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.listed("also")
    }

    /// The traits whose methods a model calls.
    pub fn used_traits(&self) -> Vec<&'a str> {
        self.listed("uses").collect()
    }

    fn listed(&self, attribute: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let attribute = self.attribute(attribute).filter(|_| self.is_model);
        attribute.into_iter().flat_map(|it| it.list("arguments")).map(Ast::text)
    }
}

impl<'a> ItemIndex<'a> {
    /// Whether the item is a model, and it or its `impl` has the mark.
    pub fn is_marked(&self, item: &ItemData, mark: Mark) -> bool {
        let has = |name| item.attribute(name).or_else(|| self.owner_of(item)?.attribute(name));
        item.is_model && MARKS.iter().any(|&(known, name, _)| known == mark && has(name).is_some())
    }

    /// What the model of a function says, as a clause.
    pub fn describe_model(&self, function: &ItemData) -> &'static str {
        let mark = MARKS.iter().find(|(mark, ..)| self.is_marked(function, *mark));
        mark.map_or("touches only its arguments, as their types allow", |(.., says)| says)
    }

    /// The name of a type that the library models.
    pub fn library_name(&self, adt: AdtId) -> Option<&'a str> {
        self[adt].is_model.then(|| self[adt].name())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_models_parse() {
        assert_eq!(super::MODELS.root().first_error(), None);
    }
}
