// The adaptors that replace the Gibbs kernel exp(−C/ε) by thin factors. They suit a large ε, and only Sinkhorn.
#pragma once

#include <ot/cost/adaptors/cloud_cost.hpp>

namespace ot {

struct FactorOptions {
  /// The most landmarks, or the number of features (256). Time and memory grow with (n + m) × rank.
  Count rank{};
  Seed seed{};
  /// The solve throws if its estimate of the kernel's relative error exceeds this (0.25).
  Number max_error{};
};

struct LcnOptions {
  Count rank{};        ///< The most landmarks (64).
  Count neighbours{};  ///< About this many entries per point are exact (64).
  Count tables{};      ///< The number of hashes that find them (8).
  Seed seed{};
  Number max_error{};  ///< As for Nystrom.
};

/// Interpolates the kernel between landmarks. It needs a positive definite kernel, as all built-in costs up to the
/// power 2 have.
template <std::copy_constructible C = SqEuclidean>
struct Nystrom : detail::Adaptor<C, FactorOptions> {
  static constexpr bool approximates_kernel = true;

  explicit Nystrom(C cost = {}, FactorOptions options = {}) : Nystrom::Adaptor(std::move(cost), options) {}
};

/// Locally corrected Nyström: the pairs that Lsh would keep get their exact entries.
template <std::copy_constructible C = SqEuclidean>
struct Lcn : detail::Adaptor<C, LcnOptions> {
  static constexpr bool approximates_kernel = true;

  explicit Lcn(C cost = {}, LcnOptions options = {}) : Lcn::Adaptor(std::move(cost), options) {}
};

/// Random positive features of the Gaussian kernel, for SqEuclidean and Cosine. No entry is ever negative.
template <std::copy_constructible C = SqEuclidean>
struct PositiveFeatures : detail::Adaptor<C, FactorOptions> {
  static constexpr bool approximates_kernel = true;

  explicit PositiveFeatures(C cost = {}, FactorOptions options = {})
      : PositiveFeatures::Adaptor(std::move(cost), options) {}
};

}  // namespace ot
