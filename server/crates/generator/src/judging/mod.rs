//! Holds what looplens says of a program against what the program does.

mod editor;
mod running;
mod toolchain;
mod verdicts;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::Result;

use self::editor::Edit;
use self::running::Outputs;
pub use self::toolchain::Toolchain;
use self::verdicts::Answer;
use crate::writing::{Case, Files, Label, Program};
use crate::{Language, Options};

const THREAD_COUNTS: [usize; 4] = [2, 7, 3, 1];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    WrongVerdict,
    NoVerdict,
    FixNotInEditor,
    FixDoesNotBuild,
    FixChangesOutput,
    /// The program does not build or run as written, or a planted dependence has no effect.
    OfTheGenerator,
}

pub struct Failure {
    pub fault: Fault,
    pub evidence: String,
    /// The program with this loop alone, and the same with its fix.
    pub alone: Files,
    pub fixed: Option<Files>,
}

pub struct Judged {
    pub label: Label,
    pub features: Vec<&'static str>,
    pub has_default_fix: bool,
    /// A run in another order has shown its dependence.
    pub is_confirmed: bool,
    pub failure: Option<Failure>,
}

pub struct Findings {
    pub program: usize,
    pub language: Language,
    pub has_surroundings: bool,
    pub loops: Vec<Judged>,
}

/// The work on one program.
struct Trial<'a> {
    program: &'a Program,
    toolchain: &'a Toolchain<'a>,
    folder: PathBuf,
    files: Files,
    /// The first fault of each case, with its evidence.
    faults: BTreeMap<usize, (Fault, String)>,
}

pub fn judge(program: &Program, toolchain: &Toolchain, options: &Options) -> Result<Findings> {
    let folder = options.folder.join(format!("program-{}", program.number));
    let (files, written) = (program.files(), folder.join("written"));
    files.write(&written)?;
    let answers = verdicts::ask(&options.looplens, &written, program, &files)?;
    let edits = editor::edits(&options.looplens, &written, program.language, &files, &answers)?;

    let mut trial = Trial { program, toolchain, folder, files, faults: BTreeMap::new() };
    let confirmed = trial.check_verdicts(&answers)?;
    trial.check_fixes(&edits)?;
    if options.program.is_none() {
        fs::remove_dir_all(&trial.folder)?;
    }
    let judged = |case: &Case| Judged {
        label: case.label,
        features: case.features.clone(),
        has_default_fix: edits.contains_key(&case.number),
        is_confirmed: confirmed.contains(&case.number),
        failure: trial.failure(case.number, edits.get(&case.number)),
    };
    Ok(Findings {
        program: program.number,
        language: program.language,
        has_surroundings: program.has_surroundings,
        loops: program.cases.iter().map(judged).collect(),
    })
}

impl Trial<'_> {
    /// Gives the planted loops whose output did change when they ran backwards.
    fn check_verdicts(&mut self, answers: &[Option<Answer>]) -> Result<BTreeSet<usize>> {
        let is_proved = |case: usize| answers[case].as_ref().is_some_and(|it| it.is_independent);
        for case in (0..answers.len()).filter(|case| answers[*case].is_none()) {
            self.blame(case, Fault::NoVerdict, "the report has no loop on its line");
        }
        let planted = self.program.cases.iter().filter(|it| it.label == Label::Planted);
        let planted = planted.map(|it| it.number);
        let doubted = planted.filter(|case| self.program.is_audited || is_proved(*case)).collect();
        let files = self.program.reordered();
        let (folder, mut cases) =
            self.build("reordered", doubted, Fault::OfTheGenerator, |_| files.clone())?;
        let [forwards, backwards] = [false, true].map(|it| running::run(&folder, &cases, 1, it));
        let (forwards, backwards) = (forwards?, backwards?);
        cases.retain(|&case| {
            let change = running::difference(&forwards, &backwards, case);
            match &change {
                None => self.blame(case, Fault::OfTheGenerator, "the order does not matter"),
                Some(change) if is_proved(case) => {
                    self.blame(case, Fault::WrongVerdict, &format!("run backwards, {change}"));
                }
                Some(_) => {}
            }
            change.is_some()
        });
        Ok(cases)
    }

    fn check_fixes(&mut self, edits: &BTreeMap<usize, Vec<Edit>>) -> Result<()> {
        for (&case, _) in edits.iter().filter(|(_, edits)| edits.is_empty()) {
            self.blame(case, Fault::FixNotInEditor, "no code action has the fix's title");
        }
        let serial = self.run_serially(edits)?;
        let cases = serial.keys().copied().filter(|case| edits.contains_key(case));
        let cases = cases.filter(|case| !self.faults.contains_key(case)).collect();
        let files = self.files.clone();
        let (folder, mut cases) = self.build("fixed", cases, Fault::FixDoesNotBuild, |cases| {
            editor::apply(&files, cases.iter().flat_map(|case| &edits[case]))
        })?;
        for threads in THREAD_COUNTS {
            let parallel = running::run(&folder, &cases, threads, false)?;
            cases.retain(|&case| {
                let Some(change) = running::difference(&serial, &parallel, case) else {
                    return true;
                };
                self.blame(
                    case,
                    Fault::FixChangesOutput,
                    &format!("on {threads} threads, {change}"),
                );
                false
            });
        }
        Ok(())
    }

    fn run_serially(&mut self, edits: &BTreeMap<usize, Vec<Edit>>) -> Result<Outputs> {
        let all = 0..self.program.cases.len();
        let cases =
            all.filter(|case| self.program.is_audited || edits.contains_key(case)).collect();
        let files = self.files.clone();
        let (folder, cases) =
            self.build("serial", cases, Fault::OfTheGenerator, |_| files.clone())?;
        let outputs = running::run(&folder, &cases, 1, false)?;
        for (&case, output) in &outputs {
            if let Some(end) = &output.early_end {
                self.blame(case, Fault::OfTheGenerator, &format!("{end}: {}", output.text));
            }
        }
        Ok(outputs)
    }

    /// Builds as many of the cases as can be built, and blames the others.
    fn build(
        &mut self,
        name: &str,
        mut cases: BTreeSet<usize>,
        fault: Fault,
        files: impl Fn(&BTreeSet<usize>) -> Files,
    ) -> Result<(PathBuf, BTreeSet<usize>)> {
        let (folder, language) = (self.folder.join(name), self.program.language);
        while !cases.is_empty() {
            let files = files(&cases).with_only(&cases);
            files.write(&folder)?;
            let is_fixed = fault == Fault::FixDoesNotBuild;
            let Some(errors) = self.toolchain.build(&folder, language, is_fixed)? else { break };
            let mut culprits = toolchain::culprits(&errors, &files, language);
            if culprits.is_empty() {
                culprits.extend(cases.iter().map(|case| (*case, &*errors)));
            }
            for (case, error) in culprits {
                cases.remove(&case);
                self.blame(case, fault, error);
            }
        }
        Ok((folder, cases))
    }

    fn blame(&mut self, case: usize, fault: Fault, evidence: &str) {
        self.faults.entry(case).or_insert_with(|| (fault, evidence.to_owned()));
    }

    fn failure(&self, case: usize, edits: Option<&Vec<Edit>>) -> Option<Failure> {
        let (fault, evidence) = self.faults.get(&case)?.clone();
        let only = BTreeSet::from([case]);
        let fixed = edits.map(|edits| editor::apply(&self.files, edits).with_only(&only));
        Some(Failure { fault, evidence, alone: self.files.with_only(&only), fixed })
    }
}

impl Failure {
    pub fn write(&self, folder: &Path) -> Result<()> {
        self.alone.write(&folder.join("written"))?;
        Ok(self.fixed.iter().try_for_each(|files| files.write(&folder.join("fixed")))?)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::WrongVerdict => "a wrong `independent`",
            Self::NoVerdict => "no verdict",
            Self::FixNotInEditor => "a fix that the editor lacks",
            Self::FixDoesNotBuild => "a fix that does not build",
            Self::FixChangesOutput => "a fix that changes the output",
            Self::OfTheGenerator => "a fault of the generator",
        })
    }
}
