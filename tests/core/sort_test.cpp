#include <ot/core/sort_order.hpp>

#include "support/catch.hpp"
#include "support/generators.hpp"

namespace {

/// Keys of every shape that a distribution sort finds hard.
std::vector<Eigen::ArrayXd> sort_inputs(ot::Index n) {
  ot::test::Generator random(static_cast<std::uint64_t>(n));
  const Eigen::ArrayXd normal = random.normal(n, 1);
  const Eigen::ArrayXd ramp = Eigen::ArrayXd::LinSpaced(n, 0, 1);
  Eigen::ArrayXd outlier = normal;
  outlier[n / 5] = 1e30;
  Eigen::ArrayXd infinite = normal;
  infinite[n / 3] = ot::infinity;
  infinite[n / 7] = -ot::infinity;
  return {normal,
          ramp,
          -ramp,
          outlier,
          infinite,
          Eigen::ArrayXd::Constant(n, 3),
          random.lattice(n, 1, 5),
          random.lattice(n, 1, static_cast<int>(n / 17)),
          normal / random.normal(n, 1).array(),
          (15 * normal).exp(),
          1.7e9 + 1e-5 * normal,
          1e-310 * normal,
          1e-41 * normal,
          0 * normal};
}

template <class T>
void check_sorts(ot::Index n) {
  ot::detail::KeySorter<T> sorter;
  for (const Eigen::ArrayXd& input : sort_inputs(n)) {
    std::vector<T> keys(input.begin(), input.end());
    std::vector<ot::Index> expected(keys.size());
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::sort(expected, {}, [&](ot::Index i) { return std::pair(static_cast<T>(input[i]), i); });
    REQUIRE(std::ranges::equal(ot::detail::sorted_order(keys.data(), n), expected));
    sorter.sort(keys.data(), n);
    REQUIRE(std::ranges::equal(keys, expected, {}, {}, [&](ot::Index i) { return static_cast<T>(input[i]); }));
  }
}

}  // namespace

TEST_CASE("both sorts agree with a stable comparison sort") {
  for (const ot::Index n : {1, 2, 7, 16, 17, 18, 31, 33, 48, 63, 65, 80, 255, 256, 257, 272, 273, 512, 529, 9000}) {
    CAPTURE(n);
    check_sorts<double>(n);
    check_sorts<float>(n);
  }
}

TEST_CASE("both sorts work beyond the cache", "[slow]") { check_sorts<double>(410'000); }

TEST_CASE("sorting refuses NaN before it moves a key") {
  for (const ot::Index position : {0, 5, 99, 8999}) {
    const ot::Index count = position == 99 ? 100 : 9000;
    Eigen::VectorXd keys = Eigen::VectorXd::LinSpaced(count, 0, static_cast<double>(1 - count));
    keys[position] = std::nan("");
    CHECK_ERROR(ot::InvalidInput, "[" + std::to_string(position) + "] is NaN",
                ot::detail::KeySorter<double>{}.sort(keys.data(), count));
    CHECK_ERROR(ot::InvalidInput, "NaN", ot::detail::sorted_order(keys.data(), count));
    CHECK(keys[1] == -1);
  }
}
