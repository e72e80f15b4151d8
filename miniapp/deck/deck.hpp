#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "miniapp/deck/entries.hpp"
#include "miniapp/deck/key.hpp"

namespace miniclust::app {

/// The checked settings of one run. Keys have dotted names, such as "sparse_grid.level". Asking for
/// a key that was not defined is a programming error.
class Deck {
 public:
  /// Throws InputError for the first entry that `keys` does not allow.
  Deck(std::vector<Key> keys, const std::vector<Entry>& entries);

  /// Whether the key has a value, given or by default.
  [[nodiscard]] bool has(const std::string& key) const;
  /// Whether the user gave the key, or any key inside a section of that name.
  [[nodiscard]] bool given(const std::string& key) const;
  [[nodiscard]] bool is(const std::string& key, const std::string& word) const;

  /// These throw InputError if the key has no value.
  [[nodiscard]] const std::string& text(const std::string& key) const;
  [[nodiscard]] bool flag(const std::string& key) const { return is(key, "true"); }
  [[nodiscard]] double real(const std::string& key) const;
  template <class T = int>
  [[nodiscard]] T integer(const std::string& key) const {
    return static_cast<T>(checked_integer(key, text(key), sizeof(T)));
  }
  /// The enumerator at the word's position among the key's words.
  template <class Enum>
  [[nodiscard]] Enum choice(const std::string& key) const {
    return static_cast<Enum>(word_position(key));
  }

  /// Empty if the key is unset or one of its words, such as `auto`.
  [[nodiscard]] std::optional<double> optional_real(const std::string& key) const;
  template <class T = int>
  [[nodiscard]] std::optional<T> optional_integer(const std::string& key) const {
    return optional_real(key) ? std::optional(integer<T>(key)) : std::nullopt;
  }

  /// A list; one item for a single value, and none if the key is unset.
  [[nodiscard]] std::vector<std::string> texts(const std::string& key) const;
  [[nodiscard]] std::vector<double> reals(const std::string& key) const;
  [[nodiscard]] std::vector<int> integers(const std::string& key) const;

  /// A parameter struct of core, with the values that the user gave.
  template <class Params>
  [[nodiscard]] Params read() const {
    Params params;
    for (const Parameter& parameter : parameters(params)) store(parameter);
    return params;
  }

  /// Throws InputError with "<where the key was given>: <key> <complaint>".
  [[noreturn]] void fail(const std::string& key, const std::string& complaint) const;

  /// Replaces a key or a section, as an override does. "null" brings back the default.
  void set(const std::string& key, const std::string& yaml);
  void set(const std::string& key, double value);

  /// Every file that the deck names as an input.
  [[nodiscard]] std::vector<std::string> input_paths() const;
  /// The resolved values, defaults included, in the order of the keys.
  [[nodiscard]] std::vector<Entry> entries() const;
  /// The resolved deck. Reading it back gives the same run, from any folder.
  [[nodiscard]] std::string yaml() const;

 private:
  void add(Entry entry);
  void store(const Parameter& parameter) const;
  [[nodiscard]] const Key& definition(const std::string& key) const;
  [[nodiscard]] const Entry* find(const std::string& key) const;
  [[nodiscard]] std::int64_t checked_integer(const std::string& key, const std::string& value,
                                             std::size_t bytes) const;
  [[nodiscard]] int word_position(const std::string& key) const;

  std::vector<Key> keys_;
  std::map<std::string, Entry> given_;
  std::map<std::string, Entry> defaults_;
};

/// The entries as nested YAML. `decorate` may rewrite the line of each key and section; it gets the
/// entry, the indentation and the line without either end.
std::string as_nested_yaml(
    const std::vector<Entry>& entries,
    const std::function<std::string(const Entry&, const std::string&, const std::string&)>& decorate = {});

}  // namespace miniclust::app
