# Every folder of *.cpp files becomes one executable, compiled as one unit: tests/solver/exact gives test_solver_exact.
set(OT_TEST_SPEC "~[.]" CACHE STRING "The Catch2 test spec that selects the tests, such as ~[slow]")

ot_require_catch()
ot_require_json()

add_library(test_settings INTERFACE)
target_include_directories(test_settings INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_settings INTERFACE ot_program Catch2::Catch2)

add_library(test_support STATIC support/hard_cases.cpp)
target_link_libraries(test_support PUBLIC test_settings PRIVATE nlohmann_json::nlohmann_json)
set_source_files_properties(support/hard_cases.cpp PROPERTIES
                            COMPILE_DEFINITIONS OT_CASES_DIR="${CMAKE_CURRENT_SOURCE_DIR}/cases")
if(TARGET Catch2::Catch2WithMain)
  target_link_libraries(test_support INTERFACE Catch2::Catch2WithMain)
else()
  target_sources(test_support PRIVATE support/catch_main.cpp)
endif()

# This target exists to own the precompiled header. It is an executable because its flags must match the tests'.
file(CONFIGURE OUTPUT precompiled.cpp CONTENT "int main() {}\n")
add_executable(test_precompiled ${CMAKE_CURRENT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(test_precompiled PRIVATE test_settings)
target_precompile_headers(test_precompiled PRIVATE support/precompiled.hpp)

function(ot_add_test_folder folder)
  string(REPLACE "/" "_" target "test_${folder}")
  file(GLOB sources ${folder}/*.cpp)
  add_executable(${target} ${sources})
  target_link_libraries(${target} PRIVATE test_support)
  target_precompile_headers(${target} REUSE_FROM test_precompiled)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  catch_discover_tests(${target} TEST_SPEC ${OT_TEST_SPEC} TEST_PREFIX ${folder}/
                       PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped:.*All tests passed|Skipped:.*assertions: - none -")
endfunction()

# The test passes if `source` fails to compile with the text that follows "// error: " on its first line.
function(ot_add_compile_error_test source)
  cmake_path(GET source STEM name)
  file(STRINGS ${source} first_line LIMIT_COUNT 1 ENCODING UTF-8)
  if(NOT first_line MATCHES "^// error: (.+)")
    message(FATAL_ERROR "${source} must start with \"// error: <part of the expected message>\"")
  endif()
  string(REGEX REPLACE "[][(){}.*+?^$|;\\]" "." expected "${CMAKE_MATCH_1}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})

  add_executable(error_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(error_${name} PRIVATE test_settings)
  target_precompile_headers(error_${name} REUSE_FROM test_precompiled)
  set_target_properties(error_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME compile_errors/${name}
           COMMAND ${CMAKE_COMMAND} --build ${CMAKE_BINARY_DIR} --config $<CONFIG> --target error_${name})
  set_tests_properties(compile_errors/${name} PROPERTIES PASS_REGULAR_EXPRESSION "error: [^\n]*${expected}"
                       LABELS compile_errors RESOURCE_LOCK build_tree)
endfunction()

file(GLOB_RECURSE folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER folders INCLUDE REGEX "/")
list(TRANSFORM folders REPLACE "/[^/]*$" "")
list(REMOVE_DUPLICATES folders)
list(REMOVE_ITEM folders support consumer compile_errors)
foreach(folder IN LISTS folders)
  ot_add_test_folder(${folder})
endforeach()

file(GLOB snippets compile_errors/*.cpp)
foreach(snippet IN LISTS snippets)
  ot_add_compile_error_test(${snippet})
endforeach()
