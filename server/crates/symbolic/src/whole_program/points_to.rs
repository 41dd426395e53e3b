//! Tells two accesses apart by what their pointers can point to in the whole program.

use looplens_ir::ValueType;

use crate::context::Context;
use crate::program::{Pointee, PointerCell, PointsTo, PointsToSet, Reliance};
use crate::record::Event;
use crate::value::{Location, Meaning, Root, Step};

impl Context<'_, '_> {
    /// No access of the one group can be in the same allocation or variable as one of the other.
    pub fn points_to_separates(&mut self, groups: [Vec<&Event>; 2]) -> bool {
        let Some(points_to) = self.program.points_to() else { return false };
        let [first, second] = groups
            .map(|events| Vec::from_iter(events.iter().map(|it| self.reached(points_to, it))));
        let differ = first.iter().all(|a| second.iter().all(|b| a.is_apart_from(b)));
        if differ {
            self.rely_on(Reliance::Program);
        }
        differ
    }

    fn reached(&self, points_to: &PointsTo, event: &Event) -> PointsToSet {
        let mut reached = self.block_of(points_to, &event.location);
        // A pointer that is set in a branch has no one value, but its variable has them all.
        if let Some(var) = event.origin.filter(|_| reached.is_anywhere())
            && matches!(self.program.variable(var).ty, ValueType::Pointer(_))
            && matches!(event.location.root.base(), Root::Target(_) | Root::Heap(_))
        {
            reached = points_to.of_cell(&PointerCell::Variable(var));
        }
        if event.ty == ValueType::Whole {
            reached.absorb(&PointsToSet::of(Pointee::Container));
        }
        reached
    }

    fn block_of(&self, points_to: &PointsTo, location: &Location) -> PointsToSet {
        let cell = match &location.root {
            _ if location.is_owned() => return PointsToSet::of(Pointee::Container),
            Root::View(viewed, _) => return self.block_of(points_to, viewed),
            Root::Object(var, _) => return PointsToSet::of(Pointee::Variable(*var)),
            Root::Target(pointer) => match self.symbols.meaning(*pointer) {
                Meaning::Entry(var) => Some(PointerCell::Variable(*var)),
                Meaning::Load(cell, _) => self.cell_at(points_to, cell),
                _ => None,
            },
            Root::Heap(_) | Root::Null | Root::Constant => None,
        };
        cell.map_or(PointsToSet::of(Pointee::Anywhere), |cell| points_to.of_cell(&cell))
    }

    fn cell_at(&self, points_to: &PointsTo, cell: &Location) -> Option<PointerCell> {
        match (&cell.root, cell.steps.last()) {
            (Root::Object(var, _), None) => Some(PointerCell::Variable(*var)),
            (_, Some(Step::Field(field))) => Some(PointerCell::Field(field.clone())),
            (root, Some(Step::Index(_))) => {
                let is_own = matches!(root, Root::Heap(_));
                (is_own || !self.block_of(points_to, cell).is_anywhere())
                    .then_some(PointerCell::Tables)
            }
            _ => None,
        }
    }
}
