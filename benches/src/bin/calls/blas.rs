//! dot, norm and axpy beside BLAS.

use anyhow::Result;
use warpvec::Real;

use crate::catalogue;
use crate::operands::Rotation;
use crate::venue::Venue;

const POWERS: [u32; 10] = [4, 7, 10, 12, 14, 17, 20, 22, 24, 27];
const ODD_LENGTHS: [usize; 3] = [1001, 50_021, 3_000_017];

pub fn run<T: Real>(venue: &Venue) -> Result<()> {
    let mut lengths = venue.allowed(&[&POWERS.map(|power| 1 << power)[..], &ODD_LENGTHS].concat());
    lengths.sort();
    for len in lengths {
        let mut data = Rotation::new(&venue.context, len, 1, 1)?;
        for operation in catalogue::headline::<T>() {
            operation.measure(venue, &mut data)?;
        }
    }
    venue.bench.print_table("One call beside BLAS");
    Ok(())
}
