//! An observation in words, for the terminal, the editor and the report page alike.

use std::path::Path;

use super::{Dependence, DependenceKind, Limit, Observation, Removable, Role, Step};

pub(super) const CONTRADICTION: &str = "looplens is wrong: it proved this loop's iterations free \
    of dependences, and a run has shown one. Its fixes are withdrawn. Unless the program has \
    undefined behaviour, such as a subscript beyond its row or restrict pointers that overlap, \
    this is a bug in looplens. Please report it";

/// A line of the account, with a word for what it is about.
#[derive(Clone, Debug, PartialEq)]
pub struct Remark {
    pub label: &'static str,
    pub text: String,
}

impl Observation {
    /// A few words, as for a lens.
    pub fn summary(&self) -> String {
        let found = match self.dependences.as_slice() {
            [] => format!("no dependence seen in {}", counted(self.iterations, "iteration")),
            [only] => format!("{} seen on {}", only.kind.name(), only.variable),
            [first, rest @ ..] => {
                format!("{} seen on {}, and {} more", first.kind.name(), first.variable, rest.len())
            }
        };
        match (self.stale, self.unseen.is_empty() || !self.dependences.is_empty()) {
            (true, _) => format!("{found} (stale)"),
            (false, false) => format!("{found} (incomplete)"),
            (false, true) => found,
        }
    }

    /// All that the summary leaves out. `file` is the loop's.
    pub fn remarks(&self, file: &Path) -> Vec<Remark> {
        let mut remarks = Vec::new();
        let mut add = |label, text| remarks.push(Remark { label, text });
        if self.contradicts {
            add("WRONG", format!("{CONTRADICTION}."));
        }
        if self.stale {
            add("stale", "The code has been edited since this run. Check it again.".into());
        }
        for (index, dependence) in self.dependences.iter().enumerate() {
            add("seen", dependence.sentence(file));
            let is_last =
                self.dependences[index + 1..].iter().all(|it| it.variable != dependence.variable);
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
        self.removable.iter().for_each(|removable| add("with", removable.sentence()));
        for unseen in &self.unseen {
            add(
                "unseen",
                match unseen.path.is_empty() {
                    true => format!(
                        "The run could not watch {}, so the result is incomplete.",
                        unseen.what
                    ),
                    false => format!(
                        "{} {} is not instrumented, so the result is incomplete.",
                        unseen.what,
                        place(&unseen.path, file)
                    ),
                },
            );
        }
        add("share", self.share());
        if let Some(failure) = &self.failure {
            add("note", format!("The program {failure}."));
        }
        if self.coverage.longest_entry < 2 {
            add(
                "note",
                "No entry got past its first iteration, so there was nothing to compare.".into(),
            );
        }
        if self.coverage.shadow_overflowed {
            add(
                "note",
                "Shadow memory filled up, so iterations that lie far apart were not compared."
                    .into(),
            );
        }
        remarks
    }

    fn share(&self) -> String {
        let (run, entries) = (self.coverage, counted(self.entries, "entry"));
        let input = match self.arguments.is_empty() {
            true => String::new(),
            false => format!(", with the arguments `{}`", crate::quote(&self.arguments)),
        };
        let percent =
            100.0 * self.iterations as f64 / run.iterations.max(self.iterations).max(1) as f64;
        let percent = format!("{percent:.0$}%", if percent < 1.0 { 3 } else { 1 });
        let spent = match run.limit {
            None if run.entries == self.entries && run.iterations <= self.iterations => {
                return format!(
                    "Traced all {}, in {entries}{input}.",
                    counted(self.iterations, "iteration")
                );
            }
            None => {
                "The rest ran on other threads meanwhile, or beyond code that is not instrumented."
            }
            Some(Limit::Accesses) => "The budget of accesses was spent; a full check has none.",
            Some(Limit::Entries) => "The budget of entries was spent; a full check has none.",
            Some(Limit::Code) => {
                "The loop runs more code than can be traced, or code of a kind that cannot."
            }
        };
        let (iterations, total) = (self.iterations, run.iterations);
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
}

impl DependenceKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::ReadAfterWrite => "read-after-write",
            Self::WriteAfterRead => "write-after-read",
            Self::WriteAfterWrite => "write-after-write",
        }
    }

    /// What the earlier iteration does, and what the later.
    pub(super) fn verbs(self) -> [&'static str; 2] {
        match self {
            Self::ReadAfterWrite => ["writes", "reads"],
            Self::WriteAfterRead => ["reads", "overwrites"],
            Self::WriteAfterWrite => ["writes", "overwrites"],
        }
    }
}

impl Dependence {
    pub(super) fn sentence(&self, file: &Path) -> String {
        let ([first, second], [does, then]) = (self.iterations, self.kind.verbs());
        let [source, sink] = self.paths.each_ref().map(|path| place(path, file));
        let distance = match (self.distance, self.max_distance) {
            (least, most) if least == most => least.to_string(),
            (least, most) => format!("{least} to {most}"),
        };
        format!(
            "A {} on `{}`: iteration {first} {does} it {source}, and iteration {second} {then} it \
             {sink}. The distance is {distance}.",
            self.kind.name(),
            self.variable
        )
    }
}

impl Removable {
    fn sentence(&self) -> String {
        let role = match self.by {
            Role::Private => "a private variable".to_owned(),
            Role::Lastprivate => "a private variable that keeps its last value".to_owned(),
            Role::Induction => "an induction variable".to_owned(),
            Role::Reduction => {
                format!("a reduction with `{}`", self.operator.as_deref().unwrap_or(""))
            }
        };
        let caveat = if self.guessed { ", to judge by this run" } else { "" };
        format!("What `{}` carries goes if it is {role}{caveat}.", self.variable)
    }
}

/// "on line 12", or "in add() at cells.c:4, called on line 12".
fn place(path: &[Step], file: &Path) -> String {
    let at = |step: &Step| match step.file.file_name().filter(|_| step.file != file) {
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
