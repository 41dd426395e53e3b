//! States where the library's models may throw.

use looplens_ir::{self as ir, Check, Expr, Limit, Site};

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::call_site::LibraryCall;
use crate::c_family::lower::constants::{constant, plus};
use crate::c_family::lower::value::{CValue, Excerpt, Repr};
use crate::c_family::models::exceptions::{self, Thrown};
use crate::c_family::types::Kind;
use crate::c_family::unsupported::Result;

impl Lowerer<'_> {
    /// The call may throw, for a reason that the analysis does not follow.
    pub(super) fn may_throw(&mut self, thrown: Thrown, at: &Excerpt) {
        if !self.perhaps_catch(thrown, at) {
            self.out.evaluate(checked(Expr::Int(0), Limit::Unknown, at));
        }
    }

    /// For each method of a container but `at` with an index, which is [`Self::checked_element`].
    pub(super) fn check_method(&mut self, container: &CValue, call: LibraryCall) -> Result<()> {
        let LibraryCall { name, arguments, at, .. } = call;
        let is_string = container.ty.kind == Kind::String;
        let is_position = |it: &CValue| it.ty.is_integer();
        match (name, arguments) {
            // The length of a fixed array is known without its place.
            ("size" | "empty", []) if matches!(container.ty.kind, Kind::StdArray(..)) => {
                self.keep_checks(container)
            }
            ("resize" | "reserve", [count, ..]) => self.check_size(count, at)?,
            // Those take iterators, or a count that is checked where it is used.
            ("erase", _) if !arguments.iter().any(is_position) => {}
            ("assign", [count, _]) if is_position(count) => {}
            ("append", [count, _]) if is_position(count) => self.check_size(count, at)?,
            ("insert", [first, count, _]) if !is_position(first) && is_position(count) => {
                self.check_size(count, at)?
            }
            ("insert", [first, ..]) if !is_position(first) => {}
            ("substr", []) => {}
            ("substr" | "erase", [position, ..]) if is_string => {
                let (position, length) = (self.index(position)?, self.length_to_check(container)?);
                if constant(&position) != Some(0) && !self.perhaps_catch(Thrown::OUT_OF_RANGE, at) {
                    self.out.evaluate(checked(position, Limit::Below(plus(length, 1)), at));
                }
            }
            _ if let Some(thrown) = exceptions::of_method(name, is_string, arguments.len()) => {
                self.may_throw(thrown, at)
            }
            _ => {}
        }
        Ok(())
    }

    /// `container.at(index)`
    pub(super) fn checked_element(
        &mut self,
        container: &CValue,
        index: &CValue,
        at: &Excerpt,
    ) -> Result<CValue> {
        let (index, length) = (self.index(index)?, self.length_to_check(container)?);
        let fits =
            constant(&index).zip(constant(&length)).is_some_and(|(i, n)| (0..n).contains(&i));
        let index = match fits || self.perhaps_catch(Thrown::OUT_OF_RANGE, at) {
            true => index,
            false => checked(index, Limit::Below(length), at),
        };
        self.element(container, index, at)
    }

    /// A number of elements that is negative becomes too great a one.
    pub(super) fn check_size(&mut self, count: &CValue, at: &Excerpt) -> Result<()> {
        if count.ty.is_integer() {
            let count = self.index(count)?;
            self.check_count(count, Thrown::TOO_LONG, at);
        }
        Ok(())
    }

    pub fn check_count(&mut self, count: Expr, thrown: Thrown, at: &Excerpt) {
        if constant(&count).is_none_or(|it| it < 0) && !self.perhaps_catch(thrown, at) {
            self.out.evaluate(checked(count, Limit::Memory, at));
        }
    }

    /// The text does not spell this read, so no edit may replace it.
    fn length_to_check(&mut self, container: &CValue) -> Result<Expr> {
        let site = Site { verbatim: false, ..container.at.site };
        self.load_length(&CValue {
            at: Excerpt { site, ..container.at.clone() },
            ..container.clone()
        })
    }

    /// Makes the checks within a value that is not used: `v.at(i);`
    pub fn keep_checks(&mut self, value: &CValue) {
        let root = match &value.repr {
            Repr::Value(expr) => ir::Node::Expr(expr),
            Repr::Place(place) => ir::Node::Place(place),
            _ => return,
        };
        root.walk(&mut |node| {
            if let ir::Node::Expr(check @ Expr::Checked(_)) = node {
                self.out.evaluate(check.clone());
            }
        });
    }
}

fn checked(value: Expr, limit: Limit, at: &Excerpt) -> Expr {
    Expr::Checked(Box::new(Check { value, limit, site: at.site, text: at.text.clone() }))
}
