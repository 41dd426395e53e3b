//! One executable or library of the traced process, and which of its code is translated.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use iced_x86::{Decoder, DecoderOptions, Mnemonic};
use object::{Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};

use super::translate::Stretch;
use crate::AddressResolver;
use crate::symbols::{BinaryFile, readable};

/// Enough for a stub of the dynamic linker, and a first part of a function that has no symbol.
const STUB_BYTES: u64 = 11;
const NAMELESS_BYTES: u64 = 2048;

/// The parts of the C++ library's containers that its headers do not hold, by their mangled names.
const CONTAINER_PARTS: &[&str] = &[
    "12basic_stringI",
    "_Rb_tree_",
    "_List_node_base",
    "_Prime_rehash_policy",
    "_Hash_bytes",
    "_ZNSaI",
];
/// Rust's allocator is modelled as a whole, whoever implements it.
const ALLOCATOR: &[&str] = &["__rust_alloc", "__rust_dealloc", "__rust_realloc", "__rust_no_alloc"];

pub struct TracedBinary {
    pub resolver: AddressResolver,
    pub binary: Arc<BinaryFile>,
}

pub enum Treatment {
    /// The stretch to translate.
    Translated(Range<u64>),
    /// It runs as it is. The name may be empty.
    Native(String),
}

impl TracedBinary {
    pub fn open(path: &Path) -> Self {
        let binary = Arc::new(BinaryFile::open(path));
        Self { resolver: AddressResolver::new(binary.clone()), binary }
    }

    /// Code without lines could not be shown, and the C library's reads past the ends of strings
    /// would raise false alarms.
    pub fn treatment(&self, address: u64) -> Treatment {
        let tables = &self.resolver.tables;
        if let Some(stub) = self.stub(address) {
            return Treatment::Translated(stub);
        }
        let is_cpp_library = self.binary.name().starts_with("libstdc++");
        let Some((function, name)) = tables.symbol(address) else {
            return match is_cpp_library || !self.binary.is_system() && tables.has_line(address) {
                true => Treatment::Translated(address..address + NAMELESS_BYTES),
                false => Treatment::Native(String::new()),
            };
        };
        if let Some(entry) = ALLOCATOR.iter().find(|entry| name.contains(*entry)) {
            return Treatment::Native((*entry).to_owned());
        }
        let is_translated = match self.binary.is_system() {
            true if !is_cpp_library => false,
            true => {
                !name.contains("stream") && CONTAINER_PARTS.iter().any(|part| name.contains(part))
            }
            false => tables.has_line(function.start),
        };
        match is_translated {
            true => Treatment::Translated(function.clone()),
            false => Treatment::Native(name.clone()),
        }
    }

    /// The jump through a slot that stands for a function of another module.
    fn stub(&self, address: u64) -> Option<Range<u64>> {
        let bytes = self
            .binary
            .code(address..address + STUB_BYTES)
            .or(self.binary.code(address..address + 6))?;
        let decoder = Decoder::with_ip(64, bytes, address, DecoderOptions::NONE);
        let first = decoder.into_iter().find(|it| it.mnemonic() != Mnemonic::Endbr64)?;
        let is_stub = first.mnemonic() == Mnemonic::Jmp
            && first.is_ip_rel_memory_operand()
            && self.resolver.tables.symbol(address).is_none();
        is_stub.then_some(address..first.next_ip())
    }

    pub fn original(&self, stretch: Range<u64>, bias: u64) -> Option<Stretch<'_>> {
        let object = self.binary.object()?;
        let is_variable = |section: &object::Section| {
            matches!(section.kind(), SectionKind::Data | SectionKind::UninitializedData)
                && section
                    .name()
                    .is_ok_and(|name| !name.starts_with(".got") && name != ".data.rel.ro")
        };
        let variables = object.sections().filter(is_variable);
        let variables =
            variables.map(|it| it.address() + bias..it.address() + it.size() + bias).collect();
        let bytes = self.binary.code(stretch.clone())?;
        Some(Stretch { start: stretch.start + bias, bytes, variables })
    }

    /// The name of the global or the static variable that holds an address.
    pub fn variable_at(&self, address: u64) -> Option<String> {
        let object = self.binary.object()?;
        let symbol = object.symbols().chain(object.dynamic_symbols()).find(|symbol| {
            symbol.kind() == SymbolKind::Data
                && address.wrapping_sub(symbol.address()) < symbol.size()
        })?;
        // gcc numbers a function's statics, `count.0`, and clang writes `function.count`.
        let mut parts = symbol.name().ok()?.split('@').next()?.rsplit('.');
        let is_name =
            |part: &&str| *part != "llvm" && !part.starts_with(|c: char| c.is_ascii_digit());
        Some(readable(parts.find(is_name)?.into()))
    }
}
