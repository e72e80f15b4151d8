#include "miniapp/commands/command_line.hpp"

#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <filesystem>

#include "core/portable/errors.hpp"
#include "miniapp/commands/benchmark.hpp"
#include "miniapp/commands/settings.hpp"
#include "miniapp/device/runtime.hpp"
#include "miniapp/version.hpp"

namespace miniclust::app {
namespace {

std::string help_footer() {
  std::string text = "Methods:\n";
  for (const Method& method : all_methods()) text += fmt::format("  {:<13}{}\n", method.name, method.summary);
  return text + R"(
Examples:
  miniclust generate input.generate.shape=moons output.file=moons.h5
  miniclust run input.file=moons.h5 output.file=result.h5 output.predictor=true
  miniclust run input.file=moons.h5 method=pic pic.clusters=2 output.file=pic.h5
  miniclust predict result.h5 input.file=moons.h5 output.file=prediction.h5
  miniclust tune input.file=moons.h5 input.truth=/labels output.deck=best.yaml
  miniclust benchmark density benchmark.size=ci
  miniclust deck fcm > fcm.yaml
  mpiexec -n 4 miniclust run best.yaml walltime=2:00:00 --resume

key=value overrides the deck, and the value is YAML. --kokkos-... options go to Kokkos.
miniclust-import converts tables to HDF5, miniclust-export adds labels to them, and miniclust-plot draws results.
Exit status: 0 done, 2 bad input, 75 stopped by a signal or the walltime, 1 any other failure.)";
}

/// Kokkos aborts on a count that it cannot read.
void check_kokkos_argument(const std::string& argument) {
  for (const auto& [name, least] :
       {std::pair("--kokkos-num-threads", 1), std::pair("--kokkos-device-id", 0)}) {
    if (!argument.starts_with(name)) continue;
    const Key key = Key(name, "", "").integer(least, 1e6);
    const std::string value = argument.substr(std::min(argument.size(), key.name.size() + 1));
    if (key.standardize(value) != value)
      throw InputError(fmt::format("{}: give {}=N, where N is {}", argument, name, key.accepts()));
  }
}

}  // namespace

std::variant<Request, std::string> parse_command_line(int argc, char** argv) {
  Request request;
  std::vector<std::string> arguments;  // CLI11 takes them in reverse.
  for (int i = argc - 1; i > 0; --i) {
    const std::string argument = argv[i];
    check_kokkos_argument(argument);
    if (argument.starts_with("--kokkos-"))
      request.kokkos_arguments.insert(request.kokkos_arguments.begin(), argument);
    else
      arguments.push_back(argument);
  }

  CLI::App app("Clusters points on CPUs and GPUs, across MPI ranks.", "miniclust");
  app.require_subcommand(1);
  app.footer(help_footer());
  app.set_version_flag("--version", fmt::format("miniclust {}, {}", program_version, kokkos_description()));
  std::vector<std::string> words;
  const auto add = [&](Command command, const char* name, const char* purpose, const char* first) {
    CLI::App* parser = app.add_subcommand(name, purpose);
    parser->add_option("arguments", words, fmt::format("{} [key=value ...]", first));
    parser->add_flag("--dry-run", request.dry_run,
                     "Check the deck and the files, and print the sizes and the memory");
    parser->callback([&request, command] { request.command = command; });
    return parser;
  };
  add(Command::run, "run", "Cluster the input", "[DECK]")
      ->add_flag("--resume", request.resume, "Go on from the checkpoint, if there is one");
  add(Command::generate, "generate", "Write generated /points and their true /labels", "[DECK]");
  add(Command::tune, "tune", "Search for the best parameters, and write them as a deck", "[DECK]");
  add(Command::predict, "predict", "Label new points from a stored result", "RESULT.h5");
  add(Command::sample, "sample", "Write a sample of the points that a result came from", "RESULT.h5");
  add(Command::benchmark, "benchmark", "Time and verify a standard problem; with no name, list them",
      "[NAME] [benchmark.size=ci|node|weak] [benchmark.scale=X]");
  std::string method = "density";
  bool markdown = false;
  CLI::App* deck = app.add_subcommand("deck", "Print a method's full deck, with comments");
  deck->add_option("method", method, "The method; density by default");
  deck->add_flag("--markdown", markdown, "Print the manual's page on all keys instead");

  try {
    app.parse(arguments);
  } catch (const CLI::CallForVersion& version) {
    return version.what() + std::string("\n");
  } catch (const CLI::CallForHelp&) {
    return app.help();
  } catch (const CLI::ParseError& error) {
    throw InputError(
        app.get_subcommands().empty()
            ? "give a command: run, generate, tune, predict, sample, benchmark or deck; see miniclust --help"
            : concat(error.what(), "; see miniclust --help"));
  }
  if (deck->parsed()) return markdown ? deck_reference() : commented_deck(find_method(method));

  if (request.command == Command::benchmark) {
    if (words.empty()) return list_benchmarks();
    request.benchmark = words.front();
    request.overrides.assign(words.begin() + 1, words.end());
    return request;
  }
  std::error_code ignored;
  if (!words.empty() &&
      (words[0].find('=') == std::string::npos || std::filesystem::is_regular_file(words[0], ignored))) {
    request.file = words[0];
    words.erase(words.begin());
  }
  if (request.command >= Command::predict && request.file.empty())
    throw InputError("give a stored result first, as in: miniclust predict RESULT.h5 input.file=NEW.h5");
  request.overrides = words;
  return request;
}

}  // namespace miniclust::app
