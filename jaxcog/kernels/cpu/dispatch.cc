// Says which builds of the kernels this processor can run. Each instruction set has a library of
// its own, so that the linker can never hand one's inline functions to another.
#include <xsimd/xsimd.hpp>

// The names are those in CMakeLists.txt, fastest first.
extern "C" __attribute__((visibility("default"))) const char* jaxcog_instruction_sets() {
  const auto has = xsimd::available_architectures();
  if (has.neon64) return "neon";
  if (has.avx512bw && has.avx512dq) return "avx512 avx2 sse2";
  return has.fma3_avx2 ? "avx2 sse2" : "sse2";
}

// A hash of the sources that the kernels were built from.
extern "C" __attribute__((visibility("default"))) const char* jaxcog_digest() {
  return JAXCOG_DIGEST;
}
