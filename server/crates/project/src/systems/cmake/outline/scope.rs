//! The variables at one point of a run through the build files.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::value::{MAYBE, UNKNOWN, doubted, either, is_sure, plain};

const LONGEST_VALUE: usize = 1 << 17;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Variable,
    /// A variable that is set with `PARENT_SCOPE`.
    ForParent,
    /// A property that the folder gives its targets.
    Folder,
    Cache,
}

#[derive(Clone, Default)]
pub struct Scope(BTreeMap<(Kind, Rc<str>), Rc<str>>);

impl Scope {
    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn get(&self, kind: Kind, name: &str) -> Option<&str> {
        self.0.get(&(kind, name.into())).map(|value| &**value)
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.get(Kind::Variable, name).or_else(|| self.get(Kind::Cache, name))
    }

    pub fn set(&mut self, kind: Kind, name: &str, value: &str) {
        let value = if value.len() > LONGEST_VALUE { &UNKNOWN.to_string() } else { value };
        self.0.insert((kind, plain(name).into()), value.into());
    }

    pub fn assign(&mut self, name: &str, value: &str) {
        self.set(Kind::Variable, name, value);
    }

    pub fn append(&mut self, kind: Kind, name: &str, list: &str) {
        let old = if kind == Kind::Variable { self.variable(name) } else { self.get(kind, name) };
        let old = old.filter(|it| !it.is_empty());
        self.set(kind, name, &old.map_or(list.to_owned(), |old| format!("{old};{list}")));
    }

    /// The scope of a function or a subfolder that starts here.
    pub fn inner(&self) -> Self {
        let mut inner = self.clone();
        inner.0.retain(|(kind, _), _| *kind != Kind::ForParent);
        inner
    }

    /// Takes over what outlasts an inner scope: the entries of the `kept` kinds, and what is for us.
    pub fn take_from(&mut self, inner: Self, kept: &[Kind]) {
        for ((kind, name), value) in inner.0 {
            if kind == Kind::ForParent {
                self.0.insert((Kind::Variable, name), value);
            } else if kept.contains(&kind) {
                self.0.insert((kind, name), value);
            }
        }
    }

    /// Makes this the scope after a branch, whose other arm has led to `other`.
    pub fn join(&mut self, other: &Self) {
        let (mut keys, mut others) = (Vec::new(), other.0.iter().peekable());
        for (key, value) in &self.0 {
            keys.extend(
                std::iter::from_fn(|| others.next_if(|it| it.0 < key)).map(|it| it.0.clone()),
            );
            let is_same =
                others.next_if(|it| it.0 == key).is_some_and(|it| Rc::ptr_eq(it.1, value));
            keys.extend((!is_same).then(|| key.clone()));
        }
        keys.extend(others.map(|it| it.0.clone()));
        for (kind, name) in keys {
            let [one, other] = [&*self, other].map(|scope| {
                let outer = || scope.variable(&name).filter(|_| kind != Kind::Folder);
                scope.get(kind, &name).or_else(outer).map_or(MAYBE.to_string(), str::to_owned)
            });
            self.set(kind, &name, &either(&one, &other));
        }
    }

    /// Replaces each `${NAME}` and `$ENV{NAME}`, the innermost first.
    pub fn expand(&self, text: &str) -> String {
        let (mut result, mut open, mut signs) = (String::new(), Vec::new(), text.chars());
        while let Some(sign) = signs.next() {
            let rest = signs.as_str();
            let opener = ["{", "ENV{", "CACHE{"].into_iter().find(|it| rest.starts_with(it));
            match (sign, opener, open.last()) {
                ('\\', ..) => result.extend(signs.next()),
                ('$', Some(opener), _) => {
                    open.push((result.len(), opener == "ENV{"));
                    signs = rest[opener.len()..].chars();
                }
                ('}', _, Some(&(start, is_of_environment))) => {
                    open.pop();
                    let name = result.split_off(start);
                    match self.variable(&plain(&name)).filter(|_| !is_of_environment) {
                        _ if result.len() > LONGEST_VALUE => result.push(UNKNOWN),
                        Some(value) if is_sure(&name) => result += value,
                        Some(value) => result += &doubted(value),
                        None => result.push(if name.contains(UNKNOWN) { UNKNOWN } else { MAYBE }),
                    }
                }
                _ => result.push(sign),
            }
        }
        result
    }
}
