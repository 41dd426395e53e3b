//! Statements, and the scopes that they open.

use looplens_ir::kernel::{Action, Loop, Statement};

use super::Lowerer;
use crate::c_family::syntax::Node;
use crate::c_family::syntax::NodeKind::*;

impl Lowerer<'_> {
    pub(super) fn statement(&mut self, node: Node) -> Statement {
        let outside = self.visible.len();
        let action = self.deeper(|this| this.action(node)).unwrap_or(Action::Opaque(Vec::new()));
        if !matches!(action, Action::Declare(_)) {
            self.visible.truncate(outside);
        }
        Statement { span: node.span(), action }
    }

    fn action(&mut self, node: Node) -> Option<Action> {
        Some(match node.kind() {
            CompoundStatement => Action::Block(self.statements(node)),
            Declaration => self.declaration(node),
            TypeDefinition => {
                self.define_type(node);
                Action::Opaque(Vec::new())
            }
            StructSpecifier => {
                self.specified(node);
                Action::Opaque(Vec::new())
            }
            ExpressionStatement => match node.first_part() {
                Some(expression) => Action::Evaluate(self.expression(expression)),
                None => Action::Block(Vec::new()),
            },
            IfStatement => {
                let otherwise = node.field("alternative").and_then(|clause| clause.first_part());
                Action::If {
                    condition: self.expression(node.field("condition")?.first_part()?),
                    then: Box::new(self.statement(node.field("consequence")?)),
                    otherwise: otherwise.map(|branch| Box::new(self.statement(branch))),
                }
            }
            ReturnStatement => Action::Return(node.first_part().map(|v| self.expression(v))),
            _ if node.is_loop() => Action::Loop(Box::new(self.repeated(node)?)),
            _ => Action::Opaque(self.statements(node)),
        })
    }

    fn statements(&mut self, node: Node) -> Vec<Statement> {
        node.parts().into_iter().map(|part| self.statement(part)).collect()
    }

    fn declaration(&mut self, node: Node) -> Action {
        let declared = node.fields("declarator").into_iter().map(|declarator| {
            let value = declarator.field("value").map(|value| self.expression(value));
            (self.declare(node, declarator), value)
        });
        Action::Declare(declared.collect())
    }

    fn repeated(&mut self, node: Node) -> Option<Loop> {
        let setup = node.field("initializer").map(|setup| match setup.kind() {
            Declaration => self.statement(setup),
            _ => Statement { span: setup.span(), action: Action::Evaluate(self.expression(setup)) },
        });
        Some(Loop {
            is_for: node.is(ForStatement),
            setup,
            condition: node.field("condition").map(|condition| self.expression(condition)),
            step: node.field("update").map(|step| self.expression(step)),
            body: self.statement(node.field("body")?),
        })
    }
}
