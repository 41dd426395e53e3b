//! Chooses the setup that a program is built in.

use std::fs;
use std::path::Path;

use super::cache::{CACHE, Variable, is_false, parse_cache};
use super::configure::{folder_of, try_to_configure};
use super::file_api::Reply;
use super::setups::{self, Origin, Setup};
use crate::build::{BuildError, BuildTarget, Builder, Result};
use crate::systems::configuring::{MOST_SETUPS, PROGRAM_OPTIONS, has_wanted, is_option_for};

/// What the names of options contain whose parts often need a package that the rest does not.
const SIDE_PARTS: [&str; 4] = ["TEST", "UNIT", "BENCH", "DOC"];

/// The first setup that CMake accepts and whose programs run here. Failing that, the first that it
/// accepts, or one without the project's tests and manuals, and else the first one's error.
pub fn configure_best(project: &Path, builder: &mut Builder) -> Result<(Setup, Reply)> {
    let all = setups::find(project, builder)?.into_iter().enumerate();
    let setups = all.filter(|(number, it)| *number < MOST_SETUPS || it.origin == Origin::Defaults);
    let (mut cross, mut failure, mut last) = (None, None, Setup::default());
    for (_, setup) in setups {
        match try_to_configure(&setup, project, builder)? {
            Ok(reply) if reply.is_cross() => cross = cross.or(Some((setup, reply))),
            Ok(reply) => return Ok((setup, reply)),
            Err(error) => (failure, last) = (failure.or(Some(error)), setup),
        }
    }
    if cross.is_none()
        && let Some(smaller) = with_options(&last, &SIDE_PARTS, false, project, builder)?
        && let Ok(reply) = try_to_configure(&smaller, project, builder)?
    {
        return Ok((smaller, reply));
    }
    cross.ok_or_else(|| failure.unwrap_or(BuildError::NoProgram(project.to_owned())))
}

/// Turns on options such as `BUILD_EXAMPLES`, until the wanted program is there.
pub fn with_more_programs(
    setup: &Setup,
    project: &Path,
    builder: &mut Builder,
    programs: &dyn Fn(&Setup, &Reply) -> Vec<BuildTarget>,
) -> Result<Option<(Setup, Reply)>> {
    // They must not make the project fetch what the user's own build does not.
    let offline = Vec::from_iter(Variable::parse("FETCHCONTENT_FULLY_DISCONNECTED:BOOL=ON"));
    for kinds in PROGRAM_OPTIONS {
        let Some(setup) = with_options(setup, kinds, true, project, builder)? else { continue };
        let setup = setup.with(offline.clone());
        if let Ok(reply) = try_to_configure(&setup, project, builder)?
            && has_wanted(&programs(&setup, &reply), builder)
        {
            return Ok(Some((setup, reply)));
        }
    }
    Ok(None)
}

/// The setup with all options of some kinds on or off, if its last run has shown any that are not.
fn with_options(
    setup: &Setup,
    kinds: &[&str],
    is_on: bool,
    project: &Path,
    builder: &Builder,
) -> Result<Option<Setup>> {
    let cache = fs::read(folder_of(setup, project, builder)?.join(CACHE));
    let mut options = parse_cache(&cache.unwrap_or_default());
    options.retain(|Variable { name, kind, value }| {
        let is_own = kind == "BOOL" && !name.starts_with("CMAKE_");
        is_own && is_false(value) == is_on && is_option_for(name, kinds)
    });
    options.iter_mut().for_each(|option| option.value = if is_on { "ON" } else { "OFF" }.into());
    Ok((!options.is_empty()).then(|| setup.with(options)))
}
