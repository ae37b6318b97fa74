//! Transfers, allocation and views, each beside the bare way to do the same.

use std::hint::black_box;

use anyhow::Result;
use cudarc::driver::{CudaStream, result, sys};
use warpvec::{MemoryKind, NVector, Real};

use crate::operands::{Operands, random_vector};
use crate::peer::A;
use crate::race::{Race, Timing};
use crate::report::{Sheet, bandwidth, length, micros, or_dash, percent};
use crate::session::Session;

const PINNED_BYTES: [usize; 2] = [64 << 20, 256 << 20];
const LENGTHS: [usize; 3] = [1 << 10, 1 << 17, 1 << 23];

pub fn run<T: Real>(session: &Session) -> Result<()> {
    let mut table = Table { sheet: session.sheet::<T>("memory"), element_bytes: size_of::<T>() };
    if let Some(stream) = session.context.cuda_stream() {
        for len in session.allowed(&PINNED_BYTES.map(|bytes| bytes / size_of::<T>())) {
            pinned_transfers::<T>(session, stream, len, &mut table)?;
        }
    }
    for len in session.allowed(&LENGTHS) {
        ordinary_transfers::<T>(session, len, &mut table)?;
        let create = |(): &mut ()| NVector::<T>::zeros(&session.context, len).map(drop);
        table.add(
            "create and drop",
            len,
            0,
            &Race::new(session).call("warpvec", create).run(&mut ())?,
        )?;
    }
    views::<T>(session, &mut table)?;
    table.sheet.print(
        "µs a call; speed is relative to the reference",
        ["", "n", "warpvec", "GB/s", "reference", "µs", "speed"],
    );
    Ok(())
}

struct Table<'a> {
    sheet: Sheet<'a>,
    element_bytes: usize,
}

impl Table<'_> {
    /// `times` holds warpvec's time, and then the reference's if there is one.
    fn add(&mut self, name: &str, len: usize, passes: usize, times: &[Timing]) -> Result<()> {
        let (bytes, ours, bare) =
            (passes * len * self.element_bytes, times[0].seconds, times.get(1));
        let optional = [
            (bytes > 0).then(|| bandwidth(bytes, ours)),
            bare.map(|bare| bare.name.into()),
            bare.map(|bare| micros(bare.seconds)),
            bare.map(|bare| percent(bare.seconds / ours)),
        ];
        self.sheet
            .row([name.into(), length(len), micros(ours)].into_iter().chain(optional.map(or_dash)));
        self.sheet.record(name, len, bytes, times)
    }
}

fn pinned_transfers<T: Real>(
    session: &Session,
    stream: &CudaStream,
    len: usize,
    table: &mut Table,
) -> Result<()> {
    let device = random_vector::<T>(&session.context, len, 0)?;
    let mut ends = [device.try_clone_in(MemoryKind::Pinned)?, device];
    for name in ["pinned to device", "device to pinned"] {
        let times = Race::<[NVector<T>; 2]>::new(session)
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
        table.add(name, len, 1, &times)?;
        ends.reverse();
    }
    Ok(())
}

/// The reference for `from_slice` copies into memory that exists; that for `to_vec` makes a `Vec`.
fn ordinary_transfers<T: Real>(session: &Session, len: usize, table: &mut Table) -> Result<()> {
    let context = &session.context;
    let mut vector = random_vector::<T>(context, len, 0)?;
    let host = vector.to_vec()?;
    let (mut upload, mut download) =
        (Race::<NVector<T>>::new(session), Race::<NVector<T>>::new(session));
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
    table.add("from_slice", len, 1, &upload.run(&mut vector)?)?;
    table.add("to_vec", len, 1, &download.run(&mut vector)?)
}

fn views<T: Real>(session: &Session, table: &mut Table) -> Result<()> {
    let (context, len) = (&session.context, session.large_len());
    let mut data = Operands::<T>::new(context, len + 1, 1, 1)?;
    for (name, passes, is_dot) in [("dot", 2, true), ("axpy", 3, false)] {
        let at = |[x_start, z_start]: [usize; 2]| {
            move |Operands { x, z }: &mut Operands<T>| {
                let (x, mut z) =
                    (x[0].slice(x_start..x_start + len)?, z[0].slice_mut(z_start..z_start + len)?);
                if is_dot {
                    x.dot(&z).map(drop)?
                } else {
                    z.axpy(T::narrow(A), &x)?
                }
                context.flush()
            }
        };
        for offsets in [[1, 1], [1, 0], [0, 1]] {
            let mut race = Race::new(session);
            let times =
                race.call("warpvec", at(offsets)).call("aligned", at([0, 0])).run(&mut data)?;
            table.add(
                &format!("{name} at offsets {} and {}", offsets[0], offsets[1]),
                len,
                passes,
                &times,
            )?;
        }
    }
    Ok(())
}
