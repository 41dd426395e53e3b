//! Asks Cargo for a package's binaries, examples, benches and tests, and builds one of them.

use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::{Message, Metadata, Package, Target};
use looplens_host::{outside_copy, quote};

use crate::build::{BuildError, BuildTarget, Builder, BuiltProgram, Result, files_error};

const CURE: &str = "Mend the error, so that `cargo build --release` works, and survey again";
const FRAME_POINTERS: &str = "-Cforce-frame-pointers=yes";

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
    let mut selection = vec![subcommand.into(), format!("--package={}", package.id)];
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
        environment: Vec::from_iter(
            package_folder.clone().map(|f| ("CARGO_MANIFEST_DIR", f.into())),
        ),
        directory: package_folder.or(Some(folder.to_owned())),
        ..BuiltProgram::default()
    };
    let is_default = target.is_bin() && package.default_run.iter().all(|name| *name == target.name);
    let source = Some(target.src_path.clone().into());
    Some(BuildTarget { name, kind, is_default, source, selection, program })
}

pub fn build(folder: &Path, target: BuildTarget, builder: &mut Builder) -> Result<BuiltProgram> {
    let mut command = Command::new("cargo");
    command.args(&target.selection).args(&builder.options().arguments).current_dir(folder);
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
    let is_chosen = |it: &Target| target.source.as_deref() == Some(it.src_path.as_std_path());
    let executable = Message::parse_stream(&messages[..]).find_map(|message| match message {
        Ok(Message::CompilerArtifact(built)) if is_chosen(&built.target) => built.executable,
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
    Ok(BuiltProgram { label: quote(&[target.name]), executable, ..target.program })
}
