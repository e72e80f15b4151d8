"""The estimators are scikit-learn's kind, and their parameters are the deck's."""

import inspect
from typing import Any

import pytest
import yaml
from cases import ESTIMATORS, name
from harness import SOURCE, run
from miniclust import DBSCAN, Density, DynamicFuzzyCMeans, FuzzyCMeans, PowerIteration, SparseGrid
from miniclust._library import core
from miniclust._parameters import OWN_PARAMETERS, name_of
from sklearn.utils.estimator_checks import parametrize_with_checks

REPEATED_ROWS = "check_sample_weight_equivalence_on_dense_data"
EXCEPTIONS = {
    FuzzyCMeans: {REPEATED_ROWS: "k-means++ draws by row, so repeated and shuffled rows give other seeds"},
    DynamicFuzzyCMeans: {REPEATED_ROWS: "the rows are a stream, and the check shuffles them"},
}
CHECKED = [Density(), DBSCAN(radius=0.5), SparseGrid(), FuzzyCMeans(), DynamicFuzzyCMeans(), PowerIteration()]


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    CHECKED, expected_failed_checks=lambda estimator: EXCEPTIONS.get(type(estimator), {})
)
def test_scikit_learn_check(estimator: Any, check: Any) -> None:
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name)
def test_parameters_follow_their_definition(estimator: Any) -> None:
    signature = inspect.signature(type(estimator)).parameters
    defined = core.describe(estimator._method)
    assert set(signature) - set(OWN_PARAMETERS) == {name_of(one["key"]) for one in defined}
    for one in defined:
        assert " ".join(one["help"].split()) in " ".join(estimator.__doc__.split())
        if one["key"].count(".") < 2:
            default = yaml.safe_load(one["default"])
            assert signature[name_of(one["key"])].default == default, one["key"]


def test_package_and_build_agree() -> None:
    project = (SOURCE / "pyproject.toml").read_text()
    assert all(f'"{line}"' in project for line in (SOURCE / "python/requirements.txt").read_text().split())
    version = run("--version").split()[1].rstrip(",")
    assert f'version = "{version}"' in project
