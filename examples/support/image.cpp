#include "image.hpp"

#include <algorithm>
#include <fstream>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_FAILURE_USERMSG
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#include <stb_image.h>
#include <stb_image_write.h>

namespace example {
namespace {

using Eigen::Index;

// The PNG writer counts bytes in an int, and must hold three panels of this size.
constexpr Index most_pixels = 52'000'000;

[[noreturn]] void fail(const std::filesystem::path& path, const std::string& cause) {
  throw std::runtime_error(path.string() + ": " + cause);
}

// The decoder makes up whatever a short file lacks, so it reads through this, which notices the end being passed.
struct Source {
  explicit Source(const std::filesystem::path& path) : file(path, std::ios::binary) {}

  static Source& from(void* source) { return *static_cast<Source*>(source); }

  static int read(void* source, char* bytes, int wanted) {
    const auto count = static_cast<int>(from(source).file.read(bytes, wanted).gcount());
    from(source).ran_out |= count == 0;
    return count;
  }
  static void skip(void* source, int count) { from(source).file.ignore(count); }
  static int at_end(void* source) { return from(source).file.peek() == EOF ? 1 : 0; }

  std::ifstream file;
  bool ran_out = false;
};

constexpr stbi_io_callbacks callbacks{Source::read, Source::skip, Source::at_end};

// Each pixel is the mean of those that it covers.
Image resized(const Image& image, Index width, Index height) {
  if (width == image.width && height == image.height) return image;
  Image result{width, height, Image::Pixels(width * height, 4)};
  for (Index y = 0; y < height; ++y) {
    const Index top = y * image.height / height;
    const Index rows = std::max<Index>(1, (y + 1) * image.height / height - top);
    for (Index x = 0; x < width; ++x) {
      const Index left = x * image.width / width;
      const Index cols = std::max<Index>(1, (x + 1) * image.width / width - left);
      Eigen::RowVector4<Index> sum = Eigen::RowVector4<Index>::Zero();
      for (Index row = top; row < top + rows; ++row) {
        sum += image.pixels.middleRows(row * image.width + left, cols).cast<Index>().colwise().sum();
      }
      result.pixels.row(y * width + x) = (sum / (rows * cols)).cast<std::uint8_t>();
    }
  }
  return result;
}

}  // namespace

Image read_image(const std::filesystem::path& path) {
  int width = 0;
  int height = 0;
  int channels = 0;
  Source header(path);
  if (!header.file) fail(path, "cannot be opened");
  if (stbi_info_from_callbacks(&callbacks, &header, &width, &height, &channels) == 0) {
    fail(path, "is not a PNG or JPEG image, or its header is damaged");
  }
  if (Index{width} * height > most_pixels) {
    fail(path, "is " + std::to_string(width) + " x " + std::to_string(height) + " pixels; scale it down to " +
                   std::to_string(most_pixels / 1'000'000) + " million or fewer");
  }

  Source source(path);
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> decoded(
      stbi_load_from_callbacks(&callbacks, &source, &width, &height, &channels, 4), stbi_image_free);
  if (source.ran_out || (!decoded && source.file.eof())) fail(path, "is truncated or damaged");
  if (!decoded) fail(path, std::string("cannot be decoded: ") + stbi_failure_reason());
  return {width, height, Eigen::Map<const Image::Pixels>(decoded.get(), Index{width} * height, 4)};
}

void write_png(const std::filesystem::path& path, const Image& image) {
  std::filesystem::path draft = path;
  draft.replace_filename(".draft-" + std::to_string(std::random_device{}()));
  std::ofstream file(draft, std::ios::binary);
  if (!file) fail(path, "cannot be written: its folder is missing or read-only");

  const auto append = [](void* stream, void* bytes, int count) {
    static_cast<std::ofstream*>(stream)->write(static_cast<const char*>(bytes), count);
  };
  const bool encoded = stbi_write_png_to_func(append, &file, static_cast<int>(image.width),
                                              static_cast<int>(image.height), 4, image.pixels.data(), 0) != 0;
  file.close();
  std::error_code error = encoded && file ? std::error_code{} : make_error_code(std::errc::io_error);
  if (!error) std::filesystem::rename(draft, path, error);
  if (error) {
    std::filesystem::remove(draft);
    fail(path, "cannot be written: " + error.message());
  }
}

Image side_by_side(const std::vector<const Image*>& panels) {
  const Index width = panels.front()->width;
  const Index height = panels.front()->height;
  const Index total_width = width * std::ssize(panels);
  Image sheet{total_width, height, Image::Pixels::Zero(total_width * height, 4)};
  Index left = 0;
  for (const Image* panel : panels) {
    const Image fitted = resized(*panel, std::clamp<Index>(panel->width * height / panel->height, 1, width),
                                 std::clamp<Index>(panel->height * width / panel->width, 1, height));
    const Index corner = (height - fitted.height) / 2 * total_width + left + (width - fitted.width) / 2;
    for (Index y = 0; y < fitted.height; ++y) {
      sheet.pixels.middleRows(corner + y * total_width, fitted.width) =
          fitted.pixels.middleRows(y * fitted.width, fitted.width);
    }
    left += width;
  }
  return sheet;
}

}  // namespace example
