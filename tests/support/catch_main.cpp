// The entry point of the tests, for installations of Catch2 2 that have no prebuilt one.
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
