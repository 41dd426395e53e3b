//! `textDocument/codeAction`: the fixes of the loops at the cursor, and of the faults under it.
//!
//! An editor that can gets an action's edit only when the user chooses it. By then a build file may
//! have changed, and VS Code does not look at the versions in an action's edit.

use looplens_analysis::AnalyzedLoop;
use looplens_depend::Safety;
use looplens_rewrite::Fix;
use looplens_source::Span;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tower_lsp_server::jsonrpc::Result;
use tower_lsp_server::ls_types::{
    CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionParams, Command, Range,
    VersionedTextDocumentIdentifier,
};

use crate::lsp::error::failure;
use crate::lsp::present::{calls, kernels, loops};
use crate::lsp::protocol::SHOW_FOLLOW_UP;
use crate::lsp::session::OpenFile;
use crate::lsp::{convert, diagnostics};

/// What finds an action again, beside its title.
#[derive(Clone, Deserialize, Serialize)]
pub struct ActionKey {
    pub document: VersionedTextDocumentIdentifier,
    pub range: Range,
    only: Option<Vec<CodeActionKind>>,
}

/// An action that has no edit yet.
type Offer<'a> = (CodeAction, &'a Fix);

pub fn actions(file: &OpenFile, params: CodeActionParams) -> Result<Vec<CodeActionOrCommand>> {
    let document =
        VersionedTextDocumentIdentifier::new(params.text_document.uri, file.document.version);
    let origin = ActionKey { document, range: params.range, only: params.context.only };
    let complete = |(action, fix): Offer| match file.session.editor.resolves_actions {
        true => Ok(CodeAction { data: Some(json!(origin)), ..action }),
        false => with_edit(file, (action, fix)),
    };
    offers(file, &origin).into_iter().map(|offer| complete(offer).map(Into::into)).collect()
}

/// `codeAction/resolve`. The title tells the fix's safety, so it must still be the same.
pub fn resolve(file: &OpenFile, origin: &ActionKey, title: &str) -> Result<(CodeAction, Fix)> {
    let offer = offers(file, origin).into_iter().find(|(action, _)| action.title == title);
    let offer = offer.filter(|_| origin.document.version == file.document.version);
    let (action, fix) = offer.ok_or_else(|| failure(convert::OUTDATED_FIX))?;
    Ok((with_edit(file, (action, fix))?, fix.clone()))
}

fn with_edit(file: &OpenFile, (action, fix): Offer) -> Result<CodeAction> {
    Ok(CodeAction { edit: Some(convert::workspace_edit(file.session, fix)?), ..action })
}

fn offers<'a>(file: &'a OpenFile, ActionKey { range, only, .. }: &ActionKey) -> Vec<Offer<'a>> {
    let span = Span::new(file.text.offset(range.start), file.text.offset(range.end));
    let mut offers = Vec::new();
    if only.as_ref().is_none_or(|kinds| kinds.contains(&CodeActionKind::QUICKFIX)) {
        offers.extend(of_faults(file, span));
        let call = calls::at_cursor(file.analysis, span.start);
        offers.extend(call.and_then(|call| call.fix.as_ref()).map(offer));
        offers.extend(of_loops(file, span.start, |found| {
            found.fixes.iter().chain(found.promising_fixes().map(|(fix, _)| fix)).collect()
        }));
        let of_kernel = kernels::fixes_at(file, span.start).into_iter().flatten().flatten();
        offers.extend(of_kernel.map(offer));
    }
    // Every transformation that is legal is there for those who ask, whether or not it could pay.
    let rewrites = [CodeActionKind::REFACTOR, CodeActionKind::REFACTOR_REWRITE];
    if only.iter().flatten().any(|kind| rewrites.contains(kind)) {
        let all = of_loops(file, span.start, |found| found.transformations.iter().collect());
        let kind = || Some(CodeActionKind::REFACTOR_REWRITE);
        offers.extend(all.into_iter().map(|(it, fix)| (CodeAction { kind: kind(), ..it }, fix)));
    }
    offers
}

fn of_faults<'a>(file: &'a OpenFile, selection: Span) -> Vec<Offer<'a>> {
    let faults = file.analysis.diagnostics.iter();
    faults
        .filter(|fault| fault.span.start <= selection.end && selection.start <= fault.span.end)
        .filter_map(|fault| {
            let (action, fix) = offer(fault.fix.as_ref()?);
            let diagnostics = Some(vec![diagnostics::of_fault(file, fault)]);
            Some((CodeAction { diagnostics, ..action }, fix))
        })
        .collect()
}

/// The title of a fix for a loop other than the nearest says which loop it changes.
fn of_loops<'a>(
    file: &'a OpenFile,
    offset: usize,
    fixes: fn(&AnalyzedLoop) -> Vec<&Fix>,
) -> Vec<Offer<'a>> {
    let mut offers = Vec::new();
    for (distance, index) in loops::at_cursor(file.analysis, offset).into_iter().enumerate() {
        let found = &file.analysis.loops[index];
        for (mut action, fix) in fixes(found).into_iter().map(offer) {
            if !fix.is_threading() || file.results(index).is_advised_against() {
                action.is_preferred = Some(false);
            }
            if distance > 0 {
                let start = file.analysis.source.position(found.span.start);
                action.title = format!("Loop at {}:{}: {}", start.line, start.column, fix.title);
                action.is_preferred = Some(false);
            }
            offers.push((action, fix));
        }
    }
    offers
}

fn offer(fix: &Fix) -> Offer<'_> {
    let follow_up = fix.follow_up.as_ref().map(|message| {
        let arguments = Some(vec![message.as_str().into()]);
        Command::new("Show what is left to do".into(), SHOW_FOLLOW_UP.into(), arguments)
    });
    let action = CodeAction {
        title: fix.title.clone(),
        kind: Some(CodeActionKind::QUICKFIX),
        command: follow_up,
        is_preferred: Some(fix.safety == Safety::Safe),
        ..Default::default()
    };
    (action, fix)
}
