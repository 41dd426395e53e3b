//! The `map` clauses, and the variables that stand for what a clause cannot name.

use looplens_depend::{Mapping, Offload, Term};
use looplens_ir::{Site, ValueType};
use looplens_source::c_text::{Token, tokens};
use looplens_source::{Edit, Span};

use crate::c_family::c_loop::CLoop;
use crate::c_family::draft::Draft;
use crate::c_family::{guard, term};
use crate::fix::{Refusal, refuse};
use crate::text::push_new;

pub fn add(c_loop: &CLoop, draft: &mut Draft, proof: &Offload) -> Result<(), Refusal> {
    for mapping in &proof.mappings {
        let opening = match (mapping.is_read, mapping.is_written) {
            (true, true) => "map(tofrom: ",
            (true, false) => "map(to: ",
            (false, _) => "map(from: ",
        };
        let item = item(c_loop, draft, mapping, proof)?;
        draft.list(opening, &item);
    }
    for (value, uses) in &proof.constants {
        let value = term::place(c_loop, value);
        let name = draft.fresh_name(c_loop, &value, "value");
        draft.prologue.push(format!("const {} {name} = {value};", c_loop.type_like(&value)));
        for used in uses {
            draft.edits.push(Edit::replace(whole_use(c_loop, used, &value)?, name.clone()));
        }
    }
    let sizes: Vec<_> = proof.sizes.iter().map(|size| guard::spell(c_loop, draft, size)).collect();
    // Under `if(target:)` the host would still count the iterations beforehand.
    let may_miscount = proof.kernels.iter().any(|it| it.plan.count_may_overflow);
    match (&sizes[..], draft.needs_original || proof.region.is_some() || may_miscount) {
        ([], _) => {}
        (_, false) => draft.clauses.push(format!("if(target: {})", sizes.join(" && "))),
        // They come first, because they keep the other tests' addresses within their arrays.
        (_, true) => {
            let (tests, tested) =
                (std::mem::take(&mut draft.tests), std::mem::take(&mut draft.tested));
            sizes.into_iter().for_each(|size| draft.require(size, "there is work to do"));
            tests.into_iter().for_each(|test| push_new(&mut draft.tests, test));
            draft.tested.extend(tested.into_iter().filter(|it| it != "there is work to do"));
        }
    }
    Ok(())
}

/// A use of a member, with the `.size()` that follows a container's name.
fn whole_use(c_loop: &CLoop, used: &Site, value: &str) -> Result<Span, Refusal> {
    let span = c_loop.editable(used)?;
    let member = value.rsplit(['.', '>']).next().unwrap_or(value);
    let ends =
        [0, 1 + member.len(), 2 + member.len()].map(|more| Span::new(span.start, span.end + more));
    let is_whole = |it: &Span| {
        c_loop.source.bytes().get(it.range()).is_some_and(|it| it.ends_with(member.as_bytes()))
    };
    ends.into_iter()
        .find(is_whole)
        .map_or_else(|| refuse(format!("line {} must use {value} by that name", used.line)), Ok)
}

fn item(
    c_loop: &CLoop,
    draft: &mut Draft,
    mapping: &Mapping,
    proof: &Offload,
) -> Result<String, Refusal> {
    let name = match &mapping.array {
        Term::Variable(id, _) if mapping.uses.is_empty() => {
            let variable = c_loop.unit.variable(*id);
            let is_object = variable.ty == ValueType::Whole && proof.plan.conditions.is_empty();
            match &mapping.section {
                Some(_) if !c_loop.is_built_in(*id) && is_object && mapping.is_read => {
                    return Ok(variable.name.to_string());
                }
                Some(_) if !c_loop.is_built_in(*id) => {
                    return refuse(format!(
                        "a map clause cannot name a part of {}. Use a plain pointer",
                        variable.name
                    ));
                }
                _ => variable.name.to_string(),
            }
        }
        pointer => stand_in(c_loop, draft, pointer, &mapping.uses)?,
    };
    let Some((first, count)) = &mapping.section else { return Ok(name) };
    // The clause stands after the statements that set the counter, and is read before the loop.
    if !draft.prologue.is_empty()
        && proof.region.is_none()
        && ![first, count].iter().all(|it| term::is_stable(c_loop, it))
    {
        return refuse(format!(
            "the range of {name} is known only by a variable that the loop changes"
        ));
    }
    Ok(format!("{name}[{}:{}]", term::index(c_loop, first), term::index(c_loop, count)))
}

/// A pointer that takes the place of a container or a member in each of its subscripts.
fn stand_in(
    c_loop: &CLoop,
    draft: &mut Draft,
    pointer: &Term,
    uses: &[Site],
) -> Result<String, Refusal> {
    let mut bases = Vec::new();
    for used in uses {
        let span = c_loop.editable(used)?;
        let text = c_loop.source.slice(span);
        let is_path = |(token, span): &(Token, Span)| {
            *token == Token::Word || b".->".contains(&text[span.start])
        };
        match tokens(text).find(|token| !is_path(token)) {
            Some((_, bracket)) if text[bracket.start] == b'[' => {
                bases.push(Span::new(span.start, span.start + bracket.start))
            }
            _ => {
                return refuse(format!(
                    "line {} must reach the array by a subscript alone",
                    used.line
                ));
            }
        }
    }
    let named = term::place(c_loop, if let Term::Data(owner) = pointer { owner } else { pointer });
    let base = named.trim_start_matches("this->");
    let is_named = |span: &Span| {
        c_loop.source.text(*span).replace(' ', "").trim_start_matches("this->") == base
    };
    if let Some(other) = bases.iter().find(|span| !is_named(span)) {
        let (other, line) = (c_loop.source.text(*other), c_loop.source.position(other.start).line);
        return refuse(format!(
            "line {line} reaches {base} as {other}, which a map clause cannot follow. Use one flat array, by its own name"
        ));
    }
    let name = draft.fresh_name(c_loop, base, "data");
    let value = term::place(c_loop, pointer);
    let ty = if c_loop.has_auto() { "auto *".to_owned() } else { c_loop.type_like(&value) + " " };
    draft.prologue.push(format!("{ty}{name} = {value};"));
    bases.dedup();
    draft.edits.extend(bases.into_iter().map(|base| Edit::replace(base, name.clone())));
    Ok(name)
}
