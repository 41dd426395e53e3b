//! The algorithms of `std`, by what they do to each element of their range.

use super::lists;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// Sets each element to the third argument.
    Fill,
    /// Passes each element, through the function if there is one, to the output.
    Map,
    /// Folds the elements, with a second range's if there is one, into the value given.
    Fold,
    /// Calls the function on each element.
    Visit,
    /// Tests elements against a value or with a function, and gives a position in the range.
    Find,
    /// As `Find`, and gives a number or a truth.
    Count,
    /// Compares elements with each other, and gives a position.
    Pick,
    /// Compares elements with each other and moves them about.
    Reorder,
}

const ALGORITHMS: &[(Shape, &str)] = &[
    (Shape::Fill, "fill iota"),
    (Shape::Map, "copy transform"),
    (Shape::Fold, "accumulate inner_product"),
    (Shape::Visit, "for_each"),
    (Shape::Find, "find find_if lower_bound upper_bound"),
    (Shape::Count, "count count_if any_of all_of none_of binary_search"),
    (Shape::Pick, "min_element max_element"),
    (Shape::Reorder, "sort stable_sort partial_sort nth_element reverse"),
];

pub fn find(name: &str) -> Option<Shape> {
    ALGORITHMS.iter().find(|(_, names)| lists(names, name)).map(|(shape, _)| *shape)
}

impl Shape {
    pub fn summary(self) -> &'static str {
        match self {
            Self::Fill => "writes each element of its range",
            Self::Map => "reads each element of its range, and writes one of its output for each",
            Self::Visit => "calls the function on each element of its range",
            Self::Reorder => "may read and write any element of its range",
            Self::Fold | Self::Find | Self::Count | Self::Pick => "reads the elements of its range",
        }
    }
}
