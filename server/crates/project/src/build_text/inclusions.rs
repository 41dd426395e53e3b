//! Finds the files that an `include` may mean, where its names are computed.
//!
//! A variable stands for any text. So `include $(TOP)/arch/$(ARCH).gnu` has the pattern
//! `*/arch/*.gnu`, and means each listed file that fits it.

use std::path::{Path, PathBuf};

use looplens_source::without_dots;

const DEEPEST: usize = 4;
const MOST_PATTERNS: usize = 64;
/// The extensions of the lists of headers that compilers write.
const HEADER_LISTS: [&str; 4] = ["d", "P", "Po", "Plo"];

/// What it means if no file fits.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum IfAbsent {
    Nothing,
    /// The user may supply one.
    Optional,
    /// It lies outside the project, or is yet to be made.
    Needed,
}

pub(super) struct Inclusion {
    pub pattern: String,
    pub if_absent: IfAbsent,
}

impl Inclusion {
    /// `names` follow the keyword. `all` are the statements of the file.
    pub fn all_in(names: &str, if_absent: IfAbsent, all: &[String]) -> Vec<Self> {
        let mut found = Vec::new();
        let mut open = Vec::from_iter(pieces(names).into_iter().map(|it| (it, if_absent, 0)));
        while let Some((word, mut if_absent, depth)) = open.pop() {
            let mut extensions = word.split('.').skip(1).map(|it| it.split([')', '}', ',']).next());
            if extensions.any(|it| it.is_some_and(|it| HEADER_LISTS.contains(&it))) {
                continue;
            }
            let name = word.rsplit('/').next().unwrap_or(word);
            if name.to_lowercase().contains("dep") || word.starts_with("$(wildcard ") {
                if_absent = IfAbsent::Nothing;
            }
            let pattern = starred(word);
            let is_open = pattern == "*" && depth < DEEPEST && found.len() < MOST_PATTERNS;
            match is_open.then(|| meanings(word, all)).filter(|it| !it.is_empty()) {
                Some(words) => open.extend(words.into_iter().map(|it| (it, if_absent, depth + 1))),
                None => found.push(Self { pattern, if_absent }),
            }
        }
        found
    }

    /// Make counts a path from where it is run, which need not be the text's `folder`. The listing
    /// has no hidden file, and nothing outside the project.
    pub fn files(
        &self,
        folder: &Path,
        listing: &[PathBuf],
        is_readable: impl Fn(&Path) -> bool,
    ) -> Vec<PathBuf> {
        let plain = without_dots(&folder.join(&self.pattern));
        if !self.pattern.contains('*') && is_readable(&plain) {
            return vec![plain];
        }
        let parts = self.pattern.split('/').skip_while(|it| ["", "*", ".", ".."].contains(it));
        let end = Vec::from_iter(parts).join("/");
        let (false, Ok(pattern)) = (end.is_empty(), glob::Pattern::new(&format!("*/{end}"))) else {
            return Vec::new();
        };
        let mut found =
            Vec::from_iter(listing.iter().filter(|it| pattern.matches_path(it)).cloned());
        if self.pattern.starts_with("*/") && !end.contains('*') {
            let steps = self.pattern.trim_start_matches("*/");
            let near = folder.ancestors().map(|it| without_dots(&it.join(steps)));
            found.extend(near.take(DEEPEST).find(|it| is_readable(it)));
        } else if found.iter().any(|it| it.starts_with(folder)) && !self.pattern.contains("..") {
            found.retain(|it| self.pattern.starts_with('*') || it.starts_with(folder));
        }
        found.retain(|it| is_readable(it));
        found
    }
}

/// What a word that is one variable or one call may stand for.
fn meanings<'t>(word: &'t str, all: &'t [String]) -> Vec<&'t str> {
    let Some(inner) = word.strip_prefix("$(").or(word.strip_prefix("${")) else {
        return Vec::new();
    };
    let inner = inner.strip_suffix([')', '}']).unwrap_or(inner);
    if let Some((function, arguments)) = inner.split_once(' ') {
        let mut words = pieces(arguments);
        if function != "wildcard" && words.iter().any(|it| it.contains(['.', '/'])) {
            words.retain(|it| it.contains(['.', '/']));
        }
        return if function == "shell" { Vec::new() } else { words };
    }
    let value = |statement: &'t String| {
        let rest = statement.trim_start().trim_start_matches("export ").strip_prefix(inner)?;
        rest.trim_start().trim_start_matches([':', '?', '+']).strip_prefix('=')
    };
    all.iter().filter_map(value).flat_map(pieces).take(MOST_PATTERNS).collect()
}

/// Splits at the spaces and commas that are in no bracket.
fn pieces(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let parts = text.split(|letter: char| {
        depth += i32::from("({".contains(letter)) - i32::from(")}".contains(letter));
        depth <= 0 && (letter.is_whitespace() || letter == ',')
    });
    parts.filter(|it| !it.is_empty()).collect()
}

/// With one `*` for each stretch that is computed, and without quotation marks.
fn starred(word: &str) -> String {
    let (mut pattern, mut depth, mut is_in_name) = (String::new(), 0, false);
    for letter in word.chars().filter(|it| !"\"'".contains(*it)) {
        is_in_name = match letter {
            '$' => true,
            '@' => !is_in_name,
            _ => is_in_name && (letter.is_alphanumeric() || letter == '_'),
        };
        depth += i32::from("({".contains(letter));
        if depth <= 0 && !is_in_name && !"*%@".contains(letter) {
            pattern.push(letter);
        } else if !pattern.ends_with('*') {
            pattern.push('*');
        }
        depth -= i32::from(")}".contains(letter));
    }
    pattern
}
