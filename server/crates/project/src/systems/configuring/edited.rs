//! What the edits to the build files of CMake and of Meson have in common.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use looplens_source::{FileEdit, SourceFile, apply_edits};

use crate::change::OpenMpRequest;
use crate::files::{CFile, FileReader};

/// The files as they will be once the edits are made.
pub struct Edited<'a>(pub &'a dyn FileReader, pub &'a [FileEdit]);

impl FileReader for Edited<'_> {
    fn exists(&self, path: &Path) -> bool {
        self.0.exists(path)
    }

    fn read(&self, path: &Path) -> Result<Arc<SourceFile>, String> {
        let source = self.0.read(path)?;
        let Some(file) = self.1.iter().find(|it| it.source.path() == source.path()) else {
            return Ok(source);
        };
        let bytes = apply_edits(source.bytes(), &file.edits).map_err(|error| error.to_string())?;
        Ok(Arc::new(SourceFile::new(source.path(), bytes)))
    }

    fn display_path(&self, path: &Path) -> String {
        self.0.display_path(path)
    }
}

/// The build files of this name that may build the file, each list with the nearest first: those
/// above it, and those above each of its targets or in a folder such as `build/cmake`.
pub fn build_files_around(
    request: &OpenMpRequest,
    name: &str,
    tool: &str,
) -> Vec<Vec<Arc<SourceFile>>> {
    let OpenMpRequest { file, units, record, .. } = *request;
    let steps = record.iter().flat_map(|it| units.iter().flat_map(|unit| it.compiles_of(unit)));
    let told = steps.filter_map(|(_, step)| Some(step.target.as_ref()?.defined_in.clone()?.0));
    let aside = file.folders().flat_map(|folder| {
        let parents =
            ["build", "builds", "projects", "contrib", ""].map(|it| folder.join(it).join(tool));
        parents
            .into_iter()
            .chain([folder.join("build"), folder.join("src")])
            .map(|it| it.join(name))
    });
    let places = [file.path.to_owned()]
        .into_iter()
        .chain(told)
        .chain(aside.filter(|it| file.files.exists(it)));
    let mut found = Vec::new();
    for path in places {
        let above = CFile { path: &path, ..*file }.build_files(&[name]);
        found.extend((!above.is_empty() && !found.contains(&above)).then_some(above));
    }
    found
}

/// For the name of an option, or its help.
pub fn is_about_openmp(text: &str) -> bool {
    let text = text.to_lowercase();
    text.contains("openmp")
        || text.split(|sign: char| !sign.is_alphanumeric()).any(|word| word == "omp")
}

/// For a flag or a library that a switch adds or drops. OpenMP's own, threads, macros, include
/// folders and warnings do not count.
pub fn may_change_results(word: &str) -> bool {
    const HARMLESS: [&str; 8] =
        ["", "gomp", "omp", "iomp5", "m", "pthread", "Threads", "Xpreprocessor"];
    let option = word.trim_end_matches('>').rsplit(':').next().unwrap_or(word);
    let name = option.strip_prefix("-l").unwrap_or(option.trim_start_matches('-'));
    let is_warning = option.starts_with("-W") && !option.contains(',');
    let is_for_text = option.starts_with("-I") || word.starts_with("-D") || word.contains(":-D");
    !(is_about_openmp(option) || HARMLESS.contains(&name) || is_warning || is_for_text)
}

/// The build compiles or links a unit without OpenMP, whatever its files seem to say.
pub fn record_shows_off(OpenMpRequest { record, units, .. }: &OpenMpRequest) -> bool {
    let Some(record) = record else { return false };
    units.iter().any(|it| record.compiles_of(it).next().is_some() && !record.has_openmp_for(it))
}

/// The macros that differ, with a new value where the text has one. Each name comes with what tells its definitions apart.
pub fn changed_macros(
    before: &BTreeSet<(String, String)>,
    after: &BTreeSet<(String, String)>,
) -> Vec<String> {
    let definition = |it @ (name, text): &(String, String)| {
        let value = text.rsplit_once(&format!("{name}=")).map(|it| it.1.trim_end_matches('>'));
        let value = value.filter(|value| !value.is_empty() && after.contains(it));
        value.map_or(name.clone(), |value| format!("{name}={value}"))
    };
    Vec::from_iter(BTreeSet::from_iter(before.symmetric_difference(after).map(definition)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_macro_keeps_its_value() {
        let after = [("N", "app-DN=8"), ("ON", "app-DON")].map(|(a, b)| (a.into(), b.into()));
        assert_eq!(changed_macros(&BTreeSet::new(), &after.into()), ["N=8", "ON"]);
    }
}
