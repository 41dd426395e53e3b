//! A makefile's rules, and the choice of the one that makes a target.

use std::collections::{BTreeSet, HashMap};

use looplens_source::{Language, is_translation_unit};

use super::variables::Scope;
use super::world::Site;
use crate::systems::make::syntax::{Assignment, split_at, stem, words};

/// Is given a variable's name, and whether a goal only adds to it.
pub type IsWanted = fn(&str, bool) -> bool;

/// How many pattern rules may lead from a source to a target.
const LONGEST_CHAIN: usize = 2;

#[derive(Clone)]
pub struct RecipeLine {
    pub text: String,
    /// None if the line is make's own, or comes from `eval`.
    pub site: Option<Site>,
    pub is_built_in: bool,
}

#[derive(Clone, Default)]
pub struct Rule {
    pub needs: Vec<String>,
    /// Those after a `|`.
    pub order: Vec<String>,
    pub stem: String,
    pub recipe: Vec<RecipeLine>,
}

#[derive(Default)]
pub struct Rules {
    /// The targets that are named, in their order.
    pub targets: Vec<String>,
    pub phony: BTreeSet<String>,
    /// Each with the pattern of the targets that it is for.
    pub own_variables: Vec<(String, Assignment)>,
    named: HashMap<String, Rule>,
    patterns: Vec<(String, Rule)>,
    built_in: Vec<(String, Rule)>,
    search_paths: Vec<(String, String)>,
    /// The rule that is being read: each target with its part, and whether its recipe adds to others.
    open: (Vec<(String, Rule)>, bool),
}

fn names(text: &str) -> Vec<String> {
    words(text).iter().map(|it| it.trim_start_matches("./").to_owned()).collect()
}

impl Rules {
    pub fn start_rule(&mut self, targets: &str, needs: &str, is_double: bool) {
        self.end_rule();
        let (pattern, needs) =
            split_at(needs, b':').map_or((None, needs), |(it, rest)| (names(it).pop(), rest));
        let (needs, order) = split_at(needs, b'|').unwrap_or((needs, ""));
        let rule = Rule { needs: names(needs), order: names(order), ..Rule::default() };
        if targets.trim() == ".PHONY" {
            self.phony.extend(rule.needs.clone());
        }
        let part = |target: String| match (&pattern, as_patterns(&target)) {
            (Some(pattern), _) => {
                let stem = stem(pattern, &target).unwrap_or_default().to_owned();
                (target, rule.with_stem("", &stem))
            }
            (None, Some((to, from))) => (to, Rule { needs: vec![from], ..Rule::default() }),
            (None, None) => (target, rule.clone()),
        };
        self.open = (names(targets).into_iter().map(part).collect(), is_double);
    }

    pub fn add_recipe_line(&mut self, line: RecipeLine) {
        self.open.0.iter_mut().for_each(|(_, rule)| rule.recipe.push(line.clone()));
    }

    pub fn end_rule(&mut self) {
        let (parts, is_double) = std::mem::take(&mut self.open);
        for (target, rule) in parts {
            if target.contains('%') {
                if !rule.recipe.is_empty() {
                    self.patterns
                        .retain(|(known, it)| (known, &it.needs) != (&target, &rule.needs));
                    self.patterns.push((target, rule));
                }
                continue;
            }
            if !self.named.contains_key(&target)
                && (!target.starts_with('.') || target.contains('/'))
            {
                self.targets.push(target.clone());
            }
            let known = self.named.entry(target).or_default();
            if rule.recipe.is_empty() || is_double {
                known.needs.extend(rule.needs);
                known.recipe.extend(rule.recipe);
            } else {
                known.needs.splice(..0, rule.needs);
                (known.recipe, known.stem) = (rule.recipe, rule.stem);
            }
            known.order.extend(rule.order);
        }
    }

    /// The rules so far come after all others.
    pub fn end_built_in(&mut self) {
        self.end_rule();
        self.built_in = std::mem::take(&mut self.patterns);
    }

    pub fn add_own_variable(&mut self, targets: &str, assignment: Assignment) {
        self.own_variables.extend(names(targets).into_iter().map(|it| (it, assignment.clone())));
    }

    /// For the words after `vpath`.
    pub fn add_search_path(&mut self, words: &[String]) {
        let folders = words.iter().skip(1).flat_map(|it| it.split(':'));
        self.search_paths.extend(folders.map(|folder| (words[0].clone(), folder.to_owned())));
    }

    /// It stands for other targets, or for a chore, and is no file.
    pub fn is_alias(&self, target: &str) -> bool {
        let is_its = |(name, _): &(String, _)| name == target;
        let has_recipe = self.named.get(target).is_some_and(|it| !it.recipe.is_empty());
        self.phony.contains(target) || !has_recipe && self.own_variables.iter().any(is_its)
    }

    /// The goals that give such a variable a new value, for themselves or for a make that they start.
    pub fn goals_that_set(&self, is_wanted: IsWanted) -> Vec<&str> {
        let passes_one = |line: &RecipeLine| {
            let mut names = line.text.split_whitespace().filter_map(|it| it.split_once('='));
            line.text.contains("MAKE") && names.any(|(name, _)| is_wanted(name, false))
        };
        let sets_one = |goal: &&String| {
            let mut own = self.own_variables.iter().filter(|(target, _)| target == *goal);
            own.any(|(_, it)| is_wanted(&it.name, it.operator == "+"))
                || self.named[*goal].recipe.iter().any(passes_one)
        };
        let goals = self.targets.iter().filter(|it| !it.contains('.'));
        goals.filter(sets_one).map(String::as_str).collect()
    }

    /// Its needs are spelled as the recipe gets them.
    pub fn rule_for(&self, target: &str, scope: &mut Scope) -> Rule {
        let mut rule =
            self.named.get(target).cloned().unwrap_or_default().expanded_again(target, scope);
        if rule.recipe.is_empty()
            && !self.phony.contains(target)
            && let Some(found) = self.by_pattern(target, &rule.needs, LONGEST_CHAIN, scope)
        {
            let (needs, order) =
                ([found.needs, rule.needs].concat(), [found.order, rule.order].concat());
            rule = Rule { needs, order, ..found };
        }
        let needs =
            std::mem::take(&mut rule.needs).into_iter().flat_map(|need| match need.contains('*') {
                true => scope.world.glob(scope.folder, &need),
                false if Language::of(need.as_ref()).is_some() => {
                    vec![self.locate(&need, scope).unwrap_or(need)]
                }
                false => vec![need],
            });
        Rule { needs: needs.collect(), ..rule }
    }

    fn by_pattern(
        &self,
        target: &str,
        named: &[String],
        chain: usize,
        scope: &mut Scope,
    ) -> Option<Rule> {
        if chain == 0 || Language::of(target.as_ref()).is_some() {
            return None;
        }
        let (folder, name) = target.split_at(target.rfind('/').map_or(0, |at| at + 1));
        let mut fitting = Vec::new();
        for (pattern, rule) in self.patterns.iter().chain(&self.built_in) {
            let (folder, name) = if pattern.contains('/') { ("", target) } else { (folder, name) };
            let is_too_wide = pattern == "%" && (chain < LONGEST_CHAIN || name.ends_with(".o"));
            if let Some(stem) = stem(pattern, name).filter(|it| !it.is_empty() && !is_too_wide) {
                fitting.push(rule.with_stem(folder, stem).expanded_again(target, scope));
            }
        }
        scope.world.spend(8 * self.patterns.len() + 64 * fitting.len());
        fitting.sort_by_key(|rule| rule.stem.len());
        let mut can_be_had = |need: &String, chain| {
            named.contains(need)
                || self.named.contains_key(need)
                || self.locate(need, scope).is_some()
                || self.by_pattern(need, &[], chain, scope).is_some()
        };
        let first =
            |chain| fitting.iter().find(|it| it.needs.iter().all(|need| can_be_had(need, chain)));
        [0, chain - 1].into_iter().find_map(first).cloned()
    }

    /// The file itself, or else the one that `vpath` or `VPATH` leads to.
    fn locate(&self, name: &str, scope: &mut Scope) -> Option<String> {
        let general = scope.value_of("VPATH");
        let special = self.search_paths.iter().filter(|(pattern, _)| stem(pattern, name).is_some());
        let folders = special.map(|(_, it)| it.as_str()).chain(general.split([':', ' ']));
        let others = folders
            .filter(|it| !it.is_empty())
            .map(|it| format!("{}/{name}", it.trim_end_matches('/')));
        [name.to_owned()]
            .into_iter()
            .chain(others)
            .find(|it| scope.world.tree.exists(&scope.folder.join(it)))
    }
}

impl Rule {
    fn with_stem(&self, folder: &str, stem: &str) -> Self {
        let fill = |it: &String| match it.contains('%') {
            true => format!("{folder}{}", it.replacen('%', stem, 1)),
            false => it.clone(),
        };
        let [needs, order] = [&self.needs, &self.order].map(|it| it.iter().map(fill).collect());
        Self { needs, order, stem: format!("{folder}{stem}"), recipe: self.recipe.clone() }
    }

    /// As `.SECONDEXPANSION` asks, without which no need would hold a `$`.
    fn expanded_again(mut self, target: &str, scope: &mut Scope) -> Self {
        if self.needs.iter().any(|it| it.contains('$')) {
            scope.bind("@", target);
            scope.bind("*", &self.stem);
            self.needs = names(&scope.expand(&self.needs.join(" ")));
        }
        self
    }
}

/// `%.o` and `%.c` for the suffix rule `.c.o`.
fn as_patterns(target: &str) -> Option<(String, String)> {
    let rest = target.strip_prefix('.').filter(|it| !it.contains('/'))?;
    let (from, to) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
    let is_known = from == "o" || is_translation_unit(format!("a.{from}").as_ref());
    is_known.then(|| (format!("%{to}"), format!("%.{from}")))
}
