//! Functions, comparisons, reductions of expressions, and expressions of any length.

use warpvec::{Boundary, Error, Expr, Grid, Indices, IntoExpr, Real, Reduction, arrays};
use warpvec_kernels::functions;

use crate::harness::{Outcome, Rig, Suite, cases, setups};
use crate::support::data::{MEDIUM, specials, table, values};
use crate::support::functions::Function;
use crate::support::{assert_holds, assert_within_ulps, same_bits};

pub fn register<T: Real>(suite: &mut Suite) {
    cases!(suite.group("expressions").of::<T>().with(setups::EXECUTIONS) =>
        functions_have_one_definition::<T>,
        whole_powers::<T>,
        comparisons_and_choices::<T>,
        a_reduction_has_the_bits_of_its_vector::<T>,
        several_reductions_take_one_wait::<T>,
        an_update_reads_the_old_elements::<T>,
        an_update_may_read_a_view_of_its_vector::<T>,
        any_length_is_taken::<T>,
        reused_subexpressions_do_not_multiply::<T>,
        formulas_need_no_ceremony::<T>,
        a_long_part_may_be_used_at_two_lengths::<T>,
    );
    cases!(suite.group("expressions").of::<T>() => a_million_terms_need_no_recursion::<T>, forty_thousand_operands_or_shifts::<T>);
}

/// Special values, and values of every size.
fn arguments<T: Real>() -> Vec<T> {
    let scales = [1.0, 1e-9, 30.0, 1e5, 1e20].into_iter().cycle();
    let ordinary =
        values::<T>(1, 3000).into_iter().zip(scales).map(|(x, scale)| x * T::narrow(scale));
    specials().into_iter().chain(ordinary).collect()
}

#[track_caller]
fn assert_near<T: Real>(found: T, exact: f64, what: impl std::fmt::Debug) {
    let nearest = T::narrow(exact);
    if nearest.is_finite() && !nearest.is_zero() {
        assert_within_ulps(found, exact, 2.0, what);
    } else {
        assert!(same_bits(found, nearest), "{what:?}: {found}, not {nearest}");
    }
}

fn functions_have_one_definition<T: Real>(rig: &Rig) -> Outcome {
    let model = arguments::<T>();
    let x = rig.vector(&model)?;
    for &function in Function::ALL {
        let expected = Vec::from_iter(model.iter().map(|&x| function.definition(x)));
        assert_holds(&function.call(x.expr()).eval()?, &expected, function);
        // Beside another operation it goes into a compiled program.
        assert_holds(
            &(-function.call(-(-&x))).eval()?,
            &Vec::from_iter(expected.iter().map(|&y| -y)),
            function,
        );
        model
            .iter()
            .zip(expected)
            .for_each(|(x, y)| assert_near(y, function.standard(x.widen()), (function, x)));
    }
    let others = Vec::from_iter(model.iter().cycle().skip(7).take(model.len()).copied());
    let y = rig.vector(&others)?;
    let pairwise = |function: fn(f64, f64) -> f64| {
        let pairs = model.iter().zip(&others);
        Vec::from_iter(pairs.map(|(x, y)| T::narrow(function(x.widen(), y.widen()))))
    };
    assert_holds(&x.atan2(&y).eval()?, &pairwise(functions::atan2), "atan2");
    assert_holds(&(-x.powf(&y)).eval()?, &pairwise(|x, p| -functions::powf(x, p)), "powf");
    Ok(())
}

fn whole_powers<T: Real>(rig: &Rig) -> Outcome {
    let mut model = arguments::<T>();
    model.push(-T::one() - T::epsilon());
    let x = rig.vector(&model)?;
    for n in [-7, -2, -1, 0, 1, 2, 3, 4, 5, (1 << 24) + 1, i32::MIN] {
        for (x, found) in model.iter().zip(x.expr().powi(n).eval()?.to_vec()?) {
            assert_near(found, x.widen().powf(n.into()), (x, n));
        }
    }
    Ok(())
}

fn comparisons_and_choices<T: Real>(rig: &Rig) -> Outcome {
    let specials = specials::<T>();
    let (xs, ys): (Vec<T>, Vec<T>) =
        specials.iter().flat_map(|&x| specials.iter().map(move |&y| (x, y))).unzip();
    let (x, y) = (rig.vector(&xs)?, rig.vector(&ys)?);
    let check = |found: Expr<T>, formula: &dyn Fn(T, T) -> T, name| -> Outcome {
        assert_holds(
            &found.eval()?,
            &Vec::from_iter(xs.iter().zip(&ys).map(|(&x, &y)| formula(x, y))),
            name,
        );
        Ok(())
    };
    let indicator = |condition: bool| if condition { T::one() } else { T::zero() };
    let (half, either_is_nan) = (T::narrow(0.5), |x: T, y: T| x.is_nan() || y.is_nan());
    check(x.expr().less(&y), &|x, y| indicator(x < y), "less")?;
    check(x.expr().less_or_equal(&y), &|x, y| indicator(x <= y), "less_or_equal")?;
    check(x.expr().greater(&y), &|x, y| indicator(x > y), "greater")?;
    check(x.expr().greater_or_equal(half), &|x, _| indicator(x >= half), "greater_or_equal")?;
    check(x.expr().equal(&y), &|x, y| indicator(x == y), "equal")?;
    check(
        x.expr().maximum(&y).abs(),
        &|x, y| if either_is_nan(x, y) { T::nan() } else { x.max(y).abs() },
        "maximum",
    )?;
    check(
        x.expr().minimum(&y).abs(),
        &|x, y| if either_is_nan(x, y) { T::nan() } else { x.min(y).abs() },
        "minimum",
    )?;
    check(
        x.expr().clamp(-half, half),
        &|x, _| if x.is_nan() { x } else { x.max(-half).min(half) },
        "clamp",
    )?;
    check(x.expr().less(half).select(&y, -&x), &|x, y| if x < half { y } else { -x }, "select")
}

fn a_reduction_has_the_bits_of_its_vector<T: Real>(rig: &Rig) -> Outcome {
    for len in [0, 5, MEDIUM] {
        let vectors = rig.vectors(&table::<T>(1, 2, len))?;
        let (x, y) = (&vectors[0], &vectors[1]);
        for scale in [T::one(), T::max_value().sqrt()] {
            let formula = || (x * y + Expr::index() * T::narrow(1e-5)) * scale;
            let stored = formula().eval()?;
            let found = [
                formula().sum()?,
                formula().l1_norm()?,
                formula().norm()?,
                formula().max_norm()?,
                formula().min()?,
                formula().max()?,
                formula().dot(y)?,
            ];
            assert_eq!(
                found,
                [
                    stored.sum()?,
                    stored.l1_norm()?,
                    stored.norm()?,
                    stored.max_norm()?,
                    stored.min()?,
                    stored.max()?,
                    stored.dot(y)?
                ]
            );
        }
        let (cost, memory) = (rig.cost(|| Ok((x - y).norm().map(drop)?))?, rig.ctx.memory_stats());
        assert_eq!(cost.bytes_moved as usize, 2 * len * size_of::<T>(), "{memory:?}");
    }
    assert_eq!(T::one().into_expr().sum(), Err(Error::NoOperand));
    assert_eq!(Expr::<T>::index().eval().err(), Some(Error::NoOperand));
    Ok(())
}

fn several_reductions_take_one_wait<T: Real>(rig: &Rig) -> Outcome {
    use Reduction::{L1Norm, Max, MaxNorm, Min, Norm, Sum};
    for len in [0, 5, 300, MEDIUM] {
        let vectors = rig.vectors(&table::<T>(1, 2, len))?;
        let (x, y) = (&vectors[0], &vectors[1]);
        let (gap, product) = ((x - y).eval()?, (x * y).eval()?);
        let alone = [
            gap.sum()?,
            gap.l1_norm()?,
            gap.norm()?,
            product.max_norm()?,
            product.min()?,
            x.max()?,
        ];
        let mut together = [T::zero(); 6];
        let formulas = [x - y, x - y, x - y, x * y, x * y, x.expr()];
        let requests = [Sum, L1Norm, Norm, MaxNorm, Min, Max].into_iter().zip(formulas);
        let cost = rig.cost(|| Ok(arrays::reduce_each(requests, &mut together)?))?;
        assert_eq!(together, alone);
        assert!(cost.waits <= 1, "{cost:?}");
    }
    let (short, long) = (rig.vector(&[T::one(), T::nan()])?, rig.vector(&[T::one(); 3])?);
    let mut found = [T::zero(); 2];
    arrays::reduce_each([(MaxNorm, -&short), (Min, -&short)], &mut found)?;
    assert!(found.iter().all(|x| x.is_nan()), "{found:?}");
    let unequal = arrays::reduce_each([(Sum, &short), (Sum, &long)], &mut found);
    assert!(matches!(unequal, Err(Error::LengthMismatch { .. })), "{unequal:?}");
    assert!(arrays::reduce_each([(Sum, &short)], &mut found).is_err());
    Ok(())
}

fn an_update_reads_the_old_elements<T: Real>(rig: &Rig) -> Outcome {
    let (model, two) = (values::<T>(1, MEDIUM), T::narrow(2.0));
    let (x, mut z) = (rig.vector(&model)?, rig.vector(&model)?);
    let made_before = &x * two;
    z.update(|z| z * z - made_before)?;
    assert_holds(&z, &Vec::from_iter(model.iter().map(|&x| x * x - x * two)), "z² - 2x");
    Ok(())
}

fn an_update_may_read_a_view_of_its_vector<T: Real>(rig: &Rig) -> Outcome {
    let (model, last) = (values::<T>(1, MEDIUM), MEDIUM as u32 - 1);
    let (starts, columns) =
        (Vec::from_iter(0..=last + 1), Vec::from_iter((0..last).rev().chain([0])));
    let ones = vec![T::one(); MEDIUM];
    let matrix = warpvec::SparseMatrix::from_csr(&rig.ctx, MEDIUM - 1, &starts, &columns, &ones)?;
    let mut z = rig.vector(&model)?;
    z.update(|z| matrix.times(z.slice(1..).expect("it is in range")))?;
    assert_holds(&z, &Vec::from_iter(columns.iter().map(|&k| model[k as usize + 1])), "reversed");
    Ok(())
}

fn any_length_is_taken<T: Real>(rig: &Rig) -> Outcome {
    let terms = if rig.setup.name == setups::COMPILED.name { 700 } else { 20_000 };
    let (models, mut z) = (table::<T>(1, 3, 70), rig.zeros(70)?);
    let (vectors, mut expected) = (rig.vectors(&models)?, vec![T::zero(); 70]);
    let mut sum = T::zero().into_expr();
    for term in 0..terms {
        let weight = T::narrow(f64::from(term).sin());
        // On either side, so that the long operand is now the left and now the right.
        sum = if term % 2 == 0 {
            sum + &vectors[term as usize % 3] * weight
        } else {
            &vectors[term as usize % 3] * weight + sum
        };
        expected
            .iter_mut()
            .zip(&models[term as usize % 3])
            .for_each(|(sum, &x)| *sum = *sum + x * weight);
    }
    z.assign(sum)?;
    assert_holds(&z, &expected, "a long sum");
    Ok(())
}

/// Written out, the expression would have 2^640 terms.
fn reused_subexpressions_do_not_multiply<T: Real>(rig: &Rig) -> Outcome {
    let (mut model, rate) = (
        Vec::from_iter(values::<T>(1, 50).into_iter().map(|x| x.abs() / T::narrow(5.0))),
        T::narrow(3.7),
    );
    let start = rig.vector(&model)?;
    let mut x = start.expr();
    for _ in 0..if rig.setup.name == setups::COMPILED.name { 60 } else { 640 } {
        x = x.clone() * (-x + T::one()) * rate;
        model.iter_mut().for_each(|x| *x = *x * (T::one() - *x) * rate);
    }
    assert_holds(&x.eval()?, &model, "the logistic map");
    Ok(())
}

fn formulas_need_no_ceremony<T: Real>(rig: &Rig) -> Outcome {
    let (state, mut z) = (rig.vector(&[1.5, -2.5, 2.0, 3.0].map(T::narrow))?, rig.zeros(2)?);
    let [u, v] = state.species()?;
    let product = u * v;
    z.assign(&product * &product - -&product + u.floor() * v.powi(2) + u.signum() / -v.abs())?;
    assert_holds(&z, &[T::narrow(15.5), T::narrow(21.75) + T::narrow(3.0).recip()], "the formula");
    assert_eq!((&product + v).dot(u)?, T::narrow(18.75));

    // An expression that is left over holds no borrow.
    let long = (0..100).fold(z.expr(), |sum, _| sum + &z);
    assert_eq!(long.clone().max()?, (&long + T::zero()).max()?);
    Ok(z.fill(T::zero())?)
}

fn a_long_part_may_be_used_at_two_lengths<T: Real>(rig: &Rig) -> Outcome {
    let (grid, table) =
        (Grid::new(&[6], Boundary::Periodic)?, Indices::from_slice(&rig.ctx, &[5, 0])?);
    let matrix = warpvec::SparseMatrix::from_csr(&rig.ctx, 6, &[0, 1, 2], &[5, 1], &[T::one(); 2])?;
    let x = rig.vector(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0].map(T::narrow))?;
    let count = (0..50).fold(Expr::index(), |sum, _| sum + T::one());
    let found = matrix.times(grid.shift(&count + &x, 0, 1)) + &count + x.gather(&table);
    assert_holds(&found.eval()?, &[105.0, 105.0].map(T::narrow), "both lengths");
    Ok(())
}

fn a_million_terms_need_no_recursion<T: Real>(rig: &Rig) -> Outcome {
    let x = rig.vector(&[T::one()])?;
    let chain = (0..1_000_000).fold(x.expr(), |chain, _| -chain);
    assert_eq!(chain.sum()?, T::one());
    Ok(())
}

fn forty_thousand_operands_or_shifts<T: Real>(rig: &Rig) -> Outcome {
    const COUNT: usize = 40_000;
    let x = rig.vector(&Vec::from_iter((0..COUNT + 3).map(|i| T::narrow((i % 7) as f64))))?;
    let views = (0..COUNT).map(|start| x.slice(start..start + 3)).collect::<Result<Vec<_>, _>>()?;
    let expected = [0, 1, 2].map(|i| T::narrow((i..i + COUNT).map(|i| (i % 7) as f64).sum()));
    let mut z = views.iter().fold(T::zero().into_expr(), |sum, &view| sum + view).eval()?;
    assert_holds(&z, &expected, "distinct operands");
    z.linear_combination(&vec![-T::one(); views.len()], &views)?;
    assert_holds(&z, &expected.map(|sum| -sum), "addends");

    let grid = Grid::new(&[3], Boundary::Periodic)?;
    z.assign((0..COUNT).fold(views[0].into_expr(), |chain, _| grid.shift(chain, 0, 1)))?;
    assert_holds(&z, &[1.0, 2.0, 0.0].map(T::narrow), "chained shifts");
    Ok(())
}
