//! What an edit to the build has changed besides OpenMP, as a project's own switch may.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use crate::commands::Recorded;
use crate::record::BuildRecord;

/// These come with OpenMP, and change no result.
const HARMLESS: [&str; 3] = ["-fopenmp", "-fopenmp-simd", "-pthread"];

impl Recorded {
    /// The macros that differ in `after`, on a command line or in a generated header. `None` if more
    /// has changed: other files are compiled, or with other flags.
    pub fn macros_changed_in(&self, after: &Self) -> Option<BTreeSet<String>> {
        let (old, new) = (flags(&self.record), flags(&after.record));
        let mut macros = BTreeSet::new();
        for (_, flag) in old.symmetric_difference(&new) {
            let definition = flag.strip_prefix("-D").or(flag.strip_prefix("-U"))?;
            macros.extend(definition.split(['=', '(']).next().map(str::to_owned));
        }
        let (old, new) = (generated_lines(&self.path), generated_lines(&after.path));
        for line in old.symmetric_difference(&new) {
            let mut words = line.split(|it: char| !it.is_alphanumeric() && it != '_');
            words.find(|word| matches!(*word, "define" | "undef"))?;
            macros.extend(words.find(|word| !word.is_empty()).map(str::to_owned));
        }
        macros.remove("_OPENMP");
        Some(macros)
    }
}

/// Each file with each of its flags, and once with none. Folders are left out: those of generated
/// headers differ in every record.
fn flags(record: &BuildRecord) -> BTreeSet<(&Path, String)> {
    let is_path =
        |word: &str| !word.starts_with('-') || word.starts_with("-I") || word.starts_with("-i");
    let each = record.compiles.iter().flat_map(|step| {
        let words = step.flags().words().into_iter();
        let kept = words.filter(|word| !is_path(word) && !HARMLESS.contains(&&**word));
        kept.map(|word| without_text(&word))
            .chain([String::new()])
            .map(|word| (lasting_name(&step.file), word))
    });
    each.collect()
}

/// A source that the build generates lies in another of our folders each time.
fn lasting_name(file: &Path) -> &Path {
    let is_ours = file.iter().any(|part| part == ".looplens");
    file.file_name().filter(|_| is_ours).map_or(file, Path::new)
}

/// A string tells of the build itself, such as its folder, its date or its flags.
fn without_text(definition: &str) -> String {
    definition.split_inclusive('"').next().unwrap_or_default().to_owned()
}

/// The lines about macros in the headers that are kept beside a record.
fn generated_lines(record: &Path) -> BTreeSet<String> {
    let files = WalkDir::new(record.with_file_name(crate::generated::FOLDER)).into_iter().flatten();
    let texts = files.filter(|it| it.file_type().is_file()).flat_map(|it| fs::read(it.path()));
    let mut lines = BTreeSet::new();
    for text in texts {
        let text = String::from_utf8_lossy(&text);
        let is_about_macro = |line: &&str| {
            line.split(|it: char| !it.is_alphanumeric() && it != '_')
                .any(|it| matches!(it, "define" | "undef"))
        };
        lines.extend(text.lines().filter(is_about_macro).map(without_text));
    }
    lines
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::record::CompileStep;

    /// Each side has the commands, and the text of a generated header.
    fn changed(before: (&[&str], &str), after: (&[&str], &str)) -> Option<String> {
        let top = tempfile::tempdir().unwrap();
        let [before, after] =
            [("before", before), ("after", after)].map(|(name, (commands, header))| {
                let generated = top.path().join(name).join(crate::generated::FOLDER);
                fs::create_dir_all(&generated).unwrap();
                fs::write(generated.join("config.h"), header).unwrap();
                let step = |command: &&str| {
                    let words = Vec::from_iter(command.split(' ').map(str::to_owned));
                    CompileStep { file: words[1].clone().into(), words, ..CompileStep::default() }
                };
                let record = BuildRecord {
                    compiles: commands.iter().map(step).collect(),
                    links: vec![],
                    may_assert: false,
                };
                let path = generated.with_file_name("record.json");
                Recorded {
                    system: "Make".into(),
                    project: "/p".into(),
                    path,
                    record: Arc::new(record),
                }
            });
        before.macros_changed_in(&after).map(|names| Vec::from_iter(names).join(" "))
    }

    #[test]
    fn macros_are_found_on_the_command_line_and_in_generated_headers() {
        let before =
            (&["cc a.c -O2 -DN=1 -DKEPT -I/one"][..], "/* #undef HAVE_OMP */\n#define V 1\n");
        let after =
            (&["cc a.c -O2 -DN=2 -DKEPT -I/two -fopenmp"][..], "#define HAVE_OMP 1\n#define V 1\n");
        assert_eq!(changed(before, after).unwrap(), "HAVE_OMP N");
    }

    #[test]
    fn a_string_that_describes_the_build_is_no_change() {
        let before = (&["cc a.c -DFLAGS=\"-O2\""][..], "#define DATE \"12:00\"\n");
        let after = (&["cc a.c -DFLAGS=\"-O2-fopenmp\""][..], "#define DATE \"12:01\"\n");
        assert_eq!(changed(before, after).unwrap(), "");
    }

    #[test]
    fn a_generated_source_is_the_same_in_any_build_folder() {
        let [before, after] = ["cc /p/.looplens/a/version.c", "cc /p/.looplens/b/version.c"];
        assert_eq!(changed((&[before], ""), (&[after], "")).unwrap(), "");
    }

    #[test]
    fn another_file_or_flag_is_more_than_a_macro() {
        assert_eq!(changed((&["cc a.c"], ""), (&["cc a.c -fopenmp -U_OPENMP"], "")).unwrap(), "");
        assert_eq!(changed((&["cc a.c"], ""), (&["cc a.c -ffast-math"], "")), None);
        assert_eq!(changed((&["cc a.c", "cc one.c"], ""), (&["cc a.c", "cc many.c"], "")), None);
    }
}
