//! Describes the text around a blocking send or receive.

use looplens_ir::Name;
use looplens_ir::syntax::message::{BlockAround, CallForm, LoopAround, Sibling};
use looplens_source::Span;
use looplens_source::c_text::{Token, is_cut_by_condition, tokens};
use tree_sitter::Node;

use super::Lowerer;
use super::scope::{Entity, ScopeKind};
use super::syntax::{Syntax, descendants};

/// A wait is put off past no more statements of one block.
const MAX_FOLLOWERS: usize = 100;

fn ancestors(node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(node.parent(), Node::parent)
        .take_while(|outer| !matches!(outer.kind(), "function_definition" | "lambda_expression"))
}

/// Control can leave the statement other than by its end.
fn may_jump(statement: Node) -> bool {
    descendants(statement).any(|inner| {
        let within =
            || ancestors(inner).take_while(|outer| statement.span().encloses(outer.span()));
        match inner.kind() {
            "break_statement" => {
                !within().any(|it| it.is_loop() || it.kind() == "switch_statement")
            }
            "continue_statement" => !within().any(|it| it.is_loop()),
            kind => matches!(kind, "return_statement" | "throw_statement"),
        }
    })
}

fn is_block(node: &Node) -> bool {
    node.kind() == "compound_statement"
}

fn declares(node: Node) -> bool {
    let condition = node.field("condition").filter(|it| it.kind() == "condition_clause");
    let parts = condition.unwrap_or(node).parts();
    parts.iter().any(|part| matches!(part.kind(), "declaration" | "init_statement"))
}

/// The statement that is the call alone, or that only assigns its result to a variable.
fn statement_of(call: Node) -> Option<Node> {
    let assignment = call.parent().filter(|parent| {
        parent.kind() == "assignment_expression"
            && parent.field("left").is_some_and(|left| left.kind() == "identifier")
    });
    assignment.unwrap_or(call).parent().filter(|parent| parent.kind() == "expression_statement")
}

impl<'t> Lowerer<'t> {
    pub(super) fn call_form(
        &self,
        call: Node<'t>,
        list: Node<'t>,
        has_pure_arguments: bool,
    ) -> Result<CallForm, Name> {
        let statement = statement_of(call).ok_or("its result is used in a larger expression")?;
        let written = |node| self.written(node).ok_or("it is written by a macro");
        let (span, call_span) = (written(statement)?, written(call)?);
        let arguments = list.parts().into_iter().map(written).collect::<Result<_, _>>()?;
        let obstacles = [
            (self.frame.regions.is_inside, "it is in a parallel region"),
            (self.text.pragmas.contains_key(&statement.start_byte()), "a pragma applies to it"),
            (self.has_directive(span), "a preprocessor directive cuts across it"),
            (
                self.hazards.has_goto_in(ancestors(call).last().unwrap_or(call).span()),
                "the function uses goto",
            ),
            (
                self.hazards.handles_mpi_errors && call.parent() != Some(statement),
                "the program handles its errors, which a wait would report later",
            ),
        ];
        if let Some((_, why)) = obstacles.into_iter().find(|(applies, _)| *applies) {
            return Err(why.into());
        }
        Ok(CallForm {
            statement: span,
            call: call_span,
            arguments,
            in_block: statement.parent().is_some_and(|parent| is_block(&parent)),
            blocks: self.blocks_around(statement),
            loops: self.loops_around(statement),
            has_pure_arguments,
            newest_name: self.newest_name(list),
        })
    }

    fn written(&self, node: Node<'t>) -> Option<Span> {
        let site = self.site(node);
        site.verbatim.then_some(site.span)
    }

    /// The grammar leaves the semicolon of `enum { A };` outside its node.
    fn written_whole(&self, statement: Node<'t>) -> Option<Span> {
        let last = statement.next_sibling().filter(|next| next.kind() == ";").unwrap_or(statement);
        Some(Span::new(self.written(statement)?.start, self.written(last)?.end))
    }

    fn sibling(&self, node: Node<'t>) -> Option<Sibling> {
        let span = self.written(node)?;
        let pragma = self.text.pragmas.get(&node.start_byte()).and_then(|all| all.first());
        let before = match pragma {
            Some(pragma) => pragma.site.verbatim.then_some(pragma.site.span.start)?,
            None => span.start,
        };
        Some(Sibling { before, span })
    }

    /// Other configurations may have other code here.
    fn has_directive(&self, span: Span) -> bool {
        let text = self.source.slice(span);
        tokens(text).any(|(token, at)| {
            token == Token::Directive
                && !text[at.range()][1..].trim_ascii_start().starts_with(b"pragma")
        })
    }

    fn blocks_around(&self, statement: Node<'t>) -> Vec<BlockAround> {
        let (mut blocks, mut inner) = (Vec::new(), statement);
        for outer in ancestors(statement) {
            if is_block(&outer) {
                let Some((block, reaches_end)) = self.block_around(outer, inner) else { break };
                blocks.push(block);
                if !reaches_end {
                    break;
                }
            } else if !matches!(outer.kind(), "if_statement" | "else_clause") {
                break;
            }
            if declares(outer) || self.text.pragmas.contains_key(&outer.start_byte()) {
                break;
            }
            inner = outer;
        }
        blocks
    }

    /// Also says whether control always gets from the holder to the end of the block.
    fn block_around(&self, block: Node<'t>, holder: Node<'t>) -> Option<(BlockAround, bool)> {
        let statements = block.parts();
        let position = statements.iter().position(|statement| *statement == holder)?;
        let own =
            self.sibling(holder).filter(|it| !may_jump(holder) && !self.has_directive(it.span))?;
        let mut end = own.span.end;
        let followers: Vec<Span> = statements[position + 1..]
            .iter()
            .take(MAX_FOLLOWERS)
            .map_while(|follower| {
                let span = self.written_whole(*follower).filter(|span| span.start >= end)?;
                let stretch = Span::new(std::mem::replace(&mut end, span.end), span.end);
                (!may_jump(*follower) && !self.has_directive(stretch)).then_some(span)
            })
            .collect();
        let reaches_end = position + 1 + followers.len() == statements.len()
            && self.written(block).is_some_and(|whole| !self.has_directive(whole));
        let repeats =
            reaches_end && block.parent().is_some_and(|it| it.is_loop()) && !may_jump(block);
        let leaders = statements[..position].iter().map(|leader| self.written_whole(*leader));
        let leaders = repeats.then(|| leaders.collect()).flatten();
        Some((BlockAround { holder: own, followers, leaders }, reaches_end))
    }

    fn loops_around(&self, statement: Node<'t>) -> Vec<LoopAround> {
        let around = |repeated: Node<'t>| {
            let statement = self.sibling(repeated)?;
            let is_cut = is_cut_by_condition(self.source.slice(statement.span));
            let is_plain = repeated.parent().is_some_and(|it| is_block(&it)) && !may_jump(repeated);
            let body = self.written(repeated.field("body")?)?;
            (is_plain && !is_cut).then_some(LoopAround { statement, body })
        };
        ancestors(statement).filter(Node::is_loop).map_while(around).collect()
    }

    fn newest_name(&self, list: Node<'t>) -> usize {
        let leaves =
            descendants(list).filter(|it| matches!(it.kind(), "identifier" | "type_identifier"));
        let is_local = |name: &str| {
            let mut scopes = self.enclosing(self.current).map(|scope| self.scope(scope));
            scopes.any(|scope| scope.kind == ScopeKind::Block && scope.names.contains_key(name))
        };
        let declared =
            leaves.map(|leaf| self.spelling(leaf)).filter_map(|name| match self.lookup(&name)? {
                Entity::Variable(id, ..) => Some(self.unit.variable(id).site.span.start),
                // Where a local constant or type was declared is not kept.
                _ => is_local(&name).then_some(usize::MAX),
            });
        declared.max().unwrap_or(0)
    }
}
