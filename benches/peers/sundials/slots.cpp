// Calls of one arithmetic slot of the N_Vector table. Each is launched on its own, so the queue has
// nothing to fuse.
#include <iterator>
#include <vector>

#include "entry.h"

namespace race {
namespace {

constexpr int inputs = 6, outputs = 4;

struct Operands {
  N_Vector *x, *z;
  /// Coefficients that no implementation treats specially, and room for the values of reductions.
  Real c[outputs] = {0.75, -1.25, 0.375, 1.5};
  Real results[outputs] = {};
};

struct Slot {
  const char* name;
  void (*call)(Operands&);
};

void scale_add_multi_vector_array(Operands& o) {
  N_Vector* y[] = {o.x + 2, o.x + 4};
  N_Vector* z[] = {o.z, o.z + 2};
  RACE_CHECK(N_VScaleAddMultiVectorArray(2, 2, o.c, o.x, y, z));
}

void linear_combination_vector_array(Operands& o) {
  N_Vector* x[] = {o.x, o.x + 2, o.x + 4};
  RACE_CHECK(N_VLinearCombinationVectorArray(2, 3, o.c, x, o.z));
}

// Each call is an expression in `o`, the operands.
#define CALL(expression) [](Operands& o) { expression; }
#define VALUE(expression) CALL(o.results[0] = (expression))
#define STATUS(expression) CALL(RACE_CHECK(expression))

const Slot slots[] = {
    {"LinearSum", CALL(N_VLinearSum(o.c[0], o.x[0], o.c[1], o.x[1], o.z[0]))},
    {"LinearSum-axpy", CALL(N_VLinearSum(o.c[0], o.x[0], 1, o.z[0], o.z[0]))},
    {"Const", CALL(N_VConst(o.c[0], o.z[0]))},
    {"Prod", CALL(N_VProd(o.x[0], o.x[1], o.z[0]))},
    {"Div", CALL(N_VDiv(o.x[0], o.x[1], o.z[0]))},
    {"Scale", CALL(N_VScale(o.c[0], o.x[0], o.z[0]))},
    {"Scale-copy", CALL(N_VScale(1, o.x[0], o.z[0]))},
    {"Abs", CALL(N_VAbs(o.x[1], o.z[0]))},
    {"Inv", CALL(N_VInv(o.x[1], o.z[0]))},
    {"AddConst", CALL(N_VAddConst(o.x[0], o.c[0], o.z[0]))},
    {"Compare", CALL(N_VCompare(o.c[0], o.x[1], o.z[0]))},

    {"DotProd", VALUE(N_VDotProd(o.x[0], o.x[1]))},
    {"MaxNorm", VALUE(N_VMaxNorm(o.x[1]))},
    {"WrmsNorm", VALUE(N_VWrmsNorm(o.x[1], o.x[0]))},
    {"WrmsNormMask", VALUE(N_VWrmsNormMask(o.x[1], o.x[0], o.x[5]))},
    {"Min", VALUE(N_VMin(o.x[1]))},
    {"WL2Norm", VALUE(N_VWL2Norm(o.x[1], o.x[0]))},
    {"L1Norm", VALUE(N_VL1Norm(o.x[1]))},
    {"InvTest", VALUE(N_VInvTest(o.x[1], o.z[0]))},
    {"ConstrMask", VALUE(N_VConstrMask(o.x[5], o.x[0], o.z[0]))},
    {"MinQuotient", VALUE(N_VMinQuotient(o.x[1], o.x[0]))},

    // The other local reductions are the functions above under a second name.
    {"WSqrSumLocal", VALUE(N_VWSqrSumLocal(o.x[1], o.x[0]))},
    {"WSqrSumMaskLocal", VALUE(N_VWSqrSumMaskLocal(o.x[1], o.x[0], o.x[5]))},

    {"LinearCombination", STATUS(N_VLinearCombination(4, o.c, o.x, o.z[0]))},
    {"ScaleAddMulti", STATUS(N_VScaleAddMulti(4, o.c, o.x[0], o.x + 1, o.z))},
    {"DotProdMulti", STATUS(N_VDotProdMulti(4, o.x[0], o.x + 1, o.results))},

    {"LinearSumVectorArray", STATUS(N_VLinearSumVectorArray(3, o.c[0], o.x, o.c[1], o.x + 3, o.z))},
    {"ScaleVectorArray", STATUS(N_VScaleVectorArray(3, o.c, o.x, o.z))},
    {"ConstVectorArray", STATUS(N_VConstVectorArray(3, o.c[1], o.z))},
    {"WrmsNormVectorArray", STATUS(N_VWrmsNormVectorArray(3, o.x + 3, o.x, o.results))},
    {"WrmsNormMaskVectorArray", STATUS(N_VWrmsNormMaskVectorArray(2, o.x + 3, o.x, o.x[5], o.results))},
    {"ScaleAddMultiVectorArray", scale_add_multi_vector_array},
    {"LinearCombinationVectorArray", linear_combination_vector_array},
};

class Slots final : public Entry {
 public:
  Slots(const Entrant& who, const Real* values, Index length) : Entry(who) {
    for (int i = 0; i < inputs + outputs; ++i) owned_.push_back(filled(values + i, length));
    for (int i = 0; i < 2 * inputs; ++i) x_[i] = owned_[i % inputs].get();
    for (int i = 0; i < 2 * outputs; ++i) z_[i] = owned_[inputs + i % outputs].get();
  }

 private:
  void reset(int slot) override {
    slot_ = &slots[slot];
    Operands operands{x_, z_};
    slot_->call(operands);
    const auto launches = contestant.counters(result()).launches;
    contestant.flush(result());
    is_deferred_ = contestant.counters(result()).launches != launches;

    for (N_Vector z : z_) N_VConst(1, z);
    turn_ = 0;
  }

  /// The operands rotate, so a call does not find them where the call before left them.
  void start(long calls) override {
    Operands operands;
    for (const long end = turn_ + calls; turn_ < end; ++turn_) {
      operands.x = x_ + 2 * (turn_ % (inputs / 2));
      operands.z = z_ + turn_ % outputs;
      slot_->call(operands);
      if (is_deferred_) contestant.flush(z_[0]);
    }
  }

  N_Vector result() const override { return z_[0]; }

  std::vector<Vector> owned_;
  /// Each list twice over, so that it can start anywhere.
  N_Vector x_[2 * inputs], z_[2 * outputs];
  const Slot* slot_ = slots;
  bool is_deferred_ = false;
  long turn_ = 0;
};

}  // namespace

std::unique_ptr<Entry> new_slots(const Entrant& entrant, const Real* values, Index length) {
  return std::make_unique<Slots>(entrant, values, length);
}

const char* slot_name(int slot) { return slot < int(std::size(slots)) ? slots[slot].name : nullptr; }

}  // namespace race
