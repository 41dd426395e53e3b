//! Guesses from a kernel's accesses whether staging them in `__local` memory would pay.
//!
//! On a GPU it is a fast store that a work-group shares, so it pays where work-items read the same
//! data or where it lets them read side by side. On a CPU it is ordinary cached memory, so the copy
//! pays only where it turns a strided walk that is repeated into a contiguous one.

use looplens_ir::kernel::Module;

use crate::sharing::Sharing;
use crate::traffic::KernelTraffic;
use crate::wording;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
pub struct LocalMemory {
    #[serde(rename = "used")]
    pub is_used: bool,
    pub pays_on_cpu: bool,
    pub pays_on_gpu: bool,
    /// A clause.
    pub reason: String,
}

impl LocalMemory {
    pub fn of(module: &Module, traffic: &KernelTraffic) -> Self {
        let (sharing, array) = Sharing::of(traffic);
        Self {
            is_used: traffic.uses_local_memory,
            pays_on_cpu: sharing == Sharing::StridedWalk,
            pays_on_gpu: !matches!(sharing, Sharing::SmallStencil | Sharing::None),
            reason: wording::sharing(sharing, array.map(|id| &*module.variables[id].name)),
        }
    }
}
