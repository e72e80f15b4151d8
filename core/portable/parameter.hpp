#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/portable/types.hpp"

namespace miniclust {

/// The words and numbers that a parameter or a deck key takes.
struct AllowedValues {
  static constexpr double unbounded = std::numeric_limits<double>::infinity();
  enum class Number : std::uint8_t { none, integer, real };

  [[nodiscard]] bool in_range(double value) const;
  /// As in "auto or a whole number from 1 to 20".
  [[nodiscard]] std::string describe(const std::vector<std::string>& other_forms = {}) const;

  std::vector<std::string> choices;
  Number number = Number::none;
  double low = -unbounded;
  double high = unbounded;
  bool low_excluded = false;
  int least_items = 0;
  int most_items = 0;  ///< Zero if no list is taken.
};

/// The one definition of a parameter, from which come its deck key, its check and its help. It refers to a
/// field of a parameter struct, whose initial value is the default:
///
///     Parameter("pic.neighbors", params.neighbors, "Neighbours of knn.").or_auto().range(1, 128)
struct Parameter : AllowedValues {
  /// A field's numbers, or its word's position among `choices`. Empty for `auto` or unset. The type holds
  /// any 64-bit integer.
  using Value = std::vector<long double>;

  /// `field` is a number, a bool, an enumeration, or an optional or a vector of numbers.
  template <class Field>
  Parameter(std::string key, Field& field, std::string meaning)
      : name(std::move(key)), help(std::move(meaning)) {
    if constexpr (requires { typename Field::value_type; })
      bind<typename Field::value_type>(field);
    else
      bind<Field>(field);
  }

  /// The enumerators' names, in their order.
  Parameter& words(std::vector<std::string> names);
  /// An empty value is spelled `auto`.
  Parameter& or_auto() { return words({"auto"}); }
  Parameter& range(double least, double most = unbounded);
  Parameter& above(double bound, double most = unbounded);
  Parameter& list(int least, int most);
  /// For a parameter that is not stored as it is given.
  Parameter& stored_by(std::function<Value()> getter, std::function<void(const Value&)> setter);

  /// `value` as a deck spells it; empty if it is unset.
  [[nodiscard]] std::string text(const Value& value) const;
  /// What is wrong with `value`, as in "is 0; use a whole number of at least 1".
  [[nodiscard]] std::optional<std::string> complaint(const Value& value) const;

  std::string name;
  std::string help;
  std::function<Value()> get;
  std::function<void(const Value&)> set;  ///< Takes a value that draws no complaint.

 private:
  template <class T, class Field>
  void bind(Field& field) {
    if constexpr (std::is_same_v<T, bool>) {
      choices = {"false", "true"};
    } else if constexpr (std::is_arithmetic_v<T>) {
      number = std::is_integral_v<T> ? Number::integer : Number::real;
      largest_stored_ = std::numeric_limits<T>::max();
    }
    if constexpr (std::is_same_v<Field, std::vector<T>>) {
      get = [&field] { return Value(field.begin(), field.end()); };
      set = [&field](const Value& value) { field.assign(value.begin(), value.end()); };
    } else {
      get = [&field] {
        const std::optional<T> held = field;
        return held ? Value{static_cast<long double>(*held)} : Value{};
      };
      set = [&field](const Value& value) { field = value.empty() ? Field() : static_cast<T>(value[0]); };
    }
  }

  long double largest_stored_ = unbounded;
};

/// The parameters that several methods have.
Parameter seed_parameter(std::uint64_t& seed);
Parameter scaling_parameter(ScalingMode& scaling);
Parameter search_parameter(const char* key, NeighborSearch& search);
Parameter periodic_parameter(std::vector<double>& periodic);

/// A period for each column, 0 for an open one, or nothing if all are open. `periodic` may give one for all.
/// Throws InputError if it does not suit so many `dimensions`.
std::vector<double> periods_of(const std::vector<double>& periodic, int dimensions);

/// Throws InputError, naming the deck key, for the first field of `params` that is out of range.
template <class Params>
void check_ranges(Params params) {
  for (const Parameter& parameter : parameters(params))
    if (const auto wrong = parameter.complaint(parameter.get()))
      throw InputError(parameter.name + " " + *wrong);
}

}  // namespace miniclust
