//! What the other files of a program make of a call: replaced functions, overloads and weak symbols.

use std::cell::Cell;

use looplens_analysis::{ANALYSIS_STACK_BYTES, FileAnalysis, Need, Settings, Workspace};

use crate::scratch::Scratch;

/// The verdict of a loop that stores `call`, in a program with one more file.
fn verdict(extension: &str, head: &str, call: &str, other: &str) -> String {
    let (scratch, main) = (Scratch::new(), format!("main.{extension}"));
    let body = format!("for (long i = 0; i < 99; i++) out[i] = {call};");
    scratch.write(
        &main,
        format!("{head}\nlong out[99];\nint main(void) {{ {body} return out[9]; }}\n"),
    );
    scratch.write(&format!("other.{extension}"), format!("long calls;\n{other}\n"));
    let report = scratch.looplens(&["analyze", "--format", "json", &main]).exits(0).json();
    report["loops"][0]["verdict"].as_str().expect("the loop has a verdict").to_owned()
}

#[test]
fn a_definition_in_another_file_replaces_the_library_s() {
    let (counting, using) = (
        "long labs(long x) { return x + calls++; }",
        "long labs(long); long f(long x) { return labs(x) - 1; }",
    );
    assert_eq!(verdict("c", "#include <stdlib.h>", "labs(i)", counting), "unknown");
    assert_eq!(verdict("c", "long labs(long);", "labs(i)", counting), "dependent");
    assert_eq!(verdict("cpp", "#include <stdlib.h>", "labs(i)", counting), "unknown");
    assert_eq!(verdict("c", "long labs(long);", "labs(i)", using), "independent");
    assert_eq!(
        verdict("c", "long labs(long);", "labs(i)", &format!("static {counting}")),
        "independent"
    );
    let overload = "long labs(const char *) { return calls++; }";
    assert_eq!(verdict("cpp", "#include <stdlib.h>", "labs(i)", overload), "independent");
}

#[test]
fn a_linked_file_loses_the_model_too() {
    let head = "long f(long), count; long labs(long x) { return x + count++; }";
    let other = "#include <stdlib.h>\nlong f(long x) { return labs(x); }";
    assert_eq!(verdict("c", head, "f(i)", other), "unknown");
}

#[test]
fn an_allocator_or_a_specialisation_in_another_file_counts() {
    let allocator =
        "#include <stdlib.h>\nvoid *operator new(size_t n) { calls++; return malloc(n); }";
    assert_eq!(verdict("cpp", "", "*new long(i)", allocator), "unknown");
    assert_eq!(verdict("cpp", "", "*new long(i)", ""), "independent");
    let general = "template <class T> T twice(T x) { return 2 * x; }";
    let special =
        format!("{general} template <> long twice<long>(long x) {{ return x + calls++; }}");
    assert_eq!(verdict("cpp", general, "twice(i)", &special), "unknown");
    assert_eq!(verdict("cpp", general, "twice(i)", general), "independent");
}

#[test]
fn overloads_are_linked_by_their_exact_types() {
    let other = "long f(long long x) { return x + calls++; } long f(long x) { return x; }";
    assert_eq!(verdict("cpp", "long f(long);", "f(i)", other), "independent");
    assert_eq!(verdict("cpp", "long f(long long);", "f(i)", other), "dependent");
}

#[test]
fn a_weak_definition_counts_only_where_no_other_does() {
    let weak = "__attribute__((weak)) long f(long x) { return x; }";
    assert_eq!(verdict("c", weak, "f(i)", "long f(long x) { return x + calls++; }"), "dependent");
    assert_eq!(verdict("c", weak, "f(i)", &weak.replace("return x", "return calls++")), "unknown");
    assert_eq!(verdict("c", weak, "f(i)", ""), "independent");
}

#[test]
fn an_inline_definition_counts_only_where_no_file_has_another() {
    let (inline, other) =
        ("inline long f(long x) { return x; }", "long f(long x) { return x + calls++; }");
    let of_gnu = format!("extern __attribute__((gnu_inline)) {inline}");
    assert_eq!(verdict("c", inline, "f(i)", other), "unknown");
    assert_eq!(verdict("c", &of_gnu, "f(i)", other), "unknown");
    assert_eq!(verdict("c", inline, "f(i)", "long f(long);"), "independent");
    assert_eq!(verdict("c", inline, "f(i)", &format!("static {other}")), "independent");
}

#[test]
fn another_file_may_give_a_global_a_second_name() {
    let (head, step) = ("extern long a[100], b[100];", "(a[i + 1] = b[i])");
    let alias = "long a[100]; extern long b[100] __attribute__((alias(\"a\")));";
    assert_eq!(verdict("c", head, step, alias), "unknown");
    assert_eq!(verdict("c", head, step, "long a[100];\n#pragma weak b = a"), "unknown");
    assert_eq!(verdict("c", head, step, "long a[100], b[100];"), "independent");
}

#[test]
fn the_first_verdicts_come_before_the_other_files_are_read_and_give_way_to_them() {
    let first_and_last = |other: &'static str| {
        let scratch = Scratch::new();
        let text = "#include <stdlib.h>\nlong out[99];
            void fill(void) { for (long i = 0; i < 99; i++) out[i] = labs(i); }";
        let file = scratch.write("fill.c", text);
        scratch.write("other.c", "");
        let analyze = move || {
            let shown = |it: &FileAnalysis| {
                (it.loops[0].summary.starts_with("independent"), !it.loops[0].fixes.is_empty())
            };
            let (workspace, first) =
                (Workspace::new(scratch.path(), Settings::default()), Cell::new(None));
            // What is written here counts only if the file has not been read yet.
            let show = |it| {
                first.set(Some(shown(&it)));
                scratch.write("other.c", other);
            };
            let last = workspace.analyze_for(&file, &Need::Verdicts, Some(&show)).unwrap();
            [first.get().expect("there are first verdicts"), shown(&last)]
        };
        let worker = std::thread::Builder::new().stack_size(ANALYSIS_STACK_BYTES).spawn(analyze);
        worker.unwrap().join().unwrap()
    };
    let counting = "long calls; long labs(long x) { return x + calls++; }";
    assert_eq!(first_and_last(counting), [(true, true), (false, false)]);
    assert_eq!(first_and_last("long calls;"), [(true, true), (true, true)]);
}

#[test]
fn the_copies_of_an_inline_function_share_its_statics() {
    for (specifier, expected) in [("inline", "dependent"), ("static", "independent")] {
        let head = format!(
            "{specifier} long *cells() {{ static long all[100]; return all; }} long earlier(long);"
        );
        let other = format!("{head}\nlong earlier(long i) {{ return cells()[i]; }}");
        let found = verdict("cpp", &head, "(cells()[i + 1] = earlier(i))", &other);
        assert_eq!(found, expected, "{specifier}");
    }
}

#[test]
fn a_block_keeps_its_pointers_when_it_is_reallocated() {
    let scratch = Scratch::new();
    scratch.write("a.c", "#include <stdlib.h>
        typedef struct { double *data; } Layer;
        static void shift(double *to, double *from) { for (int i = 0; i < 98; i++) to[i + 1] = from[i]; }
        int main(void) {
            double *first = calloc(99, sizeof *first);
            Layer *all = malloc(sizeof *all);
            all[0].data = first;
            all = realloc(all, 2 * sizeof *all);
            shift(all[0].data, first);
        }");
    let report = scratch.looplens(&["analyze", "--format", "json"]).exits(0).json();
    assert_eq!(report["loops"][0]["verdict"], "conditional");
}
