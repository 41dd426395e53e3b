//! Finds attributes in all their spellings, and says what each means to a proof.

/// They bear on warnings, on speed, on calling conventions or on what a library exports, or they
/// promise something that a program without undefined behaviour keeps anyway.
const HARMLESS: &str = "
    abi_tag access acquire_capability acquired_after acquired_before align align_value aligned
    alloc_align alloc_size allocator always_inline amdgpu_flat_work_group_size analyzer_noreturn
    annotate artificial assert_capability assume assume_aligned availability capability
    carries_dependency cdecl code_align cold const constinit convergent counted_by deprecated
    designated_init device diagnose_if dllexport dllimport empty_bases enum_extensibility error
    exclude_from_explicit_instantiation exclusive_lock_function exclusive_locks_required
    fallthrough fastcall fd_arg fd_arg_read fd_arg_write flag_enum flatten force_align_arg_pointer
    forceinline format format_arg gcc_struct gnu_inline guarded_by host hot indeterminate
    init_priority intel_reqd_sub_group_size leaf lifetimebound likely lock_returned lockable
    locks_excluded long_call malloc maybe_unused min_vector_width minsize ms_abi ms_struct
    musttail no_address_safety_analysis no_icf no_instrument_function
    no_profile_instrument_function no_reorder no_sanitize no_sanitize_address no_sanitize_memory
    no_sanitize_thread no_sanitize_undefined no_split_stack no_stack_protector
    no_thread_safety_analysis no_unique_address noalias noclone nocommon nodebug nodiscard
    noduplicate noescape noinline noipa nomerge nonnull nonstring noplt noreturn Noreturn nosvm
    nothrow novtable null_terminated_string_arg opencl_unroll_hint optnone Owner Pointer
    preserve_all preserve_most pt_guarded_by pure regparm reinitializes release_capability
    reproducible reqd_work_group_size require_constant_initialization requires_capability
    requires_shared_capability restrict returns_nonnull safebuffers scoped_lockable sentinel
    shared_lock_function shared_locks_required short_call simd stack_protect stdcall suppress
    sysv_abi target target_clones thiscall tls_model try_acquire_capability type_visibility
    unavailable uninitialized unlikely unlock_function unsequenced unused uuid vec_type_hint
    vectorcall visibility warn_unused warn_unused_result warning work_group_size_hint";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Meaning {
    Harmless,
    /// It sets flags of the compiler.
    Optimize,
    Packed,
    /// Another definition may replace this one when the program is linked.
    Weak,
    /// What it is on is used by code that does not name it.
    UsedUnseen,
    Refused,
}

pub(crate) fn meaning(name: &str) -> Meaning {
    match name {
        "optimize" => Meaning::Optimize,
        "packed" => Meaning::Packed,
        "weak" | "weak_import" | "selectany" | "common" => Meaning::Weak,
        "constructor" | "destructor" | "used" | "retain" | "externally_visible" => {
            Meaning::UsedUnseen
        }
        _ if HARMLESS.split_whitespace().any(|it| it == name) => Meaning::Harmless,
        _ => Meaning::Refused,
    }
}

/// If the tokens open with an attribute: how many of them it takes, and the names that it lists,
/// without their namespaces and underscores.
///
/// `[[gnu::aligned(8), __unused__]] int` gives 13, with `aligned` and `unused`.
pub(crate) fn read<'t>(tokens: &[&'t [u8]]) -> Option<(usize, Vec<&'t str>)> {
    let (start, depth_of_names) = match tokens {
        [b"[", b"[", ..] => (0, 2),
        [b"__attribute__" | b"__attribute", b"(", ..] => (1, 2),
        [b"__declspec", b"(", ..] => (1, 1),
        [b"alignas" | b"_Alignas", b"(", ..] => (1, 0),
        _ => return None,
    };
    let (mut depth, mut names) = (0, Vec::new());
    for (index, token) in tokens.iter().enumerate().skip(start) {
        match *token {
            b"(" | b"[" => depth += 1,
            b")" | b"]" if depth == 1 => return Some((index + 1, names)),
            b")" | b"]" => depth -= 1,
            b";" => return None,
            b"," | b":" | b"using" => {}
            _ if depth != depth_of_names || tokens.get(index + 1) == Some(&&b":"[..]) => {}
            name => names.push(str::from_utf8(name).unwrap_or_default().trim_matches('_')),
        }
    }
    None
}
