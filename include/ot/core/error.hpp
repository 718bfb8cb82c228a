// The exceptions of the library, and the checks that raise them.
#pragma once

#include <array>
#include <charconv>
#include <ot/core/report.hpp>
#include <ot/core/scalar.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

namespace ot {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument breaks a rule. The message names the argument, the index, the value and the rule.
class InvalidInput : public Error {
 public:
  using Error::Error;
};

/// The forbidden pairs leave no plan with the required marginals.
class Infeasible : public Error {
 public:
  using Error::Error;
};

/// The solver missed its tolerance although the caller did not ask to cut it short.
class NotConverged : public Error {
 public:
  NotConverged(const std::string& message, const Report& final_report) : Error(message), report(final_report) {}

  Report report;
};

namespace detail {

inline void append_text(std::string& text, std::string_view part) { text += part; }

template <Arithmetic T>
void append_text(std::string& text, T value) {
  if constexpr (std::floating_point<T>) {
    if (std::isnan(value)) return append_text(text, "NaN");
  }
  std::array<char, 48> digits{};
  text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
}

/// Joins strings and numbers; numbers get the shortest digits that identify them.
template <class... Parts>
std::string message(Parts... parts) {
  std::string text;
  (append_text(text, parts), ...);
  return text;
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void reject(Parts... parts) {
  throw InvalidInput(message(parts...));
}

/// Throws InvalidInput with the joined parts unless the condition holds.
template <class... Parts>
void require(bool condition, Parts... parts) {
  if (!condition) [[unlikely]] {
    reject(parts...);
  }
}

/// Refuses an array beyond the memory budget before it is allocated.
inline void require_fits(std::string_view what, Index rows, Index cols, std::size_t entry_bytes,
                         std::string_view alternative) {
  const double bytes = static_cast<double>(rows) * static_cast<double>(cols) * static_cast<double>(entry_bytes);
  constexpr double mebibyte = 1024 * 1024;
  require(bytes <= memory_budget, what, ": a ", rows, " x ", cols, " array needs ", std::ceil(bytes / mebibyte),
          " MiB of memory, and the limit is ", memory_budget / mebibyte, " MiB; ", alternative);
}

/// Zero times a finite number is zero. A map whose strides are known only at run time is read in the order of its
/// memory.
template <DenseExpression X>
bool all_finite(const X& values) {
  if constexpr ((X::Flags & Eigen::DirectAccessBit) != 0 && X::InnerStrideAtCompileTime == Eigen::Dynamic) {
    const bool by_column = values.rowStride() == 1 && values.colStride() == values.rows();
    const bool by_row = values.colStride() == 1 && values.rowStride() == values.cols();
    if (by_column || by_row) return all_finite(Vector<typename X::Scalar>::Map(values.data(), values.size()));
  }
  return (values.array() * 0).sum() == 0;
}

/// Rejects the first NaN or infinite entry of a matrix.
template <DenseExpression X>
void require_finite(std::string_view name, const X& values) {
  if (all_finite(values)) return;
  for (Index i = 0; i < values.rows(); ++i) {
    for (Index j = 0; j < values.cols(); ++j) {
      require(std::isfinite(values(i, j)), name, "(", i, ", ", j, ") is ", values(i, j), ": entries must be finite");
    }
  }
}

}  // namespace detail
}  // namespace ot
