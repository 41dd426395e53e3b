//! The change to a Makefile, which must reach both the compiling and the linking.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use looplens_source::{Edit, SourceFile, Span};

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
        let commands = makefile.commands_for(compiled);
        let is_in_variable =
            makefile.lines.iter().any(|it| !it.is_recipe && it.text.contains(FLAG));
        if is_in_variable || commands.iter().any(|(line, _)| line.text.contains(FLAG)) {
            return Some(Self::default());
        }
        if commands.is_empty() && makefile.lines.iter().any(Line::is_include) {
            return None;
        }

        let edits = makefile.edits(&commands, compiled);
        let archives = |line: &Line| line.uses("AR") || line.words().next() == Some("ar");
        let links = commands.iter().any(|(line, _)| line.links());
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
    fn commands_for(&self, compiled: &Compiled) -> Vec<(&Line, usize)> {
        let (mut commands, mut rule) = (Vec::new(), &self.lines[0]);
        for line in &self.lines {
            if !line.is_recipe && line.text.contains(':') {
                rule = line;
            }
            let command = line.text.trim_start_matches([' ', '\t', '@', '-', '+']);
            let program = command.split_whitespace().next().unwrap_or_default();
            if line.is_recipe && is_compiler(program) && !is_for_other_files(rule, line, compiled) {
                let end = line.text.len() - command.len() + program.len();
                commands.push((line, line.span.start + end));
            }
        }
        commands
    }

    fn edits(&self, commands: &[(&Line, usize)], compiled: &Compiled) -> Vec<Edit> {
        let compile_flags = if compiled.is_cpp { "CXXFLAGS" } else { "CFLAGS" };
        let (mut edits, mut variables) = (Vec::new(), BTreeSet::new());
        for (line, after_compiler) in commands {
            match [compile_flags, "LDFLAGS"].into_iter().find(|flags| line.uses(flags)) {
                Some(flags) => variables.extend([flags]),
                None => edits.push(Edit::insert(*after_compiler, format!(" {FLAG}"))),
            }
        }
        // What no recipe does, one of make's built-in rules may.
        let links = commands.iter().filter(|(line, _)| line.links()).count();
        let has_objects = self.lines.iter().any(|line| !line.is_recipe && line.text.contains(".o"));
        if commands.is_empty() || (has_objects && links == commands.len()) {
            variables.insert(compile_flags);
        }
        if links == 0 {
            variables.insert("LDFLAGS");
        }
        edits.extend(variables.into_iter().map(|variable| self.append_flag(variable)));
        edits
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

    /// For a line that runs the compiler.
    fn links(&self) -> bool {
        self.words().all(|word| word != "-c")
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

fn is_for_other_files(rule: &Line, recipe: &Line, compiled: &Compiled) -> bool {
    let named = || rule.words().chain(recipe.words());
    let is_source = |word: &str| {
        [".c", ".cc", ".cpp", ".cxx"].iter().any(|end| word.ends_with(end))
            && !word.contains(['%', '*', '$'])
    };
    let needs_unseen_files = rule.text.rsplit(':').next().is_some_and(|needs| needs.contains('$'));
    !compiled.is_header
        && !needs_unseen_files
        && named().any(is_source)
        && named().all(|word| Path::new(word).file_stem() != compiled.path.file_stem())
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
