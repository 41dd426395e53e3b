//! The environment that `cargo run` gives a program. Of two entries for a name, the later counts.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use cargo_config2::Config;
use cargo_metadata::{BuildScript, Message, Package, PackageId};

const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

type Variables = Vec<(String, OsString)>;

/// `[env]`, which leaves a variable that is set alone unless it says `force`.
pub fn of_config(config: Option<&Config>) -> Variables {
    let all = config.into_iter().flat_map(|config| &config.env);
    let counted = all.filter(|(name, entry)| entry.force || env::var_os(name).is_none());
    counted.map(|(name, entry)| (name.clone(), entry.value.clone())).collect()
}

pub fn of_package(package: &Package) -> Variables {
    fn text(value: Option<impl ToString>) -> String {
        value.map(|it| it.to_string()).unwrap_or_default()
    }
    let version = &package.version;
    let variables = [
        ("MANIFEST_DIR", text(package.manifest_path.parent())),
        ("MANIFEST_PATH", package.manifest_path.to_string()),
        ("PKG_NAME", package.name.to_string()),
        ("PKG_VERSION", version.to_string()),
        ("PKG_VERSION_MAJOR", version.major.to_string()),
        ("PKG_VERSION_MINOR", version.minor.to_string()),
        ("PKG_VERSION_PATCH", version.patch.to_string()),
        ("PKG_VERSION_PRE", version.pre.to_string()),
        ("PKG_AUTHORS", package.authors.join(":")),
        ("PKG_DESCRIPTION", text(package.description.as_ref())),
        ("PKG_HOMEPAGE", text(package.homepage.as_ref())),
        ("PKG_REPOSITORY", text(package.repository.as_ref())),
        ("PKG_LICENSE", text(package.license.as_ref())),
        ("PKG_LICENSE_FILE", text(package.license_file.as_ref())),
        ("PKG_README", text(package.readme.as_ref())),
        ("PKG_RUST_VERSION", text(package.rust_version.as_ref())),
    ];
    let cargo = ("CARGO".to_owned(), env::var_os("CARGO").unwrap_or("cargo".into()));
    let named = variables.into_iter().map(|(name, value)| (format!("CARGO_{name}"), value.into()));
    named.chain([cargo]).collect()
}

/// `OUT_DIR`, and what the package's own script has set with `rustc-env`.
pub fn of_build_script(messages: &[Message], package: &PackageId) -> Variables {
    let Some(script) = scripts(messages).find(|script| script.package_id == *package) else {
        return Vec::new();
    };
    let set = script.env.iter().map(|(name, value)| (name.clone(), value.into()));
    [("OUT_DIR".to_owned(), script.out_dir.clone().into())].into_iter().chain(set).collect()
}

/// Where the build has put shared libraries. `top` is the folder of the profile.
pub fn library_folders(messages: &[Message], top: &Path) -> Vec<PathBuf> {
    let searched = scripts(messages).flat_map(|script| &script.linked_paths);
    // A folder may be given with its kind, as in `native=/out`.
    let searched = searched.map(|it| it.as_str().split_once('=').map_or(it.as_str(), |it| it.1));
    let own = searched.map(PathBuf::from).filter(|folder| folder.starts_with(top));
    own.chain([top.to_owned(), top.join("deps")]).collect()
}

/// The folders come ahead of those that the variable has.
pub fn add_library_path(variables: &mut Variables, mut folders: Vec<PathBuf>) {
    let configured = variables.iter().rfind(|(name, _)| name == LIBRARY_PATH);
    let rest = configured.map(|(_, list)| list.clone()).or(env::var_os(LIBRARY_PATH));
    folders.extend(rest.iter().flat_map(env::split_paths));
    // An empty entry would stand for the working folder, and a list cannot name one with a colon.
    folders.retain(|it| !it.as_os_str().is_empty() && env::join_paths([it]).is_ok());
    variables.extend(env::join_paths(folders).map(|list| (LIBRARY_PATH.to_owned(), list)));
}

fn scripts(messages: &[Message]) -> impl Iterator<Item = &BuildScript> {
    messages.iter().filter_map(|message| match message {
        Message::BuildScriptExecuted(script) => Some(script),
        _ => None,
    })
}
