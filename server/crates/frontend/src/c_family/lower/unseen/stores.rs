//! Says where the code that is not lowered could store a pointer. No other module sets these flags.
//!
//! C code reaches a field only by its name or by a braced list, and a library knows no field of the
//! program's. In C++ any use of a class can run functions that were never lowered.

use looplens_ir::{Expr, HiddenStores};

use crate::c_family::file::TranslationUnit;
use crate::c_family::lower::Lowerer;
use crate::c_family::resolve::Entity;
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::text::COMPUTED_TYPE;
use crate::c_family::types::{Kind, Type};

#[derive(Default)]
pub struct Stores(HiddenStores);

impl Stores {
    /// One of the program's own functions may run, and its body is not lowered for that.
    pub fn by_unlowered_function(&mut self) {
        self.0.anywhere = true;
    }

    pub(super) fn finish(self) -> HiddenStores {
        self.0
    }
}

impl<'t> Lowerer<'t> {
    fn hidden(&mut self) -> &mut HiddenStores {
        &mut self.unseen.stores.0
    }

    pub(super) fn hide_stores_of_file(&mut self) {
        let is_lost = |item: CNode<'t>| item.has_error() && !self.only_names_a_type(item);
        let TranslationUnit { root, text, .. } = self.file;
        let has_lost_code = root.is_error() || root.all_parts().into_iter().any(is_lost);
        self.hidden().anywhere |= has_lost_code || !text.is_expanded;
    }

    fn only_names_a_type(&self, node: CNode<'t>) -> bool {
        node.is(TypeDefinition) && !self.file.mentions(node, "{")
    }

    pub(super) fn hide_stores_of_statement(&mut self, statement: CNode<'t>) {
        if self.only_names_a_type(statement) {
            return;
        }
        for node in statement.descendants() {
            match node.kind() {
                InitializerList if !self.file.is_cpp => self.hidden().anywhere = true,
                This | GnuAsmExpression => self.hidden().anywhere = true,
                FieldIdentifier => {
                    self.hidden().in_tables = true;
                    self.hidden().in_fields.push(node.spelling().into());
                }
                _ if node.is_name() && node.child_count() == 0 => {
                    match self.symbols.lookup(&node.spelling()) {
                        Some(named) => self.hide_stores_through(&named),
                        None => self.note_undeclared(&node.spelling()),
                    }
                }
                _ => self.hidden().in_tables |= node.kind_name() == "&",
            }
        }
        self.hidden().anywhere |= self.file.text.has_doubt(statement.span());
    }

    /// For a name in text that was not parsed, where it may as well be a field's.
    pub(super) fn hide_stores_by_name(&mut self, name: &str) {
        self.hidden().in_tables = true;
        self.hidden().in_fields.push(name.into());
        match self.symbols.lookup(name) {
            Some(named) => self.hide_stores_through(&named),
            None => self.note_undeclared(name),
        }
    }

    fn hide_stores_through(&mut self, named: &Entity) {
        match named {
            Entity::Constant(..) | Entity::Library(_) => {}
            Entity::Variable(_, ty, _) | Entity::Type(ty) => self.hide_stores_in(ty),
            Entity::Functions(decls) if !self.file.is_cpp => {
                // What a header defines is lowered only for a call that is understood.
                let mut decls = decls.iter().map(|decl| &self.symbols[*decl]);
                let is_unseen = decls.any(|decl| decl.definition.is_some() && !decl.is_wanted);
                self.hidden().anywhere |= is_unseen;
                self.hidden().in_tables = true;
            }
            _ => self.hidden().anywhere = true,
        }
    }

    /// For an argument of a function that has no model.
    pub fn hide_stores_of_call(&mut self, ty: &Type, passed: &Expr) {
        self.hide_stores_in(ty);
        self.hidden().in_tables |= matches!(passed, Expr::Convert(..));
    }

    /// For a copy of bytes, which carries pointers unseen unless both sides have one known type.
    pub fn hide_stores_of_copy(&mut self, to: &Type, from: &Type) {
        let Some(from) = from.pointee() else { return };
        let is_untyped =
            from.kind == Kind::Void || to.pointee().is_none_or(|to| to.kind != from.kind);
        self.hidden().as_bytes |= is_untyped && !self.symbols.is_data(&from);
    }

    /// A type such as `std::stringstream`, which has no argument that could be a class.
    fn is_plain_library_name(&self, name: &str) -> bool {
        let name = name.strip_prefix("std::").unwrap_or(name);
        !matches!(name, "auto" | "any" | COMPUTED_TYPE)
            && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
            && self.symbols.lookup(name).is_none()
    }

    fn hide_stores_in(&mut self, ty: &Type) {
        let is_pointer = |kind: &Kind| matches!(kind, Kind::Pointer(_) | Kind::Iterator(_));
        let may_be_table = |kind: &Kind| {
            is_pointer(kind) || matches!(kind, Kind::Void | Kind::Class(_) | Kind::Unknown(_))
        };
        let is_smart = ty.contains(&|kind| matches!(kind, Kind::Smart(_)));
        let has_class = ty.contains(&|kind| match kind {
            Kind::Unknown(name) => !self.is_plain_library_name(name),
            kind => matches!(kind, Kind::Class(_) | Kind::Closure(_)),
        });
        self.hidden().anywhere |= self.file.is_cpp && (has_class || is_smart);
        // C++ may take a pointer by reference.
        let reached = ty.target().filter(|_| !self.file.is_cpp).unwrap_or(ty);
        self.hidden().in_tables |= reached.contains(&may_be_table);
    }
}
