# Every *.cpp file here is one program; support/ holds the image input and output that they share.
ot_require_cli11()
ot_require_stb()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(example_support INTERFACE ${support_sources})
target_link_libraries(example_support INTERFACE ot_program CLI11::CLI11 stb::stb)
target_compile_definitions(example_support INTERFACE OT_EXAMPLES_DIR="${CMAKE_CURRENT_SOURCE_DIR}")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE example_support)
endforeach()
