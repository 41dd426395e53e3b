//! Reads a Makefile and what it includes, as far as that can be done without running make.

use looplens_source::{SourceFile, Span};

use crate::files::FileReader;

/// How far includes, and variables that stand for other variables, are followed.
const DEEPEST: usize = 4;
const MOST_INCLUDES: usize = 32;

/// A line with its continuations, and without its comment.
pub struct LogicalLine {
    pub span: Span,
    pub text: String,
    pub is_recipe: bool,
    pub is_conditional: bool,
    /// Others come from an included file, which other Makefiles may share.
    pub is_own: bool,
}

pub struct Makefile<'a> {
    pub source: &'a SourceFile,
    /// Those of an included file follow its `include`.
    pub lines: Vec<LogicalLine>,
    pub has_unread_include: bool,
    includes: usize,
}

pub struct Assignment<'a> {
    pub variable: &'a str,
    /// What stands before the `=`: `:`, `+`, `?` or nothing.
    pub operator: &'a str,
    pub value: &'a str,
}

impl<'a> Makefile<'a> {
    pub fn parse(source: &'a SourceFile, files: &dyn FileReader) -> Self {
        let mut makefile = Self { source, lines: vec![], has_unread_include: false, includes: 0 };
        makefile.add(source, None, files);
        makefile
    }

    /// `included` says, for an included file, whether that happens under a condition.
    fn add(&mut self, source: &SourceFile, included: Option<bool>, files: &dyn FileReader) {
        for mut line in lines_of(source) {
            line.is_own = included.is_none();
            line.is_conditional |= included == Some(true);
            let (names, is_conditional) = (line.included_names(), line.is_conditional);
            self.lines.push(line);
            for name in names {
                self.includes += 1;
                let path = self.source.path().with_file_name(self.expand(&name, DEEPEST));
                match files.read(&path).ok().filter(|_| self.includes <= MOST_INCLUDES) {
                    Some(file) => self.add(&file, Some(is_conditional), files),
                    None => self.has_unread_include = true,
                }
            }
        }
    }

    pub fn assignments(&self, variable: &str) -> impl Iterator<Item = Assignment<'_>> {
        self.lines
            .iter()
            .filter_map(LogicalLine::assignment)
            .filter(move |it| it.variable == variable)
    }

    /// A path that starts with a variable, such as `$(TOP)/config.mk`, spelled out.
    fn expand(&self, path: &str, depth: usize) -> String {
        let known = references(path).next().filter(|_| path.starts_with('$') && depth > 0);
        let spelled = known.and_then(|variable| {
            let value = self.assignments(variable).last()?.value;
            Some(format!("{value}{}", path.get(variable.len() + "$()".len()..)?))
        });
        spelled.map_or(path.to_owned(), |path| self.expand(&path, depth - 1))
    }

    /// A recipe's text, and the assignments that give its variables their values as it runs.
    pub fn behind<'s>(&'s self, recipe: &'s LogicalLine) -> Vec<Assignment<'s>> {
        let mut found = vec![Assignment { variable: "", operator: "", value: &recipe.text }];
        let mut next = 0;
        while let Some(value) = found.get(next).map(|it| it.value) {
            for variable in references(value) {
                if found.iter().all(|it| it.variable != variable) {
                    found.extend(self.assignments(variable));
                }
            }
            next += 1;
        }
        found
    }

    /// Whether an addition to the variable would reach the recipe. `:=` keeps an earlier value.
    pub fn reaches(&self, variable: &str, recipe: &LogicalLine) -> bool {
        let behind = self.behind(recipe);
        let is_direct = references(&recipe.text).any(|it| it == variable);
        is_direct
            || references(&recipe.text).any(|used| {
                let mut values = behind.iter().filter(|it| it.variable == used).peekable();
                let passes_it_on = |it: &Assignment| {
                    !it.operator.starts_with(':') && references(it.value).any(|it| it == variable)
                };
                values.peek().is_some() && values.all(passes_it_on)
            })
    }

    /// Whether `test` holds for a command's first word, or for that of a variable that it names.
    pub fn starts(&self, command: &str, test: fn(&str) -> bool) -> bool {
        let mut programs = vec![command];
        for _ in 0..DEEPEST {
            programs = programs.iter().filter_map(|it| it.split_whitespace().next()).collect();
            if programs.iter().any(|program| test(program)) {
                return true;
            }
            programs.sort_unstable();
            programs.dedup();
            let variables = programs.iter().filter_map(|it| references(it).next());
            programs = variables.flat_map(|it| self.assignments(it)).map(|it| it.value).collect();
        }
        false
    }
}

fn lines_of(source: &SourceFile) -> Vec<LogicalLine> {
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
        lines.push(LogicalLine { span, text, is_recipe, is_conditional: depth > 0, is_own: true });
    }
    lines
}

/// The names in `$(NAME)` and `${NAME}`.
pub fn references(text: &str) -> impl Iterator<Item = &str> {
    text.split('$')
        .skip(1)
        .filter_map(|rest| Some(rest.strip_prefix(['(', '{'])?.split_once([')', '}'])?.0))
}

impl LogicalLine {
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.text
            .split(|c: char| c.is_whitespace() || ":=,".contains(c))
            .filter(|it| !it.is_empty())
    }

    pub fn assignment(&self) -> Option<Assignment<'_>> {
        let (left, value) = self.text.split_once('=').filter(|_| !self.is_recipe)?;
        let name = left.trim_end_matches([':', '+', '?']);
        let variable = name.trim().trim_start_matches("export ").trim_start();
        let is_name = !variable.contains([' ', '\t', ':']);
        is_name.then(|| Assignment { variable, operator: &left[name.len()..], value: value.trim() })
    }

    pub fn is_include(&self) -> bool {
        !self.included_names().is_empty()
    }

    /// But for generated dependencies, which `-include` takes from a variable or from `.d` files.
    fn included_names(&self) -> Vec<String> {
        let mut words = self.text.split_whitespace().map(str::to_owned);
        match words.next().as_deref() {
            Some("include") => words.collect(),
            Some("-include") => {
                words.filter(|it| !it.contains(['$', '*', ')']) && !it.ends_with(".d")).collect()
            }
            _ => Vec::new(),
        }
    }
}
