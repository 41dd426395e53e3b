//! The commands that make targets and set their properties.

use std::collections::{BTreeMap, BTreeSet};

use super::control::Run;
use super::scope::Kind;
use super::value::{Fit, doubted, either, fit, is_sure, items, path_in, plain};
use super::{Enabled, Site, Target, TargetKind};

const SCOPES: [&str; 5] = ["PRIVATE", "PUBLIC", "INTERFACE", "LINK_PRIVATE", "LINK_PUBLIC"];
/// What a folder gives each target that is made after it is set.
const INHERITED: [&str; 3] = ["COMPILE_OPTIONS", "LINK_OPTIONS", "LINK_LIBRARIES"];
/// CMake's own commands that may name a target or a source, and neither compile nor link it.
const HARMLESS: [&str; 17] = [
    "add_custom_command",
    "add_custom_target",
    "add_dependencies",
    "add_test",
    "gtest_discover_tests",
    "include_directories",
    "install",
    "link_directories",
    "message",
    "set_property",
    "set_tests_properties",
    "source_group",
    "target_compile_features",
    "target_include_directories",
    "target_link_directories",
    "write_basic_package_version_file",
    "generate_export_header",
];

impl Run<'_> {
    pub fn target_command(&mut self, site: &Site, arguments: &[String]) {
        let words = Vec::from_iter(arguments.iter().map(String::as_str));
        let name = site.command().name.as_str();
        let mut give = |property: &str| self.scope.append(Kind::Folder, property, &words.join(";"));
        match (name, &words[..]) {
            ("add_compile_options", _) => give("COMPILE_OPTIONS"),
            ("add_link_options", _) => give("LINK_OPTIONS"),
            ("link_libraries", _) => give("LINK_LIBRARIES"),
            ("add_definitions" | "add_compile_definitions", _) => give("DEFINITIONS"),
            ("cmake_minimum_required", [_, version, ..]) => {
                let mut numbers = version.split('.').map_while(|it| it.parse().ok());
                self.outline.oldest_cmake =
                    self.outline.oldest_cmake.or(numbers.next().zip(numbers.next()));
            }
            ("project", [project, rest @ ..]) => self.project(project, rest),
            ("enable_language", languages) => self.enable(languages),
            ("add_executable" | "add_library", [target, rest @ ..]) => {
                self.define(site, target, rest)
            }
            (
                "target_link_libraries"
                | "target_sources"
                | "target_compile_options"
                | "target_link_options"
                | "target_compile_definitions"
                | "target_precompile_headers",
                [target, rest @ ..],
            ) => self.add_to_target(target, &name["target_".len()..].to_uppercase(), rest),
            ("set_target_properties" | "set_source_files_properties", _) => {
                let end = words.iter().position(|it| *it == "PROPERTIES").unwrap_or(words.len());
                for pair in words.get(end + 1..).unwrap_or_default().chunks_exact(2) {
                    let is_source = name != "set_target_properties";
                    self.set_on(is_source, &words[..end], pair[0], pair[1], false);
                }
            }
            ("set_property", [owner @ ("TARGET" | "SOURCE"), rest @ ..]) => {
                let end = rest.iter().position(|it| *it == "PROPERTY").unwrap_or(rest.len());
                if let (owners, [_, property, values @ ..]) = rest.split_at(end) {
                    let appends = owners.iter().any(|it| it.starts_with("APPEND"));
                    self.set_on(*owner == "SOURCE", owners, property, &values.join(";"), appends);
                }
            }
            ("install", _) => self.outline.exports |= words.contains(&"EXPORT"),
            ("export" | "fetchcontent_makeavailable" | "cpmaddpackage", _) => {
                self.outline.exports = true
            }
            _ if HARMLESS.contains(&name) => {}
            _ => self.unknown_command(site, &words),
        }
    }

    fn project(&mut self, name: &str, rest: &[&str]) {
        self.scope.assign("PROJECT_NAME", name);
        if self.scope.variable("CMAKE_PROJECT_NAME").is_none() {
            self.scope.assign("CMAKE_PROJECT_NAME", name);
        }
        for variable in ["PROJECT_SOURCE_DIR", &format!("{name}_SOURCE_DIR")] {
            self.scope.assign(variable, &self.folder.to_string_lossy());
        }
        let names_some = rest.iter().any(|word| is_language(word) || *word == "NONE");
        self.enable(if names_some { rest } else { &["C", "CXX"] });
    }

    fn enable(&mut self, words: &[&str]) {
        let Some(site) = &self.outermost else { return };
        for word in words.iter().filter(|word| is_language(word)) {
            let (name, is_sure) = (plain(word), self.doubts.is_empty());
            self.outline.languages.push(Enabled { name, site: site.clone(), is_sure });
        }
    }

    fn define(&mut self, site: &Site, name: &str, rest: &[&str]) {
        let has = |keyword: &str| rest.iter().take(2).any(|word| *word == keyword);
        let kind = match () {
            _ if has("INTERFACE") || has("IMPORTED") || has("ALIAS") => TargetKind::Interface,
            _ if site.command().name == "add_executable" => TargetKind::Program,
            _ if has("SHARED") || has("MODULE") => TargetKind::Shared,
            _ if has("OBJECT") => TargetKind::Object,
            _ => TargetKind::Static,
        };
        self.add_target(site, name, kind);
        match rest {
            ["ALIAS", original] => self.change(name, "INTERFACE_LINK_LIBRARIES", original, true),
            _ if kind == TargetKind::Interface => {}
            _ => self.change_last("SOURCES", &rest.join(";")),
        }
    }

    fn add_target(&mut self, site: &Site, name: &str, kind: TargetKind) {
        let inherited = |property: &&str| {
            Some((property.to_string(), self.scope.get(Kind::Folder, property)?.into()))
        };
        let mut properties =
            BTreeMap::<String, String>::from_iter(INHERITED.iter().filter_map(inherited));
        if kind == TargetKind::Interface {
            properties.clear();
        }
        let links = properties.get("LINK_LIBRARIES").cloned();
        properties.extend(links.map(|links| ("INTERFACE_LINK_LIBRARIES".into(), links)));
        let project_folder = self.scope.variable("PROJECT_SOURCE_DIR").unwrap_or_default();
        self.outline.targets.push(Target {
            name: plain(name),
            kind,
            site: site.clone(),
            is_named_at_site: self.scope.expand(site.command().word(0)) == name,
            has_found_openmp: self.scope.variable("OpenMP_FOUND").is_some_and(is_sure),
            folder: self.folder.clone(),
            project_folder: project_folder.into(),
            signatures: BTreeSet::new(),
            is_used_unseen: false,
            properties,
            doubts: self.doubts.clone(),
        });
    }

    fn change_last(&mut self, property: &str, value: &str) {
        let target = self.outline.targets.last_mut();
        target.into_iter().for_each(|it| it.change(property, value, true, &self.doubts));
    }

    fn change(&mut self, name: &str, property: &str, value: &str, appends: bool) {
        let name = plain(name);
        let targets = self.outline.targets.iter_mut().filter(|target| target.name == name);
        targets.for_each(|target| target.change(property, value, appends, &self.doubts));
    }

    /// For `target_link_libraries` and its like.
    fn add_to_target(&mut self, name: &str, property: &str, values: &[&str]) {
        let is_link = property == "LINK_LIBRARIES";
        if is_link {
            let (name, has_scope) =
                (plain(name), values.iter().any(|it| SCOPES.contains(&&*plain(it))));
            let targets = self.outline.targets.iter_mut().filter(|target| target.name == name);
            let count = targets.map(|target| target.signatures.insert(has_scope)).count();
            self.outline.has_stray_link |= count == 0;
        }
        let (mut own, mut passed_on, mut scope) = (Vec::new(), Vec::new(), "PUBLIC".to_owned());
        let mut is_for_one_type = false;
        for value in values.iter().flat_map(|list| items(list)) {
            if SCOPES.contains(&&*plain(value)) {
                scope = plain(value);
                continue;
            }
            let is_relative = property == "SOURCES" && is_sure(value) && !value.contains("$<");
            let value = match () {
                _ if is_relative => path_in(&self.folder, value).display().to_string(),
                _ if std::mem::replace(
                    &mut is_for_one_type,
                    ["debug", "optimized"].contains(&value),
                ) =>
                {
                    doubted(value)
                }
                _ => value.to_owned(),
            };
            if !scope.ends_with("PRIVATE") {
                passed_on.push(value.clone());
            } else if is_link {
                passed_on.push(format!("$<LINK_ONLY:{value}>"));
            }
            own.extend((scope != "INTERFACE").then_some(value));
        }
        self.outline.is_partial |=
            property == "SOURCES" && self.outline.named(name).next().is_none();
        self.change(name, property, &own.join(";"), true);
        self.change(name, &format!("INTERFACE_{property}"), &passed_on.join(";"), true);
    }

    /// `owners` are targets, or else source files.
    fn set_on(
        &mut self,
        is_source: bool,
        owners: &[&str],
        property: &str,
        value: &str,
        appends: bool,
    ) {
        let owners = owners.iter().flat_map(|list| items(list));
        if !is_source {
            return owners.for_each(|target| self.change(target, property, value, appends));
        }
        for (file, is_sure) in owners.map(|it| (path_in(&self.folder, it), is_sure(it))) {
            if self.reading.units.contains(&file) {
                let name = format!("{property} {}", file.display());
                let value = if is_sure { value } else { &doubted(value) };
                let targets = self.outline.targets.iter_mut().filter(|it| it.folder == self.folder);
                targets.for_each(|target| target.change(&name, value, appends, &self.doubts));
                self.outline
                    .compiled_as_cpp
                    .extend((property == "LANGUAGE" && value == "CXX").then_some(file));
            }
        }
    }

    /// It comes from a package, and could do anything with the targets and the files that it names.
    fn unknown_command(&mut self, site: &Site, words: &[&str]) {
        let values = Vec::from_iter(words.iter().flat_map(|list| items(list)));
        for target in &mut self.outline.targets {
            target.is_used_unseen |= values.iter().any(|value| plain(value) == target.name);
        }
        let is_unit = |value: &&str| {
            self.reading.units.iter().any(|unit| fit(value, &self.folder, unit) == Fit::Named)
        };
        if values.iter().any(|value| is_unit(value) || value.contains("$<TARGET_OBJECTS:")) {
            self.add_target(site, values[0], TargetKind::Unseen);
            self.change_last("SOURCES", &values.join(";"));
        }
    }

    /// Gives the folder's targets what counts as it is at the folder's end. The top folder gets
    /// one more target, which stands for any that has been missed.
    pub fn end_folder(&mut self, variables: &[&str]) {
        let has_missed = self.outline.is_partial || self.outline.targets.is_empty();
        if let Some(site) =
            self.outermost.clone().filter(|_| has_missed && self.folder == self.reading.project)
        {
            self.add_target(&site, "", TargetKind::Unseen);
        }
        let variables = variables.iter().map(|name| (*name, self.scope.variable(name)));
        let definitions = ("DEFINITIONS", self.scope.get(Kind::Folder, "DEFINITIONS"));
        for (name, value) in variables.chain([definitions]) {
            for target in self.outline.targets.iter_mut().filter(|it| it.folder == self.folder) {
                target.properties.insert(name.to_owned(), value.unwrap_or_default().to_owned());
            }
        }
    }
}

fn is_language(word: &str) -> bool {
    let languages = ["C", "CXX", "CUDA", "HIP", "Fortran", "ISPC", "OBJC", "OBJCXX", "Swift"];
    languages.contains(&&*plain(word)) || plain(word).starts_with("ASM")
}

impl Target {
    /// What is done in the branches that the target is defined in holds wherever it exists.
    fn change(&mut self, property: &str, value: &str, appends: bool, doubts: &[usize]) {
        let is_sure = self.doubts.starts_with(doubts);
        let old = self.properties.entry(property.to_owned()).or_default();
        match (appends, is_sure) {
            (true, true) => old.extend([";", value]),
            (true, false) => old.extend([";", &doubted(value)]),
            (false, true) => *old = value.to_owned(),
            (false, false) => *old = either(old, value),
        }
    }
}
