//! Turns addresses into functions, inlined calls and source positions.

mod binary;
mod lineless;
mod machine_code;
mod tables;
mod vectors;

use std::path::Path;
use std::sync::Arc;

use looplens_profile::{Code, Origin, SourceFrame};
use object::{Object, ObjectKind, ObjectSymbol};
use rustc_hash::FxHashMap;

pub(crate) use self::binary::{BinaryFile, CodeAddress, hexadecimal};
use self::machine_code::{MachineLoops, import_slot};
pub(crate) use self::tables::{Tables, readable};

#[derive(Clone, Debug)]
pub struct SampledBinary {
    pub identity: looplens_profile::Binary,
    pub has_lines: bool,
}

/// The file can be started, which a shared library or an object file cannot.
pub fn is_program(path: &Path) -> bool {
    BinaryFile::open(path).object().is_some_and(|object| {
        object.kind() == ObjectKind::Executable || object.section_by_name(".interp").is_some()
    })
}

/// The file is a binary that takes from a library some function whose name starts so.
pub fn imports_function(path: &Path, start: &str) -> bool {
    let binary = BinaryFile::open(path);
    binary.object().is_some_and(|object| {
        object
            .dynamic_symbols()
            .any(|it| it.is_undefined() && it.name().is_ok_and(|name| name.starts_with(start)))
    })
}

/// Looks up addresses in one binary, each only once.
pub struct AddressResolver {
    pub(crate) tables: Tables,
    codes: FxHashMap<u64, Arc<Code>>,
    imports: FxHashMap<u64, Option<Arc<Code>>>,
    loops: FxHashMap<u64, MachineLoops>,
    neighbours: FxHashMap<u64, Vec<SourceFrame>>,
}

impl AddressResolver {
    /// `None` if the file is not an ELF binary.
    pub fn open(path: &Path) -> Option<Self> {
        let binary = BinaryFile::open(path);
        binary.object()?;
        Some(Self::new(Arc::new(binary)))
    }

    pub(crate) fn new(binary: Arc<BinaryFile>) -> Self {
        Self {
            tables: Tables::load(binary),
            codes: FxHashMap::default(),
            imports: FxHashMap::default(),
            loops: FxHashMap::default(),
            neighbours: FxHashMap::default(),
        }
    }

    pub fn describe(&self) -> SampledBinary {
        let binary = &self.tables.binary;
        SampledBinary {
            identity: looplens_profile::Binary {
                path: binary.path.clone(),
                build_id: binary.build_id(),
            },
            has_lines: self.tables.origin == Origin::WithLines,
        }
    }

    pub fn function_start(&self, address: u64) -> Option<u64> {
        self.tables.function_range(address).map(|range| range.start)
    }

    /// The function that starts at an address, without what is inlined into it.
    pub fn function(&self, start: u64) -> Code {
        let mut frames = self.tables.frames(start);
        frames.truncate(1);
        // Its first instruction may lie in a loop, but the function's time does not.
        frames[0].position = None;
        self.with_frames(frames)
    }

    fn with_frames(&self, frames: Vec<SourceFrame>) -> Code {
        Code {
            binary: self.tables.binary.name(),
            origin: self.tables.origin,
            frames,
            vectors: None,
        }
    }

    pub fn code(&mut self, address: u64) -> Arc<Code> {
        if let Some(code) = self.codes.get(&address) {
            return code.clone();
        }
        let Self { tables, loops, neighbours, .. } = self;
        let mut frames = tables.frames(address);
        let mut vectors = None;
        if tables.origin == Origin::WithLines
            && let Some(function) = tables.function_range(address)
        {
            let loops = loops.entry(function.start);
            let loops = loops.or_insert_with(|| MachineLoops::of(&tables.binary, function));
            vectors = loops.vectors(address);
            if frames.iter().any(|frame| frame.position.is_none()) {
                let frames_at =
                    |at| neighbours.entry(at).or_insert_with(|| tables.frames(at)).clone();
                lineless::place(
                    &mut frames,
                    loops.loop_neighbours(address).into_iter().map(frames_at),
                );
            }
        }
        let code = Arc::new(Code { vectors, ..self.with_frames(frames) });
        self.codes.insert(address, code.clone());
        code
    }

    /// The name by which a call asked for a library function. A stripped library cannot give it
    /// for `memcpy` or `sin`, which run as nameless variants chosen for the processor.
    pub(crate) fn import_called_from(&mut self, call: u64) -> Option<Arc<Code>> {
        let tables = &self.tables;
        let find = || {
            let function = tables.import(import_slot(&tables.binary, call.checked_add(1)?)?)?;
            let frames = vec![SourceFrame { function, ..SourceFrame::default() }];
            Some(Arc::new(Code {
                binary: String::new(),
                origin: Origin::System,
                frames,
                vectors: None,
            }))
        };
        self.imports.entry(call).or_insert_with(find).clone()
    }
}
