//! Tables of the loops, for the best instruction set that the CPU has.
//!
//! A call looks its loop up once and passes it the operands in registers, since on a short vector
//! or a tile the loop itself takes only a few nanoseconds. The C convention tells callers that
//! nothing unwinds.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::LazyLock;

use warpvec_kernels::Element;
use warpvec_kernels::elementwise::{self, Formula};
use warpvec_kernels::reduction::{self, Fold};

use super::groups::Baseline;
use super::loops::{self, Carry};
use super::patterns;
use super::prefetch::Prefetch;
use crate::real::Precision;

/// [`loops::map`]: the length, the output, three inputs and two coefficients.
pub(super) type MapLoop = unsafe extern "C" fn(usize, u64, u64, u64, u64, f64, f64, &Prefetch);
/// [`loops::fold_run`]: the length and three inputs.
pub(super) type RunLoop = unsafe extern "C" fn(usize, u64, u64, u64) -> f64;
/// [`loops::fold_tile`].
pub(super) type TileFoldLoop = unsafe extern "C" fn(usize, u64, u64, u64, &mut Carry) -> f64;
/// [`patterns::multiply`].
pub(super) type MultiplyLoop = unsafe fn(Range<usize>, u64, [u64; 4]);

#[derive(Clone, Copy, Debug)]
pub(super) struct FoldLoops {
    pub run: RunLoop,
    pub tile: TileFoldLoop,
}

/// The loops of one instruction set. Each table has `f32` first.
#[derive(Clone, Copy, Debug)]
pub(super) struct Loops {
    pub instruction_set: &'static str,
    maps: [[MapLoop; elementwise::Opcode::COUNT]; 2],
    folds: [[FoldLoops; reduction::Opcode::COUNT]; 2],
    multiplies: [MultiplyLoop; 2],
}

impl Loops {
    pub fn best() -> &'static Self {
        static BEST: LazyLock<Loops> = LazyLock::new(|| Loops::supported().swap_remove(0));
        &BEST
    }

    /// Those of each instruction set that the CPU has, the best first.
    fn supported() -> Vec<Self> {
        let sets = [
            #[cfg(target_arch = "x86_64")]
            Self::of::<Avx512>(),
            #[cfg(target_arch = "x86_64")]
            Self::of::<Avx2>(),
            Self::of::<Anywhere>(),
        ];
        sets.into_iter().flatten().collect()
    }

    #[inline(always)]
    pub fn map(&self, precision: Precision, opcode: elementwise::Opcode) -> MapLoop {
        self.maps[precision.index()][opcode as usize]
    }

    #[inline(always)]
    pub fn fold(&self, precision: Precision, opcode: reduction::Opcode) -> &FoldLoops {
        &self.folds[precision.index()][opcode as usize]
    }

    pub fn multiply(&self, precision: Precision) -> MultiplyLoop {
        self.multiplies[precision.index()]
    }

    fn of<S: InstructionSet>() -> Option<Self> {
        fn tables<S: InstructionSet, T: Element>()
        -> ([MapLoop; elementwise::Opcode::COUNT], [FoldLoops; reduction::Opcode::COUNT]) {
            let pick = || Pick::<S, T>(PhantomData);
            (
                elementwise::Opcode::ALL.map(|opcode| opcode.visit(pick())),
                reduction::Opcode::ALL.map(|opcode| opcode.visit(pick())),
            )
        }
        let (single, double) = (tables::<S, f32>(), tables::<S, f64>());
        S::is_supported().then_some(Self {
            instruction_set: S::NAME,
            maps: [single.0, double.0],
            folds: [single.1, double.1],
            multiplies: [S::multiply::<f32>(), S::multiply::<f64>()],
        })
    }
}

/// Finds an operation's loops.
struct Pick<S, T>(PhantomData<(S, T)>);

impl<S: InstructionSet, T: Element> elementwise::Visitor for Pick<S, T> {
    type Output = MapLoop;

    fn visit<F: Formula>(self) -> MapLoop {
        S::map::<T, F>()
    }
}

impl<S: InstructionSet, T: Element> reduction::Visitor for Pick<S, T> {
    type Output = FoldLoops;

    fn visit<F: Fold>(self) -> FoldLoops {
        S::fold::<T, F>()
    }
}

/// Its loops may be called only if it is supported.
trait InstructionSet {
    const NAME: &str;
    fn is_supported() -> bool;
    fn map<T: Element, F: Formula>() -> MapLoop;
    fn fold<T: Element, F: Fold>() -> FoldLoops;
    fn multiply<T: Element>() -> MultiplyLoop;
}

/// Compiles the loops with `$feature`s on, for registers that make up `$Group`.
macro_rules! instruction_set {
    ($Set:ident, $name:expr, $Group:ty, [$($feature:tt),*]) => {
        struct $Set;

        impl InstructionSet for $Set {
            const NAME: &str = $name;

            fn is_supported() -> bool {
                true $(&& is_x86_feature_detected!($feature))*
            }

            fn map<T: Element, F: Formula>() -> MapLoop {
                $(#[target_feature(enable = $feature)])*
                unsafe extern "C" fn map<T: Element, F: Formula>(
                    len: usize, z: u64, x: u64, y: u64, w: u64, a: f64, b: f64, prefetch: &Prefetch,
                ) {
                    // SAFETY: the caller's duty.
                    unsafe { loops::map::<$Group, T, F>(len, z, [x, y, w], [a, b], *prefetch) }
                }
                map::<T, F>
            }

            fn fold<T: Element, F: Fold>() -> FoldLoops {
                $(#[target_feature(enable = $feature)])*
                unsafe extern "C" fn run<T: Element, F: Fold>(len: usize, x: u64, y: u64, z: u64) -> f64 {
                    // SAFETY: the caller's duty.
                    unsafe { loops::fold_run::<$Group, T, F>(len, [x, y, z]) }
                }
                $(#[target_feature(enable = $feature)])*
                unsafe extern "C" fn tile<T: Element, F: Fold>(
                    len: usize, x: u64, y: u64, z: u64, carry: &mut Carry,
                ) -> f64 {
                    // SAFETY: the caller's duty.
                    unsafe { loops::fold_tile::<$Group, T, F>(len, [x, y, z], carry) }
                }
                FoldLoops { run: run::<T, F>, tile: tile::<T, F> }
            }

            fn multiply<T: Element>() -> MultiplyLoop {
                $(#[target_feature(enable = $feature)])*
                unsafe fn multiply<T: Element>(rows: Range<usize>, output: u64, inputs: [u64; 4]) {
                    // SAFETY: the caller's duty.
                    unsafe { patterns::multiply::<T>(rows, output, inputs) }
                }
                multiply::<T>
            }
        }
    };
}

type Four<G> = [[G; 2]; 2];

#[cfg(target_arch = "x86_64")]
instruction_set!(
    Avx512,
    "AVX-512",
    Four<std::arch::x86_64::__m512>,
    ["avx512f", "avx512dq", "avx512vl", "avx512bw"]
);
#[cfg(target_arch = "x86_64")]
instruction_set!(Avx2, "AVX2", [Four<std::arch::x86_64::__m256>; 2], ["avx2", "fma"]);
instruction_set!(
    Anywhere,
    if cfg!(target_arch = "aarch64") { "NEON" } else { "baseline instructions" },
    Four<Four<Baseline>>,
    []
);

#[cfg(test)]
mod tests;
