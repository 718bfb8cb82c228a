// The types of solver settings. They take an int, a size_t or a double without narrowing, and are checked when read.
#pragma once

#include <functional>
#include <ot/core/error.hpp>

namespace ot {

/// A real-valued setting, which may be left unset.
class Number {
 public:
  constexpr Number() = default;
  template <Arithmetic T>
  constexpr Number(T value) : value_(static_cast<double>(value)), set_(true) {}

  [[nodiscard]] constexpr bool is_set() const { return set_; }
  constexpr operator double() const { return value_; }

  /// The value, which must be positive and finite; `fallback` if it is unset.
  [[nodiscard]] double positive(std::string_view name, double fallback = 0) const {
    const double value = set_ ? value_ : fallback;
    detail::require(value > 0 && value < infinity, name, " is ", value, ": it must be positive and finite");
    return value;
  }

  /// The value, which may be zero or infinite but not negative; `fallback` if it is unset.
  [[nodiscard]] double non_negative(std::string_view name, double fallback = 0) const {
    const double value = set_ ? value_ : fallback;
    detail::require(value >= 0, name, " is ", value, ": it must be a number that is not negative");
    return value;
  }

 private:
  double value_ = 0;
  bool set_ = false;
};

/// A whole-number setting, which may be left unset.
class Count {
 public:
  static constexpr Index unlimited = Index{1} << 62;

  constexpr Count() = default;
  template <Arithmetic T>
  constexpr Count(T value) : number_(value) {}

  [[nodiscard]] constexpr bool is_set() const { return number_.is_set(); }

  /// The value, which must be whole and at least `least`; `fallback` if it is unset.
  [[nodiscard]] Index at_least(Index least, std::string_view name, Index fallback = 0) const {
    const double value = is_set() ? static_cast<double>(number_) : static_cast<double>(fallback);
    detail::require(value >= static_cast<double>(least) && value == std::floor(value), name, " is ", value,
                    ": it must be a whole number, at least ", least);
    return static_cast<Index>(std::min(value, static_cast<double>(unlimited)));
  }

 private:
  Number number_;
};

/// The seed of a solver's random choices.
struct Seed {
  constexpr Seed() = default;
  template <std::integral T>
  constexpr Seed(T seed) : value(static_cast<std::uint64_t>(seed)) {}
  Seed(double seed) : Seed(Count{seed}.at_least(0, "seed")) {}

  std::uint64_t value = 0;
};

/// Asks to be cut short: when either runs out the solver returns what it has, and its report says so.
struct Budget {
  Count iterations{};
  Number seconds{};
};

/// A callback that gets every Iteration. It returns nothing, or a bool: true to go on, false to stop.
class Progress {
 public:
  Progress() = default;
  template <std::invocable<const Iteration&> Callback>
  Progress(Callback callback)
      : callback_([callback](const Iteration& record) mutable {
          if constexpr (std::is_void_v<std::invoke_result_t<Callback&, const Iteration&>>) {
            callback(record);
            return true;
          } else {
            return static_cast<bool>(callback(record));
          }
        }) {}

  explicit operator bool() const { return static_cast<bool>(callback_); }
  bool operator()(const Iteration& record) const { return !callback_ || callback_(record); }

 private:
  std::function<bool(const Iteration&)> callback_;
};

}  // namespace ot
