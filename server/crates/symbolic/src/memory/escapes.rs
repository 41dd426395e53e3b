//! The locals and blocks that a pointer of unknown value may reach.

use rustc_hash::FxHashSet;

use crate::value::{Root, Time};

/// An object is known by the time at which it was made. It never stops being escaped.
#[derive(Default)]
pub struct Escapes {
    escaped: FxHashSet<Time>,
    with_older_storage: FxHashSet<Time>,
}

impl Escapes {
    pub fn contains(&self, made: Time) -> bool {
        self.escaped.contains(&made)
    }

    pub(crate) fn add(&mut self, made: impl IntoIterator<Item = Time>) {
        self.escaped.extend(made);
    }

    /// The object may have taken over the storage of an older container, as in a swap or a move.
    pub(crate) fn add_older_storage(&mut self, object: &Root) {
        self.with_older_storage.extend(object.made());
    }

    pub(super) fn may_own_older_storage(&self, made: Time) -> bool {
        self.with_older_storage.contains(&made)
    }
}
