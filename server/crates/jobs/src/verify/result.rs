//! What came of a trial.

use looplens_model::Measured;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TrialOutcome {
    Faster,
    NoGain,
    WrongOutput,
    BuildFailed,
    /// The fix is not in the program, did not run, or ran on one thread.
    NotExercised,
    /// No difference was found, but none could have been.
    Inconclusive,
}

/// Why a trial is `not-exercised`, for the first five, or `inconclusive`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TrialCause {
    NotCompiled,
    OpenmpOff,
    NeverRan,
    SerialBranch,
    OneThread,
    NothingCompared,
    OutputVaries,
    NotInstrumented,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TrialResult {
    pub outcome: TrialOutcome,
    /// The fix ran, its results were compared, and they are the same.
    pub verified: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<TrialCause>,
    /// The first difference, the compiler's error, or why it is no gain or no proof.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(flatten)]
    pub measured: Option<Measured>,
    /// How many fixes, this one among them, were tried and timed as one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixes_together: Option<usize>,
    /// What the results were held to: "standard output and out.ppm, exactly".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compared: Option<String>,
    /// What varies from run to run anyway.
    pub ignored: Vec<String>,
    pub notes: Vec<String>,
}

impl TrialCause {
    fn outcome(self) -> TrialOutcome {
        match self {
            Self::NothingCompared | Self::OutputVaries | Self::NotInstrumented => {
                TrialOutcome::Inconclusive
            }
            _ => TrialOutcome::NotExercised,
        }
    }
}

impl TrialResult {
    pub(super) fn rejected(outcome: TrialOutcome, reason: String) -> Self {
        Self {
            outcome,
            verified: false,
            cause: None,
            reason: Some(reason),
            measured: None,
            fixes_together: None,
            compared: None,
            ignored: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub(super) fn unverified(cause: TrialCause, reason: String) -> Self {
        Self { cause: Some(cause), ..Self::rejected(cause.outcome(), reason) }
    }

    pub(super) fn verified(measured: Measured) -> Self {
        let mut result = Self::rejected(TrialOutcome::NoGain, "it is not measurably faster".into());
        if measured.is_faster() {
            (result.outcome, result.reason) = (TrialOutcome::Faster, None);
        }
        Self { verified: true, measured: Some(measured), ..result }
    }

    /// It is faster, and either verified or proved to give the same bits. No other is timed.
    pub fn is_gain(&self) -> bool {
        self.measured.is_some_and(|it| it.is_faster())
    }

    /// "1.82× as fast (1.75 to 1.90 in 3 pairs of runs)", or why not.
    pub fn summary(&self) -> String {
        let timing = self.measured.map(|Measured { speedup, low, high, runs, .. }| match runs {
            1 => format!("{speedup:.2}× as fast (in one pair of runs)"),
            _ => format!("{speedup:.2}× as fast ({low:.2} to {high:.2} in {runs} pairs of runs)"),
        });
        let reason = self.reason.as_deref().unwrap_or_default();
        let mut detail = timing.clone().unwrap_or(reason.to_owned());
        detail.extend(
            self.fixes_together.map(|count| format!(", as one of {count} fixes timed together")),
        );
        match self.outcome {
            TrialOutcome::Faster => detail,
            TrialOutcome::NoGain => format!("no gain: {detail}"),
            TrialOutcome::WrongOutput => format!("wrong output: {detail}"),
            TrialOutcome::BuildFailed => format!("it does not build: {detail}"),
            TrialOutcome::NotExercised => format!("not exercised: {reason}"),
            TrialOutcome::Inconclusive if timing.is_some() => {
                format!("{detail}, but not verified: {reason}")
            }
            TrialOutcome::Inconclusive => format!("inconclusive: {reason}"),
        }
    }
}
