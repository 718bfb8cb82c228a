// Pricing for a cost that lists its allowed pairs: one pass over the list.
#pragma once

#include <ot/cost/listed_cost.hpp>
#include <ot/cost/pricing/pricing.hpp>

namespace ot::detail {

class ListedPricing final : public Pricing {
 public:
  explicit ListedPricing(ListedCost cost) : cost_(std::move(cost)) {}

  Pairs below(const Eigen::VectorXd& f, const Eigen::VectorXd& g, Index most) override {
    const auto lower = [&](const Pair& a, const Pair& b) { return a.cost - g[a.col] < b.cost - g[b.col]; };
    const double row_length = static_cast<double>(cost_.pairs().size()) / static_cast<double>(f.size());
    return collect_pairs(f.size(), 256, 2 * row_length, [&](Range rows, Pairs& found) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        const Index first = found.size();
        for (Index k = cost_.row(i).begin; k < cost_.row(i).end; ++k) {
          const Pair& pair = cost_.pairs()[k];
          if (pair.cost - g[pair.col] < f[i]) found.push_back(pair);
        }
        if (most == all) continue;
        const Index kept = std::min(found.size(), first + most);
        std::partial_sort(found.begin() + first, found.begin() + kept, found.end(), lower);
        found.resize(kept);
      }
    });
  }

 private:
  ListedCost cost_;
};

}  // namespace ot::detail
