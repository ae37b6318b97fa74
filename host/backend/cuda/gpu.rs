//! Runs programs on a GPU: each shape on the prebuilt kernels at first, and on its own once the
//! driver has compiled it.

use std::sync::Arc;

use cudarc::driver::result;
use hashlink::LruCache;
use smallvec::SmallVec;
use warpvec_kernels::arguments::BLOCK_REDUCE_BYTES;

use super::compiled::{Compiled, Job, Variant};
use super::interpreted::Interpreted;
use super::kernels::Kernels;
use super::launch::Launch;
use super::{GpuScratch, LoadedModule, Stream};
use crate::Result;
use crate::backend::cache::ShapeCache;
use crate::backend::{Borrow, Work};
use crate::program::{Bindings, Blocks, Cut, Program, Shape};

/// When a GPU gives a program a kernel of its own. The choice changes speed, never a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compiling {
    /// Once the program has recurred, on another thread. Until then it is interpreted.
    #[default]
    InBackground,
    /// Before its first run. The call waits, and returns the error if the driver refuses.
    AtOnce,
    /// Never, and kernels that are compiled already are not used.
    Off,
}

/// A shape is compiled once it has been interpreted for about this many launches on short vectors.
const WORTH_COMPILING: usize = 16;
/// A launch that moves this much counts as two.
const BYTES_OF_A_LAUNCH: usize = 4 << 20;

const MAX_MODULES: usize = 32;

pub(crate) struct Gpu {
    pub stream: Stream,
    pub compiling: Compiling,
    /// Whether the stream's last kernel went from the end of its vectors to their start.
    pub swept_backwards: bool,
    kernels: Kernels,
    lowered: ShapeCache<Lowered>,
    /// The users' own modules, by their text.
    modules: LruCache<String, Arc<LoadedModule>>,
}

/// How a program's launches are divided, and where a reduction's blocks meet.
pub(in crate::backend) struct Partitioning<'a> {
    pub stream: Blocks,
    pub reduce: Blocks,
    /// If the program reduces; it must have begun the call.
    pub scratch: Option<&'a mut GpuScratch>,
}

struct Lowered {
    interpreted: Interpreted,
    runs: usize,
    /// What its runs have cost, in launches.
    spent: usize,
    compiled: SmallVec<[(Variant, Compilation); 1]>,
}

enum Compilation {
    Started(Arc<Job>),
    Loaded(Compiled),
    Failed,
}

impl Gpu {
    pub(crate) fn new(stream: Stream) -> Result<Self> {
        Ok(Self {
            kernels: Kernels::new(stream.device.architecture)?,
            stream,
            compiling: Compiling::default(),
            swept_backwards: false,
            lowered: ShapeCache::default(),
            modules: LruCache::new(MAX_MODULES),
        })
    }

    /// A module of the user's, which is compiled only if it has not been lately.
    pub(crate) fn module(&mut self, ptx: &str) -> Result<Arc<LoadedModule>> {
        if let Some(known) = self.modules.get(ptx) {
            return Ok(known.clone());
        }
        let loaded = Arc::new(LoadedModule::new(&self.stream, ptx)?);
        self.modules.insert(ptx.to_owned(), loaded.clone());
        Ok(loaded)
    }

    /// The compilations that may not have finished.
    pub(crate) fn jobs(&self) -> Vec<Arc<Job>> {
        let compilations = self.lowered.values().flat_map(|lowered| &lowered.compiled);
        let job = |(_, compilation): &(Variant, Compilation)| match compilation {
            Compilation::Started(job) => Some(job.clone()),
            _ => None,
        };
        compilations.filter_map(job).collect()
    }

    /// The device's memory that nobody has taken; 0 if the driver does not say.
    pub(crate) fn free_bytes(&self) -> usize {
        self.stream
            .bind()
            .ok()
            .and_then(|_bound| result::mem_get_info().ok())
            .map_or(0, |(free, _)| free)
    }

    /// # Safety
    /// As for [`crate::backend::Backend::run`].
    pub(in crate::backend) unsafe fn run(
        &mut self,
        Program { shape, bindings }: &mut Program,
        mut partitioning: Partitioning,
        borrow: Borrow,
    ) -> Result<Work> {
        let Self { stream, compiling, swept_backwards, kernels, lowered, .. } = self;
        let lowered = lowered.get(shape, Lowered::new);
        let mut runner = Runner { partitioning: &mut partitioning, swept_backwards };
        if *compiling != Compiling::Off && !lowered.interpreted.is_direct() {
            let variant = Variant::new(
                bindings,
                runner.partitioning.stream,
                runner.partitioning.reduce,
                shape,
            );
            if let Some(Compiled { cut, kernels }) =
                lowered.compiled(shape, variant, stream, *compiling)?
            {
                // SAFETY: the kernels were made for this shape and variant; the rest is the caller's duty.
                return runner.run(cut, bindings, borrow, |index, launch| unsafe {
                    kernels[index].launch(&cut.passes[index], launch)?;
                    Ok(cut.passes[index].bytes_moved(launch.bindings))
                });
            }
        }
        let Interpreted { cut, methods } = &lowered.interpreted;
        // The first pass may overwrite its inputs, so it must not run if a later one cannot.
        for method in &methods[1..] {
            kernels.get(stream, method.kernel(), shape.precision)?;
        }
        let work = runner.run(cut, bindings, borrow, |index, launch| {
            let (method, pass) = (&methods[index], &cut.passes[index]);
            let function = kernels.get(stream, method.kernel(), shape.precision)?;
            // SAFETY: the caller's duty.
            unsafe { method.launch(function, pass, launch, &stream.device)? };
            Ok(method.bytes_moved(pass, launch.bindings))
        })?;
        lowered.runs += 1;
        lowered.spent =
            lowered.spent.saturating_add(work.launches + work.bytes_moved / BYTES_OF_A_LAUNCH);
        Ok(work)
    }
}

impl Lowered {
    fn new(shape: &Shape) -> Self {
        Self { interpreted: Interpreted::new(shape), runs: 0, spent: 0, compiled: SmallVec::new() }
    }

    /// The shape's own kernels, if they are ready. Has them made if it is time to.
    #[inline]
    fn compiled(
        &mut self,
        shape: &Shape,
        variant: Variant,
        stream: &Stream,
        compiling: Compiling,
    ) -> Result<Option<&mut Compiled>> {
        let is_urgent = compiling == Compiling::AtOnce;
        let index = match self.compiled.iter().position(|known| known.0 == variant) {
            Some(index) => index,
            None if is_urgent || (self.runs > 0 && self.spent >= WORTH_COMPILING) => {
                let job = Job::new(shape.clone(), variant, stream.clone());
                if !is_urgent {
                    job.start_in_background();
                }
                self.compiled.push((variant, Compilation::Started(job)));
                self.compiled.len() - 1
            }
            None => return Ok(None),
        };
        let compilation = &mut self.compiled[index].1;
        if let Compilation::Started(job) = compilation
            && (is_urgent || job.is_done())
        {
            match job.load() {
                Err(error) if is_urgent => return Err(error),
                loaded => *compilation = loaded.map_or(Compilation::Failed, Compilation::Loaded),
            }
        }
        Ok(if let Compilation::Loaded(compiled) = compilation { Some(compiled) } else { None })
    }
}

/// Takes a program's passes in turn.
struct Runner<'a, 'p> {
    partitioning: &'a mut Partitioning<'p>,
    swept_backwards: &'a mut bool,
}

impl Runner<'_, '_> {
    /// `launch` starts the pass with an index, and returns the bytes that it moves.
    #[inline]
    fn run(
        &mut self,
        cut: &Cut,
        bindings: &mut Bindings,
        borrow: Borrow,
        mut launch: impl FnMut(usize, Launch) -> Result<usize>,
    ) -> Result<Work> {
        for &domain in &cut.temporaries {
            bindings.temporaries.push(borrow(bindings.extent(domain))?);
        }
        let mut bytes_moved = 0;
        for (index, pass) in cut.passes.iter().enumerate() {
            let (extent, reductions) = (bindings.extent(pass.domain), &pass.shape.reductions);
            let Partitioning { stream, reduce, scratch } = self.partitioning;
            let scratch = scratch.as_deref_mut().filter(|_| !reductions.is_empty());
            let shape = match scratch {
                Some(_) => reduce.shape(extent.packs(), BLOCK_REDUCE_BYTES),
                None => stream.shape(extent.packs(), 0),
            };
            // A reduction's order is fixed. It goes backwards because users' kernels go forwards.
            let backwards = scratch.is_some() || !*self.swept_backwards;
            *self.swept_backwards = backwards && !pass.has_halo;
            let results = scratch.as_ref().map(|scratch| scratch.argument(shape.grid_size, true));
            bytes_moved += launch(
                index,
                Launch { bindings, extent, shape, backwards, scratch: results.unwrap_or_default() },
            )?;
            if let Some(scratch) = scratch {
                reductions
                    .iter()
                    .for_each(|each| scratch.expect(each.opcode.combine(), shape.grid_size));
            }
        }
        Ok(Work { launches: cut.passes.len(), bytes_moved })
    }
}
