//! Analyses the kernels of an OpenCL file.

use std::sync::Arc;

use looplens_ir::kernel::{ExprKind, Function, Module, StatementKind};
use looplens_opencl::{
    GlobalAccess, KernelTraffic, LocalMemory, Obstacle, Slope, plan_loop, plan_merge,
};
use looplens_rewrite::Refusal;
use looplens_rewrite::opencl::{LaunchSize, merge_items, vectorize_loop};
use looplens_source::{SourceFile, Span};

use crate::analyzed::{
    AnalyzedKernel, FileAnalysis, StrideKind, StridedAccess, WastefulStride, stride_label,
};
use crate::files::Inputs;

const QUOTED_CHARACTERS: usize = 60;

pub(crate) fn analyze(inputs: &Inputs, source: Arc<SourceFile>) -> FileAnalysis {
    let definitions: Vec<_> =
        inputs.settings.cflags.iter().filter_map(|flag| flag.strip_prefix("-D")).collect();
    let module = looplens_frontend::opencl::lower(&source, &definitions);
    let kernels = module.functions.iter().filter(|function| function.is_kernel);
    let kernels = kernels.map(|kernel| AnalyzedKernel::new(&source, &module, kernel)).collect();
    let notes = Vec::from_iter(module.left_out.iter().map(|span| {
        format!(
            "The function on line {} is longer than the {} KiB that looplens analyses. Split it.",
            source.position(span.start).line,
            looplens_frontend::opencl::MAX_FUNCTION_BYTES >> 10
        )
    }));
    FileAnalysis { kernels, notes, ..FileAnalysis::new(source) }
}

impl AnalyzedKernel {
    fn new(source: &Arc<SourceFile>, module: &Module, kernel: &Function) -> Self {
        let traffic = KernelTraffic::of(module, kernel);
        let own = traffic.accesses.iter().filter(|access| kernel.span.encloses(access.expr.span));
        let mut found = Self {
            name: kernel.name.to_string(),
            span: kernel.span,
            accesses: StridedAccess::in_order(
                own.map(|access| describe(source, &traffic, access)).collect(),
            ),
            flops_per_byte: traffic.flops_per_byte,
            local_memory: LocalMemory::of(module, &traffic),
            fixes: Vec::new(),
            refusals: Vec::new(),
        };
        match kernel.doubt {
            Some(doubt) => found.refusals.push((kernel.span, doubt.into())),
            None => found.add_fixes(source, module, kernel),
        }
        found
    }

    fn add_fixes(&mut self, source: &Arc<SourceFile>, module: &Module, kernel: &Function) {
        let why = |Obstacle { span, clause }| match span {
            Some(span) => format!("`{}` {clause}", quote(source, span)),
            None => clause.to_owned(),
        };
        match plan_merge(module, kernel) {
            Ok(plan) => {
                let launches = [LaunchSize::Unchanged]
                    .into_iter()
                    .chain(plan.is_bounded.then_some(LaunchSize::Quartered));
                self.fixes.extend(
                    launches
                        .map(|launch| (kernel.span, merge_items(source, kernel, &plan, launch))),
                );
            }
            Err(obstacle) => self.refusals.push((kernel.span, why(obstacle))),
        }
        kernel.body.walk(&mut |statement| {
            if matches!(statement.kind, StatementKind::Loop(_)) {
                let plan = plan_loop(module, kernel, statement).map_err(why);
                match plan.and_then(|plan| {
                    vectorize_loop(source, statement.span, &plan).map_err(|Refusal(why)| why)
                }) {
                    Ok(fix) => self.fixes.push((statement.span, fix)),
                    Err(why) => self.refusals.push((statement.span, why)),
                }
            }
        });
    }
}

fn quote(source: &SourceFile, span: Span) -> String {
    let text = source.text(span).split_whitespace().collect::<Vec<_>>().join(" ");
    match text.char_indices().nth(QUOTED_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

fn describe(source: &SourceFile, traffic: &KernelTraffic, access: &GlobalAccess) -> StridedAccess {
    const APART: &str = "so a GPU cannot coalesce it and a CPU cannot vectorise it.";
    let (span, size) = (access.expr.span, access.bytes.max(1) as i64);
    let is_written = traffic.accesses.iter().any(|other| other.writes && other.expr.span == span);
    let (stride, stride_bytes, waste) = match access.stride() {
        Slope::Fixed(0) => (StrideKind::Invariant, None, None),
        Slope::Fixed(bytes) if bytes.unsigned_abs() == access.bytes => {
            (StrideKind::Unit, None, None)
        }
        Slope::Fixed(bytes) => {
            let label = match access.expr.kind {
                ExprKind::Member(_) => format!("field: {size} of {} bytes", bytes.unsigned_abs()),
                _ => stride_label(bytes, size),
            };
            (
                StrideKind::Constant,
                Some(bytes),
                Some((label, format!("is {bytes} bytes on in the next work-item, {APART}"))),
            )
        }
        Slope::Symbolic => {
            let explanation = format!(
                "is a row further on in the next work-item, {APART} Exchange the dimensions, or transpose the array."
            );
            (StrideKind::Constant, None, Some(("stride: a row".into(), explanation)))
        }
        Slope::Irregular | Slope::Loaded => {
            let label = if is_written { "scatter" } else { "gather" };
            (
                StrideKind::Indirect,
                None,
                Some((label.into(), format!("moves unevenly between work-items, {APART}"))),
            )
        }
    };
    let waste = waste.map(|(label, explanation)| WastefulStride { label, explanation });
    StridedAccess {
        text: quote(source, span),
        line: source.position(span.start).line,
        stride,
        stride_bytes,
        span,
        waste,
    }
}
