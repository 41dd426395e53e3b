//! What the tokens tell of text that the compiler has skipped, which may not even parse.

use crate::c_family::models::lists;
use crate::c_family::variations::{Word, essence, is_name};

const KEYWORDS: &str = "auto bool char class const double enum float int long namespace short \
    signed sizeof static struct template typedef typename union unsigned using void volatile \
    _Bool _Complex public private protected friend virtual if for while switch";
/// A name after one of these is used, and not declared.
const USING_KEYWORDS: &str = "return else goto case delete throw do new sizeof co_return";
/// These change no variable, and keep no pointer.
const HARMLESS_CALLS: &str = "printf fprintf puts fputs putchar fputc fflush perror if sizeof \
    exit abort size c_str __assert_fail omp_get_thread_num omp_get_num_threads omp_get_max_threads";
const CHANGING: &str = "= ++ -- += -= *= /= %= &= |= ^= <<= >>= >> & @";

/// Its braces match.
pub fn is_balanced<'w>(words: impl IntoIterator<Item = &'w str>) -> bool {
    let mut depth = 0;
    for word in words {
        depth += i32::from(word == "{") - i32::from(word == "}");
        if depth < 0 {
            break;
        }
    }
    depth == 0
}

/// It is a list of statements or of declarations.
pub fn is_whole(text: &[Word]) -> bool {
    let words = essence(text);
    let ends_in_access = matches!(words[..], [.., "public" | "private" | "protected", ":"]);
    ends_in_access || words.last().is_none_or(|last| matches!(*last, ";" | "}"))
}

/// It does no more than print, and perhaps end the program.
pub fn only_prints(text: &[Word]) -> bool {
    let is_call = |pair: &[Word]| {
        &*pair[1] == "("
            && (is_name(&pair[0]) || lists(") ]", &pair[0]))
            && !lists(HARMLESS_CALLS, &pair[0])
    };
    let is_cast = |run: &[Word]| run.len() == 4 && &*run[0] == "(" && lists(KEYWORDS, &run[1]);
    let calls = (0..text.len().saturating_sub(1)).filter(|at| is_call(&text[*at..at + 2]));
    !text.iter().any(|word| lists(CHANGING, word))
        && calls
            .into_iter()
            .all(|at| &*text[at] == "while" || is_cast(&text[at.saturating_sub(2)..at + 2]))
}

pub fn has(text: &[Word], run: &[&str]) -> bool {
    text.windows(run.len()).any(|words| words.iter().map(|it| &**it).eq(run.iter().copied()))
}

/// Cuts a list of declarations after each semicolon and each function's body.
pub fn declarations(text: &[Word]) -> impl Iterator<Item = &[Word]> {
    let (mut depth, mut previous, mut is_body) = (0, "", false);
    let mut ends = Vec::new();
    for (at, word) in text.iter().map(|word| &**word).enumerate() {
        is_body = if word == "{" && depth == 0 { previous == ")" } else { is_body };
        depth += i32::from(matches!(word, "{" | "(")) - i32::from(matches!(word, "}" | ")"));
        ends.extend((depth == 0 && (word == ";" || word == "}" && is_body)).then_some(at + 1));
        previous = word;
    }
    let mut start = 0;
    ends.into_iter()
        .chain([text.len()])
        .map(move |end| &text[std::mem::replace(&mut start, end)..end])
}

/// What surrounds a token.
#[derive(Clone, Copy, PartialEq)]
enum Bracket {
    /// Names that are declared in it are seen outside: a namespace, or the `(*f)` of a pointer.
    Open,
    Enumeration,
    Closed,
}

/// The names that it declares for the code that follows it. In doubt, a name counts.
pub fn declared(text: &[Word]) -> Vec<Word> {
    let words = essence(text);
    let (mut names, mut brackets) = (Vec::new(), Vec::new());
    let (mut start, mut is_value) = (0, false);
    for (at, word) in words.iter().copied().enumerate() {
        let (head, next) = (&words[start..at], words.get(at + 1).copied().unwrap_or(";"));
        let is_seen = !brackets.contains(&Bracket::Closed);
        match word {
            "{" if head.contains(&"enum") => brackets.push(Bracket::Enumeration),
            "{" if head.contains(&"namespace")
                || head.is_empty() && has(text, &["\"C\"", "{"]) && is_seen =>
            {
                brackets.push(Bracket::Open);
                start = at + 1;
            }
            "(" if matches!(next, "*" | "&") && words.get(at + 3) == Some(&")") => {
                brackets.push(Bracket::Open)
            }
            "{" | "(" | "[" => brackets.push(Bracket::Closed),
            "}" | ")" | "]" => {
                brackets.pop();
                let is_type =
                    ["struct", "class", "union", "enum"].iter().any(|it| head.contains(it));
                if word == "}"
                    && !brackets.contains(&Bracket::Closed)
                    && (!is_type || next == "template")
                    && next != ","
                {
                    (start, is_value) = (at + 1, false);
                }
            }
            _ if !is_seen => {}
            ";" => (start, is_value) = (at + 1, false),
            "=" | "<<" => is_value = true,
            "," => is_value = false,
            "operator" => names.extend(operand_types(&words[at..])),
            _ if is_value || !is_name(word) || lists(KEYWORDS, word) => {}
            _ if brackets.last() == Some(&Bracket::Enumeration) || is_declared(head, next) => {
                names.push(word)
            }
            _ => {}
        }
    }
    names.into_iter().map(Word::from).collect()
}

/// A name between these is that of a declaration.
fn is_declared(head: &[&str], next: &str) -> bool {
    let mut before =
        head.iter().rev().copied().skip_while(|it| matches!(*it, "*" | "&" | "&&" | "("));
    let is_tag = head.last().is_some_and(|it| lists("struct class union", it));
    let follows_type = match before.next() {
        Some("::") => before.next() != Some("std") && head.len() > 2,
        Some(word) => matches!(word, "," | "}" | ">" | ">>" | "@") || is_name(word),
        None => false,
    };
    let is_named_only = is_tag && next == ";" || head.last() == Some(&"namespace") && next != "=";
    follows_type
        && !is_named_only
        && !head
            .first()
            .is_some_and(|first| lists(USING_KEYWORDS, first) || lists("if for while", first))
        && (lists("; , = [ ( ) { :", next) || next == "<" && is_tag)
}

/// An operator is used without its name, so the types that it takes stand for it. One that prints
/// is no rival to any other.
fn operand_types<'w>(words: &[&'w str]) -> Vec<&'w str> {
    let signature = words.split(|it| matches!(*it, "{" | ";")).next().unwrap_or_default();
    let is_type = |pair: &&[&str]| {
        is_name(pair[0])
            && !lists(KEYWORDS, pair[0])
            && (is_name(pair[1]) || lists("& && * <", pair[1]))
    };
    let types = signature.windows(2).skip(1).filter(is_type).map(|pair| pair[0]);
    types.filter(|_| !signature.contains(&"ostream")).collect()
}
