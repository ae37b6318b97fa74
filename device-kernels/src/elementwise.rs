//! Every elementwise operation. One entry in the table below gives it an opcode, a CPU loop, a
//! direct kernel and a place in fused programs.

use crate::Element;
use crate::tables::{entry_points, opcodes};

/// The arithmetic of one elementwise operation.
pub trait Formula {
    /// How many vectors it reads.
    const INPUTS: usize;
    /// One element of the result. Unused inputs and coefficients are ignored.
    fn apply<T: Element>(inputs: [T; 2], coefficients: [T; 2]) -> T;
}

macro_rules! operations {
    ($($(#[$doc:meta])* $Name:ident($($input:ident),*; $($coefficient:ident),*) => $body:expr;)*) => {
        opcodes!(Formula: $($(#[$doc])* $Name)*);

        $(
            impl Formula for $Name {
                const INPUTS: usize = <[&str]>::len(&[$(stringify!($input)),*]);

                #[inline(always)]
                fn apply<T: Element>([$($input,)* ..]: [T; 2], [$($coefficient,)* ..]: [T; 2]) -> T {
                    $body
                }
            }

            entry_points!(
                "direct-kernels", "stream_", $Name, crate::arguments::StreamArguments, stream
            );
        )*
    };
}

operations! {
    /// `c`
    Fill(; c) => c;
    /// `x`
    Assign(x;) => x;
    /// `a x`
    Scale(x; a) => a * x;
    /// `a x + b y`
    LinearSum(x, y; a, b) => a.fused_mul_add(x, b * y);
    /// `a x + y`
    Axpy(x, y; a) => a.fused_mul_add(x, y);
    /// `a (x - y)`
    ScaledDifference(x, y; a) => a * (x - y);
    /// `x + b`
    AddConst(x; b) => x + b;
    /// `x y`
    Product(x, y;) => x * y;
    /// `x / y`
    Quotient(x, y;) => x / y;
    /// `|x|`
    Abs(x;) => x.magnitude();
    /// `1 / x`
    Inverse(x;) => T::one() / x;
    /// `1 / x`, or `old` where `x` is zero
    InverseOrKeep(x, old;) => if x == T::zero() { old } else { T::one() / x };
    /// 1 where `|x| >= c`, else 0
    Compare(x; c) => indicator(x.magnitude() >= c);
    /// 1 where `x` violates the constraint `c`, else 0
    Violation(c, x;) => {
        let signed = if c < T::zero() { -x } else { x };
        let strict = c.magnitude() > T::narrow(1.5);
        let bounded = c.magnitude() > T::narrow(0.5);
        indicator((strict & (signed <= T::zero())) | (bounded & (signed < T::zero())))
    };
    /// `x` where `id > 0`, else 0
    Mask(x, id;) => if id > T::zero() { x } else { T::zero() };
    /// `s x w` for a power of two `s`, applied to the factor that has room for it
    RescaledProduct(x, w; s) => {
        if (x.magnitude() > w.magnitude()) == (s < T::one()) { (s * x) * w } else { (s * w) * x }
    };
}

#[inline(always)]
pub(crate) fn indicator<T: Element>(condition: bool) -> T {
    if condition { T::one() } else { T::zero() }
}
