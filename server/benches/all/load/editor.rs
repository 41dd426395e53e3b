//! Drives `looplens lsp` as an editor would.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::measure::LOOPLENS;

pub struct Editor {
    server: Child,
    answers: BufReader<ChildStdout>,
    /// The last id of a request, or version of a file.
    count: u64,
}

fn uri(path: &Path) -> String {
    format!("file://{}", std::path::absolute(path).unwrap().display())
}

impl Editor {
    pub fn start(folder: &str) -> Self {
        let mut command = Command::new(LOOPLENS);
        command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().unwrap();
        let answers = BufReader::new(server.stdout.take().unwrap());
        let mut editor = Self { server, answers, count: 0 };
        let capabilities = json!({ "workspace": { "codeLens": { "refreshSupport": true } } });
        let root = uri(Path::new(folder));
        editor.request("initialize", json!({ "rootUri": root, "capabilities": capabilities }));
        editor.notify("initialized", json!({}));
        editor
    }

    pub fn open(&mut self, path: &Path) -> String {
        let text = fs::read_to_string(path).unwrap();
        let file = json!({ "uri": uri(path), "languageId": "", "version": 0, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": file }));
        text
    }

    pub fn edit(&mut self, path: &Path, text: &str) {
        self.count += 1;
        let file = json!({ "uri": uri(path), "version": self.count });
        let change = json!({ "textDocument": file, "contentChanges": [{ "text": text }] });
        self.notify("textDocument/didChange", change);
    }

    /// The titles.
    pub fn lenses(&mut self, path: &Path) -> Vec<String> {
        let lenses =
            self.request("textDocument/codeLens", json!({ "textDocument": { "uri": uri(path) } }));
        let titles = lenses.as_array().unwrap().iter().map(|lens| &lens["command"]["title"]);
        titles.map(|title| title.as_str().unwrap().to_owned()).collect()
    }

    /// Waits for the verdicts that rest on the whole program, as a hover does.
    pub fn settle(&mut self, path: &Path) {
        let start = json!({ "line": 0, "character": 0 });
        let place = json!({ "textDocument": { "uri": uri(path) }, "position": start });
        self.request("textDocument/hover", place);
    }

    /// A field of the server's status, such as `VmRSS:`, in MB.
    pub fn memory(&self, field: &str) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.server.id())).unwrap();
        let size = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        size.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0 / 1e6
    }

    fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "method": method, "params": params }));
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.count += 1;
        self.send(json!({ "id": self.count, "method": method, "params": params }));
        loop {
            let mut message = self.receive();
            if message["method"].is_null() {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            } else if !message["id"].is_null() {
                self.send(json!({ "id": message["id"], "result": null }));
            }
        }
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let (body, input) = (message.to_string(), self.server.stdin.as_mut().unwrap());
        input
            .write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
            .unwrap();
    }

    fn receive(&mut self) -> Value {
        let header =
            (&mut self.answers).lines().map(Result::unwrap).take_while(|it| !it.is_empty());
        let length = header.filter_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
        let mut body = vec![0; length.last().expect("the server has ended")];
        self.answers.read_exact(&mut body).unwrap();
        serde_json::from_slice(&body).unwrap()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).unwrap();
    }
}
