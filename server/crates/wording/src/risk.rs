//! What a fix's title must warn of.

use looplens_depend::{Hazard, PoolHazard, Risk, Risks};

use crate::claim::{claim, more_conditions};

/// Untested conditions beyond these are only counted.
const MOST_NAMED: usize = 3;

/// Remarks for a title: "the rounding of sum may change", "unsafe unless a and b do not overlap".
pub fn warnings(risks: &Risks) -> Vec<String> {
    let is_condition = |risk: &&Risk| matches!(risk, Risk::Untested(_));
    let unnamed = risks.iter().filter(is_condition).count().saturating_sub(MOST_NAMED);
    let (mut warnings, mut conditions) = (Vec::new(), 0);
    for risk in risks.iter() {
        conditions += usize::from(is_condition(&risk));
        if !is_condition(&risk) || conditions <= MOST_NAMED {
            warnings.push(warning(risk));
        } else if conditions == MOST_NAMED + 1 {
            warnings.push(more_conditions(unnamed));
        }
    }
    warnings
}

fn pool_hazard(hazard: &PoolHazard) -> String {
    match hazard {
        PoolHazard::Held(name) => format!("it may deadlock, since it may run while {name} is held"),
        PoolHazard::StartsInitializer(name) => {
            format!("it may deadlock, since it may initialise {name}, which uses rayon too")
        }
        PoolHazard::ThreadLocal(name) => {
            format!("its worker may run another job while the thread-local {name} is in use")
        }
        PoolHazard::BlockedJobs(name) => {
            format!("it may deadlock, since rayon's workers may all wait in {name}")
        }
        PoolHazard::LaterSetUp(name) => format!("it may run before {name}, which then fails"),

        PoolHazard::CaughtPanic(name) => {
            format!("{name} goes on after a panic, when later iterations may have run")
        }
        PoolHazard::TableOrder => "a table with a fixed hasher may get another order".into(),
    }
}

fn warning(risk: &Risk) -> String {
    match risk {
        Risk::Reassociation(names) => format!("the rounding of {} may change", names.join(", ")),
        Risk::VectorArithmetic => "the rounding may change".into(),
        Risk::VectorBuiltIns => "the rounding of built-in functions may change".into(),
        Risk::DeviceArithmetic => "a device may round differently".into(),
        Risk::NewRandomNumbers => {
            "unsafe: each iteration gets its own random stream, so the numbers change".into()
        }
        Risk::Regrouping(name, hazard) => match hazard {
            Hazard::Nan => format!("unsafe if {name} meets a NaN, which makes it start again"),
            Hazard::Zeros => {
                format!("unsafe if 0.0 and -0.0 tie for {name}, or it starts as NaN or infinity")
            }
            Hazard::Start => {
                format!("unsafe if {name} starts as NaN or infinity, or as a zero that ties")
            }
            Hazard::Overflow => {
                format!("unsafe if a part of {name} overflows in a build that checks for that")
            }
        },
        Risk::Untested(untested) => format!("unsafe unless {}", claim(untested)),
        Risk::UnprovedSharing(value) => format!("builds only if {value} is Send and Sync"),
        Risk::DeepRecursion(name) => {
            format!("unsafe: the recursion in {name} may overflow a worker's stack")
        }
        Risk::LargeValue(name) => format!("unsafe: {name} may overflow a worker's stack"),
        Risk::Pool(hazard) => format!("unsafe: {}", pool_hazard(hazard)),
        Risk::WakesPragma(place) => {
            format!("unsafe: OpenMP also wakes the pragma at {place}, which is not proved")
        }
        Risk::WakesCode(file) => format!("unsafe: OpenMP also changes the code of {file}"),
        Risk::ReplacedRuntime(file) => {
            format!("unsafe unless OpenMP's own omp_get_thread_num replaces the one in {file}")
        }
        Risk::Errno { setter, reader } => {
            format!("unsafe if {reader} reads the errno that {setter} sets")
        }
        Risk::FloatMode(sign) => {
            format!("unsafe: {sign} sets the floating-point mode of one thread only")
        }
        Risk::FloatFlags(sign) => {
            format!("unsafe: {sign} reads the floating-point flags of one thread only")
        }
        Risk::ThreadLocale(sign) => format!("unsafe: {sign} sets the locale of one thread only"),
        Risk::Signals(sign) => {
            format!("unsafe: a signal may reach another thread than {sign} expects")
        }
        Risk::Fork(sign) => format!("unsafe: threads may hang in the child of {sign}"),
        Risk::ChangedLaunch => {
            "unsafe unless the launch has no offset and reaches the kernel's bound".into()
        }
    }
}
