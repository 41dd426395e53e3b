//! Reads a makefile and what it includes, as make does before it builds anything.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use looplens_source::{SourceFile, without_dots};

use super::functions::arguments;
use super::rules::{RecipeLine, Rules};
use super::variables::{Origin, Scope, Variable, Variables};
use super::world::{Site, UNKNOWN, World};
use crate::systems::make::syntax::{Assignment, LogicalLine, keyword, lines_of, split_at};

const DEEPEST: usize = 12;

/// How make is started.
#[derive(Clone, Default, PartialEq)]
pub struct Invocation {
    pub folder: PathBuf,
    /// As `-f` gives it.
    pub file: Option<String>,
    pub command_line: Vec<Assignment>,
    pub environment: Vec<(String, String)>,
}

pub struct Makefile {
    pub invocation: Invocation,
    /// It comes first, and then what it includes.
    pub sources: Vec<Arc<SourceFile>>,
    pub(super) variables: Variables,
    pub(super) rules: Rules,
    pub(super) exported: BTreeSet<String>,
    pub(super) exports_all: bool,
    /// Every assignment, also those under a condition that does not hold.
    pub settings: Vec<Setting>,
    /// Each name that is looked up, with the makefile's own statement in which that first happens.
    pub first_uses: BTreeMap<String, Site>,
    /// An `include` names a file that is not there. Make would make it, or else give up.
    pub is_incomplete: bool,
    /// So does any kind of `include`.
    pub misses_a_file: bool,
    /// The patterns by which it looks for makefiles to include.
    pub sought: Vec<PathBuf>,
}

pub struct Setting {
    /// A file that could not be read may set anything, and has none.
    pub assignment: Option<Assignment>,
    /// Its line, if that is a plain one whose conditions hold.
    pub site: Option<Site>,
    /// The last line of the makefile's own statement that holds it: itself, an `include` or an `endif`.
    pub statement_end: Option<Site>,
}

#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Taken,
    Waiting,
    Past,
}

struct Reader<'a> {
    world: &'a World<'a>,
    makefile: Makefile,
    origin: Origin,
    depth: usize,
    /// The first line of the makefile's own statement that is being read.
    statement: Option<Site>,
}

type Line = (LogicalLine, Option<Site>);

impl Makefile {
    pub fn read(world: &World, invocation: Invocation, goals: &[String]) -> Option<Self> {
        let usual = ["GNUmakefile", "makefile", "Makefile"].map(String::from);
        let names = invocation.file.as_ref().map_or(&usual[..], std::slice::from_ref);
        let (name, source) = names
            .iter()
            .find_map(|it| Some((it, world.tree.read(&invocation.folder.join(it))?)))?;
        let (variables, rules, exported, settings, first_uses) = Default::default();
        let makefile = Self {
            invocation: invocation.clone(),
            sources: vec![source.clone()],
            variables,
            rules,
            exported,
            exports_all: false,
            settings,
            first_uses,
            is_incomplete: false,
            misses_a_file: false,
            sought: Vec::new(),
        };
        let mut reader =
            Reader { world, makefile, origin: Origin::Default, depth: 0, statement: None };
        reader.read_text(include_str!("built_in.mk"));
        reader.makefile.rules.end_built_in();
        let folder = invocation.folder.display().to_string();
        let given = [
            ("CURDIR", &folder),
            ("PWD", &folder),
            ("MAKECMDGOALS", &goals.join(" ")),
            ("MAKEFILE_LIST", name),
        ];
        let inherited = invocation.environment.iter().map(|(name, value)| (name.as_str(), value));
        for (name, value) in inherited.chain(given) {
            reader
                .makefile
                .variables
                .insert(name.into(), Variable::simple(value, Origin::Environment));
        }
        reader.origin = Origin::CommandLine;
        invocation.command_line.iter().for_each(|it| reader.assign(it));
        reader.origin = Origin::File;
        reader.read(world.lines(&source));
        let patterns = world.patterns.take().into_iter();
        reader.makefile.sought.extend(patterns.filter(|it| it.extension() == Some("mk".as_ref())));
        Some(reader.makefile)
    }

    pub fn goals_that_set(&self, is_wanted: super::IsWanted) -> Vec<&str> {
        let mut goals = self.rules.goals_that_set(is_wanted);
        goals.retain(|it| !super::is_chore(it));
        goals
    }

    pub(super) fn scope<'a>(&'a self, world: &'a World<'a>) -> Scope<'a> {
        Scope::new(world, &self.invocation.folder, &self.variables)
    }
}

impl Reader<'_> {
    fn read_text(&mut self, text: &str) {
        let lines = lines_of(&SourceFile::new("", text)).into_iter();
        self.read(lines.map(|line| (line, None)).collect());
    }

    fn read(&mut self, lines: Vec<Line>) {
        self.depth += 1;
        self.makefile.rules.end_rule();
        let (mut branches, mut lines, mut is_in_rule) = (Vec::new(), lines.into_iter(), false);
        while let Some((line, site)) =
            lines.next().filter(|_| self.depth < DEEPEST && self.world.spend(16))
        {
            let (code, mut last) = (line.code(), site.clone());
            let is_active = branches.iter().all(|it| *it == Branch::Taken);
            if self.depth == 1 && branches.is_empty() {
                self.statement = site.clone();
            }
            if line.text.starts_with('\t') && is_in_rule {
                if is_active {
                    self.add_recipe_line(&line.text, site);
                }
                continue;
            } else if code.is_empty() || self.follow_condition(code, &mut branches) {
                // Neither ends a rule.
            } else if let Some(assignment) = definition(code, &mut lines, &mut last) {
                self.note(Some(assignment.clone()), None);
                if is_active {
                    self.assign(&assignment);
                }
            } else if let Some(assignment) = Assignment::parse(code) {
                self.note(Some(assignment.clone()), site.filter(|_| is_active));
                if is_active {
                    self.assign(&assignment);
                    is_in_rule = false;
                }
            } else if is_active {
                is_in_rule = !self.directive(code) && self.rule(&line, site);
            } else if !is_in_rule && split_at(code, b':').is_some() {
                // Its recipe is no more active than it is.
                self.makefile.rules.end_rule();
                is_in_rule = true;
            }
            if self.depth == 1 && branches.is_empty() {
                let open = self.makefile.settings.iter_mut().rev();
                open.take_while(|it| it.statement_end.is_none())
                    .for_each(|it| it.statement_end = last.clone());
            }
        }
        self.makefile.rules.end_rule();
        self.depth -= 1;
    }

    fn note(&mut self, assignment: Option<Assignment>, site: Option<Site>) {
        if self.origin == Origin::File {
            self.makefile.settings.push(Setting { assignment, site, statement_end: None });
        }
    }

    /// Does what `work` gives to `eval` afterwards.
    fn in_scope<T>(&mut self, work: impl FnOnce(&mut Scope) -> T) -> T {
        let mut scope = self.makefile.scope(self.world);
        let result = work(&mut scope);
        let Scope { used, evaluated, .. } = scope;
        for (name, site) in used.into_iter().zip(self.statement.iter().cycle()) {
            self.makefile.first_uses.entry(name).or_insert_with(|| site.clone());
        }
        evaluated.iter().for_each(|text| self.read_text(text));
        result
    }

    fn expand(&mut self, text: &str) -> String {
        self.in_scope(|scope| scope.expand(text))
    }

    fn assign(&mut self, assignment: &Assignment) {
        let (name, origin) = (self.expand(&assignment.name), self.origin);
        if assignment.is_export {
            self.makefile.exported.insert(name.clone());
        }
        if let Some(variable) = self.in_scope(|scope| scope.assigned(&name, assignment, origin)) {
            self.makefile.variables.insert(name, variable);
        }
    }

    /// Says whether the line is a part of a conditional.
    fn follow_condition(&mut self, code: &str, branches: &mut Vec<Branch>) -> bool {
        let (word, rest) = keyword(code);
        let (may_be_taken, test) = match word {
            "ifeq" | "ifneq" | "ifdef" | "ifndef" => {
                (branches.iter().all(|it| *it == Branch::Taken), code)
            }
            "else" => (branches.pop() == Some(Branch::Waiting), rest),
            "endif" => return branches.pop().is_some(),
            _ => return false,
        };
        branches.push(match may_be_taken {
            true if test.is_empty() || self.holds(test) => Branch::Taken,
            true => Branch::Waiting,
            false => Branch::Past,
        });
        true
    }

    fn holds(&mut self, test: &str) -> bool {
        let (word, rest) = keyword(test);
        let holds = if word.ends_with("def") {
            let name = self.expand(rest);
            match self.in_scope(|scope| scope.find(name.trim()).map(|it| it.value.clone())) {
                Some(value) if value == UNKNOWN => self.world.guess(rest),
                value => value.is_some_and(|it| !it.is_empty()),
            }
        } else {
            let sides = match rest.strip_prefix('(').and_then(|it| it.strip_suffix(')')) {
                Some(inner) => arguments(inner, 2),
                None => rest.split(['"', '\'']).skip(1).step_by(2).collect(),
            };
            let [left, right] = [0, 1].map(|at| self.expand(sides.get(at).unwrap_or(&"")));
            match left.contains(UNKNOWN) || right.contains(UNKNOWN) {
                true => self.world.guess(rest),
                false => left.trim() == right.trim(),
            }
        };
        holds != word.starts_with("ifn")
    }

    /// Says whether the line is one.
    fn directive(&mut self, code: &str) -> bool {
        let (word, rest) = keyword(code);
        let known = ["include", "-include", "sinclude", "export", "unexport", "undefine", "vpath"];
        if !known.contains(&word) {
            return false;
        }
        let earlier = self.world.patterns.take();
        let names = Vec::from_iter(self.expand(rest).split_whitespace().map(String::from));
        let patterns = self.world.patterns.replace(earlier);
        if word.ends_with("include") {
            let plain = names.iter().filter(|it| it.contains('*'));
            let plain = plain.map(|it| without_dots(&self.makefile.invocation.folder.join(it)));
            self.makefile.sought.extend(patterns.into_iter().chain(plain));
        }
        match word {
            "export" if rest.is_empty() => self.makefile.exports_all = true,
            "export" => self.makefile.exported.extend(names),
            "unexport" => self.makefile.exported.retain(|it| !names.contains(it)),
            "undefine" => self.makefile.variables.retain(|it, _| !names.contains(it)),
            "vpath" => self.makefile.rules.add_search_path(&names),
            _ => names.iter().for_each(|name| self.include(name, word == "include")),
        }
        true
    }

    /// The lists of headers that compilers write are left out.
    fn include(&mut self, name: &str, is_needed: bool) {
        if name.ends_with(".d")
            || name.rsplit(['/', '.']).next().is_some_and(|it| it.starts_with("dep"))
        {
            return;
        }
        let folder = self.makefile.invocation.folder.clone();
        let names =
            if name.contains('*') { self.world.glob(&folder, name) } else { vec![name.into()] };
        for name in names {
            let Some(source) = self.world.tree.read(&folder.join(&name)) else {
                self.makefile.misses_a_file = true;
                if is_needed || name.contains(UNKNOWN) {
                    self.forget_openmp();
                }
                continue;
            };
            if let Some(list) = self.makefile.variables.get_mut("MAKEFILE_LIST") {
                list.value += &format!(" {name}");
            }
            if self.makefile.sources.iter().all(|it| it.path() != source.path()) {
                self.makefile.sources.push(source.clone());
            }
            self.read(self.world.lines(&source));
        }
    }

    /// A file that cannot be read may take the flag out of any variable.
    fn forget_openmp(&mut self) {
        self.makefile.is_incomplete = true;
        self.note(None, None);
        let own = self.makefile.variables.values_mut().filter(|it| it.origin <= Origin::File);
        own.for_each(|it| it.value = it.value.replace("-fopenmp", UNKNOWN));
    }

    /// Says whether a recipe may follow.
    fn rule(&mut self, line: &LogicalLine, site: Option<Site>) -> bool {
        self.makefile.rules.end_rule();
        let Some((targets, rest)) = split_at(line.code(), b':') else {
            // A call may give the head of a rule.
            let text = self.expand(line.code());
            let head = text.split_once(':');
            head.iter()
                .for_each(|(targets, needs)| self.makefile.rules.start_rule(targets, needs, false));
            return head.is_some();
        };
        let (targets, needs) = (self.expand(targets), rest.trim_start_matches(':'));
        let needs = split_at(needs, b';').map_or(needs, |(needs, _)| needs);
        if let Some(mut assignment) = Assignment::parse(needs) {
            if assignment.operator == ":" {
                assignment.value = self.expand(&assignment.value).replace('$', "$$");
            }
            self.makefile.rules.add_own_variable(&targets, assignment);
            return false;
        }
        let needs = self.expand(needs);
        self.makefile.exports_all |= targets.trim() == ".EXPORT_ALL_VARIABLES";
        self.makefile.rules.start_rule(&targets, &needs, rest.starts_with(':'));
        if let Some((_, recipe)) = split_at(line.code(), b';') {
            self.add_recipe_line(recipe, site);
        }
        true
    }

    fn add_recipe_line(&mut self, text: &str, site: Option<Site>) {
        let is_built_in = self.origin == Origin::Default;
        self.makefile.rules.add_recipe_line(RecipeLine {
            text: text.to_owned(),
            site,
            is_built_in,
        });
    }
}

/// Takes the lines of a `define`, if the code begins one. `last` becomes the place of its end.
fn definition(
    code: &str,
    lines: &mut impl Iterator<Item = Line>,
    last: &mut Option<Site>,
) -> Option<Assignment> {
    let plain = code.trim_start_matches("override ").trim_start_matches("export ");
    let ("define", name) = keyword(plain) else { return None };
    let (mut body, mut depth) = (Vec::new(), 1);
    for (line, site) in lines {
        let word = keyword(line.code()).0;
        depth += i32::from(word == "define") - i32::from(word == "endef");
        *last = site;
        if depth == 0 {
            break;
        }
        body.push(line.text);
    }
    let head = Assignment::parse(name)
        .unwrap_or(Assignment { name: name.into(), ..Assignment::default() });
    Some(Assignment { value: body.join("\n"), ..head })
}

impl Invocation {
    pub fn in_folder(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), ..Self::default() }
    }

    /// Those that start make in this way from another folder.
    pub fn arguments(&self, from: &Path) -> Vec<String> {
        let folder = Path::new(".").join(self.folder.strip_prefix(from).unwrap_or(&self.folder));
        let mut words = vec!["-C".to_owned(), folder.display().to_string()];
        words.extend(self.file.iter().flat_map(|file| ["-f".to_owned(), file.clone()]));
        let known = self.command_line.iter().filter(|it| !it.value.contains(UNKNOWN));
        words.extend(known.map(|it| format!("{}{}={}", it.name, it.operator, it.value)));
        words
    }

    /// Takes make's arguments, and returns the goals among them.
    pub fn take_arguments(&mut self, arguments: &[String]) -> Vec<String> {
        let (mut goals, mut words) = (Vec::new(), arguments.iter().map(String::as_str));
        while let Some(word) = words.next() {
            let mut value = |short: &str, long: &str| match word.strip_prefix(short) {
                Some("") => words.next(),
                joined => joined.or(word.strip_prefix(long)),
            };
            if let Some(folder) = value("-C", "--directory=") {
                self.folder = without_dots(&self.folder.join(folder));
            } else if let Some(file) = value("-f", "--file=") {
                self.file = Some(file.to_owned());
            } else if word.starts_with('-')
                || word.contains(UNKNOWN) && !word.contains('=')
                || word.parse::<u32>().is_ok()
            {
                continue;
            } else if let Some(assignment) = Assignment::parse(word) {
                self.command_line.retain(|it| *it != assignment);
                self.command_line.push(assignment);
            } else {
                goals.push(word.to_owned());
            }
        }
        goals
    }
}
