/* The functions that each of SUNDIALS' vectors has under its own name, such as N_VScale_Serial.
 * Part of nvector_warpvec.h.
 *
 * warpvec_Scale_Serial and its kin run warpvec's operation on warpvec's vectors, and the real function
 * on others. They do not go through a vector's own table, where a program may have put them. */
#ifndef WARPVEC_DIRECT_CALLS_H
#define WARPVEC_DIRECT_CALLS_H
#pragma GCC system_header

/* Each has a result, a name, a slot, parameters, arguments, and up to three operands to look at. */
#define WARPVEC_OPERATIONS(ENTRY, KIND) \
  ENTRY(KIND, void, Print, nvprint, (N_Vector x), (x), (x, NULL, NULL)) \
  ENTRY(KIND, void, PrintFile, nvprintfile, (N_Vector x, FILE* file), (x, file), (x, NULL, NULL)) \
  ENTRY(KIND, N_Vector, CloneEmpty, nvcloneempty, (N_Vector x), (x), (x, NULL, NULL)) \
  ENTRY(KIND, N_Vector, Clone, nvclone, (N_Vector x), (x), (x, NULL, NULL)) \
  ENTRY(KIND, void, Destroy, nvdestroy, (N_Vector x), (x), (x, NULL, NULL)) \
  ENTRY(KIND, void, LinearSum, nvlinearsum, \
        (sunrealtype a, N_Vector x, sunrealtype b, N_Vector y, N_Vector z), \
        (a, x, b, y, z), (x, y, z)) \
  ENTRY(KIND, void, Const, nvconst, (sunrealtype c, N_Vector z), (c, z), (z, NULL, NULL)) \
  ENTRY(KIND, void, Prod, nvprod, (N_Vector x, N_Vector y, N_Vector z), (x, y, z), (x, y, z)) \
  ENTRY(KIND, void, Div, nvdiv, (N_Vector x, N_Vector y, N_Vector z), (x, y, z), (x, y, z)) \
  ENTRY(KIND, void, Scale, nvscale, (sunrealtype c, N_Vector x, N_Vector z), (c, x, z), (x, z, NULL)) \
  ENTRY(KIND, void, Abs, nvabs, (N_Vector x, N_Vector z), (x, z), (x, z, NULL)) \
  ENTRY(KIND, void, Inv, nvinv, (N_Vector x, N_Vector z), (x, z), (x, z, NULL)) \
  ENTRY(KIND, void, AddConst, nvaddconst, \
        (N_Vector x, sunrealtype b, N_Vector z), \
        (x, b, z), (x, z, NULL)) \
  ENTRY(KIND, sunrealtype, DotProd, nvdotprod, (N_Vector x, N_Vector y), (x, y), (x, y, NULL)) \
  ENTRY(KIND, sunrealtype, MaxNorm, nvmaxnorm, (N_Vector x), (x), (x, NULL, NULL)) \
  ENTRY(KIND, sunrealtype, WrmsNorm, nvwrmsnorm, (N_Vector x, N_Vector w), (x, w), (x, w, NULL)) \
  ENTRY(KIND, sunrealtype, WrmsNormMask, nvwrmsnormmask, \
        (N_Vector x, N_Vector w, N_Vector id), \
        (x, w, id), (x, w, id)) \
  ENTRY(KIND, sunrealtype, Min, nvmin, (N_Vector x), (x), (x, NULL, NULL)) \
  ENTRY(KIND, sunrealtype, WL2Norm, nvwl2norm, (N_Vector x, N_Vector w), (x, w), (x, w, NULL)) \
  ENTRY(KIND, sunrealtype, L1Norm, nvl1norm, (N_Vector x), (x), (x, NULL, NULL)) \
  ENTRY(KIND, void, Compare, nvcompare, (sunrealtype c, N_Vector x, N_Vector z), (c, x, z), (x, z, NULL)) \
  ENTRY(KIND, int, InvTest, nvinvtest, (N_Vector x, N_Vector z), (x, z), (x, z, NULL)) \
  ENTRY(KIND, int, ConstrMask, nvconstrmask, (N_Vector c, N_Vector x, N_Vector m), (c, x, m), (c, x, m)) \
  ENTRY(KIND, sunrealtype, MinQuotient, nvminquotient, (N_Vector x, N_Vector y), (x, y), (x, y, NULL)) \
  ENTRY(KIND, sunrealtype, WSqrSumLocal, nvwsqrsumlocal, (N_Vector x, N_Vector w), (x, w), (x, w, NULL)) \
  ENTRY(KIND, sunrealtype, WSqrSumMaskLocal, nvwsqrsummasklocal, \
        (N_Vector x, N_Vector w, N_Vector id), \
        (x, w, id), (x, w, id)) \
  ENTRY(KIND, int, BufSize, nvbufsize, (N_Vector x, sunindextype* bytes), (x, bytes), (x, NULL, NULL)) \
  ENTRY(KIND, int, BufPack, nvbufpack, (N_Vector x, void* buffer), (x, buffer), (x, NULL, NULL)) \
  ENTRY(KIND, int, BufUnpack, nvbufunpack, (N_Vector x, void* buffer), (x, buffer), (x, NULL, NULL)) \
  ENTRY(KIND, int, LinearCombination, nvlinearcombination, \
        (int n, sunrealtype* c, N_Vector* X, N_Vector z), \
        (n, c, X, z), (z, NULL, NULL)) \
  ENTRY(KIND, int, ScaleAddMulti, nvscaleaddmulti, \
        (int n, sunrealtype* a, N_Vector x, N_Vector* Y, N_Vector* Z), \
        (n, a, x, Y, Z), (x, NULL, NULL)) \
  ENTRY(KIND, int, DotProdMulti, nvdotprodmulti, \
        (int n, N_Vector x, N_Vector* Y, sunrealtype* dots), \
        (n, x, Y, dots), (x, NULL, NULL)) \
  ENTRY(KIND, int, LinearSumVectorArray, nvlinearsumvectorarray, \
        (int n, sunrealtype a, N_Vector* X, sunrealtype b, N_Vector* Y, N_Vector* Z), \
        (n, a, X, b, Y, Z), (n > 0 ? Z[0] : NULL, NULL, NULL)) \
  ENTRY(KIND, int, ScaleVectorArray, nvscalevectorarray, \
        (int n, sunrealtype* c, N_Vector* X, N_Vector* Z), \
        (n, c, X, Z), (n > 0 ? Z[0] : NULL, NULL, NULL)) \
  ENTRY(KIND, int, ConstVectorArray, nvconstvectorarray, \
        (int n, sunrealtype c, N_Vector* Z), \
        (n, c, Z), (n > 0 ? Z[0] : NULL, NULL, NULL)) \
  ENTRY(KIND, int, WrmsNormVectorArray, nvwrmsnormvectorarray, \
        (int n, N_Vector* X, N_Vector* W, sunrealtype* norms), \
        (n, X, W, norms), (n > 0 ? W[0] : NULL, NULL, NULL)) \
  ENTRY(KIND, int, WrmsNormMaskVectorArray, nvwrmsnormmaskvectorarray, \
        (int n, N_Vector* X, N_Vector* W, N_Vector id, sunrealtype* norms), \
        (n, X, W, id, norms), (id, NULL, NULL)) \
  ENTRY(KIND, int, ScaleAddMultiVectorArray, nvscaleaddmultivectorarray, \
        (int n, int terms, sunrealtype* a, N_Vector* X, N_Vector** Y, N_Vector** Z), \
        (n, terms, a, X, Y, Z), (n > 0 ? X[0] : NULL, NULL, NULL)) \
  ENTRY(KIND, int, LinearCombinationVectorArray, nvlinearcombinationvectorarray, \
        (int n, int terms, sunrealtype* c, N_Vector** X, N_Vector* Z), \
        (n, terms, c, X, Z), (n > 0 ? Z[0] : NULL, NULL, NULL))

#define WARPVEC_SWITCHES(ENTRY, KIND) \
  ENTRY(KIND, EnableFusedOps) ENTRY(KIND, EnableLinearCombination) \
  ENTRY(KIND, EnableScaleAddMulti) ENTRY(KIND, EnableDotProdMulti) \
  ENTRY(KIND, EnableLinearSumVectorArray) ENTRY(KIND, EnableScaleVectorArray) \
  ENTRY(KIND, EnableConstVectorArray) ENTRY(KIND, EnableWrmsNormVectorArray) \
  ENTRY(KIND, EnableWrmsNormMaskVectorArray) ENTRY(KIND, EnableScaleAddMultiVectorArray) \
  ENTRY(KIND, EnableLinearCombinationVectorArray)

/* warpvec's table if the operands are all its own. If only some are, their host pointers are put out,
 * where the real function looks for them. */
static inline const struct _generic_N_Vector_Ops* warpvec_table_for(N_Vector x, N_Vector y, N_Vector z) {
  N_Vector operands[] = {x, y != NULL ? y : x, z != NULL ? z : x};
  if (N_VGetOps_Warpvec(operands[1]) && N_VGetOps_Warpvec(operands[2]) && N_VGetOps_Warpvec(x))
    return N_VGetOps_Warpvec(x);
  for (int i = 0; i < 3; i++)
    if (N_VGetOps_Warpvec(operands[i])) N_VGetOps_Warpvec(operands[i])->nvgetarraypointer(operands[i]);
  return NULL;
}

/* WARPVEC_REAL_<KIND>(name) must give the real function. */
#define WARPVEC_DIRECT_CALL(KIND, result, name, slot, parameters, arguments, operands) \
  static inline result warpvec_##name##_##KIND parameters { \
    const struct _generic_N_Vector_Ops* table = warpvec_table_for operands; \
    return table != NULL ? table->slot arguments : WARPVEC_REAL_##KIND(name) arguments; \
  }

/* warpvec's fused operations are always on. */
#define WARPVEC_DIRECT_SWITCH(KIND, name) \
  static inline int warpvec_##name##_##KIND(N_Vector v, sunbooleantype on) { \
    return N_VGetOps_Warpvec(v) != NULL ? 0 : WARPVEC_REAL_##KIND(name)(v, on); \
  }

#endif
