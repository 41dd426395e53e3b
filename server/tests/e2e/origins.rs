//! In a whole program, pointers are told apart by the allocations that they come from.

use crate::scratch::Scratch;
use crate::tools::have;

/// No test at run time could cover the gather, so the product is independent by its origins or not
/// at all.
const PROGRAM: &str = "#include <stdlib.h>
#include <string.h>
typedef struct { int n, *starts, *columns; double *values, *in, *out, **table; } Model;
static void step(Model *m) {
    for (int i = 0; i < m->n; i++) m->out[i] = m->values[i] * m->in[m->columns[i]];
}
static double *numbers(int n) { double *p = (double *)malloc(8 * n); if (!p) exit(1); return p; }
static double *same(double *p) { return p; }
static void set(double **cell, double *p) { *cell = p; }
/* declarations */
int main(int argc, char **argv) {
    Model *m = (Model *)calloc(1, sizeof *m);
    double *in = numbers(argc), *out = numbers(argc);
    m->values = numbers(argc), m->in = same(in), m->out = out + 1;
    m->columns = (int *)calloc(argc, 4);
    /* statements */
    step(m);
}";

/// Declarations and statements, each pair of which may make `out` and `in` one array.
const ALIASES: &[(&str, &str)] = &[
    ("", "m->out = in;"),
    ("", "m->out = argc > 1 ? in + 2 : out;"),
    ("", "double *old = m->in; m->in = m->out; m->out = old;"),
    ("", "m->out = same(in);"),
    ("", "set(&m->out, in);"),
    ("", "set(&out, in); m->out = out;"),
    ("", "double *rows[2] = {in, out}; m->out = rows[argc];"),
    ("", "memcpy(&m->out, &m->in, sizeof m->in);"),
    ("", "Model copy = {0, 0, 0, 0, in, in, 0}; *m = copy;"),
    ("", "m->out = (double *)(size_t)in;"),
    ("", "m->out = (double *)realloc(in, 99); m->in = m->out;"),
    ("", "((double **)m)[5] = in;"),
    ("", "void *any = m; ((double **)any)[5] = in;"),
    ("", "void *to = &m->n, *from = &in; memcpy((char *)to + 40, from, 8);"),
    (
        "",
        "unsigned char *p = (unsigned char *)m; for (int k = 0; k < 8; k++) p[40 + k] = p[32 + k];",
    ),
    ("", "m->out = _Generic(argc, int: in);"),
    ("", "*m = (Model){0, 0, 0, 0, in, _Generic(argc, int: in), 0};"),
    ("", "m->out = (double *)bsearch(in, in, 1, 8, 0);"),
    ("", "double **rows = (double **)bsearch(in, in, 1, 8, 0); set(&out, out); m->out = rows[0];"),
    ("union Both { double *a, *b; } both;", "both.a = in; m->out = both.b;"),
    (
        "static double *last; static double *kept(void) { return last = numbers(9); }",
        "m->out = kept(); m->in = last;",
    ),
    (
        "static double *pool(void) { static double all[9]; return all; }",
        "m->out = pool(); m->in = pool();",
    ),
    (
        "static void tie(Model *m, double *p) { m->out = p; } void (*hook)(Model *, double *) = tie;",
        "hook(m, in);",
    ),
    ("extern double *elsewhere;", "if (argc) elsewhere = numbers(9); m->out = elsewhere;"),
    ("void tie(Model *); void (*hook)(Model *) = tie;", "hook(m);"),
    ("#include \"missing.h\"", "TIE(m->out, in);"),
];

fn verdict(scratch: &Scratch, file: &str, declarations: &str, statements: &str) -> String {
    let text = PROGRAM.replace("/* declarations */", &format!("\n{declarations}\n"));
    scratch.write(file, text.replace("/* statements */", statements));
    let report = scratch.looplens(&["analyze", "--format", "json", file]).exits(0).json();
    report["loops"][0]["verdict"].as_str().unwrap().to_owned()
}

#[test]
fn pointers_differ_unless_something_could_make_them_one() {
    for file in ["a.c", "a.cpp"] {
        let Some(scratch) = have("cc").then(Scratch::new) else { return };
        assert_eq!(verdict(&scratch, file, "", ""), "independent");
        assert_eq!(verdict(&scratch, file, "", "m->out = numbers(atoi(argv[1]));"), "independent");
        let parsed = "char *end; m->n = strtol(argv[1], &end, 10); set(&m->out, out);";
        assert_eq!(verdict(&scratch, file, "", parsed), "independent");
        for (declarations, statements) in ALIASES {
            let found = verdict(&scratch, file, declarations, statements);
            assert_eq!(found, "conditional", "{file}: {statements}");
        }
    }
}

#[test]
fn code_that_is_not_lowered_may_store_any_pointer() {
    let Some(scratch) = have("c++").then(Scratch::new) else { return };
    let tie = "#include <algorithm>\n#include <functional>\ntemplate <class... T> void tie(Model *m, T... p) { m->out = (p, ...); }";
    for statements in [
        "tie(m, in);",
        "m->out = std::fill_n(in, 2, 0.0);",
        "std::invoke([](auto m) { m->out = m->in; }, m);",
    ] {
        assert_eq!(verdict(&scratch, "a.cpp", tie, statements), "conditional", "{statements}");
    }
}

#[test]
fn a_call_without_a_prototype_may_lead_to_another_file() {
    let Some(scratch) = have("cc").then(Scratch::new) else { return };
    assert_eq!(verdict(&scratch, "a.c", "", "tie(m);"), "independent");
    scratch.write("tie.c", "void tie(double **m) { m[5] = m[4]; }");
    assert_eq!(verdict(&scratch, "a.c", "", "tie(m);"), "conditional");
}

#[test]
fn other_files_may_tie_pointers_without_a_call_from_main() {
    let Some(scratch) = have("c++").then(Scratch::new) else { return };
    let pool = "inline double *pool() { static double all[99]; return all; }\n";
    scratch.write("b.cpp", format!("{pool} double *other() {{ return pool(); }}"));
    let twice = format!("{pool} double *other();");
    assert_eq!(verdict(&scratch, "a.cpp", &twice, "other(), pool();"), "independent");
    assert_eq!(
        verdict(&scratch, "a.cpp", &twice, "m->in = other(), m->out = pool();"),
        "conditional"
    );

    let registry = "static double *first, *second;
        void give(double *a, double *b) { first = a, second = b; }
        void start() { if (!first) give(new double[99], new double[99]); }
        double *in_of() { return first; } double *out_of() { return second; }";
    scratch.write("b.cpp", registry);
    let [declared, taken] = [
        "void start(); double *in_of(), *out_of();",
        "start(), m->in = in_of(), m->out = out_of();",
    ];
    assert_eq!(verdict(&scratch, "a.cpp", declared, taken), "independent");
    scratch.write("c.cpp", "void give(double *, double *); static double one[99]; static int done = (give(one, one), 1);");
    assert_eq!(verdict(&scratch, "a.cpp", declared, taken), "conditional");
}

#[test]
fn a_field_that_only_gets_new_blocks_has_one_for_each_object() {
    let Some(scratch) = have("cc").then(Scratch::new) else { return };
    let program = "#include <stdlib.h>
        typedef struct { double *data; } Vector;
        static void gather(Vector *to, Vector *from, int *at) {
            for (int i = 0; i < 9; i++) to->data[i] = from->data[at[i]];
        }
        static void start(Vector *v) { v->data = calloc(9, 8); }
        int main(void) { Vector a, b; int at[9] = {0}; start(&a), start(&b); /* more */ gather(&a, &b, at); }";
    let bytes = "for (int k = 0; k < 8; k++) ((char *)&b)[k] = ((char *)&a)[k];";
    let stored = "void *from = &a; __builtin_memcpy((char *)&b, from, 8);";
    for more in ["", "b = a;", "b.data = a.data;", "gather(&a, &a, at);", bytes, stored] {
        scratch.write("a.c", program.replace("/* more */", more));
        let report = scratch.looplens(&["analyze", "--format", "json", "a.c"]).exits(0).json();
        assert_eq!(report["loops"][0]["verdict"] == "independent", more.is_empty(), "{more}");
    }
}
