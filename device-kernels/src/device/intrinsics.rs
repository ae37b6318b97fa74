//! Every GPU intrinsic and all inline PTX. Shared memory is addressed by 32-bit offsets.

#![allow(dead_code, reason = "each set of kernels uses only some")]

use core::arch::{asm, global_asm};
use core::mem::transmute_copy;

global_asm!(".extern .shared .align 128 .b8 warpvec_shared[];");
// Our loops are short or unrolled by hand, so the driver's unrolling would only add code to fetch.
#[cfg(feature = "program-kernels")]
global_asm!(".pragma \"nounroll\";");

macro_rules! pure {
    ($(#[$doc:meta])* $name:ident($($input:ident),*) -> $type:ty, $class:ident, $ptx:literal) => {
        $(#[$doc])*
        #[inline(always)]
        pub fn $name($($input: $type),*) -> $type {
            let result;
            // SAFETY: the instruction touches registers only.
            unsafe { asm!($ptx, out($class) result, $(in($class) $input,)* options(pure, nomem, nostack)) };
            result
        }
    };
}

pure!(
    /// This thread's index in its block.
    thread_index() -> u32, reg32, "mov.u32 {}, %tid.x;"
);
pure!(
    /// This block's index in the grid.
    block_index() -> u32, reg32, "mov.u32 {}, %ctaid.x;"
);
pure!(
    /// The threads in a block.
    block_size() -> u32, reg32, "mov.u32 {}, %ntid.x;"
);
pure!(
    /// The blocks in the grid.
    grid_size() -> u32, reg32, "mov.u32 {}, %nctaid.x;"
);
pure!(
    /// The correctly rounded square root.
    sqrt_f32(x) -> f32, reg32, "sqrt.rn.f32 {}, {};"
);
pure!(
    /// The correctly rounded square root.
    sqrt_f64(x) -> f64, reg64, "sqrt.rn.f64 {}, {};"
);
pure!(fma_f32(a, b, c) -> f32, reg32, "fma.rn.f32 {}, {}, {}, {};");
pure!(fma_f64(a, b, c) -> f64, reg64, "fma.rn.f64 {}, {}, {}, {};");
pure!(shared_base() -> u32, reg32, "mov.u32 {}, warpvec_shared;");

/// `value`, of which the optimiser knows nothing. Without it, LLVM keeps every address that a loop
/// could use in a register of its own, and fewer threads fit on the chip.
#[inline(always)]
pub fn opaque(value: usize) -> usize {
    let result;
    // SAFETY: the instruction touches registers only.
    unsafe { asm!("mov.b64 {}, {};", out(reg64) result, in(reg64) value, options(nomem, nostack)) };
    result
}

/// `value`, of 4 or 8 bytes, once it is whole in a register. Without it, LLVM may read part of a
/// function's parameter, or choose between two by their addresses, and neither could be pasted.
#[inline(always)]
pub fn in_register<T: Copy>(value: T) -> T {
    const { assert!(matches!(size_of::<T>(), 4 | 8)) };
    // SAFETY: each branch converts between types of one size, and the instruction is a comment.
    unsafe {
        if size_of::<T>() == 4 {
            let mut bits: u32 = transmute_copy(&value);
            asm!("// {}", inout(reg32) bits, options(pure, nomem, nostack));
            transmute_copy(&bits)
        } else {
            let mut bits: u64 = transmute_copy(&value);
            asm!("// {}", inout(reg64) bits, options(pure, nomem, nostack));
            transmute_copy(&bits)
        }
    }
}

/// Aborts the kernel. Every later call on the device then returns an error.
#[inline(always)]
pub fn trap() -> ! {
    // SAFETY: `trap` does not return.
    unsafe { asm!("trap;", options(noreturn, nostack)) }
}

/// Waits for the block. This form, unlike `bar.sync`, stays right if the optimiser duplicates it.
///
/// # Safety
/// Every thread of the block must call it.
#[inline(always)]
pub unsafe fn barrier() {
    // SAFETY: the caller's duty.
    unsafe { asm!("barrier.sync 0;", options(nostack)) }
}

/// `value` from the lane whose index differs from this one's by the bits of `mask`.
///
/// # Safety
/// Every lane of the warp must call it.
#[inline(always)]
pub unsafe fn exchange(value: f64, mask: u32) -> f64 {
    let result;
    // SAFETY: the caller's duty.
    unsafe {
        asm!(
            "{{ .reg .b32 low, high;",
            "mov.b64 {{low, high}}, {value};",
            "shfl.sync.bfly.b32 low, low, {mask}, 31, -1;",
            "shfl.sync.bfly.b32 high, high, {mask}, 31, -1;",
            "mov.b64 {result}, {{low, high}}; }}",
            value = in(reg64) value,
            mask = in(reg32) mask,
            result = out(reg64) result,
            options(nostack),
        );
    }
    result
}

/// Counts this block as finished and returns how many were before it. The last of `last + 1`
/// callers sees the others' earlier writes, and leaves the ticket at 0.
///
/// # Safety
/// `ticket` must be a `u32` in global memory.
#[inline(always)]
pub unsafe fn take_ticket(ticket: u64, last: u32) -> u32 {
    let before;
    // SAFETY: the caller's duty.
    unsafe {
        asm!(
            "atom.acq_rel.gpu.global.inc.u32 {}, [{}], {};",
            out(reg32) before, in(reg64) ticket, in(reg32) last, options(nostack),
        );
    }
    before
}

macro_rules! loads {
    ($($name:ident($address:ty, $class:ident) -> [$($word:ident),*] $ptx:literal;)*) => {$(
        /// # Safety
        /// The address must be readable, aligned, and in the instruction's address space.
        #[inline(always)]
        pub unsafe fn $name(address: $address) -> [u64; [$(stringify!($word)),*].len()] {
            $(let $word;)*
            // SAFETY: the caller's duty.
            unsafe { asm!($ptx, $(out(reg64) $word,)* in($class) address, options(nostack)) };
            [$($word),*]
        }
    )*};
}

loads! {
    load_global_pack(u64, reg64) -> [low, high] "ld.global.v2.b64 {{{}, {}}}, [{}];";
    load_shared_pack(u32, reg32) -> [low, high] "ld.shared.v2.b64 {{{}, {}}}, [{}];";
    load_shared_word(u32, reg32) -> [word] "ld.shared.b64 {}, [{}];";
    load_fresh_word(u64, reg64) -> [word] "ld.relaxed.gpu.global.b64 {}, [{}];";
}

/// # Safety
/// The address must be that of an aligned word of the kernel's parameters.
#[inline(always)]
pub unsafe fn load_parameter_word(address: u32) -> u64 {
    let word;
    // SAFETY: the caller's duty. Parameters never change, so unused loads may go.
    unsafe {
        asm!("ld.param.b64 {}, [{}];", out(reg64) word, in(reg32) address, options(pure, nomem, nostack))
    };
    word
}

macro_rules! stores {
    ($($name:ident($address:ty, $class:ident, [$($word:ident),*]) $ptx:literal;)*) => {$(
        /// # Safety
        /// The address must be writable, aligned, and in the instruction's address space.
        #[inline(always)]
        pub unsafe fn $name(address: $address, [$($word),*]: [u64; [$(stringify!($word)),*].len()]) {
            // SAFETY: the caller's duty.
            unsafe { asm!($ptx, in($class) address, $(in(reg64) $word,)* options(nostack)) }
        }
    )*};
}

stores! {
    store_global_pack(u64, reg64, [low, high]) "st.global.v2.b64 [{}], {{{}, {}}};";
    store_shared_pack(u32, reg32, [low, high]) "st.shared.v2.b64 [{}], {{{}, {}}};";
    store_shared_word(u32, reg32, [word]) "st.shared.b64 [{}], {};";
    store_fresh_word(u64, reg64, [word]) "st.relaxed.gpu.global.b64 [{}], {};";
    store_to_host(u64, reg64, [low, high]) "st.relaxed.sys.global.v2.b64 [{}], {{{}, {}}};";
}

/// Accesses that a thread makes only if `active` is not zero. With a branch in its place, one load
/// could not start before the last had ended.
macro_rules! guarded {
    ($($load:ident $store:ident($Word:ty, $class:ident, [$($word:ident),*]) $type:literal $list:literal;)*) => {$(
        /// # Safety
        /// If it is active, the address must be readable and aligned. If not, `words` come back.
        #[inline(always)]
        pub unsafe fn $load(
            address: u64,
            active: u32,
            [$(mut $word),*]: [$Word; [$(stringify!($word)),*].len()],
        ) -> [$Word; [$(stringify!($word)),*].len()] {
            // SAFETY: the caller's duty.
            unsafe {
                asm!(
                    concat!("{{ .reg .pred p; setp.ne.u32 p, {a}, 0; @p ld.global.", $type, " ", $list, ", [{at}]; }}"),
                    $(inout($class) $word,)* a = in(reg32) active, at = in(reg64) address, options(nostack),
                );
            }
            [$($word),*]
        }

        /// # Safety
        /// If it is active, the address must be writable and aligned.
        #[inline(always)]
        pub unsafe fn $store(address: u64, active: u32, [$($word),*]: [$Word; [$(stringify!($word)),*].len()]) {
            // SAFETY: the caller's duty.
            unsafe {
                asm!(
                    concat!("{{ .reg .pred p; setp.ne.u32 p, {a}, 0; @p st.global.", $type, " [{at}], ", $list, "; }}"),
                    $(in($class) $word,)* a = in(reg32) active, at = in(reg64) address, options(nostack),
                );
            }
        }
    )*};
}

guarded! {
    load_half_if store_half_if(u32, reg32, [half]) "b32" "{}";
    load_word_if store_word_if(u64, reg64, [word]) "b64" "{}";
    load_pack_if store_pack_if(u64, reg64, [low, high]) "v2.b64" "{{{}, {}}}";
}

/// # Safety
/// The address must be an aligned place in shared memory.
#[inline(always)]
pub unsafe fn load_shared_half(address: u32) -> u32 {
    let half;
    // SAFETY: the caller's duty.
    unsafe {
        asm!("ld.shared.b32 {}, [{}];", out(reg32) half, in(reg32) address, options(nostack))
    };
    half
}

/// # Safety
/// As for [`load_shared_half`].
#[inline(always)]
pub unsafe fn store_shared_half(address: u32, half: u32) {
    // SAFETY: the caller's duty.
    unsafe { asm!("st.shared.b32 [{}], {};", in(reg32) address, in(reg32) half, options(nostack)) }
}

/// Starts copying 4, 8 or 16 bytes from global to shared memory; see [`finish_copies`].
///
/// # Safety
/// Both addresses must be valid for, and aligned to, `bytes`.
#[inline(always)]
pub unsafe fn start_copy(shared: u32, global: u64, bytes: usize) {
    macro_rules! copy {
        ($async:literal, $plain:literal) => {
            // SAFETY: the caller's duty.
            unsafe {
                #[cfg(feature = "async-copy")]
                asm!($async, in(reg32) shared, in(reg64) global, options(nostack));
                #[cfg(not(feature = "async-copy"))]
                asm!($plain, in(reg32) shared, in(reg64) global, options(nostack));
            }
        };
    }
    match bytes {
        4 => copy!(
            "cp.async.ca.shared.global [{}], [{}], 4;",
            "{{ .reg .b32 a; ld.global.b32 a, [{1}]; st.shared.b32 [{0}], a; }}"
        ),
        8 => copy!(
            "cp.async.ca.shared.global [{}], [{}], 8;",
            "{{ .reg .b64 a; ld.global.b64 a, [{1}]; st.shared.b64 [{0}], a; }}"
        ),
        _ => copy!(
            "cp.async.cg.shared.global [{}], [{}], 16;",
            "{{ .reg .b64 a, b; ld.global.v2.b64 {{a, b}}, [{1}]; st.shared.v2.b64 [{0}], {{a, b}}; }}"
        ),
    }
}

/// Waits for this thread's copies.
#[inline(always)]
pub fn finish_copies() {
    #[cfg(feature = "async-copy")]
    // SAFETY: waiting has no precondition.
    unsafe {
        asm!("cp.async.wait_all;", options(nostack));
    }
}

/// The address of the first parameter of the enclosing kernel, for [`load_parameter_word`].
/// Indexing a by-value argument at run time would copy all of it to local memory.
#[cfg(feature = "program-kernels")]
macro_rules! parameter_address {
    ($kernel:ident) => {{
        let address: u32;
        core::arch::asm!(
            concat!("mov.u32 {}, ", stringify!($kernel), "_param_0;"),
            out(reg32) address,
            options(pure, nomem, nostack),
        );
        address
    }};
}
#[cfg(feature = "program-kernels")]
pub(crate) use parameter_address;
