# A project outside the library's own build, which .ci/run builds against the installed and the fetched package.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(OT_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(ot GIT_REPOSITORY ${OT_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(ot)
else()
  find_package(ot 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp second_unit.cpp)
target_link_libraries(consumer PRIVATE ot::ot)
target_compile_definitions(consumer PRIVATE NDEBUG)

# .ci/run copies the README's program here.
if(EXISTS ${PROJECT_SOURCE_DIR}/readme.cpp)
  add_executable(readme readme.cpp)
  target_link_libraries(readme PRIVATE ot::ot)
endif()
