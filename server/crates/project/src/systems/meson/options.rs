//! A project's own options about OpenMP, with their defaults.

use std::path::Path;
use std::sync::Arc;

use looplens_source::{Edit, SourceFile};

use super::setup::users_option_files;
use super::syntax::{Token, call_of, parse};
use super::{OPTION_FILES, introspection};
use crate::change::BuildChange;
use crate::files::FileReader;
use crate::systems::configuring::is_about_openmp;

pub struct Switch {
    pub name: String,
    /// `None` if a build folder of the user's has another than the default.
    pub value: Option<String>,
    /// Gives it the opposite default.
    pub flip: Option<BuildChange>,
}

pub fn switches(project: &Path, files: &dyn FileReader) -> Vec<Switch> {
    let Some(source) = OPTION_FILES.iter().find_map(|name| files.read(&project.join(name)).ok())
    else {
        return Vec::new();
    };
    let statements = parse(source.bytes());
    let calls = statements.iter().filter_map(|statement| call_of(statement, "option"));
    let mut switches = Vec::from_iter(calls.filter_map(|call| switch(call, &source)));
    let folders = if switches.is_empty() { Vec::new() } else { users_option_files(project) };
    let folders = folders.iter().filter_map(|file| file.ancestors().nth(2));
    for given in folders.flat_map(|folder| introspection::options(folder).unwrap_or_default()) {
        let differs = |it: &&mut Switch| it.name == given.name && it.value != given.text();
        switches.iter_mut().filter(differs).for_each(|switch| switch.value = None);
    }
    switches
}

fn switch(call: &Token, source: &Arc<SourceFile>) -> Option<Switch> {
    let text = |keyword: &str| call.argument(keyword)?.first()?.text();
    let name = call.inside().first()?.text()?;
    (is_about_openmp(name) || text("description").is_some_and(is_about_openmp)).then_some(())?;
    let written = call.argument("value").and_then(|value| value.first());
    let implied = if text("type")? == "boolean" { "true" } else { "auto" };
    let value = written.map_or(implied, |it| it.text().unwrap_or(it.word()));
    let flip = written.and_then(|token| {
        let pairs =
            [["false", "true"], ["true", "false"], ["disabled", "enabled"], ["auto", "enabled"]];
        let [_, new] = pairs.into_iter().find(|[old, _]| *old == value)?;
        let quote = if token.text().is_some() { "'" } else { "" };
        let mut change = BuildChange::by_hand(format!(
            "A build folder that exists already keeps its value of {name}. \
             Run `meson configure -D{name}={new}` in it."
        ));
        change.edit(source, Edit::replace(token.span, format!("{quote}{new}{quote}")));
        Some(change)
    });
    Some(Switch { name: name.to_owned(), value: Some(value.to_owned()), flip })
}
