use looplens_source::Language::{C, Cpp};

use super::check;
use crate::c_family::lower_text;

#[test]
fn mathematics_is_pure() {
    check(C, "double f(double x) { return fmax(sqrt(x), x); }", "return pure sqrt(x) max x");
}

#[test]
fn output_reads_its_arguments_and_keeps_its_order() {
    check(
        C,
        "void f(int n) { putchar(n); }",
        "io: putchar()
         let %0: i32
         %0 = unknown<i32>(n)",
    );
}

#[test]
fn a_vector_owns_its_elements() {
    check(
        Cpp,
        "std::vector<int> v;
         void f(int i) { v[i] = v.back(); }",
        "v.owned[i] = v.owned[v.size() + -1]",
    );
}

#[test]
fn memset_writes_the_elements_that_it_covers() {
    check(
        C,
        "int a[100];
         void f(void) { memset(a, 0, 40); }",
        "evaluate 0
         synthetic loop 'L0 {
           setup {
             let %0: i64
             %0 = 0
           }
           counter %0 < 10, step 1
           *(&a[0] + %0) = 0
         }",
    );
}

#[test]
fn a_receive_writes_its_buffer() {
    check(
        C,
        "void f(double *p) { MPI_Recv(p, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }",
        "message: MPI_Recv(writes p)
         let %0: i32
         %0 = unknown<i32>()",
    );
}

#[test]
fn a_function_that_the_program_defines_is_not_the_library_s() {
    check(
        C,
        "double sqrt(double x) { return x; }
         void f(double x) { sqrt(x); }",
        "let %0: f64
         %0 = call sqrt(x)",
    );
}

#[test]
fn each_use_of_a_model_is_kept_with_its_caller() {
    let source = "template <class T> T root(T x) { return std::sqrt(x); }
        void f(std::vector<int> &v) {
            root(1.0); root(1.0f); std::fill(v.begin(), v.end(), 0); unseen();
        }";
    let unit = lower_text(Cpp, source);
    let uses = unit.models.iter().map(|it| {
        let caller = &unit.function(it.caller.unwrap()).name;
        format!("{caller}:{}: {} as {}", it.site.line, it.written, it.model)
    });
    let expected = [
        "f:3: v.begin as vector<int32>::begin",
        "f:3: v.end as vector<int32>::end",
        "f:3: std::fill as fill",
        "root:1: std::sqrt as sqrt",
        "root:1: std::sqrt as sqrt",
    ];
    assert_eq!(Vec::from_iter(uses), expected);
}
