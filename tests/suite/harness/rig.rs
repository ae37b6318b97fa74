//! What a case works with.

use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use warpvec::cudarc::driver::CudaContext;
use warpvec::{
    Context, Counters, NVector, Queueing, Real, ReducePartitioning, Result, StreamPartitioning,
};

use super::Outcome;
use super::setups::Setup;

const CHILD_VARIABLE: &str = "WARPVEC_SUITE_CHILD";
/// A child process that lives this long has hung.
const CHILD_LIFE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Cpu,
    Cuda,
}

impl Backend {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
        }
    }

    /// A new context with the given settings.
    pub fn open(self, setup: Setup) -> Result<Context> {
        // Without this the driver would start afresh, slowly, whenever no case had a context.
        static KEEPS_DRIVER_UP: OnceLock<Option<Arc<CudaContext>>> = OnceLock::new();
        let ctx = match self {
            Self::Cpu => Context::cpu(),
            Self::Cuda => {
                let ctx = Context::cuda(0)?;
                KEEPS_DRIVER_UP
                    .get_or_init(|| ctx.cuda_stream().map(|stream| stream.context().clone()));
                ctx
            }
        };
        ctx.set_queueing(setup.queueing)?;
        ctx.set_compiling(setup.compiling);
        if setup.is_starved {
            ctx.set_spare_memory_limit(0);
        }
        if let Some((size, most)) = setup.blocks {
            ctx.set_stream_partitioning(StreamPartitioning::grid_stride(size, most)?);
            ctx.set_reduce_partitioning(ReducePartitioning::new(&ctx, size, most)?)?;
        }
        if let Some(threads) = setup.threads {
            ctx.set_threads(threads)?;
        }
        Ok(ctx)
    }
}

/// A context that belongs to one case.
pub struct Rig {
    pub ctx: Context,
    pub backend: Backend,
    pub setup: Setup,
    name: String,
}

impl Rig {
    /// Runs a case, which must leave no memory behind.
    pub(super) fn run(
        name: String,
        backend: Backend,
        setup: Setup,
        body: &dyn Fn(&Self) -> Outcome,
    ) -> Outcome {
        let rig = Self { ctx: backend.open(setup)?, backend, setup, name };
        if rig.is_child() {
            std::thread::spawn(|| {
                std::thread::sleep(CHILD_LIFE);
                eprintln!("the child process hung");
                std::process::exit(1);
            });
        }
        body(&rig)?;
        assert_eq!(rig.ctx.memory_stats().live_bytes, 0, "memory outlived its vectors");
        Ok(())
    }

    /// Another context with the same partitioning.
    pub fn sibling(&self, queueing: Queueing) -> Result<Context> {
        self.backend.open(Setup { queueing, ..self.setup })
    }

    pub fn vector<T: Real>(&self, values: &[T]) -> Result<NVector<T>> {
        NVector::from_slice_in(&self.ctx, values, self.setup.kind)
    }

    pub fn vectors<T: Real>(&self, lists: &[Vec<T>]) -> Result<Vec<NVector<T>>> {
        lists.iter().map(|values| self.vector(values)).collect()
    }

    pub fn zeros<T: Real>(&self, len: usize) -> Result<NVector<T>> {
        NVector::zeros_in(&self.ctx, len, self.setup.kind)
    }

    /// What `work` adds to the counters, from an empty queue.
    pub fn cost(&self, work: impl FnOnce() -> Outcome) -> Outcome<Counters> {
        self.ctx.flush()?;
        let before = self.ctx.counters();
        work()?;
        Ok(self.ctx.counters() - before)
    }

    /// Whether this process was started by [`Self::child`].
    pub fn is_child(&self) -> bool {
        std::env::var_os(CHILD_VARIABLE).is_some()
    }

    /// The command that runs this case alone, in another process.
    pub fn child(&self) -> Outcome<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["--exact", &self.name, "--include-ignored"]).env(CHILD_VARIABLE, "1");
        Ok(command)
    }

    /// Runs `body` in another process with `variables` set. It must pass, with nothing on stderr.
    pub fn in_child(&self, variables: &[(&str, &str)], body: impl FnOnce() -> Outcome) -> Outcome {
        if self.is_child() {
            return body();
        }
        let output = self.child()?.envs(variables.iter().copied()).output()?;
        let [out, err] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        let passed = output.status.success() && out.contains(" 1 passed") && err.is_empty();
        assert!(passed, "the child process ended with {}:\n{out}{err}", output.status);
        Ok(())
    }
}
