//! A Rust program is built and run as Cargo would, and its fixes build.

use crate::scratch::{Run, Scratch};

const PACKAGE: &str = "[package]\nname = 'app'\nversion = '0.3.1'\nedition = '2021'\n";
const DOUBLE: &str =
    "pub fn double(v: &mut [u64]) {\n    for x in v {\n        *x *= 2;\n    }\n}\n";
/// Items that are harmless in one configuration, and not in another.
const CONFIGURED: &str = r#"
#[cfg_attr(unix, path = "other.rs")] mod chosen;
mod other;
use other::*;
#[cfg(unix)] const LAG: usize = 0;
const ONE: usize = 1;
struct Step { lag: usize }
trait Lag { fn lag() -> usize { 1 } }
impl Lag for Step { #[cfg(unix)] fn lag() -> usize { 0 } }
#[cfg(unix)] type Index = u64;
#[cfg(not(unix))] type Index = u8;
#[cfg(unix)] use elsewhere::{FOREIGN, foreign, note};
#[cfg(not(unix))] const FOREIGN: usize = 0;
#[cfg(not(unix))] fn foreign() -> usize { 0 }
#[cfg(not(unix))] macro_rules! note { ($x:expr) => { () }; }
"#;

/// It prints these values, and works for long enough to be sampled.
fn printing(values: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("p/Cargo.toml", PACKAGE);
    let main = format!(
        "#![allow(unexpected_cfgs)]\nfn main() {{\n    println!(\"{{:?}}\", {values});\n    \
         for i in 0..200_000_000u64 {{\n        std::hint::black_box(i);\n    }}\n}}\n"
    );
    scratch.write("p/src/main.rs", main);
    scratch
}

fn survey(scratch: &Scratch, variables: &[(&str, &str)]) -> Run {
    let mut command = scratch.command(env!("CARGO_BIN_EXE_looplens"));
    command.env_remove("RUSTFLAGS").envs(variables.iter().copied());
    Run::of(command.args(["survey", "p"]))
}

#[test]
fn rustflags_count_from_wherever_cargo_takes_them() {
    let scratch = printing("[cfg!(above), cfg!(own), cfg!(variable)]");
    scratch.write(".cargo/config.toml", "[build]\nrustflags = '--cfg above -C link-arg=-s'\n");
    let run = survey(&scratch, &[]).exits(0).says("[true, false, false]");
    assert!(run.stdout.contains("main.rs:4"), "{run:?}");
    scratch.write("p/.cargo/config.toml", "[target.'cfg(unix)']\nrustflags = ['--cfg=own']\n");
    survey(&scratch, &[]).exits(0).says("[false, true, false]");
    let encoded = [("CARGO_ENCODED_RUSTFLAGS", "--cfg\u{1f}variable")];
    survey(&scratch, &encoded).exits(0).says("[false, false, true]");
}

#[test]
fn the_program_has_the_environment_of_cargo_run() {
    let scratch = printing(
        r#"(["CARGO_PKG_VERSION", "SCRIPTED", "KEPT", "FORCED"].map(|it| std::env::var(it).unwrap()),
        ["CARGO_MANIFEST_DIR", "OUT_DIR", "SOURCES"].map(|it| std::fs::read_dir(std::env::var(it).unwrap()).is_ok()))"#,
    );
    scratch.write("p/build.rs", "fn main() { println!(\"cargo:rustc-env=SCRIPTED=yes\"); }");
    scratch.write(
        "p/.cargo/config.toml",
        "[env]\nKEPT = 'file'\nFORCED = { value = 'file', force = true }\n\
         SOURCES = { value = '../p/src', relative = true }\n",
    );
    survey(&scratch, &[("KEPT", "shell"), ("FORCED", "shell")])
        .exits(0)
        .says(r#"(["0.3.1", "yes", "shell", "file"], [true, true, true])"#);
}

#[test]
fn a_renamed_rayon_is_imported_once_and_reaches_the_build_script() {
    let scratch = Scratch::new();
    let renamed = "[dependencies]\npar = { package = 'rayon', version = '1' }\n";
    scratch.write("Cargo.toml", format!("{PACKAGE}build = 'tools/gen.rs'\n{renamed}"));
    scratch.write("src/lib.rs", "#![deny(warnings)]\npub mod table;\n");
    scratch.write("tools/gen.rs", "#[path = \"../src/table.rs\"]\npub mod table;\nfn main() {}\n");
    scratch.write("src/table.rs", format!("{DOUBLE}{}", DOUBLE.replace("double", "again")));
    for line in ["src/table.rs:7", "src/table.rs:4"] {
        scratch.looplens(&["fix", line, "--write"]).exits(0);
    }
    Run::of(scratch.command("cargo").args(["check", "--quiet"])).exits(0);
}

#[test]
fn no_verdict_rests_on_one_configuration() {
    let scratch = Scratch::new();
    scratch.write("Cargo.toml", PACKAGE);
    scratch.write("src/chosen.rs", "pub const LAG: usize = 0;\n");
    scratch.write("src/other.rs", "pub const LAG: usize = 1;\n");
    let bodies = [
        "let lag = 0;",
        "let lag = chosen::LAG;",
        "let lag = LAG;",
        "#[cfg(unix)] const ONE: usize = 0; let lag = ONE;",
        "{ const ONE: usize = 0; } let lag = ONE;",
        "let lag = match i { #[cfg(unix)] _ => 0, _ => 1 };",
        "let lag = Step { #[cfg(unix)] lag: 0, #[cfg(not(unix))] lag: 1 }.lag;",
        "let mut lag = 1; #[cfg_attr(unix, cfg(any()))] { lag = 0; }",
        "let mut lag = 1; debug_assert!({ lag = 0; true });",
        "let mut lag = 1; { #![cfg(unix)] lag = 0; }",
        "let lag = Step::lag();",
        "let lag = foreign();",
        "let lag = FOREIGN;",
        "let lag = 0; note!(i);",
        "let lag = i - i as Index as usize;",
    ];
    let function = |(number, body)| {
        format!(
            "pub fn f{number}(v: &mut [u8]) {{ for i in 1..v.len() {{ {body} v[i] = v[i - lag] + 1; }} }}\n"
        )
    };
    let shadowed = "pub fn g(v: &mut [u8]) { let lag = 1; #[cfg(unix)] let lag = 0;\n\
                    for i in 1..v.len() { v[i] = v[i - lag] + 1; } }\n";
    let functions = String::from_iter(bodies.iter().enumerate().map(function));
    scratch.write("src/lib.rs", format!("{functions}{shadowed}{CONFIGURED}"));
    let report = scratch.looplens(&["analyze", "src/lib.rs", "--format=json"]).exits(0).json();
    let loops = report["loops"].as_array().unwrap();
    let independent = loops.iter().filter(|it| it["verdict"] == "independent");
    assert_eq!(loops.len(), bodies.len() + 1);
    assert_eq!(Vec::from_iter(independent.map(|it| it["line"].clone())), [1]);
}
