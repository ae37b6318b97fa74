//! Kernels small enough to write by hand.

/// `shape(out: *mut f32)` writes its grid and block sizes. `crash()` traps, and so does
/// `crash_reducing(scratch)`, before it can send a result.
pub fn kernels() -> String {
    let scratch_bytes = size_of::<warpvec_kernels::ReduceScratch>();
    format!(
        ".version 7.0
.target sm_70
.address_size 64

.visible .entry shape(.param .u64 out)
{{
    .reg .u64 address;
    .reg .u32 count;
    .reg .f32 value;
    ld.param.u64 address, [out];
    mov.u32 count, %nctaid.x;
    cvt.rn.f32.u32 value, count;
    st.f32 [address], value;
    mov.u32 count, %ntid.x;
    cvt.rn.f32.u32 value, count;
    st.f32 [address+4], value;
    ret;
}}

.visible .entry crash()
{{
    trap;
}}

.visible .entry crash_reducing(.param .align 8 .b8 scratch[{scratch_bytes}])
{{
    trap;
}}
"
    )
}
