// A weighted list of Gaussians. To a solver it is a discrete measure whose atoms are its components.
#pragma once

#include <ot/measure/gaussian.hpp>
#include <ot/measure/weights.hpp>

namespace ot {

template <Real T>
class GaussianMixture : public detail::Weighted<T> {
  using Base = detail::Weighted<T>;

 public:
  /// Uniform weights with total 1.
  explicit GaussianMixture(std::vector<Gaussian<T>> components) : Base("GaussianMixture", std::ssize(components)) {
    adopt(std::move(components));
  }

  template <MatrixInput A>
  GaussianMixture(std::vector<Gaussian<T>> components, const A& weights)
      : Base("GaussianMixture", Base::as_vector("GaussianMixture", weights)) {
    adopt(std::move(components));
  }

  [[nodiscard]] const Gaussian<T>& component(Index k) const { return (*components_)[static_cast<std::size_t>(k)]; }
  [[nodiscard]] Index dimension() const { return component(0).dimension(); }

  /// The same measure with total mass 1.
  [[nodiscard]] GaussianMixture normalized() const {
    GaussianMixture result = *this;
    result.normalize();
    return result;
  }

 private:
  void adopt(std::vector<Gaussian<T>> components) {
    detail::require(std::ssize(components) == this->size(), "GaussianMixture: there are ", components.size(),
                    " components but weights has size ", this->size(), ": each component needs one weight");
    components_ = std::make_shared<const std::vector<Gaussian<T>>>(std::move(components));
    for (Index k = 1; k < this->size(); ++k) {
      detail::require(component(k).dimension() == dimension(), "GaussianMixture: component ", k, " has dimension ",
                      component(k).dimension(), " but component 0 has ", dimension(), ": they must agree");
    }
  }

  std::shared_ptr<const std::vector<Gaussian<T>>> components_;
};

}  // namespace ot
