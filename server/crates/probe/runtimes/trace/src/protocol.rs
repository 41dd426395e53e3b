//! What the runtime and looplens tell each other. Each request has a connection of its own.

pub use super::wire::Wire;
use super::wire::{enums, structs};

/// The variable that holds the socket's path.
pub const SOCKET: &str = "LOOPLENS_TRACE";
/// The variable that holds the number of the loop to trace, as several may be marked.
pub const LOOP: &str = "LOOPLENS_LOOP";
/// In the place of a variable's number: only what this pointer leads to is to be watched.
pub const POINTER: u64 = u32::MAX as u64;
/// As variables, [`FrameLayout::lent`] are numbered from here.
pub const FIRST_LENT: u32 = 1 << 30;

/// Translated code logs events of 16 bytes: a value, and at offset 8 a [`Tag`].
pub const EVENT_BYTES: u32 = 16;
/// The most that it may log before it moves the cursor.
pub const MAX_EVENTS_AT_ONCE: u32 = 512;

/// An event's kind, its size in bytes, and the number of its instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(transparent)]
pub struct Tag(pub u32);

impl Tag {
    /// The value is an address.
    pub const READ: u32 = 1;
    pub const WRITE: u32 = 2;
    pub const UPDATE: u32 = Self::READ | Self::WRITE;
    /// Beside those: the address counts from the thread's own block.
    pub const THREAD_LOCAL: u32 = 4;
    /// The value is the stack pointer.
    pub const CALL: u32 = 8;
    pub const RETURN: u32 = 9;
    /// The value is one end of what a string instruction reads or writes. All starts come first.
    pub const RANGE_START: u32 = 10;
    pub const RANGE_READ: u32 = 11;
    pub const RANGE_WRITTEN: u32 = 12;
    /// The instruction touches memory that the log cannot name, as a gather or a system call does.
    pub const OBSCURE: u32 = 13;

    pub const MAX_BYTES: u32 = 64;
    /// Instructions count from 1.
    pub const MAX_INSTRUCTION: u32 = (1 << 21) - 1;

    pub const fn new(kind: u32, bytes: u32, instruction: u32) -> Self {
        Self(kind | bytes << 4 | instruction << 11)
    }

    pub fn kind(self) -> u32 {
        self.0 & 15
    }

    pub fn bytes(self) -> u64 {
        u64::from(self.0 >> 4 & 127)
    }

    pub fn instruction(self) -> u32 {
        self.0 >> 11
    }
}

enums! {
    enum Request {
        /// Answered by [`TraceBudget`].
        0 => Begin,
        /// The return address of the entry mark. Answered by [`FrameLayout`].
        1 => Frame(place: ModuleAddress),
        /// Answered by [`Translation`].
        2 => Translate(wanted: TranslationRequest),
        /// The process's last word.
        3 => End(findings: Findings),
    }

    #[derive(Copy, Eq, Hash, PartialOrd, Ord)]
    enum Hazard {
        0 => ReadAfterWrite,
        1 => WriteAfterRead,
        2 => WriteAfterWrite,
    }

    enum Object {
        /// By the number that the marks gave it.
        0 => Variable(number: u32),
        1 => Static(place: ModuleAddress),
        /// The hidden state of the library function of this name.
        2 => State(name: String),
        3 => Other,
    }

    /// What ended the tracing before the program's end.
    #[derive(Copy)]
    enum TraceLimit {
        0 => Accesses,
        1 => Entries,
        /// There was no room for more translated code.
        2 => Code,
    }
}

structs! {
    #[derive(Copy)]
    struct TraceBudget {
        accesses: u64,
        entries: u64,
        shadow_bytes: u64,
        /// How long the program goes on, with its iterations only counted, once a limit is reached.
        grace_milliseconds: u64,
    }

    #[derive(Default)]
    struct ModuleAddress {
        /// The path of an executable or a library. Empty for memory that no file backs.
        module: Vec<u8>,
        /// As the module's own tables count it.
        address: u64,
    }

    /// What in the loop's stack frame is older than the loop. The rest is the iterations' own.
    #[derive(Default)]
    struct FrameLayout {
        slots: Vec<StackSlot>,
        /// Other places whose address was taken before the loop. Some may have been reused since.
        lent: Vec<StackSlot>,
        /// Below this offset from the frame pointer lie arrays whose size was chosen at run time.
        dynamic_below: Option<i64>,
    }

    #[derive(Copy)]
    struct StackSlot {
        /// Or else from the frame pointer.
        from_stack_pointer: bool,
        offset: i64,
        bytes: u64,
    }

    struct TranslationRequest {
        place: ModuleAddress,
        /// What the loader added to the module's addresses.
        bias: u64,
        /// Where the translation will stand.
        destination: u64,
        anchors: Anchors,
    }

    /// The runtime's words and routines, all within 2 GiB of translated code.
    #[derive(Copy)]
    struct Anchors {
        /// Three words, for `rax`, `rcx` and one more register.
        spills: u64,
        /// Where the next event goes. The log is full when the third byte of this word is 0.
        cursor: u64,
        /// Empties the log and jumps to `rcx`.
        drain: u64,
        /// Goes on at the translation of the address in `rax`, whose own value is spilled.
        dispatch: u64,
        /// The same, but at the address itself.
        leave: u64,
    }

    #[derive(Default)]
    struct Translation {
        /// The function that starts at the address, if one is known to.
        name: String,
        /// Empty if the function is to run as it is.
        code: Vec<u8>,
        /// Original addresses at which the code can be entered, each with its offset there.
        entries: Vec<(u64, u32)>,
        /// The highest number of an instruction so far.
        instructions: u32,
    }

    /// The same two accesses, however often they met. A path lists calls, and then the access.
    struct Conflict {
        hazard: Hazard,
        object: Object,
        source: Vec<u32>,
        sink: Vec<u32>,
        /// The first pair of iterations, counted from 0.
        example: (u64, u64),
        /// The least and the greatest.
        distances: (u64, u64),
        count: u64,
        /// Its read saw a value from before its own iteration.
        is_exposed: bool,
        /// Its read was at least once not followed by a write to the same place.
        is_consumed: bool,
    }

    /// Something that ran in the loop, whose accesses were not seen.
    struct UntracedCode {
        /// Empty if the runtime knows none.
        name: String,
        path: Vec<u32>,
    }

    #[derive(Copy, Default)]
    struct Counts {
        entries: u64,
        iterations: u64,
    }

    #[derive(Default)]
    struct Findings {
        traced: Counts,
        /// With those that were not traced.
        run: Counts,
        /// The most iterations that one entry began while it was traced.
        longest_entry: u64,
        accesses: u64,
        limit: Option<TraceLimit>,
        /// The runtime ended the process.
        is_stopped: bool,
        /// Shadow memory filled up within an entry, and began afresh.
        has_forgotten: bool,
        conflicts: Vec<Conflict>,
        unseen: Vec<UntracedCode>,
        /// The variables in which some entry's last iteration left part of what an earlier one wrote.
        left_over: Vec<u32>,
    }
}
