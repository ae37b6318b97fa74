//! Every elementwise operation. One entry in the table below gives it an opcode, a CPU loop, a
//! direct kernel and a place in fused programs.

use crate::reduction::Combine;
use crate::tables::{entry_points, opcodes, piece};
use crate::{Element, functions};

/// The arithmetic of one elementwise operation.
pub trait Formula {
    /// How many vectors it reads.
    const INPUTS: usize;
    /// How many numbers it takes.
    const COEFFICIENTS: usize;
    /// Whether the GPU's interpreter has it. The driver compiles the interpreter while the user
    /// waits, so it has only what solvers call. The rest run alone until their program is compiled.
    const IS_INTERPRETED: bool;
    /// About how many machine instructions it takes.
    const COST: u32;

    /// One element of the result. Unused inputs and coefficients are ignored.
    fn apply<T: Element>(inputs: [T; 3], coefficients: [T; 2]) -> T;

    /// Whether [`Self::apply_usual`] serves this first input.
    fn is_usual<T: Element>(first: T) -> bool;

    /// [`Self::apply`] without the branch for rare inputs, which would keep the CPU from SIMD.
    fn apply_usual<T: Element>(inputs: [T; 3], coefficients: [T; 2]) -> T;
}

/// The last of the expressions: a table entry's own, or else the default before it.
macro_rules! last {
    ($only:expr) => {
        $only
    };
    ($default:expr, $own:expr) => {
        $own
    };
}

macro_rules! operations {
    ($(interpreted = $is_interpreted:literal {$(
        $(#[$doc:meta])*
        $Name:ident($($input:ident),*; $($coefficient:ident),*) $(costing $cost:literal)? => $body:expr
        $(, where $is_usual:path => $usual:expr)?;
    )*})*) => {
        opcodes!(Formula: $($($(#[$doc])* $Name)*)*);

        impl Opcode {
            /// How many numbers the operation takes.
            #[inline(always)]
            pub fn coefficients(self) -> usize {
                (const { &[$($($Name::COEFFICIENTS),*),*] })[self as usize]
            }

            /// See [`Formula::IS_INTERPRETED`].
            pub fn is_interpreted(self) -> bool {
                [$($($Name::IS_INTERPRETED),*),*][self as usize]
            }

            /// See [`Formula::COST`].
            pub fn cost(self) -> u32 {
                [$($($Name::COST),*),*][self as usize]
            }
        }

        $($(
            impl Formula for $Name {
                const INPUTS: usize = <[&str]>::len(&[$(stringify!($input)),*]);
                const COEFFICIENTS: usize = <[&str]>::len(&[$(stringify!($coefficient)),*]);
                const IS_INTERPRETED: bool = $is_interpreted;
                const COST: u32 = last!(1 $(, $cost)?);

                #[inline(always)]
                fn apply<T: Element>([$($input,)* ..]: [T; 3], [$($coefficient,)* ..]: [T; 2]) -> T {
                    $body
                }

                #[inline(always)]
                fn is_usual<T: Element>(_first: T) -> bool {
                    last!(true $(, $is_usual(_first.widen()))?)
                }

                #[inline(always)]
                fn apply_usual<T: Element>([$($input,)* ..]: [T; 3], [$($coefficient,)* ..]: [T; 2]) -> T {
                    last!($body $(, $usual)?)
                }
            }

            entry_points!(
                "direct-kernels", "stream_", $Name, crate::arguments::StreamArguments,
                crate::device::direct::stream
            );
            piece!(["map_", stringify!($Name)] <T> (x: T, y: T, z: T, a: T, b: T) -> T {
                $Name::apply([x, y, z], [a, b])
            });
        )*)*
    };
}

operations! {
    interpreted = true {
        /// `c`
        Fill(; c) => c;
        /// `x`
        Assign(x;) => x;
        /// `a x`
        Scale(x; a) => a * x;
        /// `a x + b y`
        LinearSum(x, y; a, b) costing 2 => a.fused_mul_add(x, b * y);
        /// `a x + y`
        Axpy(x, y; a) => a.fused_mul_add(x, y);
        /// `a (x - y)`
        ScaledDifference(x, y; a) => a * (x - y);
        /// `x + b`
        AddConst(x; b) => x + b;
        /// `x y`
        Product(x, y;) => x * y;
        /// `x / y`
        Quotient(x, y;) costing 12 => x / y;
        /// `|x|`
        Abs(x;) => x.magnitude();
        /// `1 / x`
        Inverse(x;) costing 10 => T::one() / x;
        /// `1 / x`, or `old` where `x` is zero
        InverseOrKeep(x, old;) costing 12 => {
            let inverse = T::one() / nonzero(x);
            if x == T::zero() { old } else { inverse }
        };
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
    interpreted = false {
        /// The larger of `x` and `y`; NaN if either is
        Maximum(x, y;) costing 2 => Combine::Max.apply(x, y);
        /// The smaller of `x` and `y`; NaN if either is
        Minimum(x, y;) costing 2 => Combine::Min.apply(x, y);
        /// 1 where `x < y`, else 0
        Less(x, y;) => indicator(x < y);
        /// 1 where `x <= y`, else 0
        LessOrEqual(x, y;) => indicator(x <= y);
        /// 1 where `x == y`, else 0
        Equal(x, y;) => indicator(x == y);
        /// `otherwise` where `condition` is zero, else `then`
        Select(condition, then, otherwise;) => if condition == T::zero() { otherwise } else { then };
        /// `√x`
        Sqrt(x;) costing 12 => x.square_root();
        /// `x⁴`, with the first square's rounding error put back
        FourthPower(x;) costing 6 => {
            let square = x * x;
            let error = x.fused_mul_add(x, -square);
            let corrected = square.fused_mul_add(square, (square + square) * error);
            let plain = square * square;
            if plain < T::narrow(f64::INFINITY) { corrected } else { plain }
        };
        /// `eˣ`
        Exp(x;) costing 30 => T::narrow(functions::exp(x.widen()));
        /// `eˣ - 1`
        ExpM1(x;) costing 35 => T::narrow(functions::exp_m1(x.widen()));
        /// `ln x`
        Ln(x;) costing 40 => T::narrow(functions::ln(x.widen()));
        /// `ln (1 + x)`
        Ln1p(x;) costing 45 => T::narrow(functions::ln_1p(x.widen()));
        /// `x` to the power `p + q`: two numbers, so that `f32` too can hold any `i32`
        Power(x; p, q) costing 150 => T::narrow(functions::powf(x.widen(), p.widen() + q.widen()));
        /// `sin x`
        Sin(x;) costing 40 => T::narrow(functions::sin(x.widen())),
            where functions::is_near => T::narrow(functions::sin_near(x.widen()));
        /// `cos x`
        Cos(x;) costing 40 => T::narrow(functions::cos(x.widen())),
            where functions::is_near => T::narrow(functions::cos_near(x.widen()));
        /// `tanh x`
        Tanh(x;) costing 50 => T::narrow(functions::tanh(x.widen()));
        /// `x` to the power `p`
        PowerOf(x, p;) costing 150 => T::narrow(functions::powf(x.widen(), p.widen()));
        /// The angle of the point `(x, y)`
        Atan2(y, x;) costing 60 => T::narrow(functions::atan2(y.widen(), x.widen()));
        /// `⌊x⌋`
        Floor(x;) costing 6 => T::narrow(functions::floor(x.widen()));
        /// 1 with the sign of `x`; NaN stays
        Signum(x;) costing 2 => T::narrow(x.widen().signum());
    }
}

#[inline(always)]
pub(crate) fn indicator<T: Element>(condition: bool) -> T {
    if condition { T::one() } else { T::zero() }
}

/// `x`, or one in place of zero, so that a quotient which will be discarded raises no trap. It is a
/// sum because the optimiser sees through a choice, and divides by the zero after all.
#[inline(always)]
pub(crate) fn nonzero<T: Element>(x: T) -> T {
    x + indicator(x == T::zero())
}
