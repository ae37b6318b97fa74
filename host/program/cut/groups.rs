//! Decides which pass computes each node.
//!
//! It works back from the results, and puts each node as late as its users allow. So a value is
//! computed in the pass that needs it, and few values cross a cut. A *level* counts passes from the
//! end.

use std::cmp::Reverse;
use std::num::NonZeroU32;

use rustc_hash::FxHashMap;
use warpvec_kernels::pattern::Edge;

use super::{Limits, Size};
use crate::program::{GridShift, Node, NodeId, Operation, Shape};

/// The nodes of one pass.
#[derive(Debug, Default)]
pub(super) struct Group {
    /// The last first. Loads are in no group.
    pub nodes: Vec<NodeId>,
    pub domain: u32,
    pub reduces: bool,
    level: u32,
    size: Size,
    /// The one grid on which it may shift computed values.
    grid: Option<[NonZeroU32; 3]>,
}

/// What a node's users ask of it.
#[derive(Clone, Copy, Debug, Default)]
struct Demand {
    /// The lowest level that it may have.
    level: u32,
    /// How far beyond their own cells the users at that level need it.
    reach: [u32; 3],
    /// The latest group that uses it, and so counts it as a load.
    user: Option<usize>,
}

pub(super) struct Grouping {
    /// In the order in which they run.
    pub groups: Vec<Group>,
    /// For each node, whether it goes to memory.
    pub is_stored: Vec<bool>,
}

impl Grouping {
    pub fn new(shape: &Shape, limits: Limits) -> Self {
        let is_apart = !shape.reductions.is_empty() && (limits.reduces_apart || limits.reach > 0);
        let mut placer = Placer {
            shape,
            limits,
            groups: Vec::new(),
            open: FxHashMap::default(),
            demands: vec![
                Demand { level: is_apart.into(), ..Demand::default() };
                shape.nodes.len()
            ],
            is_stored: vec![false; shape.nodes.len()],
        };
        shape.stores.iter().for_each(|store| placer.is_stored[store.node as usize] = true);
        if !shape.reductions.is_empty() {
            placer.groups.push(Group { reduces: true, ..Group::default() });
            placer.open.insert((0, 0), 0);
            for input in shape.reduced() {
                placer.groups[0].size.loads +=
                    usize::from(placer.demands[input as usize].user.is_none());
                placer.use_in(0, input, Some([0; 3]));
            }
        }
        for id in (0..shape.nodes.len() as NodeId).rev().filter(|&id| !shape.is_load(id)) {
            placer.place(id);
        }
        let Placer { mut groups, is_stored, .. } = placer;
        groups.sort_by_key(|group| (Reverse(group.level), group.reduces));
        Self { groups, is_stored }
    }
}

struct Placer<'a> {
    shape: &'a Shape,
    limits: Limits,
    groups: Vec<Group>,
    /// For a level and a domain, the group that nodes share.
    open: FxHashMap<(u32, u32), usize>,
    demands: Vec<Demand>,
    is_stored: Vec<bool>,
}

impl Placer<'_> {
    /// Puts a node, all of whose users have their places, in the last group that has room.
    fn place(&mut self, id: NodeId) {
        let (node, demand) = (self.shape.node(id), self.demands[id as usize]);
        let is_alone = (self.limits.runs_alone)(node.operation);
        let (index, size) = (demand.level..)
            .find_map(|level| {
                let index = self.group_at(level, node.domain, is_alone);
                let size = self.size_with(index, id);
                (self.limits.fits)(size).then_some((index, size))
            })
            .expect("an empty group has room");
        let group = &mut self.groups[index];
        group.nodes.push(id);
        group.size = size;
        self.is_stored[id as usize] |= demand.user != Some(index);

        let reach = if group.level == demand.level { demand.reach } else { [0; 3] };
        let reach = match node.operation {
            _ if is_alone => None,
            Operation::Shift(shift) if !self.shape.is_load(node.inputs[0]) => {
                self.reach_through(index, shift, reach)
            }
            operation => (!operation.reads_by_pattern()).then_some(reach),
        };
        node.inputs().iter().for_each(|&input| self.use_in(index, input, reach));
    }

    fn group_at(&mut self, level: u32, domain: u32, is_alone: bool) -> usize {
        let mut add = || {
            self.groups.push(Group { level, domain, ..Group::default() });
            self.groups.len() - 1
        };
        if is_alone { add() } else { *self.open.entry((level, domain)).or_insert_with(add) }
    }

    /// The group's size with the node in it. An input counts as a load until it joins the group.
    fn size_with(&self, group: usize, id: NodeId) -> Size {
        let (node, size): (&Node, _) = (self.shape.node(id), self.groups[group].size);
        let is_used_here = |id: NodeId| self.demands[id as usize].user == Some(group);
        let inputs = node.inputs().iter().enumerate();
        let new = inputs
            .filter(|&(at, input)| !is_used_here(*input) && !node.inputs[..at].contains(input));
        Size {
            loads: size.loads - usize::from(is_used_here(id)) + new.count(),
            operations: size.operations + 1,
            shifts: size.shifts + usize::from(matches!(node.operation, Operation::Shift(_))),
            cost: size.cost + node.operation.cost(),
            coefficients: size.coefficients + node.operation.coefficients(),
            stores: size.stores + usize::from(self.is_stored[id as usize] || !is_used_here(id)),
        }
    }

    /// How far a shift's input is needed, if the group can compute it too.
    fn reach_through(
        &mut self,
        group: usize,
        shift: GridShift,
        mut reach: [u32; 3],
    ) -> Option<[u32; 3]> {
        let along = &mut reach[usize::from(shift.axis)];
        *along = along.saturating_add(shift.by.unsigned_abs());
        // Within a pass, the only mirror image that a cell can get is itself.
        let is_possible = shift.edge != Edge::Mirror || shift.by.abs() == 1;
        let is_near = is_possible && *along <= self.limits.reach;
        (is_near && *self.groups[group].grid.get_or_insert(shift.cells) == shift.cells)
            .then_some(reach)
    }

    /// Takes note that `group` needs a node: so far beyond its own cells, or else from memory.
    fn use_in(&mut self, group: usize, id: NodeId, reach: Option<[u32; 3]>) {
        let reach = reach.filter(|_| !(self.limits.runs_alone)(self.shape.node(id).operation));
        let level = self.groups[group].level + u32::from(reach.is_none());
        let (demand, reach) = (&mut self.demands[id as usize], reach.unwrap_or_default());
        if level > demand.level {
            (demand.level, demand.reach) = (level, reach);
        } else if level == demand.level {
            demand.reach = std::array::from_fn(|axis| demand.reach[axis].max(reach[axis]));
        }
        let earlier = demand.user.replace(group);
        self.is_stored[id as usize] |= earlier.is_some_and(|earlier| earlier != group);
    }
}
