//! How a scratch build differs from the user's.

use std::path::Path;

use looplens_rewrite::Fix;
use looplens_source::FileEdit;

#[derive(Clone, Debug, Default)]
pub(crate) struct Variation {
    /// At most one for each file. Add to it with [`Self::edit`].
    pub files: Vec<FileEdit>,
    /// They end each C and C++ compiler command, whether it compiles or links.
    pub cflags: Vec<String>,
    /// For the workspace's own crates, and not their build scripts.
    pub rustflags: Vec<String>,
}

impl Variation {
    /// With the flags that the fix asks the user to add, where it found no build file to put them in.
    pub fn of_fix(fix: &Fix) -> Self {
        Self { files: fix.files.clone(), cflags: fix.flags_to_add.clone(), rustflags: Vec::new() }
    }

    pub fn is_none(&self) -> bool {
        self.files.is_empty() && self.cflags.is_empty() && self.rustflags.is_empty()
    }

    pub fn edit(&mut self, file: FileEdit) {
        match self.files.iter_mut().find(|known| known.source.path() == file.source.path()) {
            Some(known) => known.edits.extend(file.edits),
            None => self.files.push(file),
        }
    }

    /// Links a runtime into the program. Code that we add to it must not trip the project's lints.
    pub fn link(&mut self, object: &Path) {
        let object = object.display();
        self.cflags.extend(["-w".into(), "-Xlinker".into(), object.to_string()]);
        self.rustflags.extend(["--cap-lints=allow".into(), format!("-Clink-arg={object}")]);
    }
}
