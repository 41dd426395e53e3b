//! The files of a program, and the part of them that belongs to each loop.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, io};

use fastrand::Rng;

use super::case::Case;
use super::catalogue::Catalogue;
use super::choice::Chooser;
use super::order::Order;
use super::template::{Texts, expand};
use crate::Language;

/// The lines from such a mark to the next belong to the case whose number follows it, or to all.
const MARK: &str = "// case ";

pub struct Program {
    pub number: usize,
    pub language: Language,
    /// Each at the index of its number.
    pub cases: Vec<Case>,
    pub has_surroundings: bool,
    pub is_audited: bool,
    /// By their paths, with the placeholders for the cases still in them.
    frames: Texts,
}

#[derive(Clone)]
pub struct Files(pub BTreeMap<String, String>);

impl Program {
    pub fn new(order: &Order) -> Self {
        let catalogue = Catalogue::of(order.language);
        let mut chooser = Chooser::new(order.language, Rng::with_seed(order.seed));
        let case = |number: usize| {
            let choice = chooser.choose(order.surroundings.filter(|_| !number.is_multiple_of(4)));
            Case::new(number, &choice, catalogue, &mut chooser.random)
        };
        let cases = (0..order.loops).map(case).collect();
        let mut texts = catalogue.frame("program").spell(&mut chooser.random);
        texts.extend(catalogue.frame("language").spell(&mut chooser.random));
        texts.extend(order.surroundings.into_iter().flat_map(|it| it.spell(&mut chooser.random)));
        let frames = catalogue.frame("files").spell(&mut chooser.random).into_iter();
        Self {
            number: order.number,
            language: order.language,
            cases,
            has_surroundings: order.surroundings.is_some(),
            is_audited: order.is_audited,
            frames: frames.map(|(path, text)| (path, expand(&text, &texts))).collect(),
        }
    }

    pub fn files(&self) -> Files {
        self.files_with(|case| &case.text)
    }

    /// With a second argument, this program runs its planted loops backwards. It has no others.
    pub fn reordered(&self) -> Files {
        self.files_with(|case| &case.reordered)
    }

    fn files_with(&self, text: fn(&Case) -> &String) -> Files {
        let marked = |part: fn(&Case) -> &String| {
            let cases = self.cases.iter().filter(|case| !part(case).is_empty());
            let cases = cases.map(|case| format!("{MARK}{}\n{}\n", case.number, part(case)));
            format!("{}{MARK}none", String::from_iter(cases))
        };
        let parts = [("cases", text), ("fars", |it| &it.far), ("starts", |it| &it.call)];
        let texts = Texts::from(parts.map(|(key, part)| (key.to_owned(), marked(part))));
        Files(
            self.frames
                .iter()
                .map(|(path, it)| (path.clone(), expand(it, &texts) + "\n"))
                .collect(),
        )
    }

    /// The line of the main file where each loop begins, from 1.
    pub fn lines(&self, files: &Files) -> Vec<usize> {
        let owners = Vec::from_iter(files.owners(self.language.sources()[0]));
        let mark = |case: &Case| owners.iter().position(|it| *it == Some(case.number)).unwrap();
        self.cases.iter().map(|case| mark(case) + case.line + 2).collect()
    }
}

impl Files {
    /// For each line of a file, the case that it belongs to.
    pub fn owners(&self, path: &str) -> impl Iterator<Item = Option<usize>> {
        self.0[path].lines().scan(None, |owner, line| {
            if let Some(number) = line.trim_start().strip_prefix(MARK) {
                *owner = number.parse().ok();
            }
            Some(*owner)
        })
    }

    /// A smaller program, with only these cases.
    pub fn with_only(&self, cases: &BTreeSet<usize>) -> Self {
        let pruned = |(path, text): (&String, &String)| {
            let lines = text.split_inclusive('\n').zip(self.owners(path));
            let kept = lines.filter(|(_, owner)| owner.is_none_or(|it| cases.contains(&it)));
            (path.clone(), kept.map(|(line, _)| line).collect())
        };
        Self(self.0.iter().map(pruned).collect())
    }

    pub fn write(&self, folder: &Path) -> io::Result<()> {
        self.0.iter().try_for_each(|(path, text)| {
            let path = folder.join(path);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, text)
        })
    }
}
