//! Bodies in motion. Each state has the positions, and then the velocities.

use std::f64::consts::PI;

use crate::{Kind, Problem, whole};

const SEGMENTS: usize = 40;

/// The angles of an elastic beam's segments, of which one end is clamped and the other pushed for a
/// while. It rings without damping, at up to 6,400 radians in a unit of time.
pub fn beam() -> Problem {
    // The test set judges by the angles alone.
    let answer = whole(&[
        -5.792366591285007e-3,
        -1.695298550721735e-2,
        -2.769103312973094e-2,
        -3.800815655879158e-2,
        -4.790616859743763e-2,
        -5.738710435274594e-2,
        -6.645327313454617e-2,
        -7.510730581979037e-2,
        -8.335219765414992e-2,
        -9.119134654647947e-2,
        -9.862858700132091e-2,
        -1.056682200378002e-1,
        -1.123150395409595e-1,
        -1.185743552727245e-1,
        -1.244520128755561e-1,
        -1.299544113264161e-1,
        -1.350885180610398e-1,
        -1.398618819194422e-1,
        -1.442826441015242e-1,
        -1.483595472463012e-1,
        -1.521019429001447e-1,
        -1.555197978061129e-1,
        -1.586236993420229e-1,
        -1.614248603702127e-1,
        -1.639351238193223e-1,
        -1.661669673440852e-1,
        -1.681335081778558e-1,
        -1.698485080602243e-1,
        -1.713263782440888e-1,
        -1.725821847462537e-1,
        -1.736316537975654e-1,
        -1.744911773840049e-1,
        -1.751778187863392e-1,
        -1.757093178712902e-1,
        -1.761040960228576e-1,
        -1.763812607175549e-1,
        -1.765606097564671e-1,
        -1.766626352260565e-1,
        -1.767085270807460e-1,
        -1.767201761075488e-1,
    ]);
    let start = vec![0.0; 2 * SEGMENTS];
    Problem {
        name: "Beam",
        rates: bend,
        start,
        stops: &[5.0],
        answer,
        floor: 1.0,
        kind: Kind::Stiff(None),
    }
}

/// `θ'' = C v + D u`, where `C u = D v + θ'²`, and `v` holds the moments.
fn bend(t: f64, y: &[f64], dy: &mut [f64]) {
    const LAST: usize = SEGMENTS - 1;
    type Column = [f64; SEGMENTS];
    let ((angles, speeds), square) = (y.split_at(SEGMENTS), (SEGMENTS * SEGMENTS) as f64);
    let push = if t <= PI { 1.5 * t.sin().powi(2) } else { 0.0 };
    let moments: Column = std::array::from_fn(|k| {
        let before = if k == 0 { -angles[0] } else { angles[k - 1] };
        let curvature = before - 2.0 * angles[k] + angles[LAST.min(k + 1)];
        square * (square * curvature + push * (angles[k].cos() + angles[k].sin()))
    });
    // Of the angle at the joint after each segment; zero at the free end.
    let joints: [_; SEGMENTS] = std::array::from_fn(|k| {
        if k < LAST { (angles[k + 1] - angles[k]).sin_cos() } else { (0.0, 0.0) }
    });
    let diagonal = |k| 2.0 - f64::from(k == 0) + f64::from(k == LAST);
    let beside = |x: &Column, k: usize, part: fn((f64, f64)) -> f64| {
        let before = if k == 0 { 0.0 } else { part(joints[k - 1]) * x[k - 1] };
        [before, part(joints[k]) * x[LAST.min(k + 1)]]
    };
    let times_d = |x: &Column, k| {
        let [before, after] = beside(x, k, |(sin, _)| sin);
        after - before
    };

    let mut tensions: Column =
        std::array::from_fn(|k| times_d(&moments, k) + speeds[k] * speeds[k]);
    let mut pivots: Column = std::array::from_fn(diagonal);
    for k in 1..SEGMENTS {
        let multiplier = joints[k - 1].1 / pivots[k - 1];
        pivots[k] -= multiplier * joints[k - 1].1;
        tensions[k] += multiplier * tensions[k - 1];
    }
    for k in (0..SEGMENTS).rev() {
        tensions[k] = (tensions[k] + joints[k].1 * tensions[LAST.min(k + 1)]) / pivots[k];
    }
    for k in 0..SEGMENTS {
        let [before, after] = beside(&moments, k, |(_, cos)| cos);
        (dy[k], dy[SEGMENTS + k]) =
            (speeds[k], diagonal(k) * moments[k] - before - after + times_d(&tensions, k));
    }
}

/// Seven stars in a plane, with masses from 1 to 7, which pass close by each other.
pub fn pleiades() -> Problem {
    let rates = |_, y: &[f64], dy: &mut [f64]| {
        dy[..14].copy_from_slice(&y[14..]);
        for (own, other) in (0..7).flat_map(|own| (0..7).map(move |other| (own, other))) {
            let (east, north) = (y[other] - y[own], y[7 + other] - y[7 + own]);
            let pull =
                if own == other { 0.0 } else { (other + 1) as f64 / east.hypot(north).powi(3) };
            dy[14 + own] += pull * east;
            dy[21 + own] += pull * north;
        }
    };
    let start = [
        [3.0, 3.0, -1.0, -3.0, 2.0, -2.0, 2.0],
        [3.0, -3.0, 2.0, 0.0, 0.0, -4.0, 4.0],
        [0.0, 0.0, 0.0, 0.0, 0.0, 1.75, -1.5],
        [0.0, 0.0, 0.0, -1.25, 1.0, 0.0, 0.0],
    ];
    let answer = whole(&[
        0.3706139143970502,
        3.237284092057233,
        -3.222559032418324,
        0.6597091455775310,
        0.3425581707156584,
        1.562172101400631,
        -0.7003092922212495,
        -3.943437585517392,
        -3.271380973972550,
        5.225081843456543,
        -2.590612434977470,
        1.198213693392275,
        -0.2429682344935824,
        1.091449240428980,
    ]);
    Problem {
        name: "Pleiades",
        rates,
        start: start.concat(),
        stops: &[3.0],
        answer,
        floor: 1.0,
        kind: Kind::NonStiff,
    }
}

/// A light body on a closed orbit round the Earth and the Moon, for one period.
pub fn arenstorf() -> Problem {
    const MOON: f64 = 0.012277471;
    let rates = |_, y: &[f64], dy: &mut [f64]| {
        dy.copy_from_slice(&[y[2], y[3], y[0] + 2.0 * y[3], y[1] - 2.0 * y[2]]);
        for (mass, place) in [(1.0 - MOON, -MOON), (MOON, 1.0 - MOON)] {
            let pull = mass / (y[0] - place).hypot(y[1]).powi(3);
            dy[2] -= pull * (y[0] - place);
            dy[3] -= pull * y[1];
        }
    };
    let start = [0.994, 0.0, 0.0, -2.00158510637908252240537862224];
    Problem {
        name: "Arenstorf",
        rates,
        start: start.to_vec(),
        stops: &[17.0652165601579625588917206249],
        answer: whole(&start),
        floor: 1.0,
        kind: Kind::NonStiff,
    }
}
