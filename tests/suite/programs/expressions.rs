//! The steps that use operators.

use warpvec::{Expr, IntoExpr, NVectorViewMut, Real};

use super::lifetimes::slot_of;
use super::world::{Part, World};
use crate::harness::Outcome;

#[derive(Clone, Copy, Debug)]
enum Operator {
    Add,
    Sub,
    Mul,
    Div,
}

const OPERATORS: [Operator; 4] = [Operator::Add, Operator::Sub, Operator::Mul, Operator::Div];

macro_rules! operate {
    ($operator:expr, $left:expr, $right:expr) => {
        match $operator {
            Operator::Add => $left + $right,
            Operator::Sub => $left - $right,
            Operator::Mul => $left * $right,
            Operator::Div => $left / $right,
        }
    };
}

#[derive(Debug)]
enum Tree<T> {
    /// An index into the step's operands.
    Vector(usize),
    Number(T),
    Negated(Box<Self>),
    Absolute(Box<Self>),
    Joined(Operator, Box<[Self; 2]>),
}

const OPERANDS: usize = 4;

impl<T: Real> Tree<T> {
    fn random(world: &mut World<T>, depth: u8) -> Self {
        match world.rng.u8(..if depth == 0 { 4 } else { 16 }) {
            0 => Self::Number(world.any_coefficient()),
            1..4 => Self::Vector(world.rng.usize(..OPERANDS)),
            4 => Self::Negated(Self::random(world, depth - 1).into()),
            5 => Self::Absolute(Self::random(world, depth - 1).into()),
            _ => Self::Joined(
                world.choose(&OPERATORS),
                [(); 2].map(|()| Self::random(world, depth - 1)).into(),
            ),
        }
    }

    fn model(&self, operands: &[&[T]; OPERANDS]) -> Vec<T> {
        match self {
            Self::Vector(index) => operands[*index].to_vec(),
            Self::Number(number) => vec![*number; operands[0].len()],
            Self::Negated(tree) => tree.model(operands).into_iter().map(T::neg).collect(),
            Self::Absolute(tree) => tree.model(operands).into_iter().map(T::abs).collect(),
            Self::Joined(operator, sides) => {
                let pairs = sides[0].model(operands).into_iter().zip(sides[1].model(operands));
                pairs.map(|(left, right)| operate!(operator, left, right)).collect()
            }
        }
    }

    fn expression<'a>(&self, operands: &'a [NVectorViewMut<T>]) -> Expr<'a, T> {
        match self {
            Self::Vector(index) => (&operands[*index]).into_expr(),
            Self::Number(number) => number.into_expr(),
            Self::Negated(tree) => -tree.expression(operands),
            Self::Absolute(tree) => tree.expression(operands).abs(),
            Self::Joined(operator, sides) => {
                operate!(operator, sides[0].expression(operands), sides[1].expression(operands))
            }
        }
    }
}

/// `operands[0] operator tree`, where the operands suit a call that writes the first.
fn random_update<T: Real>(world: &mut World<T>) -> ([Part; OPERANDS], Tree<T>, Vec<T>) {
    let first = world.any_part();
    let parts = std::array::from_fn(|i| if i == 0 { first } else { world.partner(&[first]) });
    let depth = world.rng.u8(..5);
    let sides = [Tree::Vector(0), Tree::random(world, depth)];
    let tree = Tree::Joined(world.choose(&OPERATORS), sides.into());
    let result = tree.model(&parts.map(|part| world.model(part)));
    (parts, tree, result)
}

pub fn assign<T: Real>(world: &mut World<T>) -> Outcome {
    let (parts, tree, result) = random_update(world);
    let in_place = world.rng.bool();
    let z = if in_place { parts[0] } else { world.partner(&parts) };
    if !world.accepts(&result) {
        return Ok(());
    }
    world.note(format!("{z:?} = {tree:?} of {parts:?}, by an assigning operator: {in_place}"));
    world.set_model(z, &result);
    let call = |on| {
        let (mut z, operands) = (world.view(on, z), world.views(on, &parts));
        match &tree {
            Tree::Joined(operator, sides) if in_place => match operator {
                Operator::Add => z += sides[1].expression(&operands),
                Operator::Sub => z -= sides[1].expression(&operands),
                Operator::Mul => z *= sides[1].expression(&operands),
                Operator::Div => z /= sides[1].expression(&operands),
            },
            _ => z.assign(tree.expression(&operands))?,
        }
        Ok(())
    };
    world.on_each(call).map(drop)
}

pub fn evaluate<T: Real>(world: &mut World<T>) -> Outcome {
    let ((parts, tree, result), index) = (random_update(world), world.any_slot());
    if world.accepts(&result) && !result.is_empty() {
        world.note(format!("v{index} = eval {tree:?} of {parts:?}"));
        let vectors =
            world.on_each(|on| Ok(tree.expression(&world.views(on, &parts)).eval()?))?;
        world.slots[index] = slot_of(vectors, result);
    }
    Ok(())
}
