use std::path::Path;

use super::*;
use crate::rayon::RayonNeed;
use crate::systems::add_rayon;
use crate::testing::Texts;

const MANIFEST: &str = "/p/a/Cargo.toml";
const PLAIN: &str = "\n[dependencies]\nrayon = \"1\"\n";
const OLD_LOCK: &str = "[[package]]\nname = \"rayon\"\nversion = \"1.3.0\"\n";

/// The file is part of the crates with these first files.
fn change(texts: &Texts, roots: &[&str], need: RayonNeed) -> RayonChange {
    let roots = Vec::from_iter(roots.iter().map(|root| Path::new("/p/a").join(root)));
    let is_in_crate = &|root: &Path| roots.iter().any(|it| it == root);
    add_rayon(texts, &RayonRequest { file: &roots[0], root: &roots[0], is_in_crate, need })
}

/// What the fix appends to a manifest that ends with `own`.
#[track_caller]
fn appended(own: &str, others: &[(&str, &str)], roots: &[&str]) -> String {
    let before = format!("[package]\n{own}");
    let files = [&[(MANIFEST, &*before)], others].concat();
    let texts = Texts(&files);
    let after = texts.after(&change(&texts, roots, RayonNeed::Usual).unwrap(), MANIFEST);
    after.strip_prefix(&before).unwrap_or_else(|| panic!("{after}")).to_owned()
}

#[track_caller]
fn check(before: &str, after: &str) {
    let texts = Texts(&[(MANIFEST, before)]);
    let change = change(&texts, &["src/lib.rs"], RayonNeed::Usual).unwrap();
    assert_eq!(texts.after(&change, MANIFEST), after);
}

fn refusal(own: &str, need: RayonNeed) -> String {
    let text = format!("[package]\n{own}");
    change(&Texts(&[(MANIFEST, &text)]), &["src/lib.rs"], need).unwrap_err().to_string()
}

#[test]
fn the_entry_takes_the_order_and_the_form_of_its_table() {
    check(
        "[package]\n[dependencies]\n  log = '1' # why\n  serde = '1'\n",
        "[package]\n[dependencies]\n  log = '1' # why\n  rayon = \"1\"\n  serde = '1'\n",
    );
    check(
        "dependencies = { log = '1', serde = '1' }\n[package]\n",
        "dependencies = { log = '1', rayon = \"1\", serde = '1' }\n[package]\n",
    );
    check("dependencies = {}\n[package]\n", "dependencies = { rayon = \"1\" }\n[package]\n");
    check(
        "dependencies.serde.version = '1'\n[package]\n",
        "dependencies.serde.version = '1'\ndependencies.rayon = \"1\"\n[package]\n",
    );
    assert_eq!(appended("[dependencies.log]\nversion = '1'\n", &[], &["src/lib.rs"]), PLAIN);
}

#[test]
fn the_kind_of_target_chooses_the_table_wherever_its_file_lies() {
    for (own, root, table) in [
        ("", "src/lib.rs", "dependencies"),
        ("", "benches/b.rs", "dev-dependencies"),
        ("", "build.rs", "build-dependencies"),
        ("[[bin]]\npath = 'examples/tool.rs'\n", "examples/tool.rs", "dependencies"),
        ("[[example]]\npath = './src/demo.rs'\n", "src/demo.rs", "dev-dependencies"),
        ("build = 'tools/gen.rs'\n", "tools/gen.rs", "build-dependencies"),
        ("build = false\n[[bin]]\npath = 'build.rs'\n", "build.rs", "dependencies"),
    ] {
        assert_eq!(appended(own, &[], &[root]), format!("\n[{table}]\nrayon = \"1\"\n"), "{root}");
    }
}

#[test]
fn a_module_of_several_crates_gives_rayon_to_each() {
    let both = format!("{PLAIN}\n[build-dependencies]\nrayon = \"1\"\n");
    assert_eq!(appended("", &[], &["src/lib.rs", "build.rs"]), both);
    let script = [("/p/a/build.rs", "include!(\"src/lib.rs\");")];
    assert_eq!(appended("", &script, &["src/lib.rs"]), both);
    assert_eq!(appended("", &[], &["tests/t.rs", "src/lib.rs"]), PLAIN);
}

#[test]
fn an_entry_that_is_there_is_used_or_repeated() {
    let renamed = "[dependencies]\npar = { package = 'rayon', version = '1.8' }\n";
    assert_eq!(appended(renamed, &[], &["benches/b.rs"]), "");
    assert_eq!(
        appended(renamed, &[], &["build.rs"]),
        "\n[build-dependencies]\npar = { package = \"rayon\", version = \"1.8\" }\n"
    );
    let for_unix = "[target.'cfg(unix)'.dependencies]\nrayon = '1'\n";
    assert_eq!(appended(for_unix, &[], &["src/lib.rs"]), PLAIN);
    let optional = "[dependencies]\nrayon = { version = '1', optional = true }\n";
    assert_eq!(appended(optional, &[], &["tests/t.rs"]), "\n[dev-dependencies]\nrayon = \"1\"\n");
}

#[test]
fn a_package_that_inherits_gets_rayon_through_its_workspace() {
    let top = "[workspace]\ndependencies.log = '1'\n";
    let own = "[package]\nworkspace = '../top'\n[dependencies]\nlog.workspace = true\n";
    let texts = Texts(&[("/p/top/Cargo.toml", top), (MANIFEST, own)]);
    let change = change(&texts, &["src/lib.rs"], RayonNeed::Usual).unwrap();
    let after = format!("{top}dependencies.rayon = \"1\"\n");
    assert_eq!(texts.after(&change, "/p/top/Cargo.toml"), after);
    assert_eq!(texts.after(&change, MANIFEST), format!("{own}rayon.workspace = true\n"));
}

#[test]
fn only_a_member_inherits_the_workspaces_rayon() {
    let inherited = "\n[dependencies]\nrayon.workspace = true\n";
    for (lists, expected) in [
        ("members = ['*']", inherited),
        ("members = ['a']\nexclude = ['a']", inherited),
        ("members = ['*']\nexclude = ['./a/']", PLAIN),
        ("members = ['b']", PLAIN),
    ] {
        let top = format!("[workspace]\n{lists}\n[workspace.dependencies]\nrayon = '1'\n");
        assert_eq!(appended("", &[("/p/Cargo.toml", &top)], &["src/lib.rs"]), expected, "{lists}");
    }
}

#[test]
fn an_older_rust_holds_rayon_and_its_core_back() {
    let held = "\n[dependencies]\nrayon = \"~1.10\"\nrayon-core = \"~1.12\"\n";
    let top = "[workspace.package]\nrust-version = '1.63'\n[workspace.dependencies]\nrayon = '1'\n";
    for (own, other, expected) in [
        ("rust-version = '1.80'\n", ("", ""), PLAIN),
        ("rust-version = '1.79.0'\n", ("", ""), held),
        ("rust-version.workspace = true\n", ("/p/Cargo.toml", top), held),
        ("", ("/p/rust-toolchain.toml", "[toolchain]\nchannel = '1.75.0'\n"), held),
        ("", ("/p/rust-toolchain", "1.75\n"), held),
        ("", ("/p/rust-toolchain", "stable\n"), PLAIN),
    ] {
        assert_eq!(appended(own, &[other], &["src/lib.rs"]), expected, "{own} {other:?}");
    }
}

#[test]
fn a_locked_rayon_that_is_too_old_is_left_behind() {
    let own = "[package]\n[dependencies]\nrayon = { version = '1.0' } # why\n";
    let texts = Texts(&[(MANIFEST, own), ("/p/a/Cargo.lock", OLD_LOCK)]);
    let change = change(&texts, &["src/lib.rs"], RayonNeed::Usual).unwrap();
    assert_eq!(texts.after(&change, MANIFEST), own.replace("1.0", "1.5.1"));
    let new = appended("", &[("/p/a/Cargo.lock", OLD_LOCK)], &["src/lib.rs"]);
    assert_eq!(new, "\n[dependencies]\nrayon = \"1.5.1\"\n");
}

#[test]
fn there_is_no_fix_where_no_rayon_will_do() {
    use RayonNeed::*;
    for (own, need, words) in [
        ("[dependencies]\nrayon = { version = '1', optional = true }\n", Usual, "optional"),
        ("[dependencies]\nrayon = { package = 'maybe-rayon' }\n", Usual, "maybe-rayon"),
        ("[dependencies]\nrayon = '0.9'\n", Usual, "needs rayon 1.5.1"),
        ("[dependencies]\nrayon = '~1.7'\n", AsciiSplit, "needs rayon 1.9.0"),
        ("rust-version = '1.60'\n", AsciiSplit, "Rust 1.60 cannot build"),
    ] {
        assert!(refusal(own, need).contains(words), "{own}");
    }
}
