//! Expands macros, once for each choice among the meanings of those that are in doubt.
//!
//! The choices are counted off as an odometer does. If `A` can be two things and `B` two, then
//! `A + B` is expanded with (0, 0), (0, 1), (1, 0) and (1, 1). The first is what the compiler saw.

use looplens_ir::Unsettled;

use super::macros::{Definition, Macro, Macros, Way};
use super::words::{PASTE, STRINGIFY, UNKNOWN, Word, is_name, is_number, past_parentheses};

const MAX_EXPANSIONS: usize = 64;
/// For all the expansions of one text together.
const MAX_STEPS: usize = 20_000;
const MAX_DEPTH: usize = 48;

#[derive(Clone)]
pub struct Piece {
    pub word: Word,
    /// It is a literal whose value is in doubt, and comes from this macro.
    pub number: Option<(Word, Unsettled)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    Code,
    Condition,
}

#[derive(Default)]
pub struct Expansions {
    pub all: Vec<Vec<Piece>>,
    /// That of the first macro in doubt which they came to.
    pub cause: Option<Unsettled>,
    /// There were too many, or one was too long.
    pub is_cut_short: bool,
}

struct Expander<'m, 'e> {
    macros: &'m mut Macros<'e>,
    context: Context,
    /// Each macro in doubt, with the index of the way that is chosen and the number of its ways.
    choices: Vec<(Word, usize, usize)>,
    /// The macros that are being expanded, and so are not expanded again.
    active: Vec<Word>,
    steps: usize,
    found: Expansions,
}

pub fn expand(macros: &mut Macros, words: &[Word], context: Context) -> Expansions {
    let pieces = Vec::from_iter(words.iter().map(|word| Piece::plain(word.clone())));
    let (choices, active, found) = Default::default();
    let mut expander = Expander { macros, context, choices, active, steps: 0, found };
    loop {
        let expansion = expander.expand(&pieces, 0);
        expander.found.all.push(expansion);
        while expander.choices.pop_if(|(_, chosen, count)| *chosen + 1 == *count).is_some() {}
        let Some((_, chosen, _)) = expander.choices.last_mut() else { return expander.found };
        *chosen += 1;
        if expander.found.all.len() == MAX_EXPANSIONS || expander.found.is_cut_short {
            return Expansions { is_cut_short: true, ..expander.found };
        }
    }
}

impl Piece {
    fn plain(word: impl Into<Word>) -> Self {
        Self { word: word.into(), number: None }
    }
}

pub fn words_of(pieces: &[Piece]) -> Vec<Word> {
    pieces.iter().map(|piece| piece.word.clone()).collect()
}

impl Expander<'_, '_> {
    fn expand(&mut self, pieces: &[Piece], depth: usize) -> Vec<Piece> {
        let (mut done, mut rest) = (Vec::new(), pieces);
        while let [piece, after @ ..] = rest {
            self.steps += 1;
            if self.steps > MAX_STEPS || depth > MAX_DEPTH {
                self.found.is_cut_short = true;
                break;
            }
            rest = after;
            if self.context == Context::Condition && &*piece.word == "defined" {
                done.push(self.defined(&mut rest));
                continue;
            }
            let mut result = self.replace(piece, &mut rest, depth);
            // `#define F G` makes `F(x)` a call of `G`.
            while let Some(last) = result.pop_if(|last| last.word != piece.word && opens(rest)) {
                let count = rest.len();
                result.extend(self.replace(&last, &mut rest, depth));
                if rest.len() == count {
                    break;
                }
            }
            done.extend(result);
        }
        done
    }

    /// `defined X` or `defined(X)`
    fn defined(&mut self, rest: &mut &[Piece]) -> Piece {
        let (operand, after) = rest.split_at(if opens(rest) { 3 } else { 1 }.min(rest.len()));
        *rest = after;
        let Some(name) = operand.iter().find(|it| is_name(&it.word)) else {
            return Piece::plain("");
        };
        let meaning = self.macros.tested(&name.word);
        Piece::plain(if self.choose(&name.word, &meaning) == Way::Undefined { "0" } else { "1" })
    }

    /// What one word becomes. A call takes its arguments from `rest`.
    fn replace(&mut self, piece: &Piece, rest: &mut &[Piece], depth: usize) -> Vec<Piece> {
        let name = &piece.word;
        let meaning = match self.context {
            _ if !is_name(name) || self.active.contains(name) => None,
            Context::Code => self.macros.get(name),
            Context::Condition => Some(self.macros.tested(name)),
        };
        let Some(meaning) = meaning else { return vec![piece.clone()] };
        if let (Context::Code, Way::Defined(seen), true) =
            (self.context, &meaning.ways[0], self.macros.is_constant(name, &meaning))
        {
            let number = |word: &str| {
                meaning.cause.clone().filter(|_| is_number(word)).map(|it| (name.clone(), it))
            };
            return seen
                .body
                .iter()
                .map(|word| Piece { word: word.clone(), number: number(word) })
                .collect();
        }
        let definition = match self.choose(name, &meaning) {
            Way::Undefined => return vec![piece.clone()],
            Way::Unknown => return vec![Piece::plain(UNKNOWN)],
            Way::Defined(definition) => definition,
        };
        let mut arguments = Vec::new();
        if definition.parameters.is_some() {
            let Some(past) = past_parentheses(rest.iter().map(|it| &*it.word)) else {
                return vec![piece.clone()];
            };
            (arguments, *rest) = (split_arguments(&rest[1..past - 1], &definition), &rest[past..]);
        }
        let body = self.substitute(&definition, &arguments, depth);
        self.active.push(name.clone());
        let result = self.expand(&body, depth + 1);
        self.active.pop();
        result
    }

    fn choose(&mut self, name: &Word, meaning: &Macro) -> Way {
        let is_decoration =
            self.context == Context::Code && meaning.cause.is_some() && meaning.is_decoration();
        let ways = meaning.ways.iter().map(|way| match way {
            Way::Defined(_) => way.clone(),
            _ if is_decoration => {
                Way::Defined(Definition { parameters: None, body: Vec::new() }.into())
            }
            _ => way.clone(),
        });
        let mut ways = Vec::from_iter(ways);
        let chosen =
            self.choices.iter().find(|(own, ..)| own == name).map(|(_, chosen, _)| *chosen);
        if chosen.is_none() && ways.len() > 1 {
            self.choices.push((name.clone(), 0, ways.len()));
            self.found.cause = self.found.cause.take().or(meaning.cause.clone());
        }
        ways.swap_remove(chosen.unwrap_or(0))
    }

    fn substitute(
        &mut self,
        definition: &Definition,
        arguments: &[(Word, &[Piece])],
        depth: usize,
    ) -> Vec<Piece> {
        let (mut done, body) = (Vec::<Piece>::new(), &definition.body);
        let mut was_empty = false;
        for (index, word) in
            body.iter().enumerate().filter(|it| !matches!(&**it.1, PASTE | STRINGIFY))
        {
            let before = index.checked_sub(1).map_or("", |before| &body[before]);
            let is_pasted = before == PASTE || body.get(index + 1).is_some_and(|it| &**it == PASTE);
            let mut pieces = match arguments.iter().find(|(parameter, _)| parameter == word) {
                Some(_) if before == STRINGIFY => vec![Piece::plain("\"\"")],
                Some((_, argument)) if is_pasted => argument.to_vec(),
                Some((_, argument)) => self.expand(argument, depth + 1),
                None => vec![Piece::plain(word.clone())],
            };
            // A number that is pasted makes another name for each of its values.
            if let Some((_, cause)) =
                pieces.iter().filter(|_| is_pasted).find_map(|it| it.number.clone())
            {
                (self.found.cause, self.found.is_cut_short) = (Some(cause), true);
            }
            let is_empty = pieces.is_empty();
            match done.pop_if(|_| before == PASTE && !was_empty) {
                // GNU's `, ## __VA_ARGS__`
                Some(left) if &*left.word == "," => done.extend((!is_empty).then_some(left)),
                Some(left) if is_empty => done.push(left),
                Some(left) => pieces[0] = Piece::plain(format!("{}{}", left.word, pieces[0].word)),
                None => {}
            }
            was_empty = is_empty && (before != PASTE || was_empty);
            self.steps += pieces.len();
            done.extend(pieces);
        }
        done
    }
}

fn opens(pieces: &[Piece]) -> bool {
    pieces.first().is_some_and(|it| &*it.word == "(")
}

/// Each parameter with its argument. The last takes all that remain.
fn split_arguments<'p>(mut list: &'p [Piece], definition: &Definition) -> Vec<(Word, &'p [Piece])> {
    let parameters = definition.parameters.as_deref().unwrap_or_default();
    let mut arguments = Vec::new();
    for (index, parameter) in parameters.iter().enumerate() {
        let is_named_rest = parameters.get(index + 1).is_some_and(|it| &**it == "...")
            && parameter.len() > 1
            && !definition.body.iter().any(|it| &**it == "__VA_ARGS__");
        if &**parameter == "..." || is_named_rest {
            arguments
                .push((if is_named_rest { parameter.clone() } else { "__VA_ARGS__".into() }, list));
            break;
        }
        let mut depth = 0;
        let comma = list.iter().position(|it| {
            depth += i32::from(&*it.word == "(") - i32::from(&*it.word == ")");
            depth == 0 && &*it.word == ","
        });
        arguments.push((parameter.clone(), &list[..comma.unwrap_or(list.len())]));
        list = comma.map_or(&[], |comma| &list[comma + 1..]);
    }
    arguments
}
