//! `looplens.roofline`: places the hot loops against the ceilings, and sums up the hottest.

use looplens_jobs::roofline::roofline;
use looplens_report::RooflineView;

use super::run::{Invocation, JobReply, RunArgument};

pub async fn run(call: Invocation<'_>, argument: RunArgument) -> JobReply {
    let job = call.run("Roofline", argument, |saved, job, progress| {
        let survey = roofline(job, None, progress)?;
        let view = RooflineView::of(saved, &survey);
        let hottest = view.as_ref().and_then(|view| view.points.first()).map(|point| {
            let (file, line) =
                (saved.workspace.display_path(&point.location.file), point.location.line);
            format!("The loop at {file}:{line} is {}.", point.summary)
        });
        Ok(hottest.unwrap_or("No loop that can be counted takes 1% of the time.".into()))
    });
    job.await
}
