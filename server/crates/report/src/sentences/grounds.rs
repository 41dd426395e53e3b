//! What a verdict was made from, as the sections that `looplens explain` prints.

use std::path::Path;

use looplens_analysis::{Grounds, Instance, LoopRef, Workspace};
use looplens_depend::Resolution;
use looplens_host::quote;
use looplens_ir::Aliasing;

const MOST_FILES: usize = 20;

pub struct GroundsSection {
    pub title: String,
    pub lines: Vec<String>,
}

/// A section with nothing to say is left out.
pub fn sections(workspace: &Workspace, found: &LoopRef, grounds: &Grounds) -> Vec<GroundsSection> {
    let mut sections = Vec::new();
    let mut add =
        |title: &str, lines| sections.push(GroundsSection { title: title.to_owned(), lines });
    add("Flags", flags(grounds));
    add("Files read", files(workspace, grounds));
    for (number, instance) in (1..).zip(&grounds.instances) {
        if grounds.instances.len() > 1 {
            let title = format!("Instance {number} of {}", grounds.instances.len());
            add(&title, vec![instance.summary.clone()]);
        } else if instance.summary != found.get().summary {
            add("Judged again, with all these files", vec![instance.summary.clone()]);
        }
        add("Library models", models(workspace, found.source().path(), instance));
        add("IR", instance.ir.iter().flat_map(|ir| ir.lines()).map(str::to_owned).collect());
        add("One iteration, where i0 counts from 0", instance.trace.clone());
        add("Writes", writes(instance));
    }
    add("Assumptions", assumptions(grounds));
    sections.retain(|section| !section.lines.is_empty());
    sections
}

fn flags(grounds: &Grounds) -> Vec<String> {
    let Some(groups) = &grounds.flags else { return Vec::new() };
    let groups = groups.iter().filter(|group| !group.words.is_empty());
    let lines =
        Vec::from_iter(groups.map(|it| format!("{}, from {}", quote(&it.words), it.origin)));
    if lines.is_empty() { vec!["none were found".to_owned()] } else { lines }
}

fn files(workspace: &Workspace, grounds: &Grounds) -> Vec<String> {
    let shown = grounds.files.iter().take(MOST_FILES).map(|path| workspace.display_path(path));
    let rest = grounds.files.len().saturating_sub(MOST_FILES);
    shown.chain((rest > 0).then(|| format!("and {rest} more"))).collect()
}

fn models(workspace: &Workspace, own_file: &Path, instance: &Instance) -> Vec<String> {
    let lines = instance.models.iter().map(|(file, used)| {
        let place = match file == own_file {
            true => format!("line {}", used.site.line),
            false => format!("{}:{}", workspace.display_path(file), used.site.line),
        };
        format!(
            "{place} takes `{}` for the library's `{}`, which {}",
            used.written, used.model, used.says
        )
    });
    let mut lines = Vec::from_iter(lines);
    lines.dedup();
    lines
}

fn writes(instance: &Instance) -> Vec<String> {
    let mut lines = Vec::new();
    for (write, resolutions) in &instance.writes {
        let outcome = match resolutions.is_empty() {
            true if instance.is_proved => "no other iteration touches it".to_owned(),
            true => "no reason names it, but the tests may have ended before it".to_owned(),
            false => Vec::from_iter(resolutions.iter().map(|it| resolution(*it))).join("; "),
        };
        lines.push(format!("line {}, {}: {outcome}", write.at.site.line, write.text));
    }
    lines.dedup();
    lines
}

fn resolution(resolution: Resolution) -> &'static str {
    match resolution {
        Resolution::Private => "each iteration has its own copy, as a private or an induction",
        Resolution::Reduction => "it is part of a reduction",
        Resolution::Condition => "a condition keeps other iterations away",
        Resolution::Restrict => "`restrict` keeps other pointers away",
        Resolution::Callers => "no caller passes a pointer that overlaps it",
        Resolution::PointsTo => "the other pointers come from other allocations",
        Resolution::Refused => "it is part of a reason above",
    }
}

fn assumptions(grounds: &Grounds) -> Vec<String> {
    let aliasing = match grounds.aliasing {
        Aliasing::AnyType => "pointers of any two types may reach the same memory",
        Aliasing::ByType => "memory is used only as its own type, or as bytes",
        Aliasing::Exclusive => "what is written through one reference is not used through another",
    };
    let extent = match grounds.is_whole {
        true => "the files that were read are the whole program",
        false => "other code may call the public functions and change the public globals",
    };
    let always = "there is no undefined behaviour, assertions hold, and memory does not run out";
    [extent, aliasing, always].map(str::to_owned).into()
}
