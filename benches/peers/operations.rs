//! Every operation beside a plain copy and, where it has one, the peer's routine.

use anyhow::{Result, ensure};
use warpvec::Real;

use crate::catalogue::{self, INPUTS, OUTPUTS, SIGNS};
use crate::copy;
use crate::operands::Operands;
use crate::report::{bandwidth, length, micros, percent, ratio};
use crate::session::Session;

/// A small and an odd medium length.
const LENGTHS: [usize; 2] = [100, 300_007];
const GAPS_SHOWN: usize = 5;

/// Figures of which more is better, with what each was measured on.
#[derive(Default)]
struct Gaps(Vec<(f64, String)>);

impl Gaps {
    fn print(mut self, title: &str, format: fn(f64) -> String) {
        self.0.sort_by(|a, b| a.0.total_cmp(&b.0));
        let worst = self.0.iter().take(GAPS_SHOWN);
        let worst: Vec<_> =
            worst.map(|(value, name)| format!("{name} {}", format(*value))).collect();
        if !worst.is_empty() {
            println!(" {title}: {}", worst.join("; "));
        }
    }
}

pub fn run<T: Real>(session: &Session) -> Result<()> {
    let only = &session.options.only;
    let mut operations = catalogue::all::<T>();
    operations.retain(|operation| {
        only.is_empty() || only.iter().any(|part| operation.name.contains(part))
    });
    ensure!(!operations.is_empty(), "no operation's name contains any of {only:?}");

    let mut sheet = session.sheet::<T>("operations");
    let mut rows: Vec<_> =
        operations.iter().map(|operation| vec![operation.name.to_owned()]).collect();
    let (mut header, mut copy_row) =
        (vec![String::new()], vec!["plain copy (µs, GB/s)".to_owned()]);
    let (mut beside_copy, mut beside_peer) = (Gaps::default(), Gaps::default());
    for len in session.allowed(&[&LENGTHS[..], &[session.large_len()]].concat()) {
        let mut data = operands::<T>(session, len)?;
        let (copy, copy_bytes) = (copy::time(session, &mut data)?, 2 * len * size_of::<T>());
        sheet.record("copy", len, copy_bytes, &[copy])?;
        header.extend([length(len), "copy".into(), "gain".into()]);
        copy_row.extend([micros(copy.seconds), bandwidth(copy_bytes, copy.seconds), String::new()]);

        for (operation, row) in operations.iter().zip(&mut rows) {
            // The previous operation may have left zeros or a constant.
            data.z[0].copy_from(&data.x[1])?;
            let (bytes, times) =
                (operation.bytes(len), operation.race(session, &mut data)?.run(&mut data)?);
            sheet.record(operation.name, len, bytes, &times)?;
            let ours = times[0].seconds;
            let share = (bytes as f64 / ours) / (copy_bytes as f64 / copy.seconds);
            let gain = times[1..].iter().map(|time| time.seconds / ours).reduce(f64::min);
            row.extend([micros(ours), percent(share), gain.map(ratio).unwrap_or_default()]);
            beside_peer
                .0
                .extend(gain.map(|gain| (gain, format!("{} at {}", operation.name, length(len)))));
            if len == session.large_len() {
                beside_copy.0.push((share, operation.name.to_owned()));
            }
        }
    }
    [copy_row].into_iter().chain(rows).for_each(|row| sheet.row(row));
    sheet.print(
        "µs a call; its bandwidth as a share of a copy's; the peer's best time over it",
        header,
    );
    beside_copy.print(&format!("Furthest from a copy at {}", length(session.large_len())), percent);
    beside_peer.print("Least gain", ratio);
    Ok(())
}

fn operands<T: Real>(session: &Session, len: usize) -> Result<Operands<T>> {
    let mut data = Operands::new(&session.context, len, INPUTS, OUTPUTS)?;
    data.z[0].abs_from(&data.x[SIGNS])?;
    data.x[SIGNS].div_by(&data.z[0])?;
    Ok(data)
}
