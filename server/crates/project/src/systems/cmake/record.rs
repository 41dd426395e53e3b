//! Turns CMake's reply into compile steps and links.
//!
//! CMake lists a link's libraries in full, but by their files. Objects come as sources:
//!
//! ```text
//! core  OBJECT      sources a.c                          step 0
//! util  STATIC      sources b.c, core.dir/a.c.o          step 1
//! app   EXECUTABLE  sources main.c, links libutil.a      step 2, and a link of steps 0, 1 and 2
//! ```

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use super::file_api::{CMakeTarget, CompileGroup, Fragment, Reply};
use crate::record::{BuildDescription, BuildRecord, CompileStep, LinkStep, Target};
use crate::systems::configuring::{BuildFolder, merge, steps_of_unity_file, with_users_path};

/// `project` is the top source folder.
pub fn describe(reply: &Reply, project: &Path) -> BuildDescription {
    let mut all = BuildDescription { build_files: reply.build_files(), ..Default::default() };
    let compilers = ["C", "CXX"].map(|language| (language, reply.compiler(language)));
    for (_, targets) in &reply.configurations {
        let record = Recorder { reply, project, targets, compilers: &compilers }.record();
        merge(&mut all, BuildDescription { record, build_files: Vec::new() });
    }
    all
}

struct Recorder<'a> {
    reply: &'a Reply,
    project: &'a Path,
    targets: &'a [CMakeTarget],
    compilers: &'a [(&'a str, Vec<String>)],
}

impl Recorder<'_> {
    fn record(&self) -> BuildRecord {
        let (mut compiles, mut steps) = (Vec::new(), Vec::<Range<usize>>::new());
        for target in self.targets {
            let first = compiles.len();
            compiles.extend(self.compiles(target));
            steps.push(first..compiles.len());
        }
        let linked = Vec::from_iter(self.targets.iter().filter(|it| it.link.is_some()));
        let link = |(number, target): (usize, &CMakeTarget)| {
            let link = target.link.as_ref()?;
            let driver = self.compiler(&link.language).cloned();
            let mut words = driver.unwrap_or_else(|| self.reply.compiler(&link.language));
            words.extend(split(&link.command_fragments));
            let archives = self.numbers(|it| it.r#type == "STATIC_LIBRARY" && is_named(it, &words));
            let holders = Vec::from_iter(archives.into_iter().chain([number]));
            let objects = self.numbers(|it| holders.iter().any(|at| self.has_objects(*at, it)));
            let parts = BTreeSet::from_iter(holders.into_iter().chain(objects));
            let is_used = |at: &usize| {
                let library = linked[*at];
                library.r#type == "SHARED_LIBRARY" && is_named(library, &words)
            };
            Some(LinkStep {
                target: self.target(target),
                is_program: target.r#type == "EXECUTABLE",
                compiles: parts.into_iter().flat_map(|part| steps[part].clone()).collect(),
                libraries: (0..linked.len()).filter(is_used).collect(),
                words,
            })
        };
        BuildRecord {
            compiles,
            links: self.targets.iter().enumerate().filter_map(link).collect(),
            ..BuildRecord::default()
        }
    }

    fn numbers(&self, is_wanted: impl Fn(&CMakeTarget) -> bool) -> Vec<usize> {
        (0..self.targets.len()).filter(|at| is_wanted(&self.targets[*at])).collect()
    }

    fn has_objects(&self, holder: usize, library: &CMakeTarget) -> bool {
        library.r#type == "OBJECT_LIBRARY" && {
            let folder = format!("{}.dir", library.name);
            self.targets[holder]
                .sources
                .iter()
                .any(|it| it.path.iter().any(|part| *part == *folder))
        }
    }

    fn compiler(&self, language: &str) -> Option<&Vec<String>> {
        self.compilers.iter().find(|(own, _)| *own == language).map(|(_, words)| words)
    }

    fn target(&self, target: &CMakeTarget) -> Target {
        let defined_in =
            target.definition().map(|(file, line)| (self.reply.source_path(file), line));
        Target { name: target.name.clone(), defined_in }
    }

    fn compiles(&self, target: &CMakeTarget) -> Vec<CompileStep> {
        let commands = Vec::from_iter(target.compile_groups.iter().map(|it| self.command(it)));
        let mut steps = Vec::new();
        for source in &target.sources {
            let command = source.compile_group_index.and_then(|at| commands.get(at)?.clone());
            let Some(words) = command else { continue };
            let file = self.reply.source_path(&source.path);
            let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let is_made = file.starts_with(&self.reply.build);
            // CMake gives every path whole, so the folder can be one that all setups share.
            let directory = self.project.to_owned();
            let step = CompileStep { file, directory, words, target: Some(self.target(target)) };
            if is_made && name.starts_with("unity_") {
                steps.extend(steps_of_unity_file(step));
            } else if !(is_made && name.starts_with("cmake_pch")) {
                steps.push(step);
            }
        }
        steps
    }

    /// `None` for another language than C and C++.
    fn command(&self, group: &CompileGroup) -> Option<Vec<String>> {
        let mut words = self.compiler(&group.language)?.clone();
        let path = |path: &Path| self.reply.source_path(path).display().to_string();
        words.extend(group.sysroot.iter().map(|it| format!("--sysroot={}", path(&it.path))));
        words.extend(group.defines.iter().map(|it| format!("-D{}", it.define)));
        for include in &group.includes {
            let option = if include.is_system { "-isystem" } else { "-I" };
            words.extend([option.to_owned(), path(&include.path)]);
        }
        words.extend(split(&group.compile_command_fragments));
        Some(words)
    }
}

/// The words of a command, without ours.
fn split(fragments: &[Fragment]) -> impl Iterator<Item = String> {
    let words = fragments.iter().flat_map(|it| {
        let plainly = || it.fragment.split_whitespace().map(str::to_owned).collect();
        shlex::split(&it.fragment).unwrap_or_else(plainly)
    });
    words.filter(|word| !BuildFolder::is_flags_word(word)).map(|word| with_users_path(&word))
}

/// Whether a link's words name the library, perhaps with a version or inside `-Wl,`.
fn is_named(library: &CMakeTarget, words: &[String]) -> bool {
    let Some(file) = library.name_on_disk.as_deref() else { return false };
    let short = file.strip_prefix("lib").and_then(|it| it.rsplit_once('.')).map(|(it, _)| it);
    words.iter().flat_map(|word| word.split(',')).any(|part| {
        let rest = part.rsplit('/').next().and_then(|name| name.strip_prefix(file));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            || part.strip_prefix("-l").is_some_and(|name| Some(name) == short)
    })
}
