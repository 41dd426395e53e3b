//! Where each access lies in its array, and how the loops move it.

use looplens_ir::ValueType;
use looplens_model::{Coordinate, Formula, MemoryAccess, Stride};
use looplens_symbolic::{Location, Meaning, MemoryOp, Op, Poly, Root, Step, Sym};

use super::spelling::is_length;
use super::{Places, Table};

/// An index that is known to stay below this limits what its access can touch.
const MAX_RANGE: i128 = 1 << 24;

/// One subscript, with the bytes of one step in it. Rows that lie anywhere have none.
struct Subscript<'t> {
    index: &'t Poly,
    unit: Option<u64>,
}

/// The unit of an axis: the subscript if that counts in rows, and the symbols that scale it.
type Axis = (Option<usize>, Vec<Sym>);

impl<'t> Table<'t, '_, '_> {
    pub(super) fn accesses(&self, places: &mut Places) -> (Vec<MemoryAccess>, Vec<String>) {
        let (mut accesses, mut names) = (Vec::new(), Vec::new());
        let (mut arrays, mut axes) = (Vec::new(), vec![Axis::default()]);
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
    fn subscripts<'l>(&self, location: &'l Location, mut unit: Option<u64>) -> Vec<Subscript<'l>>
    where
        't: 'l,
    {
        let mut subscripts = Vec::new();
        let mut is_contiguous = unit.is_some();
        for (at, step) in location.steps.iter().enumerate().rev() {
            match step {
                Step::Index(index) => {
                    subscripts.push(Subscript { index, unit });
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
    fn source_of<'l>(&self, root: &'l Root) -> Option<&'l Location>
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

    fn movement(
        &self,
        access: &MemoryOp,
        subscripts: &[Subscript],
        within: usize,
        axes: &mut Vec<Axis>,
    ) -> (Vec<(usize, Stride)>, Vec<Coordinate>) {
        let mut position = vec![Coordinate { axis: 0, offset: 0, steps: Vec::new() }];
        let even: Vec<Poly> = subscripts.iter().map(|it| self.smoothed(it.index)).collect();
        let mut path: Vec<usize> = self.nest.outwards(within).collect();
        path.reverse();
        let mut moves: Vec<(usize, Axis, i64)> = Vec::new();
        let mut coordinate = |axis: Axis, position: &mut Vec<Coordinate>| {
            let axis = intern(axes, axis);
            position.iter().position(|it| it.axis == axis).unwrap_or_else(|| {
                position.push(Coordinate { axis, offset: 0, steps: Vec::new() });
                position.len() - 1
            })
        };
        for (ordinal, (subscript, index)) in subscripts.iter().zip(&even).enumerate() {
            let row = subscript.unit.is_none().then_some(ordinal);
            let terms = index
                .terms()
                .iter()
                .map(|(monomial, factor)| (monomial.factors().collect(), *factor));
            for (mut syms, factor) in terms.chain([(Vec::<Sym>::new(), index.constant_term())]) {
                let amount = factor
                    .saturating_mul(subscript.unit.unwrap_or(1).into())
                    .clamp(-1 << 56, 1 << 56) as i64;
                match syms
                    .iter()
                    .rposition(|sym| path.iter().any(|it| self.nest.loops[*it].iteration == *sym))
                {
                    Some(at) => moves.extend(
                        self.nest
                            .level_of(syms.remove(at))
                            .map(|level| (level, (row, syms), amount)),
                    ),
                    None if amount != 0 => {
                        let at = coordinate((row, syms), &mut position);
                        position[at].offset += amount;
                    }
                    None => {}
                }
            }
        }
        square_up(&mut position, &moves, &mut coordinate);
        let appends = access.appends
            || even.iter().flat_map(Poly::syms).any(|sym| self.is_growing_length(sym, within));
        let stride = |level: usize| {
            // A loop that moves along several axes counts on the coarsest.
            let own = moves.iter().filter(|(along, ..)| *along == level);
            let coarsest =
                own.max_by_key(|(_, (row, syms), _)| (*row, syms.len())).map(|(_, axis, _)| axis);
            let amount = moves
                .iter()
                .filter(|it| it.0 == level && Some(&it.1) == coarsest)
                .map(|it| it.2)
                .sum();
            let bytes = size_of(&access.ty) as i64;
            let outlives =
                self.cx.symbols.root_born(&access.location.root) < self.nest.loops[level].start;
            let (axis, amount) = match coarsest {
                _ if appends && level == within => (Axis::default(), bytes),
                _ if appends && outlives => ((Some(usize::MAX - level), Vec::new()), 1),
                _ if self.is_scattered(&access.location, &even, level) => {
                    return (level, Stride::Indirect);
                }
                Some(axis) if amount != 0 => (axis.clone(), amount),
                _ => return (level, Stride::Invariant),
            };
            let at = coordinate(axis, &mut position);
            position[at].steps.push((level, amount));
            match position[at].axis {
                0 if amount.abs() == bytes => (level, Stride::Unit),
                0 => (level, Stride::Constant(amount)),
                _ => (level, Stride::Symbolic(self.stride_formula(subscripts, &even, level))),
            }
        };
        (path.iter().copied().map(stride).collect(), position)
    }

    fn stride_formula(
        &self,
        subscripts: &[Subscript],
        even: &[Poly],
        level: usize,
    ) -> Option<Formula> {
        let iteration = self.nest.loops[level].iteration;
        let moved = subscripts.iter().zip(even).filter(|(_, index)| index.mentions(iteration));
        let sum = moved.into_iter().try_fold(Formula::default(), |sum, (subscript, index)| {
            Some(
                &sum + &self
                    .formula(&index.in_terms_of(iteration)?.0)?
                    .scaled(subscript.unit? as f64),
            )
        });
        sum.filter(|sum| {
            !sum.terms().is_empty() && !sum.names().iter().any(|name| name.starts_with('#'))
        })
    }

    /// The index as it runs for the most part: without wrapping, clamping or rounding.
    fn smoothed(&self, index: &Poly) -> Poly {
        let symbols = &self.cx.symbols;
        if symbols.poly_born(index) < self.trace.pass.start {
            return index.clone();
        }
        let index = self.with_cursors(index).unwrap_or_else(|| index.clone());
        let is_subtracted = |sym| {
            index.terms().iter().any(|(it, factor)| *factor < 0 && it.factors().any(|it| it == sym))
        };
        let smoothed = index.substitute(|sym| match symbols.meaning(sym) {
            _ if symbols.born(sym) < self.trace.pass.start => None,
            Meaning::Floor(..) | Meaning::Quotient(..) if is_subtracted(sym) => {
                Some(Poly::default())
            }
            Meaning::Wrapped(inner, _) | Meaning::Floor(inner, _) | Meaning::Quotient(inner, _) => {
                Some(self.smoothed(inner))
            }
            Meaning::Min(a, b) | Meaning::Max(a, b) => {
                Some(self.smoothed(if symbols.poly_born(b) > symbols.poly_born(a) { b } else { a }))
            }
            _ => None,
        });
        smoothed.unwrap_or(index)
    }

    /// Data choose the element, or the node of a linked structure. Buffers that are swapped do not count.
    fn is_scattered(&self, location: &Location, even: &[Poly], level: usize) -> bool {
        let is_data = |sym: Sym| {
            self.nest.level_of(sym).is_none()
                && !self.nest.motions.contains_key(&sym)
                && self.varies(sym, level)
        };
        let mut root = &location.root;
        while let Some(source) = self.source_of(root) {
            root = &source.root;
        }
        let is_node = matches!(root, Root::Target(pointer) if is_data(*pointer))
            && even.last().is_none_or(|index| index.as_constant().is_some());
        is_node || even.iter().flat_map(Poly::syms).any(is_data)
    }

    fn varies(&self, sym: Sym, level: usize) -> bool {
        match self.cx.symbols.meaning(sym) {
            _ if self.cx.symbols.born(sym) < self.nest.loops[level].start => false,
            Meaning::Iteration => sym == self.nest.loops[level].iteration,
            Meaning::Load(cell, _) => {
                self.location_varies(cell, level) || self.is_written(cell, level)
            }
            Meaning::Unknown => true,
            computed => computed
                .operands()
                .into_iter()
                .flat_map(Poly::syms)
                .any(|it| self.varies(it, level)),
        }
    }

    pub(super) fn location_varies(&self, location: &Location, level: usize) -> bool {
        location.indices().flat_map(Poly::syms).any(|sym| self.varies(sym, level))
            || match &location.root {
                Root::Target(pointer) => self.varies(*pointer, level),
                Root::View(viewed, _) => self.location_varies(viewed, level),
                _ => false,
            }
    }

    fn is_written(&self, cell: &Location, level: usize) -> bool {
        self.nest.loops[level].own.iter().any(|(at, _)| {
            matches!(&self.dataflow[*at].op, Op::Memory(access) if access.writes && access.location == *cell)
        })
    }

    fn is_growing_length(&self, sym: Sym, level: usize) -> bool {
        matches!(self.cx.symbols.meaning(sym), Meaning::Load(cell, _) if is_length(cell) && self.is_written(cell, level))
    }

    fn range_bytes(&self, location: &Location, subscripts: &[Subscript]) -> Option<u64> {
        if let (Root::Object(var, _), false) = (&location.root, location.is_owned()) {
            return self.cx.program.variable(*var).bytes;
        }
        let mut varying = subscripts.iter().filter(|it| it.index.as_constant().is_none());
        let (Some(Subscript { index, unit }), None) = (varying.next(), varying.next()) else {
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

/// A value of unknown type counts as a word.
fn size_of(ty: &ValueType) -> u64 {
    match ty {
        ValueType::Int(looplens_ir::IntType { bits, .. }) | ValueType::Float { bits } => {
            u64::from(bits / 8)
        }
        ValueType::Bool => 1,
        ValueType::Pointer(_) | ValueType::Whole => 8,
    }
}

fn intern<T: PartialEq>(known: &mut Vec<T>, item: T) -> usize {
    known.iter().position(|other| *other == item).unwrap_or_else(|| {
        known.push(item);
        known.len() - 1
    })
}

/// With rows of `n + 2` elements, `a[at + n + 2]` is one row on, and not two columns as well. So
/// each whole step along a loop's coarsest axis takes its share of the finer offsets with it.
fn square_up(
    position: &mut Vec<Coordinate>,
    moves: &[(usize, Axis, i64)],
    coordinate: &mut impl FnMut(Axis, &mut Vec<Coordinate>) -> usize,
) {
    let mut moves: Vec<_> = moves.iter().filter(|(.., amount)| *amount != 0).collect();
    moves.sort_by_key(|(_, (row, syms), _)| std::cmp::Reverse((*row, syms.len())));
    for (at, (level, coarsest, amount)) in moves.iter().enumerate() {
        if moves[..at].iter().any(|(other, ..)| other == level) {
            continue;
        }
        for (_, finer, part) in moves[at + 1..].iter().filter(|(other, ..)| other == level) {
            let [lead, own] = [coarsest, finer].map(|axis| coordinate(axis.clone(), position));
            let taken = (position[lead].offset / amount).saturating_mul(*part);
            position[own].offset = position[own].offset.saturating_sub(taken);
        }
    }
}
