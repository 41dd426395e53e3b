//! Statements, and the scopes that they open.

use looplens_ir::kernel::{Loop, Statement, StatementKind};

use super::Lowerer;
use crate::c_family::syntax::CNode;
use crate::c_family::syntax::NodeKind::*;

impl Lowerer<'_> {
    pub(super) fn statement(&mut self, node: CNode) -> Statement {
        let outside = self.visible.len();
        let kind = self
            .deeper(|this| this.statement_kind(node))
            .unwrap_or(StatementKind::Opaque(Vec::new()));
        if !matches!(kind, StatementKind::Declare(_)) {
            self.visible.truncate(outside);
        }
        Statement { span: node.span(), kind }
    }

    fn statement_kind(&mut self, node: CNode) -> Option<StatementKind> {
        Some(match node.kind() {
            CompoundStatement => StatementKind::Block(self.statements(node)),
            Declaration => self.declaration(node),
            TypeDefinition => {
                self.define_type(node);
                StatementKind::Opaque(Vec::new())
            }
            StructSpecifier => {
                self.specified(node);
                StatementKind::Opaque(Vec::new())
            }
            ExpressionStatement => match node.first_part() {
                Some(expression) => StatementKind::Evaluate(self.expression(expression)),
                None => StatementKind::Block(Vec::new()),
            },
            IfStatement => {
                let otherwise = node.field("alternative").and_then(|clause| clause.first_part());
                StatementKind::If {
                    condition: self.expression(node.field("condition")?.first_part()?),
                    then: Box::new(self.statement(node.field("consequence")?)),
                    otherwise: otherwise.map(|branch| Box::new(self.statement(branch))),
                }
            }
            ReturnStatement => StatementKind::Return(node.first_part().map(|v| self.expression(v))),
            _ if node.is_loop() => StatementKind::Loop(Box::new(self.repeated(node)?)),
            _ => StatementKind::Opaque(self.statements(node)),
        })
    }

    fn statements(&mut self, node: CNode) -> Vec<Statement> {
        node.parts().into_iter().map(|part| self.statement(part)).collect()
    }

    fn declaration(&mut self, node: CNode) -> StatementKind {
        let declared = node.fields("declarator").into_iter().map(|declarator| {
            let value = declarator.field("value").map(|value| self.expression(value));
            (self.declare(node, declarator), value)
        });
        StatementKind::Declare(declared.collect())
    }

    fn repeated(&mut self, node: CNode) -> Option<Loop> {
        let setup = node.field("initializer").map(|setup| match setup.kind() {
            Declaration => self.statement(setup),
            _ => Statement {
                span: setup.span(),
                kind: StatementKind::Evaluate(self.expression(setup)),
            },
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
