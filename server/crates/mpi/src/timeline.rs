//! Runs a whole function, calls expanded, and keeps all that it does in order.

use looplens_ir::{Exchange, Expr, Loop, LoopId, Node, Site};
use looplens_symbolic::program::Func;
use looplens_symbolic::{
    Accessed, Attribution, Context, EvaluatedMessage, Executor, MemoryRange, Mode, NoteKind,
    ScopeId, State, Sym,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// The largest callee that is expanded: at first, and if that takes too long.
const EXPANSION_LIMITS: [u64; 2] = [4000, 120];

pub(crate) struct Timeline<'a> {
    pub moments: Vec<Moment<'a>>,
    /// The indices by which a library function reaches an unknown stretch of an array.
    pub open_indices: FxHashSet<Sym>,
}

pub(crate) struct Moment<'a> {
    pub kind: MomentKind<'a>,
    pub scope: ScopeId,
    pub at: Attribution,
}

pub(crate) enum MomentKind<'a> {
    Access(MemoryRange),
    Message {
        call: EvaluatedMessage<'a>,
        /// The loops around it before which its arguments have these values already.
        same_before: Vec<&'a Loop>,
    },
    Effect(NoteKind),
    /// Containers exchange their storage.
    Relocation,
}

impl<'a> Moment<'a> {
    pub fn message(&self) -> Option<&EvaluatedMessage<'a>> {
        if let MomentKind::Message { call, .. } = &self.kind { Some(call) } else { None }
    }

    pub fn action(&self) -> Option<Exchange> {
        self.message().map(|call| call.message.action)
    }
}

/// Where something that happens in a callee is said to stand.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CalleeSites {
    AtTheCall,
    /// In the callee's text if that is in this file of the first unit, and otherwise at the call.
    InFile(u32),
}

impl<'a> Timeline<'a> {
    /// `None` if the function is too large.
    pub fn of(cx: &mut Context<'_, 'a>, func: Func, callee_sites: CalleeSites) -> Option<Self> {
        EXPANSION_LIMITS.into_iter().find_map(|expansion_limit| {
            let timeline = Self { moments: Vec::new(), open_indices: FxHashSet::default() };
            let loop_entries = FxHashMap::default();
            let mode = Following { timeline, callee_sites, expansion_limit, loop_entries };
            Some(Executor::run_function(cx, func, mode)?.timeline)
        })
    }
}

/// The mode that keeps a timeline.
struct Following<'a> {
    timeline: Timeline<'a>,
    callee_sites: CalleeSites,
    expansion_limit: u64,
    loop_entries: FxHashMap<LoopId, State>,
}

type Follower<'c, 'p, 'a> = Executor<'c, 'p, 'a, Following<'a>>;

impl<'a> Mode<'a> for Following<'a> {
    /// The number of moments.
    type Checkpoint = usize;

    fn checkpoint(&self) -> usize {
        self.timeline.moments.len()
    }

    fn roll_back(&mut self, moments: usize) {
        self.timeline.moments.truncate(moments);
    }

    fn expansion_limit(&self) -> u64 {
        self.expansion_limit
    }

    fn access(executor: &mut Follower<'_, '_, 'a>, accessed: Accessed) -> Option<usize> {
        let Accessed { address, access, writes, is_register, .. } = accessed;
        if !is_register {
            let (ty, text) = (access.ty.clone(), access.text.clone());
            let range = MemoryRange::single(address.location.clone(), ty, writes, text);
            add(executor, MomentKind::Access(range), access.site);
        }
        None
    }

    fn note(executor: &mut Follower<'_, '_, 'a>, kind: NoteKind, site: Site) {
        add(executor, MomentKind::Effect(kind), site);
    }

    fn message(executor: &mut Follower<'_, '_, 'a>, call: EvaluatedMessage<'a>, site: Site) {
        let mut same_before = Vec::new();
        if !executor.is_in_callee() && call.message.form.is_some() {
            same_before = executor.cx.program.function(executor.home()).loops();
            same_before.retain(|it| {
                it.site.span.encloses(site.span) && is_same_before(executor, it, &call)
            });
            call.buffers.iter().for_each(|buffer| executor.watch_storage(&buffer.reach));
        }
        for range in call.ranges().filter(|range| range.writes) {
            executor.store(range.reach.clone(), &range.ty, None);
        }
        if executor.fills_unseen_buffer(&call) {
            executor.store_anywhere();
        }
        add(executor, MomentKind::Message { call, same_before }, site);
    }

    fn relocation(executor: &mut Follower<'_, '_, 'a>) {
        add(executor, MomentKind::Relocation, Site::default());
    }

    fn open_index(&mut self, index: Sym) {
        self.timeline.open_indices.insert(index);
    }

    fn before_loop(executor: &mut Follower<'_, '_, 'a>, repeated: &Loop) {
        executor.mode.loop_entries.insert(repeated.id, executor.state().clone());
    }
}

fn add<'a>(executor: &mut Follower<'_, '_, 'a>, kind: MomentKind<'a>, site: Site) {
    let is_shown = executor.mode.callee_sites == CalleeSites::InFile(site.file)
        && executor.current().unit == 0;
    let at = if is_shown { Attribution { site, callee: None } } else { executor.attribution(site) };
    executor.mode.timeline.moments.push(Moment { kind, scope: executor.scope(), at });
}

/// The call's arguments had the values before the loop that they have here.
fn is_same_before<'a>(
    executor: &mut Follower<'_, '_, 'a>,
    repeated: &Loop,
    call: &EvaluatedMessage<'a>,
) -> bool {
    let Some(entry) = executor.mode.loop_entries.get(&repeated.id).cloned() else { return false };
    let (mut inputs, mut is_determined) = (Vec::new(), true);
    for argument in call.message.expressions() {
        Node::Expr(argument).walk(&mut |node| match node {
            Node::Expr(input @ (Expr::Load(_) | Expr::AddressOf(_))) => inputs.push(input),
            Node::Expr(Expr::Unknown(..) | Expr::Allocate(_)) => is_determined = false,
            _ => {}
        });
    }
    is_determined
        && !call.buffers.iter().any(|it| executor.may_have_moved(&it.reach, entry.memory))
        && executor.had_same_values(&entry, &inputs)
}
