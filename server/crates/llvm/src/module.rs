//! What is kept of one compiled file or crate.

use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::names::demangle;

#[derive(Default)]
pub struct Module {
    pub(crate) symbols: Vec<Symbol>,
    pub(crate) by_name: FxHashMap<String, usize>,
    /// The functions that have code in each file.
    pub(crate) by_file: FxHashMap<Rc<PathBuf>, Vec<usize>>,
}

/// A function or a global.
#[derive(Default)]
pub struct Symbol {
    /// As the linker sees it.
    pub mangled: String,
    pub(crate) linkage: Linkage,
    pub(crate) kind: Kind,
    /// Where a function is defined, if its debug information tells.
    pub origin: Option<Origin>,
    /// What a function's body does, or the symbols in a global's first value.
    pub(crate) steps: Vec<Step>,
}

/// In the order in which the linker prefers them.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Linkage {
    Internal,
    Strong,
    Weak,
    #[default]
    Declared,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Kind {
    #[default]
    Function,
    Variable,
    Constant,
    /// Another name for the symbol in its first step.
    Alias,
}

pub struct Origin {
    /// The line of the function's name.
    pub at: Location,
    /// The compiler wrote it, as it does an implicit destructor.
    pub is_artificial: bool,
}

/// The line and the column count from 1, and are 0 where they are not known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: Rc<PathBuf>,
    pub line: u32,
    pub column: u32,
}

/// A stretch of source text.
pub struct Region {
    pub file: PathBuf,
    /// From one line and column up to another.
    pub places: Range<(u32, u32)>,
}

impl Region {
    pub fn has_line_of(&self, at: &Location) -> bool {
        (self.places.start.0..=self.places.end.0).contains(&at.line) && *at.file == self.file
    }

    fn contains(&self, at: &Location) -> bool {
        self.places.contains(&(at.line, at.column)) && *at.file == self.file
    }
}

pub(crate) struct Step {
    pub action: Action,
    /// For inlined code, that of the outermost call.
    pub at: Option<Location>,
}

/// A symbol is given by its position in the module.
#[derive(Clone, Copy)]
pub(crate) enum Action {
    Call(usize),
    Name(usize),
    Store(usize),
    IndirectCall,
    Assembly,
    /// It shows that a line has code.
    Branch,
}

impl Module {
    pub fn has_main(&self) -> bool {
        self.symbol("main").is_some_and(|it| self.symbols[it].linkage != Linkage::Declared)
    }

    /// Whether it defines or uses a symbol.
    pub fn names(&self, mangled: &str) -> bool {
        self.by_name.contains_key(mangled)
    }

    pub fn has_code(&self, region: &Region) -> bool {
        self.steps_in(region).next().is_some()
    }

    pub(crate) fn steps_in(&self, region: &Region) -> impl Iterator<Item = &Step> {
        let functions = self.by_file.get(&region.file).into_iter().flatten();
        let steps = functions.flat_map(|function| &self.symbols[*function].steps);
        steps.filter(|step| step.at.as_ref().is_some_and(|at| region.contains(at)))
    }

    pub(crate) fn symbol(&self, mangled: &str) -> Option<usize> {
        self.by_name.get(mangled).copied()
    }

    /// The symbol's position. One that is new is added as a declared function.
    pub(crate) fn intern(&mut self, mangled: &str) -> usize {
        self.symbol(mangled).unwrap_or_else(|| {
            self.by_name.insert(mangled.to_owned(), self.symbols.len());
            self.symbols.push(Symbol { mangled: mangled.to_owned(), ..Symbol::default() });
            self.symbols.len() - 1
        })
    }
}

impl Symbol {
    /// With its namespace, and without parameters or a hash: `app::Grid::at`.
    pub fn name(&self) -> String {
        demangle(&self.mangled)
    }
}
