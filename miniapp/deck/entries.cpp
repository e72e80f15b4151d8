#include "miniapp/deck/entries.hpp"

#include <fmt/format.h>
#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <optional>
#include <sstream>
#include <utility>

#include "core/portable/errors.hpp"

namespace miniclust::app {
namespace {

/// Turns the parser's events into entries. It builds no tree, so aliases cannot multiply its work.
class Flattener : public YAML::EventHandler {
 public:
  /// `root` is the key whose value is read, or empty for a whole deck.
  Flattener(std::string source, const std::string& root) : source_(std::move(source)), whole_(root.empty()) {
    if (!whole_) key_ = root;
  }

  std::vector<Entry> read(std::string yaml) {
    if (yaml.size() > max_deck_bytes)
      throw InputError(fmt::format("{}: a deck may have at most {} bytes", source_, max_deck_bytes));
    // yaml-cpp does not end a line at a lone carriage return, so a comment would swallow the rest.
    for (std::size_t i = 0; i < yaml.size(); ++i)
      if (yaml[i] == '\r' && (i + 1 == yaml.size() || (yaml[i + 1] != '\n' && yaml[i + 1] != '\0')))
        yaml[i] = '\n';
    std::istringstream stream(yaml);
    try {
      YAML::Parser parser(stream);
      // Later rounds find what follows the first document. A stray comma gives empty ones without end.
      while (parser.HandleNextDocument(*this)) continue;
    } catch (const YAML::Exception& error) {
      const char* hint = yaml.find("\n\t") != std::string::npos ? "; indent with spaces, not tabs"
                         : yaml.find("\xc2\xa0") != std::string::npos
                             ? "; it has a no-break space, which is not a space to YAML"
                         : yaml.find("```") != std::string::npos ? "; remove the lines with ```"
                                                                 : "";
      fail(error.mark, "this is not valid YAML: " + error.msg + hint);
    }
    return entries_;
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (++documents_ > 2) fail_on_shape(mark);
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override {
    if (in_list_ && entries_.back().name != "input.periodic")
      fail(mark, entries_.back().name + " has an empty item");
    if (in_list_)
      entries_.back().values.emplace_back("0");
    else if (key_)
      add_entry(mark);
    else if (!sections_.empty())
      fail(mark, "a key is missing");
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) fail(mark, "an alias may only stand for a single value; write this one out");
    aliased_bytes_ += found->second.size();
    if (aliased_bytes_ > max_deck_bytes)
      fail(mark,
           fmt::format("with its aliases written out, a deck may have at most {} bytes", max_deck_bytes));
    OnScalar(mark, "", YAML::NullAnchor, found->second);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = value;
    if (in_list_) {
      entries_.back().values.push_back(value);
    } else if (key_) {
      add_entry(mark).values.push_back(value);
    } else {
      if (sections_.empty()) fail_on_shape(mark);
      if (value.size() > max_key_bytes) fail(mark, fmt::format("{:.40}... is too long for a key", value));
      key_ = sections_.back().name.empty() ? value : sections_.back().name + "." + value;
      key_mark_ = mark;
      const auto [earlier, is_new] = seen_.emplace(*key_, mark.line + 1);
      if (!is_new)
        fail(mark, *key_ + " is given twice" + (whole_ ? concat(", first on line ", earlier->second) : ""));
    }
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                       YAML::EmitterStyle::value /*style*/) override {
    refuse_in_list(mark);
    if (!key_) fail_on_shape(mark);
    add_entry(mark).is_list = in_list_ = true;
  }
  void OnSequenceEnd() override { in_list_ = false; }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {
    refuse_in_list(mark);
    if (documents_ > 1 || (!key_ && !sections_.empty())) fail_on_shape(mark);
    if (sections_.size() == max_deck_nesting)
      fail(mark, fmt::format("the nesting is deeper than {} levels", max_deck_nesting));
    sections_.push_back({key_.value_or(""), entries_.size()});
    key_.reset();
  }
  void OnMapEnd() override {
    const Section section = sections_.back();
    sections_.pop_back();
    if (section.name.empty() || entries_.size() > section.first_entry) return;
    key_ = section.name;
    add_entry(key_mark_);
  }

 private:
  static constexpr std::size_t max_key_bytes = 100;
  struct Section {
    std::string name;
    std::size_t first_entry;
  };

  [[nodiscard]] std::string place(const YAML::Mark& mark) const {
    return whole_ && !mark.is_null() ? concat(source_, ":", mark.line + 1) : source_;
  }
  [[noreturn]] void fail(const YAML::Mark& mark, const std::string& cause) const {
    throw InputError(place(mark) + ": " + cause);
  }
  [[noreturn]] void fail_on_shape(const YAML::Mark& mark) const {
    fail(mark, documents_ > 1 ? "a deck is one YAML document, but more follows here"
                              : "expected 'key: value', with a space after the colon");
  }
  void refuse_in_list(const YAML::Mark& mark) const {
    if (in_list_) fail(mark, entries_.back().name + " has nesting inside a list, which no key takes");
  }
  Entry& add_entry(const YAML::Mark& mark) {
    entries_.push_back({key_.value_or(""), {}, false, place(whole_ ? key_mark_ : mark), ""});
    key_.reset();
    return entries_.back();
  }

  std::string source_;
  bool whole_;
  std::optional<std::string> key_;  ///< The key that waits for its value.
  YAML::Mark key_mark_;
  bool in_list_ = false;
  int documents_ = 0;
  std::size_t aliased_bytes_ = 0;
  std::vector<Section> sections_;
  std::map<std::string, int> seen_;
  std::map<YAML::anchor_t, std::string> anchors_;
  std::vector<Entry> entries_;
};

}  // namespace

std::vector<Entry> parse_entries(const std::string& yaml, const std::string& source) {
  return Flattener(source, "").read(yaml);
}

std::vector<Entry> parse_value(const std::string& name, const std::string& yaml, const std::string& origin) {
  std::vector<Entry> entries = Flattener(origin + ": " + name, name).read(yaml);
  if (entries.empty()) entries.emplace_back().name = name;
  for (Entry& entry : entries) entry.origin = origin;
  return entries;
}

std::string value_as_yaml(const Entry& entry) {
  YAML::Emitter out;
  if (entry.is_list) out << YAML::Flow << YAML::BeginSeq;
  // yaml-cpp escapes control characters only in double quotes, and the delete character not even there.
  for (const std::string& value : entry.values)
    out << (has_control_character(value) ? YAML::DoubleQuoted : YAML::Auto) << value;
  if (entry.is_list) out << YAML::EndSeq;
  std::string text;
  for (const char letter : std::string_view(out.c_str()))
    text += letter == '\x7f' ? "\\x7f" : std::string(1, letter);
  return text;
}

bool has_control_character(const std::string& text) {
  unsigned char before = 0;
  for (const unsigned char letter : text) {
    if (letter < ' ' || letter == 0x7f || (before == 0xc2 && letter < 0xa0)) return true;
    before = letter;
  }
  return false;
}

bool is_within(const std::string& name, const std::string& section) {
  return name == section || name.starts_with(section + ".");
}

}  // namespace miniclust::app
