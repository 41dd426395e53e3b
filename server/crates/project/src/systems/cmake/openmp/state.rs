//! Tells from an outline whether a target is sure to be compiled and linked with OpenMP.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use looplens_source::{Language, is_translation_unit};

use super::super::outline::{
    Fit, Outline, Target, TargetKind, UNKNOWN, constant, is_sure, items, plain, words,
};
use crate::systems::configuring::may_change_results;

impl Outline {
    /// CMake's name for the language that compiles the unit.
    pub fn language_of(&self, unit: &Path) -> &'static str {
        let has_c = self.languages.is_empty() || self.has_language("C");
        let is_c = Language::of(unit) == Some(Language::C) && !self.compiled_as_cpp.contains(unit);
        if is_c && has_c { "C" } else { "CXX" }
    }

    pub fn has_language(&self, language: &str) -> bool {
        self.languages.iter().any(|it| it.name == language)
    }

    /// The language is enabled, and a target may have a source in it.
    pub fn may_use(&self, language: &str) -> bool {
        let sources = self.targets.iter().flat_map(|target| items(target.property("SOURCES")));
        let (units, others): (Vec<_>, Vec<_>) =
            sources.map(Path::new).partition(|it| is_translation_unit(it));
        let is_open = |it: &&Path| it.to_string_lossy().ends_with([UNKNOWN, '*']);
        self.has_language(language)
            && (self.is_partial
                || units.is_empty()
                || others.iter().any(is_open)
                || units.iter().any(|unit| self.language_of(unit) == language))
    }

    /// The targets that may compile the unit.
    pub fn compilers_of<'a>(&'a self, unit: &'a Path) -> impl Iterator<Item = &'a Target> {
        self.targets.iter().filter(move |target| target.fit("SOURCES", unit) != Fit::No)
    }

    /// A target of its own lists the unit, and none passes it on to those that link it.
    pub fn places(&self, unit: &Path) -> bool {
        self.targets.iter().any(|target| target.fit("SOURCES", unit) == Fit::Named)
            && self.targets.iter().all(|target| target.fit("INTERFACE_SOURCES", unit) == Fit::No)
    }

    /// Without units, every source in those languages must have it.
    pub fn has_openmp(&self, units: &[PathBuf], languages: &[&str]) -> bool {
        let is_on = |target: &Target, language: &str, unit: &Path| {
            self.compiles_with_openmp(target, language, unit) && self.links_with_openmp(target)
        };
        let mut compiled =
            self.targets.iter().filter(|it| it.kind != TargetKind::Interface).peekable();
        if !units.is_empty() && units.iter().all(|unit| self.places(unit)) {
            let has = |unit: &PathBuf| {
                self.compilers_of(unit).all(|it| is_on(it, self.language_of(unit), unit))
            };
            return units.iter().all(has);
        }
        compiled.peek().is_some()
            && compiled.all(|target| languages.iter().all(|it| is_on(target, it, "".as_ref())))
    }

    pub fn compiles_with_openmp(&self, target: &Target, language: &str, unit: &Path) -> bool {
        let of_unit =
            ["COMPILE_OPTIONS", "COMPILE_FLAGS"].map(|it| format!("{it} {}", unit.display()));
        let variable = format!("CMAKE_{language}_FLAGS");
        let own = [
            "COMPILE_OPTIONS",
            "COMPILE_FLAGS",
            "DEFINITIONS",
            &variable,
            &of_unit[0],
            &of_unit[1],
        ];
        let has_flag = |list: &str| sure_words(list, language).any(is_flag);
        let (names, libraries) = self.reach(target.property("LINK_LIBRARIES"), language);
        own.iter().any(|property| has_flag(target.property(property)))
            || names.contains(&*format!("OpenMP::OpenMP_{language}"))
            || libraries.iter().any(|it| has_flag(it.property("INTERFACE_COMPILE_OPTIONS")))
    }

    /// Each link that holds the target's code has it.
    pub fn links_with_openmp(&self, target: &Target) -> bool {
        let (mut waiting, mut seen) = (vec![target], BTreeSet::from([&target.name]));
        while let Some(target) = waiting.pop() {
            let is_archive = matches!(
                target.kind,
                TargetKind::Static | TargetKind::Object | TargetKind::Interface
            );
            let mut users = Vec::from_iter(self.holders_of_objects(target));
            users.extend(self.linkers_by_file(target));
            if is_archive && !self.brings_openmp(target.property("INTERFACE_LINK_LIBRARIES")) {
                users.extend(self.linkers_of(target));
                if self.is_partial
                    || users.is_empty()
                        && target.kind != TargetKind::Interface
                        && !self.has_link_flag(target)
                {
                    return false;
                }
            } else if !is_archive && !self.has_link_flag(target) {
                return false;
            }
            waiting.extend(users.into_iter().filter(|user| seen.insert(&user.name)));
        }
        true
    }

    /// The targets that have its objects among their sources.
    pub fn holders_of_objects<'a>(
        &'a self,
        library: &Target,
    ) -> impl Iterator<Item = &'a Target> + use<'a> {
        let objects = format!("$<TARGET_OBJECTS:{}>", library.name);
        let has =
            move |target: &&Target| target.properties().any(|(_, it)| plain(it).contains(&objects));
        self.targets.iter().filter(has)
    }

    pub fn linkers_of<'a>(&'a self, library: &'a Target) -> impl Iterator<Item = &'a Target> {
        self.targets.iter().filter(|target| {
            let links =
                ["LINK_LIBRARIES", "INTERFACE_LINK_LIBRARIES"].map(|it| plain(target.property(it)));
            links
                .iter()
                .flat_map(|it| items(it))
                .any(|it| it.trim_end_matches('>').rsplit(">:").next() == Some(&library.name))
        })
    }

    /// Those that name an archive by its file, and so get nothing that its target passes on.
    fn linkers_by_file<'a>(&'a self, archive: &Target) -> Vec<&'a Target> {
        if archive.kind != TargetKind::Static {
            return Vec::new();
        }
        let names = [archive.name.clone(), plain(archive.property("OUTPUT_NAME"))];
        let is_own = |name: &str| !name.is_empty() && names.iter().any(|it| it == name);
        let has_file = |target: &&Target| {
            let links = target.properties().filter(|(name, _)| {
                name.contains("LINK_") || name.starts_with("IMPORTED_LOCATION")
            });
            links
                .map(|(_, value)| plain(value))
                .any(|list| list.split([';', ' ', ',']).filter_map(archive_in).any(is_own))
        };
        self.targets.iter().filter(has_file).collect()
    }

    /// Those that get the library's code through the file of an archive, its own or another's.
    pub fn users_by_file<'a>(&'a self, library: &'a Target) -> Vec<&'a Target> {
        let (mut waiting, mut seen) = (vec![library], BTreeSet::from([&library.name]));
        let mut found = Vec::new();
        while let Some(target) = waiting.pop() {
            if !matches!(target.kind, TargetKind::Program | TargetKind::Shared) {
                let by_file = self.linkers_by_file(target);
                found.extend(by_file.iter().copied());
                let users = self.linkers_of(target).chain(self.holders_of_objects(target));
                waiting.extend(users.chain(by_file).filter(|user| seen.insert(&user.name)));
            }
        }
        found
    }

    fn has_link_flag(&self, target: &Target) -> bool {
        let has = |property: &str| sure_words(target.property(property), "").any(is_for_link);
        let linker = if target.kind == TargetKind::Program { "EXE" } else { "SHARED" };
        // The C++ compiler does the link if any part is in C++.
        let drivers = ["C", "CXX"].into_iter().filter(|it| self.may_use(it));
        let mut drivers = drivers.map(|language| format!("CMAKE_{language}_FLAGS")).peekable();
        ["LINK_OPTIONS", "LINK_FLAGS", &format!("CMAKE_{linker}_LINKER_FLAGS")].into_iter().any(has)
            || self.brings_openmp(target.property("LINK_LIBRARIES"))
            || drivers.peek().is_some() && drivers.all(|variable| has(&variable))
    }

    fn brings_openmp(&self, links: &str) -> bool {
        let (names, libraries) = self.reach(links, "");
        let has_option =
            |it: &&Target| sure_words(it.property("INTERFACE_LINK_OPTIONS"), "").any(is_for_link);
        names.into_iter().any(is_for_link) || libraries.iter().any(has_option)
    }

    /// All that is surely linked through a list, with the targets among it. Without a language it
    /// is for a link, and has what archives pass on for that alone.
    fn reach<'a>(
        &'a self,
        links: &'a str,
        language: &'a str,
    ) -> (BTreeSet<&'a str>, Vec<&'a Target>) {
        let (mut waiting, mut names, mut libraries) = (vec![links], BTreeSet::new(), Vec::new());
        while let Some(list) = waiting.pop() {
            for name in sure_words(list, language).filter(|name| names.insert(*name)) {
                // Of two that share a name, either may be the one.
                if let [library] = Vec::from_iter(self.named(name))[..] {
                    let passed_on = items(library.property("INTERFACE_LINK_LIBRARIES"));
                    let is_shared = library.kind == TargetKind::Shared;
                    waiting.extend(
                        passed_on.filter(|it| !(is_shared && it.starts_with("$<LINK_ONLY:"))),
                    );
                    libraries.push(library);
                }
            }
        }
        (names, libraries)
    }

    /// The flags, libraries and settings that bear on results, each after its target's name.
    pub fn options(&self) -> BTreeSet<[String; 2]> {
        let known = |text: &str| plain(text.split([UNKNOWN, '*']).next().unwrap_or_default());
        let mut options = BTreeSet::new();
        for target in &self.targets {
            for (property, value) in target.properties().filter(|it| !it.0.ends_with("SOURCES")) {
                let is_option = |word: &String| {
                    may_change_results(word)
                        && (word.starts_with('-') || !property.contains("DEFINITIONS"))
                };
                let own = words(value).map(known).filter(is_option);
                options.extend(own.map(|word| [known(&target.name), word]));
            }
        }
        options
    }

    /// Each macro's name, with all that tells one definition of it from another.
    pub fn macros(&self) -> BTreeSet<(String, String)> {
        let mut definitions =
            Vec::from_iter(self.configured_macros.iter().map(|it| ("", it.as_str())));
        for target in &self.targets {
            for (property, value) in target.properties() {
                let is_macro =
                    |word: &&str| property.contains("DEFINITIONS") || word.contains("-D");
                definitions.extend(words(value).filter(is_macro).map(|it| (&*target.name, it)));
            }
        }
        let named = definitions.into_iter().filter_map(|(target, word)| {
            let known =
                |text: &str| text.split([UNKNOWN, '*']).next().unwrap_or_default().to_owned();
            let (plain, identity) = (plain(word), known(target) + &known(word));
            let name = plain.split('=').next()?.rsplit(':').next()?.trim_end_matches('>');
            let name = name.strip_prefix("-D").unwrap_or(name);
            let is_name =
                !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || it == '_');
            is_name.then(|| (name.to_owned(), identity))
        });
        named.collect()
    }
}

/// The words that are sure to count for a language, or without one for a link.
fn sure_words<'a>(list: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    words(list).filter(|word| is_sure(word)).filter_map(move |mut word| {
        while let Some(inside) = word.strip_prefix("$<") {
            let inside = inside.strip_suffix('>')?;
            let (test, rest) = match inside.strip_prefix("$<") {
                Some(condition) => condition.split_once(">:")?,
                None => inside.split_once(':')?,
            };
            let holds = match test.split_once(':').unwrap_or((test, "")) {
                ("BOOL", value) => constant(value) == Some(true),
                ("COMPILE_LANGUAGE", languages) => languages.split(',').any(|it| it == language),
                (test, _) => {
                    test == "BUILD_INTERFACE" || test == "LINK_ONLY" && language.is_empty()
                }
            };
            word = holds.then_some(rest)?;
        }
        Some(word)
    })
}

/// The `k` of `out/libk.a`, `-lk`, `-l:libk.a` and `$<TARGET_FILE:k>`.
fn archive_in(word: &str) -> Option<&str> {
    let last = word.trim_end_matches('>').rsplit([':', '/']).next()?;
    if word.contains("$<TARGET_FILE:") || word.contains("$<TARGET_LINKER_FILE:") {
        return Some(last);
    }
    last.strip_prefix("-l").or_else(|| last.strip_prefix("lib")?.strip_suffix(".a"))
}

fn is_flag(word: &str) -> bool {
    word == "-fopenmp" || word.starts_with("-fopenmp=")
}

fn is_for_link(word: &str) -> bool {
    is_flag(word) || ["OpenMP::OpenMP_C", "OpenMP::OpenMP_CXX", "-lgomp", "gomp"].contains(&word)
}
