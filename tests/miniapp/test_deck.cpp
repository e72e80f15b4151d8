#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "core/portable/errors.hpp"
#include "miniapp/deck/common_keys.hpp"
#include "miniapp/deck/deck.hpp"

namespace miniclust::app {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Deck read(const std::string& yaml) {
  std::vector<Key> keys = common_keys();
  keys.push_back(Key("grid.level", "auto", "").words({"auto"}).integer(1, 20));
  keys.push_back(Key("grid.lambda", "1.0e-3", "").above(0));
  keys.push_back(Key("grid.threshold", "auto", "").words({"auto"}).real());
  keys.push_back(Key("grid.threshold.fraction", "", "").real(0));
  keys.push_back(Key("grid.clusters", "3", "").integer(1).list(2, 2));
  return {keys, parse_entries(yaml, "run.yaml")};
}

std::string refusal(const std::string& yaml) {
  try {
    read(yaml);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

const std::string typical = R"(# A comment.
precision: double
walltime: 1:30:00
input:
  dataset: ["/run 01/step:0010/x", /y]
  generate: {shape: moons, points: 1000000}
grid:
  level: 7
  lambda: 1.0e-5
  threshold: {fraction: 0.7}
  clusters: [2, 10]
)";

TEST(Deck, GivesValuesAndDefaults) {
  const Deck deck = read(typical);
  EXPECT_EQ(deck.optional_integer("grid.level"), 7);
  EXPECT_EQ(deck.real("walltime"), 5400);
  EXPECT_EQ(deck.real("grid.threshold.fraction"), 0.7);
  EXPECT_FALSE(deck.has("grid.threshold"));
  EXPECT_THAT(deck.integers("grid.clusters"), ElementsAre(2, 10));
  EXPECT_THAT(deck.texts("input.dataset"), ElementsAre("/run 01/step:0010/x", "/y"));
  EXPECT_EQ(deck.choice<int>("input.generate.shape"), 1);
  EXPECT_TRUE(deck.is("input.bad_rows", "refuse"));
  EXPECT_EQ(read("").optional_integer("grid.level"), std::nullopt);
  EXPECT_FALSE(read(read("").yaml()).given("input.generate"));
}

TEST(Deck, ReadsWhatPeopleType) {
  const Deck typed = read(
      "\xEF\xBB\xBF---\r\nprecision: Double\r\nwalltime: 5400\r\ninput.dataset:\r\n- '/run "
      "01/step:0010/x'\r\n- /y\r\n"
      "input:\r\n    generate:\r\n        shape: MOONS\r\n        points: 1E6\r\noutput:\r\n"
      "grid: {level: +7, lambda: 1e-5, threshold.fraction: .7, clusters: [2.0, '10']}\r\n...\r\n");
  EXPECT_EQ(typed.yaml(), read(typical).yaml());
  EXPECT_EQ(read("# Old line ends.\rseed: 3\r").integer("seed"), 3);
}

TEST(Deck, NamesThePlaceAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"grid:\n  levle: 3", "run.yaml:2: grid.levle is not a key; the nearest is grid.level"},
      {"level: 3", "the nearest is grid.level"},
      {"grid: {level: 21}", "run.yaml:1: grid.level is '21'; use auto or a whole number from 1 to 20"},
      {"grid: {level: 2.5}", "grid.level is '2.5'"},
      {"grid: {level: [2]}", "grid.level is a list of 1"},
      {"grid: {level: {a: 2}}", "grid.level takes auto or"},
      {"grid: {lambda: 0}", "a number above 0"},
      {"grid: {lambda: .nan}", "grid.lambda is '.nan'"},
      {"grid:\n  lambda: 0,5", "grid.lambda is '0,5'"},
      {"grid: {clusters: [1, 2, 3]}", "a list of 2"},
      {"grid: 3", "grid is a section"},
      {"walltime: 2:30", "hours:minutes:seconds"},
      {"seed: 1\nseed: 1", "run.yaml:2: seed is given twice, first on line 1"},
      {"grid: {level: 1}\ngrid.level: 2", "given twice"},
      {"grid: {level: 1}\ngrid: {lambda: 2}", "grid is given twice"},
      {"seed:1", "a space after the colon"},
      {"seed: 1\n---\nseed: 2", "one YAML document"},
      {",\nseed: 2", "one YAML document"},
      {"grid:\n\tlevel: 3", "run.yaml:2"},
      {"input: {file: no_such_*.h5}", "matches no file"},
  };
  for (const auto& [yaml, message] : cases) EXPECT_THAT(refusal(yaml), HasSubstr(message)) << yaml;
}

TEST(Deck, RefusesWhatIsPastItsLimits) {
  EXPECT_THAT(refusal(std::string(max_deck_bytes + 1, '#')), HasSubstr("at most 262144 bytes"));
  EXPECT_THAT(refusal("a: " + std::string(100000, '[')), HasSubstr("nesting"));
  std::string nested;
  for (int depth = 0; depth < 20000; ++depth) nested += "{a: ";
  EXPECT_THAT(refusal(nested + std::string(20000, '}')), HasSubstr("deeper than 8 levels"));
  EXPECT_THAT(refusal("a: &a [1, 1]\nb: [*a, *a]"), HasSubstr("alias"));
  std::string aliases = "a: &a " + std::string(100000, 'x') + "\nb: [*a";
  for (int i = 0; i < 10000; ++i) aliases += ", *a";
  EXPECT_THAT(refusal(aliases + "]"), HasSubstr("aliases written out"));
}

TEST(Deck, SetReplacesAKeyOrItsAlternative) {
  Deck deck = read(typical);
  deck.set("grid.threshold", 12.5);
  EXPECT_EQ(deck.optional_real("grid.threshold"), 12.5);
  EXPECT_FALSE(deck.has("grid.threshold.fraction"));
  deck.set("grid", "null");
  EXPECT_EQ(deck.real("grid.lambda"), 1e-3);
}

TEST(Deck, TextStaysText) {
  for (const std::string text : {"null", "a: b # c", "[x]", "*.h5", " two\nlines ", "Zoë \"Z\""}) {
    const Deck deck(common_keys(), {{"output.file", {text}, false, "", ""}});
    EXPECT_EQ(read(deck.yaml()).text("output.file"), text);
  }
}

// A damaged deck is either refused with its place, or read in a way that survives writing it out.
TEST(Deck, MutationsAreRefusedOrReadConsistently) {
  const std::string letters = " \n\t:,-[]{}#&*!|>'\"?%.e019a";
  std::mt19937 random(7);
  int accepted = 0;
  constexpr int trials = 3000;
  for (int trial = 0; trial < trials; ++trial) {
    std::string yaml = typical;
    for (unsigned edits = 1 + random() % 4; edits > 0; --edits) {
      const std::size_t at = random() % yaml.size();
      const unsigned kind = random() % 4;
      if (kind == 0) yaml.erase(at, 1 + random() % 8);
      if (kind == 1) yaml.insert(at, 1, letters[random() % letters.size()]);
      if (kind == 2) yaml[at] = static_cast<char>(random() % 128);
      if (kind == 3) yaml.insert(at, typical.substr(random() % typical.size(), random() % 20));
    }
    if (const std::string message = refusal(yaml); message != "accepted") {
      ASSERT_THAT(message, testing::StartsWith("run.yaml")) << yaml;
      continue;
    }
    ++accepted;
    const std::string resolved = read(yaml).yaml();
    ASSERT_EQ(read(resolved).yaml(), resolved) << yaml;
  }
  EXPECT_GT(accepted, trials / 50);
  EXPECT_LT(accepted, trials / 2);
}

}  // namespace
}  // namespace miniclust::app
