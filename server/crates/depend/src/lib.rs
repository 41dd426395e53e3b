//! Proves that a loop's iterations are independent, or says why not, and makes the plan that a fix
//! must honour. It alone decides how safe a fix is.
//!
//! This crate never asks which language it sees, reads no source text, estimates nothing and holds
//! no English. Each module stands on those above it:
//!
//! | Module       | Job                                                                          |
//! | ------------ | ---------------------------------------------------------------------------- |
//! | `traced`     | One loop and its trace: what varies, bounds, and names for values            |
//! | `dependence` | The dependence test, with its budget                                         |
//! | `conditions` | What a proof still needs, and the guards that test it                        |
//! | `roles`      | Privates, reductions, inductions and random streams                          |
//! | `aliasing`   | Pointers that may alias, proved or required to be apart                      |
//! | `stages`     | Effects, control and memory: each gives its evidence, or [`Reason`]s         |
//! | `threads`    | What a loop risks by running on other threads                                |
//! | `plan`       | A [`Plan`], made from that evidence, and its [`Risks`]                       |
//! | `finding`    | The verdict, and the `audit` of a directive                                  |
//! | `transform`  | Interchange, tiling, vectors and offloading                                  |
//! | `analyzer`   | The way in: [`Analyzer`]. For loops as a run sees them, `run` has [`RunJudge`] |

mod aliasing;
mod analyzer;
mod audit;
mod conditions;
mod dependence;
mod dormant;
mod finding;
mod judge;
mod list;
mod plan;
mod reason;
mod resolution;
mod roles;
mod run;
mod safety;
mod stages;
mod term;
mod threads;
mod traced;
mod transform;

pub use analyzer::{Analyzer, Derivation, Observer, judged_loops};
pub use audit::{Race, RaceCause};
pub use conditions::{Claim, Condition, NamedMemory};
pub use finding::Finding;
pub use looplens_ir::{PoolHazard, Unsettled};
pub use looplens_symbolic::Pick;
pub use plan::{
    CopyBack, Kernel, Legality, Mapping, Nesting, Offload, Plan, PoolUse, Reordering, STACK_BYTES,
    Slice, SliceWidth, StoredScalar, Swap, SwapMisuse, Sweep, TimeTiling, Transforms, Triangle,
    Unproved, Vectors, Workload,
};
pub use reason::{
    CarriedDependence, Dependence, DependenceKind, IndexDoubt, NearMiss, Reason, SideEffect,
    SourceAccess, Verdict,
};
pub use resolution::Resolution;
pub use roles::{
    Extremum, Induction, Mention, Private, RandomStream, Reduction, ReductionTarget, Section,
};
pub use run::{
    Explanation, ObservedAccess, ObservedDependence, ObservedPrivate, Remedy, RunJudge, Watched,
};
pub use safety::{Hazard, Risk, Risks, Safety, Tested};
pub use term::{AddressRange, Guard, Term};
pub use threads::StackUse;
pub use transform::AnalysisLevel;
