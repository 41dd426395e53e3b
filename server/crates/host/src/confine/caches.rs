//! Where tools keep what they download or have compiled before. They write there for real, or each
//! trial would fetch every dependency and compile every kernel again.

use std::env;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::process::Command;

/// The variable that names a tool's folder, its usual place in the home folder, and the parts of it
/// that are a cache or its lock. Installed programs and settings are not.
type Tool = (&'static str, &'static str, &'static [&'static str]);

const BUILD_TOOLS: [Tool; 5] = [
    (
        "CARGO_HOME",
        ".cargo",
        &[
            "registry",
            "git",
            ".package-cache",
            ".package-cache-mutate",
            ".global-cache",
            ".global-cache-journal",
        ],
    ),
    ("RUSTUP_HOME", ".rustup", &["toolchains", "downloads", "tmp", "update-hashes"]),
    ("XDG_CACHE_HOME", ".cache", &["ccache", "sccache"]),
    ("CCACHE_DIR", ".ccache", &[""]),
    ("SCCACHE_DIR", ".cache/sccache", &[""]),
];

/// These compile a program's kernels while it runs.
const DRIVERS: [Tool; 2] = [
    ("XDG_CACHE_HOME", ".cache", &["pocl", "comgr", "mesa_shader_cache", "neo_compiler_cache"]),
    ("HOME", "", &[".nv"]),
];

pub fn for_builds() -> Vec<PathBuf> {
    [caches_of(&BUILD_TOOLS), for_runs()].concat()
}

pub fn for_runs() -> Vec<PathBuf> {
    caches_of(&DRIVERS)
}

fn caches_of(tools: &[Tool]) -> Vec<PathBuf> {
    let of_tool = |(variable, usual, parts): &Tool| {
        let named = env::var_os(variable).map(PathBuf::from);
        let folder = named.or_else(|| Some(env::home_dir()?.join(usual)))?.canonicalize().ok()?;
        let paths = parts.iter().map(|part| folder.join(part));
        Some(Vec::from_iter(paths.map(|path| path.canonicalize().unwrap_or(path))))
    };
    tools.iter().filter_map(of_tool).flatten().collect()
}

/// sccache has a server compile. The user's own would read and write the real files, so the command
/// is given another port, and starts one that is confined with it.
pub fn keep_servers_apart(command: &mut Command) {
    let unassigned = 61_000 + RandomState::new().hash_one(()) % 4000;
    command.env("SCCACHE_SERVER_PORT", unassigned.to_string()).env_remove("SCCACHE_SERVER_UDS");
}
