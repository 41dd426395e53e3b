//! Says which programs a run is made of.
//!
//! A round has two programs in each language: an ordinary one, and a small one with surroundings
//! such as a `catch` or a `fork`. Those can cost every loop of a program its fix.

use super::catalogue::{Catalogue, Feature};
use crate::{Language, Options};

const SMALLEST_PROGRAM: usize = 10;

pub struct Order {
    /// The same whichever languages are asked for.
    pub number: usize,
    pub language: Language,
    pub(super) seed: u64,
    pub(super) loops: usize,
    pub(super) surroundings: Option<&'static Feature>,
    pub(super) is_audited: bool,
}

impl Order {
    pub fn all(options: &Options) -> Vec<Self> {
        if let Some(number) = options.program {
            return vec![Self::new(number, options)];
        }
        let mut loops = 0;
        let all = (0..).map(|number| Self::new(number, options));
        all.filter(|order| options.languages.contains(&order.language))
            .take_while(|order| {
                loops += order.loops;
                loops - order.loops < options.loops
            })
            .collect()
    }

    fn new(number: usize, options: &Options) -> Self {
        let (round, place) = (number / 6, number % 6);
        let language = Language::ALL[place % 3];
        let all = Catalogue::of(language).table("surroundings");
        let surroundings = (place >= 3).then(|| &all[(round + options.seed as usize) % all.len()]);
        // A loop costs twice as much to build in C++ as in C, and four times as much in Rust.
        let loops = match language {
            _ if surroundings.is_some() => options.size / 25,
            Language::C => options.size,
            Language::Cpp => options.size * 2 / 3,
            Language::Rust => options.size / 5,
        };
        Self {
            number,
            language,
            seed: fastrand::Rng::with_seed(options.seed).u64(..) ^ number as u64,
            loops: loops.max(SMALLEST_PROGRAM),
            surroundings,
            is_audited: round % options.audit == 0,
        }
    }
}
