//! What is said of a kernel: why it cannot use vectors, and whether local memory would pay.

use crate::sharing::Sharing;

// The whole kernel or loop.
pub const CALLED_BY_KERNEL: &str = "another kernel calls it";
pub const WRITES_NO_ARRAY: &str = "it writes no array element by element";
pub const NOT_COUNTED: &str = "the loop does not count up by one to a bound";
pub const WALKS_NO_ARRAY: &str = "the loop walks no array element by element";

// Expressions.
pub const NOT_UNDERSTOOD: &str = "is not understood";
pub const NESTED_ASSIGNMENT: &str = "assigns inside an expression";
pub const TAKES_ADDRESS: &str = "takes an address";
pub const NOT_GLOBAL: &str = "is not in global memory";
pub const NOT_CONSECUTIVE: &str = "does not move one element at a time";
pub const NO_VECTOR_FORM: &str = "has no element-wise form";
pub const ALREADY_VECTOR: &str = "is a vector already";
pub const UNKNOWN_TYPE: &str = "is not of a known scalar type";
pub const OWN_FUNCTION: &str = "calls a function of the file";
pub const USES_WORK_GROUP: &str = "ties the work-item to its work-group";

// Conditions.
pub const NOT_A_COMPARISON: &str = "is not a simple comparison";
pub const CONDITIONAL: &str = "runs only under a condition";
pub const MASK_OF_OTHER_SIZE: &str = "compares and chooses in types of different sizes";
pub const DIVERGENT_GUARD: &str = "lets some work-items pass and not others";
pub const DIVERGENT_BRANCH: &str = "differs from one element to the next";
pub const MOVING_BOUND: &str = "changes with the counter";

// Statements, and the arrays that they use.
pub const NOT_A_SCALAR: &str = "does not declare a scalar of a known type";
pub const CHANGES_SCALAR: &str = "changes a scalar within the iteration";
pub const SHARED_TARGET: &str = "is one place that every element would write";
pub const READS_PARTIAL_SUM: &str = "reads a sum before it is whole";
pub const NOT_A_PARAMETER: &str = "is not a parameter of the kernel, as it was passed";
pub const LATE_ADDRESS: &str =
    "may share memory with another array, which cannot be tested before the loop";
pub const NEIGHBOUR_WRITES: &str = "may be an element that a neighbour writes";

pub fn sharing(sharing: Sharing, array: Option<&str>) -> String {
    let array = array.map_or("an array".into(), |name| format!("`{name}`"));
    match sharing {
        Sharing::StridedWalk => {
            format!("work-items each walk the same elements of {array}, with a stride")
        }
        Sharing::Walk => format!("work-items each walk the same elements of {array}"),
        Sharing::WideStencil => {
            format!("neighbouring work-items read overlapping parts of {array}")
        }
        Sharing::Transposition => {
            format!("a tile would let neighbouring work-items use {array} side by side")
        }
        Sharing::Exchange => {
            "the work-items exchange data through it, which a CPU's cache does not need".into()
        }
        Sharing::SmallStencil => {
            format!("the cache serves the few elements of {array} that neighbours share")
        }
        Sharing::None => "work-items share no data that a tile could hold".into(),
    }
}
