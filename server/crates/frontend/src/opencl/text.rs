//! Makes OpenCL C into text that a C parser reads, by blanking what C lacks. Offsets do not move.

use looplens_source::Span;
use looplens_source::c_text::{Token, tokens};
use rustc_hash::FxHashMap;

use crate::c_family::attributes::{self, Meaning};

const QUALIFIERS: [&str; 9] = [
    "kernel",
    "global",
    "local",
    "constant",
    "private",
    "generic",
    "read_only",
    "write_only",
    "read_write",
];

pub struct KernelText {
    pub bytes: Vec<u8>,
    /// Where each blanked qualifier stood, without its underscores.
    qualifiers: Vec<(usize, &'static str)>,
    /// Where each directive but `#pragma` stood.
    directives: Vec<usize>,
    /// Where each attribute stood that is not known to be harmless.
    refused: Vec<usize>,
    /// The texts that each macro is given, in any branch of an `#if`.
    macros: FxHashMap<String, Vec<String>>,
}

impl KernelText {
    pub fn new(saved: &[u8], definitions: &[&str]) -> Self {
        let (qualifiers, directives, refused, macros) = Default::default();
        let bytes = vec![b' '; saved.len()];
        let mut text = Self { bytes, qualifiers, directives, refused, macros };
        let all = Vec::from_iter(tokens(saved));
        let spellings = Vec::from_iter(all.iter().map(|(_, span)| &saved[span.range()]));
        let mut index = 0;
        while let Some(&(token, span)) = all.get(index) {
            if let Some((length, names)) = attributes::read(&spellings[index..]) {
                let is_refused = |name: &&str| attributes::meaning(name) == Meaning::Refused;
                text.refused.extend(names.iter().any(is_refused).then_some(span.start));
                index += length;
                continue;
            }
            let spelling = String::from_utf8_lossy(spellings[index]);
            match QUALIFIERS.iter().find(|word| **word == spelling.trim_start_matches("__")) {
                _ if token == Token::Directive => text.directive(span.start, spellings[index]),
                Some(word) => text.qualifiers.push((span.start, word)),
                None => text.bytes[span.range()].copy_from_slice(spellings[index]),
            }
            index += 1;
        }
        for definition in definitions {
            let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
            text.macros.insert(name.to_owned(), vec![value.to_owned()]);
        }
        text
    }

    fn directive(&mut self, offset: usize, line: &[u8]) {
        let line = &line[1..];
        let spans: Vec<Span> = tokens(line).map(|(_, span)| span).collect();
        let text = |first: Span, last: Span| {
            String::from_utf8_lossy(&line[first.start..last.end]).into_owned()
        };
        match &spans[..] {
            [word, ..] if text(*word, *word) == "pragma" => return,
            [word, name, value @ ..] if text(*word, *word) == "define" => {
                let value = value.first().zip(value.last()).map(|(a, b)| text(*a, *b));
                self.macros.entry(text(*name, *name)).or_default().push(value.unwrap_or_default());
            }
            _ => {}
        }
        self.directives.push(offset);
    }

    pub fn qualifier_in(&self, span: Span, wanted: &str) -> Option<usize> {
        let from = self.qualifiers.partition_point(|(at, _)| *at < span.start);
        let mut inside = self.qualifiers[from..].iter().take_while(|(at, _)| *at < span.end);
        inside.find(|(_, word)| *word == wanted).map(|(at, _)| *at)
    }

    pub fn has_condition_in(&self, span: Span) -> bool {
        self.directives.iter().any(|at| span.contains(*at))
    }

    /// Such an attribute stands in the span, or in the blanks before it.
    pub fn has_refused_attribute(&self, span: Span) -> bool {
        let start = self.bytes[..span.start].trim_ascii_end().len();
        self.refused.iter().any(|at| (start..span.end).contains(at))
    }

    /// Empty for a name that is no macro.
    pub fn meanings(&self, name: &str) -> &[String] {
        self.macros.get(name).map_or(&[], Vec::as_slice)
    }
}
