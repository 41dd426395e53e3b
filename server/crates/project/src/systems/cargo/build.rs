//! Builds one of a package's programs.
//!
//! Cargo takes `rustflags` from only one of several places, so a flag that is added in one would
//! push out the project's own, or be pushed out by them. Ours are added by a wrapper of rustc.

use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_config2::Config;
use cargo_metadata::Message;
use looplens_host::quote;

use super::environment;
use super::targets::CURE;
use crate::build::wrappers::write_script;
use crate::build::{BuildError, BuildTarget, Builder, BuiltProgram, Result, files_error};

const FOREIGN_CURE: &str =
    "Add this machine's triple as `--target` to `build-args` in looplens.toml";
/// It takes back the flags that would leave the program without its symbols or its lines.
const KEEP_SYMBOLS: &str = r#"for word; do
  shift
  case $word in
    *link-arg*=-s | *link-arg*=-Wl,-s | *link-arg*=-Wl,--strip-*) word=${word%%link-arg*}link-arg=-g;;
    debuginfo=0 | -Cdebuginfo=0 | debuginfo=none | -Cdebuginfo=none) word=${word%=*}=1;;
  esac
  set -- "$@" "$word"
done"#;

pub fn build(folder: &Path, target: BuildTarget, builder: &mut Builder) -> Result<BuiltProgram> {
    // Cargo itself reports a configuration that is wrong.
    let config = Config::load_with_cwd(folder).ok();
    let cache = builder.dependency_cache(folder)?;
    let mut command = command(folder, &target, config.as_ref(), &cache, builder)?;
    builder.wrap_rustc(&mut command, &cache)?;
    let messages = builder.ask(command, CURE)?;
    let messages = Vec::from_iter(Message::parse_stream(&messages[..]).flatten());
    let built = messages.iter().find_map(|message| match message {
        Message::CompilerArtifact(built)
            if target.source.as_deref() == Some(built.target.src_path.as_std_path()) =>
        {
            Some((PathBuf::from(built.executable.clone()?), &built.package_id))
        }
        _ => None,
    });
    let (mut executable, package) =
        built.ok_or_else(|| BuildError::NoProgram(folder.to_owned()))?;
    let mut folders = executable.ancestors().skip(1);
    let top = folders.find(|it| !it.ends_with("deps") && !it.ends_with("examples"));
    let top = top.unwrap_or(&cache);
    check_target(top, &cache)?;

    let mut variables = environment::of_config(config.as_ref());
    variables.extend(target.program.environment);
    variables.extend(environment::of_build_script(&messages, package));
    let mut libraries = environment::library_folders(&messages, top);
    libraries.extend(rust_libraries(folder, builder));
    if builder.is_for_change() {
        // The next copy's build takes the same names.
        for library in shared_libraries(&messages) {
            copy_into(builder.output(), library)?;
        }
        libraries.insert(0, builder.output().to_owned());
        executable = copy_into(builder.output(), &executable)?;
    }
    environment::add_library_path(&mut variables, libraries);
    let label = quote(&[target.name]);
    Ok(BuiltProgram { label, executable, environment: variables, ..target.program })
}

fn shared_libraries(messages: &[Message]) -> impl Iterator<Item = &Path> {
    let files = messages.iter().flat_map(|message| match message {
        Message::CompilerArtifact(built) if built.target.is_dylib() => &built.filenames[..],
        _ => &[],
    });
    files.filter(|file| file.extension() == Some("so")).map(|file| file.as_std_path())
}

fn copy_into(folder: &Path, file: &Path) -> Result<PathBuf> {
    let copy = folder.join(file.file_name().unwrap_or_default());
    std::fs::copy(file, &copy).map_err(files_error(&copy))?;
    Ok(copy)
}

fn command(
    folder: &Path,
    target: &BuildTarget,
    config: Option<&Config>,
    cache: &Path,
    builder: &Builder,
) -> Result<Command> {
    let (mut command, options) = (Command::new("cargo"), builder.options());
    command.args(&target.selection).args(&options.arguments).current_dir(folder);
    let profile = chosen_profile(&options.arguments);
    command.args(profile.is_none().then_some("--release"));
    command.args(["--message-format=json-render-diagnostics", "--target-dir"]);
    if options.is_plain {
        // Cargo does not see that a crate was compiled without the wrapper.
        command.arg(cache.join("plain"));
        return Ok(command);
    }
    // Level 1 is the least that gives inlined functions their full names.
    command.arg(cache).arg(format!("--config=profile.{}.debug=1", profile.unwrap_or("release")));
    let inner = config.and_then(|it| it.build.rustc_wrapper.as_ref());
    let inner = quote(&Vec::from_iter(inner.map(|path| path.to_string_lossy())));
    let script = format!(
        "#!/bin/sh\n{KEEP_SYMBOLS}\nexec {inner} \"$@\" -Cforce-frame-pointers=yes -Cstrip=none\n"
    );
    let wrapper = cache.join("rustc-for-sampling");
    write_script(&wrapper, &script)?;
    command.env("RUSTC_WRAPPER", wrapper);
    Ok(command)
}

/// The one that the user's own arguments name.
fn chosen_profile(arguments: &[String]) -> Option<&str> {
    arguments.iter().enumerate().find_map(|(at, argument)| match argument.as_str() {
        "--release" | "-r" => Some("release"),
        "--profile" => arguments.get(at + 1).map(String::as_str),
        _ => argument.strip_prefix("--profile="),
    })
}

/// For a chosen target, the profile's folder lies in one with the triple's name.
fn check_target(top: &Path, cache: &Path) -> Result<()> {
    let above = top.parent().and_then(|it| it.strip_prefix(cache).ok()?.file_name());
    let triple = above.unwrap_or_default().to_string_lossy();
    let is_ours =
        triple.starts_with(std::env::consts::ARCH) && triple.contains(std::env::consts::OS);
    if !triple.contains('-') || is_ours {
        return Ok(());
    }
    let first_error = Some(format!("the program is for {triple}, and cannot be measured here"));
    Err(BuildError::Failed { tool: "cargo".into(), first_error, cure: FOREIGN_CURE })
}

/// The folder of the standard library, which a program may link dynamically.
fn rust_libraries(folder: &Path, builder: &mut Builder) -> Option<PathBuf> {
    let mut command = Command::new("rustc");
    command.args(["--print", "target-libdir"]).current_dir(folder);
    Some(String::from_utf8(builder.ask(command, CURE).ok()?).ok()?.trim_end().into())
}
