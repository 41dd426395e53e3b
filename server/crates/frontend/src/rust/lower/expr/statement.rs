//! Blocks and `let`.

use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::{JumpTarget, Val, maybe};
use crate::rust::resolve::{Ty, TyKind};
use crate::rust::syntax::{Ast, Syntax};

impl<'a> Lowerer<'a> {
    pub fn block(&mut self, node: &'a Ast) -> Val<'a> {
        let name @ Some(_) = node.label() else { return self.statements(node) };
        self.labelled(node, "block", |this, end| {
            this.env.targets.push(JumpTarget { name, ..end.clone() });
            let value = this.statements(node);
            this.fill(&end, value);
            this.env.targets.pop();
        })
    }

    fn statements(&mut self, block: &'a Ast) -> Val<'a> {
        let bindings = self.env.bindings.clone();
        if block.has_error && !block.named().any(|child| child.has_error) {
            self.opaque(format!("{} after line {}", block.fault(), block.line), block);
        }
        self.hide_by_items(block);
        let statements = block.attributed();
        let mut result = Val::unit();
        for (index, (node, attributes)) in statements.iter().enumerate() {
            let is_configured = attributes.iter().any(|attribute| attribute.is_condition());
            if is_configured && node.kind == Syntax::LetDeclaration {
                self.configured_declaration(node);
                continue;
            } else if is_configured {
                self.when(maybe(Vec::new()), |this| {
                    let value = this.attributed_statement(node, attributes);
                    this.discard(value, node);
                });
                result = Val::unknown(self.fresh(block, "configured"));
                continue;
            }
            let value = self.attributed_statement(node, attributes);
            let diverges = self.type_of(&value).kind == TyKind::Never;
            if diverges || index + 1 == statements.len() && !node.has_token(";") {
                result = self.read(value);
            } else {
                self.discard(value, node);
            }
        }
        self.env.bindings = bindings;
        result
    }

    /// A function that a block declares hides a variable of the same name in all of that block.
    fn hide_by_items(&mut self, block: &'a Ast) {
        let functions = block.named().filter(|it| it.kind == Syntax::FunctionItem);
        for name in functions.filter_map(|it| it.field("name")) {
            if self.env.bindings.find(name.text()).is_some() {
                self.name(name, Val::unknown(Ty::unknown()));
            }
        }
    }

    /// The attributes of an item are read with the item.
    fn attributed_statement(&mut self, node: &'a Ast, attributes: &[&'a Ast]) -> Val<'a> {
        let mut all = attributes.iter().filter(|_| !node.is_item()).flat_map(|it| it.meanings());
        let Some(active) = all.find(|it| !it.is_inert() && !it.is("cfg")) else {
            return self.statement(node);
        };
        let outer = self.env.rewriter.replace(format!("#[{}]", active.path.join("::")).into());
        let value = self.statement(node);
        self.discard(value, node);
        self.note_rewriter(node);
        self.env.rewriter = outer;
        Val::unknown(self.fresh(node, "rewritten"))
    }

    fn statement(&mut self, node: &'a Ast) -> Val<'a> {
        let is_simple = || !node.any(&mut |part| part.kind == Syntax::Block && part.has_error);
        if node.has_error && (node.kind == Syntax::Error || is_simple()) {
            self.opaque(format!("{} on line {}", node.fault(), node.line), node);
        }
        match node.kind {
            Syntax::ExprStatement => return self.optional(node.first()),
            Syntax::LetDeclaration => {
                self.declaration(node);
                self.refuse_leftover(node);
            }
            Syntax::EmptyStatement | Syntax::InnerAttributeItem | Syntax::Error => {}
            Syntax::MacroDefinition => self.locals.define_macro(node, &self.env.bindings),
            _ if node.is_item() => {}
            _ => return self.expr(node),
        }
        Val::unit()
    }

    /// Its names may also go on meaning what they meant before.
    fn configured_declaration(&mut self, node: &'a Ast) {
        self.opaque(format!("depends on the cfg of line {}", node.line), node);
        let mut ty = Ty::unknown();
        self.when(maybe(Vec::new()), |this| {
            let value = this.optional(node.field("value"));
            ty = node.field("type").map_or(this.type_of(&value), |it| this.annotated(Some(it)));
            this.discard(value, node);
        });
        let mut names = Vec::new();
        node.field("pattern").inspect(|it| it.walk(&mut |part| names.extend(part.names())));
        let ty = self.inference.resolve(&ty);
        let mut earlier = names.into_iter().filter_map(|name| self.env.bindings.find(name));
        let differs = earlier.any(|it| self.type_of(&it.value) != ty);
        self.bind_declared(node, Val::unknown(if differs { Ty::unknown() } else { ty }));
    }

    fn declaration(&mut self, node: &'a Ast) {
        let annotation = node.field("type").map(|ty| self.annotated(Some(ty)));
        let Some(initialiser) = node.field("value") else {
            let ty = annotation.unwrap_or_else(|| self.fresh(node, "let"));
            return self.declare_unset(node.field("pattern").unwrap_or(node), ty);
        };
        let mut value = self.expr(initialiser);
        if let Some(annotation) = annotation {
            value = self.coerce(value, &annotation, node);
            value = self.with_type(value, annotation, node);
        }
        // A closure in it keeps the old value of what it copies, so it cannot be inlined later.
        if matches!(value, Val::Iter(_) | Val::Record(..) | Val::Borrow(..))
            && initialiser.any(&mut |part| self.env.bindings.are_moved_by(part))
        {
            value = self.collapse(value, node);
        }
        let outer = self.env.bindings.clone();
        let matches = self.bind_declared(node, value);
        if let Some(alternative) = node.field("alternative") {
            self.when(matches.negated(), |this| {
                this.env.bindings = outer;
                this.run(Some(alternative), alternative);
            });
        }
    }

    fn declare_unset(&mut self, pattern: &'a Ast, ty: Ty) {
        if pattern.kind == Syntax::Identifier {
            let lvalue = self.declare_local(pattern, ty);
            return self.name(pattern, Val::Place(lvalue));
        }
        for (index, part) in pattern.parts().enumerate() {
            let part_type = match pattern.kind {
                Syntax::MutPat => ty.clone(),
                _ if ty.kind == TyKind::Tuple => ty.arg(index),
                _ => self.fresh(part, "let"),
            };
            self.declare_unset(part, part_type);
        }
    }
}
