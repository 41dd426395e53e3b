//! A generator of the `rand` crate, replaced by one for each iteration.

use looplens_depend::RandomStream;

use super::draft::ClosureDraft;
use crate::fix::{Refusal, refuse};

/// The generators that the loop draws from, each with its name.
pub(super) fn take<'a>(
    draft: &mut ClosureDraft<'a>,
) -> Result<Vec<(&'a str, &'a RandomStream)>, Refusal> {
    let mut generators = Vec::new();
    for stream in &draft.rust_loop.plan.random_streams {
        let name = stream.generator.as_ref().map(|generator| &*generator.name);
        let is_direct = |name: &&str| {
            let mut uses = draft.rust_loop.form.uses.iter().filter(|used| *used.root == **name);
            uses.all(|used| used.is_receiver && used.path == used.root)
        };
        let Some(name) = name.filter(is_direct) else {
            return refuse("the generator is not a variable that the loop draws from directly");
        };
        draft.unexplained.retain(|used| *used.root != *name);
        generators.push((name, stream));
    }
    Ok(generators)
}

/// One number from the shared generator seeds them all, so a run can still be repeated.
pub(super) fn add(
    draft: &mut ClosureDraft,
    generators: &[(&str, &RandomStream)],
) -> Result<(), Refusal> {
    if generators.is_empty() {
        return Ok(());
    }
    let position = draft.fresh_name("position");
    draft.pipeline.links.push(".enumerate()".into());
    draft.pattern = format!("({position}, {})", draft.pattern);
    for (name, stream) in generators {
        let seed = draft.fresh_name("seed");
        let draw = match &*stream.function {
            function if function.starts_with("next_") => "next_u64",
            function if function.starts_with("random") => "random",
            _ => "r#gen",
        };
        draft.prelude.push(format!("let {seed}: u64 = {name}.{draw}();"));
        let step = draft.rust_loop.step();
        draft.locals.push(format!(
            "let mut {name}: rand::rngs::StdRng =\n{step}rand::SeedableRng::seed_from_u64({seed}.wrapping_add({position} as u64));"
        ));
    }
    Ok(())
}
