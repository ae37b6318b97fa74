//! dot, norm and axpy beside BLAS.

use anyhow::Result;
use warpvec::Real;

use crate::catalogue::{self, Operation};
use crate::operands::Operands;
use crate::peer::{Peer, Routine};
use crate::race::{Race, Timing};
use crate::report::{bandwidth, length, micros, or_dash, ratio};
use crate::session::Session;

const POWERS: [u32; 10] = [4, 7, 10, 12, 14, 17, 20, 22, 24, 27];
const ODD_LENGTHS: [usize; 3] = [1001, 50_021, 3_000_017];

pub fn run<T: Real>(session: &Session) -> Result<()> {
    let context = &session.context;
    let operations = catalogue::headline::<T>();
    let mut lengths =
        session.allowed(&[&POWERS.map(|power| 1 << power)[..], &ODD_LENGTHS].concat());
    lengths.sort();

    let mut sheet = session.sheet::<T>("blas");
    for len in lengths {
        let mut data = Operands::new(context, len, 1, 1)?;
        let mut host = context.is_gpu().then(|| data.x[0].to_vec()).transpose()?;
        let mut row = vec![length(len)];
        for operation in &operations {
            let bytes = operation.bytes(len);
            let times = operation.race(session, &mut data)?.run(&mut data)?;
            sheet.record(operation.name, len, bytes, &times)?;
            let (ours, theirs) = (times[0].seconds, times.get(1).map(|time| time.seconds));
            let last = if let Some(host) = &mut host {
                let times = with_transfers(session, operation, &mut data, host)?;
                sheet.record(operation.name, len, bytes, &times)?;
                Some(micros(times[0].seconds))
            } else {
                let one_thread = times.get(2).filter(|time| Some(time.seconds) < theirs);
                one_thread.map(|time| ratio(time.seconds / ours))
            };
            row.extend([micros(ours), bandwidth(bytes, ours), or_dash(theirs.map(micros))]);
            row.extend([theirs.map(|theirs| ratio(theirs / ours)), last].map(or_dash));
        }
        sheet.row(row);
    }

    let (last, meaning) = match context.is_gpu() {
        true => ("+copy", "warpvec with its operands copied from and to ordinary host memory"),
        false => ("gain1", "the gain where the peer is faster with one thread"),
    };
    let peer = Peer::name_on(context);
    let header =
        operations.iter().flat_map(|operation| [operation.name, "GB/s", "peer", "gain", last]);
    sheet.print(
        &format!("µs a call; gain is {peer}'s time over warpvec's; {last} is {meaning}"),
        ["n"].into_iter().chain(header),
    );
    Ok(())
}

/// The time of a call whose vectors begin and end on the host.
fn with_transfers<T: Real>(
    session: &Session,
    operation: &Operation<T>,
    data: &mut Operands<T>,
    host: &mut [T],
) -> Result<Vec<Timing>> {
    Race::new(session)
        .call("warpvec with transfers", |Operands { x, z }| {
            x[0].copy_from_slice(host)?;
            if operation.routine != Some(Routine::Nrm2) {
                z[0].copy_from_slice(host)?;
            }
            (operation.call)(x, z)?;
            if operation.routine == Some(Routine::Axpy) { z[0].copy_to_slice(host) } else { Ok(()) }
        })
        .run(data)
}
