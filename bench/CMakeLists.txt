# families/NAME.cpp is the runner run_NAME of bench/compare. Any other NAME.cpp is the Google Benchmark program
# bench_NAME. Both kinds may use the generators and the .npy reader in tests/support.
file(GLOB runners CONFIGURE_DEPENDS families/*.cpp)
file(GLOB_RECURSE benchmarks CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM benchmarks ${runners})

function(ot_add_bench_programs prefix sources)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    add_executable(${prefix}_${name} ${source})
    # This folder must stay off the include path, where the command `compare` would hide <compare>.
    target_include_directories(${prefix}_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(${prefix}_${name} PRIVATE ot_program ${ARGN})
  endforeach()
endfunction()

if(OT_BUILD_RUNNERS)
  ot_add_bench_programs(run "${runners}")
endif()
if(OT_BUILD_BENCHMARKS)
  ot_require_benchmark()
  ot_add_bench_programs(bench "${benchmarks}" benchmark::benchmark_main)
endif()
