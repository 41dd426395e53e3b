//! Describes a build by what it did in its view, for the systems that cannot be asked.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use looplens_host::{View, outside_copy};

use super::{BuildDescription, Recorder};

/// A larger file is data, and the analysis would have to read it each time.
const LARGEST_BUILD_FILE: u64 = 2 << 20;
/// The lists of headers that compilers write for make, and logs.
const BY_PRODUCTS: &str = "d dd dep deps depend depends Po Plo Tpo log la lo";

/// `also` are build files that may not have been read, or may not exist.
pub fn describe(view: &View, also: impl IntoIterator<Item = PathBuf>) -> BuildDescription {
    let read = view.steering_files().filter(|file| !is_by_product(file)).cloned();
    let is_text = |real: PathBuf| {
        real.metadata().is_ok_and(|it| it.len() <= LARGEST_BUILD_FILE)
            && fs::read(real).is_ok_and(|bytes| !bytes.contains(&0))
    };
    let counts = |file: &PathBuf| view.is_users(file) && view.locate(file).is_none_or(is_text);
    let files = read.chain(also).chain(view.edited().cloned()).filter(counts);
    BuildDescription {
        record: recorder(view).record,
        build_files: Vec::from_iter(BTreeSet::from_iter(files)),
    }
}

pub fn recorder(view: &View) -> Recorder {
    // What a probe compiles is gone by the end of the build, or was never the user's.
    let resolve = |file: &Path| {
        let file = view.resolve(&outside_copy(file))?;
        (file.is_file() && !file.iter().any(|name| name == "CMakeFiles")).then_some(file)
    };
    let mut recorder = Recorder::default();
    for command in &view.journal().commands {
        recorder.add(&command.folder, &command.words, &resolve);
    }
    recorder
}

pub fn is_by_product(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let folders = [".git", ".deps", ".venv", "autom4te.cache", "CMakeFiles", "site-packages"];
    BY_PRODUCTS.split(' ').any(|end| name.rsplit('.').next() == Some(end))
        || file.iter().any(|name| folders.iter().any(|it| name == *it))
}
