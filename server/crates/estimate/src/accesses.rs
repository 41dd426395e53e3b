//! Lists the accesses that the loops move, each with its array.

use looplens_model::MemoryAccess;
use looplens_symbolic::{Location, Meaning, MemoryOp, Op, Root, Step};

use crate::axes::{Axis, intern};
use crate::spelling::is_length;
use crate::strides::{ScaledIndex, size_of};
use crate::{CodePlaces, WorkTable};

/// An index that is known to stay below this limits what its access can touch.
const MAX_RANGE: i128 = 1 << 24;

impl<'t> WorkTable<'t, '_, '_> {
    pub(crate) fn accesses(&self, places: &mut CodePlaces) -> (Vec<MemoryAccess>, Vec<String>) {
        let (mut accesses, mut names) = (Vec::new(), Vec::new());
        let (mut arrays, mut axes) = (Vec::new(), vec![Axis::BYTES]);
        let levels = self.nest.loops.iter().enumerate();
        let mut operations: Vec<_> = levels
            .flat_map(|(level, it)| it.own.iter().map(move |(at, share)| (*at, *share, level)))
            .collect();
        operations.sort_by_key(|(at, ..)| *at);
        for (at, share, within) in operations {
            let Op::Memory(access) = &self.dataflow[at].op else { continue };
            let bytes = size_of(&access.ty);
            let subscripts = self.subscripts(&access.location, Some(bytes));
            let is_fixed = subscripts.iter().all(|it| it.index.as_constant().is_some())
                && !self.location_varies(&access.location, 0);
            if (is_fixed || is_length(&access.location)) && !access.appends {
                continue;
            }
            let array = intern(&mut arrays, self.array_of(&access.location));
            if array == names.len() {
                names.push(self.array_name(access));
            }
            let (strides, position) = self.movement(access, &subscripts, within, &mut axes);
            accesses.push(MemoryAccess {
                text: access.text.to_string(),
                place: places.of(access.unit, access.site),
                call: access.call.map(|call| places.of(self.home.unit, call)),
                array,
                bytes,
                record_bytes: subscripts
                    .first()
                    .and_then(|it| it.unit)
                    .filter(|unit| *unit > bytes),
                writes: access.writes,
                within,
                share,
                strides,
                position,
                range_bytes: self.range_bytes(&access.location, &subscripts),
            });
        }
        (accesses, names)
    }

    /// The innermost first, and on through the pointers that lead to the rows.
    fn subscripts<'l>(&self, location: &'l Location, mut unit: Option<u64>) -> Vec<ScaledIndex<'l>>
    where
        't: 'l,
    {
        let mut subscripts = Vec::new();
        let mut is_contiguous = unit.is_some();
        for (at, step) in location.steps.iter().enumerate().rev() {
            match step {
                Step::Index(index) => {
                    subscripts.push(ScaledIndex { index, unit });
                    unit = unit
                        .zip(self.cx.row_length(location, at))
                        .and_then(|(a, b)| a.checked_mul(b));
                }
                Step::Field(field) => unit = field.owner_bytes.filter(|_| is_contiguous),
                Step::Owned(_) => (unit, is_contiguous) = (None, false),
                Step::Part(_) => {}
            }
        }
        subscripts.extend(
            self.source_of(&location.root).into_iter().flat_map(|it| self.subscripts(it, None)),
        );
        subscripts
    }

    /// The memory that a root views, or the cell that its pointer was loaded from.
    pub(crate) fn source_of<'l>(&self, root: &'l Root) -> Option<&'l Location>
    where
        't: 'l,
    {
        match root {
            Root::View(viewed, _) => Some(viewed),
            Root::Target(pointer) => match self.cx.symbols.meaning(*pointer) {
                Meaning::Load(cell, _) => Some(cell),
                _ => None,
            },
            _ => None,
        }
    }

    /// What all the elements of one array have in common, its rows included.
    fn array_of(&self, location: &Location) -> (Root, Vec<Step>) {
        let (root, mut steps) = match self.source_of(&location.root) {
            Some(source) => (self.array_of(source).0, source.shape().steps),
            None => (location.root.clone(), Vec::new()),
        };
        let mut own = location.shape().steps;
        let last = own.iter().rposition(|step| matches!(step, Step::Index(_)));
        own.truncate(last.map_or(own.len(), |last| last + 1));
        steps.append(&mut own);
        (root, steps)
    }

    fn array_name(&self, access: &MemoryOp) -> String {
        let spelled = self.spell(&access.location).unwrap_or_else(|| access.text.to_string());
        spelled.split('[').next().unwrap_or_default().to_owned()
    }

    fn range_bytes(&self, location: &Location, subscripts: &[ScaledIndex]) -> Option<u64> {
        if let (Root::Object(var, _), false) = (&location.root, location.is_owned()) {
            return self.cx.program.variable(*var).bytes;
        }
        let mut varying = subscripts.iter().filter(|it| it.index.as_constant().is_none());
        let (Some(ScaledIndex { index, unit }), None) = (varying.next(), varying.next()) else {
            return None;
        };
        let modulus = index.syms().find_map(|sym| match self.cx.symbols.meaning(sym) {
            Meaning::Floor(a, b) | Meaning::Quotient(a, b)
                if **index == a - &b.times(&sym.into())? =>
            {
                b.as_constant()
            }
            _ => None,
        });
        let (low, high) = self.cx.symbols.interval(index);
        let elements = modulus.unwrap_or(high.saturating_sub(low).saturating_add(1));
        (1..MAX_RANGE).contains(&elements).then(|| (*unit)?.checked_mul(elements as u64))?
    }
}
