use rustc_hash::FxHashMap;

use super::*;
use crate::program::random::{Sample, bits, evaluate, sample};

const UNLIMITED: Limits =
    Limits { fits: |_| true, runs_alone: |_| false, reach: 0, reduces_apart: false };
const CRAMPED: Limits = Limits {
    fits: |size| size.loads + size.operations <= 12 && size.stores <= 3,
    runs_alone: |operation| !matches!(operation, Operation::Load | Operation::Map(_)),
    ..UNLIMITED
};

/// Runs the passes on memory in which a store and the load that it overwrites are one vector.
fn assert_same_results(sample: &Sample, cut: &Cut, seed: u64) {
    let (shape, bindings, expected) =
        (&sample.program.shape, &sample.program.bindings, sample.evaluate());
    let bound_at = shape.binding_indices();
    let vector = |place| match place {
        Place::Store(index) => shape.stores[index as usize]
            .overwrites
            .map_or(place, |load| Place::Load(bound_at[load as usize])),
        _ => place,
    };
    let mut memory = FxHashMap::from_iter((0..).map(Place::Load).zip(sample.loads.clone()));
    let mut reduced = Vec::new();
    for pass in &cut.passes {
        let loads = Vec::from_iter(pass.loads.iter().map(|&place| memory[&vector(place)].clone()));
        let coefficients =
            Vec::from_iter(pass.coefficients.iter().map(|&at| bindings.coefficients[at as usize]));
        let values = evaluate(&pass.shape, &loads, &coefficients, bindings.extent(pass.domain).len);
        for (store, &place) in pass.shape.stores.iter().zip(&pass.stores) {
            let is_loaded = pass.loads.iter().any(|&load| vector(load) == vector(place));
            let by_pattern = |load| {
                pass.shape
                    .nodes
                    .iter()
                    .any(|node| node.operation.reads_by_pattern() && node.inputs().contains(&load))
            };
            assert_eq!(is_loaded, store.overwrites.is_some(), "{seed}");
            assert!(
                !store.overwrites.is_some_and(|load| pass.has_halo || by_pattern(load)),
                "{seed}"
            );
            memory.insert(vector(place), values[store.node as usize].clone());
        }
        reduced.extend(pass.shape.reduced().map(|id| bits(&values[id as usize])));
    }
    assert_eq!(
        reduced,
        Vec::from_iter(shape.reduced().map(|id| bits(&expected[id as usize]))),
        "{seed}"
    );
    for (index, store) in (0..).zip(&shape.stores) {
        assert!(
            bits(&memory[&vector(Place::Store(index))]) == bits(&expected[store.node as usize]),
            "{seed}"
        );
    }
}

#[test]
fn passes_give_what_the_whole_shape_does() {
    for seed in 0..200 {
        let sample = sample(seed);
        for limits in [UNLIMITED, CRAMPED, Limits { reach: 3, ..UNLIMITED }] {
            let cut = Cut::new(&sample.program.shape, limits);
            assert_same_results(&sample, &cut, seed);
            for Pass { shape, has_halo, loads, stores, coefficients, .. } in &cut.passes {
                let (loads, operations) = (loads.len(), shape.nodes.len() - loads.len());
                assert!(
                    (limits.fits)(Size {
                        loads,
                        operations,
                        shifts: 0,
                        cost: 0,
                        coefficients: coefficients.len(),
                        stores: stores.len()
                    }),
                    "{seed}"
                );
                assert!(!has_halo || (limits.reach > 0 && shape.reductions.is_empty()), "{seed}");
            }
        }
    }
}

#[test]
fn a_long_chain_needs_two_temporaries() {
    let mut shape = Shape::default();
    let mut node =
        shape.push(Node { operation: Operation::Load, inputs: [0; MAX_INPUTS], domain: 0 });
    for _ in 0..1000 {
        let operation = Operation::Map(warpvec_kernels::elementwise::Opcode::Abs);
        node = shape.push(Node { operation, inputs: [node, 0, 0, 0], domain: 0 });
    }
    shape.stores.push(Store { node, overwrites: Some(0) });
    let cut = Cut::new(&shape, CRAMPED);
    assert_eq!((cut.passes.len(), cut.temporaries.len()), (1000usize.div_ceil(11), 2));
    assert_eq!(Cut::new(&shape, UNLIMITED).passes.len(), 1);
}
