//! Where a family from the default constructor computes, on a machine with a GPU.
//!
//! Callbacks that loop on the host are far quicker with the vectors on the CPU, and kernels need
//! them on the GPU. A constructor cannot tell which is coming, so it guesses, and the family moves
//! when the program shows its hand. Each vector follows when it is next used with one that has.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use warpvec::{Context, Location};

use super::contexts::SharedContext;
use super::failure::Result;

/// A program may fill a clone or two on the host before it starts. More visits mean callbacks.
const CALLBACK_VISITS: u32 = 3;
/// From this size on, a wrong guess of the CPU costs a program with kernels dearly: host pointers
/// that it takes meanwhile pin their vectors to the host's memory.
const DEAR_TO_MISPLACE_BYTES: usize = 1 << 20;
/// From this size on the GPU is quicker for a program that uses no pointers at all.
pub(super) const QUICKER_ON_GPU_BYTES: usize = 256 << 10;
/// So many reductions with no visit from the host show such a program.
const UNVISITED_REDUCTIONS: usize = 32;
/// By the time that it has reduced this much, the CPU has spent what starting CUDA takes.
const WORTH_STARTING_CUDA_BYTES: usize = 4 << 30;

/// Whether the last family to show its hand had host callbacks.
static LATEST_WAS_ON_HOST: AtomicBool = AtomicBool::new(false);
static ANY_USED_DEVICE: AtomicBool = AtomicBool::new(false);

pub(super) struct Placement {
    cpu: Arc<SharedContext>,
    /// Whether the program has CUDA code of its own.
    has_kernels: bool,
    habits: Mutex<Habits>,
}

#[derive(Default)]
struct Habits {
    /// The GPU that the family has used, even if it has since left.
    gpu: Option<Arc<SharedContext>>,
    is_on_gpu: bool,
    /// Once it has, the family stays on the GPU.
    has_used_device: bool,
    /// The host's uses of clones until then.
    host_visits: u32,
    /// The host can use such a clone at any time, unseen.
    has_exposed_clone: bool,
    unvisited_reductions: usize,
    /// It moves only once on weak evidence, so that it cannot go to and fro.
    has_guessed_again: bool,
}

impl Habits {
    /// Stays on the CPU if the machine turns out to have no GPU.
    fn go_to_gpu(&mut self) -> Result<()> {
        if self.gpu.is_none() && SharedContext::has_gpu()? {
            self.gpu = Some(SharedContext::gpu()?);
        }
        self.is_on_gpu = self.gpu.is_some();
        Ok(())
    }

    fn has_host_callbacks(&self) -> bool {
        self.host_visits >= CALLBACK_VISITS
    }

    fn may_guess_again(&self) -> bool {
        !(self.has_used_device || self.has_guessed_again)
    }
}

impl Placement {
    pub fn new(cpu: Arc<SharedContext>, has_kernels: bool) -> Self {
        Self { cpu, has_kernels, habits: Mutex::default() }
    }

    /// A program that has no kernels starts on the CPU, and so does not wait for CUDA to start.
    pub fn guess(&self, bytes: usize) -> Result<Arc<SharedContext>> {
        if (self.has_kernels || ANY_USED_DEVICE.load(Relaxed))
            && (bytes >= DEAR_TO_MISPLACE_BYTES || !LATEST_WAS_ON_HOST.load(Relaxed))
        {
            self.habits.lock().go_to_gpu()?;
        }
        Ok(self.context())
    }

    pub fn cpu(&self) -> &Arc<SharedContext> {
        &self.cpu
    }

    /// Where the family's movable vectors belong now.
    pub fn context(&self) -> Arc<SharedContext> {
        let habits = self.habits.lock();
        habits.gpu.as_ref().filter(|_| habits.is_on_gpu).unwrap_or(&self.cpu).clone()
    }

    /// Every context that those vectors have been on.
    pub fn contexts(&self) -> Vec<Arc<SharedContext>> {
        [self.cpu.clone()].into_iter().chain(self.habits.lock().gpu.clone()).collect()
    }

    /// Takes note that the program wants something that only a GPU has.
    pub fn note_device_use(&self, is_movable: bool) -> Result<()> {
        let mut habits = self.habits.lock();
        if is_movable && !(habits.has_used_device && habits.is_on_gpu) {
            habits.go_to_gpu()?;
            ANY_USED_DEVICE.store(true, Relaxed);
            LATEST_WAS_ON_HOST.store(false, Relaxed);
        }
        habits.has_used_device = true;
        Ok(())
    }

    /// Takes note that the host asks for a clone's data.
    pub fn note_host_visit(&self, for_good: bool) {
        let mut habits = self.habits.lock();
        habits.unvisited_reductions = 0;
        habits.has_exposed_clone |= for_good;
        if !habits.has_used_device && !habits.has_host_callbacks() {
            habits.host_visits += 1;
            if habits.has_host_callbacks() {
                habits.is_on_gpu = false;
                LATEST_WAS_ON_HOST.store(true, Relaxed);
            }
        }
    }

    /// Whether [`Self::note_reduction`] could still move the family.
    pub fn is_watching(&self) -> bool {
        let habits = self.habits.lock();
        habits.may_guess_again() && !habits.has_exposed_clone
    }

    /// Takes note of a reduction on the CPU over a long vector of `bytes`.
    pub fn note_reduction(&self, bytes: usize) {
        let mut habits = self.habits.lock();
        habits.unvisited_reductions += 1;
        let count = habits.unvisited_reductions;
        if count >= UNVISITED_REDUCTIONS
            && habits.may_guess_again()
            && !habits.has_exposed_clone
            && (count * bytes >= WORTH_STARTING_CUDA_BYTES || SharedContext::any_gpu_is_open())
        {
            (habits.has_guessed_again, habits.host_visits) = (true, 0);
            // The CPU's answer is as good, so a GPU that fails is not missed.
            let _ = habits.go_to_gpu();
        }
    }

    /// Whether the family is where it is for a reason, and not by a guess.
    pub fn is_settled(&self) -> bool {
        let habits = self.habits.lock();
        !habits.may_guess_again() || habits.has_host_callbacks()
    }

    /// Joins a family that it is used with.
    pub fn join(&self, other: &Context) -> Result<()> {
        let mut habits = self.habits.lock();
        if habits.is_on_gpu != other.is_gpu() {
            (habits.has_guessed_again, habits.is_on_gpu) = (true, false);
            if other.is_gpu() {
                habits.go_to_gpu()?;
            }
        }
        Ok(())
    }

    /// Whether a program that asks should be told to use device pointers.
    pub fn offers_gpu(&self) -> bool {
        let habits = self.habits.lock();
        let is_at_work =
            habits.has_host_callbacks() || habits.unvisited_reductions >= UNVISITED_REDUCTIONS;
        (self.has_kernels || !is_at_work) && SharedContext::has_gpu() == Ok(true)
    }

    /// Whether the pointer from a getter for `side` may really be for the host. Ginkgo's host
    /// executor takes the device getter whenever the vector has one.
    pub fn host_may_use(&self, side: Location) -> bool {
        side == Location::Host || !self.has_kernels || self.habits.lock().has_host_callbacks()
    }
}
