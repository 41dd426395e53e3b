//! Reads from DWARF where in the stack frame the variables around a loop lie.

use std::ops::RangeInclusive;

use addr2line::gimli::{self, AttributeValue, EndianSlice, LittleEndian, Operation, X86_64};
use looplens_probe::trace::StackSlot;
use object::{Object, ObjectSection};

use super::module::TracedBinary;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;
type DwarfUnit<'a> = gimli::Unit<Bytes<'a>>;
type DwarfEntry<'a> = gimli::DebuggingInformationEntry<Bytes<'a>>;

/// A chain of types or origins that is longer than this is a cycle.
const MAX_REFERENCES: usize = 32;
/// From the frame pointer to the canonical frame address: the saved pointer and the return address.
const CFA_OFFSET: i64 = 16;

/// The stack slots of the variables of the function that holds a loop.
#[derive(Default)]
pub struct Variables {
    /// Those from before the loop.
    pub older: Vec<StackSlot>,
    /// Those within it.
    pub own: Vec<StackSlot>,
}

/// `address` is in the loop's entry mark, and `lines` are the loop's.
pub fn at(module: &TracedBinary, address: u64, lines: RangeInclusive<u64>) -> Option<Variables> {
    let object = module.binary.object()?;
    let section = |id: gimli::SectionId| {
        let bytes = object.section_by_name(id.name()).and_then(|it| it.data().ok());
        Ok::<_, ()>(Bytes::new(bytes.unwrap_or_default(), LittleEndian))
    };
    let dwarf = gimli::Dwarf::load(section).ok()?;
    let mut headers = dwarf.units();
    let headers = std::iter::from_fn(|| headers.next().ok()?);
    let units: Vec<_> = headers.filter_map(|header| dwarf.unit(header).ok()).collect();
    let search = VariableSearch { dwarf: &dwarf, units: &units, address, lines };
    let mut holders = units.iter().filter(|unit| search.is_among(dwarf.unit_ranges(unit)));
    holders.find_map(|unit| search.in_unit(unit))
}

struct VariableSearch<'s, 'a> {
    dwarf: &'s gimli::Dwarf<Bytes<'a>>,
    units: &'s [DwarfUnit<'a>],
    address: u64,
    lines: RangeInclusive<u64>,
}

#[derive(Clone, Copy)]
struct DwarfScope {
    /// How many inlined calls lead here.
    calls: usize,
    holds_mark: bool,
    is_in_loop: bool,
}

impl<'s, 'a> VariableSearch<'s, 'a> {
    fn is_among(&self, ranges: gimli::Result<gimli::RangeIter<Bytes<'a>>>) -> bool {
        let Ok(mut ranges) = ranges else { return false };
        std::iter::from_fn(|| ranges.next().ok()?)
            .any(|it| (it.begin..it.end).contains(&self.address))
    }

    fn in_unit(&self, unit: &'s DwarfUnit<'a>) -> Option<Variables> {
        let mut entries = unit.entries();
        let holds_mark = |entry: &DwarfEntry<'a>| self.is_among(self.dwarf.die_ranges(unit, entry));
        let function = std::iter::from_fn(|| entries.next_dfs().ok()?.cloned())
            .find(|entry| entry.tag() == gimli::DW_TAG_subprogram && holds_mark(entry))?;
        let base =
            operations(unit, function.attr_value(gimli::DW_AT_frame_base)?).into_iter().next()?;
        let mut scopes = vec![DwarfScope { calls: 0, holds_mark: true, is_in_loop: false }];
        // For each function that is inlined around the mark, the line that it has come to.
        let mut reached = Vec::new();
        let (mut older, mut own) = (Vec::new(), Vec::new());
        while let Some(entry) = entries.next_dfs().ok()?.filter(|it| it.depth() > function.depth())
        {
            scopes.truncate((entry.depth() - function.depth()) as usize);
            let mut scope = *scopes.last()?;
            let line =
                |name| self.attribute(unit, entry, name).and_then(|(_, it)| it.udata_value());
            match entry.tag() {
                gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter => {
                    let line = line(gimli::DW_AT_decl_line).unwrap_or(0);
                    let slots = self.slots_of(unit, entry, &base).into_iter();
                    if scope.holds_mark {
                        older.extend(slots.map(|slot| (slot, scope.calls, line)));
                    } else if scope.is_in_loop || self.lines.contains(&line) {
                        own.extend(slots);
                    }
                }
                gimli::DW_TAG_inlined_subroutine => {
                    let line = line(gimli::DW_AT_call_line).unwrap_or(0);
                    scope.holds_mark &= holds_mark(entry);
                    scope.is_in_loop |= !scope.holds_mark && self.lines.contains(&line);
                    scope.calls += 1;
                    reached.extend(scope.holds_mark.then_some(line));
                }
                gimli::DW_TAG_lexical_block => scope.holds_mark &= holds_mark(entry),
                _ => scope.holds_mark = false,
            }
            scopes.push(scope);
        }
        // A variable that is in scope but not yet in use may lend its place to one of the loop's.
        let is_begun =
            |calls: usize, line| line <= *reached.get(calls).unwrap_or(self.lines.start());
        let begun = older.into_iter().filter(|(_, calls, line)| is_begun(*calls, *line));
        let apart =
            begun.map(|(slot, ..)| slot).filter(|slot| !own.iter().any(|it| overlap(slot, it)));
        Some(Variables { older: apart.collect(), own })
    }

    /// Where a variable lies for all its life. One that moves about was only spilled.
    fn slots_of(
        &self,
        unit: &'s DwarfUnit<'a>,
        variable: &DwarfEntry<'a>,
        base: &Operation<Bytes>,
    ) -> Vec<StackSlot> {
        let location = variable.attr_value(gimli::DW_AT_location).map(|it| operations(unit, it));
        let is_piece = |it: &Operation<_>| matches!(it, Operation::Piece { .. });
        let slot = |part: &[Operation<Bytes>]| {
            let (place, bytes) = match part {
                [place] => (place, self.size(unit, variable, 0)?),
                [place, Operation::Piece { size_in_bits, .. }] => (place, size_in_bits / 8),
                _ => return None,
            };
            let (register, offset) = match (place, base) {
                (Operation::RegisterOffset { register, offset, .. }, _)
                | (Operation::FrameOffset { offset }, Operation::Register { register }) => {
                    (*register, *offset)
                }
                (Operation::FrameOffset { offset }, Operation::CallFrameCFA) => {
                    (X86_64::RBP, offset + CFA_OFFSET)
                }
                _ => return None,
            };
            let from_stack_pointer = register == X86_64::RSP;
            (from_stack_pointer || register == X86_64::RBP).then_some(StackSlot {
                from_stack_pointer,
                offset,
                bytes,
            })
        };
        location.unwrap_or_default().split_inclusive(is_piece).filter_map(slot).collect()
    }

    /// The size of an entry's type.
    fn size(&self, unit: &'s DwarfUnit<'a>, typed: &DwarfEntry<'a>, depth: usize) -> Option<u64> {
        let (unit, reference) =
            self.attribute(unit, typed, gimli::DW_AT_type).filter(|_| depth < MAX_REFERENCES)?;
        let (unit, ty) = self.follow(unit, reference)?;
        match (ty.attr_value(gimli::DW_AT_byte_size), ty.tag()) {
            (Some(bytes), _) => bytes.udata_value(),
            (_, gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type) => Some(8),
            (_, gimli::DW_TAG_array_type) => {
                elements(unit, &ty)?.checked_mul(self.size(unit, &ty, depth + 1)?)
            }
            _ => self.size(unit, &ty, depth + 1),
        }
    }

    /// An inlined copy leaves most attributes to its origin.
    fn attribute(
        &self,
        unit: &'s DwarfUnit<'a>,
        entry: &DwarfEntry<'a>,
        name: gimli::DwAt,
    ) -> Option<(&'s DwarfUnit<'a>, AttributeValue<Bytes<'a>>)> {
        let origin = |(unit, entry): &(&'s DwarfUnit<'a>, DwarfEntry<'a>)| {
            self.follow(unit, entry.attr_value(gimli::DW_AT_abstract_origin)?)
        };
        let mut origins =
            std::iter::successors(Some((unit, entry.clone())), origin).take(MAX_REFERENCES);
        origins.find_map(|(unit, entry)| Some((unit, entry.attr_value(name)?)))
    }

    fn follow(
        &self,
        unit: &'s DwarfUnit<'a>,
        reference: AttributeValue<Bytes<'a>>,
    ) -> Option<(&'s DwarfUnit<'a>, DwarfEntry<'a>)> {
        let (unit, offset) = match reference {
            AttributeValue::UnitRef(offset) => (unit, offset),
            AttributeValue::DebugInfoRef(offset) => self
                .units
                .iter()
                .find_map(|unit| Some((unit, offset.to_unit_offset(&unit.header)?)))?,
            _ => return None,
        };
        Some((unit, unit.entry(offset).ok()?))
    }
}

fn operations<'a>(
    unit: &DwarfUnit<'a>,
    value: AttributeValue<Bytes<'a>>,
) -> Vec<Operation<Bytes<'a>>> {
    let Some(expression) = value.exprloc_value() else { return Vec::new() };
    let mut operations = expression.operations(unit.encoding());
    std::iter::from_fn(|| operations.next().ok()?).collect()
}

fn elements(unit: &DwarfUnit, array: &DwarfEntry) -> Option<u64> {
    let mut tree = unit.entries_tree(Some(array.offset())).ok()?;
    let (mut dimensions, mut product) = (tree.root().ok()?.children(), 1u64);
    while let Some(dimension) = dimensions.next().ok()? {
        let number = |name| dimension.entry().attr_value(name)?.udata_value();
        let length = number(gimli::DW_AT_count)
            .or(number(gimli::DW_AT_upper_bound).and_then(|last| last.checked_add(1)));
        product = product.checked_mul(length?)?;
    }
    Some(product)
}

pub fn overlap(a: &StackSlot, b: &StackSlot) -> bool {
    let ends_after =
        |a: &StackSlot, b: &StackSlot| a.offset.saturating_add_unsigned(a.bytes) > b.offset;
    a.from_stack_pointer == b.from_stack_pointer && ends_after(a, b) && ends_after(b, a)
}
