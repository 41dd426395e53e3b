//! Declarations of variables: their types, the scopes that they belong to, and their linkage.

use looplens_ir::{Linkage, Name, VariableId};

use super::declarators::Declared;
use super::scopes::{Entity, NameScopeId};
use super::{Resolver, SymbolTable};
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::{Kind, Type};

impl<'t> Resolver<'_, 't> {
    /// Declares variables, and functions that have no body.
    pub fn declaration(&mut self, node: CNode<'t>) {
        let (base, file) = (self.base_type(node), self.file);
        for declarator in
            node.fields("declarator").into_iter().filter(|it| !it.is(GnuAsmExpression))
        {
            let mut declared = self.declarator(base.clone(), Some(declarator));
            if let Some(head) = declared.function.filter(|head| self.may_be_arguments(*head)) {
                (declared.function, declared.initializer) = (None, head.field("parameters"));
            }
            declared.initializer =
                declared.initializer.or(node.field("value")).or(node.field("default_value"));
            declared.ty.is_const |= node.says(&["constexpr"]);
            if let Kind::Array(element, length @ None) = &mut declared.ty.kind {
                // A length that is written, but is no constant, stands.
                let is_open = |it: CNode| it.is(ArrayDeclarator) && it.field("size").is_none();
                let list = declared.initializer.filter(|_| declarator.declarators().any(is_open));
                *length = list
                    .filter(|it| file.check_text(*it).is_ok())
                    .and_then(|it| listed_length(element, it));
            }
            if declared.function.is_some() {
                self.declare_function(node, &declared, None);
                continue;
            }
            if (node.has_error() || !file.is_reliable(declarator))
                && declared.initializer.is_none_or(|value| file.is_reliable(value))
            {
                declared.ty = self.unknown_type(declarator);
            }
            self.evaluator.define_variable(node, declarator, declared);
        }
    }

    /// In a block, the grammar reads `Log log(std::cout);` as a function.
    /// It is one only if each parameter opens with a type.
    fn may_be_arguments(&mut self, head: CNode<'t>) -> bool {
        let parameters = head.field("parameters").into_iter().flat_map(CNode::parts);
        let mut types = parameters.filter_map(|it| it.field("type")).filter(|it| it.is_name());
        self.file.is_cpp
            && self.function().is_some()
            && types.any(|ty| !matches!(self.resolve(ty), Entity::Type(_)))
    }

    /// The grammar reads `double (*rows)[n] = p;` as an assignment to an element of a cast.
    pub fn misread_declaration(&mut self, statement: CNode<'t>) -> Option<()> {
        let whole = statement.first_part()?;
        let mut head =
            whole.field("left").filter(|_| whole.is(AssignmentExpression)).unwrap_or(whole);
        let mut lengths = Vec::new();
        while head.is(SubscriptExpression) {
            lengths.push(head.field("indices")?.first_part()?);
            head = head.field("argument")?;
        }
        let (written, pointer) = (head.field("function")?, head.field("arguments")?.first_part()?);
        let name = pointer.field("argument").filter(|it| it.is(Identifier) && pointer.has("*"))?;
        let Entity::Type(mut ty) = self.resolve(written) else { return None };
        for length in lengths {
            ty = Kind::Array(ty.into(), self.array_length(length)).into();
        }
        let declared = Declared::variable(ty.pointer(), Some(name), whole.field("right"));
        self.evaluator.define_variable(whole, whole, declared);
        Some(())
    }

    /// The scope that a declared name belongs to: that of `Grid` for `int Grid::count`.
    pub fn home_of(&mut self, name: CNode<'t>) -> NameScopeId {
        self.qualifier(name).0.and_then(|it| self.scope_of(&it)).unwrap_or(self.current)
    }
}

/// These are asked of the declaration of a global, a static member or a static local.
impl SymbolTable<'_> {
    /// The variable that it declares again.
    pub fn redeclared(&self, node: CNode, home: NameScopeId, name: &str) -> Option<VariableId> {
        let known = match self.function().is_some() && node.says(&["extern"]) {
            true => self.member(NameScopeId::GLOBAL, name),
            false => self[home].names.get(name).cloned(),
        };
        if let Entity::Variable(id, ..) = known? { Some(id) } else { None }
    }

    pub fn variable_linkage(
        &self,
        node: CNode,
        home: NameScopeId,
        name: &str,
        ty: &Type,
    ) -> Linkage {
        let is_data = ty.is_const && self.is_data(ty);
        if let Some(function) = self.function().filter(|_| !is_data && !node.says(&["extern"]))
            && let Some(key) = self.shared_key(function)
        {
            let first = self[function].definition.map_or(0, |(it, _)| self.file.site(it).line);
            let line = self.file.site(node).line.saturating_sub(first);
            return Linkage::External(format!("{key}+{line}::{name}:{}", self.identity(ty)).into());
        }
        let is_private = self.function().is_some()
            || self[home].class().is_none()
                && (node.says(&["static"]) || self.file.is_cpp && ty.is_const);
        if is_private && !node.says(&["extern"]) || self[home].is_internal {
            return Linkage::Internal;
        }
        let prefix = if self.has_c_linkage { "" } else { &self[home].prefix };
        Linkage::External(format!("{prefix}{name}").into())
    }

    /// Without an initialiser, it leaves the definition to another declaration.
    pub fn may_define_elsewhere(&self, node: CNode, home: NameScopeId) -> bool {
        node.says(&["extern"]) || self[home].class().is_some() && home == self.current
    }

    /// The name to show: a global's comes with its namespace or class.
    pub fn static_name(&self, name: &str) -> Name {
        let prefix = if self.function().is_none() { &self[self.current].prefix } else { "" };
        format!("{prefix}{name}").into()
    }
}

/// The length that `T array[] = {…}` gets, unless designators or missing braces obscure it.
fn listed_length(element: &Type, list: CNode) -> Option<u64> {
    let items = list.parts();
    let is_one = |item: &CNode| match item.kind() {
        InitializerList => true,
        kind => {
            element.is_scalar()
                && !matches!(kind, InitializerPair | ParameterPackExpansion)
                && (element.target().is_some() || !item.kind_name().contains("string"))
        }
    };
    let is_plain = list.is(InitializerList) && !list.has_error() && !items.is_empty();
    (is_plain && items.iter().all(is_one)).then_some(items.len() as u64)
}
