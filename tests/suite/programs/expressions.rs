//! The steps that use operators.

use warpvec::{Expr, Grid, IntoExpr, NVectorViewMut, Real};

use super::lifetimes::slot_of;
use super::world::{Part, World};
use crate::harness::Outcome;
use crate::support::functions::Function;
use crate::support::{assert_same, grids};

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
    Function(Function, Box<Self>),
    /// Along an axis, by so many cells.
    Shifted(Grid, usize, isize, Box<Self>),
    Coordinate(Grid, usize),
    /// The first where it is less than the second, and else the third.
    Chosen(Box<[Self; 3]>),
    Joined(Operator, Box<[Self; 2]>),
}

const OPERANDS: usize = 4;

impl<T: Real> Tree<T> {
    fn random(world: &mut World<T>, grid: Option<Grid>, depth: u8) -> Self {
        let axis = grid.map_or(0, |grid| world.rng.usize(..grid.shape().len()));
        let (function, by) = (world.choose(Function::ALL), world.choose(&[-1, 1, -1, 1, 2, -5]));
        let roll = world.rng.u8(..if depth == 0 {
            4
        } else if grid.is_none() {
            16
        } else {
            26
        });
        let mut below = || Self::random(world, grid, depth - 1);
        match (roll, grid) {
            (0, _) => Self::Number(world.any_coefficient()),
            (1..4, _) => Self::Vector(world.rng.usize(..OPERANDS)),
            (4, _) => Self::Negated(below().into()),
            (5, _) => {
                Self::Function(function, Self::Function(Function::Abs, below().into()).into())
            }
            (6, _) => Self::Chosen([below(), below(), below()].into()),
            (16, Some(grid)) => Self::Coordinate(grid, axis),
            (17.., Some(grid)) => Self::Shifted(grid, axis, by, below().into()),
            _ => Self::Joined(OPERATORS[usize::from(roll) % 4], [below(), below()].into()),
        }
    }

    fn model(&self, operands: &[&[T]; OPERANDS]) -> Vec<T> {
        match self {
            Self::Vector(index) => operands[*index].to_vec(),
            Self::Number(number) => vec![*number; operands[0].len()],
            Self::Negated(tree) => tree.model(operands).into_iter().map(T::neg).collect(),
            Self::Function(function, tree) => {
                tree.model(operands).into_iter().map(|x| function.definition(x)).collect()
            }
            Self::Shifted(grid, axis, by, tree) => {
                grids::shift(grid, &tree.model(operands), *axis, *by)
            }
            Self::Coordinate(grid, axis) => (0..grid.len())
                .map(|index| T::narrow(grids::coordinate(grid, *axis, index) as f64))
                .collect(),
            Self::Chosen(trees) => {
                let [a, b, c] = trees.each_ref().map(|tree| tree.model(operands));
                (0..a.len()).map(|i| if a[i] < b[i] { a[i] } else { c[i] }).collect()
            }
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
            Self::Function(function, tree) => function.call(tree.expression(operands)),
            Self::Shifted(grid, axis, by, tree) => {
                grid.shift(tree.expression(operands), *axis, *by)
            }
            Self::Coordinate(grid, axis) => grid.coordinate(*axis),
            Self::Chosen(trees) => {
                let [a, b, c] = trees.each_ref().map(|tree| tree.expression(operands));
                a.clone().less(b).select(a, c)
            }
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
    let grid = (first.len > 0 && world.rng.bool()).then(|| world.grid_of(first.len));
    let sides = [Tree::Vector(0), Tree::random(world, grid, depth)];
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

/// An expression's reduction has the bits of that of a vector with its elements.
pub fn reduce<T: Real>(world: &mut World<T>) -> Outcome {
    let (parts, tree, result) = random_update(world);
    world.note(format!("sum {tree:?} of {parts:?}"));
    let call = |on: usize| {
        let expected = warpvec::NVector::from_slice(&world.machines[on].ctx, &result)?.sum()?;
        assert_same(&[tree.expression(&world.views(on, &parts)).sum()?], &[expected], on);
        Ok(())
    };
    world.on_each(call).map(drop)
}
