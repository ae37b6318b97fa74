//! Runs the block kernels on either back end.

#![expect(unsafe_code, reason = "kernels take raw memory")]

use warpvec::{Context, NVector, NVectorRef, Real, StreamPartitioning};
use warpvec_block_kernels::{Arguments, Kernel, Layout, PTX};

use super::structure::Colouring;
use crate::error::Result;
use crate::space::Space;

/// A cell's work is long, so small blocks spread a few thousand cells over a whole GPU.
const GPU_BLOCK_SIZE: u32 = 64;
/// Fewer matrix entries than this are not worth a CPU thread.
const ENTRIES_PER_SHARE: usize = 1 << 14;

#[derive(Clone)]
pub(super) struct Kernels {
    pub layout: Layout,
    /// One for each [`Kernel`] on a GPU, and none on the CPU.
    on_gpu: Vec<warpvec::Kernel>,
}

impl Kernels {
    pub fn new<T: Real>(context: &Context, layout: Layout) -> Result<Self> {
        let mut on_gpu = Vec::new();
        if context.is_gpu() {
            let module = context.load_module(PTX)?;
            for kernel in Kernel::ALL {
                on_gpu.push(module.kernel(&format!(
                    "{}_f{}",
                    kernel.name(),
                    8 * size_of::<T>()
                ))?);
            }
        }
        Ok(Self { layout, on_gpu })
    }

    /// `x`, with zeros in place of the other colours.
    pub fn select<T: Real>(
        &self,
        space: &Space<T>,
        colouring: Colouring,
        x: &NVectorRef<T>,
    ) -> Result<NVector<T>> {
        let mut selection = space.zeros()?;
        self.run(Kernel::Select, colouring, &mut selection, &[x])?;
        Ok(selection)
    }

    pub fn run<T: Real>(
        &self,
        kernel: Kernel,
        Colouring { colours, colour }: Colouring,
        output: &mut NVectorRef<T>,
        inputs: &[&NVectorRef<T>],
    ) -> Result<()> {
        let Layout { species, cells, is_by_species } = self.layout;
        let length = |index: usize| inputs.get(index).map_or(0, |input| input.len());
        assert_eq!((output.len(), [0, 1, 2].map(length)), kernel.lengths(self.layout));
        if cells == 0 {
            return Ok(());
        }
        let inputs = [0, 1, 2].map(|index| *inputs.get(index).unwrap_or(&inputs[0]));
        let writes_all = kernel != Kernel::KeepColumns;

        if let Some(on_gpu) = self.on_gpu.get(kernel as usize) {
            let launch = on_gpu.launch();
            let launch =
                if writes_all { launch.overwrite(output) } else { launch.read_write(output) };
            let launch = inputs.into_iter().fold(launch, |launch, input| launch.read(input));
            let words = [species, cells, is_by_species.into(), colours, colour];
            let launch = words.into_iter().fold(launch, |launch, word| launch.scalar(word));
            let partitioning = StreamPartitioning::one_pack_per_thread(GPU_BLOCK_SIZE)?;
            // SAFETY: these are every kernel's parameters, and the lengths were checked above.
            return Ok(unsafe { launch.stream(&partitioning, cells) }?);
        }

        let context = inputs[0].context();
        let guards = [inputs[0].host_read()?, inputs[1].host_read()?, inputs[2].host_read()?];
        let mut output =
            if writes_all { output.host_overwrite() } else { output.host_read_write() }?;
        let (output, inputs) = (output.as_mut_ptr(), guards.each_ref().map(|guard| guard.as_ptr()));
        let arguments = &Arguments { output, inputs, layout: self.layout, colours, colour };
        let share = ENTRIES_PER_SHARE.div_ceil(species * species);
        context.in_parallel(cells.div_ceil(share), |index| {
            // SAFETY: the lengths were checked, the guards hold the memory, and shares are disjoint.
            unsafe { kernel.run(arguments, index * share..cells.min((index + 1) * share)) }
        });
        Ok(())
    }
}
