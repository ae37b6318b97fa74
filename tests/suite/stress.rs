//! Long runs, many threads, a busy GPU and a full one.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;
use std::thread;

use warpvec::{Context, Error, MemoryKind, NVector, Queueing, Result};

use crate::harness::{Backend, Outcome, Rig, Suite, cases};
use crate::programs::{self, CROWDED, Machine, TANGLED, TILED};
use crate::support::data::{MEDIUM, values};

const THREADS: u64 = 16;

pub fn register(suite: &mut Suite) {
    cases!(suite.group("heavy") =>
        threads_on_shared_contexts,
        threads_on_separate_contexts,
        threads_read_one_vector,
        a_hundred_thousand_vectors,
    );
    cases!(suite.group("heavy").only(Backend::Cuda) => the_wait_for_the_device_covers_other_streams);
    cases!(suite.group("threads") => a_parallel_loop_may_use_its_context);
    cases!(suite.group("heavy").on_request() => a_million_random_operations);
    cases!(suite.group("heavy::child").on_request().alone() => beside_a_busy_process);
    cases!(suite.group("heavy").only(Backend::Cuda).on_request().alone() => exhaustion_and_recovery);
}

/// A context on a stream that can be captured waits in a way that CUDA does not promise.
fn the_wait_for_the_device_covers_other_streams(rig: &Rig) -> Outcome {
    let device = rig.ctx.cuda_stream().expect("a GPU").context();
    let (own, other) = (device.new_stream()?, device.new_stream()?);
    // SAFETY: the stream outlives the context.
    let ctx = unsafe { Context::on_raw_stream(0, own.cu_stream().cast()) }?;
    let mut memory = other.alloc_zeros::<u8>(1 << 28)?;
    (0..500).try_for_each(|_| other.memset_zeros(&mut memory))?;
    let end = other.record_event(None)?;
    ctx.wait_for_device()?;
    assert!(end.is_complete());
    Ok(())
}

fn a_parallel_loop_may_use_its_context(rig: &Rig) -> Outcome {
    rig.ctx.set_threads(3)?;
    let ones = rig.vector(&vec![1.0; MEDIUM])?;
    rig.ctx.in_parallel(5, |index| {
        let scaled = (&ones * index as f64).eval().expect("there is memory");
        assert_eq!(scaled.sum(), Ok((index * MEDIUM) as f64));
    });
    Ok(())
}

pub fn on_threads(count: u64, work: impl Fn(u64) -> Outcome + Sync) -> Outcome {
    let work = &work;
    thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|index| scope.spawn(move || work(index))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| "a thread panicked")?)
    })
}

/// Runs programs that no other case or `stream` does, until they have made `steps` steps.
fn run_programs(machines: &[Machine], stream: u64, steps: usize) -> Outcome {
    let shapes = [TANGLED, TILED, TANGLED, TANGLED, CROWDED, TANGLED];
    let (mut made, mut seed) = (0, (stream + 1) * 1_000_001);
    while made < steps {
        made += programs::run(machines, shapes[seed as usize % shapes.len()], seed)?;
        seed += 1;
    }
    Ok(())
}

fn threads_on_shared_contexts(rig: &Rig) -> Outcome {
    let machines = Machine::for_every_queueing(rig)?;
    on_threads(THREADS, |thread| run_programs(&machines, thread, 1000))?;
    machines.iter().for_each(Machine::assert_empty);
    Ok(())
}

fn threads_on_separate_contexts(rig: &Rig) -> Outcome {
    on_threads(THREADS, |thread| {
        let machine = Machine::new(rig, [Queueing::Auto, Queueing::Always][thread as usize % 2])?;
        run_programs(std::slice::from_ref(&machine), 100 + thread, 1000)?;
        machine.assert_empty();
        Ok(())
    })
}

/// Each round leaves a store queued and the mirror stale, and the threads race to mend both.
fn threads_read_one_vector(rig: &Rig) -> Outcome {
    let mut x = rig.zeros::<f64>(MEDIUM)?;
    for round in 1..=10 {
        x.add_const(1.0)?;
        on_threads(THREADS, |thread| {
            let start = 1000 * thread as usize;
            let sum = match thread % 4 {
                0 => x.slice(start..)?.host_read()?.iter().sum(),
                1 => x.slice(start..)?.to_vec()?.iter().sum(),
                2 => x.slice(start..)?.try_clone()?.sum()?,
                _ => x.slice(start..)?.sum()?,
            };
            assert_eq!(sum, (round * (MEDIUM - start)) as f64, "thread {thread}");
            Ok(())
        })?;
    }
    Ok(())
}

/// The harness checks that no bytes are live at the end.
fn a_hundred_thousand_vectors(rig: &Rig) -> Outcome {
    let kinds = [MemoryKind::Device, MemoryKind::Pinned, MemoryKind::Managed];
    let mut total = rig.zeros::<f64>(1)?;
    for cycle in 0..100_000 {
        let mut x = NVector::zeros_in(&rig.ctx, 1 + cycle % 7 * 100, kinds[cycle % 3])?;
        x.add_const(1.0)?;
        if cycle % 100 == 0 {
            total.axpy(x.host_read()?[0], &x.slice(..1)?)?;
        }
    }
    assert_eq!(total.sum()?, 1000.0);
    let stats = rig.ctx.memory_stats();
    // Of each size, one more may hold a dropped vector that queued work still reads.
    assert!(stats.allocations <= 1 + 7 * (kinds.len() as u64 + 1), "{stats:?}");
    Ok(())
}

fn a_million_random_operations(rig: &Rig) -> Outcome {
    on_threads(8, |thread| {
        let mut machines = Machine::for_every_queueing(rig)?;
        if rig.ctx.is_gpu() {
            machines.push(Machine {
                ctx: Context::cpu(),
                queueing: Queueing::Auto,
                switches_compiling: false,
            });
        }
        run_programs(&machines, 200 + thread, 1_000_000 / 8)?;
        machines.iter().for_each(Machine::assert_empty);
        Ok(())
    })
}

fn beside_a_busy_process(rig: &Rig) -> Outcome {
    if rig.is_child() {
        return keep_busy(rig);
    }
    let x = rig.vector(&values::<f64>(1, 1 << 20))?;
    let undisturbed = x.dot(&x)?;
    let mut child = rig.child()?.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut lines = BufReader::new(child.stdout.take().ok_or("no pipe")?).lines();
    assert!(lines.any(|line| line.is_ok_and(|line| line.ends_with(BUSY))), "the child failed");

    for _ in 0..300 {
        assert_eq!(x.dot(&x)?, undisturbed);
    }
    run_programs(&[Machine::new(rig, Queueing::Auto)?], 300, 3000)?;

    assert!(child.try_wait()?.is_none(), "the child stopped early");
    assert!(child.wait()?.success());
    Ok(())
}

const BUSY: &str = "the child is busy";

/// Works until the parent closes the standard input, as it does when it waits or fails.
fn keep_busy(rig: &Rig) -> Outcome {
    let parent = thread::spawn(|| std::io::stdin().read_to_end(&mut Vec::new()));
    let mut x = rig.zeros::<f64>(1 << 24)?;
    for round in (1..).take_while(|_| !parent.is_finished()) {
        (0..10).try_for_each(|_| x.add_const(1.0).and(rig.ctx.flush()))?;
        assert_eq!(x.min()?, f64::from(10 * round));
        if round == 1 {
            println!("{BUSY}");
        }
    }
    Ok(())
}

fn exhaustion_and_recovery(rig: &Rig) -> Outcome {
    let driver = rig.ctx.cuda_stream().ok_or("no stream")?.context();
    let mut survivor = rig.vector(&vec![1.0; MEDIUM])?;
    // Also loads the kernels, for which the driver would need memory.
    let mut double_and_sum = || survivor.scale(2.0).and(survivor.sum());
    double_and_sum()?;
    let free = driver.mem_get_info()?.0;

    let hoard = take_all_memory(&rig.ctx, free)?;
    assert!(driver.mem_get_info()?.0 < free / 20, "memory was refused while much was free");
    assert_eq!(double_and_sum()?, 4.0 * MEDIUM as f64);
    drop(hoard);

    // The cache holds nothing of this size, and has to make way.
    let mut large = rig.zeros::<f64>(free / 8 / 4 * 3 + 1)?;
    large.fill(1.0)?;
    rig.ctx.flush()?;
    assert_eq!((large.sum()?, double_and_sum()?), (large.len() as f64, 8.0 * MEDIUM as f64));
    drop(large);
    rig.ctx.trim_memory()?;
    assert!(driver.mem_get_info()?.0 > free / 20 * 19, "trimming kept memory");
    Ok(())
}

pub fn take_all_memory(ctx: &Context, free: usize) -> Result<Vec<NVector>> {
    let (mut hoard, mut len) = (Vec::new(), free / 8 / 5);
    while len > 1 << 20 {
        match NVector::zeros(ctx, len) {
            Ok(vector) => hoard.push(vector),
            Err(Error::OutOfMemory { bytes }) if bytes == 8 * len => len /= 4,
            Err(error) => return Err(error),
        }
    }
    Ok(hoard)
}
