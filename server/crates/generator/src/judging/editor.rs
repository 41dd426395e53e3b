//! Gets the edits of fixes from `looplens lsp`, which analyses a file once for all of them.
//! `looplens fix` would do so again for each.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::verdicts::Answer;
use crate::Language;
use crate::writing::Files;

#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    #[serde(skip)]
    path: String,
    range: Range,
    new_text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Range {
    start: Position,
    end: Position,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Position {
    line: usize,
    character: usize,
}

/// The edits to the sources of each case that has a default fix. None, if the editor lacks it.
pub fn edits(
    looplens: &Path,
    folder: &Path,
    language: Language,
    files: &Files,
    answers: &[Option<Answer>],
) -> Result<BTreeMap<usize, Vec<Edit>>> {
    let (root, main) = (uri(&folder.canonicalize()?), language.sources()[0]);
    let (mut server, file) = (Server::start(looplens)?, format!("{root}/{main}"));
    // With trust, each fix in Rust would start rustfmt. Its verdicts need no other program.
    let options =
        json!({ "trusted": language != Language::Rust, "settings": { "askBuild": false } });
    let start = json!({ "rootUri": root, "capabilities": {}, "initializationOptions": options });
    server.request("initialize", start)?;
    server.send(json!({ "method": "initialized", "params": {} }))?;
    let document = json!({ "uri": file, "languageId": "", "version": 0, "text": files.0[main] });
    server.send(
        json!({ "method": "textDocument/didOpen", "params": { "textDocument": document } }),
    )?;

    // A range to the end of the file has the server make all the edits at the first request.
    let end = json!({ "line": files.0[main].lines().count(), "character": 0 });
    let mut edits = BTreeMap::new();
    for (case, answer) in answers.iter().enumerate() {
        let Some(Answer { line, column, default_fix: Some(title), .. }) = answer else { continue };
        let range = json!({ "start": { "line": line - 1, "character": column - 1 }, "end": end });
        let context = json!({ "diagnostics": [] });
        let place = json!({ "textDocument": { "uri": file }, "range": range, "context": context });
        let actions = server.request("textDocument/codeAction", place)?;
        let action = actions.as_array().into_iter().flatten().find(|it| it["title"] == **title);
        edits.insert(case, action.map_or(Ok(Vec::new()), |it| edits_of(it, files))?);
    }
    Ok(edits)
}

fn edits_of(action: &Value, files: &Files) -> Result<Vec<Edit>> {
    let mut all = Vec::new();
    for (uri, edits) in action["edit"]["changes"].as_object().context("an action has no edit")? {
        let path = files.0.keys().find(|path| uri.ends_with(&format!("/{path}")));
        let path = path.with_context(|| format!("a fix changes {uri}"))?;
        let edits = Vec::<Edit>::deserialize(edits)?.into_iter();
        all.extend(edits.map(|edit| Edit { path: path.clone(), ..edit }));
    }
    Ok(all)
}

/// An edit that several fixes share, such as an `#include`, is made once. The files are ASCII.
pub fn apply<'a>(files: &Files, edits: impl IntoIterator<Item = &'a Edit>) -> Files {
    let mut distinct = Vec::<&Edit>::new();
    for edit in edits {
        if !distinct.contains(&edit) {
            distinct.push(edit);
        }
    }
    distinct.sort_by_key(|edit| edit.range);
    let mut fixed = files.clone();
    for (path, text) in &mut fixed.0 {
        let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        let starts = Vec::from_iter([0].into_iter().chain(breaks));
        let offset = |place: Position| starts[place.line] + place.character;
        for edit in distinct.iter().rev().filter(|edit| edit.path == *path) {
            text.replace_range(offset(edit.range.start)..offset(edit.range.end), &edit.new_text);
        }
    }
    fixed
}

fn uri(path: &Path) -> String {
    let escape = |byte: &u8| match byte.is_ascii_alphanumeric() || b"/-._".contains(byte) {
        true => char::from(*byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    format!("file://{}", String::from_iter(path.as_os_str().as_encoded_bytes().iter().map(escape)))
}

struct Server {
    process: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    requests: u64,
}

impl Server {
    fn start(looplens: &Path) -> Result<Self> {
        let mut command = Command::new(looplens);
        let mut process =
            command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) =
            process.stdin.take().zip(process.stdout.take()).context("no pipes")?;
        Ok(Self { process, input, output: BufReader::new(output), requests: 0 })
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.requests += 1;
        self.send(json!({ "id": self.requests, "method": method, "params": params }))?;
        loop {
            let mut message = self.receive()?;
            if message["method"].is_null() {
                ensure!(message["error"].is_null(), "{method}: {message}");
                return Ok(message["result"].take());
            } else if !message["id"].is_null() {
                self.send(json!({ "id": message["id"], "result": null }))?;
            }
        }
    }

    fn send(&mut self, mut message: Value) -> Result<()> {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        Ok(self
            .input
            .write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?)
    }

    fn receive(&mut self) -> Result<Value> {
        let header =
            (&mut self.output).lines().map_while(Result::ok).take_while(|it| !it.is_empty());
        let length = header.filter_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
        let mut body = vec![0; length.last().context("the language server has ended")?];
        self.output.read_exact(&mut body)?;
        Ok(serde_json::from_slice(&body)?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // It may have ended already, which a request has then reported.
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
