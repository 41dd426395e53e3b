//! Finds a fix in the text that it has made, and puts marks there that call the witness runtime.

use looplens_analysis::edits_between;
use looplens_rewrite::FixKind;
use looplens_source::c_text::{Token, tokens};
use looplens_source::{Edit, Span};

use super::facts::rust_call;

/// What a fix has made of one loop.
pub struct Fixed<'a> {
    text: &'a [u8],
    tokens: Vec<(Token, Span)>,
    /// The new lines in the loop's place.
    changes: Vec<Span>,
    /// Where the loop ends now.
    end: usize,
}

impl<'a> Fixed<'a> {
    /// `span` is the loop's, in the text `before`.
    pub fn new(before: &[u8], span: Span, text: &'a [u8]) -> Self {
        let first_line = before[..span.start].iter().rposition(|it| *it == b'\n');
        let start = first_line.map_or(0, |at| at + 1);
        let (mut changes, mut growth) = (Vec::new(), 0);
        let edits = edits_between(before, text);
        let mut end = span.end;
        for Edit { span: old, replacement } in edits.iter().filter(|it| it.span.start < span.end) {
            let new = old.start.wrapping_add_signed(growth);
            if old.end >= start {
                changes.push(Span::new(new, new + replacement.len()));
            }
            growth += replacement.len() as isize - old.range().len() as isize;
            end = span.end.max(old.end).wrapping_add_signed(growth);
        }
        Self { text, tokens: tokens(text).collect(), changes, end }
    }

    /// For a loop whose text stays, and whose pragma the fix makes the build heed.
    pub fn by_its_pragma(span: Span, text: &'a [u8]) -> Self {
        let tokens = Vec::from_iter(tokens(text));
        let pragma = tokens.iter().map(|(_, it)| *it).rfind(|it| it.end <= span.start);
        Self { text, tokens, changes: Vec::from_iter(pragma), end: span.end }
    }

    /// None if it has no place for one.
    pub fn marks(&self, kind: FixKind, is_rust: bool, site: usize) -> Vec<Edit> {
        let mut marks = match kind {
            FixKind::Openmp => self.in_worksharing_loops(site),
            FixKind::Rayon => self.in_parallel_iterators(site),
            FixKind::MpiPersistent => self.at_persistent_requests(site),
            FixKind::Offload => self.before_kernels(site),
            _ if is_rust => Vec::from_iter(self.in_rust_loop(site)),
            _ => Vec::from_iter(self.in_c_loop(site)),
        };
        if !marks.is_empty() {
            let announcement = if is_rust { rust_announcement(site) } else { c_announcement(site) };
            marks.push(Edit::insert(self.text.len(), announcement));
        }
        marks
    }

    fn in_worksharing_loops(&self, site: usize) -> Vec<Edit> {
        let call = format!("looplens_ran_on({site}, looplens_worker())");
        let directives = self.new_directives(&[b"for", b"taskloop", b"loop"]);
        // An ordered loop only merges the threads' results, and runs even if they had no work.
        let merges = Vec::from_iter(self.new_directives(&[b"ordered"]));
        directives
            .filter(|at| !merges.contains(at))
            .filter_map(|at| self.in_body(at + 1, &call))
            .collect()
    }

    /// The runtime cannot be called from a device.
    fn before_kernels(&self, site: usize) -> Vec<Edit> {
        let mark = format!("if (looplens_ran({site}), 0) {{}} else\n");
        let directives = self.new_directives(&[b"teams"]);
        directives.map(|at| Edit::insert(self.tokens[at].1.start, mark.clone())).collect()
    }

    /// Those of OpenMP that have one of these words.
    fn new_directives(&self, wanted: &[&[u8]]) -> impl Iterator<Item = usize> {
        self.new_tokens().filter(|at| {
            let mut words = self.word(*at).split(|it| !it.is_ascii_alphanumeric() && *it != b'_');
            self.tokens[*at].0 == Token::Directive
                && words.any(|it| it == b"omp")
                && words.any(|it| wanted.contains(&it))
        })
    }

    fn in_c_loop(&self, site: usize) -> Option<Edit> {
        self.in_body(self.first(&[b"for", b"while"])?, &format!("looplens_ran({site})"))
    }

    /// Before the body of the loop whose header starts at a token. The loops of a collapsed nest
    /// must have nothing between them.
    fn in_body(&self, mut header: usize, call: &str) -> Option<Edit> {
        let may_collapse = memchr::memmem::find(self.text, b"collapse").is_some();
        loop {
            let end = self.closing(header + 1)?;
            header = end + 1 + usize::from(self.word(end + 1) == b"{");
            if !may_collapse || self.word(header) != b"for" {
                return Some(Edit::insert(
                    self.tokens[end].1.end,
                    format!(" if ({call}, 0) {{}} else "),
                ));
            }
        }
    }

    fn at_persistent_requests(&self, site: usize) -> Vec<Edit> {
        let starts = self.new_tokens().filter(|at| self.word(*at).starts_with(b"MPI_Start"));
        let marked = |at: usize| {
            let name = String::from_utf8_lossy(self.word(at));
            Edit::replace(self.tokens[at].1, format!("(looplens_ran({site}), {name})"))
        };
        starts.map(marked).collect()
    }

    fn in_parallel_iterators(&self, site: usize) -> Vec<Edit> {
        let is_source = |at: &usize| match self.word(*at) {
            b"par_extend" => false,
            name if name.starts_with(b"par_sort") => false,
            name => {
                (name.starts_with(b"par_") || name == b"into_par_iter")
                    && self.word(at.wrapping_sub(1)) == b"."
            }
        };
        let worker = "::rayon::current_thread_index().map_or(-1, |it| it as i32)";
        let call = rust_call("looplens_ran_on", &[&site.to_string(), worker], "()");
        let link = format!(".map(|looplens_item| {{ {call}; looplens_item }})");
        let ends = self.new_tokens().filter(is_source).filter_map(|at| self.closing(at + 1));
        ends.map(|end| Edit::insert(self.tokens[end].1.end, link.clone())).collect()
    }

    /// Before a statement, since a chain has no body.
    fn in_rust_loop(&self, site: usize) -> Option<Edit> {
        let at = self.first(&[b"for", b"while"]).or_else(|| self.first(&[b"let"]))?;
        let is_statement = matches!(self.word(at.wrapping_sub(1)), b";" | b"{" | b"}");
        let offset = match is_statement {
            true => self.tokens[at].1.start,
            false => self.tokens[(at..self.tokens.len()).find(|it| self.word(*it) == b"{")?].1.end,
        };
        Some(Edit::insert(
            offset,
            format!("{}; ", rust_call("looplens_ran", &[&site.to_string()], "()")),
        ))
    }

    fn new_tokens(&self) -> impl Iterator<Item = usize> {
        let is_new =
            |at: &usize| self.changes.iter().any(|it| it.contains(self.tokens[*at].1.start));
        (0..self.tokens.len()).filter(is_new)
    }

    /// The first of these words from the first change on.
    fn first(&self, words: &[&[u8]]) -> Option<usize> {
        let within = (self.new_tokens().next()?..self.tokens.len())
            .take_while(|at| self.tokens[*at].1.start < self.end);
        within.into_iter().find(|at| words.contains(&self.word(*at)))
    }

    /// The parenthesis that closes the one at a token.
    fn closing(&self, open: usize) -> Option<usize> {
        let mut depth = 0;
        (self.word(open) == b"(").then_some(())?;
        (open..self.tokens.len()).find(|at| {
            depth += i32::from(self.word(*at) == b"(") - i32::from(self.word(*at) == b")");
            depth == 0
        })
    }

    fn word(&self, at: usize) -> &[u8] {
        self.tokens.get(at).map_or(&[], |(_, span)| &self.text[span.range()])
    }
}

/// A function that runs before `main` if the file is part of the program.
fn c_announcement(site: usize) -> String {
    format!(
        "\n#ifndef LOOPLENS_SITE_{site}\n#define LOOPLENS_SITE_{site}\n\
         __attribute__((constructor)) static void looplens_site_{site}(void) \
         {{ looplens_linked({site}, LOOPLENS_HAS_OPENMP); }}\n#endif\n"
    )
}

fn rust_announcement(site: usize) -> String {
    let call = rust_call("looplens_linked", &[&site.to_string(), "0"], "()");
    format!(
        "\nconst _: () = {{ extern \"C\" fn announce() {call} \
         #[used] #[unsafe(link_section = \".init_array\")] static START: extern \"C\" fn() = announce; }};\n"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The loop is between `«` and `»`, and the result has `@` for each mark.
    fn marked(kind: FixKind, before: &str, after: &str) -> String {
        let span = Span::new(before.find('«').unwrap(), before.find('»').unwrap() - '«'.len_utf8());
        let before = before.replace(['«', '»'], "");
        let fixed = Fixed::new(before.as_bytes(), span, after.as_bytes());
        let mut marks = fixed.marks(kind, kind == FixKind::Rayon, 0);
        marks.pop();
        marks.iter_mut().for_each(|mark| mark.replacement = b"@".into());
        String::from_utf8(looplens_source::apply_edits(after.as_bytes(), &marks).unwrap()).unwrap()
    }

    #[test]
    fn only_the_parallel_branch_of_this_loop_is_marked() {
        let before = "«for (i) a;»\nfor (j) b;\n";
        let after = "if (ok) {\n#pragma omp parallel for\n for (f(i))@ a;\n} else {\n for (i) a;\n}\n\
            for (j) b;\n";
        assert_eq!(marked(FixKind::Openmp, before, &after.replace('@', "")), after);
        let after = "#pragma omp parallel for\nfor (i)@ a;\n#pragma omp parallel for\nfor (j) b;\n";
        assert_eq!(marked(FixKind::Openmp, before, &after.replace('@', "")), after);
    }

    #[test]
    fn a_collapsed_nest_is_marked_in_its_inner_loop() {
        let after = "#pragma omp parallel for collapse(2)\nfor (i) {\n for (j)@ a;\n}\n";
        let before = "«for (i) {\n for (j) a;\n}»\n";
        assert_eq!(marked(FixKind::Openmp, before, &after.replace('@', "")), after);
    }

    #[test]
    fn a_transformation_and_a_chain_are_marked() {
        let after = "for (t)\n for (j)@\n  for (i) a;\n";
        let before = "for (t)\n «for (i)\n  for (j) a;»\n";
        assert_eq!(marked(FixKind::Interchange, before, &after.replace('@', "")), after);
        let after = "use rayon;\nlet s = v.par_chunks(n(2))@.map(f).sum();\n";
        let before = "let s = «v.chunks(n(2)).map(f).sum()»;\n";
        assert_eq!(marked(FixKind::Rayon, before, &after.replace('@', "")), after);
    }
}
