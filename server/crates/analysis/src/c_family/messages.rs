//! Turns what was found about a file's messages into diagnostics, calls and fixes.

use std::collections::BTreeMap;
use std::sync::Arc;

use looplens_ir::Unit;
use looplens_mpi::{MessageCall, Messages, Wait};
use looplens_rewrite::mpi::{Split, make_persistent};
use looplens_source::{SourceFile, Span};

use crate::analyzed::{AnalyzedCall, Diagnostic, FileAnalysis};

pub(super) fn add(analysis: &mut FileAnalysis, unit: &Unit, messages: &Messages) {
    analysis.diagnostics.extend(messages.faults.iter().map(|fault| Diagnostic {
        span: fault.site.span,
        code: "mpi-buffer-in-flight",
        message: fault.message.clone(),
        fix: None,
    }));
    analysis.diagnostics.sort_by_key(|diagnostic| diagnostic.span);

    let mut by_site: BTreeMap<_, Vec<&MessageCall>> = BTreeMap::new();
    for call in &messages.calls {
        by_site.entry((call.site.span, &call.message.function)).or_default().push(call);
    }
    let mut splits = Vec::new();
    for instances in by_site.values() {
        let (call, split) = (instances[0], common_split(&analysis.source, unit, instances));
        let usable = split.as_ref().and_then(|split| split.as_ref().ok());
        splits.extend(usable.copied());
        analysis.calls.push(AnalyzedCall {
            span: call.site.span,
            name: call.message.function.to_string(),
            function: unit.function(call.function).name.to_string(),
            independent: usable.map(independent).unwrap_or_default(),
            obstacle: usable.and_then(|split| split.plan.obstacle.clone()),
            fix: usable.map(|split| make_persistent(&analysis.source, unit, &[*split])),
            no_fix: split.and_then(Result::err),
        });
    }
    for found in &mut analysis.loops {
        let is_within = |split: &&Split| found.span.encloses(split.form.statement);
        let within: Vec<Split> = splits.iter().filter(is_within).copied().collect();
        if !within.is_empty() {
            found.transformations.push(make_persistent(&analysis.source, unit, &within));
        }
    }
}

/// A template's call is split only if every instantiation would be split alike.
fn common_split<'a>(
    source: &Arc<SourceFile>,
    unit: &'a Unit,
    instances: &[&'a MessageCall],
) -> Option<Result<Split<'a>, String>> {
    let split = |call: &&'a MessageCall| {
        let (plan, form) =
            (call.plan.as_ref()?.as_ref(), unit.syntax.of_call(call.message)?.as_ref());
        let split = plan.and_then(|plan| Ok(Split { message: call.message, form: form?, plan }));
        Some(split.map_err(ToString::to_string))
    };
    let all: Result<Vec<Split>, String> = instances.iter().map(split).collect::<Option<_>>()?;
    Some(all.and_then(|all| {
        let fix = |split: &Split| make_persistent(source, unit, &[*split]);
        match all[1..].iter().all(|other| fix(other) == fix(&all[0])) {
            true => Ok(all[0]),
            false => Err("its instantiations would each need a different edit".to_owned()),
        }
    }))
}

/// The statements between the start and the wait.
fn independent(split: &Split) -> Vec<Span> {
    let blocks = &split.form.blocks;
    let followers = |count: usize| blocks[..count].iter().flat_map(|block| &block.followers);
    match split.plan.wait {
        Wait::AtOnce => Vec::new(),
        Wait::After { block, follower } => {
            followers(block).chain(&blocks[block].followers[..=follower]).copied().collect()
        }
        Wait::NextIteration { leaders } => {
            let passed = blocks.last().and_then(|block| block.leaders.as_ref());
            let passed = passed.into_iter().flat_map(|all| &all[..leaders]);
            followers(blocks.len()).chain(passed).copied().collect()
        }
    }
}
