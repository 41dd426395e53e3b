//! The parts that one proof about a loop works with.

use looplens_symbolic::Phase;

use crate::conditions::Conditions;
use crate::dependence::DependenceTest;
use crate::resolution::{Resolution, Resolutions};
use crate::roles::{Role, Roles};
use crate::traced::{TracedLoop, distinct};

/// Each part keeps its own state, and the stages of a proof lend the parts to one another.
pub(crate) struct Judge<'t, 'p, 'a> {
    pub traced: TracedLoop<'t, 'p, 'a>,
    pub test: DependenceTest,
    pub roles: Roles,
    pub conditions: Conditions,
    pub resolutions: Resolutions,
}

impl<'t, 'p, 'a> Judge<'t, 'p, 'a> {
    pub fn new(traced: TracedLoop<'t, 'p, 'a>) -> Self {
        Self {
            traced,
            test: DependenceTest::new(None),
            roles: Roles::default(),
            conditions: Conditions::default(),
            resolutions: Resolutions::default(),
        }
    }

    /// One of each set of like writes, with what became of it.
    pub fn resolved_writes(&self) -> Vec<(usize, Vec<Resolution>)> {
        let events = self.traced.trace.events.iter().enumerate();
        let writes = distinct(events.filter(|(_, it)| it.writes && it.phase != Phase::Setup));
        let resolve = |(write, _)| {
            let role = self.roles.of(write).map(|role| match role {
                Role::Private => Resolution::Private,
                Role::Reduction(_) => Resolution::Reduction,
            });
            (write, role.iter().chain(self.resolutions.of(write)).copied().collect())
        };
        writes.into_iter().map(resolve).collect()
    }
}
