//! Generates the workspaces: 1,000 files and 300,000 lines each, in 20 libraries.
//!
//! Each file repeats the kernels of `fixtures/load`, with `@` as a running number, and calls into
//! its own library and into the one before.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::measure::fixture;

pub const LIBRARIES: usize = 20;
const FILES: usize = 50;
const LINES: usize = 290;
const STANDARD_HEADERS: &str =
    "#include <algorithm>\n#include <cmath>\n#include <cstdio>\n#include <vector>\n";
pub const C_FLAGS: [&str; 2] = ["-Iinclude", "-DTABLE=64"];

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// At least so many lines, with names that no other `file` has.
fn kernels(extension: &str, file: usize, lines: usize) -> String {
    let text = fs::read_to_string(fixture(&format!("load/kernels.{extension}.in"))).unwrap();
    let copies = 0..lines.div_ceil(text.lines().count());
    copies.map(|copy| text.replace('@', &(1000 * (file + 1) + copy).to_string())).collect()
}

/// The files that a file calls into, by their numbers in the workspace.
fn callees(number: usize) -> Vec<usize> {
    let first = number - number % FILES;
    let within = (number > first).then(|| first + (number - first) / 2);
    within.into_iter().chain(first.checked_sub(FILES).map(|it| it + number % 7)).collect()
}

/// Even libraries are in C, and odd ones in C++.
pub fn c_file(library: usize, file: usize) -> PathBuf {
    format!("c/lib{library}/file{file}.{}", ["c", "cpp"][library % 2]).into()
}

pub fn c_text(number: usize, lines: usize) -> String {
    let library = number / FILES;
    let (extension, standard) = [("c", ""), ("cpp", STANDARD_HEADERS)][library % 2];
    let headers = library.saturating_sub(1)..=library;
    let headers: String = headers.map(|it| format!("#include \"lib{it}.h\"\n")).collect();
    let calls: String = callees(number).iter().map(|it| format!(" + norm{it}(x + i, 8)")).collect();
    let kernels = kernels(extension, number, lines);
    format!(
        "{standard}{headers}{kernels}\nreal norm{number}(const real *x, int n) {{\n    real sum = 0;\n    \
         for (int i = 0; i < n; i++) sum += x[i]{calls};\n    return sum;\n}}\n"
    )
}

pub fn write_c_family() {
    let (root, mut commands) = (Path::new("c"), Vec::new());
    write(&root.join("include/common.h"), &fs::read_to_string(fixture("load/common.h")).unwrap());
    for library in 0..LIBRARIES {
        let numbers = library * FILES..(library + 1) * FILES;
        let declared: String =
            numbers.clone().map(|it| format!("real norm{it}(const real *x, int n);\n")).collect();
        let [open, close] =
            ["extern \"C\" {", "}"].map(|it| format!("#ifdef __cplusplus\n{it}\n#endif\n"));
        let header = format!("#pragma once\n#include \"common.h\"\n{open}{declared}{close}");
        write(&root.join(format!("include/lib{library}.h")), &header);
        for number in numbers {
            let path = c_file(library, number % FILES);
            write(&path, &c_text(number, LINES));
            let file = path.strip_prefix(root).unwrap().display();
            let command = format!("cc -O2 {} -c {file}", C_FLAGS.join(" "));
            commands
                .push(json!({ "directory": ".", "file": file.to_string(), "command": command }));
        }
    }
    let last = LIBRARIES - 1;
    let main = format!(
        "#include \"lib{last}.h\"\nint main(void) {{\n    real x[999] = {{1}};\n    return norm{}(x, 9) > 0;\n}}\n",
        LIBRARIES * FILES - 1
    );
    write(&root.join("main.c"), &main);
    write(&root.join("compile_commands.json"), &json!(commands).to_string());
}

pub fn rust_file(library: usize, file: usize) -> PathBuf {
    format!("rust/lib{library}/src/file{file}.rs").into()
}

pub fn rust_text(number: usize, lines: usize) -> String {
    let call = |callee: &usize| {
        let is_own = callee / FILES == number / FILES;
        let library = if is_own { "crate".into() } else { format!("lib{}", callee / FILES) };
        format!(" + {library}::file{}::norm(&x[i..])", callee % FILES)
    };
    let calls: String = callees(number).iter().map(call).collect();
    format!(
        "{}\npub fn norm(x: &[f64]) -> f64 {{\n    let mut sum = 0.0;\n    for i in 0..x.len() {{\n        \
         sum += x[i]{calls};\n    }}\n    sum\n}}\n",
        kernels("rs", number, lines)
    )
}

/// Each crate depends on the three before it.
pub fn write_rust() {
    let root = Path::new("rust");
    write(&root.join("Cargo.toml"), "[workspace]\nresolver = \"2\"\nmembers = [\"lib*\"]\n");
    for library in 0..LIBRARIES {
        let used = library.saturating_sub(3)..library;
        let used: String =
            used.map(|it| format!("lib{it} = {{ path = \"../lib{it}\" }}\n")).collect();
        let package = format!("[package]\nname = \"lib{library}\"\nedition = \"2021\"\n");
        let folder = root.join(format!("lib{library}"));
        write(&folder.join("Cargo.toml"), &format!("{package}\n[dependencies]\n{used}"));
        let modules: String = (0..FILES).map(|file| format!("pub mod file{file};\n")).collect();
        write(&folder.join("src/lib.rs"), &modules);
        for file in 0..FILES {
            write(&rust_file(library, file), &rust_text(library * FILES + file, LINES));
        }
    }
}

/// Makes the last file of a library so long, and gives its path.
pub fn lengthen(is_rust: bool, library: usize, lines: usize) -> PathBuf {
    let (file, number) = (FILES - 1, (library + 1) * FILES - 1);
    let (path, text) = match is_rust {
        true => (rust_file(library, file), rust_text(number, lines)),
        false => (c_file(library, file), c_text(number, lines)),
    };
    write(&path, &text);
    path
}
