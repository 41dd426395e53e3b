//! Each test marks a path, a type or a method in a function with «», and states what it means.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use looplens_source::{SourceFile, Span};

use super::{
    AutoTrait, CallShape, Def, FileLoader, FnId, InferKind, Inference, ItemIndex, ModuleTree,
    Provider, Ty, TyKind, TypeResolver,
};
use crate::rust::syntax::{Ast, ParsedFile, Syntax, parameters};

/// The files beside `lib.rs`.
struct Siblings;

impl FileLoader for Siblings {
    fn load(&self, path: &Path) -> Option<Arc<ParsedFile>> {
        let text: &[u8] = match path.to_str()? {
            "shapes.rs" => b"pub mod round; pub fn area() {}",
            "shapes/round.rs" => b"pub struct Circle;",
            "latin.rs" => b"pub fn area() {}\n// caf\xE9",
            _ => return None,
        };
        Some(Arc::new(ParsedFile::new(&SourceFile::new(path, text))))
    }

    fn expect(&self, _: Vec<PathBuf>) {}
}

fn load(source: &str) -> ModuleTree {
    let root = ParsedFile::new(&SourceFile::new("lib.rs", source));
    assert_eq!(root.first_error(), None);
    ModuleTree::load(Arc::new(root), &Siblings)
}

/// A marked type must be that of the first parameter, which is also the receiver of a marked
/// method.
#[track_caller]
fn check(source: &str, expected: &str) {
    let span = Span::new(source.find('«').unwrap(), source.find('»').unwrap() - '«'.len_utf8());
    let tree = load(&source.replace(['«', '»'], ""));
    let items = &ItemIndex::new(&tree, &[], 2021);
    let types = &TypeResolver::new(items);
    let mut own = items.functions().filter(|(_, it)| items.is_written_in(it, 1));
    let (id, function) = own.find(|(_, it)| it.node.span.encloses(span)).unwrap();
    let mut marked = None;
    function.node.walk(&mut |node| marked = marked.or((node.span == span).then_some(node)));
    let (marked, first) = (marked.unwrap(), parameters(function.node).next());
    let first_type = || types.parameter_type(first.unwrap(), &types.abstract_scope(function));
    let meaning = if first.is_some_and(|it| it.span.encloses(span)) {
        let safety = types.thread_safety(&first_type(), AutoTrait::Sync);
        format!("{}, {safety:?}", spell(items, &first_type()))
    } else if marked.kind == Syntax::FieldIdentifier {
        method(items, types, id, first_type(), marked)
    } else {
        let defs = items.resolve(items.body_module(id), &marked.segments());
        Vec::from_iter(defs.iter().map(|def| describe(items, def))).join(" or ")
    };
    assert_eq!(meaning, expected);
}

fn method(
    items: &ItemIndex,
    types: &TypeResolver,
    caller: FnId,
    receiver: Ty,
    name: &Ast,
) -> String {
    let call = CallShape {
        name: name.text(),
        arguments: &[],
        inference: &Inference::default(),
        provider: Provider::Any,
        caller,
        is_inlined: false,
    };
    let found = match types.find_method(receiver, call) {
        Ok(Some(found)) => found,
        Ok(None) => return String::new(),
        Err(_) => return "ambiguous".into(),
    };
    let names = Vec::from_iter(
        found.functions.iter().map(|id| items.qualified_name(&items[*id], name.text())),
    );
    format!("{}{}", "*".repeat(found.derefs), names.join(" or "))
}

fn describe(items: &ItemIndex, def: &Def) -> String {
    let item = match def {
        Def::Adt(id) => &items[*id],
        Def::Trait(id) => &items[*id],
        Def::Function(id) => &items[*id],
        Def::Named(id) => &items[*id],
        Def::Variant(id, index) => return format!("variant {index} of {}", items[*id].name()),
        Def::Foreign(path) => return format!("foreign {path}"),
        Def::Module(_) | Def::Unseen => return format!("{def:?}"),
    };
    let file = items.files()[items.file_of(item.module) as usize].display();
    match item.is_model {
        true => format!("model {}", item.name()),
        false => format!("{} at {file}:{}", item.name(), item.node.line),
    }
}

fn spell(items: &ItemIndex, ty: &Ty) -> String {
    let args = Vec::from_iter(ty.args.iter().map(|arg| spell(items, arg))).join(", ");
    match &ty.kind {
        TyKind::Int(name) | TyKind::Float(name) => name.to_string(),
        TyKind::Ref(false) => format!("&{args}"),
        TyKind::Array(Some(length)) => format!("[{args}; {length}]"),
        TyKind::Adt(id) if args.is_empty() => items[*id].name().to_owned(),
        TyKind::Adt(id) => format!("{}<{args}>", items[*id].name()),
        TyKind::Abstract(bounds) => {
            let own = bounds.traits.iter().map(|id| items[*id].name());
            format!(
                "some {:?}",
                BTreeSet::from_iter(own.chain(bounds.names.iter().map(|it| &**it)))
            )
        }
        TyKind::Infer(_, kind) => format!("some {kind:?}"),
        other => format!("{other:?}"),
    }
}

#[test]
fn a_path_leads_through_files_and_renaming_imports() {
    check("mod shapes; fn f() { «shapes::area»(); }", "area at shapes.rs:1");
    check(
        "mod shapes; use shapes::{round::Circle as Disc}; fn f() { «Disc»; }",
        "Circle at shapes/round.rs:1",
    );
    check("fn g() {}\nmod a { mod b { fn f() { «super::super::g»(); } } }", "g at lib.rs:1");
}

#[test]
fn an_inner_name_hides_a_glob_and_an_outer_one() {
    check("mod a { pub fn g() {} }\nuse a::*; fn g() {} fn f() { «g»(); }", "g at lib.rs:2");
    check("fn g() {}\nfn f() { fn g() {} «g»(); }", "g at lib.rs:2");
}

#[test]
fn a_model_is_reached_only_by_the_librarys_paths() {
    check("use std::collections::HashMap as Map; fn f() { «Map»; }", "model HashMap");
    check("fn f() { «None»; }", "variant 0 of Option");
    check("struct Vec; fn f() { «Vec»; }", "Vec at lib.rs:1");
    check("use hashbrown::HashMap; fn f() { «HashMap»; }", "foreign hashbrown::HashMap");
    check("fn f() { «HashMap»; }", "");
}

#[test]
fn a_name_under_cfg_has_all_its_definitions() {
    check(
        "#[cfg(unix)] fn g() {}\n#[cfg(windows)] fn g() {} fn f() { «g»(); }",
        "g at lib.rs:1 or g at lib.rs:2",
    );
    check(
        "#[cfg(a)] type Real = f32; #[cfg(b)] type Real = f64; fn f(x: «Real») {}",
        "some Float, Safe",
    );
    check("#[cfg(a)] type T = u8; #[cfg(b)] type T = f64; fn f(x: «T») {}", "Unknown, Unknown");
}

#[test]
fn circular_imports_and_aliases_mean_nothing() {
    check("mod a { pub use super::b::*; } mod b { pub use super::a::*; } fn f() { «a::g»; }", "");
    check("type A = B; type B = A; fn f(x: «A») {}", "Unknown, Unknown");
}

#[test]
fn a_macro_call_defines_its_items() {
    check(
        "macro_rules! make { ($name:ident) => { struct $name; } }\nmake!(P); fn f() { «P»; }",
        "P at lib.rs:2",
    );
}

#[test]
fn a_macro_that_cannot_be_expanded_may_hide_a_function() {
    check(
        "mod a { pub fn g() {} } use a::*; other::wrap! { fn g() {} } fn f() { «g»(); }",
        "Unseen",
    );
}

#[test]
fn a_file_that_is_not_utf8_may_define_anything() {
    check("mod latin; fn f() { «latin::area»(); }", "Unseen");
    check("mod latin; use latin::*; fn f() { «drop»(1); }", "Unseen");
    assert_eq!(load("mod latin; mod shapes;").invalid_files(), [(Path::new("latin.rs"), 2)]);
}

#[test]
fn aliases_and_associated_types_are_expanded() {
    check("type Rows<T> = Vec<[T; 3]>; fn f(x: «&Rows<f32>») {}", "&Vec<[f32; 3]>, Safe");
    check("struct S; impl Step for S { type Out = u8; fn f(x: «Self::Out») {} }", "u8, Safe");
}

#[test]
fn a_generic_parameter_has_its_bounds_and_their_supertraits() {
    check(
        "trait Shape: Sync {} fn f<T>(x: «T») where T: Shape {}",
        r#"some {"Shape", "Sync"}, Safe"#,
    );
}

#[test]
fn a_type_is_sync_only_if_all_that_it_holds_is() {
    check(
        "use std::cell::Cell; struct S { hits: Vec<Cell<u32>> } fn f(x: «S») {}",
        "S, Violated(\"Cell is not Sync\")",
    );
    check(
        "use std::{cell::Cell, sync::Mutex}; fn f(x: «Mutex<Cell<u8>>») {}",
        "Mutex<Cell<u8>>, Safe",
    );
    check("struct S(*mut u8); unsafe impl Sync for S {} fn f(x: «S») {}", "S, Safe");
    check("struct S(other::Grid); fn f(x: «S») {}", "S, Unknown");
}

#[test]
fn a_method_is_found_behind_references_and_pointers() {
    check("fn f(v: &Box<Vec<f64>>) { v.«first»(); }", "***[T]::first");
    check("fn f(v: &Vec<f64>) { v.«shuffle»(); }", "");
}

#[test]
fn an_inherent_method_comes_before_a_traits_and_that_before_its_default() {
    let source = "struct S; trait Run { fn go(&self) {} } fn f(s: S) { s.«go»(); }";
    check(&format!("{source} impl Run for S {{}}"), "Run::go");
    check(&format!("{source} impl Run for S {{ fn go(&self) {{}} }}"), "S::go");
    check(&format!("{source} impl Run for S {{}} impl S {{ fn go(&self) {{}} }}"), "S::go");
    check(source, "");
}

#[test]
fn a_trait_object_may_run_any_implementation() {
    check(
        "trait Run { fn go(&self); } struct A; struct B; fn f(x: &dyn Run) { x.«go»(); }
         impl Run for A { fn go(&self) {} } impl Run for B { fn go(&self) {} }",
        "*A::go or B::go",
    );
}

#[test]
fn inference_goes_on_while_it_learns() {
    let mut inference = Inference::default();
    let variable = inference.variable(1, InferKind::Any);
    inference.unify(&variable.clone().reference(false), &Ty::usize().reference(false));
    assert_eq!(inference.resolve(&variable), Ty::usize());
    assert!(inference.next_pass());
    assert!(!inference.next_pass());
}

#[test]
fn inference_refuses_a_type_that_holds_itself_or_is_of_another_kind() {
    let mut inference = Inference::default();
    let (any, int) = (inference.variable(1, InferKind::Any), inference.variable(2, InferKind::Int));
    inference.unify(&any, &any.clone().reference(false));
    inference.unify(&int, &TyKind::Float("f64").into());
    assert_eq!([inference.resolve(&any), inference.resolve(&int)], [any, int]);
}
