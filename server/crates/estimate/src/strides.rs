//! How the loops around an access move it.
//!
//! Each term of a subscript is an amount along an axis. In loops over `i` and `j`, for doubles,
//! `a[i * n + j + 1]` has three:
//!
//! | Term    | Axis      | Amount | So                                     |
//! | ------- | --------- | ------ | -------------------------------------- |
//! | `i * n` | `n` bytes | 8      | The stride in `i` is the formula `8 n` |
//! | `j`     | Bytes     | 8      | The stride in `j` is one element       |
//! | `1`     | Bytes     | 8      | It lies 8 bytes after `a[i * n + j]`   |

use looplens_ir::ValueType;
use looplens_model::{Coordinate, Formula, Stride};
use looplens_symbolic::{Location, Meaning, MemoryOp, Op, Poly, Root, Sym};

use crate::WorkTable;
use crate::axes::{ArrayPosition, Axes, Axis, Move};
use crate::spelling::{has_loop_variables, is_length};

/// One subscript, with the bytes of one step in it. Rows that lie anywhere have none.
pub(crate) struct ScaledIndex<'t> {
    pub index: &'t Poly,
    pub unit: Option<u64>,
}

impl WorkTable<'_, '_, '_> {
    /// The stride of an access in each loop around it, the outermost first, and its position.
    pub(crate) fn movement(
        &self,
        access: &MemoryOp,
        subscripts: &[ScaledIndex],
        within: usize,
        axes: &mut Axes,
    ) -> (Vec<(usize, Stride)>, Vec<Coordinate>) {
        let even: Vec<Poly> = subscripts.iter().map(|it| self.smoothed(it.index)).collect();
        let mut path: Vec<usize> = self.nest.outwards(within).collect();
        path.reverse();
        let mut position = ArrayPosition::new(axes);
        let moves = self.moves_of(subscripts, &even, &path, &mut position);
        position.square_up(&moves);
        let appends = access.appends
            || even.iter().flat_map(Poly::syms).any(|sym| self.is_growing_length(sym, within));
        let bytes = size_of(&access.ty) as i64;
        let stride = |level: usize| {
            // A loop that moves along several axes counts on the coarsest.
            let own = || moves.iter().filter(|it| it.level == level);
            let coarsest = own().map(|it| &it.axis).max_by_key(|axis| axis.coarseness());
            let amount = own().filter(|it| Some(&it.axis) == coarsest).map(|it| it.amount).sum();
            let outlives =
                self.cx.symbols.root_born(&access.location.root) < self.nest.loops[level].start;
            let (axis, amount) = match coarsest {
                _ if appends && level == within => (Axis::BYTES, bytes),
                // What each iteration appends is a row of its own, apart from those of subscripts.
                _ if appends && outlives => {
                    (Axis { row: Some(usize::MAX - level), ..Axis::BYTES }, 1)
                }
                _ if self.is_scattered(&access.location, &even, level) => return Stride::Indirect,
                Some(axis) if amount != 0 => (axis.clone(), amount),
                _ => return Stride::Invariant,
            };
            position.on(&axis).steps.push((level, amount));
            match axis == Axis::BYTES {
                true if amount.abs() == bytes => Stride::Unit,
                true => Stride::Constant(amount),
                false => Stride::Symbolic(self.stride_formula(subscripts, &even, level)),
            }
        };
        let strides = path.iter().copied().zip(path.iter().copied().map(stride)).collect();
        (strides, position.coordinates)
    }

    /// The terms of the subscripts that a loop of `path` moves. The others go into `position`.
    fn moves_of(
        &self,
        subscripts: &[ScaledIndex],
        even: &[Poly],
        path: &[usize],
        position: &mut ArrayPosition,
    ) -> Vec<Move> {
        let level_of = |sym: &Sym| self.nest.level_of(*sym).filter(|level| path.contains(level));
        let mut moves = Vec::new();
        for (ordinal, (subscript, index)) in subscripts.iter().zip(even).enumerate() {
            let row = subscript.unit.is_none().then_some(ordinal);
            let terms = index.terms().iter().map(|(it, factor)| (it.factors().collect(), *factor));
            for (mut scale, factor) in terms.chain([(Vec::new(), index.constant_term())]) {
                let amount = factor.saturating_mul(subscript.unit.unwrap_or(1).into());
                let amount = amount.clamp(-1 << 56, 1 << 56) as i64;
                let moved_by =
                    scale.iter().enumerate().rev().find_map(|(at, sym)| Some((at, level_of(sym)?)));
                if let Some((at, level)) = moved_by {
                    scale.remove(at);
                    moves.push(Move { level, axis: Axis { row, scale }, amount });
                } else if amount != 0 {
                    position.on(&Axis { row, scale }).offset += amount;
                }
            }
        }
        moves
    }

    fn stride_formula(
        &self,
        subscripts: &[ScaledIndex],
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
        sum.filter(|sum| !sum.terms().is_empty() && !has_loop_variables(sum))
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

    pub(crate) fn location_varies(&self, location: &Location, level: usize) -> bool {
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
}

/// A value of unknown type counts as a word.
pub(crate) fn size_of(ty: &ValueType) -> u64 {
    match ty {
        ValueType::Int(looplens_ir::IntType { bits, .. }) | ValueType::Float { bits } => {
            u64::from(bits / 8)
        }
        ValueType::Bool => 1,
        ValueType::Pointer(_) | ValueType::Whole => 8,
    }
}
