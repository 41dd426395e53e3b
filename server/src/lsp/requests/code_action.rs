//! `textDocument/codeAction`: the fixes of the loops at the cursor, and of the faults under it.

use looplens_engine::{Fix, Safety, Span};
use tower_lsp_server::jsonrpc::Result;
use tower_lsp_server::ls_types::{
    CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionParams, Command,
};

use crate::lsp::protocol::SHOW_FOLLOW_UP;
use crate::lsp::session::OpenFile;
use crate::lsp::{convert, diagnostics, loops};

pub fn actions(file: &OpenFile, params: &CodeActionParams) -> Result<Vec<CodeActionOrCommand>> {
    let only = params.context.only.as_ref();
    if only.is_some_and(|kinds| !kinds.contains(&CodeActionKind::QUICKFIX)) {
        return Ok(Vec::new());
    }
    let span = Span::new(file.text.offset(params.range.start), file.text.offset(params.range.end));
    let mut actions = of_faults(file, span)?;
    actions.extend(of_loops(file, span.start)?);
    Ok(actions.into_iter().map(CodeActionOrCommand::CodeAction).collect())
}

fn of_faults(file: &OpenFile, selection: Span) -> Result<Vec<CodeAction>> {
    let faults = file.analysis.diagnostics.iter();
    faults
        .filter(|fault| fault.span.start <= selection.end && selection.start <= fault.span.end)
        .filter_map(|fault| Some((fault, fault.fix.as_ref()?)))
        .map(|(fault, fix)| {
            let diagnostics = Some(vec![diagnostics::of_fault(file, fault)]);
            Ok(CodeAction { diagnostics, ..action(file, fix)? })
        })
        .collect()
}

/// The title of a fix for a loop other than the nearest says which loop it changes.
fn of_loops(file: &OpenFile, offset: usize) -> Result<Vec<CodeAction>> {
    let mut actions = Vec::new();
    for (distance, index) in loops::at_cursor(file.analysis, offset).into_iter().enumerate() {
        let subject = &file.analysis.loops[index];
        for fix in &subject.fixes {
            let mut action = action(file, fix)?;
            if distance > 0 {
                let start = file.analysis.source.position(subject.span.start);
                action.title = format!("Loop at {}:{}: {}", start.line, start.column, fix.title);
                action.is_preferred = Some(false);
            }
            actions.push(action);
        }
    }
    Ok(actions)
}

fn action(file: &OpenFile, fix: &Fix) -> Result<CodeAction> {
    let follow_up = fix.follow_up.as_ref().map(|message| {
        let arguments = Some(vec![message.as_str().into()]);
        Command::new("Show what is left to do".into(), SHOW_FOLLOW_UP.into(), arguments)
    });
    Ok(CodeAction {
        title: fix.title.clone(),
        kind: Some(CodeActionKind::QUICKFIX),
        edit: Some(convert::workspace_edit(file.session, fix)?),
        command: follow_up,
        is_preferred: Some(fix.safety == Safety::Safe),
        ..Default::default()
    })
}
