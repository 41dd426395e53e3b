//! Gives each iteration a random stream of its own, which depends on the counter and on one draw
//! from the old generator, and so not on the number of threads.

use looplens_depend::RandomStream;
use looplens_ir::ValueType;
use looplens_source::c_text::occurrences;
use looplens_source::{Edit, Span};

use crate::c_family::c_loop::CLoop;
use crate::c_family::draft::Draft;
use crate::fix::{Refusal, refuse};
use crate::text::push_new;

/// In these pieces `U64` stands for the 64-bit type. The generator is SplitMix64.
const STREAM: &str = "\
/* A random stream for each iteration of a parallel loop (SplitMix64). */
static inline U64 rng_stream_next(U64 *state) {
    U64 z = *state += 0x9E3779B97F4A7C15ULL;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL;
    return z ^ (z >> 31);
}

static inline U64 rng_stream_start(U64 seed, U64 iteration) {
    U64 state = rng_stream_next(&seed) + iteration;
    return rng_stream_next(&state);
}";

const ENGINE: &str = "\
// Draws from such a stream, over the range of the engine that it stands in for.
template <class Engine>
struct RngStream {
    using result_type = typename Engine::result_type;
    static constexpr result_type min() { return Engine::min(); }
    static constexpr result_type max() { return Engine::max(); }
    result_type operator()() {
        const U64 bits = rng_stream_next(&state), count = U64(max() - min()) + 1;
        return result_type(min() + (count ? bits % count : bits));
    }
    U64 state;
};

template <class Engine>
RngStream<Engine> rng_stream_like(const Engine &, U64 state) {
    return {state};
}";

/// The C library's functions: the name, the result's type, and the result made of `BITS`.
const FUNCTIONS: [(&str, &str, &str); 5] = [
    ("rand", "int", "(int)(BITS & RAND_MAX)"),
    ("random", "long", "(long)(BITS >> 33)"),
    ("lrand48", "long", "(long)(BITS >> 33)"),
    ("mrand48", "long", "(int)(BITS >> 32)"),
    ("drand48", "double", "(double)(BITS >> 11) / 9007199254740992.0"),
];

struct Streams<'a> {
    c_loop: &'a CLoop<'a>,
    counter: &'a str,
    state_type: String,
    /// The variable that stands in for each generator. The process's own has the empty name.
    stand_ins: Vec<(&'a str, String)>,
}

pub fn add_streams(c_loop: &CLoop, draft: &mut Draft) -> Result<(), Refusal> {
    if c_loop.plan.random_streams.is_empty() {
        return Ok(());
    }
    let counter = c_loop.counting().and(c_loop.counter()).map(|id| c_loop.unit.variable(id));
    let Some(counter) = counter.filter(|counter| matches!(counter.ty, ValueType::Int(_))) else {
        return refuse("a random stream for each iteration needs an integer counter");
    };
    let state_type = draft.integer_type(c_loop, "uint64_t");
    let mut streams = Streams { c_loop, counter: &counter.name, state_type, stand_ins: Vec::new() };
    streams.define(draft, STREAM);
    for stream in &c_loop.plan.random_streams {
        match &stream.generator {
            None => streams.replace_function(draft, stream)?,
            Some(generator) => streams.replace_object(draft, stream, &generator.name)?,
        }
    }
    Ok(())
}

impl<'a> Streams<'a> {
    fn replace_function(
        &mut self,
        draft: &mut Draft,
        stream: &RandomStream,
    ) -> Result<(), Refusal> {
        let called = stream.function.trim_end_matches("()").trim_start_matches("std::");
        let Some((name, ty, result)) = FUNCTIONS.iter().find(|(name, ..)| *name == called) else {
            return refuse(format!("looplens has no stream to stand in for {}", stream.function));
        };
        let result = result.replace("BITS", "rng_stream_next(state)");
        self.define(
            draft,
            &format!(
                "static inline {ty} rng_stream_{name}(U64 *state) {{\n    return {result};\n}}"
            ),
        );
        draft.headers.insert("stdlib.h");
        let draw = if *name == "drand48" { "lrand48" } else { name };
        let state = self.stand_in(draft, "", "stream", |this, draft, state| {
            let start = this.start(draft, "", draw);
            draft.body_start.push(format!("{} {state} = {start};", this.state_type));
        });
        for site in &stream.sites {
            let call = self.c_loop.editable(site)?;
            push_new(&mut draft.edits, Edit::replace(call, format!("rng_stream_{name}(&{state})")));
        }
        Ok(())
    }

    /// In `normal(engine)` both have state: the distribution is copied, and the engine replaced.
    fn replace_object(
        &mut self,
        draft: &mut Draft,
        stream: &RandomStream,
        object: &'a str,
    ) -> Result<(), Refusal> {
        for site in &stream.sites {
            let text = self.c_loop.text(site)?;
            let mut uses = occurrences(text.as_bytes(), object);
            let (Some(used), None) = (uses.next(), uses.next()) else {
                return refuse(format!(
                    "the draw on line {} does not name {object} once",
                    site.line
                ));
            };
            let arguments = text[used.end..].trim_start().strip_prefix('(');
            let name = if arguments.is_some_and(|it| !it.trim_start().starts_with(')')) {
                self.stand_in(draft, object, "copy", |_, draft, copy| {
                    draft.body_start.push(format!("auto {copy} = {object};"));
                    draft.body_start.push(format!("{copy}.reset();"));
                })
            } else {
                self.stand_in(draft, object, "stream", |this, draft, stream| {
                    this.define(draft, ENGINE);
                    let start = this.start(draft, object, object);
                    draft
                        .body_start
                        .push(format!("auto {stream} = rng_stream_like({object}, {start});"));
                })
            };
            let span = Span::new(site.span.start + used.start, site.span.start + used.end);
            push_new(&mut draft.edits, Edit::replace(span, name));
        }
        Ok(())
    }

    /// The variable that stands in for a generator, which `declare` declares on its first use.
    fn stand_in(
        &mut self,
        draft: &mut Draft,
        generator: &'a str,
        suffix: &str,
        declare: impl FnOnce(&Self, &mut Draft, &str),
    ) -> String {
        if let Some((_, name)) = self.stand_ins.iter().find(|(known, _)| *known == generator) {
            return name.clone();
        }
        let name = draft.fresh_name(self.c_loop, generator, suffix);
        declare(self, draft, &name);
        self.stand_ins.push((generator, name.clone()));
        name
    }

    /// Draws a seed before the loop, and gives the first state of an iteration's stream.
    fn start(&self, draft: &mut Draft, generator: &str, draw: &str) -> String {
        let seed = draft.fresh_name(self.c_loop, generator, "seed");
        draft.prologue.push(format!("const {} {seed} = {draw}();", self.state_type));
        format!("rng_stream_start({seed}, {})", self.counter)
    }

    fn define(&self, draft: &mut Draft, code: &str) {
        push_new(&mut draft.definitions, code.replace("U64", &self.state_type));
    }
}
