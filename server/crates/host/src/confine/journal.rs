//! What a build has run, and which of the user's files have steered it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// How a script begins that looplens puts in a compiler's place. The compiler's name follows.
pub const STAND_IN: &str = "#!/bin/sh\n# It stands in for ";
const DEEPEST_RESPONSE_FILE: usize = 4;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Journal {
    /// Those of compilers, linkers and archivers, in the order in which they started.
    pub commands: Vec<ToolCommand>,
    /// The files that anything else has read, and those that make has looked for in vain.
    pub(super) read: BTreeSet<PathBuf>,
    /// The files that looplens itself has given other contents.
    #[serde(skip)]
    pub(super) edited: BTreeSet<PathBuf>,
    /// A command has run in the view since it was opened.
    #[serde(skip)]
    pub has_run: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCommand {
    pub folder: PathBuf,
    pub words: Vec<String>,
}

impl ToolCommand {
    /// Puts the words of each response file in its place, since that may be gone later.
    pub(super) fn new(
        folder: PathBuf,
        mut words: Vec<String>,
        read: impl Fn(&Path) -> Option<Vec<u8>>,
    ) -> Self {
        let spelled_out = |word: String| {
            let text = word.strip_prefix('@').and_then(|name| read(&folder.join(name)));
            let text = text.map(|it| String::from_utf8_lossy(&it).replace('\r', ""));
            text.and_then(|it| shlex::split(it.trim_start_matches('\u{FEFF}')))
                .unwrap_or(vec![word])
        };
        for _ in 0..DEEPEST_RESPONSE_FILE {
            words = words.into_iter().flat_map(spelled_out).collect();
        }
        Self { folder, words }
    }
}
