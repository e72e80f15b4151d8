"""The outcomes of the gate and of the regression check, and their JSON and JUnit XML."""

import argparse
import json
import sys
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Literal
from xml.etree import ElementTree

from kit.programs import Report

Status = Literal["passed", "failed", "undecided", "skipped"]


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    detail: str = ""


def verdict(name: str, passed: bool, detail: str) -> Check:
    return Check(name, "passed" if passed else "failed", detail)


def add_strict_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--strict", action="store_true", help="fail a check that is undecided")


def _junit(command: str, checks: dict[str, list[Check]], failing: set[str]) -> ElementTree.ElementTree:
    root = ElementTree.Element("testsuites", name=f"miniclust-perf {command}")
    for workload, own in checks.items():
        suite = ElementTree.SubElement(root, "testsuite", name=workload, tests=str(len(own)), errors="0")
        for check in own:
            case = ElementTree.SubElement(
                suite, "testcase", classname=f"{command}.{workload}", name=check.name
            )
            if check.status != "passed":
                kind = "failure" if check.status in failing else "skipped"
                ElementTree.SubElement(case, kind, message=f"{check.status}: {check.detail}")
        suite.set("failures", str(len(suite.findall("*/failure"))))
        suite.set("skipped", str(len(suite.findall("*/skipped"))))
    ElementTree.indent(root)
    return ElementTree.ElementTree(root)


def conclude(
    command: str, checks: dict[str, list[Check]], facts: Report, options: argparse.Namespace, advice: str = ""
) -> None:
    """Prints what did not pass, writes COMMAND.json and COMMAND.xml, and exits. One check must pass."""
    failing = {"failed", "undecided"} if options.strict else {"failed"}
    counts = Counter(check.status for own in checks.values() for check in own)
    passed = counts["passed"] > 0 and failing.isdisjoint(counts)
    listed = [{"workload": workload} | asdict(check) for workload, own in checks.items() for check in own]
    options.out.mkdir(parents=True, exist_ok=True)
    stem = options.out / command
    content = {"passed": passed, "strict": options.strict, **facts, "checks": listed}
    stem.with_suffix(".json").write_text(json.dumps(content, indent=1) + "\n")
    _junit(command, checks, failing).write(stem.with_suffix(".xml"), "utf-8", xml_declaration=True)

    for check in listed:
        if check["status"] != "passed":
            print(f"{check['status'].upper()} {check['workload']}: {check['name']}: {check['detail']}")
    print(f"wrote {stem}.json and {stem}.xml")
    tally = ", ".join(f"{count} {status}" for status, count in counts.items())
    print(f"passed ({tally})" if passed else f"failed ({tally}). {advice}".strip())
    sys.exit(0 if passed else 1)
