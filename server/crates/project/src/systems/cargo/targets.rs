//! Asks Cargo for a package's binaries, examples, benches and tests.

use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::{Metadata, Package, Target};
use looplens_host::outside_copy;

use crate::build::{BuildError, BuildTarget, Builder, BuiltProgram, Result};

pub const CURE: &str = "Mend the error, so that `cargo build --release` works, and survey again";

pub fn metadata(folder: &Path, builder: &mut Builder) -> Result<Metadata> {
    let mut command = Command::new("cargo");
    command.args(["metadata", "--no-deps", "--format-version=1"]).current_dir(folder);
    let mut metadata: Metadata = serde_json::from_slice(&builder.ask(command, CURE)?)
        .map_err(|cause| BuildError::Description { tool: "cargo", cause })?;
    let manifests = metadata.packages.iter_mut().map(|package| &mut package.manifest_path);
    for path in manifests.chain([&mut metadata.workspace_root]) {
        *path = outside_copy(path.as_ref()).to_string_lossy().as_ref().into();
    }
    Ok(metadata)
}

pub fn programs(folder: &Path, builder: &mut Builder) -> Result<Vec<BuildTarget>> {
    let metadata = metadata(folder, builder)?;
    let is_root = metadata.workspace_root == *folder;
    let packages =
        metadata.packages.iter().filter(|p| is_root || p.manifest_path.starts_with(folder));
    let targets = packages.flat_map(|package| package.targets.iter().map(move |t| (package, t)));
    let found: Vec<_> =
        targets.filter_map(|(p, target)| Some((p, describe(p, target, folder)?))).collect();
    let names: Vec<_> = found.iter().map(|(_, program)| program.name.clone()).collect();
    let qualified = found.into_iter().map(|(package, mut program)| {
        if names.iter().filter(|name| **name == program.name).count() > 1 {
            program.name = format!("{}/{}", package.name, program.name);
        }
        program
    });
    Ok(qualified.collect())
}

fn describe(package: &Package, target: &Target, folder: &Path) -> Option<BuildTarget> {
    let (subcommand, option, kind) = if target.is_bin() {
        ("build", "bin", "Cargo binary")
    } else if target.is_example() {
        ("build", "example", "Cargo example")
    } else if target.is_bench() {
        ("build", "bench", "Cargo bench")
    } else if target.is_test() {
        ("build", "test", "Cargo test")
    } else if target.is_lib() && target.test {
        ("test", "lib", "Cargo unit tests")
    } else {
        return None;
    };
    // Before Cargo 1.77, an id has spaces and cannot name its package.
    let id = if package.id.repr.contains(' ') { &*package.name } else { &package.id.repr };
    let mut selection = vec![subcommand.into(), format!("--package={id}")];
    match option {
        "lib" => selection.extend(["--lib".into(), "--no-run".into()]),
        _ => selection.push(format!("--{option}={}", target.name)),
    }
    selection.extend(target.required_features.iter().map(|name| format!("--features={name}")));
    let name =
        if target.is_bin() { target.name.clone() } else { format!("{option}:{}", target.name) };
    // Cargo runs benches and tests in their package's folder.
    let is_harness = !target.is_bin() && !target.is_example();
    let package_folder = package.manifest_path.parent().filter(|_| is_harness).map(PathBuf::from);
    let program = BuiltProgram {
        arguments: Vec::from_iter(target.is_bench().then(|| "--bench".into())),
        environment: super::environment::of_package(package),
        directory: package_folder.or(Some(folder.to_owned())),
        ..BuiltProgram::default()
    };
    let is_default = target.is_bin() && package.default_run.iter().all(|name| *name == target.name);
    let source = Some(target.src_path.clone().into());
    Some(BuildTarget { name, kind, is_default, source, selection, program })
}
