//! Copies machine code, with instructions added that log each access, call and return.
//!
//! The original on the left becomes the translation on the right:
//!
//! ```text
//! top: add [rdi + 8], eax      top: log UPDATE, 4 bytes, at rdi + 8
//!      dec ecx                      add [rdi + 8], eax
//!      jnz top                      dec ecx
//!      ret                          announce 1 event
//!                                   jnz top
//!                                   log RETURN, at rsp + 8
//!                                   announce 1 event
//!                                   pop rax, and dispatch
//! ```
//!
//! A jump within the stretch goes to its target's translation. Any other transfer goes through the
//! runtime's dispatcher, with the original address in `rax`. So the stack only ever holds original
//! addresses, and unwinding works as it does without the trace.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use iced_x86::{
    Code, Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfo,
    InstructionInfoFactory, MemoryOperand, Mnemonic, OpAccess, OpKind, Register, UsedMemory,
};
use looplens_probe::trace::{Tag, TranslationRequest};

use super::assembler::{Assembler, BranchTarget, EventValue};

/// A huge function is translated in parts, as control reaches them.
const MAX_INSTRUCTIONS: usize = 3000;

/// A stretch of a module's code, at the addresses that it has in the process.
pub struct Stretch<'a> {
    pub start: u64,
    pub bytes: &'a [u8],
    /// What of the module can change.
    pub variables: Vec<Range<u64>>,
}

/// How an instruction touches memory.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct AccessWidth {
    pub bytes: u32,
    /// Lanes are masked or gathered, so the addresses are not known.
    pub is_masked: bool,
}

/// Gives the instruction at an address its number. `None` if the numbers have run out.
pub type Numbering<'a> = &'a mut dyn FnMut(u64, AccessWidth) -> Option<u32>;

impl Stretch<'_> {
    fn decode(&self, address: u64) -> Option<Instruction> {
        let bytes = self.bytes.get(usize::try_from(address.checked_sub(self.start)?).ok()?..)?;
        let mut decoder = Decoder::with_ip(64, bytes, address, DecoderOptions::NONE);
        decoder.can_decode().then(|| decoder.decode())
    }

    fn bytes_of(&self, at: &Instruction) -> &[u8] {
        &self.bytes[(at.ip() - self.start) as usize..][..at.len()]
    }

    /// The instructions that control can reach within the stretch, and those that it can jump to.
    fn explore(&self, entry: u64) -> (BTreeMap<u64, Instruction>, BTreeSet<u64>) {
        let (mut found, mut leaders) = (BTreeMap::new(), BTreeSet::from([entry]));
        let mut unvisited = vec![entry];
        while let Some(address) = unvisited.pop().filter(|_| found.len() < MAX_INSTRUCTIONS) {
            let Some(instruction) = self.decode(address).filter(|_| !found.contains_key(&address))
            else {
                continue;
            };
            // One that the stretch cuts off belongs to the next.
            if instruction.is_invalid() && address != entry {
                continue;
            }
            found.insert(address, instruction);
            let (target, next) = (instruction.near_branch_target(), instruction.next_ip());
            let successors = match instruction.flow_control() {
                FlowControl::Next => {
                    unvisited.push(next);
                    continue;
                }
                FlowControl::ConditionalBranch => vec![next, target],
                FlowControl::UnconditionalBranch => vec![target],
                FlowControl::Call | FlowControl::IndirectCall | FlowControl::Interrupt => {
                    vec![next]
                }
                _ => vec![],
            };
            leaders.extend(&successors);
            unvisited.extend(successors);
        }
        (found, leaders)
    }
}

pub struct Translated {
    pub code: Vec<u8>,
    /// The original addresses at which the code can be entered, each with its offset there.
    pub entries: Vec<(u64, u32)>,
}

/// `None` if some instruction cannot be translated.
pub fn translate<'a>(
    original: &'a Stretch<'a>,
    wanted: &TranslationRequest,
    number: Numbering<'a>,
) -> Option<Translated> {
    let (instructions, leaders) = original.explore(wanted.place.address + wanted.bias);
    let out = Assembler::new(wanted.anchors);
    let mut translator = Translator { original, out, number, labels: BTreeMap::new() };
    let (mut factory, mut entries) = (InstructionInfoFactory::new(), BTreeMap::new());
    let mut remaining = instructions.values().peekable();
    let mut follows_on = false;
    while let Some(at) = remaining.next() {
        if !follows_on || leaders.contains(&at.ip()) {
            entries.insert(at.ip(), translator.begin_block(at.ip()));
        }
        let flow = translator.instruction(at, factory.info(at))?;
        follows_on = remaining.peek().is_some_and(|next| next.ip() == at.next_ip());
        if flow == Continuation::FallsThrough && !follows_on {
            translator.jump(Code::Jmp_rel32_64, at.next_ip());
        }
    }
    let Translator { mut out, labels, .. } = translator;
    for (target, label) in labels.into_iter().filter(|(target, _)| !entries.contains_key(target)) {
        out.place(label);
        out.dispatch_to(target);
    }
    let code = out.finish(wanted.destination)?;
    let entries = entries.into_iter().map(|(address, label)| (address, code.offset_of(label)));
    Some(Translated { entries: entries.collect(), code: code.bytes })
}

struct Translator<'a> {
    original: &'a Stretch<'a>,
    out: Assembler,
    number: Numbering<'a>,
    /// For each original address that begins a block or is jumped to.
    labels: BTreeMap<u64, BranchTarget>,
}

/// Where control goes after an instruction's translation.
#[derive(PartialEq)]
enum Continuation {
    FallsThrough,
    Leaves,
}

impl Translator<'_> {
    fn label(&mut self, address: u64) -> BranchTarget {
        *self.labels.entry(address).or_insert_with(|| self.out.label())
    }

    fn begin_block(&mut self, address: u64) -> BranchTarget {
        let label = self.label(address);
        self.out.announce();
        self.out.place(label);
        label
    }

    fn instruction(&mut self, at: &Instruction, info: &InstructionInfo) -> Option<Continuation> {
        let is_implied = |it: &UsedMemory| at.is_stack_instruction() && it.base() == Register::RSP;
        let operands = || info.used_memory().iter().filter(|it| !is_implied(it));
        for memory in operands() {
            self.log_access(at, memory)?;
        }
        let flow = self.perform(at, info)?;
        for memory in operands().filter(|_| is_repeated(at)) {
            let is_read = kind_of(memory) == Some(Tag::READ);
            let kind = if is_read { Tag::RANGE_READ } else { Tag::RANGE_WRITTEN };
            let width = AccessWidth { bytes: at.memory_size().size() as u32, is_masked: false };
            self.log(at, kind, EventValue::address_of(memory), width)?;
        }
        Some(flow)
    }

    /// Emits what does the work of the instruction itself.
    fn perform(&mut self, at: &Instruction, info: &InstructionInfo) -> Option<Continuation> {
        let is_direct = at.op0_kind() == OpKind::NearBranch64;
        match at.flow_control() {
            FlowControl::Next if at.is_ip_rel_memory_operand() => {
                self.out.copy_through(at, free_register(info)?);
            }
            FlowControl::Next => self.out.copy(self.original.bytes_of(at)),
            FlowControl::ConditionalBranch => self.jump(at.code(), at.near_branch_target()),
            FlowControl::UnconditionalBranch if is_direct => {
                self.jump(at.code(), at.near_branch_target());
                return Some(Continuation::Leaves);
            }
            FlowControl::Call if is_direct => return self.transfer(at, info),
            FlowControl::IndirectBranch | FlowControl::IndirectCall => {
                return self.transfer(at, info);
            }
            FlowControl::Return if at.op_count() == 0 && at.mnemonic() == Mnemonic::Ret => {
                self.return_through_dispatch();
                return Some(Continuation::Leaves);
            }
            // A system call, say.
            FlowControl::Call | FlowControl::Interrupt => {
                self.log_obscure(at, AccessWidth::default())?;
                self.out.copy(self.original.bytes_of(at));
            }
            _ => {
                self.log_obscure(at, AccessWidth::default())?;
                self.out.announce();
                self.out.leave_to(at.ip());
                return Some(Continuation::Leaves);
            }
        }
        Some(Continuation::FallsThrough)
    }

    fn log(
        &mut self,
        at: &Instruction,
        kind: u32,
        value: EventValue,
        width: AccessWidth,
    ) -> Option<()> {
        let tag = Tag::new(kind, width.bytes, (self.number)(at.ip(), width)?);
        self.out.log(value, tag);
        Some(())
    }

    /// The event has no value, so any register will do.
    fn log_obscure(&mut self, at: &Instruction, width: AccessWidth) -> Option<()> {
        self.log(at, Tag::OBSCURE, EventValue::Register(Register::RAX), width)
    }

    fn log_access(&mut self, at: &Instruction, memory: &UsedMemory) -> Option<()> {
        let is_constant = at.is_ip_rel_memory_operand()
            && !self.original.variables.iter().any(|range| range.contains(&memory.displacement()));
        let Some(kind) = kind_of(memory).filter(|_| !is_constant) else { return Some(()) };
        let bytes = memory.memory_size().size() as u32;
        let is_masked = at.is_vsib() || at.op_mask() != Register::None || is_masked_move(at);
        let fits_event = memory.segment() != Register::GS && (1..=Tag::MAX_BYTES).contains(&bytes);
        if is_repeated(at) {
            self.log(at, Tag::RANGE_START, EventValue::address_of(memory), AccessWidth::default())
        } else if is_masked || !fits_event {
            self.log_obscure(at, AccessWidth { bytes: 0, is_masked })
        } else {
            let segment = if memory.segment() == Register::FS { Tag::THREAD_LOCAL } else { 0 };
            self.log(
                at,
                kind | segment,
                EventValue::address_of(memory),
                AccessWidth { bytes, is_masked },
            )
        }
    }

    fn jump(&mut self, code: Code, target: u64) {
        let label = self.label(target);
        self.out.announce();
        self.out.jump(code, label);
    }

    /// A call, or a jump whose target is computed.
    fn transfer(&mut self, at: &Instruction, info: &InstructionInfo) -> Option<Continuation> {
        let is_call = at.mnemonic() == Mnemonic::Call;
        if is_call {
            self.log(at, Tag::CALL, EventValue::Register(Register::RSP), AccessWidth::default())?;
        }
        self.out.announce();
        self.out.spill(Register::RAX);
        match at.op0_kind() {
            OpKind::NearBranch64 => self.out.set(Register::RAX, at.near_branch_target()),
            OpKind::Register => self.out.compute(EventValue::Register(at.op0_register())),
            _ => self.out.fetch(info.used_memory().first()?),
        }
        if is_call {
            self.out.push_return_address(at.next_ip());
        }
        self.out.dispatch();
        Some(Continuation::Leaves)
    }

    /// The runtime is told the stack pointer after the return, which the call had before it.
    fn return_through_dispatch(&mut self) {
        let above = EventValue::Address(MemoryOperand::with_base_displ(Register::RSP, 8));
        self.out.log(above, Tag::new(Tag::RETURN, 0, 0));
        self.out.announce();
        self.out.spill(Register::RAX);
        self.out.pop_return_address();
        self.out.dispatch();
    }
}

/// A register that the instruction does not use.
fn free_register(info: &InstructionInfo) -> Option<Register> {
    let is_free = |register: &Register| {
        info.used_registers().iter().all(|used| used.register().full_register() != *register)
    };
    [Register::RSI, Register::RDI, Register::RBX, Register::RDX].into_iter().find(is_free)
}

/// As `rep movsb` is.
fn is_repeated(at: &Instruction) -> bool {
    at.is_string_instruction() && (at.has_rep_prefix() || at.has_repne_prefix())
}

fn kind_of(memory: &UsedMemory) -> Option<u32> {
    match memory.access() {
        OpAccess::Read | OpAccess::CondRead => Some(Tag::READ),
        OpAccess::Write | OpAccess::CondWrite => Some(Tag::WRITE),
        OpAccess::ReadWrite | OpAccess::ReadCondWrite => Some(Tag::UPDATE),
        _ => None,
    }
}

fn is_masked_move(at: &Instruction) -> bool {
    use Mnemonic::*;
    matches!(
        at.mnemonic(),
        Vmaskmovps | Vmaskmovpd | Vpmaskmovd | Vpmaskmovq | Maskmovdqu | Vmaskmovdqu
    )
}

#[cfg(test)]
mod tests {
    use looplens_probe::trace::{Anchors, ModuleAddress};

    use super::*;

    const START: u64 = 0x40_0000;
    const COPY: u64 = 0x7000_0010_0000;
    const DISPATCH: u64 = COPY - 0x2000;

    /// The translation's instructions, and its entries as addresses.
    fn translated(bytes: &[u8]) -> (Vec<Instruction>, BTreeMap<u64, u64>) {
        let (spills, cursor, drain, leave) = (COPY - 64, COPY - 32, COPY - 0x1000, COPY - 0x3000);
        let wanted = TranslationRequest {
            place: ModuleAddress { module: Vec::new(), address: START },
            bias: 0,
            destination: COPY,
            anchors: Anchors { spills, cursor, drain, dispatch: DISPATCH, leave },
        };
        let original = Stretch { start: START, bytes, variables: Vec::new() };
        let Translated { code, entries } =
            translate(&original, &wanted, &mut |_, _| Some(1)).unwrap();
        let decoder = Decoder::with_ip(64, &code, COPY, DecoderOptions::NONE);
        let entries = entries.iter().map(|(address, offset)| (*address, COPY + u64::from(*offset)));
        (decoder.into_iter().collect(), entries.collect())
    }

    fn first(code: &[Instruction], mnemonic: Mnemonic) -> usize {
        code.iter().position(|it| it.mnemonic() == mnemonic).unwrap()
    }

    #[test]
    fn a_loop_logs_its_access_and_stays_in_the_translation() {
        // top: add [rdi + 8], eax; dec ecx; jnz top; ret
        let (code, entries) = translated(&[0x01, 0x47, 8, 0xFF, 0xC9, 0x75, 0xF9, 0xC3]);
        let address = code[first(&code, Mnemonic::Lea)];
        assert_eq!((address.memory_base(), address.memory_displacement64()), (Register::RDI, 8));
        let tag = code.iter().find(|it| it.code() == Code::Mov_rm32_imm32).unwrap();
        assert_eq!(Tag(tag.immediate32()), Tag::new(Tag::UPDATE, 4, 1));
        assert_eq!(code[first(&code, Mnemonic::Jne)].near_branch_target(), entries[&START]);
        assert_eq!(code.last().unwrap().near_branch_target(), DISPATCH);
        assert!(code.iter().filter(|it| it.rflags_modified() != 0).count() == 2, "add and dec");
    }

    #[test]
    fn an_address_relative_to_the_original_goes_through_a_free_register() {
        // add esi, [rip + 0x100]; ret
        let (code, _) = translated(&[0x03, 0x35, 0, 1, 0, 0, 0xC3]);
        let add = first(&code, Mnemonic::Add);
        assert_eq!(
            (code[add].memory_base(), code[add].memory_displacement64()),
            (Register::RDI, 0)
        );
        let set = code[add - 1];
        assert_eq!((set.op0_register(), set.immediate64()), (Register::RDI, START + 6 + 0x100));
    }

    #[test]
    fn a_branch_that_has_only_a_short_form_reaches_across_the_logging() {
        // top: four times mov [rdi], eax; loop top; ret
        let bytes = [[0x89, 0x07].repeat(4), vec![0xE2, 0xF6, 0xC3]].concat();
        let (code, entries) = translated(&bytes);
        let hop = code[first(&code, Mnemonic::Loop)].near_branch_target();
        let long_jump = code.iter().find(|it| it.ip() == hop).unwrap();
        assert_eq!(long_jump.near_branch_target(), entries[&START]);
    }
}
