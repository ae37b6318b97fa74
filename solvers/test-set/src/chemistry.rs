//! Stiff kinetics.

use crate::{Kind, Problem, whole};

/// A rate constant, what it consumes and what it makes. Species are numbered from 1.
type Reaction = (f64, &'static [usize], &'static [usize]);

const AIR_POLLUTION: [Reaction; 25] = [
    (0.35, &[1], &[2, 3]),
    (26.6, &[2, 4], &[1]),
    (1.23e4, &[5, 2], &[1, 6]),
    (8.6e-4, &[7], &[5, 5, 8]),
    (8.2e-4, &[7], &[8]),
    (1.5e4, &[7, 6], &[5, 8]),
    (1.3e-4, &[9], &[5, 8, 10]),
    (2.4e4, &[9, 6], &[11]),
    (1.65e4, &[11, 2], &[1, 10, 12]),
    (9e3, &[11, 1], &[13]),
    (0.022, &[13], &[1, 11]),
    (1.2e4, &[10, 2], &[1, 14]),
    (1.88, &[14], &[5, 7]),
    (1.63e4, &[1, 6], &[15]),
    (4.8e6, &[3], &[4]),
    (3.5e-4, &[4], &[16]),
    (0.0175, &[4], &[3]),
    (1e8, &[16], &[6, 6]),
    (4.44e11, &[16], &[3]),
    (1.24e3, &[17, 6], &[5, 18]),
    (2.1, &[19], &[2]),
    (5.78, &[19], &[1, 3]),
    (0.0474, &[1, 4], &[19]),
    (1.78e3, &[19, 1], &[20]),
    (3.12, &[20], &[1, 19]),
];

/// The chemistry of an air pollution model: 20 species, with rates twelve decades apart.
pub fn pollu() -> Problem {
    let mut start = vec![0.0; 20];
    for (species, amount) in [(2, 0.2), (4, 0.04), (7, 0.1), (8, 0.3), (9, 0.01), (17, 0.007)] {
        start[species - 1] = amount;
    }
    let rates = |_, y: &[f64], dy: &mut [f64]| {
        for (constant, consumed, made) in AIR_POLLUTION {
            let rate = consumed.iter().fold(constant, |rate, species| rate * y[species - 1]);
            consumed.iter().for_each(|species| dy[species - 1] -= rate);
            made.iter().for_each(|species| dy[species - 1] += rate);
        }
    };
    let answer = whole(&[
        5.646255480022769e-2,
        1.342484130422339e-1,
        4.139734331099427e-9,
        5.523140207484359e-3,
        2.018977262302196e-7,
        1.464541863493966e-7,
        7.784249118997964e-2,
        3.245075353396018e-1,
        7.494013383880406e-3,
        1.622293157301561e-8,
        1.135863833257075e-8,
        2.230505975721359e-3,
        2.087162882798630e-4,
        1.396921016840158e-5,
        8.964884856898295e-3,
        4.352846369330103e-18,
        6.899219696263405e-3,
        1.007803037365946e-4,
        1.772146513969984e-6,
        5.682943292316392e-5,
    ]);
    Problem {
        name: "POLLU",
        rates,
        start,
        stops: &[60.0],
        answer,
        floor: 1e-3,
        kind: Kind::Stiff(None),
    }
}

/// Pyrolysis, whose answer is twenty decades below its start. It is lost unless `y₂ - y₃ - y₄` is
/// conserved to rounding.
pub fn e5() -> Problem {
    let rates = |_, y: &[f64], dy: &mut [f64]| {
        let (split, bound) = (7.89e-10 * y[0], 1.1e7 * y[0] * y[2]);
        let (second, fourth) = (split - 1.13e9 * y[1] * y[2], bound - 1.13e3 * y[3]);
        dy.copy_from_slice(&[-split - bound, second, second - fourth, fourth]);
    };
    Problem {
        name: "E5",
        rates,
        start: vec![1.76e-3, 0.0, 0.0, 0.0],
        stops: &[1e13],
        answer: whole(&[1.152903278711829e-291, 8.867655517642120e-23, 8.854814626268838e-23, 0.0]),
        floor: 1.7e-18,
        kind: Kind::Stiff(None),
    }
}

/// How a plant responds to light.
pub fn hires() -> Problem {
    let rates = |_, y: &[f64], dy: &mut [f64]| {
        let binding = 280.0 * y[5] * y[7];
        dy.copy_from_slice(&[
            -1.71 * y[0] + 0.43 * y[1] + 8.32 * y[2] + 0.0007,
            1.71 * y[0] - 8.75 * y[1],
            -10.03 * y[2] + 0.43 * y[3] + 0.035 * y[4],
            8.32 * y[1] + 1.71 * y[2] - 1.12 * y[3],
            -1.745 * y[4] + 0.43 * y[5] + 0.43 * y[6],
            -binding + 0.69 * y[3] + 1.71 * y[4] - 0.43 * y[5] + 0.69 * y[6],
            binding - 1.81 * y[6],
            -binding + 1.81 * y[6],
        ]);
    };
    let answer = whole(&[
        7.371312573325668e-4,
        1.442485726316185e-4,
        5.888729740967575e-5,
        1.175651343283149e-3,
        2.386356198831331e-3,
        6.238968252742796e-3,
        2.849998395185769e-3,
        2.850001604814231e-3,
    ]);
    let start = vec![1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0057];
    Problem {
        name: "HIRES",
        rates,
        start,
        stops: &[321.8122],
        answer,
        floor: 1e-3,
        kind: Kind::Stiff(None),
    }
}

/// A reactor into which carbon dioxide flows, with one species in equilibrium. Its rates are NaN for
/// a negative amount of that gas.
pub fn chemical_akzo() -> Problem {
    const EQUILIBRIUM: f64 = 115.83;
    let rates = |_, y: &[f64], dy: &mut [f64]| {
        let (first, last) = (18.7 * y[0].powi(4) * y[1].sqrt(), 0.42 * y[5] * y[5] * y[1].sqrt());
        let (reversible, side) =
            (0.58 * (y[2] * y[3] - y[0] * y[4] / 34.4), 0.09 * y[0] * y[3] * y[3]);
        dy.copy_from_slice(&[
            reversible - 2.0 * first - side,
            3.3 * (0.9 / 737.0 - y[1]) - 0.5 * (first + last) - side,
            first - reversible,
            -reversible - 2.0 * side,
            reversible + last,
            EQUILIBRIUM * y[0] * y[3] - y[5],
        ]);
    };
    let answer = whole(&[
        1.150794920661702e-1,
        1.203831471567715e-3,
        1.611562887407974e-1,
        3.656156421249283e-4,
        1.708010885264404e-2,
        4.873531310307455e-3,
    ]);
    Problem {
        name: "Chemical Akzo Nobel",
        rates,
        start: vec![0.444, 0.00123, 0.0, 0.007, 0.0, EQUILIBRIUM * 0.444 * 0.007],
        stops: &[180.0],
        answer,
        floor: 1e-3,
        kind: Kind::Dae(&[1.0, 1.0, 1.0, 1.0, 1.0, 0.0]),
    }
}

/// Antibodies that diffuse into a tumour and bind there, in 200 cells. Their supply ends at `t = 5`.
pub fn medical_akzo() -> Problem {
    const CELLS: usize = 200;
    let rates = |t, y: &[f64], dy: &mut [f64]| {
        let (supply, cells) = (if t <= 5.0 { 2.0 } else { 0.0 }, CELLS as f64);
        for cell in 0..CELLS {
            let (own, depth) = (y[2 * cell], (cell + 1) as f64 / cells - 1.0);
            let before = if cell == 0 { supply } else { y[2 * cell - 2] };
            let after = y.get(2 * cell + 2).unwrap_or(&own);
            let drift = depth.powi(3) / 16.0 * (after - before) * cells;
            let spread = depth.powi(4) / 16.0 * (before - 2.0 * own + after) * cells * cells;
            let binding = 100.0 * own * y[2 * cell + 1];
            (dy[2 * cell], dy[2 * cell + 1]) = (drift + spread - binding, -binding);
        }
    };
    Problem {
        name: "Medical Akzo Nobel",
        rates,
        start: [0.0, 1.0].repeat(CELLS),
        stops: &[5.0, 20.0],
        answer: vec![
            (78, 2.339942217046434e-4),
            (132, 3.576835958481664e-4),
            (170, 3.085949832350532e-4),
            (198, 1.173741304462833e-4),
            (199, 6.190822732534586e-6),
        ],
        floor: 1e-3,
        kind: Kind::Stiff(Some(2)),
    }
}
