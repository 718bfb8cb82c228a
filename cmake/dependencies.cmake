# Each ot_require_* provides one dependency: the installed package if there is one, or else a pinned download.
# The library needs Eigen alone; the rest serve the tests, examples and benchmarks.
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

set(OT_MINIMUM_EIGEN 3.4)

# Downloads a header-only package and wraps its `include_dir` in `target`, without running its build scripts.
function(ot_fetch_headers name target include_dir url)
  message(STATUS "ot: ${name} is not installed; fetching ${url}")
  FetchContent_Declare(${name} URL ${url} ${ARGN} SOURCE_SUBDIR headers-only)
  FetchContent_MakeAvailable(${name})
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${target} INTERFACE ${${name}_SOURCE_DIR}/${include_dir})
  set(${name}_SOURCE_DIR ${${name}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

function(ot_require_eigen)
  if(TARGET Eigen3::Eigen)
    return()
  endif()
  # Asking find_package for version 3.4 would reject Eigen 5.
  find_package(Eigen3 QUIET NO_MODULE)
  if(NOT Eigen3_FOUND)
    ot_fetch_headers(eigen Eigen3::Eigen . https://gitlab.com/libeigen/eigen/-/archive/3.4.0/eigen-3.4.0.tar.gz
                     URL_HASH SHA256=8586084f71f9bde545ee7fa6d00288b264a2b7ac3607b974e54d13e7162c1c72)
  elseif(Eigen3_VERSION VERSION_LESS OT_MINIMUM_EIGEN)
    message(FATAL_ERROR "ot needs Eigen ${OT_MINIMUM_EIGEN} or later, but ${Eigen3_DIR} has ${Eigen3_VERSION}. "
                        "Configure with -DCMAKE_DISABLE_FIND_PACKAGE_Eigen3=ON to download a newer one.")
  endif()
endfunction()

# Provides Catch2::Catch2 (version 2 or 3) and catch_discover_tests.
macro(ot_require_catch)
  find_package(Catch2 QUIET)
  if(Catch2_FOUND)
    include(${Catch2_DIR}/Catch.cmake)
  else()
    ot_fetch_headers(catch2 Catch2::Catch2 single_include
                     https://github.com/catchorg/Catch2/archive/refs/tags/v2.13.10.tar.gz
                     URL_HASH SHA256=d54a712b7b1d7708bc7a819a8e6e47b2fde9536f487b89ccbca295072a7d9943)
    include(${catch2_SOURCE_DIR}/contrib/Catch.cmake)
  endif()
endmacro()

function(ot_require_json)
  find_package(nlohmann_json 3.9 QUIET)
  if(NOT TARGET nlohmann_json::nlohmann_json)
    ot_fetch_headers(json nlohmann_json::nlohmann_json single_include
                     https://github.com/nlohmann/json/releases/download/v3.11.3/json.tar.xz
                     URL_HASH SHA256=d6c65aca6b1ed68e7a182f4757257b107ae403032760ed6ef121c9d55e81757d)
  endif()
endfunction()

function(ot_require_cli11)
  find_package(CLI11 2 QUIET)
  if(NOT TARGET CLI11::CLI11)
    ot_fetch_headers(cli11 CLI11::CLI11 include https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.4.2.tar.gz
                     URL_HASH SHA256=f2d893a65c3b1324c50d4e682c0cdc021dd0477ae2c048544f39eed6654b699a)
  endif()
endfunction()

function(ot_require_stb)
  find_path(OT_STB_INCLUDE_DIR stb_image_write.h PATH_SUFFIXES stb)
  if(OT_STB_INCLUDE_DIR)
    add_library(stb::stb INTERFACE IMPORTED)
    target_include_directories(stb::stb INTERFACE ${OT_STB_INCLUDE_DIR})
  else()
    ot_fetch_headers(stb stb::stb .
                     https://github.com/nothings/stb/archive/8b5f1f37b5b75829fc72d38e7b5d4bcbf8a26d55.tar.gz
                     URL_HASH SHA256=c47cf5abe21e1d620afccd159c23fe71dfa86eb270015a7646a4f79e9bfd5503)
  endif()
endfunction()

function(ot_require_benchmark)
  find_package(benchmark QUIET)
  if(NOT TARGET benchmark::benchmark)
    set(BENCHMARK_ENABLE_TESTING OFF)
    set(BENCHMARK_ENABLE_INSTALL OFF)
    FetchContent_Declare(benchmark URL https://github.com/google/benchmark/archive/refs/tags/v1.8.3.tar.gz
                         URL_HASH SHA256=6bc180a57d23d4d9515519f92b0c83d61b05b5bab188961f36ac7b06b0d9e9ce)
    FetchContent_MakeAvailable(benchmark)
  endif()
endfunction()
