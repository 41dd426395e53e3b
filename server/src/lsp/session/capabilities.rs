//! What the editor can do, and what the server offers it.

use tower_lsp_server::ls_types::{
    ClientCapabilities, CodeActionKind, CodeActionOptions, CodeLensOptions, ExecuteCommandOptions,
    MarkupKind, OneOf, PositionEncodingKind, ServerCapabilities, TextDocumentSyncKind,
    TextDocumentSyncOptions, WorkDoneProgressOptions, WorkspaceFoldersServerCapabilities,
    WorkspaceServerCapabilities,
};

use crate::lsp::protocol::COMMANDS;
use crate::lsp::text::Encoding;

#[derive(Clone, Copy, Debug)]
pub struct Editor {
    pub encoding: Encoding,
    pub takes_versioned_edits: bool,
    pub previews_edits: bool,
    pub resolves_actions: bool,
    pub refreshes_lenses: bool,
    pub refreshes_hints: bool,
    pub shows_progress: bool,
    pub shows_markdown: bool,
    pub watches_files: bool,
}

impl Editor {
    pub fn of(capabilities: &ClientCapabilities) -> Self {
        let workspace = capabilities.workspace.clone().unwrap_or_default();
        let encodings = capabilities.general.as_ref().and_then(|g| g.position_encodings.as_ref());
        let takes_utf8 = encodings.is_some_and(|all| all.contains(&PositionEncodingKind::UTF8));
        let yes = |capability: Option<bool>| capability == Some(true);
        let edits = workspace.workspace_edit.unwrap_or_default();
        let actions = capabilities.text_document.as_ref().and_then(|it| it.code_action.clone());
        let actions = actions.unwrap_or_default();
        let hover = capabilities.text_document.as_ref().and_then(|it| it.hover.as_ref());
        let formats = hover.and_then(|hover| hover.content_format.as_ref());
        Self {
            shows_markdown: formats.is_none_or(|all| all.contains(&MarkupKind::Markdown)),
            encoding: if takes_utf8 { Encoding::Utf8 } else { Encoding::Utf16 },
            watches_files: yes(workspace
                .did_change_watched_files
                .and_then(|it| it.dynamic_registration)),
            takes_versioned_edits: yes(edits.document_changes),
            previews_edits: yes(edits.document_changes)
                && edits.change_annotation_support.is_some(),
            resolves_actions: yes(actions.data_support)
                && actions.resolve_support.is_some_and(|it| it.properties.contains(&"edit".into())),
            refreshes_lenses: yes(workspace.code_lens.and_then(|lens| lens.refresh_support)),
            shows_progress: yes(capabilities.window.as_ref().and_then(|w| w.work_done_progress)),
            refreshes_hints: yes(workspace.inlay_hint.and_then(|hint| hint.refresh_support)),
        }
    }

    pub fn server_capabilities(self) -> ServerCapabilities {
        let synchronization = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::FULL),
            save: Some(true.into()),
            ..Default::default()
        };
        let code_actions = CodeActionOptions {
            code_action_kinds: Some(vec![
                CodeActionKind::QUICKFIX,
                CodeActionKind::REFACTOR_REWRITE,
            ]),
            resolve_provider: Some(self.resolves_actions),
            ..Default::default()
        };
        let folders = WorkspaceFoldersServerCapabilities {
            supported: Some(true),
            change_notifications: Some(OneOf::Left(true)),
        };
        ServerCapabilities {
            position_encoding: Some(match self.encoding {
                Encoding::Utf8 => PositionEncodingKind::UTF8,
                Encoding::Utf16 => PositionEncodingKind::UTF16,
            }),
            text_document_sync: Some(synchronization.into()),
            code_lens_provider: Some(CodeLensOptions { resolve_provider: Some(false) }),
            inlay_hint_provider: Some(OneOf::Left(true)),
            hover_provider: Some(true.into()),
            code_action_provider: Some(code_actions.into()),
            execute_command_provider: Some(ExecuteCommandOptions {
                commands: COMMANDS.iter().map(ToString::to_string).collect(),
                work_done_progress_options: WorkDoneProgressOptions {
                    work_done_progress: Some(true),
                },
            }),
            workspace: Some(WorkspaceServerCapabilities {
                workspace_folders: Some(folders),
                ..Default::default()
            }),
            ..Default::default()
        }
    }
}
