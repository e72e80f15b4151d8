#include "python/module/parameters.hpp"

#include <nanobind/stl/string.h>

#include <algorithm>

#include "core/portable/errors.hpp"

namespace miniclust::python {
namespace {

namespace nb = nanobind;

[[noreturn]] void refuse(const Parameter& parameter, nb::handle given) {
  throw InputError(concat(parameter.name, " is ", nb::repr(given).c_str(), "; use ", parameter.describe()));
}

long double number_of(const Parameter& parameter, nb::handle item) {
  if (std::uint64_t whole = 0; nb::isinstance<nb::int_>(item) && nb::try_cast(item, whole))
    return static_cast<long double>(whole);
  double real = 0;
  if (!nb::try_cast(item, real)) refuse(parameter, item);
  return real;
}

Parameter::Value value_of(const Parameter& parameter, nb::handle given) {
  const bool takes_numbers = parameter.number != Parameter::Number::none;
  if (nb::isinstance<nb::str>(given) || nb::isinstance<nb::bool_>(given)) {
    const auto word =
        std::ranges::find(parameter.choices, nb::cast<std::string>(nb::str(given).attr("lower")()));
    if (word == parameter.choices.end()) refuse(parameter, given);
    if (takes_numbers) return {};
    return Parameter::Value(1, static_cast<long double>(word - parameter.choices.begin()));
  }
  if (!takes_numbers) refuse(parameter, given);
  if (!nb::isinstance<nb::list>(given)) return Parameter::Value(1, number_of(parameter, given));
  Parameter::Value items;
  for (const nb::handle item : given) items.push_back(item.is_none() ? 0 : number_of(parameter, item));
  if (parameter.most_items == 0 || std::ssize(items) < parameter.least_items) refuse(parameter, given);
  return items;
}

}  // namespace

nb::list describe(const std::vector<Parameter>& parameters) {
  nb::list all;
  for (const Parameter& parameter : parameters) {
    nb::dict one;
    one["key"] = parameter.name;
    one["default"] = parameter.text(parameter.get());
    one["takes"] = parameter.describe();
    one["help"] = parameter.help;
    all.append(one);
  }
  return all;
}

void assign(const std::vector<Parameter>& parameters, const nb::dict& values) {
  for (const auto [key, given] : values) {
    const auto name = nb::cast<std::string>(key);
    const auto parameter = std::ranges::find(parameters, name, &Parameter::name);
    if (parameter == parameters.end()) throw InputError("there is no parameter " + name);
    const Parameter::Value value = value_of(*parameter, given);
    if (const auto wrong = parameter->complaint(value)) throw InputError(name + " " + *wrong);
    parameter->set(value);
  }
}

}  // namespace miniclust::python
