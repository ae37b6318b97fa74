#include "operations.h"

namespace race {
namespace {

void scale_add_multi_vector_array(Operands& o) {
  N_Vector* y[] = {o.x + 2, o.x + 4};
  N_Vector* z[] = {o.z, o.z + 2};
  RACE_CHECK(N_VScaleAddMultiVectorArray(2, 2, o.c, o.x, y, z));
}

void linear_combination_vector_array(Operands& o) {
  N_Vector* x[] = {o.x, o.x + 2, o.x + 4};
  RACE_CHECK(N_VLinearCombinationVectorArray(2, 3, o.c, x, o.z));
}

}  // namespace

// Each call is an expression in `o`, the operands.
#define CALL(expression) [](Operands& o) { expression; }
#define VALUE(expression) CALL(o.results[0] = (expression))
#define STATUS(expression) CALL(RACE_CHECK(expression))

std::vector<Operation> all_operations() {
  // clang-format off
    return {
        {"LinearSum",        2, 1, 0, CALL(N_VLinearSum(o.c[0], o.x[0], o.c[1], o.x[1], o.z[0]))},
        {"LinearSum-axpy",   2, 1, 0, CALL(N_VLinearSum(o.c[0], o.x[0], 1, o.z[0], o.z[0]))},
        {"Const",            0, 1, 0, CALL(N_VConst(o.c[0], o.z[0]))},
        {"Prod",             2, 1, 0, CALL(N_VProd(o.x[0], o.x[1], o.z[0]))},
        {"Div",              2, 1, 0, CALL(N_VDiv(o.x[0], o.x[1], o.z[0]))},
        {"Scale",            1, 1, 0, CALL(N_VScale(o.c[0], o.x[0], o.z[0]))},
        {"Scale-copy",       1, 1, 0, CALL(N_VScale(1, o.x[0], o.z[0]))},
        {"Abs",              1, 1, 0, CALL(N_VAbs(o.mixed, o.z[0]))},
        {"Inv",              1, 1, 0, CALL(N_VInv(o.mixed, o.z[0]))},
        {"AddConst",         1, 1, 0, CALL(N_VAddConst(o.x[0], o.c[0], o.z[0]))},
        {"Compare",          1, 1, 0, CALL(N_VCompare(o.c[0], o.mixed, o.z[0]))},

        {"DotProd",          2, 0, 1, VALUE(N_VDotProd(o.x[0], o.x[1]))},
        {"MaxNorm",          1, 0, 1, VALUE(N_VMaxNorm(o.mixed))},
        {"WrmsNorm",         2, 0, 1, VALUE(N_VWrmsNorm(o.mixed, o.x[0]))},
        {"WrmsNormMask",     3, 0, 1, VALUE(N_VWrmsNormMask(o.mixed, o.x[0], o.mask))},
        {"Min",              1, 0, 1, VALUE(N_VMin(o.mixed))},
        {"WL2Norm",          2, 0, 1, VALUE(N_VWL2Norm(o.mixed, o.x[0]))},
        {"L1Norm",           1, 0, 1, VALUE(N_VL1Norm(o.mixed))},
        {"InvTest",          1, 1, 1, VALUE(N_VInvTest(o.mixed, o.z[0]))},
        {"ConstrMask",       2, 1, 1, VALUE(N_VConstrMask(o.mask, o.x[0], o.z[0]))},
        {"MinQuotient",      2, 0, 1, VALUE(N_VMinQuotient(o.mixed, o.x[0]))},

        // The other local reductions are the functions above under a second name.
        {"WSqrSumLocal",     2, 0, 1, VALUE(N_VWSqrSumLocal(o.mixed, o.x[0]))},
        {"WSqrSumMaskLocal", 3, 0, 1, VALUE(N_VWSqrSumMaskLocal(o.mixed, o.x[0], o.mask))},

        {"LinearCombination", 4, 1, 0, STATUS(N_VLinearCombination(4, o.c, o.x, o.z[0]))},
        {"ScaleAddMulti",     5, 4, 0, STATUS(N_VScaleAddMulti(4, o.c, o.x[0], o.x + 1, o.z))},
        {"DotProdMulti",      5, 0, 4, STATUS(N_VDotProdMulti(4, o.x[0], o.x + 1, o.results))},

        {"LinearSumVectorArray", 6, 3, 0,
         STATUS(N_VLinearSumVectorArray(3, o.c[0], o.x, o.c[1], o.x + 3, o.z))},
        {"ScaleVectorArray", 3, 3, 0, STATUS(N_VScaleVectorArray(3, o.c, o.x, o.z))},
        {"ConstVectorArray", 0, 3, 0, STATUS(N_VConstVectorArray(3, o.c[1], o.z))},
        {"WrmsNormVectorArray", 6, 0, 3, STATUS(N_VWrmsNormVectorArray(3, o.x + 3, o.x, o.results))},
        {"WrmsNormMaskVectorArray", 7, 0, 3,
         STATUS(N_VWrmsNormMaskVectorArray(3, o.x + 3, o.x, o.mask, o.results))},
        {"ScaleAddMultiVectorArray", 6, 4, 0, scale_add_multi_vector_array},
        {"LinearCombinationVectorArray", 6, 2, 0, linear_combination_vector_array},
    };
  // clang-format on
}

}  // namespace race
