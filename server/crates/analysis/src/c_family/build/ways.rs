//! The ways in which a file is compiled, each with the translation that it gives.
//!
//! Take `m.c`, which three targets compile:
//!
//! ```text
//! cc -O2 m.c               for `plain`
//! cc -O2 -DVERBOSE m.c     for `chatty`; m.c never tests VERBOSE
//! cc -O2 -DRUNNING m.c     for `app`
//! ```
//!
//! The first two give the same code, so they are one way, which is part of two programs.

use std::path::Path;
use std::sync::Arc;
use std::thread;

use looplens_ir::Name;
use looplens_project::{BuildPart, Compilation, CompileCommand, FlagOrigin, Recorded, Tellers};
use looplens_source::c_text::{Token, tokens};
use looplens_source::{ContentHash, Language, SourceFile, is_translation_unit};

use super::answers::Answers;
use super::includers::IncludeGraph;
use crate::ANALYSIS_STACK_BYTES;
use crate::build_systems::read_database;
use crate::c_family::lowering::Translation;
use crate::c_family::source_tree::SourceTree;
use crate::error::Error;
use crate::files::{CONFIG_FILE, Inputs, Weight};
use crate::lowered::paths_of;

/// With more sets of flags than this, those of the file count as not known.
const MAX_COMMANDS: usize = 8;
pub const OPENMP_MACRO: &str = "_OPENMP";

/// Whether a command has OpenMP.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenMp {
    On,
    Off,
    /// The build has not been asked, and its text speaks of OpenMP.
    Unsure,
    /// There is no build, so the user compiles by hand.
    ByHand,
}

/// How a file is built, as far as that is known.
pub struct FileBuild {
    pub language: Language,
    /// There is at least one. They have the flags of looplens.toml and of the settings too.
    pub commands: Vec<CompileCommand>,
    pub recorded: Option<Recorded>,
    /// Why the build failed when it was asked.
    pub failure: Option<String>,
    /// The user's own flags have OpenMP, which is their word that the build has.
    pub is_told_of_openmp: bool,
}

pub struct Ways {
    pub build: FileBuild,
    /// There is at least one, and no two have the same code.
    pub all: Vec<Way>,
}

#[derive(Clone)]
pub struct Way {
    pub translation: Arc<Translation>,
    pub parts: Vec<BuildPart>,
    /// Otherwise it is the file as it would be with OpenMP.
    pub is_built: bool,
    /// Stands for the flags that bear on the translation without showing in its code.
    meaning: ContentHash,
}

impl Way {
    fn new(translation: Translation, compilation: &Compilation, parts: Vec<BuildPart>) -> Self {
        let Compilation { flags, is_known, .. } = compilation;
        let facts = (
            translation.language,
            flags.semantics,
            is_known,
            &flags.unread,
            &flags.unknown_platform,
        );
        let meaning = ContentHash::of(format!("{facts:?}").as_bytes());
        Self { translation: Arc::new(translation), parts, is_built: true, meaning }
    }

    /// It is the same text, or a copy of it, and means the same.
    pub fn is_like(&self, other: &Self) -> bool {
        let (own, others) = (&self.translation, &other.translation);
        (self.meaning, own.text, own.code) == (other.meaning, others.text, others.code)
            && own.openmp_pragmas == others.openmp_pragmas
    }
}

impl Weight for Ways {
    fn bytes(&self) -> usize {
        self.all.iter().map(|way| way.translation.bytes()).sum()
    }
}

impl FileBuild {
    pub fn of(tree: &SourceTree) -> Self {
        let (SourceTree { config, inputs, .. }, language) = (tree, tree.language());
        let config_folder = config.folder.as_deref().unwrap_or(tree.root);
        let named = config.compile_commands.as_ref().map(|path| config_folder.join(path));
        let read = |path: &Path| {
            let compute = |inputs: &Inputs| read_database(inputs, path);
            let kept = tree.caches.answers.databases.get_or_compute(inputs, path, compute);
            kept.map_err(|error| error.to_string())
        };
        let (answers, file) = (Answers::of(tree, &[]), &tree.c_file(language));
        let recorded = answers.record_for(tree.file).cloned();
        let tellers = Tellers::of(file, recorded.as_ref(), named, &read);
        let units = match tellers.are_silent() || tellers.compile(tree.file) {
            true => vec![tree.file.to_owned()],
            false => IncludeGraph::of(tree).units_of(tree.file),
        };
        let (mut commands, mut users) = (tellers.commands(&units), Compilation::default());
        for CompileCommand { compilation, .. } in &mut commands {
            if !compilation.is_known {
                add_possible_flags(tree, compilation);
            }
            add_users_flags(tree, compilation);
        }
        add_users_flags(tree, &mut users);
        let failure = answers.failure_for(tree.file).map(str::to_owned);
        Self {
            language,
            commands,
            recorded,
            failure,
            is_told_of_openmp: users.flags.enables_openmp,
        }
    }
}

/// Those of one record for the file itself, with the user's flags.
pub fn commands_in(tree: &SourceTree, recorded: &Recorded) -> Vec<Compilation> {
    let commands = recorded.commands_for(tree.inputs, tree.file).into_iter();
    let mut compilations = Vec::from_iter(commands.map(|it| it.compilation));
    compilations.iter_mut().for_each(|it| add_users_flags(tree, it));
    compilations
}

/// For a file with too many commands. Its headers are found, and no macro is settled.
fn with_only_folders(tree: &SourceTree, first: &Compilation) -> Compilation {
    let mut compilation = Compilation { notes: first.notes.clone(), ..Compilation::default() };
    first.flags.include_folders().for_each(|it| compilation.flags.add_include_folder(it));
    compilation.flags.language = first.flags.language;
    compilation.flags.unread.push(format!("it is compiled in more than {MAX_COMMANDS} ways"));
    add_possible_flags(tree, &mut compilation);
    add_users_flags(tree, &mut compilation);
    compilation
}

/// Those in the build's text that take an assumption away from the proofs.
fn add_possible_flags(tree: &SourceTree, compilation: &mut Compilation) {
    for (path, words) in tree.build_texts().for_file(tree.file).meaningful() {
        compilation.add(FlagOrigin::BuildFile(path.into()), &words, tree.root, tree.inputs);
    }
}

/// Those of looplens.toml, and then those of the settings.
fn add_users_flags(tree: &SourceTree, compilation: &mut Compilation) {
    let SourceTree { config, inputs, .. } = tree;
    let folder = config.folder.as_deref().unwrap_or(tree.root);
    compilation.add(FlagOrigin::Config(folder.join(CONFIG_FILE)), &config.cflags, folder, *inputs);
    compilation.add(FlagOrigin::Settings, &inputs.settings.cflags, inputs.files.root(), *inputs);
}

pub fn openmp_of(tree: &SourceTree, compilation: &Compilation) -> OpenMp {
    match compilation {
        _ if compilation.flags.enables_openmp => OpenMp::On,
        Compilation { is_known: true, .. } => OpenMp::Off,
        _ => match tree.build_texts().for_file(tree.file) {
            texts if texts.speak_of_openmp() => OpenMp::Unsure,
            texts if texts.is_empty() || is_left_out(tree) => OpenMp::ByHand,
            _ => OpenMp::Off,
        },
    }
}

/// A source file that no build file names, such as an example.
fn is_left_out(tree: &SourceTree) -> bool {
    is_translation_unit(tree.file) && !tree.build_texts().could_link(tree.file, tree.file)
}

impl Ways {
    /// From the cache, unless the file has been edited since `source` was read.
    pub fn of_text(tree: &SourceTree, source: &SourceFile) -> Result<Arc<Self>, Error> {
        let path = source.path();
        let compute = |inputs: &Inputs| Self::of_file(tree, inputs, path);
        match tree.caches.ways.get_or_compute(tree.inputs, path, compute)? {
            cached if cached.first().text == source.hash() => Ok(cached),
            _ => Self::of(tree, source).map(Arc::new),
        }
    }

    /// For any file of the tree.
    pub fn of_file(tree: &SourceTree, inputs: &Inputs, path: &Path) -> Result<Self, Error> {
        Self::of(&SourceTree::of(inputs, tree.caches, path)?, &*inputs.read(path)?)
    }

    /// For a file of a program that defines these functions of the library itself.
    pub fn without_models(
        tree: &SourceTree,
        source: &SourceFile,
        replaced: Vec<Name>,
    ) -> Result<Self, Error> {
        let tree = SourceTree::of(tree.inputs, tree.caches, source.path())?;
        Self::of(&SourceTree { replaced, ..tree }, source)
    }

    pub fn first(&self) -> &Arc<Translation> {
        &self.all[0].translation
    }

    fn of(tree: &SourceTree, source: &SourceFile) -> Result<Self, Error> {
        let (build, has_pragma) = (FileBuild::of(tree), has_openmp_pragma(source));
        let mut planned: Vec<(Compilation, Vec<BuildPart>)> = Vec::new();
        for command in &build.commands {
            let mut compilation = command.compilation.clone();
            compilation.flags.enables_openmp |=
                has_pragma && openmp_of(tree, &compilation) != OpenMp::Off;
            match planned.iter_mut().find(|(known, _)| known.flags == compilation.flags) {
                Some((_, parts)) => parts.extend(&command.parts),
                None => planned.push((compilation, command.parts.clone())),
            }
        }
        if planned.len() > MAX_COMMANDS {
            let unknown = with_only_folders(tree, &planned[0].0);
            planned = vec![(unknown, planned.into_iter().flat_map(|(_, parts)| parts).collect())];
        }
        let mut ways = Self { build, all: Vec::new() };
        ways.add_all(tree, source, &planned)?;
        // With assertions a loop only does more, but code of the user's own may be in either alone.
        if ways.build.commands.iter().any(|it| it.may_skip_assertions)
            && ways.all.iter().any(|way| mentions(tree, &way.translation, "NDEBUG"))
        {
            let mut released = planned.clone();
            released
                .iter_mut()
                .for_each(|(it, _)| it.flags.extend(&["-DNDEBUG".into()], tree.root));
            ways.add_all(tree, source, &released)?;
        }
        ways.add_way_with_openmp(tree, source, has_pragma, &planned[0].0)?;
        Ok(ways)
    }

    fn add_all(
        &mut self,
        tree: &SourceTree,
        source: &SourceFile,
        planned: &[(Compilation, Vec<BuildPart>)],
    ) -> Result<(), Error> {
        let compilations = Vec::from_iter(planned.iter().map(|(it, _)| it.clone()));
        let translations = translate(tree, source, self.build.language, &compilations)?;
        for (translation, (compilation, parts)) in translations.into_iter().zip(planned) {
            self.add(Way::new(translation, compilation, parts.clone()));
        }
        Ok(())
    }

    /// A pragma under `#ifdef _OPENMP` must be seen although the build skips it. And a user who
    /// compiles by hand will define that macro with the flag that a fix asks for.
    fn add_way_with_openmp(
        &mut self,
        tree: &SourceTree,
        source: &SourceFile,
        has_pragma: bool,
        first: &Compilation,
    ) -> Result<(), Error> {
        let matters = || match openmp_of(tree, &self.build.commands[0].compilation) {
            OpenMp::Off => has_pragma,
            OpenMp::ByHand => !has_pragma,
            OpenMp::On | OpenMp::Unsure => false,
        };
        if mentions(tree, self.first(), OPENMP_MACRO) && matters() {
            let mut compilation = first.clone();
            compilation.flags.enables_openmp = true;
            let translation =
                Translation::under(tree, source, self.first().language, compilation.clone())?;
            let parts = self.all[0].parts.clone();
            let way = Way { is_built: false, ..Way::new(translation, &compilation, parts) };
            if !self.all.iter().any(|known| known.is_like(&way)) {
                self.all.insert(if has_pragma { 0 } else { self.all.len() }, way);
            }
        }
        Ok(())
    }

    fn add(&mut self, way: Way) {
        match self.all.iter_mut().find(|known| known.is_like(&way)) {
            Some(known) => known.parts.extend(way.parts),
            None => self.all.push(way),
        }
    }
}

/// The word stands in the file or in one of the user's headers that it has read.
fn mentions(tree: &SourceTree, translation: &Translation, word: &str) -> bool {
    let mut files = paths_of(&translation.unit);
    files.any(|path| {
        let has_word = |source: Arc<SourceFile>| {
            memchr::memmem::find(source.bytes(), word.as_bytes()).is_some()
        };
        tree.inputs.files.read(&path).is_ok_and(has_word)
    })
}

/// All at once, so that the first lens waits for the slowest alone.
fn translate(
    tree: &SourceTree,
    source: &SourceFile,
    language: Language,
    compilations: &[Compilation],
) -> Result<Vec<Translation>, Error> {
    let run = |it: &Compilation| {
        Translation::under(tree, source, it.flags.language.unwrap_or(language), it.clone())
    };
    thread::scope(|scope| {
        let start = |it| {
            thread::Builder::new()
                .stack_size(ANALYSIS_STACK_BYTES)
                .spawn_scoped(scope, move || run(it))
        };
        let others = Vec::from_iter(compilations[1..].iter().map(|it| (it, start(it))));
        let first = run(&compilations[0]);
        let others = others.into_iter().map(|(compilation, started)| match started {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => run(compilation),
        });
        [first].into_iter().chain(others).collect()
    })
}

fn has_openmp_pragma(source: &SourceFile) -> bool {
    tokens(source.bytes()).any(|(token, span)| {
        token == Token::Directive
            && source.text(span)[1..].split_whitespace().take(2).eq(["pragma", "omp"])
    })
}
