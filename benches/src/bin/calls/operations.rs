//! Every operation beside a plain copy and, where it has one, the peer's routine.

use anyhow::{Result, ensure};
use warpvec::Real;

use crate::catalogue::{self, INPUTS, OUTPUTS, SIGNS};
use crate::copy;
use crate::operands::{Operands, Rotation};
use crate::venue::Venue;

/// A small and an odd medium length.
const LENGTHS: [usize; 2] = [100, 300_007];

pub fn run<T: Real>(venue: &Venue) -> Result<()> {
    let only = &venue.options.only;
    let mut operations = catalogue::all::<T>();
    operations.retain(|operation| {
        only.is_empty() || only.iter().any(|part| operation.name.contains(part))
    });
    ensure!(!operations.is_empty(), "no operation's name contains any of {only:?}");

    for len in venue.allowed(&[&LENGTHS[..], &[venue.large_len()]].concat()) {
        let mut data = Rotation::<T>::new(&venue.context, len, INPUTS, OUTPUTS)?;
        for Operands { x, z } in &mut data.sets {
            z[0].abs_from(&x[SIGNS])?;
            x[SIGNS].div_by(&z[0])?;
        }
        venue.record::<T>("plain copy", len, 2, &copy::time(venue, &mut data.sets[0])?)?;
        for operation in &operations {
            // The previous operation may have left zeros or a constant.
            data.sets.iter_mut().try_for_each(|Operands { x, z }| z[0].copy_from(&x[1]))?;
            operation.measure(venue, &mut data)?;
        }
        venue.bench.print_table("Every operation");
    }
    Ok(())
}
