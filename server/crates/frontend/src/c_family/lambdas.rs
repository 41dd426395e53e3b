//! Lowers a lambda to a function that names the variables it captures.

use looplens_ir::{Expr, Function, Place, Storage};
use tree_sitter::Node;

use super::declarators::Declared;
use super::emit::Val;
use super::scope::{Entity, ScopeKind};
use super::syntax::{Syntax, descendants};
use super::types::{AUTO, Kind};
use super::{Lower, Lowerer, required, unsupported};

impl<'t> Lowerer<'t> {
    pub(super) fn lambda(&mut self, node: Node<'t>) -> Lower<Val> {
        let head = node.field("declarator");
        if head.is_some_and(|head| self.says(head, &["mutable"]))
            || node.field("template_parameters").is_some()
        {
            return unsupported("has a lambda that is mutable or a template");
        }
        let captures = self.new_scope(Some(self.current), ScopeKind::Block);
        let mut decl = self.in_scope(captures, |lowerer| {
            lowerer.capture(node).map(|()| lowerer.signature(node, head, AUTO.into()))
        })?;
        let is_generic = decl.parameters.iter().any(|parameter| parameter.ty.is_deduced());
        decl.template = is_generic.then(Default::default);
        let outer = self.frame.decl.map(|outer| self.unit.function(self.decls[outer.0].id));
        let name = outer.map_or("lambda".into(), |outer| format!("{}::lambda", outer.name).into());
        let id = self.add_decl(
            decl,
            Function {
                name,
                site: self.site(node),
                has_unknown_callers: true,
                ..Function::default()
            },
        );
        if !is_generic {
            self.lower_body(id);
        }
        Ok(self.at(node).value(Expr::Int(0), Kind::Closure(id)))
    }

    /// Copies what is captured by value into the current scope.
    fn capture(&mut self, lambda: Node<'t>) -> Lower<()> {
        let list = required(lambda, "captures")?;
        let is_reference = |item: Node| {
            item.prev_sibling().is_some_and(|before| before.kind() == "&")
                || item.child(0).is_some_and(|first| first.kind() == "&")
        };
        let mut by_value = Vec::new();
        for item in list.parts() {
            match item.kind() {
                "identifier" if !is_reference(item) => by_value.push(item),
                "identifier" => {}
                "this" if item.prev_sibling().is_none_or(|before| before.kind() != "*") => {}
                "lambda_default_capture" if self.spelling(item) == "=" => {
                    let is_listed = |name: &Node<'t>| {
                        list.parts()
                            .into_iter()
                            .any(|listed| self.spelling(listed) == self.spelling(*name))
                    };
                    by_value.extend(
                        descendants(required(lambda, "body")?)
                            .filter(|name| name.kind() == "identifier" && !is_listed(name)),
                    );
                }
                "lambda_default_capture" => {}
                "lambda_capture_initializer" if !is_reference(item) => {
                    let declared = Declared {
                        ty: AUTO.into(),
                        name: item.field("left"),
                        function: None,
                        is_restrict: false,
                        initializer: item.field("right"),
                    };
                    self.local_variable(item, declared, None);
                }
                _ => return unsupported("has a capture that is not understood"),
            }
        }
        for name in by_value {
            let spelling = self.spelling(name);
            if matches!(self.lookup(&spelling), Some(Entity::Binding(..))) {
                return unsupported(format!(
                    "copies the structured binding {spelling} into a lambda"
                ));
            }
            if let Some(entity @ Entity::Variable(id, _, None)) = self.lookup(&spelling)
                && self.unit.variable(id).storage == Storage::Automatic
                && !self.scope(self.current).names.contains_key(&*spelling)
            {
                let at = self.at(name);
                let original = self.entity(entity, &at)?;
                let ty = super::types::Type { is_const: true, ..original.ty.clone() };
                let copy = self.new_variable(name, &ty, Storage::Automatic);
                self.out.push(looplens_ir::Statement::Declare(copy));
                self.initialize_from(&at.place(Place::Variable(copy), ty.unqualified()), original)?;
                self.bind(&spelling, Entity::Variable(copy, ty, None));
            }
        }
        Ok(())
    }
}
