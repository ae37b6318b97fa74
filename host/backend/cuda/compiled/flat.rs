//! The kernel for a pass without halos. Its threads take the same packs, in the same order, as the
//! interpreter's and the direct kernels', so a reduction has the same bits from all three.

use warpvec_kernels::PACK_BYTES;

use super::pieces::Value;
use super::writer::{Element, Writer, needed_by_element};
use super::{Header, Variant};
use crate::program::{NodeId, Pass};

/// About this many loads in flight for each thread of a reduction fill the memory bus.
const LOADS_IN_FLIGHT: usize = 6;
/// Up to this many packs are loaded before any arithmetic. More would crowd out the registers.
const EARLY_LOADS: usize = 10;

/// One thread's pack in one tile.
struct Round {
    pack: Value,
    /// How many of the pack's elements lie inside the vectors.
    lanes: Value,
    elements: Vec<Element>,
    /// For each node so far, its elements.
    values: Vec<Vec<Value>>,
}

pub(super) fn write(pass: &Pass, variant: Variant) -> String {
    let (shape, is_needed) = (&pass.shape, needed_by_element(pass));
    let nodes =
        Vec::from_iter((0..shape.nodes.len() as NodeId).filter(|&id| is_needed[id as usize]));
    let (reduces, loads) =
        (!shape.reductions.is_empty(), nodes.iter().filter(|&&id| shape.is_load(id)).count());
    let is_light = super::costs::instructions(pass) <= 50.0;
    let rounds = if reduces && variant.has_rounds && is_light {
        (LOADS_IN_FLIGHT / loads.max(1)).clamp(1, 4)
    } else {
        1
    };
    let (early, late): (Vec<_>, Vec<_>) =
        nodes.iter().partition(|&&id| shape.is_load(id) && loads * rounds <= EARLY_LOADS);

    let mut kernel = Flat { writer: Writer::new(pass), is_wide: variant.is_wide };
    let writer = &mut kernel.writer;
    let [len, origin, tile_step, grid_step] =
        [Header::Len, Header::Origin, Header::TileStep, Header::GridStep]
            .map(|word| writer.header(word));
    let first_tile = writer.paste("first_tile", &[origin, tile_step]);
    let tile = writer.variable(first_tile);
    let identities =
        shape.reductions.iter().map(|each| each.opcode.combine().identity::<f64>().to_bits());
    let totals = Vec::from_iter(identities.map(|bits| writer.variable(Value::Constant(bits))));
    writer.label("NEXT_TILE");
    let has_tile = writer.paste("has_tile", &[tile, len]);
    writer.jump_unless(has_tile, "SWEPT");

    let mut rounds = Vec::from_iter((0..rounds).map(|_| {
        let round = kernel.round(tile, len);
        let next = kernel.writer.paste("next_tile", &[tile, grid_step]);
        kernel.writer.set(tile, next);
        round
    }));
    for ids in [early, late] {
        for round in &mut rounds {
            ids.iter().for_each(|&id| round.values[id as usize] = kernel.compute(id, round));
        }
    }
    for round in &rounds {
        kernel.store(round);
        kernel.fold(round, &totals);
    }
    kernel.writer.jump("NEXT_TILE");
    kernel.writer.label("SWEPT");
    if reduces {
        kernel.send(&totals);
        return kernel.writer.finish(variant.reduce_block, 1);
    }
    kernel.writer.finish(variant.stream_block, 1)
}

struct Flat<'a> {
    writer: Writer<'a>,
    is_wide: bool,
}

impl Flat<'_> {
    fn round(&mut self, tile: Value, len: Value) -> Round {
        let (shape, writer) = (&self.writer.pass.shape, &mut self.writer);
        let pack = writer.paste("own_pack", &[tile]);
        let lanes = writer.paste("lanes_in", &[pack, len]);
        let element = |lane: u32| {
            let index = match self.is_wide || !shape.reductions.is_empty() {
                true => writer.paste("index_in_pack", &[pack, lane.into()]),
                false => writer.paste("index_in_tile", &[tile, lane.into()]),
            };
            Element {
                index,
                is_active: if self.is_wide {
                    lanes
                } else {
                    writer.paste("is_below", &[index, len])
                },
            }
        };
        let elements = (0..shape.precision.elements_in(PACK_BYTES) as u32).map(element).collect();
        Round { pack, lanes, elements, values: vec![Vec::new(); shape.nodes.len()] }
    }

    fn compute(&mut self, id: NodeId, round: &Round) -> Vec<Value> {
        let writer = &mut self.writer;
        if self.is_wide && writer.pass.shape.is_load(id) {
            let vector = writer.loaded_vector(id);
            let words = writer.paste_for_two("load_pack", &[vector, round.pack, round.lanes]);
            let halves = &["first_of", "second_of"][..round.elements.len() / 2];
            let lanes = words.iter().flat_map(|word| halves.iter().map(move |half| (half, *word)));
            return lanes.map(|(half, word)| writer.paste(half, &[word])).collect();
        }
        let compute =
            |(lane, &at)| writer.compute(id, at, |input| round.values[input as usize][lane]);
        round.elements.iter().enumerate().map(compute).collect()
    }

    /// The two words of a node's pack.
    fn words(&mut self, id: NodeId, round: &Round) -> [Value; 2] {
        let (values, per_word) = (&round.values[id as usize], round.elements.len() / 2);
        [0, per_word].map(|first| {
            self.writer.paste("word_of", &[values[first], values[first + per_word - 1]])
        })
    }

    fn store(&mut self, round: &Round) {
        for (index, store) in self.writer.pass.shape.stores.iter().enumerate() {
            let vector = self.writer.stored_vector(index);
            if self.is_wide {
                let [low, high] = self.words(store.node, round);
                self.writer.paste("store_pack", &[vector, round.pack, round.lanes, low, high]);
                continue;
            }
            for (at, &value) in round.elements.iter().zip(&round.values[store.node as usize]) {
                self.writer.paste("store", &[vector, at.index, at.is_active, value]);
            }
        }
    }

    fn fold(&mut self, round: &Round, totals: &[Value]) {
        for (reduction, &total) in self.writer.pass.shape.reductions.iter().zip(totals) {
            let mut arguments = vec![total, round.lanes];
            reduction.inputs().iter().for_each(|&input| arguments.extend(self.words(input, round)));
            arguments.resize(8, Value::Constant(0));
            let folded = self.writer.paste(&format!("fold_{:?}", reduction.opcode), &arguments);
            self.writer.set(total, folded);
        }
    }

    fn send(&mut self, totals: &[Value]) {
        let writer = &mut self.writer;
        let scratch = writer.scratch();
        let combines =
            (0u32..).zip(writer.pass.shape.reductions.iter().map(|each| each.opcode.combine()));
        for ((index, combine), &total) in combines.clone().zip(totals) {
            writer.paste(
                &format!("send_block_{combine:?}"),
                &[&scratch[..], &[index.into(), total]].concat(),
            );
        }
        let has_totals = writer.paste("has_totals_to_send", &scratch);
        writer.jump_unless(has_totals, "SENT");
        for (index, combine) in combines {
            writer.paste(
                &format!("send_total_{combine:?}"),
                &[&scratch[..], &[index.into()]].concat(),
            );
        }
        writer.label("SENT");
    }
}
