//! The kernel for a pass that shifts values which it computes.
//!
//! A block takes a patch of the grid with a halo as deep as the chain of shifts, and keeps every
//! value in registers. For a shift, the threads put their cells in shared memory, wait at a barrier,
//! and read their neighbours. Each shift spoils the outermost cells that were still right, so only
//! the patch's interior is stored.

use warpvec_kernels::pattern::Edge;

use super::costs::Patch;
use super::pieces::Value;
use super::writer::{Element, Writer};
use crate::program::{GridShift, NodeId, Pass};

/// One of a thread's cells.
struct Cell {
    /// Where it is on the grid, after wrapping round.
    coordinates: [Value; 3],
    index: Value,
    is_stored: Value,
    /// For each node so far, its value here.
    values: Vec<Value>,
}

struct Kernel<'a> {
    writer: Writer<'a>,
    patch: &'a Patch,
    cells: Vec<Cell>,
    /// The thread's first cell in shared memory, if a plane began at its very start.
    shared: Value,
}

pub(super) fn write(pass: &Pass, patch: &Patch) -> String {
    let (mut kernel, shape) = (Kernel::new(pass, patch), &pass.shape);
    for (phase, nodes) in patch.phases.nodes.iter().enumerate() {
        let (loads, others): (Vec<_>, Vec<_>) = nodes.iter().partition(|&&id| shape.is_load(id));
        // Cell by cell, so that passing results are few; but all loads are under way first.
        for cell in 0..kernel.cells.len() {
            loads.iter().for_each(|&id| kernel.compute(phase, id, cell));
        }
        for cell in 0..kernel.cells.len() {
            others.iter().for_each(|&id| kernel.compute(phase, id, cell));
            kernel.publish(phase + 1, cell);
        }
        if phase + 1 < patch.phases.nodes.len() {
            kernel.writer.paste("barrier", &[]);
        }
    }
    kernel.writer.finish(patch.launch_shape().block_size, patch.resident)
}

impl<'a> Kernel<'a> {
    fn new(pass: &'a Pass, patch: &'a Patch) -> Self {
        let mut writer = Writer::new(pass);
        let (counts, interior, halo) = (patch.counts(), patch.interior(), patch.phases.halo);
        let sizes = patch.phases.cells.map(|size| size.get());
        let inner = |counts: &[u32; 3], axis: usize| counts[axis + 1..].iter().product::<u32>();
        let origins: [Value; 3] = std::array::from_fn(|axis| {
            writer.paste(
                "patch_origin",
                &[inner(&counts, axis), counts[axis], interior[axis]].map(Value::from),
            )
        });
        let mut first: [Value; 3] = std::array::from_fn(|axis| {
            writer.paste(
                "thread_coordinate",
                &[inner(&patch.threads, axis), patch.threads[axis]].map(Value::from),
            )
        });
        if cell_step(patch) == 1 {
            first[patch.along] =
                writer.paste("offset_by", &[0.into(), first[patch.along], patch.depth.into()]);
        }
        let mut in_patch = Value::from(0);
        for (local, stride) in first.into_iter().zip(patch.strides()) {
            in_patch = writer.paste("offset_by", &[in_patch, local, stride.into()]);
        }

        // The driver sees that all axes but one are the same for each cell.
        let cell = |number: u32| {
            let mut local = first;
            local[patch.along] = writer
                .paste("offset_by", &[first[patch.along], number.into(), cell_step(patch).into()]);
            let (mut index, mut is_stored) = (Value::from(0), Value::from(1));
            let coordinates = std::array::from_fn(|axis| {
                let (place, size) =
                    ([origins[axis], local[axis], halo[axis].into()], sizes[axis].into());
                let coordinate = writer.paste("wrapped", &[&place[..], &[size]].concat());
                is_stored = writer.paste(
                    "is_stored",
                    &[&[is_stored], &place[..], &[interior[axis].into(), size]].concat(),
                );
                index = writer.paste("offset_by", &[index, coordinate, inner(&sizes, axis).into()]);
                coordinate
            });
            let values = vec![Value::Constant(0); pass.shape.nodes.len()];
            Cell { coordinates, index: writer.paste("cell_index", &[index]), is_stored, values }
        };
        let cells = (0..patch.depth).map(cell).collect();
        Self { shared: writer.paste("shared_address", &[in_patch]), writer, patch, cells }
    }

    fn compute(&mut self, phase: usize, id: NodeId, cell: usize) {
        let shape = &self.writer.pass.shape;
        let value = match shape.computed_shift(shape.node(id)) {
            Some(shift) => self.neighbour(phase, id, shift, cell),
            None => {
                let Cell { index, values, .. } = &self.cells[cell];
                self.writer.compute(id, Element { index: *index, is_active: 1.into() }, |input| {
                    values[input as usize]
                })
            }
        };
        let Cell { index, is_stored, values, .. } = &mut self.cells[cell];
        values[id as usize] = value;
        if let Some(store) = shape.stores.iter().position(|store| store.node == id) {
            let vector = self.writer.stored_vector(store);
            self.writer.paste("store", &[vector, *index, *is_stored, value]);
        }
    }

    /// Puts the cell's values that `phase` shifts in shared memory.
    fn publish(&mut self, phase: usize, cell: usize) {
        for &id in self.patch.phases.shifted.get(phase).into_iter().flatten() {
            let bytes_on = self.bytes_on(phase, id, cell, 0);
            self.writer
                .paste("publish", &[self.shared, bytes_on, self.cells[cell].values[id as usize]]);
        }
    }

    fn neighbour(&mut self, phase: usize, id: NodeId, shift: GridShift, cell: usize) -> Value {
        let (input, axis) = (self.writer.pass.shape.node(id).inputs[0], usize::from(shift.axis));
        let is_along_own_cells = axis == self.patch.along && cell_step(self.patch) == 1;
        let own =
            cell.checked_add_signed(shift.by as isize).and_then(|other| self.cells.get(other));
        let neighbour = match own.filter(|_| is_along_own_cells) {
            Some(own) => own.values[input as usize],
            None => {
                let bytes_on =
                    self.bytes_on(phase, input, cell, shift.by * self.patch.strides()[axis] as i32);
                self.writer.paste("published", &[self.shared, bytes_on])
            }
        };
        let outside = match shift.edge {
            Edge::Wrap => return neighbour,
            Edge::Mirror => self.cells[cell].values[input as usize],
            Edge::Fixed => self.writer.coefficient(id, 0),
        };
        let (coordinate, size) = (self.cells[cell].coordinates[axis], shift.cells[axis].get());
        self.writer.paste(
            "inside_or",
            &[neighbour, outside, coordinate, size.into(), (shift.by as u32).into()],
        )
    }

    /// From [`Self::shared`] to a node's value for `phase`, `elements` beyond one of the thread's cells.
    fn bytes_on(&self, phase: usize, id: NodeId, cell: usize, elements: i32) -> Value {
        let (patch, phases) = (self.patch, &self.patch.phases);
        let in_set = phases.shifted[phase]
            .iter()
            .position(|&shifted| shifted == id)
            .expect("it is published");
        let plane = (phase % 2) as u32 * phases.planes()[0] + in_set as u32;
        let own = patch.padding()
            + plane * patch.plane()
            + cell as u32 * cell_step(patch) * patch.strides()[patch.along];
        (own.strict_add_signed(elements) * patch.element_bytes).into()
    }
}

/// How far apart a thread's cells are. Side by side, they are each other's neighbours at no cost.
/// But along the contiguous axis, neighbouring cells must go to neighbouring threads.
fn cell_step(patch: &Patch) -> u32 {
    if patch.along == 2 { patch.threads[2] } else { 1 }
}
