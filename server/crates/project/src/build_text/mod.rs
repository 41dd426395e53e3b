//! What a build might do, as far as the words of its files tell while it has not been run.
//!
//! No build language is interpreted here. A flag may reach a compiler through any number of
//! variables and conditions, but its name is nearly always written somewhere. So for
//!
//! ```text
//! ifdef FAST
//!   OPTIONS = LAGGED STEP=2
//! endif
//! CFLAGS = -O2 -Dreal=float -DUSE_$(SOLVER)
//! ```
//!
//! the build might set `LAGGED`, `STEP`, `real` and `USE_CG`, and cannot set `VERBOSE`.

mod finding;
mod implied;
mod inclusions;
mod possible;
mod text;

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use looplens_source::is_translation_unit;

pub use self::possible::PossibleFlags;
use self::text::Text;
use crate::files::FileReader;

/// All the build texts of a project.
#[derive(Default)]
pub struct BuildTexts {
    texts: Vec<Text>,
    /// The flags in the environment, which every build system takes up.
    environment: Option<Text>,
}

impl BuildTexts {
    /// `listing` has the project's files. `command` is how the user builds it, and where that is
    /// written. `environment` holds CFLAGS and its kin.
    pub fn read(
        files: &dyn FileReader,
        listing: &[PathBuf],
        command: Option<(&Path, &str)>,
        environment: &str,
    ) -> Self {
        let environment = Some(Text::of(Path::new("the environment"), environment));
        Self { texts: finding::read_all(files, listing, command), environment }
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// The build of `file` might compile `other` too: it reaches that file's folder, and names its
    /// stem or takes files by a pattern.
    pub fn could_link(&self, file: &Path, other: &Path) -> bool {
        let (texts, stem) =
            (self.texts_for(file), other.file_stem().unwrap_or_default().to_string_lossy());
        let is_named = |name: &str| texts.iter().any(|text| text.names(name));
        // As `c_$(KIND).o` is, with `KIND = fast`.
        let is_put_together = || {
            stem.char_indices()
                .skip(1)
                .any(|(at, _)| is_named(&stem[..at]) && is_named(&stem[at..]))
        };
        texts.iter().any(|text| other.starts_with(text.folder()) || reaches_out_to(text, other))
            && (texts.iter().any(|text| text.globs) || is_named(&stem) || is_put_together())
    }

    /// The flags that might reach a file. Those of a program in some other folder do not, unless
    /// the two builds name one another.
    pub fn for_file(&self, file: &Path) -> PossibleFlags<'_> {
        let mut counted = self.texts_for(file);
        let has_build = !counted.is_empty();
        counted.extend(self.environment.iter().filter(|_| has_build));
        PossibleFlags::new(counted)
    }

    fn texts_for(&self, file: &Path) -> Vec<&Text> {
        let mut folders = BTreeSet::from_iter(file.ancestors().skip(1));
        for text in self.texts.iter().filter(|text| reaches_out_to(text, file)) {
            folders.extend(text.folder().ancestors());
        }
        let (mut counted, mut others): (Vec<&Text>, Vec<&Text>) =
            self.texts.iter().partition(|text| folders.contains(text.folder()));
        let mut next = 0;
        while let Some(text) = counted.get(next).copied() {
            counted.extend(others.extract_if(.., |other| draws_in(text, other)));
            next += 1;
        }
        counted
    }
}

/// A text in another folder names the first step of the way from their common folder to the file.
fn reaches_out_to(text: &Text, file: &Path) -> bool {
    let common = text.folder().ancestors().find_map(|folder| file.strip_prefix(folder).ok());
    let mut steps = common.into_iter().flat_map(Path::iter).map(Path::new);
    match (steps.next(), steps.next()) {
        (Some(folder), Some(_)) => text.names(&folder.to_string_lossy()),
        (Some(name), None) if is_translation_unit(name) && !text.globs => {
            text.names(&name.with_extension("").to_string_lossy())
        }
        _ => true,
    }
}

/// `other` may be a part of the build that `text` belongs to.
fn draws_in(text: &Text, other: &Text) -> bool {
    let names =
        |part: Option<&std::ffi::OsStr>| part.is_some_and(|it| text.names(&it.to_string_lossy()));
    // A library's definitions pass to whatever links it, from any folder of the project.
    let shares_targets =
        text.is_cmake() && other.is_cmake() && other.path.starts_with(text.folder());
    text.folder() == other.folder()
        || shares_targets
        || text.included.contains(&other.path)
        || names(other.folder().file_name())
        || !finding::leads_a_folder(&other.path) && names(other.path.file_stem())
}
