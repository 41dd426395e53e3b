//! Reads the `Makefile.am` files of a project: their variables, programs and libraries.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use looplens_source::{SourceFile, Span, without_dots};

use crate::files::FileReader;
use crate::systems::make::syntax::{Assignment, keyword, lines_of, words};

const MOST_FILES: usize = 400;
const MOST_LOOKUPS: usize = 2000;

pub struct Automake {
    /// The top one is first.
    pub files: Vec<AmFile>,
    pub targets: Vec<AmTarget>,
}

pub struct AmFile {
    /// It comes first, and then what it includes.
    pub sources: Vec<Arc<SourceFile>>,
    pub settings: Vec<AmSetting>,
    top: PathBuf,
}

pub struct AmSetting {
    pub assignment: Assignment,
    pub source: Arc<SourceFile>,
    pub span: Span,
    /// What must hold for it to count, the outermost first.
    pub conditions: Vec<String>,
    /// Where the line of the outermost `if` begins, and in which file.
    pub outermost_if: Option<(Arc<SourceFile>, usize)>,
}

pub struct AmTarget {
    pub file: usize,
    pub name: String,
    /// What the names of its variables begin with.
    pub prefix: String,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Program,
    /// A plain make leaves it out.
    OtherProgram,
    Archive,
    LibtoolLibrary,
}

/// The conditions that are open, and where the first of them is.
type Conditions = (Vec<String>, Option<(Arc<SourceFile>, usize)>);

impl Automake {
    /// `also` are folders that `SUBDIRS` may name only through `configure`.
    pub fn read<'a>(
        reader: &dyn FileReader,
        top: &Path,
        also: impl IntoIterator<Item = &'a Path>,
    ) -> Option<Self> {
        let (mut folders, mut files, mut next) = (vec![top.to_owned()], Vec::new(), 0);
        folders.extend(
            also.into_iter().filter(|it| *it != top && it.starts_with(top)).map(Path::to_owned),
        );
        while let Some(folder) = folders.get(next).filter(|_| next < MOST_FILES).cloned() {
            next += 1;
            let Ok(source) = reader.read(&folder.join("Makefile.am")) else {
                files.first()?;
                continue;
            };
            let mut file =
                AmFile { sources: Vec::new(), settings: Vec::new(), top: top.to_owned() };
            file.add(reader, source, &mut Conditions::default());
            for name in file.words("SUBDIRS") {
                let below = without_dots(&folder.join(name));
                if !folders.contains(&below) {
                    folders.push(below);
                }
            }
            files.push(file);
        }
        let targets = files.iter().enumerate().flat_map(|(at, file)| file.targets(at)).collect();
        Some(Self { files, targets })
    }

    pub fn sources(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().flat_map(|it| &it.sources).map(|it| it.path())
    }

    /// As its file spells them.
    pub fn sources_of(&self, target: &AmTarget) -> Vec<String> {
        let names = ["", "dist_", "nodist_", "EXTRA_"]
            .map(|start| format!("{start}{}_SOURCES", target.prefix));
        let file = &self.files[target.file];
        match names.iter().any(|name| file.defines(name)) {
            true => names.iter().flat_map(|name| file.words(name)).collect(),
            false => {
                let end = file.words("AM_DEFAULT_SOURCE_EXT").pop().unwrap_or(".c".into());
                vec![format!("{}{end}", Path::new(&target.name).with_extension("").display())]
            }
        }
    }

    /// Whether the one's link or archive takes in the other, which is an archive.
    pub fn uses(&self, user: &AmTarget, archive: &AmTarget) -> bool {
        let file = &self.files[user.file];
        let own = ["LDADD", "LIBADD", "LDFLAGS"].map(|it| format!("{}_{it}", user.prefix));
        let takes_general =
            matches!(user.kind, Kind::Program | Kind::OtherProgram) && !file.defines(&own[0]);
        let names =
            own.iter().map(String::as_str).chain(takes_general.then_some("LDADD")).chain(["LIBS"]);
        let name = archive.name.rsplit('/').next().unwrap_or_default();
        let is_it = |word: String| {
            word.rsplit('/').next() == Some(name)
                || word.strip_prefix("-l").is_some_and(|it| format!("lib{it}.a") == name)
        };
        names.flat_map(|it| file.words(it)).any(is_it)
    }
}

impl AmFile {
    pub fn folder(&self) -> &Path {
        self.sources[0].path().parent().unwrap_or(&self.top)
    }

    fn add(&mut self, reader: &dyn FileReader, source: Arc<SourceFile>, open: &mut Conditions) {
        self.sources.push(source.clone());
        let inside = source.path().parent().and_then(|it| it.strip_prefix(self.folder()).ok());
        let inside = inside.map(|it| it.display().to_string()).unwrap_or_default();
        for line in lines_of(&source).iter().filter(|it| !it.text.starts_with('\t')) {
            let code = with_own_folder(line.code(), &inside);
            match keyword(&code) {
                ("if", condition) => {
                    open.1.get_or_insert((source.clone(), line.span.start));
                    open.0.push(condition.to_owned());
                }
                ("else", _) => open.0.last_mut().into_iter().for_each(|it| it.insert(0, '!')),
                ("endif", _) => {
                    open.0.pop();
                    open.1.take_if(|_| open.0.is_empty());
                }
                ("include", name) => {
                    let path = self.path_of(name);
                    let is_new = self.sources.len() < MOST_FILES
                        && self.sources.iter().all(|it| it.path() != path);
                    if let Some(included) = reader.read(&path).ok().filter(|_| is_new) {
                        self.add(reader, included, open);
                    }
                }
                _ => self.settings.extend(Assignment::parse(&code).map(|assignment| AmSetting {
                    assignment,
                    source: source.clone(),
                    span: line.span,
                    conditions: open.0.clone(),
                    outermost_if: open.1.clone(),
                })),
            }
        }
    }

    pub fn path_of(&self, word: &str) -> PathBuf {
        let below = |name: &str| {
            [format!("$({name})/"), format!("${{{name}}}/"), format!("@{name}@/")]
                .iter()
                .find_map(|it| word.strip_prefix(it))
        };
        let from_top =
            below("top_srcdir").or(below("top_builddir")).map(|rest| self.top.join(rest));
        without_dots(
            &from_top.unwrap_or_else(|| self.folder().join(below("srcdir").unwrap_or(word))),
        )
    }

    pub fn settings_of(&self, name: &str) -> impl DoubleEndedIterator<Item = &AmSetting> + Clone {
        self.settings.iter().filter(move |it| it.assignment.name == name)
    }

    pub fn defines(&self, name: &str) -> bool {
        self.settings_of(name).next().is_some()
    }

    /// All that the variable may hold, under any condition.
    pub fn words(&self, name: &str) -> Vec<String> {
        self.words_where(name, &|_| true)
    }

    /// A variable that the file does not define stays as it is written.
    pub fn words_where(&self, name: &str, counts: &dyn Fn(&AmSetting) -> bool) -> Vec<String> {
        let (mut found, mut waiting, mut lookups) = (Vec::new(), vec![format!("$({name})")], 0);
        while let Some(word) = waiting.pop() {
            let split = word
                .strip_prefix("$(")
                .or(word.strip_prefix("${"))
                .and_then(|it| it.split_once([')', '}']));
            match split.filter(|(name, _)| lookups < MOST_LOOKUPS && self.defines(name)) {
                Some((name, rest)) => {
                    lookups += 1;
                    let values = self.settings_of(name).filter(|it| counts(it)).rev();
                    waiting.extend(values.flat_map(|it| {
                        words(&format!("{}{rest}", it.assignment.value)).into_iter().rev()
                    }));
                }
                None if lookups == 0 => {}
                None => found.push(word),
            }
        }
        found
    }

    fn targets(&self, file: usize) -> Vec<AmTarget> {
        let mut variables =
            Vec::from_iter(self.settings.iter().map(|it| it.assignment.name.as_str()));
        variables
            .sort_by_key(|name| (name.starts_with("EXTRA_") || name.starts_with("check_"), *name));
        variables.dedup();
        let mut targets: Vec<AmTarget> = Vec::new();
        for variable in variables {
            let kind = match variable.rsplit_once('_') {
                Some(("check" | "EXTRA", "PROGRAMS")) => Kind::OtherProgram,
                Some((_, "PROGRAMS")) => Kind::Program,
                Some((_, "LIBRARIES")) => Kind::Archive,
                Some((_, "LTLIBRARIES")) => Kind::LibtoolLibrary,
                _ => continue,
            };
            for name in self.words(variable).iter().map(|it| it.replace("$(EXEEXT)", "")) {
                if !name.contains(['$', '@']) && targets.iter().all(|it| it.name != name) {
                    targets.push(AmTarget { file, prefix: canonical(&name), name, kind });
                }
            }
        }
        targets
    }
}

pub fn canonical(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// Spells out the marks by which an included file names its own folder.
fn with_own_folder(code: &str, inside: &str) -> String {
    let code = code.replace("%reldir%", "%D%").replace("%canon_reldir%", "%C%");
    match inside {
        "" => code.replace("%D%/", "").replace("%C%_", ""),
        _ => code.replace("%D%", inside).replace("%C%", &canonical(inside)),
    }
}
