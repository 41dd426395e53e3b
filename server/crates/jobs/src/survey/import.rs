//! Takes another tool's profile as the survey.

use std::cell::LazyCell;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use looplens_analysis::{Error, Workspace};
use looplens_host::{
    AddressResolver, Cancel, PERF_DATA_MAGIC, PerfDataError, SampledBinary, quote, read_perf_data,
};
use looplens_profile::gprof::{self, GprofGraph};
use looplens_profile::{Code, Converter, Origin, Sampler, SourceFrame, is_named};
use looplens_source::SourceFile;
use rustc_hash::FxHashMap;

use super::error::SurveyError;
use super::stored::{Survey, SurveyStore};
use super::user_sources::UserSources;
use super::{new_run, notes, ranks};

/// Of a gmon.out or gprof's text. A perf.data is read piece by piece, and has no limit.
const MAX_GPROF_BYTES: u64 = 256 << 20;

#[derive(Clone, Debug)]
pub struct ImportRequest {
    pub file: PathBuf,
    /// The executable that was profiled.
    pub program: Option<PathBuf>,
    /// The folder that gets `.looplens/`.
    pub root: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("cannot import {}: {cause}", path.display())]
    Unusable { path: PathBuf, cause: ImportFault },
    #[error(transparent)]
    Survey(SurveyError),
}

wraps!(ImportError::Survey(SurveyError));

#[derive(Debug, thiserror::Error)]
pub enum ImportFault {
    #[error("it is not a perf.data file, a gmon.out or gprof's text. Name one of those")]
    UnknownFormat,
    #[error("it holds no rank's file. Name the folder that `looplens rank --output` wrote")]
    NoRanks,
    #[error(
        "a gmon.out holds only addresses. Name the executable that wrote it (--program, on the command line)"
    )]
    NeedsProgram,
    #[error("{} is not an ELF executable. Name the program that was profiled", .0.display())]
    NotAProgram(PathBuf),
    #[error(
        "it is cut short, or is not from a 64-bit program. Run the program again, or import gprof's text"
    )]
    DamagedGmon,
    #[error(
        "it holds no samples of the program. Profile a longer run, and check that the right executable was named"
    )]
    Empty,
    #[error(transparent)]
    PerfData(#[from] PerfDataError),
}

struct Imported {
    sampler: Sampler,
    command: Option<String>,
    /// Set where they are not the stacks that the converter was given.
    samples: Option<u64>,
    lost: u64,
    binaries: Vec<SampledBinary>,
}

pub fn import_profile(
    workspace: &Workspace,
    request: &ImportRequest,
    cancel: &Cancel,
) -> Result<Survey, ImportError> {
    let (path, root) = (workspace.resolve(&request.file), workspace.resolve(&request.root));
    let fault = |cause| ImportError::Unusable { path: request.file.clone(), cause };
    let unreadable = |cause| Error::Unreadable { path: request.file.clone(), cause };
    let program = request.program.as_ref().map(|program| workspace.resolve(program));
    let resolver = program.as_ref().map(|program| {
        AddressResolver::open(program)
            .ok_or_else(|| fault(ImportFault::NotAProgram(program.clone())))
    });
    let resolver = resolver.transpose()?;
    if path.is_dir() {
        let (store, sources) =
            (SurveyStore::open(&root)?, UserSources::new(workspace, &root, &path));
        let merged = ranks::merge(workspace, &path, sources)?;
        let (run, times) = merged.ok_or_else(|| fault(ImportFault::NoRanks))?;
        return Ok(store.save(run, times)?);
    }
    let (mut file, mut bytes) = (File::open(&path).map_err(unreadable)?, Vec::new());
    (&file).take(8).read_to_end(&mut bytes).map_err(unreadable)?;

    let store = SurveyStore::open(&root)?;
    let mut sources = UserSources::new(workspace, &root, program.as_ref().unwrap_or(&path));
    let mut converter = Converter::new(&mut sources);
    let imported = if bytes == PERF_DATA_MAGIC {
        file.rewind().map_err(unreadable)?;
        perf_data(file, program.as_deref(), cancel, &mut converter)
    } else if file.metadata().is_ok_and(|file| file.len() > MAX_GPROF_BYTES) {
        return Err(Error::TooLarge(request.file.clone(), MAX_GPROF_BYTES).into());
    } else {
        file.take(MAX_GPROF_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
        if bytes.starts_with(gprof::MAGIC) {
            gmon(&bytes, resolver, &mut converter)
        } else {
            let read = || workspace.sources(&root).iter().flat_map(|f| workspace.read(f)).collect();
            let files: LazyCell<Vec<_>, _> = LazyCell::new(read);
            gprof_text(&bytes, &|name| find_function(workspace, &files, name), &mut converter)
        }
    };
    let imported = imported.map_err(fault)?;
    let mut times = converter.finish();
    if times.total == 0 {
        return Err(fault(ImportFault::Empty));
    }
    times.quality.samples = imported.samples.unwrap_or(times.quality.samples);
    let command = imported.command.unwrap_or(workspace.display_path(&path));
    let mut run = new_run(command, imported.sampler, imported.lost, &imported.binaries);
    run.notes = notes::about_files(workspace, &times, &imported.binaries, &sources.missing);
    Ok(store.save(run, times)?)
}

fn perf_data(
    file: File,
    program: Option<&Path>,
    cancel: &Cancel,
    converter: &mut Converter,
) -> Result<Imported, ImportFault> {
    let read = read_perf_data(file, program, cancel, &mut |sample| converter.add(sample))?;
    Ok(Imported {
        sampler: Sampler::PerfData,
        command: (!read.command.is_empty()).then(|| quote(&read.command)),
        samples: None,
        lost: read.lost,
        binaries: read.binaries,
    })
}

fn gmon(
    bytes: &[u8],
    program: Option<AddressResolver>,
    converter: &mut Converter,
) -> Result<Imported, ImportFault> {
    let program = program.ok_or(ImportFault::NeedsProgram)?;
    let graph = gprof::parse_gmon(bytes, |address| program.function_start(address));
    let graph = graph.ok_or(ImportFault::DamagedGmon)?;
    let imported = call_graph(&graph, |start| program.function(*start), converter);
    Ok(Imported { binaries: vec![program.describe()], ..imported })
}

fn gprof_text(
    bytes: &[u8],
    find: &dyn Fn(&str) -> Option<PathBuf>,
    converter: &mut Converter,
) -> Result<Imported, ImportFault> {
    let graph = gprof::parse_text(&String::from_utf8_lossy(bytes));
    let code = |name: &String| Code {
        vectors: None,
        binary: String::new(),
        origin: Origin::WithoutLines,
        frames: vec![SourceFrame { function: name.clone(), file: find(name), position: None }],
    };
    Ok(call_graph(&graph.ok_or(ImportFault::UnknownFormat)?, code, converter))
}

fn call_graph<F: Ord + Clone + std::hash::Hash>(
    graph: &GprofGraph<F>,
    code: impl Fn(&F) -> Code,
    converter: &mut Converter,
) -> Imported {
    let mut codes = FxHashMap::default();
    let shared = |f: &F| codes.entry(f.clone()).or_insert_with(|| Arc::new(code(f))).clone();
    graph.stacks(shared, |sample| converter.add(sample));
    let samples = Some(graph.samples);
    Imported { sampler: Sampler::Gprof, command: None, samples, lost: 0, binaries: Vec::new() }
}

/// The one file that defines a function of this name.
fn find_function(workspace: &Workspace, files: &[Arc<SourceFile>], name: &str) -> Option<PathBuf> {
    let last_part = name.rsplit("::").next()?;
    let defines = |file: &&Arc<SourceFile>| {
        String::from_utf8_lossy(file.bytes()).contains(last_part)
            && (workspace.analyze(file.path()))
                .is_ok_and(|analysis| analysis.functions.iter().any(|f| is_named(name, &f.name)))
    };
    let mut found = files.iter().filter(defines);
    found.next().filter(|_| found.next().is_none()).map(|file| file.path().to_owned())
}
