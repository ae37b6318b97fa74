//! What a back end has made of the shapes that it has run.

use hashlink::LinkedHashMap;
use hashlink::linked_hash_map::RawEntryMut;
use rustc_hash::FxBuildHasher;

use crate::program::Shape;

/// A solver's loop has up to a few hundred shapes.
const MAX_SHAPES: usize = 1024;
const MAX_NODES: usize = 1 << 17;

/// It forgets the shapes that have gone unused the longest.
pub(super) struct ShapeCache<T> {
    entries: LinkedHashMap<Shape, T, FxBuildHasher>,
    nodes: usize,
}

impl<T> Default for ShapeCache<T> {
    fn default() -> Self {
        Self { entries: LinkedHashMap::default(), nodes: 0 }
    }
}

impl<T> ShapeCache<T> {
    #[inline]
    pub fn get(&mut self, shape: &Shape, lower: impl FnOnce(&Shape) -> T) -> &mut T {
        while self.entries.len() > MAX_SHAPES || (self.nodes > MAX_NODES && self.entries.len() > 1)
        {
            self.nodes -= self.entries.pop_front().map_or(0, |(oldest, _)| oldest.nodes.len());
        }
        match self.entries.raw_entry_mut().from_key(shape) {
            RawEntryMut::Occupied(mut entry) => {
                entry.to_back();
                entry.into_mut()
            }
            RawEntryMut::Vacant(entry) => {
                self.nodes += shape.nodes.len();
                entry.insert(shape.clone(), lower(shape)).1
            }
        }
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.entries.values()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::{Node, Operation};

    #[test]
    fn it_is_bounded_and_keeps_what_is_in_use() {
        let shape = |domain, len| {
            let nodes = vec![Node { operation: Operation::Load, inputs: [0; 4], domain }; len];
            Shape { nodes, ..Shape::default() }
        };
        for len in [1, 1000] {
            let mut cache = ShapeCache::default();
            cache.get(&shape(0, len), |_| "first");
            for other in 1..3 * MAX_SHAPES as u32 {
                cache.get(&shape(other, len), |_| "other");
                assert_eq!(*cache.get(&shape(0, len), |_| "again"), "first");
            }
            assert!(cache.values().count() <= MAX_SHAPES.min(MAX_NODES / len));
        }
    }
}
