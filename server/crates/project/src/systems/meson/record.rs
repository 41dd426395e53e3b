//! Turns the commands of Meson's Ninja file into compile steps and links.
//!
//! A command belongs to the target that it writes, or in whose folder for objects it writes.
//! A link holds each object that it names, itself or through an archive:
//!
//! ```text
//! cc -o libutil.a.p/b.c.o -c ../b.c         step 0, of util
//! ar csr libutil.a libutil.a.p/b.c.o
//! cc -o app.p/main.c.o -c ../main.c         step 1, of app
//! cc -o app app.p/main.c.o libutil.a        a link of steps 0 and 1
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use looplens_source::is_translation_unit;
use serde::Deserialize;

use super::introspection::{MesonTarget, users_path};
use crate::record::{BuildRecord, CompileStep, LinkStep, Target};
use crate::systems::configuring::{steps_of_unity_file, with_users_path};

/// As `ninja -t compdb` prints it.
#[derive(Deserialize)]
pub struct NinjaCommand {
    command: String,
    file: PathBuf,
    output: String,
}

impl NinjaCommand {
    fn words(&self) -> Vec<String> {
        let words = shlex::split(&self.command).unwrap_or_default().into_iter();
        let is_launcher = |word: &String| word.ends_with("ccache");
        words.skip_while(is_launcher).map(|word| with_users_path(&word)).collect()
    }
}

pub fn record(build: &Path, commands: &[NinjaCommand], targets: &[MesonTarget]) -> BuildRecord {
    let outputs = targets.iter().filter_map(|it| Some((it.filename.first()?.as_path(), it)));
    let outputs = BTreeMap::from_iter(outputs);
    let target_of = |output: &str| outputs.get(build.join(output).as_path()).copied();
    let mut record = BuildRecord::default();
    // The steps whose code is in each object or archive.
    let mut steps = BTreeMap::<&str, Vec<usize>>::new();
    for command in commands.iter().filter(|it| is_translation_unit(&it.file)) {
        let owner = command.output.split_once(".p/").and_then(|(output, _)| target_of(output));
        if let Some(owner) = owner.filter(|_| command.output.ends_with(".o")) {
            let first = record.compiles.len();
            record.compiles.extend(compile_steps(build, command, owner, commands));
            steps.insert(&command.output, (first..record.compiles.len()).collect());
        }
    }
    let held = |steps: &BTreeMap<&str, Vec<usize>>, words: &[String]| {
        let held = words.iter().filter_map(|word| steps.get(word.as_str())).flatten().copied();
        Vec::from_iter(BTreeSet::from_iter(held))
    };
    let made = Vec::from_iter(commands.iter().filter_map(|it| Some((it, target_of(&it.output)?))));
    for (command, _) in made.iter().filter(|(_, target)| target.r#type == "static library") {
        steps.insert(&command.output, held(&steps, &command.words()));
    }
    let is_linked = |kind: &str| kind == "executable" || kind.starts_with("shared ");
    let linked = Vec::from_iter(made.iter().filter(|(_, target)| is_linked(&target.r#type)));
    for (number, (command, target)) in linked.iter().enumerate() {
        let words = command.words();
        let is_used = |other: &usize| *other != number && words.contains(&linked[*other].0.output);
        record.links.push(LinkStep {
            target: named(target),
            is_program: target.r#type == "executable",
            compiles: held(&steps, &words),
            libraries: (0..linked.len()).filter(is_used).collect(),
            words,
        });
    }
    record
}

fn named(target: &MesonTarget) -> Target {
    Target { name: target.name.clone(), defined_in: Some((users_path(&target.defined_in), None)) }
}

fn compile_steps(
    build: &Path,
    command: &NinjaCommand,
    owner: &MesonTarget,
    all: &[NinjaCommand],
) -> Vec<CompileStep> {
    let mut words = command.words();
    // A precompiled header is named by what is made of it, and only the build has that.
    for at in 1..words.len() {
        if words[at - 1].starts_with("-include") {
            let folder = Path::new(&command.output).with_file_name("");
            let made = [folder.join(format!("{}.gch", words[at])), PathBuf::from(&words[at])];
            if let Some(header) = all.iter().find(|it| made.iter().any(|made| *made == it.output)) {
                words[at] = users_path(&build.join(&header.file)).display().to_string();
                words[at - 1] = "-include".into();
            }
        }
    }
    let file = users_path(&build.join(&command.file));
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let is_unity =
        file.starts_with(build) && stem.trim_end_matches(char::is_numeric).ends_with("-unity");
    let step = CompileStep { file, directory: build.to_owned(), words, target: Some(named(owner)) };
    if is_unity { steps_of_unity_file(step) } else { vec![step] }
}
