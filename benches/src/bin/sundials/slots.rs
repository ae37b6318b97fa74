//! Each arithmetic slot of the `N_Vector` table on its own.

use anyhow::{Result, ensure};
use warpvec_bench::sundials::{Hardware, SPARE_VALUES};

use crate::Arena;

pub fn run(arena: &Arena) -> Result<()> {
    let (sizes, names): (&[u32], &[&str]) = match arena.hardware {
        Hardware::Cuda => (
            &[10, 17, 22],
            &["sundials", "sundials+bounded", "sundials+fused+bounded+strided", "acquire"],
        ),
        _ => (&[7, 13, 17, 22], &["sundials", "sundials+fused", "acquire"]),
    };
    let (line_up, mut random) = (arena.line_up(names)?, fastrand::Rng::with_seed(0));
    for len in arena.lengths(sizes) {
        let values: Vec<f64> = (0..len + SPARE_VALUES).map(|_| 0.5 + random.f64()).collect();
        let entries = line_up.iter().map(|(_, entrant)| arena.programs.slots(entrant, &values));
        let entries = entries.collect::<Result<Vec<_>>>()?;
        for (slot, slot_name) in arena.programs.slot_names()?.iter().enumerate() {
            let mut race = arena.bench.race();
            for ((name, _), entry) in line_up.iter().zip(&entries) {
                entry.choose_slot(slot)?;
                entry.run(1)?;
                ensure!(entry.distance(&entries[0])? < 1e-14, "{name} disagrees on {slot_name}");
                race.batch(name, |(), calls| entry.run(calls));
            }
            let times = race.already_warm().run(&mut ())?;
            arena.bench.record_times(&arena.case(slot_name, len), &times)?;
        }
        arena.bench.print_table("One call of each slot");
    }
    Ok(())
}
