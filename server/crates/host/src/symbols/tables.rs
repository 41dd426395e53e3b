//! One binary's symbol table and DWARF.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use addr2line::Loader;
use looplens_profile::{Origin, SourceFrame, short_name};
use looplens_source::Position;
use object::{Object, ObjectSymbol, SymbolKind};
use rustc_hash::FxHashMap;

use super::BinaryFile;

pub struct Tables {
    pub binary: Arc<BinaryFile>,
    pub origin: Origin,
    /// By address, with mangled names.
    functions: Vec<(Range<u64>, String)>,
    /// The functions of other binaries, by the slot that the dynamic linker fills.
    imports: FxHashMap<u64, String>,
    dwarf: Option<Loader>,
}

impl Tables {
    pub fn load(binary: Arc<BinaryFile>) -> Self {
        let separate = if binary.has_lines() { None } else { binary.separate_debug_file() };
        let debug = separate.as_ref().unwrap_or(&binary);
        // The system's DWARF is slow to unpack, and tells nothing about the user's source.
        let wants_dwarf = debug.has_lines() && (separate.is_none() || !binary.is_system());
        let dwarf = wants_dwarf.then(|| Loader::new(&debug.path).ok()).flatten();
        let origin = match dwarf {
            Some(_) => Origin::WithLines,
            None if binary.is_system() => Origin::System,
            None => Origin::WithoutLines,
        };
        let functions = functions(debug).unwrap_or_default();
        Self { origin, functions, imports: imports(&binary).unwrap_or_default(), dwarf, binary }
    }

    pub fn symbol(&self, address: u64) -> Option<&(Range<u64>, String)> {
        let after = self.functions.partition_point(|(range, _)| range.start <= address);
        self.functions[..after].last().filter(|(range, _)| range.contains(&address))
    }

    pub fn function_range(&self, address: u64) -> Option<Range<u64>> {
        self.symbol(address).map(|(range, _)| range.clone())
    }

    pub fn import(&self, slot: u64) -> Option<String> {
        self.imports.get(&slot).map(|name| readable(name.into()))
    }

    pub fn lines(&self, addresses: Range<u64>) -> BTreeSet<(&str, u32)> {
        let rows =
            self.dwarf.iter().flat_map(|it| it.find_location_range(addresses.start, addresses.end));
        rows.flatten().filter_map(|(_, _, place)| place.file.zip(place.line)).collect()
    }

    pub fn has_line(&self, address: u64) -> bool {
        self.dwarf.as_ref().is_some_and(|dwarf| matches!(dwarf.find_location(address), Ok(Some(_))))
    }

    /// The function at an address, then those inlined into it. Never empty.
    pub fn frames(&self, address: u64) -> Vec<SourceFrame> {
        let mut frames = Vec::new();
        if let Some(mut found) = self.dwarf.as_ref().and_then(|d| d.find_frames(address).ok()) {
            while let Ok(Some(frame)) = found.next() {
                let name = frame.function.as_ref().and_then(|name| name.raw_name().ok());
                let location = frame.location.as_ref();
                let column = location.and_then(|location| location.column).unwrap_or(0);
                let line = location.and_then(|location| location.line).filter(|line| *line > 0);
                frames.push(SourceFrame {
                    function: name.map(readable).unwrap_or_default(),
                    file: location.and_then(|location| location.file).map(PathBuf::from),
                    position: line.map(|line| Position { line, column }),
                });
            }
        }
        frames.resize_with(frames.len().max(1), SourceFrame::default);
        frames.reverse();
        if let Some((_, name)) = self.symbol(address).filter(|_| frames[0].function.is_empty()) {
            frames[0].function = readable(name.into());
        }
        frames
    }
}

pub fn readable(mangled: Cow<str>) -> String {
    // Short C names such as `f` or `d` are also the mangled names of C++ types.
    let is_mangled = mangled.starts_with("_Z") || mangled.starts_with("_R");
    short_name(&if is_mangled { addr2line::demangle_auto(mangled, None) } else { mangled })
}

fn functions(binary: &BinaryFile) -> Option<Vec<(Range<u64>, String)>> {
    let object = binary.object()?;
    let symbols = object.symbols().chain(object.dynamic_symbols());
    let mut functions: Vec<_> = symbols
        .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0)
        .filter_map(|symbol| {
            let end = symbol.address().checked_add(symbol.size())?;
            Some((symbol.address()..end, symbol.name().ok()?.to_owned()))
        })
        .collect();
    // Of several names for one function, the shortest is the one that programs use.
    functions.sort_unstable_by_key(|(range, name)| (range.start, name.len()));
    functions.dedup_by_key(|(range, _)| range.start);
    Some(functions)
}

fn imports(binary: &BinaryFile) -> Option<FxHashMap<u64, String>> {
    use object::{ObjectSymbolTable, RelocationTarget};
    let object = binary.object()?;
    let symbols = object.dynamic_symbol_table()?;
    let named = object.dynamic_relocations()?.filter_map(|(slot, relocation)| {
        let RelocationTarget::Symbol(index) = relocation.target() else { return None };
        Some((slot, symbols.symbol_by_index(index).ok()?.name().ok()?.to_owned()))
    });
    Some(named.collect())
}
