//! Small kernels in, and their plans and strides out.

use looplens_ir::kernel::Module;
use looplens_opencl::{KernelTraffic, LocalMemory, Obstacle, Slope, plan_loop, plan_merge};
use looplens_source::SourceFile;

fn kernel(body: &str) -> (SourceFile, Module) {
    let text = format!(
        "__kernel void k(__global float *x, __global float *y, float a, int n) {{
            int i = get_global_id(0);
            {body}
        }}"
    );
    let source = SourceFile::new("k.cl", text);
    let module = looplens_frontend::opencl::lower(&source, &[]);
    (source, module)
}

fn quote(source: &SourceFile, obstacle: Obstacle) -> String {
    format!(
        "{} {}",
        obstacle.span.map(|span| source.text(span)).unwrap_or_default(),
        obstacle.clause
    )
}

/// Whether a guard bounds the merged work-items, or why they cannot be merged.
fn merge(body: &str) -> Result<bool, String> {
    let (source, module) = kernel(body);
    let plan = plan_merge(&module, &module.functions[0]);
    plan.map(|plan| plan.is_bounded).map_err(|obstacle| quote(&source, obstacle))
}

/// The number of sums in the body's first statement, a loop, or why that cannot use vectors.
fn sums(body: &str) -> Result<usize, String> {
    let (source, module) = kernel(body);
    let function = &module.functions[0];
    let plan = plan_loop(&module, function, &function.body.list()[1]);
    plan.map(|plan| plan.sums.len()).map_err(|obstacle| quote(&source, obstacle))
}

#[test]
fn element_wise_work_items_merge() {
    assert_eq!(merge("if (i < n) y[i] = a * x[i] + y[i];"), Ok(true));
    assert_eq!(merge("y[i] = a * x[i];"), Ok(false));
}

#[test]
fn only_a_harmless_attribute_leaves_a_kernel_understood() {
    let doubt = |attribute| {
        let body = format!("float t __attribute__(({attribute})) = a; y[i] = t;");
        kernel(&body).1.functions[0].doubt
    };
    assert_eq!(doubt("aligned(16)"), None);
    assert_eq!(doubt("ext_vector_type(4)"), Some("it has an attribute that is not modelled"));
}

#[test]
fn a_strided_read_is_an_obstacle() {
    assert_eq!(
        merge("y[i] = x[2 * i];"),
        Err("x[2 * i] does not move one element at a time".into())
    );
}

#[test]
fn a_neighbours_element_is_an_obstacle() {
    assert_eq!(
        merge("y[i] = y[i - 1];"),
        Err("y[i - 1] may be an element that a neighbour writes".into())
    );
}

#[test]
fn a_loop_may_keep_a_sum_but_not_read_it() {
    assert_eq!(sums("for (int j = 0; j < n; j++) a += x[j];"), Ok(1));
    assert_eq!(
        sums("for (int j = 0; j < n; j++) { a += x[j]; y[j] = a; }"),
        Err("a reads a sum before it is whole".into())
    );
}

#[test]
fn strides_are_in_bytes_between_neighbours() {
    let (_, module) = kernel("y[i] = x[3 * i] + x[i * n] + x[0];");
    let traffic = KernelTraffic::of(&module, &module.functions[0]);
    let strides = Vec::from_iter(traffic.accesses.iter().map(|access| access.stride()));
    assert_eq!(strides, [Slope::Fixed(12), Slope::Symbolic, Slope::Fixed(0), Slope::Fixed(4)]);
}

#[test]
fn local_memory_pays_on_a_gpu_where_all_work_items_walk_one_array() {
    let pays = |body| {
        let (_, module) = kernel(body);
        let found = LocalMemory::of(&module, &KernelTraffic::of(&module, &module.functions[0]));
        (found.pays_on_cpu, found.pays_on_gpu)
    };
    assert_eq!(pays("for (int j = 0; j < n; j++) y[i] += x[j];"), (false, true));
    assert_eq!(pays("for (int j = 0; j < n; j++) y[i] += x[j * n];"), (true, true));
    assert_eq!(pays("y[i] = x[i];"), (false, false));
}
