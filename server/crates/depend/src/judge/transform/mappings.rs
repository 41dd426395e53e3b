//! Names the ranges that a device needs, as the code before the loop can spell them.

use looplens_ir::{Expr, Node, Place, Site, ValueType};
use looplens_symbolic::{Event, Poly, Root, Step, Timeframe, VisibleVariable};

use super::super::Judge;
use super::super::conditions::push_new;
use super::super::naming::Prelude;
use super::super::overlap::Suspects;
use super::level::Level;
use super::order::is_direct;
use super::sections::Used;
use crate::{Condition, Extent, Guard, Mapping, Proof, Term};

#[derive(Default)]
pub(super) struct DeviceData {
    pub mappings: Vec<Mapping>,
    pub constants: Vec<(Term, Vec<Site>)>,
    pub sizes: Vec<Guard>,
}

/// How the kernels' text reaches an array.
enum Handle<'j> {
    /// An array or an object by its own name, or through a reference.
    Object(&'j VisibleVariable),
    /// A pointer variable, with the index that it points to.
    Pointer(&'j VisibleVariable, Poly),
    /// A container or a member, which needs a pointer of its own.
    Indirect(Term, Poly),
}

impl<'j> Judge<'j, '_, '_> {
    /// With `is_resident` the kernels find the data by their pointers alone, so each range begins
    /// where its pointer points.
    pub(super) fn map_all(
        &mut self,
        used: &[Used<'j>],
        is_resident: bool,
        suspects: &mut Suspects,
    ) -> Proof<DeviceData> {
        let (mut data, mut prelude, mut sizes) =
            (DeviceData::default(), Some(Vec::new()), Vec::new());
        let mut mapped: Vec<&Used> = Vec::new();
        let (fixed, varying): (Vec<&Used>, Vec<&Used>) =
            used.iter().partition(|it| self.is_fixed_and_read(it));
        for array in varying.into_iter().chain(fixed) {
            let reads: Vec<_> = array.events.iter().map(|(at, ..)| *at).collect();
            let is_taken_over = |event: &Event| {
                let span = event.at.site.span;
                let mut uses = data.mappings.iter().flat_map(|it| &it.uses);
                uses.any(|it| it.span.start == span.start && it.span.encloses(span))
            };
            let rest = Used {
                array: array.array.clone(),
                events: array
                    .events
                    .iter()
                    .filter(|(_, it, _)| !is_taken_over(it))
                    .copied()
                    .collect(),
            };
            if self.is_fixed_and_read(array)
                && (rest.events.is_empty() || self.add_constants(&rest, &mut data))
            {
                self.check_steady(&reads, suspects)?;
                continue;
            }
            data.mappings.push(self.map(array, is_resident, &mut sizes, &mut prelude)?);
            mapped.push(array);
        }
        for at in (0..sizes.len()).rev() {
            let size = sizes.remove(at);
            if !self.follows(&size, &sizes) {
                sizes.insert(at, size);
            }
        }
        for (small, large) in sizes.iter().map(Poly::by_sign) {
            let terms =
                self.name_int(&small, &mut prelude).zip(self.name_int(&large, &mut prelude));
            let (small, large) =
                terms.ok_or("the sizes of its arrays cannot be computed before it")?;
            push_new(&mut data.sizes, Guard::AtMost(small, large));
        }
        if prelude.as_ref().is_some_and(|guards| !guards.is_empty()) {
            let message = "there is work to do".to_owned();
            self.conditions.insert(0, Condition { message, guards: prelude, needs_original: true });
        }
        self.require_separate(&mapped, &data.mappings)?;
        Ok(data)
    }

    /// A device has other addresses. It can translate only a pointer that is mapped, and it leaves
    /// those that it stores as they are.
    pub(super) fn check_pointers(&self, kernel: &Level, data: &DeviceData) -> Proof<()> {
        let is_stored = |at: &usize| {
            let event = self.event(*at);
            event.writes
                && matches!(event.ty, ValueType::Pointer(_))
                && !self.roles.contains_key(at)
        };
        if let Some(store) = kernel.events.clone().find(is_stored).map(|at| self.event(at)) {
            return Err(format!(
                "`{}` on line {} would be given an address of the device",
                store.text, store.at.site.line
            ));
        }
        let unit = self.cx.program.unit(self.func.unit);
        let replaced = data.mappings.iter().flat_map(|it| &it.uses);
        let replaced: Vec<_> =
            replaced.chain(data.constants.iter().flat_map(|(_, uses)| uses)).collect();
        let mut stray = None;
        Node::walk_iteration(kernel.subject, &mut |node| {
            let Node::Expr(Expr::Load(read)) = node else { return };
            let (Place::Variable(id), ValueType::Pointer(_)) = (&read.place, &read.ty) else {
                return;
            };
            let (variable, named) =
                (unit.variable(*id), self.trace.visible.iter().find(|it| it.id == *id));
            let writes = || {
                self.events().filter(|(_, it)| {
                    it.writes && named.is_some_and(|named| it.location.root == named.object)
                })
            };
            let is_own = kernel.subject.site.span.encloses(variable.site.span)
                || writes().any(|(at, _)| kernel.events.contains(&at));
            let is_mapped = data.mappings.iter().any(|it| it.array == Term::Variable(*id))
                && writes().next().is_none();
            let is_replaced = replaced.iter().any(|it| it.span.encloses(read.site.span));
            if !(is_own
                || is_mapped
                || is_replaced
                || variable.is_never_null
                || variable.is_reference && named.is_some())
            {
                stray = Some((&variable.name, read.site.line));
            }
        });
        stray.map_or(Ok(()), |(name, line)| {
            Err(format!("{name} on line {line} would not point into what is mapped"))
        })
    }

    fn is_fixed_and_read(&self, used: &Used) -> bool {
        let is_fixed = |event: &Event| self.cx.symbols.location_born(&event.location) < self.start;
        used.events.iter().all(|(_, event, _)| !event.writes && is_fixed(event))
    }

    /// Lets variables stand for members that the kernels only read, if all can be read beforehand.
    fn add_constants(&self, used: &Used, data: &mut DeviceData) -> bool {
        let constant = |(_, event, _): &(usize, &Event, _)| {
            let is_number =
                matches!(event.ty, ValueType::Int(_) | ValueType::Float { .. } | ValueType::Bool);
            (is_number && self.is_always_there(&event.location)).then_some(())?;
            Some((self.name_place(&event.location, &mut None)?, event.at.own_site()?))
        };
        let Some(constants) = used.events.iter().map(constant).collect::<Option<Vec<_>>>() else {
            return false;
        };
        for (term, site) in constants {
            match data.constants.iter_mut().find(|(known, _)| *known == term) {
                Some((_, sites)) => push_new(sites, site),
                None => data.constants.push((term, vec![site])),
            }
        }
        true
    }

    fn handle(&self, used: &Used, prelude: &mut Prelude) -> Option<Handle<'j>> {
        let origin = used.events[0].1.origin;
        let is_one_name = used.events.iter().all(|(_, event, _)| event.origin == origin);
        let named =
            origin.and_then(|var| self.named(var)).filter(|_| is_one_name && !used.is_container());
        let is_pointer = |named: &VisibleVariable| {
            let variable = self.variable(named.var);
            !variable.is_reference && !variable.is_never_null
        };
        match named.map(|named| (named, named.value.target())) {
            Some((named, Some(target))) if is_pointer(named) && target.root == used.array.root => {
                let [Step::Index(index)] = &target.steps[..] else { return None };
                Some(Handle::Pointer(named, index.clone()))
            }
            Some((named, _)) if !self.variable(named.var).is_never_null => {
                let storage = self.storage(named)?;
                let holds_all = used.events.iter().all(|(_, it, _)| storage.encloses(&it.location));
                holds_all.then_some(Handle::Object(named))
            }
            _ => {
                let is_own = used.events.iter().all(|(_, it, _)| it.at.callee.is_none());
                let is_loaded = origin.is_none()
                    && is_one_name
                    && matches!(used.array.root, Root::Target(_) | Root::Heap(_));
                (is_own && (is_loaded || used.is_container())).then_some(())?;
                self.make_sure_of_owner(&used.array, prelude)?;
                self.name_array(&used.array, prelude)
                    .map(|(pointer, at)| Handle::Indirect(pointer, at))
            }
        }
    }

    fn map(
        &mut self,
        used: &Used<'j>,
        is_resident: bool,
        sizes: &mut Vec<Poly>,
        prelude: &mut Prelude,
    ) -> Proof<Mapping> {
        let first = used.events[0].1;
        let (name, line) = (self.display_name(first), first.at.site.line);
        let is_fixed = self.cx.symbols.location_born(&used.array) < self.start;
        let handle = is_fixed.then(|| self.handle(used, prelude)).flatten().ok_or_else(|| {
            format!("`{}` on line {line} is not in one block that a map clause can name. Use one flat array", first.text)
        })?;
        let is_written = used.events.iter().any(|(_, event, _)| event.writes);
        let whole =
            |array| Mapping { array, uses: Vec::new(), section: None, is_read: true, is_written };
        let (mut mapping, pointed_to, length) = match handle {
            Handle::Object(named) if is_resident || named.object != used.array.root => {
                return Ok(whole(Term::Variable(named.id)));
            }
            Handle::Object(named) => (whole(Term::Variable(named.id)), Poly::default(), Some(None)),
            Handle::Pointer(named, at) => (whole(Term::Variable(named.id)), at, None),
            Handle::Indirect(pointer, at) => {
                let length = match &pointer {
                    Term::Data(container) => {
                        Some(Some((Term::Int(0), Term::Member(container.clone(), "size()".into()))))
                    }
                    _ => None,
                };
                let mut uses = Vec::new();
                used.events.iter().for_each(|(_, event, _)| push_new(&mut uses, event.at.site));
                (Mapping { uses, ..whole(pointer) }, at, length)
            }
        };
        let (mut tests, mut guards) = (sizes.clone(), prelude.clone());
        let section = self.used_section(used, &pointed_to, is_resident, &mut tests);
        let named = section.as_ref().and_then(|it| self.name_section(it, &pointed_to, &mut guards));
        match (section.zip(named), length) {
            (Some((section, terms)), length) if section.is_sure || length.is_none() => {
                if !section.is_sure {
                    self.assume_length(used, &terms);
                }
                (*sizes, *prelude) = (tests, guards);
                (mapping.section, mapping.is_read) = (Some(terms), !section.is_overwritten);
            }
            (_, Some(all)) => mapping.section = all,
            _ => {
                return Err(format!(
                    "the range of {name} that line {line} uses cannot be computed before the loop"
                ));
            }
        }
        Ok(mapping)
    }

    /// A device keeps one copy of each range, so even two that are only read must not overlap.
    fn require_separate(&mut self, used: &[&Used<'j>], mappings: &[Mapping]) -> Proof<()> {
        for (second, first) in (0..used.len()).flat_map(|b| (0..b).map(move |a| (b, a))) {
            let is_written = mappings[first].is_written || mappings[second].is_written;
            if !self.may_overlap(used[first], used[second], is_written)? {
                continue;
            }
            let [a, b] = [first, second].map(|at| self.display_name(used[at].events[0].1));
            let guard = Guard::Disjoint(extent(&mappings[first]), extent(&mappings[second]));
            let message = format!("{a} and {b} do not overlap");
            self.add_condition(Condition {
                message,
                guards: Some(vec![guard]),
                needs_original: true,
            });
        }
        Ok(())
    }

    fn may_overlap(&mut self, a: &Used<'j>, b: &Used<'j>, is_written: bool) -> Proof<bool> {
        let (first, second) = (&a.array.root, &b.array.root);
        if is_written && (self.is_restricted(first, second) || self.is_restricted(second, first)) {
            return Ok(false);
        }
        let shapes = |used: &Used<'j>| {
            let mut shapes = Vec::new();
            for (_, event, _) in &used.events {
                push_new(&mut shapes, (event.location.shape(), event.ty.clone()));
            }
            shapes
        };
        for (x, y) in shapes(a).iter().flat_map(|x| shapes(b).into_iter().map(move |y| (x, y))) {
            let touch = |(location, ty)| looplens_symbolic::MemoryRef { location, ty };
            let overlaps = self.cx.overlaps(
                touch((&x.0, &x.1)),
                touch((&y.0, &y.1)),
                Timeframe::across(self.start),
            );
            if overlaps.iter().any(is_direct) {
                let [a, b] = [a, b].map(|used| &used.events[0].1.text);
                return Err(format!(
                    "`{a}` and `{b}` are parts of one object, which a device maps once"
                ));
            }
            if !overlaps.is_empty() && !self.cx.callers_separate(self.func, x, &y) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn extent(mapping: &Mapping) -> Extent {
    let moved = |from: &Term, by: &Term| Term::Offset(from.clone().into(), by.clone().into());
    let (start, count) = match &mapping.section {
        Some((Term::Int(0), count)) => (mapping.array.clone(), count),
        Some((first, count)) => (moved(&mapping.array, first), count),
        None => (Term::AddressOf(mapping.array.clone().into()), &Term::Int(1)),
    };
    Extent { end: moved(&start, count), start }
}
