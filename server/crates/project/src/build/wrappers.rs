//! Scripts that stand in for the compilers and add our flags, where a build has its own.

use std::env;
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use looplens_host::quote;

use super::DEBUG_FLAGS;
use super::error::{Result, files_error};

const COMPILERS: [&str; 6] = ["cc", "c++", "gcc", "g++", "clang", "clang++"];

/// Returns the `PATH` that finds the scripts first.
pub(super) fn for_c(bin: &Path, flags: &[String], others: &[(String, &Path)]) -> Result<OsString> {
    fs::create_dir_all(bin).map_err(files_error(bin))?;
    let path = env::var_os("PATH").unwrap_or_default();
    let added = format!("{} {}", quote(&DEBUG_FLAGS), quote(flags));
    let restore = format!("PATH={}", quote(&[path.to_string_lossy()]));
    let script = |compiler: &str| {
        format!(
            "{restore}\n\
             for word; do shift; case $word in -O0|-Og|-s) ;; *) set -- \"$@\" \"$word\";; esac; done\n\
             exec {compiler} -O2 \"$@\" {added}\n"
        )
    };
    let tools = env::split_paths(&path).flat_map(fs::read_dir).flatten().flatten();
    for name in tools.filter_map(|tool| tool.file_name().into_string().ok()) {
        if is_compiler(&name) {
            write_script(&bin.join(&name), &script(&name))?;
        } else if unversioned(&name) == "strip" {
            write_script(&bin.join(name), "")?;
        }
    }
    // A makefile that was written on another machine may name a compiler that is elsewhere here.
    for (name, compiler) in others {
        let found = if compiler.exists() {
            compiler.as_os_str()
        } else {
            compiler.file_name().unwrap_or_default()
        };
        write_script(&bin.join(name), &script(&quote(&[found.to_string_lossy()])))?;
    }
    Ok(prepend([bin], "PATH"))
}

/// `gcc` for `gcc-12`.
pub fn unversioned(tool: &str) -> &str {
    tool.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-')
}

pub fn is_compiler(tool: &str) -> bool {
    COMPILERS.contains(&unversioned(tool))
}

/// A `RUSTC_WORKSPACE_WRAPPER`. Unlike `RUSTFLAGS`, it leaves the built dependencies good.
pub(super) fn for_rust(folder: &Path, flags: &[String]) -> Result<PathBuf> {
    let script = format!(
        "case \"$*\" in *'--crate-name build_script_'*|*'--crate-type proc-macro'*) exec \"$@\";; esac\n\
         exec \"$@\" {}\n",
        quote(flags)
    );
    let path = folder.join("rustc-wrapper");
    write_script(&path, &script).map(|()| path)
}

fn write_script(path: &Path, script: &str) -> Result<()> {
    fs::write(path, format!("#!/bin/sh\n{script}"))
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
