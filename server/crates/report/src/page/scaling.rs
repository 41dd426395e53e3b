//! The scaling of a survey's program, as the page draws it.

use looplens_analysis::Inputs;
use looplens_jobs::scaling::Scaling;
use looplens_jobs::survey::Survey;
use schemars::JsonSchema;
use serde::Serialize;

use crate::profile::Disclosure;
use crate::reporter::Reporter;
use crate::results::LoopResults;
use crate::sentences;

/// The result for the report page, with the sentences of the program and then of each item.
#[derive(Serialize, JsonSchema)]
pub struct ScalingPage {
    #[serde(flatten)]
    scaling: Scaling,
    sentences: Vec<Vec<String>>,
}

impl ScalingPage {
    /// The last result for the program that the survey is of.
    pub fn of(reporter: &Reporter, survey: &Survey, disclosure: Disclosure) -> Option<Self> {
        let inputs = Inputs::new(&reporter.workspace);
        let (file, mut scaling) =
            survey.files().find_map(|file| Some((file, Scaling::of_file(&inputs, file)?)))?;
        let is_stale = |results: &LoopResults| results.scaling.as_ref().is_some_and(|it| it.stale);
        if reporter.file(file).is_ok_and(|file| file.results.loops.iter().any(is_stale)) {
            let note = "A loop has been edited since these runs. Fit the scaling again.";
            scaling.notes.push(note.to_owned());
        }
        scaling.command = disclosure.command(&scaling.command, &survey.profile);
        let target = sentences::scaling::target(&scaling.at_label, scaling.machine.as_deref());
        let all = [&scaling.program].into_iter().chain(scaling.items.iter().map(|it| &it.scaling));
        Some(Self {
            sentences: all.map(|it| sentences::scaling::of_growth(it, &target)).collect(),
            scaling,
        })
    }
}
