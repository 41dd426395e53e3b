//! The goals that compile the same files with flags of their own.
//!
//! Only a plain `make` is run. With `release: CFLAGS += -DFAST`, a dry run shows what that goal
//! changes in each command, and the record gets a copy of its real steps, changed likewise.

use std::path::Path;

use super::dry_run::{DryRun, IsWanted, Tree};
use crate::record::{BuildRecord, CompileStep};

/// Each costs a dry run, and another analysis of every file.
const MOST_GOALS: usize = 12;
/// A goal with such a name is meant to have no threads, or builds nothing to keep.
const LEFT_ALONE: [&str; 5] = ["serial", "seq", "single", "test", "check"];
/// The flags that begin so can change what the code means.
const MEANINGFUL: [&str; 7] = ["-D", "-U", "-I", "-include", "-std=", "-f", "-m"];

/// The goals of the top makefile that set a variable of that kind for themselves.
pub fn setting(run: &DryRun, is_wanted: IsWanted) -> Vec<&str> {
    let mut goals = run.makefiles[0].goals_that_set(is_wanted);
    goals.retain(|it| !LEFT_ALONE.iter().any(|word| it.contains(word)));
    goals
}

/// Adds the steps of each goal that compiles some file with other meaningful flags.
pub fn add_steps(record: &mut BuildRecord, tree: &Tree, folder: &Path) {
    let Some(plain) = DryRun::of_default_goal(tree, folder) else { return };
    let (goals, real) = (setting(&plain, |_, _| true), record.clone());
    if goals.len() > MOST_GOALS {
        return record.admit_more_setups();
    }
    for goal in goals {
        let Some(run) = DryRun::under_guess(tree, (folder, Some(goal)), &[], 0) else { continue };
        let (mut variant, [usual, other]) =
            (real.clone(), [&plain, &run].map(|it| &it.recorder.record));
        for step in &mut variant.compiles {
            let [usual, other] =
                [usual, other].map(|it| it.compiles.iter().find(|it| it.file == step.file));
            if let Some(words) = other.and_then(|it| changed_like(step, usual.unwrap_or(step), it))
            {
                step.words = words;
            }
        }
        if variant != real {
            record.append(variant);
        }
    }
}

/// The words of the real step, with the flags that tell `other` from `usual`. OpenMP stays as it really is.
fn changed_like(
    real: &CompileStep,
    usual: &CompileStep,
    other: &CompileStep,
) -> Option<Vec<String>> {
    let only_in = |one: &CompileStep, two: &CompileStep| {
        let (mut flags, known) = (joined(&one.words), joined(&two.words));
        flags.retain(|it| MEANINGFUL.iter().any(|start| it.starts_with(start)));
        flags.retain(|it| !it.starts_with("-fopenmp") && !known.contains(it));
        flags
    };
    let (lost, gained) = (only_in(usual, other), only_in(other, usual));
    let kept = joined(&real.words).into_iter().filter(|it| !lost.contains(it));
    (!lost.is_empty() || !gained.is_empty()).then(|| kept.chain(gained.iter().cloned()).collect())
}

/// With each flag and its value as one word: `-DFAST` for `-D FAST`.
fn joined(words: &[String]) -> Vec<String> {
    let mut all: Vec<String> = Vec::new();
    for word in words {
        match all.last_mut().filter(|last| MEANINGFUL[..4].contains(&last.as_str())) {
            Some(flag) => flag.push_str(word),
            None => all.push(word.clone()),
        }
    }
    all
}
