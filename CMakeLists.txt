# Builds jaxcog/kernels/cpu once for each instruction set. With no compiler or headers, this
# builds nothing, and jaxcog runs on its JAX reference.
cmake_minimum_required(VERSION 3.21)
project(jaxcog LANGUAGES NONE)

option(JAXCOG_STRICT "Treat warnings as errors" OFF)
option(JAXCOG_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

install(DIRECTORY configs DESTINATION jaxcog)

if(NOT CMAKE_CXX_COMPILER)
  include(CheckLanguage)
  check_language(CXX)
endif()
if(NOT CMAKE_CXX_COMPILER)
  message(WARNING "No C++ compiler was found, so jaxcog gets no native kernels.")
  return()
endif()
enable_language(CXX)

string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR}" processor)
if(MSVC OR WIN32 OR NOT processor MATCHES "^(x86_64|amd64|aarch64|arm64)$")
  message(WARNING "jaxcog's native kernels need GCC or Clang, on x86-64 or 64-bit Arm.")
  return()
elseif(processor MATCHES "^(aarch64|arm64)$")
  set(instruction_sets neon)
else()
  set(instruction_sets avx512 avx2 sse2)
endif()
set(avx512_flags -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mfma)
set(avx2_flags -mavx2 -mfma)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU) # GCC 12 warns about its own AVX-512 headers.
  list(APPEND avx512_flags -Wno-maybe-uninitialized -Wno-uninitialized)
endif()

# Both sets of headers come from Python packages: XLA's from jaxlib, and xsimd's from Pythran.
find_package(Python REQUIRED COMPONENTS Interpreter)
set(jaxlib_header include/xla/ffi/api/ffi.h)
set(pythran_header xsimd/xsimd.hpp)
foreach(package jaxlib pythran)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.util as u; print(u.find_spec('${package}').submodule_search_locations[0])"
    OUTPUT_VARIABLE ${package}_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT EXISTS "${${package}_folder}/${${package}_header}")
    message(WARNING "The headers of ${package} were not found, so jaxcog gets no native kernels.")
    return()
  endif()
endforeach()
include_directories(SYSTEM "${jaxlib_folder}/include" "${pythran_folder}")

# kernels/builds.py works out the same digest, to tell whether a build is out of date.
set(folder "${CMAKE_CURRENT_SOURCE_DIR}/jaxcog/kernels/cpu")
file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cc" "${folder}/*.h")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
set(digests "")
foreach(source IN LISTS sources)
  file(SHA256 "${source}" digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 digest "${digests}")
list(FILTER sources EXCLUDE REGEX "/(dispatch|ffi|smt_[a-z]+)\\.cc$")

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_SHARED_MODULE_SUFFIX .so)
# Without contraction, a sum is rounded the same way in a loop's vector body and in its scalar end.
add_compile_options(-Wall -Wextra -Wno-psabi -fno-math-errno -ffp-contract=off)
if(JAXCOG_STRICT)
  add_compile_options(-Werror)
endif()
if(JAXCOG_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

add_library(dispatch MODULE "${folder}/dispatch.cc")
target_compile_definitions(dispatch PRIVATE JAXCOG_DIGEST="${digest}")
add_library(smt MODULE "${folder}/smt_training.cc" "${folder}/smt_decoding.cc")
add_library(ffi OBJECT "${folder}/ffi.cc")
foreach(name IN LISTS instruction_sets)
  add_library(${name} MODULE ${sources} $<TARGET_OBJECTS:ffi>)
  target_compile_options(${name} PRIVATE ${${name}_flags})
  target_precompile_headers(${name} PRIVATE <xsimd/xsimd.hpp>)
endforeach()
install(TARGETS dispatch smt ${instruction_sets} LIBRARY DESTINATION jaxcog/kernels/built)
