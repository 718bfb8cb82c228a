#include <Eigen/Eigenvalues>
#include <ot/measure/gaussian_samples.hpp>
#include <ot/solver/closed_form/gaussian_maps.hpp>

#include "support/catch.hpp"
#include "support/generators.hpp"
#include "support/hard_cases.hpp"

namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using ot::Index;

ot::Gaussian<double> gaussian_of_rank(ot::test::Generator& random, Index d, Index rank) {
  const MatrixXd factor = rank > 0 ? random.normal(d, rank) : MatrixXd(MatrixXd::Zero(d, 1));
  return {random.normal(d, 1), factor.lazyProduct(factor.transpose())};
}

double squared_w2(const ot::Gaussian<double>& mu, const ot::Gaussian<double>& nu) {
  return ot::solve(ot::Problem{mu, nu}, ot::ClosedForm{}).cost;
}

/// The textbook formula in long double.
double textbook_w2(const ot::Gaussian<double>& mu, const ot::Gaussian<double>& nu) {
  using Wide = Eigen::Matrix<long double, Eigen::Dynamic, Eigen::Dynamic>;
  const auto root = [](const Wide& matrix) -> Wide {
    const Eigen::SelfAdjointEigenSolver<Wide> eigen(matrix);
    const Wide scaled = eigen.eigenvectors() * eigen.eigenvalues().cwiseMax(0).cwiseSqrt().asDiagonal();
    return scaled.lazyProduct(eigen.eigenvectors().transpose());
  };
  const Wide A = mu.covariance().cast<long double>();
  const Wide B = nu.covariance().cast<long double>();
  const Wide half = root(A);
  const Wide left = half.lazyProduct(B);
  return (mu.mean() - nu.mean()).squaredNorm() +
         static_cast<double>((A + B - 2 * root(left.lazyProduct(half))).trace());
}

}  // namespace

TEST_CASE("ClosedForm passes the hard Gaussian cases") {
  for (const auto& hard : ot::test::hard_cases("gaussian")) {
    CAPTURE(hard.name);
    const auto solve = [&] {
      return squared_w2({hard.vector("mean_a"), hard.matrix("cov_a")}, {hard.vector("mean_b"), hard.matrix("cov_b")});
    };
    if (hard.error.empty()) {
      CHECK_THAT(solve(), WithinAbs(hard.cost, hard.margin()));
    } else {
      CHECK_ERROR(ot::InvalidInput, hard.error, solve());
    }
  }
}

TEST_CASE("the distance, the geodesic and the map agree at every rank") {
  ot::test::Generator random(3);
  for (int trial = 0; trial < 200; ++trial) {
    const Index d = trial < 196 ? random.integer(1, 12) : 70;
    const Index source_rank = trial % 2 == 0 ? 2 * d : random.integer(0, d);
    const Index target_rank = trial % 4 < 2 ? 2 * d : random.integer(0, d);
    CAPTURE(trial, d, source_rank, target_rank);
    const auto mu = gaussian_of_rank(random, d, source_rank);
    const auto nu = gaussian_of_rank(random, d, target_rank);
    const double cost = squared_w2(mu, nu);
    REQUIRE_THAT(cost, WithinRel(textbook_w2(mu, nu), trial % 4 == 0 ? 1e-11 : 1e-6));
    REQUIRE(squared_w2(mu, mu) == 0);

    const auto third = ot::geodesic(mu, nu, 1.0 / 3);
    REQUIRE_THAT(squared_w2(mu, third), WithinRel(cost / 9, 1e-6));
    REQUIRE_THAT(squared_w2(third, nu), WithinRel(cost * 4 / 9, 1e-6));
    const MatrixXd cross = ot::cross_covariance(mu, nu);
    const double coupled =
        (mu.mean() - nu.mean()).squaredNorm() + (mu.covariance() + nu.covariance() - 2 * cross).trace();
    REQUIRE_THAT(coupled, WithinRel(cost, 1e-9));

    if (source_rank < std::min(target_rank, d)) continue;
    const ot::AffineMap map = ot::monge_map(mu, nu);
    const MatrixXd half = map.matrix.lazyProduct(mu.covariance());
    REQUIRE((half.lazyProduct(map.matrix) - nu.covariance()).norm() <= 1e-8 * nu.covariance().norm());
    REQUIRE((half.transpose() - cross).norm() <= 1e-8 * cross.norm());
    REQUIRE(map(mu.mean().transpose()) == nu.mean().transpose());
  }
}

TEST_CASE("variances of very different sizes each keep their digits") {
  const Eigen::Vector3d zero = Eigen::Vector3d::Zero();
  for (const double unit : {1e-120, 1.0, 1e120}) {
    const ot::Gaussian mu{zero, MatrixXd(unit * Eigen::Vector3d{1e6, 1, 1e-12}.asDiagonal())};
    const ot::Gaussian nu{zero, MatrixXd(unit * Eigen::Vector3d{1e6, 1, 9e-12}.asDiagonal())};
    CHECK_THAT(squared_w2(mu, nu), WithinRel(unit * 4e-12, 1e-9));
    CHECK_THAT(ot::monge_map(mu, nu).matrix(2, 2), WithinRel(3.0, 1e-9));
  }
}

TEST_CASE("ill-conditioned covariances keep ten digits") {
  ot::test::Generator random(7);
  constexpr Index d = 40;
  const MatrixXd axes = MatrixXd::Identity(d, d).array() - 2.0 / d;  // A reflection.
  for (const double decades : {1.0, 2.5, 4.0, 5.0}) {
    // Covariances that share their axes are as far apart as their deviations.
    const VectorXd s = Eigen::pow(10, Eigen::ArrayXd::LinSpaced(d, 0, -decades));
    const VectorXd t = s.array() * (1 + random.uniform(d, 1).array());
    const auto gaussian = [&](const VectorXd& deviations) {
      const MatrixXd factor = axes * deviations.asDiagonal();
      return ot::Gaussian{VectorXd::Zero(d), factor.lazyProduct(factor.transpose())};
    };
    CHECK_THAT(squared_w2(gaussian(s), gaussian(t)), WithinRel((s - t).squaredNorm(), 1e-10));
  }
}

TEST_CASE("Gaussians on crossing lines have a geodesic but no map") {
  const ot::Gaussian mu{Eigen::Vector2d::Zero(), Eigen::Matrix2d{{4, 0}, {0, 0}}};
  const ot::Gaussian nu{Eigen::Vector2d::Zero(), Eigen::Matrix2d{{0, 0}, {0, 9}}};
  CHECK(squared_w2(mu, nu) == 13);
  CHECK_THAT(squared_w2(mu, ot::geodesic(mu, nu, 0.5)), WithinRel(13.0 / 4, 1e-12));
  CHECK_ERROR(ot::Infeasible, "no map", ot::monge_map(mu, nu));
}

TEST_CASE("the entropic closed form satisfies its optimality conditions") {
  ot::test::Generator random(4);
  const auto mu = gaussian_of_rank(random, 4, 8);
  const auto nu = gaussian_of_rank(random, 4, 8);
  for (const double epsilon : {0.01, 3.0, 1e4}) {
    const MatrixXd cross = ot::cross_covariance(mu, nu, epsilon);
    MatrixXd joint(8, 8);
    joint << mu.covariance(), cross, cross.transpose(), nu.covariance();
    // The density must have the factor exp(−‖x − y‖²/ε), whose cross term is all that couples x and y.
    CHECK(joint.inverse().topRightCorner(4, 4).isApprox(-2 / epsilon * MatrixXd::Identity(4, 4), 1e-8));
    const auto result = ot::solve(ot::Problem{mu, nu}, ot::ClosedForm{.epsilon = epsilon});
    const double cost = (mu.mean() - nu.mean()).squaredNorm() + joint.trace() - 2 * cross.trace();
    const double information =
        std::log(mu.covariance().determinant() * nu.covariance().determinant() / joint.determinant());
    CHECK_THAT(result.cost, WithinRel(cost, 1e-11));
    CHECK_THAT(result.objective, WithinRel(cost + epsilon * information / 2, 1e-10));
  }
}

TEST_CASE("fitting recovers weighted moments, far from the origin too") {
  ot::test::Generator random(5);
  const MatrixXd points = random.lattice(700, 5, 9);
  const VectorXd weights = random.weights(700);
  const VectorXd mean = points.transpose().lazyProduct(weights);
  const MatrixXd centred = points.rowwise() - mean.transpose();
  const MatrixXd covariance = centred.transpose().lazyProduct(MatrixXd(weights.asDiagonal() * centred));
  const auto fitted = ot::fit_gaussian(ot::PointCloud{points.array() + 1e9, 7 * weights});
  CHECK(((fitted.mean() - mean).array() - 1e9).abs().maxCoeff() < 1e-6);
  CHECK(fitted.covariance().isApprox(covariance, 1e-12));
  CHECK(ot::fit_gaussian(ot::PointCloud{random.normal(3, 40).cast<float>()}).factor().cols() < 20);
}

TEST_CASE("samples have the moments of their Gaussian") {
  ot::test::Generator random(6);
  const auto gaussian = gaussian_of_rank(random, 4, 2);
  const auto fitted = ot::fit_gaussian(ot::PointCloud{ot::sample(gaussian, 20'000, 1)});
  CHECK(squared_w2(gaussian, fitted) < 1e-3 * gaussian.covariance().trace());
  CHECK(ot::sample(gaussian, 5, 1) != ot::sample(gaussian, 5, 2));
}

TEST_CASE("covariances that rounding made slightly indefinite are accepted") {
  const VectorXd t = VectorXd::LinSpaced(150, 0, 1);
  const MatrixXd kernel = (-10 * ot::test::squared_distances(t, t).array()).exp();
  const MatrixXd factor = ot::Gaussian{t, kernel}.factor();
  CHECK((factor.lazyProduct(factor.transpose()) - kernel).cwiseAbs().maxCoeff() < 1e-11);
  const ot::Gaussian single{t.cast<float>(), kernel.cast<float>()};
  CHECK(ot::solve(ot::Problem{single, ot::Gaussian{t, kernel}}, ot::ClosedForm{}).cost < 1e-3);
}

TEST_CASE("bad Gaussians are refused") {
  const Eigen::Vector2d mean{0, 0};
  const ot::Gaussian plane{mean, Eigen::Matrix2d::Identity()};
  CHECK_ERROR(ot::InvalidInput, "symmetric", ot::Gaussian{mean, Eigen::Matrix2d{{2, 1}, {0, 2}}});
  CHECK_ERROR(ot::InvalidInput, "positive semidefinite", ot::Gaussian{mean, Eigen::Matrix2d{{0, 1}, {1, 0}}});
  CHECK_ERROR(ot::InvalidInput, "positive semidefinite", ot::Gaussian{mean, Eigen::Matrix2d{{1e9, 0}, {0, -1}}});
  CHECK_ERROR(ot::InvalidInput, "NaN", ot::Gaussian{Eigen::Vector2d{0, std::nan("")}, plane.covariance()});
  CHECK_ERROR(ot::InvalidInput, "shape 3 x 3", ot::Gaussian{mean, MatrixXd::Identity(3, 3)});
  CHECK_ERROR(ot::InvalidInput, "dimension", squared_w2(plane, {VectorXd::Zero(3), MatrixXd::Identity(3, 3)}));
  CHECK_ERROR(ot::InvalidInput, "epsilon", ot::solve(ot::Problem{plane, plane}, ot::ClosedForm{.epsilon = -1}));
  CHECK_ERROR(ot::InvalidInput, "between 0 and 1", ot::geodesic(plane, plane, 2));
}
