//! What is known of a value in a `meson.build`.

use std::collections::BTreeSet;

/// The word that a value holds if it gives a compiler OpenMP.
pub const COMPILES: &str = "-fopenmp";
/// The one that a dependency holds if it gives a link OpenMP.
pub const LINKS: &str = "link -fopenmp";
/// In a string that a value may hold, it stands for any text before what follows it.
pub const ANY: char = '*';
const MOST_JOINED: usize = 256;

/// The default is a value of which nothing is known.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Value {
    /// It is just this string, or `true`, or `enabled`, or a dependency that is `found`.
    pub exactly: Option<String>,
    pub is_list: bool,
    /// The strings and the paths of files that may be in it.
    pub may_hold: BTreeSet<String>,
    pub holds: BTreeSet<String>,
}

impl Value {
    pub fn exactly(word: impl ToString) -> Self {
        Self { exactly: Some(word.to_string()), ..Self::default() }
    }

    pub fn text(text: &str) -> Self {
        // What is to be filled in, as in `'@0@.c'.format(name)`.
        if let Some((_, tail)) = text.rsplit_once('@') {
            return Self { may_hold: [format!("{ANY}{tail}")].into(), ..Self::default() };
        }
        Self { may_hold: [text.into()].into(), holds: [text.into()].into(), ..Self::exactly(text) }
    }

    pub fn of_truth(truth: Option<bool>) -> Self {
        truth.map_or_else(Self::default, Self::exactly)
    }

    pub fn truth(&self) -> Option<bool> {
        self.exactly.as_ref()?.parse().ok()
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        let mut list = Self { is_list: true, ..Self::default() };
        for mut item in items {
            list.may_hold.append(&mut item.may_hold);
            list.holds.append(&mut item.holds);
        }
        list
    }

    /// One of its items, or something else that is made of it.
    pub fn part(self) -> Self {
        Self { may_hold: self.may_hold, ..Self::default() }
    }

    pub fn or(&self, other: &Self) -> Self {
        Self {
            exactly: self.exactly.clone().filter(|_| self.exactly == other.exactly),
            is_list: self.is_list || other.is_list,
            may_hold: &self.may_hold | &other.may_hold,
            holds: &self.holds & &other.holds,
        }
    }

    /// For `+`, whose `joint` is empty, and for `/`.
    pub fn join(self, joint: &str, other: Self) -> Self {
        if self.is_list || other.is_list {
            return Self::list([self, other]);
        }
        if let (Some(start), Some(end)) = (&self.exactly, &other.exactly)
            && start.len() + end.len() < 4096
        {
            return Self::text(&format!("{start}{joint}{end}"));
        }
        let strings = |value: &Self| match value.may_hold.len() {
            1..=MOST_JOINED if value.may_hold.iter().all(|it| it.len() < 4096) => {
                value.may_hold.clone()
            }
            _ => [ANY.to_string()].into(),
        };
        let (starts, ends) = (strings(&self), strings(&other));
        let joined = starts
            .iter()
            .flat_map(|start| ends.iter().map(move |end| format!("{start}{joint}{end}")));
        let mut may_hold = BTreeSet::from_iter(joined.take(MOST_JOINED + 1));
        if may_hold.len() > MOST_JOINED {
            may_hold = [ANY.to_string()].into();
        }
        Self { may_hold, ..Self::default() }
    }
}
