//! Says what each pragma means to a proof.

/// The openings of the pragmas that bear on warnings, on speed or on padding, or that only other
/// tools read.
const HARMLESS: &str = "
    once message warning warn error region endregion mark comment ident hdrstop push_macro
    pop_macro poison deprecated detect_mismatch diag_suppress diag_default diagnostic
    nv_diag_suppress nv_diag_default nv_diagnostic nv_exec_check_disable hd_warning_disable
    pack ms_struct optimize optimization_level intrinsic function inline noinline forceinline
    inline_depth auto_inline unroll nounroll unroll_and_jam nounroll_and_jam ivdep simd vector
    novector loop loop_count distribute_point nofusion block_loop prefetch noprefetch parallel
    noparallel swp fp_contract float_control fenv_access acc scop endscop HLS hls ACCEL _CRI cdir
    ibm IWYU cling
    STDC.FP_CONTRACT STDC.FENV_ACCESS STDC.CX_LIMITED_RANGE
    GCC.diagnostic GCC.warning GCC.error GCC.poison GCC.dependency GCC.system_header
    GCC.visibility GCC.optimize GCC.target GCC.push_options GCC.pop_options GCC.reset_options
    GCC.ivdep GCC.unroll GCC.nounroll GCC.novector GCC.pch_preprocess
    clang.diagnostic clang.loop clang.fp clang.optimize clang.attribute clang.assume_nonnull
    clang.system_header clang.deprecated clang.final clang.unsafe_buffer_usage";

/// Those of OpenMP, which are read where statements are lowered.
const OPENMP: &str = "
    parallel for simd loop distribute teams target task taskloop taskgroup taskwait taskyield
    sections section single master masked scope critical atomic ordered scan barrier flush cancel
    cancellation depobj unroll tile nothing requires assume assumes end begin.declare.target
    declare.simd declare.target declare.reduction declare.mapper";

pub(super) enum Meaning<'w> {
    Understood,
    Weak(&'w str),
    /// Each thread has its own copy of the variables among these words.
    ThreadPrivate(&'w [String]),
    /// The first of these words is another name for the last.
    Renames(&'w [String]),
    /// What follows it is refused.
    Refused,
}

/// `words` are those after `#pragma`.
pub(super) fn meaning(words: &[String]) -> Meaning<'_> {
    match words {
        [] => Meaning::Understood,
        [first, name] if first == "weak" => Meaning::Weak(name),
        [first, names @ ..] if first == "weak" || first == "redefine_extname" => {
            Meaning::Renames(names)
        }
        [first, second, names @ ..] if first == "omp" && second == "threadprivate" => {
            Meaning::ThreadPrivate(names)
        }
        [first, rest @ ..] if first == "omp" && opens_with_any(rest, OPENMP) => Meaning::Understood,
        _ if opens_with_any(words, HARMLESS) => Meaning::Understood,
        _ => Meaning::Refused,
    }
}

/// The words of each opening are joined by dots.
fn opens_with_any(words: &[String], openings: &str) -> bool {
    openings.split_whitespace().any(|opening| {
        let mut words = words.iter();
        opening.split('.').all(|wanted| words.next().is_some_and(|word| word == wanted))
    })
}
