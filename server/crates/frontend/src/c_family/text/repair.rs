//! Parses the text, and corrects what the grammars misread for want of knowing which names are
//! types.
//!
//! `(n) - 1` is read as a cast and `vector<int> v(n);` as a function. Each is respelled in place.

use looplens_source::{Language, Span};
use rustc_hash::FxHashSet;
use tree_sitter::{InputEdit, Parser, Point, Tree};

use super::{COMPUTED_TYPE, ParsedText, braces, comparisons, lexer};
use crate::c_family::syntax::CNode;
use crate::c_family::syntax::NodeKind::*;

/// One misread comparison can hide another.
const MAX_ROUNDS: usize = 4;
/// Each costs a new parse.
const MAX_HIDDEN_PAIRS: usize = 16;

/// Each makes a type of what follows it in parentheses.
const COMPUTING_KEYWORDS: &str =
    "typeof __typeof __typeof__ typeof_unqual __typeof_unqual__ _Atomic _BitInt";

/// A byte's offset, its new value, and its line and column.
type Respelling = (usize, u8, Point);

pub(super) fn parse(text: &mut ParsedText, language: Language) -> Tree {
    let mut parser = Parser::new();
    let grammar =
        if language == Language::C { tree_sitter_c::LANGUAGE } else { tree_sitter_cpp::LANGUAGE };
    parser.set_language(&grammar.into()).expect("the grammar is linked in");
    let mut tree = parser.parse(&text.bytes, None).expect("nothing cancels the parser");
    let mut flipped = Vec::new();
    for _ in 0..if language == Language::Cpp { MAX_ROUNDS } else { 0 } {
        let found = comparisons::misread(CNode::root(&tree, &text.bytes), &text.bytes);
        let comparisons = found.iter().map(|it| (it.start_byte(), b'>', it.start_position()));
        let found = Vec::from_iter(comparisons.chain(zeroed_calls(&tree, &text.bytes)));
        if found.is_empty() {
            break;
        }
        flipped.extend(found.iter().map(|(offset, ..)| (*offset, text.bytes[*offset])));
        tree = respell(&mut parser, tree, text, &found);
    }
    for _ in 0..MAX_HIDDEN_PAIRS {
        let root = CNode::root(&tree, &text.bytes);
        let parted = root.has_error().then(|| braces::first_parted(text, root));
        let Some(pair) = parted.flatten() else { break };
        let found = pair.map(|it| (it.start_byte(), b'@', it.start_position()));
        flipped.extend(found.iter().map(|(offset, ..)| (*offset, text.bytes[*offset])));
        tree = respell(&mut parser, tree, text, &found);
    }
    let respellings = misreadings(CNode::root(&tree, &text.bytes), language);
    text.parenthesised.extend(respellings.iter().filter(|it| it.1 == b'{').map(|it| it.0));
    if !respellings.is_empty() {
        tree = respell(&mut parser, tree, text, &respellings);
    }
    // A `>` binds as a `<` does, and a `1` as a `0`, so the tree is right for either.
    // A hidden brace lies in a syntax error.
    flipped.into_iter().rev().for_each(|(offset, byte)| text.bytes[offset] = byte);
    tree
}

/// The statement `cell(i) = 0;` is read as a pure virtual function.
fn zeroed_calls(tree: &Tree, bytes: &[u8]) -> Vec<Respelling> {
    let zeros = (0..bytes.len()).filter(|at| bytes[*at] == b'0').filter(|at| {
        let before = bytes[..*at].trim_ascii_end().strip_suffix(b"=");
        before.is_some_and(|before| before.trim_ascii_end().ends_with(b")"))
    });
    let misread = zeros.filter_map(|at| {
        let zero = CNode::root(tree, bytes).leaf_at(at)?;
        let mut around = std::iter::once(zero).chain(zero.ancestors());
        around.by_ref().take(2).find(|it| it.is(PureVirtualClause))?;
        let home =
            around.find(|it| matches!(it.kind(), CompoundStatement | FieldDeclarationList))?;
        let point = zero.start_position();
        let point = Point { column: point.column + at - zero.start_byte(), ..point };
        (home.is(CompoundStatement)).then_some((at, b'1', point))
    });
    misread.collect()
}

fn respell(parser: &mut Parser, mut tree: Tree, text: &mut ParsedText, all: &[Respelling]) -> Tree {
    for &(offset, byte, point) in all {
        text.bytes[offset] = byte;
        let end = Point { column: point.column + 1, ..point };
        tree.edit(&InputEdit {
            start_byte: offset,
            old_end_byte: offset + 1,
            new_end_byte: offset + 1,
            start_position: point,
            old_end_position: end,
            new_end_position: end,
        });
    }
    parser.parse(&text.bytes, Some(&tree)).expect("nothing cancels the parser")
}

/// Gives each keyword and operator one spelling, and blanks the keywords that mean nothing here.
pub(super) fn respell_keywords(text: &mut ParsedText, language: Language) {
    for origin in &text.origins {
        let word = &mut text.bytes[origin.token.span.range()];
        let spelling: &[u8] = match &*word {
            b"_Thread_local" => b"thread_local",
            b"__const" | b"__const__" => b"const",
            b"__volatile" | b"__volatile__" => b"volatile",
            b"__signed" | b"__signed__" => b"signed",
            b"__extension__" | b"__inline" | b"__inline__" | b"register" => b"",
            // The grammars take `__real__ z = 1;` for a declaration.
            b"__real__" | b"__imag__" | b"__real" | b"__imag" => {
                text.doubts.push(origin.token.span);
                continue;
            }
            _ if language != Language::Cpp => continue,
            b"and" => b"&&",
            b"or" => b"||",
            b"not" => b"!",
            b"not_eq" => b"!=",
            b"bitand" => b"&",
            b"bitor" => b"|",
            b"xor" => b"^",
            b"compl" => b"~",
            b"and_eq" => b"&=",
            b"or_eq" => b"|=",
            b"xor_eq" => b"^=",
            _ => continue,
        };
        word.fill(b' ');
        word[..spelling.len()].copy_from_slice(spelling);
    }
}

/// The grammar has no `new T*[n]`.
pub(super) fn blank_stars(text: &mut ParsedText) {
    let tokens = Vec::from_iter(text.origins.iter().map(|origin| origin.token.span));
    for (index, keyword) in tokens.iter().enumerate() {
        let is = |span: &Span, words: &[&[u8]]| words.contains(&&text.bytes[span.range()]);
        if !is(keyword, &[b"new"]) {
            continue;
        }
        let rest = &tokens[index + 1..];
        let end = rest.iter().position(|it| is(it, &[b"[", b";", b"{", b"new"]));
        let Some(end) = end.filter(|end| is(&rest[*end], &[b"["])) else { continue };
        let stars = Vec::from_iter(rest[..end].iter().rev().take_while(|it| is(it, &[b"*"])));
        if !stars.is_empty() {
            text.stars.insert(keyword.start, stars.len());
            stars.into_iter().for_each(|star| text.bytes[star.start] = b' ');
        }
    }
}

/// The grammar has no `double _Complex` and no `1.0i`. The type becomes one name, as a library's
/// is.
pub(super) fn join_complex_types(text: &mut ParsedText) {
    let tokens = Vec::from_iter(text.origins.iter().map(|origin| origin.token.span));
    let is_part = |word: &[u8]| matches!(word, b"_Complex" | b"float" | b"double" | b"long");
    for (index, span) in tokens.iter().enumerate() {
        let word = |span: &Span| &text.bytes[span.range()];
        if let [b'0'..=b'9', ..] = word(span)
            && let Some(at) = word(span).iter().position(|letter| *letter == b'i')
        {
            // As a whole number it would be taken at its value.
            if !text.bytes[..span.start].ends_with(b".") {
                text.doubts.push(*span);
            }
            text.bytes[span.start + at] = b'0';
        } else if word(span) == b"_Complex" {
            let first = tokens[..index].iter().rev().take_while(|it| is_part(word(it))).last();
            let last = tokens[index..].iter().take_while(|it| is_part(word(it))).last();
            let whole = first.unwrap_or(span).start..last.unwrap_or(span).end;
            let gaps = text.bytes[whole].iter_mut().filter(|byte| byte.is_ascii_whitespace());
            gaps.for_each(|byte| *byte = b'_');
        }
    }
}

/// `typeof(*p) *q = p;` would be read as a product. It becomes a name, of a type that is not known.
/// Gives the offset and the text of each one that may run code.
pub(super) fn blank_computed_types(text: &mut ParsedText) -> Vec<(usize, Vec<u8>)> {
    let mut running = Vec::new();
    let tokens = Vec::from_iter(text.origins.iter().map(|origin| origin.token));
    for (index, keyword) in tokens.iter().enumerate() {
        let is_computed = COMPUTING_KEYWORDS
            .split(' ')
            .any(|it| *it.as_bytes() == text.bytes[keyword.span.range()]);
        let past = is_computed.then(|| lexer::past_parentheses(&text.bytes, &tokens, index + 1));
        if let Some(past) = past.flatten() {
            let whole = &mut text.bytes[keyword.span.start..tokens[past - 1].span.end];
            if may_run_code(whole) {
                running.push((keyword.span.start, whole.to_vec()));
            }
            whole.fill(b' ');
            whole[..COMPUTED_TYPE.len()].copy_from_slice(COMPUTED_TYPE.as_bytes());
        }
    }
    running
}

/// An operand of `typeof` is evaluated if its type has a variable length. No function returns
/// such a type, so a call counts only within brackets or after a cast to one.
fn may_run_code(operand: &[u8]) -> bool {
    let has = |mark: &[u8]| operand.windows(mark.len()).any(|it| it == mark);
    let assigns = |run: &[u8]| match run {
        [_, b'=' | b'!', b'=', _] | [.., b'='] => false,
        [first, second @ (b'<' | b'>'), b'=', _] => first == second,
        _ => run[2] == b'=',
    };
    let marks = Vec::from_iter(operand.iter().copied().filter(|it| !it.is_ascii_whitespace()));
    let mut depth = 0;
    let calls = marks.windows(2).any(|pair| {
        depth += i32::from(pair[0] == b'[') - i32::from(pair[0] == b']');
        depth > 0
            && pair[1] == b'('
            && (pair[0].is_ascii_alphanumeric() || b"_)]".contains(&pair[0]))
    });
    let casts = marks.windows(3).any(|it| it == b"*)[");
    has(b"++") || has(b"--") || marks.windows(4).any(assigns) || calls || casts
}

/// Casts to a value become plain operands, and functions that take a value become variables.
fn misreadings(root: CNode, language: Language) -> Vec<Respelling> {
    let (values, suspects) = values_and_suspects(root, language);
    let is_value = |ty: Option<CNode>| {
        let mut names = std::iter::successors(ty, |it| it.field("name"));
        let last = names.find(|name| !name.is(QualifiedIdentifier));
        last.is_some_and(|name| name.is(TypeIdentifier) && values.contains(name.bytes()))
    };
    let is_argument = |parameter: &CNode| {
        let ty = parameter.field("type");
        is_value(ty) || ty.is_some_and(|ty| ty.bytes().ends_with(b"::move")) || is_call(*parameter)
    };
    let mut respellings = Vec::new();
    for node in suspects {
        let (brackets, [left, right]) =
            match (node.kind(), node.field("type"), node.field("parameters")) {
                (CastExpression, Some(ty), _)
                    if ty.field("declarator").is_none() && is_value(ty.field("type")) =>
                {
                    (node.child(0).zip(node.child(2)), *b"  ")
                }
                (FunctionDeclarator, _, Some(list)) if list.parts().iter().any(is_argument) => {
                    (list.child(0).zip(list.all_parts().pop().map(|last| *last)), *b"{}")
                }
                _ => continue,
            };
        let is_written = |it: &tree_sitter::Node, token| it.kind() == token && !it.is_missing();
        if let Some((open, close)) =
            brackets.filter(|(a, b)| is_written(a, "(") && is_written(b, ")"))
        {
            respellings.push((open.start_byte(), left, open.start_position()));
            respellings.push((close.start_byte(), right, close.start_position()));
        }
    }
    respellings
}

/// The `sqrt(x)` of `double y(sqrt(x));`. No block declares a function with such a parameter.
fn is_call(parameter: CNode) -> bool {
    let is_list = |it: CNode| {
        it.is(ParenthesizedDeclarator)
            || it.is(FunctionDeclarator) && it.field("declarator").is_none()
    };
    parameter.field("type").is_some_and(CNode::is_name)
        && parameter.field("declarator").is_some_and(is_list)
        && parameter.ancestors().nth(3).is_some_and(|it| it.is(CompoundStatement))
}

/// The names that the file gives to values and never to types, and the nodes that may mistake one.
fn values_and_suspects<'t>(
    root: CNode<'t>,
    language: Language,
) -> (FxHashSet<&'t [u8]>, Vec<CNode<'t>>) {
    let (mut values, mut types, mut suspects) = (Vec::new(), Vec::new(), Vec::new());
    let is_cpp = language == Language::Cpp;
    for node in root.descendants() {
        let declared = || node.fields("declarator").into_iter().filter_map(CNode::declared_name);
        match node.kind() {
            Declaration => {
                values.extend(declared());
                suspects.extend(node.fields("declarator").into_iter().filter(|_| is_cpp));
            }
            FieldDeclaration
            | ParameterDeclaration
            | OptionalParameterDeclaration
            | ForRangeLoop => values.extend(declared()),
            StructuredBindingDeclarator => values.extend(node.parts()),
            LambdaCaptureInitializer => values.extend(node.field("left")),
            Enumerator | FunctionDefinition => {
                values.extend(node.field("name").or_else(|| node.declared_name()))
            }
            TypeDefinition => types.extend(declared()),
            AliasDeclaration => types.extend(node.field("name")),
            StructSpecifier | ClassSpecifier | EnumSpecifier if is_cpp => {
                types.extend(node.field("name"))
            }
            TypeParameterDeclaration | OptionalTypeParameterDeclaration => {
                types.extend(node.descendants().find(|name| name.is(TypeIdentifier)))
            }
            CastExpression => suspects.push(node),
            _ => {}
        }
    }
    let [values, types] =
        [values, types].map(|all| FxHashSet::from_iter(all.into_iter().map(CNode::bytes)));
    (&values - &types, suspects)
}
