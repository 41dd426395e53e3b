//! Builds the index in one walk over each crate's files.

use std::path::Path;

use super::library::MODELS;
use super::unseen::MacroPosition;
use super::{AdtId, Def, FnId, ItemData, ItemIndex, ModuleData, ModuleId, NamedId, OwnerId};
use crate::rust::resolve::files::{ModuleTree, declared_paths};
use crate::rust::syntax::{Ast, ParsedFile, Syntax};

/// Where a list of items stands.
#[derive(Clone, Copy)]
struct ItemContext<'a, 'p> {
    tree: &'a ModuleTree,
    module: ModuleId,
    owner: Option<OwnerId>,
    /// The folder in which the files of the module's children are found.
    children: &'p Path,
    /// They are visible in only a part of their function.
    is_in_inner_block: bool,
}

impl ItemContext<'_, '_> {
    fn in_module(self, module: ModuleId) -> Self {
        Self { module, owner: None, is_in_inner_block: false, ..self }
    }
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
        self.modules.push(ModuleData { root: module, ..ModuleData::default() });
        let children = tree.root().path().parent().unwrap_or(Path::new(""));
        self.add_file(
            tree.root(),
            ItemContext { tree, module, owner: None, children, is_in_inner_block: false },
        );
        self.add_unseen(module);
        module
    }

    fn add_file(&mut self, file: &'a ParsedFile, at: ItemContext<'a, '_>) {
        self.modules[at.module].file = self.files.len() as u32;
        self.modules[at.module].node = Some(file.root());
        self.files.push(file.path().to_owned());
        if file.invalid_line().is_some() {
            self.unseen.note_unread(at.module, file.path());
        }
        self.add_items(file.root(), at);
    }

    /// `node` is the module's text. The items inside a function or a macro have none.
    fn child_module(&mut self, parent: ModuleId, node: Option<&'a Ast>) -> ModuleId {
        let ModuleData { root, file, .. } = self.modules[parent];
        let (parent, is_block) = (Some(parent), node.is_none());
        self.modules.push(ModuleData {
            parent,
            root,
            is_block,
            file,
            node,
            ..ModuleData::default()
        });
        self.modules.len() - 1
    }

    pub(super) fn define(&mut self, module: ModuleId, name: &'a str, def: Def) {
        self.modules[module].defs.entry(name).or_default().push(def);
    }

    fn add_items(&mut self, list: &'a Ast, at: ItemContext<'a, '_>) {
        let ItemContext { module, owner, .. } = at;
        for (node, attributes) in list.attributed() {
            let item =
                ItemData { node, module, attributes, owner, is_model: self.is_library(module) };
            let (name, imports) = (item.name(), self.modules[module].imports.len());
            let is_partial =
                at.is_in_inner_block || item.attributes.iter().any(|it| it.is_condition());
            match node.kind {
                Syntax::FunctionItem | Syntax::FunctionSignatureItem => self.add_function(item, at),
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
                Syntax::ImplItem | Syntax::TraitItem => self.add_owner(item, at),
                Syntax::ModItem => self.add_module(&item, at),
                Syntax::UseDeclaration if let Some(tree) = node.field("argument") => {
                    self.add_use(module, tree, &[]);
                }
                Syntax::MacroDefinition => {
                    let root = self.modules[module].root;
                    self.modules[root].macros.entry(name).or_default().push(node);
                    self.add_macro_items(&item, list, at);
                }
                Syntax::ForeignModItem if let Some(body) = node.field("body") => {
                    self.add_items(body, at.in_module(module));
                }
                Syntax::Error => self.add_items(node, at),
                _ => match at.tree.expansion(node) {
                    Some(items) => self.add_items(items, at),
                    None if owner.is_some() => self.unseen.note_call(MacroPosition::Owner, node),
                    None => self.unseen.note_call(MacroPosition::Module(module), node),
                },
            }
            if is_partial && owner.is_none() {
                let scope = &mut self.modules[module];
                scope.partial.extend(scope.imports[imports..].iter().map(|it| it.0).chain([name]));
            }
        }
    }

    fn add_owner(&mut self, item: ItemData<'a>, at: ItemContext<'a, '_>) {
        let (id, body) = (OwnerId(self.owners.len()), item.node.field("body"));
        if item.node.kind == Syntax::TraitItem {
            self.define(at.module, item.name(), Def::Trait(id));
        }
        item.trait_name().inspect(|name| self.implementations.entry(name).or_default().push(id));
        self.owners.push(item);
        body.inspect(|body| self.add_items(body, ItemContext { owner: Some(id), ..at }));
    }

    fn add_function(&mut self, item: ItemData<'a>, at: ItemContext<'a, '_>) {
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
            if block.named().any(Ast::is_item) {
                let inner = self.block_module(id);
                let is_in_inner_block = body.is_some_and(|body| body.key() != block.key());
                self.add_items(block, ItemContext { is_in_inner_block, ..at.in_module(inner) });
            } else {
                block.named().for_each(|it| self.unseen.note_call(MacroPosition::Body(id), it));
            }
        }
    }

    /// The module for the items inside a function.
    pub(super) fn block_module(&mut self, function: FnId) -> ModuleId {
        let outer = self.functions[function.0].module;
        if self.body_modules[function.0] == outer {
            self.body_modules[function.0] = self.child_module(outer, None);
        }
        self.body_modules[function.0]
    }

    /// The functions that a macro defines, if it is used only in the module of its definition, so
    /// that the names in them mean the same at each use.
    fn add_macro_items(
        &mut self,
        definition: &ItemData<'a>,
        siblings: &'a Ast,
        at: ItemContext<'a, '_>,
    ) {
        let bodies = definition.node.named().filter_map(|rule| rule.field("items"));
        let call = format!("{}!", definition.name());
        let is_use = |node: &&Ast| node.text().starts_with(&call);
        let is_local = || {
            definition.attribute("macro_export").is_none()
                && at.tree.occurrences(definition.name())
                    == 1 + siblings.named().filter(is_use).count()
        };
        let (functions, owners) = (self.functions.len(), self.owners.len());
        for body in bodies.filter(|_| is_local()) {
            let inner = self.child_module(definition.module, None);
            self.add_items(body, at.in_module(inner));
        }
        // They are there to be judged. A call reaches their expansions, if those are all known.
        let is_expanded = |call: &Ast| at.tree.expansion(call).is_some();
        if self.owners.len() > owners && siblings.named().filter(is_use).all(is_expanded) {
            self.methods.values_mut().for_each(|ids| ids.retain(|id| id.0 < functions));
            self.implementations.values_mut().for_each(|ids| ids.retain(|id| id.0 < owners));
        }
    }

    fn add_module(&mut self, item: &ItemData<'a>, at: ItemContext<'a, '_>) {
        let body = item.node.field("body");
        if let Some(body) = body {
            let module = self.child_module(item.module, Some(body));
            self.define(item.module, item.name(), Def::Module(module));
            let children = &at.children.join(item.name());
            return self.add_items(body, ItemContext { children, ..at.in_module(module) });
        }
        let file = &self.files[self.file_of(item.module) as usize];
        for paths in declared_paths(item.node, &item.attributes, file, at.children) {
            let found = paths.iter().find_map(|(path, inner)| Some((at.tree.file(path)?, inner)));
            let is_ancestor = |path: &Path| {
                std::iter::successors(Some(item.module), |id| self.modules[*id].parent)
                    .any(|id| self.files[self.modules[id].file as usize] == path)
            };
            if let Some((file, children)) = found.filter(|(file, _)| !is_ancestor(file.path())) {
                let module = self.child_module(item.module, Some(item.node));
                self.define(item.module, item.name(), Def::Module(module));
                self.add_file(file, ItemContext { children, ..at.in_module(module) });
            }
        }
    }

    fn add_use(&mut self, module: ModuleId, node: &'a Ast, prefix: &[&'a str]) {
        let under =
            |path: Option<&'a Ast>| [prefix, &path.map(Ast::segments).unwrap_or_default()].concat();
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
                if let Some(name) = alias.map(Ast::text).or(path.last().copied()) {
                    self.modules[module].imports.push((name, path));
                }
            }
        }
    }
}

fn blocks_in<'a>(node: &'a Ast, blocks: &mut Vec<&'a Ast>) {
    blocks.extend(node.of_kind(Syntax::Block));
    node.named().filter(|child| !child.is_item()).for_each(|child| blocks_in(child, blocks));
}
