//! Tells two accesses apart by where, in the whole program, their pointers come from.

use looplens_ir::ValueType;

use crate::context::Context;
use crate::execute::Event;
use crate::program::{Holder, Origin, OriginSet, Origins, Reliance};
use crate::values::{Location, Meaning, Root, Step};

impl Context<'_, '_> {
    /// No access of the one group can be in the same allocation or variable as one of the other.
    pub fn origins_differ(&mut self, groups: [Vec<&Event>; 2]) -> bool {
        let Some(origins) = self.program.origins() else { return false };
        let [first, second] =
            groups.map(|events| Vec::from_iter(events.iter().map(|it| self.reached(origins, it))));
        let differ = first.iter().all(|a| second.iter().all(|b| a.is_apart_from(b)));
        if differ {
            self.reliance = Reliance::Program;
        }
        differ
    }

    fn reached(&self, origins: &Origins, event: &Event) -> OriginSet {
        let mut reached = self.block_of(origins, &event.location);
        // A pointer that is set in a branch has no one value, but its variable has them all.
        if let Some(var) = event.origin.filter(|_| reached.is_anywhere())
            && matches!(self.program.variable(var).ty, ValueType::Pointer(_))
            && matches!(event.location.root.base(), Root::Target(_) | Root::Heap(_))
        {
            reached = origins.held_by(&Holder::Variable(var));
        }
        if event.ty == ValueType::Whole {
            reached.absorb(&OriginSet::of(Origin::Container));
        }
        reached
    }

    fn block_of(&self, origins: &Origins, location: &Location) -> OriginSet {
        let holder = match &location.root {
            _ if location.is_owned() => return OriginSet::of(Origin::Container),
            Root::View(viewed, _) => return self.block_of(origins, viewed),
            Root::Object(var, _) => return OriginSet::of(self.program.origin_of(*var)),
            Root::Target(pointer) => match self.symbols.meaning(*pointer) {
                Meaning::Entry(var) => Some(Holder::Variable(*var)),
                Meaning::Load(cell, _) => self.holder_at(origins, cell),
                _ => None,
            },
            Root::Heap(_) | Root::Null | Root::Constant => None,
        };
        holder.map_or(OriginSet::of(Origin::Anywhere), |holder| origins.held_by(&holder))
    }

    fn holder_at(&self, origins: &Origins, cell: &Location) -> Option<Holder> {
        match (&cell.root, cell.steps.last()) {
            (Root::Object(var, _), None) => Some(Holder::Variable(*var)),
            (_, Some(Step::Field(field))) => Some(Holder::Field(field.clone())),
            (root, Some(Step::Index(_))) => {
                let is_own = matches!(root, Root::Heap(_));
                (is_own || !self.block_of(origins, cell).is_anywhere()).then_some(Holder::Tables)
            }
            _ => None,
        }
    }
}
