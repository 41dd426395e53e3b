//! The commands that set variables.

use std::path::Path;

use glob::{MatchOptions, Pattern};
use looplens_source::without_dots;

use super::super::cache::is_false;
use super::Site;
use super::condition::constant;
use super::control::Run;
use super::scope::Kind;
use super::value::{MAYBE, doubted, is_sure, items, path_in, plain};
use crate::systems::configuring::is_about_openmp;

/// The names of the other commands that write to a variable start with one of these.
const WRITERS: [&str; 9] =
    ["string", "list", "file", "math", "get_", "find_", "try_", "execute_process", "cmake_path"];

impl Run<'_> {
    /// False if the command is of another kind.
    pub fn text_command(&mut self, site: &Site, arguments: &[String]) -> bool {
        let words = Vec::from_iter(arguments.iter().map(String::as_str));
        let name = site.command().name.as_str();
        match (name, &words[..]) {
            ("set" | "unset", [variable, values @ ..]) => self.set(site, variable, values),
            ("option" | "cmake_dependent_option", [variable, rest @ ..]) => {
                let default = rest.get(1).unwrap_or(&"OFF");
                let is_tied = rest.len() > 2 && !is_false(default);
                let value = if is_tied { doubted(default) } else { default.to_string() };
                self.option(site, variable, &value, 2);
            }
            ("list", [action, variable, values @ ..]) if self.list(action, variable, values) => {}
            ("string", ["APPEND", variable, values @ ..]) => {
                let old = self.scope.variable(variable).unwrap_or_default();
                self.scope.assign(variable, &format!("{old}{}", values.concat()));
            }
            ("string", ["REPLACE", old, new, variable, values @ ..]) if !old.is_empty() => {
                let values = values.concat();
                let is_small = values.matches(old).count() * new.len() < 1 << 16;
                let value = if is_small { values.replace(old, new) } else { self.unknown() };
                self.scope.assign(variable, &value);
            }
            ("string", ["TOLOWER", value, name]) => self.scope.assign(name, &value.to_lowercase()),
            ("string", ["TOUPPER", value, name]) => self.scope.assign(name, &value.to_uppercase()),
            ("string", ["STRIP", value, variable]) => self.scope.assign(variable, value.trim()),
            ("string", ["REGEX", "REPLACE", _, _, variable, ..])
            | ("string", ["REGEX", _, _, variable, ..] | ["CONCAT" | "JOIN", variable, ..])
            | ("file", ["STRINGS" | "READ", _, variable, ..] | ["RELATIVE_PATH", variable, ..])
            | ("string" | "list", [.., variable])
            | ("get_target_property" | "get_property" | "math", [variable, ..]) => {
                self.forget(variable)
            }
            ("file", [action @ ("GLOB" | "GLOB_RECURSE"), variable, patterns @ ..]) => {
                let found = self.glob(patterns, *action == "GLOB_RECURSE");
                self.scope.assign(variable, &found);
            }
            ("aux_source_directory", [folder, variable]) => {
                let found = self.glob(&[&format!("{folder}/*")], false);
                self.scope.append(Kind::Variable, variable, &found);
            }
            ("get_filename_component", [variable, path, part, ..]) => {
                let value = self.part_of_path(path, part).unwrap_or_else(|| self.unknown());
                self.scope.assign(variable, &value);
            }
            ("cmake_parse_arguments", ["PARSE_ARGV", skipped, prefix, keywords @ ..]) => {
                let all = self.scope.variable("ARGV").unwrap_or_default().to_owned();
                let values = Vec::from_iter(items(&all).skip(skipped.parse().unwrap_or(0)));
                self.parse_arguments(prefix, keywords, &values);
            }
            ("cmake_parse_arguments", [prefix, flags, single, lists, values @ ..]) => {
                self.parse_arguments(prefix, &[flags, single, lists], values);
            }
            ("find_package", ["OpenMP", ..]) | ("include", _) => self.find_openmp(),
            (_, [.., "-fopenmp", variable]) if name.ends_with("compiler_flag") => {
                self.scope.set(Kind::Cache, variable, "1");
            }
            ("configure_file", [template, ..]) => self.configure_file(template),
            _ if name.starts_with("check_") || WRITERS.iter().any(|it| name.starts_with(it)) => {
                let after_keyword = words.windows(2).filter(|it| it[0].ends_with("_VARIABLE"));
                after_keyword.for_each(|pair| self.forget(pair[1]));
            }
            _ => return false,
        }
        true
    }

    fn forget(&mut self, variable: &str) {
        let value = self.unknown();
        self.scope.assign(variable, &value);
    }

    fn set(&mut self, site: &Site, variable: &str, values: &[&str]) {
        match (values, values.iter().position(|word| *word == "CACHE")) {
            ([values @ .., "PARENT_SCOPE"], _) => {
                self.scope.set(Kind::ForParent, variable, &values.join(";"));
            }
            (_, Some(end)) if values.contains(&"FORCE") || values.contains(&"INTERNAL") => {
                self.scope.set(Kind::Cache, variable, &values[..end].join(";"));
            }
            (_, Some(end)) => self.option(site, variable, &values[..end].join(";"), 1),
            _ => {
                self.note_switch(site, 1);
                self.scope.assign(variable, &values.join(";"));
            }
        }
    }

    /// A variable that the user may set. `argument` is the number of the one that gives its default.
    fn option(&mut self, site: &Site, variable: &str, default: &str, argument: usize) {
        let is_switch = self.note_switch(site, argument);
        if self.scope.get(Kind::Cache, variable).is_none() {
            let mut given = self.reading.given.iter().filter(|it| it.name == variable);
            let truth = constant(default);
            let is_changed = given
                .any(|it| it.value != default && (truth.is_none() || constant(&it.value) != truth));
            let is_open = is_changed || self.reading.is_open && !is_switch && truth.is_some();
            let value =
                if is_open { format!("{MAYBE}{}", doubted(default)) } else { default.into() };
            self.scope.set(Kind::Cache, variable, &value);
        }
    }

    fn note_switch(&mut self, site: &Site, argument: usize) -> bool {
        let command = site.command();
        let help = command.word(if argument == 1 { 4 } else { 1 });
        let is_switch = constant(command.word(argument)).is_some()
            && (is_about_openmp(command.word(0)) || is_about_openmp(help))
            && (argument == 2
                || command.arguments.len() > 1 && !command.word(0).ends_with("FOUND"));
        if is_switch && !self.outline.switches.iter().any(|(known, _)| known == site) {
            self.outline.switches.push((site.clone(), argument));
        }
        is_switch
    }

    /// False if the action writes to another variable.
    fn list(&mut self, action: &str, variable: &str, values: &[&str]) -> bool {
        let old = self.scope.variable(variable).unwrap_or_default().to_owned();
        match action {
            "APPEND" | "PREPEND" => self.scope.append(Kind::Variable, variable, &values.join(";")),
            "INSERT" => return self.list("APPEND", variable, values.get(1..).unwrap_or_default()),
            "REMOVE_ITEM" => {
                let kept = items(&old).filter(|item| !values.contains(&&*plain(item)));
                self.scope.assign(variable, &Vec::from_iter(kept).join(";"));
            }
            "TRANSFORM" => {
                let ["PREPEND", prefix] = values else {
                    self.forget(if values.contains(&"OUTPUT_VARIABLE") {
                        values[values.len() - 1]
                    } else {
                        variable
                    });
                    return true;
                };
                let longer = items(&old).map(|item| format!("{prefix}{item}"));
                self.scope.assign(variable, &Vec::from_iter(longer).join(";"));
            }
            "FILTER" | "REMOVE_AT" | "POP_BACK" | "POP_FRONT" => {
                self.scope.assign(variable, &doubted(&old))
            }
            "SORT" | "REVERSE" | "REMOVE_DUPLICATES" => {}
            _ => return false,
        }
        true
    }

    /// The units that match, and for each pattern one made-up file that stands for all others.
    fn glob(&mut self, mut patterns: &[&str], is_recursive: bool) -> String {
        let (mut base, mut found) = (None, Vec::new());
        while let [word, rest @ ..] = patterns {
            patterns = rest;
            match (*word, rest) {
                ("RELATIVE", [folder, rest @ ..]) => {
                    (base, patterns) = (Some(path_in(&self.folder, folder)), rest);
                }
                ("LIST_DIRECTORIES", [_, rest @ ..]) => patterns = rest,
                ("CONFIGURE_DEPENDS" | "FOLLOW_SYMLINKS", _) => {}
                (pattern, _) if !is_sure(pattern) => found.push(self.unknown()),
                (pattern, _) => {
                    let whole = path_in(&self.folder, pattern);
                    let units = self.reading.units.iter().flat_map(|unit| unit.ancestors());
                    let matching =
                        units.filter(|it| matches(&whole, &self.folder, it, is_recursive));
                    let inside = matching.map(|it| {
                        base.iter().find_map(|base| it.strip_prefix(base).ok()).unwrap_or(it)
                    });
                    found.extend(inside.map(|path| path.display().to_string()));
                    let name = whole.file_name().unwrap_or_default().to_string_lossy();
                    found.push(format!("{MAYBE}*{}{name}", self.new_number()));
                }
            }
        }
        found.join(";")
    }

    fn part_of_path(&self, path: &str, part: &str) -> Option<String> {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        Some(match part {
            "NAME" => name.to_owned(),
            "NAME_WE" => name.split('.').next()?.to_owned(),
            "NAME_WLE" => name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_owned(),
            "DIRECTORY" | "PATH" => folder.to_owned(),
            "ABSOLUTE" | "REALPATH" => without_dots(&self.folder.join(path)).display().to_string(),
            _ => return None,
        })
    }

    /// `keywords` are three lists: those with no value, with one, and with many.
    fn parse_arguments(&mut self, prefix: &str, keywords: &[&str], values: &[&str]) {
        let name = |keyword: &str| format!("{prefix}_{keyword}");
        let rest = "UNPARSED_ARGUMENTS";
        for keyword in keywords.iter().flat_map(|list| items(list)).chain([rest]) {
            self.scope.assign(&name(keyword), "");
        }
        let (mut current, mut takes_one) = (rest, false);
        for value in values.iter().flat_map(|list| items(list)) {
            match keywords.iter().position(|list| items(list).any(|it| it == value)) {
                Some(0) => {
                    self.scope.assign(&name(value), "TRUE");
                    current = rest;
                }
                Some(kind) => (current, takes_one) = (value, kind == 1),
                None => {
                    self.scope.append(Kind::Variable, &name(current), value);
                    current = if takes_one { rest } else { current };
                }
            }
        }
    }

    fn find_openmp(&mut self) {
        self.outline.has_own_finder |= self.module("FindOpenMP").is_some();
        for language in self.outline.languages.iter().map(|it| &it.name) {
            for (part, value) in [("FOUND", "TRUE"), ("FLAGS", "-fopenmp"), ("LIBRARIES", "-lgomp")]
            {
                self.scope.assign(&format!("OpenMP_{language}_{part}"), value);
            }
        }
        for name in ["OpenMP_FOUND", "OPENMP_FOUND"] {
            self.scope.assign(name, "TRUE");
        }
    }

    fn configure_file(&mut self, template: &str) {
        let path = path_in(&self.folder, template);
        let source = path.starts_with(self.reading.root).then(|| self.reading.files.read(&path));
        let Some(Ok(source)) = source else { return };
        for line in String::from_utf8_lossy(source.bytes()).lines() {
            let words = line.trim_start().strip_prefix('#').unwrap_or_default().split_whitespace();
            if let [directive, name, rest @ ..] = &Vec::from_iter(words)[..] {
                let is_on = self.scope.variable(name).is_some_and(|value| !is_false(value));
                let used = rest.iter().flat_map(|it| it.split(['@', '{', '}']));
                let values = String::from_iter(used.filter_map(|it| self.scope.variable(it)));
                let is_defined =
                    *directive == "define" || directive.starts_with("cmakedefine") && is_on;
                self.outline
                    .configured_macros
                    .extend(is_defined.then(|| format!("{name}={values}")));
            }
        }
    }
}

/// `folder` is a part of the pattern's start that has no wildcards, whatever its name.
fn matches(pattern: &Path, folder: &Path, file: &Path, is_recursive: bool) -> bool {
    let Some(base) = folder.ancestors().find(|it| pattern.starts_with(it)) else { return false };
    let (Ok(pattern), Ok(file)) = (pattern.strip_prefix(base), file.strip_prefix(base)) else {
        return false;
    };
    let name = pattern.file_name().unwrap_or_default().to_string_lossy().replace("**", "*");
    let folders = pattern.with_file_name("").to_string_lossy().replace("**", "*");
    let pattern = Path::new(&folders).join(if is_recursive { format!("**/{name}") } else { name });
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    Pattern::new(&pattern.to_string_lossy()).is_ok_and(|it| it.matches_path_with(file, options))
}
