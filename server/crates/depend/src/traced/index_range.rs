//! How far an index reaches over a whole loop, for a test at run time.
//!
//! A stencil guards its edges: `y > 0 ? a[c - n] : a[c]` never reads before `a`. A range that ignored
//! the test would run into whatever was allocated next door, and the loop would stay serial.

use looplens_symbolic::{Constraint, Fact, Poly, ScopeId};

use super::{Side, TracedLoop};

const MAX_CASES: usize = 16;

/// One of the values of an index, and what holds when it has that value.
#[derive(Clone)]
struct IndexCase {
    index: Poly,
    tests: Vec<Constraint>,
}

impl TracedLoop<'_, '_, '_> {
    /// The least and the greatest value in each case of an index that is used in `scope`. They hold if
    /// nothing in `signs` is negative.
    pub fn index_ranges(
        &mut self,
        index: &Poly,
        scope: ScopeId,
        signs: &mut Vec<Poly>,
    ) -> Option<Vec<[Poly; 2]>> {
        let whole = IndexCase { index: index.clone(), tests: self.tests_in(scope) };
        let mut ends_of = |traced: &mut Self, case: &IndexCase| {
            Some([
                traced.case_bound(case, Side::Low, signs)?,
                traced.case_bound(case, Side::High, signs)?,
            ])
        };
        match ends_of(self, &whole) {
            Some(ends) => Some(vec![ends]),
            None => self.cases(whole)?.iter().map(|case| ends_of(self, case)).collect(),
        }
    }

    fn tests_in(&self, scope: ScopeId) -> Vec<Constraint> {
        let facts = self.cx.scopes.below(scope, self.trace.pass.inner);
        let tests = facts.filter(|(_, fact)| !matches!(fact, Fact::Bound(_)));
        tests.filter_map(|(_, fact)| fact.constraint().cloned()).collect()
    }

    /// Replaces each symbol that the loop chooses by the values that it is chosen from.
    fn cases(&self, whole: IndexCase) -> Option<Vec<IndexCase>> {
        let (mut open, mut cases) = (vec![whole], Vec::new());
        while let Some(case) = open.pop() {
            let mut varying = case.index.syms().filter(|it| self.sym_varies(*it));
            let Some((sym, values)) =
                varying.find_map(|it| Some((it, self.cx.symbols.choices(it)?)))
            else {
                cases.push(case.clone());
                continue;
            };
            for (value, scope) in values {
                let index = case.index.substitute(|it| (it == sym).then(|| value.clone()))?;
                open.push(IndexCase {
                    index,
                    tests: [self.tests_in(*scope), case.tests.clone()].concat(),
                });
            }
            (open.len() + cases.len() <= MAX_CASES).then_some(())?;
        }
        Some(cases)
    }

    /// Both bounds are true. That from the tests is taken if it is the tighter one for positive sizes.
    fn case_bound(&mut self, case: &IndexCase, side: Side, signs: &mut Vec<Poly>) -> Option<Poly> {
        let (mut for_plain, mut for_tested) = (Vec::new(), Vec::new());
        let plain = self.extreme(&case.index, side, Some(&mut for_plain))?;
        let tested = self.extreme_given(&case.index, side, Some(&mut for_tested), &case.tests);
        let tighter = tested.filter(|tested| {
            let gain = if side == Side::Low { tested - &plain } else { &plain - tested };
            let top = gain.terms().iter().map(|(it, _)| it.degree()).max();
            let mut leading = gain.terms().iter().filter(|(it, _)| Some(it.degree()) == top);
            tested.syms().all(|sym| plain.mentions(sym))
                && leading.all(|(_, coefficient)| *coefficient > 0)
                && (top.is_some() || gain.constant_term() > 0)
        });
        signs.extend(if tighter.is_some() { for_tested } else { for_plain });
        Some(tighter.unwrap_or(plain))
    }
}
