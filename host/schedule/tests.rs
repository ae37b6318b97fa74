use warpvec_kernels::elementwise::Opcode::{self, Assign, Axpy, Product};
use warpvec_kernels::reduction;

use super::*;
use crate::program::Program;
use crate::real::{Extent, Precision};

const LEN: usize = 12;

/// Each buffer's address is its number, until it moves.
struct Addresses {
    addresses: Vec<u64>,
    spares: usize,
}

impl Memory for Addresses {
    fn address(&self, region: Region) -> u64 {
        100 * self.addresses[region.buffer as usize] + region.start as u64
    }

    fn len(&self, _: BufferId) -> usize {
        LEN
    }

    fn move_out(&mut self, buffer: BufferId) -> Option<BufferId> {
        self.spares = self.spares.checked_sub(1)?;
        let former = self.addresses.len();
        self.addresses.push(former as u64);
        self.exchange(buffer, former as BufferId);
        Some(former as BufferId)
    }

    fn exchange(&mut self, first: BufferId, second: BufferId) {
        self.addresses.swap(first as usize, second as usize);
    }
}

struct Bench {
    queue: Queue,
    planner: Planner,
    memory: Addresses,
}

const fn vector(buffer: BufferId) -> Region {
    Region { buffer, start: 0, extent: Extent { len: LEN, precision: Precision::Double } }
}

const X: Region = vector(0);
const Y: Region = vector(1);
const T: Region = vector(2);
const C: Region = vector(3);

impl Bench {
    fn new(spares: usize) -> Self {
        Self {
            queue: Queue::default(),
            planner: Planner::default(),
            memory: Addresses { addresses: (0..4).collect(), spares },
        }
    }

    fn assign(&mut self, output: Region, opcode: Opcode, inputs: &[Region]) {
        let mut terms = Vec::from_iter(inputs.iter().copied().map(Term::Vector));
        terms.push(Term::map(opcode, &[0, 1][..inputs.len()], [2.0, 0.0]));
        let formula = Formula { terms: &terms, regions: inputs };
        let len = self.queue.prepare(output, &formula, true).unwrap();
        assert!(!self.queue.has_crosswise_readers(output, len));
        self.queue.assign(output, &formula, len, None);
    }

    fn launch(&mut self, demand: Demand) -> Program {
        let mut program = Program::default();
        assert!(self.planner.plan(&mut self.queue, demand, 0, &mut self.memory));
        self.planner.emit(&self.queue, &self.memory, &mut program);
        self.planner.retire(&mut self.queue);
        program
    }

    /// The example at the top of the planner. Returns the addresses that it stores to.
    fn example(&mut self) -> Vec<u64> {
        self.assign(T, Axpy, &[X, Y]);
        self.assign(C, Assign, &[X]);
        self.assign(X, Product, &[X, T]);
        let formula = Formula { terms: &[Term::Vector(X)], regions: &[X] };
        self.queue.request(reduction::Opcode::Squares, &formula, &[0], X.extent);
        self.launch(Demand::default()).bindings.stores
    }
}

#[test]
fn a_vector_moves_to_spare_a_store() {
    assert_eq!(Bench::new(1).example(), [200, 400]);
    assert_eq!(Bench::new(0).example(), [200, 300, 0]);
}

#[test]
fn a_value_that_goes_unread_stops_being_stored() {
    let mut bench = Bench::new(usize::MAX);
    let stores = Vec::from_iter((0..5).map(|_| bench.example().len()));
    assert_eq!(stores, [2, 2, 1, 1, 1]);
    bench.assign(C, Assign, &[T]);
    assert_eq!(bench.example().len(), 2, "a read is learnt too");
}

#[test]
fn equal_values_are_one() {
    let mut bench = Bench::new(0);
    bench.assign(T, Product, &[X, Y]);
    bench.assign(C, Product, &[X, Y]);
    let nodes = bench.launch(Demand::EVERYTHING).shape.nodes;
    assert_eq!(
        nodes
            .iter()
            .filter(|node| node.operation == crate::program::Operation::Map(Product))
            .count(),
        1
    );
}

#[test]
fn species_fuse_with_work_on_the_whole() {
    let (mut bench, half) = (Bench::new(0), LEN / 2);
    bench.assign(T, Axpy, &[X, Y]);
    bench.assign(C.part(0, half), Product, &[T.part(0, half), T.part(1, half)]);
    bench.assign(C.part(1, half), Assign, &[T.part(0, half)]);
    bench.assign(T, Axpy, &[C, X]);
    bench.queue.discard(C);
    let Program { bindings, .. } = bench.launch(Demand::EVERYTHING);
    assert_eq!(
        (bindings.loads.len(), bindings.stores, bench.queue.is_idle()),
        (4, vec![200, 206], true)
    );
}

#[test]
fn an_uneven_part_of_a_pending_value_waits_for_its_store() {
    let mut bench = Bench::new(0);
    bench.assign(T, Axpy, &[X, Y]);
    assert!(bench.queue.is_readable(T.part(2, 4)) && !bench.queue.is_readable(T.at(1..LEN)));
    // Its parts would load memory that its own store overwrites whole.
    bench.assign(X, Axpy, &[X, Y]);
    assert!(!bench.queue.is_readable(X.part(2, 4)));
}

#[test]
fn a_call_is_taken_back_with_the_moves_that_it_caused() {
    let mut bench = Bench::new(1);
    bench.assign(T, Axpy, &[X, Y]);
    bench.assign(C, Assign, &[X]);
    bench.queue.save();
    bench.assign(T, Product, &[Y, Y]);
    bench.assign(X, Product, &[X, T]);
    bench.queue.collect_garbage();
    let demand = Demand { current: &[X], ..Demand::default() };
    assert!(bench.planner.plan(&mut bench.queue, demand, 0, &mut bench.memory));
    assert_eq!(bench.memory.address(X), 400);
    bench.queue.roll_back(&mut bench.memory);
    let Program { bindings, .. } = bench.launch(Demand::EVERYTHING);
    assert_eq!((bindings.loads, bindings.stores), (vec![0, 100], vec![200, 300]));
}
