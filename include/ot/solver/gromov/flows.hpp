// Sparse plans, and differences of them, as lists of flows.
#pragma once

#include <ot/plan/sparse_plan.hpp>

namespace ot::detail {

/// What is left of a mass, as a share of it, when only rounding kept it from running out.
inline constexpr double crumb_share = 1e-12;

inline bool comes_before(const Flow& p, const Flow& q) { return p.row != q.row ? p.row < q.row : p.col < q.col; }

inline Flows sorted(Flows flows) {
  std::ranges::sort(flows, comes_before);
  return flows;
}

inline Flows transposed(Flows flows) {
  for (Flow& flow : flows) std::swap(flow.row, flow.col);
  return sorted(std::move(flows));
}

/// first + factor · second, for sorted lists, without the entries that cancel.
inline Flows combined(const Flows& first, double factor, const Flows& second) {
  Flows sum;
  sum.reserve(first.size() + second.size());
  Index p = 0;
  for (Flow flow : second) {
    for (; p < first.size() && comes_before(first[p], flow); ++p) sum.push_back(first[p]);
    const double added = flow.mass *= factor;
    if (p < first.size() && !comes_before(flow, first[p])) flow.mass += first[p++].mass;
    if (std::abs(flow.mass) > crumb_share * std::abs(added)) sum.push_back(flow);
  }
  sum.insert(sum.end(), first.begin() + p, first.end());
  return sum;
}

/// Σ mass · entry(row, col).
template <std::invocable<Index, Index> Entry>
double weighted_sum(const Flows& flows, const Entry& entry) {
  AccurateSum sum;
  for (const Flow& flow : flows) {
    const double value = entry(flow.row, flow.col);
    if (value == infinity) return infinity;
    sum += flow.mass * value;
  }
  return sum.value();
}

struct FlowSums {
  FlowSums(const Flows& flows, Index row_count, Index col_count)
      : rows(Eigen::VectorXd::Zero(row_count)), cols(Eigen::VectorXd::Zero(col_count)) {
    for (const Flow& flow : flows) {
      rows[flow.row] += flow.mass;
      cols[flow.col] += flow.mass;
    }
  }

  Eigen::VectorXd rows;
  Eigen::VectorXd cols;
};

/// The sorted entries of any plan.
template <Plan P>
Flows flows_of(const P& plan) {
  Flows flows;
  const auto add = [&](Index i, Index j, double mass) {
    if (mass > 0) flows.push_back(flow_at(i, j, mass));
  };
  if constexpr (requires { plan.for_each(add); }) {
    plan.for_each(add);
  } else {
    const auto matrix = plan.dense();
    for (Index k = 0; k < matrix.size(); ++k) add(k % matrix.rows(), k / matrix.rows(), matrix(k));
  }
  return sorted(std::move(flows));
}

/// Hands out the masses of listed atoms from the first on.
class MassQueue {
 public:
  MassQueue() = default;
  MassQueue(const Index* first, const Index* last, const Eigen::VectorXd& masses)
      : next_(first), last_(last), masses_(&masses), left_(first == last ? 0 : masses[*first]) {}
  MassQueue(const IndexList& atoms, const Eigen::VectorXd& masses)
      : MassQueue(atoms.data(), atoms.data() + atoms.size(), masses) {}

  [[nodiscard]] bool empty() const { return next_ == last_; }
  [[nodiscard]] Index atom() const { return *next_; }
  [[nodiscard]] double left() const { return left_; }

  void take(double mass) {
    left_ -= mass;
    if (left_ > crumb_share * (*masses_)[*next_]) return;
    ++next_;
    if (!empty()) left_ = (*masses_)[*next_];
  }

 private:
  const Index* next_ = nullptr;
  const Index* last_ = nullptr;
  const Eigen::VectorXd* masses_ = nullptr;
  double left_ = 0;
};

/// The north-west corner rule: pairs off two queues in order, until one is empty or `most` has moved.
inline void pair_in_order(MassQueue& rows, MassQueue& cols, double most, Flows& flows) {
  for (const double crumb = most < infinity ? crumb_share * most : 0; !rows.empty() && !cols.empty() && most > crumb;) {
    const double mass = std::min({rows.left(), cols.left(), most});
    if (mass > 0) flows.push_back(flow_at(rows.atom(), cols.atom(), mass));
    rows.take(mass);
    cols.take(mass);
    most -= mass;
  }
}

/// The indices by ascending key, and by index among equal keys.
inline IndexList ascending_order(const double* keys, Index count) {
  IndexList order = all_indices(count);
  std::ranges::sort(order, [&](Index i, Index k) { return keys[i] != keys[k] ? keys[i] < keys[k] : i < k; });
  return order;
}

}  // namespace ot::detail
