//! Fills in the placeholders of a feature's text.

use std::collections::BTreeMap;

/// What each placeholder stands for. `$BODY` is under `body`.
pub type Texts = BTreeMap<String, String>;

/// Replaces each placeholder that `texts` has, and then those in its replacement. Others stay.
///
/// With `body = "a();\nb();"` and `step = ""`, the lines `  $BODY` and `  $STEP` become `  a();`
/// and `  b();`: a replacement takes the indentation of its line, and a line left blank is dropped.
pub fn expand(text: &str, texts: &Texts) -> String {
    let lines = text.lines().filter_map(|line| {
        let expanded = expand_line(line, texts);
        (line.is_empty() || !expanded.trim().is_empty()).then_some(expanded)
    });
    Vec::from_iter(lines).join("\n")
}

fn expand_line(line: &str, texts: &Texts) -> String {
    let break_and_indent = format!("\n{}", &line[..line.len() - line.trim_start().len()]);
    let mut pieces = line.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let end = piece.find(|it: char| !it.is_ascii_uppercase()).unwrap_or(piece.len());
        match texts.get(&piece[..end].to_lowercase()) {
            Some(text) => expanded += &expand(text, texts).replace('\n', &break_and_indent),
            None => expanded += &format!("${}", &piece[..end]),
        }
        expanded += &piece[end..];
    }
    expanded
}

/// Adds lines to a text, which need not exist yet.
pub fn append(texts: &mut Texts, key: &str, lines: &str) {
    let text = texts.entry(key.to_owned()).or_default();
    if !text.is_empty() && !lines.is_empty() {
        text.push('\n');
    }
    text.push_str(lines.trim_end());
}

pub fn texts<const N: usize>(pairs: [(&str, &str); N]) -> Texts {
    pairs.into_iter().map(|(key, text)| (key.to_owned(), text.to_owned())).collect()
}
