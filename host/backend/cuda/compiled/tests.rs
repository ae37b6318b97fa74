use std::num::NonZeroU32;
use std::path::Path;

use warpvec_kernels::elementwise::Opcode;
use warpvec_kernels::pattern::Edge;
use warpvec_kernels::reduction;

use super::*;
use crate::program::{GridShift, Node, NodeId, Operation, Reduction, Store, random};

const H100: Target =
    Target { multiprocessors: 132, shared_bytes: 227 << 10, has_fast_doubles: true };
const SMALL: Target =
    Target { multiprocessors: 20, shared_bytes: 48 << 10, has_fast_doubles: false };
const LONG: Variant =
    Variant { stream_block: 256, reduce_block: 1024, is_wide: true, has_rounds: true };

/// A step of six stages for diffusion with a reaction, and the norm of its error.
fn runge_kutta_step(sizes: [u32; 3], species: usize) -> Shape {
    let (mut shape, cells) = (Shape::default(), sizes.map(|size| NonZeroU32::new(size).unwrap()));
    let mut push = |operation, inputs: &[NodeId]| {
        shape.push(Node {
            operation,
            inputs: std::array::from_fn(|index| inputs.get(index).copied().unwrap_or(0)),
            domain: 0,
        })
    };
    let axpy = Operation::Map(Opcode::Axpy);
    let starts = Vec::from_iter((0..species).map(|_| push(Operation::Load, &[])));
    let mut rates = Vec::from_iter((0..species).map(|_| vec![push(Operation::Load, &[])]));
    let mut stages = Vec::new();
    for _ in 0..6 {
        stages = Vec::from_iter(starts.iter().zip(&rates).map(|(&start, rates)| {
            rates.iter().fold(start, |sum, &rate| push(axpy, &[rate, sum]))
        }));
        for (&stage, rates) in stages.iter().zip(&mut rates) {
            let mut rate = push(Operation::Map(Opcode::Product), &[stage, stages[0]]);
            for (axis, by) in (0..3)
                .filter(|&axis| sizes[axis as usize] > 1)
                .flat_map(|axis| [(axis, -1), (axis, 1)])
            {
                let neighbour = push(
                    Operation::Shift(GridShift { cells, axis, by, edge: Edge::Mirror }),
                    &[stage],
                );
                rate = push(axpy, &[neighbour, rate]);
            }
            rates.push(rate);
        }
    }
    let errors = Vec::from_iter(
        rates
            .iter()
            .map(|rates| rates[1..].iter().fold(rates[0], |sum, &rate| push(axpy, &[rate, sum]))),
    );
    let stored = stages.into_iter().chain(rates.iter().map(|rates| rates[6]));
    shape.stores = stored.map(|node| Store { node, overwrites: None }).collect();
    shape.reductions = errors
        .into_iter()
        .map(|error| Reduction { opcode: reduction::Opcode::Squares, inputs: [error, 0, 0] })
        .collect();
    shape
}

#[test]
fn a_step_on_a_plane_is_one_launch_and_its_norm_another() {
    for sizes in [[1, 64, 64], [1, 1024, 1024], [1, 4096, 4096], [1, 1, 1 << 24]] {
        let (cut, _) = quickest_cut(&runge_kutta_step(sizes, 1), H100);
        let vectors = cut.passes.iter().map(|pass| pass.loads.len() + pass.stores.len());
        assert_eq!(Vec::from_iter(vectors), [2 + 3, 1], "{sizes:?}");
    }
}

#[test]
fn two_species_on_a_plane_share_one_launch() {
    for sizes in [[1, 724, 724], [1, 2896, 2896]] {
        let (cut, _) = quickest_cut(&runge_kutta_step(sizes, 2), H100);
        assert_eq!(cut.passes.len(), 2, "{sizes:?}");
    }
}

#[test]
fn a_step_in_space_is_cut_where_halos_would_cost_more() {
    let (cut, patches) = quickest_cut(&runge_kutta_step([256; 3], 1), H100);
    assert!(
        cut.passes.len() > 2 && patches.iter().flatten().all(|patch| patch.phases.halo <= [2; 3])
    );
}

#[test]
fn late_stages_hold_sums_in_place_of_rates() {
    let (_, patches) = quickest_cut(&runge_kutta_step([1, 4096, 4096], 1), H100);
    assert!(patches[0].as_ref().unwrap().phases.live <= 5, "{patches:?}");
}

/// With `WARPVEC_KERNEL_FOLDER` set, the kernels are written there, to be assembled.
#[test]
fn random_shapes_become_kernels_that_fit_the_device() {
    let steps = [([1, 4096, 4096], 1), ([1, 2896, 2896], 2), ([256; 3], 1), ([1, 1, 9999], 3)];
    let steps = steps.map(|(sizes, species)| runge_kutta_step(sizes, species));
    let random = (0..40)
        .map(|seed| random::sample(seed).program.shape)
        .filter(|shape| shape.nodes.len() < 150);
    for (number, mut shape) in steps.into_iter().chain(random).enumerate() {
        let is_odd = |bit: usize| number >= 4 && number >> bit & 1 == 1;
        shape.precision = if is_odd(0) { Precision::Single } else { Precision::Double };
        let (variant, target) = (
            Variant { is_wide: !is_odd(1), has_rounds: !is_odd(2), ..LONG },
            if is_odd(3) { SMALL } else { H100 },
        );
        let Source { cut, kernels } = Source::new(&shape, variant, target);
        for (index, (pass, (ptx, launch))) in cut.passes.iter().zip(kernels).enumerate() {
            assert!(
                launch.is_some() == pass.has_halo
                    && launch.is_none_or(|launch| launch.shared_bytes <= target.shared_bytes)
            );
            assert!(
                !ptx.contains("call") && !ptx.contains("_param_") && !ptx.contains("retval"),
                "{number}"
            );
            if let Some(folder) = std::env::var_os("WARPVEC_KERNEL_FOLDER") {
                std::fs::write(Path::new(&folder).join(format!("{number}-{index}.ptx")), ptx)
                    .unwrap();
            }
        }
    }
}
