use looplens_source::{Language, SourceFile, Span};

use super::ParsedText;

/// `expected` has the parsed tokens, each with the saved text that it stands for if that is
/// another. `!` marks a token that may not mean what it says.
#[track_caller]
fn check(saved: &str, expanded: Option<&str>, expected: &str) {
    let source = SourceFile::new("test.cpp", saved);
    let expanded = expanded.map(|it| format!("# 1 \"test.cpp\"\n{it}").into_bytes());
    let (text, _) = ParsedText::parse(&source, Language::Cpp, expanded.as_deref()).unwrap();
    let tokens = text.tokens(Span::new(0, text.bytes.len())).map(|(span, token)| {
        let (token, saved) = (String::from_utf8_lossy(token), source.text(text.site(span).span));
        let doubt = if text.has_doubt(span) { "!" } else { "" };
        if token == saved { format!("{token}{doubt}") } else { format!("{token}‹{saved}›") }
    });
    assert_eq!(Vec::from_iter(tokens).join(" "), expected);
}

#[test]
fn expanded_tokens_stand_for_the_call_of_their_macro() {
    let expected = "x = a‹AT(i)› [‹AT(i)› i‹AT(i)› ]‹AT(i)› + 8‹N› ;";
    check("x = AT(i) + N;", Some("x = a[i] + 8;"), expected);
}

#[test]
fn system_headers_are_dropped() {
    let expanded =
        "# 1 \"/usr/include/math.h\" 1 3\ndouble sqrt(double);\n# 2 \"test.cpp\" 2\nint n;";
    check("#include <math.h>\nint n;", Some(expanded), "int n ;");
}

#[test]
fn without_a_preprocessor_only_plain_macros_are_trusted() {
    let saved = "#define N 8\n#define F(x) x\nint a[N] = F;\n#ifdef X\nint b;\n#endif\n";
    check(saved, None, "int a [ 8‹N› ] = F! ; int! b! ;!");
}

#[test]
fn a_variable_that_the_grammar_takes_for_a_function_is_respelled() {
    check("int n; T v(n); T f(U);", None, "int n ; T v {‹(› n }‹)› ; T f ( U ) ;");
}
