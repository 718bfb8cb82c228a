// Reads and writes NumPy's .npy files (version 1.0, little-endian, C order) for the tests and benchmarks.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace ot::test {

using RowMajorMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// An array of any rank, held in double whatever its type in the file.
struct Array {
  std::vector<Eigen::Index> shape;
  Eigen::VectorXd values;  ///< In C order.

  /// The first axis as rows and all the others as columns.
  [[nodiscard]] Eigen::Map<const RowMajorMatrix> matrix() const& {
    const Eigen::Index rows = shape.empty() ? 1 : shape.front();
    return {values.data(), rows, rows == 0 ? 0 : values.size() / rows};
  }
  [[nodiscard]] RowMajorMatrix matrix() const&& { return matrix(); }

  /// One slice along the first axis.
  [[nodiscard]] Array operator[](Eigen::Index index) const {
    if (index < 0 || index >= shape.at(0)) throw std::out_of_range("no slice " + std::to_string(index));
    return {.shape = {shape.begin() + 1, shape.end()}, .values = matrix().row(index).transpose()};
  }
};

namespace npy {

inline constexpr std::string_view magic{"\x93NUMPY\x01\x00", 8};

inline std::string read_bytes(std::istream& file, std::size_t count) {
  std::string bytes(count, '\0');
  file.read(bytes.data(), static_cast<std::streamsize>(count));
  return bytes;
}

template <class Stored>
Eigen::VectorXd read_values(std::istream& file, Eigen::Index count) {
  Eigen::VectorX<Stored> stored(count);
  file.read(reinterpret_cast<char*>(stored.data()), count * static_cast<std::streamsize>(sizeof(Stored)));
  return stored.template cast<double>();
}

inline std::vector<Eigen::Index> parse_shape(const std::string& header) {
  std::istringstream text(header.substr(header.find('(') + 1));
  std::vector<Eigen::Index> shape;
  char separator = 0;
  for (Eigen::Index extent = 0; text >> extent >> separator;) shape.push_back(extent);
  return shape;
}

}  // namespace npy

inline Array read_npy(const std::filesystem::path& path) {
  const auto failure = [&](const char* cause) { return std::runtime_error(path.string() + ": " + cause); };
  std::ifstream file(path, std::ios::binary);
  if (!file) throw failure("cannot be opened");
  if (npy::read_bytes(file, npy::magic.size()) != npy::magic) throw failure("is not a version 1.0 .npy file");

  std::uint16_t header_size = 0;
  file.read(reinterpret_cast<char*>(&header_size), sizeof header_size);
  const std::string header = npy::read_bytes(file, header_size);
  const auto says = [&](const char* text) { return header.find(text) != std::string::npos; };
  if (!says("'fortran_order': False")) throw failure("is not in C order");

  Array array{.shape = npy::parse_shape(header), .values = {}};
  const auto file_size = static_cast<Eigen::Index>(std::filesystem::file_size(path));
  Eigen::Index count = 1;
  for (const Eigen::Index extent : array.shape) {
    if (extent < 0 || (extent > 0 && count > file_size / extent)) throw failure("is shorter than its shape");
    count *= extent;
  }

  if (says("'<f8'")) {
    array.values = npy::read_values<double>(file, count);
  } else if (says("'<f4'")) {
    array.values = npy::read_values<float>(file, count);
  } else if (says("'<i8'")) {
    array.values = npy::read_values<std::int64_t>(file, count);
  } else if (says("'<i4'")) {
    array.values = npy::read_values<std::int32_t>(file, count);
  } else if (says("'|u1'") || says("'|b1'")) {
    array.values = npy::read_values<std::uint8_t>(file, count);
  } else {
    throw failure("has an unsupported element type");
  }
  if (!file) throw failure("is shorter than its shape");
  return array;
}

inline void write_npy(const std::filesystem::path& path, const Array& array) {
  std::string header = "{'descr': '<f8', 'fortran_order': False, 'shape': (";
  for (const Eigen::Index extent : array.shape) header += std::to_string(extent) + ",";
  header += ")}\n";
  const auto header_size = static_cast<std::uint16_t>(header.size());

  std::ofstream file(path, std::ios::binary);
  file << npy::magic;
  file.write(reinterpret_cast<const char*>(&header_size), sizeof header_size);
  file << header;
  file.write(reinterpret_cast<const char*>(array.values.data()), array.values.size() * std::streamsize{sizeof(double)});
  if (!file.flush()) throw std::runtime_error(path.string() + ": cannot be written");
}

}  // namespace ot::test
