//! Describes the text around a blocking send or receive.

use looplens_ir::Name;
use looplens_ir::syntax::message::{BlockAround, CallForm, LoopAround, Sibling};
use looplens_source::Span;
use looplens_source::c_text::{Token, is_cut_by_condition, tokens};

use super::is_in_block;
use crate::c_family::lower::Lowerer;
use crate::c_family::resolve::Entity;
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::unsupported::Result;

/// A wait is put off past no more statements of one block.
const MAX_FOLLOWERS: usize = 100;

/// The nodes around this one, within its function.
fn ancestors(node: CNode) -> impl Iterator<Item = CNode> {
    node.ancestors().take_while(|outer| !outer.is_function())
}

/// Control can leave the statement other than by its end.
fn may_jump(statement: CNode) -> bool {
    statement.descendants().any(|inner| {
        let within =
            || ancestors(inner).take_while(|outer| statement.span().encloses(outer.span()));
        match inner.kind() {
            BreakStatement => !within().any(|it| it.is_loop() || it.is(SwitchStatement)),
            ContinueStatement => !within().any(|it| it.is_loop()),
            kind => matches!(kind, ReturnStatement | ThrowStatement),
        }
    })
}

fn declares(node: CNode) -> bool {
    let condition = node.field("condition").filter(|it| it.is(ConditionClause));
    let parts = condition.unwrap_or(node).parts();
    parts.iter().any(|part| matches!(part.kind(), Declaration | InitStatement))
}

/// The statement that is the call alone, or that only assigns its result to a variable.
fn statement_of(call: CNode) -> Option<CNode> {
    let assignment = call.parent().filter(|parent| {
        parent.is(AssignmentExpression)
            && parent.field("left").is_some_and(|left| left.is(Identifier))
    });
    assignment.unwrap_or(call).parent().filter(|parent| parent.is(ExpressionStatement))
}

impl<'t> Lowerer<'t> {
    pub fn call_form(
        &self,
        call: CNode<'t>,
        list: CNode<'t>,
        has_pure_arguments: bool,
    ) -> Result<CallForm, Name> {
        let statement = statement_of(call).ok_or("its result is used in a larger expression")?;
        let written = |node| self.written(node).ok_or("it is written by a macro");
        let (span, call_span) = (written(statement)?, written(call)?);
        let arguments = list.parts().into_iter().map(written).collect::<Result<_, _>>()?;
        let obstacles = [
            (self.frame.regions.is_inside(), "it is in a parallel region"),
            (!self.file.pragmas(statement).is_empty(), "a pragma applies to it"),
            (self.has_directive(span), "a preprocessor directive cuts across it"),
            (
                self.file.hazards.has_goto_in(ancestors(call).last().unwrap_or(call).span()),
                "the function uses goto",
            ),
        ];
        if let Some((_, why)) = obstacles.into_iter().find(|(applies, _)| *applies) {
            return Err(why.into());
        }
        Ok(CallForm {
            statement: span,
            call: call_span,
            keeps_result: call.parent() != Some(statement),
            arguments,
            in_block: is_in_block(statement),
            blocks: self.blocks_around(statement),
            loops: self.loops_around(statement),
            has_pure_arguments,
            newest_name: self.newest_name(list),
        })
    }

    fn written(&self, node: CNode<'t>) -> Option<Span> {
        let site = self.file.site(node);
        site.verbatim.then_some(site.span)
    }

    /// The grammar leaves the semicolon of `enum { A };` outside its node.
    fn written_whole(&self, statement: CNode<'t>) -> Option<Span> {
        let last =
            statement.next_sibling().filter(|next| next.kind_name() == ";").unwrap_or(statement);
        Some(Span::new(self.written(statement)?.start, self.written(last)?.end))
    }

    fn sibling(&self, node: CNode<'t>) -> Option<Sibling> {
        let span = self.written(node)?;
        let before = match self.file.pragmas(node).first() {
            Some(pragma) => pragma.site.verbatim.then_some(pragma.site.span.start)?,
            None => span.start,
        };
        Some(Sibling { before, span })
    }

    /// Other configurations may have other code here.
    fn has_directive(&self, span: Span) -> bool {
        let text = self.file.source.slice(span);
        tokens(text).any(|(token, at)| {
            token == Token::Directive
                && !text[at.range()][1..].trim_ascii_start().starts_with(b"pragma")
        })
    }

    fn blocks_around(&self, statement: CNode<'t>) -> Vec<BlockAround> {
        let (mut blocks, mut inner) = (Vec::new(), statement);
        for outer in ancestors(statement) {
            if outer.is(CompoundStatement) {
                let Some((block, reaches_end)) = self.block_around(outer, inner) else { break };
                blocks.push(block);
                if !reaches_end {
                    break;
                }
            } else if !matches!(outer.kind(), IfStatement | ElseClause) {
                break;
            }
            if declares(outer) || !self.file.pragmas(outer).is_empty() {
                break;
            }
            inner = outer;
        }
        blocks
    }

    /// Also says whether control always gets from the holder to the end of the block.
    fn block_around(&self, block: CNode<'t>, holder: CNode<'t>) -> Option<(BlockAround, bool)> {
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

    fn loops_around(&self, statement: CNode<'t>) -> Vec<LoopAround> {
        let around = |repeated: CNode<'t>| {
            let statement = self.sibling(repeated)?;
            let is_cut = is_cut_by_condition(self.file.source.slice(statement.span));
            let is_plain = is_in_block(repeated) && !may_jump(repeated);
            let body = self.written(repeated.field("body")?)?;
            (is_plain && !is_cut).then_some(LoopAround { statement, body })
        };
        ancestors(statement).filter(|it| it.is_loop()).map_while(around).collect()
    }

    /// The offset of the latest declaration that the arguments rely on.
    fn newest_name(&self, list: CNode<'t>) -> usize {
        let names =
            list.descendants().filter(|it| matches!(it.kind(), Identifier | TypeIdentifier));
        let declared =
            names.map(CNode::spelling).filter_map(|name| match self.symbols.lookup(&name)? {
                Entity::Variable(id, ..) => Some(self.out.variable(id).site.span.start),
                // Where a local constant or type was declared is not kept.
                _ => self.symbols.is_in_some_block(&name).then_some(usize::MAX),
            });
        declared.max().unwrap_or(0)
    }
}
