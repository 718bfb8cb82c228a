// The public data sets, which are not shipped: they are read from the folder that OT_DATA_DIR names.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <string>

#include "support/npy.hpp"

namespace ot::test {

inline std::filesystem::path data_directory() {
  const char* directory = std::getenv("OT_DATA_DIR");
  return directory == nullptr ? "" : directory;
}

/// Whether a data set is there. If not, prints the line that CTest reports as a skip: `if (!has_data("pbmc")) return;`
inline bool has_data(const std::string& name) {
  if (!data_directory().empty() && std::filesystem::exists(data_directory() / name)) return true;
  std::cout << "Skipped: set OT_DATA_DIR to a folder that holds " << name << '\n';
  return false;
}

/// One array of a data set: `load_data("pbmc/pcs").matrix()`.
inline Array load_data(const std::string& name) { return read_npy(data_directory() / (name + ".npy")); }

}  // namespace ot::test
