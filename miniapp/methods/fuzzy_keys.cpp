#include "miniapp/methods/fuzzy_keys.hpp"

#include "core/portable/errors.hpp"

namespace miniclust::app {

Key validity_key(const std::string& section, Validity fallback) {
  const std::vector<std::string> words{"xie_beni", "xie_beni_unsquared", "partition_coefficient",
                                       "modified_partition_coefficient"};
  return Key(section + ".validity", words[static_cast<int>(fallback)],
             "The index that chooses the cluster count; the paper prints xie_beni_unsquared.")
      .words(words);
}

std::vector<Key> dynamic_keys(const std::string& section, const DynamicRules& defaults) {
  return {
      Key(section + ".variant", "regrow",
          "How rival centre sets are made; paper uses the stored sets, as printed.")
          .words({"regrow", "paper"}),
      validity_key(section, defaults.validity),
      Key(section + ".trigger", "membership",
          "What starts a validity check; movement is the paper's equation 7.")
          .words({"membership", "movement"}),
      Key(section + ".membership_threshold", concat(defaults.membership_threshold),
          "A point whose largest membership is lower starts a check.")
          .real(0, 1),
      Key(section + ".movement_threshold", concat(defaults.movement_threshold),
          "With trigger: movement, an update that moves the centres further starts a check.")
          .real(0),
      Key(section + ".initial_points", concat(defaults.initial_points),
          "Points that arrive before the first centres are placed.")
          .integer(2),
      Key(section + ".window", concat(defaults.window),
          "A check compares the counts within this of the present one.")
          .integer(1, max_fuzzy_clusters),
      Key(section + ".min_clusters", concat(defaults.min_clusters), "Least cluster count.")
          .integer(2, max_fuzzy_clusters),
      Key(section + ".max_clusters", defaults.max_clusters > 0 ? concat(defaults.max_clusters) : "",
          "Upper bound on the cluster count.")
          .integer(2, max_fuzzy_clusters),
  };
}

void read_dynamic_keys(const Deck& deck, const std::string& section, DynamicRules& rules) {
  rules.variant = deck.choice<DfcmVariant>(section + ".variant");
  rules.validity = deck.choice<Validity>(section + ".validity");
  rules.trigger = deck.choice<DfcmTrigger>(section + ".trigger");
  rules.membership_threshold = deck.real(section + ".membership_threshold");
  rules.movement_threshold = deck.real(section + ".movement_threshold");
  rules.initial_points = deck.integer(section + ".initial_points");
  rules.window = deck.integer(section + ".window");
  rules.min_clusters = deck.integer(section + ".min_clusters");
  rules.max_clusters = deck.optional_integer(section + ".max_clusters").value_or(0);
}

}  // namespace miniclust::app
