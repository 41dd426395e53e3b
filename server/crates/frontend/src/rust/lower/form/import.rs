//! Finds the line on which `use rayon::prelude::*;` belongs, and that for an `allow`.

use looplens_ir::syntax::rust::Import;

use super::FormReader;
use crate::rust::resolve::is_standard;
use crate::rust::syntax::{Ast, Syntax};

/// An item, with the attributes before it.
type Attributed<'a> = (&'a Ast, Vec<&'a Ast>);

impl FormReader<'_, '_> {
    pub fn import(&self) -> Option<Import> {
        let (module, function) = (self.env.scope.module, &self.items[self.env.function]);
        let text = self.items.module_text(module).filter(|_| !self.items.sees_rayon(module))?;
        // A later fix may put the same import into a module that this one takes everything from.
        let takes_all = |it: &Ast| {
            let path = it.field_text("argument");
            it.kind == Syntax::UseDeclaration && is_own(path) && path.ends_with('*')
        };
        let is_switched = function.is_configured
            || function.attribute("test").is_some()
            || text.parts().any(takes_all);
        Some(Import { may_be_unused: is_switched && self.denies_unused(), ..import_place(text)? })
    }

    pub fn lint_place(&self) -> Option<Import> {
        self.denies_unused().then(|| before(self.function()))
    }

    fn denies_unused(&self) -> bool {
        let own = self.items[self.env.function].attributes.iter().copied();
        let around = self.items.inner_attributes(self.env.scope.module);
        let names = |attribute: &Ast, word: &str| attribute.text().contains(word);
        let all = Vec::from_iter(own.chain(around));
        let denies =
            |it: &&Ast| names(it, "deny(") && (names(it, "warnings") || names(it, "unused"));
        (self.items.denies_unused || all.iter().any(denies))
            && !all.iter().any(|it| it.text() == "allow(unused)")
    }
}

/// Among the first run of imports where rustfmt would sort it, or else before the first item.
fn import_place(module: &Ast) -> Option<Import> {
    let (text, items) = (module.file_text(), module.attributed());
    let imports = first_paragraph(&items);
    let sorts_later = |(node, _): &&&Attributed| {
        let path = node.field_text("argument");
        !is_own(path) && path > "rayon::prelude::*"
    };
    let is_header = |it: &Ast| matches!(it.kind, Syntax::InnerAttributeItem | Syntax::Shebang);
    let (anchor, offset) = match (imports.iter().find(sorts_later), imports.last()) {
        (Some(later), _) => (later.0, start_of(later)),
        (None, Some((last, _))) => {
            let next_line = last.span.end + text[last.span.end..].find('\n')? + 1;
            let is_between = next_line <= module.span.end
                && !items.iter().any(|it| it.0.span.range().contains(&(next_line - 1)));
            (*last, if is_between { next_line } else { last.span.end })
        }
        (None, None) => items.iter().find(|it| !is_header(it.0)).map(|it| (it.0, start_of(it)))?,
    };
    // A module written on one line has no line of its own to begin.
    let is_inline = offset <= module.span.start && module.kind != Syntax::SourceFile;
    let offset = if is_inline { module.span.start + 1 } else { offset };
    Some(Import { offset, stands_alone: imports.is_empty(), ..before(anchor) })
}

fn before(node: &Ast) -> Import {
    let line = &node.file_text()[line_start(node.file_text(), node.span.start)..];
    let indentation = line[..line.len() - line.trim_start_matches([' ', '\t']).len()].into();
    Import { offset: node.span.start, indentation, stands_alone: false, may_be_unused: false }
}

/// The first imports from other crates, or else the first imports, up to a blank line.
fn first_paragraph<'i, 'a>(items: &'i [Attributed<'a>]) -> Vec<&'i Attributed<'a>> {
    let is_import = |item: &&Attributed| item.0.kind == Syntax::UseDeclaration;
    let mut imports: Vec<_> =
        items.iter().skip_while(|item| !is_import(item)).take_while(is_import).collect();
    let mut paths = imports.iter().map(|(node, _)| node.field_text("argument"));
    let first = paths.position(|path| !is_own(path) && !is_standard(path));
    imports.drain(..first.unwrap_or(0));
    let ends_paragraph = |pair: &[&Attributed]| {
        let (text, end) = (pair[0].0.file_text(), pair[0].0.span.end);
        text[end..start_of(pair[1]).max(end)].matches('\n').count() > 1
    };
    let last = imports.windows(2).position(ends_paragraph);
    imports.truncate(last.map_or(usize::MAX, |last| last + 1));
    imports
}

fn is_own(path: &str) -> bool {
    ["crate", "self", "super"].iter().any(|own| path.starts_with(own))
}

/// The start of an item's first line, with the comments above it.
fn start_of((node, attributes): &Attributed) -> usize {
    let text = node.file_text();
    let mut start = line_start(text, attributes.first().unwrap_or(node).span.start);
    while text[..start].ends_with('\n') {
        let above = line_start(text, start - 1);
        let line = text[above..start].trim();
        start = match text[..start].rfind("/*").filter(|_| line.ends_with("*/")) {
            Some(comment) if !text[comment..].starts_with("/*!") => line_start(text, comment),
            None if line.starts_with("//") && !line.starts_with("//!") => above,
            _ => break,
        };
    }
    start
}

fn line_start(text: &str, offset: usize) -> usize {
    let after_mark = text.len() - text.trim_start_matches('\u{feff}').len();
    text[..offset].rfind('\n').map_or(after_mark, |at| at + 1)
}
