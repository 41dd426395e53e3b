//! Where rayon's way of ending a chain may give another result than that of `std`.
//!
//! Of equal keys, a `BTreeSet` that `std` collects keeps the last, and one that rayon collects keeps
//! the first. A heap or a hash table that is filled in another way has another order.

use looplens_ir::syntax::rust::Terminal;

use super::FormReader;
use crate::rust::lower::value::{Adapter, Iter, IterKind};
use crate::rust::resolve::{Ty, TyKind};
use crate::rust::syntax::Ast;

impl<'a> FormReader<'a, '_> {
    /// `node` is the call that ends the chain.
    pub fn with_result(&self, terminal: Terminal, iter: Option<&Iter<'a>>, node: &Ast) -> Terminal {
        let name = &*terminal.link.name;
        let ty = self
            .type_in_role(node, if matches!(name, "fold" | "reduce") { "state" } else { "result" });
        let parts = if ty.kind == TyKind::Tuple { ty.args.to_vec() } else { vec![ty.clone()] };
        let is_alike = match name {
            "collect" => self.fills_alike(&ty),
            "unzip" | "partition" => parts.iter().all(|part| self.fills_alike(part)),
            "min" | "max" => self.types.compares_plainly(&ty),
            _ => true,
        };
        let is_collected = matches!(name, "collect" | "unzip" | "partition");
        let may_be_table = ty.any(&mut |part| {
            matches!(part.kind, TyKind::Foreign(_))
                || matches!(self.types.standard_name(part), Some("HashMap" | "HashSet"))
        });
        let is_counted =
            iter.is_some_and(|iter| iter.is_exact() && !iter.any(&mut |it| is_uncounted(it)));
        let item = iter.map(|it| self.inference.resolve(&it.item)).filter(|it| !it.is_unknown());
        Terminal {
            takes_references: item.map(|it| it.is_reference()),
            result_bytes: self.types.footprint(&ty).0,
            is_alike,
            grows_table: is_collected
                && may_be_table
                && !is_counted
                && !self.types.is_sequence(&ty),
            ..terminal
        }
    }

    fn fills_alike(&self, collection: &Ty) -> bool {
        match self.types.standard_name(collection) {
            Some("Vec" | "VecDeque" | "String" | "HashMap" | "HashSet") => true,
            Some("BTreeMap" | "BTreeSet") => self.types.compares_plainly(&collection.arg(0)),
            _ => false,
        }
    }
}

/// The pieces of a string, or what is chained to an iterator, may not be counted beforehand.
fn is_uncounted(stage: &Iter) -> bool {
    let is_text = |ty: &Ty| ty.peeled().kind == TyKind::Str || ty.kind == TyKind::Char;
    let starts_in_text = matches!(stage.kind, IterKind::Elements { by: None, .. })
        && stage.item.any(&mut |it| is_text(it));
    starts_in_text
        || matches!(&stage.kind, IterKind::Adapted(_, Adapter::Append(other, _)) if !other.is_exact())
}
