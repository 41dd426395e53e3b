//! `looplens.check`: watches the loop at a cursor in a run, stores what that shows, and sums it up.

use looplens_analysis::Error;
use looplens_jobs::check::{CheckBudget, check};
use looplens_report::sentences;
use serde::Deserialize;
use tower_lsp_server::ls_types::MessageType;

use super::run::{Invocation, JobReply, LoopArgument};

/// The hover has the rest.
const REMARKS_SHOWN: usize = 3;

#[derive(Deserialize)]
pub struct CheckArgument {
    #[serde(flatten)]
    run: LoopArgument,
    #[serde(default)]
    full: bool,
}

pub async fn run(call: Invocation<'_>, argument: CheckArgument) -> JobReply {
    let session = call.session;
    let budget = if argument.full { CheckBudget::FULL } else { CheckBudget::DEFAULT };
    let job =
        call.run_on_loop("Check Dependences", argument.run, move |saved, job, found, progress| {
            let failures = check(job, std::slice::from_ref(&found), budget, progress)?;
            failures.into_iter().flatten().next().map_or(Ok(()), Err)?;
            let path = found.source().path();
            let file = saved.file(path)?;
            let observed = file.results.loops.get(found.index).and_then(|it| it.observed.as_ref());
            let observed = observed.ok_or_else(|| Error::Changed(path.to_owned()))?;
            let remarks = sentences::check::remarks(observed, path)
                .into_iter()
                .take(REMARKS_SHOWN)
                .map(|it| it.text);
            let line = found.source().position(found.get().span.start).line;
            let heading =
                format!("The loop on line {line}: {}.", sentences::check::summary(observed));
            let summary = std::iter::once(heading).chain(remarks).collect::<Vec<_>>().join(" ");
            Ok((summary.replace('`', ""), observed.contradicts))
        });
    let Some((summary, contradicts)) = job.await? else { return Ok(None) };
    if contradicts {
        session.client.show_message(MessageType::ERROR, &summary).await;
    }
    Ok(Some(summary))
}
