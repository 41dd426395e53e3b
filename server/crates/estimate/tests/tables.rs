//! Small C texts in, and the table of a loop's work out.

use looplens_frontend::c_family::lower_text;
use looplens_model::{Stride, Work};
use looplens_source::Language;
use looplens_symbolic::Context;
use looplens_symbolic::program::Program;

/// For the first loop of the text's last function.
fn work(text: &str) -> Work {
    let unit = lower_text(Language::C, text);
    let program = Program::alone(&unit);
    let (func, function) =
        program.functions().filter(|(_, it)| !it.loops().is_empty()).last().unwrap();
    let (mut cx, repeated) = (Context::new(&program), function.loops()[0]);
    let (trace, dataflow) = cx.trace(func, repeated);
    looplens_estimate::estimate(&mut cx, func, repeated, &trace, &dataflow)
}

/// Each loop's iterations in all, when `n` is 1024.
fn iterations(text: &str) -> Vec<f64> {
    let value = |it: &looplens_model::LoopWork| {
        it.iterations.replace("n", |power, logs| (1024f64.powf(power) * 10f64.powi(logs)).into())
    };
    work(text)
        .loops
        .iter()
        .map(|it| value(it).as_constant().expect("it turns on n alone"))
        .collect()
}

/// Each access, with its stride in each loop around it, the outermost first.
fn strides(text: &str) -> Vec<String> {
    let name = |(_, stride): &(usize, Stride)| match stride {
        Stride::Invariant => "invariant".into(),
        Stride::Unit => "unit".into(),
        Stride::Constant(bytes) => format!("{bytes} bytes"),
        Stride::Symbolic(_) => "a row".into(),
        Stride::Indirect => "indirect".to_owned(),
    };
    let accesses = work(text).accesses.into_iter();
    accesses
        .map(|it| {
            format!("{}: {}", it.text, Vec::from_iter(it.strides.iter().map(name)).join(", "))
        })
        .collect()
}

#[test]
fn a_triangle_is_summed_over_its_rows() {
    let text = "void f(double *a, int n) {
        for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) a[j] = 0;
    }";
    assert_eq!(iterations(text), [1024.0, 1024.0 * 1023.0 / 2.0]);
}

#[test]
fn a_doubling_counter_makes_a_logarithm() {
    let text = "void f(double *a, int n) { int s = 1; while (s < n) { a[s] = 0; s *= 2; } }";
    assert_eq!(iterations(text), [10.0]);
}

#[test]
fn rows_and_columns_have_their_own_strides() {
    let text = "void f(double *a, double *b, double *c, int n) {
        for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[i * n + j] = b[j * n + i] + c[3 * i];
    }";
    assert_eq!(
        strides(text),
        ["b[j * n + i]: unit, a row", "c[3 * i]: 24 bytes, invariant", "a[i * n + j]: a row, unit"]
    );
}

#[test]
fn an_index_from_memory_is_indirect() {
    let text = "void f(double *a, int *at, int n) { for (int i = 0; i < n; i++) a[at[i]] = 0; }";
    assert_eq!(strides(text), ["at[i]: unit", "a[at[i]]: indirect"]);
}

#[test]
fn only_the_addition_of_a_dot_product_binds_one_iteration_to_the_next() {
    let text = "double f(double *a, double *b, int n) {
        double sum = 0;
        for (int i = 0; i < n; i++) sum += a[i] * b[i];
        return sum;
    }";
    let work = work(text);
    let (all, chain) = (work.loops[0].operations, work.loops[0].recurrence);
    assert_eq!((all.load, all.float_multiply, all.float_add), (2.0, 1.0, 1.0));
    assert_eq!((chain.load, chain.float_multiply, chain.float_add), (0.0, 0.0, 1.0));
}

#[test]
fn a_counter_that_unseen_code_could_change_still_has_its_stride() {
    let text = "void report(int *step);
        void f(double *a, int n) { for (int i = 0; i < n; i++) { a[i] = 0; report(&i); } }";
    assert_eq!(strides(text), ["a[i]: unit"]);
    assert_eq!(work(text).loops[0].unseen_calls, ["report()"]);
}
