//! The colours, and the kinds of line, that all commands share.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use looplens_depend::Verdict;
use looplens_source::SourceFile;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
/// The width of the line numbers before quoted code.
pub const GUTTER: usize = 8;
const QUOTED_CHARACTERS: usize = 96;

pub fn write_quote(out: &mut impl Write, source: &SourceFile, line: u32) -> io::Result<()> {
    let text = printable(source.text(source.line(line).unwrap_or_default()).trim());
    let cut = text.char_indices().nth(QUOTED_CHARACTERS).map(|(end, _)| end);
    let (text, more) = cut.map_or((&*text, ""), |end| (&text[..end], "…"));
    writeln!(out, "{DIM}{line:>GUTTER$} |{DIM:#} {text}{more}")
}

pub fn write_detail(out: &mut impl Write, label: &str, text: &str) -> io::Result<()> {
    writeln!(out, "{DIM}{label:>9}:{DIM:#} {}", printable(text))
}

pub fn colour(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Independent => AnsiColor::Green.on_default(),
        Verdict::Conditional => AnsiColor::Cyan.on_default(),
        Verdict::Unknown => AnsiColor::Yellow.on_default(),
        Verdict::Dependent => AnsiColor::Red.on_default(),
    }
}

/// What ends a loop's headline. A function that could not be parsed has no name.
pub fn within(function: &str) -> String {
    match function {
        "" => String::new(),
        _ => format!(" {DIM}(in {}){DIM:#}", printable(function)),
    }
}

/// The user's text without the characters that a terminal would obey.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub fn three_digits(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 3.0) as usize;
    format!("{value:.decimals$}")
}
