//! Follows the order of commands: conditions, loops, calls, includes and subfolders.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::condition::{RECENT, Word, decide};
use super::scope::{Kind, Scope};
use super::value::{UNKNOWN, has_static_flag, is_sure, items, path_in, plain};
use super::{ListFile, Outline, Reading, Site};
use crate::systems::configuring::is_about_openmp;

/// About as many commands. A larger project is read only in part.
const MOST_STEPS: usize = 50_000;
const DEEPEST: usize = 64;
const FLAG_VARIABLES: [&str; 4] =
    ["CMAKE_C_FLAGS", "CMAKE_CXX_FLAGS", "CMAKE_EXE_LINKER_FLAGS", "CMAKE_SHARED_LINKER_FLAGS"];
/// CMake gives these values of its own.
const BUILD_TYPE_VARIABLES: [&str; 7] = [
    "CMAKE_BUILD_TYPE",
    "CMAKE_C_FLAGS_DEBUG",
    "CMAKE_C_FLAGS_RELEASE",
    "CMAKE_C_FLAGS_RELWITHDEBINFO",
    "CMAKE_CXX_FLAGS_DEBUG",
    "CMAKE_CXX_FLAGS_RELEASE",
    "CMAKE_CXX_FLAGS_RELWITHDEBINFO",
];

pub struct Run<'a> {
    pub reading: Reading<'a>,
    pub outline: Outline,
    pub scope: Scope,
    /// The current source folder.
    pub folder: PathBuf,
    /// The command of that folder's own list that is being run.
    pub outermost: Option<Site>,
    /// The branches of unknown conditions that the run is in, each by a number of its own.
    pub doubts: Vec<usize>,
    /// The head and the body of each function and macro.
    functions: BTreeMap<String, Block>,
    numbers: usize,
    steps: usize,
    depth: usize,
    /// How many functions and includes the run is in, within the folder.
    calls: usize,
}

#[derive(Clone)]
struct Block {
    file: Rc<ListFile>,
    commands: Range<usize>,
}

/// How a block has ended.
#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Next,
    Leaves { is_return: bool, is_sure: bool },
}

impl Block {
    fn part(&self, commands: Range<usize>) -> Self {
        Self { file: self.file.clone(), commands }
    }

    /// It is a fatal message and no more, perhaps after `else`.
    fn only_fails(&self) -> bool {
        let commands = self.file.commands[self.commands.clone()].iter();
        let rest = Vec::from_iter(commands.skip_while(|it| it.name == "else").take(2));
        matches!(rest[..], [only] if only.name == "message" && only.word(0) == "FATAL_ERROR")
    }

    /// The number of the first command after `head` that has one of the names and is not in a
    /// block of the kind that `opener` opens.
    fn next(&self, head: usize, opener: &str, names: &[&str]) -> usize {
        let mut depth = 0;
        let found = (head + 1..self.commands.end).find(|at| {
            let name = self.file.commands[*at].name.as_str();
            let is_wanted = depth == 0 && names.contains(&name);
            depth +=
                i32::from(name == opener) - i32::from(name.strip_prefix("end") == Some(opener));
            is_wanted
        });
        found.unwrap_or(self.commands.end)
    }
}

impl<'a> Run<'a> {
    pub fn through(reading: Reading<'a>) -> Outline {
        let mut run = Self {
            reading,
            outline: Outline::default(),
            scope: Scope::default(),
            folder: PathBuf::new(),
            outermost: None,
            doubts: Vec::new(),
            functions: BTreeMap::new(),
            numbers: 0,
            steps: 0,
            depth: 0,
            calls: 0,
        };
        for name in ["CMAKE_SOURCE_DIR", "PROJECT_SOURCE_DIR"] {
            run.scope.assign(name, &reading.project.to_string_lossy());
        }
        for name in ["CMAKE_BINARY_DIR", "PROJECT_BINARY_DIR", "CMAKE_CURRENT_BINARY_DIR"] {
            run.scope.assign(name, "/build folder");
        }
        FLAG_VARIABLES.iter().for_each(|name| run.scope.set(Kind::Cache, name, ""));
        if !reading.is_open && cfg!(target_os = "linux") {
            let others =
                ["WIN32", "MSVC", "MINGW", "CYGWIN", "APPLE", "IOS", "ANDROID", "EMSCRIPTEN"];
            others.iter().for_each(|name| run.scope.assign(name, ""));
            for (language, as_gnu) in [("C", "GNUCC"), ("CXX", "GNUCXX")] {
                run.scope.assign(&format!("CMAKE_{language}_COMPILER_ID"), reading.compiler);
                let is_gnu = if reading.compiler == "GNU" { "1" } else { "" };
                run.scope.assign(&format!("CMAKE_COMPILER_IS_{as_gnu}"), is_gnu);
            }
            run.scope.assign("CMAKE_VERSION", RECENT);
            run.scope.assign("UNIX", "1");
            run.scope.assign("CMAKE_SYSTEM_NAME", "Linux");
        }
        run.subfolder(reading.project);
        run.outline
    }

    /// Text that could be anything, but is the same wherever it is passed on.
    pub fn unknown(&mut self) -> String {
        format!("{UNKNOWN}{}{UNKNOWN}", self.new_number())
    }

    pub fn new_number(&mut self) -> usize {
        self.numbers += 1;
        self.numbers
    }

    fn block(&mut self, block: &Block) -> Flow {
        self.depth += 1;
        let (mut at, mut flow) = (block.commands.start, Flow::Next);
        while at < block.commands.end && flow == Flow::Next {
            self.steps += 1;
            if self.steps > MOST_STEPS || self.depth > DEEPEST {
                self.outline.is_partial = true;
                break;
            }
            (at, flow) = self.statement(block, at);
        }
        if let Flow::Leaves { is_sure: false, is_return } = flow {
            let rest = self.maybe(|run| run.block(&block.part(at..block.commands.end)));
            flow = if is_return || rest == Flow::Next { flow } else { rest };
        }
        self.depth -= 1;
        flow
    }

    /// Returns the number of the next command too.
    fn statement(&mut self, block: &Block, at: usize) -> (usize, Flow) {
        let site = Site { file: block.file.clone(), number: at };
        if self.calls == 0 {
            self.outermost = Some(site.clone());
        }
        let name = site.command().name.as_str();
        if !["if", "foreach", "while", "function", "macro"].contains(&name) {
            return (at + 1, self.command(&site));
        }
        let end = block.next(at, name, &[&format!("end{name}")]);
        let (whole, body) = (block.part(at..end), block.part(at + 1..end));
        let flow = match name {
            "if" => self.branch(&whole),
            "foreach" => self.each(&self.arguments(&site), &body),
            "while" => after_loop(self.maybe(|run| run.block(&body))),
            _ => {
                self.functions.insert(site.command().word(0).to_lowercase(), whole);
                Flow::Next
            }
        };
        (end + 1, flow)
    }

    /// `arms` starts at an `if`, an `elseif` or an `else`.
    fn branch(&mut self, arms: &Block) -> Flow {
        let mut head = arms.commands.start;
        while head < arms.commands.end {
            let end = arms.next(head, "if", &["elseif", "else"]);
            let (site, body) =
                (Site { file: arms.file.clone(), number: head }, arms.part(head + 1..end));
            let is_else = site.command().name == "else";
            let truth = if is_else { Some(true) } else { decide(&self.words(&site), &self.scope) };
            let rest = arms.part(end..arms.commands.end);
            // No build comes of an arm that only gives an error.
            match truth.or(body.only_fails().then_some(false)).or(rest.only_fails().then_some(true))
            {
                Some(true) => return self.block(&body),
                Some(false) => head = end,
                None if self.depth > DEEPEST => break,
                None => return self.either(|run| run.block(&body), |run| run.branch(&rest)),
            }
        }
        self.outline.is_partial |= head < arms.commands.end;
        Flow::Next
    }

    fn either(
        &mut self,
        one: impl FnOnce(&mut Self) -> Flow,
        other: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        self.steps += self.scope.size() / 16;
        self.depth += 1;
        let before = self.scope.clone();
        let first = self.in_doubt(one);
        let after_first = std::mem::replace(&mut self.scope, before);
        let second = self.in_doubt(other);
        self.scope.join(&after_first);
        self.depth -= 1;
        let returns = |flow| matches!(flow, Flow::Leaves { is_return: true, .. });
        match first == second {
            true => first,
            false => Flow::Leaves { is_return: returns(first) || returns(second), is_sure: false },
        }
    }

    fn maybe(&mut self, work: impl FnOnce(&mut Self) -> Flow) -> Flow {
        self.either(work, |_| Flow::Next)
    }

    fn in_doubt(&mut self, work: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let number = self.new_number();
        self.doubts.push(number);
        let flow = work(self);
        self.doubts.pop();
        flow
    }

    fn each(&mut self, arguments: &[String], body: &Block) -> Flow {
        let [variable, rest @ ..] = arguments else { return Flow::Next };
        let mut values = rest.to_vec();
        if rest.first().is_some_and(|it| it == "RANGE") || rest.iter().any(|it| it == "ZIP_LISTS") {
            values = vec![self.unknown()];
            arguments
                .iter()
                .take_while(|it| *it != "IN")
                .for_each(|it| self.scope.assign(it, &values[0]));
        } else if rest.first().is_some_and(|it| it == "IN") {
            let cut = rest.iter().position(|it| it == "ITEMS").unwrap_or(rest.len());
            let lists = rest[..cut].iter().filter_map(|name| self.scope.variable(name));
            values = lists.flat_map(items).map(str::to_owned).collect();
            values.extend(rest.iter().skip(cut + 1).cloned());
        }
        let mut flow = Flow::Next;
        for value in values.iter().filter(|value| !plain(value).is_empty()) {
            self.steps += 1;
            let once = |run: &mut Self| {
                run.scope.assign(variable, &plain(value));
                run.block(body)
            };
            let is_reached = is_sure(value) && flow == Flow::Next;
            let last = if is_reached { once(self) } else { self.maybe(once) };
            flow = if after_loop(flow) == Flow::Next && last != Flow::Next { last } else { flow };
            if self.steps > MOST_STEPS {
                break;
            }
        }
        after_loop(flow)
    }

    fn command(&mut self, site: &Site) -> Flow {
        let (name, arguments) = (site.command().name.as_str(), self.arguments(site));
        self.steps += arguments.iter().map(String::len).sum::<usize>() / 256;
        let first = arguments.first().map_or("", String::as_str);
        match (name, self.functions.get(name).cloned()) {
            (_, Some(function)) => self.call(&function, &arguments),
            ("return" | "break" | "continue", _) => {
                return Flow::Leaves { is_return: name == "return", is_sure: true };
            }
            ("add_subdirectory", _) => self.subfolder(&path_in(&self.folder, first)),
            ("subdirs", _) => {
                arguments.iter().for_each(|it| self.subfolder(&path_in(&self.folder, it)))
            }
            ("include", _) if first != "FindOpenMP" => self.include(first),
            _ => {
                if !self.text_command(site, &arguments) {
                    self.target_command(site, &arguments);
                }
            }
        }
        Flow::Next
    }

    fn words(&self, site: &Site) -> Vec<Word> {
        let mut words = Vec::new();
        for argument in &site.command().arguments {
            let (text, is_quoted) = (self.scope.expand(&argument.text), argument.is_quoted);
            match is_quoted {
                true => words.push(Word { text, is_quoted }),
                false => words.extend(items(&text).map(|it| Word { text: it.into(), is_quoted })),
            }
        }
        words
    }

    fn arguments(&self, site: &Site) -> Vec<String> {
        self.words(site).into_iter().map(|word| word.text).collect()
    }

    fn call(&mut self, function: &Block, arguments: &[String]) {
        let head = &function.file.commands[function.commands.start];
        let names = head.arguments.iter().skip(1).map(|it| it.text.clone());
        let mut bound = Vec::from_iter(names.zip(arguments.iter().cloned()));
        let more = arguments[bound.len()..].join(";");
        bound.extend([("ARGN".into(), more), ("ARGV".into(), arguments.join(";"))]);
        let numbered = arguments.iter().take(10).enumerate();
        bound.extend(numbered.map(|(number, value)| (format!("ARGV{number}"), value.clone())));

        self.steps += self.scope.size() / 16;
        let is_macro = head.name == "macro";
        let inner = if is_macro { self.scope.clone() } else { self.scope.inner() };
        let mut outer = std::mem::replace(&mut self.scope, inner);
        bound.iter().for_each(|(name, value)| self.scope.assign(name, value));
        self.calls += 1;
        self.block(&function.part(function.commands.start + 1..function.commands.end));
        self.calls -= 1;
        if is_macro {
            for (name, _) in &bound {
                outer.variable(name).into_iter().for_each(|old| self.scope.assign(name, old));
            }
        } else {
            outer.take_from(std::mem::take(&mut self.scope), &[Kind::Folder, Kind::Cache]);
            self.scope = outer;
        }
    }

    /// A module's file, if the project has it.
    pub fn module(&self, name: &str) -> Option<PathBuf> {
        let folders = items(self.scope.variable("CMAKE_MODULE_PATH")?);
        let mut files = folders.map(|it| path_in(&self.folder, &format!("{it}/{name}.cmake")));
        files.find(|file| file.starts_with(self.reading.root) && self.reading.files.exists(file))
    }

    fn include(&mut self, name: &str) {
        let is_module = !name.contains(['/', '.']) && is_sure(name);
        let path = if is_module { self.module(name) } else { Some(path_in(&self.folder, name)) };
        self.calls += 1;
        path.inspect(|path| self.file(path));
        self.calls -= 1;
    }

    fn subfolder(&mut self, folder: &Path) {
        self.steps += self.scope.size() / 16;
        let inner = self.scope.inner();
        let mut outer = std::mem::replace(&mut self.scope, inner);
        let outer_folder = std::mem::replace(&mut self.folder, folder.to_owned());
        let (calls, outermost) = (std::mem::take(&mut self.calls), self.outermost.take());
        self.scope.assign("CMAKE_CURRENT_SOURCE_DIR", &folder.to_string_lossy());
        self.file(&folder.join(super::super::LISTS));
        self.end_folder(&[&FLAG_VARIABLES[..], &BUILD_TYPE_VARIABLES].concat());
        outer.take_from(std::mem::take(&mut self.scope), &[Kind::Cache]);
        (self.scope, self.folder, self.calls, self.outermost) =
            (outer, outer_folder, calls, outermost);
    }

    fn file(&mut self, path: &Path) {
        let is_ours = path.starts_with(self.reading.root);
        let Some(source) = is_ours.then(|| self.reading.files.read(path).ok()).flatten() else {
            let is_named = is_ours && is_sure(&path.to_string_lossy());
            self.outline.absent_files.extend(is_named.then(|| path.to_owned()));
            self.outline.is_partial = true;
            return;
        };
        self.outline.mentions_openmp |= is_about_openmp(&String::from_utf8_lossy(source.bytes()));
        let file = ListFile::new(source);
        let mut arguments = file.commands.iter().flat_map(|it| &it.arguments);
        self.outline.may_link_statically |= arguments.any(|it| has_static_flag(&it.text));
        self.steps += file.commands.len();
        let name = "CMAKE_CURRENT_LIST_DIR";
        let outer = self.scope.variable(name).unwrap_or_default().to_owned();
        self.scope.assign(name, &path.parent().unwrap_or(path).to_string_lossy());
        self.block(&Block { commands: 0..file.commands.len(), file });
        self.scope.assign(name, &outer);
    }
}

fn after_loop(flow: Flow) -> Flow {
    if let Flow::Leaves { is_return: true, .. } = flow { flow } else { Flow::Next }
}
