//! State that each thread has for itself, and the threads that a forked process lacks.

use crate::{Show, check};

/// A program whose `main` has these statements, and whose first loop has this body.
fn program(body: &str, helpers: &str, main: &str) -> String {
    format!(
        "static void f(void) {{ for (int i = 0; i < 999; i++) {body} }}
        {helpers}
        int main(int argc, char **argv) {{\n{}\n}}",
        main.replace("; ", ";\n")
    )
}

const LOG: &str = "A[i] = log(B[i]);";
const DIE: &str = "void die(const char *why) { perror(why); exit(1); }";
const PLAIN: &str = "Independent; Safe";
const RISKY: &str = "Independent; Unsafe";

#[test]
fn a_later_read_of_errno_is_a_risk() {
    for (helpers, main) in [
        ("", "f(); perror(\"log\");"),
        ("", "errno = 0; f(); return errno;"),
        ("", "f(); printf(\"%m\");"),
        ("", "f(); if (isnan(A[0])) warn(\"log\");"),
        ("", "char *p = malloc(9); f(); if (A[0] < 0) puts(strerror(errno));"),
        ("", "f(); if (!fopen(\"a\", \"r\")) exit(1); perror(\"log\");"),
        ("", "f(); long n = strtol(argv[1], 0, 10); if (errno) return 1;"),
        ("", "errno = 0; while (argc--) { if (errno) break; f(); }"),
        ("", "f(); int n = printf(\"done\"); if (n > 0 && errno) return 1;"),
        ("", "f(); FILE *out = fopen(\"a\", \"w\"); if (out) perror(\"log\");"),
        ("", "f(); if (remove(\"a\") == 0) perror(\"log\");"),
        ("", "f(); if (!malloc(9)) return 1; perror(\"log\");"),
        (DIE, "f(); if (A[0] < 0) die(\"log\");"),
        ("void report(void) { perror(\"log\"); }", "atexit(report); f();"),
    ] {
        check(Show::Verdict, &program(LOG, helpers, main), RISKY);
    }
}

#[test]
fn the_errno_of_a_failed_call_is_not_the_loops() {
    let checked_malloc = "void *get(int n) { void *p = malloc(n); if (p) return p; perror(0); }";
    for (helpers, main) in [
        ("", "f(); FILE *out; if (!(out = fopen(name(), \"w\"))) perror(\"out\");"),
        ("", "f(); char *p = malloc(9), *q = malloc(9); if (!p || !q) puts(strerror(errno));"),
        ("", "f(); errno = 0; long n = strtol(argv[1], 0, 10); if (errno) return 1;"),
        ("", "f(); int n; do n = read(0, A, 8); while (n < 0 && errno == 4);"),
        ("", "f(); if (remove(\"a\")) goto failed; return 0; failed: perror(\"a\");"),
        ("", "f(); printf(\"%%m\"); strftime(0, 0, \"%Y-%m\", 0);"),
        (DIE, "if (argc < 2) die(\"usage\"); f(); if (remove(argv[1]) != 0) die(\"remove\");"),
        ("", "f(); if (fopen(\"a\", \"w\") != NULL) puts(\"a\"); else perror(\"a\");"),
        ("", "f(); if (fwrite(A, 8, 9, stdout) != 9 || close(1) == -1) perror(\"a\");"),
        (checked_malloc, "f(); get(9);"),
        ("void warn(const char *text) { puts(text); }", "f(); warn(\"late\");"),
        ("void wake(int n) { int saved = errno; write(1, A, 1); errno = saved; }", "f();"),
    ] {
        check(Show::Verdict, &program(LOG, helpers, main), PLAIN);
    }
}

#[test]
fn a_loop_that_sets_no_errno_has_no_such_risk() {
    check(Show::Verdict, &program("A[i] = fabs(B[i]);", "", "f(); perror(\"f\");"), PLAIN);
}

#[test]
fn the_floating_point_environment_bears_on_loops_that_use_it() {
    for main in [
        "f(); return fetestexcept(4);",
        "fesetround(0); f();",
        "feenableexcept(4); f();",
        "_mm_setcsr(0x8000); f();",
        "__asm__(\"ldmxcsr %0\" : : \"m\"(argc)); f();",
    ] {
        check(Show::Verdict, &program("A[i] = 1 / B[i];", "", main), RISKY);
        check(Show::Verdict, &program("A[i] = B[i];", "", main), PLAIN);
        check(Show::Verdict, &program("KEY[i] *= 2;", "", main), PLAIN);
    }
}

#[test]
fn vectors_start_no_threads() {
    check(Show::Simd, &program("A[i] = 1 / B[i];", "", "fesetround(0); f();"), "Safe");
}

#[test]
fn the_locale_of_a_thread_bears_on_loops_that_follow_it() {
    check(Show::Verdict, &program("KEY[i] = toupper(i);", "", "uselocale(0); f();"), RISKY);
    check(Show::Verdict, &program(LOG, "", "uselocale(0); f();"), PLAIN);
}

#[test]
fn a_signal_handler_may_not_jump_on_another_thread() {
    let handler = |body| format!("void stop(int n) {{ {body} }}");
    let main = "signal(14, stop); f();";
    check(Show::Verdict, &program(LOG, &handler("longjmp(0, 1);"), main), RISKY);
    check(Show::Verdict, &program(LOG, &handler("_exit(1);"), main), PLAIN);
}

#[test]
fn a_child_may_not_get_to_threads() {
    let region = "static void g(void) {\n#pragma omp parallel\nputs(\"\");\n}";
    for (helpers, main) in [
        ("", "f(); if (fork() == 0) { f(); _exit(0); }"),
        ("", "f(); int pid = fork(); if (pid == 0) puts(\"child\"); f();"),
        ("", "while (argc--) { f(); fork(); }"),
        ("", "f(); int pid = fork(); if (pid == 0) puts(\"child\"); else _exit(0); f();"),
        ("", "f(); if (fork() == 0) { argc ? _exit(0) : (void)0; } f();"),
        ("", "f(); daemon(0, 0); f();"),
        ("", "f(); int pid = fork(); f(); if (!pid) _exit(0);"),
        ("", "f(); if (fork() > 0) _exit(0); f();"),
        ("static int spawn(void) {\nreturn fork();\n}", "f(); spawn(); f();"),
        ("", "f(); if (!fork()) { execv(argv[1], argv); f(); _exit(0); }"),
        ("", "f(); if (!fork()) execv(argv[1], argv); f();"),
        ("void (*jobs[])(void) = {f};", "f(); if (!fork()) { jobs[0](); _exit(0); }"),
        (region, "f(); if (!fork()) { g(); _exit(0); }"),
    ] {
        check(Show::Verdict, &program(LOG, helpers, main), RISKY);
    }
}

#[test]
fn a_child_that_does_not_is_harmless() {
    let report = "static void report(void) { puts(\"child\"); }";
    for main in [
        "f(); if (fork() == 0) { execvp(argv[1], argv); _exit(1); } f();",
        "f(); int pid = fork(); if (pid < 0) return 1; else if (!pid) _exit(0); f();",
        "f(); switch (fork()) { case -1: return 1; case 0: execv(argv[1], argv); exit(1); } f();",
        "f(); if (!fork()) { if (execv(argv[1], argv) == -1) { perror(\"\"); exit(1); } } f();",
        "f(); if (!fork()) { report(); exit(0); }\nf();",
        "f(); fork(); report();",
        "f(); system(\"ls\"); popen(\"ls\", \"r\"); f();",
    ] {
        check(Show::Verdict, &program(LOG, report, main), PLAIN);
    }
}

#[test]
fn a_call_of_mpi_that_sends_nothing_still_needs_its_thread() {
    let (rank, main) = ("MPI_Comm_rank(MPI_COMM_WORLD, &KEY[i]);", "MPI_Init(&argc, &argv); f();");
    check(Show::Verdict, &program(rank, "", main), "Dependent; HiddenState");
    check(Show::Verdict, &program(LOG, "", main), PLAIN);
}

#[test]
fn workers_do_not_block_the_signals_that_the_program_does() {
    let main = "f(); sigset_t set; sigprocmask(SIG_BLOCK, &set, 0);";
    check(Show::Verdict, &program(LOG, "", main), RISKY);
    check(Show::Verdict, &program(LOG, "", "signal(SIGINT, SIG_IGN); f();"), PLAIN);
}

#[test]
fn the_magnitude_of_a_complex_number_may_set_errno() {
    let body = "A[i] = std::abs(std::complex<double>(B[i], 1));";
    check(Show::Verdict, &program(body, "", "f(); return errno;"), RISKY);
}

#[test]
fn a_call_whose_value_is_dropped_still_raises_flags() {
    let main = "f(); return fetestexcept(FE_DIVBYZERO);";
    check(Show::Verdict, &program("(void)log(i);", "", main), RISKY);
    check(Show::Verdict, &program("KEY[i] = i;", "", main), PLAIN);
}
