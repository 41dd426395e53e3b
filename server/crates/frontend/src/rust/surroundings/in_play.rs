//! The program's types of which some code may have a value. Only their methods can run there.
//!
//! A type is in play if the code names it, or names a type that holds it:
//!
//! ```text
//! static TABLE: RwLock<Memo> = ..;
//! TABLE.read().unwrap().get(n)            runs the `get` of `Memo`, and not that of `Graph`
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use crate::rust::syntax::{Ast, Syntax};

/// The structs, enums, aliases and renaming imports, by each name that leads to one.
#[derive(Default)]
pub struct TypeItems<'a>(FxHashMap<&'a str, Vec<&'a Ast>>);

impl<'a> TypeItems<'a> {
    pub fn add(&mut self, node: &'a Ast) {
        let mut names = Vec::from_iter(node.field("alias").map(Ast::text));
        if matches!(node.kind, Syntax::StructItem | Syntax::EnumItem | Syntax::TypeItem) {
            names.push(node.field_text("name"));
        }
        if node.kind == Syntax::EnumItem {
            names.extend(node.list("body").map(|variant| variant.field_text("name")));
        }
        names.into_iter().for_each(|name| self.0.entry(name).or_default().push(node));
    }

    fn is_concrete(&self, name: &str) -> bool {
        let is_data = |it: &&Ast| matches!(it.kind, Syntax::StructItem | Syntax::EnumItem);
        self.0.get(name).is_some_and(|items| items.iter().all(is_data))
    }
}

#[derive(Default)]
pub struct InPlay<'a> {
    names: FxHashSet<&'a str>,
    /// A trait's method may be called on a value of any type.
    pub is_open: bool,
}

impl<'a> InPlay<'a> {
    pub fn add(&mut self, code: &'a Ast, items: &TypeItems<'a>) {
        let mut unread = vec![code];
        while let Some(code) = unread.pop() {
            code.walk(&mut |part| {
                self.is_open |= part.kind == Syntax::DynamicType;
                if part.is_identifier() && self.names.insert(part.text()) {
                    unread.extend(items.0.get(part.text()).into_iter().flatten());
                }
            });
        }
    }

    /// Adds what an `impl` or a trait says outside its functions.
    pub fn add_owner(&mut self, owner: &'a Ast, items: &TypeItems<'a>) {
        let header =
            owner.named().filter(|it| owner.field("body").is_none_or(|b| b.span != it.span));
        let members = owner.list("body").filter(|it| it.kind != Syntax::FunctionItem);
        header.chain(members).for_each(|part| self.add(part, items));
    }

    /// The methods of this `impl` or trait may run.
    pub fn admits(&self, owner: &Ast, items: &TypeItems) -> bool {
        let name = owner.field("type").and_then(|ty| ty.segments().pop()).unwrap_or_default();
        let is_parameter = owner
            .field("type_parameters")
            .is_some_and(|it| it.any(&mut |part| part.text() == name));
        self.names.contains(name)
            || is_parameter
            || !items.is_concrete(name)
            || self.is_open && owner.field("trait").is_some()
    }
}

/// Its callers choose some of its types.
pub fn is_generic(item: &Ast) -> bool {
    let has_hidden = |it: &Ast| it.contains(&[Syntax::AbstractType]);
    item.kind == Syntax::TraitItem
        || item.list("type_parameters").any(|it| !it.text().starts_with('\''))
        || item.field("parameters").is_some_and(has_hidden)
}
