//! What is known about one OpenCL kernel.

use looplens_opencl::LocalMemory;
use looplens_rewrite::Fix;
use looplens_source::{SourceFile, Span};

use super::strides::{StrideKind, StridedAccess};

#[derive(Debug)]
pub struct AnalyzedKernel {
    pub name: String,
    pub span: Span,
    /// Those to global memory, with the stride between neighbouring work-items.
    pub accesses: Vec<StridedAccess>,
    pub flops_per_byte: Option<f64>,
    pub local_memory: LocalMemory,
    /// Each with the kernel or the loop that it changes. Those for the whole kernel come first.
    pub fixes: Vec<(Span, Fix)>,
    /// Why the kernel, or one of its innermost loops, has none.
    pub refusals: Vec<(Span, String)>,
}

impl AnalyzedKernel {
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
        let mut wastes =
            self.accesses.iter().filter_map(|access| Some((&access.text, access.waste.as_ref()?)));
        let stride = match wastes.next() {
            Some((text, waste)) => format!(
                "{} between work-items in {text}",
                waste.label.replace("gather", "a gather").replace("scatter", "a scatter")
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
        let mut sentences: Vec<_> =
            self.accesses.iter().filter_map(StridedAccess::sentence).collect();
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
