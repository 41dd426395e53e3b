//! Scripts that stand in for the compilers and add our flags, where a build has its own.

use std::env;
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use looplens_host::{BuildTool, STAND_IN, Temporary, quote};

use super::error::{Result, files_error};
use super::{BuildOptions, Builder, DEBUG_FLAGS};

/// With it set, each script adds its folder and its words to the file that it names.
const LOG: &str = "LOOPLENS_COMMANDS";

/// Returns the `PATH` that finds the scripts first.
pub(super) fn for_c(
    bin: &Path,
    options: &BuildOptions,
    others: &[(String, &Path)],
) -> Result<OsString> {
    fs::create_dir_all(bin).map_err(files_error(bin))?;
    let path = env::var_os("PATH").unwrap_or_default();
    let added = format!("{} {}", quote(&DEBUG_FLAGS), quote(&options.cflags));
    let restore = format!("PATH={}", quote(&[path.to_string_lossy()]));
    let start = |tool: &str| {
        format!(
            "{STAND_IN}{}\n{restore}\n\
             [ -z \"${LOG}\" ] || printf '%s\\0' $# \"$(pwd -P)\" {} \"$@\" >> \"${LOG}\"\n",
            tool.replace('\n', " "),
            quote(&[tool])
        )
    };
    let script = |compiler: &str| {
        if options.is_plain {
            let (start, flags) = (start(compiler), quote(&options.cflags));
            return format!("{start}exec {} \"$@\" {flags}\n", quote(&[compiler]));
        }
        format!(
            "{}for word; do shift; case $word in -O0|-Og|-s|-Wl,-s|-Wl,--strip-all) ;; \
             *) set -- \"$@\" \"$word\";; esac; done\n\
             exec {} -O2 \"$@\" {added}\n",
            start(compiler),
            quote(&[compiler])
        )
    };
    let tools = env::split_paths(&path).flat_map(fs::read_dir).flatten().flatten();
    for name in tools.filter_map(|tool| tool.file_name().into_string().ok()) {
        if is_compiler(&name) {
            write_script(&bin.join(&name), &script(&name))?;
        } else if BuildTool::named(&name) == Some(BuildTool::Archiver) {
            let script = format!("{}exec {} \"$@\"\n", start(&name), quote(&[&name]));
            write_script(&bin.join(name), &script)?;
        } else if unversioned(&name) == "strip" {
            write_script(&bin.join(name), "#!/bin/sh\n")?;
        }
    }
    // A makefile that was written on another machine may name a compiler that is elsewhere here.
    for (name, compiler) in others {
        let found = if compiler.exists() {
            compiler.as_os_str()
        } else {
            compiler.file_name().unwrap_or_default()
        };
        write_script(&bin.join(name), &script(&found.to_string_lossy()))?;
    }
    Ok(prepend([bin], "PATH"))
}

/// `gcc` for `gcc-12`.
pub fn unversioned(tool: &str) -> &str {
    tool.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-')
}

pub fn is_compiler(tool: &str) -> bool {
    // These two are scripts that start another compiler.
    BuildTool::named(tool) == Some(BuildTool::Compiler)
        && !tool.starts_with("c89")
        && !tool.starts_with("c99")
}

/// Runs a tool of a build whose commands are to be recorded. Nothing watches one that is unconfined,
/// so there the scripts keep a log.
pub fn step_with_journal(
    builder: &mut Builder,
    mut command: Command,
    cure: &'static str,
) -> Result<()> {
    if builder.view()?.is_confined() {
        return builder.step(command, cure);
    }
    let folder = Temporary::folder().map_err(files_error(builder.output()))?;
    let log = folder.path().join("commands");
    command.env(LOG, &log);
    let result = builder.step(command, cure);
    let bytes = fs::read(log).unwrap_or_default();
    let mut fields =
        bytes.split(|byte| *byte == 0).map(|it| String::from_utf8_lossy(it).into_owned());
    while let (Some(Ok(count)), Some(folder)) =
        (fields.next().map(|it| it.parse::<usize>()), fields.next())
    {
        builder
            .view()?
            .note(folder.as_ref(), fields.by_ref().take(count.saturating_add(1)).collect());
    }
    result
}

/// A `RUSTC_WORKSPACE_WRAPPER`. Unlike `RUSTFLAGS`, it leaves the built dependencies good.
pub fn for_rust(folder: &Path, flags: &[String]) -> Result<PathBuf> {
    let script = format!(
        "#!/bin/sh\n\
         case \"$*\" in *'--crate-name build_script_'*|*'--crate-type proc-macro'*) exec \"$@\";; esac\n\
         exec \"$@\" {}\n",
        quote(flags)
    );
    let path = folder.join("rustc-wrapper");
    write_script(&path, &script).map(|()| path)
}

pub fn write_script(path: &Path, script: &str) -> Result<()> {
    fs::write(path, script)
        .and_then(|()| fs::set_permissions(path, Permissions::from_mode(0o755)))
        .map_err(files_error(path))
}

/// A search path with these folders ahead of those in our own `variable`.
pub fn prepend<'a>(folders: impl IntoIterator<Item = &'a Path>, variable: &str) -> OsString {
    let inherited = env::var_os(variable).unwrap_or_default();
    let rest = env::split_paths(&inherited).filter(|folder| !folder.as_os_str().is_empty());
    env::join_paths(folders.into_iter().map(Path::to_owned).chain(rest))
        .unwrap_or(inherited.clone())
}
