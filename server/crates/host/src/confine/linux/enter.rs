//! `exec` and `chdir`, which only the caller itself can make.

use std::ffi::OsStr;
use std::fs::{self, File, FileType};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use looplens_source::ContentHash;
use rustix::fs::{Access, access};
use rustix::io::Errno;

use super::caller::{CallReply, Caller, Failure, forbidden};
use super::calls::FileOperand;
use super::divert;
use crate::confine::layers::{Layers, Purpose};

/// These have a service or another machine start a program, which the locks are not passed on to.
const DELEGATES: &str =
    "aprun docker flux ibrun jsrun pbsdsh podman qrsh qsub salloc sbatch srun systemd-run";
/// So do these, but a build may fetch its dependencies with them.
const REMOTE_SHELLS: &str = "rsh ssh";
/// As much of a script's first line as Linux reads.
const FIRST_LINE_BYTES: u64 = 256;

pub fn make(layers: &Layers, caller: &Caller, operand: &FileOperand) -> Result<CallReply, Failure> {
    let (path, follows) = caller.path_of(operand)?;
    let found = layers.walk(&path, follows, caller.thread())?;
    found.node.kind.ok_or(Errno::NOENT)?;
    let mut real = layers.real(&found.node);
    let mut is_native = found.is_native || path == real;
    if caller.number() != Some(libc::SYS_chdir) && found.node.is(FileType::is_file) {
        access(&real, Access::EXEC_OK)?;
        if delegates(&path, &layers.purpose) {
            return Err(forbidden(&path, "it starts programs where they cannot be confined"));
        }
        if let Some(starter) = starter_for(layers, caller, &real, &found.node.path)? {
            (real, is_native) = (starter, false);
        }
    }
    if is_native {
        return Ok(CallReply::GoAhead);
    }
    let index = operand.path.expect("these calls have a path");
    let text = [real.as_os_str().as_bytes(), &[0]].concat();
    divert::restart(caller, index, &text, None).map_err(|_| divert::refused(&found.node.path))
}

fn delegates(program: &Path, purpose: &Purpose) -> bool {
    let is_among = |names: &str| names.split(' ').any(|name| program.ends_with(name));
    match purpose {
        Purpose::Build => is_among(DELEGATES),
        Purpose::Run => is_among(DELEGATES) || is_among(REMOTE_SHELLS),
        Purpose::PlainRun(_) => false,
    }
}

/// The kernel looks for a script's interpreter on the disk. If that is in a layer, as the Python of
/// a new virtual environment is, this gives a shell script that starts it instead.
fn starter_for(
    layers: &Layers,
    caller: &Caller,
    real: &Path,
    script: &Path,
) -> io::Result<Option<PathBuf>> {
    let mut head = Vec::new();
    // A program that may be started but not read is no script.
    let _ = File::open(real).and_then(|file| file.take(FIRST_LINE_BYTES).read_to_end(&mut head));
    let line = head.strip_prefix(b"#!").and_then(|rest| rest.split(|it| *it == b'\n').next());
    let words = line.unwrap_or_default().trim_ascii().splitn(2, |it| matches!(it, b' ' | b'\t'));
    let words = Vec::from_iter(words.map(<[u8]>::trim_ascii));
    let interpreter = Path::new(OsStr::from_bytes(words[0]));
    if interpreter.is_relative() || layers.walk(interpreter, true, caller.thread())?.is_native {
        return Ok(None);
    }
    let words = words.into_iter().chain([script.as_os_str().as_bytes()]);
    let command = shlex::bytes::try_join(words).map_err(|_| Errno::NOEXEC)?;
    let text = [b"#!/bin/sh\nexec ", &command[..], b" \"$@\"\n"].concat();
    let starter =
        layers.top_layer().root.with_file_name(format!("start-{}", ContentHash::of(&text)));
    if !fs::exists(&starter)? {
        File::options()
            .write(true)
            .create_new(true)
            .mode(0o700)
            .open(&starter)?
            .write_all(&text)?;
    }
    Ok(Some(starter))
}
