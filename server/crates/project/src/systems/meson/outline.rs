//! What a project's targets come to, as far as the text of its build files tells. Nothing is started.
//!
//! The statements are run in order. Only the options about OpenMP have their defaults, so most
//! conditions are not known. Then both arms are run, and a variable keeps what both give it:
//!
//! ```text
//! deps = [dependency('openmp')]
//! if get_option('png')
//!   deps += dependency('libpng')
//!   sources += 'png.c'
//! endif
//! executable('app', sources, dependencies: deps)       may compile png.c, and has OpenMP
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use looplens_source::{SourceFile, Span, without_dots};

use super::BUILD_FILE;
use super::options::{Switch, switches};
use super::syntax::{Kind, Token, parse};
use super::value::{ANY, COMPILES, LINKS, Value};
use crate::files::FileReader;

const MOST_STEPS: usize = 100_000;
const DEEPEST: usize = 32;
const LINKED: [&str; 4] = ["executable", "shared_library", "shared_module", "extension_module"];
const PERHAPS_ARCHIVES: [&str; 4] = ["library", "static_library", "both_libraries", "build_target"];

#[derive(Default)]
pub struct Outline {
    pub targets: Vec<Target>,
    pub switches: Vec<Switch>,
    /// The macros that configuration data get, each with its value.
    pub configured_macros: BTreeSet<(String, String)>,
    /// A target takes another's objects, which bring no libraries along.
    pub extracts_objects: bool,
    /// A build file could not be followed.
    pub is_partial: bool,
    /// The project's own arguments are among them, under names such as `c args`.
    variables: BTreeMap<String, Rc<Value>>,
}

pub struct Target {
    pub source: Arc<SourceFile>,
    /// Of the call that makes it.
    pub brackets: Span,
    pub may_be_archive: bool,
    pub sources: BTreeSet<String>,
    pub keywords: BTreeMap<String, Value>,
}

struct Run<'a> {
    files: &'a dyn FileReader,
    project: PathBuf,
    outline: Outline,
    source: Arc<SourceFile>,
    steps: usize,
    depth: usize,
}

impl Outline {
    /// `top` is the project's own build file.
    pub fn read(top: &Path, files: &dyn FileReader) -> Self {
        let Ok(source) = files.read(top) else { return Self::default() };
        let outline =
            Self { switches: switches(&top.with_file_name(""), files), ..Self::default() };
        let mut run = Run {
            files,
            project: top.with_file_name(""),
            outline,
            source: source.clone(),
            steps: 0,
            depth: 0,
        };
        run.block(&parse(source.bytes()));
        run.outline
    }

    /// `kind` is `args` or `link_args`.
    pub fn project_arguments(&self, language: &str, kind: &str) -> Value {
        self.variable(&format!("{language} {kind}"))
    }

    fn variable(&self, name: &str) -> Value {
        self.variables.get(name).map(|value| Value::clone(value)).unwrap_or_default()
    }

    fn assign(&mut self, name: &str, value: Value) {
        self.variables.insert(name.to_owned(), Rc::new(value));
    }
}

impl Run<'_> {
    fn block(&mut self, mut statements: &[Vec<Token>]) {
        self.depth += 1;
        while let [statement, rest @ ..] = statements {
            self.steps += statement.len();
            if self.steps > MOST_STEPS || self.depth > DEEPEST {
                self.outline.is_partial = true;
                break;
            }
            let opener = statement[0].word();
            if !["if", "foreach"].contains(&opener) {
                self.statement(statement);
                statements = rest;
                continue;
            }
            let end = next(statements, opener, &[&format!("end{opener}")]);
            if opener == "if" {
                self.branch(&statements[..end])
            } else {
                self.each(statement, &statements[1..end])
            }
            statements = statements.get(end + 1..).unwrap_or_default();
        }
        self.depth -= 1;
    }

    /// `arms` starts at an `if`, an `elif` or an `else`.
    fn branch(&mut self, mut arms: &[Vec<Token>]) {
        let mut ends = Vec::new();
        while let Some(head) = arms.first() {
            let (arm, rest) = arms.split_at(next(arms, "if", &["elif", "else"]));
            let truth =
                if head[0].word() == "else" { Some(true) } else { self.value(&head[1..]).truth() };
            if truth == Some(true) {
                self.block(&arm[1..]);
                break;
            } else if truth.is_none() {
                let before = self.outline.variables.clone();
                self.steps += before.len() / 16;
                self.block(&arm[1..]);
                ends.push(std::mem::replace(&mut self.outline.variables, before));
            }
            arms = rest;
        }
        ends.into_iter().for_each(|end| self.join(end));
    }

    fn each(&mut self, head: &[Token], body: &[Vec<Token>]) {
        let colon = head.iter().position(|token| token.word() == ":").unwrap_or(0);
        let (item, before) =
            (self.value(&head[colon + 1..]).part(), self.outline.variables.clone());
        head[..colon]
            .iter()
            .skip(1)
            .for_each(|name| self.outline.assign(name.word(), item.clone()));
        self.block(body);
        self.join(before);
    }

    /// Takes in the variables that another way through the statements has led to.
    fn join(&mut self, other: BTreeMap<String, Rc<Value>>) {
        let variables = &mut self.outline.variables;
        // The project's arguments are there even if nothing has set them. A variable is not.
        let is_always_there = |name: &str| name.contains(' ');
        for (_, value) in
            variables.iter_mut().filter(|it| is_always_there(it.0) && !other.contains_key(it.0))
        {
            *value = Rc::new(value.or(&Value::default()));
        }
        for (name, value) in other {
            let own =
                variables.get(&name).cloned().or_else(|| is_always_there(&name).then(Rc::default));
            let own = own.filter(|own| !Rc::ptr_eq(own, &value));
            variables.insert(name, own.map_or(value.clone(), |own| Rc::new(own.or(&value))));
        }
    }

    fn statement(&mut self, statement: &[Token]) {
        match statement {
            [name, sign, value @ ..] if ["=", "+="].contains(&sign.word()) => {
                let (old, mut value) = (self.outline.variable(name.word()), self.value(value));
                if sign.word() == "+=" {
                    let is_text = old.exactly.is_some();
                    value = if is_text { old.join("", value) } else { Value::list([old, value]) };
                }
                self.steps += value.may_hold.len() / 16;
                self.outline.assign(name.word(), value);
            }
            call => _ = self.value(call),
        }
    }

    /// Takes the expression apart at the operator that binds least.
    fn value(&mut self, tokens: &[Token]) -> Value {
        let find = |operator: &str| tokens.iter().position(|token| token.word() == operator);
        let parts = |operator: &'static str| tokens.split(move |token| token.word() == operator);
        if let (Some(mark), Some(colon)) = (find("?"), find(":"))
            && mark < colon
            && parts("?").count() == 2
        {
            let (one, other) =
                (self.value(&tokens[mark + 1..colon]), self.value(&tokens[colon + 1..]));
            return self
                .value(&tokens[..mark])
                .truth()
                .map_or(one.or(&other), |it| if it { one } else { other });
        }
        let operators = ["or", "and", "==", "!=", "in", "not", "+", "/"];
        let Some(operator) = operators.into_iter().find(|it| find(it).is_some()) else {
            return self.chain(tokens);
        };
        let values = Vec::from_iter(parts(operator).map(|part| self.value(part)));
        Value::of_truth(match (operator, &values[..]) {
            ("or" | "and", _) => {
                let decides = operator == "or";
                let is_decided = values.iter().any(|it| it.truth() == Some(decides));
                let are_known = values.iter().all(|it| it.truth().is_some());
                (is_decided || are_known).then_some(is_decided == decides)
            }
            ("==" | "!=", [left, right]) => {
                let both = left.exactly.as_ref().zip(right.exactly.as_ref());
                both.map(|(left, right)| (left == right) == (operator == "=="))
            }
            ("not", [_, value]) => value.truth().map(|truth| !truth),
            ("+" | "/", _) => {
                let joint = operator.trim_matches('+');
                return values
                    .into_iter()
                    .reduce(|start, end| start.join(joint, end))
                    .unwrap_or_default();
            }
            _ => None,
        })
    }

    /// A value with the methods and the indices that follow it.
    fn chain(&mut self, tokens: &[Token]) -> Value {
        let (mut value, mut rest) = match tokens {
            [name, call, rest @ ..] if call.opens_with(b'(') => {
                (self.call(None, name.word(), call), rest)
            }
            [first, rest @ ..] => (self.single(first), rest),
            [] => return Value::default(),
        };
        loop {
            (value, rest) = match rest {
                [dot, name, call, rest @ ..] if dot.word() == "." => {
                    (self.call(Some(value), name.word(), call), rest)
                }
                [_, rest @ ..] => (value.part(), rest),
                [] => return value,
            };
        }
    }

    fn single(&mut self, token: &Token) -> Value {
        match &token.kind {
            Kind::Text(text) => Value::text(text),
            Kind::Word(word) if word.parse::<bool>().is_ok() => Value::exactly(word),
            Kind::Word(name) => self.outline.variable(name),
            Kind::Group(b'(', inside) => self.value(inside),
            Kind::Group(..) => {
                Value::list(Vec::from_iter(token.arguments().map(|it| self.value(it.value))))
            }
        }
    }

    fn call(&mut self, object: Option<Value>, name: &str, call: &Token) -> Value {
        let (mut values, mut keywords) = (Vec::new(), BTreeMap::new());
        self.steps += call.inside().len();
        for argument in call.arguments() {
            let value = self.value(argument.value);
            match argument.keyword {
                Some(keyword) => _ = keywords.insert(keyword.to_owned(), value),
                None => values.push(value),
            }
        }
        let may_be_archive = PERHAPS_ARCHIVES.contains(&name);
        if may_be_archive || LINKED.contains(&name) {
            let more =
                ["sources", "dependencies", "kwargs"].iter().filter_map(|it| keywords.get(*it));
            let sources = Value::list(values.into_iter().skip(1).chain(more.cloned())).may_hold;
            let (source, brackets) = (self.source.clone(), call.span);
            self.outline.targets.push(Target {
                source,
                brackets,
                may_be_archive,
                sources,
                keywords,
            });
            return Value::default();
        }
        match object {
            Some(object) => self.method(object, name, values),
            None => self.function(name, values, keywords),
        }
    }

    fn method(&mut self, object: Value, name: &str, values: Vec<Value>) -> Value {
        let is = |word: &str| object.exactly.as_ref().map(|it| it == word);
        match (name, &values[..]) {
            ("found" | "enabled" | "disabled" | "auto", _) => Value::of_truth(is(name)),
            ("allowed", _) => Value::of_truth(is("disabled").map(|it| !it)),
            ("system", _) if cfg!(target_os = "linux") => Value::text("linux"),
            ("current_source_dir", _) => Value::text(&self.folder().to_string_lossy()),
            ("source_root" | "project_source_root", _) => {
                Value::text(&self.project.to_string_lossy())
            }
            ("split", _) if object.exactly.is_none() => Value::list([Value::text("@")]),
            ("split", _) => Value::list(
                object.exactly.iter().flat_map(|it| it.split_whitespace()).map(Value::text),
            ),
            ("get_supported_arguments" | "get_supported_link_arguments", _) => Value::list(values),
            ("set" | "set10" | "set_quoted", [Value { exactly: Some(name), .. }, value]) => {
                self.outline
                    .configured_macros
                    .insert((name.clone(), format!("{:?}", value.exactly)));
                Value::default()
            }
            _ => {
                self.outline.extracts_objects |= name.starts_with("extract_");
                object.part()
            }
        }
    }

    fn function(
        &mut self,
        name: &str,
        values: Vec<Value>,
        mut keywords: BTreeMap<String, Value>,
    ) -> Value {
        let first = values.first().and_then(|value| value.exactly.clone()).unwrap_or_default();
        let mut keyword = |name: &str| keywords.remove(name);
        match name {
            "files" => return self.files(Value::list(values)),
            "join_paths" => {
                return values.into_iter().reduce(|a, b| a.join("/", b)).unwrap_or_default();
            }
            "dependency" if first == "openmp" => return openmp(keyword("required")),
            "declare_dependency" => {
                let sources = self.files(keyword("sources").unwrap_or_default());
                let links = keyword("link_args").filter(|it| it.holds.contains(COMPILES));
                let more = [
                    keyword("dependencies"),
                    keyword("compile_args"),
                    links.map(|_| Value::text(LINKS)),
                ];
                return Value::list(more.into_iter().flatten().chain([sources]));
            }
            "get_option" => {
                let switch = self.outline.switches.iter().find(|it| it.name == first);
                return switch
                    .and_then(|it| it.value.as_ref())
                    .map_or_else(Value::default, Value::exactly);
            }
            "project" => {
                let defaults = keyword("default_options").unwrap_or_default();
                let is_set = |it: &&mut Switch| {
                    defaults.may_hold.iter().any(|set| set.starts_with(&it.name))
                };
                self.outline
                    .switches
                    .iter_mut()
                    .filter(is_set)
                    .for_each(|switch| switch.value = None);
            }
            "subdir" => self.subfolder(&first),
            _ if name.starts_with("add_project_") || name.starts_with("add_global_") => {
                self.add_arguments(
                    name,
                    Value::list(values),
                    keyword("language").unwrap_or_default(),
                );
            }
            _ => {}
        }
        Value::default()
    }

    fn add_arguments(&mut self, function: &str, arguments: Value, languages: Value) {
        let links = arguments.holds.contains(LINKS).then(|| ("link_args", Value::text(COMPILES)));
        let kind = if function.contains("_link_") { "link_args" } else { "args" };
        for (kind, value) in links.into_iter().chain([(kind, arguments)]) {
            for language in &languages.holds {
                let all =
                    Value::list([self.outline.project_arguments(language, kind), value.clone()]);
                self.outline.assign(&format!("{language} {kind}"), all);
            }
        }
    }

    fn folder(&self) -> PathBuf {
        self.source.path().with_file_name("")
    }

    /// Unlike a string, a file keeps the folder that it was named in.
    fn files(&self, names: Value) -> Value {
        let whole = |name: String| match name.contains(ANY) {
            true => name,
            false => without_dots(&self.folder().join(name)).display().to_string(),
        };
        Value {
            is_list: true,
            may_hold: names.may_hold.into_iter().map(whole).collect(),
            ..Value::default()
        }
    }

    fn subfolder(&mut self, name: &str) {
        let path = without_dots(&self.folder().join(name).join(BUILD_FILE));
        let is_inside = !name.is_empty() && path.starts_with(self.folder());
        let Some(source) = is_inside.then(|| self.files.read(&path).ok()).flatten() else {
            self.outline.is_partial = true;
            return;
        };
        let outer = std::mem::replace(&mut self.source, source.clone());
        self.block(&parse(source.bytes()));
        self.source = outer;
    }
}

/// `dependency('openmp')`, which is taken to be there unless an option forbids it.
fn openmp(required: Option<Value>) -> Value {
    match required.map_or(Some("true".into()), |it| it.exactly).as_deref() {
        None => Value::default(),
        Some("disabled") => Value::exactly("missing"),
        Some(_) => Value {
            exactly: Some("found".into()),
            ..Value::list([COMPILES, LINKS].map(Value::text))
        },
    }
}

/// The number of the first statement after the first that starts with one of the keywords, and is
/// not in a block of the kind that `opener` opens.
fn next(statements: &[Vec<Token>], opener: &str, keywords: &[&str]) -> usize {
    let mut depth = 0;
    let found = (1..statements.len()).find(|at| {
        let word = statements[*at][0].word();
        let is_wanted = depth == 0 && keywords.contains(&word);
        depth += i32::from(word == opener) - i32::from(word.strip_prefix("end") == Some(opener));
        is_wanted
    });
    found.unwrap_or(statements.len())
}
