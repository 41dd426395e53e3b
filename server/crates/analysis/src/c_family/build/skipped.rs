//! Finds OpenMP in text that an `#if` may choose differently in the real build.

use looplens_source::c_text::{Token, tokens};
use rustc_hash::FxHashSet;

use super::ways::OPENMP_MACRO;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct UnsettledOpenMp {
    pub has_pragma: bool,
    pub tests_macro: bool,
}

impl UnsettledOpenMp {
    /// `texts` are a unit's files. `might_set` tells which macros the build might define.
    pub fn of(texts: &[&[u8]], might_set: impl Fn(&str) -> bool) -> Self {
        let (mut found, mut derived) = (Self::default(), FxHashSet::default());
        // A macro that one file defines under such an `#if` may be tested in an earlier one.
        for text in texts.iter().chain(texts) {
            let mut open: Vec<bool> = Vec::new();
            for (token, span) in tokens(text) {
                let spelling = String::from_utf8_lossy(&text[span.range()]);
                let parts = spelling.split(|it: char| !it.is_alphanumeric() && it != '_');
                let words = Vec::from_iter(parts.filter(|it| !it.is_empty()));
                if token == Token::Directive {
                    let is_unsettled = |name: &&str| {
                        let is_name = !name.starts_with(|it: char| it.is_ascii_digit());
                        is_name
                            && !["defined", OPENMP_MACRO].contains(name)
                            && (might_set(name) || derived.contains(*name))
                    };
                    match &words[..] {
                        ["if" | "ifdef" | "ifndef", names @ ..] => {
                            open.push(names.iter().any(is_unsettled))
                        }
                        ["elif" | "elifdef" | "elifndef", names @ ..] => open
                            .last_mut()
                            .into_iter()
                            .for_each(|it| *it |= names.iter().any(is_unsettled)),
                        ["endif", ..] => drop(open.pop()),
                        ["define" | "undef", name, ..] if open.contains(&true) => {
                            derived.insert((*name).to_owned());
                        }
                        _ => {}
                    }
                }
                if token != Token::Literal && open.contains(&true) {
                    found.has_pragma |=
                        words.starts_with(&["pragma", "omp"]) || words.contains(&"_Pragma");
                    found.tests_macro |= words.contains(&OPENMP_MACRO);
                }
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> (bool, bool) {
        let found = UnsettledOpenMp::of(&[text.as_bytes()], |name| name == "FAST");
        (found.has_pragma, found.tests_macro)
    }

    #[test]
    fn only_what_hangs_on_a_macro_of_the_build_counts() {
        assert_eq!(found("#ifdef FAST\n#pragma omp parallel\n#endif\n"), (true, false));
        assert_eq!(
            found("#if FAST\n#define P\n#endif\n#ifdef P\n#pragma omp for\n#endif\n"),
            (true, false)
        );
        assert_eq!(found("#if defined(_OPENMP) && FAST\nint x;\n#endif\n"), (false, true));
        assert_eq!(
            found("#if FAST\n#endif\n#ifdef _OPENMP\n#pragma omp for\n#endif\n"),
            (false, false)
        );
    }
}
