//! Builds the index in one walk over each crate's files.

use std::path::Path;

use super::attributes::ActiveAttribute;
use super::library::MODELS;
use super::macros::MacroImport;
use super::unseen::MacroPosition;
use super::{AdtId, Def, FnId, Glob, ItemData, ItemIndex, ModuleData, ModuleId, NamedId, OwnerId};
use crate::rust::resolve::files::{ModuleTree, declared_paths, inline_folder};
use crate::rust::syntax::{Ast, ParsedFile, Syntax};

/// Where a list of items stands.
#[derive(Clone, Copy)]
struct ItemContext<'a, 'p> {
    tree: &'a ModuleTree,
    module: ModuleId,
    owner: Option<OwnerId>,
    /// The folder in which the files of the module's children are found.
    children: &'p Path,
    /// They are visible in only a part of their function, or only in some builds of their module.
    is_partial: bool,
    /// Some builds lack them.
    is_configured: bool,
    /// Those that are not inert, on all that is around them.
    attributes: &'p [ActiveAttribute<'a>],
}

impl<'a> ItemContext<'a, '_> {
    fn in_module(self, module: ModuleId) -> Self {
        Self { module, owner: None, is_partial: false, ..self }
    }

    fn item(&self, node: &'a Ast, attributes: Vec<&'a Ast>, is_model: bool) -> ItemData<'a> {
        let Self { module, owner, .. } = *self;
        let inherited =
            |it: &ActiveAttribute<'a>| ActiveAttribute { is_inherited: true, ..it.clone() };
        let around = self.attributes.iter().filter(|it| !it.attribute.is("derive")).map(inherited);
        let own = attributes.iter().filter(|_| !is_model).flat_map(|it| it.meanings());
        let own = own.filter(|it| !it.is_inert() && !it.is("cfg"));
        let own = own.map(|attribute| ActiveAttribute { module, attribute, is_inherited: false });
        ItemData {
            node,
            module,
            owner,
            is_model,
            is_configured: self.is_configured || attributes.iter().any(|it| it.is_condition()),
            active_attributes: around.chain(own).collect(),
            attributes,
            rewriter: None,
            traits: Vec::new(),
        }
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
        items.add_unseen();
        items.link_traits();
        items.read_attributes();
        items
    }

    /// Adds a crate, and returns its root module.
    fn add_crate(&mut self, tree: &'a ModuleTree) -> ModuleId {
        let module = self.modules.len();
        self.modules.push(ModuleData { root: module, ..ModuleData::default() });
        let children = tree.root().path().parent().unwrap_or(Path::new(""));
        let at = ItemContext {
            tree,
            module,
            owner: None,
            children,
            is_partial: false,
            is_configured: false,
            attributes: &[],
        };
        self.add_file(tree.root(), at);
        module
    }

    fn add_file(&mut self, file: &'a ParsedFile, at: ItemContext<'a, '_>) {
        self.modules[at.module].file = self.files.len() as u32;
        self.modules[at.module].node = Some(file.root());
        self.files.push(file.path().to_owned());
        if file.invalid_line().is_some() {
            let name = file.path().file_name().unwrap_or_default().display();
            self.unseen.note_unread(Some(at.module), format!("{name}, a file that is not UTF-8"));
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

    fn add_items(&mut self, list: &'a Ast, mut at: ItemContext<'a, '_>) {
        let module = at.module;
        at.is_configured |= list.inner_attributes().any(Ast::is_condition);
        for (node, attributes) in list.attributed() {
            let is_partial = at.is_partial || attributes.iter().any(|it| it.is_condition());
            let item = at.item(node, attributes, self.is_library(module));
            let (name, is_public) = (item.name(), item.is_public());
            let (is_configured, attributes) = (item.is_configured, &item.active_attributes.clone());
            let before = (self.modules[module].imports.len(), self.modules[module].globs.len());
            self.add_item(item, list, ItemContext { is_partial, is_configured, attributes, ..at });
            if at.owner.is_some() || !node.is_item() || node.kind == Syntax::MacroDefinition {
                continue;
            }
            let scope = &mut self.modules[module];
            let names = || scope.imports[before.0..].iter().map(|it| it.0).chain([name]);
            scope.partial.extend(names().filter(|_| is_partial));
            scope.public.extend(names().filter(|_| is_public));
            for glob in &mut scope.globs[before.1..] {
                (glob.is_public, glob.is_partial) = (is_public, is_partial);
            }
        }
    }

    /// `at` is the context of all that the item holds.
    fn add_item(&mut self, item: ItemData<'a>, siblings: &'a Ast, at: ItemContext<'a, '_>) {
        let (ItemData { node, module, owner, .. }, name) = (&item, item.name());
        let (node, module, owner) = (*node, *module, *owner);
        match node.kind {
            Syntax::FunctionItem | Syntax::FunctionSignatureItem => self.add_function(item, at),
            Syntax::StructItem | Syntax::EnumItem | Syntax::UnionItem => {
                self.define(module, name, Def::Adt(AdtId(self.adts.len())));
                self.adts.push(item);
            }
            Syntax::ConstItem | Syntax::StaticItem | Syntax::TypeItem => self.add_named(item, at),
            Syntax::ImplItem | Syntax::TraitItem => self.add_owner(item, at),
            Syntax::ModItem => self.add_module(&item, at),
            Syntax::UseDeclaration if let Some(tree) = node.field("argument") => {
                self.add_use(module, tree, &[]);
            }
            Syntax::ExternCrateDeclaration => self.add_extern_crate(&item),
            Syntax::MacroDefinition => {
                let root = self.modules[module].root;
                self.modules[root].macros.entry(name).or_default().push(node);
                self.add_macro_items(&item, siblings, at);
            }
            Syntax::ForeignModItem if let Some(body) = node.field("body") => {
                self.add_items(body, ItemContext { owner: None, ..at });
            }
            Syntax::Error => self.add_items(node, at),
            _ => match at.tree.expansion(node) {
                Some(items) => {
                    self.unseen.note_call(MacroPosition::Expanded, module, node);
                    self.add_items(items, at);
                }
                None if let Some(owner) = owner => {
                    self.unseen.note_call(MacroPosition::Owner(owner), module, node)
                }
                None if siblings.kind == Syntax::Block => {
                    self.unseen.note_call(MacroPosition::Block, module, node);
                }
                None => self.unseen.note_call(MacroPosition::Module, module, node),
            },
        }
    }

    fn add_named(&mut self, item: ItemData<'a>, at: ItemContext<'a, '_>) {
        let (id, name, node) = (NamedId(self.named.len()), item.name(), item.node);
        let is_rewritten = item.active_attributes.iter().any(|it| !it.is_inherited);
        match item.owner {
            Some(_) => self.associated.entry(name).or_default().push(id),
            None if is_rewritten || node.leftover().is_some() => {
                self.define(item.module, name, Def::Unseen);
            }
            None => self.define(item.module, name, Def::Named(id)),
        }
        self.named.push(item);
        // An `impl` counts wherever it stands, as in `const _: () = { impl Drop for T {} };`.
        let mut blocks = Vec::new();
        blocks_in(node, &mut blocks);
        if !blocks.is_empty() {
            let inner = self.child_module(at.module, None);
            let at = ItemContext { is_partial: blocks.len() > 1, ..at.in_module(inner) };
            blocks.into_iter().for_each(|block| self.add_items(block, at));
        }
    }

    fn add_owner(&mut self, item: ItemData<'a>, at: ItemContext<'a, '_>) {
        let (id, body) = (OwnerId(self.owners.len()), item.node.field("body"));
        if item.node.kind == Syntax::TraitItem {
            self.define(at.module, item.name(), Def::Trait(id));
        }
        self.owners.push(item);
        body.inspect(|body| self.add_items(body, ItemContext { owner: Some(id), ..at }));
    }

    fn add_extern_crate(&mut self, item: &ItemData<'a>) {
        let (source, root) = (item.name(), self.modules[item.module].root);
        let path = if source == "self" { vec!["crate"] } else { vec!["", source] };
        let name = item.node.field("alias").map_or(source, Ast::text);
        self.modules[item.module].imports.push((name, path));
        let meanings = item.attributes.iter().flat_map(|it| it.meanings());
        for attribute in meanings.filter(|it| it.is("macro_use")) {
            let names = attribute.arguments().flatten().collect();
            self.modules[root].macro_imports.push(MacroImport { source, names });
        }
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
                let is_partial = body.is_some_and(|body| body.key() != block.key());
                self.add_items(block, ItemContext { is_partial, ..at.in_module(inner) });
            } else {
                let position = MacroPosition::Body(id);
                block.named().for_each(|it| self.unseen.note_call(position, module, it));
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
            self.templates.extend((owners..self.owners.len()).map(OwnerId));
        }
    }

    fn add_module(&mut self, item: &ItemData<'a>, at: ItemContext<'a, '_>) {
        let body = item.node.field("body");
        if let Some(body) = body {
            let module = self.child_module(item.module, Some(body));
            self.define(item.module, item.name(), Def::Module(module));
            let children = &inline_folder(item.node, &item.attributes, at.children);
            return self.add_items(body, ItemContext { children, ..at.in_module(module) });
        }
        let file = &self.files[self.file_of(item.module) as usize];
        let is_inline =
            self.module_text(item.module).is_some_and(|it| it.kind != Syntax::SourceFile);
        let beside = if is_inline { at.children } else { file.parent().unwrap_or(file) };
        let choices = declared_paths(item.node, &item.attributes, beside, at.children);
        let at = ItemContext { is_configured: at.is_configured || choices.len() > 1, ..at };
        let modules = self.modules.len();
        for paths in choices {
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
        // A build that has a module without a file fails, so one under a `cfg` is never there.
        if self.modules.len() == modules && !at.is_configured {
            let module = self.child_module(item.module, Some(item.node));
            self.define(item.module, item.name(), Def::Module(module));
            let place = format!("the module {}, whose file was not read", item.name());
            self.unseen.note_unread(Some(module), place);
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
            Syntax::UseWildcard => {
                let glob = Glob { path: under(node.first()), is_public: false, is_partial: false };
                self.modules[module].globs.push(glob);
            }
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
