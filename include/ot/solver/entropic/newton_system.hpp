// The Newton equations of the dual, H δ = ε (target − c) with H = diag(d) − Pᵀ diag(λ/r) P, where r and c are the
// plan's sums and λ is the slope of the row rule. One product with H is one sweep. H is the Laplacian of the plan's
// graph with the rows eliminated, so a sparse sample of that graph preconditions it at any ε.
#pragma once

#include <atomic>
#include <ot/solver/entropic/dual.hpp>
#include <ot/solver/entropic/laplacian.hpp>

namespace ot::detail {

class NewtonSystem {
 public:
  /// `damping` times each column's mass is added to the diagonal. Masses are taken relative to the plan's.
  NewtonSystem(const Dual& dual, double damping) : dual_(&dual), factor_(dual.a().size() + dual.b().size()) {
    const MarginalPolicy& policy = dual.policy();
    const double epsilon = dual.epsilon();
    col_mass_ = dual.col_mass() / dual.mass();
    const Eigen::VectorXd target = dual.col_target() / dual.mass();
    gradient_ = epsilon * (target - col_mass_);
    extra_ = epsilon / policy.cols.rho * target + damping * target.cwiseMax(col_mass_);
    u_ = dual.u() / dual.mass();
    slopes_ = (dual.f().array() > policy.rows.lower && dual.f().array() < policy.rows.upper)
                  .select(Eigen::VectorXd::Constant(u_.size(), policy.rows.damping(epsilon)), 0);
    number_nodes();
    build_graph();
    factor_.factor();
  }

  /// The Newton step for g. Columns that are no unknowns take their plain step.
  [[nodiscard]] Eigen::VectorXd step(double tolerance) const {
    Eigen::VectorXd step = solve(gradient_, tolerance, 50);
    const double lowest = step.minCoeff();
    for (Index j = 0; j < step.size(); ++j) {
      if (nodes_[j] >= 0) continue;
      // A column of negligible weight would swell if it stayed behind while its neighbours fall.
      const bool negligible = !dual_->policy().cols.is_damped() && dual_->b()[j] < dual_->light_mass();
      step[j] = negligible ? lowest : dual_->best_response()[j] - dual_->g[j];
    }
    return step;
  }

  /// Solves H x = residual · mass by preconditioned conjugate gradients, to a relative tolerance.
  [[nodiscard]] Eigen::VectorXd solve(Eigen::VectorXd residual, double tolerance, Index most_sweeps) const {
    Eigen::VectorXd step = Eigen::VectorXd::Zero(residual.size());
    Eigen::VectorXd direction = precondition(residual);
    double energy = residual.dot(direction);
    const double enough = tolerance * tolerance * energy;
    // The energy alone can mislead: a link that the sample missed inflates it, and the first sweep takes that away.
    double gain = 0;
    double total_gain = 0;
    for (Index sweep = 0; sweep < most_sweeps && energy > 0 && (energy > enough || gain > total_gain / 10); ++sweep) {
      const Eigen::VectorXd image = multiply(direction);
      const double curvature = direction.dot(image);
      if (!(curvature > 0)) break;
      gain = energy / curvature * energy;
      total_gain += gain;
      step += energy / curvature * direction;
      residual -= energy / curvature * image;
      const Eigen::VectorXd preconditioned = precondition(residual);
      const double before = std::exchange(energy, residual.dot(preconditioned));
      direction = preconditioned + energy / before * direction;
    }
    return step;
  }

 private:
  static constexpr Index links_per_row = 6;

  struct Link {
    double priority = 0;
    double share = 0;
    Index col = 0;
  };
  /// One more than is kept: the priority of the last is the threshold of the sample.
  using Links = std::array<Link, links_per_row + 1>;

  /// A random order keeps the factor sparse, but is slow in memory. So each round takes a random quarter of what is
  /// left, in its own order.
  static IndexList elimination_ranks(Index count) {
    Random random(0);
    IndexList ranks(count);
    IndexList left = all_indices(count);
    for (Index rank = 0; rank < count;) {
      Index kept = 0;
      for (const Index j : left) {
        if (random.below(4) == 0) {
          ranks[j] = rank++;
        } else {
          left[kept++] = j;
        }
      }
      left.resize(kept);
    }
    return ranks;
  }

  /// Rows come first, and columns follow. A column at a fixed bound has no node; those at the
  /// ceiling of Partial move together, and share the last.
  void number_nodes() {
    const Index rows = u_.size();
    const Index cols = col_mass_.size();
    const SideRule& rule = dual_->policy().cols;
    nodes_ = elimination_ranks(cols);
    Index ceiling = -1;
    for (Index j = 0; j < cols; ++j) {
      const double response = dual_->best_response()[j];
      const bool light = std::max(dual_->col_mass()[j], dual_->col_target()[j]) < dual_->light_mass();
      nodes_[j] += rows;
      if (response >= rule.upper && dual_->policy().is_partial()) {
        nodes_[j] = ceiling = ceiling < 0 ? nodes_[j] : ceiling;
      } else if (light || response <= rule.lower || response >= rule.upper) {
        nodes_[j] = -1;
      }
    }
    for (Index& node : nodes_) {
      if (ceiling >= 0 && (node == ceiling || node == rows + cols - 1)) node = ceiling + rows + cols - 1 - node;
    }
  }

  /// Priority sampling (Duffield, Lund and Thorup) keeps a row's heavy entries as they are, and the rest unbiased.
  static Links sample(Index row, const IndexList& cols, const Buffer<double>& shares) {
    Links links{};
    double chance = Random(1, row).uniform();
    for (Index k = 0; k < cols.size(); ++k) {
      chance += chance > 2 - std::numbers::phi ? std::numbers::phi - 2 : std::numbers::phi - 1;
      if (shares[k] <= links.back().priority * chance) continue;
      links.back() = {shares[k] / chance, shares[k], cols[k]};
      for (std::size_t l = links_per_row; l > 0 && links[l].priority > links[l - 1].priority; --l) {
        std::swap(links[l], links[l - 1]);
      }
    }
    return links;
  }

  /// Keeps the greatest (mass, row + 1) in one word, which no order of the threads can change.
  static void offer_row(std::uint64_t& word, Index row, double mass) {
    const std::uint64_t offer =
        (std::bit_cast<std::uint64_t>(mass) >> 32U << 32U) | static_cast<std::uint64_t>(row + 1);
    const std::atomic_ref best(word);
    std::uint64_t seen = best.load(std::memory_order_relaxed);
    while (offer > seen && !best.compare_exchange_weak(seen, offer, std::memory_order_relaxed)) {
    }
  }

  void build_graph() {
    const Index rows = u_.size();
    Buffer<Links> sampled(rows);
    Buffer<std::uint64_t> heaviest(col_mass_.size());
    const bool has_graph = dual_->kernel().visit_rows([&](Index i, const IndexList& cols, Buffer<double>& values) {
      for (Index k = 0; k < cols.size(); ++k) {
        values[k] *= dual_->v()[cols[k]];
        offer_row(heaviest[cols[k]], i, u_[i] * values[k]);
      }
      sampled[i] = sample(i, cols, values);
    });
    Eigen::VectorXd missing = col_mass_;
    for (Index i = 0; i < rows && has_graph; ++i) {
      for (std::size_t l = 0; l < links_per_row && sampled[i][l].share > 0; ++l) {
        const Link& link = sampled[i][l];
        const double weight = u_[i] * std::max(link.share, sampled[i].back().priority);
        factor_.connect(slopes_[i] > 0 ? i : -1, nodes_[link.col], weight);
        missing[link.col] -= weight;
      }
      if (slopes_[i] > 0) factor_.ground(i, u_[i] * dual_->row_products()[i] * (1 / slopes_[i] - 1));
    }
    // A column that the sample passed over would be left without stiffness, so it leans on its heaviest row.
    for (Index j = 0; j < missing.size(); ++j) {
      factor_.ground(nodes_[j], extra_[j]);
      const auto row = static_cast<Index>(static_cast<std::uint32_t>(heaviest[j])) - 1;
      if (missing[j] > col_mass_[j] / 2)
        factor_.connect(row >= 0 && slopes_[row] > 0 ? row : -1, nodes_[j], missing[j]);
    }
  }

  [[nodiscard]] Eigen::VectorXd precondition(const Eigen::VectorXd& residual) const {
    Eigen::VectorXd x = Eigen::VectorXd::Zero(u_.size() + residual.size());
    for (Index j = 0; j < residual.size(); ++j) {
      if (nodes_[j] >= 0) x[nodes_[j]] += residual[j];
    }
    factor_.solve(x);
    Eigen::VectorXd result(residual.size());
    for (Index j = 0; j < residual.size(); ++j) result[j] = nodes_[j] >= 0 ? x[nodes_[j]] : 0;
    return result;
  }

  [[nodiscard]] Eigen::VectorXd multiply(const Eigen::VectorXd& direction) const {
    const auto row_step = [&](Range rows, const double* sums, double* out) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        out[i - rows.begin] = slopes_[i] * u_[i] * sums[i - rows.begin] / dual_->row_products()[i];
      }
    };
    // The direction is in cost units, which may be beyond the range of a float.
    const double size = direction.cwiseAbs().maxCoeff();
    Eigen::VectorXd back;
    dual_->kernel().sweep(dual_->v().cwiseProduct(direction) / size, row_step, back);
    return (col_mass_ + extra_).cwiseProduct(direction) - size * dual_->v().cwiseProduct(back);
  }

  const Dual* dual_;
  Eigen::VectorXd col_mass_;
  Eigen::VectorXd gradient_;
  Eigen::VectorXd extra_;  // The diagonal beyond the column's mass.
  Eigen::VectorXd u_;
  Eigen::VectorXd slopes_;
  IndexList nodes_;
  LaplacianFactor factor_;
};

}  // namespace ot::detail
