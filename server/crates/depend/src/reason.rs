//! The verdicts, and the reasons for which a loop does not get a good one.

use looplens_ir::{Name, Site};
use looplens_symbolic::{Attribution, EarlyExit, OpaqueCause};
use schemars::JsonSchema;
use serde::Serialize;

/// Ordered from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Independent,
    Conditional,
    Unknown,
    Dependent,
}

/// Why a loop is `dependent` or `unknown`.
#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    /// The loop does something besides reading and writing memory.
    Effect(SideEffect, Attribution),
    /// The budget ran out.
    TooLarge(Site),
    /// All iterations draw from one generator, for which a fix can give each a stream of its own.
    RandomStream {
        function: Name,
        generator: Option<Name>,
        draws: Vec<Site>,
    },
    /// The loop has no counter, or one that may not count evenly to its bound.
    NoTripCount {
        counter: Option<Name>,
        site: Site,
    },
    ChangesCounter(SourceAccess),
    /// The counter is reached by another way than its name.
    SharesCounter(SourceAccess),
    ChangesBound {
        write: SourceAccess,
        read: SourceAccess,
    },
    /// The loop can stop early, and in parallel later iterations would still make this write.
    WritesPastStop(SourceAccess),
    /// A subscript may run out of its row, and so reach the other access.
    LeavesRow {
        access: SourceAccess,
        other: SourceAccess,
    },
    /// The loop sets the pointer of an access in a way that was not followed.
    UntracedPointer {
        access: SourceAccess,
        other: SourceAccess,
    },
    /// The two are in one object, but which bytes each touches is not known.
    UnknownBytes {
        write: SourceAccess,
        other: SourceAccess,
        why: Name,
    },
    /// The indices cannot be compared. Without `other`, the write is compared with itself.
    UnknownIndex {
        write: SourceAccess,
        other: Option<SourceAccess>,
        why: IndexDoubt,
    },
    Carried(Box<CarriedDependence>),
}

/// The names of functions, and the clauses, are those that the front end put in the IR.
#[derive(Clone, Debug, PartialEq)]
pub enum SideEffect {
    /// Code that cannot be seen.
    Opaque(OpaqueCause),
    /// Code whose result may depend on the order of the iterations, as a clause.
    Unordered(Name),
    InputOutput(Name),
    HiddenState(Name),
    /// A draw from a generator that no fix can replace.
    Draw(Name),
    Exit(EarlyExit),
}

/// A read or a write, as the user wrote it.
#[derive(Clone, Debug, PartialEq)]
pub struct SourceAccess {
    /// `a[i + 1]`
    pub text: Name,
    /// `a`
    pub variable: Name,
    pub at: Attribution,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexDoubt {
    Loaded,
    /// It is computed from data.
    Computed,
    /// The solver cannot decide, or does not know all about the inner loops.
    Intricate,
}

/// Two accesses to one cell, of which at least one writes. The source comes first.
#[derive(Clone, Debug, PartialEq)]
pub struct Dependence {
    pub kind: DependenceKind,
    pub source: SourceAccess,
    pub sink: SourceAccess,
}

/// A dependence whose sink is in a later iteration than its source.
#[derive(Clone, Debug, PartialEq)]
pub struct CarriedDependence {
    pub dependence: Dependence,
    /// In iterations, if it is always the same.
    pub distance: Option<i128>,
    /// Every iteration writes the same cell.
    pub is_scalar: bool,
    pub near_miss: Option<NearMiss>,
    /// The positions in the trace of the write and the other access that were tested.
    pub(crate) events: (usize, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DependenceKind {
    /// A read after a write.
    Flow,
    /// A write after a read.
    Anti,
    /// A write after a write.
    Output,
}

/// Why memory that looks private, or like a reduction, is not.
#[derive(Clone, Debug, PartialEq)]
pub enum NearMiss {
    /// It is scratch space, but not a variable that each thread can be given a copy of.
    UnnamedScratch,
    /// It is scratch space that may be read after the loop, and the last iteration may not set it.
    LastValue,
    /// This access uses the running value.
    RunningValueUsed(SourceAccess),
    /// This access updates it with another operator.
    MixedOperators(SourceAccess),
    /// This access updates it under another name.
    SecondName(SourceAccess),
}

impl Reason {
    /// `Dependent` if something is known to be carried, and else `Unknown`.
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Effect(SideEffect::Opaque(_) | SideEffect::Unordered(_), _)
            | Self::TooLarge(_)
            | Self::NoTripCount { .. }
            | Self::LeavesRow { .. }
            | Self::UntracedPointer { .. }
            | Self::UnknownBytes { .. }
            | Self::UnknownIndex { .. } => Verdict::Unknown,
            Self::Effect(..)
            | Self::RandomStream { .. }
            | Self::ChangesCounter(_)
            | Self::SharesCounter(_)
            | Self::ChangesBound { .. }
            | Self::WritesPastStop(_)
            | Self::Carried(_) => Verdict::Dependent,
        }
    }

    pub fn variable(&self) -> Option<&Name> {
        match self {
            Self::RandomStream { generator, .. } => generator.as_ref(),
            _ => self.accesses().first().map(|access| &access.variable),
        }
    }

    /// The accesses or calls concerned, in the loop's own text: the source first, then the sink.
    pub fn sites(&self) -> Vec<Site> {
        match self {
            Self::Effect(_, at) => vec![at.site],
            Self::TooLarge(site) | Self::NoTripCount { site, .. } => vec![*site],
            Self::RandomStream { draws, .. } => draws.clone(),
            _ => self.accesses().iter().map(|access| access.at.site).collect(),
        }
    }

    fn accesses(&self) -> Vec<&SourceAccess> {
        match self {
            Self::Effect(..)
            | Self::TooLarge(_)
            | Self::RandomStream { .. }
            | Self::NoTripCount { .. } => Vec::new(),
            Self::ChangesCounter(only) | Self::SharesCounter(only) | Self::WritesPastStop(only) => {
                vec![only]
            }
            Self::ChangesBound { write: access, read: other }
            | Self::LeavesRow { access, other }
            | Self::UntracedPointer { access, other }
            | Self::UnknownBytes { write: access, other, .. } => vec![access, other],
            Self::UnknownIndex { write, other, .. } => vec![write, other.as_ref().unwrap_or(write)],
            Self::Carried(carried) => vec![&carried.dependence.source, &carried.dependence.sink],
        }
    }

    /// Adds the reason unless an earlier one stands for it. Nothing counts as a repeat until there
    /// are more reasons than the loop has random `streams`, since a fix can cure those.
    pub(crate) fn add_to(self, reasons: &mut Vec<Self>, streams: usize) {
        if reasons.len() <= streams || !reasons.iter().any(|known| self.repeats(known)) {
            reasons.push(self);
        }
    }

    fn repeats(&self, known: &Self) -> bool {
        use SideEffect::{Exit, Opaque};
        match (self, known) {
            (Self::Effect(Exit(_), a), Self::Effect(Exit(_), b)) => a.site.line == b.site.line,
            // A front end may say of one call what execution says of another.
            (Self::Effect(Opaque(a), _), Self::Effect(Opaque(b), _)) => {
                a.to_string() == b.to_string()
            }
            (Self::Effect(effect, _), Self::Effect(other, _)) => effect == other,
            (Self::TooLarge(_), Self::TooLarge(_)) => true,
            _ => {
                self.variable().is_some_and(|variable| known.variable() == Some(variable))
                    && known.verdict() >= self.verdict()
            }
        }
    }
}
