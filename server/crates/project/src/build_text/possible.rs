//! The flags that might reach one file.

use std::collections::BTreeSet;
use std::path::Path;

use super::text::Text;

/// The default is that of a file which no build text concerns.
#[derive(Default)]
pub struct PossibleFlags<'t> {
    texts: Vec<&'t Text>,
    /// The build may make `USE_CG` of `use_cg`.
    changes_case: bool,
}

impl<'t> PossibleFlags<'t> {
    pub(super) fn new(texts: Vec<&'t Text>) -> Self {
        let changes_case =
            |text: &&Text| ["TOUPPER", "to_upper", "upper", "tr"].iter().any(|it| text.names(it));
        Self { changes_case: texts.iter().any(changes_case), texts }
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// The macros that some text defines or undefines in so many words, each with its text if that
    /// is plain.
    pub fn definitions(&self) -> BTreeSet<&'t (String, Option<String>)> {
        self.texts.iter().flat_map(|text| &text.defined).collect()
    }

    /// Some text has all the words of a file's name.
    pub fn names(&self, file_name: &str) -> bool {
        self.texts.iter().any(|text| text.names(file_name))
    }

    /// autoconf writes this header, from macros that [`Self::might_set`] knows of.
    pub fn has_all_macros_of(&self, header: &str) -> bool {
        let writes = ["AC_CONFIG_HEADERS", "AC_CONFIG_HEADER", "AM_CONFIG_HEADER"];
        header.ends_with("config.h")
            && self
                .texts
                .iter()
                .any(|text| text.names(header) && writes.iter().any(|it| text.names(it)))
    }

    /// The build might define or undefine a macro that the program's code is free to use.
    pub fn might_set(&self, name: &str) -> bool {
        let lowered = self.changes_case.then(|| name.to_lowercase());
        self.texts.iter().any(|text| {
            text.may_set_any
                || text.words.contains(name)
                || lowered.as_ref().is_some_and(|it| text.words.contains(it))
                || text.prefixes.iter().any(|it| name.starts_with(it))
                || text.suffixes.iter().any(|it| name.ends_with(it))
        }) || self.might_imply(name)
    }

    /// The same for a macro of the compiler or the system. A build's tests mention many of those,
    /// so a mention is not enough.
    pub fn might_imply(&self, name: &str) -> bool {
        self.texts.iter().any(|text| {
            text.defined.iter().any(|(own, _)| own == name)
                || text.circumstances.imply(name)
                || name == "_OPENMP" && text.speaks_of_openmp
        })
    }

    /// What the macro of a language's version might be, beside the compiler's default.
    pub fn values_of(&self, name: &str) -> BTreeSet<&'static str> {
        self.texts.iter().flat_map(|text| text.circumstances.values_of(name)).collect()
    }

    /// Some text names a folder, and so may have the compiler search it.
    pub fn might_search(&self, folder: &Path) -> bool {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        self.texts.iter().any(|text| text.folder() == folder || text.names(&name))
    }

    /// The texts that have flags which change the meaning of the code, with those flags.
    pub fn meaningful(&self) -> impl Iterator<Item = (&'t Path, Vec<String>)> {
        let texts = self.texts.iter().filter(|text| !text.flags.is_empty());
        texts.map(|text| (&*text.path, Vec::from_iter(text.flags.iter().cloned())))
    }

    /// Some text may turn OpenMP on. `-fopenmp-simd` does not.
    pub fn speak_of_openmp(&self) -> bool {
        self.texts.iter().any(|text| text.speaks_of_openmp)
    }
}
