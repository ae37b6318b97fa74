//! Calls the C program in `c_interface.c`.

use std::ffi::{c_int, c_long, c_void};
use std::ptr::null_mut;

use anyhow::{Result, ensure};

use crate::fisher::{END, Fisher, TOLERANCE};
use crate::race::{Method, Work};

#[repr(C)]
struct Task<'a> {
    is_stiff: c_int,
    end: f64,
    tolerance: f64,
    kernel: unsafe extern "C" fn(&Fisher, *const f64, *mut f64) -> c_int,
    state: &'a Fisher,
}

/// A `SUNContext` and two `N_Vector`s.
type Objects = [*mut c_void; 3];

unsafe extern "C" {
    fn program_open(
        objects: &mut Objects,
        on_gpu: c_int,
        threads: c_int,
        len: usize,
        start: *const f64,
    ) -> c_int;
    fn program_solve(objects: &Objects, task: &Task) -> c_long;
    fn program_read(objects: &Objects, y: *mut f64) -> c_int;
    fn program_counters(objects: &Objects, launches_waits_and_bytes: &mut [u64; 3]) -> c_int;
    fn program_close(objects: &mut Objects);
}

unsafe extern "C" fn kernel(problem: &Fisher, u: *const f64, du: *mut f64) -> c_int {
    // SAFETY: the C program has acquired two distinct vectors of the problem's length.
    unsafe { problem.by_kernel_on_pointers(u, du) }.map_or(-1, |()| 0)
}

pub struct Program<'a> {
    objects: Objects,
    problem: &'a Fisher,
}

impl<'a> Program<'a> {
    pub fn open(problem: &'a Fisher) -> Result<Self> {
        let (context, start) = (problem.start.context(), problem.start.to_vec()?);
        let mut program = Self { objects: [null_mut(); 3], problem };
        let (on_gpu, threads) = (context.is_gpu().into(), context.threads().try_into()?);
        // SAFETY: it reads `start.len()` values.
        let flag = unsafe {
            program_open(&mut program.objects, on_gpu, threads, start.len(), start.as_ptr())
        };
        ensure!(flag == 0, "the C program could not make its vectors");
        Ok(program)
    }

    pub fn solve(&self, method: Method) -> Result<Work> {
        let is_stiff = (method == Method::Stiff).into();
        let task = Task { is_stiff, end: END, tolerance: TOLERANCE, kernel, state: self.problem };
        let (mut before, mut after) = ([0; 3], [0; 3]);
        let kernels_before = self.problem.start.context().counters().launches;
        // SAFETY: the objects are open, and the task outlives the call.
        let steps = unsafe {
            program_counters(&self.objects, &mut before);
            let steps = program_solve(&self.objects, &task);
            program_counters(&self.objects, &mut after);
            steps
        };
        ensure!(steps >= 0, "the C program's solve failed");
        // The kernel is launched through the problem's context, which does not see its operands.
        let kernels = self.problem.start.context().counters().launches - kernels_before;
        let kernel_bytes = kernels * (2 * size_of::<f64>() * self.problem.start.len()) as u64;
        let (launches, bytes) =
            (after[0] - before[0] + kernels, after[2] - before[2] + kernel_bytes);
        Ok(Work { steps: steps as u64, traffic: Some((launches, bytes)) })
    }

    pub fn solution(&self) -> Result<Vec<f64>> {
        let mut y = vec![0.0; self.problem.start.len()];
        // SAFETY: `y` has the vector's length.
        let flag = unsafe { program_read(&self.objects, y.as_mut_ptr()) };
        ensure!(flag == 0, "cannot read the C program's result");
        Ok(y)
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: each object is live or null.
        unsafe { program_close(&mut self.objects) }
    }
}
