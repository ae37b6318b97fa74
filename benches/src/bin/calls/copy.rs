//! The speed of a plain copy, which bounds that of an operation.

use std::hint::black_box;
use std::thread;

use anyhow::Result;
use warpvec::Real;
use warpvec_bench::Timing;

use crate::operands::Operands;
use crate::peer::THREADED_LEN;
use crate::venue::Venue;

/// The time to copy the first input to the first output without warpvec.
pub fn time<T: Real>(venue: &Venue, data: &mut Operands<T>) -> Result<Vec<Timing>> {
    let mut race = venue.race::<Operands<T>>();
    if let Some(stream) = venue.context.cuda_stream() {
        race.lengthen(2).batch("cuMemcpyDtoD", |Operands { x, z }, calls| {
            let (from, mut to) = (x[0].device_read()?, z[0].device_overwrite()?);
            Ok((0..calls).try_for_each(|_| stream.memcpy_dtod(&from, &mut to))?)
        });
    } else {
        let threads = if data.x[0].len() < THREADED_LEN { 1 } else { venue.context.threads() };
        // Long batches hide the cost of starting the threads.
        race.lengthen(if threads > 1 { 16 } else { 1 }).batch(
            "memcpy",
            move |Operands { x, z }, calls| {
                copy_on_threads(&x[0].host_read()?, &mut z[0].host_overwrite()?, threads, calls);
                Ok(())
            },
        );
    }
    race.run(data)
}

/// The threads do not meet between calls, which flatters the copy at medium lengths.
fn copy_on_threads<T: Real>(from: &[T], to: &mut [T], threads: usize, calls: usize) {
    let copy = |(from, to): (&[T], &mut [T])| {
        (0..calls).for_each(|_| black_box(&mut *to).copy_from_slice(from));
    };
    let share = from.len().div_ceil(threads);
    let mut shares = from.chunks(share).zip(to.chunks_mut(share));
    thread::scope(|scope| {
        let own = shares.next();
        shares.for_each(|share| drop(scope.spawn(move || copy(share))));
        own.into_iter().for_each(copy);
    });
}
