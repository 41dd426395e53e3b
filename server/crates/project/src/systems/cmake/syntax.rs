//! Reads a `CMakeLists.txt` as a list of commands, without evaluating any.

use looplens_source::Span;

pub struct Command {
    /// In lower case.
    pub name: String,
    pub arguments: Vec<String>,
    pub span: Span,
}

impl Command {
    pub fn has(&self, word: &str) -> bool {
        self.arguments.iter().any(|argument| argument == word)
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.arguments.iter().any(|argument| argument.contains(text))
    }
}

pub fn parse(text: &[u8]) -> Vec<Command> {
    let (mut commands, mut words, mut depth) = (Vec::new(), Vec::<(usize, String)>::new(), 0);
    let mut at = if text.starts_with("\u{FEFF}".as_bytes()) { 3 } else { 0 };
    while at < text.len() {
        let length = token_length(&text[at..]);
        match text[at] {
            b'(' => depth += 1,
            b')' if depth > 1 => depth -= 1,
            b')' => {
                depth = 0;
                let mut words = words.drain(..);
                commands.extend(words.next().map(|(start, name)| Command {
                    name: name.to_lowercase(),
                    arguments: words.map(|(_, word)| word).collect(),
                    span: Span::new(start, at),
                }));
            }
            first if first == b'#' || first.is_ascii_whitespace() => {}
            _ => {
                let word = String::from_utf8_lossy(&text[at..at + length]);
                words.push((at, word.trim_matches('"').to_owned()));
            }
        }
        at += length;
    }
    commands
}

fn token_length(text: &[u8]) -> usize {
    let through = |is_last: &dyn Fn(&[u8]) -> bool| {
        text.windows(2).position(is_last).map_or(text.len(), |at| at + 2)
    };
    let is_boundary = |byte: &u8| byte.is_ascii_whitespace() || b"()#".contains(byte);
    match text {
        [b'#', b'[', b'[', ..] => through(&|pair| pair == b"]]"),
        [b'#', ..] => through(&|pair| pair[1] == b'\n'),
        [b'"', ..] => through(&|pair| pair[0] != b'\\' && pair[1] == b'"'),
        _ => text.iter().position(is_boundary).unwrap_or(text.len()).max(1),
    }
}
