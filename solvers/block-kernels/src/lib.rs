#![doc = include_str!("../README.md")]
#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx))]

mod cell;
mod layout;

pub use layout::Layout;
use warpvec_kernels::Element;

/// The kernels for sm_70 and later. [`Kernel::name`] and `_f32` or `_f64` make an entry's name. Its
/// parameters are the fields of [`Arguments`] in order, with the layout as three words.
#[cfg(not(target_arch = "nvptx64"))]
pub const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/sm_70.ptx"));

/// What every kernel takes.
#[derive(Clone, Copy, Debug)]
pub struct Arguments<T> {
    /// What it writes.
    pub output: *mut T,
    /// What it reads. Those that it does not name are ignored.
    pub inputs: [*const T; 3],
    /// The cells and their species.
    pub layout: Layout,
    /// A component's colour is its [`Layout::position`] modulo this.
    pub colours: usize,
    /// The colour to work on.
    pub colour: usize,
}

// SAFETY: the pointers are used only by `Kernel::run`, whose caller answers for the threads.
unsafe impl<T> Sync for Arguments<T> {}

macro_rules! kernels {
    ($($(#[$doc:meta])* $Name:ident => $function:ident;)*) => {
        /// The work on one cell.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kernel {
            $($(#[$doc])* $Name,)*
        }

        impl Kernel {
            /// Every kernel, in the order of their numbers.
            pub const ALL: &[Self] = &[$(Self::$Name),*];

            /// The start of its entries' names.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$Name => stringify!($function),)*
                }
            }

            #[inline(always)]
            unsafe fn run_cell<T: Element>(self, arguments: &Arguments<T>, cell: usize) {
                match self {
                    // SAFETY: the caller's duty, as for `run`.
                    $(Self::$Name => unsafe { cell::$function(arguments, cell) },)*
                }
            }
        }

        $(
            entry!($Name, $function, f32);
            entry!($Name, $function, f64);
        )*
    };
}

macro_rules! entry {
    ($Name:ident, $function:ident, $T:ident) => {
        #[cfg(target_arch = "nvptx64")]
        const _: () = {
            #[unsafe(export_name = concat!(stringify!($function), "_", stringify!($T)))]
            unsafe extern "ptx-kernel" fn entry(
                output: *mut $T,
                first: *const $T,
                second: *const $T,
                third: *const $T,
                species: usize,
                cells: usize,
                is_by_species: usize,
                colours: usize,
                colour: usize,
            ) {
                let layout = Layout { species, cells, is_by_species: is_by_species != 0 };
                let inputs = [first, second, third];
                let arguments = Arguments { output, inputs, layout, colours, colour };
                // SAFETY: the launcher's duty; and each cell goes to one thread.
                unsafe {
                    Kernel::$Name.run(&arguments, warpvec_kernels::device::grid_stride(cells))
                }
            }
        };
    };
}

kernels! {
    /// From a state, makes the state that keeps only the components of one colour.
    Select => select;
    /// From `J s`, where `s` is a selection, and from `s`, fills that colour's columns of the
    /// blocks. The number of colours must be a multiple of the species.
    KeepColumns => keep_columns;
    /// From the blocks `J` and the states `d` and `r`, makes the factors of `diag(d) - diag(r) J`.
    /// A row of zeros becomes the identity's, and a pivot of zero becomes one.
    Factor => factor;
    /// From the factors of `A` and a state `b`, makes the state `A⁻¹ b`.
    Solve => solve;
}

impl Kernel {
    /// The lengths of its output and of its inputs; 0 for one that it ignores.
    pub fn lengths(self, layout: Layout) -> (usize, [usize; 3]) {
        let (state, blocks, factors) = (layout.len(), layout.blocks_len(), layout.factors_len());
        match self {
            Self::Select => (state, [state, 0, 0]),
            Self::KeepColumns => (blocks, [state, state, 0]),
            Self::Factor => (factors, [blocks, state, state]),
            Self::Solve => (state, [factors, state, 0]),
        }
    }

    /// Runs it on some cells.
    ///
    /// # Safety
    /// 1. The vectors must have the [`Self::lengths`], and the output may overlap no input.
    /// 2. The cells must be in the layout, and no other thread may run the same ones meanwhile.
    #[inline(always)]
    pub unsafe fn run<T: Element>(
        self,
        arguments: &Arguments<T>,
        cells: impl Iterator<Item = usize>,
    ) {
        // With a constant size the compiler unrolls the loops, which are most of a small block's cost.
        macro_rules! with_species {
            ($species:expr) => {{
                let layout = Layout { species: $species, ..arguments.layout };
                for cell in cells {
                    // SAFETY: the caller's duty.
                    unsafe { self.run_cell(&Arguments { layout, ..*arguments }, cell) }
                }
            }};
        }
        match (self, arguments.layout.species) {
            (Self::Solve, 2) => with_species!(2),
            (Self::Solve, 3) => with_species!(3),
            (_, species) => with_species!(species),
        }
    }
}
