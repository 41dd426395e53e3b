//! Dependencies between crates run one way.

use std::process::Command;

use crate::scratch::Run;

/// Each crate, with those of ours that it may use.
const LAYERS: &[(&str, &str)] = &[
    ("source", ""),
    ("solver", ""),
    ("model", ""),
    ("llvm", ""),
    ("gauge", ""),
    ("generator", ""),
    ("probe", ""),
    ("runtime", ""),
    ("ir", "source"),
    ("frontend", "source ir"),
    ("symbolic", "solver ir"),
    ("depend", "ir symbolic"),
    ("wording", "symbolic depend"),
    ("estimate", "model ir symbolic"),
    ("mpi", "ir symbolic depend"),
    ("opencl", "source ir depend"),
    ("rewrite", "source model ir depend wording mpi opencl"),
    ("profile", "source"),
    ("host", "source model gauge probe profile"),
    ("project", "source host"),
    (
        "analysis",
        "source model ir frontend symbolic depend wording estimate mpi opencl rewrite host project",
    ),
    ("jobs", "source model probe llvm ir frontend depend rewrite profile host project analysis"),
    ("report", "source model ir depend opencl rewrite profile host analysis jobs"),
    ("looplens", "source model depend rewrite profile host analysis jobs report"),
];

/// Libraries, by the start of their names, with the one crate that may use them.
const CONFINED: &[(&str, &str)] = &[
    ("tree-sitter", "frontend"),
    ("tokio", "looplens"),
    ("tower-lsp", "looplens"),
    ("libc", "host"),
    ("nix", "host"),
    ("perf-event", "host"),
];

#[test]
fn dependencies_run_one_way() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["metadata", "--no-deps", "--format-version", "1"])
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    let metadata = Run::of(&mut cargo).exits(0).json();
    for package in metadata["packages"].as_array().unwrap() {
        let name = package["name"].as_str().unwrap().trim_start_matches("looplens-");
        let (_, allowed) = LAYERS
            .iter()
            .find(|(layer, _)| name.split('-').next() == Some(layer))
            .unwrap_or_else(|| panic!("{name} has no layer"));
        for dependency in
            package["dependencies"].as_array().unwrap().iter().filter(|it| it["kind"].is_null())
        {
            let used = dependency["name"].as_str().unwrap();
            let is_allowed = match used.strip_prefix("looplens-") {
                Some(ours) => allowed.split(' ').any(|layer| layer == ours),
                None => CONFINED
                    .iter()
                    .all(|(library, home)| !used.starts_with(library) || *home == name),
            };
            assert!(is_allowed, "{name} must not depend on {used}");
        }
    }
}
