//! Reads the tables in `features/`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use fastrand::Rng;
use serde::Deserialize;

use super::template::Texts;
use crate::Language;

/// What looplens may say of a loop. A loop has the highest label among its features.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Label {
    /// It could have a default fix.
    #[default]
    Clean,
    /// Threads or the edit could break it, so only the run of its fix judges it.
    Hazard,
    /// Another order of its iterations changes the output.
    Planted,
}

#[derive(Debug, Deserialize)]
pub struct Feature {
    /// With its table: `carriers.destructor`.
    #[serde(skip)]
    pub name: String,
    #[serde(default)]
    pub label: Label,
    /// Tags that the loop's features must give, or after `!` must not.
    #[serde(default)]
    pub needs: String,
    #[serde(default)]
    pub gives: String,
    weight: Option<u32>,
    #[serde(flatten)]
    spellings: BTreeMap<String, Spellings>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Spellings {
    One(String),
    Several(Vec<String>),
}

impl Feature {
    pub fn weight(&self) -> u32 {
        self.weight.unwrap_or(1)
    }

    /// Its texts, with one spelling chosen for each.
    pub fn spell(&self, random: &mut Rng) -> Texts {
        let mut spell = |spellings: &Spellings| match spellings {
            Spellings::One(text) => text.trim_end().to_owned(),
            Spellings::Several(texts) => texts[random.usize(..texts.len())].trim_end().to_owned(),
        };
        self.spellings.iter().map(|(key, spellings)| (key.clone(), spell(spellings))).collect()
    }
}

/// The features of one language, by table.
pub struct Catalogue(BTreeMap<&'static str, Vec<Feature>>);

macro_rules! tables {
    ($folder:literal: $($table:literal),*) => {
        &[$(($table, include_str!(concat!("../../features/", $folder, "/", $table, ".toml")))),*]
    };
}

type Tables = &'static [(&'static str, &'static str)];

const C: Tables = tables!("c":
    "frame", "surroundings", "shapes", "headers", "storage", "data", "sizes", "payloads", "carriers");
const CPP: Tables =
    tables!("cpp": "frame", "surroundings", "shapes", "headers", "storage", "payloads", "carriers");
const RUST: Tables = tables!("rust":
    "frame", "surroundings", "shapes", "headers", "storage", "data", "sizes", "payloads", "carriers");

impl Catalogue {
    pub fn of(language: Language) -> &'static Self {
        static ALL: LazyLock<[Catalogue; 3]> = LazyLock::new(|| Language::ALL.map(Catalogue::read));
        &ALL[language as usize]
    }

    /// C++ has the features of C, but for those that it writes anew and those that need `c`.
    fn read(language: Language) -> Self {
        let files = match language {
            Language::C => [C].concat(),
            Language::Cpp => [C, CPP].concat(),
            Language::Rust => [RUST].concat(),
        };
        let mut tables = BTreeMap::<_, Vec<Feature>>::new();
        for (table, text) in files {
            let features: BTreeMap<String, Feature> = toml::from_str(text)
                .unwrap_or_else(|error| panic!("the {table} of {}: {error}", language.name()));
            for (name, feature) in features {
                let (name, all) = (format!("{table}.{name}"), tables.entry(table).or_default());
                all.retain(|earlier| earlier.name != name);
                if language == Language::C || !feature.needs.split(' ').any(|tag| tag == "c") {
                    all.push(Feature { name, ..feature });
                }
            }
        }
        Self(tables)
    }

    pub fn table(&self, name: &str) -> &[Feature] {
        &self.0[name]
    }

    /// A part of the text that is no matter of choice.
    pub fn frame(&self, name: &str) -> &Feature {
        let is_named = |it: &&Feature| it.name.strip_prefix("frame.") == Some(name);
        self.table("frame").iter().find(is_named).unwrap_or_else(|| panic!("no frame has {name}"))
    }

    #[cfg(test)]
    pub fn choices(&self) -> impl Iterator<Item = &Feature> {
        self.0.iter().filter(|(table, _)| **table != "frame").flat_map(|(_, features)| features)
    }
}
