//! Chooses the releases of rayon that have what a fix needs, and that the package's Rust can build.
//!
//! Cargo's first two resolvers take the newest release whatever Rust it needs. So for Rust 1.70,
//! rayon is held at 1.10, and rayon-core, which rayon would take the newest of, at 1.12.

use cargo_metadata::semver::{Version, VersionReq};

use crate::files::FileReader;
use crate::rayon::{NoRayon, RayonNeed};
use crate::systems::cargo::package::Package;

/// The newest releases need Rust 1.80.
const RUST_FOR_NEWEST: u64 = 80;
/// The newest releases of what rayon depends on need Rust 1.63.
const RUST_FOR_DEPENDENCIES: u64 = 63;
/// The minor versions of Rust, and of the last rayon and rayon-core that it builds.
const OLDER_RELEASES: [(u64, u64, u64); 4] = [(63, 10, 12), (59, 7, 11), (56, 6, 10), (36, 5, 9)];
/// More than rayon has had of either.
const MAX_MINOR_OR_PATCH: u64 = 30;

pub struct Releases {
    needed: Version,
    /// The minor version of the oldest Rust that must build the package.
    rust: Option<u64>,
    /// The rayon in Cargo.lock.
    locked: Option<Version>,
}

impl Releases {
    pub fn of(package: &Package, files: &dyn FileReader, need: RayonNeed) -> Self {
        let needed = match need {
            RayonNeed::Usual => Version::new(1, 5, 1),
            RayonNeed::AsciiSplit => Version::new(1, 9, 0),
        };
        let declared = package.field("rust-version").and_then(minor_of);
        let rust = declared.into_iter().chain(toolchain(package, files)).min();
        Self { needed, rust, locked: locked(package, files) }
    }

    /// The minor versions at which rayon and rayon-core must be held, if any.
    pub fn held(&self) -> Result<Option<(u64, u64)>, NoRayon> {
        let Some(rust) = self.rust.filter(|rust| *rust < RUST_FOR_NEWEST) else { return Ok(None) };
        match OLDER_RELEASES.iter().find(|(least, ..)| *least <= rust) {
            // Another dependency has brought in a newer one, and may need it.
            Some((_, rayon, _)) if self.locked.as_ref().is_some_and(|it| it.minor > *rayon) => {
                Ok(None)
            }
            Some(&(_, rayon, core)) if rayon >= self.needed.minor => Ok(Some((rayon, core))),
            _ => Err(NoRayon::TooNew { needed: self.needed.to_string(), rust }),
        }
    }

    /// The requirement for a new entry.
    pub fn requirement(&self) -> Result<String, NoRayon> {
        Ok(match self.held()? {
            Some((rayon, _)) if rayon == self.needed.minor => format!("~{}", self.needed),
            Some((rayon, _)) => format!("~1.{rayon}"),
            None if self.is_lock_too_old() => self.needed.to_string(),
            None => "1".to_owned(),
        })
    }

    /// Cargo keeps what is locked for as long as the requirement allows it.
    pub fn is_lock_too_old(&self) -> bool {
        self.locked.as_ref().is_some_and(|locked| *locked < self.needed)
    }

    /// The minor versions that `asked` allows, of those that have what the fix needs.
    pub fn allowed_by(&self, asked: &str) -> Result<Vec<u64>, NoRayon> {
        let requirement = VersionReq::parse(asked).unwrap_or(VersionReq::STAR);
        let is_allowed = |minor: &u64| {
            let mut releases = (0..MAX_MINOR_OR_PATCH).map(|patch| Version::new(1, *minor, patch));
            releases.any(|it| it >= self.needed && requirement.matches(&it))
        };
        let minors = Vec::from_iter((0..MAX_MINOR_OR_PATCH).filter(is_allowed));
        let too_old = || NoRayon::TooOld { needed: self.needed.to_string(), asked: asked.into() };
        if minors.is_empty() { Err(too_old()) } else { Ok(minors) }
    }

    /// What no entry in the manifest can see to.
    pub fn follow_up(&self) -> Option<String> {
        let rust = self.rust.filter(|rust| *rust < RUST_FOR_DEPENDENCIES)?;
        Some(format!(
            "For Rust 1.{rust}, Cargo.lock needs older releases of rayon's dependencies. Cargo 1.84 \
             or later chooses them with CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS=fallback."
        ))
    }
}

/// 70 for `1.70.0`.
fn minor_of(version: &str) -> Option<u64> {
    version.strip_prefix("1.")?.split(['.', '-']).next()?.parse().ok()
}

/// The Rust that rustup takes for the package, if a file names it by its number.
fn toolchain(package: &Package, files: &dyn FileReader) -> Option<u64> {
    let folders = package.manifest.folder().ancestors();
    let mut paths =
        folders.flat_map(|it| [it.join("rust-toolchain"), it.join("rust-toolchain.toml")]);
    let file = files.read(&paths.find(|path| files.exists(path))?).ok()?;
    let text = String::from_utf8_lossy(file.bytes());
    match toml_edit::Document::parse(&*text) {
        Ok(document) => minor_of(document.get("toolchain")?.get("channel")?.as_str()?),
        Err(_) => minor_of(text.trim()),
    }
}

fn locked(package: &Package, files: &dyn FileReader) -> Option<Version> {
    let top = package.workspace.as_ref().unwrap_or(&package.manifest);
    let lock = files.read(&top.folder().join("Cargo.lock")).ok()?;
    let text = String::from_utf8_lossy(lock.bytes());
    let mut entries = text.split("name = \"rayon\"").skip(1);
    entries.find_map(|rest| Version::parse(rest.split('"').nth(1)?).ok().filter(|it| it.major == 1))
}
