//! What follows from a type's definition: its size, and the code that runs when one is made, copied
//! or destroyed.

use super::SymbolTable;
use super::classes::ClassDecl;
use super::signatures::{FunctionDecl, ParameterDecl, Special};
use crate::c_family::syntax::CNode;
use crate::c_family::syntax::NodeKind::{AssignmentExpression, CallExpression, UpdateExpression};
use crate::c_family::types::{ClassId, DeclId, Kind, Nominal, Type};
use crate::c_family::unsupported::{Result, unsupported};

/// Types nest no deeper than this, unless they are recursive.
pub const MAX_NESTING: u32 = 10;
/// Each level of nesting can multiply the fields of a class.
const MAX_FIELDS: usize = 50_000;

impl SymbolTable<'_> {
    pub fn derives(&self, class: ClassId, base: ClassId) -> bool {
        class == base || self[class].bases.iter().any(|next| self.derives(*next, base))
    }

    pub fn known_class(&self, ty: &Type) -> Result<ClassId> {
        match ty.kind {
            Kind::Class(class) if self[class].is_known => Ok(class),
            _ => unsupported(format!("uses the type {}", self.key(ty))),
        }
    }

    /// Using it may run the program's own code.
    pub fn is_user_defined(&self, ty: &Type) -> bool {
        ty.contains(&|kind| {
            matches!(kind, Kind::Class(class) if !self[*class].is_plain)
                || matches!(kind, Kind::Unknown(_) | Kind::Closure(_))
        })
    }

    /// The types of a class's members and bases.
    fn part_types(&self, class: ClassId) -> impl Iterator<Item = Type> {
        let ClassDecl { members, bases, .. } = &self[class];
        members.iter().map(|it| it.ty.clone()).chain(bases.iter().map(|base| Type::from(*base)))
    }

    /// Counts those of its bases and of the classes in its members too.
    pub(super) fn count_fields(&mut self, id: ClassId) {
        let nested = |part: Type| std::iter::successors(Some(part), Type::element).last()?.class();
        let counts =
            self.part_types(id).map(|part| 1 + nested(part).map_or(0, |it| self[it].fields));
        self.class_mut(id).fields = counts.sum::<usize>().min(MAX_FIELDS);
    }

    pub(super) fn has_too_many_fields(&self, id: ClassId) -> bool {
        self[id].fields == MAX_FIELDS
    }

    /// Holds for the type and for all that it contains by value.
    pub fn throughout(&self, ty: &Type, test: impl Fn(&Type) -> bool) -> bool {
        self.holds_below(ty, 0, &test)
    }

    /// No part of it is a pointer, or `void`, which may be one.
    pub fn is_data(&self, ty: &Type) -> bool {
        self.throughout(ty, |part| part.target().is_none() && part.kind != Kind::Void)
    }

    fn holds_below(&self, ty: &Type, depth: u32, test: &impl Fn(&Type) -> bool) -> bool {
        let inner = match &ty.kind {
            Kind::Class(class) if self.has_too_many_fields(*class) => return false,
            Kind::Class(class) => self.part_types(*class).collect(),
            Kind::Map(key, entry) => vec![(**key).clone(), (**entry).clone()],
            _ => Vec::from_iter(ty.element()),
        };
        // Only a recursive type gets this deep, and all of it has been tested by then.
        depth > MAX_NESTING / 2 && matches!(ty.kind, Kind::Vector(_))
            || test(ty)
                && depth < MAX_NESTING
                && inner.iter().all(|inner| self.holds_below(inner, depth + 1, test))
    }

    /// Nothing in a `const` object of this type can change.
    pub fn is_immutable(&self, ty: &Type) -> bool {
        self.throughout(ty, |inner| match inner.kind {
            Kind::Class(class) => self[class].members.iter().all(|member| !member.is_mutable),
            Kind::Unknown(_) => false,
            _ => true,
        })
    }

    /// OpenMP can give each thread its own, and assign the last one back.
    pub fn can_be_private(&self, declared: &Type) -> bool {
        let ty = declared.referent();
        // A copy would lose what a derived class adds.
        let is_base = |class| self.class_ids().any(|it| it != class && self.derives(it, class));
        if declared.is_reference() && ty.class().is_some_and(is_base) {
            return false;
        }
        let has_copies = |class: ClassId| {
            let ClassDecl { constructors, members, has_hidden_makers, .. } = &self[class];
            // Whether each that takes its own class is a move. To declare one deletes the copies.
            let moves = |decls: &[DeclId]| {
                let firsts = decls.iter().filter_map(|decl| self[*decl].parameters.first());
                let own = firsts.filter(|it| it.ty.referent().class() == Some(class));
                Vec::from_iter(own.map(|it| it.takes_expiring))
            };
            let kinds = [moves(constructors), moves(&self.assignments(class))];
            (!kinds.concat().contains(&true) || kinds.iter().all(|it| it.contains(&false)))
                && !has_hidden_makers
                && (self.is_entry(ty, class) || members.iter().all(|member| !member.ty.is_const))
        };
        self.is_copyable(ty) && self.throughout(ty, |inner| inner.class().is_none_or(has_copies))
    }

    /// The class is that of the entries of a map within the type, which are never assigned.
    fn is_entry(&self, ty: &Type, class: ClassId) -> bool {
        !self.throughout(
            ty,
            |it| !matches!(&it.kind, Kind::Map(_, entry) if entry.class() == Some(class)),
        )
    }

    /// One can be made, copied and dropped without running anything that matters.
    pub fn is_copyable(&self, ty: &Type) -> bool {
        // A thread makes its own array with the default constructor.
        let is_array = matches!(ty.kind, Kind::Array(..));
        self.throughout(ty, |inner| match inner.kind {
            Kind::Class(class) if is_array && self.initialises_by_code(class) => false,
            Kind::Class(class) => self.is_copyable_class(class),
            Kind::Unknown(_) | Kind::Smart(_) | Kind::Stream | Kind::Closure(_) => false,
            _ => !inner.is_volatile,
        })
    }

    /// What a default constructor gives the members may have effects.
    fn initialises_by_code(&self, class: ClassId) -> bool {
        let ClassDecl { constructors, members, .. } = &self[class];
        let is_default = |it: &&FunctionDecl| it.parameters.iter().all(|it| it.default.is_some());
        let defaults = constructors.iter().map(|decl| &self[*decl]).filter(is_default);
        let definitions = defaults.filter_map(|it| Some(it.definition?.0));
        let code = definitions.chain(members.iter().filter_map(|it| it.initializer));
        code.flat_map(CNode::descendants)
            .any(|it| matches!(it.kind(), AssignmentExpression | CallExpression | UpdateExpression))
    }

    fn is_copyable_class(&self, class: ClassId) -> bool {
        let ClassDecl { constructors, destructor, is_known, members, scope, .. } = &self[class];
        let is_idle = |decl: &DeclId| {
            let FunctionDecl { definition, parameters, special, .. } = &self[*decl];
            let body = definition.and_then(|(definition, _)| definition.field("body"));
            parameters.iter().all(|parameter| parameter.default.is_some())
                && (*special == Special::Defaulted
                    || body.is_some_and(|body| body.named_child_count() == 0))
        };
        let makers = [&constructors[..], &self.assignments(class)].concat();
        *is_known
            // With a virtual method it may be abstract, or stand for an object of a derived class.
            && !self[*scope].names.values().any(|named| self.is_virtual(named))
            && destructor.is_none()
            && !self.has_written_copy(class, &makers)
            && makers.iter().all(|decl| self[*decl].special != Special::Deleted)
            && (constructors.is_empty() || constructors.iter().any(is_idle))
            && members.iter().all(|member| !member.ty.is_reference())
    }

    /// A copy or a move may run one of these constructors or assignments, or one that is not known.
    pub fn has_written_copy(&self, class: ClassId, decls: &[DeclId]) -> bool {
        let takes_own = |first: &ParameterDecl| {
            first.ty.referent().class() == Some(class) || first.takes_anything()
        };
        let is_written = |decl: &FunctionDecl| {
            decl.special == Special::None && decl.parameters.first().is_some_and(takes_own)
        };
        self[class].has_unknown_makers || decls.iter().any(|decl| is_written(&self[*decl]))
    }

    /// Copying, moving, assigning or destroying one may run the program's own code.
    pub fn has_written_life(&self, ty: &Type) -> bool {
        let is_idle = |inner: &Type| {
            inner.class().is_none_or(|class| {
                let makers = [&self[class].constructors[..], &self.assignments(class)].concat();
                self[class].destructor.is_none() && !self.has_written_copy(class, &makers)
            })
        };
        !self.throughout(ty, is_idle)
    }

    /// It declares a move, and no copy that could be called.
    pub fn is_move_only(&self, class: ClassId) -> bool {
        let usable = self[class]
            .constructors
            .iter()
            .map(|it| &self[*it])
            .filter(|it| it.special != Special::Deleted);
        let firsts = usable.filter_map(|it| it.parameters.first());
        let mut copies = firsts.filter(|it| it.ty.referent().class() == Some(class)).peekable();
        copies.peek().is_some() && copies.all(|it| it.takes_expiring)
    }

    pub fn assignments(&self, class: ClassId) -> Vec<DeclId> {
        self.declared_functions(self[class].scope, "operator=")
    }

    /// Making one without arguments runs no code, and gives no member a value.
    pub fn is_trivially_constructed(&self, ty: &Type) -> bool {
        self.throughout(ty, |inner| match inner.kind {
            Kind::Class(class) => {
                let ClassDecl { is_known, constructors, members, .. } = &self[class];
                *is_known
                    && !self[class].has_unknown_makers
                    && constructors.is_empty()
                    && members.iter().all(|it| it.initializer.is_none())
            }
            Kind::Array(..) | Kind::StdArray(..) | Kind::Plain(_) | Kind::Closure(_) => true,
            _ => inner.is_scalar() || inner.is_reference(),
        })
    }

    /// Destroying one may run the program's own code.
    pub fn has_destructor(&self, ty: &Type) -> bool {
        let is_idle = |class: ClassId| {
            self[class].destructor.is_none() && !self[class].has_virtual_destructor
        };
        // What a smart pointer owns may own others of its type, so the search ends there.
        let is_leaf = |part: &Type| match part.kind {
            Kind::Class(class) => is_idle(class) && self[class].is_known,
            _ => !matches!(part.kind, Kind::Smart(_) | Kind::Unknown(_)),
        };
        let is_trivial = |ty: &Type| match &ty.kind {
            Kind::Class(class) => is_idle(*class),
            // It runs the deleter, or the destructor, that it was given when it was made.
            Kind::Smart(owned) if ty.nominal.is_same(&Nominal::Named("shared_ptr".into())) => {
                let is_derived =
                    |it: &ClassId| owned.class().is_some_and(|base| self.derives(*it, base));
                let mut made = self.class_ids().filter(is_derived).map(Type::from);
                !self.file.hazards.gives_deleters
                    && self.throughout(owned, is_leaf)
                    && made.all(|it| self.throughout(&it, is_leaf))
            }
            Kind::Smart(owned) => self.throughout(owned, is_leaf),
            _ => true,
        };
        self.file.is_cpp && !self.throughout(ty, is_trivial)
    }

    /// Close enough to judge what fits on a stack.
    pub fn approximate_size(&self, ty: &Type) -> Option<u64> {
        self.size_below(ty, 0)
    }

    fn size_below(&self, ty: &Type, depth: u32) -> Option<u64> {
        match &ty.kind {
            Kind::Bool => Some(1),
            Kind::Int(int) => Some(u64::from(int.bits / 8)),
            Kind::Float(bits) => Some(u64::from(bits / 8)),
            Kind::Pointer(_) | Kind::Iterator(_) | Kind::Reference(_) => {
                Some(u64::from(self.file.semantics.sizes.pointer / 8))
            }
            Kind::Vector(_) => Some(24),
            Kind::String | Kind::Map(..) | Kind::Smart(_) => Some(48),
            Kind::Array(element, length) | Kind::StdArray(element, length) => {
                self.size_below(element, depth)?.checked_mul((*length)?)
            }
            Kind::Class(class) if depth < MAX_NESTING && !self.has_too_many_fields(*class) => {
                let mut parts = self.part_types(*class);
                let (size, alignment) = parts.try_fold((0u64, 1), |(end, widest), part| {
                    let size = self.size_below(&part, depth + 1)?;
                    let alignment = 1 << size.trailing_zeros().min(3);
                    let start = end.checked_next_multiple_of(alignment)?;
                    Some((start.checked_add(size)?, alignment.max(widest)))
                })?;
                size.checked_next_multiple_of(alignment)
            }
            _ => None,
        }
    }
}
