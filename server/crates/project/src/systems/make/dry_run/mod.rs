//! Works out from the makefiles' text what make would run in a clean tree. It runs nothing itself,
//! which not even `make -n` promises.
//!
//! ```text
//! CFLAGS = -O2               cc -O2 -c -o a.o a.c     for a.o, by a built-in rule
//! app: a.o                   cc a.o -o app            for app
//!     $(CC) $^ -o $@
//! bench: b.c a.o             cc -O2 b.c a.o -o bench  for bench, which a plain make leaves out
//! ```
//!
//! The default goal comes first, with the makes that it starts, and then every other target. What
//! `$(shell)` would print is unknown, and a condition on it is guessed: see [`DryRun::under_each_guess`].

mod functions;
mod makefile;
mod rules;
mod shell;
mod variables;
mod world;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use looplens_host::BuildTool;
use looplens_source::{FileEdit, without_dots};

pub use self::makefile::{Invocation, Makefile, Setting};
pub use self::rules::IsWanted;
use self::rules::{RecipeLine, Rule};
use self::shell::ShellCommand;
use self::variables::{Origin, Scope, Variable};
pub use self::world::{Site, Tree};
use self::world::{UNKNOWN, World};
use super::syntax::stem;
use crate::record::{Recorder, Steps};

const DEEPEST: usize = 48;
/// Of the conditions in doubt none holds, all do, or every other one does.
const GUESSES: [u8; 4] = [0b00, 0b11, 0b01, 0b10];
const MOST_MAKES: usize = 64;
/// These goals build nothing that no other does.
const CHORES: [&str; 6] = ["clean", "install", "dist", "package", "format", "lint"];
/// Where no rule names a program, the first of these goals that builds it is taken.
const USUAL_GOALS: [&str; 5] = ["all", "release", "build", "linux", "gcc"];
/// These do the same in whatever order they run.
const HARMLESS: &str = "echo printf mkdir ranlib ln cp true : test [ fi touch strip chmod";

#[derive(Default)]
pub struct DryRun {
    /// One for each way in which make is started, the first being the user's.
    pub makefiles: Vec<Rc<Makefile>>,
    pub commands: Vec<ToolRun>,
    pub recorder: Recorder,
    /// The default goal runs something whose effects the rules may not tell.
    pub has_side_effects: bool,
    /// How often `-fopenmp` goes to a tool that is known to refuse it.
    pub refusals: usize,
    /// Each variable that a recipe has looked up.
    pub used: BTreeSet<String>,
}

/// One command of a compiler or a linker.
pub struct ToolRun {
    pub makefile: usize,
    pub target: String,
    pub folder: PathBuf,
    pub words: Vec<String>,
    pub steps: Steps,
    pub line: RecipeLine,
    /// The variables that its line looks up.
    pub used: BTreeSet<String>,
    /// The files whose change makes it run again. None if it always runs.
    pub needs: Option<Vec<PathBuf>>,
    /// The makefile and the goal that first led to it. None if a plain make does.
    pub goal: Option<(usize, String)>,
}

struct Walk<'a> {
    world: &'a World<'a>,
    run: DryRun,
    done: HashSet<(usize, String)>,
    goal: Option<(usize, String)>,
    depth: usize,
}

type Locals = [(String, Variable)];

impl DryRun {
    /// Without guessing that any condition in doubt holds. `None` if there is no makefile, or it
    /// takes too long to read.
    pub fn of(tree: &Tree, folder: &Path, arguments: &[String]) -> Option<Self> {
        Self::in_world(&World::new(tree, &[], GUESSES[0]), folder, arguments)
    }

    /// One run if no condition is in doubt, and else one for each guess that makes a difference.
    pub fn under_each_guess(tree: &Tree, folder: &Path) -> Option<Vec<Self>> {
        let first = World::new(tree, &[], GUESSES[0]);
        let run = Self::in_world(&first, folder, &[]);
        let count = 1 << first.doubts.borrow().len().min(2);
        let others = (1..count).map(|guess| Self::under_guess(tree, (folder, None), &[], guess));
        [run].into_iter().chain(others).collect()
    }

    /// `guess` counts as among the runs of [`Self::under_each_guess`]. With a goal, only that is made.
    pub fn under_guess(
        tree: &Tree,
        (folder, goal): (&Path, Option<&str>),
        edits: &[FileEdit],
        guess: usize,
    ) -> Option<Self> {
        let world = World::new(tree, edits, GUESSES[guess]);
        match goal {
            Some(goal) => {
                Walk::through_default_goal(&world, folder, &[goal.into()]).map(|it| it.run)
            }
            None => Self::in_world(&world, folder, &[]),
        }
    }

    /// The program that the command links.
    pub fn program_of(&self, command: &ToolRun) -> Option<PathBuf> {
        let link = &self.recorder.record.links[command.steps.link?];
        let is_named = link.is_program && !link.target.name.contains(UNKNOWN);
        is_named.then(|| without_dots(&command.folder.join(&link.target.name)))
    }

    /// Only what a plain make runs.
    pub fn of_default_goal(tree: &Tree, folder: &Path) -> Option<Self> {
        Walk::through_default_goal(&World::new(tree, &[], GUESSES[0]), folder, &[]).map(|it| it.run)
    }

    fn in_world(world: &World, folder: &Path, arguments: &[String]) -> Option<Self> {
        let mut walk = Walk::through_default_goal(world, folder, arguments)?;
        let mut next = 0;
        while let Some(makefile) = walk.run.makefiles.get(next).cloned() {
            // A make that is given variables is there for the goals that it is given.
            let is_new = walk.run.makefiles[..next]
                .iter()
                .all(|it| it.sources[0].path() != makefile.sources[0].path());
            for goal in other_goals(&makefile).into_iter().filter(|_| is_new) {
                walk.goal = Some((next, goal.clone()));
                walk.visit(next, goal, &[]);
            }
            next += 1;
        }
        Some(walk.run)
    }
}

fn is_chore(goal: &str) -> bool {
    CHORES.iter().any(|it| goal.starts_with(it) || goal.ends_with(it))
}

/// Files come first, since the other goals may do more than build, or give flags of their own.
fn other_goals(makefile: &Makefile) -> Vec<&String> {
    let rules = &makefile.rules;
    let mut goals = Vec::from_iter(rules.targets.iter().filter(|it| !is_chore(it)));
    goals.sort_by_cached_key(|goal| {
        let usual = USUAL_GOALS.iter().position(|it| it == goal);
        (rules.is_alias(goal), usual.unwrap_or(USUAL_GOALS.len()))
    });
    goals
}

impl<'a> Walk<'a> {
    fn through_default_goal(
        world: &'a World<'a>,
        folder: &Path,
        arguments: &[String],
    ) -> Option<Self> {
        let mut walk =
            Self { world, run: DryRun::default(), done: HashSet::new(), goal: None, depth: 0 };
        walk.make(Invocation::in_folder(folder), arguments)?;
        world.spend(0).then_some(walk)
    }

    /// Other goals often build the same again with other variables, for a debugger or a test. That
    /// counts only where a plain make builds nothing.
    fn is_variant(&self, invocation: &Invocation) -> bool {
        let is_same_file =
            |it: &Invocation| (&it.folder, &it.file) == (&invocation.folder, &invocation.file);
        self.goal.is_some()
            && self.run.commands.first().is_some_and(|it| it.goal.is_none())
            && self.run.makefiles.iter().any(|it| is_same_file(&it.invocation))
    }

    fn make(&mut self, mut invocation: Invocation, arguments: &[String]) -> Option<()> {
        let mut goals = invocation.take_arguments(arguments);
        let known = self.run.makefiles.iter().position(|it| it.invocation == invocation);
        let at = known.unwrap_or(self.run.makefiles.len());
        if known.is_none() {
            let makefile = (at < MOST_MAKES && !self.is_variant(&invocation))
                .then(|| Makefile::read(self.world, invocation, &goals));
            self.run.makefiles.push(Rc::new(makefile??));
        }
        if goals.is_empty() {
            let makefile = &self.run.makefiles[at];
            let named = makefile.scope(self.world).value_of(".DEFAULT_GOAL").trim().to_owned();
            goals.extend(
                Some(named).filter(|it| !it.is_empty()).or(makefile.rules.targets.first().cloned()),
            );
        }
        goals.iter().for_each(|goal| self.visit(at, goal, &[]));
        Some(())
    }

    fn visit(&mut self, at: usize, target: &str, inherited: &Locals) {
        if self.depth > DEEPEST
            || !self.world.spend(32)
            || !self.done.insert((at, target.to_owned()))
        {
            return;
        }
        let makefile = self.run.makefiles[at].clone();
        let mut scope = makefile.scope(self.world);
        scope.locals = inherited.to_vec();
        for (_, assignment) in
            makefile.rules.own_variables.iter().filter(|it| stem(&it.0, target).is_some())
        {
            let variable = scope.assigned(&assignment.name, assignment, Origin::File);
            scope.locals.extend(variable.map(|it| (assignment.name.clone(), it)));
        }
        let own = scope.locals.clone();
        let rule = makefile.rules.rule_for(target, &mut scope);
        self.depth += 1;
        rule.needs.iter().chain(&rule.order).for_each(|need| self.visit(at, need, &own));
        let mut seen = HashSet::new();
        let distinct =
            Vec::from_iter(rule.needs.iter().map(String::as_str).filter(|it| seen.insert(*it)));
        let (first, all) = (distinct.first().unwrap_or(&""), distinct.join(" "));
        let stem = if rule.stem.is_empty() {
            target.rsplit_once('.').map_or("", |it| it.0)
        } else {
            &rule.stem
        };
        for (name, value) in
            [("@", target), ("<", first), ("^", &all), ("+", &all), ("?", &all), ("*", stem)]
        {
            scope.bind(name, value);
        }
        for line in &rule.recipe {
            scope.used.clear();
            let text = scope.expand(&line.text);
            self.run.used.extend(scope.used.iter().cloned());
            for command in text.lines().flat_map(|it| shell::commands(self.world, scope.folder, it))
            {
                self.run_command(command, (at, target), (&rule, line), &mut scope);
            }
        }
        self.depth -= 1;
    }

    fn run_command(
        &mut self,
        ShellCommand { folder, environment, mut words }: ShellCommand,
        (at, target): (usize, &str),
        (rule, line): (&Rule, &RecipeLine),
        scope: &mut Scope,
    ) {
        let makefile = self.run.makefiles[at].clone();
        let is_phony = makefile.rules.phony.contains(target);
        let tool = take_tool(&mut words);
        let is_refusing = tool == Some(BuildTool::Linker) || words[0].ends_with("nvcc");
        self.run.refusals += usize::from(is_refusing && words.iter().any(|it| it == "-fopenmp"));
        match tool {
            Some(BuildTool::Make) => {
                let environment = [exports(&makefile, scope), environment].concat();
                let command_line = makefile.invocation.command_line.clone();
                self.make(
                    Invocation { folder, file: None, command_line, environment },
                    &words[1..],
                );
            }
            Some(_) => {
                let steps =
                    self.run.recorder.add(&folder, &words, &|file| Some(without_dots(file)));
                self.world.spend(self.run.commands.len());
                let needs = rule.needs.iter().map(|it| without_dots(&scope.folder.join(it)));
                self.run.commands.push(ToolRun {
                    makefile: at,
                    target: target.to_owned(),
                    folder,
                    words,
                    steps,
                    line: line.clone(),
                    used: scope.used.clone(),
                    needs: (!is_phony).then(|| needs.collect()),
                    goal: self.goal.clone(),
                });
            }
            None => {
                let removes_itself =
                    words[0] == "rm" && words.last().is_some_and(|it| it == target);
                let is_harmless = removes_itself || HARMLESS.split(' ').any(|it| it == words[0]);
                self.run.has_side_effects |= self.goal.is_none() && !is_harmless;
            }
        }
    }
}

/// Drops what only starts the tool, such as `ccache`. A compiler that the text does not name is `cc`.
fn take_tool(words: &mut Vec<String>) -> Option<BuildTool> {
    let is_tool =
        |word: &String| BuildTool::named(word).is_some_and(|it| it != BuildTool::Launcher);
    let is_unnamed = words[0].contains(UNKNOWN) && !is_tool(&words[0]) || words[0].starts_with('-');
    let is_starter = |word: &String| {
        word.ends_with("libtool") || BuildTool::named(word) == Some(BuildTool::Launcher)
    };
    if is_unnamed || words.iter().take(2).any(is_starter) {
        match words.iter().position(is_tool) {
            Some(at) => drop(words.drain(..at)),
            None if words.iter().any(|it| it == "-c" || it == "-o") => words.insert(0, "cc".into()),
            None => {}
        }
    }
    BuildTool::named(&words[0])
}

/// The environment of a recipe, as far as the makefile sets it.
fn exports(makefile: &Makefile, scope: &mut Scope) -> Vec<(String, String)> {
    let mut names = makefile.exported.clone();
    names.extend(makefile.invocation.environment.iter().map(|(name, _)| name.clone()));
    if makefile.exports_all {
        let own = makefile.variables.iter().filter(|(_, it)| it.origin >= Origin::File);
        names.extend(own.map(|(name, _)| name.clone()));
    }
    names.into_iter().map(|name| (name.clone(), scope.value_of(&name))).collect()
}
