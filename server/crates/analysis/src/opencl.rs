//! OpenCL: what is known of each kernel in a `.cl` file, and the times of a run's commands.

mod events;

use std::path::Path;
use std::sync::Arc;

use looplens_ir::kernel::{Action, Form, Function, Module};
pub use looplens_opencl::LocalMemory;
use looplens_opencl::{GlobalAccess, Obstacle, Slope, Traffic, plan_loop, plan_merge};
use looplens_rewrite::opencl::{Launch, merge_items, vectorize_loop};
use looplens_rewrite::{Fix, Refusal};
use looplens_source::{SourceFile, Span};
use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use self::events::Watch;
pub use self::events::{DeviceTime, DeviceTimes};
use crate::analysis::strides::{Fault, stride_label};
use crate::workspace::inputs::Inputs;
use crate::{Access, FileAnalysis, StrideKind};

const QUOTED_CHARACTERS: usize = 60;

#[derive(Debug)]
pub struct AnalyzedKernel {
    pub name: String,
    pub span: Span,
    /// Those to global memory, with the stride between neighbouring work-items.
    pub accesses: Vec<Access>,
    pub flops_per_byte: Option<f64>,
    pub local_memory: LocalMemory,
    /// Each with the kernel or the loop that it changes. Those for the whole kernel come first.
    pub fixes: Vec<(Span, Fix)>,
    /// Why the kernel, or one of its innermost loops, has none.
    pub refusals: Vec<(Span, String)>,
}

pub fn is_kernel_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "cl")
}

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
        let traffic = Traffic::of(module, kernel);
        let own = traffic.accesses.iter().filter(|access| kernel.span.encloses(access.expr.span));
        let mut found = Self {
            name: kernel.name.to_string(),
            span: kernel.span,
            accesses: Access::in_order(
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
        let why = |Obstacle(span, predicate)| match span == Span::default() {
            true => predicate.to_owned(),
            false => format!("`{}` {predicate}", quote(source, span)),
        };
        match plan_merge(module, kernel) {
            Ok(plan) => {
                let launches = [Launch::Unchanged]
                    .into_iter()
                    .chain(plan.is_bounded.then_some(Launch::Quartered));
                self.fixes.extend(
                    launches
                        .map(|launch| (kernel.span, merge_items(source, kernel, &plan, launch))),
                );
            }
            Err(obstacle) => self.refusals.push((kernel.span, why(obstacle))),
        }
        kernel.body.walk(&mut |statement| {
            if matches!(statement.action, Action::Loop(_)) {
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

    /// The fixes that a place in the kernel names: a loop's on its first line, and else all.
    pub fn fixes_at(&self, source: &SourceFile, line: u32) -> Result<Vec<&Fix>, &str> {
        let is_named = |span: &Span| *span != self.span && source.position(span.start).line == line;
        let own: Vec<_> =
            self.fixes.iter().filter(|(span, _)| is_named(span)).map(|(_, fix)| fix).collect();
        let is_on_header = source.position(self.span.start).line == line;
        match self.refusals.iter().find(|(span, _)| is_named(span)) {
            _ if !own.is_empty() && !is_on_header => Ok(own),
            Some((_, why)) if !is_on_header => Err(why),
            _ if self.fixes.is_empty() => Err(self.refusals.first().map_or("", |(_, why)| why)),
            _ => Ok(self.fixes.iter().map(|(_, fix)| fix).collect()),
        }
    }

    /// As a lens gives it.
    pub fn summary(&self) -> String {
        let mut faults =
            self.accesses.iter().filter_map(|access| Some((&access.text, access.fault.as_ref()?)));
        let stride = match faults.next() {
            Some((text, fault)) => format!(
                "{} between work-items in {text}",
                fault.label.replace("gather", "a gather").replace("scatter", "a scatter")
            ),
            None if self.accesses.iter().any(|it| it.stride == StrideKind::Unit) => {
                "unit stride between work-items".into()
            }
            None => "no stride between work-items".into(),
        };
        let intensity = match self.flops_per_byte {
            Some(ratio) => format!("{ratio:.2} operations for each byte"),
            None => "no bound on operations for each byte".into(),
        };
        format!("{stride} · {intensity} · __local {}", self.local_verdict())
    }

    fn local_verdict(&self) -> &'static str {
        match (self.local_memory.pays_on_gpu, self.local_memory.pays_on_cpu) {
            (true, true) => "likely pays on a GPU and a CPU",
            (true, false) => "likely pays on a GPU, not on a CPU",
            (false, _) => "unlikely to pay on a GPU or a CPU",
        }
    }

    /// Sentences that explain the summary.
    pub fn findings(&self) -> Vec<String> {
        let mut sentences: Vec<_> = self.accesses.iter().filter_map(Access::sentence).collect();
        let mut seen = std::collections::BTreeSet::new();
        sentences.retain(|sentence| seen.insert(sentence.clone()));
        let LocalMemory { is_used, reason, .. } = &self.local_memory;
        let subject = if *is_used { "Its `__local` memory" } else { "`__local` memory" };
        sentences.push(format!(
            "{subject} {}: {reason}.",
            self.local_verdict().replace("unlikely", "is unlikely")
        ));
        sentences
    }
}

fn quote(source: &SourceFile, span: Span) -> String {
    let text = source.text(span).split_whitespace().collect::<Vec<_>>().join(" ");
    match text.char_indices().nth(QUOTED_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

fn describe(source: &SourceFile, traffic: &Traffic, access: &GlobalAccess) -> Access {
    const APART: &str = "so a GPU cannot coalesce it and a CPU cannot vectorise it.";
    let (span, size) = (access.expr.span, access.bytes.max(1) as i64);
    let is_written = traffic.accesses.iter().any(|other| other.writes && other.expr.span == span);
    let (stride, stride_bytes, fault) = match access.stride() {
        Slope::Fixed(0) => (StrideKind::Invariant, None, None),
        Slope::Fixed(bytes) if bytes.unsigned_abs() == access.bytes => {
            (StrideKind::Unit, None, None)
        }
        Slope::Fixed(bytes) => {
            let label = match access.expr.form {
                Form::Member(_) => format!("field: {size} of {} bytes", bytes.unsigned_abs()),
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
    let fault = fault.map(|(label, explanation)| Fault { label, explanation });
    Access {
        text: quote(source, span),
        line: source.position(span.start).line,
        stride,
        stride_bytes,
        span,
        fault,
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct KernelEntry {
    pub file: String,
    pub line: u32,
    pub name: String,
    pub summary: String,
    pub accesses: Vec<Access>,
    pub flops_per_byte: Option<f64>,
    pub local_memory: LocalMemory,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_fix: Option<String>,
}

impl KernelEntry {
    pub(crate) fn new(file: &str, source: &SourceFile, kernel: &AnalyzedKernel) -> Self {
        let line = source.position(kernel.span.start).line;
        Self {
            file: file.to_owned(),
            line,
            name: kernel.name.clone(),
            summary: kernel.summary(),
            accesses: kernel.accesses.clone(),
            flops_per_byte: kernel.flops_per_byte,
            local_memory: kernel.local_memory.clone(),
            no_fix: kernel.fixes_at(source, line).err().map(str::to_owned),
        }
    }
}
