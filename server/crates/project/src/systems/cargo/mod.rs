//! Cargo packages and workspaces. A job asks Cargo itself, and the analysis reads the manifests.

mod build;
mod environment;
mod llvm;
mod manifest;
mod package;
mod rayon;
mod targets;

use std::path::{Path, PathBuf};

use looplens_source::Language;

use self::package::Package;
pub use self::rayon::by_hand as add_rayon_by_hand;
use crate::build::{BuildCache, BuildTarget, Builder, BuiltProgram, Result};
use crate::files::FileReader;
use crate::package::RustPackage;
use crate::rayon::{RayonChange, RayonRequest};
use crate::system::{About, BuildSystem};

pub struct Cargo;

impl BuildSystem for Cargo {
    fn about(&self) -> About {
        About {
            name: "Cargo",
            build_files: &[manifest::FILE_NAME],
            lock_file: Some("Cargo.lock"),
            languages: &[Language::Rust],
            tool: "cargo",
            how_to_install: "Install Rust with rustup, to build Rust.",
            lists_without_building: true,
        }
    }

    fn source_trees(&self, folder: &Path, builder: &mut Builder) -> Result<Vec<PathBuf>> {
        Ok(vec![targets::metadata(folder, builder)?.workspace_root.into()])
    }

    fn programs(&self, folder: &Path, builder: &mut Builder) -> Result<Vec<BuildTarget>> {
        targets::programs(folder, builder)
    }

    fn rust_package(
        &self,
        files: &dyn FileReader,
        file: &Path,
        notes: &mut Vec<String>,
    ) -> Option<RustPackage> {
        Some(Package::around(files, file, notes)?.describe(files, file))
    }

    fn cache(&self) -> BuildCache<'_> {
        BuildCache::SharedFolder
    }

    fn build(
        &self,
        folder: &Path,
        target: BuildTarget,
        builder: &mut Builder,
    ) -> Result<BuiltProgram> {
        build::build(folder, target, builder)
    }

    fn llvm_modules(&self, folder: &Path, builder: &mut Builder) -> Result<Vec<Vec<u8>>> {
        llvm::modules(folder, builder)
    }

    fn add_rayon(&self, files: &dyn FileReader, request: &RayonRequest) -> Option<RayonChange> {
        Some(rayon::add(&Package::around(files, request.file, &mut Vec::new())?, files, request))
    }
}
