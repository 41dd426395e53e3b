//! The tables are whole, and a seed names a program.

use std::collections::BTreeSet;

use super::catalogue::Catalogue;
use super::template::{expand, texts};
use super::{Order, Program};
use crate::{Language, Options};

fn programs(words: &str) -> impl Iterator<Item = Program> {
    let options = Options::new("".into(), "".into(), "".into()).with(words.split(' ')).unwrap();
    Order::all(&options).into_iter().map(|order| Program::new(&order))
}

#[test]
fn a_replacement_is_indented_and_a_blank_line_dropped() {
    let known = texts([("body", "a($X);\nb();"), ("step", "")]);
    assert_eq!(expand("{\n  $BODY\n  $STEP\n\n}", &known), "{\n  a($X);\n  b();\n\n}");
}

#[test]
fn a_seed_and_a_number_give_one_program() {
    let text = |words| programs(words).last().unwrap().files().0;
    assert_eq!(text("seed=5 size=30 program=1"), text("seed=5 size=30 loops=1 language=cpp"));
    assert_ne!(text("seed=5 size=30 program=1"), text("seed=6 size=30 program=1"));
}

#[test]
fn every_placeholder_has_a_text() {
    for program in programs("size=60 loops=1000") {
        let texts = program.files().0.into_values().chain(program.reordered().0.into_values());
        for text in texts {
            let is_open = |rest: &&str| rest.starts_with(|it: char| it.is_ascii_uppercase());
            assert_eq!(
                text.split('$').skip(1).find(is_open).and_then(|it| it.lines().next()),
                None
            );
        }
    }
}

#[test]
fn features_need_only_tags_that_exist() {
    for language in Language::ALL {
        let features = Vec::from_iter(Catalogue::of(language).choices());
        let given = features.iter().flat_map(|it| it.gives.split(' '));
        let given = BTreeSet::from_iter(given.chain(["planted", "x86", language.name()]));
        for feature in features {
            let mut needs = feature.needs.split_whitespace().filter(|it| !it.starts_with('!'));
            assert_eq!(needs.find(|tag| !given.contains(tag)), None, "in {}", feature.name);
        }
    }
}
