use looplens_source::Language::{C, Cpp};

use super::check;

#[test]
fn side_effects_become_statements() {
    check(
        C,
        "int g(int);
         void f(int x, int k) { extern int a[9]; a[k++] = g(x) * 2; }",
        "let %0: i32
         %0 = call g(x)
         let %1: i32
         %1 = k
         k = k + 1
         a[%1] = %0 * 2",
    );
}

#[test]
fn conversions_are_explicit_and_constants_are_folded() {
    check(
        C,
        "void f(double *p, int i) { p[i] = i + 2 * sizeof(int) / 4.0; }",
        "*(p + i) = (i as f64) + ((8 as f64) / 4.0)",
    );
}

#[test]
fn a_right_side_with_effects_runs_only_if_it_is_reached() {
    check(
        C,
        "int g(void);
         int f(int a) { return a && g(); }",
        "let %0: bool
         if a as bool {
           let %1: i32
           %1 = call g()
           %0 = %1 as bool
         } else {
           %0 = 0
         }
         return %0 as i32",
    );
}

#[test]
fn a_conditional_that_is_written_chooses_an_address() {
    check(
        Cpp,
        "void f(bool c, int a, int b) { (c ? a : b) = 1; a = c ? a : b; }",
        "*(c ? &a : &b) = 1
         a = c ? a : b",
    );
}

#[test]
fn a_reference_is_a_pointer_that_is_followed() {
    check(
        Cpp,
        "void f(int n) { int &r = n; r += 2; }",
        "let r: *i32
         r = &n
         *r = *r + 2",
    );
}

#[test]
fn a_struct_is_copied_member_by_member() {
    check(
        C,
        "struct p { int x, y[2]; } a, b;
         void f(void) { a = b; }",
        "a.x = b.x
         a.y[0] = b.y[0]
         a.y[1] = b.y[1]",
    );
}

#[test]
fn an_operator_of_a_class_is_a_call() {
    check(
        Cpp,
        "struct M { double *d; double &operator()(int i) { return d[i]; } };
         void f(M &m) { m(3) = 1.5; }",
        "let %0: *f64
         %0 = call M::operator()(m, 3)
         *%0 = 1.5",
    );
}

#[test]
fn a_lambda_copies_what_it_captures_by_value() {
    check(
        Cpp,
        "void f(int a, int b) { auto g = [a, &b] { b = a; }; g(); }",
        "let a: i32
         a = a#2
         let g: whole
         call f::lambda()",
    );
}
