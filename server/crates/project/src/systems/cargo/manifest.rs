//! Reads a Cargo.toml.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use looplens_source::{Edit, SourceFile, apply_edits, without_dots};
use toml_edit::{Document, Item};

use crate::files::FileReader;

pub const FILE_NAME: &str = "Cargo.toml";

#[derive(Clone)]
pub struct Manifest {
    pub source: Arc<SourceFile>,
    document: Document<String>,
}

impl Manifest {
    /// The manifest in a folder, if there is one, or why it cannot be read.
    pub fn read(files: &dyn FileReader, folder: &Path) -> Option<Result<Self, String>> {
        let path = folder.join(FILE_NAME);
        files.exists(&path).then(|| {
            let source = files.read(&path)?;
            let name = files.display_path(&path);
            Self::parse(source).map_err(|cause| format!("{name} is not valid TOML: {cause}"))
        })
    }

    pub fn parse(source: Arc<SourceFile>) -> Result<Self, String> {
        let text = std::str::from_utf8(source.bytes()).map_err(|error| error.to_string())?;
        let document =
            Document::parse(text.to_owned()).map_err(|error| error.message().to_owned())?;
        Ok(Self { source, document })
    }

    /// As it is after the edit, if that leaves it valid.
    pub fn with(&self, edit: &Edit) -> Option<Self> {
        let bytes = apply_edits(self.source.bytes(), std::slice::from_ref(edit)).ok()?;
        Self::parse(Arc::new(SourceFile::new(self.source.path(), bytes))).ok()
    }

    pub fn folder(&self) -> &Path {
        self.source.path().parent().unwrap_or(Path::new(""))
    }

    pub fn get(&self, keys: &[&str]) -> Option<&Item> {
        keys.iter().try_fold(self.document.as_item(), |item, key| item.get(key))
    }

    /// The file or folder that an entry's `path` names.
    pub fn path_of(&self, entry: &Item) -> Option<PathBuf> {
        Some(without_dots(&self.folder().join(entry.get("path")?.as_str()?)))
    }

    pub fn library_root(&self) -> PathBuf {
        let declared = self.get(&["lib"]).and_then(|library| self.path_of(library));
        declared.unwrap_or_else(|| self.folder().join("src/lib.rs"))
    }

    /// The name by which code knows the package's library.
    pub fn library_name(&self) -> Option<String> {
        let name = self.get(&["lib", "name"]).or(self.get(&["package", "name"]))?;
        Some(name.as_str()?.replace('-', "_"))
    }

    /// The roots that the manifest declares for one kind of target, such as `bin`.
    pub fn declared_roots(&self, kind: &str) -> Vec<PathBuf> {
        let targets = self.get(&[kind]);
        (0..)
            .map_while(|index| targets?.get(index))
            .filter_map(|target| self.path_of(target))
            .collect()
    }

    pub fn build_script(&self) -> Option<PathBuf> {
        let declared = self.get(&["package", "build"]);
        let name = declared.and_then(Item::as_str).unwrap_or("build.rs");
        (declared.and_then(Item::as_bool) != Some(false))
            .then(|| without_dots(&self.folder().join(name)))
    }

    pub fn entries(&self, keys: &[&str]) -> impl Iterator<Item = (&str, &Item)> + use<'_> {
        self.get(keys).and_then(Item::as_table_like).into_iter().flat_map(|table| table.iter())
    }

    pub fn strings(&self, keys: &[&str]) -> impl Iterator<Item = &str> + use<'_> {
        self.get(keys).and_then(Item::as_array).into_iter().flatten().flat_map(|it| it.as_str())
    }
}

/// The entry is `name.workspace = true`.
pub fn is_inherited(entry: &Item) -> bool {
    entry.get("workspace").is_some()
}
