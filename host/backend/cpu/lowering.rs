//! A shape in the form that the CPU runs.

use rustc_hash::FxHashSet;

use super::steps::{Site, Steps};
use super::tiles::Room;
use super::wave::Wave;
use crate::program::{Cut, Limits, Pass, Place, Shape};

#[derive(Debug)]
pub(super) struct Lowered {
    /// It runs first.
    pub wave: Option<Wave>,
    pub sweeps: Vec<Steps>,
    /// The domain of each temporary of the cut, unless a ring has taken its place.
    pub temporaries: Vec<Option<u32>>,
    /// The domain of each vector that is read from memory or written to it, in one sweep or another.
    pub traffic: Vec<u32>,
    pub room: Room,
}

impl Lowered {
    pub fn new(shape: &Shape) -> Self {
        Self::as_wave(shape).unwrap_or_else(|| {
            let cut = cut(shape, false);
            Self::of(shape, &cut, None, &cut.passes)
        })
    }

    /// A wave's passes overlap in time and space, so it cannot overwrite what it loads. And a
    /// reduction has an order of its own, so it comes afterwards.
    fn as_wave(shape: &Shape) -> Option<Self> {
        let cells = shape.nodes.iter().find_map(|node| shape.computed_shift(node))?.len();
        if shape.stores.iter().any(|store| store.overwrites.is_some()) {
            return None;
        }
        let cut = cut(shape, true);
        let (passes, rest) =
            cut.passes.split_at(cut.passes.len() - usize::from(!shape.reductions.is_empty()));
        // On a small grid, the margins would be most of the work.
        Wave::new(passes, rest)
            .filter(|wave| 2 * wave.margin() <= cells)
            .map(|wave| Self::of(shape, &cut, Some(wave), rest))
    }

    fn of(shape: &Shape, cut: &Cut, wave: Option<Wave>, sweeps: &[Pass]) -> Self {
        let mut traffic = Vec::from_iter(sweeps.iter().flat_map(Pass::domains));
        let sweeps = Vec::from_iter(sweeps.iter().map(Steps::in_memory));
        let mut used = FxHashSet::default();
        for (steps, _) in wave.iter().flat_map(|wave| &wave.passes) {
            for &site in steps.vectors.iter().filter(|site| matches!(site, Site::Memory(_))) {
                if used.insert(site) {
                    traffic.push(steps.domain);
                }
            }
        }
        used.extend(sweeps.iter().flat_map(|steps| &steps.vectors));
        let is_used = |index| used.contains(&Site::Memory(Place::Temporary(index)));
        let temporaries = (0..)
            .zip(&cut.temporaries)
            .map(|(index, &domain)| is_used(index).then_some(domain))
            .collect();
        let for_wave = wave.as_ref().map(|wave| Room::for_wave(wave, shape.precision));
        let room =
            sweeps.iter().map(Room::for_steps).chain(for_wave).fold(Room::default(), Room::max);
        Self { wave, sweeps, temporaries, traffic, room }
    }
}

fn cut(shape: &Shape, reduces_apart: bool) -> Cut {
    Cut::new(shape, Limits { fits: |_| true, runs_alone: |_| false, reach: 0, reduces_apart })
}
