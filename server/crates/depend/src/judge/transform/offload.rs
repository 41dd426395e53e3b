//! Offloading: which memory the device needs, and that the host leaves it alone meanwhile.

use std::ops::Range;

use looplens_ir::{Expr, Loop, Node, Statement, ValueType};
use looplens_symbolic::{EarlyExit, Event, NoteKind, Phase, Root, Timeframe};

use super::super::Judge;
use super::super::overlap::Suspects;
use super::level::{Level, loop_of};
use super::order::is_direct;
use super::scratch::is_scalar;
use super::sections::{Used, array_of};
use super::{Study, clause};
use crate::{Finding, Offload, Plan, Proof};

/// A loop that a device can run, with its plan.
type Candidate<'f, 'a> = (&'f Finding<'a>, &'f Plan);

impl<'s, 'a> Study<'s, '_, 'a> {
    pub(super) fn offload(&mut self) -> Proof<Offload<'a>> {
        let (findings, subject) = (self.findings, self.subject());
        let events = self.trace.events.len();
        if let Some(plan) = &findings[0].plan {
            return self.judge(self.trace).offload(&[(&findings[0], plan)], findings, events);
        }
        let candidate = |inner: &Loop| -> Option<Candidate> {
            let finding = findings.iter().find(|it| std::ptr::eq(it.subject, inner))?;
            Some((finding, finding.plan.as_ref()?))
        };
        let loops = subject.parts.iter().filter_map(|part| loop_of(subject, part));
        let kernels: Vec<_> = loops.filter_map(candidate).collect();
        if kernels.is_empty() {
            return Err(findings[0]
                .reasons
                .first()
                .map_or_else(String::new, |it| clause(&it.message)));
        }
        match pointer_assignments(subject).and_then(|positions| self.swapped(positions)) {
            Some(swapped) => {
                let swapped = swapped?;
                let mut buffers = swapped.exchange.buffers.iter();
                if let Some(member) = buffers.find(|it| !it.holder.steps.is_empty()) {
                    return Err(format!(
                        "a device cannot follow the swap of {}. Swap two local pointers",
                        member.name
                    ));
                }
                self.judge(&swapped.trace).offload(&kernels, findings, swapped.first_twin)
            }
            None => self.judge(self.trace).offload(&kernels, findings, events),
        }
    }
}

/// From the first statement of the body that declares or sets a pointer to the last.
fn pointer_assignments(subject: &Loop) -> Option<Range<usize>> {
    let sets_pointer = |statement: &Statement| {
        let mut found = false;
        Node::Statement(statement).walk(&mut |node| {
            found |= matches!(node, Node::Statement(Statement::Assign { target, .. })
                if matches!(target.ty, ValueType::Pointer(_)))
        });
        // As in `swap(&a, &b)`.
        found |= matches!(statement, Statement::Call(call)
            if matches!(call.arguments[..], [Expr::AddressOf(_), Expr::AddressOf(_)]));
        found && !matches!(statement, Statement::Loop(inner) if inner.counter.is_some())
    };
    let (first, last) =
        (subject.body.iter().position(sets_pointer)?, subject.body.iter().rposition(sets_pointer)?);
    let declared =
        subject.body[..first].iter().rev().take_while(|it| matches!(it, Statement::Declare(_)));
    Some(first - declared.count()..last + 1)
}

/// Gives a loop that is the only kernel of the loop around it that loop's proof, which moves the
/// data once, if that rests on no more.
pub(in crate::judge) fn share_regions(findings: &mut [Finding]) {
    let unchecked =
        |offload: &Offload| offload.plan.conditions.iter().filter(|it| it.guards.is_none()).count();
    for outer in 0..findings.len() {
        let Some(Ok(offload)) = &findings[outer].transforms.offload else { continue };
        let (Some(_), [kernel]) = (offload.region, &offload.kernels[..]) else { continue };
        let inner = findings.iter().position(|it| std::ptr::eq(it.subject, kernel.subject));
        let offload = offload.clone();
        if let Some(Some(Ok(own))) = inner.map(|inner| &mut findings[inner].transforms.offload)
            && unchecked(own) >= unchecked(&offload)
        {
            *own = offload;
        }
    }
}

impl<'j, 'a> Judge<'j, '_, 'a> {
    fn offload(
        mut self,
        candidates: &[Candidate<'_, 'a>],
        findings: &[Finding<'a>],
        first_twin: usize,
    ) -> Proof<Offload<'a>> {
        let region = (!std::ptr::eq(candidates[0].0.subject, self.subject)).then_some(self.subject);
        match region {
            Some(_) => self.check_region()?,
            None => self.check_effects_and_control()?,
        }
        self.check_rows_are_kept()?;
        let levels = candidates.iter().map(|(finding, plan)| self.enter_kernel(finding, plan));
        let levels = levels.collect::<Proof<Vec<_>>>()?;
        let (used, others) = self.sort_accesses(&levels, first_twin)?;
        let mut suspects = Suspects::default();
        let data = self.map_all(&used, region.is_some(), &mut suspects)?;
        levels.iter().try_for_each(|level| self.check_pointers(level, &data))?;
        self.check_host(&used, &others, &mut suspects)?;
        let kernels = (levels.iter().zip(candidates))
            .map(|(level, (_, plan))| self.prove_kernel(level, plan, findings, first_twin));
        let kernels = kernels.collect::<Proof<_>>()?;
        self.settle(suspects)?;
        let (mappings, constants, sizes) = (data.mappings, data.constants, data.sizes);
        Ok(Offload { plan: self.plan(), region, kernels, mappings, constants, sizes })
    }

    /// The host may do anything in the loop that can be seen, but must leave it at its end.
    fn check_region(&mut self) -> Proof<()> {
        for note in &self.trace.notes {
            match &note.kind {
                NoteKind::Opaque(_) | NoteKind::TooLarge | NoteKind::Unordered(_) => {
                    self.refuse_note(note)
                }
                NoteKind::Leaves(how) if *how != EarlyExit::Break => self.refuse_note(note),
                NoteKind::Assumes(condition) => return Err(format!("it needs that {condition}")),
                _ => {}
            }
        }
        self.check_reasons()
    }

    /// The memory that the kernels use, and all other accesses. Scalars that the device gets by
    /// value or by a clause are among the others.
    fn sort_accesses(
        &self,
        levels: &[Level],
        first_twin: usize,
    ) -> Proof<(Vec<Used<'j>>, Vec<usize>)> {
        let (mut used, mut others) = (Vec::<Used>::new(), Vec::new());
        let kernel_of = |at: usize, event: &Event| {
            levels.iter().find(|it| {
                self.is_in_body(event, it.pass) || at < first_twin && it.header.contains(&at)
            })
        };
        let is_set_by_kernel = |root: &Root| {
            let mut writes = self.trace.events.iter().enumerate().filter(|(_, it)| it.writes);
            writes.any(|(at, it)| {
                it.location.root == *root
                    && kernel_of(at, it).is_some()
                    && !self.roles.contains_key(&at)
            })
        };
        for (at, event) in self.trace.events.iter().enumerate() {
            let Some(kernel) = kernel_of(at, event) else {
                others.extend(
                    (event.phase != Phase::Setup || event.writes || !is_scalar(event))
                        .then_some(at),
                );
                continue;
            };
            if matches!(event.location.root, Root::Constant | Root::Null) {
                continue;
            }
            if is_scalar(event) && !is_by_name(event) {
                let (text, line) = (&event.text, event.at.site.line);
                return Err(format!(
                    "the device cannot reach `{text}` from line {line}. LoopPass its value"
                ));
            }
            if self.roles.contains_key(&at)
                || is_scalar(event) && !is_set_by_kernel(&event.location.root)
            {
                others.push(at);
                continue;
            }
            let (array, member) = (array_of(&event.location), (at, event, kernel.pass.outer));
            match used.iter_mut().find(|known| known.array == array) {
                Some(known) => known.events.push(member),
                None => used.push(Used { array, events: vec![member] }),
            }
        }
        Ok((used, others))
    }

    /// What is on the device is used by no other code, unless all only read it.
    fn check_host(
        &mut self,
        used: &[Used<'j>],
        others: &[usize],
        suspects: &mut Suspects,
    ) -> Proof<()> {
        let mut seen = rustc_hash::FxHashSet::default();
        let mut is_new = |event: &Event| seen.insert((event.location.shape(), event.writes));
        for &other in others {
            let host = self.event(other);
            if is_scalar(host) && !is_new(host) {
                continue;
            }
            for array in used {
                // A range that is copied back overwrites the host's cells, even those left alone.
                let is_copied_back = array.events.iter().any(|(_, event, _)| event.writes);
                if is_copied_back && array.array.encloses(&host.location) {
                    return Err(on_both_sides(host));
                }
                for &(at, event, _) in array.events.iter().filter(|_| is_copied_back || host.writes)
                {
                    for overlap in self.cx.overlaps(
                        event.memory(),
                        host.memory(),
                        Timeframe::across(self.start),
                    ) {
                        if is_direct(&overlap) {
                            return Err(on_both_sides(host));
                        }
                        suspects.add(self, at, other, &overlap.kind);
                    }
                }
            }
        }
        Ok(())
    }
}

fn on_both_sides(host: &Event) -> String {
    format!(
        "`{}` on line {} uses on the host what would be on the device",
        host.text, host.at.site.line
    )
}

/// The access to a variable comes from its name in the loop's own text.
fn is_by_name(event: &Event) -> bool {
    match (event.origin, &event.location.root) {
        (Some(origin), Root::Object(var, _)) => origin == *var,
        _ => event.phase == Phase::Setup && event.at.callee.is_none(),
    }
}
