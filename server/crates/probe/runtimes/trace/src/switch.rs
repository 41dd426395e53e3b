//! The routines that translated code jumps to, and the memory that it shares with them.
//!
//! Translated code keeps the program's registers, flags and stack exactly as they would be. Return
//! addresses on the stack are the original ones, so unwinders and `longjmp` need not know of it.
//! Only the thread that owns the session touches anything here.

use std::arch::naked_asm;
use std::mem::offset_of;
use std::ptr::{slice_from_raw_parts, slice_from_raw_parts_mut};

use crate::protocol::{Anchors, Tag};
use crate::tracer::Event;

const CODE_BYTES: usize = 128 << 20;
/// The log ends where the third byte of an address becomes 0, and has as much again to spare.
const LOG_BYTES: usize = 1 << 16;
const LOG_ALIGNMENT: usize = 1 << 24;
/// The x87, SSE, AVX and AVX-512 registers.
const VECTOR_STATE: u32 = 0xE7;

#[repr(C, align(4096))]
struct Shared {
    vectors: [u8; 4096],
    spills: [u64; 3],
    cursor: *mut Event,
    /// The original address that is being dispatched, or 0 while the log is being emptied.
    target: u64,
    next: u64,
    /// During a call of untranslated code: the return address, the caller's `r12`, the stack pointer.
    native: [u64; 3],
    /// By the low 16 bits of an original address: its negative, and where to go for it.
    table: [[u64; 2]; 1 << 16],
    log: [u8; LOG_ALIGNMENT + 2 * LOG_BYTES],
    code: Code,
}

#[repr(C, align(4096))]
struct Code([u8; CODE_BYTES]);

// SAFETY: all its fields are plain numbers and pointers.
static mut SHARED: Shared = unsafe { std::mem::zeroed() };

/// The registers as [`gate`] pushed them.
#[repr(C)]
pub struct Saved {
    /// Those of the first four arguments.
    pub arguments: [u64; 4],
    /// Where to go on.
    pub destination: u64,
    others: [u64; 6],
    return_address: u64,
    red_zone: [u64; 16],
}

impl Saved {
    pub fn stack_pointer(&self) -> u64 {
        self.red_zone.as_ptr_range().end as u64
    }

    /// The address has just been popped, so this is a return and no call.
    pub fn returns_to(&self, address: u64) -> bool {
        self.red_zone[15] == address
    }
}

macro_rules! routine {
    ($(#[$meta:meta])* $name:ident: [$($line:literal),* $(,)?] $($operands:tt)*) => {
        $(#[$meta])*
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name() {
            naked_asm!(
                "/* {s} {spills} {cursor} {target} {next} {native} {table} */", $($line,)*
                s = sym SHARED,
                spills = const offset_of!(Shared, spills),
                cursor = const offset_of!(Shared, cursor),
                target = const offset_of!(Shared, target),
                next = const offset_of!(Shared, next),
                native = const offset_of!(Shared, native),
                table = const offset_of!(Shared, table),
                $($operands)*
            )
        }
    };
}

routine! {
    /// Compares by adding the negative, because the flags may be live.
    dispatch: [
        "mov [rip + {s} + {spills} + 8], rcx",
        "mov [rip + {s} + {target}], rax",
        "movzx ecx, ax",
        "lea rax, [rip + {s} + {table}]",
        "lea rax, [rax + rcx * 8]",
        "lea rax, [rax + rcx * 8]",
        "mov rcx, [rax + 8]",
        "mov [rip + {s} + {next}], rcx",
        "mov rcx, [rax]",
        "mov rax, [rip + {s} + {target}]",
        "lea rcx, [rcx + rax]",
        "jrcxz 2f",
        "mov rcx, [rip + {s} + {spills} + 8]",
        "lea rsp, [rsp - 128]",
        "call {gate}",
        "lea rsp, [rsp + 128]",
        "jmp {leave}",
        "2:",
        "mov rcx, [rip + {s} + {spills} + 8]",
        "mov rax, [rip + {s} + {spills}]",
        "jmp [rip + {s} + {next}]",
    ] gate = sym gate, leave = sym leave
}

routine! {
    leave: [
        "mov [rip + {s} + {next}], rax",
        "mov rax, [rip + {s} + {spills}]",
        "jmp [rip + {s} + {next}]",
    ]
}

routine! {
    drain: [
        "mov qword ptr [rip + {s} + {target}], 0",
        "lea rsp, [rsp - 128]",
        "call {gate}",
        "lea rsp, [rsp + 128]",
        "jmp rcx",
    ] gate = sym gate
}

routine! {
    /// Calls into Rust from anywhere, keeping every register.
    gate: [
        "pushfq", "push rbp", "push r11", "push r10", "push r9", "push r8",
        "push rax", "push rcx", "push rdx", "push rsi", "push rdi",
        "mov rbp, rsp",
        "and rsp, -16",
        "cld",
        "mov eax, {vectors}", "xor edx, edx", "xsave64 [rip + {s}]",
        "mov rdi, rbp",
        "mov rsi, [rip + {s} + {target}]",
        "call {handler}",
        "mov eax, {vectors}", "xor edx, edx", "xrstor64 [rip + {s}]",
        "mov rsp, rbp",
        "pop rdi", "pop rsi", "pop rdx", "pop rcx", "pop rax",
        "pop r8", "pop r9", "pop r10", "pop r11", "pop rbp", "popfq",
        "ret",
    ] vectors = const VECTOR_STATE, handler = sym crate::marks::from_translated_code
}

routine! {
    /// Runs the dispatched function as it is. The unwinder is told that the true return address and
    /// `r12` lie at `r12`. It knows frames by their CFA, so that must differ from the callee's.
    call_native: [
        ".cfi_startproc",
        "pop qword ptr [rip + {s} + {native}]",
        "mov [rip + {s} + {native} + 8], r12",
        "mov [rip + {s} + {native} + 16], rsp",
        "lea r12, [rip + {s} + {native}]",
        ".cfi_def_cfa rsp, 8",
        ".cfi_val_offset rsp, -8",
        ".cfi_escape 0x10, 16, 2, 0x7C, 0",
        ".cfi_escape 0x10, 12, 2, 0x7C, 8",
        "call [rip + {s} + {target}]",
        "mov r12, [rip + {s} + {native} + 8]",
        "mov qword ptr [rip + {s} + {native} + 16], 0",
        "push qword ptr [rip + {s} + {native}]",
        "jmp {resume}",
        ".cfi_endproc",
    ] resume = sym return_to_translation
}

routine! {
    /// Takes the place of a `ret`.
    return_to_translation: [
        "mov [rip + {s} + {spills}], rax",
        "mov [rip + {s} + {spills} + 8], rcx",
        "pop rax",
        "mov rcx, [rip + {s} + {cursor}]",
        "mov [rcx], rsp",
        "mov dword ptr [rcx + 8], {tag}",
        "lea rcx, [rcx + 16]",
        "mov [rip + {s} + {cursor}], rcx",
        "mov rcx, [rip + {s} + {spills} + 8]",
        "jmp {dispatch}",
    ] tag = const Tag::RETURN, dispatch = sym dispatch
}

/// The right to the shared memory. There is one.
pub struct Switch {
    used: usize,
}

impl Switch {
    /// `None` if the processor or the system does not allow it. Must be called only once.
    pub unsafe fn new() -> Option<Self> {
        // SAFETY: no translated code runs yet, and `Code` is whole pages.
        unsafe {
            SHARED.cursor = Self::log();
            let code = slice_from_raw_parts_mut((&raw mut SHARED.code).cast(), CODE_BYTES);
            let is_allowed =
                is_x86_feature_detected!("xsave") && crate::system::make_executable(code);
            is_allowed.then_some(Self { used: 0 })
        }
    }

    fn shared(&mut self) -> &mut Shared {
        let shared = &raw mut SHARED;
        // SAFETY: translated code does not run while its thread is in the runtime.
        unsafe { &mut *shared }
    }

    fn log() -> *mut Event {
        let room = (&raw mut SHARED).cast::<u8>().wrapping_add(offset_of!(Shared, log));
        room.map_addr(|start| (start + LOG_BYTES).next_multiple_of(LOG_ALIGNMENT) - LOG_BYTES)
            .cast()
    }

    pub fn anchors(&mut self) -> Anchors {
        Anchors {
            spills: &raw const self.shared().spills as u64,
            cursor: &raw const self.shared().cursor as u64,
            drain: drain as *const () as u64,
            dispatch: dispatch as *const () as u64,
            leave: leave as *const () as u64,
        }
    }

    /// Empties the log.
    pub fn take_events(&mut self) -> &[Event] {
        let end = std::mem::replace(&mut self.shared().cursor, Self::log());
        // SAFETY: translated code has filled the log up to the cursor.
        unsafe { &*slice_from_raw_parts(Self::log(), end.offset_from_unsigned(Self::log())) }
    }

    /// Where the next translation will stand.
    pub fn free_address(&mut self) -> u64 {
        self.shared().code.0.as_ptr() as u64 + self.used as u64
    }

    /// `None` if there is no room.
    pub fn install(&mut self, code: &[u8]) -> Option<()> {
        let place = self.used..self.used + code.len();
        self.shared().code.0.get_mut(place.clone())?.copy_from_slice(code);
        self.used = place.end.next_multiple_of(64);
        Some(())
    }

    /// Lets [`dispatch`] find the way without asking.
    pub fn route(&mut self, original: u64, destination: u64) {
        self.shared().table[usize::from(original as u16)] = [original.wrapping_neg(), destination];
    }

    pub fn forget_routes(&mut self) {
        self.shared().table.fill([0; 2]);
    }

    /// The code at this stack pointer was called back by an untranslated function.
    pub fn is_in_native_call(&mut self, stack_pointer: u64) -> bool {
        let call = &mut self.shared().native[2];
        // An exception may have left the call.
        if stack_pointer >= *call {
            *call = 0;
        }
        *call != 0
    }
}
