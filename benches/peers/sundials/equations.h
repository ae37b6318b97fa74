// The PDEs on a periodic grid of unit spacing, each written once for the host and the device.
#pragma once

#include "support.h"

#ifdef __CUDACC__
#define RACE_INLINE __host__ __device__ __forceinline__
#else
#define RACE_INLINE inline
#endif

namespace race {

/// Each species fills one row-major plane of the state vector.
struct Grid {
  Index width, height;

  RACE_INLINE Index cells() const { return width * height; }
};

/// The positions of a cell and of its neighbours in a plane.
struct Stencil {
  Index centre, west, east, north, south;

  /// For a cell in neither the first nor the last column.
  static RACE_INLINE Stencil inside(Grid grid, Index row, Index column) {
    const Index centre = row * grid.width + column;
    const Index north = (row == 0 ? grid.height : row) - 1;
    const Index south = row + 1 == grid.height ? 0 : row + 1;
    return {centre, centre - 1, centre + 1, north * grid.width + column,
            south * grid.width + column};
  }

  static RACE_INLINE Stencil anywhere(Grid grid, Index row, Index column) {
    Stencil stencil = inside(grid, row, column);
    stencil.west += column == 0 ? grid.width : 0;
    stencil.east -= column + 1 == grid.width ? grid.width : 0;
    return stencil;
  }

  RACE_INLINE Real laplacian(const Real* plane) const {
    return plane[west] + plane[east] + plane[north] + plane[south] - 4 * plane[centre];
  }
};

/// u' = D lap u + u (1 - u)
struct Fisher {
  static constexpr int species = 1;

  static RACE_INLINE Real mobility(int) { return 1; }
  static RACE_INLINE void react(const Real* y, Real* rate) { rate[0] = y[0] * (1 - y[0]); }
};

/// u' = D lap u + 1 - 4u + u^2 v,  v' = D lap v + 3u - u^2 v
struct Brusselator {
  static constexpr int species = 2;

  static RACE_INLINE Real mobility(int) { return 1; }
  static RACE_INLINE void react(const Real* y, Real* rate) {
    const Real autocatalysis = y[0] * y[0] * y[1];
    rate[0] = 1 - 4 * y[0] + autocatalysis;
    rate[1] = 3 * y[0] - autocatalysis;
  }
};

/// u' = D lap u - u v^2 + 0.037 (1 - u),  v' = D/2 lap v + u v^2 - 0.097 v
struct GrayScott {
  static constexpr int species = 2;

  static RACE_INLINE Real mobility(int s) { return s == 0 ? 1 : 0.5; }
  static RACE_INLINE void react(const Real* y, Real* rate) {
    const Real autocatalysis = y[0] * y[1] * y[1];
    rate[0] = 0.037 * (1 - y[0]) - autocatalysis;
    rate[1] = autocatalysis - 0.097 * y[1];
  }
};

struct Equation {
  Reaction reaction;
  Grid grid;
  Real diffusion;
};

/// The right-hand side f(y) in one cell, or the implicit form's residual y' - f(y).
template <class Kinetics, bool residual>
struct Formula {
  Grid grid;
  Real diffusion;

  RACE_INLINE void operator()(Stencil at, const Real* y, const Real* yp, Real* out) const {
    Real local[Kinetics::species], rate[Kinetics::species];
    for (int s = 0; s < Kinetics::species; ++s) local[s] = y[s * grid.cells() + at.centre];
    Kinetics::react(local, rate);
    for (int s = 0; s < Kinetics::species; ++s) {
      const Index plane = s * grid.cells();
      const Real f = rate[s] + diffusion * Kinetics::mobility(s) * at.laplacian(y + plane);
      out[plane + at.centre] = residual ? yp[plane + at.centre] - f : f;
    }
  }
};

/// Calls `sweep` with the equation's `Formula`.
template <class Sweep>
void with_formula(const Equation& equation, bool residual, Sweep sweep) {
  const auto with_kinetics = [&](auto kinetics) {
    using Kinetics = decltype(kinetics);
    if (residual)
      sweep(Formula<Kinetics, true>{equation.grid, equation.diffusion});
    else
      sweep(Formula<Kinetics, false>{equation.grid, equation.diffusion});
  };
  switch (equation.reaction) {
    case Reaction::fisher:
      return with_kinetics(Fisher{});
    case Reaction::brusselator:
      return with_kinetics(Brusselator{});
    case Reaction::gray_scott:
      return with_kinetics(GrayScott{});
  }
}

}  // namespace race
