//! Reads a function's instructions, and leaves out those that run only when it fails.
//!
//! ```text
//! start:  br i1 %ok, label %good, label %bad
//! bad:    call @__assert_fail()  unreachable      left out: it can only fail
//! good:   invoke @f() to label %end unwind label %clean
//! clean:  call @drop()  resume                    left out: only unwinding leads here
//! end:    %p = getelementptr @table, %i
//!         store 1, %p  ret                        a store to `table`
//! ```

use rustc_hash::FxHashMap;

use crate::module::{Action, Module};
use crate::names::{crate_of, demangle};
use crate::text::{Name, globals, names, operands, take_name};

#[derive(Default)]
struct Block<'a> {
    label: &'a str,
    /// Each with the line that has its location.
    actions: Vec<(Action, &'a str)>,
    /// Where it leads without unwinding.
    successors: Vec<&'a str>,
    last_callee: Option<&'a str>,
    is_dead_end: bool,
}

struct Reader<'a, 'm> {
    module: &'m mut Module,
    block: Block<'a>,
    /// The values that are addresses within a global.
    addresses: FxHashMap<&'a str, usize>,
}

/// What the function does, each with the line that has its location.
pub fn read<'a>(
    lines: impl Iterator<Item = &'a str>,
    module: &mut Module,
) -> Vec<(Action, &'a str)> {
    let mut reader = Reader { module, block: Block::default(), addresses: FxHashMap::default() };
    let (mut blocks, mut lines) = (Vec::new(), lines.enumerate().peekable());
    while let Some((number, line)) = lines.next() {
        if let Some(instruction) = line.strip_prefix("  ") {
            let rest = lines.next_if(|(_, next)| next.trim_start().starts_with("to label "));
            reader.instruction(instruction, rest.map_or(instruction, |(_, rest)| rest));
        } else if let (label, true) = (take_name(line).0, take_name(line).1.starts_with(':')) {
            let ended = std::mem::replace(&mut reader.block, Block { label, ..Block::default() });
            blocks.extend((number > 0).then_some(ended));
        }
    }
    blocks.push(reader.block);
    let is_kept = kept(&blocks);
    blocks.into_iter().zip(is_kept).filter(|it| it.1).flat_map(|it| it.0.actions).collect()
}

impl<'a> Reader<'a, '_> {
    /// `end` is the instruction's last line, of which an `invoke` has two.
    fn instruction(&mut self, line: &'a str, end: &'a str) {
        let (result, rest) = line.strip_prefix('%').map_or(("", line), take_name);
        let rest = rest.trim_start_matches([' ', '=']);
        let (operation, rest) = rest.split_once([' ', ',']).unwrap_or((rest, ""));
        let mut actions = Vec::new();
        match operation {
            "call" | "tail" | "musttail" | "notail" | "invoke" | "callbr" => {
                actions.extend(self.call(result, rest));
            }
            "store" => actions.extend(self.address(rest, 1).map(Action::Store)),
            "atomicrmw" | "cmpxchg" => actions.extend(self.address(rest, 0).map(Action::Store)),
            "getelementptr" => self.derive(result, rest, 1),
            "bitcast" => self.derive(result, rest, 0),
            "br" => actions.push(Action::Branch),
            "unreachable" => self.block.is_dead_end = true,
            _ => {}
        }
        let callee = self.block.last_callee;
        let named = globals(rest).filter(|name| Some(*name) != callee);
        actions.extend(named.map(|name| Action::Name(self.module.intern(name))));
        self.block.actions.extend(actions.into_iter().map(|action| (action, end)));
        let labels = end.split(" unwind label ").take(1).flat_map(|it| it.split("label %").skip(1));
        self.block.successors.extend(labels.map(|label| take_name(label).0));
    }

    fn call(&mut self, result: &'a str, text: &'a str) -> Vec<Action> {
        // Old C calls a function without a prototype through a cast: `bitcast (... @f to ...)(1)`.
        let is_cast =
            |name, rest: &str| matches!(name, Name::Global(_)) && rest.starts_with(" to ");
        let callee = names(text).find(|(name, rest)| rest.starts_with('(') || is_cast(*name, rest));
        self.block.last_callee = None;
        if let Some((_, code)) = text.split_once(" asm ").filter(|(head, _)| !head.contains('@')) {
            let is_empty = code.split('"').nth(1).is_some_and(str::is_empty);
            return Vec::from_iter((!is_empty).then_some(Action::Assembly));
        }
        let Some((Name::Global(name), arguments)) = callee else {
            return vec![Action::IndirectCall];
        };
        self.block.last_callee = Some(name);
        let arguments = &arguments[1..];
        if name.starts_with("llvm.threadlocal.address") {
            self.derive(result, arguments, 0);
        }
        match name.strip_prefix("llvm.") {
            Some(it) if it.starts_with("mem") => {
                Vec::from_iter(self.address(arguments, 0).map(Action::Store))
            }
            Some(_) => Vec::new(),
            None => vec![Action::Call(self.module.intern(name))],
        }
    }

    /// The global that an operand points into.
    fn address(&mut self, text: &str, operand: usize) -> Option<usize> {
        names(operands(text).nth(operand)?).find_map(|(name, _)| match name {
            Name::Global(name) => Some(self.module.intern(name)),
            Name::Local(name) => self.addresses.get(name).copied(),
        })
    }

    fn derive(&mut self, result: &'a str, text: &str, operand: usize) {
        if let Some(global) = self.address(text, operand) {
            self.addresses.insert(result, global);
        }
    }
}

/// Which blocks the first leads to, with no unwinding and no block that is bound to fail.
fn kept(blocks: &[Block]) -> Vec<bool> {
    let positions = FxHashMap::from_iter(blocks.iter().enumerate().map(|(at, it)| (it.label, at)));
    let next = |at: usize| blocks[at].successors.iter().filter_map(|it| positions.get(it).copied());
    let is_bare_end = |at: usize| blocks[at].is_dead_end && blocks[at].last_callee.is_none();
    let mut fails = vec![false; blocks.len()];
    // Blocks mostly lead to later ones. One that is missed here is only kept needlessly.
    for at in (0..blocks.len()).rev().cycle().take(2 * blocks.len()) {
        fails[at] = match blocks[at].is_dead_end || next(at).map(is_bare_end).eq([true]) {
            true => blocks[at].last_callee.is_none_or(is_failure),
            false => next(at).next().is_some() && next(at).all(|it| fails[it]),
        };
    }
    let (mut is_kept, mut pending) = (vec![false; blocks.len()], vec![0]);
    while let Some(at) = pending.pop() {
        if !fails[at] && !std::mem::replace(&mut is_kept[at], true) {
            pending.extend(next(at));
        }
    }
    is_kept
}

/// Of the functions that never return, those by which a language or its library panics, throws or
/// reports an assertion. `exit` and the program's own are not among them.
fn is_failure(mangled: &str) -> bool {
    let name = demangle(mangled);
    let is_library = match crate_of(&name) {
        Some(home) => ["core", "alloc", "std", "hashbrown", "__gnu_cxx"].contains(&home),
        None => ["__assert", "__cxa_", "__clang_", "llvm."].iter().any(|it| name.starts_with(it)),
    };
    is_library && !name.ends_with("::exit") || name == "abort"
}
