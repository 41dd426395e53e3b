//! A quick guess at what a file defines and names, which picks the files that are worth lowering.

use std::sync::Arc;

use looplens_frontend::c_family::habits_of_text;
use looplens_frontend::c_family::specialisation_of;
use looplens_ir::Habits;
use looplens_source::ContentHash;
use looplens_source::c_text::{Token, tokens};
use rustc_hash::FxHashSet;

/// Each takes the name of a symbol in a string.
const JOINING: [&[u8]; 5] = [b"alias", b"__alias__", b"asm", b"__asm", b"__asm__"];

/// Names are kept as hashes, because a project has many.
#[derive(Default)]
pub struct NameIndex {
    named: FxHashSet<ContentHash>,
    /// Those after a dot, which are not in `named` for that.
    members: FxHashSet<ContentHash>,
    defined: FxHashSet<ContentHash>,
    /// Those of `defined` that have a type before them and no class, the allocators, and the
    /// functions that follow a `template <>`.
    exported: FxHashSet<ContentHash>,
    /// The words of each declaration or pragma that gives a symbol a second name.
    joined: FxHashSet<ContentHash>,
    included: FxHashSet<ContentHash>,
    macros: FxHashSet<ContentHash>,
    pub habits: Arc<Habits>,
}

impl NameIndex {
    /// A definition is a name and a parenthesis, followed by what can lead to a function's body.
    pub fn of(whole: &[u8]) -> Self {
        let mut names = Self { habits: habits_of_text(whole).into(), ..Self::default() };
        let (mut previous, mut called, mut just_closed) = (None, Vec::new(), None);
        let mut before: [&[u8]; 2] = [b"", b""];
        let (mut statement_start, mut joins) = (0, false);
        for (token, span) in tokens(whole) {
            let text = &whole[span.range()];
            let word = (token == Token::Word).then(|| ContentHash::of(text));
            let before_body = word.is_some() || matches!(text, b"{" | b":" | b"-");
            if let Some((name, has_type)) = just_closed.take().filter(|_| before_body) {
                names.defined.insert(name);
                names.exported.extend((has_type && !matches!(text, b":" | b"-")).then_some(name));
            }
            if before[1] == b"." { &mut names.members } else { &mut names.named }.extend(word);
            match text {
                b"new" | b"delete" if before[1] == b"operator" => {
                    let forms = [&b""[..], b"[]"].map(|form| [b"operator", text, form].concat());
                    names.exported.extend(forms.iter().map(|it| ContentHash::of(it)));
                }
                b"(" => called.push(previous.map(|name| (name, may_end_type(before[0])))),
                b")" => just_closed = called.pop().flatten(),
                _ if token == Token::Directive => names.add_directive(text),
                _ => {}
            }
            joins |= before[1] == b"(" && text.starts_with(b"\"") && JOINING.contains(&before[0]);
            // Only a statement of assembly has operands.
            joins &= text != b":";
            if matches!(text, b";" | b"{" | b"}") {
                if std::mem::take(&mut joins) {
                    names
                        .joined
                        .extend(words_of(&whole[statement_start..span.start]).map(ContentHash::of));
                }
                statement_start = span.end;
            }
            if before == [b"template", &b"<"[..]] && text == b">" {
                names.exported.extend(specialised_function(&whole[span.end..]));
            }
            (previous, before) = (word, [before[1], text]);
        }
        names
    }

    fn add_directive(&mut self, text: &[u8]) {
        let words = words_of(text);
        if text.contains(&b'=') && words.clone().take(2).eq([&b"pragma"[..], b"weak"]) {
            self.joined.extend(words.clone().map(ContentHash::of));
        }
        let mut leading = words.clone();
        if leading.next() == Some(b"define") {
            self.macros.extend(leading.next().map(ContentHash::of));
        }
        self.named.extend(words.map(ContentHash::of));
        self.included.extend(text.split(|byte| b"\"<>/".contains(byte)).map(ContentHash::of));
    }

    pub fn mentions(&self, identifier: &str) -> bool {
        self.named.contains(&ContentHash::of(identifier.as_bytes()))
    }

    pub fn may_mean(&self, identifier: &ContentHash, may_be_member: bool) -> bool {
        self.named.contains(identifier) || may_be_member && self.members.contains(identifier)
    }

    pub fn defines(&self, function: &str) -> bool {
        self.defined.contains(&ContentHash::of(function.as_bytes()))
    }

    /// It may define a function that the linker knows by this name alone.
    pub fn may_export(&self, function: &ContentHash) -> bool {
        self.exported.contains(function)
    }

    /// It may make this symbol and another stand for one object.
    pub fn may_join(&self, symbol: &ContentHash) -> bool {
        self.joined.contains(symbol)
    }

    pub fn defines_macro(&self, name: &str) -> bool {
        self.macros.contains(&ContentHash::of(name.as_bytes()))
    }

    pub fn includes(&self, file_name: &str) -> bool {
        self.included.contains(&ContentHash::of(file_name.as_bytes()))
    }

    pub fn has_cpp_keywords(&self) -> bool {
        !self.mentions("__cplusplus")
            && ["template", "namespace", "std"].iter().any(|it| self.mentions(it))
    }
}

fn words_of(text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    let words = text.split(|byte| !(byte.is_ascii_alphanumeric() || *byte == b'_'));
    words.filter(|word| !word.is_empty())
}

/// The function whose declaration begins the text: `get` for `int Box<int>::get<2>() {…}`.
fn specialised_function(text: &[u8]) -> Option<ContentHash> {
    let (mut depth, mut name) = (0, None);
    for (token, span) in tokens(text) {
        match &text[span.range()] {
            b"<" => depth += 1,
            b">" => depth -= 1,
            b"(" if depth == 0 => break,
            b"{" | b";" => return None,
            word if depth == 0 && token == Token::Word => name = Some(word),
            _ => {}
        }
    }
    Some(ContentHash::of(specialisation_of(&String::from_utf8_lossy(name?)).as_bytes()))
}

/// The token may be the last of a function's result type. Old C leaves an `int` out.
fn may_end_type(token: &[u8]) -> bool {
    token.first().is_none_or(|it| it.is_ascii_alphabetic() || b"_*)};#".contains(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_prototypes_and_comments_define_nothing() {
        let names = NameIndex::of(
            b"#include \"a/grid.h\"\n// main() runs it\nint g(int);\nint G::f(int (*h)()) const { g(1); }",
        );
        assert!(names.defines("f") && names.mentions("g") && names.includes("grid.h"));
        assert!(!names.defines("g") && !names.defines("main") && !names.mentions("main"));
    }
}
