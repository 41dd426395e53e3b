//! Writes new lines of C and C++, with the file's own indentation and line ends.

use super::c_loop::CLoop;
use crate::text::{indented, new_line};

pub const LINE_WIDTH: usize = 100;

/// Lines, each with the line end before it.
pub struct Writer<'a> {
    /// A line end, and the indentation of the loop.
    margin: Vec<u8>,
    step: &'a [u8],
    /// Counted from the loop's own indentation.
    pub level: usize,
    pub text: Vec<u8>,
}

impl<'a> Writer<'a> {
    pub fn new(c_loop: &CLoop<'a>) -> Self {
        let margin = new_line(c_loop.source, c_loop.span().start);
        Self { margin, step: c_loop.indentation_step(), level: 0, text: Vec::new() }
    }

    pub fn new_line(&self, level: usize) -> Vec<u8> {
        [&self.margin[..], &self.step.repeat(level)].concat()
    }

    /// What follows a line end in `text` is indented one level more.
    pub fn line(&mut self, text: &str) {
        for (number, line) in text.lines().chain(text.is_empty().then_some("")).enumerate() {
            self.text.extend(self.new_line(self.level + usize::from(number > 0)));
            self.text.extend(line.as_bytes());
        }
    }

    pub fn lines(&mut self, lines: &[String]) {
        lines.iter().for_each(|line| self.line(line));
    }

    /// Text that is indented as the loop itself is.
    pub fn block(&mut self, text: &[u8]) {
        self.line("");
        self.text.extend(indented(text, &self.step.repeat(self.level)));
    }

    pub fn open(&mut self, header: &str) {
        self.line(&format!("{header} {{"));
        self.level += 1;
    }

    pub fn close(&mut self) {
        self.level -= 1;
        self.line("}");
    }
}

/// A pragma, in lines that are joined by backslashes.
pub fn pragma(directive: &str, clauses: &[String], width: usize) -> String {
    let opening = format!("#pragma omp {directive}");
    wrapped([&opening].into_iter().chain(clauses).map(|it| &**it), width).join(" \\\n")
}

/// The lines of a comment in the language's style.
pub fn commented(c_loop: &CLoop, sentence: &str) -> Vec<String> {
    let sentence = sentence.replace("*/", "* /").replace("/*", "/ *");
    let lines = wrapped(sentence.split_whitespace(), LINE_WIDTH - 20);
    let last = lines.len() - 1;
    let mark = |(number, line): (usize, &String)| match c_loop.form.is_cpp {
        true => format!("// {line}"),
        false => {
            let (open, close) =
                (if number == 0 { "/*" } else { "  " }, if number == last { " */" } else { "" });
            format!("{open} {line}{close}")
        }
    };
    lines.iter().enumerate().map(mark).collect()
}

fn wrapped<'w>(words: impl Iterator<Item = &'w str>, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut().filter(|line| line.len() + word.len() < width) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word.to_owned()),
        }
    }
    lines
}
