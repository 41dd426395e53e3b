//! An array that the loop writes, and how its subscripts follow the counter.

use looplens_depend::SliceWidth;
use looplens_ir::Site;
use looplens_ir::syntax::rust::{ChainSource, Subscript, TypeShape, VariableUse};
use looplens_source::Span;

use super::counter_range::CounterRange;
use crate::fix::{Refusal, refuse};
use crate::rayon::code::{
    bare, may_fail, names, overlap, plus, same_product, summand, tight, words,
};
use crate::rayon::for_loop::draft::ClosureDraft;

pub struct WrittenArray<'a> {
    /// A variable with its fields, and any subscripts that the loop does not change.
    pub path: String,
    pub variable: &'a str,
    /// The path that nothing else may use while the array is divided.
    pub borrowed: &'a str,
    pub stride: Subscripting,
    /// The loop is known to run up to the array's end and no further.
    pub is_whole: bool,
    pub reached_within: Option<usize>,
    subscripts: Vec<&'a Subscript>,
}

#[derive(PartialEq)]
pub enum Subscripting {
    /// The subscript is the counter plus a constant.
    Shifted(i128),
    /// The subscript is the sum of these terms, one of which is the counter.
    Based(Vec<String>),
    /// The subscript stays within a row of this width.
    Row(Width),
}

#[derive(PartialEq)]
pub struct Width {
    pub code: String,
    /// As the closure spells it, which may have a reference for a field.
    in_body: String,
    /// It is a constant above 0.
    pub is_positive: bool,
}

/// The parts of subscripts that the body no longer has.
#[derive(Default)]
pub struct Dropped {
    pub spans: Vec<Span>,
    /// A subscript has the start of its row taken off.
    pub needs_counter: bool,
}

impl<'a> WrittenArray<'a> {
    pub fn of(
        draft: &ClosureDraft<'a>,
        first: &'a VariableUse,
        values: &CounterRange,
    ) -> Result<Self, Refusal> {
        let (path, mut subscripts) = (&*first.path, subscripts_of(draft, first)?);
        let (variable, mut path, mut shape) = (path, path.to_owned(), &first.shape);
        while let TypeShape::Sequence { element, .. } = shape
            && matches!(**element, TypeShape::Sequence { .. })
            && first.reached_within.is_some()
            && let Some((index, inner)) = fixed_row(draft, &subscripts)
        {
            (path, shape, subscripts) = (format!("{path}[{index}]"), element, inner);
        }
        let mut common = None;
        for subscript in &subscripts {
            let stride = Subscripting::of(draft, subscript, values);
            if stride.is_none() || common.is_some() && common != stride {
                let access = draft.rust_loop.text(subscript.whole);
                return refuse(format!(
                    "{access} is not the one element or row that the iteration writes, so {path} cannot be divided among threads"
                ));
            }
            common = stride;
        }
        let stride = common.ok_or_else(|| Refusal(format!("{path} is not indexed")))?;
        if !stride.holds_for_all(first, values) {
            return refuse(format!(
                "some iterations have no element of {path}, so it cannot be divided among threads. Narrow the range"
            ));
        }
        let is_whole = path == variable && ends_with_array(first, &stride, &values.end);
        Ok(Self {
            path,
            variable,
            borrowed: if first.is_behind_deref { &first.root } else { variable },
            stride,
            is_whole,
            reached_within: first.reached_within,
            subscripts,
        })
    }

    /// The element or row that a value of the counter picks.
    pub fn at(&self, value: &str, counter: &str) -> String {
        match &self.stride {
            Subscripting::Shifted(amount) => plus(value, *amount),
            Subscripting::Based(terms) => {
                let operand = summand(value);
                let terms = terms.iter().map(|term| if term == counter { &operand } else { term });
                sum(terms.filter(|term| *term != "0").cloned().collect())
            }
            Subscripting::Row(_) => value.to_owned(),
        }
    }

    /// The same for a sum that the loop may never compute, and that may overflow.
    pub fn saturated_at(&self, value: &str, counter: &str) -> Option<String> {
        let Subscripting::Based(terms) = &self.stride else { return None };
        let terms = terms.iter().map(|term| if term == counter { value } else { term }.to_owned());
        terms.reduce(|sum, term| format!("usize::saturating_add({sum}, {term})"))
    }

    /// Each subscript is the start of its row plus this variable.
    pub fn has_only_column(&self, draft: &ClosureDraft, name: &str, counter: &str) -> bool {
        let Subscripting::Row(width) = &self.stride else { return false };
        let (rust_loop, start) = (draft.rust_loop, row_start(counter, &width.code));
        let is_sum = |terms: &[Span]| {
            let terms = Vec::from_iter(terms.iter().map(|term| rust_loop.text(*term)));
            matches!(&terms[..], [a, b] if a == name && same_product(b, &start) || b == name && same_product(a, &start))
        };
        let count = |name: &str| draft.body.declared.iter().filter(|it| ***it == *name).count();
        let is_named_sum = |index: Span| {
            let name = rust_loop.text(index);
            let mut lets = draft.body.lets.iter().filter(|it| it.scope.encloses(index));
            count(&name) == 1 && lets.any(|it| rust_loop.text(it.name) == name && is_sum(&it.terms))
        };
        count(name) == 1
            && self.subscripts.iter().all(|it| is_sum(&it.terms) || is_named_sum(it.index))
    }

    /// Makes the body use the iteration's own element or row.
    pub fn redirect(
        &self,
        draft: &mut ClosureDraft,
        name: &str,
        values: &CounterRange,
        dropped: &mut Dropped,
    ) {
        for subscript in &self.subscripts {
            if matches!(self.stride, Subscripting::Shifted(_))
                && let Some(access) = evaluating(draft, subscript, name)
            {
                draft.changes.push((subscript.whole, access));
                continue;
            }
            if !matches!(self.stride, Subscripting::Row(_)) {
                dropped.spans.push(subscript.index);
            }
            let access = match &self.stride {
                Subscripting::Row(width) => {
                    format!("{name}[{}]", column(draft, subscript, &values.counter, width, dropped))
                }
                _ if draft.rust_loop.would_take_method(subscript.whole) => format!("(*{name})"),
                _ if subscript.is_receiver => name.to_owned(),
                _ => format!("*{name}"),
            };
            draft.changes.push((subscript.whole, access));
        }
    }
}

impl Subscripting {
    /// The fix computes the index for every iteration, and a test may be what keeps it from going
    /// below zero.
    fn holds_for_all(&self, array: &VariableUse, values: &CounterRange) -> bool {
        let is_always_used = array.reached_within.is_some();
        match self {
            Self::Shifted(amount) => match values.start.parse::<i128>() {
                Ok(start) => start + amount >= 0,
                Err(_) => is_always_used || *amount >= 0,
            },
            Self::Based(terms) => is_always_used || !terms.iter().any(|term| may_fail(term)),
            Self::Row(width) => is_always_used || !may_fail(&width.code),
        }
    }

    fn of(draft: &ClosureDraft, subscript: &Subscript, values: &CounterRange) -> Option<Self> {
        let (rust_loop, counter) = (draft.rust_loop, &*values.counter);
        let slice = rust_loop.plan.slices.iter().find(|it| it.site.span == subscript.index)?;
        let index = rust_loop.text(subscript.index);
        match &slice.width {
            SliceWidth::One { .. } if !subscript.is_plain => None,
            SliceWidth::One { offset } => {
                let terms: Vec<String> =
                    subscript.terms.iter().map(|term| rust_loop.number(*term, &[])).collect();
                let is_name = |word: &str| !word.starts_with(|c: char| c.is_ascii_digit());
                let is_based = words(&index).any(|(_, word)| word != counter && is_name(word))
                    && words(&index).filter(|(_, word)| *word == counter).count() == 1
                    && terms.iter().any(|term| term == counter)
                    && !draft.hides(counter)
                    && rust_loop.is_outer(subscript.index, counter)
                    && !index.contains(['[', '(']);
                if is_based { Some(Self::Based(terms)) } else { offset.map(Self::Shifted) }
            }
            SliceWidth::Row { spellings } if !draft.hides(counter) => {
                let factor =
                    |site: &Site| rust_loop.form.factors.iter().find(|it| it.span == site.span);
                let needs_cast = |site: &Site| factor(site).is_some_and(|it| it.needs_cast);
                let is_visible = |site: &Site| {
                    rust_loop.is_outer(site.span, "")
                        && !names(&rust_loop.text(site.span)).any(|(_, name)| draft.hides(name))
                };
                let factors = spellings.iter().find(|factors| {
                    factors.iter().all(is_visible)
                        && factors.windows(2).all(|it| needs_cast(&it[0]) == needs_cast(&it[1]))
                })?;
                let is_other_type = factors.iter().any(needs_cast);
                let is_positive =
                    factors.iter().all(|site| factor(site).is_some_and(|it| it.is_positive));
                let counts_usize = values.is_plain_range
                    || !matches!(rust_loop.chain.source, ChainSource::Range(_));
                let is_usize = counts_usize && !is_other_type && !index.ends_with(") as usize");
                let spell = |changes| {
                    let factors = factors.iter().map(|site| rust_loop.number(site.span, changes));
                    let width = Vec::from_iter(factors).join(" * ");
                    if is_usize { width } else { format!("{} as usize", tight(&width)) }
                };
                Some(Self::Row(Width {
                    code: spell(&[]),
                    in_body: spell(&draft.changes),
                    is_positive,
                }))
            }
            SliceWidth::Row { .. } => None,
        }
    }
}

/// The element, behind the evaluation of an index that may panic.
fn evaluating(draft: &ClosureDraft, subscript: &Subscript, element: &str) -> Option<String> {
    let index = draft.edited(subscript.index);
    may_fail(&index.replace('-', "+").replace("usize::from(", "(")).then_some(())?;
    let is_own = |used: &&VariableUse| subscript.whole.start == used.span.start;
    let mutates = draft.rust_loop.form.uses.iter().filter(is_own).any(|used| used.mutates);
    let borrow = if mutates { "&mut " } else { "&" };
    let place = format!("*{{ let _ = {index}; {borrow}*{element} }}");
    Some(if subscript.is_receiver { format!("({place})") } else { place })
}

/// All the subscripts of an array, if the loop uses it in no other way but for its length.
fn subscripts_of<'a>(
    draft: &ClosureDraft<'a>,
    first: &VariableUse,
) -> Result<Vec<&'a Subscript>, Refusal> {
    let (rust_loop, path) = (draft.rust_loop, &*first.path);
    // Before the 2021 edition a closure borrows all of a variable for one of its fields.
    let is_captured_with = |used: &VariableUse| {
        !rust_loop.form.splits_captures
            && used.root == first.root
            && !draft.unexplained.iter().any(|other| other.path == used.path)
    };
    let is_sibling = |used: &&VariableUse| {
        used.is_behind_deref && used.root == first.root && *used.path != *path
    };
    if first.is_behind_deref
        && let Some(sibling) = rust_loop.form.uses.iter().find(is_sibling)
    {
        return refuse(format!(
            "{path} and {} are behind a guard or the like, which lends its fields only together. Take `&mut *` of it before the loop",
            sibling.path
        ));
    }
    let mut subscripts = Vec::new();
    let uses = rust_loop.form.uses.iter();
    for used in uses.filter(|used| overlap(&used.path, path) || is_captured_with(used)) {
        let is_array = *used.path == *path && matches!(used.shape, TypeShape::Sequence { .. });
        match &used.subscript {
            _ if is_array && used.is_in_move_closure => {
                return refuse(format!(
                    "a `move` closure takes all of {path}, so it cannot be divided among threads"
                ));
            }
            Some(subscript) if is_array => subscripts.push(subscript),
            _ if is_array && used.length_call.is_some() => {}
            Some(_) if *used.path == *path => {
                return refuse(format!(
                    "{path} is not a slice, so rayon cannot divide it. Index the Vec inside it"
                ));
            }
            _ => {
                let whole = &used.path;
                return refuse(format!(
                    "it changes {path} and uses {whole} as a whole, which the borrow checker does not let threads do"
                ));
            }
        }
    }
    Ok(subscripts)
}

/// The index that all the subscripts share and the loop does not change, with those that follow it.
fn fixed_row<'a>(
    draft: &ClosureDraft,
    subscripts: &[&'a Subscript],
) -> Option<(String, Vec<&'a Subscript>)> {
    let rust_loop = draft.rust_loop;
    let index = rust_loop.text(subscripts.first()?.index);
    let is_fixed = |at: &Subscript| {
        rust_loop.text(at.index) == index
            && rust_loop.is_outer(at.index, "")
            && !index.contains(['(', '[', '{'])
            && !index.contains("..")
    };
    let inner = subscripts
        .iter()
        .map(|at| at.next.as_deref().filter(|_| is_fixed(at)))
        .collect::<Option<_>>()?;
    Some((index, inner))
}

fn sum(terms: Vec<String>) -> String {
    if terms.is_empty() { "0".to_owned() } else { terms.join(" + ") }
}

fn ends_with_array(array: &VariableUse, stride: &Subscripting, end: &str) -> bool {
    let needed = match stride {
        Subscripting::Shifted(0) => end.to_owned(),
        Subscripting::Row(width) => format!("{} * {}", tight(end), width.code),
        _ => return false,
    };
    let declared = array.declaration.as_ref().and_then(|declared| declared.length.as_deref());
    needed == format!("{}.len()", array.path)
        || matches!(array.shape, TypeShape::Sequence { length: Some(length), .. } if length.to_string() == needed)
        || declared.is_some_and(|length| same_product(&needed, length))
}

fn row_start(counter: &str, width: &str) -> String {
    match width.ends_with(" as usize") {
        true => format!("{counter} as usize * {width}"),
        false => format!("{counter} * {width}"),
    }
}

/// The subscript without the start of its row.
fn column(
    draft: &ClosureDraft,
    subscript: &Subscript,
    counter: &str,
    width: &Width,
    dropped: &mut Dropped,
) -> String {
    let start = row_start(counter, &width.code);
    let mut terms: Vec<String> = subscript.terms.iter().map(|term| draft.edited(*term)).collect();
    match subscript.terms.iter().position(|term| same_product(&draft.rust_loop.text(*term), &start))
    {
        Some(at) => {
            dropped.spans.push(subscript.terms[at]);
            terms.remove(at);
            bare(&sum(terms)).to_owned()
        }
        None => {
            dropped.needs_counter = true;
            let start = row_start(counter, &width.in_body);
            format!("{} - {start}", summand(&draft.edited(subscript.index)))
        }
    }
}
