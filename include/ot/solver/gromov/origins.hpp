// The starts of the search on a small instance with stored costs.
#pragma once

#include <ot/solver/gromov/descent.hpp>
#include <ot/solver/gromov/ladder.hpp>

namespace ot::detail {

/// On clouds the product coupling only lends its gradient, since it could never be returned in linear memory.
inline Origin product_origin(const Instance& instance) {
  return {{1, {}}, !instance.features.forbids() && !instance.is_factored()};
}

inline Origin origin_at(const Instance& instance, Flows flows) {
  const bool feasible = instance.admits(flows);
  return {{0, std::move(flows)}, feasible};
}

/// Pairs off the atoms in the order of two lists of keys.
inline Flows match_in_order(const Instance& instance, const Eigen::VectorXd& row_keys,
                            const Eigen::VectorXd& col_keys) {
  const IndexList row_order = ascending_order(row_keys.data(), instance.rows());
  const IndexList col_order = ascending_order(col_keys.data(), instance.cols());
  MassQueue rows(row_order, instance.a());
  MassQueue cols(col_order, instance.b());
  Flows flows;
  pair_in_order(rows, cols, instance.polytope == Polytope::partial ? instance.mass : infinity, flows);
  return sorted(std::move(flows));
}

class Origins {
 public:
  /// `axes` may be empty.
  Origins(const Instance& instance, const BothSides<Eigen::MatrixXd>& axes, std::uint64_t seed)
      : instance_(&instance),
        axes_(&axes),
        A_(instance.distortion.x.costs->matrix()),
        B_(instance.distortion.y.costs->matrix()),
        seed_(seed),
        sources_(support_of(instance.a())),
        targets_(support_of(instance.b())),
        prior_(RowMatrix<double>::Zero(instance.rows(), instance.cols())) {
    if (instance.features)
      prior_ = std::max(1 - instance.alpha, 1e-9) / (2 * instance.mass) * instance.features.values();
    if (!instance.is_balanced()) return;
    // Atoms whose costs differ in mean or in spread distort by at least that much, whatever the rest of the plan.
    const Eigen::MatrixX2d x = profiles(A_, instance.a());
    const Eigen::MatrixX2d y = profiles(B_, instance.b());
    for (Index i = 0; i < instance.rows(); ++i) {
      prior_.row(i) += instance.alpha * (y.rowwise() - x.row(i)).rowwise().squaredNorm().transpose();
    }
  }

  /// Start number 0 is the product coupling. The others take turns among the kinds below.
  Origin operator[](Index number) const {
    if (number == 0) return product_origin(*instance_);
    Random random(seed_, number);
    const bool has_axes = (*axes_)[row_side].size() > 0;
    if (has_axes && number % 2 == 0) return {{0, along_axes(number / 2 - 1, random)}, false};
    if (number % 4 == 3) return {{0, shuffled(random)}, false};
    // Growing a matching is far cheaper than descending from it, so a few are grown for each start.
    std::pair<double, Flows> best;
    for (Index trial = 0; trial < 4; ++trial) {
      Flows flows = grown(number < 3 || random.below(2) == 0, random);
      const double cost = cost_of(*instance_, flows);
      if (trial == 0 || cost < best.first) best = {cost, std::move(flows)};
    }
    return origin_at(*instance_, std::move(best.second));
  }

 private:
  static Eigen::MatrixX2d profiles(const SharedMatrix<double>& costs, const Eigen::VectorXd& weights) {
    Eigen::MatrixX2d result(costs.rows(), 2);
    const double total = weights.sum();
    for (Index i = 0; i < costs.rows(); ++i) {
      const auto row = Eigen::ArrayXd::Map(&costs(i, 0), costs.cols());
      result(i, 0) = simd::dot(row.data(), weights.data(), row.size()) / total;
      double variance = 0;
      for (Index k = 0; k < row.size(); ++k) variance += weights[k] * (row[k] - result(i, 0)) * (row[k] - result(i, 0));
      result(i, 1) = std::sqrt(variance / total);
    }
    return result;
  }

  Flows shuffled(Random& random) const {
    const auto keys = [&](Index count) -> Eigen::VectorXd {
      return Eigen::VectorXd::NullaryExpr(count, [&] { return random.uniform(); });
    };
    const Eigen::VectorXd row_keys = keys(instance_->rows());
    return match_in_order(*instance_, row_keys, keys(instance_->cols()));
  }

  /// Matches the first three principal axes with each choice of signs, then in other orders too.
  Flows along_axes(Index number, Random& random) const {
    const Eigen::MatrixXd& x = (*axes_)[row_side];
    const Eigen::MatrixXd& y = (*axes_)[col_side];
    const Index count = std::min({x.cols(), y.cols(), Index{number < 8 ? 3 : 4}});
    const IndexList order = number < 8 ? all_indices(count) : random.sample(std::min(y.cols(), Index{4}), count);
    const std::uint64_t signs = number < 8 ? static_cast<std::uint64_t>(number) : random.bits();
    Eigen::MatrixXd turned(y.rows(), count);
    for (Index k = 0; k < count; ++k) turned.col(k) = ((signs >> k) % 2 == 0 ? 1 : -1) * y.col(order[k]);
    const RowMatrix<double> cost = -x.leftCols(count).lazyProduct(turned.transpose());
    VertexSolver solver;
    return solver.solve(*instance_, MatrixCost<double>(view(cost)));
  }

  /// Grows a matching outwards from one pair: each atom takes the partners that least distort the pairs so far.
  Flows grown(bool from_best_partner, Random& random) const {
    const Instance& instance = *instance_;
    Eigen::VectorXd keys(instance.rows());
    const Index anchor = sources_[random.below(sources_.size())];
    for (Index i = 0; i < keys.size(); ++i) keys[i] = i == anchor ? -infinity : A_(anchor, i);
    const bool capped = instance.polytope != Polytope::semi_relaxed;
    Eigen::VectorXd room = capped ? instance.b() : Eigen::VectorXd::Constant(instance.cols(), instance.mass);
    Eigen::ArrayXd scores(instance.cols());
    Flows flows;
    double placed = 0;
    for (const Index i : ascending_order(keys.data(), keys.size())) {
      scores = prior_.row(i).transpose().array();
      for (const Flow& flow : flows) {
        const auto costs = Eigen::ArrayXd::Map(&B_(flow.col, 0), scores.size());
        scores += instance.alpha * flow.mass / placed * (costs - A_(flow.row, i)).square();
      }
      if (i == anchor && !from_best_partner) scores[targets_[random.below(targets_.size())]] = -infinity;
      const double unplaced = instance.polytope == Polytope::partial ? instance.mass - placed : infinity;
      for (double left = std::min(instance.a()[i], unplaced); left > crumb_share * instance.a()[i];) {
        const Index j = best_open(scores, room);
        if (j < 0) break;
        const double mass = std::min(left, room[j]);
        flows.push_back(flow_at(i, j, mass));
        left -= mass;
        placed += mass;
        room[j] = room[j] - mass > crumb_share * instance.b()[j] ? room[j] - mass : 0;
      }
    }
    return sorted(std::move(flows));
  }

  static Index best_open(const Eigen::ArrayXd& scores, const Eigen::VectorXd& room) {
    Index best = -1;
    for (Index j = 0; j < scores.size(); ++j) {
      if (room[j] > 0 && (best < 0 || scores[j] < scores[best])) best = j;
    }
    return best;
  }

  const Instance* instance_;
  const BothSides<Eigen::MatrixXd>* axes_;
  SharedMatrix<double> A_;
  SharedMatrix<double> B_;
  std::uint64_t seed_;
  IndexList sources_;
  IndexList targets_;
  RowMatrix<double> prior_;  // What a pair costs before any other is placed.
};

}  // namespace ot::detail
