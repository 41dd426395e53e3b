//! Which fields a fix may name. A callee can reach a field that the code at the loop cannot.

use looplens_ir::FieldAccess;

use super::SymbolTable;
use crate::c_family::types::{ClassId, Type};

impl SymbolTable<'_> {
    /// After a cast to a derived class, its fields belong to an object whose own type lacks them.
    pub fn note_cast(&mut self, from: &Type, to: &Type) {
        let class = |ty: &Type| ty.pointee().unwrap_or_else(|| ty.referent().clone()).class();
        if let (Some(base), Some(derived)) = (class(from), class(to)) {
            let is_between =
                |it: &ClassId| *it != base && self.derives(derived, *it) && self.derives(*it, base);
            for between in Vec::from_iter(self.class_ids().filter(is_between)) {
                self.class_mut(between).is_cast_to = true;
            }
        }
    }

    pub(super) fn class_ids(&self) -> impl Iterator<Item = ClassId> + use<> {
        (0..self.classes.len()).map(ClassId)
    }

    pub fn field_access(&self) -> FieldAccess {
        let mut access = FieldAccess::default();
        for id in self.class_ids() {
            let class = &self[id];
            access.defined.extend(class.definition.map(|site| (class.name.clone(), site)));
            let mut lineage = vec![id];
            for at in 0.. {
                let Some(next) = lineage.get(at) else { break };
                lineage.extend(self[*next].bases.clone());
            }
            let declares =
                |it: &&ClassId, name: &str| self[self[**it].scope].names.contains_key(name);
            for (depth, owner) in lineage.iter().enumerate() {
                let is_hidden = if depth == 0 { class.is_cast_to } else { class.has_hidden_bases };
                let has_rival = |name: &str| {
                    depth > 0 && lineage.iter().filter(|it| declares(it, name)).count() > 1
                };
                let fields = self[*owner].members.iter().map(|it| &it.field);
                let obscured = fields.filter(|it| is_hidden || has_rival(&it.name));
                access.obscured.extend(obscured.map(|it| (it.owner.clone(), it.name.clone())));
            }
        }
        access
    }
}
