//! All that one run produced, and which file of one run answers to which of another.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use looplens_analysis::Workspace;
use looplens_source::ContentHash;

use crate::scratch::RunOutcome;

/// So much of a file helps to tell it from others with a like name.
const HEAD_BYTES: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Channel {
    Stdout,
    Stderr,
    File(PathBuf),
}

pub struct Output {
    pub channel: Channel,
    pub hash: ContentHash,
    head: Vec<u8>,
    kept: PathBuf,
}

pub struct RunOutput {
    pub outcome: RunOutcome,
    /// In the order of their channels.
    pub(super) outputs: Vec<Output>,
}

impl Channel {
    pub fn name(&self, workspace: &Workspace) -> String {
        match self {
            Self::Stdout => "standard output".into(),
            Self::Stderr => "standard error".into(),
            Self::File(path) => workspace.display_path(path),
        }
    }

    fn words(&self) -> impl Iterator<Item = &[u8]> {
        let Self::File(path) = self else { return None.into_iter().flatten() };
        let bytes = path.as_os_str().as_encoded_bytes();
        Some(bytes.split(|byte: &u8| !byte.is_ascii_alphanumeric())).into_iter().flatten()
    }
}

impl Output {
    pub fn is_empty(&self) -> bool {
        self.head.is_empty()
    }

    /// The larger, the likelier that the two are one file under two names.
    fn likeness(&self, other: &Self) -> impl Ord + use<> {
        let words = self.channel.words().zip(other.channel.words()).filter(|(a, b)| a == b);
        let head = self.head.iter().zip(&other.head).take_while(|(a, b)| a == b);
        (words.count(), self.hash == other.hash, head.count())
    }
}

impl RunOutput {
    pub fn new(mut outcome: RunOutcome) -> Self {
        outcome.removed.sort();
        let files = outcome.written.iter().map(|(path, kept)| (Channel::File(path.clone()), kept));
        let streams = [(Channel::Stdout, &outcome.stdout), (Channel::Stderr, &outcome.stderr)];
        let outputs = streams.into_iter().chain(files).map(|(channel, kept)| {
            let bytes = outcome.read(kept);
            let head = bytes[..bytes.len().min(HEAD_BYTES)].to_vec();
            Output { channel, hash: ContentHash::of(&bytes), head, kept: kept.clone() }
        });
        let mut outputs: Vec<_> = outputs.collect();
        outputs.sort_by(|a, b| a.channel.cmp(&b.channel));
        Self { outputs, outcome }
    }

    pub(super) fn read(&self, output: &Output) -> Vec<u8> {
        self.outcome.read(&output.kept)
    }

    pub(super) fn has(&self, channel: &Channel) -> bool {
        self.outputs.binary_search_by(|it| it.channel.cmp(channel)).is_ok()
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        let (own, others) = (&self.outputs, &other.outputs);
        self.outcome.failure() == other.outcome.failure()
            && self.outcome.removed == other.outcome.removed
            && own.len() == others.len()
            && own.iter().zip(others).all(|(a, b)| a.channel == b.channel && a.hash == b.hash)
    }

    /// The counterpart of each output, and those of `other` that are left over. A file whose name
    /// may vary takes the likest of the files that no name claims.
    pub(super) fn pair<'a>(
        &self,
        other: &'a Self,
        may_be_renamed: impl Fn(&Channel) -> bool,
    ) -> (Vec<Option<&'a Output>>, Vec<&'a Output>) {
        let mut named = BTreeMap::from_iter(other.outputs.iter().map(|it| (&it.channel, it)));
        let mut pairs = Vec::from_iter(self.outputs.iter().map(|it| named.remove(&it.channel)));
        let mut free: Vec<_> = named.into_values().collect();
        for (own, pair) in self.outputs.iter().zip(&mut pairs) {
            if pair.is_none() && may_be_renamed(&own.channel) {
                let best = (0..free.len()).min_by_key(|at| Reverse(own.likeness(free[*at])));
                *pair = best.map(|at| free.remove(at));
            }
        }
        (pairs, free)
    }
}
