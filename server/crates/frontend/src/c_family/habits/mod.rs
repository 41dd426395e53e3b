//! States a file's [`Habits`] from its tokens, so that they hold for code that is not lowered too.

mod errno;
mod failure;
mod forks;
mod tokens;

use std::sync::LazyLock;

use looplens_ir::{ErrnoSource, Fork, Habit, Habits, Name, ThreadState, ThreadStateUse, Unit};
use looplens_source::Span;
use looplens_source::c_text::{self, Token};
use rustc_hash::FxHashMap;

use self::tokens::{Tokens, bracket_length, callee, is_literal, is_not_the_librarys};
use super::models::lists;
use super::models::thread_state::{
    self, ASSEMBLY_SIGNS, LONG_JUMPS, SETS_SIGNAL_HANDLER, SIGNAL_JUMP, SIGNS,
};
use super::text::ParsedText;

/// Adds the habits of a lowered file, and what its functions use of their thread's state.
pub fn record(text: &ParsedText, unit: &mut Unit) {
    // A token that was taken out of the text is empty.
    let kept = text.tokens(Span::new(0, text.bytes.len())).filter(|(_, it)| !it.is_empty());
    let (spans, tokens): (Vec<Span>, Vec<&[u8]>) = kept.unzip();
    let forks = forks::find(&tokens).into_iter().map(|it| Fork {
        function: called(tokens[it.call]),
        site: text.site(spans[it.call]),
        child_ends: it.child_ends.map(|last| text.site(spans[last]).line),
    });
    let errno_flows = errno::flows(&tokens::functions(&tokens));
    unit.habits = Habits { signs: signs(&tokens), forks: forks.collect(), errno_flows };
    for call in &unit.models {
        let Some(caller) = call.caller.or(unit.initializer) else { continue };
        let states = [ThreadState::Errno, ThreadState::Locale].into_iter();
        let uses = states.filter(|state| thread_state::uses(&call.model, *state)).map(|state| {
            ThreadStateUse {
                state,
                function: format!("{}()", call.written).into(),
                site: call.site,
            }
        });
        unit.functions[caller.0 as usize].thread_state.extend(uses);
    }
}

/// The habits of a file as it is saved. Each macro that it defines counts as a function.
pub fn habits_of_text(text: &[u8]) -> Habits {
    let (mut tokens, mut macros) = (Vec::new(), Vec::new());
    for (kind, span) in c_text::tokens(text) {
        let token = &text[span.range()];
        if kind != Token::Directive {
            tokens.push(token);
        } else if let Some(rest) = token[1..].trim_ascii_start().strip_prefix(b"define") {
            macros.push(macro_tokens(rest));
        }
    }
    let mut functions = Vec::from_iter(macros.iter().filter_map(|definition| {
        let name = definition.first().and_then(|_| callee(definition, 0))?;
        Some((name, &definition[1 + bracket_length(&definition[1..])..]))
    }));
    let defined = functions.len();
    functions.extend(tokens::functions(&tokens));
    let mut errno_flows = errno::flows(&functions);
    // A macro runs only where it is named, so none is without a caller.
    for flow in &mut errno_flows[..defined] {
        flow.calls.push((flow.function.clone(), ErrnoSource::Own));
    }
    for definition in &macros {
        tokens.extend([&b";"[..]].iter().chain(definition.iter().skip(1)));
    }
    let fork = forks::find(&tokens).first().map(|it| (Habit::Forks, called(tokens[it.call])));
    let signs = signs(&tokens).into_iter().chain(fork).collect();
    Habits { signs, forks: Vec::new(), errno_flows }
}

/// Within a macro, a `#` is an operator and opens no directive.
fn macro_tokens(mut text: &[u8]) -> Vec<&[u8]> {
    let mut tokens = Vec::new();
    while let Some((kind, span)) = c_text::tokens(text).next() {
        let is_operator = kind == Token::Directive;
        tokens.extend((!is_operator).then(|| &text[span.range()]));
        text = &text[if is_operator { span.start + 1 } else { span.end }..];
    }
    tokens
}

fn called(name: &[u8]) -> Name {
    format!("{}()", String::from_utf8_lossy(name)).into()
}

/// The first sign of each habit that a word alone shows.
fn signs(tokens: &Tokens) -> Vec<(Habit, Name)> {
    static WORDS: LazyLock<FxHashMap<&[u8], Vec<Habit>>> = LazyLock::new(|| {
        let mut words = FxHashMap::<_, Vec<_>>::default();
        for (habit, list) in SIGNS {
            list.split(' ').for_each(|it| words.entry(it.as_bytes()).or_default().push(*habit));
        }
        words
    });
    let mut signs = Vec::from_iter(jump_from_signal(tokens).map(|it| (Habit::SteersSignals, it)));
    for (at, token) in tokens.iter().enumerate() {
        let named = WORDS.get(token).into_iter().flatten().map(|habit| (*habit, called(token)));
        let is_assembly = matches!(*token, b"asm" | b"__asm" | b"__asm__");
        let assembled = if is_assembly { assembly_signs(&tokens[at..]) } else { Vec::new() };
        for (habit, sign) in named.chain(assembled) {
            if signs.iter().all(|(known, _)| *known != habit) {
                signs.push((habit, sign));
            }
        }
    }
    signs
}

fn assembly_signs(tokens: &Tokens) -> Vec<(Habit, Name)> {
    let texts = tokens.iter().take_while(|it| **it != b";").filter(|it| is_literal(it));
    let text = String::from_iter(texts.map(|it| String::from_utf8_lossy(it).to_lowercase()));
    let text = text.replace("\\n", " ").replace("\\t", " ");
    let sign = |(habit, list): &(Habit, &str)| {
        let word = text.split(|c: char| !c.is_ascii_alphanumeric()).find(|it| lists(list, it))?;
        Some((*habit, word.into()))
    };
    ASSEMBLY_SIGNS.iter().filter_map(sign).collect()
}

fn jump_from_signal(tokens: &Tokens) -> Option<Name> {
    let find = |list| {
        let is_call = |at: &usize| {
            callee(tokens, *at).is_some_and(|it| lists(list, it))
                && !is_not_the_librarys(tokens, *at)
        };
        (0..tokens.len()).find(is_call).map(|at| called(tokens[at]))
    };
    tokens.iter().any(|it| it.ends_with(b"longjmp")).then_some(())?;
    find(SIGNAL_JUMP).or_else(|| find(LONG_JUMPS).filter(|_| find(SETS_SIGNAL_HANDLER).is_some()))
}

#[cfg(test)]
mod tests {
    use looplens_source::Language;

    use super::*;
    use crate::c_family::lower_text;

    #[test]
    fn a_macro_is_read_past_its_operators() {
        let habits = habits_of_text(b"#define SHOW(x) printf(#x \" %s\", strerror(errno))");
        assert_eq!(habits.errno_flows[0].reads, ErrnoSource::Caller);
    }

    #[test]
    fn an_attribute_hides_no_sign() {
        let text = "__attribute__((cold)) void f(void) {
            int mode __attribute__((unused)) = fesetround(0);
        }";
        let habits = lower_text(Language::C, text).habits;
        assert_eq!(habits.signs, [(Habit::SetsFloatMode, "fesetround()".into())]);
    }

    #[test]
    fn a_sign_is_found_after_any_tokens() {
        let words = "( ) { } ; : , = ! 0 x if else for do while switch case goto return catch \
            fork() errno fopen( perror( _exit( \"%m\" \n#define \n";
        let (words, mut seed) = (Vec::from_iter(words.split(' ')), 1_usize);
        for _ in 0..3000 {
            let mut next = |_| {
                seed = (seed * 75 + 74) % 65_537;
                words[seed % words.len()]
            };
            let text = Vec::from_iter((0..21).map(&mut next)).join(" ") + "\n uselocale(0)";
            assert!(
                habits_of_text(text.as_bytes()).sign(Habit::SetsThreadLocale).is_some(),
                "{text}"
            );
        }
    }
}
