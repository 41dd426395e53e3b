//! The change to a Makefile, which must reach both the compiling and the linking.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use looplens_source::{Edit, Language, SourceFile, Span};

use super::{BuildChange, Compiled, lines_after};

const FLAG: &str = "-fopenmp";
const COMPILER_VARIABLES: [&str; 6] = ["CC", "CXX", "LD", "LINK", "LINKER", "MPICC"];
const COMPILERS: [&str; 9] =
    ["cc", "c++", "gcc", "g++", "clang", "clang++", "mpicc", "mpicxx", "mpic++"];

/// A line with its continuations, and without its comment.
struct Line {
    span: Span,
    text: String,
    is_recipe: bool,
    is_conditional: bool,
}

struct Makefile<'a> {
    source: &'a SourceFile,
    lines: Vec<Line>,
}

impl BuildChange {
    /// `None` if the Makefile is generated, does not build the file, or leaves that to other files.
    pub fn in_makefile(source: &Arc<SourceFile>, compiled: &Compiled) -> Option<Self> {
        let makefile = Makefile::parse(source);
        let opening = source.text(Span::new(0, source.bytes().len().min(200))).to_lowercase();
        if opening.contains("generated") || !makefile.may_build(compiled) {
            return None;
        }
        let commands: Vec<_> = makefile.commands_for(compiled.path).collect();
        let is_in_variable =
            makefile.lines.iter().any(|it| !it.is_recipe && it.text.contains(FLAG));
        if is_in_variable || commands.iter().any(|(line, _)| line.text.contains(FLAG)) {
            return Some(Self::default());
        }
        if commands.is_empty() && makefile.lines.iter().any(Line::is_include) {
            return None;
        }

        let compile_flags = if compiled.is_cpp { "CXXFLAGS" } else { "CFLAGS" };
        let (mut edits, mut variables) = (Vec::new(), BTreeSet::new());
        for (line, after_compiler) in &commands {
            match [compile_flags, "LDFLAGS"].into_iter().find(|flags| line.uses(flags)) {
                Some(flags) => drop(variables.insert(flags)),
                None => edits.push(Edit::insert(*after_compiler, format!(" {FLAG}"))),
            }
        }
        // What no recipe does, one of make's built-in rules may.
        let compiles = |(line, _): &(&Line, usize)| line.words().any(|word| word == "-c");
        let has_objects =
            makefile.lines.iter().any(|line| !line.is_recipe && line.text.contains(".o"));
        if commands.is_empty() || (has_objects && !commands.iter().any(compiles)) {
            variables.insert(compile_flags);
        }
        let links = !commands.iter().all(compiles);
        if !links {
            variables.insert("LDFLAGS");
        }
        edits.extend(variables.into_iter().map(|variable| makefile.append_flag(variable)));
        let archives = |line: &Line| line.uses("AR") || line.words().next() == Some("ar");
        let follow_up = (!links && makefile.lines.iter().any(archives))
            .then_some("Programs that use this library must link with -fopenmp.");
        Some(Self { follow_up, ..Self::editing(source, edits) })
    }
}

impl<'a> Makefile<'a> {
    fn parse(source: &'a SourceFile) -> Self {
        let (mut lines, mut start, mut depth) = (Vec::new(), None, 0);
        for physical in (1..=source.line_count()).filter_map(|number| source.line(number)) {
            let first = *start.get_or_insert(physical.start);
            if source.slice(physical).ends_with(b"\\") {
                continue;
            }
            start = None;
            let whole = source.slice(Span::new(first, physical.end));
            let code = whole.split(|byte| *byte == b'#').next().unwrap_or(whole).trim_ascii_end();
            let text = String::from_utf8_lossy(code).into_owned();
            match text.split([' ', '\t', '(']).find(|word| !word.is_empty()) {
                Some("ifeq" | "ifneq" | "ifdef" | "ifndef" | "define") => depth += 1,
                Some("endif" | "endef") => depth -= 1,
                _ => {}
            }
            let (span, is_recipe) = (Span::new(first, first + code.len()), text.starts_with('\t'));
            lines.push(Line { span, text, is_recipe, is_conditional: depth > 0 });
        }
        Self { source, lines }
    }

    fn may_build(&self, compiled: &Compiled) -> bool {
        let stem = compiled.path.file_stem();
        let names_it = |word: &str| {
            Path::new(word).file_stem() == stem || word.contains("*.") || word.contains("wildcard")
        };
        compiled.is_header || self.lines.iter().flat_map(Line::words).any(names_it)
    }

    /// The recipe lines that run a compiler, but for those that plainly compile only other
    /// files. Each comes with the offset at which the compiler's name ends.
    fn commands_for(&self, file: &Path) -> impl Iterator<Item = (&Line, usize)> {
        let mut rule = &self.lines[0];
        self.lines.iter().filter_map(move |line| {
            if !line.is_recipe {
                rule = if line.text.contains(':') { line } else { rule };
                return None;
            }
            let text = self.source.slice(line.span);
            let start = text.iter().position(|byte| !b" \t@-+".contains(byte))?;
            let program = text[start..].split(u8::is_ascii_whitespace).next()?;
            let named: Vec<_> = rule.words().chain(line.words()).map(Path::new).collect();
            let is_other_source = |path: &&Path| {
                Language::of(path)
                    .is_some_and(|_| !path.to_string_lossy().contains(['%', '*', '$']))
                    && path.extension().is_some_and(|it| it.to_string_lossy().starts_with('c'))
            };
            let may_take_file = |path: &&Path| path.file_stem() == file.file_stem();
            let is_for_others = named.iter().any(is_other_source)
                && !named.iter().any(may_take_file)
                && !rule.text.rsplit(':').next().is_some_and(|needs| needs.contains('$'))
                && Language::of(file).is_some()
                && file.extension().is_some_and(|it| it.to_string_lossy().starts_with('c'));
            (is_compiler(&String::from_utf8_lossy(program)) && !is_for_others)
                .then_some((line, line.span.start + start + program.len()))
        })
    }

    /// Extends the variable's last assignment where that is sure to count, and else adds one.
    fn append_flag(&self, variable: &str) -> Edit {
        let assignment = |line: &'_ Line| {
            let (left, _) = line.text.split_once('=')?;
            Some(left.trim().strip_prefix(variable)?.trim().to_owned())
                .filter(|operator| ["", ":", "::", "+", "?"].contains(&&**operator))
        };
        let added = [format!("{variable} += {FLAG}")];
        let last = self.lines.iter().rfind(|line| assignment(line).is_some() || line.is_include());
        let is_setting = |line: &&Line| {
            !line.is_recipe
                && !line.is_conditional
                && line.text.split(':').next().is_some_and(|it| it.contains('='))
        };
        match last {
            Some(line) if !line.is_conditional => match assignment(line).as_deref() {
                Some("?") | None => {
                    lines_after(self.source, line.span.end, line.span.start, &added)
                }
                Some(_) => Edit::insert(line.span.end, format!(" {FLAG}")),
            },
            None if let Some(line) =
                self.lines.iter().rfind(|it| it.text.contains("FLAGS") && is_setting(it)) =>
            {
                lines_after(self.source, line.span.end, line.span.start, &added)
            }
            _ => {
                let end = self.source.bytes().len();
                let line_end = self.source.line_end(end);
                Edit::insert(end, format!("{line_end}{}{line_end}", added[0]))
            }
        }
    }
}

impl Line {
    fn words(&self) -> impl Iterator<Item = &str> {
        self.text
            .split(|c: char| c.is_whitespace() || ":=,".contains(c))
            .filter(|it| !it.is_empty())
    }

    fn uses(&self, variable: &str) -> bool {
        [format!("$({variable})"), format!("${{{variable}}}")]
            .iter()
            .any(|it| self.text.contains(it))
    }

    /// `-include` is left aside: it is how generated dependencies are read.
    fn is_include(&self) -> bool {
        self.words().next() == Some("include")
    }
}

fn is_compiler(program: &str) -> bool {
    match program.strip_prefix('$') {
        Some(variable) => COMPILER_VARIABLES.contains(&variable.trim_matches(['(', ')', '{', '}'])),
        None => {
            let name = program.rsplit('/').next().unwrap_or(program);
            COMPILERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-'))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `^` in a Makefile marks where the flag must go.
    #[track_caller]
    fn check(marked: &str) {
        assert_eq!(after(&marked.replace('^', "")).unwrap(), marked.replace('^', " -fopenmp"));
    }

    fn after(text: &str) -> Option<String> {
        super::super::changed(text, |makefile, compiled| {
            BuildChange::in_makefile(&makefile, compiled)
        })
    }

    #[test]
    fn the_flag_joins_the_variables_that_the_recipes_use() {
        check("CFLAGS = -O2^ # fast\r\nx: src/a.c\r\n\t$(CC) $(CFLAGS) -o x src/a.c\r\n");
        check("CFLAGS := -O2 \\\n  -g^\nLDFLAGS =^\nx: a.o\n\t${CC} $(LDFLAGS) a.o\n");
        check("CFLAGS = -O2^\nx: a.o\n\t@$(CC)^ -o x a.o\n%.o: %.c\n\t$(CC) $(CFLAGS) -c $<\n");
    }

    #[test]
    fn recipes_for_other_programs_are_left_alone() {
        check("a: src/a.c\n\tgcc-12^ -o a src/a.c\nb: b.c\n\tgcc -o b b.c\n");
    }

    #[test]
    fn an_assignment_that_may_not_count_gets_a_line_of_its_own() {
        let expected = "CFLAGS ?= -g\nCFLAGS += -fopenmp\nLDFLAGS += -fopenmp\nx: a.o\n";
        assert_eq!(after("CFLAGS ?= -g\nx: a.o\n").unwrap(), expected);
        let chosen = "ifdef D\nCFLAGS = -g\nendif\nx: a.c\n\tcc $(CFLAGS) a.c\n";
        assert_eq!(after(chosen).unwrap(), format!("{chosen}\nCFLAGS += -fopenmp\n"));
    }

    #[test]
    fn only_a_makefile_that_builds_the_file_without_openmp_changes() {
        check("CFLAGS = -fopenmp\nx: a.o\n");
        assert_eq!(after("x: x.c\n\tcc x.c\n"), None);
        assert_eq!(after("include rules.mk\nOBJECTS = a.o\n"), None);
        assert_eq!(after("# Generated by configure\nx: a.o\n"), None);
    }
}
