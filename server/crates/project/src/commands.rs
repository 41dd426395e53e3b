//! Finds the commands that compile a file, in a record of the build and in the user's compile databases.
//!
//! A verdict must hold under each of them. The user's database tells how they have configured the
//! project, and the record how looplens builds it, so both count.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use looplens_source::{ContentHash, Language};

use crate::database::CompileDatabase;
use crate::files::{CFile, FileReader, nearness};
use crate::flags::{Compilation, FlagOrigin};
use crate::record::{BuildRecord, MORE_SETUPS};
use crate::systems;

/// Of one folder's build folders.
const MOST_DATABASES: usize = 4;

/// A database can be large and serves many files, so the caller keeps it. The error is for the user.
type ReadDatabase<'a> = &'a dyn Fn(&Path) -> Result<Arc<CompileDatabase>, String>;

/// A record that holds for the build files as they are.
#[derive(Clone)]
pub struct Recorded {
    pub system: String,
    pub project: PathBuf,
    /// Its own file.
    pub path: PathBuf,
    pub record: Arc<BuildRecord>,
}

/// Those who can tell how a file is compiled.
pub struct Tellers<'a> {
    file: &'a CFile<'a>,
    recorded: Option<&'a Recorded>,
    databases: Vec<(PathBuf, Arc<CompileDatabase>)>,
    /// The folder has more databases than are read.
    lacks_databases: bool,
    notes: Vec<String>,
}

/// Code that is compiled in one configuration, and perhaps linked together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BuildPart {
    /// Stands for the record or the database.
    pub teller: ContentHash,
    /// One program or library of a record. Without it, all that is compiled.
    pub link: Option<usize>,
}

#[derive(Clone, Default)]
pub struct CompileCommand {
    pub compilation: Compilation,
    /// Those that end up with its code. There are none if the command is another file's.
    pub parts: Vec<BuildPart>,
    /// It is from a database that is not older than the build files.
    pub is_users: bool,
    /// The build defines `NDEBUG` only as looplens configures it, so that is left out of the flags.
    pub may_skip_assertions: bool,
}

impl<'a> Tellers<'a> {
    /// `named` is the database that the user has named, or its folder.
    pub fn of(
        file: &'a CFile<'a>,
        recorded: Option<&'a Recorded>,
        named: Option<PathBuf>,
        read: ReadDatabase,
    ) -> Self {
        let named =
            named.map(|it| if it.is_dir() { it.join(CompileDatabase::FILE_NAME) } else { it });
        let (mut databases, mut notes) = (Vec::new(), Vec::new());
        let paths = named.map_or_else(|| find_databases(file), |path| vec![path]);
        let lacks_databases = paths.len() > MOST_DATABASES;
        for path in paths.into_iter().take(MOST_DATABASES) {
            match read(&path) {
                Ok(database) => databases.push((path, database)),
                Err(fault) => notes.push(format!("{fault}. Its flags were not used.")),
            }
        }
        Self { file, recorded, databases, lacks_databases, notes }
    }

    /// Some command compiles this very file.
    pub fn compile(&self, unit: &Path) -> bool {
        self.recorded.is_some_and(|it| it.record.compiles_of(unit).next().is_some())
            || self.databases.iter().any(|(_, it)| it.entries_of(unit).next().is_some())
    }

    pub fn are_silent(&self) -> bool {
        self.recorded.is_none() && self.databases.is_empty()
    }

    /// All that compile the units, which are the file or those that include it. If there are none,
    /// the one of the nearest file stands in, and the flags are not known.
    pub fn commands(mut self, units: &[PathBuf]) -> Vec<CompileCommand> {
        let mut commands = Vec::from_iter(units.iter().flat_map(|unit| self.commands_of(unit)));
        if commands.is_empty() {
            let nearest = self.nearest_unit();
            let borrowed = nearest.and_then(|unit| self.commands_of(&unit).into_iter().next());
            let mut compilation = borrowed.unwrap_or_default().compilation;
            (compilation.is_known, compilation.flags.language) = (false, None);
            commands.push(CompileCommand { compilation, ..CompileCommand::default() });
        }
        for CompileCommand { compilation, .. } in &mut commands {
            compilation.notes.clone_from(&self.notes);
            if self.lacks_databases {
                let clause = format!("it has more than {MOST_DATABASES} compile databases");
                compilation.flags.unread.push(clause);
            }
            if !compilation.is_known {
                compilation.flags.enables_openmp = false;
            }
        }
        commands
    }

    fn commands_of(&mut self, unit: &Path) -> Vec<CompileCommand> {
        let recorded = Vec::from_iter(
            self.recorded.into_iter().flat_map(|it| it.commands_for(self.file.files, unit)),
        );
        let mut commands = Vec::new();
        for (path, database) in &self.databases {
            for entry in database.entries_of(unit) {
                let Some(words) = entry.words() else {
                    let (path, unit) = (path.display(), unit.display());
                    let note = format!(
                        "In {path}, the command for {unit} is wrong: a quotation mark is not \
                         closed. Its flags were not used."
                    );
                    self.notes.extend((!self.notes.contains(&note)).then_some(note));
                    continue;
                };
                let origin = FlagOrigin::Database { path: path.clone(), entry: unit.to_owned() };
                let mut compilation = known(origin, &words, &entry.directory, self.file.files);
                let is_users = !is_outdated(self.file, path);
                if !is_users {
                    // It still tells the user's options, and the record tells the rest.
                    let now = recorded.first().map(|it| &it.compilation);
                    compilation.is_known &= now.is_some();
                    compilation.flags.enables_openmp =
                        now.is_some_and(|it| it.flags.enables_openmp);
                }
                let parts = vec![BuildPart { teller: hash_of(path), link: None }];
                commands.push(CompileCommand {
                    compilation,
                    parts,
                    is_users,
                    may_skip_assertions: false,
                });
            }
        }
        commands.extend(recorded);
        commands.sort_by_key(|command| !command.is_users);
        commands
    }

    /// Preferably one of the file's own name and language.
    fn nearest_unit(&self) -> Option<PathBuf> {
        let CFile { path, language, .. } = *self.file;
        let likeness = |other: &Path| {
            let same_stem = other.file_stem() == path.file_stem();
            (nearness(path, other), same_stem, Language::of(other) == Some(language))
        };
        let recorded = self.recorded.iter().flat_map(|it| &it.record.compiles).map(|it| &it.file);
        let listed = self.databases.iter().filter_map(|(_, it)| it.best_entry(likeness));
        recorded.chain(listed.map(|entry| &entry.file)).max_by_key(|it| likeness(it)).cloned()
    }
}

impl Recorded {
    pub fn commands_for(&self, files: &dyn FileReader, unit: &Path) -> Vec<CompileCommand> {
        let Recorded { system, path, record, .. } = self;
        let commands = record.compiles_of(unit).map(|(number, step)| {
            let target = step.target.as_ref().map(|it| it.name.clone());
            let origin =
                FlagOrigin::Build { system: system.clone(), entry: unit.to_owned(), target };
            let mut links = Vec::from_iter(record.final_links_of(number).into_iter().map(Some));
            links.extend(links.is_empty().then_some(None));
            let mut words = step.words.clone();
            let lacks_setups = words.pop_if(|word| word == MORE_SETUPS).is_some();
            let count = words.len();
            words.retain(|word| !record.may_assert || word != "-DNDEBUG");
            let mut compilation = known(origin, &words, &step.directory, files);
            if lacks_setups {
                compilation.flags.unread.push("it has more setups than looplens configures".into());
            }
            CompileCommand {
                compilation,
                parts: links
                    .into_iter()
                    .map(|link| BuildPart { teller: hash_of(path), link })
                    .collect(),
                is_users: false,
                may_skip_assertions: words.len() < count,
            }
        });
        commands.collect()
    }
}

impl CompileCommand {
    pub fn is_recorded(&self) -> bool {
        self.compilation.groups.iter().any(|it| matches!(it.origin, FlagOrigin::Build { .. }))
    }
}

impl BuildPart {
    /// Code of the other may be what this one's code calls.
    pub fn takes_in(self, other: Self) -> bool {
        self.teller == other.teller && self.link.is_none_or(|_| self.link == other.link)
    }
}

fn known(
    origin: FlagOrigin,
    words: &[String],
    folder: &Path,
    files: &dyn FileReader,
) -> Compilation {
    let mut compilation = Compilation { is_known: true, ..Compilation::default() };
    compilation.add(origin, words, folder, files);
    compilation
}

fn hash_of(path: &Path) -> ContentHash {
    ContentHash::of(path.as_os_str().as_encoded_bytes())
}

/// A build file above the file has been saved since the database was written, or Meson has been
/// given other options, which it writes into the database only at the next build.
fn is_outdated(file: &CFile, database: &Path) -> bool {
    let date = |path: &Path| fs::metadata(path).and_then(|it| it.modified()).ok();
    let build_files = systems::c_build_files().flat_map(|names| file.build_files(names));
    // The build that wrote the database may have written a Makefile beside it.
    let is_generated =
        |path: &Path| path.with_file_name("CMakeCache.txt").exists() && path.ends_with("Makefile");
    let is_newer = |path: &Path| date(path) > date(database);
    let real = database.canonicalize().unwrap_or_else(|_| database.to_owned());
    is_newer(&real.with_file_name("meson-private/coredata.dat"))
        || build_files.filter(|it| !is_generated(it.path())).any(|it| is_newer(it.path()))
}

/// Those of the nearest folder that has any, in itself or in its build folders.
fn find_databases(file: &CFile) -> Vec<PathBuf> {
    let in_folder = |folder: &Path| {
        let places = [folder.to_owned(), folder.join("build")].into_iter();
        let paths =
            places.chain(other_build_folders(folder)).map(|it| it.join(CompileDatabase::FILE_NAME));
        let mut found = Vec::<PathBuf>::new();
        for path in paths.filter(|path| file.files.exists(path)) {
            let is_same = |known: &PathBuf| known.canonicalize().ok() == path.canonicalize().ok();
            found.extend((!found.iter().any(is_same)).then_some(path));
        }
        found
    };
    file.folders().map(in_folder).find(|found| !found.is_empty()).unwrap_or_default()
}

fn other_build_folders(folder: &Path) -> Vec<PathBuf> {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let beside = entries(folder).filter(|it| it.file_name().to_string_lossy().contains("build"));
    let below = entries(&folder.join("build")).chain(entries(&folder.join("out/build")));
    let mut folders: Vec<_> = beside.chain(below).map(|it| it.path()).collect();
    folders.retain(|path| path.is_dir());
    folders.sort();
    folders
}

#[cfg(test)]
mod tests {
    use looplens_source::without_dots;

    use super::*;
    use crate::flags::FlagGroup;
    use crate::record::{CompileStep, LinkStep};
    use crate::testing::Texts;

    const DATABASE: (&str, &str) = (
        "/p/build/compile_commands.json",
        r#"[
            {"directory": "..", "file": "src/a.c", "command": "cc -Iinc -DA -fwrapv -c src/a.c"},
            {"directory": "/p", "file": "src/b.c", "arguments": ["cc", "-DB", "-fopenmp"]},
            {"directory": "/p", "file": "src/b.c", "arguments": ["cc", "-DOTHER"]},
            {"directory": "/p", "file": "lib/c.c", "command": "cc '-DC"}
        ]"#,
    );

    fn commands(
        texts: &[(&str, &str)],
        record: Option<BuildRecord>,
        file: &str,
    ) -> Vec<CompileCommand> {
        let texts = Texts(texts);
        let recorded = record.map(|record| Recorded {
            system: "Make".into(),
            project: "/p".into(),
            path: "/p/record".into(),
            record: Arc::new(record),
        });
        let read = |path: &Path| {
            let database = CompileDatabase::parse(path, texts.read(path)?.bytes(), without_dots);
            Ok(Arc::new(database.unwrap()))
        };
        Tellers::of(&texts.c_file(file), recorded.as_ref(), None, &read).commands(&[file.into()])
    }

    /// The flags of each command, after a `?` if they are not known.
    fn flags(commands: &[CompileCommand]) -> Vec<String> {
        let line = |CompileCommand { compilation, .. }: &CompileCommand| {
            let words = compilation.groups.iter().flat_map(|FlagGroup { words, .. }| words.clone());
            let mark = (!compilation.is_known).then(|| "?".to_owned());
            Vec::from_iter(mark.into_iter().chain(words)).join(" ")
        };
        commands.iter().map(line).collect()
    }

    fn step(file: &str, flag: &str) -> CompileStep {
        let words = vec!["cc".into(), flag.into()];
        CompileStep { file: file.into(), directory: "/p".into(), words, target: None }
    }

    #[test]
    fn a_file_has_each_of_its_commands() {
        assert_eq!(
            flags(&commands(&[DATABASE], None, "/p/src/a.c")),
            ["-I /p/build/../inc -DA -fwrapv"]
        );
        assert_eq!(flags(&commands(&[DATABASE], None, "/p/src/b.c")), ["-DB -fopenmp", "-DOTHER"]);
    }

    #[test]
    fn the_users_database_counts_beside_the_record() {
        let record = BuildRecord {
            compiles: vec![step("/p/src/b.c", "-DOURS")],
            links: vec![],
            ..BuildRecord::default()
        };
        let found = commands(&[DATABASE], Some(record), "/p/src/b.c");
        assert_eq!(flags(&found), ["-DB -fopenmp", "-DOTHER", "-DOURS"]);
        assert!(found.iter().map(|it| it.is_users).eq([true, true, false]));
    }

    #[test]
    fn a_record_that_lacks_setups_settles_no_macro() {
        for lacks_setups in [false, true] {
            let compiles = vec![step("/p/a.c", "-DA")];
            let mut record = BuildRecord { compiles, ..BuildRecord::default() };
            if lacks_setups {
                record.admit_more_setups();
            }
            let found = commands(&[], Some(record), "/p/a.c");
            assert_eq!(found[0].compilation.flags.unread.len(), usize::from(lacks_setups));
        }
    }

    /// The first command for `a.c` in a folder whose build folders each have a database.
    fn first_command(top: &Path, build_folders: usize) -> Compilation {
        let json = r#"[{"directory": "..", "file": "a.c", "command": "cc"}]"#;
        let path = |number| format!("{}/build{number}/compile_commands.json", top.display());
        let paths = Vec::from_iter((0..build_folders).map(path));
        for path in paths.iter().map(Path::new).filter(|path| !path.exists()) {
            fs::create_dir_all(path.with_file_name("meson-private")).unwrap();
            fs::write(path, json).unwrap();
        }
        let texts = Vec::from_iter(paths.iter().map(|path| (&**path, json)));
        let (texts, unit) = (Texts(&texts), top.join("a.c"));
        let file = CFile { path: &unit, root: top, ..texts.c_file("/p/a.c") };
        let read = |path: &Path| {
            Ok(Arc::new(CompileDatabase::parse(path, json.as_bytes(), without_dots).unwrap()))
        };
        Tellers::of(&file, None, None, &read).commands(&[top.join("a.c")]).remove(0).compilation
    }

    #[test]
    fn too_many_databases_settle_no_macro() {
        let top = tempfile::tempdir().unwrap();
        assert_eq!(first_command(top.path(), MOST_DATABASES).flags.unread, [""; 0]);
        assert_eq!(
            first_command(top.path(), MOST_DATABASES + 1).flags.unread,
            ["it has more than 4 compile databases"]
        );
    }

    #[test]
    fn a_database_is_outdated_once_meson_has_other_options() {
        let top = tempfile::tempdir().unwrap();
        assert!(first_command(top.path(), 1).is_known);
        let options = fs::File::create(top.path().join("build0/meson-private/coredata.dat"));
        let later = std::time::SystemTime::now() + std::time::Duration::from_secs(60);
        options.unwrap().set_modified(later).unwrap();
        assert!(!first_command(top.path(), 1).is_known);
    }

    #[test]
    fn a_file_without_a_command_borrows_one_that_proves_nothing() {
        let found = commands(&[DATABASE], None, "/p/src/b.h");
        assert_eq!(flags(&found), ["? -DB -fopenmp"]);
        assert!(found[0].parts.is_empty() && !found[0].compilation.flags.enables_openmp);
    }

    #[test]
    fn a_command_that_cannot_be_split_leaves_a_note() {
        let found = commands(&[(("/p/compile_commands.json"), DATABASE.1)], None, "/p/lib/c.c");
        assert_eq!(flags(&found), ["?"]);
        assert_eq!(
            found[0].compilation.notes,
            ["In /p/compile_commands.json, the command for /p/lib/c.c is wrong: \
              a quotation mark is not closed. Its flags were not used."]
        );
    }

    #[test]
    fn a_shared_librarys_code_is_part_of_the_programs_that_use_it() {
        let link = |compiles, libraries| LinkStep { compiles, libraries, ..LinkStep::default() };
        let record = BuildRecord {
            compiles: vec![step("/p/lib.c", "-DL"), step("/p/a.c", "-DA"), step("/p/b.c", "-DB")],
            links: vec![link(vec![0], vec![]), link(vec![1], vec![0]), link(vec![2], vec![])],
            ..BuildRecord::default()
        };
        let found = commands(&[], Some(record), "/p/lib.c");
        assert!(found[0].parts.iter().map(|it| it.link).eq([Some(1)]));
    }
}
