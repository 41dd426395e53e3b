//! The parts that one proof about a loop works with.

use crate::conditions::Conditions;
use crate::dependence::DependenceTest;
use crate::resolution::Resolutions;
use crate::roles::Roles;
use crate::traced::TracedLoop;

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
}
