//! One loop, with all the code that it needs.

use fastrand::Rng;

use super::catalogue::{Catalogue, Label};
use super::chain;
use super::choice::Choice;
use super::template::{Texts, append, expand};

/// Stands on the line where the loop begins.
const HERE: &str = "$HERE";

pub struct Case {
    pub number: usize,
    pub label: Label,
    pub features: Vec<&'static str>,
    /// The line of `text` where the loop begins, from 0.
    pub(super) line: usize,
    pub(super) text: String,
    /// The same, with a loop that runs backwards if the program is told to.
    pub(super) reordered: String,
    /// What the other file has of it.
    pub(super) far: String,
    /// The statement of `main` that runs it.
    pub(super) call: String,
}

impl Case {
    pub(super) fn new(number: usize, choice: &Choice, from: &Catalogue, random: &mut Rng) -> Self {
        let mut defaults = from.frame("case").spell(random);
        defaults.insert("number".into(), number.to_string());
        // A decoy is what looplens must not take for the callee, so it is the payload's opposite.
        let decoy = if choice.label() == Label::Planted { "quiet" } else { "noisy" };
        defaults.insert("decoy".into(), defaults[decoy].clone());
        let chain = chain::compose(&choice.chain, from, number, random);
        let write = |header: &Texts, part: &str| {
            let mut given = Texts::new();
            let parts = choice.parts.iter().map(|it| &it.texts);
            for (key, text) in [&chain, header].into_iter().chain(parts).flatten() {
                append(&mut given, key, text);
            }
            let texts = Texts::from_iter(defaults.clone().into_iter().chain(given));
            expand(part, &texts).replace('@', &format!("_{number}"))
        };
        let [text, far, call] =
            ["$TEXT", "$AFAR", "$START"].map(|it| write(&choice.header.texts, it));
        let reordered = match choice.label() {
            Label::Planted => write(&from.frame("reordered").spell(random), "$TEXT"),
            _ => String::new(),
        };
        Self {
            number,
            label: choice.label(),
            features: choice.all().map(|it| &*it.feature.name).collect(),
            line: text.lines().position(|line| line.contains(HERE)).expect("no loop is marked"),
            text: text.replace(HERE, ""),
            reordered: reordered.replace(HERE, ""),
            far,
            call,
        }
    }
}
