//! A survey as it is drawn: in the terminal, in the editor and on the report page.
//!
//! Percentages are of the whole program's CPU time. Places are those of today's text.

use std::path::PathBuf;

use looplens_depend::Verdict;
use looplens_jobs::predict::Prediction;
use looplens_profile::ItemKind;
use looplens_source::{SourceFile, Span};
use schemars::JsonSchema;
use serde::Serialize;

use super::device::DeviceTimes;
use super::mpi::{MpiView, RankSpread};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ProfileView {
    pub run: RunView,
    pub quality: QualityView,
    /// What the reader should know, each with its cause and cure.
    pub notes: Vec<String>,
    /// Some surveyed file has changed since.
    pub stale: bool,
    /// The best places to parallelise, the best first.
    pub places: Vec<BestPlace>,
    /// The flat profile: every function and loop, by total time, the largest first.
    pub items: Vec<ProfileItem>,
    /// The top-down call tree in pre-order, with siblings by total time, the largest first.
    pub tree: Vec<CallTreeNode>,
    /// The share of time in code that is not the user's.
    pub library_percent: f64,
    /// What that time went on, the largest first.
    pub library: Vec<LibraryShare>,
    pub previous: Option<PreviousSurvey>,
    pub opencl: Option<DeviceTimes>,
    pub mpi: Option<MpiView>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RunView {
    /// The command line, as a shell would take it.
    pub command: String,
    /// Seconds since 1970.
    pub finished_at: u64,
    /// How the program failed: "exited with status 3", "was ended by SIGSEGV".
    pub failure: Option<String>,
    /// What the percentages are of.
    pub cpu_seconds: f64,
    /// Absent for an imported profile.
    pub clocks: Option<ClocksView>,
    /// The threads that were sampled.
    pub threads: u32,
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct ClocksView {
    pub wall_seconds: f64,
    pub user_seconds: f64,
    pub system_seconds: f64,
    /// Wall time in which no thread ran.
    pub blocked_seconds: f64,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct QualityView {
    /// `perf-event`, `ptrace`, `perf.data` or `gprof`.
    pub sampler: &'static str,
    pub samples: u64,
    /// Samples that the kernel dropped.
    pub lost_percent: f64,
    /// Time whose stack ends before the thread's first frame.
    pub cut_percent: f64,
    /// Time with no frame in the user's source.
    pub unplaced_percent: f64,
    /// Time that OpenMP or rayon threads spent spinning or looking for work.
    pub idle_percent: f64,
}

/// Lines and columns start at 1; columns count bytes.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct FilePosition {
    /// Absolute.
    pub file: PathBuf,
    pub line: u32,
    pub column: u32,
}

impl FilePosition {
    pub(crate) fn of(source: &SourceFile, span: Span) -> Self {
        let start = source.position(span.start);
        Self { file: source.path().to_owned(), line: start.line, column: start.column }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Item")]
pub struct ProfileItem {
    pub kind: ItemKind,
    /// `Knn::predict`, or a loop's first line: `for (int i = 0; i < n; i++)`.
    pub name: String,
    /// The function that holds a loop.
    pub function: Option<String>,
    pub location: Option<FilePosition>,
    #[serde(flatten)]
    pub time: TimeShare,
    /// Of a loop, in today's text.
    pub verdict: Option<Verdict>,
    /// The verdict as a lens gives it.
    pub summary: Option<String>,
    /// What a run showed of its dependences.
    pub check: Option<CheckView>,
    /// Its total in the survey before, if it was there.
    pub previous_seconds: Option<f64>,
    /// What threads would gain, as a lens gives it.
    pub gain: Option<String>,
    pub prediction: Option<Prediction>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CheckView {
    pub summary: String,
    pub has_dependences: bool,
    pub remarks: Vec<String>,
}

/// A function's self time includes its loops; a loop's leaves out the loops nested in it.
/// Both include the library code that they call, and leave out the user's functions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "Time")]
pub struct TimeShare {
    pub total_percent: f64,
    pub self_percent: f64,
    pub total_seconds: f64,
    /// The text has changed since the survey.
    pub stale: bool,
    /// Of the total, in an MPI program.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spread: Option<RankSpread>,
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Node")]
pub struct CallTreeNode {
    /// An index into [`ProfileView::items`].
    pub item: usize,
    /// An index into [`ProfileView::tree`], always an earlier one.
    pub parent: Option<usize>,
    pub total_percent: f64,
    /// The total less that of the children.
    pub self_percent: f64,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Candidate")]
pub struct BestPlace {
    /// The loop, as an index into [`ProfileView::items`].
    pub item: usize,
    /// The items on the hottest call path, from the outermost caller through the loop to where
    /// the time is spent.
    pub path: Vec<usize>,
    pub action: NextStep,
    /// The next step, as a sentence.
    pub advice: String,
    /// Set when library calls such as copies or allocation take much of the loop's time.
    pub library_note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Action")]
pub enum NextStep {
    /// The loop has a fix.
    Parallelize,
    /// It may run in parallel, but a condition must be checked or the edit made by hand.
    Review,
    /// A dependence, or something that the analysis cannot see, must go first.
    Restructure,
    AlreadyParallel,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct LibraryShare {
    /// "copying and allocation", "mathematics", "input and output" and so on.
    pub category: &'static str,
    pub percent: f64,
}

/// The survey before this one, of the same command.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Comparison")]
pub struct PreviousSurvey {
    pub run: RunView,
    /// Its wall time over this one's.
    pub speedup: f64,
}
