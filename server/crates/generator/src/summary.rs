//! Counts what a run found, and groups its failures by the feature that best explains them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fmt, fs};

use anyhow::Result;

use crate::judging::{Failure, Findings, Judged};
use crate::writing::Label;
use crate::{Language, Options};

pub struct Summary {
    counts: BTreeMap<Language, Counts>,
    groups: Vec<Group>,
    /// Why programs could not be judged, as when looplens crashes.
    errors: Vec<anyhow::Error>,
}

#[derive(Default)]
struct Counts {
    loops: usize,
    planted: usize,
    confirmed: usize,
    fixes: usize,
    failures: usize,
    /// In programs without surroundings.
    clean: usize,
    clean_and_fixed: usize,
}

struct Group {
    title: String,
    /// Of the failure with the fewest features.
    example: String,
    reproducer: PathBuf,
}

/// A loop that failed, with its program.
type Failed<'a> = (&'a Findings, &'a Judged, &'a Failure);

impl Summary {
    pub(crate) fn new(
        results: impl Iterator<Item = Result<Findings>>,
        options: &Options,
    ) -> Result<Self> {
        let mut errors = Vec::new();
        let findings =
            Vec::from_iter(results.filter_map(|it| it.map_err(|error| errors.push(error)).ok()));
        let mut summary = Self { counts: BTreeMap::new(), groups: Vec::new(), errors };
        for program in &findings {
            let counts = summary.counts.entry(program.language).or_default();
            program.loops.iter().for_each(|found| counts.add(found, program.has_surroundings));
        }
        let reproducers = options.folder.join("failures");
        if reproducers.exists() {
            fs::remove_dir_all(&reproducers)?;
        }
        for language in Language::ALL {
            let programs = Vec::from_iter(findings.iter().filter(|it| it.language == language));
            for (title, (program, found, failure)) in groups(&programs) {
                let reproducer = reproducers.join(summary.groups.len().to_string());
                failure.write(&reproducer)?;
                let example = format!(
                    "{}: {}\n    {}\n    {}",
                    failure.fault,
                    failure.evidence.trim(),
                    found.features.join(" "),
                    options.naming(program.program),
                );
                let title = format!("{} {title}", language.name());
                summary.groups.push(Group { title, example, reproducer });
            }
        }
        Ok(summary)
    }

    pub fn failures(&self) -> usize {
        self.errors.len() + self.counts.values().map(|counts| counts.failures).sum::<usize>()
    }

    /// The share of the clean loops that have a default fix, in programs without surroundings.
    pub fn recall(&self, language: Language) -> Option<f64> {
        self.counts.get(&language).map(|it| it.clean_and_fixed as f64 / it.clean.max(1) as f64)
    }
}

impl Counts {
    fn add(&mut self, found: &Judged, has_surroundings: bool) {
        let is_clean = found.label == Label::Clean && !has_surroundings;
        self.loops += 1;
        self.planted += usize::from(found.label == Label::Planted);
        self.confirmed += usize::from(found.is_confirmed);
        self.fixes += usize::from(found.has_default_fix);
        self.failures += usize::from(found.failure.is_some());
        self.clean += usize::from(is_clean);
        self.clean_and_fixed += usize::from(is_clean && found.has_default_fix);
    }
}

/// For each kind of fault, takes out the failures of the likeliest feature until none is left. That
/// has the most failures and the fewest other loops: 9 in 10 loops go before 12 in 400.
fn groups<'a>(programs: &[&'a Findings]) -> Vec<(String, Failed<'a>)> {
    let loops =
        || programs.iter().flat_map(|&program| program.loops.iter().map(move |it| (program, it)));
    let uses = tally(loops().map(|(_, found)| found));
    let failed = loops().filter_map(|(program, it)| Some((program, it, it.failure.as_ref()?)));
    let (mut left, mut groups) = (Vec::from_iter(failed), Vec::new());
    while let Some(fault) = left.iter().map(|it| it.2.fault).min() {
        let likelihood =
            |(feature, failures): &(&str, usize)| failures.pow(2) * 1000 / uses[feature];
        let alike = tally(left.iter().filter(|it| it.2.fault == fault).map(|it| it.1));
        let Some((feature, failures)) = alike.into_iter().max_by_key(likelihood) else { break };
        let group =
            left.extract_if(.., |it| it.2.fault == fault && it.1.features.contains(&feature));
        let example = group.min_by_key(|it| it.1.features.len());
        let title = format!("{feature}: {failures} of {} loops fail", uses[feature]);
        groups.extend(example.map(|example| (title, example)));
    }
    groups
}

fn tally<'a>(loops: impl Iterator<Item = &'a Judged>) -> BTreeMap<&'static str, usize> {
    let mut counts = BTreeMap::new();
    loops.flat_map(|it| &it.features).for_each(|feature| *counts.entry(*feature).or_default() += 1);
    counts
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for Group { title, example, reproducer } in &self.groups {
            writeln!(out, "{title}\n    {example}, alone in {}", reproducer.display())?;
        }
        if let Some(first) = self.errors.first() {
            writeln!(
                out,
                "{} programs could not be judged. The first is {first:#}",
                self.errors.len()
            )?;
        }
        writeln!(out, "language   loops planted (run backwards) fixes run  recall failures")?;
        for (language, Counts { loops, planted, confirmed, fixes, failures, .. }) in &self.counts {
            let (name, recall) = (language.name(), 100.0 * self.recall(*language).unwrap_or(0.0));
            let counts = format!("{loops:7} {planted:7} {confirmed:15} {fixes:9}");
            writeln!(out, "{name:8} {counts} {recall:6.1}% {failures:8}")?;
        }
        Ok(())
    }
}
