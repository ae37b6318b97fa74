/* The functions that each of SUNDIALS' vectors has under its own name, such as N_VScale_Serial.
 * Part of nvector_warpvec.h.
 *
 * warpvec_Scale_Serial and its kin run warpvec's operation on warpvec's vectors, and the real function
 * on others. They do not go through a vector's own table, where a program may have put them. */
#ifndef WARPVEC_DIRECT_CALLS_H
#define WARPVEC_DIRECT_CALLS_H
#pragma GCC system_header

/* Each has a result, a name, a slot, parameters, arguments, and a look at its operands. */
#define WARPVEC_OPERATIONS(ENTRY, KIND) \
  ENTRY(KIND, void, Print, nvprint, (N_Vector x), (x), (WARPVEC_ONE(x))) \
  ENTRY(KIND, void, PrintFile, nvprintfile, (N_Vector x, FILE* file), (x, file), (WARPVEC_ONE(x))) \
  ENTRY(KIND, N_Vector, CloneEmpty, nvcloneempty, (N_Vector x), (x), (WARPVEC_ONE(x))) \
  ENTRY(KIND, N_Vector, Clone, nvclone, (N_Vector x), (x), (WARPVEC_ONE(x))) \
  ENTRY(KIND, void, Destroy, nvdestroy, (N_Vector x), (x), (WARPVEC_ONE(x))) \
  ENTRY(KIND, void, LinearSum, nvlinearsum, \
        (sunrealtype a, N_Vector x, sunrealtype b, N_Vector y, N_Vector z), (a, x, b, y, z), \
        (WARPVEC_ONE(x), WARPVEC_ONE(y), WARPVEC_ONE(z))) \
  ENTRY(KIND, void, Const, nvconst, (sunrealtype c, N_Vector z), (c, z), (WARPVEC_ONE(z))) \
  ENTRY(KIND, void, Prod, nvprod, (N_Vector x, N_Vector y, N_Vector z), (x, y, z), \
        (WARPVEC_ONE(x), WARPVEC_ONE(y), WARPVEC_ONE(z))) \
  ENTRY(KIND, void, Div, nvdiv, (N_Vector x, N_Vector y, N_Vector z), (x, y, z), \
        (WARPVEC_ONE(x), WARPVEC_ONE(y), WARPVEC_ONE(z))) \
  ENTRY(KIND, void, Scale, nvscale, (sunrealtype c, N_Vector x, N_Vector z), (c, x, z), \
        (WARPVEC_ONE(x), WARPVEC_ONE(z))) \
  ENTRY(KIND, void, Abs, nvabs, (N_Vector x, N_Vector z), (x, z), (WARPVEC_ONE(x), WARPVEC_ONE(z))) \
  ENTRY(KIND, void, Inv, nvinv, (N_Vector x, N_Vector z), (x, z), (WARPVEC_ONE(x), WARPVEC_ONE(z))) \
  ENTRY(KIND, void, AddConst, nvaddconst, (N_Vector x, sunrealtype b, N_Vector z), (x, b, z), \
        (WARPVEC_ONE(x), WARPVEC_ONE(z))) \
  ENTRY(KIND, sunrealtype, DotProd, nvdotprod, (N_Vector x, N_Vector y), (x, y), \
        (WARPVEC_ONE(x), WARPVEC_ONE(y))) \
  ENTRY(KIND, sunrealtype, MaxNorm, nvmaxnorm, (N_Vector x), (x), (WARPVEC_ONE(x))) \
  ENTRY(KIND, sunrealtype, WrmsNorm, nvwrmsnorm, (N_Vector x, N_Vector w), (x, w), \
        (WARPVEC_ONE(x), WARPVEC_ONE(w))) \
  ENTRY(KIND, sunrealtype, WrmsNormMask, nvwrmsnormmask, (N_Vector x, N_Vector w, N_Vector id), (x, w, id), \
        (WARPVEC_ONE(x), WARPVEC_ONE(w), WARPVEC_ONE(id))) \
  ENTRY(KIND, sunrealtype, Min, nvmin, (N_Vector x), (x), (WARPVEC_ONE(x))) \
  ENTRY(KIND, sunrealtype, WL2Norm, nvwl2norm, (N_Vector x, N_Vector w), (x, w), \
        (WARPVEC_ONE(x), WARPVEC_ONE(w))) \
  ENTRY(KIND, sunrealtype, L1Norm, nvl1norm, (N_Vector x), (x), (WARPVEC_ONE(x))) \
  ENTRY(KIND, void, Compare, nvcompare, (sunrealtype c, N_Vector x, N_Vector z), (c, x, z), \
        (WARPVEC_ONE(x), WARPVEC_ONE(z))) \
  ENTRY(KIND, int, InvTest, nvinvtest, (N_Vector x, N_Vector z), (x, z), (WARPVEC_ONE(x), WARPVEC_ONE(z))) \
  ENTRY(KIND, int, ConstrMask, nvconstrmask, (N_Vector c, N_Vector x, N_Vector m), (c, x, m), \
        (WARPVEC_ONE(c), WARPVEC_ONE(x), WARPVEC_ONE(m))) \
  ENTRY(KIND, sunrealtype, MinQuotient, nvminquotient, (N_Vector x, N_Vector y), (x, y), \
        (WARPVEC_ONE(x), WARPVEC_ONE(y))) \
  ENTRY(KIND, sunrealtype, WSqrSumLocal, nvwsqrsumlocal, (N_Vector x, N_Vector w), (x, w), \
        (WARPVEC_ONE(x), WARPVEC_ONE(w))) \
  ENTRY(KIND, sunrealtype, WSqrSumMaskLocal, nvwsqrsummasklocal, (N_Vector x, N_Vector w, N_Vector id), \
        (x, w, id), (WARPVEC_ONE(x), WARPVEC_ONE(w), WARPVEC_ONE(id))) \
  ENTRY(KIND, int, BufSize, nvbufsize, (N_Vector x, sunindextype* bytes), (x, bytes), (WARPVEC_ONE(x))) \
  ENTRY(KIND, int, BufPack, nvbufpack, (N_Vector x, void* buffer), (x, buffer), (WARPVEC_ONE(x))) \
  ENTRY(KIND, int, BufUnpack, nvbufunpack, (N_Vector x, void* buffer), (x, buffer), (WARPVEC_ONE(x))) \
  ENTRY(KIND, int, LinearCombination, nvlinearcombination, (int n, sunrealtype* c, N_Vector* X, N_Vector z), \
        (n, c, X, z), (WARPVEC_LIST(X), WARPVEC_ONE(z))) \
  ENTRY(KIND, int, ScaleAddMulti, nvscaleaddmulti, \
        (int n, sunrealtype* a, N_Vector x, N_Vector* Y, N_Vector* Z), (n, a, x, Y, Z), \
        (WARPVEC_ONE(x), WARPVEC_LIST(Y), WARPVEC_LIST(Z))) \
  ENTRY(KIND, int, DotProdMulti, nvdotprodmulti, (int n, N_Vector x, N_Vector* Y, sunrealtype* dots), \
        (n, x, Y, dots), (WARPVEC_ONE(x), WARPVEC_LIST(Y))) \
  ENTRY(KIND, int, LinearSumVectorArray, nvlinearsumvectorarray, \
        (int n, sunrealtype a, N_Vector* X, sunrealtype b, N_Vector* Y, N_Vector* Z), (n, a, X, b, Y, Z), \
        (WARPVEC_LIST(X), WARPVEC_LIST(Y), WARPVEC_LIST(Z))) \
  ENTRY(KIND, int, ScaleVectorArray, nvscalevectorarray, (int n, sunrealtype* c, N_Vector* X, N_Vector* Z), \
        (n, c, X, Z), (WARPVEC_LIST(X), WARPVEC_LIST(Z))) \
  ENTRY(KIND, int, ConstVectorArray, nvconstvectorarray, (int n, sunrealtype c, N_Vector* Z), (n, c, Z), \
        (WARPVEC_LIST(Z))) \
  ENTRY(KIND, int, WrmsNormVectorArray, nvwrmsnormvectorarray, \
        (int n, N_Vector* X, N_Vector* W, sunrealtype* norms), (n, X, W, norms), \
        (WARPVEC_LIST(X), WARPVEC_LIST(W))) \
  ENTRY(KIND, int, WrmsNormMaskVectorArray, nvwrmsnormmaskvectorarray, \
        (int n, N_Vector* X, N_Vector* W, N_Vector id, sunrealtype* norms), (n, X, W, id, norms), \
        (WARPVEC_LIST(X), WARPVEC_LIST(W), WARPVEC_ONE(id))) \
  ENTRY(KIND, int, ScaleAddMultiVectorArray, nvscaleaddmultivectorarray, \
        (int n, int terms, sunrealtype* a, N_Vector* X, N_Vector** Y, N_Vector** Z), (n, terms, a, X, Y, Z), \
        (WARPVEC_LIST(X), WARPVEC_LISTS(Y), WARPVEC_LISTS(Z))) \
  ENTRY(KIND, int, LinearCombinationVectorArray, nvlinearcombinationvectorarray, \
        (int n, int terms, sunrealtype* c, N_Vector** X, N_Vector* Z), (n, terms, c, X, Z), \
        (WARPVEC_LISTS(X), WARPVEC_LIST(Z)))

#define WARPVEC_SWITCHES(ENTRY, KIND) \
  ENTRY(KIND, EnableFusedOps) ENTRY(KIND, EnableLinearCombination) \
  ENTRY(KIND, EnableScaleAddMulti) ENTRY(KIND, EnableDotProdMulti) \
  ENTRY(KIND, EnableLinearSumVectorArray) ENTRY(KIND, EnableScaleVectorArray) \
  ENTRY(KIND, EnableConstVectorArray) ENTRY(KIND, EnableWrmsNormVectorArray) \
  ENTRY(KIND, EnableWrmsNormMaskVectorArray) ENTRY(KIND, EnableScaleAddMultiVectorArray) \
  ENTRY(KIND, EnableLinearCombinationVectorArray)

/* What is known of a call's operands so far. */
typedef struct {
  const struct _generic_N_Vector_Ops* table;
  int has_others, puts_pointers_out;
} warpvec_look;

static __inline__ void warpvec_look_at(warpvec_look* look, int lists, int n, N_Vector* const* vectors) {
  int i;
  for (i = 0; i < lists * n; i++) {
    const N_Vector v = vectors[i / n][i % n];
    const struct _generic_N_Vector_Ops* table = N_VGetOps_Warpvec(v);
    if (table == NULL) look->has_others = 1;
    else look->table = table;
    if (table != NULL && look->puts_pointers_out) table->nvgetarraypointer(v);
  }
}

static __inline__ void warpvec_look_at_list(warpvec_look* look, int n, N_Vector* list) {
  warpvec_look_at(look, 1, n, &list);
}

#define WARPVEC_ONE(v) warpvec_look_at_list(&look, 1, &v)
#define WARPVEC_LIST(list) warpvec_look_at_list(&look, n, list)
#define WARPVEC_LISTS(lists) warpvec_look_at(&look, terms, n, lists)

/* Declares `look`, with warpvec's table if the operands are all its own. If only some are, their host
 * pointers are put out, where the real function looks for them. */
#define WARPVEC_LOOK(operands) \
  warpvec_look look = {NULL, 0, 0}; \
  operands; \
  if (look.table != NULL && look.has_others) look.puts_pointers_out = 1, operands, look.table = NULL

/* WARPVEC_REAL_<KIND>(name) must give the real function. */
#define WARPVEC_DIRECT_CALL(KIND, result, name, slot, parameters, arguments, operands) \
  static __inline__ result warpvec_##name##_##KIND parameters { \
    WARPVEC_LOOK(operands); \
    return look.table != NULL ? look.table->slot arguments : WARPVEC_REAL_##KIND(name) arguments; \
  }

/* warpvec's fused operations are always on. */
#define WARPVEC_DIRECT_SWITCH(KIND, name) \
  static __inline__ int warpvec_##name##_##KIND(N_Vector v, sunbooleantype on) { \
    return N_VGetOps_Warpvec(v) != NULL ? 0 : WARPVEC_REAL_##KIND(name)(v, on); \
  }

#endif
