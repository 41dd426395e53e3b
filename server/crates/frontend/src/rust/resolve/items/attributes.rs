//! Finds the items that an attribute macro may change, and the types that a derive may add to.

use super::crates::{is_ordinary, is_standard, only_exports, only_wraps};
use super::{ItemData, ItemIndex, ModuleId};
use crate::rust::syntax::{Attribute, Syntax};

/// An attribute that is not inert, and the module in which its path is looked up.
#[derive(Clone)]
pub struct ActiveAttribute<'a> {
    pub module: ModuleId,
    pub attribute: Attribute<'a>,
    /// It stands on something around the item.
    pub is_inherited: bool,
}

/// The attribute macro that is given an item's text.
#[derive(Clone, Debug)]
pub struct Rewriter {
    /// As in `#[tracing::instrument]`.
    pub spelling: String,
    /// It only runs code around a function's body, so that the loops there are as they are written.
    pub keeps_body: bool,
}

impl<'a> ItemIndex<'a> {
    /// Needs the whole index, since the attributes are paths.
    pub(super) fn read_attributes(&mut self) {
        let find = |list: &[ItemData<'a>]| Vec::from_iter(list.iter().map(|it| self.rewriter(it)));
        let found = [&self.functions, &self.adts, &self.owners].map(|list| find(list));
        let lists = [&mut self.functions, &mut self.adts, &mut self.owners];
        for (list, rewriters) in lists.into_iter().zip(found) {
            list.iter_mut().zip(rewriters).for_each(|(item, it)| item.rewriter = it);
        }
        let mut open = Vec::from_iter(self.adts.iter().filter_map(|adt| {
            let rewriter = adt.rewriter.as_ref().map(|it| it.spelling.clone());
            Some((adt.name(), rewriter.or_else(|| self.unknown_derive(adt))?))
        }));
        open.extend(self.owners.iter().filter_map(|owner| {
            let name = owner.node.field("type")?.segments().pop()?;
            Some((name, owner.rewriter.as_ref()?.spelling.clone()))
        }));
        self.unseen.note_open_types(open);
    }

    fn rewriter(&self, item: &ItemData<'a>) -> Option<Rewriter> {
        let (mut found, mut follows_macro) = (None, false);
        for ActiveAttribute { module, attribute, is_inherited } in &item.active_attributes {
            let path = &attribute.path;
            let paths = self.foreign_macros(*module, path).unwrap_or_default();
            // A name that nothing imports is a helper of the macro before it, as `serde` is.
            let is_helper = std::mem::replace(&mut follows_macro, true)
                && path.len() == 1
                && self.resolve(*module, path).iter().all(|def| !def.is_foreign())
                && paths.iter().all(|it| is_ordinary(it));
            let has = |test: fn(&str) -> bool| paths.iter().any(|it| test(it));
            let keeps_body = has(only_wraps);
            let is_harmless = paths.iter().all(|it| is_standard(it)) && !paths.is_empty()
                || attribute.is("derive")
                || is_helper && !keeps_body
                || has(only_exports)
                || keeps_body && (*is_inherited || item.node.kind != Syntax::FunctionItem);
            if !is_harmless && found.as_ref().is_none_or(|it: &Rewriter| it.keeps_body) {
                found = Some(Rewriter { spelling: format!("#[{}]", path.join("::")), keeps_body });
            }
        }
        found
    }

    fn unknown_derive(&self, adt: &ItemData<'a>) -> Option<String> {
        let derives = adt.active_attributes.iter().filter(|it| it.attribute.is("derive"));
        let path = derives.flat_map(|it| it.attribute.arguments()).find(|path| {
            let paths = self.foreign_macros(adt.module, path);
            !paths.is_some_and(|paths| paths.iter().all(|it| is_ordinary(it)))
        })?;
        Some(format!("#[derive({})]", path.join("::")))
    }
}
