// Times what a single run of miniclust cannot: the machine's ceilings, and kernels that are warm.
// The commands in perf/ read its lines of JSON.

#include <mpi.h>

#include <Kokkos_Timer.hpp>
#include <charconv>
#include <iostream>
#include <span>

#include "core/portable/errors.hpp"
#include "perf/bench/bench.hpp"

namespace miniclust::bench {
namespace {

struct Suite {
  void (*run)(const Context&, const Options&);
  Options defaults;
};

const std::map<std::string, Suite>& suites() {
  static const std::map<std::string, Suite> all{
      {"ceilings", {run_ceilings, {{"repeats", 7}, {"megabytes", on_gpu ? 4096 : 512}}}},
      {"streaming",
       {run_streaming,
        {{"repeats", 3},
         {"double", 0},
         {"points", on_gpu ? 1e6 : 2e4},
         {"dimensions", 10},
         {"level", on_gpu ? 7 : 5},
         {"neighbors", 6},
         {"bins", 8}}}},
      {"library",
       {run_library,
        {{"repeats", 3},
         {"points", on_gpu ? 1e6 : 1e5},
         {"dimensions", 7},
         {"clusters", 10},
         {"sigma", 0.01}}}},
      {"pic",
       {run_pic,
        {{"repeats", 5}, {"points", 45000}, {"large", on_gpu ? 1e6 : 0}, {"huge", on_gpu ? 1e8 : 0}}}}};
  return all;
}

std::string usage() {
  std::string text =
      "usage: miniclust-bench SUITE [key=value ...] [--kokkos-...], with these suites and defaults:";
  for (const auto& [name, suite] : suites()) {
    text += "\n  " + name;
    for (const auto& [key, value] : suite.defaults) text += concat(" ", key, "=", value);
  }
  return text;
}

void run(std::span<char*> arguments) {
  if (arguments.empty() || !suites().contains(arguments[0])) throw InputError(usage());
  const Suite& suite = suites().at(arguments[0]);
  Options options = suite.defaults;
  for (const std::string_view argument : arguments.subspan(1)) {
    const std::size_t equals = argument.find('=');
    const auto option = options.find(std::string(argument.substr(0, equals)));
    const char* end = argument.data() + argument.size();
    if (equals == std::string_view::npos || equals + 1 == argument.size() || option == options.end() ||
        std::from_chars(argument.data() + equals + 1, end, option->second).ptr != end ||
        !(option->second >= 0))
      throw InputError(concat("cannot use ", argument, "\n", usage()));
  }
  suite.run(Context(), options);
}

}  // namespace

Measurement measure(const Context& context, const Options& options, const std::string& name,
                    const std::function<void(StageRecord&)>& work) {
  Measurement result{name, {}, {}};
  for (int repeat = 0; repeat <= std::max(1.0, options.at("repeats")); ++repeat) {
    result.work = {};
    context.exec.fence("miniclust::bench::start");
    const Kokkos::Timer timer;
    work(result.work);
    context.exec.fence("miniclust::bench::stop");
    const double seconds = context.comm.max(timer.seconds());
    if (repeat > 0) result.seconds.push_back(seconds);
  }
  return result;
}

void Measurement::report(const Context& context, double error, double bound, const Options& facts) const {
  if (!(error <= bound))
    throw std::runtime_error(concat(name, " is wrong: its error is ", error, ", above ", bound));
  std::string line = concat(R"({"name": ")", name, R"(", "backend": ")", ExecSpace::name(), R"(", "flops": )",
                            context.comm.sum(work.flops), R"(, "bytes": )", context.comm.sum(work.bytes),
                            R"(, "error": )", error);
  for (const auto& [key, value] : facts) line += concat(", \"", key, "\": ", std::to_string(value));
  for (std::size_t i = 0; i < seconds.size(); ++i)
    line += concat(i == 0 ? R"(, "seconds": [)" : ", ", seconds[i]);
  if (context.comm.rank() == 0) std::cout << line << "]}\n" << std::flush;
}

}  // namespace miniclust::bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int status = 0;
  try {
    const Kokkos::ScopeGuard kokkos(argc, argv);
    miniclust::bench::run(std::span(argv, argc).subspan(1));
  } catch (const miniclust::InputError& error) {
    std::cerr << error.what() << '\n';
    status = 2;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
  return status;
}
