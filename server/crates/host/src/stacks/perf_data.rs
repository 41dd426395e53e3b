//! Reads the samples of a file that `perf record` wrote.

use std::fs::File;
use std::io::{self, BufReader};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use linux_perf_data::linux_perf_event_reader::{
    EventRecord, PerfEventAttr, PerfEventType, SamplingPolicy, SoftwareCounterType,
};
use linux_perf_data::{PerfFile, PerfFileReader, PerfFileRecord};
use looplens_profile::{Nanos, Sample};

use super::records::Records;
use super::symbolizer::Symbolizer;
use crate::cancel::Cancel;
use crate::symbols::{BinaryFile, SampledBinary, hexadecimal};

pub const PERF_DATA_MAGIC: &[u8] = b"PERFILE2";
/// perf's default, for events that do not count time.
const DEFAULT_FREQUENCY: u64 = 4000;

#[derive(Debug)]
pub struct PerfData {
    /// The recorded command, as far as the file tells.
    pub command: Vec<String>,
    pub lost: u64,
    pub binaries: Vec<SampledBinary>,
}

#[derive(Debug, thiserror::Error)]
pub enum PerfDataError {
    #[error("it is damaged or was not finished ({0}). Record it again")]
    Damaged(#[from] linux_perf_data::Error),
    #[error("it was recorded on {0}, and only x86_64 can be read")]
    Architecture(String),
    #[error(
        "{} is not the build that was recorded. Name that one to `looplens import --program`, or record again",
        .0.display()
    )]
    OtherBuild(PathBuf),
    #[error("cancelled")]
    Cancelled,
}

/// Of several events, the first is read. `program` stands in for the recorded binary of its name
/// or build id.
pub fn read_perf_data(
    file: File,
    program: Option<&Path>,
    cancel: &Cancel,
    on_sample: &mut dyn FnMut(&Sample),
) -> Result<PerfData, PerfDataError> {
    check_sections(&file).map_err(linux_perf_data::Error::from)?;
    let PerfFileReader { mut perf_file, mut record_iter } =
        PerfFileReader::parse_file(BufReader::new(file))?;
    if let Some(other) = perf_file.arch()?.filter(|name| *name != "x86_64") {
        return Err(PerfDataError::Architecture(other.to_owned()));
    }
    let (mut records, mut symbols) = (Records::default(), Symbolizer::default());
    check_builds(&perf_file, program, &mut records)?;
    let first_event = perf_file.event_attributes().first();
    let (counts_time, period) = first_event.map_or((false, 0), |event| timing(&event.attr));
    while let Some(record) = record_iter.next_record(&mut perf_file)? {
        if cancel.is_cancelled() {
            return Err(PerfDataError::Cancelled);
        }
        let PerfFileRecord::EventRecord { attr_index, record } = record else { continue };
        let mut record = record.parse().map_err(linux_perf_data::Error::from)?;
        match &mut record {
            EventRecord::Sample(_) if attr_index > 0 => continue,
            EventRecord::Sample(sample) if !counts_time => sample.period = None,
            _ => {}
        }
        if let Some(raw) = records.read(record, period) {
            on_sample(&symbols.resolve(raw));
        }
    }
    Ok(PerfData { command: command(&perf_file), lost: records.lost, binaries: symbols.binaries() })
}

/// The reader allocates whatever size a section claims, so each must lie within the file.
fn check_sections(file: &File) -> io::Result<()> {
    // Offsets in `perf_file_header`. The table of the features' sections follows the data.
    const ATTRIBUTES: u64 = 24;
    const DATA: u64 = 40;
    const EVENT_TYPES: u64 = 56;
    const FEATURE_BITS: [u64; 4] = [72, 80, 88, 96];
    let length = file.metadata()?.len();
    let word = |offset| {
        let mut bytes = [0; 8];
        file.read_exact_at(&mut bytes, offset).map(|()| u64::from_le_bytes(bytes))
    };
    let end_of_section = |entry| {
        let end = word(entry)?.checked_add(word(entry + 8)?).filter(|end| *end <= length);
        end.ok_or_else(|| io::Error::other("a section lies past its end"))
    };
    let features: io::Result<u32> = FEATURE_BITS.iter().map(|at| Ok(word(*at)?.count_ones())).sum();
    let table = (end_of_section(DATA)?..).step_by(16).take(features? as usize);
    table.chain([ATTRIBUTES, EVENT_TYPES]).try_for_each(|entry| end_of_section(entry).map(drop))
}

/// Whether a sample's period is a time, and the time of one that has none.
fn timing(event: &PerfEventAttr) -> (bool, Nanos) {
    use SoftwareCounterType::{CpuClock, TaskClock};
    let counts_time = matches!(event.type_, PerfEventType::Software(CpuClock | TaskClock));
    let period = match event.sampling_policy {
        SamplingPolicy::Period(period) if counts_time => period.get(),
        SamplingPolicy::Frequency(frequency @ 1..) => 1_000_000_000 / frequency,
        _ => 1_000_000_000 / DEFAULT_FREQUENCY,
    };
    (counts_time, period)
}

/// Lines from a binary that was rebuilt since would be wrong without any sign of it.
fn check_builds(
    perf_file: &PerfFile,
    program: Option<&Path>,
    records: &mut Records,
) -> Result<(), PerfDataError> {
    for recorded in perf_file.build_ids()?.into_values() {
        let path = PathBuf::from(&*String::from_utf8_lossy(&recorded.path));
        let id = hexadecimal(&recorded.build_id);
        // Older files pad an id with zeroes.
        let is_same =
            |binary: &BinaryFile| binary.build_id().is_some_and(|own| id.starts_with(&own));
        let named = program.map(BinaryFile::open);
        let named = named.filter(|b| is_same(b) || b.path.file_name() == path.file_name());
        let binary = named.unwrap_or_else(|| BinaryFile::open(&path));
        if is_same(&binary) {
            records.processes.substitute(&path, binary);
        } else if !binary.is_system() {
            return Err(PerfDataError::OtherBuild(binary.path));
        }
    }
    Ok(())
}

fn command(perf_file: &PerfFile) -> Vec<String> {
    let words = perf_file.cmdline().ok().flatten().unwrap_or_default();
    let start = words.iter().position(|word| *word == "--").map_or(0, |dashes| dashes + 1);
    words[start..].iter().map(|word| word.to_string()).collect()
}
