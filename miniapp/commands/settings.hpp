#pragma once

// From a deck file and overrides to a checked Deck.

#include <string>
#include <vector>

#include "miniapp/methods/method.hpp"

namespace miniclust::app {

/// The keys of a deck for `method`, or those common to all if it is null.
std::vector<Key> keys_for(const Method* method);
/// Throws InputError if there is no such method.
const Method& find_method(const std::string& name);

/// Collective: rank 0 reads the file.
std::vector<Entry> read_deck_file(const Communicator& comm, const std::string& path);

/// Puts one `key=value` of the command line in place of what `entries` has for that key.
void apply_override(std::vector<Entry>& entries, const std::string& text);

/// Applies `key=value` overrides to `entries`, and checks the outcome against its method's keys. A deck
/// that names no method gets one by its keys, and by whether it is to `tune`.
Deck make_deck(std::vector<Entry> entries, const std::vector<std::string>& overrides, bool tune = false);

/// A deck with every key of `method`, each with its default and help.
std::string commented_deck(const Method& method);
/// The manual's page on the deck, in Markdown.
std::string deck_reference();

}  // namespace miniclust::app
