//! Models of the C and C++ libraries, which stand in for the system headers.

mod algorithms;
mod bytes;
mod containers;
mod functions;
mod mpi;
mod mpi_table;
mod spans;
mod table;
mod tuples;
mod types;
mod values;

pub(super) use containers::{is_packed_bit, may_be_packed_bit};
pub(super) use mpi::{has_null_process, has_side_channel, is_mpi_function};

pub(super) fn is_c_function(name: &str) -> bool {
    table::function(name).is_some()
}

pub(super) fn is_function(name: &str) -> bool {
    is_c_function(name)
        || algorithms::is_algorithm(name)
        || matches!(name, "min" | "max" | "swap" | "abs")
}

/// `errno` is read somewhere other than just after a call that is made for its `errno`.
pub(super) fn watches_errno(tokens: &[&[u8]]) -> bool {
    let is_read = |at: &usize| {
        let mut after = tokens[at + 1..].iter().skip_while(|token| matches!(**token, b"(" | b")"));
        matches!(tokens[*at], b"errno" | b"__errno_location")
            && !(after.next() == Some(&&b"="[..]) && after.next() != Some(&&b"="[..]))
    };
    (0..tokens.len()).filter(is_read).any(|at| {
        let sets_errno = |token: &[u8]| match table::function(&String::from_utf8_lossy(token))
            .map(|model| model.effect)
        {
            _ if matches!(token, b"for" | b"while") => Some(false),
            Some(table::Does::Mathematics) => Some(false),
            _ => table::REPORTS_BY_ERRNO
                .split(' ')
                .any(|name| name.as_bytes() == token)
                .then_some(true),
        };
        !tokens[..at].iter().rev().take(200).find_map(|token| sets_errno(token)).unwrap_or(false)
    })
}
