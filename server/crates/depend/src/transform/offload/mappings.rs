//! Names the ranges that a device needs, as the code before the loop can spell them.

use looplens_ir::{Expr, Loop, Node, Place, Site, ValueType, VariableId};
use looplens_symbolic::{Event, MemoryRef, Poly, Root, Step, Timeframe, VisibleVariable};

use super::corners::follows;
use super::entry::is_tested_first;
use super::kernels::may_round_differently;
use super::sections::DeviceArray;
use crate::aliasing::{MayAliasPairs, is_restricted, shapes};
use crate::conditions::{Claim, Condition, NamedMemory};
use crate::judge::Judge;
use crate::list::{push_new, unique};
use crate::plan::{Kernel, Legality, Mapping, Offload, Plan, Unproved};
use crate::term::{AddressRange, Guard, Term};
use crate::traced::{Prelude, TracedLoop};
use crate::transform::legality::level::Level;
use crate::transform::legality::order::check_invariant;

#[derive(Default)]
pub(super) struct DeviceData {
    mappings: Vec<Mapping>,
    constants: Vec<(Term, Vec<Site>)>,
    sizes: Vec<Guard>,
}

/// What must hold for the ranges that have been mapped so far.
#[derive(Clone)]
struct Needs {
    /// None of these is negative.
    sizes: Vec<Poly>,
    prelude: Prelude,
}

/// How the kernels' text reaches an array.
enum Handle<'t> {
    /// An array or an object by its own name, or through a reference.
    Object(&'t VisibleVariable),
    /// A pointer variable, with the index that it points to.
    Pointer(&'t VisibleVariable, Poly),
    /// A container or a member, which needs a pointer of its own.
    Indirect(Term, Poly),
}

impl DeviceData {
    /// With `is_resident` the kernels find the data by their pointers alone, so each range begins
    /// where its pointer points.
    pub fn map(
        judge: &mut Judge,
        arrays: &[DeviceArray],
        is_resident: bool,
        may_alias: &mut MayAliasPairs,
    ) -> Legality<Self> {
        let (mut data, mut mapped) = (Self::default(), Vec::new());
        let mut needs = Needs { sizes: Vec::new(), prelude: Some(Vec::new()) };
        let is_constant = |it: &&DeviceArray| {
            !it.is_written() && it.events().all(|it| judge.traced.is_fixed(&it.location))
        };
        let (constant, varying): (Vec<_>, Vec<_>) = arrays.iter().partition(is_constant);
        for (at, used) in varying.iter().chain(&constant).enumerate() {
            if at >= varying.len() && data.add_constants(&judge.traced, used) {
                let reads: Vec<_> = used.accesses.iter().map(|(at, ..)| *at).collect();
                check_invariant(judge, &reads, may_alias)?;
            } else {
                data.mappings.push(map_array(judge, used, is_resident, &mut needs)?);
                mapped.push(*used);
            }
        }
        data.sizes = size_guards(&judge.traced, &mut needs).ok_or(Unproved::UnknownSizes)?;
        if needs.prelude.as_ref().is_some_and(|guards| !guards.is_empty()) {
            judge.conditions.add_first(Condition::essential(Claim::HasWork, needs.prelude));
        }
        require_separate(judge, &mapped, &data.mappings)?;
        Ok(data)
    }

    pub fn into_offload<'a>(
        self,
        traced: &TracedLoop,
        mut plan: Plan,
        region: Option<&'a Loop>,
        kernels: Vec<Kernel<'a>>,
    ) -> Offload<'a> {
        let Self { mappings, constants, sizes } = self;
        plan.reductions = kernels.iter().flat_map(|it| it.plan.reductions.clone()).collect();
        let needs_first_test = region.is_some() && is_tested_first(traced);
        let rounds = kernels.iter().any(|it| may_round_differently(traced, it.ir_loop));
        Offload { plan, region, needs_first_test, kernels, rounds, mappings, constants, sizes }
    }

    /// Lets variables stand for members that the kernels only read, if all can be read beforehand.
    fn add_constants(&mut self, traced: &TracedLoop, used: &DeviceArray) -> bool {
        // The read of a pointer goes away where a mapping's own pointer takes its place.
        let is_taken_over = |event: &Event| {
            let (span, mut uses) =
                (event.at.site.span, self.mappings.iter().flat_map(|it| &it.uses));
            uses.any(|it| it.span.start == span.start && it.span.encloses(span))
        };
        let constant = |event: &Event| {
            let is_number =
                matches!(event.ty, ValueType::Int(_) | ValueType::Float { .. } | ValueType::Bool);
            (is_number && traced.is_always_there(&event.location)).then_some(())?;
            Some((traced.name_place(&event.location, &mut None)?, event.at.own_site()?))
        };
        let constants = used.events().filter(|event| !is_taken_over(event)).map(constant);
        let Some(constants) = constants.collect::<Option<Vec<_>>>() else { return false };
        for (term, site) in constants {
            match self.constants.iter_mut().find(|(known, _)| *known == term) {
                Some((_, sites)) => push_new(sites, site),
                None => self.constants.push((term, vec![site])),
            }
        }
        true
    }

    /// A device has other addresses. It can translate only a pointer that is mapped, and it leaves
    /// those that it stores as they are.
    pub fn check_pointers(
        &self,
        Judge { traced, roles, .. }: &Judge,
        kernel: &Level,
    ) -> Legality<()> {
        let mut shared =
            kernel.events.clone().filter(|at| !roles.has(*at)).map(|at| traced.event(at));
        if let Some(store) = shared.find(|it| it.writes && matches!(it.ty, ValueType::Pointer(_))) {
            return Err(Unproved::StoresDeviceAddress(traced.source_access(store)));
        }
        let mut outcome = Ok(());
        Node::walk_iteration(kernel.ir_loop, &mut |node| {
            if let Node::Expr(Expr::Load(read)) = node
                && let (Place::Variable(id), ValueType::Pointer(_)) = (&read.place, &read.ty)
                && !self.is_valid_on_device(traced, kernel, *id, &read.site)
            {
                let pointer = traced.unit().variable(*id).name.clone();
                outcome = Err(Unproved::UnmappedPointer { pointer, site: read.site });
            }
        });
        outcome
    }

    fn is_valid_on_device(
        &self,
        traced: &TracedLoop,
        kernel: &Level,
        pointer: VariableId,
        read: &Site,
    ) -> bool {
        let variable = traced.unit().variable(pointer);
        let named = traced.trace.visible.iter().find(|it| it.id == pointer);
        let is_write =
            |it: &Event| it.writes && named.is_some_and(|named| it.location.root == named.object);
        let writes = || traced.events().filter(|(_, event)| is_write(event));
        let is_own = kernel.ir_loop.site.span.encloses(variable.site.span)
            || writes().any(|(at, _)| kernel.events.contains(&at));
        let is_mapped = self.mappings.iter().any(|it| it.array.as_variable() == Some(pointer))
            && writes().next().is_none();
        let replaced = self.mappings.iter().flat_map(|it| &it.uses);
        let mut replaced = replaced.chain(self.constants.iter().flat_map(|(_, uses)| uses));
        is_own
            || is_mapped
            || replaced.any(|it| it.span.encloses(read.span))
            || variable.is_never_null
            || variable.is_reference && named.is_some()
    }
}

/// The tests of the sizes, without those that follow from the others.
fn size_guards(traced: &TracedLoop, Needs { sizes, prelude }: &mut Needs) -> Option<Vec<Guard>> {
    for at in (0..sizes.len()).rev() {
        let size = sizes.remove(at);
        if !follows(traced, &size, sizes) {
            sizes.insert(at, size);
        }
    }
    let guards = sizes.iter().map(Poly::by_sign).map(|(small, large)| {
        Some(Guard::AtMost(traced.name_int(&small, prelude)?, traced.name_int(&large, prelude)?))
    });
    guards.collect::<Option<Vec<_>>>().map(unique)
}

fn handle<'t>(
    traced: &TracedLoop<'t, '_, '_>,
    used: &DeviceArray,
    prelude: &mut Prelude,
) -> Option<Handle<'t>> {
    let origin = used.first().origin;
    let is_one_name = used.events().all(|event| event.origin == origin);
    let named = origin.and_then(|var| traced.visible(var)).filter(|named| {
        is_one_name && !used.is_container() && !traced.variable(named.var).is_never_null
    });
    let Some(named) = named else {
        let is_own = used.events().all(|event| event.at.callee.is_none());
        let is_loaded = origin.is_none()
            && is_one_name
            && matches!(used.array.root, Root::Target(_) | Root::Heap(_));
        (is_own && (is_loaded || used.is_container())).then_some(())?;
        traced.make_sure_of_owner(&used.array, prelude)?;
        return traced
            .name_array(&used.array, prelude)
            .map(|(pointer, at)| Handle::Indirect(pointer, at));
    };
    match named.value.target() {
        Some(target)
            if !traced.variable(named.var).is_reference && target.root == used.array.root =>
        {
            let [Step::Index(index)] = &target.steps[..] else { return None };
            Some(Handle::Pointer(named, index.clone()))
        }
        _ => {
            let storage = traced.storage(named)?;
            used.events().all(|it| storage.encloses(&it.location)).then_some(Handle::Object(named))
        }
    }
}

fn map_array(
    judge: &mut Judge,
    used: &DeviceArray,
    is_resident: bool,
    needs: &mut Needs,
) -> Legality<Mapping> {
    let Judge { traced, test, conditions, .. } = judge;
    let first = traced.source_access(used.first());
    let handle = traced.is_fixed(&used.array).then(|| handle(traced, used, &mut needs.prelude));
    let Some(handle) = handle.flatten() else { return Err(Unproved::NotOneBlock(first)) };
    let is_written = used.is_written();
    let whole =
        |array| Mapping { array, uses: Vec::new(), section: None, is_read: true, is_written };
    // An array that knows its length can be mapped whole, if the range that is used is in doubt.
    let (mut mapping, pointed_to, knows_length) = match handle {
        Handle::Object(named) if is_resident || named.object != used.array.root => {
            return Ok(whole(traced.term(named)));
        }
        Handle::Object(named) => (whole(traced.term(named)), Poly::default(), true),
        Handle::Pointer(named, at) => (whole(traced.term(named)), at, false),
        Handle::Indirect(pointer, at) => {
            let section = match &pointer {
                Term::Data(container) => {
                    Some((Term::Int(0), Term::Member(container.clone(), "size()".into())))
                }
                _ => None,
            };
            let (uses, knows_length) =
                (unique(used.events().map(|it| it.at.site)), section.is_some());
            (Mapping { uses, section, ..whole(pointer) }, at, knows_length)
        }
    };
    let mut more = needs.clone();
    let range = used.range(traced, test, &pointed_to, is_resident, &mut more.sizes);
    let named = range.as_ref().and_then(|it| it.name(traced, &pointed_to, &mut more.prelude));
    match range.zip(named) {
        Some((range, section)) if range.is_sure || !knows_length => {
            if !range.is_sure {
                let (array, (first, count)) = (first.variable, section.clone());
                conditions.add(Condition::untestable(Claim::HasElements { array, first, count }));
            }
            *needs = more;
            (mapping.section, mapping.is_read) = (Some(section), !range.is_overwritten);
        }
        _ if knows_length => {}
        _ => return Err(Unproved::UnknownRange(first)),
    }
    Ok(mapping)
}

/// A device keeps one copy of each range, so even two that are only read must not overlap.
fn require_separate(
    judge: &mut Judge,
    arrays: &[&DeviceArray],
    mappings: &[Mapping],
) -> Legality<()> {
    let Judge { traced, conditions, .. } = judge;
    for pair in (0..arrays.len()).flat_map(|second| (0..second).map(move |first| [first, second])) {
        if may_overlap(traced, arrays[pair[0]], arrays[pair[1]])? {
            let [a, b] = pair.map(|at| NamedMemory::Array(traced.display_name(arrays[at].first())));
            let [first, second] = pair.map(|at| address_range(&mappings[at]));
            let guards = Some(vec![Guard::Disjoint(first, second)]);
            conditions.add(Condition::essential(Claim::Disjoint(a, b), guards));
        }
    }
    Ok(())
}

fn may_overlap(traced: &mut TracedLoop, a: &DeviceArray, b: &DeviceArray) -> Legality<bool> {
    if (a.is_written() || b.is_written()) && is_restricted(traced, &a.array.root, &b.array.root) {
        return Ok(false);
    }
    for x in &shapes(a.events()) {
        for y in &shapes(b.events()) {
            let [first, second] = [x, y].map(|(location, ty)| MemoryRef { location, ty });
            let overlaps = traced.cx.overlaps(first, second, Timeframe::across(traced.start()));
            if overlaps.iter().any(|overlap| overlap.kind.is_in_one_object()) {
                return Err(Unproved::PartsOfOneObject(
                    a.first().text.clone(),
                    b.first().text.clone(),
                ));
            }
            if !overlaps.is_empty() && !traced.cx.callers_separate(traced.func, x, y) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn address_range(Mapping { array, section, .. }: &Mapping) -> AddressRange {
    let (start, count) = match section.clone() {
        Some((first, count)) => (array.clone().offset(first), count),
        None => (Term::AddressOf(array.clone().into()), Term::Int(1)),
    };
    AddressRange { end: start.clone().offset(count), start }
}
