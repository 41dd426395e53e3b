//! Make's functions. None runs anything: of `shell`, only a few harmless commands are acted out.

use std::collections::BTreeSet;

use looplens_source::without_dots;

use super::variables::{Origin, Scope};
use super::world::UNKNOWN;
use crate::systems::make::syntax::stem;

const DEEPEST_FIND: usize = 6;

/// At most `most` of them, split at the commas that lie in no brackets.
pub fn arguments(text: &str, most: usize) -> Vec<&str> {
    let mut depth = 0;
    let is_comma = |c: char| {
        depth += i32::from(c == '(' || c == '{') - i32::from(c == ')' || c == '}');
        c == ',' && depth == 0
    };
    text.splitn(most, is_comma).collect()
}

impl Scope<'_> {
    /// `None` if there is no function of that name.
    pub fn function(&mut self, name: &str, text: &str) -> Option<String> {
        let count = match name {
            "if" | "or" | "and" | "foreach" | "call" => return Some(self.control(name, text)),
            "error" | "warning" | "info" => return Some(String::new()),
            "file" | "guile" | "let" | "intcmp" | "join" | "flavor" => return Some(UNKNOWN.into()),
            "subst" | "patsubst" | "wordlist" => 3,
            "findstring" | "filter" | "filter-out" | "word" | "addprefix" | "addsuffix" => 2,
            "strip" | "sort" | "words" | "firstword" | "lastword" | "dir" | "notdir" | "suffix"
            | "basename" | "wildcard" | "abspath" | "realpath" | "shell" | "eval" | "value"
            | "origin" => 1,
            _ => return None,
        };
        let values = Vec::from_iter(arguments(text, count).iter().map(|it| self.expand(it)));
        Some(match &values[..] {
            [text] if count == 1 => self.of_one(name, text),
            [first, text] if count == 2 => self.of_two(name, first, text),
            [from, to, text] => self.of_three(name, from, to, text),
            _ => String::new(),
        })
    }

    fn is_true(&mut self, condition: &str) -> Option<String> {
        let value = self.expand(condition).trim().to_owned();
        let is_certain = !value.contains(UNKNOWN) || !value.replace(UNKNOWN, "").trim().is_empty();
        (!value.is_empty() && (is_certain || self.world.guess(condition))).then_some(value)
    }

    /// These do not expand all their arguments at once.
    fn control(&mut self, name: &str, text: &str) -> String {
        let most = if matches!(name, "if" | "foreach") { 3 } else { usize::MAX };
        let (parts, bound) = (arguments(text, most), self.locals.len());
        let result = match (name, &parts[..]) {
            ("if", [condition, branches @ ..]) => {
                let branch = branches.get(usize::from(self.is_true(condition).is_none()));
                branch.map(|it| self.expand(it))
            }
            ("or", _) => parts.iter().find_map(|it| self.is_true(it)),
            ("and", _) => parts.iter().try_fold(String::new(), |_, it| self.is_true(it)),
            ("foreach", [variable, list, body]) => {
                let (variable, list) = (self.expand(variable), self.expand(list));
                let each = |word: &str| {
                    self.locals.truncate(bound);
                    self.bind(variable.trim(), word);
                    self.expand(body)
                };
                Some(Vec::from_iter(list.split_whitespace().map(each)).join(" "))
            }
            ("call", _) => {
                let values = Vec::from_iter(parts.iter().map(|it| self.expand(it)));
                for at in 0..values.len().max(10) {
                    self.bind(at.to_string(), values.get(at).cloned().unwrap_or_default());
                }
                Some(self.value_of(values[0].trim()))
            }
            _ => None,
        };
        self.locals.truncate(bound);
        result.unwrap_or_default()
    }

    fn of_one(&mut self, name: &str, text: &str) -> String {
        let mut words = text.split_whitespace();
        let name_start = |word: &str| word.rfind('/').map_or(0, |at| at + 1);
        let dot = |word: &str| word.rfind('.').filter(|at| *at >= name_start(word));
        match name {
            "strip" => Vec::from_iter(words).join(" "),
            "sort" => Vec::from_iter(BTreeSet::from_iter(words)).join(" "),
            "words" if text.contains(UNKNOWN) => UNKNOWN.into(),
            "words" => words.count().to_string(),
            "firstword" => words.next().unwrap_or_default().into(),
            "lastword" => words.last().unwrap_or_default().into(),
            "dir" => self.map_words(text, |it| match name_start(it) {
                0 => Some("./".into()),
                at => Some(it[..at].into()),
            }),
            "notdir" => self.map_words(text, |it| Some(it[name_start(it)..].into())),
            "suffix" => self.map_words(text, |it| Some(it[dot(it)?..].into())),
            "basename" => self.map_words(text, |it| Some(it[..dot(it).unwrap_or(it.len())].into())),
            "wildcard" if text.contains(UNKNOWN) => UNKNOWN.into(),
            "wildcard" => {
                Vec::from_iter(words.flat_map(|it| self.world.glob(self.folder, it))).join(" ")
            }
            "abspath" | "realpath" => self.map_words(text, |it| {
                Some(without_dots(&self.folder.join(it)).display().to_string())
            }),
            "shell" => self.shell(text).unwrap_or(UNKNOWN.into()),
            "value" => self.find(text.trim()).map(|it| it.value.clone()).unwrap_or_default(),
            "origin" => String::from(match self.find(text.trim()).map(|it| it.origin) {
                None => "undefined",
                Some(Origin::Default) => "default",
                Some(Origin::Environment) => "environment",
                Some(Origin::File) => "file",
                Some(Origin::CommandLine) => "command line",
                Some(Origin::Override) => "override",
            }),
            _ => {
                self.evaluated.push(text.to_owned());
                String::new()
            }
        }
    }

    fn of_two(&self, name: &str, first: &str, text: &str) -> String {
        let is_listed = |word: &str| {
            self.world.spend(first.len() / 16)
                && first.split_whitespace().any(|it| stem(it, word).is_some())
        };
        match name {
            "findstring" if text.contains(first) => first.into(),
            "findstring" | "filter" if first.contains(UNKNOWN) => UNKNOWN.into(),
            "findstring" => UNKNOWN.repeat(text.contains(UNKNOWN).into()),
            "filter" => self.map_words(text, |it| match is_listed(it) {
                true => Some(it.into()),
                false => it.contains(UNKNOWN).then(|| UNKNOWN.into()),
            }),
            "filter-out" => self.map_words(text, |it| (!is_listed(it)).then(|| it.into())),
            "word" => self.of_three("wordlist", first, first, text),
            "addprefix" => self.map_words(text, |it| Some(format!("{}{it}", first.trim()))),
            _ => self.map_words(text, |it| Some(format!("{it}{}", first.trim()))),
        }
    }

    fn of_three(&self, name: &str, from: &str, to: &str, text: &str) -> String {
        match (name, from.trim().parse::<usize>(), to.trim().parse::<usize>()) {
            ("patsubst", ..) => self.replace_words(from.trim(), to.trim(), text),
            ("subst", ..) if from.is_empty() => format!("{text}{to}"),
            ("subst", ..) if self.world.spend(text.matches(from).count() * to.len()) => {
                text.replace(from, to)
            }
            ("wordlist", Ok(first), Ok(last)) if text.trim() != UNKNOWN => {
                Vec::from_iter(text.split_whitespace().take(last).skip(first.saturating_sub(1)))
                    .join(" ")
            }
            _ => UNKNOWN.into(),
        }
    }

    /// What a command would print, for those that only name the system or list or show files.
    fn shell(&self, command: &str) -> Option<String> {
        let command = command.replace("2>/dev/null", "").replace("| sort", "");
        let words =
            shlex::split(&command).filter(|_| !command.contains(['|', '&', ';', '`', '$', '>']))?;
        let glob = |pattern: &str| self.world.glob(self.folder, pattern);
        let found = match Vec::from_iter(words.iter().map(String::as_str))[..] {
            ["uname"] | ["uname", "-s"] if cfg!(target_os = "linux") => vec!["Linux".into()],
            ["uname", "-m"] => vec![std::env::consts::ARCH.into()],
            ["pwd"] => vec![self.folder.display().to_string()],
            ["echo", ..] => words[1..].to_vec(),
            ["cat", name] => {
                let file = self.world.tree.read(&self.folder.join(name))?;
                vec![String::from_utf8_lossy(file.bytes()).trim().replace(['\r', '\n'], " ")]
            }
            ["ls", ref patterns @ ..] => patterns.iter().flat_map(|it| glob(it)).collect(),
            ["find", ref rest @ ..] => {
                let folders = rest.iter().take_while(|it| !it.starts_with(['-', '(', '!']));
                let is_wanted =
                    |it: &&[&str]| it[1].ends_with("name") && !["!", "-not"].contains(&it[0]);
                let names = Vec::from_iter(rest.windows(3).filter(is_wanted).map(|it| it[2]));
                let places = folders.flat_map(|folder| {
                    let folder = folder.trim_end_matches('/');
                    (0..DEEPEST_FIND).map(move |depth| format!("{folder}/{}", "*/".repeat(depth)))
                });
                names.first()?;
                let patterns =
                    places.flat_map(|place| names.iter().map(move |it| format!("{place}{it}")));
                patterns.flat_map(|it| glob(&it)).collect()
            }
            _ => return None,
        };
        Some(found.join(" "))
    }
}
