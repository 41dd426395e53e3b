//! Fills a build's journal from the calls that are held anyway.
//!
//! Each compilation counts once, with the words that the project gave it:
//!
//! ```text
//! make                        what it reads steers the build
//!   cat flags.txt             so does this
//!   mpicc -c a.c              only a front, so what it starts counts
//!     gcc -I/mpi -c a.c       looplens's script: this is noted
//!       gcc -O2 ... -g        all that runs under a noted command is left out
//! ```

use std::fs::{self, File, FileType};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use looplens_source::is_translation_unit;
use rustc_hash::FxHashMap;

use super::caller::Caller;
use super::calls::FileOperand;
use crate::confine::journal::{STAND_IN, ToolCommand};
use crate::confine::layers::{DISK, Layers, Purpose, ViewEntry};
use crate::confine::tools::BuildTool;

const SYSTEM_FOLDERS: &str = "/bin /dev /etc /lib /lib64 /nix /opt /proc /run /sbin /sys /usr /var";
const LONGEST_WORD: usize = 128 << 10;
const HEAD_BYTES: u64 = 4096;
const DEEPEST: usize = 64;

/// A process's id, and when it started, since ids are used again.
type Process = (u32, u64);

#[derive(Default)]
pub struct Witness {
    /// The processes that run a tool.
    tools: FxHashMap<Process, BuildTool>,
}

impl Witness {
    /// For a call of `exec`. One that has to be made again is noted only the first time.
    pub fn starts(&mut self, layers: &mut Layers, caller: &Caller, operand: &FileOperand) {
        if matches!(layers.purpose, Purpose::Build) && caller.number() == Some(libc::SYS_execve) {
            self.note_start(layers, caller, operand);
        }
    }

    fn note_start(
        &mut self,
        layers: &mut Layers,
        caller: &Caller,
        operand: &FileOperand,
    ) -> Option<()> {
        let (path, _) = caller.path_of(operand).ok()?;
        let tool = BuildTool::named(path.file_name()?.to_str()?)?;
        let program = layers.find_unrecorded(&path).ok().filter(|it| it.is(FileType::is_file))?;
        let (process, _) = process_and_parent(caller.thread())?;
        if tool == BuildTool::Front || self.is_under_tool(caller.thread()) {
            return None;
        } else if tool == BuildTool::Make {
            return self.tools.insert(process, tool).map(drop);
        }
        let mut words = arguments(caller).ok().filter(|words| !words.is_empty())?;
        let head = head_of(&layers.real(&program));
        match head.strip_prefix(STAND_IN) {
            Some(rest) => words[0] = rest.lines().next()?.to_owned(),
            // The command that another script makes of these words says more.
            None if head.starts_with("#!") => return None,
            None if tool == BuildTool::Launcher => drop(words.remove(0)),
            None => {}
        }
        BuildTool::named(words.first()?)?;
        let folder = layers.level_and_path(&fs::read_link(caller.entry("cwd")).ok()?).1;
        let responses = std::cell::RefCell::new(Vec::new());
        let command = ToolCommand::new(folder, words, |file| {
            let node = layers.find(file).ok().filter(|it| it.is(FileType::is_file))?;
            responses.borrow_mut().push(node.path.clone());
            fs::read(layers.real(&node)).ok()
        });
        self.tools.insert(process, tool);
        layers.journal.read.extend(responses.take().into_iter().filter(|it| it.to_str().is_some()));
        command.folder.to_str()?;
        layers.journal.commands.push(command);
        Some(())
    }

    /// For a file that is opened in order to be read, and need not exist. What the build has written
    /// itself does not count.
    pub fn reads(&self, layers: &mut Layers, caller: &Caller, node: &ViewEntry) {
        let path = &node.path;
        let is_in_workspace = layers.own.parent().is_some_and(|root| path.starts_with(root));
        if !matches!(layers.purpose, Purpose::Build)
            || !is_in_workspace && SYSTEM_FOLDERS.split(' ').any(|it| path.starts_with(it))
            || node.kind.is_some_and(|kind| !kind.is_file())
            || node.kind.is_some() && !node.is_at(DISK)
            || is_translation_unit(path)
            || layers.is_ours(path)
            || layers.journal.read.contains(path)
            || path.to_str().is_none()
        {
            return;
        }
        let is_make = process_and_parent(caller.thread())
            .is_some_and(|(process, _)| self.tools.get(&process) == Some(&BuildTool::Make));
        let may_count = is_make || is_in_workspace && node.kind.is_some();
        if may_count && !self.is_under_tool(caller.thread()) {
            layers.journal.read.insert(PathBuf::from(path));
        }
    }

    /// The process runs a command that has been noted, or was started by one.
    fn is_under_tool(&self, thread: u32) -> bool {
        let above = |(_, parent): &(Process, u32)| {
            Some(*parent).filter(|it| *it != std::process::id()).and_then(process_and_parent)
        };
        let line = std::iter::successors(process_and_parent(thread), above).take(DEEPEST);
        let mut tools = line.filter_map(|(process, _)| self.tools.get(&process));
        tools.next().is_some_and(|tool| *tool != BuildTool::Make)
    }
}

fn process_and_parent(id: u32) -> Option<(Process, u32)> {
    let status = fs::read(format!("/proc/{id}/stat")).ok()?;
    let after_name = status.rsplit(|byte| *byte == b')').next()?;
    let mut fields = std::str::from_utf8(after_name).ok()?.split_whitespace();
    let parent = fields.nth(1)?.parse().ok()?;
    Some(((id, fields.nth(17)?.parse().ok()?), parent))
}

fn arguments(caller: &Caller) -> io::Result<Vec<String>> {
    let mut words = Vec::new();
    loop {
        let bytes = caller.read(caller.arguments()[1].wrapping_add(8 * words.len() as u64), 8)?;
        match u64::from_ne_bytes(bytes.as_chunks().0[0]) {
            0 => return Ok(words),
            word => words.push(caller.text_up_to(word, LONGEST_WORD)?.to_string_lossy().into()),
        }
    }
}

fn head_of(file: &Path) -> String {
    let mut head = Vec::new();
    let _ = File::open(file).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
    String::from_utf8_lossy(&head).into_owned()
}
