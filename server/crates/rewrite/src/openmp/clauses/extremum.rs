//! The forms of a floating-point minimum or maximum for which `reduction(max:)` alone is not exact.
//!
//! clang starts each share from the least finite value. gcc's way of combining them drops a start
//! that is NaN. And neither says which of `0.0` and `-0.0` wins. The shortest form that is right is taken:
//!
//! | The hazard                                   | The form                                                |
//! | -------------------------------------------- | ------------------------------------------------------- |
//! | A start of zero, which wins its ties         | The clause, and that zero put back                      |
//! | Any other start                              | `declare reduction`, with the loop's own comparison     |
//! | Zeros among the values                       | The same on a pair, whose thread number decides a tie   |
//! | A NaN that restarts it, or other spelling    | The clause, and the serial loop again if the case arose |
//! | That where it cannot run twice, or an array  | Shares that are merged in the order of the threads      |

use std::cell::OnceCell;

use looplens_depend::{Extremum, Hazard, Pick, Reduction, ReductionTarget, Workload};
use looplens_ir::ReductionOp;
use looplens_ir::syntax::c_family::Header;
use looplens_source::c_text::tokens;
use looplens_source::{Edit, Span};

use super::target::{access_spans, own_spans, place, subscripts, type_of, type_of_copy};
use crate::c_family::c_loop::CLoop;
use crate::c_family::draft::{Draft, Repeat};
use crate::c_family::lines::commented;
use crate::c_family::term;

/// It lies within the range of every floating-point type.
const HUGE: &str = "1e38";

pub(super) enum Form {
    /// The clause is exact, or nothing better can be done.
    Clause,
    RestoredZero(f64),
    Declared,
    Paired,
    Repeated,
    Ordered,
}

pub(super) struct Extreme<'a> {
    pub c_loop: &'a CLoop<'a>,
    pub reduction: &'a Reduction,
    pub extremum: &'a Extremum,
    /// Each is spelled once, as that may declare a name.
    ty: OnceCell<String>,
    identity: OnceCell<String>,
}

impl<'a> Extreme<'a> {
    pub fn new(c_loop: &'a CLoop<'a>, reduction: &'a Reduction, extremum: &'a Extremum) -> Self {
        Self { c_loop, reduction, extremum, ty: OnceCell::new(), identity: OnceCell::new() }
    }

    pub fn form(&self, draft: &Draft) -> Form {
        let (reduction, Extremum { pick, start, .. }) = (self.reduction, self.extremum);
        let has_threads = draft.directive == Some("parallel for");
        let is_on_host = has_threads || draft.directive == Some("simd");
        let compares = matches!(pick, Pick::First | Pick::Last);
        let can_pair = compares
            && has_threads
            && self.named_place().is_some()
            && access_spans(self.c_loop, reduction).is_some();
        // A pair needs even shares, which cost time if the iterations are uneven.
        let suits_pair =
            self.c_loop.plan.workload == Workload::Even && !self.c_loop.plan.count_may_overflow;
        match (start.constant, &reduction.hazards[..]) {
            (_, []) => Form::Clause,
            (Some(zero @ 0.0), [Hazard::Start]) if *pick == Pick::First => Form::RestoredZero(zero),
            _ if !is_on_host => Form::Clause,
            (_, [Hazard::Start]) if compares || *pick == Pick::Number => Form::Declared,
            _ if can_pair && suits_pair => Form::Paired,
            _ if self.can_repeat() => Form::Repeated,
            _ if can_pair => Form::Paired,
            // The language does not say which zero `fmax` gives.
            _ if *pick == Pick::Number => Form::Declared,
            _ if has_threads && self.c_loop.ir_loop.site.verbatim && self.has_one_rule() => {
                Form::Ordered
            }
            _ => Form::Clause,
        }
    }

    /// Shares can be merged by the rule that the loop applies to values.
    fn has_one_rule(&self) -> bool {
        match self.extremum.pick {
            Pick::First | Pick::Last => true,
            Pick::Restarts { keeps_last } => keeps_last.is_some() && self.update_ends().is_some(),
            _ => false,
        }
    }

    /// A target that is no array, as code around the loop names it. It may exist only if it is updated.
    pub fn named_place(&self) -> Option<String> {
        match &self.reduction.target {
            ReductionTarget::Cell { place: Some(place), .. }
                if term::is_stable(self.c_loop, place) =>
            {
                Some(term::place(self.c_loop, place))
            }
            _ => place(self.c_loop, self.reduction),
        }
    }

    fn can_repeat(&self) -> bool {
        let (c_loop, plan) = (self.c_loop, self.c_loop.plan);
        let starts_afresh = match &c_loop.form.header {
            Header::Canonical(counting) => counting.start.is_some(),
            header => matches!(header, Header::Range { .. }),
        };
        let sees_nan = self.extremum.pick != Pick::Erratic && self.update_ends().is_some();
        self.extremum.can_repeat
            && starts_afresh
            && !plan.hoists_start
            && (sees_nan || !self.reduction.has(Hazard::Nan))
            && plan.reductions.iter().all(|it| place(c_loop, it).is_some())
            && c_loop.check_that_it_can_be_copied().is_ok()
    }

    /// Each update as a whole statement without its semicolon, and whether it stands in a block.
    pub fn update_ends(&self) -> Option<Vec<(Span, bool)>> {
        let (source, all) = (self.c_loop.source, self.c_loop.span());
        let token =
            |(_, it): (_, Span), from| source.slice(Span::new(from + it.start, from + it.end));
        let whole = |update: Span| {
            let before = tokens(source.slice(Span::new(all.start, update.start))).last()?;
            let after = tokens(source.slice(Span::new(update.end, all.end))).next()?;
            let in_block = match token(before, all.start) {
                b"{" | b";" | b"}" => true,
                b")" | b"else" => false,
                _ => return None,
            };
            (token(after, update.end) == b";").then_some((update, in_block))
        };
        own_spans(self.c_loop, &self.reduction.updates)?.into_iter().map(whole).collect()
    }

    pub fn restore_zero(&self, draft: &mut Draft, name: &str, zero: f64) {
        draft
            .epilogue
            .extend(commented(self.c_loop, "A zero of the other sign does not replace the start."));
        draft.epilogue.push(format!("if ({name} == 0) {name} = {zero:?};"));
    }

    /// Declares a reduction that treats shares as the loop treats values, and gives its name.
    pub fn declare(&self, draft: &mut Draft) -> String {
        let (ty, identity) = (self.type_name(draft), self.identity(draft));
        let superlative = if self.is_max() { "greatest" } else { "least" };
        let name = draft.fresh_name(self.c_loop, &self.reduction.name, superlative);
        let mut takes = self.beats("omp_in", "omp_out");
        if self.skips_start() {
            takes += " || omp_out != omp_out";
        }
        let gap = if self.skips_start() { " \\\n" } else { " " };
        self.explain(
            draft,
            &format!("Unlike {}, this is exact for NaN and infinity.", self.reduction.op.symbol()),
        );
        draft.prologue.push(format!(
            "#pragma omp declare reduction({name} : {ty} : \\\n\
             omp_out = {takes} ? omp_in : omp_out){gap}initializer(omp_priv = {identity})"
        ));
        name
    }

    /// Puts a pair in the place of the target during the loop, and extends `min` or `max` to it.
    pub fn pair(&self, draft: &mut Draft) -> Option<()> {
        let (c_loop, like) = (self.c_loop, &self.reduction.name);
        let (target, accesses) = (self.named_place()?, access_spans(c_loop, self.reduction)?);
        let (share, name) =
            (draft.fresh_name(c_loop, like, "share"), draft.fresh_name(c_loop, like, "best"));
        let (ty, identity, value) =
            (self.type_name(draft), self.identity(draft), format!("{name}.value"));
        let (wins_tie, which) =
            if self.extremum.pick == Pick::First { ('<', "first") } else { ('>', "last") };
        let (start, store) = match place(c_loop, self.reduction) {
            Some(_) => (&target, format!("{target} = {value};")),
            None => (&identity, self.store_if_updated(&value, &target, &identity)),
        };
        let (op, beats) = (self.reduction.op.symbol(), self.comparison());
        self.explain(
            draft,
            &format!("Of values that tie, as 0.0 and -0.0 do, the {which} one wins."),
        );
        draft.prologue.push(format!(
            "struct {share} {{ {ty} value; int thread; }} {name} = {{{start}, -1}};"
        ));
        draft.prologue.push(format!(
            "#pragma omp declare reduction({op} : struct {share} : omp_out = omp_in.value {beats} omp_out.value || \\\n\
             (omp_in.value == omp_out.value && omp_in.thread {wins_tie} omp_out.thread) ? omp_in : omp_out) \\\n\
             initializer(omp_priv = {{{identity}, omp_get_thread_num()}})"
        ));
        draft.epilogue.push(store);
        draft.edits.extend(accesses.into_iter().map(|span| Edit::replace(span, value.clone())));
        self.share_in_order(draft);
        draft.headers.insert("omp.h");
        draft.list(&format!("reduction({op}:"), &name);
        Some(())
    }

    /// Gives each thread one stretch of the iterations, in the order of the threads' numbers.
    pub fn share_in_order(&self, draft: &mut Draft) {
        if !draft.clauses.iter().any(|it| it.starts_with("schedule(")) {
            draft.clauses.push("schedule(static)".to_owned());
        }
    }

    fn explain(&self, draft: &mut Draft, purpose: &str) {
        let mut comment = commented(self.c_loop, purpose);
        comment.retain(|line| !draft.prologue.contains(line));
        draft.prologue.extend(comment);
    }

    /// Runs the original loop afterwards if what the clause has made of `name` may not be the serial result.
    pub fn repeat_if_in_doubt(&self, draft: &mut Draft, name: &str) {
        let (c_loop, reduction) = (self.c_loop, self.reduction);
        let mut repeat = draft.repeat.take().unwrap_or_else(|| saved_starts(c_loop, draft));
        if let Some(updates) = self.update_ends().filter(|_| reduction.has(Hazard::Nan)) {
            let flag = draft.fresh_name(c_loop, &reduction.name, "met_nan");
            draft.prologue.push(format!("int {flag} = 0;"));
            draft.list("reduction(|:", &flag);
            for (update, in_block) in updates {
                let joint = if in_block { ";" } else { "," };
                draft
                    .edits
                    .push(Edit::insert(update.end, format!("{joint} {flag} |= {name} != {name}")));
            }
            repeat.tests.push(flag);
        }
        let may_be_zero =
            self.extremum.start.constant.is_none_or(|it| it == 0.0) && reduction.has(Hazard::Start);
        if may_be_zero || reduction.has(Hazard::Zeros) {
            repeat.tests.push(format!("{name} == 0"));
        }
        if reduction.has(Hazard::Start) && self.extremum.start.constant != Some(0.0) {
            let limit = if self.is_max() { "> -" } else { "< " };
            repeat.tests.push(format!("!({name} {limit}{HUGE})"));
            // Only these spellings keep a start that is NaN.
            if !self.extremum.start.is_number && self.extremum.pick != Pick::Number {
                let saved = &repeat
                    .saved
                    .iter()
                    .find(|it| Some(&it.0) == place(c_loop, reduction).as_ref());
                repeat.tests.extend(saved.map(|(_, start)| format!("{start} != {start}")));
            }
        }
        draft.repeat = Some(repeat);
        // A second run needs what the tests make sure of, even on one thread.
        draft.needs_original |= !draft.tests.is_empty();
    }

    /// The value that a share starts from. `INFINITY` may be undeclared, or the program's own number.
    pub fn identity(&self, draft: &mut Draft) -> String {
        let (sign, end) = if self.is_max() { ("-", "min") } else { ("", "max") };
        // Where an infinity replaces a NaN, only a NaN can stand for an empty share.
        let of_floats = |infinity: String| match self.skips_start() {
            true => format!("(__FINITE_MATH_ONLY__ ? {infinity} : __builtin_nanf(\"\"))"),
            false => infinity,
        };
        if !self.extremum.may_be_integer {
            return of_floats(format!("{sign}__builtin_inff()"));
        }
        let spell = || {
            let ty = self.type_name(draft);
            let limits = draft.fresh_name(self.c_loop, &self.reduction.name, "limits");
            draft.headers.insert("limits");
            draft.prologue.push(format!("typedef std::numeric_limits<{ty}> {limits};"));
            // An integer's infinity is 0. clang takes no `has_infinity` in an initializer.
            let far = of_floats(format!("{sign}{limits}::infinity()"));
            format!("({limits}::infinity() ? ({ty}){far} : ({limits}::{end})())")
        };
        self.identity.get_or_init(spell).clone()
    }

    /// A statement that combines the share into a place that need not exist if the share is the identity.
    pub fn store_if_updated(&self, share: &str, place: &str, identity: &str) -> String {
        let takes = match self.skips_start() {
            true => {
                let loses = if self.is_max() { "<=" } else { ">=" };
                format!("{share} == {share} && !({share} {loses} {place})")
            }
            false => self.beats(share, place),
        };
        format!("if ({share} != {identity} && {takes}) {place} = {share};")
    }

    pub fn beats(&self, share: &str, total: &str) -> String {
        let or_equal = if self.extremum.pick == Pick::Last { "=" } else { "" };
        format!("{share} {}{or_equal} {total}", self.comparison())
    }

    /// The type of the target or of an element, in every instantiation and every build.
    pub fn spelled_type(&self) -> String {
        let (c_loop, reduction) = (self.c_loop, self.reduction);
        let element = || {
            let array = &c_loop.unit.variable(reduction.variable()?).name;
            let accesses = access_spans(c_loop, reduction).unwrap_or_default();
            let found = accesses.into_iter().find_map(|it| subscripts(c_loop, it, array));
            let declared = c_loop.unit.variable(reduction.variable()?).extents.len().max(1);
            Some(format!("{array}{}", "[0]".repeat(found.map_or(declared, |(_, count)| count))))
        };
        type_of(c_loop, reduction, &self.named_place().or_else(element).unwrap_or_default())
    }

    /// Within a local class, C++ cannot name the function's variables.
    fn type_name(&self, draft: &mut Draft) -> String {
        let name = || match self.spelled_type() {
            ty if self.c_loop.form.is_cpp && ty.contains('(') => {
                let name = draft.fresh_name(self.c_loop, &self.reduction.name, "type");
                draft.prologue.push(format!("typedef {ty} {name};"));
                name
            }
            ty => ty,
        };
        self.ty.get_or_init(name).clone()
    }

    fn skips_start(&self) -> bool {
        self.extremum.pick == Pick::Number && !self.extremum.start.is_number
    }

    fn is_max(&self) -> bool {
        self.reduction.op == ReductionOp::Max
    }

    pub fn comparison(&self) -> char {
        if self.is_max() { '>' } else { '<' }
    }
}

/// Keeps the starts of all the loop's reductions, for a second run.
fn saved_starts(c_loop: &CLoop, draft: &mut Draft) -> Repeat {
    let mut repeat = Repeat::default();
    for reduction in &c_loop.plan.reductions {
        let Some(place) = place(c_loop, reduction) else { continue };
        let start = draft.fresh_name(c_loop, &reduction.name, "start");
        let ty = type_of_copy(c_loop, reduction, &place);
        draft.prologue.push(format!("const {ty} {start} = {place};"));
        repeat.saved.push((place, start));
    }
    repeat
}
