//! Makes a rayon fix fit its package: the entry in the manifest, and the name that rayon has there.

use std::path::Path;
use std::sync::OnceLock;

use looplens_frontend::rust::Crate;
use looplens_project::{BuildChange, NoRayon, RayonNeed, RayonRequest, add_rayon};
use looplens_rewrite::{Fix, Refusal};

use super::loader::CachedLoader;
use crate::build_systems::with_build_change;

pub(super) struct RayonDependency<'a> {
    loader: CachedLoader<'a>,
    code: &'a Crate,
    file: &'a Path,
    /// One for each [`RayonNeed`].
    changes: [OnceLock<Result<BuildChange, NoRayon>>; 2],
}

impl<'a> RayonDependency<'a> {
    pub fn new(loader: CachedLoader<'a>, code: &'a Crate, file: &'a Path) -> Self {
        Self { loader, code, file, changes: Default::default() }
    }

    pub fn complete(&self, mut fix: Fix) -> Result<Fix, Refusal> {
        let mut written = String::new();
        for edit in fix.files.iter_mut().flat_map(|file| &mut file.edits) {
            let text = String::from_utf8_lossy(&edit.replacement);
            written += &text;
            edit.replacement = self.renamed(&text).into();
        }
        let need = RayonNeed::of_code(&written);
        let change = self.changes[need as usize].get_or_init(|| {
            let (file, root) = (self.file, self.code.tree.root_path());
            let is_in_crate =
                &|root: &Path| self.loader.tree(root).is_some_and(|it| it.contains(file));
            add_rayon(self.loader.inputs, &RayonRequest { file, root, is_in_crate, need })
        });
        Ok(with_build_change(fix, change.as_ref().map_err(|why| Refusal(why.to_string()))?))
    }

    /// These are the paths that a fix writes.
    fn renamed(&self, text: &str) -> String {
        let name = &self.code.rayon_name;
        text.replace("use rayon::prelude", &format!("use {name}::prelude"))
            .replace("rayon::ThreadPoolBuilder", &format!("{name}::ThreadPoolBuilder"))
            .replace("rayon::iter::once(", &format!("{name}::iter::once("))
    }
}
