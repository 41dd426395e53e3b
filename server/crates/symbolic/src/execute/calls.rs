//! Runs a call: small callees are expanded in place, and the others act through their summaries.

use std::ops::Range;
use std::rc::Rc;

use looplens_ir::{Access, Call, Place, ValueType};

use super::summary::Summary;
use super::tape::{Act, RESULT};
use super::{Exit, Machine, NoteKind};
use crate::program::Func;
use crate::values::{Address, Location, Meaning, Root, Step, Sym, Value};

/// The largest callee, in statements with its own callees expanded, that a walk expands.
const MAX_WALKED: u64 = 120;
const MAX_TRACED: u64 = 4000;

impl<'a> Machine<'_, '_, 'a> {
    pub(super) fn call(&mut self, call: &'a Call) {
        let program = self.cx.program;
        let evaluated = call.arguments.iter().map(|argument| {
            let from = self.tape.len();
            (self.evaluate(argument), from..self.tape.len())
        });
        let (arguments, inputs): (Vec<Value>, Vec<_>) = evaluated.unzip();
        if self.via.is_none() && self.focus.is_none() {
            self.arguments.insert(call, arguments.clone());
        }
        let name = &program.unit(self.current.unit).function(call.callee).name;
        let result_type = call.result.map_or(ValueType::Whole, |id| self.type_of(self.var(id)));
        let callee = program.callee(self.current.unit, call.callee);
        let result = match callee
            .filter(|callee| program.function(*callee).parameters.len() <= arguments.len())
        {
            Some(callee) => {
                let outer = self.via.clone();
                self.via.get_or_insert_with(|| (call.site, name.clone()));
                let limit = if self.focus.is_some() { MAX_TRACED } else { MAX_WALKED };
                let limit = self.timeline.as_ref().map_or(limit, |it| it.expansion_limit);
                let result = match self.cx.calls.expanded_size(callee) {
                    Some(size) if size <= limit => {
                        self.expand(callee, arguments, inputs, &result_type)
                    }
                    _ => {
                        self.tape_alone(Act::Unseen(format!("calls {name}()").into()));
                        self.summarised(callee, &arguments, call, &result_type)
                    }
                };
                self.via = outer;
                result
            }
            None => {
                arguments.iter().for_each(|argument| self.escape(argument));
                self.note(NoteKind::Opaque(format!("calls {name}()").into()), call.site);
                self.tape_alone(Act::Unseen(format!("calls {name}()").into()));
                self.forget_reachable();
                Value::Untracked
            }
        };
        if let Some(id) = call.result {
            let var = self.var(id);
            let result = self.as_type(result, &result_type);
            match self.state.slot(var).filter(|slot| self.state.slots[*slot].value.is_some()) {
                Some(slot) => self.state.slots[slot].value = Some(Rc::new(result)),
                None => {
                    self.store(Location::whole(self.state.object(var)), &result_type, Some(result))
                }
            }
            let from = self.tape.len();
            self.tape_alone(Act::Get(RESULT));
            self.tape_transfer(from..self.tape.len(), var);
        }
    }

    fn expand(
        &mut self,
        callee: Func,
        arguments: Vec<Value>,
        inputs: Vec<Range<usize>>,
        result_type: &ValueType,
    ) -> Value {
        let function = self.cx.program.function(callee);
        let fork = self.fork();
        let caller = std::mem::replace(&mut self.current, callee);
        for ((id, argument), inputs) in function.parameters.iter().zip(arguments).zip(inputs) {
            let var = self.var(*id);
            let argument = self.as_type(argument, &self.type_of(var));
            self.declare(var, Some(argument));
            self.tape_transfer(inputs, var);
        }
        self.statements(function.body.as_deref().unwrap_or_default());
        self.current = caller;
        let results = self.gather(fork, Exit::Return);
        results
            .into_iter()
            .reduce(|a, b| self.either(&a, &b, result_type))
            .unwrap_or(Value::Untracked)
    }

    fn summarised(
        &mut self,
        callee: Func,
        arguments: &[Value],
        call: &Call,
        result_type: &ValueType,
    ) -> Value {
        let walk = self.cx.walk(callee);
        let Summary { touches, notes, keeps_pointers, relocates } = &walk.summary;
        if *keeps_pointers || matches!(result_type, ValueType::Pointer(_)) {
            arguments.iter().for_each(|argument| self.escape(argument));
        }
        // The summary speaks of memory as it was at the call, so all is located before anything is written.
        let addresses: Vec<Address> = touches
            .iter()
            .map(|touch| self.instantiate(&touch.pattern, callee, arguments))
            .collect();
        for (touch, address) in touches.iter().zip(addresses) {
            let place = Place::Variable(looplens_ir::VariableId(0));
            let access =
                Access { place, ty: touch.ty.clone(), site: call.site, text: touch.text.clone() };
            if touch.writes {
                self.write_at(address, &access, None);
            } else {
                self.read_at(address, &access);
            }
        }
        notes
            .iter()
            .cloned()
            .chain([NoteKind::Unmeasured])
            .for_each(|kind| self.note(kind, call.site));
        if notes.iter().any(|kind| matches!(kind, NoteKind::Opaque(_))) {
            self.forget_reachable();
        } else if *relocates {
            self.cx
                .adoptive
                .extend(arguments.iter().filter_map(|argument| argument.target()?.root.made()));
            self.relocate(Location::whole(Root::Target(Sym::ANY)));
        }
        if self.cx.blocks.returns_own_block(callee)
            && !keeps_pointers
            && matches!(result_type, ValueType::Pointer(_))
        {
            return Value::pointer_to(self.allocate());
        }
        Value::Untracked
    }

    /// A location of the callee's summary, in the caller's terms.
    fn instantiate(&mut self, pattern: &Location, callee: Func, arguments: &[Value]) -> Address {
        let mut address: Address = match &pattern.root {
            Root::Object(var, _) => Location::whole(self.state.object(*var)).into(),
            Root::View(viewed, ty) => {
                let viewed = self.instantiate(viewed, callee, arguments);
                Address {
                    location: Location::first(Root::View(Box::new(viewed.location), ty.clone())),
                    ..viewed
                }
            }
            Root::Target(pointer) => {
                let value = match self.cx.symbols.meaning(*pointer).clone() {
                    Meaning::Entry(var) => {
                        let position = self
                            .cx
                            .program
                            .function(callee)
                            .parameters
                            .iter()
                            .position(|id| *id == var.id);
                        position.map_or(Value::Untracked, |position| arguments[position].clone())
                    }
                    Meaning::Load(cell, _) => {
                        let cell = self.instantiate(&cell, callee, arguments);
                        self.load(
                            &cell.location,
                            &ValueType::Pointer(self.cx.pointer_types[pointer].clone()),
                        )
                    }
                    _ => Value::Untracked,
                };
                self.as_address(value)
            }
            root => Location::whole(root.clone()).into(),
        };
        let starts_at_pointer = matches!(pattern.root, Root::Target(_) | Root::View(..));
        for (position, step) in pattern.steps.iter().enumerate() {
            let Step::Index(index) = step else {
                address.location.push(step.clone());
                continue;
            };
            let index = index.as_constant().map_or_else(|| self.unknown_index(), Into::into);
            if position == 0 && starts_at_pointer {
                address.location.advance(&index);
            } else {
                address.location.push(Step::Index(index));
            }
        }
        address
    }
}
