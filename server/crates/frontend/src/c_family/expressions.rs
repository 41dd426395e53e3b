//! Lowers expressions: names, literals, members, subscripts, casts and allocation.

use std::rc::Rc;

use looplens_ir::{BinaryOp, Effect, Expr, Place, Statement};
use tree_sitter::Node;

use super::conversions::folded;
use super::emit::{At, Repr, Val, deref};
use super::scope::Entity;
use super::syntax::{Syntax, comma_list};
use super::types::{CHAR, DOUBLE, INT, Kind, SIZE, Twin, Type, integer};
use super::{Lower, Lowerer, required, unsupported};

impl<'t> Lowerer<'t> {
    pub(super) fn expression(&mut self, node: Node<'t>) -> Lower<Val> {
        self.deeper(|lowerer| lowerer.expression_here(node))
    }

    /// Lowers an expression whose value is not used.
    pub(super) fn discard(&mut self, node: Node<'t>) -> Lower<()> {
        self.check_comma(node.without_parentheses())?;
        for operand in
            comma_list(node.without_parentheses()).into_iter().map(Syntax::without_parentheses)
        {
            let value = match operand.kind() {
                "update_expression" => self.update(operand, false)?,
                "assignment_expression" => self.deeper(|it| it.assignment(operand, false))?,
                _ => self.expression(operand)?,
            };
            match value.repr {
                Repr::Value(Expr::Unknown(_, inputs)) if inputs.is_empty() => {}
                Repr::Value(value @ (Expr::Unknown(..) | Expr::Select(..))) => {
                    self.out.push(Statement::Evaluate(value))
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn check_comma(&self, node: Node<'t>) -> Lower<()> {
        if node.kind() == "comma_expression" && self.hazards.overloads_comma {
            unsupported("uses a comma, which the program overloads")
        } else {
            Ok(())
        }
    }

    fn expression_here(&mut self, node: Node<'t>) -> Lower<Val> {
        let named = || node.named_child(0).map_or_else(|| unsupported("has a syntax error"), Ok);
        match node.kind() {
            "identifier"
            | "qualified_identifier"
            | "template_function"
            | "this"
            | "type_identifier" => {
                let entity = self.resolve(node);
                self.entity(entity, &self.at(node))
            }
            "number_literal" => self.number(node),
            "char_literal" if !self.is_cpp => {
                self.character(node).and_then(|value| self.cast(value, &INT.into(), &self.at(node)))
            }
            "char_literal" => self.character(node),
            "string_literal" | "concatenated_string" | "raw_string_literal" => {
                Ok(self.string_literal(&self.at(node)))
            }
            "true" | "false" => {
                Ok(self.at(node).value(Expr::Int((node.kind() == "true").into()), Kind::Bool))
            }
            "null" => Ok(self.at(node).value(Expr::Int(0), Type::from(Kind::Void).pointer())),
            "parenthesized_expression" | "extension_expression" => self.expression(named()?),
            "compound_statement" => self.statement_expression(node),
            "comma_expression" => {
                self.check_comma(node)?;
                self.discard(required(node, "left")?)?;
                self.expression(required(node, "right")?)
            }
            "binary_expression" => self.binary(node),
            "unary_expression" => self.unary(node),
            "assignment_expression" => self.assignment(node, true),
            "update_expression" => self.update(node, true),
            "conditional_expression" => self.conditional(node),
            "pointer_expression" => self.pointer_expression(node),
            "subscript_expression" => {
                let object = self.expression(required(node, "argument")?)?;
                let index = node.field("index").or_else(|| {
                    node.field("indices")
                        .filter(|list| list.named_child_count() == 1)?
                        .named_child(0)
                });
                let index =
                    self.expression(index.map_or_else(
                        || unsupported("has a subscript that is not understood"),
                        Ok,
                    )?)?;
                self.subscript(object, index, &self.at(node))
            }
            "field_expression" => {
                let object = self.member_object(node)?;
                self.member_access(
                    &object,
                    &self.simple_name(required(node, "field")?),
                    &self.at(node),
                )
            }
            "call_expression" => self.call(node),
            "cast_expression" => {
                let ty = self.type_descriptor(required(node, "type")?);
                let value = self.expression(required(node, "value")?)?;
                self.cast(value, &ty, &self.at(node))
            }
            "compound_literal_expression" => {
                let written = required(node, "type")?;
                let ty = if written.kind() == "type_descriptor" {
                    self.type_descriptor(written)
                } else {
                    self.specifier(written)
                };
                let object = self.temporary_object(&ty, &self.at(node));
                self.initialize(&object, node.field("value")).map(|()| object)
            }
            "sizeof_expression" => self.size_expression(node),
            "new_expression" => self.new_expression(node),
            "delete_expression" => {
                let pointer = self.expression(named()?)?;
                self.check_allocator(pointer.ty.target().unwrap_or(&pointer.ty), "delete")?;
                self.release(pointer, node.part("[").is_some(), true).map(|()| self.at(node).void())
            }
            "lambda_expression" => self.lambda(node),
            kind => unsupported(format!(
                "has a construct that is not modelled ({})",
                kind.replace('_', " ")
            )),
        }
    }

    pub(super) fn string_literal(&self, at: &At) -> Val {
        at.value(Expr::Literal(at.text.clone()), Type { is_const: true, ..CHAR.into() }.pointer())
    }

    pub(super) fn entity(&mut self, entity: Entity, at: &At) -> Lower<Val> {
        match entity {
            Entity::Variable(id, ty, Some(value)) => Ok(Val {
                repr: Repr::Constant(Place::Variable(id), value),
                ..at.place(Place::Variable(id), ty)
            }),
            Entity::Variable(id, ty, None) => {
                if self.thread_locals.contains(&id) {
                    self.effect(
                        Effect::Unordered(format!("uses the thread-local {}", at.text).into()),
                        at,
                    );
                }
                self.through_reference(at.place(Place::Variable(id), ty))
            }
            Entity::Binding(place, ty) => self.through_reference(at.place(place, ty)),
            Entity::Constant(value, ty) => Ok(at.value(Expr::Int(value), ty)),
            Entity::Field(class, position) => {
                let this = self.this(at)?;
                self.through_reference(self.member_cell(&this, class, position)?)
            }
            Entity::Functions(decls) => Ok(Val {
                ty: Kind::Function.into(),
                repr: Repr::Functions(decls),
                at: at.clone(),
                is_expiring: false,
                choice: None,
            }),
            Entity::Library(name) => self.library_value(&name, at),
            _ => unsupported(format!("uses {}, which is not understood", at.text)),
        }
    }

    /// `*this`
    pub(super) fn this(&mut self, at: &At) -> Lower<Val> {
        let pointer = self.entity(self.lookup("this").unwrap_or(Entity::Unknown), at)?;
        self.dereference(pointer, at)
    }

    fn character(&self, node: Node<'t>) -> Lower<Val> {
        Ok(match self.spelling(node).as_bytes() {
            [b'\'', letter @ ..0x80, b'\''] => {
                self.at(node).value(Expr::Int((*letter).into()), CHAR)
            }
            b"'\\0'" => self.at(node).value(Expr::Int(0), CHAR),
            _ => self.at(node).value(
                Expr::Pure(self.display(node), self.value_type(&CHAR.into()), Vec::new()),
                CHAR,
            ),
        })
    }

    fn number(&self, node: Node<'t>) -> Lower<Val> {
        let spelling = self.spelling(node).to_lowercase().replace('\'', "");
        let (sign, unsigned) = spelling
            .strip_prefix('-')
            .map_or((1, spelling.trim_start_matches('+')), |rest| (-1, rest));
        let (radix, rest) = match unsigned.trim().as_bytes() {
            [b'0', b'x', rest @ ..] => (16, rest),
            [b'0', b'b', rest @ ..] => (2, rest),
            all @ [b'0', _, ..] => (8, all),
            all => (10, all),
        };
        let rest = String::from_utf8_lossy(rest);
        if rest.contains(['.', 'p']) || radix != 16 && rest.contains('e') {
            let kind = match rest.chars().last() {
                Some('f') => Kind::Float(32),
                Some('l') => Kind::Float(128),
                _ => DOUBLE,
            };
            return Ok(self.at(node).value(Expr::Literal(spelling.into()), kind));
        }
        let digits = rest.trim_end_matches(['u', 'l', 'z']);
        let Ok(value) = i128::from_str_radix(digits, radix) else {
            return unsupported(format!("has the number {spelling}"));
        };
        let (is_unsigned, is_long) =
            (rest.ends_with('u') || rest.contains("ul"), rest.contains(['l', 'z']));
        let allowed = |(bits, signed): &(u8, bool)| {
            (*bits == 64 || !is_long)
                && if *signed { !is_unsigned } else { is_unsigned || radix != 10 }
        };
        let mut types =
            [(32, true), (32, false), (64, true), (64, false)].into_iter().filter(allowed);
        let kind = types
            .find(|(bits, signed)| value < 1 << (bits - u8::from(*signed)))
            .map_or(SIZE, |(bits, signed)| integer(bits, signed));
        let ty = self.value_type(&kind.clone().into());
        let value = folded(Expr::Convert(ty.clone(), ty, Box::new(Expr::Int(sign * value))));
        let twin = if rest.contains("ll") { Twin::LongLong } else { Twin::Plain };
        Ok(self.at(node).value(value, Type { twin, ..kind.into() }))
    }

    /// GNU's `({ ...; value; })`
    fn statement_expression(&mut self, node: Node<'t>) -> Lower<Val> {
        let mut statements = node.parts();
        let last = statements
            .pop_if(|last| last.kind() == "expression_statement")
            .and_then(|last| last.named_child(0));
        self.in_block_scope(|lowerer| {
            statements.into_iter().for_each(|statement| lowerer.statement(statement));
            last.map_or_else(|| Ok(At::default().void()), |last| lowerer.expression(last))
        })
    }

    fn pointer_expression(&mut self, node: Node<'t>) -> Lower<Val> {
        let (at, operand) = (self.at(node), self.expression(required(node, "argument")?)?);
        if required(node, "operator")?.kind() == "*" {
            return self.dereference(operand, &at);
        }
        if let Repr::Functions(_) = operand.repr {
            return Ok(operand);
        }
        if self.overloads_address(&operand) {
            return unsupported(format!("uses the operator& of {}", self.key(&operand.ty)));
        }
        let place = operand.place()?;
        // `&a[0][0]` is taken in order to walk over all the rows.
        let is_row = |row: &Place| {
            matches!(row, Place::Element(_, first) if **first == Expr::Int(0))
                || matches!(row, Place::Deref(_))
        };
        let is_corner = matches!(&place, Place::Element(row, index) if **index == Expr::Int(0) && is_row(row))
            && at.text.ends_with("[0][0]");
        let (address, ty) = (Expr::address_of(place), operand.ty.pointer());
        Ok(at.value(
            if is_corner {
                self.convert(address, &Type::from(Kind::Void).pointer(), &ty)
            } else {
                address
            },
            ty,
        ))
    }

    fn overloads_address(&self, operand: &Val) -> bool {
        let Kind::Class(class) = operand.ty.kind else { return false };
        let name = "operator&";
        let scopes = self.enclosing(self.current).chain([self.classes[class.0].scope]);
        let mut decls = self.associated(name, std::slice::from_ref(operand));
        for scope in scopes {
            if let Some(Entity::Functions(found)) = self.member(scope, name) {
                decls.extend(found);
            }
        }
        let mut decls = decls.iter().map(|decl| &self.decls[decl.0]);
        decls.any(|decl| decl.parameters.len() + usize::from(decl.receiver.is_some()) == 1)
    }

    pub(super) fn dereference(&mut self, pointer: Val, at: &At) -> Lower<Val> {
        let pointer = match pointer.ty.kind {
            Kind::Class(_) => return self.operator_call("*", vec![pointer], at),
            Kind::Smart(_) => self.smart_pointer(&pointer)?,
            _ => pointer,
        };
        let (address, ty) = self.read(pointer)?;
        match (ty.target(), &ty.kind) {
            (Some(target), _) => Ok(at.place(deref(address), target.clone())),
            (_, Kind::Plain(_)) if !self.is_cpp => Ok(at.place(deref(address), ty.clone())),
            _ => unsupported(format!("follows {}, of type {}", at.text, self.key(&ty))),
        }
    }

    pub(super) fn subscript(&mut self, object: Val, index: Val, at: &At) -> Lower<Val> {
        match &object.ty.kind {
            Kind::Class(_) => self.operator_call("[]", vec![object, index], at),
            Kind::Table(..) => self.container_method(object, "[]", vec![index], at),
            Kind::Array(..) | Kind::StdArray(..) | Kind::Vector(_) | Kind::String => {
                let index = self.index(index)?;
                self.element(&object, index, at)
            }
            _ => {
                let pointer = if let Kind::Smart(_) = object.ty.kind {
                    self.smart_pointer(&object)?
                } else {
                    object
                };
                let (address, ty) = self.read(pointer)?;
                let moved = at.value(address.offset(self.index(index)?), ty);
                self.dereference(moved, at)
            }
        }
    }

    /// The object of `a.x` or `p->x`.
    pub(super) fn member_object(&mut self, node: Node<'t>) -> Lower<Val> {
        let object = self.expression(required(node, "argument")?)?;
        match (required(node, "operator")?.kind(), &object.ty.kind) {
            (".", _) => Ok(object),
            ("->", kind) if !matches!(kind, Kind::Class(_)) => {
                self.dereference(object.clone(), &object.at)
            }
            _ => unsupported(format!("reaches {} through an operator", self.display(node))),
        }
    }

    pub(super) fn member_access(&mut self, object: &Val, name: &str, at: &At) -> Lower<Val> {
        let object = Val { at: at.clone(), ..object.clone() };
        if let Kind::Plain(key) = &object.ty.kind {
            return Ok(at.place(
                object.place()?.part(format!("the fields of {key} are not known")),
                object.ty.clone(),
            ));
        }
        let class = self.known_class(&object.ty)?;
        match self.member(self.classes[class.0].scope, name) {
            Some(Entity::Field(owner, position)) => {
                self.through_reference(self.member_cell(&object, owner, position)?)
            }
            other => self.entity(other.unwrap_or(Entity::Unknown), at),
        }
    }

    pub(super) fn cast(&mut self, value: Val, ty: &Type, at: &At) -> Lower<Val> {
        match &ty.kind {
            Kind::Void => Ok(at.void()),
            Kind::Bool => Ok(at.value(self.truth(value)?, Kind::Bool)),
            Kind::Reference(target) if target.kind == value.ty.kind => {
                Ok(Val { ty: (**target).clone(), ..value })
            }
            Kind::Reference(target) => {
                let address = self.convert(
                    Expr::address_of(value.place()?),
                    &value.ty.pointer(),
                    &(**target).clone().pointer(),
                );
                Ok(at.place(deref(address), (**target).clone()))
            }
            _ if ty.is_scalar() => Ok(at.value(self.read_as(value, ty)?, ty.unqualified())),
            _ => {
                let object = self.temporary_object(ty, at);
                self.initialize_from(&object, value).map(|()| object)
            }
        }
    }

    fn size_expression(&mut self, node: Node<'t>) -> Lower<Val> {
        let operand = node
            .field("value")
            .map(Syntax::without_parentheses)
            .or_else(|| node.field("type").filter(|ty| ty.named_child_count() == 1)?.field("type"));
        let (mut code, ty) = self.block(|lowerer| {
            match operand
                .filter(|name| name.kind().ends_with("identifier"))
                .map(|name| lowerer.resolve(name))
            {
                Some(Entity::Type(ty) | Entity::Variable(_, ty, _)) => Ok(ty),
                _ => match node.field("value") {
                    Some(value) => lowerer.expression(value).map(|value| value.ty),
                    None => required(node, "type").map(|ty| lowerer.type_descriptor(ty)),
                },
            }
        });
        // Only the operand of a variable-length array is evaluated.
        if ty.as_ref().is_ok_and(|ty| ty.contains(&|kind| matches!(kind, Kind::Array(_, None)))) {
            self.out.append(&mut code);
        }
        Ok(self.at(node).value(self.size_of(ty.unwrap_or(Kind::Void.into()).referent()), SIZE))
    }

    pub(super) fn size_of(&self, ty: &Type) -> Expr {
        let size = self.value_type(&SIZE.into());
        match (&ty.kind, self.approximate_size(ty, 0)) {
            (_, Some(bytes)) if ty.is_scalar() => Expr::Int(bytes.into()),
            (Kind::Array(element, Some(length)), _) => folded(Expr::binary(
                BinaryOp::Multiply,
                size,
                Expr::Int((*length).into()),
                self.size_of(element),
            )),
            (Kind::Class(_), _) => Expr::Pure(
                format!("sizeof {}", self.key(ty)).into(),
                self.value_type(&integer(16, false).into()),
                Vec::new(),
            ),
            _ => Expr::Unknown(size, Vec::new()),
        }
    }

    /// Only the library's `new` and `delete` are understood.
    pub(super) fn check_allocator(&self, ty: &Type, word: &str) -> Lower<()> {
        let class =
            if let Kind::Class(class) = ty.kind { Some(self.classes[class.0].scope) } else { None };
        let is_declared = |name: String| {
            class
                .into_iter()
                .chain([Default::default()])
                .any(|scope| self.member(scope, &name).is_some())
        };
        if ["", "[]"].into_iter().any(|form| is_declared(format!("operator{word}{form}"))) {
            return unsupported(format!("uses the program's own operator {word}"));
        }
        Ok(())
    }

    fn new_expression(&mut self, node: Node<'t>) -> Lower<Val> {
        if node
            .field("placement")
            .is_some_and(|placement| !self.spelling(placement).contains("nothrow"))
        {
            return unsupported("uses placement new");
        }
        let at = self.at(node);
        let mut ty = self.specifier(required(node, "type")?);
        let stars = node.part("new").and_then(|it| self.text.stars.get(&it.start_byte()));
        for _ in 0..stars.copied().unwrap_or(0) {
            ty = ty.pointer();
        }
        self.check_allocator(&ty, "new")?;
        let (mut lengths, mut next) = (Vec::new(), node.field("declarator"));
        while let Some(declarator) = next {
            lengths.push(required(declarator, "length")?);
            next = declarator.part("new_declarator");
        }
        for length in lengths.iter().skip(1).rev() {
            ty = Kind::Array(
                Rc::new(ty),
                self.constant_of(*length).and_then(|length| length.try_into().ok()),
            )
            .into();
        }
        let count =
            lengths.first().map(|length| self.rvalue(*length)).transpose()?.map(|(count, _)| count);
        let pointer = self.snapshot(
            Expr::Allocate(count.iter().cloned().collect()),
            &ty.clone().pointer(),
            &at,
        );
        match (count, node.field("arguments")) {
            (None, arguments) => {
                self.initialize(&at.place(deref(pointer.clone()), ty.clone()), arguments)?
            }
            (_, Some(list)) if list.named_child_count() > 0 => {
                return unsupported("initialises a new array from a list");
            }
            (Some(count), list) => self.repeat(count, &at, |lowerer, index| {
                lowerer
                    .initialize(&at.place(deref(pointer.clone().offset(index)), ty.clone()), list)
            })?,
        }
        Ok(at.value(pointer, ty.pointer()))
    }

    pub(super) fn unknown(&self, kind: impl Into<Type>, operands: Vec<Expr>, at: &At) -> Val {
        let ty = kind.into();
        at.value(Expr::Unknown(self.value_type(&ty), operands), ty)
    }

    pub(super) fn int(&self, value: i128, at: &At) -> Val {
        at.value(Expr::Int(value), INT)
    }
}
