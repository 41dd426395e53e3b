//! Decides which targets an edit gives OpenMP: those that the text shows, those that the build has
//! named, or all.

use std::path::Path;
use std::rc::Rc;

use looplens_source::SourceFile;

use super::super::outline::{Enabled, ListFile, Outline, Site, Target, TargetKind, UNKNOWN};
use super::lines::{Form, Need, argument};
use crate::change::OpenMpRequest;
use crate::record::{self, BuildRecord};

/// The first version of CMake whose `find_package(OpenMP)` makes targets.
const HAS_TARGETS: (u32, u32) = (3, 9);
/// The first in which an object library can link.
const OBJECTS_LINK: (u32, u32) = (3, 12);

pub struct Planner<'a> {
    pub request: &'a OpenMpRequest<'a>,
    /// With the defaults of all options, on this machine.
    pub usual: &'a Outline,
    /// With any options, anywhere.
    pub open: &'a Outline,
    /// The build has shown that the text's OpenMP is not what it seems.
    pub distrusts_text: bool,
    /// A link may refuse `OpenMP::OpenMP_C`, which names a shared library.
    pub is_static: bool,
}

impl Planner<'_> {
    /// The form for a program, which nothing else links.
    fn form(&self) -> Form {
        let OpenMpRequest { hides_macro, is_for_units_only, .. } = *self.request;
        let is_old = self.open.has_own_finder || self.is_older_than(HAS_TARGETS);
        Form {
            uses_flags: hides_macro || is_for_units_only || is_old || self.is_static,
            has_other_languages: self
                .open
                .languages
                .iter()
                .any(|it| it.name != "C" && it.name != "CXX"),
            hides_macro,
        }
    }

    /// Another project that links an exported library would not know the target `OpenMP::OpenMP_C`.
    fn form_for_library(&self) -> Form {
        Form { uses_flags: self.form().uses_flags || self.open.exports, ..self.form() }
    }

    fn is_older_than(&self, version: (u32, u32)) -> bool {
        self.open.oldest_cmake.is_some_and(|oldest| oldest < version)
    }

    /// `None` if the text does not show every target that must change.
    pub fn by_text(&self) -> Option<Vec<Need>> {
        let mut needs = Vec::new();
        for unit in self.request.units {
            let usual = Vec::from_iter(self.usual.compilers_of(unit));
            let is_usual = |it: &&Target| usual.iter().any(|known| known.site == it.site);
            let others = self.open.compilers_of(unit).filter(|it| !is_usual(it));
            if !self.open.places(unit) || !usual.is_empty() && !self.usual.places(unit) {
                return None;
            }
            let usual = usual.iter().map(|target| (self.usual, *target));
            for (outline, target) in usual.chain(others.map(|target| (self.open, target))) {
                self.add_target(outline, target, unit, &mut needs)?;
            }
        }
        (!needs.is_empty()).then_some(needs)
    }

    fn add_target(
        &self,
        outline: &Outline,
        target: &Target,
        unit: &Path,
        needs: &mut Vec<Need>,
    ) -> Option<()> {
        let language = outline.language_of(unit);
        let is_compiled =
            !self.distrusts_text && outline.compiles_with_openmp(target, language, unit);
        let is_linked = !self.distrusts_text && outline.links_with_openmp(target);
        if is_compiled && is_linked {
            return Some(());
        }
        let mut need = self.need_of(target)?;
        if !is_compiled && self.request.is_for_units_only {
            // A precompiled header is of no use to a file with other flags, and Clang refuses it.
            target.property("PRECOMPILE_HEADERS").is_empty().then_some(())?;
            need.sources.insert((source_argument(target, unit)?, language));
        } else if !is_compiled {
            need.languages.insert(language);
        }
        let is_object = target.kind == TargetKind::Object;
        let is_only_compiled = is_object
            && !self.open.named(&target.name).any(|it| self.open.linkers_of(it).next().is_some());
        need.form.uses_flags |= is_only_compiled && self.is_older_than(OBJECTS_LINK);
        need.link = (!is_linked && !is_only_compiled).then_some(language);
        if !need.languages.is_empty() || !need.sources.is_empty() || need.link.is_some() {
            need.add_to(needs);
        }
        // The flag puts the library at the end of the link, where an archive's file needs it.
        for user in self.open.users_by_file(target) {
            if self.distrusts_text || !self.open.links_with_openmp(user) {
                let mut need = Need { link: Some(language), ..self.need_of(user)? };
                need.form.uses_flags = true;
                need.add_to(needs);
            }
        }
        if is_object { self.add_holders(target, language, needs) } else { Some(()) }
    }

    /// `$<TARGET_OBJECTS>` brings no libraries along, so a holder that is missed would not link.
    fn add_holders(
        &self,
        library: &Target,
        language: &'static str,
        needs: &mut Vec<Need>,
    ) -> Option<()> {
        let is_unclear = |target: &Target| {
            let sources = target.property("SOURCES");
            sources.contains("$<TARGET_OBJECTS:") && sources.contains(UNKNOWN)
        };
        let named = self.open.named(&library.name).next().is_some();
        (named && !self.open.is_partial && !self.open.targets.iter().any(is_unclear))
            .then_some(())?;
        for holder in self.open.holders_of_objects(library) {
            let mut usual =
                self.usual.targets.iter().filter(|it| it.site == holder.site).peekable();
            let is_linked = match usual.peek() {
                Some(_) => usual.all(|it| self.usual.links_with_openmp(it)),
                None => self.open.links_with_openmp(holder),
            };
            (holder.kind != TargetKind::Object).then_some(())?;
            if self.distrusts_text || !is_linked {
                Need { link: Some(language), ..self.need_of(holder)? }.add_to(needs);
            }
        }
        Some(())
    }

    /// The lines will run for every target that the same command makes, under any options.
    fn need_of(&self, target: &Target) -> Option<Need> {
        let all = self.open.targets.iter().chain(&self.usual.targets);
        let made = Vec::from_iter(all.filter(|it| it.site == target.site));
        let can_link =
            |it: &&Target| !matches!(it.kind, TargetKind::Interface | TargetKind::Unseen);
        (target.is_named_at_site && made.iter().all(can_link)).then_some(())?;
        let name = target.site.file.source.text(target.site.command().arguments.first()?.span);
        let is_program = made.iter().all(|it| it.kind == TargetKind::Program);
        let form = if is_program { self.form() } else { self.form_for_library() };
        let may_have_unseen_link = self.open.is_partial || self.open.has_stray_link;
        let signature = |target: &&Target| match Vec::from_iter(&target.signatures)[..] {
            [] => (!may_have_unseen_link && !target.is_used_unseen).then_some(true),
            [only] => Some(*only),
            _ => None,
        };
        let mut signatures =
            made.iter().filter(|it| self.is_open(it) || !it.signatures.is_empty()).map(signature);
        let first = signatures.next().flatten();
        Some(Need {
            has_keyword: first.filter(|_| signatures.all(|other| other == first)),
            is_archive: made
                .iter()
                .any(|it| matches!(it.kind, TargetKind::Static | TargetKind::Object)),
            has_found_openmp: !self.distrusts_text
                && !self.has_switch()
                && made.iter().all(|it| it.has_found_openmp),
            ..Need::new(&target.site, name.into_owned(), form)
        })
    }

    fn is_open(&self, target: &Target) -> bool {
        self.open.targets.iter().any(|it| std::ptr::eq(it, target))
    }

    /// The user may turn off what the text has found OpenMP under.
    fn has_switch(&self) -> bool {
        !self.open.switches.is_empty()
    }

    /// By the names that the build has given, after the commands that it has pointed to.
    pub fn by_record(&self, record: &BuildRecord) -> Option<Vec<Need>> {
        let (mut needs, form) = (Vec::new(), Form { uses_flags: true, ..self.form() });
        let need_of = |target: &record::Target| {
            let (path, line) = target.defined_in.as_ref()?;
            let source = self.request.file.files.read(path).ok()?;
            let is_there = |source: &SourceFile, start| Some(source.position(start).line) == *line;
            let file = ListFile::new(path.starts_with(self.request.file.root).then_some(source)?);
            let number =
                file.commands.iter().position(|it| is_there(&file.source, it.span.start))?;
            Some(Need::new(&Site { file, number }, argument("", target.name.as_ref()), form))
        };
        for unit in self.request.units {
            let language = self.usual.language_of(unit);
            for (number, step) in record.compiles_of(unit) {
                let mut need = need_of(step.target.as_ref()?)?;
                if self.request.is_for_units_only {
                    step.words.iter().all(|word| !word.contains("cmake_pch")).then_some(())?;
                    let path = relative(unit, need.site.file.source.path().parent()?);
                    need.sources.insert((argument("", &path), language));
                } else {
                    need.languages.insert(language);
                }
                need.add_to(&mut needs);
                for link in record.links_of(number).filter(|link| !link.has_openmp()) {
                    Need { link: Some(language), ..need_of(&link.target)? }.add_to(&mut needs);
                }
            }
        }
        (!needs.is_empty()).then_some(needs)
    }

    /// For all targets that are made once the languages are enabled.
    pub fn for_all(&self, languages: &[&'static str], uses_flags: bool) -> Option<Vec<Need>> {
        let (mut needs, mut form) = (Vec::new(), self.form_for_library());
        let mut compilers = self.request.units.iter().flat_map(|it| self.open.compilers_of(it));
        form.uses_flags |=
            uses_flags || compilers.any(|it| !self.open.users_by_file(it).is_empty());
        for language in languages {
            let is_above = |site: &Site| {
                let folder = site.file.source.path().parent();
                folder.is_some_and(|folder| self.request.file.path.starts_with(folder))
            };
            let all = self.usual.languages.iter().filter(|it| it.name == *language);
            let first = all.clone().min_by_key(|it| !is_above(&it.site))?;
            // Each arm of a condition may have a `project` of its own.
            let in_file = all.filter(|it| Rc::ptr_eq(&it.site.file, &first.site.file));
            for Enabled { site, .. } in in_file.take(if first.is_sure { 1 } else { usize::MAX }) {
                let (languages, link) = ([*language].into(), Some(*language));
                Need { languages, link, ..Need::new(site, String::new(), form) }.add_to(&mut needs);
            }
        }
        (!needs.is_empty() && !self.request.is_for_units_only).then_some(needs)
    }
}

/// The unit's path at the target's site, which may be in a function that several folders call.
fn source_argument(target: &Target, unit: &Path) -> Option<String> {
    let is_in_own_list = target.site.file.source.path() == target.folder.join(super::super::LISTS);
    Some(match is_in_own_list {
        true => argument("", &relative(unit, &target.folder)),
        false => {
            argument("${PROJECT_SOURCE_DIR}/", unit.strip_prefix(&target.project_folder).ok()?)
        }
    })
}

fn relative(path: &Path, folder: &Path) -> std::path::PathBuf {
    let common = crate::files::nearness(path, folder);
    let up = folder.components().skip(common).map(|_| std::path::Component::ParentDir);
    up.chain(path.components().skip(common)).collect()
}
