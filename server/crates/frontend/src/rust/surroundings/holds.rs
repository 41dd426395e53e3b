//! The code that runs under a lock, in a one-time initialiser, or while a thread-local is in use.
//!
//! A worker that waits for a parallel loop runs other jobs meanwhile. If one of them wants what the
//! loop's thread holds, neither can go on.

use looplens_ir::{Name, PoolHazard};
use rustc_hash::FxHashSet;

use super::jobs::Jobs;
use super::reach::{Code, Found, called_name, is_among, statics_in};
use crate::rust::syntax::{Ast, Syntax};

/// The methods without arguments that give a guard, in `std`, `parking_lot` and their like.
const LOCKING: &str = "lock try_lock lock_arc blocking_lock read try_read read_arc read_recursive \
    upgradable_read blocking_read write try_write write_arc blocking_write";
/// Those of a `DashMap`.
const LOCKING_ENTRY: &str = "entry get get_mut alter";
const INITIALIZING: &str = "get_or_init get_or_try_init call_once call_once_force";
/// What these give has nothing more to do with their receiver.
const RELEASING: &str = "clone cloned copied len is_empty pop pop_front pop_back remove take \
    contains contains_key to_vec to_string to_owned collect sum count is_ok is_err read_line";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Lock,
    /// That of standard input, output or error.
    Stream,
    Initializer,
    /// An initialiser that any use of its value may start.
    Lazy,
    ThreadLocal,
}

pub struct Hold<'a> {
    kind: Kind,
    pub name: Name,
    /// Where it is taken.
    pub site: &'a Ast,
    /// No use of it can be told from a name.
    is_nameless: bool,
    during: Vec<&'a Ast>,
}

/// Each hazard with the code that it starts from, and the lazy values that are made in parallel.
/// The callers of a library may be jobs.
pub fn judge<'a>(
    code: &Code<'a>,
    jobs: &Jobs<'a>,
    is_library: bool,
) -> (Vec<(PoolHazard, Vec<&'a Ast>)>, Vec<Hold<'a>>) {
    if !is_library && jobs.calls.is_empty() {
        return Default::default();
    }
    let holds = Vec::from_iter([locks, initializers, thread_locals].iter().flat_map(|it| it(code)));
    let in_jobs =
        Vec::from_iter(holds.iter().filter(|it| jobs.code.has(it.site)).map(|it| it.kind));
    let is_print = |it: &Ast| it.macro_name().contains("print") && jobs.code.has(it);
    let jobs_print = !code.find(&["print"], is_print).is_empty();
    let has_other_threads = code.count("spawn") > 0;
    let is_contended = |hold: &&Hold| {
        let is_wanted = in_jobs.contains(&hold.kind) || hold.kind == Kind::Stream && jobs_print;
        let is_shared = !matches!(hold.kind, Kind::ThreadLocal | Kind::Lazy);
        is_library
            || hold.is_nameless
            || jobs.code.has(hold.site)
            || has_other_threads && is_shared && is_wanted
    };
    let contended = holds.iter().filter(is_contended).map(|hold| match hold.kind {
        Kind::ThreadLocal => (PoolHazard::ThreadLocal(hold.name.clone()), hold.during.clone()),
        _ => (PoolHazard::Held(hold.name.clone()), hold.during.clone()),
    });
    let contended = contended.collect();
    let is_parallel = |hold: &Hold<'a>| {
        let during = code.reach(hold.during.clone());
        jobs.calls.iter().any(|call| during.has(call.node))
    };
    let lazy = holds.into_iter().filter(|it| it.kind == Kind::Lazy && !jobs.calls.is_empty());
    (contended, lazy.filter(is_parallel).collect())
}

fn locks<'a>(code: &Code<'a>) -> Vec<Hold<'a>> {
    let (givers, has_dash_map) = (guard_givers(code), code.count("DashMap") > 0);
    let takes_lock = |call: &Ast| {
        let name = called_name(call);
        givers.contains(name)
            || is_among(name, LOCKING) && call.list("arguments").next().is_none()
            || has_dash_map && is_among(name, LOCKING_ENTRY)
    };
    let words = ["lock", "read()", "write()", "read_", "write_", "DashMap"];
    let words = Vec::from_iter(words.into_iter().chain(givers.iter().copied()));
    let hold = |found: Found<'a>| {
        let name = found.node.summary();
        let is_stream = ["stdin", "stdout", "stderr"].iter().any(|it| name.contains(it));
        let kind = if is_stream { Kind::Stream } else { Kind::Lock };
        let during = life_of_guard(&found);
        Hold { kind, name: name.into(), site: found.node, is_nameless: false, during }
    };
    code.find(&words, takes_lock).into_iter().map(hold).collect()
}

/// The program's functions that return a guard, alone or in one of its own types.
fn guard_givers<'a>(code: &Code<'a>) -> FxHashSet<&'a str> {
    let (mut types, mut functions) = (FxHashSet::<&str>::default(), FxHashSet::default());
    loop {
        let is_guard = |part: &Ast| {
            let name = if part.is_identifier() { part.text() } else { "" };
            name.ends_with("Guard")
                || name.starts_with("Std") && name.ends_with("Lock")
                || types.contains(name)
        };
        let has_guard = |item: &Ast| match item.kind {
            Syntax::StructItem | Syntax::EnumItem | Syntax::TypeItem => {
                item.any(&mut |it| is_guard(it))
            }
            Syntax::FunctionItem => item.field("return_type").is_some_and(|ty| {
                let is_hidden = ty.contains(&[Syntax::AbstractType, Syntax::DynamicType]);
                ty.any(&mut |it| is_guard(it))
                    || (is_hidden || ty.text().contains("Self"))
                        && item.any(&mut |it| is_among(called_name(it), "lock read write"))
            }),
            _ => false,
        };
        let words = ["Guard", "Lock", "lock()"].into_iter().chain(types.iter().copied());
        let (found, known) = (code.find(&Vec::from_iter(words), has_guard), types.len());
        for Found { node, .. } in found {
            let names = if node.kind == Syntax::FunctionItem { &mut functions } else { &mut types };
            names.insert(node.field_text("name"));
        }
        if types.len() == known {
            return functions;
        }
    }
}

/// The code that runs while the guard that a call gives may be alive.
fn life_of_guard<'a>(found: &Found<'a>) -> Vec<&'a Ast> {
    let is_statement = |it: &&Ast| {
        matches!(it.kind, Syntax::LetDeclaration | Syntax::ExprStatement) || it.is_item()
    };
    let Some(at) = found.ancestors.iter().rposition(is_statement) else { return Vec::new() };
    let (statement, within) = (found.ancestors[at], &found.ancestors[at + 1..]);
    if statement.is_item() {
        // It is in a function's last expression.
        return found.rest_of_function();
    }
    let is_released = |it: &&Ast| {
        matches!(it.kind, Syntax::BinaryExpr | Syntax::CompoundAssignmentExpr | Syntax::IndexExpr)
            || it.kind == Syntax::UnaryExpr
            || is_among(called_name(it), RELEASING)
    };
    // A `let` that borrows from a temporary keeps it alive.
    let is_borrowed = within.iter().any(|it| it.kind == Syntax::ReferenceExpr);
    let is_stored = |outer: &&Ast| {
        let mut parts = outer.field("right").into_iter().chain(outer.field("arguments"));
        matches!(outer.kind, Syntax::AssignmentExpr | Syntax::CallExpr)
            && parts.any(|part| part.span.encloses(found.node.span))
    };
    match statement.kind {
        _ if within.iter().any(is_released) && !is_borrowed => vec![statement],
        Syntax::LetDeclaration => {
            let ending = format!("drop({});", statement.field_text("pattern"));
            let rest = found.ancestors[at - 1].named().skip_while(|it| it.key() != statement.key());
            rest.take_while(|it| !it.text().ends_with(&ending)).collect()
        }
        _ if within.iter().any(is_stored) && !is_borrowed => found.rest_of_function(),
        _ => vec![statement],
    }
}

fn initializers<'a>(code: &Code<'a>) -> Vec<Hold<'a>> {
    let is_lazy = |call: &Ast| {
        let path = call.callee().map(Ast::segments).unwrap_or_default();
        matches!(path[..], [.., "LazyLock" | "Lazy", "new"]) || call.macro_name() == "lazy_static"
    };
    let is_once = |call: &Ast| is_among(called_name(call), INITIALIZING);
    let hold = |found: Found<'a>| {
        let (site, item) = (found.node, found.nearest(Syntax::StaticItem));
        let named = item.map(|it| it.field_text("name")).or(statics_in(site).first().copied());
        let name = match site.callee().and_then(|callee| callee.field("value")) {
            Some(cell) => cell.summary(),
            None => named.unwrap_or("a lazy value").to_owned(),
        };
        let kind = if is_once(site) { Kind::Initializer } else { Kind::Lazy };
        let is_nameless = kind == Kind::Lazy && named.is_none();
        Hold { kind, name: name.into(), site, is_nameless, during: vec![site] }
    };
    let words = ["Lazy", "lazy_static", "get_or_", "call_once"];
    code.find(&words, |it| is_lazy(it) || is_once(it)).into_iter().map(hold).collect()
}

/// A function may set a thread-local in one statement, and count on it in any later one.
fn thread_locals<'a>(code: &Code<'a>) -> Vec<Hold<'a>> {
    let declarations = code.find(&["thread_local"], |it| it.macro_name() == "thread_local");
    let names = Vec::from_iter(declarations.iter().flat_map(|it| statics_in(it.node)));
    let uses = code.find(&names, |it| it.kind == Syntax::Identifier && names.contains(&it.text()));
    let hold = |found: &Found<'a>| Hold {
        kind: Kind::ThreadLocal,
        name: found.node.text().into(),
        site: found.node,
        is_nameless: false,
        during: found.rest_of_function(),
    };
    uses.iter().filter(|it| it.nearest(Syntax::TokenTree).is_none()).map(hold).collect()
}
