// Pictures for the examples: reading PNG and JPEG, laying out panels, and writing PNG. Failures throw an exception
// that names the file and the cause.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <filesystem>
#include <vector>

namespace example {

struct Image {
  using Pixels = Eigen::Matrix<std::uint8_t, Eigen::Dynamic, 4, Eigen::RowMajor>;

  Eigen::Index width = 0;
  Eigen::Index height = 0;
  Pixels pixels;  ///< Red, green, blue and alpha of pixel (x, y) in row y · width + x.
};

/// Grey, palette and 16-bit files become 8-bit RGBA.
Image read_image(const std::filesystem::path& path);

/// The file appears whole or not at all.
void write_png(const std::filesystem::path& path, const Image& image);

/// The panels from left to right, each scaled to fit the size of the first.
Image side_by_side(const std::vector<const Image*>& panels);

}  // namespace example
