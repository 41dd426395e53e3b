//! Exceptions, forks and the state of each thread, where the hazard is in another file or a fix
//! tests for it.

use crate::scratch::{Run, Scratch};
use crate::tools;

const SCALE: &str = "#include <math.h>
void scale(double *a) {
    for (int i = 0; i < 9999; i++) a[i] = log(a[i]);
}
";

/// The patch of the default fix for `scale.c`, beside a `main` with this body and these files.
fn fix_beside(main: &str, files: &[(&str, &str)], flags: &[&str]) -> Run {
    let scratch = Scratch::new();
    scratch.write("scale.c", SCALE);
    let head = "#include <stdio.h>\n#include <unistd.h>\nvoid scale(double *);\ndouble a[9999];";
    scratch.write("main.c", format!("{head}\nint main(void) {{\n{main}\n}}\n"));
    files.iter().for_each(|(name, text)| drop(scratch.write(name, text)));
    scratch.looplens(&[&["fix", "scale.c:3"], flags].concat())
}

#[test]
fn a_hazard_in_another_file_is_named() {
    if !tools::have("gcc") {
        return;
    }
    let early = "#include \"mode.h\"\n__attribute__((constructor)) void early(void) { FLUSH(); }";
    let mode = "#include <xmmintrin.h>\n#define FLUSH() _MM_SET_FLUSH_ZERO_MODE(0x8000)";
    for (main, files, named) in [
        ("scale(a);\nfork();\nscale(a);", &[][..], "fork()"),
        ("scale(a);", &[("early.c", early), ("mode.h", mode)], "_MM_SET_FLUSH_ZERO_MODE()"),
    ] {
        let refusal = fix_beside(main, files, &[]).exits(1).stdout;
        assert!(refusal.contains(named), "{refusal}");
        fix_beside(main, files, &["--unsafe"]).exits(0);
    }
}

#[test]
fn the_habits_of_code_that_never_runs_with_it_do_not_count() {
    if !tools::have("gcc") {
        return;
    }
    let other = "#include <fenv.h>\nint main(void) { return fesetround(FE_UPWARD); }";
    let unused = "#include <stdio.h>\nvoid report(void) { perror(\"log\"); }";
    let main = "scale(a);\nif (remove(\"out\") != 0) perror(\"out\");";
    for file in [("other.c", other), ("unused.c", unused)] {
        let patch = fix_beside(main, &[file], &[]).exits(0).stdout;
        assert!(patch.contains("+    #pragma omp parallel for\n"), "{patch}");
    }
}

const CHECKED: &str = r#"#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>
void shift(std::vector<long> &to, const std::vector<long> &from, int n) {
    for (int i = 0; i < n; i++) to.at(i) = from.at(i + 1) * 2;
}
void parse(std::vector<long> &to, const std::vector<std::string> &words) {
    for (size_t i = 0; i < words.size(); i++) {
        try {
            to[i] = std::stol(words[i]);
        } catch (const std::exception &) {
            to[i] = -1;
        }
    }
}
int main(int count, char **) {
    std::vector<std::string> words(5000 * count, "12");
    words[77] = "none";
    std::vector<long> from(words.size()), to(9000);
    parse(from, words);
    for (int n : {4999, 5000, 9000}) {
        try {
            shift(to, from, n);
        } catch (const std::out_of_range &error) {
            std::puts(error.what());
        }
        std::printf("%ld %ld %ld\n", to[76], to[4998], to[8999]);
    }
}
"#;

#[test]
fn an_exception_reaches_the_same_handler() {
    if !tools::have("g++") {
        return;
    }
    let scratch = Scratch::new();
    let path = scratch.write("checked.cpp", CHECKED);
    let output = || {
        Run::of(scratch.command("g++").args(["-fopenmp", "checked.cpp", "-o", "app"])).exits(0);
        Run::of(scratch.command("./app").env("OMP_NUM_THREADS", "4")).exits(0).stdout
    };
    let serial = output();
    assert_eq!(serial.matches("range_check").count(), 2, "{serial}");
    for line in ["checked.cpp:9", "checked.cpp:6"] {
        scratch.looplens(&["fix", line, "--write"]).exits(0);
    }
    let fixed = std::fs::read_to_string(path).unwrap();
    assert_eq!(fixed.matches("#pragma omp parallel for").count(), 2, "{fixed}");
    assert_eq!(output(), serial);
}

const SETS_ERRNO: &str = r#"#include <math.h>
#include <stdio.h>
static double a[9000];
static double value(int i, int low, int high) {
    return i == low ? log(-1.0 - i) : i == high ? exp(1e9 + i) : 1;
}
void up(int low, int high) {
    for (size_t i = 0; i < 9000; i++) a[i] = value(i, low, high);
}
void down(int low, int high) {
    for (int i = 8999; i >= 0; i--) a[i] = value(i, low, high);
}
void skip(int low, int high) {
    for (int i = 0; i < 9000; i++) if (value(i, low, high) > 0) continue; else a[i] = 0;
}
"#;

const READS_ERRNO: &str = r#"#include <stdio.h>
void up(int, int), down(int, int);
int main(void) {
    int places[][2] = {{-1, -1}, {0, 8000}, {8000, 10}, {-1, -1}, {-1, 0}};
    for (int k = 0; k < 5; k++) {
        up(places[k][0], places[k][1]);
        perror("up");
        down(places[k][0], places[k][1]);
        perror("down");
    }
}
"#;

#[test]
fn errno_is_that_of_the_last_iteration_to_set_it() {
    for compiler in ["gcc", "clang-14"].into_iter().filter(|it| tools::have(it)) {
        let scratch = Scratch::new();
        scratch.write("sets.c", SETS_ERRNO);
        scratch.write("main.c", READS_ERRNO);
        let messages = || {
            let build = ["-fopenmp", "sets.c", "main.c", "-lm", "-o", "app"];
            Run::of(scratch.command(compiler).args(build)).exits(0);
            Run::of(scratch.command("./app").env("OMP_NUM_THREADS", "4")).exits(0).stderr
        };
        let serial = messages();
        let refusal = scratch.looplens(&["fix", "sets.c:14"]).exits(1).stdout;
        assert!(refusal.contains("perror() reads the errno"), "{refusal}");
        scratch.looplens(&["fix", "sets.c:11", "--write"]).exits(0);
        let text = std::fs::read_to_string(scratch.path().join("sets.c")).unwrap();
        let line = text.lines().position(|it| it.contains("size_t i")).unwrap() + 1;
        scratch.looplens(&["fix", &format!("sets.c:{line}"), "--write"]).exits(0);
        assert_eq!(messages(), serial);
    }
}

#[test]
fn an_errno_that_a_destructor_sets_is_not_claimed_to_be_kept() {
    let scratch = Scratch::new();
    let program = "#include <cmath>\n#include <cstdio>\ndouble out[99];
        struct Late { int i; ~Late() { out[i] = std::log(i - 9.0); } };
        int main() {
            for (int i = 0; i < 99; i++) { Late late{i}; }
            for (int i = 0; i < 99; i++) { out[i] = std::log(i - 9.0); }
            std::perror(\"log\");
        }";
    scratch.write("a.cpp", program);
    let report = scratch.looplens(&["analyze", "--format", "json"]).exits(0).json();
    assert_eq!(report["loops"][0]["fixes"][0]["safety"], "unsafe");
    assert_eq!(report["loops"][1]["fixes"][0]["safety"], "safe");
}
