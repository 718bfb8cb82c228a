# Every *.cpp file here is one program; support/ holds the image input and output that they share.
ot_require_cli11()
ot_require_stb()

add_library(example_support STATIC support/image.cpp)
target_link_libraries(example_support PUBLIC ot_program CLI11::CLI11 stb::stb)
target_compile_definitions(example_support PUBLIC OT_EXAMPLES_DIR="${CMAKE_CURRENT_SOURCE_DIR}")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE example_support)
endforeach()
