#pragma once

// YAML text to and from flat entries with dotted names.

#include <cstddef>
#include <string>
#include <vector>

namespace miniclust::app {

inline constexpr std::size_t max_deck_bytes = std::size_t{256} * 1024;
inline constexpr std::size_t max_deck_nesting = 8;

/// One key as it was typed. It has no values if it was null or an empty map.
struct Entry {
  std::string name;
  std::vector<std::string> values;
  bool is_list = false;
  std::string origin;  ///< As in "run.yaml:14".
  std::string folder;  ///< What an input path is relative to.
};

/// Reads a whole deck. `source` names it in messages, followed by the line.
std::vector<Entry> parse_entries(const std::string& yaml, const std::string& source);

/// Reads the value of the key `name`, which gives several entries if it is a map.
std::vector<Entry> parse_value(const std::string& name, const std::string& yaml, const std::string& origin);

/// The entry's value as YAML, on one line.
std::string value_as_yaml(const Entry& entry);

/// Of UTF-8 text.
bool has_control_character(const std::string& text);

/// Whether `name` is `section` or a key inside it.
bool is_within(const std::string& name, const std::string& section);

}  // namespace miniclust::app
