//! All the code that some pieces of code may run. Names stand in for types, so it finds too much.
//!
//! `grid.step()` reaches the method `step` of each type in play, `Grid::new()` only the `new` of
//! `Grid`, and `a * b` each such `mul`. A call of a value, such as `callback()`, reaches each closure
//! and function that the program passes or stores.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::in_play::{InPlay, TypeItems, is_generic};
use crate::rust::syntax::{Ast, ParsedFile, Syntax, binder, generic_names};

/// These run their closures themselves, and hand them to no code of the program's.
const CALLING: &str = "map filter filter_map flat_map flat_map_iter for_each try_for_each fold \
    reduce any all find find_map position inspect take_while skip_while scan retain min_by max_by \
    min_by_key max_by_key sort_by sort_by_key sort_unstable_by sort_unstable_by_key and_then \
    map_err map_or map_or_else or_else ok_or_else unwrap_or_else or_insert_with then from_fn \
    spawn scope in_place_scope install join with get_or_init call_once catch_unwind";

/// The methods of traits that code calls without their names, each with the tokens that do so.
/// Any code may call one that has none.
const IMPLIED: [(&str, &str); 13] = [
    ("drop fmt next into_iter deref deref_mut index index_mut eq cmp partial_cmp hash", ""),
    ("add add_assign", "+ += sum"),
    ("sub sub_assign neg", "- -="),
    ("mul mul_assign", "* *= product"),
    ("div div_assign rem rem_assign", "/ /= % %="),
    ("bitand bitand_assign bitor bitor_assign bitxor bitxor_assign not", "& &= | |= ^ ^= !"),
    ("shl shl_assign shr shr_assign", "<< <<= >> >>="),
    ("from try_from", "into try_into ?"),
    ("from_iter extend", "collect unzip"),
    ("from_str", "parse"),
    ("default", "unwrap_or_default or_default take"),
    ("clone", "cloned to_vec to_owned vec"),
    ("write flush write_str", "write writeln write_all"),
];

pub fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|it| it == word)
}

pub fn encloses(outer: &Ast, inner: &Ast) -> bool {
    std::ptr::eq(outer.file_text(), inner.file_text()) && outer.span.encloses(inner.span)
}

/// The name of the method or the function that a call calls, without its path.
pub fn called_name(node: &Ast) -> &str {
    let Some(callee) = node.of_kind(Syntax::CallExpr).and_then(Ast::callee) else { return "" };
    callee.field("field").or(callee.field("name")).unwrap_or(callee).text()
}

/// The name by which a call is given code to run: `work` in `items.map(work)`.
pub fn named_code(call: &Ast) -> Option<&Ast> {
    let runs_code = match called_name(call) {
        // That of a path or of strings has one argument.
        "join" => call.list("arguments").count() == 2,
        name => is_among(name, CALLING) || name == "AssertUnwindSafe",
    };
    let last = call.list("arguments").last().filter(|_| runs_code)?;
    last.of_kind(Syntax::ReferenceExpr)
        .and_then(Ast::first)
        .unwrap_or(last)
        .of_kind(Syntax::Identifier)
}

/// A node, with the nodes from its file's root down to its parent.
pub struct Found<'a> {
    pub node: &'a Ast,
    pub ancestors: Vec<&'a Ast>,
}

impl<'a> Found<'a> {
    pub fn nearest(&self, kind: Syntax) -> Option<&'a Ast> {
        self.ancestors.iter().rev().find(|it| it.kind == kind).copied()
    }

    /// The statements of its function that do not end before it.
    pub fn rest_of_function(&self) -> Vec<&'a Ast> {
        let body = self.nearest(Syntax::FunctionItem).into_iter().flat_map(|it| it.list("body"));
        body.filter(|it| it.span.end > self.node.span.start).collect()
    }
}

/// The files of a program.
pub struct Code<'a> {
    roots: Vec<&'a Ast>,
    index: OnceCell<Index<'a>>,
}

#[derive(Default)]
struct Index<'a> {
    /// Functions, statics, macros and what an import renames, each with its `impl` or trait.
    definitions: FxHashMap<&'a str, Vec<(&'a Ast, Option<&'a Ast>)>>,
    /// The traits, aliases and generic parameters, which can each stand for several types.
    open_types: FxHashSet<&'a str>,
    types: TypeItems<'a>,
    imported: FxHashSet<&'a str>,
    /// The closures and the paths that are passed or stored.
    values: Vec<&'a Ast>,
    /// The keys of the identifiers that mean a variable, though some definition has their name.
    shadowing: FxHashSet<usize>,
    /// The texts of the files that declare a module in another file.
    parents: FxHashSet<*const u8>,
}

pub struct Reached<'a>(Vec<&'a Ast>);

impl Reached<'_> {
    pub fn has(&self, node: &Ast) -> bool {
        self.0.iter().any(|piece| encloses(piece, node))
    }
}

impl<'a> Code<'a> {
    pub fn new(files: &[&'a ParsedFile]) -> Self {
        Self { roots: files.iter().map(|file| file.root()).collect(), index: OnceCell::new() }
    }

    /// How often the text has the word, comments included.
    pub fn count(&self, word: &str) -> usize {
        self.roots.iter().map(|root| root.text().matches(word).count()).sum()
    }

    /// The nodes outside tests that pass the test, in the files whose text has one of the words.
    pub fn find(&self, words: &[&str], test: impl Fn(&'a Ast) -> bool) -> Vec<Found<'a>> {
        let mut found = Vec::new();
        for root in self.roots.iter().filter(|it| words.iter().any(|word| it.text().contains(word)))
        {
            descend(root, &mut Vec::new(), &mut |node, ancestors| {
                found.extend(test(node).then(|| Found { node, ancestors: ancestors.to_vec() }));
            });
        }
        found
    }

    pub fn reach(&self, start: Vec<&'a Ast>) -> Reached<'a> {
        if start.is_empty() {
            return Reached(start);
        }
        let index = self.index.get_or_init(|| Index::of(&self.roots));
        // The rest of a function may make the values that a piece of it uses.
        let mut whole = Search::new(index, InPlay::default());
        let around =
            Vec::from_iter(start.iter().map(|it| self.item_around(it, index, &mut whole.types)));
        whole.run(around);
        let mut search = Search::new(index, whole.types);
        search.run(start);
        Reached(search.pieces)
    }

    /// The outermost function or static that has the piece. Its `impl` comes into play.
    fn item_around(&self, piece: &'a Ast, index: &Index<'a>, types: &mut InPlay<'a>) -> &'a Ast {
        let root = self.roots.iter().find(|root| encloses(root, piece));
        let ancestors = root.map(|root| root.ancestors_of(piece)).unwrap_or_default();
        types.is_open |= ancestors.iter().any(|it| is_generic(it));
        for outer in ancestors {
            match outer.kind {
                Syntax::ImplItem | Syntax::TraitItem => types.add_owner(outer, &index.types),
                Syntax::FunctionItem | Syntax::StaticItem | Syntax::ConstItem => return outer,
                _ => {}
            }
        }
        piece
    }
}

/// Visits the named nodes outside tests, each with its ancestors.
fn descend<'a>(
    node: &'a Ast,
    above: &mut Vec<&'a Ast>,
    visit: &mut impl FnMut(&'a Ast, &[&'a Ast]),
) {
    visit(node, above);
    above.push(node);
    let mut is_test = false;
    for child in node.named() {
        if child.kind == Syntax::AttributeItem {
            is_test |= matches!(child.text(), "#[test]" | "#[cfg(test)]");
        } else if !std::mem::take(&mut is_test) {
            descend(child, above, visit);
        }
    }
    above.pop();
}

/// A pattern of its function has bound the name, or binds it here.
fn is_bound(name: &Ast, ancestors: &[&Ast]) -> bool {
    let binds = |holder: &Ast| {
        let is_in_value = holder.kind != Syntax::ClosureExpr
            && holder.field("value").is_some_and(|it| it.span.encloses(name.span));
        let is_name = &mut |it: &Ast| it.kind == Syntax::Identifier && it.text() == name.text();
        !is_in_value
            && holder.kind != Syntax::Other
            && binder(holder).is_some_and(|it| it.any(is_name))
    };
    let is_earlier_let =
        |it: &&Ast| it.kind == Syntax::LetDeclaration && it.span.end <= name.span.start;
    let start = ancestors.iter().rposition(|it| it.is_item()).unwrap_or(0);
    name.text().starts_with(char::is_lowercase)
        && ancestors[start..]
            .iter()
            .any(|outer| binds(outer) || outer.named().filter(is_earlier_let).any(binds))
}

/// The names of the statics in a `lazy_static!` or a `thread_local!`.
pub fn statics_in(call: &Ast) -> Vec<&str> {
    let after = call.text().split("static ").skip(1).filter_map(|rest| rest.split(':').next());
    after.map(|name| name.trim().trim_start_matches("ref ")).collect()
}

impl<'a> Index<'a> {
    fn of(roots: &[&'a Ast]) -> Self {
        let mut index = Self::default();
        for root in roots {
            descend(root, &mut Vec::new(), &mut |node, ancestors| index.add(node, ancestors));
        }
        for root in roots {
            descend(root, &mut Vec::new(), &mut |node, ancestors| {
                let is_defined =
                    node.kind == Syntax::Identifier && index.definitions.contains_key(node.text());
                index
                    .shadowing
                    .extend((is_defined && is_bound(node, ancestors)).then(|| node.key()));
            });
        }
        index
    }

    fn add(&mut self, node: &'a Ast, ancestors: &[&'a Ast]) {
        let grandparent = ancestors.iter().rev().nth(1).copied();
        let owner =
            grandparent.filter(|it| matches!(it.kind, Syntax::ImplItem | Syntax::TraitItem));
        self.types.add(node);
        let name = node.field_text("name");
        let names = match node.kind {
            Syntax::FunctionItem | Syntax::StaticItem | Syntax::MacroDefinition => vec![name],
            Syntax::ConstItem => vec![name],
            Syntax::MacroInvocation => statics_in(node),
            _ => Vec::from_iter(node.field("alias").map(Ast::text)),
        };
        for name in names {
            self.definitions.entry(name).or_default().push((node, owner));
        }
        match node.kind {
            Syntax::ModItem if node.field("body").is_none() => {
                self.parents.extend([node.file_text().as_ptr()])
            }
            Syntax::TraitItem | Syntax::TypeItem => self.open_types.extend([name]),
            Syntax::UseDeclaration => node.walk(&mut |it| self.imported.extend(it.names())),
            _ => self
                .open_types
                .extend(generic_names(node).chain(node.field("alias").map(Ast::text))),
        }
        let is_value = match (node.kind, ancestors.last()) {
            (Syntax::ClosureExpr, _) => true,
            (Syntax::Identifier | Syntax::ScopedIdentifier, Some(parent)) => {
                let roles = ["function", "name", "path", "pattern", "macro"];
                !roles
                    .iter()
                    .any(|role| parent.field(role).is_some_and(|it| it.key() == node.key()))
                    && !ancestors.iter().any(|it| it.kind == Syntax::UseDeclaration)
                    && parent.kind != Syntax::TokenTree
                    && parent.kind != Syntax::FieldExpr
            }
            _ => false,
        };
        if is_value && !grandparent.is_some_and(|call| is_among(called_name(call), CALLING)) {
            self.values.push(node);
        }
    }

    /// It is neither a function of the program's nor an import, and so it is a variable.
    fn is_variable(&self, node: &Ast) -> bool {
        let name = node.text();
        let mut definitions = self.definitions.get(name).into_iter().flatten();
        node.kind == Syntax::Identifier
            && !name.starts_with(char::is_uppercase)
            && name != "drop"
            && !self.imported.contains(name)
            && (self.shadowing.contains(&node.key())
                || !definitions.any(|(_, owner)| owner.is_none()))
    }

    fn calls_value(&self, call: &Ast) -> bool {
        use Syntax::{FieldExpr, Identifier, ScopedIdentifier};
        let Some(callee) = call.callee() else { return false };

        !matches!(callee.kind, FieldExpr | Identifier | ScopedIdentifier)
            || [callee].into_iter().chain(named_code(call)).any(|it| self.is_variable(it))
    }
}

struct Search<'a, 'i> {
    index: &'i Index<'a>,
    pieces: Vec<&'a Ast>,
    /// The keys of the pieces.
    seen: FxHashSet<usize>,
    has_values: bool,
    types: InPlay<'a>,
    /// The methods that are called if their types come into play, each with its `impl` or trait.
    waiting: Vec<(&'a Ast, &'a Ast)>,
    /// The keys of the methods that have waited.
    called: FxHashSet<usize>,
}

impl<'a, 'i> Search<'a, 'i> {
    fn new(index: &'i Index<'a>, types: InPlay<'a>) -> Self {
        let (pieces, waiting, seen, called) = Default::default();
        Self { index, pieces, seen, has_values: false, types, waiting, called }
    }

    fn run(&mut self, start: Vec<&'a Ast>) {
        self.add(start);
        self.add_implied("");
        let mut done = 0;
        while done < self.pieces.len() {
            while let Some(&piece) = self.pieces.get(done) {
                self.types.add(piece, &self.index.types);
                self.visit(piece);
                done += 1;
            }
            self.types.is_open |= self.has_values;
            for (method, owner) in std::mem::take(&mut self.waiting) {
                if self.types.admits(owner, &self.index.types) {
                    self.types.add_owner(owner, &self.index.types);
                    self.add([method]);
                } else {
                    self.waiting.push((method, owner));
                }
            }
        }
    }

    fn add_definition(&mut self, &(node, owner): &(&'a Ast, Option<&'a Ast>)) {
        match owner {
            Some(owner) => {
                self.waiting.extend(self.called.insert(node.key()).then_some((node, owner)))
            }
            None => self.add([node]),
        }
    }

    fn add(&mut self, pieces: impl IntoIterator<Item = &'a Ast>) {
        self.pieces.extend(pieces.into_iter().filter(|piece| self.seen.insert(piece.key())));
    }

    /// Adds the definitions of a name whose `impl` or trait, or want of one, passes the test.
    fn add_named(&mut self, name: &str, test: impl Fn(Option<&Ast>) -> bool) {
        let definitions = self.index.definitions.get(name).into_iter().flatten();
        definitions.filter(|(_, owner)| test(*owner)).for_each(|it| self.add_definition(it));
    }

    /// A file's own definition of the name hides the private ones of other files.
    fn add_free(&mut self, name: &Ast) {
        let definitions = self.index.definitions.get(name.text()).into_iter().flatten();
        let free = definitions.filter(|(_, owner)| owner.is_none()).map(|(node, _)| *node);
        let is_near = |it: &Ast| std::ptr::eq(it.file_text(), name.file_text());
        let is_private =
            |it: &Ast| it.kind == Syntax::FunctionItem && !it.has(Syntax::VisibilityModifier);
        let has_own = free.clone().any(|it| is_near(it) && it.kind == Syntax::FunctionItem);
        self.add(free.filter(|it| !has_own || is_near(it) || !is_private(it)));
    }

    /// A private method is seen only in its own file, and in the modules that the file declares.
    fn add_method(&mut self, call: &Ast) {
        let is_seen = |(node, owner): &&(&Ast, Option<&Ast>)| {
            owner.is_some_and(|it| {
                it.kind == Syntax::TraitItem
                    || it.field("trait").is_some()
                    || node.has(Syntax::VisibilityModifier)
                    || std::ptr::eq(node.file_text(), call.file_text())
                    || self.index.parents.contains(&node.file_text().as_ptr())
            })
        };
        let definitions = self.index.definitions.get(called_name(call)).into_iter().flatten();
        Vec::from_iter(definitions.filter(is_seen))
            .into_iter()
            .for_each(|it| self.add_definition(it));
    }

    fn add_implied(&mut self, token: &str) {
        let rows = IMPLIED.iter().filter(|(_, tokens)| is_among(token, tokens));
        for method in rows.flat_map(|(methods, _)| methods.split(' ')) {
            self.add_named(method, |owner| owner.is_some_and(|it| it.field("trait").is_some()));
        }
    }

    fn add_path(&mut self, path: &'a Ast) {
        let [.., qualifier, name] = path.segments()[..] else { return };
        let is_module = qualifier.starts_with(char::is_lowercase);
        let is_open = qualifier == "Self"
            || qualifier.contains('<')
            || self.index.open_types.contains(qualifier);
        self.add_named(name, |owner| match owner.map(|it| it.field("type")) {
            None => is_module,
            Some(Some(ty)) => is_open || ty.segments().pop() == Some(qualifier),
            Some(None) => true,
        });
    }

    fn visit(&mut self, node: &'a Ast) {
        match node.kind {
            Syntax::ScopedIdentifier => return self.add_path(node),
            Syntax::Identifier if self.index.shadowing.contains(&node.key()) => {}
            Syntax::Identifier => self.add_free(node),
            Syntax::CallExpr => {
                if node.callee().is_some_and(|it| it.kind == Syntax::FieldExpr) {
                    self.add_method(node);
                }
                self.add_implied(called_name(node));
                if !self.has_values && self.index.calls_value(node) {
                    self.has_values = true;
                    self.add(self.index.values.iter().copied());
                }
            }
            // Nothing is known of what a macro does with its tokens.
            Syntax::TokenTree => {
                return node.walk(&mut |token| {
                    token
                        .of_kind(Syntax::Identifier)
                        .inspect(|it| self.add_named(it.text(), |_| true));
                });
            }
            Syntax::MacroInvocation => self.add_implied(node.macro_name()),
            Syntax::BinaryExpr | Syntax::CompoundAssignmentExpr => {
                self.add_implied(node.field_text("operator"))
            }
            Syntax::UnaryExpr if !node.has_token("*") => self.add_implied(&node.text()[..1]),
            Syntax::TryExpr => self.add_implied("?"),
            _ => {}
        }
        node.named().for_each(|child| self.visit(child));
    }
}
