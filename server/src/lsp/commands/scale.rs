//! `looplens.scale`: fits formulas at several sizes, stores them, and sums them up.

use looplens_jobs::scaling::{ScaleOptions, scale};
use looplens_report::sentences;
use serde::Deserialize;

use super::run::{Invocation, JobReply, RunArgument};

#[derive(Deserialize)]
pub struct ScaleArgument {
    #[serde(flatten)]
    run: RunArgument,
    /// `n=200,400,800`
    sizes: String,
    #[serde(default)]
    at: String,
}

pub async fn run(call: Invocation<'_>, argument: ScaleArgument) -> JobReply {
    let options =
        ScaleOptions { sizes: argument.sizes, at: argument.at, ..ScaleOptions::default() };
    let job = call.run("Fit Scaling", argument.run, move |_, job, progress| {
        let scaling = scale(job, &options, progress)?;
        let sentences =
            sentences::scaling::of_growth(&scaling.program, &scaling.at_label).into_iter().take(3);
        Ok(sentences.chain(scaling.notes).collect::<Vec<_>>().join(" ").replace('`', ""))
    });
    job.await
}
