//! Runs destructors where a scope ends, or where a jump leaves it.

use looplens_ir::{Effect, Place};
use tracing::debug;

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::call_site::Dispatch;
use crate::c_family::lower::value::CValue;
use crate::c_family::types::Kind;
use crate::c_family::unsupported::{Result, Unsupported, unsupported};

/// The live objects that have destructors, the oldest first.
#[derive(Default)]
pub struct Cleanups(Vec<CValue>);

impl Cleanups {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Forgets all but the `older` first objects.
    pub fn truncate(&mut self, older: usize) {
        self.0.truncate(older);
    }
}

impl Lowerer<'_> {
    pub fn destroy_later(&mut self, object: &CValue) {
        if self.symbols.has_destructor(&object.ty) {
            self.frame.cleanups.0.push(object.clone());
        }
    }

    /// For a local whose declaration is refused: an attribute can run code where its scope ends.
    pub fn run_unknown_code_later(&mut self, object: &CValue) {
        self.frame.cleanups.0.push(CValue { ty: Kind::Void.into(), ..object.clone() });
    }

    /// Takes over a whole temporary, which then needs no destructor. False for anything else.
    pub fn adopt(&mut self, value: &CValue) -> bool {
        let Some(id) = value.variable().filter(|id| self.out.is_temporary(*id)) else {
            return false;
        };
        self.frame.cleanups.0.pop_if(|last| last.variable() == Some(id));
        true
    }

    /// Destroys all but the `older` first objects.
    pub fn clean_up(&mut self, older: usize) {
        for object in self.frame.cleanups.0[older..].to_vec().iter().rev() {
            let destroyed = match object.ty.kind {
                Kind::Void => unsupported(format!("may run code where {} ends", object.at.text)),
                _ => self.destroy(object),
            };
            if let Err(Unsupported(what)) = destroyed {
                debug!(line = object.at.site.line, "opaque destructor: {}", what.clause);
                self.unseen.stores.by_unlowered_function();
                let named = Vec::from_iter(object.place().ok().and_then(|place| place.variable()));
                self.out.effect(Effect::Opaque(what, named), &object.at);
            }
        }
    }

    pub fn destroy(&mut self, object: &CValue) -> Result<()> {
        if !self.symbols.has_destructor(&object.ty) {
            return Ok(());
        }
        let _level = self.file.descend()?;
        match object.ty.kind {
            Kind::Class(class) => {
                let is_certain = !matches!(object.place(), Ok(Place::Deref(_)));
                if !is_certain && self.symbols[class].has_virtual_destructor {
                    return unsupported(format!(
                        "calls the virtual destructor of {}",
                        object.at.text
                    ));
                }
                if let Some(destructor) = self.symbols[class].destructor {
                    self.invoke(
                        destructor,
                        Some(object.clone()),
                        Dispatch::Static,
                        Vec::new(),
                        &object.at,
                    )?;
                }
                self.members_of(object)?.iter().try_for_each(|member| self.destroy(member))
            }
            Kind::Smart(_) => unsupported(format!("may destroy what {} owns", object.at.text)),
            _ => {
                let element = self.any_element(object)?;
                self.perhaps(|lowerer| lowerer.destroy(&element))
            }
        }
    }
}
