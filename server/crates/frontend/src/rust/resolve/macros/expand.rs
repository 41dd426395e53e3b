//! Expands a call of a `macro_rules!` macro to text, for the items that it defines.
//!
//! Take the rule `($($name:ident = $value:expr),*) => { $(const $name: u8 = $value;)* }` and the
//! call `m!(A = 1, B = 2 + 3)`:
//!
//! 1. [`pieces`] reads each side as tokens, fragments and repetitions.
//! 2. [`accept`] matches the left side, and captures `name = [A, B]` and `value = [1, (2 + 3)]`.
//! 3. [`transcribe`] writes the right side: `const A: u8 = 1; const B: u8 = (2 + 3);`.
//!
//! Fragments are matched by their tokens and not by the grammar, which accepts more than the
//! compiler does. So a call is expanded only if exactly one rule accepts it.

use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};
use rustc_hash::{FxHashMap, FxHashSet};

/// Nested repetitions multiply, so an expansion stops after this many tokens.
const MAX_TOKENS: usize = 50_000;

pub struct Expansion {
    pub text: String,
    /// The names that both the call and the rule spell. Hygiene would keep two such locals apart.
    pub shared_names: FxHashSet<String>,
}

/// A part of either side of a rule.
enum RulePart {
    Token(TokenTree),
    Group(Delimiter, Vec<RulePart>),
    /// `$name`, with its kind on the left side.
    Fragment(String, String),
    /// `$(...)`, with its separator.
    Repeat(Vec<RulePart>, Vec<TokenTree>),
}

#[derive(Clone)]
enum Capture {
    One(Vec<TokenTree>),
    Many(Vec<Capture>),
}

type Captures = FxHashMap<String, Capture>;

pub fn expand(definition: &str, call: &str) -> Option<Expansion> {
    let (rules, arguments) = (last_group(definition)?, last_group(call)?);
    let sides: Vec<_> = rules.iter().filter_map(inside).collect();
    let mut fitting = Vec::new();
    for [left, right] in sides.as_chunks().0 {
        let (mut rest, mut captures) = (&arguments[..], Captures::default());
        if accept(&pieces(left, true)?, &mut rest, &mut captures).is_some() && rest.is_empty() {
            fitting.push((pieces(right, false)?, captures));
        }
    }
    let [(body, captures)] = &fitting[..] else { return None };
    let tokens = transcribe(body, captures, &mut Vec::new(), &mut { MAX_TOKENS })?;
    let spelled = |pieces| leaves(pieces).into_iter().filter_map(RulePart::identifier);
    let given = pieces(&arguments, false)?;
    let given: FxHashSet<String> = spelled(&given).collect();
    let shared_names = spelled(body).filter(|name| given.contains(name)).collect();
    Some(Expansion { text: tokens.to_string(), shared_names })
}

impl RulePart {
    fn identifier(&self) -> Option<String> {
        if let Self::Token(TokenTree::Ident(name)) = self { Some(name.to_string()) } else { None }
    }
}

fn leaves(pieces: &[RulePart]) -> Vec<&RulePart> {
    let each = pieces.iter().flat_map(|piece| match piece {
        RulePart::Group(_, inner) | RulePart::Repeat(inner, _) => leaves(inner),
        leaf => vec![leaf],
    });
    each.collect()
}

fn fragment_names(pieces: &[RulePart]) -> impl Iterator<Item = &String> {
    let leaves = leaves(pieces).into_iter();
    leaves.filter_map(|it| if let RulePart::Fragment(name, _) = it { Some(name) } else { None })
}

fn inside(token: &TokenTree) -> Option<Vec<TokenTree>> {
    if let TokenTree::Group(group) = token { Some(Vec::from_iter(group.stream())) } else { None }
}

fn last_group(text: &str) -> Option<Vec<TokenTree>> {
    text.parse::<TokenStream>().ok()?.into_iter().filter_map(|token| inside(&token)).last()
}

fn is_any(token: &TokenTree, marks: &str) -> bool {
    matches!(token, TokenTree::Punct(mark) if marks.contains(mark.as_char()))
}

/// `None` for a rule with a kind of fragment that is not matched here.
fn pieces(mut tokens: &[TokenTree], is_pattern: bool) -> Option<Vec<RulePart>> {
    let mut found = Vec::new();
    while let Some(token) = tokens.split_off_first() {
        found.push(match token {
            TokenTree::Group(it) => {
                RulePart::Group(it.delimiter(), pieces(&inside(token)?, is_pattern)?)
            }
            _ if !is_any(token, "$") => RulePart::Token(token.clone()),
            _ => match tokens.split_off_first()? {
                name @ TokenTree::Ident(word) if word == "crate" => RulePart::Token(name.clone()),
                TokenTree::Ident(name) if is_pattern => {
                    let kind = tokens.split_off(..2)?[1].to_string();
                    let known =
                        ["ident", "tt", "literal", "block", "vis", "meta", "expr", "ty", "path"];
                    known.contains(&&*kind).then(|| RulePart::Fragment(name.to_string(), kind))?
                }
                TokenTree::Ident(name) => RulePart::Fragment(name.to_string(), String::new()),
                group => {
                    // In `$(...)+*` the first mark separates.
                    let is_operator =
                        |at: usize| tokens.get(at).is_some_and(|it| is_any(it, "*+?"));
                    let end = (0..3).find(|at| is_operator(*at) && !is_operator(at + 1))?;
                    let separator = tokens.split_off(..=end)?[..end].iter().map(alone).collect();
                    (end < 2).then_some(())?;
                    RulePart::Repeat(pieces(&inside(group)?, is_pattern)?, separator)
                }
            },
        });
    }
    Some(found)
}

/// The token, no longer joined to the one that followed it.
fn alone(token: &TokenTree) -> TokenTree {
    match token {
        TokenTree::Punct(mark) => proc_macro2::Punct::new(mark.as_char(), Spacing::Alone).into(),
        other => other.clone(),
    }
}

/// Takes from `rest` what the pattern matches.
fn accept(pattern: &[RulePart], rest: &mut &[TokenTree], captures: &mut Captures) -> Option<()> {
    for piece in pattern {
        match piece {
            RulePart::Token(token) => accept_token(token, rest)?,
            RulePart::Group(delimiter, inner) => {
                let TokenTree::Group(group) = rest.split_off_first()? else { return None };
                let mut within = &Vec::from_iter(group.stream())[..];
                accept(inner, &mut within, captures)?;
                (group.delimiter() == *delimiter && within.is_empty()).then_some(())?;
            }
            RulePart::Fragment(name, kind) => {
                let mut tokens = rest.split_off(..fragment_length(kind, rest)?)?.to_vec();
                tokens.last_mut().into_iter().for_each(|last| *last = alone(last));
                if kind == "expr" && tokens.len() > 1 {
                    tokens = vec![
                        Group::new(Delimiter::Parenthesis, tokens.into_iter().collect()).into(),
                    ];
                }
                captures.insert(name.clone(), Capture::One(tokens));
            }
            RulePart::Repeat(inner, separator) => {
                let rounds = accept_rounds(inner, separator, rest);
                for name in fragment_names(inner) {
                    let each = rounds.iter().map(|round| round.get(name).cloned());
                    captures.insert(name.clone(), Capture::Many(each.collect::<Option<_>>()?));
                }
            }
        }
    }
    Some(())
}

fn accept_token(token: &TokenTree, rest: &mut &[TokenTree]) -> Option<()> {
    (rest.split_off_first()?.to_string() == token.to_string()).then_some(())
}

fn accept_rounds(
    round: &[RulePart],
    separator: &[TokenTree],
    rest: &mut &[TokenTree],
) -> Vec<Captures> {
    let mut rounds = Vec::new();
    loop {
        let (mut ahead, mut captures) = (*rest, Captures::default());
        let is_parted =
            rounds.is_empty() || separator.iter().all(|it| accept_token(it, &mut ahead).is_some());
        if !is_parted
            || accept(round, &mut ahead, &mut captures).is_none()
            || ahead.len() == rest.len()
        {
            return rounds;
        }
        *rest = ahead;
        rounds.push(captures);
    }
}

/// How many tokens the fragment at the start of `rest` has.
fn fragment_length(kind: &str, rest: &[TokenTree]) -> Option<usize> {
    let length = match (kind, rest) {
        ("vis", [TokenTree::Ident(word), after @ ..]) if word == "pub" => {
            1 + usize::from(after.first().and_then(inside).is_some())
        }
        ("vis", _) => return Some(0),
        ("ident", [TokenTree::Ident(_), ..]) | ("block", [TokenTree::Group(_), ..]) => 1,
        ("literal", [minus, _, ..]) if is_any(minus, "-") => 2,
        ("literal", [_, ..]) => 1,
        ("tt", [_, ..]) => operator_length(rest),
        ("expr" | "meta", _) => {
            let is_end = |at: usize| is_any(&rest[at], ",;") || spell(&rest[at..], 2) == "=>";
            let length = (0..rest.len()).find(|at| is_end(*at)).unwrap_or(rest.len());
            // The comma may be one of a closure's or of a turbofish's.
            let is_cut = length < rest.len() && rest[..length].iter().any(|it| is_any(it, "|<"));
            if is_cut { 0 } else { length }
        }
        ("ty" | "path", _) => type_length(rest),
        _ => 0,
    };
    (length > 0).then_some(length)
}

/// The text of up to `count` marks that stand together at the start.
fn spell(tokens: &[TokenTree], count: usize) -> String {
    let mut text = String::new();
    for token in tokens.iter().take(count) {
        let TokenTree::Punct(mark) = token else { break };
        text.push(mark.as_char());
        if mark.spacing() == Spacing::Alone {
            break;
        }
    }
    text
}

/// The tokens of an operator or a lifetime, which are one token to the compiler.
fn operator_length(rest: &[TokenTree]) -> usize {
    const JOINED: &str =
        "<<= >>= ..= ... += -= *= /= %= ^= &= |= << >> && || == != <= >= -> => :: ..";
    let is_operator = |count: &usize| {
        let text = spell(rest, *count);
        text.len() == *count && JOINED.split(' ').any(|it| it == text)
    };
    [3, 2].into_iter().find(is_operator).unwrap_or(1 + usize::from(is_any(&rest[0], "'")))
}

fn type_length(rest: &[TokenTree]) -> usize {
    let (mut at, mut depth) = (0, 0_u32);
    while let Some(token) = rest.get(at) {
        let is_end = match token {
            _ if ["::", "->"].contains(&&*spell(&rest[at..], 2)) => {
                at += 1;
                false
            }
            TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
            TokenTree::Ident(word) => word == "as" || word == "where",
            _ => is_any(token, ",;=|:>"),
        };
        if is_end && depth == 0 {
            break;
        }
        depth = depth + u32::from(is_any(token, "<")) - u32::from(is_any(token, ">"));
        at += 1;
    }
    at
}

/// `rounds` says which round each repetition around these pieces is in.
fn transcribe(
    body: &[RulePart],
    captures: &Captures,
    rounds: &mut Vec<usize>,
    budget: &mut usize,
) -> Option<TokenStream> {
    let captured = |name: &String, rounds: &[usize]| {
        rounds.iter().try_fold(captures.get(name)?, |captured, round| match captured {
            Capture::Many(each) => each.get(*round),
            one => Some(one),
        })
    };
    let mut out = TokenStream::new();
    for (position, piece) in body.iter().enumerate() {
        *budget = budget.checked_sub(1)?;
        match piece {
            RulePart::Token(token)
                if matches!(body.get(position + 1), Some(RulePart::Token(_))) =>
            {
                out.extend([token.clone()])
            }
            RulePart::Token(token) => out.extend([alone(token)]),
            RulePart::Group(delimiter, inner) => {
                let inner = transcribe(inner, captures, rounds, budget)?;
                out.extend([TokenTree::from(Group::new(*delimiter, inner))]);
            }
            RulePart::Fragment(name, _) => {
                let Capture::One(tokens) = captured(name, rounds)? else { return None };
                out.extend(tokens.iter().cloned());
            }
            RulePart::Repeat(inner, separator) => {
                let count =
                    fragment_names(inner).find_map(|name| match captured(name, rounds)? {
                        Capture::Many(each) => Some(each.len()),
                        Capture::One(_) => None,
                    })?;
                for round in 0..count {
                    out.extend(separator.iter().filter(|_| round > 0).cloned());
                    rounds.push(round);
                    out.extend(transcribe(inner, captures, rounds, budget)?);
                    rounds.pop();
                }
            }
        }
    }
    Some(out)
}

#[cfg(test)]
mod tests {
    fn expanded(rules: &str, arguments: &str) -> Option<String> {
        let found =
            super::expand(&format!("macro_rules! m {{ {rules} }}"), &format!("m!({arguments});"));
        Some(found?.text.replace(' ', ""))
    }

    #[test]
    fn fragments_and_repetitions_are_filled_in() {
        for (rules, arguments, text) in [
            ("($t:ty, $op:tt) => { $t $op 1 }", "Map<u8, Vec<u8>>, <<=", "Map<u8,Vec<u8>><<=1"),
            ("($n:expr) => { 2 * $n }", "1 + 1", "2*(1+1)"),
            ("($t:ty: $($f:ident),* $(,)?) => { $($t.$f)+* }", "a::B: x, y,", "a::B.x+a::B.y"),
            ("($($a:ident [$($b:tt)*])*) => { $($($a $b;)*)* }", "p[1 2] q[3]", "p1;p2;q3;"),
            ("(one $a:ident) => { 1 }; (two $a:ident) => { $crate::$a }", "two f", "crate::f"),
        ] {
            assert_eq!(expanded(rules, arguments).as_deref(), Some(text), "{rules}");
        }
    }

    #[test]
    fn a_call_that_the_compiler_might_read_otherwise_is_left_alone() {
        assert_eq!(
            expanded("($a:expr) => { 1 }; ($a:ident for $b:ident) => { 2 }", "A for B"),
            None
        );
        assert_eq!(expanded("($f:expr) => { 1 }; ($a:expr, $b:expr) => { 2 }", "|a, b| a"), None);
        assert_eq!(expanded("($i:item) => { 1 }; ($($t:tt)*) => { 2 }", "struct A;"), None);
    }
}
