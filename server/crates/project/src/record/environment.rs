//! The environment variables that can steer a build.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

/// Builds read these, though no build file names them.
pub const ALWAYS_READ: [&str; 7] =
    ["CC", "CXX", "CPPFLAGS", "CFLAGS", "CXXFLAGS", "LDFLAGS", "PKG_CONFIG_PATH"];
/// These differ from one terminal to the next, and choose no flag.
const OF_THE_TERMINAL: &str = "_ COLUMNS DISPLAY HOME LANG LANGUAGE LC_ALL LINES OLDPWD PATH PWD SHELL SHLVL TERM TMPDIR USER";

/// The names and values of those that are set, and that the build file names or need not name.
pub(super) fn read_by(text: &[u8]) -> Vec<u8> {
    static SET: LazyLock<BTreeMap<Vec<u8>, Vec<u8>>> = LazyLock::new(|| {
        let all = std::env::vars_os()
            .filter(|(name, _)| !OF_THE_TERMINAL.split(' ').any(|it| name == it));
        all.map(|(name, value)| (name.into_encoded_bytes(), value.into_encoded_bytes())).collect()
    });
    let words = text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    let read = words.chain(ALWAYS_READ.map(str::as_bytes)).filter_map(|it| SET.get_key_value(it));
    let lines = BTreeSet::from_iter(read).into_iter();
    lines.flat_map(|(name, value)| [b"\0", &name[..], b"=", value].concat()).collect()
}
