//! Defines an MPI function that knows where it was called from.

/// `wrap! { MPI_Send(buffer, ...) |call, real| body }` exports `MPI_Send`. In the body, `real` is
/// `PMPI_Send` and `call` is the [`crate::recorder::Call`].
///
/// Stable Rust cannot ask for a return address. No MPI function that is wrapped takes a floating-point
/// argument, so a stub puts the address in the register of the first one, and leaves the rest alone.
macro_rules! wrap {
    ($name:ident($($argument:ident),*) |$call:ident, $real:ident| $body:expr) => {
        const _: () = {
            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            extern "C" fn $name() {
                #[cfg(target_arch = "x86_64")]
                std::arch::naked_asm!("movq xmm0, [rsp]", "jmp {}", sym wrapped);
                #[cfg(target_arch = "aarch64")]
                std::arch::naked_asm!("fmov d0, x30", "b {}", sym wrapped);
            }

            extern "C" fn wrapped(caller: f64, $($argument: Word),*) -> i32 {
                static ADDRESS: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
                let symbol = concat!("P", stringify!($name), "\0");
                let address = *ADDRESS.get_or_init(|| crate::system::function(symbol));
                // SAFETY: each argument of an MPI function is an integer or a pointer, passed as a word.
                let $real = unsafe {
                    std::mem::transmute::<usize, extern "C" fn($($argument: Word),*) -> i32>(address)
                };
                let $call = crate::recorder::Call { name: stringify!($name), caller: caller.to_bits() };
                $body
            }
        };
    };
}
