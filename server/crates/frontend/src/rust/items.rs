//! The index of a crate's modules and items, with those of the crates beside it and of the library.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::modules::{Tree, declared_paths};
use super::syntax::{Node, ParsedFile};
use super::types::Ty;
use super::veiled::{Home, Veiled};

pub(super) type ModuleId = usize;
pub(super) type AdtId = usize;
pub(super) type FnId = usize;
pub(super) type OwnerId = usize;
type Lookup<'a> = (ModuleId, Vec<&'a str>);

/// The module that holds the library models.
pub(super) const LIBRARY: ModuleId = 0;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Def {
    Module(ModuleId),
    Adt(AdtId),
    /// An enum and the index of one of its variants.
    Variant(AdtId, usize),
    Trait(OwnerId),
    Function(FnId),
    /// A `const`, a `static` or a type alias.
    Named(usize),
    /// Something of a crate whose text is not at hand, by its path.
    Foreign(String),
    /// A function or a constant that a macro may define.
    Veiled,
}

#[derive(Default)]
pub(super) struct Module<'a> {
    pub parent: Option<ModuleId>,
    pub root: ModuleId,
    /// It holds the items inside a function, and so sees its parent's names.
    pub is_block: bool,
    pub file: u32,
    pub node: Option<&'a Node>,
    pub defs: FxHashMap<&'a str, Vec<Def>>,
    pub imports: Vec<(&'a str, Vec<&'a str>)>,
    pub globs: Vec<Vec<&'a str>>,
    /// The definitions of all the crate's macros, kept at its root.
    pub macros: FxHashMap<&'a str, Vec<&'a Node>>,
}

pub(super) struct Item<'a> {
    pub node: &'a Node,
    pub module: ModuleId,
    pub attributes: Vec<&'a Node>,
    /// The `impl` or trait that holds it.
    pub owner: Option<OwnerId>,
}

impl<'a> Item<'a> {
    pub fn name(&self) -> &'a str {
        self.node.field_text("name")
    }

    pub fn attribute(&self, name: &str) -> Option<&'a Node> {
        let is_named = |attribute: &&Node| attribute.first().is_some_and(|n| n.text() == name);
        self.attributes.iter().copied().find(is_named)
    }

    /// The last segment of the trait that an `impl` is for.
    pub fn trait_name(&self) -> Option<&'a str> {
        self.node.field("trait")?.segments().pop()
    }
}

#[derive(Default)]
pub(super) struct Items<'a> {
    pub files: Vec<PathBuf>,
    pub modules: Vec<Module<'a>>,
    pub adts: Vec<Item<'a>>,
    /// `impl` blocks and traits.
    pub owners: Vec<Item<'a>>,
    pub functions: Vec<Item<'a>>,
    /// The module in which each function's body looks names up.
    pub body_modules: Vec<ModuleId>,
    pub named: Vec<Item<'a>>,
    pub methods: FxHashMap<&'a str, Vec<FnId>>,
    /// The constants and types of `impl` blocks and traits.
    pub associated: FxHashMap<&'a str, Vec<usize>>,
    /// The `impl` blocks of each trait, by its name.
    pub implementations: FxHashMap<&'a str, Vec<OwnerId>>,
    pub veiled: Veiled<'a>,
    pub crates: FxHashMap<String, ModuleId>,
    /// Answers that are asked for again and again, kept once the index is complete.
    pub resolved: RefCell<FxHashMap<Lookup<'a>, Vec<Def>>>,
    pub self_types: RefCell<FxHashMap<OwnerId, Ty>>,
}

/// Where the files of a module's children are found.
#[derive(Clone, Copy)]
struct Folder<'a, 'p> {
    tree: &'a Tree,
    file: &'p Path,
    children: &'p Path,
}

impl<'a> Items<'a> {
    /// Adds a crate, and returns its root module.
    pub fn add_crate(&mut self, tree: &'a Tree) -> ModuleId {
        let module = self.modules.len();
        self.modules.push(Module { root: module, ..Module::default() });
        let children = tree.root().path().parent().unwrap_or(Path::new(""));
        self.add_file(module, tree, tree.root(), children);
        self.add_veiled(module);
        module
    }

    pub fn is_library(&self, module: ModuleId) -> bool {
        self.modules[module].root == LIBRARY
    }

    /// The item stands in the text of that file, and no macro made it.
    pub fn is_written_in(&self, item: &Item, file: u32) -> bool {
        self.modules[item.module].file == file && item.node.made_by.is_none()
    }

    /// The name of a type that the library models.
    pub fn library_name(&self, adt: AdtId) -> Option<&'a str> {
        self.is_library(self.adts[adt].module).then(|| self.adts[adt].name())
    }

    fn add_file(&mut self, module: ModuleId, tree: &'a Tree, file: &'a ParsedFile, folder: &Path) {
        self.modules[module].file = self.files.len() as u32;
        self.modules[module].node = Some(&file.root);
        self.files.push(file.path().to_owned());
        self.add_items(
            module,
            &file.root,
            None,
            Folder { tree, file: file.path(), children: folder },
        );
    }

    fn child_module(&mut self, parent: ModuleId, node: Option<&'a Node>) -> ModuleId {
        let Module { root, file, .. } = self.modules[parent];
        self.modules.push(Module { parent: Some(parent), root, file, node, ..Module::default() });
        self.modules.len() - 1
    }

    pub(super) fn define(&mut self, module: ModuleId, name: &'a str, def: Def) {
        self.modules[module].defs.entry(name).or_default().push(def);
    }

    fn add_items(
        &mut self,
        module: ModuleId,
        list: &'a Node,
        owner: Option<OwnerId>,
        folder: Folder<'a, '_>,
    ) {
        for (node, attributes) in list.attributed() {
            let item = Item { node, module, attributes, owner };
            let name = item.name();
            match node.kind {
                "function_item" | "function_signature_item" => self.add_function(item, folder),
                "struct_item" | "enum_item" | "union_item" => {
                    self.define(module, name, Def::Adt(self.adts.len()));
                    self.adts.push(item);
                }
                "const_item" | "static_item" | "type_item" => {
                    match owner {
                        Some(_) => self.associated.entry(name).or_default().push(self.named.len()),
                        None => self.define(module, name, Def::Named(self.named.len())),
                    }
                    self.named.push(item);
                }
                "impl_item" | "trait_item" => {
                    let id = self.owners.len();
                    if node.kind == "trait_item" {
                        self.define(module, name, Def::Trait(id));
                    }
                    item.trait_name()
                        .inspect(|name| self.implementations.entry(name).or_default().push(id));
                    self.owners.push(item);
                    if let Some(body) = node.field("body") {
                        self.add_items(module, body, Some(id), folder);
                    }
                }
                "mod_item" => self.add_module(&item, folder),
                "use_declaration" => {
                    if let Some(argument) = node.field("argument") {
                        self.add_use(module, argument, &[]);
                    }
                }
                "macro_definition" => {
                    let root = self.modules[module].root;
                    self.modules[root].macros.entry(name).or_default().push(node);
                    self.add_macro_items(&item, list, folder);
                }
                "foreign_mod_item" => {
                    node.field("body").inspect(|body| self.add_items(module, body, None, folder));
                }
                "ERROR" => self.add_items(module, node, owner, folder),
                _ => match folder.tree.expansion(node) {
                    Some(items) => self.add_items(module, items, owner, folder),
                    None => {
                        self.veiled.note(owner.map_or(Home::Module(module), |_| Home::Owner), node)
                    }
                },
            }
        }
    }

    fn add_function(&mut self, item: Item<'a>, folder: Folder<'a, '_>) {
        let (id, module, body) = (self.functions.len(), item.module, item.node.field("body"));
        let also = item.attribute("also").filter(|_| self.is_library(module));
        let aliases = also.into_iter().flat_map(|also| also.list("arguments")).map(Node::text);
        for name in aliases.chain([item.name()]) {
            match item.owner {
                Some(_) => self.methods.entry(name).or_default().push(id),
                None => self.define(module, name, Def::Function(id)),
            }
        }
        self.functions.push(item);
        self.body_modules.push(module);
        let mut blocks = Vec::new();
        body.inspect(|body| blocks_in(body, &mut blocks));
        for block in blocks {
            if block.named().any(is_item) {
                let inner = self.block_module(id);
                self.add_items(inner, block, None, folder);
            } else {
                block.named().for_each(|statement| self.veiled.note(Home::Body(id), statement));
            }
        }
    }

    /// The module for the items inside a function.
    pub(super) fn block_module(&mut self, function: FnId) -> ModuleId {
        let outer = self.functions[function].module;
        if self.body_modules[function] == outer {
            let inner = self.child_module(outer, None);
            self.modules[inner].is_block = true;
            self.body_modules[function] = inner;
        }
        self.body_modules[function]
    }

    /// The functions that a macro defines, if it is used only in the module of its definition, so
    /// that the names in them mean the same at each use.
    fn add_macro_items(
        &mut self,
        definition: &Item<'a>,
        siblings: &'a Node,
        folder: Folder<'a, '_>,
    ) {
        let bodies = definition.node.named().filter_map(|rule| rule.field("items"));
        let call = format!("{}!", definition.name());
        let is_use = |node: &&Node| node.text().starts_with(&call);
        let is_local = || {
            definition.attribute("macro_export").is_none()
                && folder.tree.occurrences(definition.name())
                    == 1 + siblings.named().filter(is_use).count()
        };
        let (functions, owners) = (self.functions.len(), self.owners.len());
        for body in bodies.filter(|_| is_local()) {
            let inner = self.child_module(definition.module, None);
            self.modules[inner].is_block = true;
            self.add_items(inner, body, None, folder);
        }
        // They are there to be judged. A call reaches their expansions, if those are all known.
        let is_expanded = |call: &Node| folder.tree.expansion(call).is_some();
        if self.owners.len() > owners && siblings.named().filter(is_use).all(is_expanded) {
            self.methods.values_mut().for_each(|ids| ids.retain(|id| *id < functions));
            self.implementations.values_mut().for_each(|ids| ids.retain(|id| *id < owners));
        }
    }

    fn add_module(&mut self, item: &Item<'a>, folder: Folder<'a, '_>) {
        let module = self.child_module(item.module, item.node.field("body"));
        if let Some(body) = item.node.field("body") {
            self.define(item.module, item.name(), Def::Module(module));
            let children = folder.children.join(item.name());
            return self.add_items(module, body, None, Folder { children: &children, ..folder });
        }
        let paths = declared_paths(item.node, &item.attributes, folder.file, folder.children);
        let found = paths.iter().find_map(|(path, inner)| Some((folder.tree.file(path)?, inner)));
        let is_ancestor = |path: &Path| {
            std::iter::successors(Some(item.module), |id| self.modules[*id].parent)
                .any(|id| self.files[self.modules[id].file as usize] == path)
        };
        if let Some((file, children)) = found.filter(|(file, _)| !is_ancestor(file.path())) {
            self.define(item.module, item.name(), Def::Module(module));
            self.add_file(module, folder.tree, file, children);
        }
    }

    fn add_use(&mut self, module: ModuleId, node: &'a Node, prefix: &[&'a str]) {
        let under = |path: Option<&'a Node>| {
            [prefix, &path.map(Node::segments).unwrap_or_default()].concat()
        };
        match node.kind {
            "use_list" => node.parts().for_each(|part| self.add_use(module, part, prefix)),
            "scoped_use_list" => {
                let prefix = under(node.field("path"));
                node.list("list").for_each(|part| self.add_use(module, part, &prefix));
            }
            "use_wildcard" => self.modules[module].globs.push(under(node.first())),
            _ => {
                let alias = node.field("alias");
                let mut path = under(alias.map_or(Some(node), |_| node.field("path")));
                if path.len() > 1 && path.last() == Some(&"self") {
                    path.pop();
                }
                if let Some(name) = alias.map(Node::text).or(path.last().copied()) {
                    self.modules[module].imports.push((name, path));
                }
            }
        }
    }
}

pub(super) fn is_item(node: &Node) -> bool {
    node.kind.ends_with("_item") && !node.kind.ends_with("attribute_item")
        || matches!(node.kind, "use_declaration" | "macro_definition" | "extern_crate_declaration")
}

fn blocks_in<'a>(node: &'a Node, blocks: &mut Vec<&'a Node>) {
    if node.kind == "block" {
        blocks.push(node);
    }
    node.named().filter(|child| !is_item(child)).for_each(|child| blocks_in(child, blocks));
}
