//! Gathers what a rewrite must know about a loop and its surroundings.

use std::rc::Rc;

use looplens_ir::Name;
use looplens_ir::syntax::rust::{Chain, Import, LoopForm, Terminal};

use rustc_hash::FxHashMap;

use super::Lowerer;
use super::body_form::{in_own_code, is_loop};
use super::loops::Opened;
use super::stream::Stream;
use super::uses::Mention;
use crate::rust::items::{Def, ModuleId};
use crate::rust::syntax::Node;
use crate::rust::threads::{Crossing, Marker};

/// The text of a loop.
pub(super) struct Written<'a, 's> {
    pub node: &'a Node,
    pub stream: Option<&'s Rc<Stream<'a>>>,
    pub chain: Result<Chain, Name>,
    pub terminal: Option<Terminal>,
    /// A `for` loop, or the argument of `for_each`.
    pub body: Option<&'a Node>,
}

impl<'a> Lowerer<'a> {
    pub(super) fn form(&self, written: Written<'a, '_>, opened: &Opened) -> LoopForm {
        let (node, function) = (written.node, self.items.functions[self.frame.function].node);
        let mentions = self.pass.mentions[opened.first_mention..].iter();
        let mentions: Vec<&Mention> =
            mentions.filter(|mention| mention.binding.serial <= opened.last_binding).collect();
        let is_inside = |mention: &Mention| node.span.encloses(mention.node.span);
        let inside = mentions.iter().filter(|mention| is_inside(mention));
        let mut uses: Vec<_> = inside.map(|mention| self.describe(mention, function)).collect();
        let mut declarations = FxHashMap::default();
        for (used, mention) in
            uses.iter_mut().zip(mentions.iter().filter(|mention| is_inside(mention)))
        {
            let serial = mention.binding.serial;
            if mentions.iter().any(|other| other.mutates && other.binding.serial == serial) {
                let declaration = declarations
                    .entry(serial)
                    .or_insert_with(|| self.declaration_of(&mention.binding, function, node.span));
                used.declaration.clone_from(declaration);
            }
        }
        let body = written.body.and_then(|body| self.body_form(body, &mut uses));
        let (crossing, culprit) = self.crossing(&mentions, written.stream);
        let through_closure =
            mentions.iter().find(|mention| mention.mutates && !is_inside(mention));
        let obstacle = match &crossing {
            Crossing::Forbidden(why) => Some(format!("{culprit} cannot cross threads: {why}")),
            _ => through_closure.map(|mention| {
                format!("a closure that it calls changes {}", mention.node.summary())
            }),
        };
        let mut taken_names = Vec::new();
        function
            .walk(&mut |part| taken_names.extend((part.kind == "identifier").then(|| part.text())));
        taken_names.sort_unstable();
        taken_names.dedup();
        let is_guard = |binding: &&Rc<super::pattern::Binding<'a>>| {
            self.items.is_marked(&self.type_of(&binding.value), "guard")
        };
        let parent = function.ancestors_of(node).pop();
        LoopForm {
            whole: node.span,
            chain: written.chain,
            terminal: written.terminal,
            body,
            uses,
            obstacle: self
                .surrounding_obstacle(function, node)
                .map(Name::from)
                .or(obstacle.map(Name::from)),
            doubt: (crossing == Crossing::Unseen).then(|| culprit.into()),
            held_guard: self
                .frame
                .bindings
                .iter()
                .find(is_guard)
                .map(|binding| binding.name.text().into()),
            import: self.import(),
            taken_names: taken_names.into_iter().map(Name::from).collect(),
            has_multiline_string: node.any(&mut |part| {
                part.kind.ends_with("string_literal") && part.text().contains('\n')
            }),
            is_statement: parent
                .is_some_and(|parent| matches!(parent.kind, "expression_statement" | "block")),
            splits_captures: self.edition >= 2021,
        }
    }

    fn surrounding_obstacle(&self, function: &Node, node: &Node) -> Option<&'static str> {
        // With the only `push` switched off, nothing would tell the type of a thread's own Vec.
        let is_switched = |(statement, attributes): (&Node, Vec<&Node>)| {
            statement.text().contains(".push(")
                && attributes.iter().any(|it| it.text().starts_with("cfg"))
        };
        if node.any(&mut |it| it.kind == "block" && it.attributed().into_iter().any(is_switched)) {
            return Some("a `cfg` attribute decides whether it pushes");
        }
        let root = self.items.modules[self.items.modules[self.frame.scope.module].root].node?;
        let is_no_std =
            |item: &Node| item.kind == "inner_attribute_item" && item.text().contains("no_std");
        if function.has_modifier("const")
            || function.ancestors_of(node).iter().any(|outer| outer.kind == "const_block")
        {
            Some("it is const code, which cannot start threads")
        } else if root.named().any(is_no_std) {
            Some("the crate is no_std, and rayon needs std")
        } else if self.edition < 2018 {
            Some("the crate is of the 2015 edition: run `cargo fix --edition` first")
        } else if has_exit(node) {
            Some("a jump out of the loop never runs, but a closure cannot hold it. Remove it")
        } else if self.pass.static_muts.iter().any(|span| node.span.encloses(*span)) {
            Some("it uses a static mut, which the compiler cannot check between threads")
        } else {
            None
        }
    }

    /// The worst that is known about what the threads would share or hand over, and what that is.
    fn crossing(
        &self,
        mentions: &[&Mention<'a>],
        stream: Option<&Rc<Stream<'a>>>,
    ) -> (Crossing, String) {
        let mut worst = (Crossing::Allowed, String::new());
        let mut check = |ty, marker, what: &dyn Fn() -> String| {
            let crossing = self.items.crossing(&self.inference.resolve(&ty), marker);
            if crossing > worst.0 {
                worst = (crossing, what());
            }
        };
        for mention in mentions {
            let name = || mention.node.summary();
            match mention.mutates {
                true => check(mention.ty.clone(), Marker::Send, &name),
                false => check(
                    mention.captured.clone().unwrap_or(mention.ty.clone()),
                    Marker::Sync,
                    &name,
                ),
            }
        }
        stream.inspect(|stream| {
            stream.any(&mut |stage| {
                check(stage.item.clone(), Marker::Send, &|| "an item".into());
                for part in &stage.beside {
                    check(part.clone(), Marker::Send, &|| "an entry of the map".into());
                }
                false
            });
        });
        worst
    }

    fn sees_prelude(&self, module: ModuleId, depth: usize) -> bool {
        let scope = &self.items.modules[module];
        let through_glob =
            scope.globs.iter().any(|glob| match self.items.resolve(module, glob).first() {
                Some(Def::Foreign(path)) => path == "rayon::prelude",
                Some(Def::Module(other)) => {
                    glob == &["super"] && depth < 8 && self.sees_prelude(*other, depth + 1)
                }
                _ => false,
            });
        through_glob
            || scope.parent.is_some_and(|parent| scope.is_block && self.sees_prelude(parent, depth))
    }

    fn import(&self) -> Option<Import> {
        let module = self.frame.scope.module;
        let items = self.items.modules[self.items.enclosing(module)].node?;
        (!self.sees_prelude(module, 0)).then(|| import_place(items)).flatten()
    }
}

/// A `for` loop has a `break`, a `return` or the `continue` of an outer loop.
fn has_exit(repeated: &Node) -> bool {
    let Some(body) = repeated.field("body").filter(|_| repeated.kind == "for_expression") else {
        return false;
    };
    let leaves = |jump: &&Node| {
        let label = jump.child("label").map(Node::text);
        let is_target = |outer: &Node| match label {
            Some(_) => outer.child("label").map(Node::text) == label,
            None => is_loop(outer),
        };
        let is_own_continue = jump.kind == "continue_expression" && is_target(repeated);
        !is_own_continue && !body.ancestors_of(jump).into_iter().any(is_target)
    };
    let jumps = ["break_expression", "continue_expression"].map(|kind| in_own_code(body, kind));
    jumps.concat().iter().any(leaves) || !in_own_code(body, "return_expression").is_empty()
}

/// Among the first run of imports where rustfmt would sort it, or else before the first item.
fn import_place(module: &Node) -> Option<Import> {
    let text = module.file_text();
    let line_start = |offset: usize| {
        text[..offset]
            .rfind('\n')
            .map_or(text.len() - text.trim_start_matches('\u{feff}').len(), |at| at + 1)
    };
    let items = module.attributed();
    let start_of = |(node, attributes): &(&Node, Vec<&Node>)| {
        let mut start = line_start(attributes.first().unwrap_or(node).span.start);
        while let Some(above) =
            start.checked_sub(1).filter(|end| text.as_bytes()[*end] == b'\n').map(line_start)
        {
            let line = text[above..start].trim();
            start = match text[..start].rfind("/*").filter(|_| line.ends_with("*/")) {
                Some(comment) if !text[comment..].starts_with("/*!") => line_start(comment),
                None if line.starts_with("//") && !line.starts_with("//!") => above,
                _ => break,
            };
        }
        start
    };
    let is_import = |item: &&(&Node, Vec<&Node>)| item.0.kind == "use_declaration";
    let mut imports: Vec<_> =
        items.iter().skip_while(|item| !is_import(item)).take_while(is_import).collect();
    let is_own = |path: &str| ["crate", "self", "super"].iter().any(|own| path.starts_with(own));
    // Imports from other crates, if they have a paragraph of their own, are the place for it.
    let is_external = |item: &&(&Node, Vec<&Node>)| {
        let path = item.0.field_text("argument");
        !is_own(path) && !crate::rust::resolve::is_standard(path)
    };
    if let Some(first) = imports.iter().position(is_external) {
        imports.drain(..first);
    }
    let ends_paragraph = |pair: &[&(&Node, Vec<&Node>)]| {
        text[pair[0].0.span.end..start_of(pair[1]).max(pair[0].0.span.end)].matches('\n').count()
            > 1
    };
    imports
        .truncate(imports.windows(2).position(ends_paragraph).map_or(usize::MAX, |last| last + 1));
    let sorts_later = |item: &&&(&Node, Vec<&Node>)| {
        let path = item.0.field_text("argument");
        !is_own(path) && path > "rayon::prelude::*"
    };
    let (anchor, offset) = match (imports.iter().find(sorts_later), imports.last()) {
        (Some(later), _) => (later.0, start_of(later)),
        (None, Some(last)) => (last.0, last.0.span.end + text[last.0.span.end..].find('\n')? + 1),
        (None, None) => {
            let first = items
                .iter()
                .find(|item| !matches!(item.0.kind, "inner_attribute_item" | "shebang"))?;
            (first.0, start_of(first))
        }
    };
    let line = &text[line_start(anchor.span.start)..];
    let indentation = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
    // A module written on one line has no line of its own to begin.
    let offset = if offset <= module.span.start && module.kind != "source_file" {
        module.span.start + 1
    } else {
        offset
    };
    Some(Import { offset, indentation: indentation.into(), stands_alone: imports.is_empty() })
}
