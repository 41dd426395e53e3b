//! How a blocking call may be split, so that its transfer overlaps the work after it.

use looplens_depend::Risks;
use looplens_ir::Loop;

/// How to split a blocking call into a set-up, a start and a wait. Blocks and loops are counted as
/// in the call's form.
#[derive(Debug)]
#[non_exhaustive]
pub struct MessagePlan<'a> {
    pub wait: Wait,
    /// What keeps the wait from going further, as a clause: "line 12 writes halo[i]".
    pub obstacle: Option<String>,
    /// Where one request can serve every iteration.
    pub reuse: Option<RequestReuse<'a>>,
}

impl MessagePlan<'_> {
    /// None: the buffer is left alone until the wait, so the same bytes are sent and received.
    pub fn risks(&self) -> Risks {
        std::iter::empty().collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    AtOnce,
    /// After this follower of this block.
    After {
        block: usize,
        follower: usize,
    },
    /// In the next iteration, after this many of the last block's leaders, and after the loop.
    NextIteration {
        leaders: usize,
    },
}

#[derive(Debug)]
pub struct RequestReuse<'a> {
    /// The outermost loop through which the arguments stay the same.
    pub level: usize,
    pub repeated: &'a Loop,
    pub setup: Setup,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setup {
    BeforeLoop,
    /// The arguments may be invalid if the loop does not run.
    BeforeLoopIfItRuns,
    /// They may be invalid where the call is not reached, or cannot be named before the loop.
    OnFirstUse,
}
