// Gives one photograph the colours of another. It solves exact transport between samples of their colours, then
// extends that plan to every pixel with ot::NearestMap.
#include <CLI/CLI.hpp>
#include <chrono>
#include <iostream>
#include <ot/ot.hpp>
#include <random>
#include <utility>

#include "support/image.hpp"

namespace {

namespace fs = std::filesystem;
using example::Image;
using ot::Index;

struct Options {
  std::string source = OT_EXAMPLES_DIR "/photos/coffee.png";
  std::string target = OT_EXAMPLES_DIR "/photos/rocket.jpg";
  std::string output = "color_transfer.png";
  int samples = 10'000;
  double smoothing = 10;
};

class Stopwatch {
 public:
  // The milliseconds since the last call.
  double lap() {
    const auto previous = std::exchange(start_, std::chrono::steady_clock::now());
    return std::round(10 * std::chrono::duration<double, std::milli>(start_ - previous).count()) / 10;
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// The colours of some pixels, as points of the unit cube.
Eigen::MatrixXd colors_of(const Image& image, const std::vector<int>& pixels) {
  return image.pixels(pixels, Eigen::seqN(0, 3)).cast<double>() / 255;
}

// The colours of `count` visible pixels, chosen at random.
Eigen::MatrixXd sample_colors(const Image& image, const std::string& name, int count) {
  std::vector<int> visible;
  for (int pixel = 0; pixel < image.pixels.rows(); ++pixel) {
    if (image.pixels(pixel, 3) > 0) visible.push_back(pixel);
  }
  if (visible.empty()) throw std::runtime_error(name + ": is wholly transparent, so it has no colours");
  std::vector<int> chosen;
  std::sample(visible.begin(), visible.end(), std::back_inserter(chosen), count, std::mt19937{});
  return colors_of(image, chosen);
}

// A photograph has far fewer colours than pixels, so each colour is moved once.
Image recolor(Image image, const ot::NearestMap& map) {
  std::vector<int> palette_rows(std::size_t{1} << 24, -1);
  const auto palette_row = [&](int pixel) -> int& {
    const auto color = image.pixels.row(pixel).cast<std::size_t>();
    return palette_rows[color[0] << 16 | color[1] << 8 | color[2]];
  };
  std::vector<int> first_pixels;
  for (int pixel = 0; pixel < image.pixels.rows(); ++pixel) {
    if (palette_row(pixel) >= 0) continue;
    palette_row(pixel) = static_cast<int>(first_pixels.size());
    first_pixels.push_back(pixel);
  }

  std::cout << "Recolouring " << image.pixels.rows() << " pixels of " << first_pixels.size() << " colours\n"
            << std::flush;
  const Eigen::ArrayXXd moved = map(colors_of(image, first_pixels));
  const Eigen::MatrixX3<std::uint8_t> palette = (255 * moved.max(0).min(1)).round().cast<std::uint8_t>();
  for (int pixel = 0; pixel < image.pixels.rows(); ++pixel) {
    const Index row = palette_row(pixel);
    image.pixels.row(pixel).head<3>() = palette.row(row);
  }
  return image;
}

void check_output(const Options& options) {
  std::error_code absent;
  if (fs::equivalent(options.output, options.source, absent) ||
      fs::equivalent(options.output, options.target, absent)) {
    throw std::runtime_error(options.output + ": is one of the inputs; name another output with -o");
  }
  if (CLI::detail::to_lower(fs::path(options.output).extension().string()) != ".png") {
    throw std::runtime_error(options.output + ": the output is a PNG image, so its name must end in .png");
  }
}

void transfer_colors(const Options& options) {
  check_output(options);
  const Image source = example::read_image(options.source);
  const Image target = example::read_image(options.target);
  const Eigen::MatrixXd X = sample_colors(source, options.source, options.samples);
  const Eigen::MatrixXd Y = sample_colors(target, options.target, options.samples);
  std::cout << "Moving " << X.rows() << " colours of " << fs::path(options.source).filename().string() << " to "
            << Y.rows() << " of " << fs::path(options.target).filename().string() << '\n';

  const auto show_progress = [next = 0.0](const ot::Iteration& record) mutable {
    if (record.seconds < next) return;
    next = record.seconds + 0.1;
    std::cout << "\r  solving, round " << record.iteration << std::flush;
  };
  Stopwatch stopwatch;
  const ot::Problem problem{ot::PointCloud{X}, ot::PointCloud{Y}};
  const auto result = ot::solve(problem, ot::NetworkSimplex{.progress = show_progress});
  const double solving = stopwatch.lap();
  std::cout << "\r  solved in " << result.report.iterations << " rounds\n";

  const ot::NearestMap map{X, ot::barycentric_map(result.plan, Y), {.cell_size = options.smoothing / 255}};
  const Image recolored = recolor(source, map);
  const double mapping = stopwatch.lap();

  const auto certificate = ot::certify(problem, result);
  example::write_png(options.output, example::side_by_side({&source, &recolored, &target}));
  std::cout << "cost         " << result.cost << " (mean squared distance in the unit RGB cube)\n"
            << "certificate  " << (certificate.optimal() ? "optimal" : "NOT optimal") << " over all "
            << X.rows() * Y.rows() << " pairs; gap " << certificate.gap << ", marginal error "
            << certificate.marginal_error << '\n'
            << "time         " << solving << " ms to solve, " << mapping << " ms to recolour\n"
            << "wrote        " << options.output << " (source, result, target)\n";
}

}  // namespace

int main(int argc, char** argv) {
  Options options;
  CLI::App app{"Gives one photograph the colours of another. With no files it uses two of its own."};
  auto* source = app.add_option("source", options.source, "The PNG or JPEG image to recolour");
  source->needs(app.add_option("target", options.target, "The image whose colours it takes"));
  app.add_option("-o,--output", options.output, "The PNG image to write")->capture_default_str();
  app.add_option("-n,--samples", options.samples, "The number of colours sampled from each image")
      ->capture_default_str()
      ->check(CLI::Range(1, 200'000));
  app.add_option("-s,--smoothing", options.smoothing, "Colours about this many levels apart move alike")
      ->capture_default_str()
      ->check(CLI::Range(0.0, 255.0));
  CLI11_PARSE(app, argc, argv);

  try {
    transfer_colors(options);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "color_transfer: " << error.what() << '\n';
    return 1;
  }
}
