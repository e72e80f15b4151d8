#include "miniapp/commands/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "core/portable/errors.hpp"
#include "miniapp/deck/common_keys.hpp"

namespace miniclust::app {
namespace {

Key method_key() {
  std::vector<std::string> names;
  for (const Method& method : all_methods()) names.push_back(method.name);
  return Key("method", names.front(),
             "The clustering method. Unset: the one whose keys are given, sparse_grid for tune, and else "
             "density.")
      .words(names);
}

bool takes_text(const std::string& name) {
  const auto has_it = [&](const std::vector<Key>& keys) {
    return std::ranges::any_of(
        keys, [&](const Key& key) { return key.name == name && key.text_form != Key::Text::none; });
  };
  return has_it(common_keys()) || std::ranges::any_of(all_methods(), has_it, &Method::keys);
}

bool has_key(const std::vector<Key>& keys, const std::string& name) {
  return std::ranges::any_of(keys, [&](const Key& key) { return is_within(key.name, name); });
}

void refuse_other_methods_keys(const std::vector<Entry>& entries, const Method& method) {
  const std::vector<Key> own = keys_for(&method);
  for (const Entry& entry : entries)
    for (const Method& other : all_methods())
      if (!has_key(own, entry.name) && has_key(other.keys, entry.name) &&
          (entry.is_list || !entry.values.empty()))
        throw InputError(fmt::format("{}: {} belongs to method {}, but the method is {}", entry.origin,
                                     entry.name, other.name, method.name));
}

/// The first method that has the most of the given keys and sections, and can `tune` if that is asked.
const Method& implied_method(const std::vector<Entry>& entries, bool tune) {
  return *std::ranges::max_element(all_methods(), {}, [&](const Method& method) {
    const auto in_section = [&](const Entry& entry) { return is_within(entry.name, method.name); };
    const auto is_own = [&](const Entry& entry) {
      return !entry.values.empty() && has_key(method.keys, entry.name);
    };
    return std::tuple(std::ranges::count_if(entries, in_section), std::ranges::count_if(entries, is_own),
                      tune && method.tune != nullptr);
  });
}

std::string markdown_table(const std::vector<Key>& keys) {
  std::string text = "| Key | Default | Takes | Meaning |\n|---|---|---|---|\n";
  for (const Key& key : keys)
    text += fmt::format("| `{}` | {} | {} | {} |\n", key.name,
                        key.default_value.empty() ? "unset" : "`" + key.default_value + "`", key.accepts(),
                        key.help);
  return text;
}

}  // namespace

std::vector<Key> keys_for(const Method* method) {
  std::vector<Key> keys = common_keys();
  keys.insert(keys.begin(), method_key());
  if (method != nullptr) keys.insert(keys.end(), method->keys.begin(), method->keys.end());
  return keys;
}

const Method& find_method(const std::string& name) {
  const auto found =
      std::ranges::find(all_methods(), method_key().standardize(name).value_or(""), &Method::name);
  if (found == all_methods().end())
    throw InputError(fmt::format("there is no method {}; use {}", name, method_key().accepts()));
  return *found;
}

std::vector<Entry> read_deck_file(const Communicator& comm, const std::string& path) {
  std::vector<char> bytes;
  comm.share_input_errors([&] {
    if (comm.rank() != 0) return;
    std::ifstream file(path, std::ios::binary);
    bytes.resize(max_deck_bytes + 1);
    file.read(bytes.data(), std::ssize(bytes));
    if (!file.is_open() || file.bad())
      throw InputError(fmt::format("cannot read the deck {}: {}", path, std::strerror(errno)));
    bytes.resize(file.gcount());
  });
  bytes = comm.all_gather(bytes);
  const std::string text(bytes.begin(), bytes.end());
  const std::filesystem::path name = path;
  if (text.starts_with("\x89HDF"))
    throw InputError(fmt::format("{0} is an HDF5 file, not a deck; pass it as input.file={0}", path));
  for (const char* table : {".csv", ".tsv", ".arff", ".npy"})
    if (name.extension() == table)
      throw InputError(fmt::format(
          "{0} is a table, not a deck; run 'miniclust-import {0} OUT.h5', then pass input.file=OUT.h5",
          path));
  std::vector<Entry> entries = parse_entries(text, path);
  for (Entry& entry : entries) entry.folder = name.parent_path();
  return entries;
}

void apply_override(std::vector<Entry>& entries, const std::string& text) {
  const auto equals = text.find('=');
  if (equals == std::string::npos || equals == 0)
    throw InputError(
        fmt::format("command line: '{}' is not key=value; only the first argument may be a file. Quote a "
                    "glob or a value with spaces",
                    text));
  const std::string name = text.substr(0, equals);
  const std::string value = text.substr(equals + 1);
  if (value.empty())
    throw InputError(fmt::format("command line: {0} has no value; {0}=null unsets it", name));
  // A name stands as typed: YAML would take *.h5 for an alias and cut "run #2.h5" short.
  const bool literal =
      takes_text(name) && value.find_first_of("[{\"'") != 0 && value != "null" && value != "~";
  std::vector<Entry> added = parse_value(name, literal ? "" : value, "command line");
  if (literal) added.front().values = {value};
  std::erase_if(entries, [&](const Entry& entry) {
    if (is_within(entry.name, name) || is_within(name, entry.name)) return true;
    // An override may put a file in place of the deck's generator, or the reverse.
    if (entry.origin == "command line" || added.front().values.empty()) return false;
    if (name == "input.file") return is_within(entry.name, "input.generate");
    return is_within(name, "input.generate") && (entry.name == "input.file" || entry.name == "input.dataset");
  });
  entries.insert(entries.end(), added.begin(), added.end());
}

Deck make_deck(std::vector<Entry> entries, const std::vector<std::string>& overrides, bool tune) {
  for (const std::string& text : overrides) apply_override(entries, text);
  std::erase_if(entries, [](const Entry& entry) {
    return entry.name == "method" && entry.values.empty() && !entry.is_list;
  });
  if (std::ranges::count(entries, "method", &Entry::name) == 0)
    entries.push_back({"method", {implied_method(entries, tune).name}, false, "the default", ""});
  std::vector<Entry> choice;
  std::ranges::copy_if(entries, std::back_inserter(choice),
                       [](const Entry& entry) { return entry.name == "method"; });
  const Method& method = find_method(Deck({method_key()}, choice).text("method"));
  refuse_other_methods_keys(entries, method);
  return {keys_for(&method), entries};
}

std::string commented_deck(const Method& method) {
  const std::vector<Key> keys = keys_for(&method);
  std::vector<Entry> entries;
  for (const Key& key : keys) entries.push_back({key.name, {}, false, "", ""});
  const auto decorate = [&](const Entry& entry, const std::string& indent, const std::string& line) {
    const auto key = std::ranges::find(keys, entry.name, &Key::name);
    // Subsections stay comments, because giving one of their keys may switch a feature on.
    const auto depth = std::ranges::count(entry.name, '.');
    if (line.ends_with(':')) return indent + (depth > 0 ? "# " : "") + line;
    const std::string value = key->name == "method" ? method.name : key->default_value;
    return fmt::format("{0}# {1}\n{0}{2}{3}{4}  # {5}", indent, key->help,
                       value.empty() || depth > 1 ? "# " : "", line, value.empty() ? "..." : value,
                       key->accepts());
  };
  return fmt::format("# {}: {}\n{}", method.name, method.summary, as_nested_yaml(entries, decorate));
}

std::string deck_reference() {
  std::string text =
      "# Deck keys\n\nThis page is the output of `miniclust deck --markdown`. [Running](running.md) has the "
      "rules for\n"
      "decks and overrides.\n\n## Every method\n\n" +
      markdown_table(keys_for(nullptr));
  for (const Method& method : all_methods())
    text += fmt::format("\n## {}\n\n{}", method.name, markdown_table(method.keys));
  return text;
}

}  // namespace miniclust::app
