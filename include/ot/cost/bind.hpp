// Binds any kind of cost to two measures: a built-in metric, a callable on points, or a type with bind(mu, nu).
#pragma once

#include <ot/cost/entry_cost.hpp>
#include <ot/cost/point_cost.hpp>

namespace ot {

/// What a callable cost gets for each point: a read-only column vector.
template <Real T>
using PointView = Eigen::Map<const Vector<T>>;

namespace detail {

template <class C, class Mu, class Nu>
concept BindsItself = requires(const C& cost, const Mu& mu, const Nu& nu) {
  { cost.bind(mu, nu) } -> CostEntries;
};

template <class Mu, class Nu>
using CommonScalar = std::common_type_t<typename Mu::Scalar, typename Nu::Scalar>;

template <class C, class T>
concept PointFunction = std::is_invocable_r_v<double, const C&, const PointView<T>&, const PointView<T>&>;

/// The scalar of a cost's own data; float, which promotes nothing, if it has none.
template <class C>
struct CostScalar {
  using Type = float;
};
template <class C>
  requires Real<typename C::Scalar>
struct CostScalar<C> {
  using Type = typename C::Scalar;
};

}  // namespace detail

/// A cost that can be evaluated between the atoms of Mu and those of Nu.
template <class C, class Mu, class Nu>
concept CostBetween =
    detail::BindsItself<C, Mu, Nu> ||
    (PointMeasure<Mu> && PointMeasure<Nu> && (Metric<C> || detail::PointFunction<C, detail::CommonScalar<Mu, Nu>>));

template <DiscreteMeasure Mu, DiscreteMeasure Nu, CostBetween<Mu, Nu> C>
BoundCost auto bind_cost(const C& cost, const Mu& mu, const Nu& nu) {
  using namespace detail;
  if constexpr (BindsItself<C, Mu, Nu>) {
    if constexpr (BoundCost<decltype(cost.bind(mu, nu))>) {
      return cost.bind(mu, nu);
    } else {
      return EntryCost(cost.bind(mu, nu), all_indices(mu.size()), all_indices(nu.size()));
    }
  } else if constexpr (Metric<C>) {
    return bind_metric(cost, Points::of(mu), Points::of(nu));
  } else {
    using T = CommonScalar<Mu, Nu>;
    const auto entries = [cost, x = std::make_shared<const RowMatrix<T>>(mu.points().template cast<T>()),
                          y = std::make_shared<const RowMatrix<T>>(nu.points().template cast<T>())](Index i, Index j) {
      const PointView<T> source(x->data() + i * x->cols(), x->cols());
      const PointView<T> target(y->data() + j * y->cols(), y->cols());
      return static_cast<double>(cost(source, target));
    };
    require_same_dimension(mu.dimension(), nu.dimension());
    return EntryCost(entries, all_indices(mu.size()), all_indices(nu.size()));
  }
}

}  // namespace ot
