//! Wraps a payload in its carriers.
//!
//! Each link is an expression of `$X`, and a carrier has the link inside it as `$NEXT`. The payload
//! `(state@ += $X)` in a carrier with the item `long via@(long x) { return $NEXT; }` and the value
//! `via@($X)` gives the item `long via_7_1(long x) { return (state_7_0 += x); }` and the call
//! `via_7_1($X)`, if the loop is number 7.

use fastrand::Rng;

use super::catalogue::{Catalogue, Label};
use super::choice::Chosen;
use super::template::{Texts, append, expand, texts};

/// What the links so far have become.
#[derive(Default)]
struct Chain {
    /// Those of the file that the outermost link is in.
    items: String,
    /// Those of the other file.
    far: String,
    setup: String,
    /// Declarations that stand before the loop, unless another carrier follows.
    local: String,
    /// Statements that come before the value.
    statements: String,
    value: String,
    is_payload_far: bool,
    links: usize,
}

/// The texts `items`, `far`, `setup`, `local`, `do`, `call` and `check` of a loop.
pub fn compose(links: &[Chosen], catalogue: &Catalogue, number: usize, random: &mut Rng) -> Texts {
    let Some((payload, carriers)) = links.split_first() else { return Texts::new() };
    let (mut chain, enclosure) = (Chain::default(), catalogue.frame("enclosure").spell(random));
    let is_planted = payload.feature.label == Label::Planted;
    let probe = catalogue.frame("probe").spell(random);
    chain.wrap(&payload.texts, number);
    if is_planted {
        chain.items += &format!("\n{}", expand(&probe["items"], &chain.as_inner()));
    }
    for carrier in carriers {
        let has_room = carrier.texts.values().any(|text| text.contains("$DO"));
        if !has_room && !chain.as_inner()["do"].is_empty() {
            chain.wrap(&enclosure, number);
        }
        chain.wrap(&carrier.texts, number);
    }
    let check = &probe[if chain.is_payload_far { "far" } else { "near" }];
    texts([
        ("items", chain.items.trim()),
        ("far", chain.far.trim()),
        ("setup", &chain.setup),
        ("local", &chain.local),
        ("do", &chain.statements),
        ("call", &chain.value),
        ("check", if is_planted { check } else { "" }),
    ])
}

impl Chain {
    /// What a carrier's `$DO` and `$NEXT` stand for, where it has named its argument `x`.
    fn as_inner(&self) -> Texts {
        let of_x = |text: &str| expand(text, &texts([("x", "x")]));
        let statements = format!("{}\n{}", self.local, self.statements);
        texts([("do", &of_x(statements.trim())), ("next", &of_x(&self.value))])
    }

    fn wrap(&mut self, link: &Texts, number: usize) {
        let (mut known, suffix) = (self.as_inner(), format!("_{number}_{}", self.links));
        known.extend(link.iter().map(|(key, text)| (key.clone(), text.replace('@', &suffix))));
        let filled = |key: &str| known.get(key).map_or(String::new(), |it| expand(it, &known));
        let mut lines = texts([("items", &self.items), ("far", &self.far), ("setup", &self.setup)]);
        // All that is inside a carrier goes where the carrier calls it.
        if link.get("far").is_some_and(|far| far.contains("$NEXT")) {
            let inner = lines.insert("items".into(), String::new()).unwrap_or_default();
            append(&mut lines, "far", &inner);
            self.is_payload_far = true;
        }
        for key in ["items", "far", "setup"] {
            append(&mut lines, key, &filled(key));
        }
        [self.items, self.far, self.setup] = ["items", "far", "setup"].map(|it| lines[it].clone());
        [self.local, self.statements, self.value] = ["local", "statements", "value"].map(filled);
        self.links += 1;
    }
}
