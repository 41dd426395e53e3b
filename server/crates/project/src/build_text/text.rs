//! What one file of a build says, in whichever language it is written.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use looplens_source::Language;
use looplens_source::c_text::{Token, tokens};

use super::finding::lists;
use super::implied::Circumstances;
use super::inclusions::{IfAbsent, Inclusion};

/// A bracket that is never closed must not make one statement of the whole file.
const MAX_STATEMENT_LINES: usize = 200;
const MEANINGFUL_FLAGS: &str = "-fwrapv -fno-strict-overflow -fno-strict-aliasing \
    -funsigned-char -fno-signed-char -fshort-enums -m32 -Wshadow -Wdeclaration-after-statement";
/// Each asks for C89. That standard would hide declarations from the files that do not get it, so
/// a warning stands for it.
const C89_WORDS: &str = "-ansi c89 c90 gnu89 gnu90 c_std_90";
/// How NVIDIA's, IBM's and Cray's compilers are told of OpenMP.
const OPENMP_FLAGS: &str = "-mp -qsmp -homp";
/// Libraries whose own settings may give OpenMP to what uses them.
const OPENMP_LIBRARIES: &str = "kokkos kokkoskernels raja trilinos cabana amrex alpaka ginkgo \
    mlpack pcl open3d mfem deal_ii_setup_target";
const GLOBS: [&str; 6] = ["*.c", "*.C", "*.$", "wildcard", "GLOB", "aux_source_directory"];
const FORCING: [&str; 7] = ["-include", "-imacros", "/FI", "-FI", "precompile", "pch", "PCH"];

#[derive(Default)]
pub(super) struct Text {
    pub path: PathBuf,
    pub words: HashSet<String>,
    /// The macros that it defines in so many words, as with `-Dreal=float`, each with its text if
    /// that is plain.
    pub defined: BTreeSet<(String, Option<String>)>,
    /// The known parts of names that it computes: `USE_` of `USE_$(X)`, `_ON` of `${X}_ON`.
    pub prefixes: BTreeSet<String>,
    pub suffixes: BTreeSet<String>,
    /// It computes a whole name, or takes flags from a command.
    pub may_set_any: bool,
    pub globs: bool,
    pub speaks_of_openmp: bool,
    /// Those that change the meaning of the code.
    pub flags: BTreeSet<String>,
    pub circumstances: Circumstances,
    /// The last parts of all that could be paths.
    pub file_names: BTreeSet<String>,
    /// What follows `include`, `source` or `@`.
    pub inclusions: Vec<Inclusion>,
    /// The files that those may mean.
    pub included: BTreeSet<PathBuf>,
    /// The headers that it may put ahead of the sources.
    pub forced_names: Vec<String>,
}

impl Text {
    pub fn of(path: &Path, content: &str) -> Self {
        let mut text = Self { path: path.to_owned(), ..Self::default() };
        let statements = statements(content);
        for statement in &statements {
            text.add_words(statement);
            text.add_flags(statement);
            text.add_files(statement, &statements);
            text.circumstances.note(path, statement);
        }
        text
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn is_cmake(&self) -> bool {
        self.path.ends_with("CMakeLists.txt")
            || self.path.extension().is_some_and(|it| it == "cmake")
    }

    /// It has every word of the name of a file or a folder.
    pub fn names(&self, name: &str) -> bool {
        words(name).all(|(_, word)| self.words.contains(word))
    }

    /// Takes in the macros of a forced header, and gives the names of those that it includes.
    pub fn take_in_header(&mut self, header: &str) -> Vec<String> {
        let mut included = Vec::new();
        for (_, span) in tokens(header.as_bytes()).filter(|(token, _)| *token == Token::Directive) {
            let line = &header[span.range()];
            let mut words = words(line).map(|(_, word)| word);
            match (words.next(), words.next()) {
                (Some("define" | "undef"), Some(name)) => self.define(name, ""),
                (Some("include"), _) => included.extend(headers_in(line)),
                _ => {}
            }
        }
        included
    }

    /// `rest` is what follows the name.
    fn define(&mut self, name: &str, rest: &str) {
        self.defined.insert((name.to_owned(), rest.strip_prefix('=').and_then(plain_value)));
    }

    fn add_words(&mut self, statement: &str) {
        let lists_definitions = self.is_cmake() && statement.to_lowercase().contains("definitions");
        for (start, word) in words(statement) {
            let (before, after) = (&statement[..start], &statement[start + word.len()..]);
            let flag = before.strip_suffix(['-', '/']).filter(|it| !it.ends_with(is_in_word));
            let name = flag.and_then(|_| word.strip_prefix(['D', 'U']));
            let joined = after.trim_start_matches(['\'', '"', ' ']);
            let is_continued = after.starts_with(['$', '@', '%', '`', '{'])
                || after.starts_with(['\'', '"']) && joined.starts_with(['+', '$']);
            match name {
                Some("") if is_continued || after.starts_with(',') => self.add_computed(after),
                Some("") => {
                    let apart = after.trim_start_matches(['\'', '"', ' ', ',']);
                    if let Some((0, name)) = words(apart).next() {
                        self.define(name, &apart[name.len()..]);
                    }
                }
                Some(name) if is_continued => drop(self.prefixes.insert(name.into())),
                Some(name) => self.define(name, after),
                None if is_continued && word.ends_with('_') && word.len() > 2 => {
                    self.prefixes.insert(word.into());
                }
                None if before.ends_with([')', '}', '@'])
                    && word.starts_with('_')
                    && word.len() > 2 =>
                {
                    self.suffixes.insert(word.into());
                }
                None if self.is_definition(before, after)
                    || lists_definitions && word.starts_with('_') =>
                {
                    self.define(word, after)
                }
                None => {}
            }
            if !self.words.contains(word) {
                self.words.insert(word.into());
            }
        }
    }

    /// CMake's `real=float` and autoconf's `AC_DEFINE([real], …)` need no `-D`.
    fn is_definition(&self, before: &str, after: &str) -> bool {
        let call = before.trim_end_matches(['[', '(', ' ', '"']);
        self.is_cmake()
            && after.starts_with('=')
            && before.ends_with([' ', '\t', '"', '(', ';', ':'])
            || ["AC_DEFINE", "AC_DEFINE_UNQUOTED", ".define"].iter().any(|it| call.ends_with(it))
    }

    /// `rest` follows a `-D`, and begins with a variable.
    fn add_computed(&mut self, rest: &str) {
        let name = rest.split([' ', '=', '"', '\'']).next().unwrap_or_default();
        let name = name.strip_suffix(')').filter(|it| !it.contains('(')).unwrap_or(name);
        match name.rsplit_once([')', '}', '@']) {
            Some((_, suffix)) if !suffix.is_empty() && suffix.chars().all(is_in_word) => {
                self.suffixes.insert(suffix.into());
            }
            _ => self.may_set_any = true,
        }
    }

    fn add_flags(&mut self, statement: &str) {
        self.globs |=
            GLOBS.iter().any(|glob| statement.contains(glob)) || statement.contains("glob(");
        let lowered = statement.to_lowercase().replace("openmp-simd", "");
        self.speaks_of_openmp |= lowered.contains("openmp")
            || words(&lowered).any(|(_, it)| lists(OPENMP_LIBRARIES, it))
            || statement.contains("-h omp");
        self.may_set_any |= takes_flags_from_a_command(statement);
        let flags = statement.split(|it: char| !is_in_word(it) && it != '-');
        self.speaks_of_openmp |= flags.clone().any(|it| lists(OPENMP_FLAGS, it));
        let words = Vec::from_iter(flags.clone().filter(|it| !it.is_empty()));
        let is_c89 = words.iter().any(|it| lists(C89_WORDS, it))
            || words.windows(2).any(|it| it[0].ends_with("C_STANDARD") && it[1] == "90");
        self.flags.extend(is_c89.then(|| "-Wdeclaration-after-statement".to_owned()));
        self.flags.extend(flags.filter(|it| lists(MEANINGFUL_FLAGS, it)).map(str::to_owned));
    }

    fn add_files(&mut self, statement: &str, all: &[String]) {
        self.file_names.extend(file_names(statement).map(str::to_owned));
        let (first, rest) = statement.trim_start().split_once([' ', '\t']).unwrap_or_default();
        let is_inclusion = lists("include -include sinclude source .", first)
            && !rest.trim_start().starts_with(['=', ':', '+', '?', '(']);
        if is_inclusion {
            let if_absent = match first {
                "include" => IfAbsent::Needed,
                "source" | "." => IfAbsent::Nothing,
                _ => IfAbsent::Optional,
            };
            self.inclusions.extend(Inclusion::all_in(rest, if_absent, all));
        }
        let response_files =
            statement.split([' ', '"', '\'']).filter_map(|it| it.strip_prefix('@'));
        for name in response_files.filter(|it| it.contains('.') && !it.contains(['$', '@', '*'])) {
            self.inclusions.push(Inclusion { pattern: name.into(), if_absent: IfAbsent::Nothing });
        }
        if !is_inclusion && FORCING.iter().any(|flag| statement.contains(flag)) {
            let is_variable = |(start, _): &(usize, &str)| {
                statement[..*start].trim_end_matches(['(', '{']).ends_with('$')
            };
            let variables = Vec::from_iter(words(statement).filter(is_variable).map(|it| it.1));
            let sets_one =
                |other: &&String| words(other).take(2).any(|it| variables.contains(&it.1));
            let statements = all.iter().filter(sets_one).map(String::as_str).chain([statement]);
            self.forced_names.extend(statements.flat_map(headers_in));
        }
    }
}

/// The value with which the text begins, without the build's own quotation marks. There is none if
/// the build computes it.
fn plain_value(text: &str) -> Option<String> {
    let value = if let Some(rest) = text.strip_prefix("\\\"") {
        format!("\"{}\"", rest.split_once("\\\"")?.0)
    } else if let Some(rest) = text.strip_prefix(['"', '\'']) {
        rest.split_once(&text[..1])?.0.to_owned()
    } else {
        let mut depth = 0;
        let end = text.find(|letter: char| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            depth < 0 || letter.is_whitespace() || depth == 0 && "\"';,".contains(letter)
        });
        text[..end.unwrap_or(text.len())].to_owned()
    };
    let is_joined =
        text.starts_with(['"', '\'']) && value.trim_start().starts_with(['+', ',', ')']);
    (!value.contains(['$', '@', '`', '\\']) && !is_joined).then_some(value)
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Each with its offset.
pub(super) fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let parts = text.split(|letter| !is_in_word(letter)).filter(|word| !word.is_empty());
    parts.map(|word| (word.as_ptr().addr() - text.as_ptr().addr(), word))
}

fn file_names(statement: &str) -> impl Iterator<Item = &str> {
    statement.split(|it: char| !is_in_word(it) && !".-+".contains(it)).filter(|it| !it.is_empty())
}

fn headers_in(statement: &str) -> impl Iterator<Item = String> {
    let names = file_names(statement).map(|name| {
        let flags = ["-include", "-imacros", "-FI", "FI"];
        flags.iter().find_map(|flag| name.strip_prefix(flag)).unwrap_or(name)
    });
    names.filter(|name| Language::of(Path::new(name)).is_some()).map(str::to_owned)
}

/// As in ``CFLAGS += `./options` ``. What pkg-config and its kin give concerns only their libraries.
fn takes_flags_from_a_command(statement: &str) -> bool {
    let Some((_, first)) = words(statement).find(|(_, it)| !lists("export override", it)) else {
        return false;
    };
    let compiles = lists("CC CXX cc gcc clang g", first);
    let sets_flags =
        ["CFLAGS", "CXXFLAGS", "CPPFLAGS", "DEFS", "DEFINES"].iter().any(|it| first.ends_with(it));
    let mut starts =
        ["$(shell ", "`", "$$(", "!="].iter().flat_map(|it| statement.match_indices(it));
    (compiles || sets_flags)
        && starts.any(|(at, opening)| {
            let (before, command) = (&statement[..at], &statement[at + opening.len()..]);
            let previous = before.split_whitespace().next_back().unwrap_or_default();
            let is_own_word = before.ends_with(char::is_whitespace)
                || previous.ends_with('=') && !previous.starts_with('-');
            let command = command.split([')', '`']).next().unwrap_or_default().to_lowercase();
            let is_harmless = ["config", "pkgconf", "--cflags", "showme", "cat "]
                .iter()
                .any(|it| command.contains(it));
            is_own_word && !is_harmless && before.matches('`').count() % 2 == 0
        })
}

/// The lines without their comments, joined where a backslash or an open bracket says so.
fn statements(content: &str) -> Vec<String> {
    let (mut all, mut current) = (Vec::new(), String::new());
    let (mut depth, mut lines) = (0_usize, 0);
    for line in content.lines().map(without_comment) {
        depth += line.matches(['(', '[']).count();
        depth = depth.saturating_sub(line.matches([')', ']']).count());
        let continued = line.trim_end().strip_suffix('\\');
        current.extend([continued.unwrap_or(line), " "]);
        lines += 1;
        if continued.is_none() && (depth == 0 || lines >= MAX_STATEMENT_LINES) {
            all.push(std::mem::take(&mut current));
            (depth, lines) = (0, 0);
        }
    }
    all.push(current);
    all
}

/// A directive that the build writes into a header is no comment.
fn without_comment(line: &str) -> &str {
    let is_comment = |at: &usize| {
        let (before, after) = (&line[..*at], &line[at + 1..]);
        let is_quoted = ['"', '\''].iter().any(|quote| before.matches(*quote).count() % 2 == 1);
        let is_directive =
            ["define ", "undef ", "cmakedefine"].iter().any(|it| after.starts_with(it));
        (before.is_empty() || before.ends_with(char::is_whitespace)) && !is_quoted && !is_directive
    };
    &line
        [..line.match_indices('#').map(|(at, _)| at).take(8).find(is_comment).unwrap_or(line.len())]
}
