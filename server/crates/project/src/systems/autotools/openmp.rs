//! Adds OpenMP to `Makefile.am`, or to a `Makefile.in` that is written by hand.
//!
//! With `^` where the flag goes for `a.c`:
//!
//! ```text
//! noinst_LIBRARIES = libx.a
//! libx_a_SOURCES = a.c
//! libx_a_CFLAGS = -O2^       the target's own flags, which take the place of AM_CFLAGS
//! bin_PROGRAMS = app
//! app_LDADD = libx.a
//! AM_LDFLAGS =^              an archive has no link, so each of its users needs the flag
//! ```
//!
//! A libtool library hands the flag on by itself.

use std::collections::BTreeSet;
use std::path::Path;

use looplens_source::{Edit, Language, is_translation_unit};

use super::automake::{AmFile, AmSetting, AmTarget, Automake, Kind, canonical};
use super::configuring::{configure_source, make_regenerates, text_of};
use crate::change::{BuildChange, OpenMpRequest};
use crate::systems::make::openmp::{self as make, FLAG, HIDE, at_end};

struct Editor<'a> {
    request: &'a OpenMpRequest<'a>,
    automake: &'a Automake,
    configure: &'a str,
    /// `-fopenmp`, or the variable in which `configure` gives it.
    flag: &'a str,
    /// Every program's link gets it, and not only those that are seen to need it.
    is_blunt: bool,
    /// The variables that the change extends, each with its file's number.
    extended: BTreeSet<(usize, String)>,
    change: BuildChange,
}

pub fn edits(request: &OpenMpRequest, top: &Path) -> Vec<BuildChange> {
    let files = request.file.files;
    let configure = configure_source(files, top).unwrap_or_default();
    let variable = variable_of_configure(request, top, &configure);
    let folders =
        request.units.iter().flat_map(|it| it.ancestors().skip(1)).chain(request.file.folders());
    let Some(automake) = Automake::read(files, top, BTreeSet::from_iter(folders)) else {
        return in_templates(request, top, variable);
    };
    let own = variable.map(|name| format!("$({name})"));
    let ways = own.iter().map(|it| (it.as_str(), false)).chain([(FLAG, false), (FLAG, true)]);
    let mut changes = Vec::from_iter(ways.filter_map(|(flag, is_blunt)| {
        let (extended, change) = Default::default();
        Editor {
            request,
            automake: &automake,
            configure: &configure,
            flag,
            is_blunt,
            extended,
            change,
        }
        .edit()
    }));
    changes.dedup_by(|one, other| one.files == other.files);
    if make::is_refuted(request) {
        changes.retain(|change| !change.files.is_empty());
    }
    if files.exists(&top.join("Makefile.in")) && !make_regenerates(files, top) {
        let step = "Run `autoreconf -fi` before you build: make will not bring Makefile.in up to date by itself.";
        changes
            .iter_mut()
            .filter(|it| !it.files.is_empty())
            .for_each(|it| it.follow_up = Some(step.into()));
    }
    changes
}

/// The one that an `AC_OPENMP` sets which always runs, unless the user has switched that off.
fn variable_of_configure(
    request: &OpenMpRequest,
    top: &Path,
    configure: &str,
) -> Option<&'static str> {
    let mut before = configure.lines().take_while(|line| !line.starts_with("AC_OPENMP"));
    let (mut languages, mut depth) = (vec![false], 0);
    for line in before.by_ref() {
        let is_cpp = line.contains("C++") || line.contains("CPLUSPLUS");
        match line.split(['(', ' ']).next().unwrap_or_default() {
            "AC_LANG_POP" => drop(languages.pop()),
            "AC_LANG" | "AC_LANG_PUSH" | "AC_LANG_CPLUSPLUS" | "AC_LANG_C" => {
                languages.push(is_cpp)
            }
            "if" if !line.trim_end().ends_with(" fi") => depth += 1,
            "fi" => depth -= 1,
            _ => {}
        }
    }
    let name = if languages.pop()? { "OPENMP_CXXFLAGS" } else { "OPENMP_CFLAGS" };
    let text = |file: &str| text_of(request.file.files, &top.join(file));
    let is_usable = configure.lines().any(|line| line.starts_with("AC_OPENMP"))
        && depth == 0
        && text("configure").is_none_or(|it| it.contains(name))
        && text("config.status").is_none_or(|it| it.contains(&format!("S[\"{name}\"]=\"-")));
    is_usable.then_some(name)
}

fn in_templates(
    request: &OpenMpRequest,
    top: &Path,
    variable: Option<&'static str>,
) -> Vec<BuildChange> {
    let fixed = [
        ("CC", "cc"),
        ("CXX", "c++"),
        ("AR", "ar"),
        ("OBJEXT", "o"),
        ("srcdir", "."),
        ("LIBTOOL", "libtool"),
    ];
    let fixed = fixed.into_iter().chain([("EXEEXT", ""), ("SET_MAKE", ""), ("VPATH", ".")]);
    let mut values = Vec::from_iter(
        fixed.chain(variable.map(|name| (name, FLAG))).map(|(name, it)| (name, it.to_owned())),
    );
    values.extend(
        ["top_srcdir", "top_builddir", "abs_top_srcdir"]
            .map(|name| (name, top.display().to_string())),
    );
    let mut changes = make::edits(request, Some(values));
    for change in &mut changes {
        let is_left_behind = |template: &Path| {
            let made = template.with_extension("");
            let rule = format!("\n{}:", made.file_name().unwrap_or_default().display());
            template.extension().is_some_and(|it| it == "in")
                && request.file.files.exists(&made)
                && text_of(request.file.files, template)
                    .is_some_and(|it| !it.replace(" :", ":").contains(&rule))
        };
        if change.files.iter().any(|it| is_left_behind(it.source.path())) {
            let step =
                "Run `configure` again before you build, so that it writes the Makefile anew.";
            change.follow_up = Some(
                format!("{step} {}", change.follow_up.take().unwrap_or_default()).trim_end().into(),
            );
        }
    }
    changes
}

fn flags_for(source: &Path) -> &'static str {
    if Language::of(source) == Some(Language::C) { "CFLAGS" } else { "CXXFLAGS" }
}

impl<'a> Editor<'a> {
    fn edit(mut self) -> Option<BuildChange> {
        let (automake, mut owners) = (self.automake, self.owners());
        // A target's own variable may take in the shared one.
        owners.sort_by_key(|(target, source)| {
            !self.variable(target, flags_for(source.as_ref())).starts_with("AM_")
        });
        owners.first()?;
        for (target, source) in &owners {
            let variable = self.variable(target, flags_for(source.as_ref()));
            match self.request.is_for_units_only {
                _ if self.has(target, &variable, self.request.hides_macro) => {}
                true => self.give_to_object(target, source, &variable),
                false => self.extend(target, variable, &self.compile_flags()),
            }
        }
        let mut holders = Vec::from_iter(owners.iter().map(|(target, _)| *target));
        let mut next = 0;
        while let Some(target) = holders.get(next).copied() {
            next += 1;
            if target.kind == Kind::Archive {
                let is_new =
                    |it: &&AmTarget| holders.iter().all(|known| !std::ptr::eq(*known, *it));
                let users =
                    automake.targets.iter().filter(|it| self.is_blunt || automake.uses(it, target));
                holders.extend(Vec::from_iter(users.filter(is_new)));
                continue;
            }
            // The link gets the compiler's flags too: those for C++, if any source is.
            let is_cpp = |it: &String| {
                is_translation_unit(it.as_ref()) && flags_for(it.as_ref()) == "CXXFLAGS"
            };
            let language =
                if automake.sources_of(target).iter().any(is_cpp) { "CXXFLAGS" } else { "CFLAGS" };
            let [compile, link] = [language, "LDFLAGS"].map(|it| self.variable(target, it));
            if !self.has(target, &link, false)
                && (self.is_blunt || !self.has(target, &compile, false))
            {
                self.extend(target, link, self.flag);
            }
        }
        Some(self.change)
    }

    fn compile_flags(&self) -> String {
        if self.request.hides_macro {
            format!("{} {HIDE}", self.flag)
        } else {
            self.flag.to_owned()
        }
    }

    /// Each target with each unit that it compiles, as its file spells that. A unit that no list names
    /// may be in those of its nearest `Makefile.am`, if `configure` has a say in them.
    fn owners(&self) -> Vec<(&'a AmTarget, String)> {
        let (automake, units) = (self.automake, self.request.units);
        let pairs = automake
            .targets
            .iter()
            .flat_map(|target| automake.sources_of(target).into_iter().map(move |it| (target, it)));
        let pairs = Vec::from_iter(pairs);
        if units.is_empty() {
            return pairs.into_iter().filter(|(_, it)| is_translation_unit(it.as_ref())).collect();
        }
        let mut owners = Vec::new();
        for unit in units {
            let count = owners.len();
            owners.extend(
                pairs
                    .iter()
                    .filter(|(target, it)| automake.files[target.file].path_of(it) == *unit)
                    .cloned(),
            );
            let above =
                automake.files.iter().enumerate().filter(|(_, it)| unit.starts_with(it.folder()));
            let Some((at, file)) = above.max_by_key(|(_, it)| it.folder().components().count())
            else {
                continue;
            };
            let is_recorded =
                self.request.record.is_some_and(|it| it.compiles_of(unit).next().is_some());
            let is_open =
                pairs.iter().any(|(target, it)| target.file == at && it.contains(['$', '@']));
            if owners.len() == count && (is_recorded || is_open) {
                let name = unit.strip_prefix(file.folder()).unwrap_or(unit).display().to_string();
                owners.extend(
                    automake.targets.iter().filter(|it| it.file == at).map(|it| (it, name.clone())),
                );
            }
        }
        owners
    }

    /// The target's own, or else the one that all of its file share.
    fn variable(&self, target: &AmTarget, kind: &str) -> String {
        let own = format!("{}_{kind}", target.prefix);
        if self.automake.files[target.file].defines(&own) { own } else { format!("AM_{kind}") }
    }

    /// The setting counts whenever the target is built.
    fn always_counts(file: &AmFile, target: &AmTarget, setting: &AmSetting) -> bool {
        let name = format!("{}_SOURCES", target.prefix);
        let mut sources = file.settings_of(&name).peekable();
        setting.conditions.is_empty()
            || sources.peek().is_some()
                && sources.all(|it| it.conditions.starts_with(&setting.conditions))
    }

    fn has(&self, target: &AmTarget, variable: &str, must_hide: bool) -> bool {
        let file = &self.automake.files[target.file];
        let words = file.words_where(variable, &|it| Self::always_counts(file, target, it));
        let name = |word: &str| word.trim_matches(['$', '(', ')', '{', '}', '@']).to_owned();
        let is_on = words.iter().any(|it| it == FLAG || name(it) == name(self.flag));
        let settings =
            file.settings_of(variable).filter(|it| Self::always_counts(file, target, it));
        let named = settings.flat_map(|it| it.assignment.value.split_whitespace()).map(name);
        named.chain([variable.to_owned()]).any(|it| self.extended.contains(&(target.file, it)))
            || is_on && (!must_hide || words.iter().any(|it| it == HIDE))
    }

    fn extend(&mut self, target: &AmTarget, variable: String, flags: &str) {
        let file = &self.automake.files[target.file];
        self.extended.insert((target.file, variable.clone()));
        let starts =
            Vec::from_iter(file.settings_of(&variable).filter(|it| it.assignment.operator != "+"));
        let is_shared = variable.starts_with("AM_");
        let is_sure = |it: &&&AmSetting| {
            it.conditions.is_empty() || !is_shared && Self::always_counts(file, target, it)
        };
        // `configure` may give the variable a value, which a new line would hide.
        let is_given =
            self.configure.lines().any(|it| it.contains("AC_SUBST") && it.contains(&variable));
        let line = if is_given {
            format!("{variable} = @{variable}@ {flags}")
        } else {
            format!("{variable} = {flags}")
        };
        if starts.iter().any(|it| is_sure(&it)) {
            let ends = starts
                .iter()
                .map(|it| (&it.source, Edit::insert(it.span.end, format!(" {flags}"))));
            ends.for_each(|(source, edit)| self.change.edit(source, edit));
        } else if let Some((source, at)) = starts.first().and_then(|it| it.outermost_if.as_ref()) {
            // Automake lets nothing be added to a variable that only some conditions define.
            self.change.edit(source, Edit::insert(*at, format!("{line}{}", source.line_end(*at))));
            for AmSetting { source, span, .. } in starts {
                let sign = source.slice(*span).iter().position(|byte| *byte == b'=').unwrap_or(0);
                self.change.edit(source, Edit::insert(span.start + sign, "+"));
            }
        } else {
            let line =
                if file.defines(&variable) { format!("{variable} += {flags}") } else { line };
            self.change.edit(&file.sources[0], at_end(&file.sources[0], &[line]));
        }
    }

    /// The object's name goes through a variable. If automake saw it, it would leave its own rule out.
    fn give_to_object(&mut self, target: &AmTarget, source: &str, variable: &str) {
        let file = &self.automake.files[target.file];
        let has_own_flags = ["CFLAGS", "CXXFLAGS", "CPPFLAGS"]
            .iter()
            .any(|it| file.defines(&format!("{}_{it}", target.prefix)));
        let options = self.automake.files[0]
            .words("AUTOMAKE_OPTIONS")
            .into_iter()
            .chain(file.words("AUTOMAKE_OPTIONS"));
        let keeps_folder =
            options.chain([self.configure.to_owned()]).any(|it| it.contains("subdir-objects"));
        let (folder, name) = source.split_at(source.rfind('/').map_or(0, |at| at + 1));
        let stem = name.rsplit_once('.').map_or(name, |it| it.0);
        let object = format!(
            "{}{}{stem}.{}",
            if keeps_folder { folder } else { "" },
            if has_own_flags {
                format!("{}-", canonical(target.name.rsplit('/').next().unwrap_or_default()))
            } else {
                String::new()
            },
            if target.kind == Kind::LibtoolLibrary { "lo" } else { "$(OBJEXT)" }
        );
        let holder = format!("{}_with_openmp", canonical(&object.replace("$(OBJEXT)", "o")));
        if !file.defines(&holder) && self.extended.insert((target.file, holder.clone())) {
            let lines = [
                format!("{holder} = {object}"),
                format!("$({holder}): {variable} += {}", self.compile_flags()),
            ];
            self.change.edit(&file.sources[0], at_end(&file.sources[0], &lines));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::systems::autotools::Autotools;
    use crate::testing::{Texts, marked};

    /// The texts are [`marked`], for `src/a.c`. A second fix must add nothing. Returns the follow-up.
    #[track_caller]
    fn check(configure: &str, files: &[(&str, &str)]) -> Option<String> {
        let all = [files, &[("/p/configure.ac", configure), ("/p/src/a.c", "")]].concat();
        let both = Vec::from_iter(all.iter().map(|(path, text)| (*path, marked(text))));
        let before = Vec::from_iter(both.iter().map(|(path, it)| (*path, it.0.as_str())));
        let after = Vec::from_iter(both.iter().map(|(path, it)| (*path, it.1.as_str())));
        let change = Texts(&before).first_edit(&Autotools, "/p/src/a.c").unwrap();
        for (path, expected) in &after {
            assert_eq!(Texts(&before).after(&change, path), *expected);
        }
        assert!(Texts(&after).first_edit(&Autotools, "/p/src/a.c").unwrap().files.is_empty());
        change.follow_up
    }

    const PROGRAM: &str = "bin_PROGRAMS = my-app\nmy_app_SOURCES = src/a.c\n";

    #[track_caller]
    fn check_program(configure: &str, rest: &str) {
        check(configure, &[("/p/Makefile.am", &format!("{PROGRAM}{rest}"))]);
    }

    #[test]
    fn the_flag_joins_the_variable_that_the_target_uses() {
        check_program("", "AM_CFLAGS = -Wall« -fopenmp» # all\n");
        check_program("", "AM_CFLAGS = -fopenmp\nmy_app_CFLAGS = -O3« -fopenmp»\n");
        check_program("", "«\nAM_CFLAGS = -fopenmp\n»");
        check_program("AC_SUBST([AM_CFLAGS])", "«\nAM_CFLAGS = @AM_CFLAGS@ -fopenmp\n»");
        check_program("", "«AM_CFLAGS = -fopenmp\n»if DEBUG\nAM_CFLAGS «+»= -g\nendif\n");
        check_program(
            "",
            "my_app_SOURCES += b.cc\nAM_CFLAGS =« -fopenmp»\nmy_app_LDFLAGS = -s« -fopenmp»\n",
        );
    }

    #[test]
    fn a_variable_that_takes_in_an_extended_one_is_left_alone() {
        let other = "noinst_PROGRAMS = b\nb_SOURCES = src/a.c\nAM_CFLAGS =« -fopenmp»\n";
        check_program("", &format!("my_app_CFLAGS = $(AM_CFLAGS) -DA\n{other}"));
    }

    #[test]
    fn configures_own_variable_is_used_if_it_is_always_set() {
        check_program("AC_OPENMP\n", "AM_CFLAGS = -g« $(OPENMP_CFLAGS)»\n");
        check_program("AC_LANG([C++])\nAC_OPENMP\n", "AM_CFLAGS = -g« $(OPENMP_CXXFLAGS)»\n");
        check_program(
            "if test $a; then\nAC_OPENMP\nfi\n",
            "AM_CFLAGS = $(OPENMP_CFLAGS)« -fopenmp»\n",
        );
    }

    #[test]
    fn the_users_of_an_archive_link_with_the_flag() {
        let top = "SUBDIRS = src\nbin_PROGRAMS = x y\nx_LDADD = src/liba.a\nx_LDFLAGS =« -fopenmp»\ny_LDFLAGS =\n";
        let part = "FILES = %D%/a.c\nliba_a_SOURCES = $(FILES)\nAM_CFLAGS = -g« -fopenmp»\n";
        let library = "noinst_LIBRARIES = liba.a\ninclude $(srcdir)/part.am\n";
        check(
            "",
            &[("/p/Makefile.am", top), ("/p/src/Makefile.am", library), ("/p/src/part.am", part)],
        );
    }

    #[test]
    fn a_generated_file_is_left_alone_and_the_user_told_if_make_would_leave_it_too() {
        let template =
            ("/p/Makefile.in", "# Makefile.in generated by automake 1.2.3 from Makefile.am.\n");
        let source = format!("{PROGRAM}AM_CFLAGS =« -fopenmp»\n");
        assert!(
            check("", &[("/p/Makefile.am", &source), template])
                .unwrap()
                .starts_with("Run `autoreconf -fi`")
        );

        let template = "CC = @CC@\nCFLAGS = @CFLAGS@« -fopenmp»\nx@EXEEXT@: @srcdir@/src/a.c\n\t$(CC) $(CFLAGS) -o $@ $<\n";
        assert_eq!(check("", &[("/p/Makefile.in", template)]), None);
        let made = [("/p/Makefile.in", template), ("/p/Makefile", "x: src/a.c\n\tcc src/a.c\n")];
        assert!(check("", &made).unwrap().starts_with("Run `configure` again"));
    }
}
