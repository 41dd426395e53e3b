//! Loops in projects, whose callees stand in other files.

use serde_json::{Value, json};

use super::{check, list, text};
use crate::scratch::Scratch;
use crate::tools::have;

const MAIN: &str = "void deposit(int *bins, int at);\nint bins[8];\nint main(void) {\n\
    for (int i = 0; i < 20; i++)\ndeposit(bins, i % 8);\nreturn 0;\n}\n";
const BINS: &str = "static void mix(int *bin) {\n*bin = *bin * 2 + 1;\n}\n\
    void deposit(int *bins, int at) {\nmix(bins + at);\n}\n";

fn first_dependence(scratch: &Scratch, place: &str) -> (Value, Vec<String>) {
    let found =
        check(scratch, &[place], &[]).exits(1).json()["loops"][0]["observed"]["dependences"][0]
            .clone();
    let step =
        |it: &Value| format!("{} {}:{}", text(&it["function"]), text(&it["file"]), it["line"]);
    let path = list(&found["paths"][0]).iter().map(step).collect();
    (found, path)
}

fn follows_calls_in_c(build_file: &str, recipe: &str) {
    let scratch = Scratch::new();
    scratch.write("main.c", MAIN);
    scratch.write("lib/bins.c", BINS);
    scratch.write(build_file, recipe);
    let (found, path) = first_dependence(&scratch, "main.c:4");
    assert_eq!(path, ["main main.c:5", "deposit lib/bins.c:5", "mix lib/bins.c:2"]);
    assert_eq!([&found["variable"], &found["distance"]], [&json!("bins"), &json!(8)]);
}

#[test]
fn in_a_make_project() {
    follows_calls_in_c(
        "Makefile",
        "app: main.o lib/bins.o\n\t$(CC) -o $@ $^\nCFLAGS = -std=c99 -Wall -Werror\n",
    );
}

#[test]
fn into_a_shared_library_of_a_cmake_project() {
    let recipe = "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nadd_library(bins SHARED lib/bins.c)\n\
        add_executable(app main.c)\ntarget_link_libraries(app bins)\n";
    if have("cmake") {
        follows_calls_in_c("CMakeLists.txt", recipe);
    }
}

#[test]
fn from_a_binary_into_its_library_in_a_cargo_project() {
    let scratch = Scratch::new();
    scratch.write("Cargo.toml", "[package]\nname = 'bins'\nedition = '2024'\n[workspace]\n");
    scratch.write("src/lib.rs", "#![forbid(unsafe_code)]\npub fn deposit(bins: &mut [u32], at: usize) {\nbins[at] = bins[at] * 2 + 1;\n}\n");
    let main = "#![forbid(unsafe_code)]\nfn main() {\nlet mut all = vec![0; 8];\nfor i in 0..20 {\nbins::deposit(&mut all, i % 8);\n}\n}\n";
    scratch.write("src/main.rs", main);
    let (found, path) = first_dependence(&scratch, "src/main.rs:4");
    assert_eq!(path, ["main src/main.rs:5", "bins::deposit src/lib.rs:3"]);
    assert_eq!(found["variable"], "all");
}
