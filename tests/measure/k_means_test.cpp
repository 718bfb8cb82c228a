#include <ot/measure/k_means.hpp>

#include "support/catch.hpp"
#include "support/generators.hpp"

using ot::detail::Clustering;
using ot::detail::k_means;

TEST_CASE("k-means returns the masses, means and inertia of its labels") {
  for (const ot::Index n : {1, 7, 333, 9000}) {
    auto [x, y, a, b] = ot::test::mixtures(n, 1, 5, 3);
    if (n > 1) a[1] = 0;
    const Clustering parts = k_means(ot::view(x), a, {.clusters = 12});
    REQUIRE(parts.masses.size() == std::min<ot::Index>(12, (a.array() > 0).count()));
    Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(parts.masses.size(), 5);
    Eigen::VectorXd masses = Eigen::VectorXd::Zero(parts.masses.size());
    double inertia = 0;
    for (ot::Index i = 0; i < n; ++i) {
      sums.row(parts.labels[i]) += a[i] * x.row(i);
      masses[parts.labels[i]] += a[i];
      inertia += a[i] * (x.row(i) - parts.centres.row(parts.labels[i])).squaredNorm();
    }
    CHECK(masses.isApprox(parts.masses, 1e-12));
    CHECK(sums.isApprox(masses.asDiagonal() * parts.centres, 1e-12));
    CHECK_THAT(parts.inertia, WithinAbs(inertia, 1e-12));
  }
}

TEST_CASE("k-means finds separated groups, also light ones far from the origin, in float") {
  constexpr ot::Index n = 30'000;
  Eigen::MatrixXf x = ot::test::Generator(1).normal(n, 3).cast<float>().array() + 1e5F;
  const auto group = [](ot::Index i) { return i < 2 ? 40 : i % 9; };
  for (ot::Index i = 0; i < n; ++i) x(i, 0) += 300 * static_cast<float>(group(i));
  const Clustering parts = k_means(ot::view(x), Eigen::VectorXd::Ones(n), {.clusters = 10});
  CHECK_THAT(parts.inertia, WithinRel(3.0 * n, 0.02));
  CHECK(parts.masses[parts.labels[0]] == 2);
}

TEST_CASE("k-means gives duplicates one cluster each") {
  const Eigen::MatrixXd x = ot::test::Generator(2).lattice(5000, 2, 1);
  const Clustering parts = k_means(ot::view(x), Eigen::VectorXd::Ones(5000), {.clusters = 9});
  CHECK(parts.masses.size() == 4);
  CHECK(parts.inertia == 0);
}

#ifdef _OPENMP
TEST_CASE("k-means has the same bits on any number of threads and in any layout") {
  const auto [x, y, a, b] = ot::test::mixtures(20'000, 1, 16, 4);
  const ot::RowMatrix<double> by_row = x;
  const int threads = omp_get_max_threads();
  omp_set_num_threads(1);
  const Clustering serial = k_means(ot::view(x), a, {.clusters = 40, .seed = 5});
  omp_set_num_threads(3);
  const Clustering threaded = k_means(ot::view(by_row), a, {.clusters = 40, .seed = 5});
  omp_set_num_threads(threads);
  CHECK(serial.labels == threaded.labels);
  CHECK(serial.inertia == threaded.inertia);
}
#endif
