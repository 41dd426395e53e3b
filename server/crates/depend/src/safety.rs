//! How safe a fix is. A rewrite says what form its edit has, and the plan says what that risks.

use looplens_ir::{Name, PoolHazard};
use schemars::JsonSchema;
use serde::Serialize;

use crate::conditions::Claim;

/// Ordered from the safest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Safety {
    /// The same results, bit for bit.
    Safe,
    /// A floating-point reduction is reordered.
    Rounding,
    /// Rests on an unchecked condition, or changes a random stream.
    Unsafe,
}

/// A way in which regrouping could change a reduction's result by more than rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hazard {
    /// A NaN takes the place of the extremum, which then starts again from the next value.
    Nan,
    /// Zeros of both signs may tie for the extremum.
    Zeros,
    /// A share that starts from a large finite value, and is combined as the compiler likes, may not
    /// give back a start that is NaN, infinite or zero.
    Start,
    /// A share may overflow where the running total does not, and the build checks for that.
    Overflow,
}

/// A way in which a fix could change what a program does.
#[derive(Clone, Debug, PartialEq)]
pub enum Risk {
    /// The floating-point reductions into these variables are grouped differently.
    Reassociation(Vec<Name>),
    /// A kernel's loop computes in vectors, which may round differently.
    VectorArithmetic,
    /// The vector forms of a device's built-in functions may round differently.
    VectorBuiltIns,
    /// A device may round products and the library's functions differently.
    DeviceArithmetic,
    /// Each iteration gets its own random stream.
    NewRandomNumbers,
    /// The edit regroups this reduction, and does not deal with the hazard.
    Regrouping(Name, Hazard),
    /// The edit does not test this condition.
    Untested(Claim),
    /// The front end could not show that threads may share this.
    UnprovedSharing(Name),
    /// The second function may read the `errno` that the first sets in the loop.
    Errno { setter: Name, reader: Name },
    /// Other threads may not have the floating-point mode that this sets.
    FloatMode(Name),
    /// This does not see the floating-point flags that other threads raise.
    FloatFlags(Name),
    /// Other threads do not have the locale that this sets.
    ThreadLocale(Name),
    /// This counts on signals going to the thread that runs it.
    Signals(Name),
    /// The process that this makes may wait for threads that only its parent has.
    Fork(Name),
    /// This recursion may be too deep for a worker's stack.
    DeepRecursion(Name),
    /// This value may be too large for a worker's stack.
    LargeValue(Name),
    /// Something else in the program may not suit a pool of workers.
    Pool(PoolHazard),
    /// The host must launch a kernel with fewer work-items.
    ChangedLaunch,
    /// The build gets OpenMP, which wakes a pragma that is not proved. It is named by file and line.
    WakesPragma(Name),
    /// The build gets OpenMP, and this file then has other code.
    WakesCode(Name),
    /// This file has serial stand-ins for functions of OpenMP's library, on which a parallel loop relies.
    ReplacedRuntime(Name),
}

/// All the risks of one fix, in the order in which its title should name them.
#[derive(Clone, Debug, PartialEq)]
pub struct Risks(Vec<Risk>);

impl Risks {
    pub fn iter(&self) -> impl Iterator<Item = &Risk> {
        self.0.iter()
    }

    pub fn safety(&self) -> Safety {
        let safety = |risk: &Risk| match risk {
            Risk::Reassociation(_)
            | Risk::VectorArithmetic
            | Risk::VectorBuiltIns
            | Risk::DeviceArithmetic => Safety::Rounding,
            Risk::NewRandomNumbers
            | Risk::Regrouping(..)
            | Risk::Untested(_)
            | Risk::UnprovedSharing(_)
            | Risk::Errno { .. }
            | Risk::FloatMode(_)
            | Risk::FloatFlags(_)
            | Risk::ThreadLocale(_)
            | Risk::Signals(_)
            | Risk::Fork(_)
            | Risk::DeepRecursion(_)
            | Risk::LargeValue(_)
            | Risk::Pool(_)
            | Risk::ChangedLaunch
            | Risk::WakesPragma(_)
            | Risk::WakesCode(_)
            | Risk::ReplacedRuntime(_) => Safety::Unsafe,
        };
        self.iter().map(safety).max().unwrap_or(Safety::Safe)
    }

    /// For an edit that leaves in `errno` what the last iteration to set it did.
    pub fn with_errno_kept(mut self) -> Self {
        self.0.retain(|risk| !matches!(risk, Risk::Errno { .. }));
        self
    }

    /// For an edit that needs the host to launch a kernel with fewer work-items.
    pub fn with_smaller_launch(mut self) -> Self {
        self.0.push(Risk::ChangedLaunch);
        self
    }

    /// For an edit whose form gives these reductions their serial result in spite of their hazards.
    pub fn with_exact(mut self, reductions: &[Name]) -> Self {
        self.0
            .retain(|risk| !matches!(risk, Risk::Regrouping(name, _) if reductions.contains(name)));
        self
    }

    /// For an edit that hands a value to other threads, whose type the front end has doubts about.
    pub fn with_shared(mut self, doubtful: Option<Name>) -> Self {
        self.0.extend(doubtful.map(Risk::UnprovedSharing));
        self
    }
}

impl IntoIterator for Risks {
    type Item = Risk;
    type IntoIter = std::vec::IntoIter<Risk>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl FromIterator<Risk> for Risks {
    fn from_iter<I: IntoIterator<Item = Risk>>(risks: I) -> Self {
        Self(risks.into_iter().collect())
    }
}

/// Which of a plan's conditions an edit tests before the loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tested {
    Nothing,
    /// Those that have guards.
    Guards,
}
