//! Code around a loop, which runs at its entry and at the start of each iteration.

use looplens_analysis::LoopRef;
use looplens_frontend::rust::{IterationStart, ParsedFile};
use looplens_rewrite::Refusal;
use looplens_source::c_text::{Token, tokens};
use looplens_source::{Edit, FileEdit, SourceFile, Span};

/// Statements on one line. What `entry` declares lives exactly as long as the loop runs, so its
/// destructor or `cleanup` attribute marks every way out.
pub(crate) struct Marks {
    pub entry: String,
    pub iteration: String,
}

impl Marks {
    /// Every line keeps its number. The edits of an outer loop must come before an inner one's.
    pub(crate) fn around(&self, found: &LoopRef) -> Result<FileEdit, Refusal> {
        if found.get().is_parallel && !found.get().is_ignored {
            return Err(Refusal("the loop is parallel already".into()));
        }
        self.around_serial(found)
    }

    /// The same for a run on one thread. It takes the OpenMP pragmas off a parallel loop.
    pub(crate) fn around_serial(&self, found: &LoopRef) -> Result<FileEdit, Refusal> {
        let (source, span) = (found.source(), found.get().span);
        let edits =
            if found.is_rust() { in_rust(source, span, self) } else { in_c(source, span, self) };
        let mut edits = edits.ok_or_else(|| Refusal("a macro writes the loop's body".into()))?;
        if found.get().is_parallel && !found.is_rust() {
            let (_, start) = pragmas_above(source, span.start)
                .ok_or_else(|| Refusal("a macro writes the loop's pragma".into()))?;
            let above = source.slice(Span::new(start, span.start)).windows(4).enumerate();
            let words =
                above.filter(|(_, bytes)| bytes[0].is_ascii_whitespace() && &bytes[1..] == b"omp");
            edits.extend(words.map(|(at, _)| Edit::insert(start + at + 1, "not_")));
        }
        Ok(FileEdit { source: source.clone(), edits })
    }
}

fn in_rust(
    source: &SourceFile,
    span: Span,
    Marks { entry, iteration }: &Marks,
) -> Option<Vec<Edit>> {
    let (whole, begins) = ParsedFile::new(source).iteration_of(span)?;
    let (open, inner, close) = match begins {
        IterationStart::Block(offset) => ("{", Edit::insert(offset, format!(" {iteration}")), "}"),
        // Unlike `inspect`, `map` keeps what the library knows of the length.
        IterationStart::Item(offset) => {
            let link = format!(".map(|looplens_item| {{ {iteration} looplens_item }})");
            ("({", Edit::insert(offset, link), "})")
        }
    };
    Some(vec![
        Edit::insert(whole.start, format!("{open} {entry} ")),
        inner,
        Edit::insert(whole.end, close),
    ])
}

fn in_c(source: &SourceFile, span: Span, Marks { entry, iteration }: &Marks) -> Option<Vec<Edit>> {
    let body = c_body(source.slice(span))?;
    Some(vec![
        before_statement(source, span.start, &format!("{{ {entry}")),
        Edit::insert(span.start + body.start, format!(" {{ {iteration} ")),
        Edit::insert(span.start + body.end, " }"),
        Edit::insert(span.end, " }"),
    ])
}

/// Puts C code on one line before a statement, and before the pragmas that belong to it.
pub(crate) fn before_statement(source: &SourceFile, start: usize, code: &str) -> Edit {
    match pragmas_above(source, start) {
        Some((line, offset)) => Edit::insert(offset, format!("{code}\n#line {line}\n")),
        None => Edit::insert(start, format!("{code} ")),
    }
}

/// From the end of the header, which a macro may write, to the end of the body.
fn c_body(text: &[u8]) -> Option<Span> {
    let words: Vec<_> = tokens(text).filter(|(token, _)| *token != Token::Directive).collect();
    let word = |index: usize| Some(&text[words.get(index)?.1.range()]);
    if word(0)? == b"do" {
        let test = (0..words.len()).rfind(|index| word(*index) == Some(b"while"))?;
        return Some(Span::new(words[0].1.end, words[test].1.start));
    }
    let mut depth = 0;
    let header_end = (0..words.len()).find(|index| {
        depth += i32::from(word(*index) == Some(b"(")) - i32::from(word(*index) == Some(b")"));
        depth == 0 && (*index > 0 || word(1) != Some(b"("))
    })?;
    let is_keyword = matches!(word(0)?, b"for" | b"while");
    let has_body = is_keyword || word(header_end + 1)? != b";";
    has_body.then(|| Span::new(words[header_end].1.end, text.len()))
}

/// The number and the start of the first of the `#pragma` lines that a loop must stay next to.
fn pragmas_above(source: &SourceFile, start: usize) -> Option<(u32, usize)> {
    let before: Vec<_> = tokens(&source.bytes()[..start]).collect();
    let is_pragma = |(token, span): &&(Token, Span)| {
        *token == Token::Directive
            && source.slice(*span)[1..].trim_ascii_start().starts_with(b"pragma")
    };
    let (_, first) = before.iter().rev().take_while(is_pragma).last()?;
    Some((source.position(first.start).line, first.start))
}
