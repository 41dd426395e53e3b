//! What a run is to do.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use crate::Language;

#[derive(Clone, Debug)]
pub struct Options {
    pub looplens: PathBuf,
    /// Programs are built here, and those that reproduce a fault are left here.
    pub folder: PathBuf,
    /// Cargo's target folder for rayon, which outlasts the run.
    pub products: PathBuf,
    pub seed: u64,
    /// The run ends with the program that reaches this many.
    pub loops: usize,
    /// The loops in an ordinary C program. The other programs are smaller.
    pub size: usize,
    pub languages: Vec<Language>,
    /// Judges only the program with this number, and keeps its folder.
    pub program: Option<usize>,
    /// One round of programs in so many has all its labels checked, not only those that accuse.
    pub audit: usize,
    pub jobs: usize,
}

impl Options {
    pub fn new(looplens: PathBuf, folder: PathBuf, products: PathBuf) -> Self {
        Self {
            looplens,
            folder,
            products,
            seed: 1,
            loops: 100_000,
            size: 600,
            languages: Language::ALL.into(),
            program: None,
            audit: 16,
            jobs: std::thread::available_parallelism().map_or(1, Into::into),
        }
    }

    /// Takes words such as `seed=7`, `language=c,rust` and `looplens=/usr/bin/looplens`.
    pub fn with<'a>(mut self, words: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        for word in words {
            self.set(word).with_context(|| format!("in the option `{word}`"))?;
        }
        Ok(self)
    }

    /// The words that make a run of this program alone.
    pub(crate) fn naming(&self, program: usize) -> String {
        format!("seed={} size={} program={program}", self.seed, self.size)
    }

    fn set(&mut self, word: &str) -> Result<()> {
        let (name, value) = word.split_once('=').context("expected NAME=VALUE")?;
        let positive = || -> Result<usize> {
            let number = value.parse()?;
            ensure!(number > 0, "expected 1 or more");
            Ok(number)
        };
        let language = |name| Language::ALL.into_iter().find(|it| it.name() == name);
        match name {
            "looplens" => self.looplens = std::path::absolute(value)?,
            "folder" => self.folder = std::path::absolute(value)?,
            "seed" => self.seed = value.parse()?,
            "loops" => self.loops = positive()?,
            "size" => self.size = positive()?,
            "language" => {
                let named: Option<_> = value.split(',').map(language).collect();
                self.languages = named.context("expected c, cpp or rust")?;
            }
            "program" => self.program = Some(value.parse()?),
            "audit" => self.audit = positive()?,
            "jobs" => self.jobs = positive()?,
            _ => bail!(
                "expected looplens, folder, seed, loops, size, language, program, audit or jobs"
            ),
        }
        Ok(())
    }
}
