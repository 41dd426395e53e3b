//! Writes the lines that give targets or a folder OpenMP.

use std::collections::BTreeSet;
use std::path::Path;

use super::super::outline::Site;
use crate::change::{BuildChange, lines_after};

const FIND_PACKAGE: &str = "find_package(OpenMP REQUIRED)";

/// How the lines name OpenMP.
#[derive(Clone, Copy, Default)]
pub struct Form {
    /// By its flags, and not by the target that `find_package` makes.
    pub uses_flags: bool,
    /// The flags must be kept from the compilers of other languages than C and C++.
    pub has_other_languages: bool,
    pub hides_macro: bool,
}

/// What one target lacks, or all of a folder's. The lines go after its site.
pub struct Need {
    pub site: Site,
    /// As it is to be written. It is empty for a folder.
    pub target: String,
    /// Whether its calls of `target_link_libraries` have a keyword, if that is sure.
    pub has_keyword: Option<bool>,
    /// It has no link of its own, and must pass OpenMP on to those that link it.
    pub is_archive: bool,
    pub has_found_openmp: bool,
    /// Those in which all of its sources must be compiled with OpenMP.
    pub languages: BTreeSet<&'static str>,
    /// Single sources that must, as they are to be written, each with its language.
    pub sources: BTreeSet<(String, &'static str)>,
    /// The language whose library it must link.
    pub link: Option<&'static str>,
    pub form: Form,
}

impl Need {
    pub fn new(site: &Site, target: String, form: Form) -> Self {
        Self {
            site: site.clone(),
            target,
            has_keyword: None,
            is_archive: false,
            has_found_openmp: false,
            languages: BTreeSet::new(),
            sources: BTreeSet::new(),
            link: None,
            form,
        }
    }

    /// One site can make several targets, which then all get what any of them lacks.
    pub fn add_to(mut self, needs: &mut Vec<Self>) {
        match needs.iter_mut().find(|it| it.site == self.site && it.target == self.target) {
            Some(known) => {
                known.has_keyword = known.has_keyword.filter(|it| Some(*it) == self.has_keyword);
                known.is_archive |= self.is_archive;
                known.has_found_openmp &= self.has_found_openmp;
                known.languages.append(&mut self.languages);
                known.sources.append(&mut self.sources);
                known.link = known.link.or(self.link);
                known.form.uses_flags |= self.form.uses_flags;
            }
            None => needs.push(self),
        }
    }

    fn lines(&self) -> Vec<String> {
        let (target, mut lines) = (&self.target, Vec::new());
        if !self.form.uses_flags {
            let languages = BTreeSet::from_iter(self.languages.iter().copied().chain(self.link));
            let libraries = languages.iter().map(|language| format!("OpenMP::OpenMP_{language}"));
            return self.link_lines(&Vec::from_iter(libraries));
        }
        for (source, language) in &self.sources {
            let options = self.options(language).join(" ");
            lines.push(format!(
                "set_property(SOURCE {source} APPEND PROPERTY COMPILE_OPTIONS {options})"
            ));
        }
        let options = self.languages.iter().flat_map(|language| {
            let is_guarded = self.form.has_other_languages || self.languages.len() > 1;
            let guarded = move |it| format!("$<$<COMPILE_LANGUAGE:{language}>:{it}>");
            self.options(language)
                .into_iter()
                .map(move |it| if is_guarded { guarded(it) } else { it })
        });
        let options = Vec::from_iter(options).join(" ");
        match (target.is_empty(), options.is_empty()) {
            (_, true) => {}
            (true, _) => lines.push(format!("add_compile_options({options})")),
            (false, _) => lines.push(format!("target_compile_options({target} PRIVATE {options})")),
        }
        lines.extend(self.link.iter().flat_map(|language| self.link_lines(&[flags(language)])));
        lines
    }

    fn options(&self, language: &str) -> Vec<String> {
        [flags(language)]
            .into_iter()
            .chain(self.form.hides_macro.then(|| "-U_OPENMP".into()))
            .collect()
    }

    /// CMake rejects a mix of calls with and without a keyword. The properties take either.
    fn link_lines(&self, libraries: &[String]) -> Vec<String> {
        let (target, list) = (&self.target, libraries.join(" "));
        let append = |name: &str, list: &str| {
            format!("set_property(TARGET {target} APPEND PROPERTY {name} {list})")
        };
        match self.has_keyword {
            _ if target.is_empty() => vec![format!("link_libraries({list})")],
            Some(true) => vec![format!("target_link_libraries({target} PRIVATE {list})")],
            Some(false) => vec![format!("target_link_libraries({target} {list})")],
            None => {
                let for_links =
                    Vec::from_iter(libraries.iter().map(|it| format!("$<LINK_ONLY:{it}>")));
                let passed_on = append("INTERFACE_LINK_LIBRARIES", &for_links.join(" "));
                [append("LINK_LIBRARIES", &list)]
                    .into_iter()
                    .chain(self.is_archive.then_some(passed_on))
                    .collect()
            }
        }
    }
}

fn flags(language: &str) -> String {
    format!("${{OpenMP_{language}_FLAGS}}")
}

/// A path as an argument, which may start with a variable.
pub fn argument(start: &str, path: &Path) -> String {
    let text = path.to_string_lossy();
    match text.chars().all(|sign| sign.is_alphanumeric() || "/._-+".contains(sign)) {
        true => format!("{start}{text}"),
        false => {
            let escaped = text.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$");
            format!("\"{start}{escaped}\"")
        }
    }
}

pub fn change(needs: &[Need]) -> BuildChange {
    let mut change = BuildChange::default();
    for need in needs {
        let (file, mut command) = (&need.site.file, need.site.command());
        let next = file.commands.get(need.site.number + 1);
        let finder = next.filter(|it| it.name == "find_package" && it.word(0) == "OpenMP");
        let mut lines = need.lines();
        if finder.is_none() && !need.has_found_openmp {
            lines.insert(0, FIND_PACKAGE.to_owned());
        }
        command = finder.unwrap_or(command);
        let name = &file.source.slice(command.span)[..command.name.len().min(2)];
        if name.iter().all(u8::is_ascii_uppercase) {
            lines.iter_mut().for_each(|line| {
                let end = line.find('(').unwrap_or(0);
                line[..end].make_ascii_uppercase();
            });
        }
        change.edit(&file.source, lines_after(&file.source, command.span, &lines));
    }
    change
}
