//! C programs on SUNDIALS' vectors and on warpvec's, from the library that
//! `benches/peers/sundials/build` makes. `race.h` there declares the same types and functions.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use clap::ValueEnum;
use libloading::Library;

const PATH_VARIABLE: &str = "WARPVEC_SUNDIALS_PEER";
/// How many more values than elements [`Programs::slots`] needs.
pub const SPARE_VALUES: usize = 16;

/// Which of SUNDIALS' vectors is the peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[repr(C)]
pub enum Hardware {
    /// NVECTOR_SERIAL
    Serial,
    /// NVECTOR_OPENMP
    Openmp,
    /// NVECTOR_CUDA
    Cuda,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
enum Kind {
    Sundials,
    Acquire,
    Getter,
    Recompiled,
}

/// One vector in one configuration.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Entrant {
    hardware: Hardware,
    threads: c_int,
    kind: Kind,
    fused: bool,
    bounded: bool,
    strided: bool,
    cvode_kernels: bool,
    classical: bool,
    fifth: bool,
}

impl Entrant {
    /// From a name such as `sundials+fused+bounded` or `acquire+classical`.
    pub fn named(name: &str, hardware: Hardware, threads: usize) -> Result<Self> {
        let mut words: Vec<&str> = name.split('+').collect();
        let kind = match words.remove(0) {
            "sundials" => Kind::Sundials,
            "acquire" => Kind::Acquire,
            "getter" => Kind::Getter,
            "recompiled" => Kind::Recompiled,
            other => bail!("{other} is not one of sundials, acquire, getter and recompiled"),
        };
        let settings = ["fused", "bounded", "strided", "cvode", "classical", "fifth"];
        ensure!(words.iter().all(|word| settings.contains(word)), "{name}: use only {settings:?}");
        let [fused, bounded, strided, cvode_kernels, classical, fifth] =
            settings.map(|setting| words.contains(&setting));
        let threads = if hardware == Hardware::Serial { 1 } else { threads.try_into()? };
        Ok(Self {
            hardware,
            threads,
            kind,
            fused,
            bounded,
            strided,
            cvode_kernels,
            classical,
            fifth,
        })
    }

    /// Whether the vector is SUNDIALS' own.
    pub fn is_peer(&self) -> bool {
        self.kind == Kind::Sundials
    }

    /// Whether all its settings mean something to `method`.
    pub fn suits(&self, method: Method) -> bool {
        (!self.cvode_kernels || matches!(method, Method::Bdf | Method::Adams))
            && (!self.classical || matches!(method, Method::Bdf | Method::Ida))
    }
}

/// One of SUNDIALS' integrators, with its default settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[repr(C)]
pub enum Method {
    /// CVODE's BDF, with GMRES
    Bdf,
    /// CVODE's Adams, with fixed-point iteration
    Adams,
    /// ERKStep
    Erk,
    /// IDA, with GMRES
    Ida,
}

/// The equations in `equations.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[repr(C)]
pub enum Reaction {
    /// Fisher-KPP, with one species
    Fisher,
    /// The Brusselator, with two
    Brusselator,
    /// Gray-Scott, with two
    GrayScott,
}

/// A reaction and diffusion on a periodic grid of unit spacing.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Problem {
    /// What solves it.
    pub method: Method,
    /// What happens in each cell.
    pub reaction: Reaction,
    /// The grid's rows and columns.
    pub shape: [usize; 2],
    /// The first species' diffusion coefficient.
    pub diffusion: f64,
    /// A solve runs from 0 to this time.
    pub end_time: f64,
    /// The relative and the absolute one.
    pub tolerances: [f64; 2],
}

/// What an entry's latest run did. Only warpvec counts the last three.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Work {
    /// The solver's steps.
    pub steps: u64,
    /// GMRES' iterations.
    pub krylov_iterations: u64,
    /// Kernels launched; on the CPU, loops over the data.
    pub launches: u64,
    /// Waits for a result.
    pub waits: u64,
    /// Not counting the right-hand side's.
    pub bytes_moved: u64,
}

/// The loaded library. It is never unloaded, since OpenMP's threads outlive it.
#[derive(Clone, Copy)]
pub struct Programs(&'static Library);

/// Calls a function of `race.h`. The arguments and the return type must be those declared there.
macro_rules! call {
    ($programs:expr, $name:ident($($argument:expr => $Type:ty),*) -> $Output:ty) => {
        $programs.0.get::<unsafe extern "C" fn($($Type),*) -> $Output>(stringify!($name))?($($argument),*)
    };
}

type Handle = *mut c_void;

impl Programs {
    /// Loads the library that `scripts/bench` has built.
    pub fn load() -> Result<Self> {
        let path = std::env::var_os(PATH_VARIABLE)
            .with_context(|| format!("{PATH_VARIABLE} is not set; scripts/bench sets it"))?;
        // SAFETY: the library's initialisers only register its kernels.
        Ok(Self(Box::leak(Box::new(unsafe { Library::new(path) }?))))
    }

    /// A solver for `problem`. `initial` holds one plane for each species.
    pub fn solve(self, entrant: &Entrant, problem: &Problem, initial: &[f64]) -> Result<Entry> {
        let species = if problem.reaction == Reaction::Fisher { 1 } else { 2 };
        let (len, mut handle) = (initial.len(), std::ptr::null_mut());
        ensure!(
            len == species * problem.shape[0] * problem.shape[1],
            "the state has the wrong length"
        );
        // SAFETY: as declared, and `initial` has the problem's length.
        self.check(unsafe {
            call!(self, race_new_solve(entrant => _, problem => _, initial.as_ptr() => _, len => _, &raw mut handle => _) -> bool)
        })?;
        Ok(Entry { programs: self, handle, len })
    }

    /// Operands for every slot, which are [`SPARE_VALUES`] shorter than `values`.
    pub fn slots(self, entrant: &Entrant, values: &[f64]) -> Result<Entry> {
        let len = values.len().checked_sub(SPARE_VALUES).context("too few values")?;
        let mut handle = std::ptr::null_mut();
        // SAFETY: as declared, and `values` has the spare ones.
        self.check(unsafe {
            call!(self, race_new_slots(entrant => _, values.as_ptr() => _, len => _, &raw mut handle => _) -> bool)
        })?;
        Ok(Entry { programs: self, handle, len })
    }

    /// The arithmetic slots of the `N_Vector` table.
    pub fn slot_names(self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        // SAFETY: as declared; a name is a static string.
        unsafe {
            while let Some(name) =
                call!(self, race_slot_name(names.len() as c_int => _) -> *const c_char).as_ref()
            {
                names.push(CStr::from_ptr(name).to_string_lossy().into_owned());
            }
        }
        Ok(names)
    }

    fn check(self, succeeded: bool) -> Result<()> {
        if succeeded {
            return Ok(());
        }
        // SAFETY: as declared; the string lasts until the next call.
        let message = unsafe { CStr::from_ptr(call!(self, race_error() -> *const c_char)) };
        bail!("{}", message.to_string_lossy())
    }
}

/// One contestant's part in one comparison.
pub struct Entry {
    programs: Programs,
    handle: Handle,
    len: usize,
}

/// Calls a function of `race.h` that takes an entry first, and can fail.
macro_rules! call_on {
    ($entry:expr, $name:ident($($argument:expr => $Type:ty),*)) => {
        $entry.programs.check(
            call!($entry.programs, $name($entry.handle => Handle $(, $argument => $Type)*) -> bool),
        )
    };
}

impl Entry {
    /// Solves from the start. The time is that of one call of the solver, with all its work done.
    pub fn timed_solve(&self) -> Result<Duration> {
        self.prepare(0)?;
        let start = Instant::now();
        self.run(1).map(|()| start.elapsed())
    }

    /// Chooses the slot that [`Self::run`] calls, by its place in [`Programs::slot_names`].
    pub fn choose_slot(&self, slot: usize) -> Result<()> {
        ensure!(slot < self.programs.slot_names()?.len(), "there is no slot {slot}");
        self.prepare(slot as c_int)
    }

    fn prepare(&self, slot: c_int) -> Result<()> {
        // SAFETY: as declared, and the slot exists.
        unsafe { call_on!(self, race_prepare(slot => c_int)) }
    }

    /// Makes `calls` calls of the chosen slot, and waits for them.
    pub fn run(&self, calls: usize) -> Result<()> {
        // SAFETY: as declared.
        unsafe { call_on!(self, race_run(calls => usize)) }
    }

    /// Returns when warpvec has compiled the programs that it has seen.
    pub fn wait_for_compiler(&self) -> Result<()> {
        // SAFETY: as declared.
        unsafe { call_on!(self, race_wait_for_compiler()) }
    }

    /// What the latest solve did.
    pub fn work(&self) -> Result<Work> {
        let mut work = Work::default();
        // SAFETY: as declared.
        unsafe { call_on!(self, race_work(&raw mut work => *mut Work)) }.map(|()| work)
    }

    /// The solution, or the first output of the slot.
    pub fn result(&self) -> Result<Vec<f64>> {
        let mut values = vec![0.0; self.len];
        // SAFETY: as declared, and `values` has the result's length.
        unsafe { call_on!(self, race_copy_result(values.as_mut_ptr() => *mut f64)) }
            .map(|()| values)
    }

    /// The distance between two results in the 1-norm, relative to that of `reference`.
    pub fn distance(&self, reference: &Self) -> Result<f64> {
        ensure!(self.len == reference.len, "the results differ in length");
        let mut distance = 0.0;
        // SAFETY: as declared, and the lengths match.
        unsafe {
            call_on!(self, race_distance(reference.handle => Handle, &raw mut distance => *mut f64))
        }?;
        Ok(distance)
    }

    fn free(&mut self) -> Result<()> {
        // SAFETY: as declared; only `drop` calls this.
        unsafe { call!(self.programs, race_free(self.handle => Handle) -> ()) };
        Ok(())
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.free().expect("the library that made an entry can free it");
    }
}
