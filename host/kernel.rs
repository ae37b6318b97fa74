//! Users' own kernels.

use std::ffi::c_void;
use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::backend::Scratch;
use crate::backend::cuda::{Function, GpuScratch, LoadedModule};
use crate::context::Operand;
use crate::{
    Access, Context, Error, LaunchShape, NVectorRef, Real, ReducePartitioning, Result,
    StreamPartitioning,
};

/// PTX that the driver has compiled for one context; see [`Context::load_module`].
#[derive(Clone, Debug)]
pub struct Module {
    context: Context,
    loaded: Arc<LoadedModule>,
}

impl Context {
    /// Compiles PTX, such as `warpvec-kernel-builder` makes, for this context's GPU. If the driver
    /// refuses it, the error holds the driver's log. Loading the same text again costs little.
    pub fn load_module(&self, ptx: &str) -> Result<Module> {
        Ok(Module { context: self.clone(), loaded: self.module(ptx)? })
    }
}

impl Module {
    /// The kernel with this exported name.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        Ok(Kernel {
            function: Arc::new(Mutex::new(self.loaded.function(name)?)),
            name: name.to_owned(),
            context: self.context.clone(),
        })
    }
}

/// One kernel of a [`Module`].
#[derive(Clone, Debug)]
pub struct Kernel {
    function: Arc<Mutex<Function>>,
    name: String,
    context: Context,
}

impl Kernel {
    /// Starts a launch. Add the arguments in the order of the kernel's parameters.
    pub fn launch(&self) -> Launch<'_> {
        Launch { kernel: self, words: SmallVec::new(), uses: SmallVec::new() }
    }
}

/// A number that a kernel can take by value.
pub trait Scalar: Copy {
    /// Its bytes, in the low end of a word.
    fn to_word(self) -> u64;
}

macro_rules! scalars {
    ($($type:ty),*) => {$(
        impl Scalar for $type {
            fn to_word(self) -> u64 {
                let mut word = [0; 8];
                word[..size_of::<Self>()].copy_from_slice(&self.to_le_bytes());
                u64::from_le_bytes(word)
            }
        }
    )*};
}

scalars!(f32, f64, i32, i64, u32, u64, usize);

/// The arguments of one launch. A vector arrives in the kernel as a pointer to its first element,
/// with all queued work on it done.
#[derive(Debug)]
#[must_use = "nothing runs until `stream`, `reduce` or `blocks` is called"]
pub struct Launch<'a> {
    kernel: &'a Kernel,
    words: SmallVec<[u64; 16]>,
    /// The vectors, each with the index of its word.
    uses: SmallVec<[(Operand<'a>, Access, usize); 6]>,
}

impl<'a> Launch<'a> {
    /// Adds a `*const T`.
    pub fn read<T: Real>(self, vector: &'a NVectorRef<T>) -> Self {
        self.vector(vector.operand(), Access::Read)
    }

    /// Adds a `*mut T` that the kernel reads and writes.
    pub fn read_write<T: Real>(self, vector: &'a mut NVectorRef<T>) -> Self {
        self.vector(vector.operand(), Access::ReadWrite)
    }

    /// Adds a `*mut T` whose every element the kernel writes. The old contents are unspecified.
    pub fn overwrite<T: Real>(self, vector: &'a mut NVectorRef<T>) -> Self {
        self.vector(vector.operand(), Access::Overwrite)
    }

    /// Adds a number.
    pub fn scalar(mut self, value: impl Scalar) -> Self {
        self.words.push(value.to_word());
        self
    }

    /// Launches the kernel with the shape [`StreamPartitioning::for_items`], and does not wait.
    /// The kernel should loop over `grid_stride(items)`.
    ///
    /// # Safety
    /// 1. The arguments must match the kernel's parameters in number, order and type.
    /// 2. The kernel must stay inside the vectors, and write only those added as writable.
    /// 3. No thread may write an element that another thread uses.
    pub unsafe fn stream(self, partitioning: &StreamPartitioning, items: usize) -> Result<()> {
        // SAFETY: the caller's duty.
        self.run(|launch| unsafe { launch.submit(partitioning.for_items(items), None) })
    }

    /// Launches the kernel with the shape [`ReducePartitioning::for_items`] and one more argument,
    /// a `ReduceScratch`, and waits for the value that its threads pass to `grid_reduce`.
    ///
    /// # Safety
    /// As for [`Self::stream`]; and every thread must call `grid_reduce` once.
    pub unsafe fn reduce(self, partitioning: &ReducePartitioning, items: usize) -> Result<f64> {
        // SAFETY: the caller's duty.
        unsafe {
            self.run_with_scratch(partitioning, items, |kernel, scratch| {
                kernel.context.tally().waited();
                scratch
                    .wait_for(0, &mut None)?
                    .ok_or_else(|| Error::NoResult { name: kernel.name.clone() })
            })
        }
    }

    /// Like [`Self::reduce`], for a kernel that stops at `block_reduce` and leaves each block's
    /// result in `ReduceScratch::partials`. It does not wait; get the results with
    /// [`ReducePartitioning::copy_scratch_to_host`] before the partitioning's next reduction.
    ///
    /// # Safety
    /// As for [`Self::stream`].
    pub unsafe fn blocks(self, partitioning: &ReducePartitioning, items: usize) -> Result<()> {
        // SAFETY: the caller's duty.
        unsafe { self.run_with_scratch(partitioning, items, |_, _| Ok(())) }
    }

    unsafe fn run_with_scratch<R>(
        self,
        partitioning: &ReducePartitioning,
        items: usize,
        then: impl FnOnce(&Kernel, &GpuScratch) -> Result<R>,
    ) -> Result<R> {
        self.kernel.context.owns(partitioning.context_id)?;
        self.run(|launch| {
            let Scratch::Gpu(scratch) = &mut *partitioning.scratch() else {
                return Err(Error::NeedsGpu);
            };
            let shape = partitioning.for_items(items);
            scratch.begin(1, shape.grid_size)?;
            let mut argument = scratch.argument(shape.grid_size, false);
            // SAFETY: the duty of the public methods' callers.
            unsafe { launch.submit(shape, Some((&raw mut argument).cast()))? };
            then(launch.kernel, scratch)
        })
    }

    fn vector(mut self, operand: Operand<'a>, access: Access) -> Self {
        self.uses.push((operand, access, self.words.len()));
        self.scalar(0u64)
    }

    fn run<R>(mut self, work: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        let context = &self.kernel.context;
        self.uses.iter().try_for_each(|(operand, ..)| context.owns(operand.context().id()))?;
        let regions: SmallVec<[_; 6]> =
            self.uses.iter().map(|&(operand, access, _)| (operand.region(), access)).collect();
        context.outside(|outside| {
            outside.prepare_device(&regions)?;
            for &(operand, _, word) in &self.uses {
                self.words[word] = outside.address(operand.region());
            }
            let result = work(&mut self)?;
            let passes =
                |access: Access| usize::from(access.reads()) + usize::from(access.writes());
            let moved = self
                .uses
                .iter()
                .map(|&(operand, access, _)| passes(access) * operand.extent().bytes());
            context.tally().launched(1, moved.sum());
            outside.update_lent_hosts().map(|()| result)
        })
    }

    unsafe fn submit(&mut self, shape: LaunchShape, last: Option<*mut c_void>) -> Result<()> {
        let words = self.words.iter_mut().map(|word| std::ptr::from_mut(word).cast());
        let mut arguments: SmallVec<[*mut c_void; 17]> = words.chain(last).collect();
        // SAFETY: the duty of the public methods' callers.
        unsafe { self.kernel.function.lock().launch(shape, &mut arguments) }
    }
}
