"""miniclust-perf: measures and checks builds of miniclust. Each command takes --help."""

import argparse
import importlib
import sys

COMMANDS = {
    "gate": "check one build against recorded results and counted work",
    "regression": "compare the results, the counted work and the time of two builds",
    "roofline": "measure the machine's ceilings, and the kernels against them",
    "scaling": "strong and weak scaling over ranks or threads",
    "traffic": "count the rounds, messages and bytes of many ranks",
    "sweep": "look for inputs on which a method is unexpectedly slow",
    "peers": "run other packages on the same cores and data",
    "estimators": "time the Python estimators beside their peers",
    "papers": "rerun the experiments of the three papers",
    "quality": "score the clusters that are found with no parameter",
    "sparse_grid": "study the sparse grid's speed, and its work over ranks",
    "fuzzy": "study fcm, dfcm and the calorimeter's finders",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="miniclust-perf", description=__doc__)
    choices = parser.add_subparsers(required=True, metavar="COMMAND")
    try:
        for name, summary in COMMANDS.items():
            own = choices.add_parser(
                name, help=summary, formatter_class=argparse.ArgumentDefaultsHelpFormatter
            )
            # Only the chosen command's packages need be installed.
            if sys.argv[1:2] == [name]:
                command = importlib.import_module(f"commands.{name}")
                own.description = command.__doc__
                command.add_options(own)
        options = parser.parse_args()
        command.run(options)
    except ModuleNotFoundError as error:
        from kit.programs import install_advice

        sys.exit(install_advice(str(error.name)))


if __name__ == "__main__":
    main()
