//! Lets the compiler read headers as the editor has them.
//!
//! No compiler takes a header from memory. So the folders that it searches get shadows, which hold
//! the unsaved texts and links to all else, and it searches those first.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use super::{PreprocessError, Preprocessed, Preprocessor};
use crate::files::Temporary;

const SEARCH_FLAGS: [&str; 2] = ["-I", "-iquote"];

struct Shadow(Temporary);

impl Shadow {
    fn of(&self, path: &Path) -> PathBuf {
        let mut inner = PathBuf::new();
        for component in path.components() {
            match component {
                Component::Normal(name) => inner.push(name),
                Component::ParentDir => drop(inner.pop()),
                _ => {}
            }
        }
        self.0.path().join(inner)
    }

    /// The links come last, so that nothing is ever written through one.
    fn new(folders: &BTreeSet<&Path>, unsaved: &[(&Path, &[u8])]) -> io::Result<Self> {
        let shadow = Self(Temporary::folder()?);
        folders.iter().try_for_each(|folder| fs::create_dir_all(shadow.of(folder)))?;
        unsaved.iter().try_for_each(|(path, text)| fs::write(shadow.of(path), text))?;
        for entry in folders.iter().flat_map(fs::read_dir).flatten().flatten() {
            // It fails where there is a shadow already.
            let _ = symlink(entry.path(), shadow.of(&entry.path()));
        }
        Ok(shadow)
    }

    /// The compiler's output, with the real paths in its line markers.
    fn unmarked(&self, output: &[u8]) -> Vec<u8> {
        let root = self.0.path().as_os_str().as_encoded_bytes();
        let pieces = output.split_inclusive(|byte| *byte == b'"');
        pieces.flat_map(|piece| piece.strip_prefix(root).unwrap_or(piece)).copied().collect()
    }
}

impl Preprocessor {
    /// Expands `text` again, with other texts for some of the headers that `saved` has read.
    pub fn expand_with(
        &self,
        text: &[u8],
        saved: &Preprocessed,
        unsaved: &[(&Path, &[u8])],
    ) -> Result<Preprocessed, PreprocessError> {
        let pairs = self.flags.general.windows(2).map(|pair| (&pair[0], Path::new(&pair[1])));
        let searched =
            Vec::from_iter(pairs.filter(|(flag, _)| SEARCH_FLAGS.iter().any(|it| flag == it)));
        let parents = saved.headers.iter().filter_map(|header| header.parent());
        let folders =
            parents.chain(searched.iter().map(|it| it.1)).chain([&*self.folder]).collect();
        let shadow = Shadow::new(&folders, unsaved).map_err(PreprocessError::NoShadow)?;

        let mut general = Vec::from_iter(
            searched.iter().flat_map(|(flag, it)| [(*flag).clone(), shadow.of(it).into()]),
        );
        general.extend([
            "-iquote".into(),
            shadow.of(&self.folder).into(),
            "-iquote".into(),
            self.folder.clone().into(),
        ]);
        general.extend(self.flags.general.iter().cloned());
        let mut flags = self.flags.clone();
        flags.general = general;
        for header in flags.forced.iter_mut().filter(|it| saved.headers.contains(&it.path)) {
            header.path = shadow.of(&header.path);
        }
        let expansion =
            Self::new(&shadow.of(&self.folder).join("file"), self.is_cpp, flags).expand(text)?;
        let original = |path: PathBuf| match path.strip_prefix(shadow.0.path()) {
            Ok(inner) => Path::new("/").join(inner),
            Err(_) => path,
        };
        let headers = expansion.headers.into_iter().map(original).filter(|it| self.is_real(it));
        Ok(Preprocessed { headers: headers.collect(), text: shadow.unmarked(&expansion.text) })
    }
}
