//! Tells a test that a call has failed, `if (!file)`, from one that it has not, `if (file)`.

use super::tokens::Tokens;
use crate::c_family::models::lists;
use crate::c_family::models::thread_state::{FAILS_BY_COUNT, FAILS_BY_NULL};

/// How a call's result shows that it failed.
#[derive(Clone, Copy)]
pub enum Failure {
    /// It is a null pointer, or a stream that is false.
    Null,
    /// It is negative, or any code but 0.
    Code,
    /// It is too small, or nothing is known of it.
    Count,
}

impl Failure {
    pub fn of_library(function: &str) -> Self {
        match function {
            _ if lists(FAILS_BY_NULL, function) => Self::Null,
            _ if lists(FAILS_BY_COUNT, function) => Self::Count,
            _ => Self::Code,
        }
    }

    /// The test of such a result, which has no `&&` or `||`, is true if the call failed.
    pub fn is_shown_by(self, test: &Tokens) -> bool {
        let is_end = |it: &[u8]| matches!(it, b"-" | b"(" | b"EOF" | b"NULL" | b"nullptr");
        let decided = (0..test.len()).find_map(|at| match (self, &test[at..]) {
            (_, [b"fail" | b"bad", b"(", ..]) => Some(true),
            (Self::Null, [b"!", b"=", ..]) => Some(false),
            (_, [b"!", b"=", other, ..]) => Some(!is_end(other)),
            (Self::Code, [b"!", ..]) => Some(false),
            (_, [b"!" | b"<", ..]) | (Self::Null, [b"=", b"=", ..]) => Some(true),
            (_, [b"=", b"=", other, ..]) => Some(is_end(other)),
            (_, [before, b">", ..]) if *before != b"-" => Some(false),
            _ => None,
        });
        decided.unwrap_or(matches!(self, Self::Code))
    }
}
