//! What is refused because a name may not mean what it seems to, each beside a twin that is not.

use super::{check_refusals, printed};

#[track_caller]
fn check_calls(source: &str, callee: &str, is_called: bool) {
    let lines = printed(source);
    assert_eq!(lines.iter().any(|it| it.contains(callee)), is_called, "{}", lines.join("\n"));
}

#[test]
fn a_part_that_nothing_reads_makes_its_construct_opaque() {
    for (body, refusal) in [
        ("let t = (#[cfg(a)] 1, 2);", "depends on the cfg of line 1"),
        ("Some(#[cfg_attr(a, cfg(b))] 1);", "depends on the cfg of line 1"),
        ("vec![#[cfg(a)] 1];", "depends on the cfg of line 1"),
        ("{ #![cfg(a)] }", "depends on the cfg of line 1"),
        ("let pair!(a, b) = (1, 2);", "uses pair!(a, b) on line 1"),
        ("match 1 { digit!() => {} _ => {} }", "uses digit!() on line 1"),
        ("let g = async || 1;", "uses async on line 1"),
        ("#[other::unroll] {}", "is code that #[other::unroll] may rewrite"),
    ] {
        check_refusals(&format!("fn f() {{ {body} }}"), &[refusal]);
    }
    check_refusals("fn f() { #[allow(unused)] let t = [#[cfg_attr(a, rustfmt::skip)] 1]; }", &[]);
    check_refusals(
        "fn g(#[cfg(a)] x: u8, #[cfg(b)] y: u8) {} fn f() { g(1, 2); }",
        &["calls g(), whose signature has #[cfg(a)]"],
    );
}

#[test]
fn an_attribute_macro_hides_all_that_it_covers() {
    let refusal = ["calls g(), to which #[other::traced] may add code"];
    for source in [
        "ATTRIBUTE fn g() {} fn f() { g(); }",
        "ATTRIBUTE mod m { pub fn g() {} } fn f() { m::g(); }",
        "struct S; ATTRIBUTE impl S { fn g() {} } fn f() { S::g(); }",
    ] {
        check_refusals(&source.replace("ATTRIBUTE", "#[other::traced]"), &refusal);
        check_refusals(&source.replace("ATTRIBUTE", "#[cfg_attr(a, other::traced)]"), &refusal);
        check_refusals(&source.replace("ATTRIBUTE", "#[cfg(a)] #[allow(unused)]"), &[]);
    }
    check_refusals(
        "use other::test; #[test] fn g() {} fn f() { g(); }",
        &["calls g(), to which #[test] may add code"],
    );
}

#[test]
fn a_loop_is_judged_only_under_an_attribute_that_keeps_its_text() {
    let source = "ATTRIBUTE fn f() { fn g() {} for _ in 0..9 { g() } }";
    for attribute in
        ["#[test]", "#[tokio::main]", "use tracing::instrument; #[instrument(skip_all)]"]
    {
        check_refusals(&source.replace("ATTRIBUTE", attribute), &[]);
    }
    check_refusals(
        &source.replace("ATTRIBUTE", "#[other::main]"),
        &[
            "is code that #[other::main] may rewrite",
            "calls g(), to which #[other::main] may add code",
        ],
    );
}

#[test]
fn only_an_unknown_derive_may_implement_drop() {
    let source = "DERIVE struct D; fn f() { let d = D; }";
    for derive in [
        "use std::fmt::Debug; #[derive(Clone, Debug, std::hash::Hash)]",
        "use serde::Serialize; #[derive(Serialize)] #[serde(transparent)]",
        "#[macro_use] extern crate serde_derive; #[cfg_attr(a, derive(Deserialize))]",
        "#[derive(thiserror::Error)] #[error(\"no\")]",
    ] {
        check_refusals(&source.replace("DERIVE", derive), &[]);
    }
    check_refusals(
        &source.replace("DERIVE", "use other::Clone; #[derive(Clone)]"),
        &["drops a D, for which #[derive(Clone)] may implement Drop"],
    );
    check_refusals(
        &source.replace("DERIVE", "other::guard!(D);"),
        &["drops a D, for which other::guard! may implement Drop"],
    );
}

#[test]
fn a_standard_macro_is_known_by_its_path() {
    for (source, name) in [
        ("fn f() { other::line!(); }", "other::line"),
        ("use other::line; fn f() { line!(); }", "line"),
        ("use other::noisy as line; fn f() { line!(); }", "line"),
        ("#[macro_use] extern crate other; fn f() { line!(); }", "line"),
        ("mod std { pub use other::line; } fn f() { std::line!(); }", "std::line"),
        ("macro_rules! noisy { () => {} } use noisy as line; fn f() { line!(); }", "line"),
        ("use other::info; fn f() { info!(\"\"); }", "info"),
    ] {
        check_refusals(source, &[&format!("uses the macro {name}!")]);
    }
    for source in [
        "fn f() { ::core::line!(); std::matches!(1, 1 | 2); }",
        "use std::{fmt::format, vec as list}; fn f() { list![format!(\"\")]; }",
        "#[macro_use(noisy)] extern crate other; fn f() { line!(); }",
        "#[macro_use] extern crate log; fn f() { line!(); info!(\"\"); }",
    ] {
        check_refusals(source, &[]);
    }
}

#[test]
fn an_unknown_glob_may_hide_the_prelude_and_outer_names() {
    check_refusals(
        "use other::*; fn f() { drop(1); }",
        &["calls drop, which may be another crate's or a macro's"],
    );
    check_refusals(
        "fn g() {} fn f() { use other::*; g(); }",
        &["calls g, which may be another crate's or a macro's"],
    );
    check_refusals("use other::*; fn g() {} fn f() { g(); }", &[]);
    check_refusals("use rand::prelude::*; fn f() { drop(1); }", &[]);
}

#[test]
fn a_glob_imports_no_private_item() {
    let source = "mod m { VISIBILITY fn g() {} } use m::*; use other::*; fn f() { g(); }";
    check_refusals(&source.replace("VISIBILITY", ""), &["if g() has no side effects"]);
    check_refusals(&source.replace("VISIBILITY", "pub"), &[]);
}

#[test]
fn a_module_at_the_root_hides_a_crate_only_there() {
    let noise = "mod noise { pub fn at() {} }";
    check_refusals(&format!("{noise} fn f() {{ noise::at(); }}"), &[]);
    check_refusals(
        &format!("{noise} fn f() {{ ::noise::at(); }}"),
        &["if ::noise::at() has no side effects"],
    );
    check_refusals(
        &format!("{noise} mod m {{ fn f() {{ noise::at(); }} }}"),
        &["if noise::at() has no side effects"],
    );
}

#[test]
fn a_method_that_some_builds_lack_hides_no_other() {
    let source = "struct S; trait Run { fn go(&self) {} } impl Run for S {}
        CFG mod m { impl super::S { pub fn go(&self) {} } } fn f(s: S) { s.go(); }";
    check_calls(&source.replace("CFG", "#[cfg(a)]"), "if unknown", true);
    check_calls(&source.replace("CFG", ""), "if unknown", false);
}

#[test]
fn a_blanket_method_that_may_come_sooner_is_ambiguous() {
    let source = "trait Ends { fn first(&self) {} } impl<T: Clone> Ends for T {}";
    check_refusals(
        &format!("{source} fn f(v: Vec<u8>) {{ v.first(); }}"),
        &["calls first(), which more than one impl may supply"],
    );
    check_refusals(&format!("mod m {{ {source} }} fn f(v: Vec<u8>) {{ v.first(); }}"), &[]);
}

#[test]
fn the_library_calls_back_the_traits_of_keys_and_of_fields() {
    let key = "use std::collections::*; struct K; impl std::hash::Hash for K { fn hash(&self) {} }";
    check_calls(&format!("{key} fn f(m: &HashMap<K, u8>, k: &K) {{ m[k]; }}"), "K::hash", true);
    let collects =
        format!("{key} fn f(v: Vec<K>) {{ let all: TYPE<K> = v.into_iter().collect(); }}");
    check_calls(&collects.replace("TYPE", "HashSet"), "K::hash", true);
    check_calls(&collects.replace("TYPE", "Vec"), "K::hash", false);
    check_refusals(
        "#[derive(Clone)] struct S(other::Grid); fn f(s: &S) { s.clone(); }",
        &["if Clone for other::Grid has no side effects"],
    );
}

#[test]
fn the_crates_own_allocator_runs_where_memory_is_taken() {
    let allocator = "struct A; unsafe impl std::alloc::GlobalAlloc for A {}";
    check_refusals(
        &format!("{allocator} fn f(v: &mut Vec<u8>) {{ v.push(1); }}"),
        &["may allocate, which runs the crate's own GlobalAlloc"],
    );
    check_refusals(&format!("{allocator} fn f(v: &[f64]) {{ v[0].sqrt(); v.first(); }}"), &[]);
}

#[test]
fn a_type_that_cannot_be_inferred_may_be_any_of_the_crates() {
    let error = "struct E; impl From<u8> for E { fn from(_: u8) -> E { E } }";
    let tries = format!("{error} fn f(r: Result<u8, u8>) -> TYPE<u8> {{ Ok(r?) }}");
    check_calls(&tries.replace("TYPE", "other::Result"), "E::from", true);
    check_calls(&tries.replace("TYPE", "std::io::Result"), "E::from", false);
    let takes = "fn f(v: &mut Vec<made!()>) { v.pop(); }";
    check_refusals(takes, &[]);
    check_refusals(
        &format!("struct D; impl Drop for D {{}} {takes}"),
        &["if Drop for a type that cannot be inferred has no side effects"],
    );
}
