//! Applies the model of MPI, which stands in for every implementation's `mpi.h`.

use looplens_ir::{
    BinaryOp, Buffer, Effect, Exchange, Expr, Extent, IntType, Jump, Message, Name, Requests,
    Statement, ValueType, VariableId,
};

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::call_site::{CallSyntax, LibraryCall};
use crate::c_family::lower::constants::constant;
use crate::c_family::lower::value::{CValue, Excerpt, Repr, deref};
use crate::c_family::models::functions::ArgumentRole;
use crate::c_family::models::lists;
use crate::c_family::models::mpi::{
    Action, DATATYPES, HANDLE, HANDLES, INTEGERS, MpiModel, NO_MEMORY, NULL_PROCESS,
};
use crate::c_family::types::{DOUBLE, INT, Kind, Type};
use crate::c_family::unsupported::{Result, unsupported};

/// A predefined datatype's handle, modulo this, is the size of its items.
const DATATYPE_SPACING: i128 = 256;

impl<'t> Lowerer<'t> {
    pub(super) fn mpi_value(&self, name: &str, at: &Excerpt) -> Option<CValue> {
        let short = name.strip_prefix("MPI_")?;
        let named = |kind: Kind| at.value(self.symbolic(name, kind.clone()), kind);
        let datatypes =
            DATATYPES.iter().flat_map(|(bytes, all)| all.split(' ').map(move |it| (bytes, it)));
        if let Some((serial, (bytes, _))) = (1..).zip(datatypes).find(|(_, it)| it.1 == short) {
            // The table has the sizes of 64-bit Linux.
            if short.contains("LONG") && self.file.semantics.sizes.long < 64 {
                return Some(named(HANDLE));
            }
            return Some(at.value(Expr::Int(serial * DATATYPE_SPACING + bytes), HANDLE));
        }
        match short {
            "SUCCESS" => Some(at.int(0)),
            _ if lists(NO_MEMORY, short) => Some(at.null()),
            _ if lists(HANDLES, short) => Some(named(HANDLE)),
            _ => lists(INTEGERS, short).then(|| named(INT)),
        }
    }

    pub fn mpi_call(&mut self, call: &CallSyntax<'t>, model: MpiModel) -> Result<CValue> {
        let (CallSyntax { name, at, .. }, before) = (call, self.out.written().len());
        let arguments = self.arguments(call.list, |_| None)?;
        let lowered = LibraryCall::new(name, &arguments, at);
        if model.arguments.len() != arguments.len() {
            return self.unknown_call(lowered);
        }
        let code = &self.out.written()[before..];
        let is_object = |id: &VariableId| self.out.variable(*id).ty == ValueType::Whole;
        let has_temporary =
            code.iter().any(|it| matches!(it, Statement::Declare(id) if is_object(id)));
        let has_pure_arguments = code.is_empty();
        match model.action {
            Action::Exchange(exchange) => {
                let mut message = self.message(lowered, exchange, model.arguments)?;
                if matches!(exchange, Exchange::Send | Exchange::Receive) {
                    let form = match has_temporary {
                        true => Err("an argument is a temporary object".into()),
                        false => self.call_form(call.node, call.list, has_pure_arguments),
                    };
                    message.form = Some(self.out.syntax().add_call(form));
                }
                self.out.effect(Effect::Message(Box::new(message)), at);
            }
            Action::Ask => {
                self.use_mpi_state(name, at);
                let (asked, int) = (self.load(&arguments[0])?, self.value_type(&INT.into()));
                let answer = arguments[1].at.place(deref(self.load(&arguments[1])?), INT.into());
                self.write(&answer, Expr::Pure(name.as_str().into(), int, vec![asked]))?;
            }
            _ => self.plain_mpi_call(lowered, model)?,
        }
        self.out.note_model(&self.file.display(call.callee), name, model.summary(), at);
        Ok(self.any_result(if model.action == Action::Clock { DOUBLE } else { INT }.into(), at))
    }

    fn plain_mpi_call(&mut self, call: LibraryCall, model: MpiModel) -> Result<()> {
        let LibraryCall { name, arguments, at, .. } = call;
        for (argument, letter) in arguments.iter().zip(model.arguments.chars()) {
            self.pass(
                argument,
                if letter == 'a' { ArgumentRole::Read } else { ArgumentRole::of(letter) },
            )?;
        }
        match model.action {
            Action::Local => self.use_mpi_state(name, at),
            Action::Exit => self.out.jump(Jump::Escape(format!("{name}()").into()), at),
            _ => self.input_output(&format!("{name}()"), at),
        }
        Ok(())
    }

    /// Even a call that sends nothing may use the library's tables, without a lock.
    fn use_mpi_state(&mut self, name: &str, at: &Excerpt) {
        self.out.effect(Effect::HiddenState(format!("{name}()").into()), at);
    }

    /// `roles` holds the letters of [`MpiModel::arguments`].
    fn message(&mut self, call: LibraryCall, action: Exchange, roles: &str) -> Result<Message> {
        let LibraryCall { name, arguments, .. } = call;
        let roles = Vec::from_iter(roles.chars());
        let values = arguments.iter().map(|it| self.load(it)).collect::<Result<Vec<_>>>()?;
        let next = |wanted: char, from: usize| {
            (from..roles.len()).find(|at| roles[*at] == wanted).map(|at| values[at].clone())
        };
        let hazards = &self.file.hazards;
        let (mut buffers, mut operands, mut requests, mut optional_peer) =
            (Vec::new(), Vec::new(), None, None);
        for (position, (argument, role)) in arguments.iter().zip(&roles).enumerate() {
            let start = values[position].clone();
            match role {
                'p' if hazards.has_null_process
                    && constant(&start).is_none()
                    && optional_peer.is_none() =>
                {
                    optional_peer = Some([start, self.symbolic(NULL_PROCESS, INT)]);
                }
                'v' | 'p' | 'n' | 't' | 'c' => operands.push(start),
                'q' | 'Q' => {
                    let count = next('c', 0).unwrap_or(Expr::Int(1));
                    let (handle, text) = (self.value_type(&HANDLE.into()), pointee_text(argument));
                    requests = Some(Requests { start, count, handle, text });
                }
                _ if matches!(argument.repr, Repr::Value(Expr::Int(_) | Expr::Literal(_))) => {}
                _ => {
                    let items = next('n', position).zip(next('t', position));
                    let buffer = || self.buffer(argument, start.clone(), *role, items.clone());
                    let (is_written, is_certain) =
                        ("reRwo".contains(*role), "srebo".contains(*role));
                    buffers.push(Buffer { is_written, is_certain, ..buffer()? });
                    if *role == 'b' {
                        buffers.push(Buffer { is_written: true, is_certain: false, ..buffer()? });
                    }
                }
            }
        }
        let (function, form) = (name.into(), None);
        Ok(Message { function, action, buffers, requests, optional_peer, operands, form })
    }

    /// A buffer that is surely read.
    fn buffer(
        &self,
        argument: &CValue,
        mut start: Expr,
        role: char,
        items: Option<(Expr, Expr)>,
    ) -> Result<Buffer> {
        let Some(mut target) = argument.ty.pointee() else {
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
        let (element, text) = (self.value_type(&target), pointee_text(argument));
        Ok(Buffer { start, element, extent, is_written: false, is_certain: true, text })
    }
}

/// What a pointer argument names: `halo[0]` for `&halo[0]`.
fn pointee_text(argument: &CValue) -> Name {
    let text = argument.at.text.trim_start_matches('&');
    text.strip_suffix(".data()").unwrap_or(text).into()
}
