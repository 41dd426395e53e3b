//! What a traced run showed, in words.

use std::path::Path;

use looplens_analysis::CONTRADICTION;
use looplens_host::quote;
use looplens_jobs::check::{
    CallStep, Observation, Removable, RemovingRole, SeenDependence, SeenDependenceKind, TraceLimit,
};

/// A line of the account, with a word for what it is about.
#[derive(Clone, Debug, PartialEq)]
pub struct Remark {
    pub label: &'static str,
    pub text: String,
}

/// A few words, as for a lens.
pub fn summary(observed: &Observation) -> String {
    let found = observed.dependences_seen().unwrap_or_else(|| {
        format!("no dependence seen in {}", counted(observed.iterations, "iteration"))
    });
    match (observed.stale, observed.unseen.is_empty() || !observed.dependences.is_empty()) {
        (true, _) => format!("{found} (stale)"),
        (false, false) => format!("{found} (incomplete)"),
        (false, true) => found,
    }
}

/// All that the summary leaves out. `file` is the loop's.
pub fn remarks(observed: &Observation, file: &Path) -> Vec<Remark> {
    let mut remarks = Vec::new();
    let mut add = |label, text| remarks.push(Remark { label, text });
    if observed.contradicts {
        add("WRONG", format!("{CONTRADICTION}."));
    }
    if observed.stale {
        add("stale", "The code has been edited since this run. Check it again.".into());
    }
    for (index, dependence) in observed.dependences.iter().enumerate() {
        add("seen", of_dependence(dependence, file));
        let is_last =
            observed.dependences[index + 1..].iter().all(|it| it.variable != dependence.variable);
        if dependence.scratch && is_last {
            add(
                "try",
                format!(
                    "Each iteration wrote `{}` before it read it. If it is scratch space, give each \
                 iteration its own, declared inside the loop.",
                    dependence.variable
                ),
            );
        }
    }
    observed.removable.iter().for_each(|removable| add("with", of_removable(removable)));
    for unseen in &observed.unseen {
        add(
            "unseen",
            match unseen.path.is_empty() {
                true => {
                    format!("The run could not watch {}, so the result is incomplete.", unseen.what)
                }
                false => format!(
                    "{} {} is not instrumented, so the result is incomplete.",
                    unseen.what,
                    place(&unseen.path, file)
                ),
            },
        );
    }
    add("share", share(observed));
    if let Some(failure) = &observed.failure {
        add("note", format!("The program {failure}."));
    }
    if observed.coverage.longest_entry < 2 {
        add(
            "note",
            "No entry got past its first iteration, so there was nothing to compare.".into(),
        );
    }
    if observed.coverage.shadow_overflowed {
        add(
            "note",
            "Shadow memory filled up, so iterations that lie far apart were not compared.".into(),
        );
    }
    remarks
}

fn share(observed: &Observation) -> String {
    let (run, entries) = (observed.coverage, counted(observed.entries, "entry"));
    let input = match observed.arguments.is_empty() {
        true => String::new(),
        false => format!(", with the arguments `{}`", quote(&observed.arguments)),
    };
    let percent =
        100.0 * observed.iterations as f64 / run.iterations.max(observed.iterations).max(1) as f64;
    let percent = format!("{percent:.0$}%", if percent < 1.0 { 3 } else { 1 });
    let spent = match run.limit {
        None if run.entries == observed.entries && run.iterations <= observed.iterations => {
            return format!(
                "Traced all {}, in {entries}{input}.",
                counted(observed.iterations, "iteration")
            );
        }
        None => "The rest ran on other threads meanwhile, or beyond code that is not instrumented.",
        Some(TraceLimit::Accesses) => "The budget of accesses was spent; a full check has none.",
        Some(TraceLimit::Entries) => "The budget of entries was spent; a full check has none.",
        Some(TraceLimit::Code) => {
            "The loop runs more code than can be traced, or code of a kind that cannot."
        }
    };
    let (iterations, total) = (observed.iterations, run.iterations);
    match run.stopped {
        true => format!(
            "Traced at most {percent} of the loop: {iterations} iterations in {entries}, of the {total} that began \
             before the program was stopped{input}. {spent}"
        ),
        false => format!(
            "Traced {percent} of the loop: {iterations} of {total} iterations, in {entries}{input}. {spent}"
        ),
    }
}

/// What the earlier iteration does, and what the later.
pub(crate) fn verbs(kind: SeenDependenceKind) -> [&'static str; 2] {
    match kind {
        SeenDependenceKind::ReadAfterWrite => ["writes", "reads"],
        SeenDependenceKind::WriteAfterRead => ["reads", "overwrites"],
        SeenDependenceKind::WriteAfterWrite => ["writes", "overwrites"],
    }
}

pub(crate) fn of_dependence(dependence: &SeenDependence, file: &Path) -> String {
    let ([first, second], [does, then]) = (dependence.iterations, verbs(dependence.kind));
    let [source, sink] = dependence.paths.each_ref().map(|path| place(path, file));
    let distance = match (dependence.distance, dependence.max_distance) {
        (least, most) if least == most => least.to_string(),
        (least, most) => format!("{least} to {most}"),
    };
    format!(
        "A {} on `{}`: iteration {first} {does} it {source}, and iteration {second} {then} it \
         {sink}. The distance is {distance}.",
        dependence.kind.name(),
        dependence.variable
    )
}

fn of_removable(removable: &Removable) -> String {
    let role = match removable.by {
        RemovingRole::Private => "a private variable".to_owned(),
        RemovingRole::Lastprivate => "a private variable that keeps its last value".to_owned(),
        RemovingRole::Induction => "an induction variable".to_owned(),
        RemovingRole::Reduction => {
            format!("a reduction with `{}`", removable.operator.as_deref().unwrap_or(""))
        }
    };
    let caveat = if removable.guessed { ", to judge by this run" } else { "" };
    format!("What `{}` carries goes if it is {role}{caveat}.", removable.variable)
}

/// "on line 12", or "in add() at cells.c:4, called on line 12".
fn place(path: &[CallStep], file: &Path) -> String {
    let at = |step: &CallStep| match step.file.file_name().filter(|_| step.file != file) {
        Some(name) => format!("at {}:{}", name.display(), step.line),
        None => format!("on line {}", step.line),
    };
    let steps = path.iter().enumerate().rev().map(|(depth, step)| match depth {
        0 => at(step),
        _ => format!("in {}() {}", step.function, at(step)),
    });
    steps.collect::<Vec<_>>().join(", called ")
}

fn counted(count: u64, noun: &str) -> String {
    match (count, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count} {stem}ies"),
        (_, None) => format!("{count} {noun}s"),
    }
}
