//! Values in the middle of being lowered, and the writing of statements.

use std::rc::Rc;

use looplens_ir::{
    Access, Block, Effect, Expr, Label, Name, Place, Site, Statement, Storage, ValueType, Variable,
    VariableId,
};
use tree_sitter::Node;

use super::pragmas::Regions;
use super::scope::{Entity, ScopeKind};
use super::syntax::{Syntax, descendants};
use super::types::{ClassId, DeclId, Kind, Type};
use super::{Lower, Lowerer, Unsupported, unsupported};

#[derive(Clone)]
pub(super) enum Repr {
    Place(Place),
    Value(Expr),
    /// An integer constant that also has an address.
    Constant(Place, i128),
    Functions(Vec<DeclId>),
}

/// Where a value was written, and how.
#[derive(Clone, Default)]
pub(super) struct At {
    pub site: Site,
    pub text: Name,
}

/// An expression's result. Its type is never a reference.
#[derive(Clone)]
pub(super) struct Val {
    pub ty: Type,
    pub repr: Repr,
    pub at: At,
    /// It is about to expire, so it may be moved from.
    pub is_expiring: bool,
    pub choice: Option<Choice>,
}

/// `?:` and `std::max` give one of their operands itself. It is read as a value, but a reference
/// binds to the operand.
#[derive(Clone)]
pub(super) enum Choice {
    Between(Rc<[Val; 2]>),
    /// An operand's address comes from code that runs only if it is chosen.
    Computed,
}

impl At {
    pub fn place(&self, place: Place, ty: Type) -> Val {
        Val { ty, repr: Repr::Place(place), at: self.clone(), is_expiring: false, choice: None }
    }

    pub fn value(&self, value: Expr, ty: impl Into<Type>) -> Val {
        let repr = Repr::Value(value);
        Val { ty: ty.into(), repr, at: self.clone(), is_expiring: true, choice: None }
    }

    /// Also for a result that a model leaves out.
    pub fn void(&self) -> Val {
        self.value(Expr::Unknown(ValueType::Whole, Vec::new()), Kind::Void)
    }

    pub fn access(&self, place: Place, ty: ValueType) -> Access {
        Access { place, ty, site: self.site, text: self.text.clone() }
    }
}

impl Val {
    pub fn has_address(&self) -> bool {
        self.choice.is_some() || matches!(self.repr, Repr::Place(_) | Repr::Constant(..))
    }

    pub fn place(&self) -> Lower<Place> {
        match &self.repr {
            Repr::Place(place) | Repr::Constant(place, _) => Ok(place.clone()),
            _ => unsupported(format!("uses {} in a way that is not understood", self.at.text)),
        }
    }
}

/// `*pointer`, which for `*&x` is `x`.
pub(super) fn deref(pointer: Expr) -> Place {
    if let Expr::AddressOf(place) = pointer { *place } else { Place::deref(pointer) }
}

/// A statement that `break` or `continue` can lead out of.
pub(super) struct Target {
    pub label: Label,
    pub is_loop: bool,
    /// How many objects awaited destruction outside it.
    pub cleanups: usize,
}

/// The function whose body is being lowered.
#[derive(Default)]
pub(super) struct Frame {
    pub decl: Option<DeclId>,
    /// The class whose private members it may name.
    pub class: Option<ClassId>,
    /// The hidden parameter that receives a returned object.
    pub result: Option<VariableId>,
    pub targets: Vec<Target>,
    /// Live objects that have destructors.
    pub cleanups: Vec<Val>,
    pub regions: Regions,
    pub is_constexpr: bool,
    pub in_try: bool,
    /// A brace is missing or stray, so no statement can be trusted to end where it seems to.
    pub is_broken: bool,
}

impl<'t> Lowerer<'t> {
    pub(super) fn at(&self, node: Node<'t>) -> At {
        At { site: self.site(node), text: self.display(node) }
    }

    pub(super) fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    pub(super) fn effect(&mut self, effect: Effect, at: &At) {
        self.out.push(Statement::Effect(effect, at.site));
    }

    pub(super) fn store(&mut self, place: Place, ty: ValueType, value: Expr, at: &At) {
        self.out.push(Statement::Assign { target: at.access(place, ty), value, site: at.site });
    }

    /// Collects the statements that `run` writes, and destroys the objects that it makes.
    pub(super) fn block<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let outer = std::mem::take(&mut self.out);
        let cleanups = self.frame.cleanups.len();
        let result = run(self);
        self.clean_up(cleanups);
        self.frame.cleanups.truncate(cleanups);
        (std::mem::replace(&mut self.out, outer), result)
    }

    /// Destroys the objects made since there were `kept` of them.
    pub(super) fn clean_up(&mut self, kept: usize) {
        for object in self.frame.cleanups[kept..].to_vec().iter().rev() {
            if let Err(Unsupported(what)) = self.destroy(object) {
                self.unit.hidden_stores.anywhere = true;
                self.effect(
                    Effect::Opaque(
                        what.into(),
                        object
                            .place()
                            .ok()
                            .and_then(|place| place.variable())
                            .into_iter()
                            .collect(),
                    ),
                    &object.at,
                );
            }
        }
    }

    pub(super) fn in_block_scope<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let scope = self.new_scope(Some(self.current), ScopeKind::Block);
        self.in_scope(scope, run)
    }

    /// Writes statements that may or may not run.
    pub(super) fn perhaps(&mut self, run: impl FnOnce(&mut Self) -> Lower<()>) -> Lower<()> {
        let (then, result) = self.block(run);
        self.out.push(Statement::If {
            condition: Expr::Unknown(ValueType::Bool, Vec::new()),
            then,
            otherwise: Block::new(),
        });
        result
    }

    pub(super) fn temporary(&mut self, ty: &Type, at: &At) -> VariableId {
        let variable = Variable {
            name: at.text.clone(),
            site: at.site,
            ty: self.value_type(ty),
            ..Variable::new(Storage::Temporary)
        };
        let id = self.unit.add_variable(variable);
        self.out.push(Statement::Declare(id));
        id
    }

    /// A new object that is not yet initialised, and that lives to the end of the block.
    pub(super) fn temporary_object(&mut self, ty: &Type, at: &At) -> Val {
        let object = Val {
            is_expiring: true,
            ..at.place(Place::Variable(self.temporary(ty, at)), ty.unqualified())
        };
        self.destroy_later(&object);
        object
    }

    /// Computes a scalar now, so that later statements cannot change it.
    pub(super) fn snapshot(&mut self, value: Expr, ty: &Type, at: &At) -> Expr {
        if matches!(value, Expr::Int(_)) {
            return value;
        }
        let (place, ty) = (Place::Variable(self.temporary(ty, at)), self.value_type(ty));
        self.store(place.clone(), ty.clone(), value, at);
        Expr::load(at.access(place, ty))
    }

    /// A scalar as it is now.
    pub(super) fn settled(&mut self, value: Val) -> Lower<Val> {
        let at = value.at.clone();
        let (value, ty) = self.read(value)?;
        Ok(at.value(self.snapshot(value, &ty, &at), ty))
    }

    /// Lowers `node` with `run`, or else as one opaque effect on all that it names.
    pub(super) fn guarded<T>(
        &mut self,
        node: Node<'t>,
        run: impl FnOnce(&mut Self) -> Lower<T>,
    ) -> Option<T> {
        let (written, cleanups) = (self.out.len(), self.frame.cleanups.len());
        self.parts.start_statement();
        match self.check_text(node).and_then(|()| run(self)) {
            Ok(result) => Some(result),
            Err(Unsupported(what)) => {
                let dropped = self.out.split_off(written);
                self.out.extend(
                    dropped
                        .into_iter()
                        .filter(|statement| matches!(statement, Statement::Declare(_))),
                );
                self.frame.cleanups.truncate(cleanups);
                self.opaque(node, what);
                None
            }
        }
    }

    pub(super) fn check_text(&self, node: Node<'t>) -> Lower<()> {
        if node.has_error() {
            unsupported("has a syntax error")
        } else if !self.text.has_doubt(node.span()) {
            Ok(())
        } else if self.text.is_expanded {
            unsupported("has an attribute or an extension that changes its meaning")
        } else {
            unsupported("depends on the preprocessor, which was not run")
        }
    }

    /// Code that is not seen gets a value of this type.
    pub(super) fn expose(&mut self, ty: &Type) {
        if let Kind::Closure(decl) = ty.referent().kind
            && self.decls[decl.0].template.is_some()
        {
            self.open_templates
                .extend(self.decls[decl.0].definition.map(|(lambda, _)| lambda.id()));
        }
    }

    pub(super) fn opaque(&mut self, node: Node<'t>, what: String) {
        self.hide_stores_of_statement(node);
        let mut named = Vec::new();
        for leaf in descendants(node).filter(|leaf| {
            leaf.child_count() == 0
                && (leaf.kind().ends_with("identifier") || leaf.kind() == "this")
        }) {
            let name = self.spelling(leaf);
            // A name that is not understood may yet mean an outer variable.
            let mut meanings = self.enclosing(self.current).filter_map(|it| self.member(it, &name));
            let meaning = meanings.find(|it| !matches!(it, Entity::Unknown));
            drop(meanings);
            match meaning {
                Some(Entity::Variable(id, ty, None)) => {
                    named.push(id);
                    self.expose(&ty);
                }
                Some(Entity::Variable(..)) => {}
                Some(Entity::Binding(place, _)) => {
                    looplens_ir::Node::Place(&place).walk(&mut |inner| {
                        if let looplens_ir::Node::Place(Place::Variable(id)) = inner {
                            named.push(*id);
                        }
                    })
                }
                _ => self.unit.unseen_names.push(name.into()),
            }
        }
        if let Some(Entity::Variable(this, ..)) = self.lookup("this") {
            self.out.push(Statement::Evaluate(Expr::load(
                self.at(node).access(Place::Variable(this), self.unit.variable(this).ty.clone()),
            )));
        }
        self.effect(
            Effect::Opaque(what.into(), named),
            &At { site: self.text.site(node.span()), text: Name::default() },
        );
    }
}
