//! Every reduction. One entry in the table below gives it an opcode, a CPU loop, a direct kernel
//! and a place in fused programs.
//!
//! A short run of elements is folded in the element type; runs are combined in `f64`.

use crate::Element;
use crate::elementwise::{indicator, nonzero};
use crate::tables::{entry_points, opcodes, piece};

/// How two partial results become one. NaN always survives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Combine {
    /// `a + b`
    Add,
    /// The smaller.
    Min,
    /// The larger.
    Max,
}

impl Combine {
    /// The result for no elements.
    #[inline(always)]
    pub fn identity<T: Element>(self) -> T {
        T::narrow(match self {
            Self::Add => 0.0,
            Self::Min => f64::INFINITY,
            Self::Max => f64::NEG_INFINITY,
        })
    }

    /// Combines two partial results.
    #[inline(always)]
    pub fn apply<T: Element>(self, a: T, b: T) -> T {
        match self {
            Self::Add => a + b,
            Self::Min => {
                if Self::Min.prefers(a, b) {
                    a
                } else {
                    b
                }
            }
            Self::Max => {
                if Self::Max.prefers(a, b) {
                    a
                } else {
                    b
                }
            }
        }
    }

    /// Whether the smaller, or the larger, of the two is `a`.
    #[inline(always)]
    #[expect(clippy::eq_op, reason = "the test for NaN")]
    fn prefers<T: Element>(self, a: T, b: T) -> bool {
        (if self == Self::Min { a < b } else { a > b }) | (a != a)
    }
}

/// The arithmetic of one reduction.
pub trait Fold {
    /// How many vectors it reads.
    const INPUTS: usize;
    /// How partial results merge.
    const COMBINE: Combine;
    /// Takes one more element into a partial result. Unused inputs are ignored.
    fn step<T: Element>(partial: T, inputs: [T; 3]) -> T;
}

macro_rules! reductions {
    ($($(#[$doc:meta])* $Name:ident($partial:ident; $($input:ident),*) by $combine:ident => $body:expr;)*) => {
        opcodes!(Fold: $($(#[$doc])* $Name)*);

        impl Opcode {
            /// How its partial results merge.
            #[inline(always)]
            pub fn combine(self) -> Combine {
                match self {
                    $(Self::$Name => $Name::COMBINE,)*
                }
            }
        }

        $(
            impl Fold for $Name {
                const INPUTS: usize = [$(stringify!($input)),*].len();
                const COMBINE: Combine = Combine::$combine;

                #[inline(always)]
                fn step<T: Element>($partial: T, [$($input,)* ..]: [T; 3]) -> T {
                    $body
                }
            }

            entry_points!(
                "direct-kernels", "reduce_", $Name, crate::arguments::ReduceArguments,
                crate::device::direct::reduce
            );
            piece!(["fold_", stringify!($Name)] <T> (
                total: f64, lanes: u32, x0: u64, x1: u64, y0: u64, y1: u64, z0: u64, z1: u64
            ) -> f64 {
                use crate::device::pack::Pack;
                let packs = [[x0, x1], [y0, y1], [z0, z1]].map(Pack::<T>::new);
                Pack::fold::<$Name>(total, packs, lanes as usize)
            });
        )*
    };
}

reductions! {
    /// `Σ x`
    Sum(sum; x) by Add => sum + x;
    /// `Σ |x|`
    AbsSum(sum; x) by Add => sum + x.magnitude();
    /// `Σ x y`
    Dot(sum; x, y) by Add => x.fused_mul_add(y, sum);
    /// `Σ x²`
    Squares(sum; x) by Add => x.fused_mul_add(x, sum);
    /// `Σ (x w)²`
    WeightedSquares(sum; x, w) by Add => (x * w).fused_mul_add(x * w, sum);
    /// `Σ (x w)²` where `id > 0`
    MaskedSquares(sum; x, w, id) by Add => {
        let term = if id > T::zero() { x * w } else { T::zero() };
        term.fused_mul_add(term, sum)
    };
    /// How many `x` are zero.
    Zeros(count; x) by Add => count + indicator(x == T::zero());
    /// `min x`
    Min(least; x) by Min => Combine::Min.apply(least, x);
    /// `max x`
    Max(greatest; x) by Max => Combine::Max.apply(greatest, x);
    /// `max |x|`
    MaxAbs(greatest; x) by Max => Combine::Max.apply(greatest, x.magnitude());
    /// `min x / y` where `y` is not zero
    MinQuotient(least; x, y) by Min => {
        // Always dividing lets the CPU use SIMD.
        let quotient = x / nonzero(y);
        let is_kept = (y == T::zero()) | Combine::Min.prefers(least, quotient);
        if is_kept { least } else { quotient }
    };
}

entry_points!(
    "direct-kernels",
    "invert_",
    Zeros,
    crate::arguments::ReduceArguments,
    crate::device::direct::invert
);
