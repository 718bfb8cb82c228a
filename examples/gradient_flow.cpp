// Moves a ring of points into the shape of a star by gradient descent on the Sinkhorn divergence, and draws the flow.
#include <CLI/CLI.hpp>
#include <iostream>
#include <numbers>
#include <ot/tools/gradient.hpp>
#include <ot/tools/sinkhorn_divergence.hpp>
#include <random>

#include "support/image.hpp"

namespace {

using example::Image;
using ot::Index;
using Colour = Eigen::Matrix<std::uint8_t, 1, 4>;

struct Options {
  std::string output = "gradient_flow.png";
  int points = 2000;
  int steps = 40;
};

// Uniform points in the part of the unit disc where inside(radius, angle) holds, scaled and moved to `centre`.
template <class Inside>
Eigen::MatrixXd sample_shape(Index count, const Eigen::RowVector2d& centre, double scale, const Inside& inside) {
  std::mt19937_64 engine(static_cast<std::uint64_t>(count));
  std::uniform_real_distribution<double> coordinate(-1, 1);
  Eigen::MatrixXd points(count, 2);
  for (Index i = 0; i < count;) {
    const Eigen::RowVector2d point{coordinate(engine), coordinate(engine)};
    if (inside(point.norm(), std::atan2(point.x(), point.y()))) points.row(i++) = centre + scale * point;
  }
  return points;
}

// The picture shows the unit square.
void draw_dot(Image& image, const Eigen::RowVector2d& point, const Colour& colour) {
  const Index x = std::lround(point.x() * static_cast<double>(image.width));
  const Index y = std::lround((1 - point.y()) * static_cast<double>(image.height));
  for (Index row = std::max<Index>(y - 1, 0); row < std::min(y + 2, image.height); ++row) {
    for (Index col = std::max<Index>(x - 1, 0); col < std::min(x + 2, image.width); ++col) {
      image.pixels.row(row * image.width + col) = colour;
    }
  }
}

// Each moving point keeps the hue of its place on the ring.
Image draw(const Eigen::MatrixXd& moving, const Eigen::VectorXd& hues, const Eigen::MatrixXd& target) {
  constexpr Index side = 360;
  Image image{side, side, Image::Pixels::Constant(side * side, 4, 255)};
  for (Index j = 0; j < target.rows(); ++j) draw_dot(image, target.row(j), {210, 210, 210, 255});
  for (Index i = 0; i < moving.rows(); ++i) {
    const auto channel = [&](int third) {
      return static_cast<std::uint8_t>(120 + 100 * std::cos(hues[i] + third * 2 * std::numbers::pi / 3));
    };
    draw_dot(image, moving.row(i), {channel(0), channel(1), channel(2), 255});
  }
  return image;
}

void run_flow(const Options& options) {
  const Eigen::RowVector2d start{0.24, 0.24};
  const auto ring = [](double radius, double /*angle*/) { return radius > 0.6 && radius < 1; };
  const auto star = [](double radius, double angle) { return radius < 0.7 + 0.3 * std::cos(5 * angle); };
  Eigen::MatrixXd X = sample_shape(options.points, start, 0.2, ring);
  const Eigen::MatrixXd Y = sample_shape(options.points, {0.64, 0.62}, 0.34, star);
  Eigen::VectorXd hues(X.rows());
  for (Index i = 0; i < X.rows(); ++i) hues[i] = std::atan2(X(i, 1) - start.y(), X(i, 0) - start.x());

  // A point's slope is 2/n times its way to go, so each step covers this share of it.
  const double share = 1 - std::pow(1e-3, 1.0 / options.steps);
  std::vector<Image> frames;
  for (int step = 0; step <= options.steps; ++step) {
    const ot::Problem problem{ot::PointCloud{X}, ot::PointCloud{Y}};
    const auto divergence = ot::sinkhorn_divergence(problem, ot::Sinkhorn{.epsilon = 5e-4, .tolerance = 1e-3});
    if (step == 0 || step == options.steps / 10 || step == options.steps / 4 || step == options.steps) {
      frames.push_back(draw(X, hues, Y));
      std::cout << "step " << step << ": divergence " << divergence.objective << '\n';
    }
    X -= share * options.points / 2 * ot::gradient(problem, divergence).x;
  }
  std::vector<const Image*> panels;
  panels.reserve(frames.size());
  for (const Image& frame : frames) panels.push_back(&frame);
  example::write_png(options.output, example::side_by_side(panels));
  std::cout << "wrote " << options.output << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  Options options;
  CLI::App app{"Draws a ring of points that flows into a star."};
  app.add_option("-o,--output", options.output, "The PNG image to write")->capture_default_str();
  app.add_option("-n,--points", options.points, "The number of points in each shape")
      ->capture_default_str()
      ->check(CLI::Range(1, 100'000));
  app.add_option("-s,--steps", options.steps, "The number of gradient steps")
      ->capture_default_str()
      ->check(CLI::Range(10, 10'000));
  CLI11_PARSE(app, argc, argv);

  try {
    run_flow(options);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "gradient_flow: " << error.what() << '\n';
    return 1;
  }
}
