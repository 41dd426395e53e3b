//! The simple commands of a recipe's line, each with the folder in which it runs.
//!
//! `for d in a b; do (cd $d && make); done` gives `make` in `a`, and `make` in `b`. Both branches of an
//! `if` count.

use std::path::{Path, PathBuf};

use looplens_source::without_dots;

use super::world::{UNKNOWN, World};
use crate::systems::make::syntax::closing;

const BEFORE_A_COMMAND: &str = "do then else elif if ! { time exec env nice";
const DEEPEST_LOOP: usize = 3;

pub struct ShellCommand {
    pub folder: PathBuf,
    pub environment: Vec<(String, String)>,
    pub words: Vec<String>,
}

struct Shell<'a> {
    world: &'a World<'a>,
    /// One for each subshell.
    folders: Vec<PathBuf>,
    variables: Vec<(String, String)>,
    found: Vec<ShellCommand>,
}

pub fn commands(world: &World, folder: &Path, line: &str) -> Vec<ShellCommand> {
    let folders = vec![folder.to_owned()];
    let mut shell = Shell { world, folders, variables: Vec::new(), found: Vec::new() };
    shell.run(&split(line.trim_start_matches(['@', '-', '+', ' ', '\t', '\u{1}'])));
    shell.found
}

impl Shell<'_> {
    fn run(&mut self, mut commands: &[Vec<String>]) {
        while let [words, rest @ ..] = commands {
            commands = rest;
            let folder = self.folders[self.folders.len() - 1].clone();
            let words = Vec::from_iter(words.iter().flat_map(|it| self.expand(it, &folder)));
            if !self.world.spend(16 * words.len()) {
                return;
            }
            let settings =
                words.iter().map_while(|it| it.split_once('=').filter(|_| !it.starts_with('-')));
            let environment =
                Vec::from_iter(settings.map(|(name, it)| (name.to_owned(), it.to_owned())));
            match &words[environment.len()..] {
                [] => {}
                [only] if only == "(" => self.folders.push(folder),
                [only] if only == ")" => self.folders.truncate(1.max(self.folders.len() - 1)),
                [first, to] if first == "cd" => {
                    self.folders.pop();
                    self.folders.push(without_dots(&folder.join(to)));
                }
                [first, name, _, values @ ..] if first == "for" => {
                    commands = self.repeat(name, values, rest)
                }
                words => {
                    self.found.push(ShellCommand { folder, environment, words: words.to_vec() })
                }
            }
        }
    }

    /// Runs a loop's body, and returns what follows it.
    fn repeat<'c>(
        &mut self,
        name: &str,
        values: &[String],
        commands: &'c [Vec<String>],
    ) -> &'c [Vec<String>] {
        let mut depth = 1;
        let is_end = |words: &Vec<String>| {
            depth +=
                i32::from(["for", "while"].contains(&&*words[0])) - i32::from(words[0] == "done");
            depth == 0
        };
        let (body, rest) =
            commands.split_at(commands.iter().position(is_end).unwrap_or(commands.len()));
        for value in
            values.iter().take(if self.variables.len() < DEEPEST_LOOP { usize::MAX } else { 0 })
        {
            self.variables.push((name.to_owned(), value.clone()));
            self.run(body);
            self.variables.pop();
        }
        rest
    }

    fn expand(&self, word: &str, folder: &Path) -> Vec<String> {
        let word = self.variables.iter().rev().fold(word.to_owned(), |word, (name, value)| {
            word.replace(&format!("${{{name}}}"), value).replace(&format!("${name}"), value)
        });
        let is_pattern = word.contains('*') && !word.starts_with('-');
        let found = if is_pattern { self.world.glob(folder, &word) } else { Vec::new() };
        if found.is_empty() { vec![word] } else { found }
    }
}

/// The words of each command, without redirections. A round bracket is a command of its own.
fn split(line: &str) -> Vec<Vec<String>> {
    let (mut commands, mut word, mut quote) = (vec![Vec::new()], String::new(), None);
    let (mut rest, mut is_redirection) = (line.chars(), false);
    loop {
        let next = rest.next();
        match (next.unwrap_or(';'), quote.filter(|_| next.is_some())) {
            (c, Some(open)) if c == open => quote = None,
            (c, Some('\'')) => word.push(c),
            ('\\', _) => word.extend(rest.next()),
            (c @ ('`' | '$'), _) if c == '`' || rest.as_str().starts_with('(') => {
                let text = rest.as_str();
                let end = if c == '`' {
                    text.find('`').unwrap_or(text.len())
                } else {
                    closing(text.as_bytes())
                };
                rest = text.get(end + 1..).unwrap_or_default().chars();
                word += UNKNOWN;
            }
            (c, Some(_)) => word.push(c),
            (c @ ('"' | '\''), None) => quote = Some(c),
            ('#', None) if word.is_empty() => rest = "".chars(),
            ('&', None) if is_redirection && word.is_empty() => {}
            (c @ (' ' | '\t' | ';' | '&' | '|' | '(' | ')' | '<' | '>'), None) => {
                let (words, word) = (commands.len() - 1, std::mem::take(&mut word));
                let is_keyword =
                    commands[words].is_empty() && BEFORE_A_COMMAND.split(' ').any(|it| it == word);
                let is_descriptor = c == '>' && word == "2";
                if !word.is_empty()
                    && !std::mem::take(&mut is_redirection)
                    && !is_keyword
                    && !is_descriptor
                {
                    commands[words].push(word);
                }
                match c {
                    '<' | '>' => is_redirection = true,
                    '(' | ')' => commands.extend([vec![c.into()], Vec::new()]),
                    ';' | '&' | '|' => commands.push(Vec::new()),
                    _ => {}
                }
            }
            (c, None) => word.push(c),
        }
        if next.is_none() {
            commands.retain(|words| !words.is_empty());
            return commands;
        }
    }
}
