//! Lowers `new` and `delete`.

use looplens_ir::Expr;

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::constants::bytes_of;
use crate::c_family::lower::value::{CValue, deref};
use crate::c_family::models::exceptions::Thrown;
use crate::c_family::resolve::Evaluator;
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::Kind;
use crate::c_family::unsupported::{Result, unsupported};

impl<'t> Lowerer<'t> {
    pub fn new_expression(&mut self, node: CNode<'t>) -> Result<CValue> {
        if node.field("placement").is_some_and(|it| !it.spelling().contains("nothrow")) {
            return unsupported("uses placement new");
        }
        let (at, mut ty) = (self.at(node), self.resolver().specifier(node.required("type")?));
        let stars = node.token("new").and_then(|it| self.file.text.stars.get(&it.start_byte()));
        for _ in 0..stars.copied().unwrap_or(0) {
            ty = ty.pointer();
        }
        self.symbols.check_allocator(&ty)?;
        let declarators =
            std::iter::successors(node.field("declarator"), |it| it.part(NewDeclarator));
        let lengths: Vec<_> = declarators.map(|it| it.required("length")).collect::<Result<_>>()?;
        for length in lengths.iter().skip(1).rev() {
            let length = self.constant_of(*length).and_then(|length| length.try_into().ok());
            ty = Kind::Array(ty.into(), length).into();
        }
        let count = lengths.first().map(|it| self.rvalue(*it)).transpose()?.map(|(count, _)| count);
        if let Some(count) = count.clone().filter(|_| node.field("placement").is_none()) {
            self.check_count(count, Thrown::ANY, &at);
        }
        let block =
            Expr::Allocate(Vec::from_iter(count.clone().map(|it| bytes_of(it, self.size_of(&ty)))));
        let pointer = self.snapshot(block, &ty.clone().pointer(), &at);
        let object = |address| at.place(deref(address), ty.clone());
        match (count, node.field("arguments")) {
            (None, arguments) => self.initialize(&object(pointer.clone()), arguments)?,
            (_, Some(list)) if list.named_child_count() > 0 => {
                return unsupported("initialises a new array from a list");
            }
            (Some(count), list) => self.repeat(count, &at, |lowerer, index| {
                lowerer.initialize(&object(pointer.clone().offset(index)), list)
            })?,
        }
        Ok(at.value(pointer, ty.pointer()))
    }

    pub fn delete_expression(&mut self, node: CNode<'t>, operand: CNode<'t>) -> Result<CValue> {
        let pointer = self.expression(operand)?;
        self.symbols.check_allocator(pointer.ty.target().unwrap_or(&pointer.ty))?;
        let block = self.block_at(&pointer, node.has("["))?;
        self.destroy(&block)?;
        self.perhaps(|lowerer| lowerer.invalidate(&block)).map(|()| self.at(node).void())
    }

    /// `free` ends the life of a block, which counts as writing all of it.
    pub fn free(&mut self, pointer: &CValue) -> Result<()> {
        let block = self.block_at(pointer, true)?;
        self.perhaps(|lowerer| lowerer.invalidate(&block))
    }

    /// The one object that is freed, or any element of the array.
    fn block_at(&mut self, pointer: &CValue, is_array: bool) -> Result<CValue> {
        let ((address, ty), at) = (self.read(pointer)?, &pointer.at);
        let Some(target) = ty.target() else { return unsupported(format!("frees {}", at.text)) };
        let address = if is_array { address.offset(Expr::any_index()) } else { address };
        Ok(at.place(deref(address), target.clone()))
    }
}
