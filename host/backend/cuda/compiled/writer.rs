//! Writes one kernel: names its registers, and pastes pieces into it.

use std::fmt::Write;

use super::pieces::{self, Value};
use super::{HEADER_WORDS, Header};
use crate::program::{NodeId, Operation, Pass};
use crate::real::Precision;

pub(super) const KERNEL_NAME: &str = "program";

/// Which element a thread is at.
#[derive(Clone, Copy)]
pub(super) struct Element {
    pub index: Value,
    /// Zero if the index lies outside the vectors.
    pub is_active: Value,
}

pub(super) struct Writer<'a> {
    pub pass: &'a Pass,
    bound_at: Vec<u32>,
    body: String,
    narrow: u32,
    wide: u32,
}

impl<'a> Writer<'a> {
    pub fn new(pass: &'a Pass) -> Self {
        Self {
            pass,
            bound_at: pass.shape.binding_indices(),
            body: String::new(),
            narrow: 0,
            wide: 0,
        }
    }

    /// The kernel's PTX, for blocks of `threads` of which a multiprocessor is to hold `blocks`.
    pub fn finish(self, threads: u32, blocks: u32) -> String {
        let Self { pass, body, narrow, wide, .. } = self;
        let bytes =
            8 * (HEADER_WORDS + pass.loads.len() + pass.stores.len() + pass.coefficients.len());
        format!(
            "{}.pragma \"nounroll\";\n.visible .entry {KERNEL_NAME}(.param .align 8 .b8 words[{bytes}])\n\
             .maxntid {threads}, 1, 1\n.minnctapersm {blocks}\n{{\n\
             .reg .pred %stop;\n.reg .b32 %n<{}>;\n.reg .b64 %w<{}>;\n{body}ret;\n}}\n",
            pieces::declarations(),
            narrow + 1,
            wide + 1,
        )
    }

    /// Pastes a piece that gives one value, or none.
    pub fn paste(&mut self, name: &str, arguments: &[Value]) -> Value {
        self.paste_for_two(name, arguments)[0]
    }

    /// Pastes the piece of this name, or else the one for the element type.
    pub fn paste_for_two(&mut self, name: &str, arguments: &[Value]) -> [Value; 2] {
        let typed = || &pieces::all()[&*format!("{name}_{}", self.pass.shape.precision.name())];
        let piece = pieces::all().get(name).unwrap_or_else(typed);
        let results = piece
            .results()
            .map(|is_wide| is_wide.map_or(Value::Constant(0), |is_wide| self.register(is_wide)));
        piece.paste(&mut self.body, arguments, &results).expect("a string takes any text");
        results
    }

    /// A wide register that [`Self::set`] can change.
    pub fn variable(&mut self, first: Value) -> Value {
        let variable = self.register(true);
        self.set(variable, first);
        variable
    }

    pub fn set(&mut self, variable: Value, value: Value) {
        self.line(format_args!("mov.b64 {variable}, {value};"));
    }

    pub fn label(&mut self, label: &str) {
        self.line(format_args!("${label}:"));
    }

    pub fn jump(&mut self, label: &str) {
        self.line(format_args!("bra ${label};"));
    }

    pub fn jump_unless(&mut self, condition: Value, label: &str) {
        self.line(format_args!("setp.eq.u32 %stop, {condition}, 0;\n@%stop bra ${label};"));
    }

    pub fn header(&mut self, word: Header) -> Value {
        self.word(word as usize, true)
    }

    pub fn scratch(&mut self) -> [Value; 5] {
        std::array::from_fn(|field| self.word(Header::Scratch as usize + field, field < 3))
    }

    /// The address of a load's vector.
    pub fn loaded_vector(&mut self, load: NodeId) -> Value {
        self.word(HEADER_WORDS + self.bound_at[load as usize] as usize, true)
    }

    pub fn stored_vector(&mut self, store: usize) -> Value {
        self.word(HEADER_WORDS + self.pass.loads.len() + store, true)
    }

    /// A node's coefficient, or zero if it takes fewer.
    pub fn coefficient(&mut self, id: NodeId, index: usize) -> Value {
        let Pass { shape, loads, stores, .. } = self.pass;
        if index >= shape.node(id).operation.coefficients() {
            return Value::Constant(0);
        }
        let first = HEADER_WORDS + loads.len() + stores.len() + self.bound_at[id as usize] as usize;
        self.word(first + index, shape.precision == Precision::Double)
    }

    /// One element of a node that shifts nothing but a load. `value_of` gives that element of an input.
    pub fn compute(
        &mut self,
        id: NodeId,
        at: Element,
        value_of: impl Fn(NodeId) -> Value,
    ) -> Value {
        let (node, Element { index, is_active }) = (self.pass.shape.node(id), at);
        let patterned = node.inputs().iter().filter(|_| node.operation.reads_by_pattern());
        let mut arguments = Vec::from_iter(patterned.map(|&load| self.loaded_vector(load)));
        let name = match node.operation {
            Operation::Map(opcode) => {
                arguments.extend((0..3).map(|input| {
                    node.inputs().get(input).map_or(Value::Constant(0), |&input| value_of(input))
                }));
                arguments.extend([0, 1].map(|index| self.coefficient(id, index)));
                return self.paste(&format!("map_{opcode:?}"), &arguments);
            }
            Operation::Load => {
                arguments.extend([self.loaded_vector(id), index, is_active]);
                "load"
            }
            Operation::Index => {
                arguments.push(index);
                "index"
            }
            Operation::Coordinate(axis) => {
                arguments.extend([index, axis.stride.get().into(), axis.size.get().into()]);
                "coordinate"
            }
            Operation::Shift(shift) => {
                let axis = shift.along_axis().axis;
                arguments.extend([index, is_active]);
                arguments.extend(
                    [axis.stride.get(), axis.size.get(), shift.by as u32, shift.edge as u32]
                        .map(Value::from),
                );
                arguments.push(self.coefficient(id, 0));
                "shifted"
            }
            Operation::Gather | Operation::Multiply => {
                arguments.extend([index, is_active]);
                if node.operation == Operation::Gather { "gathered" } else { "multiplied" }
            }
        };
        self.paste(name, &arguments)
    }

    fn word(&mut self, index: usize, is_wide: bool) -> Value {
        let (register, bits) = (self.register(is_wide), if is_wide { 64 } else { 32 });
        self.line(format_args!("ld.param.b{bits} {register}, [words+{}];", 8 * index));
        register
    }

    fn register(&mut self, is_wide: bool) -> Value {
        let count = if is_wide { &mut self.wide } else { &mut self.narrow };
        *count += 1;
        if is_wide { Value::Wide(*count) } else { Value::Narrow(*count) }
    }

    fn line(&mut self, line: std::fmt::Arguments) {
        writeln!(self.body, "{line}").expect("a string takes any text");
    }
}

/// For each node, whether its own elements are computed or loaded. A load that only patterns read is not.
pub(super) fn needed_by_element(pass: &Pass) -> Vec<bool> {
    let shape = &pass.shape;
    let mut is_needed =
        Vec::from_iter(shape.nodes.iter().map(|node| node.operation != Operation::Load));
    let elementwise = shape.nodes.iter().filter(|node| !node.operation.reads_by_pattern());
    for id in elementwise.flat_map(|node| node.inputs().iter().copied()).chain(shape.reduced()) {
        is_needed[id as usize] = true;
    }
    is_needed
}
