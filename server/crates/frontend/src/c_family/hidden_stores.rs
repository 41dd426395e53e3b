//! Says where the code that is not lowered could store a pointer.
//!
//! C code reaches a field only by its name or by a braced list, and a library knows no field of the
//! program's. In C++ any use of a class can run functions that were never lowered.

use looplens_ir::Expr;
use tree_sitter::Node;

use super::Lowerer;
use super::scope::Entity;
use super::syntax::{Syntax, descendants};
use super::text::COMPUTED_TYPE;
use super::types::{Kind, Type};

impl<'t> Lowerer<'t> {
    pub(super) fn hide_stores_of_file(&mut self) {
        let is_lost = |item: Node<'t>| item.has_error() && !self.only_names_a_type(item);
        let has_lost_code = self.root.is_error() || self.root.all_parts().into_iter().any(is_lost);
        self.unit.hidden_stores.anywhere |= has_lost_code || !self.text.is_expanded;
    }

    fn only_names_a_type(&self, node: Node<'t>) -> bool {
        node.kind() == "type_definition" && !self.mentions(node, "{")
    }

    pub(super) fn hide_stores_of_statement(&mut self, statement: Node<'t>) {
        if self.only_names_a_type(statement) {
            return;
        }
        for node in descendants(statement) {
            let hidden = &mut self.unit.hidden_stores;
            match node.kind() {
                "initializer_list" if !self.is_cpp => hidden.anywhere = true,
                "&" => hidden.in_tables = true,
                "field_identifier" => {
                    hidden.in_tables = true;
                    let name = self.spelling(node).into();
                    self.unit.hidden_stores.in_fields.push(name);
                }
                "this" | "gnu_asm_expression" => hidden.anywhere = true,
                kind if kind.ends_with("identifier") && node.child_count() == 0 => {
                    let name = self.spelling(node);
                    match self.lookup(&name) {
                        Some(named) => self.hide_stores_through(&named),
                        None => self.note_undeclared(&name),
                    }
                }
                _ => {}
            }
        }
        self.unit.hidden_stores.anywhere |= self.text.has_doubt(statement.byte_range().into());
    }

    pub(super) fn note_undeclared(&mut self, name: &str) {
        self.unit.undeclared_names.extend((!self.is_cpp).then(|| name.into()));
    }

    fn hide_stores_through(&mut self, named: &Entity) {
        match named {
            Entity::Constant(..) | Entity::Library(_) => {}
            Entity::Variable(_, ty, _) | Entity::Type(ty) => self.hide_stores_in(ty),
            Entity::Functions(decls) if !self.is_cpp => {
                // What a header defines is lowered only for a call that is understood.
                let mut decls = decls.iter().map(|decl| &self.decls[decl.0]);
                let is_unseen = decls.any(|decl| decl.definition.is_some() && !decl.is_wanted);
                self.unit.hidden_stores.anywhere |= is_unseen;
                self.unit.hidden_stores.in_tables = true;
            }
            _ => self.unit.hidden_stores.anywhere = true,
        }
    }

    /// For an argument of a function that has no model.
    pub(super) fn hide_stores_of_call(&mut self, ty: &Type, passed: &Expr) {
        self.hide_stores_in(ty);
        self.unit.hidden_stores.in_tables |= matches!(passed, Expr::Convert(..));
    }

    /// A type such as `std::stringstream`, which has no argument that could be a class.
    fn is_plain_library_name(&self, name: &str) -> bool {
        let name = name.strip_prefix("std::").unwrap_or(name);
        !matches!(name, "auto" | "any" | COMPUTED_TYPE)
            && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
            && self.lookup(name).is_none()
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
        self.unit.hidden_stores.anywhere |= self.is_cpp && (has_class || is_smart);
        // C++ may take a pointer by reference.
        let reached = ty.target().filter(|_| !self.is_cpp).unwrap_or(ty);
        self.unit.hidden_stores.in_tables |= reached.contains(&may_be_table);
    }
}
