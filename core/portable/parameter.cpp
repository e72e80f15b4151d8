#include "core/portable/parameter.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>

#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

std::string number_text(long double value) { return concat(std::setprecision(15), value); }

}  // namespace

bool AllowedValues::in_range(double value) const {
  return std::isfinite(value) && (low_excluded ? value > low : value >= low) && value <= high;
}

std::string AllowedValues::describe(const std::vector<std::string>& other_forms) const {
  std::vector<std::string> forms = choices;
  if (number != Number::none) {
    std::string& form = forms.emplace_back(number == Number::integer ? "a whole number" : "a number");
    const bool has_high = std::isfinite(high);
    if (std::isfinite(low))
      form += (low_excluded ? " above " : has_high ? " from " : " of at least ") + number_text(low);
    if (has_high)
      form += (low_excluded         ? " and at most "
               : std::isfinite(low) ? " to "
                                    : " of at most ") +
              number_text(high);
  }
  forms.insert(forms.end(), other_forms.begin(), other_forms.end());
  if (most_items > 0)
    forms.push_back(least_items == most_items ? concat("a list of ", most_items, " such") : "a list of such");
  std::string text;
  for (std::size_t i = 0; i < forms.size(); ++i)
    text += (i == 0 ? "" : i + 1 < forms.size() ? ", " : " or ") + forms[i];
  return text;
}

Parameter& Parameter::words(std::vector<std::string> names) {
  choices = std::move(names);
  return *this;
}

Parameter& Parameter::range(double least, double most) {
  low = least;
  high = most;
  return *this;
}

Parameter& Parameter::above(double bound, double most) {
  low_excluded = true;
  return range(bound, most);
}

Parameter& Parameter::list(int least, int most) {
  least_items = least;
  most_items = most;
  return *this;
}

Parameter& Parameter::stored_by(std::function<Value()> getter, std::function<void(const Value&)> setter) {
  get = std::move(getter);
  set = std::move(setter);
  return *this;
}

std::string Parameter::text(const Value& value) const {
  if (value.empty()) return choices.empty() ? "" : choices[0];
  if (number == Number::none) return choices.at(static_cast<std::size_t>(value[0]));
  std::string items;
  for (const long double item : value) items += (items.empty() ? "" : ", ") + number_text(item);
  return value.size() == 1 ? items : "[" + items + "]";
}

std::optional<std::string> Parameter::complaint(const Value& value) const {
  if (std::ssize(value) > std::max(most_items, 1))
    return concat("is a list of ", value.size(), "; use ", describe());
  for (const long double item : value) {
    const bool allowed = number == Number::none ? item >= 0 && item < static_cast<long double>(choices.size())
                                                : in_range(static_cast<double>(item));
    if (!allowed || (number != Number::real && item != std::trunc(item)))
      return concat(value.size() > 1 ? "has " : "is ", number_text(item), "; use ", describe());
    if (item > largest_stored_)
      return concat("is ", number_text(item), "; use at most ", number_text(largest_stored_));
  }
  return std::nullopt;
}

Parameter seed_parameter(std::uint64_t& seed) {
  return Parameter("seed", seed, "Seed of every random draw, generated data included.").range(0);
}

Parameter scaling_parameter(ScalingMode& scaling) {
  return Parameter("input.scaling", scaling,
                   "How columns are scaled before clustering; auto depends on the method.")
      .words({"auto", "per_axis", "uniform", "none"});
}

Parameter search_parameter(const char* key, NeighborSearch& search) {
  return Parameter(key, search,
                   "approximate finds over 95% of the neighbours, sooner above about 16 dimensions.")
      .words({"exact", "approximate"});
}

Parameter periodic_parameter(std::vector<double>& periodic) {
  return Parameter("input.periodic", periodic,
                   "Length of a periodic box that starts at 0, or one for each column, with null or 0 for an "
                   "open one. "
                   "Unset: a snapshot's BoxSize.")
      .range(0, 1e30)
      .list(1, 4096);
}

std::vector<double> periods_of(const std::vector<double>& periodic, int dimensions) {
  if (periodic.size() > 1 && std::ssize(periodic) != dimensions)
    throw InputError(concat("input.periodic has ", periodic.size(), " lengths, but the points have ",
                            dimensions, " columns; give one length, or one for each"));
  const std::vector<double> periods = periodic.size() == 1 ? std::vector(dimensions, periodic[0]) : periodic;
  const auto wrapped = std::ssize(periods) - std::ranges::count(periods, 0.0);
  if (wrapped > max_periodic_columns)
    throw InputError(
        concat("input.periodic wraps ", wrapped, " columns; at most ", max_periodic_columns, " may"));
  return wrapped == 0 ? std::vector<double>() : periods;
}

}  // namespace miniclust
