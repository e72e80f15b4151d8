#include "miniapp/deck/deck.hpp"

#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <set>
#include <utility>

#include "core/portable/errors.hpp"

namespace miniclust::app {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const Entry& entry, const std::string& complaint) {
  throw InputError(fmt::format("{}: {} {}", entry.origin, entry.name, complaint));
}

/// The matches in natural order, so that part 10 follows part 9.
std::vector<std::string> expand_glob(const std::string& folder, const std::string& pattern) {
  std::string escaped;
  for (const char letter : folder) {
    if (std::strchr("*?[\\", letter) != nullptr) escaped += '\\';
    escaped += letter;
  }
  glob_t found{};
  glob((fs::path(escaped) / pattern).c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::ranges::sort(paths, [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return paths;
}

void resolve_paths(const Key& key, Entry& entry) {
  const std::string folder = (fs::current_path() / entry.folder).string();
  std::vector<std::string> paths;
  for (const std::string& value : entry.values) {
    const fs::path path = fs::path(folder) / value;
    std::error_code ignored;
    if (std::ranges::count(key.choices, value) > 0) {
      paths.push_back(value);
    } else if (key.most_items == 0 || value.find_first_of("*?[") == std::string::npos ||
               fs::exists(path, ignored)) {
      paths.push_back(path);
    } else {
      const std::vector<std::string> matches = expand_glob(folder, value);
      if (matches.empty()) refuse(entry, fmt::format("is {}, which matches no file", path.string()));
      paths.insert(paths.end(), matches.begin(), matches.end());
    }
  }
  entry.values = paths;
  entry.is_list = paths.size() > 1;
}

void standardize(const Key& key, Entry& entry) {
  const auto count = static_cast<int>(entry.values.size());
  if (entry.is_list && (key.most_items == 0 || count < key.least_items || count > key.most_items))
    refuse(entry, fmt::format("is a list of {}; use {}", count, key.accepts()));
  for (std::string& value : entry.values) {
    const auto standard = key.standardize(value);
    if (!standard)
      refuse(entry, fmt::format("{} '{:.60}'; use {}", entry.is_list ? "has" : "is", value, key.accepts()));
    value = *standard;
  }
  if (key.text_form == Key::Text::input_path) resolve_paths(key, entry);
}

std::vector<std::string> sections_of(const std::string& name) {
  std::vector<std::string> sections;
  for (auto dot = name.find('.'); dot != std::string::npos; dot = name.find('.', dot + 1))
    sections.push_back(name.substr(0, dot));
  return sections;
}

std::string leaf_of(const std::string& name) { return name.substr(name.rfind('.') + 1); }

}  // namespace

Deck::Deck(std::vector<Key> keys, const std::vector<Entry>& entries) : keys_(std::move(keys)) {
  for (const Key& key : keys_) {
    if (key.default_value.empty()) continue;
    Entry entry = parse_value(key.name, key.default_value, "by default").front();
    standardize(key, entry);
    defaults_[key.name] = entry;
  }
  for (const Entry& entry : entries) add(entry);
}

void Deck::add(Entry entry) {
  const bool is_null = entry.values.empty() && !entry.is_list;
  const auto key = std::ranges::find(keys_, entry.name, &Key::name);
  if (key == keys_.end()) {
    std::vector<std::string> names;
    for (const Key& other : keys_) {
      names.push_back(other.name);
      if (is_within(entry.name, other.name) && !given_.contains(other.name) &&
          std::ranges::none_of(keys_, [&](const Key& k) { return k.name.starts_with(other.name + "."); }))
        refuse(entry, fmt::format("is not a key; {} takes {}", other.name, other.accepts()));
      if (!is_within(other.name, entry.name)) continue;
      if (is_null) return;
      refuse(entry, fmt::format("is a section; give keys inside it, such as {}", other.name));
    }
    refuse(entry, "is not a key; the nearest is " + closest_spelling(entry.name, names));
  }
  if (is_null) return;
  for (const auto& [name, earlier] : given_)
    if (is_within(name, entry.name) || is_within(entry.name, name))
      refuse(entry, fmt::format("is given twice, first as {} at {}", name, earlier.origin));
  standardize(*key, entry);
  given_[entry.name] = entry;
}

const Key& Deck::definition(const std::string& key) const {
  const auto found = std::ranges::find(keys_, key, &Key::name);
  if (found == keys_.end()) throw std::logic_error("the deck key " + key + " is not defined");
  return *found;
}

const Entry* Deck::find(const std::string& key) const {
  if (const auto found = given_.find(definition(key).name); found != given_.end()) return &found->second;
  const auto found = defaults_.find(key);
  return found == defaults_.end() || given(key) ? nullptr : &found->second;
}

bool Deck::has(const std::string& key) const { return find(key) != nullptr; }

bool Deck::given(const std::string& key) const {
  return std::ranges::any_of(given_, [&](const auto& item) { return is_within(item.first, key); });
}

bool Deck::is(const std::string& key, const std::string& word) const { return has(key) && text(key) == word; }

const std::string& Deck::text(const std::string& key) const {
  const Entry* entry = find(key);
  if (entry == nullptr || entry->values.empty()) fail(key, "is needed; give " + definition(key).accepts());
  return entry->values.front();
}

double Deck::real(const std::string& key) const { return std::strtod(text(key).c_str(), nullptr); }

std::int64_t Deck::checked_integer(const std::string& key, const std::string& value,
                                   std::size_t bytes) const {
  const std::int64_t number = std::stoll(value);
  if (bytes < sizeof number && !std::in_range<std::int32_t>(number))
    fail(key, fmt::format("is {}; use at most {}", number, INT32_MAX));
  return number;
}

int Deck::word_position(const std::string& key) const {
  const std::vector<std::string>& words = definition(key).choices;
  return static_cast<int>(std::ranges::find(words, text(key)) - words.begin());
}

std::optional<double> Deck::optional_real(const std::string& key) const {
  if (!has(key) || std::ranges::count(definition(key).choices, text(key)) > 0) return std::nullopt;
  return real(key);
}

std::vector<std::string> Deck::texts(const std::string& key) const {
  const Entry* entry = find(key);
  return entry == nullptr ? std::vector<std::string>() : entry->values;
}

std::vector<double> Deck::reals(const std::string& key) const {
  std::vector<double> numbers;
  for (const std::string& value : texts(key)) numbers.push_back(std::strtod(value.c_str(), nullptr));
  return numbers;
}

std::vector<int> Deck::integers(const std::string& key) const {
  std::vector<int> numbers;
  for (const std::string& value : texts(key))
    numbers.push_back(static_cast<int>(checked_integer(key, value, sizeof(int))));
  return numbers;
}

void Deck::store(const Parameter& parameter) const {
  const std::string& key = definition(parameter.name).name;
  if (!given_.contains(key)) return;
  Parameter::Value value;
  if (parameter.number == Key::Number::none) {
    value.push_back(word_position(key));
  } else if (!is(key, "auto")) {
    for (const std::string& item : texts(key))
      value.push_back(parameter.number == Key::Number::integer ? static_cast<long double>(std::stoll(item))
                                                               : std::strtod(item.c_str(), nullptr));
  }
  if (const auto complaint = parameter.complaint(value)) fail(key, *complaint);
  parameter.set(value);
}

void Deck::fail(const std::string& key, const std::string& complaint) const {
  const auto found =
      std::ranges::find_if(given_, [&](const auto& item) { return is_within(item.first, key); });
  throw InputError(concat(found == given_.end() ? "" : found->second.origin + ": ", key, " ", complaint));
}

void Deck::set(const std::string& key, const std::string& yaml) {
  std::erase_if(given_,
                [&](const auto& item) { return is_within(item.first, key) || is_within(key, item.first); });
  for (const Entry& entry : parse_value(key, yaml, "as chosen")) add(entry);
}

void Deck::set(const std::string& key, double value) { set(key, fmt::format("{}", value)); }

std::vector<std::string> Deck::input_paths() const {
  std::vector<std::string> paths;
  for (const auto& [name, entry] : given_)
    if (definition(name).text_form == Key::Text::input_path)
      paths.insert(paths.end(), entry.values.begin(), entry.values.end());
  return paths;
}

std::vector<Entry> Deck::entries() const {
  std::vector<Entry> resolved;
  for (const Key& key : keys_) {
    const Entry* entry = find(key.name);
    if (entry == nullptr) continue;
    // The defaults of a subsection that is not in use, such as input.generate, would switch it on.
    const std::vector<std::string> sections = sections_of(key.name);
    if (sections.size() < 2 || given(sections.back())) resolved.push_back(*entry);
  }
  return resolved;
}

std::string Deck::yaml() const { return as_nested_yaml(entries()); }

std::string as_nested_yaml(
    const std::vector<Entry>& entries,
    const std::function<std::string(const Entry&, const std::string&, const std::string&)>& decorate) {
  std::string text;
  std::set<std::string> written;
  const std::function<void(const std::string&, std::size_t)> write = [&](const std::string& section,
                                                                         std::size_t depth) {
    const std::string indent(2 * depth, ' ');
    const auto add_line = [&](const Entry& entry, const std::string& line) {
      text += (decorate ? decorate(entry, indent, line) : indent + line) + "\n";
    };
    for (const Entry& entry : entries) {
      if (depth > 0 && !entry.name.starts_with(section + ".")) continue;
      const std::vector<std::string> sections = sections_of(entry.name);
      if (sections.size() == depth) {
        add_line(entry, leaf_of(entry.name) + ": " + value_as_yaml(entry));
      } else if (written.insert(sections[depth]).second) {
        add_line({sections[depth], {}, false, "", ""}, leaf_of(sections[depth]) + ":");
        write(sections[depth], depth + 1);
      }
    }
  };
  write("", 0);
  return text;
}

}  // namespace miniclust::app
