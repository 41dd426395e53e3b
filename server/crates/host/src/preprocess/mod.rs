//! Runs the system's C preprocessor on a file's text, saved or not.

mod flags;
mod messages;
mod toolchain;
mod unsaved;

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

pub use flags::{Flags, compiler_at, split_command};

use crate::cancel::Cancel;
use crate::files::Temporary;
use crate::process::{Input, ProcessError, Stream, run};

const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_OUTPUT_BYTES: usize = 64 << 20;

pub struct Preprocessor {
    /// The folder of the file, from which its quoted includes count.
    folder: PathBuf,
    is_cpp: bool,
    /// They come to tell of what the compiler here could not do as the build's does.
    pub flags: Flags,
    empty_headers: Option<Temporary>,
    overriding: Option<Temporary>,
    target_headers: Option<Temporary>,
}

/// The compiler's output, whose line markers call the main file `<stdin>`.
pub struct Preprocessed {
    pub text: Vec<u8>,
    /// The headers that were read, but for the system's.
    pub headers: BTreeSet<PathBuf>,
}

impl Preprocessed {
    /// A header of this name was read, from the system or not.
    pub fn includes(&self, header: &str) -> bool {
        let entry = format!("/{header}\" 1");
        let mut markers =
            self.text.split(|byte| *byte == b'\n').filter(|it| it.starts_with(b"# 1 "));
        markers.any(|marker| marker.windows(entry.len()).any(|part| part == entry.as_bytes()))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum PreprocessError {
    #[error("no C or C++ compiler was found. Install gcc or clang")]
    NoCompiler,
    #[error("{0} was not found. Add its folder with -I to `cflags` in looplens.toml")]
    MissingHeader(String),
    #[error("the preprocessor reports: {0}")]
    Rejected(String),
    #[error(
        "the preprocessor took too much time or memory. Check the file's macros and what it includes"
    )]
    Runaway,
    #[error("unsaved headers cannot be shown to the compiler: {0}. Save them")]
    NoShadow(io::Error),
    #[error(transparent)]
    Process(ProcessError),
}

impl Preprocessor {
    pub fn new(file: &Path, is_cpp: bool, mut flags: Flags) -> Self {
        flags.dialect.retain(|flag| !flag.starts_with("-std=") || flag.contains("++") == is_cpp);
        let folder = file.parent().unwrap_or(file).to_owned();
        Self { folder, is_cpp, flags, empty_headers: None, overriding: None, target_headers: None }
    }

    /// Makes an empty system header stand in for one that cannot be found.
    pub fn substitute_empty(&mut self, header: &str) -> io::Result<()> {
        if !Path::new(header).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(io::Error::other("the name leads out of its folder"));
        }
        let folder = match &mut self.empty_headers {
            Some(folder) => folder,
            unset => {
                let folder = unset.insert(Temporary::folder()?);
                self.flags.add_path("-idirafter", folder.path());
                folder
            }
        };
        let path = folder.path().join(header);
        fs::create_dir_all(path.parent().unwrap_or(folder.path()))?;
        fs::write(path, "")
    }

    /// Makes `text` stand in for a header, wherever the flags would find that. Does so only once.
    pub fn override_header(&mut self, header: &str, text: &str) -> bool {
        let Some(folder) = self.overriding.is_none().then(Temporary::folder).and_then(Result::ok)
        else {
            return false;
        };
        self.flags.general.splice(..0, ["-I".into(), folder.path().into()]);
        fs::write(self.overriding.insert(folder).path().join(header), text).is_ok()
    }

    pub fn expand(&mut self, text: &[u8]) -> Result<Preprocessed, PreprocessError> {
        self.expand_as_the_build_would(text).map(|text| {
            let headers = messages::user_headers(&text).filter(|it| self.is_real(it));
            let headers = headers.map(|it| self.folder.join(it)).collect();
            Preprocessed { text, headers }
        })
    }

    fn is_real(&self, header: &Path) -> bool {
        self.overriding.iter().all(|it| !header.starts_with(it.path()))
    }
}

fn run_bounded(command: &mut Command, text: &[u8]) -> Result<Vec<u8>, PreprocessError> {
    // Pragmas can make clang build a module among the temporary files, and then crash.
    let temporary = Temporary::folder();
    command.envs(temporary.iter().map(|folder| ("TMPDIR", folder.path())));
    let cancel = Cancel::default().child_with_limit(TIME_LIMIT);
    let (mut output, mut errors) = (Vec::new(), Vec::new());
    let exit = run(command, Input::Bytes(text.to_vec()), &cancel, &mut |stream, bytes| {
        let sink = if stream == Stream::Stdout { &mut output } else { &mut errors };
        sink.extend(bytes);
        if sink.len() > MAX_OUTPUT_BYTES {
            cancel.cancel();
        }
    });
    match exit {
        Ok(exit) if exit.status.success() => Ok(output),
        Ok(_) => Err(messages::failure(&String::from_utf8_lossy(&errors))),
        Err(ProcessError::Cancelled) => Err(PreprocessError::Runaway),
        Err(error) => Err(PreprocessError::Process(error)),
    }
}
