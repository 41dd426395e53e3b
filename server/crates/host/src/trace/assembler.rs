//! The few x86-64 sequences that translated code is made of. None changes the flags.
//!
//! They are gathered as instructions, and iced's block encoder lays them out and aims the jumps.

use iced_x86::Register::{CH, ECX, RAX, RCX, RIP};
use iced_x86::{
    BlockEncoder, BlockEncoderOptions, Code, IcedError, Instruction, InstructionBlock,
    MemoryOperand, Register, UsedMemory,
};
use looplens_probe::trace::{Anchors, EVENT_BYTES, MAX_EVENTS_AT_ONCE, Tag};

/// What an event's value is taken from.
#[derive(Clone, Copy)]
pub enum EventValue {
    /// The address itself, without a segment's base.
    Address(MemoryOperand),
    Register(Register),
}

impl EventValue {
    pub fn address_of(memory: &UsedMemory) -> Self {
        // `xlat` has `al` as its index, which no other instruction can encode.
        let index = match memory.index() {
            Register::AL if memory.base().is_gpr32() => Register::EAX,
            Register::AL => RAX,
            index => index,
        };
        let (scale, displacement) = (memory.scale(), memory.displacement() as i64);
        let plain = MemoryOperand::with_base_displ(memory.base(), displacement);
        Self::Address(MemoryOperand { index, scale, ..plain })
    }
}

/// A point in the translated code that can be jumped to before it is placed. The encoder knows it by
/// a made-up address, which is too low to be that of an anchor.
#[derive(Clone, Copy)]
pub struct BranchTarget(u64);

pub struct Assembler {
    instructions: Vec<Result<Instruction, IcedError>>,
    /// For each label, its index among the instructions, once it is placed.
    labels: Vec<Option<usize>>,
    anchors: Anchors,
    /// Events that are written past the cursor.
    unannounced: u32,
}

pub struct MachineCode {
    pub bytes: Vec<u8>,
    label_offsets: Vec<u32>,
}

impl MachineCode {
    pub fn offset_of(&self, label: BranchTarget) -> u32 {
        self.label_offsets[label.0 as usize - 1]
    }
}

impl Assembler {
    pub fn new(anchors: Anchors) -> Self {
        Self { instructions: Vec::new(), labels: Vec::new(), anchors, unannounced: 0 }
    }

    /// The code as it must be to stand at `origin`. `None` if an instruction cannot be encoded, or a
    /// label was never placed.
    pub fn finish(self, origin: u64) -> Option<MachineCode> {
        let instructions: Vec<_> = self.instructions.into_iter().collect::<Result<_, _>>().ok()?;
        let block = InstructionBlock::new(&instructions, origin);
        let options = BlockEncoderOptions::RETURN_NEW_INSTRUCTION_OFFSETS;
        let encoded = BlockEncoder::encode(64, block, options).ok()?;
        let offsets =
            self.labels.iter().map(|index| Some(encoded.new_instruction_offsets[(*index)?]));
        Some(MachineCode {
            label_offsets: offsets.collect::<Option<_>>()?,
            bytes: encoded.code_buffer,
        })
    }

    pub fn label(&mut self) -> BranchTarget {
        self.labels.push(None);
        BranchTarget(self.labels.len() as u64)
    }

    /// Makes the label stand for the next instruction.
    pub fn place(&mut self, label: BranchTarget) {
        self.labels[label.0 as usize - 1] = Some(self.instructions.len());
        let mut marker = Instruction::with(Code::Zero_bytes);
        marker.set_ip(label.0);
        self.emit(Ok(marker));
    }

    /// An error is kept for [`Self::finish`].
    fn emit(&mut self, instruction: Result<Instruction, IcedError>) {
        self.instructions.push(instruction);
    }

    /// One instruction of the original, byte for byte.
    pub fn copy(&mut self, bytes: &[u8]) {
        self.emit(Instruction::with_declare_byte(bytes));
    }

    /// An instruction that addresses memory relative to itself. The copy is too far away for that,
    /// so the address goes through `free`, a register that the instruction does not use.
    pub fn copy_through(&mut self, original: &Instruction, free: Register) {
        let mut copy = *original;
        copy.set_ip(0);
        copy.set_memory_base(free);
        copy.set_memory_displacement64(0);
        copy.set_memory_displ_size(0);
        self.spill(free);
        self.set(free, original.ip_rel_memory_address());
        self.emit(Ok(copy));
        self.restore(free);
    }

    /// Any direct jump. The encoder lengthens one that has only a short form, such as `loop`.
    pub fn jump(&mut self, code: Code, target: BranchTarget) {
        self.emit(Instruction::with_branch(code, target.0));
    }

    fn jump_to_anchor(&mut self, address: u64) {
        self.emit(Instruction::with_branch(Code::Jmp_rel32_64, address));
    }

    fn load(&mut self, register: Register, memory: MemoryOperand) {
        self.emit(Instruction::with2(Code::Mov_r64_rm64, register, memory));
    }

    fn store(&mut self, memory: MemoryOperand, register: Register) {
        self.emit(Instruction::with2(Code::Mov_rm64_r64, memory, register));
    }

    fn load_address(&mut self, register: Register, memory: MemoryOperand) {
        self.emit(Instruction::with2(Code::Lea_r64_m, register, memory));
    }

    /// `rax` and `rcx` have a word each, and all other registers share the third.
    fn spill_word(&self, register: Register) -> MemoryOperand {
        near(self.anchors.spills + 8 * register.number().min(2) as u64)
    }

    pub fn spill(&mut self, register: Register) {
        self.store(self.spill_word(register), register);
    }

    fn restore(&mut self, register: Register) {
        self.load(register, self.spill_word(register));
    }

    pub fn set(&mut self, register: Register, value: u64) {
        self.emit(Instruction::with2(Code::Mov_r64_imm64, register, value));
    }

    /// Puts a value in `rax`.
    pub fn compute(&mut self, value: EventValue) {
        match value {
            EventValue::Register(source) => {
                self.emit(Instruction::with2(Code::Mov_r64_rm64, RAX, source))
            }
            EventValue::Address(it) if (it.base, it.index) == (Register::None, Register::None) => {
                self.set(RAX, it.displacement as u64);
            }
            EventValue::Address(memory) => self.load_address(RAX, memory),
        }
    }

    /// Puts the word that an operand names in `rax`.
    pub fn fetch(&mut self, memory: &UsedMemory) {
        self.compute(EventValue::address_of(memory));
        let segment_prefix =
            if memory.segment() == Register::FS { Register::FS } else { Register::None };
        self.load(RAX, MemoryOperand { segment_prefix, ..MemoryOperand::with_base(RAX) });
    }

    /// Pushes what a call would.
    pub fn push_return_address(&mut self, address: u64) {
        self.spill(RCX);
        self.set(RCX, address);
        self.emit(Instruction::with1(Code::Push_r64, RCX));
        self.restore(RCX);
    }

    /// Pops it into `rax`.
    pub fn pop_return_address(&mut self) {
        self.emit(Instruction::with1(Code::Pop_r64, RAX));
    }

    /// Writes an event past the cursor. It counts once it is announced.
    pub fn log(&mut self, value: EventValue, tag: Tag) {
        if self.unannounced == MAX_EVENTS_AT_ONCE {
            self.announce();
        }
        let offset = self.unannounced * EVENT_BYTES;
        self.unannounced += 1;
        self.spill(RAX);
        self.spill(RCX);
        self.compute(value);
        self.load(RCX, near(self.anchors.cursor));
        self.store(past_cursor(offset), RAX);
        self.emit(Instruction::with2(Code::Mov_rm32_imm32, past_cursor(offset + 8), tag.0));
        self.restore(RAX);
        self.restore(RCX);
    }

    /// Moves the cursor past the events written, and has the log emptied if it is full.
    pub fn announce(&mut self) {
        let bytes = std::mem::take(&mut self.unannounced) * EVENT_BYTES;
        if bytes == 0 {
            return;
        }
        let (full, done) = (self.label(), self.label());
        self.spill(RCX);
        self.load(RCX, near(self.anchors.cursor));
        self.load_address(RCX, past_cursor(bytes));
        self.store(near(self.anchors.cursor), RCX);
        // The log is full when the cursor's third byte is 0. A comparison would change the flags.
        self.emit(Instruction::with1(Code::Bswap_r32, ECX));
        self.emit(Instruction::with2(Code::Movzx_r32_rm8, ECX, CH));
        self.jump(Code::Jrcxz_rel8_64, full);
        self.jump(Code::Jmp_rel8_64, done);
        self.place(full);
        self.load_address(RCX, near(done.0));
        self.jump_to_anchor(self.anchors.drain);
        self.place(done);
        self.restore(RCX);
    }

    /// Goes to the translation of the address in `rax`, which has been spilled.
    pub fn dispatch(&mut self) {
        self.jump_to_anchor(self.anchors.dispatch);
    }

    pub fn dispatch_to(&mut self, address: u64) {
        self.spill(RAX);
        self.set(RAX, address);
        self.dispatch();
    }

    /// Goes on in the original code.
    pub fn leave_to(&mut self, address: u64) {
        self.spill(RAX);
        self.set(RAX, address);
        self.jump_to_anchor(self.anchors.leave);
    }
}

/// Memory within 2 GiB of the code, which is reached by its distance.
fn near(address: u64) -> MemoryOperand {
    MemoryOperand::with_base_displ(RIP, address as i64)
}

/// While `rcx` holds the cursor.
fn past_cursor(bytes: u32) -> MemoryOperand {
    MemoryOperand::with_base_displ(RCX, bytes.into())
}
