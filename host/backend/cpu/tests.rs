//! The lowering and the tiles, on memory of exactly the right size, so that a checker sees any slip.

use std::sync::atomic::AtomicU64;

use super::*;
use crate::program::Operation;
use crate::program::random::{Sample, bits, sample};
use crate::real::Precision;

#[test]
fn programs_give_their_formulas() {
    let (mut cpu, mut waves) = (Cpu::new(), 0);
    for seed in 0..300 {
        let expected = sample(seed).evaluate();
        let Sample { mut program, mut loads } = sample(seed);
        let Program { shape, bindings } = &mut program;
        let load_nodes = shape.nodes.iter().filter(|node| node.operation == Operation::Load);
        let is_table = Vec::from_iter(
            load_nodes.map(|node| bindings.extent(node.domain).precision == Precision::Single),
        );
        let tables = Vec::from_iter(
            loads.iter().map(|load| Vec::from_iter(load.iter().map(|&entry| entry as u32))),
        );
        let addresses = loads.iter_mut().zip(&tables).zip(is_table);
        bindings.loads = addresses
            .map(
                |((load, table), is_table)| {
                    if is_table { table.as_ptr() as u64 } else { load.as_mut_ptr() as u64 }
                },
            )
            .collect();
        let (mut stores, bound_at) =
            (vec![vec![0.0; bindings.extent(0).len]; shape.stores.len()], shape.binding_indices());
        for (store, own) in shape.stores.iter().zip(&mut stores) {
            bindings.stores.push(store.overwrites.map_or(own.as_mut_ptr() as u64, |load| {
                bindings.loads[bound_at[load as usize] as usize]
            }));
        }
        waves += usize::from(Lowered::new(shape).wave.is_some());

        let (mut temporaries, mut results) = (Vec::new(), Vec::new());
        let mut borrow = |extent: Extent| {
            Ok(temporaries.push_mut(vec![f64::NAN; extent.len]).as_mut_ptr() as u64)
        };
        let partials = Vec::from_iter((0..3 * REDUCE_BLOCKS.most).map(|_| AtomicU64::new(0)));
        let partitioning =
            Partitioning { stream: STREAM_BLOCKS, reduce: REDUCE_BLOCKS, partials: &partials };
        // SAFETY: the bindings are the vectors above.
        unsafe { cpu.run(&mut program, partitioning, &mut borrow, &mut results) }.unwrap();

        for (store, own) in program.shape.stores.iter().zip(&stores) {
            let found =
                store.overwrites.map_or(own, |load| &loads[bound_at[load as usize] as usize]);
            assert!(bits(found) == bits(&expected[store.node as usize]), "{seed}");
        }
        let (path, extent) = (ShortPath::new(REDUCE_BLOCKS), program.bindings.extent(0));
        let alone = program.shape.reductions.iter().map(|each| {
            // SAFETY: each node of domain 0 has that extent.
            unsafe {
                path.reduce(
                    each.opcode,
                    extent,
                    each.inputs.map(|id| expected[id as usize].as_ptr() as u64),
                )
            }
        });
        assert_eq!(bits(&results), bits(&Vec::from_iter(alone)), "{seed}");
    }
    assert!(waves > 10, "only {waves} programs ran as waves");
}
