//! Macro calls: the standard ones, and the plain ones of the crate's own. Any other is opaque.

use std::rc::Rc;

use looplens_ir::{Effect, Expr, Jump, ReductionOp, Site, Statement};

use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::{Bindings, Env, MacroArguments, Val, aggregate, maybe};
use crate::rust::resolve::{
    MacroDef, MatchedRule, Ty, TyKind, crate_of, is_ordinary, is_standard, match_rule,
};
use crate::rust::syntax::{Ast, Syntax};

#[derive(Clone, Copy)]
enum StandardMacro {
    Vec,
    Matches,
    Format,
    Print,
    Write,
    Panic,
    Assert,
    Constant,
}

/// The traits that a format string can ask for.
const FORMATS: [&str; 9] = [
    "Display", "Debug", "Binary", "Octal", "LowerHex", "UpperHex", "LowerExp", "UpperExp",
    "Pointer",
];
/// What an assertion runs, unless it fails.
const COMPARED: [&str; 1] = ["PartialEq"];

fn is_log_level(name: &str) -> bool {
    matches!(name, "trace" | "debug" | "info" | "warn" | "error")
}

/// The name of the macro of `std` or of a logger that is meant, if no other could be.
fn library_name<'d>(defs: &'d [MacroDef]) -> Option<&'d str> {
    let paths =
        defs.iter().map(|it| if let MacroDef::Foreign(path) = it { Some(&**path) } else { None });
    let paths: Vec<&str> = paths.collect::<Option<_>>()?;
    let name = paths.first()?.rsplit("::").next()?;
    let is_logger = |path: &&str| matches!(crate_of(path), "log" | "tracing");
    let is_like_standard = |path: &&str| is_standard(path) || crate_of(path) == "pretty_assertions";
    let is_meant = match is_log_level(name) {
        true => paths.iter().any(is_logger) && paths.iter().all(|path| is_ordinary(path)),
        false => paths.iter().all(is_like_standard),
    };
    (is_meant && paths.iter().all(|path| path.rsplit("::").next() == Some(name))).then_some(name)
}

impl StandardMacro {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "vec" => Self::Vec,
            "matches" => Self::Matches,
            "format" | "format_args" => Self::Format,
            "print" | "println" | "eprint" | "eprintln" | "dbg" => Self::Print,
            _ if is_log_level(name) => Self::Print,
            "write" | "writeln" => Self::Write,
            "panic" | "unreachable" | "todo" | "unimplemented" => Self::Panic,
            "assert" | "assert_eq" | "assert_ne" => Self::Assert,
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => Self::Assert,
            "cfg" | "line" | "file" | "env" | "concat" | "stringify" | "include_str" => {
                Self::Constant
            }
            _ => return None,
        })
    }

    fn says(self) -> &'static str {
        match self {
            Self::Vec | Self::Matches | Self::Format => "makes a value of its arguments",
            Self::Print => "does input or output",
            Self::Write => "appends to a String or a Vec, or else does output",
            Self::Panic | Self::Assert => "may panic",
            Self::Constant => "is a constant",
        }
    }
}

impl<'a> Lowerer<'a> {
    pub fn macro_call(&mut self, node: &'a Ast) -> Val<'a> {
        let path = node.field("macro").map(Ast::segments).unwrap_or_default();
        let defs = self.items.resolve_macro(self.env.scope.module, &path);
        let own = defs
            .iter()
            .filter_map(|it| if let MacroDef::Own(own) = it { Some(*own) } else { None });
        let own = Vec::from_iter(own);
        // A build without a feature often has an empty macro in place of the logger's.
        let is_sure = own.len() == defs.len() && !is_log_level(node.macro_name());
        let sure = if is_sure { &own[..] } else { &[] };
        let value = self.call_local_macro(&own, node).or_else(|| self.inline_rule(sure, node));
        let library =
            library_name(&defs).and_then(|name| Some((name, StandardMacro::named(name)?)));
        match (library, node.field("arguments")) {
            _ if let Some(value) = value => value,
            (Some((name, StandardMacro::Constant)), _) => constant(name),
            (Some((name, known)), Some(arguments))
                if (name == "matches") == (arguments.kind == Syntax::MatchExpr) =>
            {
                self.standard(known, name, arguments, node)
            }
            _ => self.opaque(format!("uses the macro {}!", node.field_text("macro")), node),
        }
    }

    /// A macro that names variables of the function uses them where no text shows it.
    fn call_local_macro(&mut self, definitions: &[&'a Ast], call: &'a Ast) -> Option<Val<'a>> {
        let what = || format!("uses the macro {}!", call.field_text("macro"));
        let mut value = None;
        for definition in definitions {
            let Some(bindings) = self.locals.captured_by_macro(definition) else { continue };
            value = Some(self.opaque(what(), call));
            let env = Env { bindings, call_site: Some(self.site(call)), ..self.env.clone() };
            self.within(env, |this| this.opaque(what(), definition));
        }
        value
    }

    fn inline_rule(&mut self, definitions: &[&'a Ast], call: &'a Ast) -> Option<Val<'a>> {
        let MatchedRule { arguments, body } =
            match_rule(definitions, call).filter(|_| self.inlining.may_go_on())?;
        let env = Env {
            bindings: Bindings::default(),
            call_site: Some(Site { verbatim: false, ..self.site(call) }),
            context: self.env.context_of(call, "macro"),
            macro_arguments: Some(Rc::new(MacroArguments { arguments, caller: self.env.hidden() })),
            ..self.env.hidden()
        };
        Some(self.inline(body, env, |this| this.expr(body)).at(call))
    }

    /// A metavariable, which is lowered as its argument would be at the call.
    pub fn macro_argument(&mut self, name: &'a Ast, mutable: bool) -> Option<Val<'a>> {
        let given = self.env.macro_arguments.clone()?;
        let (_, argument) = given.arguments.iter().find(|(known, _)| *known == name.text())?;
        Some(self.within(given.caller.clone(), |this| this.place_expr(argument, mutable)))
    }

    fn standard(
        &mut self,
        known: StandardMacro,
        name: &str,
        arguments: &'a Ast,
        node: &'a Ast,
    ) -> Val<'a> {
        let spelling = format!("{name}!");
        self.note_model(node, &spelling, known.says());
        if matches!(known, StandardMacro::Vec | StandardMacro::Format | StandardMacro::Write) {
            self.note_allocation(&self.types.library_type("String", []), node);
        }
        match known {
            StandardMacro::Vec => {
                let (operands, element, _) = self.elements(arguments);
                self.call_implicit(&element, &["Clone"], node);
                Val::derived(self.types.library_type("Vec", [element]), operands)
            }
            StandardMacro::Matches | StandardMacro::Constant => self.expr(arguments),
            StandardMacro::Format => {
                let operands = self.format_arguments(arguments, 0, &FORMATS);
                Val::derived(self.types.library_type("String", []), operands)
            }
            StandardMacro::Print => {
                let operands = self.format_arguments(arguments, 0, &FORMATS);
                self.emit(Statement::Evaluate(maybe(operands)));
                self.effect(Effect::InputOutput(spelling.into()), node);
                Val::unknown(if name == "dbg" { Ty::unknown() } else { Ty::unit() })
            }
            StandardMacro::Write => self.write(arguments, spelling, node),
            StandardMacro::Panic => {
                self.note_message(arguments, 0);
                self.abort(node);
                Val::never()
            }
            StandardMacro::Assert => {
                // Some profiles leave a debug assertion out, with all that its arguments do.
                let holds = match name {
                    "assert" => {
                        self.note_message(arguments, 1);
                        self.condition(arguments.first())
                    }
                    _ if name.starts_with("debug") => {
                        self.when(maybe(Vec::new()), |this| {
                            let holds = maybe(this.format_arguments(arguments, 0, &COMPARED));
                            this.when(holds.negated(), |this| this.abort(node));
                        });
                        return Val::unit();
                    }
                    _ => maybe(self.format_arguments(arguments, 0, &COMPARED)),
                };
                self.when(holds.negated(), |this| this.abort(node));
                Val::unit()
            }
        }
    }

    /// A panic's message bears on no verdict, but a closure captures what it names.
    fn note_message(&mut self, arguments: &'a Ast, skipped: usize) {
        self.nested(|this| this.format_arguments(arguments, skipped, &FORMATS));
    }

    fn abort(&mut self, node: &'a Ast) {
        self.may_panic(node);
        self.emit_jump(Jump::Abort, node);
    }

    fn write(&mut self, arguments: &'a Ast, spelling: String, node: &'a Ast) -> Val<'a> {
        let destination = self.optional_place(arguments.first(), true);
        let destination = self.peel(destination, node);
        let text = aggregate(self.format_arguments(arguments, 1, &FORMATS));
        match (self.types.standard_name(&self.type_of(&destination)), destination) {
            (Some("String" | "Vec"), Val::Place(buffer)) => {
                self.accumulate(&buffer, ReductionOp::Append, text, node)
            }
            _ => {
                self.emit(Statement::Evaluate(text));
                self.effect(Effect::InputOutput(spelling.into()), node);
            }
        }
        let error = self.types.library_type("Error", []);
        Val::unknown(self.types.library_type("Result", [Ty::unit(), error]))
    }

    /// Reads the arguments after the first few, and the variables that the format string names.
    fn format_arguments(
        &mut self,
        arguments: &'a Ast,
        skipped: usize,
        traits: &[&str],
    ) -> Vec<Expr> {
        let unnamed = |argument: &'a Ast| {
            let is_named = argument.kind == Syntax::AssignmentExpr;
            argument.field("right").filter(|_| is_named).unwrap_or(argument)
        };
        let mut values = self.operands(arguments.parts().skip(skipped).map(unnamed));
        for text in arguments.parts().skip(skipped) {
            values.extend(self.captured_by_format(text));
        }
        let read = values.into_iter().map(|value| {
            self.call_implicit(&self.type_of(&value), traits, arguments);
            self.release(value.shared(), arguments).0
        });
        read.collect()
    }

    /// The variables, statics and constants between the braces of a string.
    fn captured_by_format(&mut self, text: &'a Ast) -> Vec<Val<'a>> {
        if let Some(given) = self.env.macro_arguments.clone()
            && let Some((_, argument)) =
                given.arguments.iter().find(|(name, _)| *name == text.text())
        {
            return self.within(given.caller.clone(), |this| this.captured_by_format(argument));
        }
        let names = text.names().filter(|name| text.is_string() && !name.is_empty());
        let values = names.filter_map(|name| match self.env.bindings.find(name).cloned() {
            Some(binding) => Some(self.mention(binding, text)),
            None => {
                let named = self.types.constants(&self.resolve(&[name]), &Ty::unknown(), name);
                (!named.is_empty()).then(|| self.constant(&named, text))
            }
        });
        values.collect()
    }
}

fn constant<'a>(name: &str) -> Val<'a> {
    Val::unknown(match name {
        "cfg" => TyKind::Bool.into(),
        "line" => TyKind::Int("u32").into(),
        _ => Ty::from(TyKind::Str).reference(false),
    })
}
