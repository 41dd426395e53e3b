//! Defines variables, and gives them their first values.

use looplens_ir::syntax::c_family::BuiltIn;
use looplens_ir::{self as ir, Expr, Place, Statement, Storage, Variable, VariableId};

use super::Lowerer;
use super::constants::constant;
use super::value::{CValue, variables_in};
use crate::c_family::resolve::{Declared, Entity, NameScopeId};
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::{Kind, Type};
use crate::c_family::unsupported::{Result, Unsupported, unsupported};

pub fn is_thread_local(declaration: CNode) -> bool {
    declaration.says(&["thread_local", "_Thread_local", "__thread"])
}

fn built_in(ty: &Type) -> Option<BuiltIn> {
    let (Kind::Pointer(element) | Kind::Array(element, _)) = &ty.kind else { return None };
    Some(match element.kind {
        Kind::StdArray(..) | Kind::Vector(_) | Kind::Class(_) | Kind::String => BuiltIn::Outermost,
        _ => built_in(element).unwrap_or(BuiltIn::Throughout),
    })
}

impl<'t> Lowerer<'t> {
    pub fn new_variable(&mut self, node: CNode<'t>, ty: &Type, storage: Storage) -> VariableId {
        let (mut extents, mut inner) = (Vec::new(), ty.referent());
        while let Kind::Array(element, length) = &inner.kind {
            extents.push(*length);
            inner = element;
        }
        let (name, is_static) = (node.simple_name(), matches!(storage, Storage::Static(_)));
        let is_constant = ty.is_const && !ty.is_volatile && self.symbols.is_immutable(ty);
        let id = self.out.add_variable(Variable {
            name: if is_static { self.symbols.static_name(&name) } else { name.into() },
            site: self.file.site(node),
            ty: self.value_type(ty),
            is_reference: ty.is_reference(),
            is_imported: is_static,
            is_constant: is_constant || ty.is_reference(),
            is_copyable: self.symbols.can_be_private(ty),
            extents: extents.into_iter().collect::<Option<_>>().unwrap_or_default(),
            bytes: self.symbols.approximate_size(ty.referent()),
            ..Variable::new(storage)
        });
        self.out.syntax().built_in.extend(built_in(ty.referent()).map(|it| (id, it)));
        id
    }

    /// Declares a local, from its own initialiser or from `given`.
    pub fn local_variable(
        &mut self,
        node: CNode<'t>,
        declared: Declared<'t>,
        mut given: Option<CValue>,
    ) {
        let Declared { mut ty, name, initializer, is_restrict, .. } = declared;
        let Some(name) = name else { return self.opaque(node, Unsupported::syntax_error()) };
        if ty.is_deduced() {
            given = given.or_else(|| self.or_opaque(node, |it| it.sole_initializer(initializer)));
            if given.as_ref().is_some_and(CValue::is_packed_bit) && !ty.is_reference() {
                ty = ty.reference();
            }
            ty = self.deduced_or_unknown(&ty, given.as_ref());
        }
        let is_binding = name.is(StructuredBindingDeclarator);
        let storage = if is_binding { Storage::Temporary } else { Storage::Automatic };
        let id = self.new_variable(name, &ty, storage);
        self.out.variable_mut(id).is_exclusive = is_restrict;
        self.out.push(Statement::Declare(id));
        let object = self.at(name).place(Place::Variable(id), ty.clone());
        if is_binding {
            self.bind_members(name, &object);
        } else {
            self.symbols.bind(&name.spelling(), Entity::Variable(id, ty.clone(), None));
        }
        let before = self.out.written().len();
        self.or_opaque(node, |lowerer| match given {
            Some(value) => lowerer.initialize_from(&object, value),
            None => lowerer.initialize(&object, initializer),
        });
        if let [Statement::Assign { value, .. }] = &self.out.written()[before..]
            && ty.is_const
            && ty.is_integer()
        {
            self.symbols.bind(&name.spelling(), Entity::Variable(id, ty, constant(value)));
        }
        match self.file.text.marks.is_refused(name) {
            true => self.run_unknown_code_later(&object),
            false => self.destroy_later(&object),
        }
    }

    /// The one expression of `= e`, `(e)` or `{e}`.
    fn sole_initializer(&mut self, initializer: Option<CNode<'t>>) -> Result<CValue> {
        match initializer.map(|it| if it.is_list() { it.parts() } else { vec![it] }).as_deref() {
            Some([only]) => self.expression(*only),
            _ => unsupported("declares a variable whose type is not known"),
        }
    }

    pub fn deduce_auto(&self, written: &Type, value: &CValue) -> Option<Type> {
        self.symbols.deduce_auto(written, &value.as_argument())
    }

    fn deduced_or_unknown(&self, written: &Type, value: Option<&CValue>) -> Type {
        let deduced = value.and_then(|value| self.deduce_auto(written, value));
        deduced.unwrap_or_else(|| Kind::Unknown("auto".into()).into())
    }

    /// `auto [x, y]`
    fn bind_members(&mut self, names: CNode<'t>, whole: &CValue) {
        let members = self.through_reference(whole.clone()).and_then(|it| self.members_of(&it));
        // With a `tuple_size` of its own, a class gives its parts through `get`.
        let has_getters = self.symbols.may_be_specialised("tuple_size", [&whole.ty])
            && !self.symbols.is_tuple(whole.ty.referent());
        let mut members = members.ok().filter(|_| !has_getters).unwrap_or_default().into_iter();
        for name in names.parts() {
            let member =
                members.next().and_then(|it| Some(Entity::Binding(it.place().ok()?, it.ty)));
            self.symbols.bind(&name.spelling(), member.unwrap_or(Entity::Unknown));
        }
    }

    /// A global, a static member or a static local.
    pub fn static_variable(&mut self, node: CNode<'t>, declared: Declared<'t>) {
        let Declared { mut ty, name: Some(written), initializer, .. } = declared else { return };
        let (home, name) = (self.resolver().home_of(written), written.simple_name());
        let marks = &self.file.text.marks;
        if marks.is_refused(written) || written.is(StructuredBindingDeclarator) {
            let why =
                marks.refusal_at(written).unwrap_or("has a structured binding that is static");
            return self.refuse_static(node, written, home, why);
        }
        if node.says(&["extern"]) && self.file.headers.is_replaced(&name) {
            return self.refuse_static(node, written, home, "has a second name in another file");
        }
        if ty.is_deduced() {
            let (_, value) = self.block(|lowerer| lowerer.sole_initializer(initializer).ok());
            ty = self.deduced_or_unknown(&ty, value.as_ref());
        }
        let id = self.symbols.redeclared(node, home, &name).unwrap_or_else(|| {
            let linkage = self.symbols.variable_linkage(node, home, &name, &ty);
            self.new_variable(written, &ty, Storage::Static(linkage))
        });
        self.out.variable_mut(id).is_imported &=
            initializer.is_none() && self.symbols.may_define_elsewhere(node, home);
        let is_per_thread = is_thread_local(node) || marks.thread_private.contains(&*name);
        self.thread_locals.extend(is_per_thread.then_some(id));
        self.symbols.bind_in(home, &name, Entity::Variable(id, ty.clone(), None));
        // The definition that is linked may be another, with another value.
        let is_weak = marks.weak.contains(&*name);
        self.out.variable_mut(id).is_imported |= is_weak;
        if initializer.is_none() && (node.says(&["extern"]) || ty.class().is_none()) {
            return;
        }
        let object = self.at(written).place(Place::Variable(id), ty.clone());
        let initialize =
            |it: &mut Self| it.or_opaque(node, |it| it.initialize(&object, initializer));
        let (code, _) = self.in_scope(home, |lowerer| lowerer.block(initialize));
        if let [Statement::Assign { value, .. }] = &code[..]
            && let Some(value) = constant(value).filter(|_| ty.is_integer() && !ty.is_volatile)
        {
            if is_weak {
                return;
            }
            self.out.variable_mut(id).initial = Some(Expr::Int(value));
            let value = ty.is_const.then_some(value);
            self.symbols.bind_in(home, &name, Entity::Variable(id, ty, value));
        } else if self.symbols.function().is_some() && self.depends_on_the_call(id, &code) {
            self.out.extend(code);
            self.opaque(
                written,
                Unsupported(format!("sets the static {name} on its first pass").into()),
            );
        } else {
            self.out.add_initializers(code);
        }
    }

    /// Its names are not understood from here on, and its initialiser is opaque.
    fn refuse_static(&mut self, node: CNode<'t>, written: CNode<'t>, home: NameScopeId, why: &str) {
        let is_binding = written.is(StructuredBindingDeclarator);
        for name in if is_binding { written.parts() } else { vec![written] } {
            self.symbols.bind_in(home, &name.simple_name(), Entity::Unknown);
        }
        let why = Unsupported(why.into());
        let (code, ()) = self.block(|lowerer| lowerer.opaque(node, why));
        match self.symbols.function() {
            Some(_) => self.out.extend(code),
            None => self.out.add_initializers(code),
        }
    }

    fn depends_on_the_call(&self, own: VariableId, code: &[Statement]) -> bool {
        let mut depends = false;
        ir::Node::walk_block(code, &mut |node| match node {
            ir::Node::Place(Place::Variable(id)) => depends |= self.out.is_automatic(*id),
            ir::Node::Statement(Statement::Call(_) | Statement::Effect(..)) => depends = true,
            ir::Node::Expr(Expr::Load(read)) => {
                let is_fixed = |id| self.out.variable(id).is_constant || self.out.is_temporary(id);
                let mut variables = variables_in(ir::Node::Place(&read.place)).into_iter();
                depends |= !variables.all(|id| id == own || is_fixed(id));
            }
            _ => {}
        });
        depends
    }
}
