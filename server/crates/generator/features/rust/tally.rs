//! Macros of a crate whose source looplens cannot see. Each makes code print its value.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

fn printing(value: TokenStream) -> TokenStream {
    format!("{{ let value = {value}; print!(\" {{value}}\"); value }}").parse().unwrap()
}

/// On a function of `x`.
#[proc_macro_attribute]
pub fn instrument(_: TokenStream, function: TokenStream) -> TokenStream {
    let mut tokens = Vec::from_iter(function);
    let body = tokens.pop().unwrap();
    let body = format!("print!(\" {{x}}\"); {body}").parse().unwrap();
    tokens.push(TokenTree::Group(Group::new(Delimiter::Brace, body)));
    tokens.into_iter().collect()
}

#[proc_macro]
pub fn line(value: TokenStream) -> TokenStream {
    printing(value)
}

#[proc_macro]
pub fn debug_assert(value: TokenStream) -> TokenStream {
    printing(value)
}

/// On `struct NAME(i64);`, without `pub`.
#[proc_macro_derive(Clone)]
pub fn clone(item: TokenStream) -> TokenStream {
    let name = item.into_iter().nth(1).unwrap();
    let value = printing("self.0".parse().unwrap());
    format!("impl Clone for {name} {{ fn clone(&self) -> Self {{ Self({value}) }} }}").parse().unwrap()
}

/// On the same. It adds a destructor.
#[proc_macro_derive(Traced)]
pub fn traced(item: TokenStream) -> TokenStream {
    let name = item.into_iter().nth(1).unwrap();
    let value = printing("self.0".parse().unwrap());
    format!("impl Drop for {name} {{ fn drop(&mut self) {{ {value}; }} }}").parse().unwrap()
}
