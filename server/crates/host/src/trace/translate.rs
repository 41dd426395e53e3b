//! Copies machine code, with instructions added that log each access, call and return.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess,
    OpKind, Register, UsedMemory,
};
use looplens_probe::trace::{Tag, Wanted};

use super::assembler::{Assembler, Value};

/// A huge function is translated in parts, as control reaches them.
const MAX_INSTRUCTIONS: usize = 3000;
const JUMP: &[u8] = &[0xE9];

/// A stretch of a module's code, at the addresses that it has in the process.
pub struct Original<'a> {
    pub start: u64,
    pub bytes: &'a [u8],
    /// What of the module can change.
    pub variables: Vec<Range<u64>>,
}

/// How an instruction touches memory.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reach {
    pub bytes: u32,
    /// Lanes are masked or gathered, so the addresses are not known.
    pub is_masked: bool,
}

/// Gives the instruction at an address its number. `None` if the numbers have run out.
pub type Numbering<'a> = &'a mut dyn FnMut(u64, Reach) -> Option<u32>;

impl Original<'_> {
    fn decoder(&self, address: u64) -> Option<Decoder<'_>> {
        let bytes = self.bytes.get(usize::try_from(address.checked_sub(self.start)?).ok()?..)?;
        (!bytes.is_empty()).then(|| Decoder::with_ip(64, bytes, address, DecoderOptions::NONE))
    }

    /// The instructions that control can reach within the stretch, and those that it can jump to.
    fn explore(&self, entry: u64) -> (BTreeMap<u64, Instruction>, BTreeSet<u64>) {
        let (mut found, mut leaders) = (BTreeMap::new(), BTreeSet::from([entry]));
        let mut unvisited = vec![entry];
        while let Some(address) = unvisited.pop().filter(|_| found.len() < MAX_INSTRUCTIONS) {
            let Some(mut decoder) = self.decoder(address).filter(|_| !found.contains_key(&address))
            else {
                continue;
            };
            let instruction = decoder.decode();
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

struct Translator<'a> {
    original: &'a Original<'a>,
    out: Assembler,
    number: Numbering<'a>,
    /// Jumps that wait for the translation of an original address.
    jumps: Vec<(usize, u64)>,
}

type Translated = (Vec<u8>, Vec<(u64, u32)>);

/// The code, and the offset in it of each original address at which it can be entered.
pub fn translate<'a>(
    original: &'a Original<'a>,
    wanted: &Wanted,
    number: Numbering<'a>,
) -> Option<Translated> {
    let (instructions, leaders) = original.explore(wanted.place.address + wanted.bias);
    let out = Assembler::new(wanted.destination, wanted.anchors);
    let mut translator = Translator { original, out, number, jumps: Vec::new() };
    let (mut factory, mut labels) = (InstructionInfoFactory::new(), BTreeMap::new());
    let mut remaining = instructions.values().peekable();
    let mut follows_on = false;
    while let Some(instruction) = remaining.next() {
        if !follows_on || leaders.contains(&instruction.ip()) {
            translator.out.announce();
            labels.insert(instruction.ip(), translator.out.bytes.len());
        }
        let goes_on = translator.instruction(instruction, &mut factory)?;
        follows_on = remaining.peek().is_some_and(|next| next.ip() == instruction.next_ip());
        if goes_on && !follows_on {
            translator.jump(JUMP, instruction.next_ip());
        }
    }
    let Translator { mut out, jumps, .. } = translator;
    let entries = labels.iter().map(|(address, offset)| (*address, *offset as u32)).collect();
    for (jump, target) in jumps {
        let offset = *labels.entry(target).or_insert_with(|| {
            let offset = out.bytes.len();
            out.dispatch_to(target);
            offset
        });
        out.aim(jump, offset);
    }
    Some((out.bytes, entries))
}

impl Translator<'_> {
    /// Returns whether control can go on to the next instruction.
    fn instruction(
        &mut self,
        at: &Instruction,
        factory: &mut InstructionInfoFactory,
    ) -> Option<bool> {
        let info = factory.info(at);
        let is_implied = |it: &UsedMemory| at.is_stack_instruction() && it.base() == Register::RSP;
        let operands: Vec<_> =
            info.used_memory().iter().filter(|it| !is_implied(it)).copied().collect();
        let is_repeated =
            at.is_string_instruction() && (at.has_rep_prefix() || at.has_repne_prefix());
        for memory in &operands {
            self.log_access(at, memory, is_repeated)?;
        }
        let free =
            [Register::RSI, Register::RDI, Register::RBX, Register::RDX].into_iter().find(|free| {
                info.used_registers().iter().all(|used| used.register().full_register() != *free)
            });
        let (bytes, near) = (self.bytes_of(at), at.op0_kind() == OpKind::NearBranch64);
        match at.flow_control() {
            FlowControl::Next => self.copy(at, free)?,
            FlowControl::ConditionalBranch if at.is_jcc_short_or_near() => {
                let opcode = bytes[bytes.len() - if at.is_jcc_short() { 2 } else { 5 }];
                self.jump(&[0x0F, 0x80 | opcode & 15], at.near_branch_target());
            }
            // `jrcxz` and `loop` have only a short form, which hops to a long jump.
            FlowControl::ConditionalBranch => {
                self.jump(
                    &[&bytes[..bytes.len() - 1], &[2, 0xEB, 5, 0xE9]].concat(),
                    at.near_branch_target(),
                );
            }
            FlowControl::UnconditionalBranch if near => {
                self.jump(JUMP, at.near_branch_target());
                return Some(false);
            }
            FlowControl::Call if near => return self.transfer(at),
            FlowControl::IndirectBranch | FlowControl::IndirectCall => return self.transfer(at),
            FlowControl::Return if at.op_count() == 0 && at.mnemonic() == Mnemonic::Ret => {
                self.return_through_dispatch();
                return Some(false);
            }
            FlowControl::Call | FlowControl::Interrupt => {
                self.log(at, Tag::OBSCURE, Value::Register(Register::RAX), Reach::default())?;
                self.out.emit(&bytes);
            }
            _ => {
                self.log(at, Tag::OBSCURE, Value::Register(Register::RAX), Reach::default())?;
                self.out.announce();
                self.out.leave_to(at.ip());
                return Some(false);
            }
        }
        for memory in operands.iter().filter(|_| is_repeated) {
            let kind = if kind_of(memory) == Some(Tag::READ) {
                Tag::RANGE_READ
            } else {
                Tag::RANGE_WRITTEN
            };
            let reach = Reach { bytes: at.memory_size().size() as u32, is_masked: false };
            self.log(at, kind, Value::AddressOf(memory), reach)?;
        }
        Some(true)
    }

    fn bytes_of(&self, at: &Instruction) -> Vec<u8> {
        self.original.bytes[(at.ip() - self.original.start) as usize..][..at.len()].to_vec()
    }

    fn log(&mut self, at: &Instruction, kind: u32, value: Value, reach: Reach) -> Option<()> {
        let tag = Tag::new(kind, reach.bytes, (self.number)(at.ip(), reach)?);
        self.out.log(value, tag);
        Some(())
    }

    fn log_access(
        &mut self,
        at: &Instruction,
        memory: &UsedMemory,
        is_repeated: bool,
    ) -> Option<()> {
        let is_constant = at.is_ip_rel_memory_operand()
            && !self.original.variables.iter().any(|range| range.contains(&memory.displacement()));
        let Some(kind) = kind_of(memory).filter(|_| !is_constant) else { return Some(()) };
        let bytes = memory.memory_size().size() as u32;
        let is_masked = at.is_vsib() || at.op_mask() != Register::None || is_masked_move(at);
        if is_repeated {
            self.log(at, Tag::RANGE_START, Value::AddressOf(memory), Reach::default())
        } else if is_masked
            || memory.segment() == Register::GS
            || !(1..=Tag::MAX_BYTES).contains(&bytes)
        {
            self.log(
                at,
                Tag::OBSCURE,
                Value::Register(Register::RAX),
                Reach { bytes: 0, is_masked },
            )
        } else {
            let place = if memory.segment() == Register::FS { Tag::THREAD_LOCAL } else { 0 };
            self.log(at, kind | place, Value::AddressOf(memory), Reach { bytes, is_masked })
        }
    }

    /// The copy is too far away to address relative to itself, so a free register takes that part.
    fn copy(&mut self, at: &Instruction, free: Option<Register>) -> Option<()> {
        let mut bytes = self.bytes_of(at);
        if !at.is_ip_rel_memory_operand() {
            self.out.emit(&bytes);
            return Some(());
        }
        let (free, mut decoder) = (free?, self.original.decoder(at.ip())?);
        let decoded = decoder.decode();
        let displacement = decoder.get_constant_offsets(&decoded).displacement_offset();
        bytes[displacement - 1] = 0x80 | bytes[displacement - 1] & 0x38 | free.number() as u8;
        bytes[displacement..displacement + 4].fill(0);
        let changed = Decoder::new(64, &bytes, DecoderOptions::NONE).decode();
        (changed.memory_base() == free).then_some(())?;
        self.out.spill(free);
        self.out.set(free, at.ip_rel_memory_address());
        self.out.emit(&bytes);
        self.out.restore(free);
        Some(())
    }

    fn jump(&mut self, opcode: &[u8], target: u64) {
        self.out.announce();
        self.jumps.push((self.out.open_jump(opcode), target));
    }

    /// A call, or a jump whose target is computed.
    fn transfer(&mut self, at: &Instruction) -> Option<bool> {
        let is_call = at.mnemonic() == Mnemonic::Call;
        if is_call {
            self.log(at, Tag::CALL, Value::Register(Register::RSP), Reach::default())?;
        }
        self.out.announce();
        self.out.spill(Register::RAX);
        match at.op0_kind() {
            OpKind::NearBranch64 => self.out.set(Register::RAX, at.near_branch_target()),
            OpKind::Register => self.out.compute(Value::Register(at.op0_register())),
            _ => {
                let mut factory = InstructionInfoFactory::new();
                let slot = factory.info(at).used_memory().first()?;
                self.out.compute(Value::AddressOf(slot));
                // mov rax, [rax]
                let load = [0x64, 0x48, 0x8B, 0x00];
                self.out.emit(&load[usize::from(slot.segment() != Register::FS)..]);
            }
        }
        if is_call {
            self.out.spill(Register::RCX);
            self.out.set(Register::RCX, at.next_ip());
            // push rcx
            self.out.emit(&[0x51]);
            self.out.restore(Register::RCX);
        }
        self.out.dispatch();
        Some(false)
    }

    /// The runtime is told the stack pointer after the return, which the call had before it.
    fn return_through_dispatch(&mut self) {
        let above = UsedMemory::new(
            Register::SS,
            Register::RSP,
            Register::None,
            1,
            8,
            iced_x86::MemorySize::Unknown,
            OpAccess::NoMemAccess,
        );
        self.out.log(Value::AddressOf(&above), Tag::new(Tag::RETURN, 0, 0));
        self.out.announce();
        self.out.spill(Register::RAX);
        // pop rax
        self.out.emit(&[0x58]);
        self.out.dispatch();
    }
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
