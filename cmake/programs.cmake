# Settings shared by the project's own programs. None of them reaches a user of ot::ot.
include(CheckCXXCompilerFlag)

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_library(ot_program INTERFACE)
target_link_libraries(ot_program INTERFACE ot::ot)
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  target_compile_options(ot_program INTERFACE -Wall -Wextra -Wconversion)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports its own AVX-512 intrinsics as reading uninitialised values.
  target_compile_options(ot_program INTERFACE -Wno-maybe-uninitialized -Wno-uninitialized)
endif()

if(OT_NATIVE)
  check_cxx_compiler_flag(-march=native OT_HAS_MARCH_NATIVE)
  if(OT_HAS_MARCH_NATIVE)
    target_compile_options(ot_program INTERFACE -march=native)
  endif()
endif()

find_program(OT_CCACHE ccache)
if(OT_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # These settings let ccache work with precompiled headers.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_SLOPPINESS=pch_defines,time_macros ${OT_CCACHE})
  target_compile_options(ot_program INTERFACE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()
