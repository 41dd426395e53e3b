//! Which function a call means. In each text, the candidates return different numbers.

use looplens_ir::{Effect, Node, Printer, Statement, Unit};
use looplens_source::Language::{self, C, Cpp};
use looplens_source::{Semantics, SourceFile};

use crate::c_family::{Externals, lower, lower_text};

const UNKNOWN: &str = "unknown";
const MODEL: &str = "model";

/// What `f` calls last, through any functions that only pass the call on: its `return`, or else
/// [`MODEL`] or [`UNKNOWN`].
fn callee_in(unit: &Unit) -> String {
    let mut function = unit
        .functions
        .iter()
        .find(|it| it.name.rsplit("::").next() == Some("f") && it.body.is_some());
    loop {
        let Some(body) = function.and_then(|it| it.body.as_ref()) else { return UNKNOWN.into() };
        let (mut last, mut is_opaque) = (None, false);
        Node::walk_block(body, &mut |node| match node {
            Node::Statement(Statement::Call(call)) => last = Some(unit.function(call.callee)),
            Node::Statement(Statement::Effect(Effect::Opaque(..), _)) => is_opaque = true,
            _ => {}
        });
        let printed = Printer::new(unit).statements(body);
        let number = printed.trim().strip_prefix("return ").filter(|it| it.parse::<u8>().is_ok());
        match (last, number) {
            _ if is_opaque => return UNKNOWN.into(),
            (Some(_), _) => function = last,
            (None, Some(number)) => return number.into(),
            (None, None) => return MODEL.into(),
        }
    }
}

/// Each case is the text that follows `shared`, and what its `f` calls.
#[track_caller]
fn check(language: Language, shared: &str, cases: &[(&str, &str)]) {
    let found = cases
        .iter()
        .map(|(text, _)| (*text, callee_in(&lower_text(language, &format!("{shared}\n{text}")))));
    let wrong =
        Vec::from_iter(found.zip(cases).filter(|(found, case)| found.1 != case.1).map(|it| it.0));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn system_header(path: &str, text: &str) -> String {
    format!("# 1 \"/usr/include/{path}\" 1 3\n{text}\n# 2 \"test.cpp\" 2\n")
}

#[test]
fn a_prototype_has_a_model_only_if_it_is_the_c_library_s() {
    check(
        C,
        "",
        &[
            ("double sqrt(double); void f(double x) { sqrt(x); }", MODEL),
            ("double sqrt(); void f(double x) { sqrt(x); }", MODEL),
            ("void log(const char *); void f(void) { log(\"a\"); }", UNKNOWN),
            ("int y1(int); void f(int n) { y1(n); }", UNKNOWN),
            ("int gcd(int, int); void f(int n) { gcd(n, 2); }", UNKNOWN),
            ("void f(int n) { popcount(n); }", UNKNOWN),
            ("void f(int n) { __builtin_popcountl(n); }", MODEL),
            ("void f(int *p) { forward(p); }", UNKNOWN),
        ],
    );
    check(
        Cpp,
        "",
        &[
            ("extern \"C\" double sqrt(double); void f(double x) { sqrt(x); }", MODEL),
            ("namespace app { double log(double); } void f(double x) { app::log(x); }", UNKNOWN),
            ("namespace app { int MPI_Barrier(int); void f(int n) { MPI_Barrier(n); } }", UNKNOWN),
        ],
    );
}

#[test]
fn an_overload_that_the_model_does_not_describe_is_unknown() {
    check(
        Cpp,
        "int a[9]; bool (*test)(int); bool (*order)(int, int);",
        &[
            ("void f() { std::remove(a, a + 9, 1); }", UNKNOWN),
            ("void f() { std::remove(\"old.txt\"); }", MODEL),
            ("void f() { std::find_if(a, a + 9, test); }", UNKNOWN),
            ("void f() { std::sort(a, a + 9, order); }", UNKNOWN),
            ("void f() { std::sort(a, a + 9, std::greater<int>()); }", MODEL),
            ("void f(std::vector<int> &v) { v * 2; }", UNKNOWN),
            ("void f(std::vector<int> &v) { v == v; }", MODEL),
        ],
    );
}

#[test]
fn a_third_party_s_name_is_not_the_library_s() {
    let standard = "extern \"C\" double log(double);
        namespace std { template <class T> const T &max(const T &, const T &); }";
    let foreign = "namespace lib { int max(int, int); template <class T> struct vector {};
        template <class T> Grid<T> log(const Grid<T> &); void fill(int *, int *, int); }";
    let headers = system_header("math.h", standard) + &system_header("lib/math.h", foreign);
    check(
        Cpp,
        &headers,
        &[
            ("using namespace std; void f(int n) { max(n, 1); }", MODEL),
            ("using namespace std; using namespace lib; void f(int n) { max(n, 1); }", UNKNOWN),
            ("using namespace lib; void f(int n) { std::max(n, 1); }", MODEL),
            ("using lib::max; void f(int n) { max(n, 1); }", UNKNOWN),
            ("namespace lib { void f(int *p) { fill(p, p + 2, 0); } }", UNKNOWN),
            ("using namespace lib; void f(int n) { log(n); }", MODEL),
            ("using namespace lib; void f(vector<int> &v) { v[0]; }", UNKNOWN),
        ],
    );
    let logger = system_header("logger.h", "void log(int level);");
    check(
        C,
        &logger,
        &[("void f(int n) { log(n); }", UNKNOWN), ("void f(int n) { exp(n); }", MODEL)],
    );
}

#[test]
fn beside_a_header_that_is_not_read_the_library_s_must_be_included() {
    let callee = |text: &str| {
        let (source, semantics) = (SourceFile::new("test.cpp", text), Semantics::default());
        callee_in(&lower(&source, Cpp, semantics, None, None, Externals::default()).unwrap().unit)
    };
    assert_eq!(callee("#include \"own.h\"\nvoid f(double x) { log(x); }"), UNKNOWN);
    assert_eq!(callee("#include \"own.h\"\n#include <cmath>\nvoid f(double x) { log(x); }"), MODEL);
    assert_eq!(callee("#include \"own.h\"\nvoid f(int n) { std::gcd(n, 2); }"), MODEL);
    assert_eq!(
        callee("#include \"own.h\"\n#include <numeric>\nvoid f(int n) { gcd(n, 2); }"),
        UNKNOWN
    );
    assert_eq!(callee("#include \"own.h\"\nvoid f(vector<int> &v) { v[0]; }"), UNKNOWN);
}

#[test]
fn the_program_s_overloads_meet_the_library_s() {
    let shared = system_header(
        "math.h",
        "extern \"C\" { double sqrt(double); double pow(double, double); }",
    ) + "struct Dual { Dual(double) {} }; int sqrt(const Dual &) { return 1; } int pow(const Dual &, double) { return 2; }";
    check(
        Cpp,
        &shared,
        &[
            ("void f(double x) { sqrt(x); }", MODEL),
            ("void f(Dual &x) { sqrt(x); }", "1"),
            ("void f(Dual &x) { pow(x, 2); }", "2"),
            ("int sqrt(long) { return 3; } void f(int n) { sqrt(n); }", UNKNOWN),
            ("namespace a { int sqrt(long) { return 3; } void f(double x) { sqrt(x); } }", "3"),
            (
                "namespace a { struct V { friend int sqrt(V) { return 3; } }; void f(double x) { sqrt(x); } }",
                MODEL,
            ),
        ],
    );
}

#[test]
fn lookup_follows_the_order_of_the_text_and_each_using() {
    check(Cpp, "int g(int) { return 1; } namespace a { int g(double) { return 2; } }", &[
        ("void f() { using namespace a; g(1); }", "1"),
        ("void f() { using a::g; g(1); }", "2"),
        ("void f() { g(1.0); } using namespace a;", "1"),
        ("namespace b { void f() { g(1); } int g(int) { return 3; } }", "1"),
        ("struct S { void f() { g(1L); } }; int g(long) { return 3; }", "1"),
        ("int g(char, int); int g(char, int = 0); int g(char, int) { return 3; } void f() { g('a'); }", "3"),
        ("struct B { int g(int) { return 3; } }; template <class T> struct D : T { int h() { return g(1); } };
          void f(D<B> &d) { d.h(); }", "1"),
        ("struct B { int g(int) { return 3; } }; struct D : B { int h() { return g(1); } }; void f(D &d) { d.h(); }", "3"),
    ]);
}

#[test]
fn the_arguments_lead_to_more_candidates() {
    let shared =
        "template <class T> int g(const T &) { return 1; } template <class T> struct Box {};
        namespace geo { struct P {}; enum Side { Left }; inline namespace v1 { struct Q {}; }
            int g(const std::vector<P> &) { return 2; } int g(const Box<P> &) { return 3; }
            int g(Side) { return 4; } int g(const Q &) { return 5; } int g(P *) { return 6; }
            int h(const P &) { return 7; } struct R { friend int g(const R &); }; }";
    check(Cpp, shared, &[
        ("void f(std::vector<geo::P> &v) { g(v); }", "2"),
        ("void f(std::vector<int> &v) { g(v); }", "1"),
        ("void f(Box<geo::P> &b) { g(b); }", "3"),
        ("void f(geo::Side s) { g(s); }", "4"),
        ("void f(geo::Q &q) { g(q); }", "5"),
        ("void f(geo::Q &q) { (g)(q); }", "1"),
        ("void f(geo::P *p) { g(p); }", "6"),
        ("struct D : geo::P {}; void f(D &d) { h(d); }", "7"),
        ("void f(geo::R &r) { g(r); }", UNKNOWN),
        ("namespace geo { template <class... T> int g(P &, T...); } void f(geo::P &p) { g(p); }", UNKNOWN),
        ("template <class T> int each(T &x) { return late(x); } namespace geo { int late(P &) { return 8; } }
          void f(geo::P &p) { each(p); }", "8"),
    ]);
}

#[test]
fn types_that_the_compiler_tells_apart_choose_differently() {
    check(Cpp, "", &[
        ("int g(long); int g(long long) { return 1; } void f(long n) { g(n); }", UNKNOWN),
        ("int g(long) { return 2; } int g(long long) { return 1; } void f(long long n) { g(n); }", "1"),
        ("int g(int) { return 1; } int g(wchar_t) { return 2; } void f(wchar_t c) { g(c); }", "2"),
        ("int g(std::unique_ptr<int> &); int g(std::shared_ptr<int> &) { return 1; }
          void f(std::unique_ptr<int> &p) { g(p); }", UNKNOWN),
        ("struct S { int g() const & { return 1; } int g() && { return 2; } }; void f(S &s) { s.g(); }", "1"),
        ("struct S {}; template <class T> int g(T) { return 1; } int g(const S &) { return 2; } void f(S &s) { g(s); }", "2"),
        ("template <class T> int g(T) { return 1; } int g(int) { return 2; } void f() { g<int>(1); }", "1"),
        ("struct S {}; int g(S &&) { return 1; } int g(const S &) { return 2; }
          template <class T> int pass(T &&x) { return g(std::forward<T>(x)); } void f(S &s) { pass(std::move(s)); }", "1"),
        ("struct S { explicit S(int) { one(); } S(double) { two(); } static int one() { return 1; } static int two() { return 2; } };
          void f() { S s = 1; }", "2"),
    ]);
}

#[test]
fn a_template_that_may_be_ruled_out_or_specialised_is_not_chosen() {
    let shared = "namespace a { template <class T> int g(T) { return 1; }
        template <class T> struct Op { static int run() { return 2; } }; } int h(double) { return 3; }";
    check(Cpp, shared, &[
        ("void f() { a::g(1); }", "1"),
        ("using a::g; template <> int a::g<int>(int); void f() { g(1); }", UNKNOWN),
        ("void f() { a::Op<float>::run(); }", "2"),
        ("template <> int a::Op<float>::run(); void f() { a::Op<float>::run(); }", UNKNOWN),
        ("template <> struct a::Op<float> { static int run() { return 4; } }; void f() { a::Op<float>::run(); }", "4"),
        ("namespace a { template <class T> requires (sizeof(T) == 8) struct Op<T> { static int run() { return 4; } }; }
          void f() { a::Op<float>::run(); }", UNKNOWN),
        ("template <class T> int h(T) { return 4; } void f() { h(1); }", "4"),
        ("template <std::floating_point T> int h(T) { return 4; } void f() { h(1); }", UNKNOWN),
        ("template <class T> int h(T) requires (sizeof(T) > 4) { return 4; } void f() { h(1); }", UNKNOWN),
        ("template <class T, std::enable_if_t<sizeof(T) == 8, int> = 0> int h(T) { return 4; } void f() { h(1); }", UNKNOWN),
        ("template <std::integral T> int only(T) { return 4; } void f() { only(1); }", "4"),
    ]);
}

#[test]
fn the_library_s_calls_back_are_followed_or_refused() {
    let shared = "int one() { return 1; } struct P { int x; };";
    check(
        Cpp,
        shared,
        &[
            ("void f(P &a, P &b) { std::swap(a, b); }", MODEL),
            (
                "namespace std { template <> void swap<P>(P &, P &); } void f(P &a, P &b) { std::swap(a, b); }",
                UNKNOWN,
            ),
            (
                "namespace std { template <> void swap<P>(P &, P &); } void f(int a, int b) { std::swap(a, b); }",
                MODEL,
            ),
            (
                "void swap(P &, P &); void f(std::array<P, 2> &a, std::array<P, 2> &b) { std::swap(a, b); }",
                UNKNOWN,
            ),
            (
                "struct M { M(int) {} M(const M &) { one(); } }; void f(std::vector<M> &v) { v.reserve(9); }",
                "1",
            ),
            (
                "struct M { template <class T> M(T &&) { one(); } }; void f(M &m) { M copy(m); }",
                UNKNOWN,
            ),
            (
                "struct M { M(int, int) {} M(std::initializer_list<int>); }; void f() { M m{1, 2}; }",
                UNKNOWN,
            ),
            ("struct M { M(int) {} }; struct N : M { using M::M; }; void f() { N n(1); }", UNKNOWN),
            (
                "void *operator new(size_t); void f(std::vector<int> &v) { v.push_back(1); }",
                UNKNOWN,
            ),
            (
                "bool operator<(const P &, const P &) { return 1; } void f(P *p) { std::sort(p, p + 2); }",
                "1",
            ),
            (
                "bool operator<(const P &, const P &) { return 1; } void f(P *p) { std::sort(p, p + 2, std::greater<P>()); }",
                UNKNOWN,
            ),
            (
                "struct M { M(const M &) = delete; M(M &&) { one(); } }; void f(std::vector<M> &v) { v.reserve(9); }",
                "1",
            ),
            ("struct B { virtual ~B() = default; }; void f(B *b) { delete b; }", UNKNOWN),
            ("struct B { virtual ~B() = default; }; void f() { B b; }", MODEL),
            (
                "struct B { ~B() { one(); } }; struct D : B {}; void f(std::unique_ptr<D> &p) { auto q = std::move(p); }",
                UNKNOWN,
            ),
            ("void *operator new(size_t); void f() { std::make_unique<int>(1); }", UNKNOWN),
        ],
    );
}

#[test]
fn a_class_template_is_read_with_its_bases_and_what_is_defined_outside_it() {
    let shared = "int one() { return 1; } template <class T> struct Later;
        template <class T> struct Base { Base() {} Base(T) { one(); } int g() { return 2; } template <class U> int h(U); };
        template <class T> template <class U> int Base<T>::h(U) { return 3; }
        template <class T> struct Own : Base<T> { Own(T x) : Base<T>(x) {} int g() { return Base<T>::g(); }
            int late() { return Later<T>::g(); } };
        template <class T> struct Later { static int g() { return 4; } };";
    check(
        Cpp,
        shared,
        &[
            ("void f() { Own<int> own(1); }", "1"),
            ("void f(Own<int> &own) { own.g(); }", "2"),
            ("void f(Own<int> &own) { own.h(1); }", UNKNOWN),
            ("void f(Own<int> &own) { own.late(); }", "4"),
        ],
    );
}

#[test]
fn an_enumeration_keeps_the_built_in_operators_that_the_program_leaves_it() {
    check(
        Cpp,
        "enum Flag { A, B }; template <class E> int operator|(E, E) { return 1; }",
        &[("int f(Flag a) { return a | B; }", UNKNOWN), ("int f(Flag a) { return a & B; }", MODEL)],
    );
}

#[test]
fn an_inexact_result_chooses_among_no_overloads() {
    check(
        Cpp,
        "int g(double) { return 1; } int g(float) { return 2; } int g(int) { return 3; }
         int g(bool) { return 4; } int g(long double) { return 5; } int g(long) { return 6; }
         struct V { double x; }; int h(double) { return 7; } int h(V) { return 8; }
         struct T { int at(int) { return 9; } int at(int) const { return 10; } };",
        &[
            ("void f(std::string &s) { g(std::stof(s)); }", "2"),
            ("void f(double x) { g(std::sqrt(x)); }", "1"),
            ("void f(float x) { g(std::sqrt(x)); }", "2"),
            ("void f(double x) { g(sqrtf(x)); }", "2"),
            ("void f(float x) { g(sqrt(x)); }", UNKNOWN),
            ("void f(double x) { g(sqrtl(x)); }", UNKNOWN),
            ("void f(double x) { g(std::isnan(x)); }", UNKNOWN),
            ("void f(float x) { g(std::ldexp(x, 2)); }", UNKNOWN),
            ("void f(std::string &s) { g(s.compare(s)); }", UNKNOWN),
            ("void f(int *p) { g(std::binary_search(p, p + 2, 1)); }", UNKNOWN),
            ("void f(std::chrono::seconds t) { auto n = t.count(); g(2 * n); }", UNKNOWN),
            ("void f(double x) { g(x > 0 ? x : sqrtl(x)); }", UNKNOWN),
            ("void f(double x) { g((int)std::isnan(x)); }", "3"),
            ("void f(double x) { h(sqrtl(x)); }", "7"),
            ("void f(T &t, double x) { t.at(std::isnan(x)); }", "9"),
            ("void f(T t) { [u = t] { u.at(0); }(); }", "10"),
        ],
    );
}

#[test]
fn a_comparison_that_may_be_rewritten_is_refused() {
    check(
        Cpp,
        "struct A { int x; }; struct B : A {};
         int operator==(const A &, const A &) { return 1; }
         int operator!=(const A &, const A &) { return 2; }
         int operator<(const A &, const A &) { return 3; }",
        &[
            ("void f(A &a, B &b) { a == b; }", "1"),
            ("void f(A &a, B &b) { a != b; }", "2"),
            ("void f(A &a, B &b) { a < b; }", "3"),
            ("bool operator==(const B &, const A &); void f(A &a, B &b) { a == b; }", UNKNOWN),
            ("bool operator==(const B &, const B &); void f(B &b) { b != b; }", UNKNOWN),
            ("int operator<=>(const B &, const B &); void f(B &b) { b < b; }", UNKNOWN),
            ("int operator<=>(const A &, const A &); void f(B &b) { b < b; }", "3"),
            ("struct C { int operator==(const C &) { return 4; } }; void f(C &c) { c == c; }", "4"),
        ],
    );
}
