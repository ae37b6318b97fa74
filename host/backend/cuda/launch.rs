//! Picks the kernel for a program, and launches it.

use warpvec_kernels::arguments::{ReduceArguments, StreamArguments, Sweep};
use warpvec_kernels::program::{LONG_WORDS, SHORT_WORDS};
use warpvec_kernels::{ReduceScratch, elementwise, reduction};

use super::fused::{encode, encoded_words, lay_out};
use super::kernels::{KernelId, Kernels};
use super::{GpuScratch, Stream};
use crate::queue::Program;
use crate::{LaunchShape, Result};

pub(crate) struct Gpu {
    pub stream: Stream,
    kernels: Kernels,
    /// Whether the stream's last kernel went from the end of its vectors to their start.
    pub swept_backwards: bool,
}

/// A program that has a kernel of its own.
enum Direct {
    Stream(KernelId, StreamArguments),
    Reduce(KernelId, ReduceArguments),
}

impl Gpu {
    pub(crate) fn new(stream: Stream) -> Result<Self> {
        Ok(Self {
            kernels: Kernels::new(stream.device.architecture)?,
            stream,
            swept_backwards: false,
        })
    }

    /// Launches `program`, and returns the bytes that it moves. If it reduces, `scratch` must have
    /// begun the call.
    ///
    /// # Safety
    /// The program's vectors must be valid, and the caller must have the right to read its loads
    /// and write its stores.
    pub(crate) unsafe fn run(
        &mut self,
        program: &Program,
        shape: LaunchShape,
        scratch: Option<&mut GpuScratch>,
    ) -> Result<usize> {
        // A reduction's order is fixed. It goes backwards because users' kernels go forwards.
        self.swept_backwards = scratch.is_some() || !self.swept_backwards;
        let sweep = Sweep::new(
            program.extent.packs(),
            shape.grid_size,
            shape.block_size,
            self.swept_backwards,
        );
        let results = scratch
            .as_ref()
            .map(|scratch| scratch.argument(shape.grid_size, true))
            .unwrap_or_default();
        let mut bytes_moved = program.bytes_moved();
        // SAFETY: each kernel gets the argument type that it declares; the rest is the caller's duty.
        unsafe {
            match direct(program, sweep, results) {
                Some(Direct::Stream(kernel, arguments)) => {
                    self.launch(kernel, program, shape, arguments)?
                }
                Some(Direct::Reduce(kernel, arguments)) => {
                    if let KernelId::Invert = kernel {
                        bytes_moved = 2 * program.extent.bytes();
                    }
                    self.launch(kernel, program, shape, arguments)?;
                }
                None => {
                    let (header, shape) =
                        lay_out(program, shape, self.swept_backwards, results, &self.stream.device);
                    if encoded_words(program) <= SHORT_WORDS {
                        self.launch(
                            KernelId::ShortProgram,
                            program,
                            shape,
                            encode::<SHORT_WORDS>(program, header),
                        )?;
                    } else {
                        self.launch(
                            KernelId::LongProgram,
                            program,
                            shape,
                            encode::<LONG_WORDS>(program, header),
                        )?;
                    }
                }
            }
        }
        if let Some(scratch) = scratch {
            for reduction in &program.reductions {
                scratch.expect(reduction.opcode.combine(), shape.grid_size);
            }
        }
        Ok(bytes_moved)
    }

    #[inline]
    unsafe fn launch<A>(
        &mut self,
        kernel: KernelId,
        program: &Program,
        shape: LaunchShape,
        mut argument: A,
    ) -> Result<()> {
        let function = self.kernels.get(&self.stream, kernel, program.extent.precision)?;
        // SAFETY: the caller's duty.
        unsafe { function.launch(shape, &mut [(&raw mut argument).cast()]) }
    }
}

fn direct(program: &Program, sweep: Sweep, scratch: ReduceScratch) -> Option<Direct> {
    let len = program.extent.len as u64;
    let address = |slots: &[u8], index: usize| {
        slots.get(index).map_or(0, |&slot| program.loads[usize::from(slot)])
    };
    let stream = |opcode: elementwise::Opcode, slots: &[u8], output, coefficients| {
        let inputs = std::array::from_fn(|index| address(&slots[..opcode.inputs()], index));
        Direct::Stream(
            KernelId::Stream(opcode),
            StreamArguments { len, sweep, output, inputs, coefficients },
        )
    };
    let reduce = |kernel, slots: &[u8]| {
        let inputs = std::array::from_fn(|index| address(slots, index));
        Direct::Reduce(kernel, ReduceArguments { len, sweep, inputs, scratch })
    };
    Some(match (&*program.instructions, &*program.stores, &*program.reductions) {
        ([], [store], []) => {
            stream(elementwise::Opcode::Assign, &[store.slot], store.address, [0.0; 2])
        }
        ([only], [store], []) => {
            stream(only.opcode, &only.inputs, store.address, only.coefficients)
        }
        ([], [], [only]) => {
            reduce(KernelId::Reduce(only.opcode), &only.inputs[..only.opcode.inputs()])
        }
        ([invert], [store], [count])
            if (invert.opcode, count.opcode)
                == (elementwise::Opcode::InverseOrKeep, reduction::Opcode::Zeros)
                && (store.slot, store.address) == (invert.output, address(&invert.inputs, 1))
                && count.inputs[0] == invert.inputs[0]
                && count.inputs[0] != invert.output =>
        {
            reduce(KernelId::Invert, &invert.inputs)
        }
        _ => return None,
    })
}
