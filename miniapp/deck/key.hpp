#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "core/portable/parameter.hpp"

namespace miniclust::app {

/// A deck key: its default, its checks and its help. The keys of a method's parameters come from their
/// definitions in core. Any other key accepts each form that is added to it:
///
///     Key("memory_limit", "auto", "Bytes that one rank may use.").words({"auto"}).above(0)
struct Key : AllowedValues {
  enum class Text : std::uint8_t { none, plain, input_path };

  /// `key_default` is YAML. If it is empty, the key is unset unless given.
  Key(std::string key_name, std::string key_default, std::string key_help);
  /// The parameter's present value is the default.
  explicit Key(const Parameter& parameter);

  /// Fixed words, in any letter case.
  Key& words(std::vector<std::string> choices);
  Key& boolean();
  Key& integer(double least = -unbounded, double most = unbounded);
  Key& real(double least = -unbounded, double most = unbounded);
  /// A real number greater than `bound`.
  Key& above(double bound, double most = unbounded);
  /// Seconds, or hours:minutes:seconds.
  Key& duration();
  Key& text();
  /// A file to read. In a deck it is relative to the deck; with list(), it may be a glob.
  Key& input_path();
  /// Also a list of `least` to `most` such values.
  Key& list(int least = 1, int most = std::numeric_limits<int>::max());

  /// The standard spelling of one value, or nothing if the key does not accept it.
  [[nodiscard]] std::optional<std::string> standardize(const std::string& value) const;
  /// What the key accepts, as in "auto or a whole number from 1 to 20".
  [[nodiscard]] std::string accepts() const;

  std::string name;
  std::string default_value;
  std::string help;
  Text text_form = Text::none;
  bool is_duration = false;
};

/// The candidate that takes the fewest edits to reach from `word`.
std::string closest_spelling(const std::string& word, const std::vector<std::string>& candidates);

}  // namespace miniclust::app
