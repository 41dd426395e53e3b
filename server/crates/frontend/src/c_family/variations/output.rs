//! Reads from the output of `-E -dD -dI` which lines of which files the compiler has kept.

use std::ops::Range;
use std::path::PathBuf;

use looplens_source::Span;

use crate::c_family::text::marker;

/// One reading of a file of the user's.
#[derive(Default)]
pub struct Inclusion {
    pub path: PathBuf,
    pub span: Span,
    /// The lines that left something in the output, each with its offset there.
    lines: Vec<(u32, usize)>,
    /// By the line of the `#include`.
    children: Vec<(u32, Child)>,
}

pub enum Child {
    User(Inclusion),
    /// A system header with all that it includes.
    System(Span),
}

impl Child {
    pub fn span(&self) -> Span {
        match self {
            Self::User(inclusion) => inclusion.span,
            Self::System(span) => *span,
        }
    }
}

impl Inclusion {
    /// What comes before the main file, and the main file.
    pub fn both_of(output: &[u8]) -> (Self, Self) {
        let start = main_file_start(output);
        (Self::of(&output[..start], 0), Self::of(output, start))
    }

    fn of(output: &[u8], start: usize) -> Self {
        let (mut stack, mut line) = (vec![Self::default()], 1);
        let (mut offset, mut system_start, mut system_depth) = (0, 0, 0);
        for text in output[start..].split_inclusive(|byte| *byte == b'\n') {
            let here = start + offset;
            offset += text.len();
            let Some(marker) = marker(text) else {
                if let Some(top) = stack.last_mut().filter(|_| system_depth == 0) {
                    top.lines.extend((!text.trim_ascii().is_empty()).then_some((line, here)));
                }
                line = line.saturating_add(1);
                continue;
            };
            line = marker.line;
            let mut ended = None;
            if marker.enters && (system_depth > 0 || marker.is_system) {
                system_start = if system_depth == 0 { here } else { system_start };
                system_depth += 1;
            } else if marker.enters {
                stack.push(Self {
                    path: marker.path(),
                    span: Span::new(here, here),
                    ..Self::default()
                });
            } else if marker.returns && system_depth > 0 {
                system_depth -= 1;
                ended = (system_depth == 0).then(|| Child::System(Span::new(system_start, here)));
            } else if marker.returns && stack.len() > 1 {
                ended = stack
                    .pop()
                    .map(|it| Child::User(Self { span: Span::new(it.span.start, here), ..it }));
            }
            if let Some((child, parent)) = ended.zip(stack.last_mut()) {
                parent.children.push((parent.lines.last().map_or(0, |last| last.0), child));
            }
        }
        Self { span: Span::new(start, output.len()), ..stack.swap_remove(0) }
    }

    /// What these lines have become, with the headers that they include.
    pub fn span_of(&self, lines: Range<u32>) -> Span {
        let offset = |line: u32| {
            let next = self.lines.partition_point(|(own, _)| *own < line);
            self.lines.get(next).map_or(self.span.end, |(_, offset)| *offset)
        };
        Span::new(offset(lines.start), offset(lines.end).max(offset(lines.start)))
    }

    pub fn child_at(&self, lines: Range<u32>) -> Option<&Child> {
        let next = self.children.partition_point(|(line, _)| *line < lines.start);
        self.children.get(next).filter(|(line, _)| lines.contains(line)).map(|(_, child)| child)
    }

    /// The headers of the user's that the flags put first. clang reads them from within `<built-in>`.
    pub fn forced(&self) -> Vec<&Child> {
        let own = self.children.iter().flat_map(|(_, child)| match child {
            Child::User(it) if it.path.to_string_lossy().starts_with('<') => it.forced(),
            Child::User(_) => vec![child],
            Child::System(_) => Vec::new(),
        });
        own.collect()
    }

    /// The user's headers that it reads, at any depth.
    pub fn headers(&self) -> Vec<&Self> {
        let (mut all, mut next) = (vec![self], 0);
        while let Some(inclusion) = all.get(next).copied() {
            all.extend(inclusion.children.iter().filter_map(|(_, child)| match child {
                Child::User(header) => Some(header),
                Child::System(_) => None,
            }));
            next += 1;
        }
        all.split_off(1)
    }
}

/// The output begins with a marker of the main file, and comes back to it at its line 1.
fn main_file_start(output: &[u8]) -> usize {
    let mut lines = output.split_inclusive(|byte| *byte == b'\n');
    let Some(first) = lines.next() else { return 0 };
    let (name, mut offset) = (marker(first).map(|it| it.name), first.len());
    for line in lines {
        if marker(line).is_some_and(|it| Some(it.name) == name && it.line == 1) {
            return offset;
        }
        offset += line.len();
    }
    0
}
