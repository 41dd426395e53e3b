//! Chooses features that fit together.
//!
//! Each program draws on a part of the catalogue only. Otherwise one feature that makes looplens
//! doubt the whole program, such as a second name for a global, would hide all the others.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::catalogue::{Catalogue, Feature, Label};
use super::template::Texts;
use crate::Language;

const TRIES_WITH_ONE_SHAPE: usize = 40;
const CHAIN_LENGTHS: [usize; 8] = [0, 0, 1, 1, 1, 2, 2, 3];

pub struct Chosen {
    pub feature: &'static Feature,
    pub texts: Texts,
}

/// The features of one loop.
pub struct Choice {
    pub header: Chosen,
    /// The shape, data, size and storage, and perhaps the surroundings.
    pub parts: Vec<Chosen>,
    /// The payload and then its carriers, from the inside out. Empty if the shape calls nothing.
    pub chain: Vec<Chosen>,
}

impl Choice {
    pub fn all(&self) -> impl Iterator<Item = &Chosen> {
        self.parts.iter().chain([&self.header]).chain(&self.chain)
    }

    pub fn label(&self) -> Label {
        self.all().map(|it| it.feature.label).max().unwrap_or_default()
    }

    /// The names that a program can define but once, such as a C function's from the library.
    fn claims(&self) -> impl Iterator<Item = &String> {
        self.all().filter_map(|it| it.texts.get("once"))
    }
}

pub struct Chooser {
    pub random: Rng,
    language: Language,
    left_out: BTreeSet<&'static str>,
    claimed: BTreeSet<String>,
}

impl Chooser {
    pub fn new(language: Language, mut random: Rng) -> Self {
        let tables =
            ["carriers", "payloads", "storage"].map(|it| Catalogue::of(language).table(it));
        let rare =
            tables.into_iter().flatten().filter(|it| it.weight() == 1 && it.needs_no_hazard());
        let left_out = rare.filter(|_| random.u8(..3) > 0).map(|it| &*it.name).collect();
        Self { random, language, left_out, claimed: BTreeSet::new() }
    }

    /// Keeps the shape through many tries, so that a choosy one is as common as any other.
    pub fn choose(&mut self, surroundings: Option<&'static Feature>) -> Choice {
        loop {
            let shape = self.draw("shapes").feature;
            for _ in 0..TRIES_WITH_ONE_SHAPE {
                let choice = self.attempt(shape, surroundings);
                if self.fits(&choice) {
                    self.claimed.extend(choice.claims().cloned());
                    return choice;
                }
            }
        }
    }

    fn attempt(&mut self, shape: &'static Feature, around: Option<&'static Feature>) -> Choice {
        let mut parts = vec![self.spell(shape)];
        let calls =
            parts[0].texts.values().any(|it| it.contains("$CALL") || it.contains("$RESULT"));
        parts.extend(["data", "sizes", "storage"].map(|table| self.draw(table)));
        parts.extend(around.map(|feature| self.spell(feature)));
        let mut chain = Vec::new();
        if calls {
            let length = CHAIN_LENGTHS[self.random.usize(..CHAIN_LENGTHS.len())];
            chain.push(self.draw("payloads"));
            chain.extend((0..length).map(|_| self.draw("carriers")));
        }
        Choice { header: self.draw("headers"), parts, chain }
    }

    /// A loop has one dependence or hazard at most, since two could hide each other.
    fn fits(&self, choice: &Choice) -> bool {
        let features = Vec::from_iter(choice.all().map(|it| it.feature));
        let is_given = |tag: &str, asker: usize| match tag {
            "planted" => choice.label() == Label::Planted,
            "x86" => cfg!(target_arch = "x86_64"),
            _ if tag == self.language.name() => true,
            _ => (0..).zip(&features).any(|(index, it)| index != asker && has(&it.gives, tag)),
        };
        let is_content = |(index, feature): (usize, &&Feature)| {
            feature.needs.split_whitespace().all(|need| match need.strip_prefix('!') {
                Some(tag) => !is_given(tag, index),
                None => is_given(need, index),
            })
        };
        let mut claimed = BTreeSet::new();
        features.iter().filter(|it| it.label != Label::Clean).count() <= 1
            && features.iter().enumerate().all(is_content)
            && choice.claims().all(|name| !self.claimed.contains(name) && claimed.insert(name))
    }

    fn draw(&mut self, table: &str) -> Chosen {
        let features = Catalogue::of(self.language).table(table);
        let total = features.iter().map(Feature::weight).sum::<u32>();
        loop {
            let mut ticket = self.random.u32(..total);
            let holds_ticket =
                |it: &&Feature| ticket.checked_sub(it.weight()).map(|rest| ticket = rest).is_none();
            let feature = features.iter().find(holds_ticket).unwrap();
            if !self.left_out.contains(&*feature.name) {
                return self.spell(feature);
            }
        }
    }

    fn spell(&mut self, feature: &'static Feature) -> Chosen {
        Chosen { feature, texts: feature.spell(&mut self.random) }
    }
}

impl Feature {
    /// What goes with certain surroundings is rare enough already, and they cannot do without it.
    fn needs_no_hazard(&self) -> bool {
        !has(&self.needs, "surrounded")
    }
}

fn has(tags: &str, tag: &str) -> bool {
    tags.split(' ').any(|it| it == tag)
}
