//! The part of the JSON report that OpenCL kernels fill.

use looplens_analysis::{AnalyzedKernel, StridedAccess};
use looplens_opencl::LocalMemory;
use looplens_source::SourceFile;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct KernelEntry {
    pub file: String,
    pub line: u32,
    pub name: String,
    pub summary: String,
    pub accesses: Vec<StridedAccess>,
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
