//! A runtime for `LD_PRELOAD`, which cannot name a path that has a blank in it.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::process::Command;

use looplens_probe::EmbeddedFile;
use looplens_source::ContentHash;

/// An open library, whose name holds for as long as this lives.
pub struct Preload(File);

impl Preload {
    /// Many processes may share the folder, so the first to come writes the file, and its name
    /// tells one build of the library from another.
    pub fn place(folder: &Path, part: EmbeddedFile) -> io::Result<Self> {
        let path = folder.join(format!("{}.{}", part.name, ContentHash::of(part.bytes)));
        if !path.exists() {
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(part.bytes)?;
            let _ = draft.persist_noclobber(&path);
        }
        File::open(path).map(Self)
    }

    pub fn name(&self) -> String {
        format!("/proc/{}/fd/{}", std::process::id(), self.0.as_raw_fd())
    }

    /// AddressSanitizer would refuse to start behind another library.
    pub fn add_to(&self, command: &mut Command) {
        append(command, "LD_PRELOAD", &self.name());
        append(command, "ASAN_OPTIONS", "verify_asan_link_order=0");
    }
}

/// Adds to a list in the command's environment.
fn append(command: &mut Command, variable: &str, item: &str) {
    let own = command.get_envs().find(|(name, _)| *name == variable).and_then(|(_, value)| value);
    let mut list = own.map(OsString::from).or(std::env::var_os(variable)).unwrap_or_default();
    list.push(format!(":{item}"));
    command.env(variable, list);
}
