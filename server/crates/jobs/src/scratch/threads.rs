//! How many threads a fix gets on this machine.

use std::ffi::OsString;
use std::num::NonZero;

use looplens_analysis::Config;
use looplens_rewrite::FixKind;

const OPENMP: &str = "OMP_NUM_THREADS";
const OPENMP_LIMIT: &str = "OMP_THREAD_LIMIT";
const RAYON: &str = "RAYON_NUM_THREADS";

pub struct Threads {
    pub count: usize,
    pub cores: usize,
    /// The variable that has set the count.
    set_by: Option<&'static str>,
    /// The one that could.
    variable: &'static str,
}

impl Threads {
    pub fn of(config: &Config, kind: FixKind) -> Self {
        let value = |name: &'static str| {
            let text = config.env.get(name).cloned().or_else(|| std::env::var(name).ok())?;
            let count: NonZero<usize> = text.split(',').next()?.trim().parse().ok()?;
            Some((count.get(), Some(name)))
        };
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let (variable, limit) =
            if kind == FixKind::Rayon { (RAYON, None) } else { (OPENMP, value(OPENMP_LIMIT)) };
        let wanted = value(variable).unwrap_or((cores, None));
        let (count, set_by) = limit.filter(|it| it.0 < wanted.0).unwrap_or(wanted);
        Self { count, cores, set_by, variable }
    }

    /// Why there is only one, with the cure.
    pub fn why_one(&self) -> Option<String> {
        (self.count == 1).then(|| match self.set_by {
            Some(name) => format!("{name} is 1. Unset it, or raise it"),
            None => format!(
                "only one core can be used here. Set {}=2 to compare the results all the same",
                self.variable
            ),
        })
    }

    /// The environment that gives a program this many.
    pub fn asking_for(count: usize) -> Vec<(&'static str, OsString)> {
        [OPENMP, OPENMP_LIMIT, RAYON].map(|name| (name, count.to_string().into())).into()
    }
}
