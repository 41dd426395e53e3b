//! The items that calls of a crate's own macros define.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::expand::{Expansion, expand};
use crate::rust::syntax::{Ast, ParsedFile, Syntax};

const MAX_DEPTH: usize = 8;
/// For one crate. What later calls define stays unseen.
const MAX_BYTES: usize = 256 * 1024;

#[derive(Default)]
struct Expander<'a> {
    definitions: FxHashMap<&'a str, Vec<&'a Ast>>,
    items: FxHashMap<usize, Arc<Ast>>,
    bytes: usize,
}

/// The items of each call that could be expanded, by the call's key.
pub fn expand_items(files: &[&ParsedFile]) -> FxHashMap<usize, Arc<Ast>> {
    let mut expander = Expander::default();
    for file in files.iter().map(|it| it.root()).filter(|file| file.text().contains("macro_rules"))
    {
        file.walk(&mut |node| {
            if node.kind == Syntax::MacroDefinition {
                expander.definitions.entry(node.field_text("name")).or_default().push(node);
            }
        });
    }
    files.iter().for_each(|file| expander.visit(file, file.root(), 0));
    expander.items
}

impl Expander<'_> {
    fn visit(&mut self, file: &ParsedFile, list: &Ast, depth: usize) {
        for item in list.named() {
            if let Some(items) = self.expand(file, item).filter(|_| depth < MAX_DEPTH) {
                self.visit(file, &items, depth + 1);
                self.items.insert(item.key(), items);
            } else if matches!(item.kind, Syntax::ModItem | Syntax::ImplItem | Syntax::TraitItem) {
                item.field("body").inspect(|body| self.visit(file, body, depth));
            }
        }
    }

    fn expand(&mut self, file: &ParsedFile, item: &Ast) -> Option<Arc<Ast>> {
        let call = item.expression();
        let ([name] | ["crate", name]) = call.field("macro")?.segments()[..] else { return None };
        let [definition] = self.definitions.get(name)?[..] else { return None };
        if definition.has_error || call.has_error || self.bytes > MAX_BYTES {
            return None;
        }
        self.bytes += definition.text().len();
        let Expansion { text, shared_names } = expand(definition.text(), call.text())?;
        self.bytes += text.len();
        let items = (text.len() < MAX_BYTES).then(|| file.parse_expanded(call, &text))?;
        let is_shared_local = &mut |name: &Ast| {
            name.kind == Syntax::Identifier
                && !name.text().starts_with(char::is_uppercase)
                && shared_names.contains(name.text())
        };
        let needs_hygiene = items.any(&mut |node| {
            let closure = node.field("parameters").filter(|_| node.kind == Syntax::ClosureExpr);
            node.field("pattern").or(closure).is_some_and(|binder| binder.any(is_shared_local))
        });
        (!items.has_error && !needs_hygiene).then_some(items)
    }
}
