//! Counts of operations by class of instruction.

use std::ops::{Add, Mul};

/// Defines the classes once, for the type and its arithmetic.
macro_rules! classes {
    ($($(#[$doc:meta])* $class:ident,)*) => {
        /// Counts of scalar operations. What stands under an `if` counts a half.
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct Operations {
            $($(#[$doc])* pub $class: f64,)*
        }

        impl Add for Operations {
            type Output = Self;

            fn add(self, other: Self) -> Self {
                Self { $($class: self.$class + other.$class,)* }
            }
        }

        impl Mul<f64> for Operations {
            type Output = Self;

            fn mul(self, times: f64) -> Self {
                Self { $($class: self.$class * times,)* }
            }
        }
    };
}

classes! {
    /// Also conversions and other cheap operations. Subscripts that advance evenly are free.
    integer,
    integer_multiply,
    /// By a variable.
    integer_divide,
    float_add,
    float_multiply,
    float_divide,
    square_root,
    /// `sin`, `exp`, `pow`, or a random draw.
    maths_call,
    branch,
    /// The branches that turn on data, and may go either way each time.
    data_branch,
    /// A cell that is read twice counts once, and one that the loop never leaves not at all.
    load,
    store,
    input_output,
}

impl Operations {
    /// Floating-point operations as they are counted on paper: a root or a maths call is one.
    pub fn flops(&self) -> f64 {
        self.float_add
            + self.float_multiply
            + self.float_divide
            + self.square_root
            + self.maths_call
    }
}
