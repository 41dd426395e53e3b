//! `looplens/targets`: the programs that a survey could run.

use std::path::Path;

use looplens_analysis::Need;
use looplens_host::Cancel;
use looplens_jobs::run::{TargetChoice, find_targets};
use looplens_source::Language;
use tower_lsp_server::jsonrpc::Result;

use crate::lsp::convert;
use crate::lsp::error::failure;
use crate::lsp::protocol::{Target, Targets};
use crate::lsp::session::Session;

/// The programs of the workspace folder, with those that `scope` is part of first.
pub fn targets(session: &Session, scope: &Path, cancel: &Cancel) -> Result<Targets> {
    session.require_trust()?;
    let root = session.project_root(scope);
    let found = find_targets(&root, cancel).map_err(failure)?;
    let (near, far): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|choice| scope.starts_with(&choice.target.path));
    let obvious = match (&likely(&near, scope)[..], &likely(&far, scope)[..]) {
        ([only], _) | ([], [only]) => Some(target(session, only)?),
        _ => None,
    };
    let project = convert::uri(session, near.first().map_or(&root, |choice| &choice.target.path))?;
    let alone =
        as_lone_program(session, scope).filter(|_| near.iter().all(|c| c.target.path != scope));
    let all = near.iter().chain(&alone).chain(&far).map(|choice| target(session, choice));
    Ok(Targets { project, targets: all.collect::<Result<_>>()?, obvious })
}

/// Of a folder's several builds, the first for the language of the file at hand.
fn likely<'a>(choices: &'a [TargetChoice], scope: &Path) -> Vec<&'a TargetChoice> {
    let fits = |it: &TargetChoice| {
        it.languages.is_empty() || Language::of(scope).is_none_or(|own| it.languages.contains(&own))
    };
    let any_fits = choices.iter().any(fits);
    choices.iter().filter(|it| !it.is_alternative && (fits(it) || !any_fits)).collect()
}

/// A file with a `main` can be run by itself, even inside a project that does not build it.
fn as_lone_program(session: &Session, file: &Path) -> Option<TargetChoice> {
    let analysis = session.workspace().analyze_for(file, &Need::Verdicts, None).ok()?;
    analysis.functions.iter().any(|function| function.name == "main").then(|| TargetChoice {
        target: looplens_jobs::run::RunTarget { path: file.to_owned(), name: None },
        label: session.workspace().display_path(file),
        detail: "the current file".into(),
        ..TargetChoice::default()
    })
}

fn target(session: &Session, choice: &TargetChoice) -> Result<Target> {
    Ok(Target {
        label: choice.label.clone(),
        detail: choice.detail.clone(),
        uri: convert::uri(session, &choice.target.path)?,
        name: choice.target.name.clone(),
        build_system: choice.build_system,
    })
}
