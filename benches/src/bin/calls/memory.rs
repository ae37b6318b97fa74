//! Transfers, allocation and views, each beside the bare way to do the same.

use std::hint::black_box;

use anyhow::Result;
use cudarc::driver::{CudaStream, result, sys};
use warpvec::{MemoryKind, NVector, Real};

use crate::operands::random_vector;
use crate::peer::A;
use crate::venue::Venue;

const PINNED_BYTES: [usize; 2] = [64 << 20, 256 << 20];
const LENGTHS: [usize; 3] = [1 << 10, 1 << 17, 1 << 23];

pub fn run<T: Real>(venue: &Venue) -> Result<()> {
    if let Some(stream) = venue.context.cuda_stream() {
        for len in venue.allowed(&PINNED_BYTES.map(|bytes| bytes / size_of::<T>())) {
            pinned_transfers::<T>(venue, stream, len)?;
        }
    }
    for len in venue.allowed(&LENGTHS) {
        ordinary_transfers::<T>(venue, len)?;
        let create = |(): &mut ()| NVector::<T>::zeros(&venue.context, len).map(drop);
        let times = venue.race().call("warpvec", create).run(&mut ())?;
        venue.record::<T>("create and drop", len, 0, &times)?;
    }
    views::<T>(venue)?;
    venue.bench.print_table("Transfers, allocation and views");
    Ok(())
}

fn pinned_transfers<T: Real>(venue: &Venue, stream: &CudaStream, len: usize) -> Result<()> {
    let device = random_vector::<T>(&venue.context, len, 0)?;
    let mut ends = [device.try_clone_in(MemoryKind::Pinned)?, device];
    for name in ["pinned to device", "device to pinned"] {
        let times = venue
            .race::<[NVector<T>; 2]>()
            .call("warpvec", |[from, to]| to.copy_from(from))
            .call("cuMemcpyAsync", |[from, to]| -> Result<()> {
                let (from, mut to) = (from.device_read()?, to.device_overwrite()?);
                let (from, to, bytes) =
                    (from.as_ptr() as u64, to.as_mut_ptr() as u64, len * size_of::<T>());
                // SAFETY: both vectors hold that many bytes, and this is their context's stream.
                Ok(unsafe { sys::cuMemcpyAsync(to, from, bytes, stream.cu_stream()) }.result()?)
            })
            .lengthen(2)
            .run(&mut ends)?;
        venue.record::<T>(name, len, 1, &times)?;
        ends.reverse();
    }
    Ok(())
}

/// The reference for `from_slice` copies into memory that exists; that for `to_vec` makes a `Vec`.
fn ordinary_transfers<T: Real>(venue: &Venue, len: usize) -> Result<()> {
    let context = &venue.context;
    let mut vector = random_vector::<T>(context, len, 0)?;
    let host = vector.to_vec()?;
    let (mut upload, mut download) = (venue.race::<NVector<T>>(), venue.race::<NVector<T>>());
    upload.call("warpvec", |_| {
        let _alive_until_written = NVector::from_slice(context, &host)?;
        context.flush()
    });
    download.call("warpvec", |vector| vector.to_vec().map(|values| drop(black_box(values))));
    if let Some(stream) = context.cuda_stream() {
        upload.call("cuMemcpyHtoD", |vector| -> Result<()> {
            let mut to = vector.device_overwrite()?;
            // SAFETY: both sides hold `len` elements, and the next line waits for the copy.
            unsafe {
                result::memcpy_htod_async(to.as_mut_ptr() as u64, &host, stream.cu_stream())?
            };
            Ok(stream.synchronize()?)
        });
        download.call("cuMemcpyDtoH", |vector| -> Result<()> {
            let (from, mut values) = (vector.device_read()?, Vec::<T>::with_capacity(len));
            let to = &mut values.spare_capacity_mut()[..len];
            // SAFETY: as above.
            unsafe { result::memcpy_dtoh_async(to, from.as_ptr() as u64, stream.cu_stream())? };
            Ok(stream.synchronize()?)
        });
    } else {
        upload.call("memcpy", |vector| {
            vector.host_overwrite().map(|mut to| to.copy_from_slice(&host))
        });
        download
            .call("memcpy", |vector| vector.host_read().map(|from| drop(black_box(from.to_vec()))));
    }
    venue.record::<T>("from_slice", len, 1, &upload.run(&mut vector)?)?;
    venue.record::<T>("to_vec", len, 1, &download.run(&mut vector)?)
}

fn views<T: Real>(venue: &Venue) -> Result<()> {
    let (context, len) = (&venue.context, venue.large_len());
    let mut data = [random_vector(context, len + 1, 0)?, random_vector(context, len + 1, 1)?];
    for (name, passes, is_dot) in [("dot", 2, true), ("axpy", 3, false)] {
        let at = |[x_start, z_start]: [usize; 2]| {
            move |[x, z]: &mut [NVector<T>; 2]| {
                let (x, mut z) =
                    (x.slice(x_start..x_start + len)?, z.slice_mut(z_start..z_start + len)?);
                if is_dot {
                    x.dot(&z).map(drop)?
                } else {
                    z.axpy(T::narrow(A), &x)?
                }
                context.flush()
            }
        };
        for offsets in [[1, 1], [1, 0], [0, 1]] {
            let mut race = venue.race();
            let times =
                race.call("warpvec", at(offsets)).call("aligned", at([0, 0])).run(&mut data)?;
            venue.record::<T>(
                &format!("{name} at offsets {} and {}", offsets[0], offsets[1]),
                len,
                passes,
                &times,
            )?;
        }
    }
    Ok(())
}
