//! What the tables of elementwise operations and of reductions both generate.

/// Defines a type for each name, an `Opcode` that names them at run time, and a `Visitor` that
/// gets from the one to the other. Each type must implement `$Trait`.
macro_rules! opcodes {
    ($Trait:ident: $($(#[$doc:meta])* $Name:ident)*) => {
        $($(#[$doc])* pub struct $Name;)*

        /// An operation, named at run time.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Opcode {
            $($(#[$doc])* $Name,)*
        }

        /// Code that is generic over the operation, for [`Opcode::visit`].
        pub trait Visitor {
            /// What the code returns.
            type Output;
            /// Runs the code for `F`.
            fn visit<F: $Trait>(self) -> Self::Output;
        }

        impl Opcode {
            /// How many operations there are.
            pub const COUNT: usize = [$(Self::$Name),*].len();
            /// The operations, in the order of their numbers.
            pub const ALL: [Self; Self::COUNT] = [$(Self::$Name),*];

            /// How many vectors the operation reads.
            #[inline(always)]
            pub fn inputs(self) -> usize {
                match self {
                    $(Self::$Name => $Name::INPUTS,)*
                }
            }

            /// Calls `visitor` with this operation's arithmetic.
            #[inline(always)]
            pub fn visit<V: Visitor>(self, visitor: V) -> V::Output {
                match self {
                    $(Self::$Name => visitor.visit::<$Name>(),)*
                }
            }
        }
    };
}
pub(crate) use opcodes;

/// Emits the kernels `<prefix><name>_f32` and `<prefix><name>_f64` when `feature` is on.
macro_rules! entry_points {
    ($feature:literal, $prefix:literal, $name:ident, $Arguments:ty, $($kernel:ident)::+) => {
        #[cfg(all(target_arch = "nvptx64", feature = $feature))]
        const _: () = {
            #[unsafe(export_name = concat!($prefix, stringify!($name), "_f32"))]
            unsafe extern "ptx-kernel" fn single(arguments: $Arguments) {
                // SAFETY: the host checked the operands that it describes in `arguments`.
                unsafe { $($kernel)::+::<f32, $name>(&arguments) }
            }
            #[unsafe(export_name = concat!($prefix, stringify!($name), "_f64"))]
            unsafe extern "ptx-kernel" fn double(arguments: $Arguments) {
                // SAFETY: as above.
                unsafe { $($kernel)::+::<f64, $name>(&arguments) }
            }
        };
    };
}
pub(crate) use entry_points;

/// Emits a function that the host pastes into the kernels it puts together; see `device::pieces`.
/// With `<T>`, there is one for each element type, whose name ends in `_f32` or `_f64`.
macro_rules! piece {
    ([$($name:expr),*] <$T:ident> $($rest:tt)*) => {
        #[cfg(all(target_arch = "nvptx64", feature = "pieces"))]
        const _: () = {
            type $T = f32;
            $crate::tables::piece!([$($name),*, "_f32"] $($rest)*);
        };
        #[cfg(all(target_arch = "nvptx64", feature = "pieces"))]
        const _: () = {
            type $T = f64;
            $crate::tables::piece!([$($name),*, "_f64"] $($rest)*);
        };
    };
    ([$($name:expr),*] ($($parameter:ident: $Type:ty),*) $(-> $Result:ty)? $body:block) => {
        #[cfg(all(target_arch = "nvptx64", feature = "pieces"))]
        const _: () = {
            #[unsafe(export_name = concat!($($name),*))]
            unsafe extern "C" fn piece($($parameter: $Type),*) $(-> $Result)? {
                $(let $parameter = $crate::device::intrinsics::in_register($parameter);)*
                $body
            }
        };
    };
}
pub(crate) use piece;
