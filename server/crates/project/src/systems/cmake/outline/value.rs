//! Values of which only a part is known. Two control characters stand for what is not.
//!
//! With `?` for [`MAYBE`], a list that one branch has added `b.c` to is `a.c;?b.c`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use looplens_source::without_dots;

/// The word that it is in may be absent. Alone, it is what a variable holds that nothing has set.
pub const MAYBE: char = '\u{1}';
/// Around a number, it stands for text that could be anything.
pub const UNKNOWN: char = '\u{2}';

pub fn is_sure(value: &str) -> bool {
    !value.contains([MAYBE, UNKNOWN])
}

/// The value if all that may be there is.
pub fn plain(value: &str) -> String {
    value.replace(MAYBE, "")
}

pub fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(';').filter(|item| !item.is_empty())
}

/// The items, with a string of flags taken apart too.
pub fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split([';', ' ']).filter(|word| !word.is_empty())
}

/// Among its flags is one that rules out shared libraries.
pub fn has_static_flag(flags: &str) -> bool {
    let mut words = flags.split(|sign: char| sign.is_whitespace() || ";:,>\"".contains(sign));
    words.any(|word| ["-static", "--static", "-static-pie"].contains(&word))
}

pub fn doubted(value: &str) -> String {
    doubted_unless(value, |_| false)
}

fn doubted_unless(value: &str, is_kept: impl Fn(&str) -> bool) -> String {
    let mut result = String::new();
    for part in value.split_inclusive([';', ' ']) {
        let word = part.trim_end_matches([';', ' ']);
        result.extend(
            (!word.is_empty() && !word.starts_with(MAYBE) && !is_kept(word)).then_some(MAYBE),
        );
        result += part;
    }
    result
}

/// A value that is one of the two.
pub fn either(one: &str, other: &str) -> String {
    if one == other {
        return one.to_owned();
    }
    let is_break = |rest: &[u8]| matches!(rest, [] | [b';', ..] | [b' ', b'-' | b' ' | 1 | 2, ..]);
    let common = one.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let is_cut =
        |at: &usize| is_break(&one.as_bytes()[*at..]) && is_break(&other.as_bytes()[*at..]);
    let cut = (0..=common).rfind(is_cut).unwrap_or(0);
    let rest = |own: &str, other: &str| {
        let others = BTreeSet::from_iter(words(&other[cut..]));
        doubted_unless(&own[cut..], |word| others.contains(word))
    };
    let (first, second) = (rest(one, other), rest(other, one));
    // Strings of flags are taken apart, or one that both have would double at each branch.
    let apart =
        |list: &str| list.replace(" -", ";-").replace(&format!(" {MAYBE}-"), &format!(";{MAYBE}-"));
    let (known, second) = (apart(&first), apart(&second));
    let known = BTreeSet::from_iter(items(&known));
    let more = Vec::from_iter(items(&second).filter(|item| !known.contains(item)));
    let result = [&[&*format!("{}{first}", &one[..cut])], &more[..]].concat().join(";");
    if is_sure(&result) { format!("{result};{MAYBE}") } else { result }
}

/// How well an item of a list of sources fits a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    No,
    /// What is unknown of it could be the rest of the path.
    Possible,
    Named,
}

/// The path that an item names, if it counts from `folder`.
pub fn path_in(folder: &Path, item: &str) -> PathBuf {
    without_dots(&folder.join(plain(item)))
}

/// The item may be a generator expression that has the file in it.
pub fn fit(item: &str, folder: &Path, file: &Path) -> Fit {
    let is_expression = item.contains("$<");
    let fit_of = |part: &str| {
        let tail = part.rsplit([MAYBE, UNKNOWN]).next().unwrap_or(part);
        let is_open = part.contains(UNKNOWN) || tail.starts_with('/') && !is_sure(part);
        if Path::new(&plain(part)).file_name() == file.file_name() && path_in(folder, part) == file
        {
            Fit::Named
        } else if is_open
            && file.to_string_lossy().ends_with(tail.rsplit("/..").next().unwrap_or(tail))
        {
            Fit::Possible
        } else {
            Fit::No
        }
    };
    item.split(|sign| is_expression && ":,>".contains(sign)).map(fit_of).max().unwrap_or(Fit::No)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_both_branches_have_stays_sure() {
        let merged = |one, other| either(one, other).replace(MAYBE, "?");
        assert_eq!(merged("a.c", "a.c;b.c"), "a.c;?b.c");
        assert_eq!(merged("-g -O2 -fopenmp", "-g -fopenmp"), "-g ?-O2 -fopenmp");
        assert_eq!(merged("/my files/a.c", "/my files/b.c"), "/my ?files/a.c;/my ?files/b.c");
        assert_eq!(merged("ON", "OFF"), "?ON;?OFF");
    }
}
