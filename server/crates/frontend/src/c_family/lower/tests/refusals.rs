use looplens_ir::Printer;
use looplens_source::Language::{C, Cpp};

use super::check;
use crate::c_family::lower_text;

#[test]
fn an_opaque_statement_names_its_variables_and_stops_nothing() {
    check(
        C,
        "void f(int a, int b) { a = 1; asm(\"\" : \"+r\"(b)); a = 2; }",
        "a = 1
         opaque[b]: has a construct that is not modelled (gnu asm expression)
         a = 2",
    );
}

#[test]
fn what_a_refused_statement_had_written_is_dropped() {
    check(
        C,
        "void f(int i, void *p) { i++, p + 1; }",
        "opaque[i, p]: does arithmetic on a void pointer",
    );
}

#[test]
fn an_unknown_function_gets_only_what_its_arguments_lead_to() {
    check(
        C,
        "void f(int n, int **rows) { g(n, rows); }",
        "evaluate n
         evaluate rows
         opaque[rows]: calls g()",
    );
}

#[test]
fn a_call_through_a_pointer() {
    check(C, "void f(void (*g)(void)) { g(); }", "opaque[g]: calls g() through a pointer");
}

#[test]
fn a_virtual_call_unless_the_class_is_certain() {
    check(
        Cpp,
        "struct B { virtual void m(); } b;
         void f(B &r) { r.m(); b.m(); }",
        "opaque[r]: calls the virtual B::m()
         call B::m(&b)",
    );
}

#[test]
fn a_comma_that_the_program_overloads() {
    check(
        Cpp,
        "struct S { S operator,(int); };
         void f(int a) { a++, a++; }",
        "opaque[a, a]: uses a comma, which the program overloads",
    );
}

#[test]
fn a_copy_that_may_run_into_the_next_member() {
    check(
        C,
        "struct { int a[2], b; } s;
         void f(void) { memset(s.a, 0, 12); }",
        "opaque[s]: may run past the end of s.a",
    );
}

#[test]
fn a_goto() {
    check(
        C,
        "void f(void) { goto end; end:; }",
        "opaque: jumps with goto
         abort
         landing",
    );
}

#[test]
fn a_loop_that_is_never_lowered_is_listed_with_the_names_that_it_uses() {
    let unit = lower_text(Cpp, "int total; template <class T> void g(T n) { while (n) total++; }");
    let listed = unit.functions.iter().flat_map(|function| function.loops()).next().unwrap();
    let why = "opaque: is in a template or a definition that this file does not put to use\n";
    assert_eq!(Printer::new(&unit).statements(&listed.body), why);
    assert_eq!(unit.unseen_names, ["g".into(), "total".into()]);
}

#[test]
fn opaque_code_hides_stores_only_where_it_can_reach() {
    let hidden = |operand: &str| {
        let source = format!("struct {{ int *p; }} s; int n; void f() {{ {operand}; }}");
        let stores = lower_text(C, &source).hidden_stores;
        (stores.anywhere, stores.in_tables, stores.in_fields.join(" "))
    };
    assert_eq!(hidden("n = _Generic(n, default: 1)"), (false, false, String::new()));
    assert_eq!(hidden("s.p = _Generic(n, default: 0)"), (false, true, "p".into()));
    assert_eq!(hidden("asm(\"\")"), (true, false, String::new()));
}

#[test]
fn a_misread_brace_spoils_only_its_own_function() {
    let source = "struct P { long x; P *operator->(); }; long a[9], s;
        void f() { for (int i = 0; i < 9; i++) { s += char(1 + (long(P{(long)a[i]}->x) + (long)a[i]) % 2); } }
        void g() { for (int i = 0; i < 9; i++) a[i] = 0; }";
    let unit = lower_text(Cpp, source);
    let bodies = unit.functions.iter().flat_map(|function| function.loops());
    let bodies = Vec::from_iter(bodies.map(|it| Printer::new(&unit).statements(&it.body)));
    assert!(bodies[0].contains("syntax error"), "{bodies:?}");
    assert_eq!(bodies[1..], ["a[i] = 0\n"]);
}
