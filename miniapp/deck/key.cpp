#include "miniapp/deck/key.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <sstream>
#include <utility>

namespace miniclust::app {
namespace {

std::string lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

template <class T>
std::optional<T> parse_number(std::string text) {
  std::erase(text, '_');
  if (text.starts_with('+')) text.erase(0, 1);
  T value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(static_cast<double>(value))) return std::nullopt;
  return value;
}

/// Also takes a count such as 1E6.
std::optional<std::int64_t> parse_integer(const std::string& text) {
  if (const auto exact = parse_number<std::int64_t>(text)) return exact;
  const auto real = parse_number<double>(text);
  if (!real || *real != std::trunc(*real) || std::abs(*real) > 9e18) return std::nullopt;
  return static_cast<std::int64_t>(*real);
}

/// Two fields are refused: schedulers disagree on whether 2:30 is minutes or hours.
std::optional<double> parse_duration(const std::string& text) {
  if (std::ranges::count(text, ':') != 2) return parse_number<double>(text);
  std::istringstream fields(text);
  double seconds = 0;
  for (int i = 0; i < 3; ++i) {
    std::string field;
    std::getline(fields, field, ':');
    const auto value = parse_number<double>(field);
    if (!value || *value < 0) return std::nullopt;
    seconds = 60 * seconds + *value;
  }
  return seconds;
}

std::size_t edit_distance(const std::string& a, const std::string& b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j)
      diagonal = std::exchange(
          row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)}));
  }
  return row.back();
}

}  // namespace

Key::Key(std::string key_name, std::string key_default, std::string key_help)
    : name(std::move(key_name)), default_value(std::move(key_default)), help(std::move(key_help)) {}

Key::Key(const Parameter& parameter)
    : AllowedValues(parameter),
      name(parameter.name),
      default_value(parameter.text(parameter.get())),
      help(parameter.help) {}

Key& Key::words(std::vector<std::string> new_choices) {
  choices = std::move(new_choices);
  return *this;
}

Key& Key::boolean() { return words({"false", "true"}); }

Key& Key::integer(double least, double most) {
  real(least, most).number = Number::integer;
  return *this;
}

Key& Key::real(double least, double most) {
  number = Number::real;
  low = least;
  high = most;
  return *this;
}

Key& Key::above(double bound, double most) {
  low_excluded = true;
  return real(bound, most);
}

Key& Key::duration() {
  is_duration = true;
  low = 0;
  return *this;
}

Key& Key::text() {
  text_form = Text::plain;
  return *this;
}

Key& Key::input_path() {
  text_form = Text::input_path;
  return *this;
}

Key& Key::list(int least, int most) {
  least_items = least;
  most_items = most;
  return *this;
}

std::optional<std::string> Key::standardize(const std::string& value) const {
  const std::string word = lower_case(value);
  for (const std::string& choice : choices)
    if (lower_case(choice) == word) return choice;
  const bool is_boolean = std::ranges::count(choices, "true") > 0;
  if (is_boolean && (word == "yes" || word == "on")) return "true";
  if (is_boolean && (word == "no" || word == "off")) return "false";

  if (number == Number::integer) {
    const auto whole = parse_integer(value);
    if (whole && in_range(static_cast<double>(*whole))) return std::to_string(*whole);
  } else if (number == Number::real || is_duration) {
    const auto parsed = is_duration ? parse_duration(value) : parse_number<double>(value);
    if (parsed && in_range(*parsed)) return fmt::format("{}", *parsed);
  }
  if (text_form == Text::none || value.empty() || value.find('\0') != std::string::npos) return std::nullopt;
  // A shell leaves the tilde of input.file=~/a.h5 alone.
  const char* home = std::getenv("HOME");
  return value.starts_with("~/") && home != nullptr ? home + value.substr(1) : value;
}

std::string Key::accepts() const {
  std::vector<std::string> forms;
  if (is_duration) forms = {"seconds", "hours:minutes:seconds"};
  if (text_form != Text::none) forms.emplace_back("a name");
  if (text_form == Text::input_path && most_items > 0) forms.emplace_back("a glob");
  return describe(forms);
}

std::string closest_spelling(const std::string& word, const std::vector<std::string>& candidates) {
  const std::string typed = lower_case(word.substr(0, 200));
  // A right name in the wrong section is a likelier slip than any misspelling.
  const auto leaf = [](const std::string& name) { return name.substr(name.rfind('.') + 1); };
  return std::ranges::min(candidates, {}, [&](const std::string& candidate) {
    const std::size_t whole = edit_distance(typed, candidate);
    return std::pair(std::min(whole, 2 * edit_distance(leaf(typed), leaf(candidate)) + 2), whole);
  });
}

}  // namespace miniclust::app
