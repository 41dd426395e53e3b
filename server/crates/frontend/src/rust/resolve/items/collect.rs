//! Builds the index in one walk over each crate's files.

use std::path::Path;

use super::library::MODELS;
use super::unseen::Position;
use super::{AdtId, Def, FnId, Item, ItemIndex, Module, ModuleId, NamedId, OwnerId};
use crate::rust::resolve::files::{ModuleTree, declared_paths};
use crate::rust::syntax::{Node, ParsedFile, Syntax};

/// Where the files of a module's children are found.
#[derive(Clone, Copy)]
struct Folder<'a, 'p> {
    tree: &'a ModuleTree,
    file: &'p Path,
    children: &'p Path,
}

impl<'a> ItemIndex<'a> {
    pub fn new(
        tree: &'a ModuleTree,
        dependencies: &'a [(String, ModuleTree)],
        edition: u32,
    ) -> Self {
        let mut items = Self { edition, ..Self::default() };
        items.add_crate(&MODELS);
        items.add_crate(tree);
        for (name, tree) in dependencies {
            let root = items.add_crate(tree);
            items.crates.insert(name.clone(), root);
        }
        items
    }

    /// Adds a crate, and returns its root module.
    fn add_crate(&mut self, tree: &'a ModuleTree) -> ModuleId {
        let module = self.modules.len();
        self.modules.push(Module { root: module, ..Module::default() });
        let children = tree.root().path().parent().unwrap_or(Path::new(""));
        self.add_file(module, tree, tree.root(), children);
        self.add_unseen(module);
        module
    }

    fn add_file(
        &mut self,
        module: ModuleId,
        tree: &'a ModuleTree,
        file: &'a ParsedFile,
        children: &Path,
    ) {
        self.modules[module].file = self.files.len() as u32;
        self.modules[module].node = Some(file.root());
        self.files.push(file.path().to_owned());
        if file.invalid_line().is_some() {
            self.unseen.note_unread(module, file.path());
        }
        self.add_items(module, file.root(), None, Folder { tree, file: file.path(), children });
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
            let item = Item { node, module, attributes, owner, is_model: self.is_library(module) };
            let name = item.name();
            match node.kind {
                Syntax::FunctionItem | Syntax::FunctionSignatureItem => {
                    self.add_function(item, folder)
                }
                Syntax::StructItem | Syntax::EnumItem | Syntax::UnionItem => {
                    self.define(module, name, Def::Adt(AdtId(self.adts.len())));
                    self.adts.push(item);
                }
                Syntax::ConstItem | Syntax::StaticItem | Syntax::TypeItem => {
                    let id = NamedId(self.named.len());
                    match owner {
                        Some(_) => self.associated.entry(name).or_default().push(id),
                        None => self.define(module, name, Def::Named(id)),
                    }
                    self.named.push(item);
                }
                Syntax::ImplItem | Syntax::TraitItem => {
                    let id = OwnerId(self.owners.len());
                    if node.kind == Syntax::TraitItem {
                        self.define(module, name, Def::Trait(id));
                    }
                    item.trait_name()
                        .inspect(|name| self.implementations.entry(name).or_default().push(id));
                    self.owners.push(item);
                    if let Some(body) = node.field("body") {
                        self.add_items(module, body, Some(id), folder);
                    }
                }
                Syntax::ModItem => self.add_module(&item, folder),
                Syntax::UseDeclaration => {
                    if let Some(argument) = node.field("argument") {
                        self.add_use(module, argument, &[]);
                    }
                }
                Syntax::MacroDefinition => {
                    let root = self.modules[module].root;
                    self.modules[root].macros.entry(name).or_default().push(node);
                    self.add_macro_items(&item, list, folder);
                }
                Syntax::ForeignModItem => {
                    node.field("body").inspect(|body| self.add_items(module, body, None, folder));
                }
                Syntax::Error => self.add_items(module, node, owner, folder),
                _ => match folder.tree.expansion(node) {
                    Some(items) => self.add_items(module, items, owner, folder),
                    None if owner.is_some() => self.unseen.note_call(Position::Owner, node),
                    None => self.unseen.note_call(Position::Module(module), node),
                },
            }
        }
    }

    fn add_function(&mut self, item: Item<'a>, folder: Folder<'a, '_>) {
        let (id, module, body) = (FnId(self.functions.len()), item.module, item.node.field("body"));
        for name in item.aliases().chain([item.name()]) {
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
            if block.named().any(Node::is_item) {
                let inner = self.block_module(id);
                self.add_items(inner, block, None, folder);
            } else {
                block.named().for_each(|it| self.unseen.note_call(Position::Body(id), it));
            }
        }
    }

    /// The module for the items inside a function.
    pub(super) fn block_module(&mut self, function: FnId) -> ModuleId {
        let outer = self.functions[function.0].module;
        if self.body_modules[function.0] == outer {
            let inner = self.child_module(outer, None);
            self.modules[inner].is_block = true;
            self.body_modules[function.0] = inner;
        }
        self.body_modules[function.0]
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
            self.methods.values_mut().for_each(|ids| ids.retain(|id| id.0 < functions));
            self.implementations.values_mut().for_each(|ids| ids.retain(|id| id.0 < owners));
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
            Syntax::UseList => node.parts().for_each(|part| self.add_use(module, part, prefix)),
            Syntax::ScopedUseList => {
                let prefix = under(node.field("path"));
                node.list("list").for_each(|part| self.add_use(module, part, &prefix));
            }
            Syntax::UseWildcard => self.modules[module].globs.push(under(node.first())),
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

fn blocks_in<'a>(node: &'a Node, blocks: &mut Vec<&'a Node>) {
    if node.kind == Syntax::Block {
        blocks.push(node);
    }
    node.named().filter(|child| !child.is_item()).for_each(|child| blocks_in(child, blocks));
}
