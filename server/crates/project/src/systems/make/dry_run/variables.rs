//! Make's variables, and the expansion of text that refers to them.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::world::World;
use crate::systems::make::syntax::{Assignment, closing, split_at, stem};

const DEEPEST: usize = 40;

/// A later one has its way against an earlier.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Origin {
    Default,
    Environment,
    File,
    CommandLine,
    Override,
}

#[derive(Clone)]
pub struct Variable {
    pub value: String,
    /// Its value is expanded at each use.
    pub is_recursive: bool,
    pub origin: Origin,
}

pub type Variables = HashMap<String, Variable>;

pub struct Scope<'a> {
    pub world: &'a World<'a>,
    pub folder: &'a Path,
    pub globals: &'a Variables,
    /// A target's own and a function's. The last of a name counts.
    pub locals: Vec<(String, Variable)>,
    /// The names that have been looked up.
    pub used: BTreeSet<String>,
    /// The texts that `eval` has been given.
    pub evaluated: Vec<String>,
    depth: usize,
}

impl Variable {
    pub fn simple(value: impl Into<String>, origin: Origin) -> Self {
        Self { value: value.into(), is_recursive: false, origin }
    }
}

impl<'a> Scope<'a> {
    pub fn new(world: &'a World<'a>, folder: &'a Path, globals: &'a Variables) -> Self {
        let (locals, used, evaluated) = Default::default();
        Self { world, folder, globals, locals, used, evaluated, depth: 0 }
    }

    pub fn find(&mut self, name: &str) -> Option<&Variable> {
        if !self.used.contains(name) {
            self.used.insert(name.to_owned());
        }
        let local = self.locals.iter().rfind(|(own, _)| own == name).map(|(_, it)| it);
        local.or_else(|| self.globals.get(name))
    }

    pub fn bind(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.locals.push((name.into(), Variable::simple(value, Origin::File)));
    }

    pub fn value_of(&mut self, name: &str) -> String {
        match self.find(name).cloned() {
            Some(Variable { value, is_recursive: true, .. }) => self.expand(&value),
            Some(Variable { value, .. }) if self.world.spend(value.len()) => value,
            _ => String::new(),
        }
    }

    /// What the variable is after the assignment, if that changes it.
    pub fn assigned(
        &mut self,
        name: &str,
        assignment: &Assignment,
        origin: Origin,
    ) -> Option<Variable> {
        let origin = if assignment.is_override { Origin::Override } else { origin };
        let (was_used, old) = (self.used.contains(name), self.find(name).cloned());
        if !was_used {
            self.used.remove(name);
        }
        let text = &assignment.value;
        let (value, is_recursive) = match (assignment.operator.as_str(), old) {
            (_, Some(old)) if old.origin > origin => return None,
            ("?", Some(_)) => return None,
            (":", _) => (self.expand(text), false),
            ("!", _) => (self.expand(&format!("$(shell {text})")), false),
            ("+", Some(old)) if old.is_recursive => (format!("{} {text}", old.value), true),
            ("+", Some(old)) => (format!("{} {}", old.value, self.expand(text)), false),
            _ => (text.clone(), true),
        };
        self.world.spend(value.len() / 16);
        Some(Variable { value, is_recursive, origin })
    }

    pub fn expand(&mut self, text: &str) -> String {
        if !self.world.spend(text.len() + 16) || self.depth > DEEPEST {
            return String::new();
        }
        self.depth += 1;
        let (mut result, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            result += before;
            let Some(first) = after.chars().next() else {
                rest = after;
                break;
            };
            let mut end = first.len_utf8();
            match first {
                '$' => result.push('$'),
                '(' | '{' => {
                    let close = closing(after.as_bytes());
                    result += &self.reference(&after[1..close]);
                    end = after.len().min(close + 1);
                }
                _ => result += &self.value_of(&after[..end]),
            }
            rest = &after[end..];
        }
        self.depth -= 1;
        result + rest
    }

    /// For the text between the brackets.
    fn reference(&mut self, inner: &str) -> String {
        if let Some((name, arguments)) = inner.split_once([' ', '\t'])
            && let Some(result) = self.function(name, arguments.trim_start())
        {
            return result;
        }
        let Some((name, (from, to))) =
            split_at(inner, b':').and_then(|(name, rest)| Some((name, split_at(rest, b'=')?)))
        else {
            let name = self.expand(inner);
            return self.value_of(&name);
        };
        let [name, from, to] = [name, from, to].map(|it| self.expand(it));
        let start = if from.contains('%') { "" } else { "%" };
        let text = self.value_of(&name);
        self.replace_words(&format!("{start}{from}"), &format!("{start}{to}"), &text)
    }

    pub fn replace_words(&self, from: &str, to: &str, text: &str) -> String {
        self.map_words(text, |word| {
            Some(stem(from, word).map_or(word.to_owned(), |stem| to.replacen('%', stem, 1)))
        })
    }

    pub fn map_words(&self, text: &str, each: impl FnMut(&str) -> Option<String>) -> String {
        let words = text.split_whitespace().filter_map(each);
        Vec::from_iter(words.take_while(|word| self.world.spend(word.len() + 1))).join(" ")
    }
}
