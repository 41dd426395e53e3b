//! Shows the edits to a project that is only text, for the tests.

use std::path::PathBuf;

use crate::change::{BuildChange, OpenMpRequest};
use crate::files::FileReader;
use crate::record::BuildRecord;
use crate::system::BuildSystem;
use crate::testing::Texts;

/// What is asked for. The default is OpenMP for `/p/a.c`.
#[derive(Clone, Copy, Default)]
pub struct Asked<'a> {
    pub file: Option<&'a str>,
    pub record: Option<&'a BuildRecord>,
    pub is_for_units_only: bool,
    pub hides_macro: bool,
}

impl Asked<'_> {
    pub fn edits(self, system: &dyn BuildSystem, texts: &[(&str, &str)]) -> Vec<BuildChange> {
        let Self { file, record, is_for_units_only, hides_macro } = self;
        let texts = Texts(texts);
        let file = &texts.c_file(file.unwrap_or("/p/a.c"));
        let units = &Vec::from_iter((!file.is_header()).then(|| PathBuf::from(file.path)));
        system.openmp_edits(&OpenMpRequest { file, units, record, is_for_units_only, hides_macro })
    }

    /// The lines that the first edit adds or changes, each after its number in the new text.
    /// It also checks that a second fix would add nothing.
    #[track_caller]
    pub fn new_lines(self, system: &dyn BuildSystem, texts: &[(&str, &str)]) -> Vec<String> {
        let (before, change) = (Texts(texts), self.edits(system, texts).remove(0));
        let after = Vec::from_iter(texts.iter().map(|(path, _)| before.after(&change, path)));
        let edited = Vec::from_iter(texts.iter().zip(&after).map(|(old, new)| (old.0, &**new)));
        assert_eq!(self.edits(system, &edited)[0].files, [], "edited twice: {after:#?}");
        let mut lines = Vec::new();
        for (path, new) in edited {
            let old = before.read(path.as_ref()).unwrap();
            let mut old = old.bytes().split_inclusive(|byte| *byte == b'\n').peekable();
            let mut rest = Vec::from_iter(new.split_inclusive('\n'));
            rest.reverse();
            for number in 1..=rest.len() {
                let line = rest.pop().unwrap_or_default();
                let is_same = |a: &[u8], b: &str| a.trim_ascii_end() == b.trim_end().as_bytes();
                if old.next_if(|it| is_same(it, line)).is_none() {
                    lines.push(format!("{number} {}", line.trim_end_matches('\n')));
                    old.next_if(|it| !rest.iter().any(|later| is_same(it, later)));
                }
            }
        }
        lines
    }
}
