//! Puts the findings of `depend` into words.
