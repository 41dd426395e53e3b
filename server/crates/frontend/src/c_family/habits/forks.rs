//! Finds the calls that make a process, and how far its child gets.
//!
//! ```c
//! pid_t pid = fork();
//! if (pid == 0) { work(); _exit(0); }  // the child ends here
//! ```
//!
//! A child that only calls the library before it ends is left out. It goes on after an `exec` that fails.

use super::errno::Callee;
use super::tokens::{
    Tokens, callee, header_length, is_literal, is_not_the_librarys, label_length, statement_length,
    statements,
};
use crate::c_family::models::lists;
use crate::c_family::models::thread_state::{EXECUTES, EXITS};

/// A fork, by positions among the tokens.
pub struct Found {
    pub call: usize,
    /// The last token that the child can get to, if it is sure to end there.
    pub child_ends: Option<usize>,
}

pub fn find(tokens: &Tokens) -> Vec<Found> {
    let is_fork = |at: &usize| {
        matches!(
            tokens[*at..],
            [b"fork" | b"_Fork", b"(", b")", ..] | [b"daemon" | b"forkpty", b"(", ..]
        ) && !is_not_the_librarys(tokens, *at)
    };
    let found = (0..tokens.len()).filter(is_fork).filter_map(|call| {
        let start = statement_start(tokens, call);
        let child =
            child_code(&tokens[start..], call - start).filter(|_| tokens[call] != b"daemon");
        let Some((length, code)) = child.filter(|(_, it)| it.last().is_some_and(ends)) else {
            return Some(Found { call, child_ends: None });
        };
        let may_run_program = !code.iter().all(|it| only_calls_library(it));
        may_run_program.then_some(Found { call, child_ends: Some(start + length - 1) })
    });
    found.collect()
}

fn statement_start(tokens: &Tokens, within: usize) -> usize {
    let ends_other = |it: &&[u8]| matches!(*it, b";" | b"{" | b"}" | b"else");
    tokens[..within].iter().rposition(ends_other).map_or(0, |before| before + 1)
}

/// The statements that the child runs, from that of the fork up to its own branch's first that
/// ends it, with the number of tokens that those span.
fn child_code<'s, 't>(tokens: &'s Tokens<'t>, call: usize) -> Option<(usize, Vec<&'s Tokens<'t>>)> {
    let result = match tokens[..call] {
        [.., name, b"="] | [.., name, b"=", b":", b":"] => Some(name),
        _ => None,
    };
    let (mut at, mut run, mut branch_ends) = (0, Vec::new(), Vec::new());
    while !matches!(tokens[at..], [] | [b"}", ..]) && !run.last().is_some_and(ends) {
        let rest = &tokens[at..];
        let test = header_length(rest).map(|it| (it, child_passes(&rest[..it], result)));
        at += match (rest, test) {
            ([b"else", ..], _) if branch_ends.contains(&at) => 1 + statement_length(&rest[1..]),
            ([b"{" | b"else", ..], _) => 1,
            ([b"if", ..], Some((header, Some(true)))) => {
                run.extend(tests_failed_exec(&rest[..header]).then(|| &rest[..header]));
                branch_ends.push(at + header + statement_length(&rest[header..]));
                header
            }
            ([b"if", ..], Some((header, Some(false)))) => {
                header + statement_length(&rest[header..])
            }
            ([b"switch", ..], Some((header, Some(false)))) => {
                header
                    + rest[header..].windows(3).position(|it| it == [&b"case"[..], b"0", b":"])?
            }
            ([b"break" | b"continue" | b"goto" | b"return", ..], _) => return None,
            _ if let Some(label) = label_length(rest) => label,
            _ => {
                run.extend(statements(rest).next());
                run.last()?.len()
            }
        };
    }
    let may_leave = |it: &&[u8]| matches!(*it, b"goto" | b"return" | b"throw");
    let jumps = |code: &&Tokens| {
        let is_loop = matches!(code, [b"for" | b"while" | b"do" | b"switch", ..]);
        code.iter().any(|it| may_leave(it) || !is_loop && matches!(*it, b"break" | b"continue"))
    };
    (!run.iter().any(jumps)).then_some((at, run))
}

/// Whether the test of a header holds in the child, to which the fork gives 0.
fn child_passes(header: &Tokens, result: Option<&[u8]>) -> Option<bool> {
    if tests_failed_exec(header) {
        return Some(true);
    }
    let mut test = Vec::from_iter(header[1..].iter().copied());
    test.retain(|it| !matches!(*it, b"(" | b")" | b":"));
    if let Some(call) = test.iter().position(|it| *it == b"fork") {
        // `pid = fork()` is one value.
        test.drain(call.saturating_sub(2 * usize::from(result.is_some()))..call);
    }
    let spelling = |it: &&[u8]| match *it {
        _ if *it == b"fork" || Some(*it) == result => "x".into(),
        _ => String::from_utf8_lossy(it).into_owned(),
    };
    match String::from_iter(test.iter().map(spelling)).as_str() {
        "!x" | "x==0" | "0==x" | "x>=0" | "x<=0" | "x!=-1" => Some(true),
        "x" | "x!=0" | "0!=x" | "x>0" | "0<x" | "x<0" | "x==-1" | "-1==x" => Some(false),
        _ => None,
    }
}

fn calls_first(statement: &Tokens, list: &str) -> bool {
    (0..statement.len()).find_map(|at| callee(statement, at)).is_some_and(|it| lists(list, it))
}

/// The statement ends the process.
fn ends(statement: &&Tokens) -> bool {
    let mut before_call = statement.iter().take_while(|it| **it != b"(");
    let is_always_run = !before_call.any(|it| matches!(it.first(), Some(b'?' | b'&' | b'|')));
    header_length(statement).is_none() && is_always_run && calls_first(statement, EXITS)
}

/// `if (execv(path, words) < 0)`, which holds whenever the call returns.
fn tests_failed_exec(header: &Tokens) -> bool {
    let call = match header {
        [b"if", b"(", b"-", b"1", b"=", b"=", call @ .., b")"]
        | [b"if", b"(", call @ .., b"=", b"=", b"-", b"1", b")"]
        | [b"if", b"(", call @ .., b"<", b"0", b")"]
        | [b"if", b"(", call @ .., b")"] => call,
        _ => return false,
    };
    matches!(call, [_, b"(", .., b")"])
        && calls_first(call, EXECUTES)
        && !call.iter().any(|it| matches!(*it, b"&&" | b"=="))
}

/// Each part of it is a call of the library, a test, or the declaration of something plain.
fn only_calls_library(code: &Tokens) -> bool {
    code.split(|it| matches!(*it, b";" | b"{" | b"}")).all(|part| {
        let is_fine = |at: usize| match (callee(part, at), part[at]) {
            (Some(name), _) => Callee::in_library(name) != Callee::Unknown,
            (None, b"for" | b"while" | b"do" | b"new" | b"delete") => false,
            (None, b")" | b"]" | b">") => part.get(at + 1) != Some(&&b"("[..]),
            _ => true,
        };
        let is_plain = match part {
            [] | [b"else"] | [b"if", .., b")"] | [b"else", b"if", .., b")"] => true,
            [b"char" | b"int" | b"pid_t", ..] | [b"const", b"char", ..] => true,
            [first, ..] => {
                is_literal(first) || (0..part.len()).any(|at| callee(part, at).is_some())
            }
        };
        is_plain && (0..part.len()).all(is_fine)
    })
}
