//! The `#[test]` of the system tests.
//!
//! Rust's own runner cannot count a test as ignored once it has begun, and only a test that has
//! begun knows what its host lacks. This attribute hands a function to a runner that can.

use proc_macro::{TokenStream, TokenTree};

/// Registers the function as a `crate::Test`.
#[proc_macro_attribute]
pub fn test(_arguments: TokenStream, mut function: TokenStream) -> TokenStream {
    let is_fn = |token: &TokenTree| matches!(token, TokenTree::Ident(it) if it.to_string() == "fn");
    let name = function.clone().into_iter().skip_while(|token| !is_fn(token)).nth(1);
    let name = name.expect("#[test] belongs on a function");
    let entry = format!(
        r#"inventory::submit!(crate::Test {{ path: concat!(module_path!(), "::{name}"), run: {name} }});"#
    );
    function.extend(entry.parse::<TokenStream>().expect("a function's name is valid in an entry"));
    function
}
