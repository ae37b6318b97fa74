//! Has the driver compile shapes, on threads that no call waits for.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

use super::costs::Target;
use super::exit::{arrange_to_wait, compile_before_exit};
use super::writer::KERNEL_NAME;
use super::{Compiled, Kernel, Source, Variant};
use crate::backend::cuda::module::MachineCode;
use crate::backend::cuda::{LoadedModule, Stream};
use crate::program::{Cut, Shape};
use crate::{Error, LaunchShape, Result};

const MAX_THREADS: usize = 4;

/// The process's jobs that no thread has begun, and the threads that will get to them.
struct Backlog {
    jobs: Vec<Weak<Job>>,
    threads: usize,
}

static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog { jobs: Vec::new(), threads: 0 });

type Outcome = Result<(Cut, Vec<(MachineCode, Option<LaunchShape>)>)>;

/// One shape's compilation. If it is dropped before a thread gets to it, it is not done.
pub(crate) struct Job {
    shape: Shape,
    variant: Variant,
    stream: Stream,
    outcome: OnceLock<Outcome>,
}

impl Job {
    pub(in crate::backend::cuda) fn new(
        shape: Shape,
        variant: Variant,
        stream: Stream,
    ) -> Arc<Self> {
        Arc::new(Self { shape, variant, stream, outcome: OnceLock::new() })
    }

    pub(in crate::backend::cuda) fn start_in_background(self: &Arc<Self>) {
        arrange_to_wait(&self.stream);
        let mut backlog = BACKLOG.lock();
        backlog.jobs.push(Arc::downgrade(self));
        // With no thread to be had, the interpreter goes on.
        if backlog.threads < MAX_THREADS
            && std::thread::Builder::new().name("warpvec-compiler".into()).spawn(work).is_ok()
        {
            backlog.threads += 1;
        }
    }

    pub(in crate::backend::cuda) fn is_done(&self) -> bool {
        self.outcome.get().is_some()
    }

    /// Does the job on this thread, or waits for the one that is doing it.
    pub(crate) fn finish(&self) {
        self.outcome();
    }

    pub(in crate::backend::cuda) fn load(&self) -> Result<Compiled> {
        let (cut, kernels) = self.outcome().as_ref().map_err(Error::clone)?;
        let load = |(code, shape): &(MachineCode, Option<LaunchShape>)| {
            let function = Arc::new(LoadedModule::from_machine_code(&self.stream, code)?)
                .function(KERNEL_NAME)?;
            function.allow_all_shared_memory()?;
            Ok(Kernel { function, shape: *shape, words: Vec::new() })
        };
        Ok(Compiled { cut: cut.clone(), kernels: kernels.iter().map(load).collect::<Result<_>>()? })
    }

    fn outcome(&self) -> &Outcome {
        self.outcome.get_or_init(|| {
            let Source { cut, kernels } =
                Source::new(&self.shape, self.variant, Target::of(&self.stream.device));
            let compile = |(ptx, shape)| Ok((compile_before_exit(&self.stream, ptx)?, shape));
            Ok((cut, kernels.into_iter().map(compile).collect::<Result<_>>()?))
        })
    }
}

/// Takes the newest job first, as the likeliest to be still in use. The thread ends when there is none.
fn work() {
    loop {
        let mut backlog = BACKLOG.lock();
        let Some(job) = backlog.jobs.pop() else {
            backlog.threads -= 1;
            return;
        };
        drop(backlog);
        // A job that panics stays undone, and must not take the thread from the others.
        let _ = catch_unwind(AssertUnwindSafe(|| job.upgrade().inspect(|job| job.finish())));
    }
}
