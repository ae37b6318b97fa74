//! A shape in the form that the GPU runs with its prebuilt kernels alone: a direct kernel for a
//! pass of one operation, and the interpreter for the others.

use warpvec_kernels::arguments::{PatternArguments, ReduceArguments, StreamArguments};
use warpvec_kernels::interpreted::{MAX_STORES, MAX_VALUES};
use warpvec_kernels::pattern::{Axis, Edge, Shift};
use warpvec_kernels::{elementwise, reduction};

use super::interpreter::Code;
use super::kernels::{KernelId, Pattern};
use super::launch::Launch;
use super::{DeviceInfo, Function};
use crate::Result;
use crate::program::{Bindings, Cut, Limits, MAX_INPUTS, NodeId, Operation, Pass, Place, Shape};

const LIMITS: Limits = Limits {
    fits: |size| {
        size.loads + size.operations + size.shifts <= MAX_VALUES && size.stores <= MAX_STORES
    },
    runs_alone: |operation| match operation {
        Operation::Load | Operation::Shift(_) => false,
        Operation::Map(opcode) => !opcode.is_interpreted(),
        _ => true,
    },
    reach: 0,
    reduces_apart: false,
};

pub(super) struct Interpreted {
    pub cut: Cut,
    /// One for each pass.
    pub methods: Vec<Method>,
}

/// How one pass runs.
#[derive(Debug)]
pub(super) enum Method {
    /// The kernel, and its inputs.
    Direct(KernelId, [Option<Place>; MAX_INPUTS]),
    Interpreter(Code),
}

impl Interpreted {
    pub fn new(shape: &Shape) -> Self {
        let cut = Cut::new(shape, LIMITS);
        Self { methods: cut.passes.iter().map(Method::new).collect(), cut }
    }

    /// Whether a compiled kernel could be no faster.
    pub fn is_direct(&self) -> bool {
        matches!(self.methods[..], [Method::Direct(..)])
    }
}

impl Method {
    fn new(pass: &Pass) -> Self {
        let Some((kernel, inputs)) = direct_kernel(&pass.shape) else {
            return Self::Interpreter(Code::new(pass));
        };
        let bound_at = pass.shape.binding_indices();
        let place = |&load: &NodeId| pass.loads[bound_at[load as usize] as usize];
        Self::Direct(kernel, std::array::from_fn(|index| inputs.get(index).map(place)))
    }

    pub fn kernel(&self) -> KernelId {
        match self {
            Self::Direct(kernel, _) => *kernel,
            Self::Interpreter(code) => code.kernel(),
        }
    }

    pub fn bytes_moved(&self, pass: &Pass, bindings: &Bindings) -> usize {
        match self {
            Self::Direct(KernelId::Invert, _) => 2 * bindings.extent(pass.domain).bytes(),
            _ => pass.bytes_moved(bindings),
        }
    }

    /// # Safety
    /// `function` must be [`Self::kernel`], and the bindings must be valid for the pass.
    #[inline]
    pub unsafe fn launch(
        &self,
        function: &mut Function,
        pass: &Pass,
        launch: Launch,
        device: &DeviceInfo,
    ) -> Result<()> {
        let Launch { bindings, shape, scratch, .. } = launch;
        let (kernel, inputs) = match self {
            Self::Interpreter(code) => {
                // SAFETY: the caller's duty.
                return unsafe { code.launch(function, pass, launch, device) };
            }
            Self::Direct(kernel, inputs) => {
                (kernel, inputs.map(|place| place.map_or(0, |place| bindings.address(place))))
            }
        };
        let (len, sweep, [x, y, z, _]) = (launch.extent.len as u64, launch.sweep(), inputs);
        let output = pass.stores.first().map_or(0, |&place| bindings.address(place));
        let coefficient = |index| {
            pass.coefficients.get(index).map_or(0.0, |&at: &u32| bindings.coefficients[at as usize])
        };
        // SAFETY: each kernel gets the argument type that it declares; the rest is the caller's duty.
        unsafe {
            match kernel {
                KernelId::Stream(_) => {
                    let coefficients = [coefficient(0), coefficient(1)];
                    super::launch::with(
                        function,
                        shape,
                        StreamArguments { len, sweep, output, inputs: [x, y, z], coefficients },
                    )
                }
                KernelId::Pattern(_) => {
                    let shift = shift_of(pass.shape.node(pass.shape.stores[0].node).operation);
                    super::launch::with(
                        function,
                        shape,
                        PatternArguments { len, output, inputs, shift, outside: coefficient(0) },
                    )
                }
                _ => super::launch::with(
                    function,
                    shape,
                    ReduceArguments { len, sweep, inputs: [x, y, z], scratch },
                ),
            }
        }
    }
}

/// The kernel that runs the whole of a pass, and the loads that it takes.
fn direct_kernel(shape: &Shape) -> Option<(KernelId, &[NodeId])> {
    let mut computed = shape.nodes.iter().filter(|node| node.operation != Operation::Load);
    match ([computed.next(), computed.next()], &shape.stores[..], &shape.reductions[..]) {
        ([None, _], [], [only]) => Some((KernelId::Reduce(only.opcode), only.inputs())),
        ([Some(only), None], [_], []) => {
            let kernel = match only.operation {
                Operation::Map(opcode) => KernelId::Stream(opcode),
                Operation::Index => KernelId::Pattern(Pattern::Index),
                Operation::Coordinate(_) => KernelId::Pattern(Pattern::Coordinate),
                Operation::Shift(_) => KernelId::Pattern(Pattern::Shifted),
                Operation::Gather => KernelId::Pattern(Pattern::Gathered),
                Operation::Multiply => KernelId::Pattern(Pattern::Multiplied),
                Operation::Load => return None,
            };
            Some((kernel, only.inputs()))
        }
        ([Some(invert), None], [store], [count]) => {
            let is_inv_test = invert.operation
                == Operation::Map(elementwise::Opcode::InverseOrKeep)
                && count.opcode == reduction::Opcode::Zeros
                && (count.inputs[0], store.overwrites)
                    == (invert.inputs[0], Some(invert.inputs[1]));
            is_inv_test.then(|| (KernelId::Invert, invert.inputs()))
        }
        _ => None,
    }
}

/// What a pattern's kernel needs to know of its grid.
fn shift_of(operation: Operation) -> Shift {
    let along = |axis| Shift { axis, by: 0, edge: Edge::Wrap };
    match operation {
        Operation::Shift(shift) => shift.along_axis(),
        Operation::Coordinate(axis) => along(axis),
        _ => along(Axis {
            stride: std::num::NonZero::<u32>::MIN,
            size: std::num::NonZero::<u32>::MIN,
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::random;

    #[test]
    fn every_pass_fits_its_kernel() {
        for seed in 0..300 {
            let Interpreted { cut, methods } =
                Interpreted::new(&random::sample(seed).program.shape);
            for (pass, method) in cut.passes.iter().zip(methods) {
                if let Method::Interpreter(_) = method {
                    let nodes = &pass.shape.nodes;
                    assert!(!pass.has_halo, "{seed}");
                    assert!(nodes.len() <= MAX_VALUES && pass.stores.len() <= MAX_STORES, "{seed}");
                    assert!(
                        !nodes.iter().any(|node| (LIMITS.runs_alone)(node.operation)),
                        "{seed}"
                    );
                }
            }
        }
    }
}
