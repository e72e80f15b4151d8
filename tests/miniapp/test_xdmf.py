"""VTK, on which ParaView and VisIt rest, reads what the XDMF file describes."""

import numpy as np
import pytest
from harness import blobs, read, refusal, run, write


@pytest.mark.parametrize(
    ("module", "name"), [("vtkIOXdmf2", "vtkXdmfReader"), ("vtkIOXdmf3", "vtkXdmf3Reader")]
)
def test_vtk_finds_every_point_and_field(module: str, name: str) -> None:
    reader = getattr(pytest.importorskip(f"vtkmodules.{module}", reason=f"VTK has no {module}"), name)()
    to_numpy = pytest.importorskip("vtkmodules.util.numpy_support").vtk_to_numpy
    points = blobs()[0]
    write("in.h5", points=points)
    run("run", "input.file=in.h5", "fcm.clusters=4", "output.xdmf=true", ranks=2)
    reader.SetFileName("result.xdmf")
    reader.Update()
    grid = reader.GetOutputDataObject(0)
    np.testing.assert_array_equal(to_numpy(grid.GetPoints().GetData()), points)
    np.testing.assert_array_equal(to_numpy(grid.GetCells().GetConnectivityArray()), np.arange(len(points)))
    assert grid.GetNumberOfCells() == len(points)
    fields = {"labels": read("labels")} | {f"memberships_{k}": u for k, u in enumerate(read("memberships").T)}
    for field, values in fields.items():
        np.testing.assert_array_equal(to_numpy(grid.GetPointData().GetArray(field)), values)


@pytest.mark.parametrize("name", ["a:b.h5", "a\x01b.h5", "a\nb.h5"])
def test_a_name_that_xdmf_cannot_hold_is_refused_before_computing(name: str) -> None:
    assert "change output.file" in refusal(
        "run", "input.generate.points=9", "output.xdmf=true", f"output.file={name}"
    )
