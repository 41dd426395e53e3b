use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::entry::Registers;
use crate::protocol::{FrameLayout, StackSlot};

const CLOCKS: Range<u64> = 0x100..0x280;
const HEAP: u64 = 0x10_0000;
const FRAME: u64 = 0x7000_0000;

fn entered(shadow_bytes: u64, frame: &FrameLayout) -> Tracer {
    let mut tracer = Tracer::new(shadow_bytes, CLOCKS);
    tracer.paths.allow_instructions(9);
    enter(&mut tracer, FRAME, frame);
    tracer
}

fn enter(tracer: &mut Tracer, frame_pointer: u64, frame: &FrameLayout) {
    let registers = Registers { stack_pointer: frame_pointer - 256, frame_pointer };
    tracer.enter(OpenEntry::new(registers, FRAME - (1 << 20), frame));
}

fn log(tracer: &mut Tracer, kind: u32, value: u64, bytes: u32) {
    tracer.replay(&[Event { value, tag: Tag::new(kind, bytes, kind) }]);
}

fn iterate(tracer: &mut Tracer) {
    log(tracer, Tag::WRITE, CLOCKS.start, 8);
}

fn hazards(tracer: &Tracer) -> BTreeSet<Hazard> {
    tracer.findings(|_| Object::Other).conflicts.iter().map(|it| it.hazard).collect()
}

#[test]
fn the_hazards_are_those_that_a_record_of_each_byte_shows() {
    let mut state = 1_u64;
    let mut random = |below: u64| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) % below
    };
    let mut outcomes = BTreeSet::new();
    for _ in 0..200 {
        let (mut tracer, mut expected) =
            (entered(1 << 18, &FrameLayout::default()), BTreeSet::new());
        // For each byte, the iteration that last wrote it and those that have read it since.
        let mut bytes: BTreeMap<u64, (Option<u32>, Vec<u32>)> = BTreeMap::new();
        for iteration in 0..3 {
            iterate(&mut tracer);
            for _ in 0..3 {
                let (size, writes) = (1 << random(5), random(2) == 0);
                let alignment = if random(4) == 0 { 1 } else { size };
                let address = HEAP - 48 + random(96) / alignment * alignment;
                log(&mut tracer, if writes { Tag::WRITE } else { Tag::READ }, address, size as u32);
                for byte in address..address + size {
                    let (writer, readers) = bytes.entry(byte).or_default();
                    let hazard =
                        if writes { Hazard::WriteAfterWrite } else { Hazard::ReadAfterWrite };
                    expected.extend(writer.filter(|it| *it < iteration).map(|_| hazard));
                    readers.push(iteration);
                    if writes {
                        let is_read = readers.drain(..).any(|reader| reader < iteration);
                        expected.extend(is_read.then_some(Hazard::WriteAfterRead));
                        *writer = Some(iteration);
                    }
                }
            }
        }
        assert_eq!(hazards(&tracer), expected);
        outcomes.insert(expected);
    }
    assert_eq!(outcomes.len(), 8, "every mix of hazards should have come up");
}

#[test]
fn of_the_stack_only_what_is_older_than_the_loop_is_shared() {
    let slots = vec![StackSlot { from_stack_pointer: false, offset: -64, bytes: 16 }];
    let frame = FrameLayout { slots, ..FrameLayout::default() };
    for (address, is_shared) in
        [(FRAME + 64, true), (FRAME - 56, true), (FRAME - 48, false), (FRAME - 512, false)]
    {
        let mut tracer = entered(1 << 18, &frame);
        for _ in 0..2 {
            iterate(&mut tracer);
            log(&mut tracer, Tag::WRITE, address, 8);
        }
        assert_eq!(!hazards(&tracer).is_empty(), is_shared, "{address:x}");
    }
}

#[test]
fn freed_memory_and_an_earlier_entry_carry_nothing() {
    let mut tracer = entered(1 << 18, &FrameLayout::default());
    for _ in 0..2 {
        iterate(&mut tracer);
        tracer.free(HEAP, 24);
        log(&mut tracer, Tag::UPDATE, HEAP + 16, 8);
    }
    tracer.leave();
    enter(&mut tracer, FRAME, &FrameLayout::default());
    iterate(&mut tracer);
    iterate(&mut tracer);
    log(&mut tracer, Tag::UPDATE, HEAP + 16, 8);
    assert_eq!(hazards(&tracer), BTreeSet::new());
}

#[test]
fn an_inner_entry_leaves_the_outer_iterations_their_numbers() {
    let mut tracer = entered(1 << 18, &FrameLayout::default());
    for outer in 0..5 {
        iterate(&mut tracer);
        enter(&mut tracer, FRAME - 1024, &FrameLayout::default());
        for inner in 0..3 {
            iterate(&mut tracer);
            if [(1, 2), (4, 0)].contains(&(outer, inner)) {
                log(&mut tracer, Tag::WRITE, HEAP, 4);
            }
        }
        tracer.leave();
    }
    let conflicts = tracer.findings(|_| Object::Other).conflicts;
    assert_eq!(conflicts.iter().map(|it| it.example).collect::<Vec<_>>(), [(1, 4)]);
}

#[test]
fn full_shadow_memory_begins_afresh_and_says_so() {
    let mut tracer = entered(4 * 2 * PAGE_BYTES, &FrameLayout::default());
    for page in [0, 1, 2, 3, 4, 0, 4] {
        iterate(&mut tracer);
        log(&mut tracer, Tag::WRITE, HEAP + page * PAGE_BYTES, 8);
    }
    let findings = tracer.findings(|_| Object::Other);
    assert!(findings.has_forgotten);
    assert_eq!(
        findings.conflicts.iter().map(|it| (it.example, it.count)).collect::<Vec<_>>(),
        [((4, 6), 1)]
    );
}
