//! The workers, and threads of the program's own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use warpvec::{Context, NVector};

use crate::{Case, Outcome, case};

pub const CASES: &[Case] = &[
    case!(contexts_share_one_set_of_workers),
    case!(a_forked_child_computes_with_workers_of_its_own),
    case!(the_workers_survive_a_panic),
    case!(a_call_finishes_while_the_workers_are_frozen),
    case!(sparse_calls_leave_the_workers_asleep),
    case!(threads_on_one_context_lose_no_counts),
];

const THREADS: usize = 4;
const LONG: usize = 1 << 20;

fn context() -> warpvec::Result<Context> {
    let ctx = Context::cpu();
    ctx.set_threads(THREADS).map(|()| ctx)
}

fn assert_sums(ctx: &Context) -> Outcome {
    let mut x = NVector::<f64>::zeros(ctx, LONG)?;
    for round in 1..=5 {
        x.add_const(1.0)?;
        assert_eq!(x.sum()?, (round * LONG) as f64);
    }
    Ok(())
}

/// Makes slow calls until a worker takes a share, and has the worker call `on_worker`.
fn reach_a_worker(ctx: &Context, on_worker: impl Fn() + Sync) {
    let (caller, reached) = (thread::current().id(), AtomicUsize::new(0));
    while reached.load(Relaxed) == 0 {
        ctx.in_parallel(THREADS, |_| {
            thread::sleep(Duration::from_millis(1));
            if thread::current().id() != caller {
                reached.fetch_add(1, Relaxed);
                on_worker();
            }
        });
    }
}

/// The system's numbers for this process's other threads.
fn other_threads() -> anyhow::Result<Vec<i32>> {
    let tasks = std::fs::read_dir("/proc/self/task")?;
    let ids = tasks.map(|task| Ok(task?.file_name().to_string_lossy().parse()?));
    ids.filter(|id| !matches!(id, Ok(id) if *id == std::process::id() as i32)).collect()
}

fn contexts_share_one_set_of_workers() -> Outcome {
    let contexts = (0..300).map(|_| context()).collect::<Result<Vec<_>, _>>()?;
    contexts.iter().for_each(|ctx| reach_a_worker(ctx, || {}));
    assert_eq!(other_threads()?.len(), THREADS - 1);
    thread::scope(|scope| {
        let runs = contexts[..8].iter().map(|ctx| scope.spawn(|| assert_sums(ctx)));
        runs.collect::<Vec<_>>().into_iter().try_for_each(|run| run.join().unwrap())
    })
}

fn a_forked_child_computes_with_workers_of_its_own() -> Outcome {
    let ctx = context()?;
    assert_sums(&ctx)?;
    reach_a_worker(&ctx, || {});
    // SAFETY: the only other threads are workers, which hold no lock while they are idle.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: it only sets a timer, which a child does not inherit.
        unsafe { libc::alarm(crate::SECONDS_ALLOWED) };
        reach_a_worker(&ctx, || {});
    } else {
        let mut status = -1;
        // SAFETY: the call writes one integer.
        assert_eq!((unsafe { libc::waitpid(child, &mut status, 0) }, status), (child, 0));
    }
    assert_sums(&ctx)
}

fn the_workers_survive_a_panic() -> Outcome {
    let ctx = context()?;
    for _ in 0..2 * THREADS {
        let call = AssertUnwindSafe(|| reach_a_worker(&ctx, || panic!("in a share")));
        assert_eq!(catch_unwind(call).unwrap_err().downcast_ref(), Some(&"in a share"));
    }
    assert_eq!(other_threads()?.len(), THREADS - 1);
    assert_sums(&ctx)
}

fn a_call_finishes_while_the_workers_are_frozen() -> Outcome {
    static FROZEN: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn freeze(_signal: i32) {
        FROZEN.fetch_add(1, Relaxed);
        loop {
            // SAFETY: a signal handler may call it.
            unsafe { libc::pause() };
        }
    }
    let ctx = context()?;
    reach_a_worker(&ctx, || {});
    let workers = other_threads()?;
    // Lets the last of them finish starting, so that none is frozen inside `malloc`.
    thread::sleep(Duration::from_millis(200));
    // SAFETY: the signals go to this process's own threads.
    unsafe {
        libc::signal(libc::SIGUSR1, freeze as *const () as usize);
        for &worker in &workers {
            libc::syscall(libc::SYS_tgkill, libc::getpid(), worker, libc::SIGUSR1);
        }
    }
    while FROZEN.load(Relaxed) < workers.len() {
        thread::yield_now();
    }
    assert_sums(&ctx)
}

fn sparse_calls_leave_the_workers_asleep() -> Outcome {
    let ctx = context()?;
    reach_a_worker(&ctx, || {});
    let (caller, helped) = (thread::current().id(), AtomicUsize::new(0));
    let wakes = || -> anyhow::Result<u64> {
        let of = |id| {
            let status = std::fs::read_to_string(format!("/proc/self/task/{id}/status"))?;
            let line =
                status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"));
            anyhow::Ok(line.unwrap_or_default().trim().parse::<u64>()?)
        };
        other_threads()?.into_iter().map(of).sum()
    };
    let (calls, before) = (500, wakes()?);
    for _ in 0..calls {
        thread::sleep(Duration::from_micros(300));
        ctx.in_parallel(THREADS, |_| {
            helped.fetch_add(usize::from(thread::current().id() != caller), Relaxed);
        });
    }
    // Workers that stayed up would help, and workers that were called each time would wake.
    assert!(helped.load(Relaxed) as u64 + wakes()? - before < calls / 2);
    Ok(())
}

fn threads_on_one_context_lose_no_counts() -> Outcome {
    // More threads than can count without meeting; and twice, so that the second lot follow the first.
    let (ctx, threads, calls) = (context()?, 200, 5_000);
    let x = NVector::from_slice(&ctx, &[1.0; 16])?;
    let (before, start) = (ctx.counters(), Barrier::new(threads));
    for _ in 0..2 {
        thread::scope(|scope| {
            for _ in 0..threads {
                scope.spawn(|| {
                    assert_eq!(x.sum(), Ok(16.0));
                    start.wait();
                    (1..calls).for_each(|_| assert_eq!(x.sum(), Ok(16.0)));
                });
            }
        });
    }
    let (counted, made) = (ctx.counters() - before, 2 * threads as u64 * calls);
    assert_eq!((counted.launches, counted.waits, counted.bytes_moved), (made, made, made * 16 * 8));
    Ok(())
}
