//! Asks Cargo for a package's binaries, examples, benches and tests, and builds one of them.

use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::{Message, Metadata, Package, Target};
use looplens_host::outside_copy;

use crate::build::{BuildError, BuildTarget, Builder, BuiltProgram, files_error};

const CURE: &str = "Mend the error, so that `cargo build --release` works, and survey again";
const FRAME_POINTERS: &str = "-Cforce-frame-pointers=yes";

/// What it takes to build one target and to start it.
pub struct Selection {
    /// Cargo's subcommand and the options that pick the target.
    arguments: Vec<String>,
    source: PathBuf,
    /// Set for benches and tests, which Cargo runs there.
    package_folder: Option<PathBuf>,
    is_bench: bool,
}

pub fn metadata(folder: &Path, builder: &mut Builder) -> Result<Metadata, BuildError> {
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

pub fn programs(
    folder: &Path,
    builder: &mut Builder,
) -> Result<Vec<(BuildTarget, Selection)>, BuildError> {
    let metadata = metadata(folder, builder)?;
    let is_root = metadata.workspace_root == *folder;
    let packages =
        metadata.packages.iter().filter(|p| is_root || p.manifest_path.starts_with(folder));
    let targets = packages.flat_map(|package| package.targets.iter().map(move |t| (package, t)));
    let found: Vec<_> = targets.filter_map(|(p, target)| Some((p, describe(p, target)?))).collect();
    let names: Vec<_> = found.iter().map(|(_, (program, _))| program.name.clone()).collect();
    let qualified = found.into_iter().map(|(package, (mut program, selection))| {
        if names.iter().filter(|name| **name == program.name).count() > 1 {
            program.name = format!("{}/{}", package.name, program.name);
        }
        (program, selection)
    });
    Ok(qualified.collect())
}

fn describe(package: &Package, target: &Target) -> Option<(BuildTarget, Selection)> {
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
    let mut arguments = vec![subcommand.into(), format!("--package={}", package.id)];
    match option {
        "lib" => arguments.extend(["--lib".into(), "--no-run".into()]),
        _ => arguments.push(format!("--{option}={}", target.name)),
    }
    arguments.extend(target.required_features.iter().map(|name| format!("--features={name}")));
    let program = BuildTarget {
        name: if target.is_bin() {
            target.name.clone()
        } else {
            format!("{option}:{}", target.name)
        },
        kind,
        is_default: target.is_bin() && package.default_run.iter().all(|name| *name == target.name),
        source: Some(target.src_path.clone().into()),
    };
    let is_harness = !target.is_bin() && !target.is_example();
    let selection = Selection {
        arguments,
        source: target.src_path.clone().into(),
        package_folder: package.manifest_path.parent().filter(|_| is_harness).map(PathBuf::from),
        is_bench: target.is_bench(),
    };
    Some((program, selection))
}

pub fn build(
    folder: &Path,
    (program, target): (BuildTarget, Selection),
    builder: &mut Builder,
) -> Result<BuiltProgram, BuildError> {
    let mut command = Command::new("cargo");
    command.args(&target.arguments).args(&builder.options().arguments).current_dir(folder);
    command.args(["--release", "--message-format=json-render-diagnostics", "--target-dir"]);
    let target_folder = builder.dependency_cache(folder)?;
    command.arg(&target_folder);
    builder.wrap_rustc(&mut command, &target_folder)?;
    // Level 1 is the least that gives inlined functions their full names.
    command.args(["--config=profile.release.debug=1", "--config=profile.release.strip=false"]);
    // Cargo joins this list to the project's own, but drops both for the variable.
    match std::env::var("RUSTFLAGS") {
        Ok(flags) => command.env("RUSTFLAGS", format!("{flags} {FRAME_POINTERS}")),
        Err(_) => command.arg(format!("--config=build.rustflags=['{FRAME_POINTERS}']")),
    };
    let messages = builder.ask(command, CURE)?;
    let executable = Message::parse_stream(&messages[..]).find_map(|message| match message {
        Ok(Message::CompilerArtifact(built)) if built.target.src_path == target.source => {
            built.executable
        }
        _ => None,
    });
    let mut executable: PathBuf =
        executable.ok_or_else(|| BuildError::NoProgram(folder.to_owned()))?.into();
    if builder.is_for_change() {
        // The next copy's build takes the same name.
        let own = builder.output().join(executable.file_name().unwrap_or_default());
        std::fs::copy(&executable, &own).map_err(files_error(&own))?;
        executable = own;
    }
    let package_folder = target.package_folder;
    Ok(BuiltProgram {
        arguments: Vec::from_iter(target.is_bench.then(|| "--bench".into())),
        environment: Vec::from_iter(
            package_folder.clone().map(|f| ("CARGO_MANIFEST_DIR", f.into())),
        ),
        directory: package_folder.or(Some(folder.to_owned())),
        ..BuiltProgram::named(&program.name, executable)
    })
}
