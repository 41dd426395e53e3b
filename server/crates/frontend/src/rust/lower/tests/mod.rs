//! Each test gives a crate's text, and states the IR of its function `f` or a part of that.

mod identity;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use looplens_ir::{FunctionId, Printer, Unit};
use looplens_source::SourceFile;

use crate::rust::{Crate, FileLoader, ModuleTree, ParsedFile};

/// Each `mod name;` is a file that is not UTF-8.
struct Latin1;

impl FileLoader for Latin1 {
    fn load(&self, path: &Path) -> Option<Arc<ParsedFile>> {
        Some(Arc::new(ParsedFile::new(&SourceFile::new(path, b"// caf\xE9"))))
    }

    fn expect(&self, _: Vec<PathBuf>) {}
}

fn lower(source: impl Into<Vec<u8>>) -> Unit {
    let root = Arc::new(ParsedFile::new(&SourceFile::new("lib.rs", source)));
    let code = Crate {
        denies_unused: false,
        programs: Vec::new(),
        tree: ModuleTree::load(root, &Latin1),
        dependencies: vec![],
        edition: 2021,
        rayon_name: "rayon".into(),
    };
    let (unit, _) = code.lower(Path::new("lib.rs")).unwrap();
    assert_eq!(looplens_ir::verify(&unit), Ok(()));
    unit
}

/// The lines of `f`'s body.
fn printed(source: &str) -> Vec<String> {
    let unit = lower(source);
    let id = unit.functions.iter().position(|function| &*function.name == "f").unwrap();
    let body = unit.function(FunctionId(id as u32)).body.as_ref().unwrap();
    Printer::new(&unit).statements(body).lines().map(|line| line.trim().to_owned()).collect()
}

/// A line `...` stands for any number of lines. Indentation is ignored.
#[track_caller]
fn check(source: &str, expected: &str) {
    fn fits(lines: &[String], pattern: &[&str]) -> bool {
        match pattern.split_first() {
            Some((&"...", rest)) => (0..=lines.len()).any(|skip| fits(&lines[skip..], rest)),
            Some((first, rest)) => {
                lines.first().is_some_and(|it| it == first) && fits(&lines[1..], rest)
            }
            None => lines.is_empty(),
        }
    }
    let (lines, pattern) = (printed(source), Vec::from_iter(expected.lines().map(str::trim)));
    assert!(fits(&lines, &pattern), "lowered to:\n{}", lines.join("\n"));
}

/// States all that is opaque or assumed in `f`, without the variables that it names.
#[track_caller]
fn check_refusals(source: &str, expected: &[&str]) {
    let refusals = printed(source).into_iter().filter_map(|line| match line.split_once(": ")? {
        (head, what) if head.starts_with("opaque") => Some(what.to_owned()),
        ("assumes", what) => Some(format!("if {what}")),
        _ => None,
    });
    let mut refusals = Vec::from_iter(refusals);
    refusals.dedup();
    assert_eq!(refusals, expected);
}

#[test]
fn a_range_is_the_counter_and_its_bound_spares_the_index_check() {
    check(
        "fn f(a: &mut [f64]) { for i in 0..a.len() { a[i] = 0.0; } }",
        "loop 'L0 {
           setup {
             let %0: u64
             %0 = 0
           }
           counter %0 < a.len(), step 1
           let i: u64
           i = %0
           observe i
           *(a + i) = 0.0
         }
         return",
    );
    check(
        "fn f(a: &mut [f64], n: usize) { for i in 0..n { a[i] = 0.0; } }",
        "...
         may panic: a[i]
         ...",
    );
}

#[test]
fn an_iterator_chain_is_one_loop_over_positions() {
    check(
        "fn f(a: &[f64], b: &[f64]) -> f64 { a.iter().zip(b).map(|(x, y)| x * y).sum() }",
        "let %0: f64
         %0 = unknown<f64>()
         loop 'L0 {
           setup {
             let %1: i64
             %1 = 0
           }
           counter %1 < a.len() min b.len(), step 1
           accumulate(+) %0, *(a + %1) * *(b + %1)
         }
         return unknown<f64>(%0)",
    );
}

#[test]
fn skip_moves_the_position() {
    check(
        "fn f(a: &mut [u8]) { for x in a.iter_mut().skip(2) { *x = 1; } }",
        "...
           counter %0 < a.len() - 2, step 1
           *(a + (2 + %0)) = 1
         }
         return",
    );
}

#[test]
fn a_filter_goes_on_with_the_loop_and_makes_positions_a_carried_count() {
    check(
        "fn f(a: &[u8]) { for _ in a.iter().filter(|x| **x > 0).enumerate() {} }",
        "...
         if !(*(a + %1) > 0) {
           continue 'L0
         }
         %0 = unknown<u64>(%0)
         ...",
    );
}

#[test]
fn a_fold_assigns_to_its_state() {
    check(
        "fn f(a: &[f64]) -> f64 { a.iter().fold(0.0, |best, x| best.max(*x)) }",
        "let best: f64
         best = 0.0
         ...
           best = best max *(a + %0)
         }
         return unknown<f64>(best)",
    );
}

#[test]
fn a_search_may_stop_early() {
    check(
        "fn f(a: &[u8]) -> bool { a.iter().any(|x| *x == 0) }",
        "...
           evaluate *(a + %1) == 0
           short-circuit 'L0
         }
         ...",
    );
}

#[test]
fn a_parallel_iterator_is_a_parallel_loop() {
    check(
        "fn f(a: &mut [u8]) { a.par_iter_mut().for_each(|x| *x = 1); }",
        "...
         parallel region
         parallel loop 'L0 {
         ...",
    );
}

#[test]
fn a_while_loop_is_counted_unless_a_continue_can_pass_its_step() {
    let source = "fn f(n: usize, c: bool) { let mut i = 0; while i < n { BODY i += 1; } }";
    check(&source.replace("BODY", ""), "...\ncounter i < n, step 1\n...");
    check(
        &source.replace("BODY", "if c { continue; }"),
        "...
         test {
           if !(i < n) {
             break 'L0
           }
         }
         ...",
    );
}

#[test]
fn a_closure_is_inlined_with_the_variables_that_it_saw() {
    check(
        "fn f(k: f64, y: f64) -> f64 { let scale = |x: f64| x * k; let k = 0.0; scale(y) }",
        "let k: f64
         k = 0.0
         let x: f64
         x = y
         return x * k#2",
    );
}

#[test]
fn a_reference_in_an_immutable_binding_is_followed() {
    check(
        "struct P { x: u8 } fn f(p: &mut P) { let r = &mut p.x; *r = 1; }",
        "(*p).x = 1
         return",
    );
}

#[test]
fn a_reference_that_is_no_longer_followed_has_changed_its_source() {
    check(
        "struct P { x: u8 } fn f(p: &mut P) { let mut r = &mut p.x; }",
        "(*p).x = unknown<u8>((*p).x)
         ...",
    );
}

#[test]
fn a_later_statement_gives_an_earlier_variable_its_type() {
    check(
        "fn f(n: u16) { let mut total = 0; total = n; }",
        "let total: u16
         total = 0
         total = n
         return",
    );
}

#[test]
fn a_plain_function_is_called_and_an_accessor_is_inlined() {
    check(
        "fn g(a: &[u8], n: u8) -> u8 { n } fn f(a: &[u8]) -> u8 { g(a, 2) }",
        "let %0: u8
         %0 = call g(a, a.len(), 2)
         return %0",
    );
    check(
        "struct P { x: u8 } impl P { fn x(&mut self) -> &mut u8 { &mut self.x } }
         fn f(p: &mut P) { *p.x() = 1; }",
        "(*p).x = 1
         return",
    );
}

#[test]
fn integer_constants_are_worked_out() {
    check("const W: usize = 4; const N: usize = W * W + 1; fn f() -> usize { N }", "return 17");
}

#[test]
fn a_plain_macro_is_inlined() {
    check(
        "macro_rules! twice { ($x:expr) => { $x + $x } } fn f(y: f32) -> f32 { twice!(y) }",
        "return y + y",
    );
}

#[test]
fn models_append_and_do_output() {
    check(
        "fn f(v: &mut Vec<u8>, x: u8) { v.push(x); println!(\"{x}\"); }",
        "accumulate(append) *v, unknown<whole>(x)
         ...
         io: println!
         return",
    );
}

#[test]
fn making_a_value_may_run_its_drop() {
    check(
        "struct D; impl Drop for D { fn drop(&mut self) {} } fn f() { let d = D; }",
        "if unknown<bool>() {
         ...
           call D::drop(&%0.owned)
         }
         return",
    );
}

#[test]
fn each_use_of_a_model_is_recorded_once() {
    let unit = lower(
        "fn f(a: &[f64], v: &mut Vec<f64>) { let g = |x: f64| x.sin();
         for x in a.iter().rev() { v.push(g(*x) + g(1.0)); } }",
    );
    let used = unit.models.iter().map(|it| format!("{} {} {}", it.site.line, it.written, it.model));
    assert_eq!(
        Vec::from_iter(used),
        ["2 iter iter", "2 rev Iterator::rev", "1 sin AnyFloat::sin", "2 push Vec::push"]
    );
}

#[test]
fn modelled_code_is_not_refused() {
    check_refusals("fn f(v: &mut Vec<f64>) { v.sort_by(|a, b| a.total_cmp(b)); v.pop(); }", &[]);
}

#[test]
fn an_unmodelled_part_of_the_library_is_opaque() {
    check_refusals("fn f() { std::env::set_var(\"a\", \"b\"); }", &["calls std::env::set_var()"]);
    check_refusals("fn f(v: &mut Vec<u8>) { v.leak(); }", &["calls leak()"]);
    check_refusals("fn f(a: &[u8]) { a.iter().rposition(|x| *x > 0); }", &["calls rposition()"]);
    check_refusals(
        "fn f(a: &[u8]) { a.iter().scan(0, |_, x| x).count(); }",
        &[
            "calls scan()",
            "draws from a.iter().scan(0, |_, x| x), an iterator that is not modelled",
        ],
    );
}

#[test]
fn another_crates_function_is_an_assumption() {
    check_refusals("fn f() { noise::at(1); }", &["if noise::at() has no side effects"]);
    check_refusals("fn f(g: impl Fn(u8)) { g(1); }", &["if g() has no side effects"]);
}

#[test]
fn an_unseen_method_that_may_write_to_shared_state_is_opaque() {
    let source = "fn f(grid: &mut other::Grid) { for i in 0..9 { grid.METHOD(); } }";
    check_refusals(&source.replace("METHOD", "width"), &["if width() has no side effects"]);
    check_refusals(&source.replace("METHOD", "step"), &["calls step()"]);
}

#[test]
fn a_public_trait_may_have_unseen_implementations() {
    let source = "trait Run { fn go(&self) {} } fn f(x: &dyn Run) { x.go(); }";
    check_refusals(source, &[]);
    check_refusals(
        &format!("pub {source}"),
        &["if no unseen implementation of Run::go() has side effects"],
    );
}

#[test]
fn raw_pointers_foreign_functions_and_async_code_are_opaque() {
    check_refusals("fn f(p: *mut u8) { unsafe { *p; } }", &["follows the raw pointer in *p"]);
    check_refusals(
        "extern \"C\" { fn g(); } fn f() { unsafe { g() } }",
        &["calls g(), whose body is not Rust"],
    );
    check_refusals("async fn f(x: u8) { x.await; }", &["is asynchronous"]);
}

#[test]
fn a_macro_that_jumps_or_names_a_local_is_opaque() {
    check_refusals(
        "macro_rules! bail { ($c:expr) => { if $c { return; } } } fn f(c: bool) { bail!(c); }",
        &["uses the macro bail!"],
    );
    let lines =
        printed("fn f() { let mut n = 0; macro_rules! bump { () => { n += 1 } } bump!(); }");
    assert!(lines.iter().any(|line| line.starts_with("opaque[n")), "{lines:?}");
}

#[test]
fn a_crates_own_macro_hides_the_standard_one() {
    check_refusals(
        "macro_rules! vec { ($($t:tt)*) => { g() } } fn f() { vec![1]; }",
        &["uses the macro vec!"],
    );
}

#[test]
fn a_syntax_error_or_a_cfg_on_a_variable_is_opaque() {
    assert!(printed("fn f() { let x = 1 +; }").iter().any(|it| it.ends_with("error on line 1")));
    check_refusals("fn f() { #[cfg(unix)] let x = 1; }", &["depends on the cfg of line 1"]);
}

#[test]
fn a_macro_that_was_not_expanded_may_implement_drop() {
    check_refusals(
        "struct D; other::wrap! { impl Drop for D {} } fn f() { let d = D; }",
        &["drops a D, for which other::wrap! may implement Drop"],
    );
}

#[test]
fn a_file_that_is_not_utf8_has_no_functions() {
    assert!(lower(b"fn f() { for _ in 0..9 {} } // caf\xE9").functions.is_empty());
}

#[test]
fn a_module_that_is_not_utf8_is_code_that_was_not_seen() {
    check_refusals("mod latin; fn f(a: &mut [u8]) { a.fill(0); }", &[]);
    check_refusals("mod latin; fn f() { latin::g(); }", &["calls latin::g()"]);
    check_refusals(
        "mod latin; struct D; fn f() { let d = D; }",
        &["uses D, which may have code in latin.rs, a file that is not UTF-8"],
    );
    check_refusals(
        "mod latin; trait Run { fn go(&self) {} } fn f(x: &dyn Run) { x.go(); }",
        &["uses go, which may have code in latin.rs, a file that is not UTF-8"],
    );
}
