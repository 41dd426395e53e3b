//! Makes a record of the command lines that a build runs, by following each file that they write.
//!
//! ```text
//! cc -c a.c b.c             steps 0 and 1; a.o holds 0, and b.o holds 1
//! ar rc libx.a a.o          libx.a holds 0
//! cc -shared b.o -o liby.so link 0, of step 1
//! cc m.c -L. -lx -ly        step 2, and link 1: of steps 0 and 2, with the library of link 0
//! ```

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use looplens_host::BuildTool;
use looplens_source::{is_translation_unit, without_dots};

use super::{BuildRecord, CompileStep, LinkStep, Target};

/// The word after one of these is no input.
const TAKE_A_WORD: &str = "-D -U -I -x -u -z -T -e -B -MF -MT -MQ -MJ -include -imacros -isystem \
    -iquote -idirafter -isysroot -include-pch -target -arch -framework -rpath -soname --param \
    --sysroot -Xlinker -Xclang -Xpreprocessor -Xassembler -mllvm";
const MAKE_NO_CODE: &str = "-E -M -MM -fsyntax-only -### --version";

#[derive(Default)]
pub struct Recorder {
    pub record: BuildRecord,
    /// An object was linked that none of the commands has made.
    pub has_foreign_object: bool,
    /// The steps whose code has gone into an archive.
    pub archived: BTreeSet<usize>,
    /// By the name of each file that was made: its folder, and what it holds.
    made: HashMap<String, Vec<(PathBuf, Contents)>>,
}

#[derive(Clone, Default)]
struct Contents {
    compiles: BTreeSet<usize>,
    libraries: BTreeSet<usize>,
}

/// The steps of one command.
#[derive(Default)]
pub struct Steps {
    pub compiles: Vec<usize>,
    pub link: Option<usize>,
}

/// What the words of a compiler or a linker name.
#[derive(Default)]
struct Operands<'a> {
    sources: Vec<&'a str>,
    inputs: Vec<&'a str>,
    libraries: Vec<&'a str>,
    library_folders: Vec<&'a str>,
    output: Option<&'a str>,
}

impl Recorder {
    /// `resolve` gives a source's one path, or nothing if it is not to count.
    pub fn add(
        &mut self,
        folder: &Path,
        words: &[String],
        resolve: &dyn Fn(&Path) -> Option<PathBuf>,
    ) -> Steps {
        let has = |flag: &str| words.iter().any(|word| word == flag);
        if words.first().and_then(|it| BuildTool::named(it)) == Some(BuildTool::Archiver) {
            self.add_archive(folder, &words[1..]);
            return Steps::default();
        }
        let operands = Operands::of(words);
        if MAKE_NO_CODE.split(' ').any(has) || operands.output == Some("/dev/null") {
            return Steps::default();
        }
        let stop = [("-S", "s"), ("-c", "o")].into_iter().find(|(flag, _)| has(flag));
        let mut steps = Steps::default();
        for source in &operands.sources {
            let own = stop.map(|(_, end)| Path::new(file_name(source)).with_extension(end));
            let output = operands.output.map(PathBuf::from).or(own).unwrap_or("a.out".into());
            let is_kept = |it: &&String| it == source || !operands.sources.contains(&it.as_str());
            let step = resolve(&folder.join(source)).map(|file| CompileStep {
                file,
                directory: folder.to_owned(),
                words: words.iter().filter(is_kept).cloned().collect(),
                target: Some(Target { name: output.display().to_string(), defined_in: None }),
            });
            let at = step.map(|step| place_in(&mut self.record.compiles, step));
            steps.compiles.extend(at);
            if stop.is_some() {
                let compiles = BTreeSet::from_iter(at);
                *self.entry(&folder.join(output)) = Contents { compiles, ..Contents::default() };
            }
        }
        if stop.is_none() {
            steps.link = self.add_link(folder, words, &operands, &steps.compiles);
        } else if let ([], [input]) = (&operands.sources[..], &operands.inputs[..]) {
            // Assembly, or another language.
            let own = Path::new(file_name(input)).with_extension("o");
            let contents = self.find(&folder.join(input)).cloned().unwrap_or_default();
            *self.entry(&folder.join(operands.output.map_or(own, PathBuf::from))) = contents;
        }
        steps
    }

    fn add_link(
        &mut self,
        folder: &Path,
        words: &[String],
        operands: &Operands,
        compiles: &[usize],
    ) -> Option<usize> {
        let mut contents = self.gather(folder, &operands.inputs);
        contents.compiles.extend(compiles);
        for name in &operands.libraries {
            let names = match name.strip_prefix(':') {
                Some(whole) => vec![whole.to_owned()],
                None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
            };
            // Which of the two the linker takes hangs on more than is known here, so both count.
            for name in names {
                let places = operands.library_folders.iter().map(|it| folder.join(it).join(&name));
                places.filter_map(|it| self.find(&it)).for_each(|it| contents.add(it));
            }
        }
        let name = operands.output.unwrap_or("a.out");
        let has = |flags: [&str; 2]| words.iter().any(|word| flags.contains(&word.as_str()));
        let is_empty = contents.compiles.is_empty() && contents.libraries.is_empty();
        if has(["-r", "--relocatable"]) || is_empty {
            *self.entry(&folder.join(name)) = contents;
            return None;
        }
        let link = LinkStep {
            target: Target { name: name.to_owned(), defined_in: None },
            is_program: !has(["-shared", "--shared"]) && !name.ends_with(".la"),
            words: words.to_vec(),
            compiles: Vec::from_iter(contents.compiles),
            libraries: Vec::from_iter(contents.libraries),
        };
        let at = place_in(&mut self.record.links, link);
        *self.entry(&folder.join(name)) =
            Contents { libraries: [at].into(), ..Contents::default() };
        Some(at)
    }

    /// The first word with a dot names the archive.
    fn add_archive(&mut self, folder: &Path, words: &[String]) {
        let is_file = |word: &&String| !word.starts_with('-') && word.contains('.');
        let files = Vec::from_iter(words.iter().filter(is_file).map(String::as_str));
        if let [archive, members @ ..] = &files[..] {
            let contents = self.gather(folder, members);
            self.archived.extend(&contents.compiles);
            self.entry(&folder.join(archive)).add(&contents);
        }
    }

    fn gather(&mut self, folder: &Path, files: &[&str]) -> Contents {
        let mut contents = Contents::default();
        for file in files {
            match self.find(&folder.join(file)) {
                Some(found) => contents.add(found),
                None => self.has_foreign_object |= file.ends_with(".o") && !file.contains("crt"),
            }
        }
        contents
    }

    /// A file that is not where it was made has been moved, copied or linked to.
    fn find(&self, file: &Path) -> Option<&Contents> {
        let (name, folder) = name_and_folder(file);
        let namesakes = self.made.get(&name)?;
        Some(&namesakes.iter().find(|it| it.0 == folder).or(namesakes.last())?.1)
    }

    fn entry(&mut self, file: &Path) -> &mut Contents {
        let (name, folder) = name_and_folder(file);
        let namesakes = self.made.entry(name).or_default();
        let at = namesakes.iter().position(|it| it.0 == folder).unwrap_or_else(|| {
            namesakes.push((folder, Contents::default()));
            namesakes.len() - 1
        });
        &mut namesakes[at].1
    }
}

impl Contents {
    fn add(&mut self, other: &Self) {
        self.compiles.extend(&other.compiles);
        self.libraries.extend(&other.libraries);
    }
}

impl<'a> Operands<'a> {
    fn of(words: &'a [String]) -> Self {
        let (mut operands, mut words) = (Self::default(), words.iter().skip(1).map(String::as_str));
        while let Some(word) = words.next() {
            let mut value =
                || Some(&word[2..]).filter(|it| !it.is_empty()).or_else(|| words.next());
            match word.get(..2) {
                Some("-o") if !word.starts_with("-openmp") => operands.output = value(),
                Some("-l") => operands.libraries.extend(value()),
                Some("-L") => operands.library_folders.extend(value()),
                _ if TAKE_A_WORD.split(' ').any(|it| it == word) => drop(words.next()),
                _ if word.starts_with("-Wl,") => operands.inputs.extend(word.split(',').skip(1)),
                _ if word.starts_with('-') => {}
                _ if is_translation_unit(word.as_ref()) => operands.sources.push(word),
                _ => operands.inputs.push(word),
            }
        }
        operands
    }
}

/// A command that runs twice counts once.
fn place_in<T: PartialEq>(steps: &mut Vec<T>, step: T) -> usize {
    steps.iter().position(|it| *it == step).unwrap_or_else(|| {
        steps.push(step);
        steps.len() - 1
    })
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A shared library goes by its name without the version.
fn name_and_folder(file: &Path) -> (String, PathBuf) {
    let file = without_dots(file);
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let name = name.split_once(".so.").map_or(name.to_string(), |(stem, _)| format!("{stem}.so"));
    (name, file.with_file_name(""))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recorded(lines: &str) -> BuildRecord {
        let mut recorder = Recorder::default();
        for line in lines.lines() {
            let resolve = |file: &Path| (!file.ends_with("gone.c")).then(|| without_dots(file));
            recorder.add("/p".as_ref(), &shlex::split(line).unwrap(), &resolve);
        }
        recorder.record
    }

    fn links(record: &BuildRecord) -> Vec<String> {
        let line = |it: &LinkStep| {
            format!("{} {} {:?} {:?}", it.target.name, it.is_program, it.compiles, it.libraries)
        };
        record.links.iter().map(line).collect()
    }

    #[test]
    fn code_is_followed_through_objects_archives_and_shared_libraries() {
        let record = recorded(
            "cc -c a.c src/b.c\nar rc libx.a a.o\ncc -shared b.o -o liby.so.1.2\n\
             cc m.c -L. -lx -l y -lm -o app\nld -r a.o b.o -o all.o\ncc moved/all.o",
        );
        assert_eq!(
            links(&record),
            ["liby.so.1.2 false [1] []", "app true [0, 2] [0]", "a.out true [0, 1] []"]
        );
        assert_eq!(record.compiles[1].words, ["cc", "-c", "src/b.c"]);
    }

    #[test]
    fn probes_and_repeats_leave_no_step() {
        let record = recorded(
            "cc -MM a.c\ncc -E a.c\ncc a.c -o /dev/null\ncc gone.c -o probe\n\
             cc -include b.c -c a.c\ncc -include b.c -c a.c",
        );
        assert!(record.compiles.iter().map(|it| &it.file).eq(["/p/a.c"]));
        assert!(record.links.is_empty());
    }
}
