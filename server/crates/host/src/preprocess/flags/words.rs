//! Splits commands and response files into words, as a shell, gcc or Windows would.

use std::fs;
use std::path::Path;

use super::Reader;
use super::compiler::is_for_windows;

/// For all the response files of one command. They also end a file that names itself.
const MAX_FILES: usize = 64;
const MAX_BYTES: usize = 4 << 20;

/// The words of a compile database's `command`. `None` if it leaves a quotation open.
pub fn split_command(command: &str) -> Option<Vec<String>> {
    let words = split_for_windows(command);
    // A command for cl may have been written for a shell, as when clang-cl runs on Linux.
    let is_for_shell = words.iter().any(|word| word.starts_with('\''));
    if is_for_windows(&words) && !is_for_shell { Some(words) } else { shlex::split(command) }
}

impl Reader<'_> {
    /// The words, with each `@file` replaced by those in the file.
    pub(super) fn with_response_files(&mut self, words: &[String], is_msvc: bool) -> Vec<String> {
        let mut pending = Vec::from_iter(words.iter().rev().cloned());
        let (mut all, mut files, mut bytes) = (Vec::new(), 0, 0);
        while let Some(word) = pending.pop() {
            let Some(name) = word.strip_prefix('@') else {
                all.push(word);
                continue;
            };
            let name = if is_msvc { name.replace('\\', "/") } else { name.to_owned() };
            let path = self.folder.join(name);
            files += 1;
            if files > MAX_FILES || bytes > MAX_BYTES {
                self.refuse("the response files are too many or too long".into());
            } else if let Some(content) = (self.read)(&path) {
                bytes += content.len();
                let split = if is_msvc { split_for_windows } else { split_for_gcc };
                pending.extend(split(&decoded(&content)).into_iter().rev());
            } else if !is_module_map(&path) {
                self.refuse(format!("the response file {} cannot be read", path.display()));
            }
        }
        all
    }
}

/// CMake names one in each command for C++20, and writes it during the build. It only says where
/// modules are.
fn is_module_map(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "modmap")
}

/// A pipe or a device could block, or never end.
pub(super) fn read_saved(path: &Path) -> Option<Vec<u8>> {
    let metadata = fs::metadata(path).ok()?;
    (metadata.is_file() && metadata.len() <= MAX_BYTES as u64).then(|| fs::read(path).ok())?
}

/// Microsoft's tools write UTF-16.
fn decoded(bytes: &[u8]) -> String {
    let wide = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&Vec::from_iter(bytes.as_chunks().0.iter().copied().map(unit)))
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] | rest @ [_, 0, ..] => wide(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    }
}

/// Unlike a shell, gcc knows no comments, and a backslash escapes within any quotation marks.
fn split_for_gcc(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => word.get_or_insert_default().extend(letters.next()),
            _ if quote == Some(letter) => quote = None,
            '"' | '\'' if quote.is_none() => {
                quote = Some(letter);
                word.get_or_insert_default();
            }
            _ if quote.is_none() && letter.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word);
    words
}

/// Backslashes are special only before a quotation mark: `a\\"b c"\"` is the one word `a\b c"`.
fn split_for_windows(text: &str) -> Vec<String> {
    let (mut words, mut word, mut is_quoted) = (Vec::new(), None::<String>, false);
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        if !is_quoted && letter.is_ascii_whitespace() {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match letter {
            '\\' => {
                let count = 1 + std::iter::from_fn(|| letters.next_if_eq(&'\\')).count();
                let is_special = letters.peek() == Some(&'"');
                word.push_str(&"\\".repeat(if is_special { count / 2 } else { count }));
                word.extend(letters.next_if(|_| is_special && count % 2 == 1));
            }
            '"' if is_quoted && letters.next_if_eq(&'"').is_some() => word.push('"'),
            '"' => is_quoted = !is_quoted,
            _ => word.push(letter),
        }
    }
    words.extend(word);
    words
}
