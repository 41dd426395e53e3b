//! Adds `-fopenmp` to a Makefile, such that it reaches both the compiling and the linking.
//!
//! For `a.c`, with `^` where the flag goes:
//!
//! ```text
//! CFLAGS = -O2^
//! x: a.o
//!     $(CC)^ -o x a.o
//! %.o: %.c
//!     $(CC) $(CFLAGS) -c $<
//! b: b.c
//!     $(CC) -o b b.c
//! ```
//!
//! 1. Find the recipes that run a compiler and may concern the file. That for `b` does not.
//! 2. If a recipe uses `CFLAGS` or `LDFLAGS`, extend that variable. If not, add to the recipe itself.
//! 3. Where no recipe compiles, or none links, a built-in rule may, so extend its variable too.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use looplens_source::{Edit, FileEdit, SourceFile, Span};

use super::syntax::{LogicalLine, Makefile, references};
use crate::build::wrappers;
use crate::change::{BuildChange, lines_after};
use crate::files::CFile;

const FLAG: &str = "-fopenmp";
const COMPILER_VARIABLES: [&str; 6] = ["CC", "CXX", "LD", "LINK", "LINKER", "MPICC"];
const MPI_COMPILERS: [&str; 3] = ["mpicc", "mpicxx", "mpic++"];

/// `None` if the Makefile is generated, does not build the file, or leaves that to other files.
pub fn add(source: &Arc<SourceFile>, file: &CFile) -> Option<BuildChange> {
    let makefile = Makefile::parse(source, file.files);
    let opening = source.text(Span::new(0, source.bytes().len().min(200))).to_lowercase();
    if opening.contains("generated") || !makefile.may_build(file) {
        return None;
    }
    let commands = makefile.commands_for(file);
    if makefile.has_flag(&commands) {
        return Some(BuildChange::default());
    }
    if commands.is_empty() && (makefile.has_unread_include || makefile.runs("MAKE", "make")) {
        return None;
    }
    let edit = FileEdit { source: source.clone(), edits: makefile.edits(&commands, file)? };
    let links = commands.iter().any(|(line, _)| makefile.links(line));
    let follow_up = (!links && makefile.runs("AR", "ar"))
        .then(|| "Programs that use this library must link with -fopenmp.".to_owned());
    Some(BuildChange { files: vec![edit], follow_up, ..BuildChange::default() })
}

impl Makefile<'_> {
    /// Some recipe names the program, or the variable that usually holds it.
    fn runs(&self, variable: &str, program: &str) -> bool {
        self.lines.iter().filter(|line| line.is_recipe).any(|line| {
            references(&line.text).any(|it| it == variable) || line.words().any(|it| it == program)
        })
    }

    /// A variable such as `OMPFLAGS` counts only if a command uses it, or make's own rules may.
    fn has_flag(&self, commands: &[(&LogicalLine, usize)]) -> bool {
        let is_implied =
            |variable: &str| ["CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS"].contains(&variable);
        let mut settings = self.lines.iter().filter(|it| !it.is_recipe && it.text.contains(FLAG));
        let mut behind = commands.iter().flat_map(|(line, _)| self.behind(line));
        behind.any(|it| it.value.contains(FLAG))
            || settings.any(|line| {
                commands.is_empty() || line.assignment().is_none_or(|it| is_implied(it.variable))
            })
    }

    /// For a line that runs the compiler.
    fn links(&self, line: &LogicalLine) -> bool {
        self.behind(line).iter().flat_map(|it| it.value.split_whitespace()).all(|word| word != "-c")
    }

    fn may_build(&self, file: &CFile) -> bool {
        let stem = file.path.file_stem();
        let names_it = |word: &str| {
            Path::new(word).file_stem() == stem || word.contains("*.") || word.contains("wildcard")
        };
        file.is_header() || self.lines.iter().flat_map(LogicalLine::words).any(names_it)
    }

    /// The recipe lines that run a compiler, but for those that plainly compile only other
    /// files. Each comes with the offset at which the compiler's name ends.
    fn commands_for(&self, file: &CFile) -> Vec<(&LogicalLine, usize)> {
        let (mut commands, mut rule) = (Vec::new(), &self.lines[0]);
        for line in &self.lines {
            if !line.is_recipe && line.text.contains(':') {
                rule = line;
            }
            let command = line.text.trim_start_matches([' ', '\t', '@', '-', '+']);
            let program = command.split_whitespace().next().unwrap_or_default();
            if line.is_recipe
                && self.starts(program, is_compiler)
                && !is_for_other_files(rule, line, file)
            {
                let end = line.text.len() - command.len() + program.len();
                commands.push((line, line.span.start + end));
            }
        }
        commands
    }

    /// `None` if only a change to an included file would do.
    fn edits(&self, commands: &[(&LogicalLine, usize)], file: &CFile) -> Option<Vec<Edit>> {
        let compile_flags = if file.is_cpp() { "CXXFLAGS" } else { "CFLAGS" };
        let (mut edits, mut variables) = (Vec::new(), BTreeSet::new());
        for (line, after_compiler) in commands {
            match [compile_flags, "LDFLAGS"].into_iter().find(|flags| self.reaches(flags, line)) {
                Some(flags) => variables.extend([flags]),
                None if line.is_own => {
                    edits.push(Edit::insert(*after_compiler, format!(" {FLAG}")))
                }
                None => {
                    variables.extend([references(&line.text).find(|it| it.ends_with("FLAGS"))?])
                }
            }
        }
        // What no recipe does, one of make's built-in rules may.
        let links = commands.iter().filter(|(line, _)| self.links(line)).count();
        let has_objects = self.lines.iter().any(|line| !line.is_recipe && line.text.contains(".o"));
        if commands.is_empty() || (has_objects && links == commands.len()) {
            variables.insert(compile_flags);
        }
        if links == 0 {
            variables.insert("LDFLAGS");
        }
        edits.extend(variables.into_iter().map(|variable| self.append_flag(variable)));
        Some(edits)
    }

    /// Extends the variable's last assignment where that is sure to count, and else adds one.
    fn append_flag(&self, variable: &str) -> Edit {
        let assignment = |line: &'_ LogicalLine| {
            line.assignment().filter(|it| it.variable == variable).map(|it| it.operator.to_owned())
        };
        let own = || self.lines.iter().filter(|line| line.is_own);
        let added = [format!("{variable} += {FLAG}")];
        let last = own().rfind(|line| assignment(line).is_some() || line.is_include());
        let is_setting = |line: &&LogicalLine| {
            !line.is_recipe
                && !line.is_conditional
                && line.text.split(':').next().is_some_and(|it| it.contains('='))
        };
        match last {
            Some(line) if !line.is_conditional => match assignment(line).as_deref() {
                Some("?") | None => lines_after(self.source, line.span, &added),
                Some(_) => Edit::insert(line.span.end, format!(" {FLAG}")),
            },
            None if let Some(line) =
                own().rfind(|it| it.text.contains("FLAGS") && is_setting(it)) =>
            {
                lines_after(self.source, line.span, &added)
            }
            _ => {
                let end = self.source.bytes().len();
                let line_end = self.source.line_end(end);
                Edit::insert(end, format!("{line_end}{}{line_end}", added[0]))
            }
        }
    }
}

fn is_for_other_files(rule: &LogicalLine, recipe: &LogicalLine, file: &CFile) -> bool {
    let named = || rule.words().chain(recipe.words());
    let is_source = |word: &str| {
        [".c", ".cc", ".cpp", ".cxx"].iter().any(|end| word.ends_with(end))
            && !word.contains(['%', '*', '$'])
    };
    let needs_unseen_files = rule.text.rsplit(':').next().is_some_and(|needs| needs.contains('$'));
    !file.is_header()
        && !needs_unseen_files
        && named().any(is_source)
        && named().all(|word| Path::new(word).file_stem() != file.path.file_stem())
}

fn is_compiler(program: &str) -> bool {
    match program.strip_prefix('$') {
        Some(variable) => COMPILER_VARIABLES.contains(&variable.trim_matches(['(', ')', '{', '}'])),
        None => {
            let name = program.rsplit('/').next().unwrap_or(program);
            wrappers::is_compiler(name) || MPI_COMPILERS.contains(&wrappers::unversioned(name))
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::systems::make::Make;
    use crate::testing::Texts;

    /// `^` in a Makefile marks where the flag must go.
    #[track_caller]
    fn check(marked: &str) {
        assert_eq!(after(&marked.replace('^', "")).unwrap(), marked.replace('^', " -fopenmp"));
    }

    /// The Makefile with the change for `src/a.c`, or `None` if it does not build that file.
    fn after(text: &str) -> Option<String> {
        let rules = "%.o: %.c\n\t$(CC) $(MYFLAGS) -c $<\nx: $(OBJECTS)\n\t$(CC) $(LDFLAGS) $^\n";
        let texts = Texts(&[
            ("/p/Makefile", text),
            ("/with.mk", "OPT = -O3 -fopenmp\nCOMPILE = $(CC) -c $(OPT)\n"),
            ("/p/without.mk", "COMPILE = g++ -c\nLINKER_ = $(CC)\nCFLAGS = -O2\n"),
            ("/p/rules.mk", rules),
            ("/p/itself.mk", "include itself.mk itself.mk\n"),
        ]);
        let change = texts.first_edit(&Make, "/p/src/a.c")?;
        Some(texts.after(&change, "/p/Makefile"))
    }

    #[test]
    fn the_flag_joins_the_variables_that_the_recipes_use() {
        check("CFLAGS = -O2^ # fast\r\nx: src/a.c\r\n\t$(CC) $(CFLAGS) -o x src/a.c\r\n");
        check("CFLAGS := -O2 \\\n  -g^\nLDFLAGS =^\nx: a.o\n\t${CC} $(LDFLAGS) a.o\n");
        check("CFLAGS = -O2^\nx: a.o\n\t@$(CC)^ -o x a.o\n%.o: %.c\n\t$(CC) $(CFLAGS) -c $<\n");
    }

    #[test]
    fn included_files_are_read_and_left_alone() {
        check("TOP = ..\ninclude $(TOP)/with.mk\na.o: a.c\n\t${COMPILE} a.c\n");
        check("include without.mk\nx: a.o\n\t${LINKER_}^ a.o\na.o: a.c\n\t${COMPILE}^ a.c\n");
        let text = "OBJECTS = a.o\ninclude rules.mk\n";
        assert_eq!(
            after(text).unwrap(),
            format!("{text}LDFLAGS += -fopenmp\nMYFLAGS += -fopenmp\n")
        );
        let text = "CFLAGS = -g\n-include without.mk\n";
        let rule = "x: a.c\n\tcc $(CFLAGS) a.c\n";
        assert_eq!(
            after(&format!("{text}{rule}")).unwrap(),
            format!("{text}CFLAGS += -fopenmp\n{rule}")
        );
    }

    #[test]
    fn a_flag_that_no_recipe_uses_does_not_count() {
        check("OMP = -fopenmp\nx: a.c\n\tcc^ a.c\ny: y.c\n\tcc $(OMP) y.c\n");
        check("CFLAGS = -O2\nBUILD := cc $(CFLAGS)\nx: a.c\n\t$(BUILD)^ a.c\n");
    }

    #[test]
    fn recipes_for_other_programs_are_left_alone() {
        check(
            "CFLAGS = -O2^\nx: a.o\n\t$(CC)^ -o x a.o\n%.o: %.c\n\t$(CC) $(CFLAGS) -c $<\n\
             b: b.c\n\t$(CC) -o b b.c\n",
        );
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
        assert_eq!(after("include missing.mk\nOBJECTS = a.o\n"), None);
        assert_eq!(after("include itself.mk\nOBJECTS = a.o\n"), None);
        assert_eq!(after("all:\n\tcd src; $(MAKE)\nclean:\n\trm */*.o\n"), None);
        assert_eq!(after("# Generated by configure\nx: a.o\n"), None);
    }

    #[test]
    fn the_users_of_a_static_library_must_link_with_openmp_themselves() {
        let text = "liba.a: a.o\n\t$(AR) r $@ a.o\na.o: a.c\n\tcc -c a.c\n";
        let change = Texts(&[("/p/Makefile", text)]).first_edit(&Make, "/p/a.c").unwrap();
        assert!(change.follow_up.unwrap().starts_with("Programs that use this library must link"));
    }
}
