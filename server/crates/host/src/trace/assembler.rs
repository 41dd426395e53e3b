//! The few x86-64 sequences that translated code is made of. None changes the flags.

use iced_x86::{CodeSize, Register, UsedMemory};
use looplens_probe::trace::{Anchors, EVENT_BYTES, MAX_EVENTS_AT_ONCE, Tag};

const LOAD: u8 = 0x8B;
const STORE: u8 = 0x89;
const LEA: u8 = 0x8D;
const RAX: Register = Register::RAX;
const RCX: Register = Register::RCX;

/// What an event's value is taken from.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    AddressOf(&'a UsedMemory),
    Register(Register),
}

pub struct Assembler {
    pub bytes: Vec<u8>,
    /// The address of the first byte.
    origin: u64,
    anchors: Anchors,
    /// Events that are written past the cursor.
    unannounced: u32,
}

impl Assembler {
    pub fn new(origin: u64, anchors: Anchors) -> Self {
        Self { bytes: Vec::new(), origin, anchors, unannounced: 0 }
    }

    pub fn emit(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// An instruction that ends in the distance to an address.
    fn relative(&mut self, opening: &[u8], address: u64) {
        self.emit(opening);
        let end = self.origin + self.bytes.len() as u64 + 4;
        self.emit(&(address.wrapping_sub(end) as u32).to_le_bytes());
    }

    /// Emits a jump, and returns what [`Self::aim`] needs to give it a target.
    pub fn open_jump(&mut self, opcode: &[u8]) -> usize {
        self.emit(opcode);
        self.emit(&[0; 4]);
        self.bytes.len()
    }

    pub fn aim(&mut self, jump: usize, target: usize) {
        let distance = target.wrapping_sub(jump) as u32;
        self.bytes[jump - 4..jump].copy_from_slice(&distance.to_le_bytes());
    }

    /// `register` is one of the first eight.
    fn with_word(&mut self, opcode: u8, register: Register, address: u64) {
        self.relative(&[0x48, opcode, (register.number() as u8) << 3 | 5], address);
    }

    fn spill_word(&self, register: Register) -> u64 {
        self.anchors.spills + 8 * register.number().min(2) as u64
    }

    pub fn spill(&mut self, register: Register) {
        self.with_word(STORE, register, self.spill_word(register));
    }

    pub fn restore(&mut self, register: Register) {
        self.with_word(LOAD, register, self.spill_word(register));
    }

    pub fn set(&mut self, register: Register, value: u64) {
        self.emit(&[0x48, 0xB8 + register.number() as u8]);
        self.emit(&value.to_le_bytes());
    }

    /// Puts a value in `rax`. A segment's base is left out.
    pub fn compute(&mut self, value: Value) {
        let memory = match value {
            Value::AddressOf(memory) => memory,
            Value::Register(source) => {
                let number = source.number() as u8;
                return self.emit(&[0x48 | number >> 3, LOAD, 0xC0 | number & 7]);
            }
        };
        let number =
            |it: Register| (it != Register::None).then(|| it.full_register().number() as u8);
        let (base, index) = (number(memory.base()), number(memory.index()));
        if base.is_none() && index.is_none() {
            return self.set(RAX, memory.displacement());
        }
        if memory.address_size() == CodeSize::Code32 {
            self.emit(&[0x67]);
        }
        let prefix = 0x48 | (index.unwrap_or(0) >> 3) << 1 | base.unwrap_or(0) >> 3;
        let scale = memory.scale().trailing_zeros() as u8;
        let scaled = scale << 6 | (index.unwrap_or(4) & 7) << 3 | base.unwrap_or(5) & 7;
        self.emit(&[prefix, LEA, if base.is_some() { 0x84 } else { 0x04 }, scaled]);
        self.emit(&(memory.displacement() as u32).to_le_bytes());
    }

    pub fn log(&mut self, value: Value, tag: Tag) {
        if self.unannounced == MAX_EVENTS_AT_ONCE {
            self.announce();
        }
        let offset = self.unannounced * EVENT_BYTES;
        self.unannounced += 1;
        self.spill(RAX);
        self.spill(RCX);
        self.compute(value);
        self.with_word(LOAD, RCX, self.anchors.cursor);
        // mov [rcx + offset], rax; mov dword [rcx + offset + 8], tag
        self.emit(&[0x48, STORE, 0x81]);
        self.emit(&offset.to_le_bytes());
        self.emit(&[0xC7, 0x81]);
        self.emit(&(offset + 8).to_le_bytes());
        self.emit(&tag.0.to_le_bytes());
        self.restore(RAX);
        self.restore(RCX);
    }

    /// Moves the cursor past the events written, and has the log emptied if it is full.
    pub fn announce(&mut self) {
        let bytes = std::mem::take(&mut self.unannounced) * EVENT_BYTES;
        if bytes == 0 {
            return;
        }
        self.spill(RCX);
        self.with_word(LOAD, RCX, self.anchors.cursor);
        // lea rcx, [rcx + bytes]
        self.emit(&[0x48, LEA, 0x89]);
        self.emit(&bytes.to_le_bytes());
        self.with_word(STORE, RCX, self.anchors.cursor);
        // bswap ecx; movzx ecx, ch; jrcxz full; jmp on; full: lea rcx, [on]; jmp drain; on:
        self.emit(&[0x0F, 0xC9, 0x0F, 0xB6, 0xCD, 0xE3, 2, 0xEB, 12, 0x48, LEA, 0x0D, 5, 0, 0, 0]);
        self.relative(&[0xE9], self.anchors.drain);
        self.restore(RCX);
    }

    /// Goes to the translation of the address in `rax`, which has been spilled.
    pub fn dispatch(&mut self) {
        self.relative(&[0xE9], self.anchors.dispatch);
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
        self.relative(&[0xE9], self.anchors.leave);
    }
}
