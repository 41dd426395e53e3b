//! Takes apart the files of a unity build, each of which includes several of the user's.

use std::fs;

use looplens_host::outside_copy;
use looplens_source::without_dots;

use crate::record::CompileStep;

/// A step for each file that the step's own includes. A file sees all that those before it have
/// defined, so for `a.c` and `b.c` the second step is `cc -include a.c`, of `b.c`.
pub fn steps_of_unity_file(mut step: CompileStep) -> Vec<CompileStep> {
    let text = fs::read(&step.file).unwrap_or_default();
    let mut steps = Vec::new();
    for line in String::from_utf8_lossy(&text).lines() {
        let Some(name) = line.strip_prefix("#include") else { continue };
        let name = name.trim().trim_matches(['"', '<', '>']);
        let file = outside_copy(&without_dots(&step.file.with_file_name(name)));
        steps.push(CompileStep { file: file.clone(), ..step.clone() });
        step.words.extend(["-include".to_owned(), file.display().to_string()]);
    }
    steps
}
