//! OpenMP divides the distance to the bound by the step, in the counter's type, before the loop
//! starts. This makes sure that it gets the serial loop's number of iterations.

use looplens_ir::syntax::c_family::{Counting, Header};
use looplens_ir::{Comparison, Counter, ValueType};
use looplens_source::c_text::{Token, tokens};

use crate::c_family::c_loop::CLoop;
use crate::c_family::draft::Draft;
use crate::fix::{Refusal, refuse};

pub fn make_sure(
    c_loop: &CLoop,
    draft: &mut Draft,
    counting: &Counting,
    counter: &Counter,
) -> Result<(), Refusal> {
    let plan = c_loop.plan;
    let is_rising = matches!(counter.comparison, Comparison::Less | Comparison::LessOrEqual);
    let is_ordered = !matches!(counter.comparison, Comparison::Equal | Comparison::NotEqual);
    if counter.comparison == Comparison::Equal
        || is_ordered && plan.step.is_some_and(|step| (step > 0) != is_rising)
    {
        return refuse("OpenMP needs a step that leads towards the bound");
    }
    if plan.step.is_none() {
        let (amount, is_added) = step_amount(c_loop.text(&counting.step)?)?;
        let sign = if is_rising == is_added { "> 0" } else { "< 0" };
        require_sign(c_loop, draft, amount, sign)?;
    }
    let ValueType::Int(own) = counter.variable.ty else { return Ok(()) };
    let distance =
        plan.trip_count.zip(plan.step).map(|(trips, step)| step.saturating_mul(trips.into()));
    if distance.is_some_and(|distance| distance.saturating_abs() > own.range().1) {
        return refuse(
            "the distance to the bound does not fit the counter's type. Use a wider one",
        );
    }
    Ok(())
}

/// The `s` of `i += s`, `i -= s`, `i = i + s` or `i = i - s`, and whether it is added.
pub fn step_amount(step: &str) -> Result<(&str, bool), Refusal> {
    let parts = step.split_once('=').and_then(|(target, value)| {
        if target.ends_with(['+', '-']) {
            return Some((value, target.ends_with('+')));
        }
        let signed = value.trim_start().strip_prefix(target.trim())?.trim_start();
        Some((signed.strip_prefix(['+', '-'])?, signed.starts_with('+')))
    });
    parts.map_or_else(|| refuse("the sign of the step cannot be tested. Write it with +="), Ok)
}

fn require_sign(
    c_loop: &CLoop,
    draft: &mut Draft,
    value: &str,
    comparison: &str,
) -> Result<(), Refusal> {
    let value = value.trim();
    let words = tokens(value.as_bytes()).filter(|(token, _)| *token == Token::Word);
    let mut words = words.map(|(_, span)| &value[span.range()]);
    if let Header::Irregular(_, irregular) = &c_loop.form.header
        && let Some(setup) = irregular.initialisation
        && words.any(|word| c_loop.mentions(setup.span, word))
    {
        return refuse(format!("`{value}` must be tested before the loop, whose header sets it"));
    }
    let is_one_word = tokens(value.as_bytes()).count() == 1;
    let operand = if is_one_word { value.to_owned() } else { format!("({value})") };
    draft.require(format!("{operand} {comparison}"), "the step leads towards the bound");
    Ok(())
}
