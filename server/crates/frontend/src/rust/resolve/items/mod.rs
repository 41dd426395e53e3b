//! The index of a crate's modules and items, with those of the crates beside it and of the library.

mod attributes;
mod collect;
mod crates;
mod library;
mod macros;
mod paths;
mod traits;
mod unseen;

use std::ops::Index;
use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::rust::syntax::{Ast, Syntax, generic_names};
use attributes::{ActiveAttribute, Rewriter};
pub use crates::{crate_of, is_ordinary, is_standard};
pub use library::Mark;
pub use macros::MacroDef;
use macros::MacroImport;
use paths::PathCache;
pub use traits::TraitId;
use unseen::UnseenItems;

/// Declares the number of each kind of item, by which the index gives that item.
macro_rules! item_ids {
    ($($(#[$doc:meta])* $id:ident in $list:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $id(pub usize);

        impl<'a> Index<$id> for ItemIndex<'a> {
            type Output = ItemData<'a>;

            fn index(&self, id: $id) -> &ItemData<'a> {
                &self.$list[id.0]
            }
        }
    )*};
}

item_ids! {
    FnId in functions,
    /// A struct, an enum or a union.
    AdtId in adts,
    /// An `impl` block or a trait.
    OwnerId in owners,
    /// A `const`, a `static` or a type alias.
    NamedId in named,
}

pub type ModuleId = usize;

/// The module that holds the library models.
pub const LIBRARY: ModuleId = 0;

/// What a path can name.
#[derive(Clone, Debug, PartialEq)]
pub enum Def {
    Module(ModuleId),
    Adt(AdtId),
    /// An enum and the index of one of its variants.
    Variant(AdtId, usize),
    Trait(OwnerId),
    Function(FnId),
    Named(NamedId),
    /// Something of a crate whose text is not at hand, by its path.
    Foreign(String),
    /// Something that a macro which was not expanded, or a file which was not read, may define.
    Unseen,
}

impl Def {
    pub fn is_foreign(&self) -> bool {
        matches!(self, Self::Foreign(_))
    }

    /// Neither its text nor the standard library says what it does.
    pub fn is_out_of_sight(&self) -> bool {
        matches!(self, Self::Foreign(path) if !is_standard(path)) || *self == Self::Unseen
    }
}

#[derive(Default)]
struct ModuleData<'a> {
    parent: Option<ModuleId>,
    root: ModuleId,
    /// It holds the items inside a function, and so sees its parent's names.
    is_block: bool,
    file: u32,
    node: Option<&'a Ast>,
    defs: FxHashMap<&'a str, Vec<Def>>,
    imports: Vec<(&'a str, Vec<&'a str>)>,
    globs: Vec<Glob<'a>>,
    /// The names that a glob outside it can import.
    public: FxHashSet<&'a str>,
    /// The names that it has only in some builds or in some blocks, so that they hide no other.
    partial: Vec<&'a str>,
    /// The definitions of all the crate's macros, kept at its root.
    macros: FxHashMap<&'a str, Vec<&'a Ast>>,
    /// Kept at the root too.
    macro_imports: Vec<MacroImport<'a>>,
}

/// `use path::*;`
struct Glob<'a> {
    path: Vec<&'a str>,
    is_public: bool,
    /// It is there only in some builds or in some blocks.
    is_partial: bool,
}

impl ModuleData<'_> {
    /// The module whose names this one sees too.
    fn outer(&self) -> Option<ModuleId> {
        self.parent.filter(|_| self.is_block)
    }
}

pub struct ItemData<'a> {
    pub node: &'a Ast,
    pub module: ModuleId,
    pub attributes: Vec<&'a Ast>,
    /// The `impl` or trait that holds it.
    pub owner: Option<OwnerId>,
    /// It is one of the library's models.
    pub is_model: bool,
    /// Some builds lack it, by a `cfg` on it or on something around it.
    pub is_configured: bool,
    active_attributes: Vec<ActiveAttribute<'a>>,
    pub rewriter: Option<Rewriter>,
    /// For an `impl`, what the path of its trait may name. For a trait, itself.
    pub traits: Vec<TraitId>,
}

impl<'a> ItemData<'a> {
    pub fn name(&self) -> &'a str {
        self.node.field_text("name")
    }

    pub fn attribute(&self, name: &str) -> Option<&'a Ast> {
        let is_named = |attribute: &&Ast| attribute.first().is_some_and(|n| n.text() == name);
        self.attributes.iter().copied().find(is_named)
    }

    /// It is a trait, or an `impl` of one.
    pub fn is_of_trait(&self) -> bool {
        !self.traits.is_empty()
    }

    pub fn is_public(&self) -> bool {
        self.node.has(Syntax::VisibilityModifier)
    }
}

#[derive(Default)]
pub struct ItemIndex<'a> {
    edition: u32,
    /// What the manifest calls rayon.
    pub rayon_name: &'a str,
    /// The manifest makes an error of a warning about unused code.
    pub denies_unused: bool,
    files: Vec<PathBuf>,
    modules: Vec<ModuleData<'a>>,
    crates: FxHashMap<String, ModuleId>,
    adts: Vec<ItemData<'a>>,
    owners: Vec<ItemData<'a>>,
    functions: Vec<ItemData<'a>>,
    body_modules: Vec<ModuleId>,
    named: Vec<ItemData<'a>>,
    methods: FxHashMap<&'a str, Vec<FnId>>,
    associated: FxHashMap<&'a str, Vec<NamedId>>,
    implementations: FxHashMap<TraitId, Vec<OwnerId>>,
    /// The `impl` blocks in the text of a macro whose calls are all expanded.
    templates: Vec<OwnerId>,
    unseen: UnseenItems<'a>,
    resolved: PathCache<'a>,
}

impl<'a> ItemIndex<'a> {
    pub fn edition(&self) -> u32 {
        self.edition
    }

    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    pub fn file_of(&self, module: ModuleId) -> u32 {
        self.modules[module].file
    }

    /// The item stands in the text of that file, and no macro made it.
    pub fn is_written_in(&self, item: &ItemData, file: u32) -> bool {
        self.modules[item.module].file == file && item.node.made_by.is_none()
    }

    pub fn functions(&self) -> impl Iterator<Item = (FnId, &ItemData<'a>)> {
        self.functions.iter().enumerate().map(|(id, item)| (FnId(id), item))
    }

    /// The module in which a function's body looks names up.
    pub fn body_module(&self, function: FnId) -> ModuleId {
        self.body_modules[function.0]
    }

    pub fn owner_of(&self, item: &ItemData) -> Option<&ItemData<'a>> {
        item.owner.map(|owner| &self[owner])
    }

    /// What nothing reads in a function's signature, or in the header of its `impl`.
    pub fn unread_part(&self, function: &ItemData<'a>) -> Option<&'a Ast> {
        function.node.leftover().or_else(|| self.owner_of(function)?.node.leftover())
    }

    /// The type or the trait that a method belongs to.
    pub fn owner_name(&self, item: &ItemData) -> Option<&'a str> {
        let owner = self.owner_of(item)?.node;
        owner.field("type").or(owner.field("name"))?.segments().pop()
    }

    /// `name` is the item's own, or another that a model stands for.
    pub fn qualified_name(&self, item: &ItemData, name: &str) -> String {
        self.owner_name(item).map_or(name.into(), |owner| format!("{owner}::{name}"))
    }

    /// The functions of this name in all `impl` blocks and traits.
    pub fn methods(&self, name: &str) -> &[FnId] {
        self.methods.get(name).map_or(&[], Vec::as_slice)
    }

    /// One of the crate's traits has this method, and is implemented for a reference or for any type.
    pub fn is_method_of_references(&self, name: &str) -> bool {
        let functions = self.methods(name).iter().map(|id| &self[*id]).filter(|it| !it.is_model);
        let traits = functions.filter_map(|it| self.owner_of(it)).flat_map(|it| &it.traits);
        let owners = traits.filter_map(|it| self.implementations.get(it)).flatten();
        owners.map(|id| self[*id].node).any(|node| {
            node.field("type").is_some_and(|ty| {
                ty.kind == Syntax::ReferenceType || generic_names(node).any(|it| it == ty.text())
            })
        })
    }

    /// The constants and types of this name in all `impl` blocks and traits.
    pub fn associated(&self, name: &str) -> &[NamedId] {
        self.associated.get(name).map_or(&[], Vec::as_slice)
    }

    /// The macros of this name anywhere in the module's crate.
    fn macros(&self, module: ModuleId, name: &str) -> &[&'a Ast] {
        self.root_of(module).macros.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn unseen(&self) -> &UnseenItems<'a> {
        &self.unseen
    }

    /// The list of items that holds the module's `use` declarations.
    pub fn module_text(&self, module: ModuleId) -> Option<&'a Ast> {
        self.modules[self.enclosing(module)].node
    }

    pub fn is_no_std(&self, module: ModuleId) -> bool {
        let mut items = self.root_of(module).node.into_iter().flat_map(Ast::named);
        items.any(|it| it.kind == Syntax::InnerAttributeItem && it.text().contains("no_std"))
    }

    /// The attributes at the top of the module and of those around it.
    pub fn inner_attributes(&self, module: ModuleId) -> impl Iterator<Item = &'a Ast> {
        let around = std::iter::successors(Some(module), |id| self.modules[*id].parent);
        around.filter_map(|id| self.modules[id].node).flat_map(Ast::inner_attributes)
    }

    /// The module is `outer`, or lies somewhere in it.
    pub fn is_within(&self, module: ModuleId, outer: ModuleId) -> bool {
        std::iter::successors(Some(module), |id| self.modules[*id].parent).any(|id| id == outer)
    }

    fn root_of(&self, module: ModuleId) -> &ModuleData<'a> {
        &self.modules[self.modules[module].root]
    }

    pub fn is_library(&self, module: ModuleId) -> bool {
        self.modules[module].root == LIBRARY
    }
}
