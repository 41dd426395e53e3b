//! How the program sets rayon's pool up, and whether a fix could do that for it.

use std::sync::Arc;

use looplens_ir::{Habit, Name, PoolHazard, PoolStacks};
use looplens_source::SourceFile;

use super::reach::{Code, called_name};
use crate::rust::syntax::{Ast, ParsedFile, Syntax};

/// The code that may run before `build_global`: what stands before that call, before each call of
/// its function, and so on.
pub fn before_set_up<'a>(code: &Code<'a>) -> Option<(PoolHazard, Vec<&'a Ast>)> {
    let (mut names, mut done, mut earlier) = (vec!["build_global"], 0, Vec::new());
    while let Some(&name) = names.get(done) {
        for call in code.find(&[name], |it| called_name(it) == name) {
            let Some(function) = call.nearest(Syntax::FunctionItem) else { continue };
            let is_code = |it: &&Ast| !it.is_item() && it.span.end <= call.node.span.start;
            let around = call.ancestors.iter().filter(|it| function.span.encloses(it.span));
            earlier.extend(
                around
                    .flat_map(|outer| outer.field("body").or(Some(outer)))
                    .flat_map(Ast::named)
                    .filter(is_code),
            );
            let has_call = |it: &&Ast| it.contains(&[Syntax::CallExpr]);
            call.node.walk(&mut |link| earlier.extend(link.list("arguments").filter(has_call)));
            let caller = function.field_text("name");
            names.extend((!names.contains(&caller)).then_some(caller));
        }
        done += 1;
    }
    (!earlier.is_empty()).then(|| (PoolHazard::LaterSetUp("build_global()".into()), earlier))
}

/// A child has none of the workers.
pub fn fork(code: &Code) -> Option<(Habit, Name)> {
    let forks = |it: &Ast| {
        let is_function = it.callee().is_some_and(|callee| callee.kind != Syntax::FieldExpr);
        is_function && matches!(called_name(it), "fork" | "daemon") || it.text() == "Daemonize"
    };
    let is_own = |it: &Ast| it.kind == Syntax::FunctionItem && it.field_text("name") == "fork";
    let found = code.find(&["fork", "aemon"], forks);
    found.first().filter(|_| code.find(&["fn fork"], is_own).is_empty())?;
    Some((Habit::Forks, found[0].node.summary().into()))
}

pub fn main_of(file: &ParsedFile) -> impl Iterator<Item = &Ast> {
    let items = file.root().named();
    items.filter(|it| it.kind == Syntax::FunctionItem && it.field_text("name") == "main")
}

/// A program that sizes some stack itself may need more than a fix would give. One that sets a pool
/// up must go on doing so.
pub fn stacks(code: &Code, entries: &[&ParsedFile]) -> PoolStacks {
    let [entry] = entries else { return PoolStacks::Usual };
    let bodies = Vec::from_iter(main_of(entry).filter_map(|main| main.field("body")));
    let [body] = bodies[..] else { return PoolStacks::Usual };
    let own_ways = ["stacker", "setrlimit", "RAYON_NUM_THREADS\""];
    let enlarging = format!(".stack_size({} << 20)", PoolStacks::LARGE_MIB);
    let is_enlarged = body.text().contains(&enlarging) && body.text().contains(".build_global()");
    match ["ThreadPoolBuilder", "stack_size"].map(|word| code.count(word)) {
        _ if own_ways.iter().any(|word| code.count(word) > 0) => PoolStacks::Usual,
        [1, 1] if is_enlarged => PoolStacks::Enlarged,
        [0, 0] if !body.has(Syntax::InnerAttributeItem) => {
            let source = SourceFile::new(entry.path(), body.file_text());
            PoolStacks::Enlargeable(Arc::new(source), body.span.start + 1)
        }
        _ => PoolStacks::Usual,
    }
}
