//! Lowers the loops whose counter is not written: `for (x : range)`, and the library's own.

use looplens_ir::syntax::c_family::Header;
use looplens_ir::{Comparison, Counter, Expr, IntType, Loop, Place, Statement, ValueType};

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::builder::bare_loop;
use crate::c_family::lower::call_site::Dispatch;
use crate::c_family::lower::value::{CValue, Excerpt, deref};
use crate::c_family::resolve::Entity;
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::{Kind, LONG, Type};
use crate::c_family::unsupported::{Result, unsupported};

impl<'t> Lowerer<'t> {
    pub(super) fn range_loop(&mut self, node: CNode<'t>, lowered: &mut Loop) -> Result<Header> {
        let (range, declarator) = (node.required("right")?, node.required("declarator")?);
        let (body, first, at) = (node.required("body")?, node.field("initializer"), self.at(range));
        let (setup, (items, (counter, index))) = self.collect(|lowerer| {
            lowerer.statements(first.and_then(CNode::first_part));
            let (items, count) = lowerer.or_opaque(range, |it| it.items(range, &at)).unzip();
            (items, lowerer.hidden_counter(count.unwrap_or_else(Expr::any_index), &at))
        });
        let is_random_access =
            items.as_ref().is_some_and(|it| !matches!(it.ty.kind, Kind::Map(..)));
        (lowered.setup, lowered.counter) = (setup, is_random_access.then_some(counter));
        self.make_setup_visible(lowered, None);
        lowered.body = self.loop_body(lowered.id, |lowerer| {
            let item = lowerer.or_opaque(range, |lowerer| match items {
                Some(items) if items.ty.target().is_some() => {
                    lowerer.subscript(items, at.value(index, LONG), &at)
                }
                Some(items) => lowerer.element(&items, index, &at),
                None => not_a_range(&at),
            });
            let declared = lowerer.resolver().declared(node, Some(declarator));
            lowerer.local_variable(declarator, declared, item);
            lowerer.statement(body);
        });
        Ok(Header::Range { range: at.site, initialisation: first.map(|it| self.file.site(it)) })
    }

    /// Something to index, and the number of its items.
    fn items(&mut self, node: CNode<'t>, at: &Excerpt) -> Result<(CValue, Expr)> {
        let value = if node.is(InitializerList) {
            self.listed_numbers(node)
        } else {
            self.expression(node)
        }?;
        let address = self.snapshot(value.address()?, &value.ty.clone().pointer(), at);
        let range = at.place(deref(address), value.ty);
        if self.symbols.is_span(&range.ty) {
            return self.extent(&range);
        }
        let Some(class) = range.ty.class() else {
            self.read_order(&range)?;
            return self.load_length(&range).map(|length| (range, length));
        };
        let mut end = |name| match self.symbols.class_member(class, name) {
            Some(Entity::Functions(decls))
                if let Some(method) = self.choose(&decls, Some(&range), &[], &[])? =>
            {
                let end = self.invoke(
                    method.decl,
                    Some(range.clone()),
                    Dispatch::Dynamic,
                    Vec::new(),
                    at,
                )?;
                self.read(&end)
            }
            _ => not_a_range(at),
        };
        let ((first, ty), (last, _)) = (end("begin")?, end("end")?);
        Ok((at.value(first.clone(), ty), Expr::Distance(last.into(), first.into())))
    }

    /// `{-1, 0, 1}` as an array.
    fn listed_numbers(&mut self, list: CNode<'t>) -> Result<CValue> {
        let items = self.arguments(list, |_| None)?;
        let Some(first) = items.first().filter(|first| first.ty.is_arithmetic()) else {
            return unsupported("walks over a list of objects");
        };
        let ty = Type::from(Kind::Array(first.ty.unqualified().into(), Some(items.len() as u64)));
        let array = self.temporary_object(&ty, &self.at(list));
        for (index, item) in (0..).zip(items) {
            let element = self.element(&array, Expr::Int(index), &array.at)?;
            self.initialize_from(&element, item)?;
        }
        Ok(array)
    }

    /// A temporary that runs from 0 up to `count`, and its value.
    fn hidden_counter(&mut self, count: Expr, at: &Excerpt) -> (Counter, Expr) {
        let (bound, ty) = (self.snapshot(count, &LONG.into(), at), ValueType::Int(IntType::INDEX));
        let variable = at.access(Place::Variable(self.temporary(&LONG.into(), at)), ty.clone());
        self.out.store(variable.place.clone(), ty.clone(), Expr::Int(0), at);
        let (index, comparison) = (Expr::load(variable.clone()), Comparison::Less);
        (Counter { variable, comparison, compared_as: ty, bound, step: Expr::Int(1) }, index)
    }

    /// A loop that the library runs, which gets no verdict of its own.
    pub fn repeat(
        &mut self,
        count: Expr,
        at: &Excerpt,
        each: impl FnOnce(&mut Self, Expr) -> Result<()>,
    ) -> Result<()> {
        let (setup, (counter, index)) = self.block(|lowerer| lowerer.hidden_counter(count, at));
        let (body, result) = self.block(|lowerer| each(lowerer, index));
        let bare = bare_loop(self.out.label(), at.site);
        let lowered = Loop { setup, counter: Some(counter), body, is_synthetic: true, ..bare };
        self.out.push(Statement::Loop(Box::new(lowered)));
        result
    }
}

fn not_a_range<T>(at: &Excerpt) -> Result<T> {
    unsupported(format!("walks over {}, whose type is not understood", at.text))
}
