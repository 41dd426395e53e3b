//! Which binary lies where in each process.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use framehop::x86_64::{CacheX86_64, UnwinderX86_64};
use framehop::{ExplicitModuleSectionInfo, Module, Unwinder};
use object::{Object, ObjectSection};
use rustc_hash::FxHashMap;

use super::unwind::{Backtrace, Registers, StackEnd, unwind};
use crate::symbols::{BinaryFile, CodeAddress};

type Sections = ExplicitModuleSectionInfo<Arc<[u8]>>;

/// A stretch of executable memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeMapping {
    pub addresses: Range<u64>,
    pub file_offset: u64,
    pub path: PathBuf,
}

#[derive(Default)]
pub struct Processes {
    spaces: FxHashMap<i32, AddressSpace>,
    cache: CacheX86_64,
    binaries: FxHashMap<PathBuf, (Arc<BinaryFile>, Sections)>,
}

#[derive(Clone, Default)]
struct AddressSpace {
    /// By start.
    mapped: BTreeMap<u64, Mapped>,
    unwinder: UnwinderX86_64<Arc<[u8]>>,
}

#[derive(Clone)]
struct Mapped {
    end: u64,
    bias: u64,
    binary: Arc<BinaryFile>,
}

impl Processes {
    /// Reads `binary` wherever a process maps `recorded`.
    pub fn substitute(&mut self, recorded: &Path, binary: BinaryFile) {
        self.binaries.insert(recorded.to_owned(), with_sections(binary));
    }

    pub fn map(&mut self, process: i32, mapping: &CodeMapping) {
        let Range { start, end } = mapping.addresses;
        let open = || with_sections(BinaryFile::open(&mapping.path));
        let (binary, sections) = self.binaries.entry(mapping.path.clone()).or_insert_with(open);
        let bias = binary.bias(&mapping.addresses, mapping.file_offset).unwrap_or(start);
        let space = self.spaces.entry(process).or_default();
        for (replaced, _) in space.mapped.extract_if(..end, |_, old| old.end > start) {
            space.unwinder.remove_module(replaced);
        }
        space.mapped.insert(start, Mapped { end, bias, binary: binary.clone() });
        space.unwinder.add_module(Module::new(String::new(), start..end, bias, sections.clone()));
    }

    pub fn fork(&mut self, parent: i32, child: i32) {
        let copy = self.spaces.get(&parent).cloned().unwrap_or_default();
        self.spaces.insert(child, copy);
    }

    /// The process has ended, or has become another program.
    pub fn forget(&mut self, process: i32) {
        self.spaces.remove(&process);
    }

    /// `read` gives the word at an address of the stack.
    pub fn walk(
        &mut self,
        process: i32,
        registers: Registers,
        read: impl FnMut(u64) -> Option<u64>,
    ) -> Backtrace {
        match self.spaces.get(&process) {
            Some(space) => {
                unwind(&space.unwinder, &mut self.cache, registers, |at| space.locate(at), read)
            }
            None => Backtrace { stack: Vec::new(), end: StackEnd::Cut },
        }
    }

    /// Return addresses, each stepped back into its call, up to the first that is in no binary.
    pub fn callers(&self, process: i32, returns: &[u64]) -> Vec<CodeAddress> {
        returns.iter().map_while(|address| self.locate(process, address.checked_sub(1)?)).collect()
    }

    pub fn locate(&self, process: i32, address: u64) -> Option<CodeAddress> {
        self.spaces.get(&process)?.locate(address)
    }
}

impl AddressSpace {
    fn locate(&self, address: u64) -> Option<CodeAddress> {
        let (_, mapped) = self.mapped.range(..=address).next_back()?;
        (address < mapped.end).then(|| CodeAddress {
            binary: mapped.binary.clone(),
            address: address.wrapping_sub(mapped.bias),
        })
    }
}

fn with_sections(binary: BinaryFile) -> (Arc<BinaryFile>, Sections) {
    let object = binary.object();
    let section = |name| object.as_ref()?.section_by_name(name);
    let addresses = |name| section(name).map(|s| s.address()..s.address().saturating_add(s.size()));
    let bytes = |name| Some(Arc::from(&*section(name)?.uncompressed_data().ok()?));
    let sections = Sections {
        text_svma: addresses(".text"),
        got_svma: addresses(".got"),
        eh_frame_svma: addresses(".eh_frame"),
        eh_frame: bytes(".eh_frame"),
        eh_frame_hdr_svma: addresses(".eh_frame_hdr"),
        eh_frame_hdr: bytes(".eh_frame_hdr"),
        debug_frame: bytes(".debug_frame"),
        ..Sections::default()
    };
    (Arc::new(binary), sections)
}
