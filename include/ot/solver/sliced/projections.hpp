// The functions g(x, θ) along which Sliced reduces points to numbers, for a unit vector θ of parameters. Besides
// these, any callable (x, θ) → double is a projection (Kolouri, Nadjahi, Şimşekli, Badeau and Rohde, 2019).
#pragma once

#include <ot/core/options.hpp>
#include <ot/cost/bind.hpp>

namespace ot {

/// ⟨x, θ⟩.
struct LinearProjection {};

/// Σ θ_α x^α over all monomials of one odd degree, in lexicographic order: x₀³, x₀²x₁, x₀x₁², x₁³.
class PolynomialProjection {
 public:
  explicit PolynomialProjection(Count degree = 3) : degree_(degree.at_least(1, "PolynomialProjection: degree")) {
    detail::require(degree_ % 2 == 1 && degree_ < 100, "PolynomialProjection: degree is ", degree_,
                    ": it must be odd and below 100, for an even one cannot tell x from -x");
  }

  [[nodiscard]] Index degree() const { return degree_; }

 private:
  Index degree_;
};

/// ‖x − radius · θ‖, the distance to a point on a sphere about the origin. The sphere should enclose the data.
class CircularProjection {
 public:
  explicit CircularProjection(Number radius) : radius_(radius.positive("CircularProjection: radius")) {}

  [[nodiscard]] double radius() const { return radius_; }

 private:
  double radius_;
};

/// A user's projection, called from several threads with two PointView<double>. It may have the members
/// parameters(dimension), the size of θ, and direction_gradient(x, θ) and point_gradient(x, θ), which return vectors.
template <class G>
concept ProjectionFunction = std::copy_constructible<G> && detail::PointFunction<G, double>;

template <class G>
concept Projection = std::same_as<G, LinearProjection> || std::same_as<G, PolynomialProjection> ||
                     std::same_as<G, CircularProjection> || ProjectionFunction<G>;

}  // namespace ot
