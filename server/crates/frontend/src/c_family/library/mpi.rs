//! Applies the model of MPI, which stands in for every implementation's `mpi.h`.

use looplens_ir::{
    BinaryOp, Buffer, Effect, Exchange, Expr, Extent, IntType, Jump, Message, Requests, Statement,
    ValueType,
};
use tree_sitter::Node;

use super::mpi_table::{self as table, Does, Model};
use super::types::lists;
use crate::c_family::conversions::constant;
use crate::c_family::emit::{At, Repr, Val, deref};
use crate::c_family::types::{DOUBLE, INT, Kind, LONG, Type};
use crate::c_family::{Lower, Lowerer, unsupported};

/// No type of the language's own is signed and wraps, so overloads tell a handle from a number.
const HANDLE: Kind = Kind::Int(IntType { bits: 64, signed: true, wraps: true });
/// A predefined datatype's handle, modulo this, is the size of its items.
const DATATYPE_SPACING: i128 = 256;
const NULL_PROCESS: &str = "MPI_PROC_NULL";

pub(in crate::c_family) fn has_null_process(tokens: &[&[u8]]) -> bool {
    tokens.iter().any(|token| *token == NULL_PROCESS.as_bytes() || *token == b"MPI_Cart_shift")
}

pub(in crate::c_family) fn has_side_channel(tokens: &[&[u8]]) -> bool {
    let channels: Vec<_> = table::SIDE_CHANNELS.split(' ').map(str::as_bytes).collect();
    tokens.iter().any(|token| channels.contains(token))
}

pub(in crate::c_family) fn is_mpi_function(name: &str) -> bool {
    table::function(name).is_some()
}

impl<'t> Lowerer<'t> {
    pub(super) fn mpi_type(&mut self, name: &str) -> Option<Kind> {
        let int = Type::from(INT);
        match name.strip_prefix("MPI_")? {
            "Status" => Some(self.plain_class(
                name.into(),
                &[("MPI_SOURCE", &int), ("MPI_TAG", &int), ("MPI_ERROR", &int)],
            )),
            short if lists(table::HANDLE_TYPES, short) => Some(HANDLE),
            short => lists(table::LONG_TYPES, short).then_some(LONG),
        }
    }

    pub(super) fn mpi_value(&self, name: &str, at: &At) -> Option<Val> {
        let short = name.strip_prefix("MPI_")?;
        let named = |kind: Kind| {
            let ty = self.value_type(&kind.clone().into());
            at.value(Expr::Pure(name.into(), ty, Vec::new()), kind)
        };
        let datatypes = table::DATATYPES
            .iter()
            .flat_map(|(bytes, names)| names.split(' ').map(move |name| (*bytes, name)));
        if let Some((serial, (bytes, _))) = (1..).zip(datatypes).find(|(_, it)| it.1 == short) {
            return Some(at.value(Expr::Int(serial * DATATYPE_SPACING + bytes), HANDLE));
        }
        match short {
            "SUCCESS" => Some(self.int(0, at)),
            _ if lists(table::NO_MEMORY, short) => {
                Some(at.value(Expr::Int(0), Type::from(Kind::Void).pointer()))
            }
            _ if lists(table::HANDLES, short) => Some(named(HANDLE)),
            _ => lists(table::INTEGERS, short).then(|| named(INT)),
        }
    }

    pub(in crate::c_family) fn mpi_call(
        &mut self,
        name: &str,
        call: Node<'t>,
        list: Node<'t>,
    ) -> Lower<Val> {
        let (at, written) = (self.at(call), self.out.len());
        let arguments = self.arguments(list, |_, _| None)?;
        let has_pure_arguments = self.out.len() == written;
        let has_temporary = self.out[written..].iter().any(|statement| {
            matches!(statement, Statement::Declare(id) if self.unit.variable(*id).ty == ValueType::Whole)
        });
        let Some(model) = table::function(name).filter(|it| it.arguments.len() == arguments.len())
        else {
            return self.unknown_call(name, arguments, &at);
        };
        match model.does {
            Does::Exchange(action) => {
                let mut message = self.message(name, action, model, arguments)?;
                if matches!(action, Exchange::Send | Exchange::Receive { .. }) {
                    let form = match has_temporary {
                        true => Err("an argument is a temporary object".into()),
                        false => self.call_form(call, list, has_pure_arguments),
                    };
                    message.form = Some(self.unit.syntax.add_call(form));
                }
                self.effect(Effect::Message(Box::new(message)), &at);
            }
            Does::Ask => {
                let subject = self.read(arguments[0].clone())?.0;
                let (answer, int) = (&arguments[1], self.value_type(&INT.into()));
                let place = deref(self.read(answer.clone())?.0);
                let value = Expr::Pure(name.into(), int.clone(), vec![subject]);
                self.store(place, int, value, &answer.at);
            }
            _ => self.plain_mpi_call(name, model, arguments, &at)?,
        }
        let ty: Type = if model.does == Does::Clock { DOUBLE } else { INT }.into();
        let result = Expr::Unknown(self.value_type(&ty), Vec::new());
        Ok(at.value(self.snapshot(result, &ty, &at), ty))
    }

    fn plain_mpi_call(
        &mut self,
        name: &str,
        model: Model,
        arguments: Vec<Val>,
        at: &At,
    ) -> Lower<()> {
        for (argument, role) in arguments.into_iter().zip(model.arguments.chars()) {
            let reads = self.pass(argument, if role == 'a' { 'r' } else { role })?;
            self.out.extend(reads.into_iter().map(Statement::Evaluate));
        }
        let function = format!("{name}()").into();
        match model.does {
            Does::Local => {}
            Does::Exit => self.jump(Jump::Escape(function), at),
            _ => self.effect(Effect::InputOutput(function), at),
        }
        Ok(())
    }

    fn message(
        &mut self,
        name: &str,
        action: Exchange,
        model: Model,
        arguments: Vec<Val>,
    ) -> Lower<Message> {
        let roles: Vec<char> = model.arguments.chars().collect();
        let mut values = Vec::new();
        for argument in &arguments {
            values.push(self.read(argument.clone())?.0);
        }
        let next = |wanted: char, from: usize| {
            (from..roles.len()).find(|at| roles[*at] == wanted).map(|at| values[at].clone())
        };
        let action = match action {
            Exchange::Receive { .. } => {
                Exchange::Receive { may_signal: self.hazards.has_side_channel }
            }
            other => other,
        };
        let (buffers, requests, optional_peer, operands, form) = Default::default();
        let mut message = Message {
            function: name.into(),
            action,
            buffers,
            requests,
            optional_peer,
            operands,
            form,
        };
        for (position, (argument, role)) in arguments.iter().zip(&roles).enumerate() {
            let start = values[position].clone();
            match role {
                'p' if self.hazards.has_null_process
                    && constant(&start).is_none()
                    && message.optional_peer.is_none() =>
                {
                    let none =
                        Expr::Pure(NULL_PROCESS.into(), self.value_type(&INT.into()), Vec::new());
                    message.optional_peer = Some([start, none]);
                }
                'v' | 'p' | 'n' | 't' | 'c' => message.operands.push(start),
                'q' | 'Q' => {
                    let count = next('c', 0).unwrap_or(Expr::Int(1));
                    let (handle, text) = (self.value_type(&HANDLE.into()), subject(argument));
                    message.requests = Some(Requests { start, count, handle, text });
                }
                _ if matches!(argument.repr, Repr::Value(Expr::Int(_) | Expr::Literal(_))) => {}
                _ => {
                    let items = next('n', position).zip(next('t', position));
                    let mut add = |is_written, is_certain| {
                        let buffer = self.buffer(argument, start.clone(), *role, items.clone())?;
                        message.buffers.push(Buffer { is_written, is_certain, ..buffer });
                        Ok(())
                    };
                    add("reRwo".contains(*role), "srebo".contains(*role))?;
                    if *role == 'b' {
                        add(true, false)?;
                    }
                }
            }
        }
        Ok(message)
    }

    /// A buffer that is surely read.
    fn buffer(
        &mut self,
        argument: &Val,
        mut start: Expr,
        role: char,
        items: Option<(Expr, Expr)>,
    ) -> Lower<Buffer> {
        let Some(mut target) = argument.ty.decayed().target().cloned() else {
            return unsupported(format!("passes {} as a buffer", argument.at.text));
        };
        // `&grid[0][0]` is viewed as a flat array, but the analysis follows a buffer across rows.
        if let Expr::Convert(_, _, corner) = &start
            && argument.at.text.starts_with('&')
        {
            start = Expr::clone(corner);
        }
        while let Kind::Array(element, _) = target.kind.clone() {
            start = Expr::address_of(deref(start).element(Expr::Int(0)));
            target = Type::clone(&element);
        }
        let element_bytes = constant(&self.size_of(&target)).and_then(|it| it.try_into().ok());
        let extent = match (role, items, element_bytes) {
            ('o', ..) => Extent::One,
            ('s' | 'r' | 'b', Some((count, datatype)), Some(element_bytes)) => {
                let (index, spacing) =
                    (ValueType::Int(IntType::INDEX), Expr::Int(DATATYPE_SPACING));
                let item_bytes = Expr::binary(BinaryOp::Remainder, index, datatype, spacing);
                Extent::Items { count, item_bytes, element_bytes }
            }
            _ => Extent::Unknown,
        };
        let (element, text) = (self.value_type(&target), subject(argument));
        Ok(Buffer { start, element, extent, is_written: false, is_certain: true, text })
    }
}

/// What a pointer argument names: `halo[0]` for `&halo[0]`.
fn subject(argument: &Val) -> looplens_ir::Name {
    let text = argument.at.text.trim_start_matches('&');
    text.strip_suffix(".data()").unwrap_or(text).into()
}
