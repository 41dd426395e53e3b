//! The sample programs and the loops with expected verdicts, in `fixtures/`.

use std::path::{Path, PathBuf};

use looplens_analysis::{Settings, Workspace};

pub fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join("fixtures").join(name)
}

/// The sources in a folder of fixtures. `FIXTURE=verdicts/bytes.c` leaves only that one, in all folders.
pub fn sources(folder: &str) -> Vec<PathBuf> {
    let mut all = Workspace::new(&path(""), Settings::default()).sources(folder.as_ref());
    assert!(!all.is_empty(), "fixtures/{folder} has no sources");
    if let Some(name) = std::env::var_os("FIXTURE") {
        let only = path("").join(&name).canonicalize();
        let only = only.unwrap_or_else(|_| panic!("fixtures/ has no {}", name.display()));
        all.retain(|source| source.starts_with(&only));
    }
    all
}
