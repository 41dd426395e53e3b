//! Serves the trace runtime while a program runs: translates its code, and takes its findings.

mod assembler;
mod frame;
mod module;
mod translate;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use looplens_probe::trace::{
    Findings, ModuleAddress, Request, Tag, TraceBudget, Translation, TranslationRequest, Wire,
};
use looplens_profile::Code;
use rustc_hash::FxHashMap;

use self::module::{TracedBinary, Treatment};
pub use self::translate::AccessWidth;
use self::translate::{Translated, translate};
use crate::symbols::readable;

pub const IS_SUPPORTED: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));

/// What the processes of one run have told, and the means to read it.
#[derive(Default)]
pub struct TraceServer {
    /// How many processes entered the loop.
    pub processes: usize,
    /// One for each that ended in good order.
    pub findings: Vec<Findings>,
    /// The source lines of all code that was translated, which is more than what ran.
    pub lines: BTreeMap<PathBuf, BTreeSet<u32>>,
    modules: FxHashMap<Vec<u8>, TracedBinary>,
    /// Numbered from 1.
    instructions: Vec<(ModuleAddress, AccessWidth)>,
    numbers: FxHashMap<Vec<u8>, FxHashMap<u64, u32>>,
}

impl TraceServer {
    /// `run` is given the socket's path, and starts the program. `lines` are the traced loop's.
    /// What is known of the program's code is kept from one run to the next.
    pub fn serve<T: Send>(
        &mut self,
        budget: TraceBudget,
        lines: RangeInclusive<u32>,
        run: impl FnOnce(&Path) -> T + Send,
    ) -> io::Result<T> {
        (self.processes, self.findings, self.lines) = Default::default();
        // A socket's path must be short, which the project's folder need not be.
        let folder = crate::Temporary::folder()?;
        let socket = folder.path().join("trace");
        let (listener, is_over) = (UnixListener::bind(&socket)?, AtomicBool::new(false));
        std::thread::scope(|scope| {
            let runner = scope.spawn(|| {
                let result = run(&socket);
                is_over.store(true, Ordering::Release);
                UnixStream::connect(&socket).map(|_| result)
            });
            let streams = listener.incoming().flatten();
            for stream in streams.take_while(|_| !is_over.load(Ordering::Acquire)) {
                // A process that has died needs no answer.
                let _ = self.answer(stream, budget, &lines);
            }
            runner.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn answer(
        &mut self,
        mut stream: UnixStream,
        budget: TraceBudget,
        lines: &RangeInclusive<u32>,
    ) -> io::Result<()> {
        let mut request = Vec::new();
        stream.read_to_end(&mut request)?;
        let answer = match Request::take(&mut &request[..]) {
            Some(Request::Begin) => {
                self.processes += 1;
                budget.encode()
            }
            Some(Request::Frame(mark)) => {
                frame::of(self.module(&mark), mark.address, lines).encode()
            }
            Some(Request::Translate(wanted)) => {
                self.translate(&wanted).map_or(Vec::new(), |it| it.encode())
            }
            Some(Request::End(findings)) => {
                self.findings.push(findings);
                true.encode()
            }
            None => Vec::new(),
        };
        stream.write_all(&answer)
    }

    fn module(&mut self, place: &ModuleAddress) -> &mut TracedBinary {
        let open = || TracedBinary::open(Path::new(OsStr::from_bytes(&place.module)));
        self.modules.entry(place.module.clone()).or_insert_with(open)
    }

    fn translate(&mut self, wanted: &TranslationRequest) -> Option<Translation> {
        let stretch = match self.module(&wanted.place).treatment(wanted.place.address) {
            Treatment::Native(name) => return Some(Translation { name, ..Translation::default() }),
            Treatment::Translated(stretch) => stretch,
        };
        let (path, instructions) = (&wanted.place.module, &mut self.instructions);
        let numbers = self.numbers.entry(path.clone()).or_default();
        let mut number = |address: u64, width| {
            let address = address - wanted.bias;
            let number = numbers.entry(address).or_insert_with(|| {
                instructions.push((ModuleAddress { module: path.clone(), address }, width));
                instructions.len() as u32
            });
            Some(*number).filter(|number| *number <= Tag::MAX_INSTRUCTION)
        };
        for (file, line) in self.modules[path].resolver.tables.lines(stretch.clone()) {
            self.lines.entry(file.into()).or_default().insert(line);
        }
        let original = self.modules[path].original(stretch, wanted.bias)?;
        let Translated { code, entries } = translate(&original, wanted, &mut number)?;
        let instructions = self.instructions.len() as u32;
        Some(Translation { name: String::new(), code, entries, instructions })
    }

    fn instruction(&self, number: u32) -> Option<&(ModuleAddress, AccessWidth)> {
        self.instructions.get(number.checked_sub(1)? as usize)
    }

    pub fn width(&self, instruction: u32) -> AccessWidth {
        self.instruction(instruction).map_or_else(AccessWidth::default, |(_, width)| *width)
    }

    /// The function, inlined calls and source position of an instruction.
    pub fn code(&mut self, instruction: u32) -> Option<Arc<Code>> {
        let place = self.instruction(instruction)?.0.clone();
        Some(self.module(&place).resolver.code(place.address))
    }

    /// A function's name as its source has it. `call` names one that the runtime could not.
    pub fn function_name(&mut self, symbol: &str, call: u32) -> Option<String> {
        if !symbol.is_empty() {
            return Some(readable(symbol.into()));
        }
        let place = self.instruction(call)?.0.clone();
        let resolver = &mut self.module(&place).resolver;
        // The resolver wants the call's last byte, and a call has five or six.
        let import = [4, 5]
            .into_iter()
            .find_map(|last| resolver.import_called_from(place.address + last))?;
        Some(import.frames.first()?.function.clone())
    }

    pub fn variable_at(&mut self, place: &ModuleAddress) -> Option<String> {
        self.module(place).variable_at(place.address)
    }
}
