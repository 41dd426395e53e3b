//! Reads what gcc and clang print while they preprocess.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use super::PreprocessError;

/// A missing header comes first, since it can cause the other errors.
pub fn failure(errors: &str) -> PreprocessError {
    if let Some(header) = errors.lines().find_map(missing_header) {
        return PreprocessError::MissingHeader(header.to_owned());
    }
    if ["out of memory", "memory exhausted", "bad_alloc"].iter().any(|it| errors.contains(it)) {
        return PreprocessError::Runaway;
    }
    let first = errors.lines().find(|line| line.contains("error")).unwrap_or(errors.trim());
    PreprocessError::Rejected(first.replace("<stdin>:", "line "))
}

fn missing_header(line: &str) -> Option<&str> {
    let (_, message) = line.split_once("fatal error: ")?;
    let by_clang = || message.strip_prefix('\'')?.strip_suffix("' file not found");
    message.strip_suffix(": No such file or directory").or_else(by_clang)
}

/// The files entered by line markers such as `# 1 "grid.h" 1`. A system header's has more flags.
pub fn user_headers(output: &[u8]) -> impl Iterator<Item = PathBuf> {
    output.split(|byte| *byte == b'\n').filter_map(|line| {
        let name = line.strip_prefix(b"# 1 \"")?.strip_suffix(b"\" 1")?;
        (!name.starts_with(b"<")).then(|| OsString::from_vec(unescape(name)).into())
    })
}

fn unescape(mut name: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    loop {
        let (byte, rest) = match name {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                ((a & 3) << 6 | (b & 7) << 3 | (c & 7), rest)
            }
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
            [] => return bytes,
        };
        bytes.push(byte);
        name = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_compilers_name_a_missing_header() {
        for errors in [
            "<stdin>:1:10: fatal error: a/b.h: No such file or directory\ncompilation terminated.",
            "<stdin>:1:2: error: no\n<stdin>:2:10: fatal error: 'a/b.h' file not found",
        ] {
            assert!(matches!(failure(errors), PreprocessError::MissingHeader(it) if it == "a/b.h"));
        }
    }

    #[test]
    fn only_the_users_headers_are_listed() {
        let output = b"# 1 \"<built-in>\" 1\n# 1 \"/usr/a.h\" 1 3 4\n# 1 \"caf\\303\\251.h\" 1\n";
        assert_eq!(user_headers(output).collect::<Vec<_>>(), [PathBuf::from("café.h")]);
    }
}
