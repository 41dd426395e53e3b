//! Times a surveyed program's kernels and transfers, through a preloaded runtime.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use looplens_analysis::{is_kernel_file, walk};
use looplens_host::{AddressResolver, Preload, Temporary, imports_function};
use looplens_profile::{DeviceCommand, Outlines};

use crate::store::{self, StoreError};

/// Keeps the search for kernel files quick in a home folder.
const SEARCHED_ENTRIES: usize = 2_000;

pub(crate) struct DeviceWatch {
    folder: Temporary,
    _library: Preload,
}

impl DeviceWatch {
    /// Changes the command only if it calls OpenCL itself, or if its project has a kernel file.
    pub fn start(
        command: &mut Command,
        target: &Path,
        root: &Path,
    ) -> Result<Option<Self>, StoreError> {
        let calls = |word: &std::ffi::OsStr| imports_function(Path::new(word), "clEnqueue");
        let calls = calls(command.get_program()) || command.get_args().any(calls);
        if !calls && kernel_files(target).next().is_none() {
            return Ok(None);
        }
        let own = store::create_folder(root)?;
        let folder = Temporary::folder_in(&own).map_err(store::unwritable(&own))?;
        let library = Preload::place(folder.path(), looplens_probe::OPENCL)
            .map_err(store::unwritable(folder.path()))?;
        library.add_to(command);
        command.env("LOOPLENS_OPENCL", folder.path());
        Ok(Some(Self { folder, _library: library }))
    }

    /// The longest first. Paths count from `root` where they can.
    pub fn finish(self, sources: &mut dyn Outlines, root: &Path) -> Vec<DeviceCommand> {
        let mut resolvers = BTreeMap::new();
        let mut line_of = |caller: &[&str]| {
            let resolver = resolvers
                .entry(caller[0].to_owned())
                .or_insert_with(|| AddressResolver::open(Path::new(caller[0])));
            let code = resolver.as_mut()?.code(caller[1].parse().ok()?);
            code.frames.iter().rev().find_map(|frame| {
                let source = sources.outline(frame.file.as_ref()?)?.source;
                Some((
                    source.path().strip_prefix(root).unwrap_or(source.path()).to_owned(),
                    frame.position?.line,
                ))
            })
        };
        let mut sums: BTreeMap<_, [u64; 3]> = BTreeMap::new();
        let files = fs::read_dir(self.folder.path()).into_iter().flatten().flatten();
        for text in files.filter_map(|file| fs::read_to_string(file.path()).ok()) {
            for fields in text.lines().map(|line| line.split('\t').collect::<Vec<_>>()) {
                let [kind, name, calls, bytes, time, callers @ ..] = &fields[..] else { continue };
                let place = callers.chunks_exact(2).find_map(&mut line_of);
                let sum = sums.entry((*kind == "kernel", name.to_string(), place)).or_default();
                sum.iter_mut()
                    .zip([calls, bytes, time])
                    .for_each(|(sum, it)| *sum += it.parse().unwrap_or(0));
            }
        }
        let commands = sums.into_iter().map(|((is_kernel, name, place), [calls, bytes, time])| {
            DeviceCommand { is_kernel, name, place, calls, bytes, time }
        });
        let mut commands: Vec<_> = commands.collect();
        commands.sort_by_key(|command| std::cmp::Reverse(command.time));
        commands
    }
}

/// Those in a project, or beside a file.
fn kernel_files(target: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let folder = if target.is_dir() { target } else { target.parent().unwrap_or(target) };
    walk(folder)
        .take(SEARCHED_ENTRIES)
        .map(walkdir::DirEntry::into_path)
        .filter(|path| is_kernel_file(path))
}
