//! The standard macros. Any other is opaque, unless it is a plain one of the crate's own.

use looplens_ir::{Effect, Expr, Jump, ReductionOp, Statement, ValueType};

use super::value::Value;
use super::{Lowerer, maybe};
use crate::rust::syntax::Node;
use crate::rust::types::{Kind, Ty};

#[derive(Clone, Copy)]
enum Meaning {
    Vec,
    Matches,
    Format,
    Print,
    Write,
    Panic,
    Assert,
    Constant,
}

const MACROS: [(Meaning, &[&str]); 8] = [
    (Meaning::Vec, &["vec"]),
    (Meaning::Matches, &["matches"]),
    (Meaning::Format, &["format", "format_args"]),
    (
        Meaning::Print,
        &[
            "print", "println", "eprint", "eprintln", "dbg", "trace", "debug", "info", "warn",
            "error",
        ],
    ),
    (Meaning::Write, &["write", "writeln"]),
    (Meaning::Panic, &["panic", "unreachable", "todo", "unimplemented"]),
    (
        Meaning::Assert,
        &["assert", "assert_eq", "assert_ne", "debug_assert", "debug_assert_eq", "debug_assert_ne"],
    ),
    (Meaning::Constant, &["cfg", "line", "file", "env", "concat", "stringify", "include_str"]),
];

impl<'a> Lowerer<'a> {
    pub(super) fn macro_call(&mut self, node: &'a Node) -> Value<'a> {
        let name = node.field("macro").and_then(|path| path.segments().pop()).unwrap_or_default();
        let root = self.items.modules[self.frame.scope.module].root;
        let own = self.items.modules[root].macros.get(name);
        if let Some(value) = own.and_then(|definitions| self.call_local_macro(definitions, node)) {
            return value;
        }
        if let Some(value) = own.and_then(|definitions| self.expand_rule(definitions, node)) {
            return value;
        }
        let meaning = MACROS.iter().find(|(_, names)| names.contains(&name) && own.is_none());
        let (meaning, arguments) = match (meaning, node.field("arguments")) {
            (Some((Meaning::Constant, _)), _) => return constant(name),
            (Some((meaning, _)), Some(arguments)) => (*meaning, arguments),
            _ => return self.opaque(format!("uses the macro {name}!"), node),
        };
        let spelling = format!("{name}!");
        match meaning {
            Meaning::Vec => {
                let (operands, element, _) = self.elements(arguments);
                self.call_implicit(&element, &["Clone"], node);
                Value::derived(self.items.library_type("Vec", [element]), operands)
            }
            Meaning::Matches | Meaning::Constant => self.expr(arguments),
            Meaning::Format => {
                let operands = self.format_arguments(arguments, 0);
                Value::derived(self.items.library_type("String", []), operands)
            }
            Meaning::Print => {
                let operands = self.format_arguments(arguments, 0);
                self.emit(Statement::Evaluate(maybe(operands)));
                self.effect(Effect::InputOutput(spelling.into()), node);
                Value::unknown(if name == "dbg" { Ty::unknown() } else { Ty::unit() })
            }
            Meaning::Write => self.write(arguments, spelling, node),
            Meaning::Panic => {
                self.note_message(arguments, 0);
                self.abort(node);
                Value::never()
            }
            Meaning::Assert => {
                // A debug assertion is not always checked, so nothing can be assumed from it.
                let holds = match name {
                    "assert" => {
                        self.note_message(arguments, 1);
                        self.condition(arguments.first())
                    }
                    _ => maybe(self.format_arguments(arguments, 0)),
                };
                self.when(holds.negated(), |this| this.abort(node));
                Value::unit()
            }
        }
    }

    /// A panic's message bears on no verdict, but a closure captures what it names.
    fn note_message(&mut self, arguments: &'a Node, skipped: usize) {
        self.nested(|this| this.format_arguments(arguments, skipped));
    }

    fn abort(&mut self, node: &'a Node) {
        self.may_panic(node);
        self.emit(Statement::Jump(Jump::Abort, self.site(node)));
    }

    fn write(&mut self, arguments: &'a Node, spelling: String, node: &'a Node) -> Value<'a> {
        let destination =
            arguments.first().map_or_else(Value::unit, |first| self.place_expr(first, true));
        let destination = self.peel(destination, node);
        let text = Expr::Unknown(ValueType::Whole, self.format_arguments(arguments, 1));
        match (self.items.standard_name(&self.type_of(&destination)), destination) {
            (Some("String" | "Vec"), Value::Place(buffer)) => {
                self.accumulate(&buffer, ReductionOp::Append, text, node)
            }
            _ => {
                self.emit(Statement::Evaluate(text));
                self.effect(Effect::InputOutput(spelling.into()), node);
            }
        }
        Value::unknown(
            self.items.library_type("Result", [Ty::unit(), self.items.library_type("Error", [])]),
        )
    }

    /// Reads the arguments after the first few, and the variables that the format string names.
    fn format_arguments(&mut self, arguments: &'a Node, skipped: usize) -> Vec<Expr> {
        let unnamed = |argument: &'a Node| {
            argument
                .field("right")
                .filter(|_| argument.kind == "assignment_expression")
                .unwrap_or(argument)
        };
        let mut values = self.operands(arguments.parts().skip(skipped).map(unnamed));
        for text in arguments.parts().skip(skipped).filter(|it| it.kind.ends_with("string_literal"))
        {
            let bindings: Vec<_> =
                text.names().filter_map(|name| self.frame.bindings.find(name).cloned()).collect();
            values.extend(bindings.into_iter().map(|binding| self.mention(binding, text)));
        }
        let read = values.into_iter().map(|value| {
            self.call_implicit(&self.type_of(&value), &["Display", "Debug"], arguments);
            self.release(value.shared(), arguments).0
        });
        read.collect()
    }
}

fn constant<'a>(name: &str) -> Value<'a> {
    Value::unknown(match name {
        "cfg" => Kind::Bool.into(),
        "line" => Kind::Int("u32").into(),
        _ => Ty::from(Kind::Str).reference(false),
    })
}
