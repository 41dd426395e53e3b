use looplens_ir::Printer;
use looplens_source::Language::{C, Cpp};

use super::check;
use crate::c_family::lower_text;

#[test]
fn a_cleanup_is_opaque_where_it_is_declared_and_on_each_way_out() {
    check(
        C,
        "void f(int n) { int x __attribute__((cleanup(g))); if (n) return; n = 1; }",
        "let x: whole
         opaque[x]: has the attribute `cleanup`
         if n as bool {
           opaque[x]: may run code where x ends
           return
         }
         n = 1
         opaque[x]: may run code where x ends",
    );
}

#[test]
fn what_an_attribute_names_or_starts_has_unseen_uses() {
    let unit = lower_text(
        C,
        "static int a, plain __attribute__((unused));
         extern int b __attribute__((alias(\"a\")));
         __attribute__((constructor)) static void early(void) {}",
    );
    let is_unseen = |name: &str| unit.unseen_names.contains(&name.into());
    assert_eq!(["a", "early", "plain"].map(is_unseen), [true, true, false]);
}

#[test]
fn an_attribute_of_an_earlier_declaration_is_on_the_definition() {
    let unit = lower_text(C, "void f(int n) __attribute__((naked)); void f(int n) { n = 1; }");
    let body = unit.functions.iter().find_map(|it| it.body.as_ref()).unwrap();
    let printed = Printer::new(&unit).statements(body);
    assert_eq!(printed, "opaque[n]: is in a function that has the attribute `naked`\n");
}

#[test]
fn a_local_is_not_refused_for_having_the_name_of_a_refused_global() {
    check(C, "int n asm(\"m\"); void f(int n) { n = 1; }", "n = 1");
}

#[test]
fn a_pragma_that_is_not_listed_refuses_what_follows_it() {
    check(
        C,
        "void f(int a, int b) {
         #pragma GCC unroll 2
         a = 1;
         #pragma omp metadirective
         b = 2; }",
        "a = 1
         opaque[b]: has `#pragma omp metadirective`",
    );
}

#[test]
fn all_of_a_coroutine_is_refused() {
    check(Cpp, "Task f(int n) { n = 1; if (0) co_return; }", "opaque[n]: is in a coroutine");
}

#[test]
fn a_default_argument_with_something_left_over_refuses_its_function() {
    check(
        Cpp,
        "struct A { int x; }; struct B : A { int x; } b;
         int g(int n = b.A::x) { return n; }
         void f() { g(); }",
        "opaque: uses g, which has a construct that is not modelled (qualified identifier)",
    );
}

#[test]
fn code_within_a_type_refuses_its_function() {
    let is_refused = |declaration: &str| {
        let unit =
            lower_text(C, &format!("int g(int); void f(int n, int *p) {{ {declaration}; }}"));
        let body = unit.functions.iter().find_map(|it| it.body.as_ref()).unwrap();
        Printer::new(&unit).statements(body).contains("runs code within a type")
    };
    for running in [
        "typeof(int[n++]) a",
        "typeof(int[n = 2]) a",
        "typeof(int[g(n)]) a",
        "struct { int a[n++]; } s",
    ] {
        assert!(is_refused(running), "{running}");
    }
    for idle in ["typeof(g(p[n])) a", "typeof(n <= 1 == n) a", "struct { int a[2]; } s"] {
        assert!(!is_refused(idle), "{idle}");
    }
}

#[test]
fn the_size_of_a_complex_value_is_not_that_of_a_double() {
    for value in ["x * 1.0i", "cexp(x)", "z + x"] {
        let text = format!("int f(double x, double _Complex z) {{ return sizeof({value}); }}");
        let unit = lower_text(C, &text);
        let body = unit.functions.iter().find_map(|it| it.body.as_ref()).unwrap();
        assert!(!Printer::new(&unit).statements(body).contains("return 8"), "{value}");
    }
}
