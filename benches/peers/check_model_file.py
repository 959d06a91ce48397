"""Runs the PyTorch lines of docs/model-file.md on a new model, and compares them with `qualm predict`."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import torch

from common import HERE, add_qualm_argument, find_qualm, run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_qualm_argument(parser)
    qualm = find_qualm(parser.parse_args().qualm)
    page = (HERE.parents[1] / "docs" / "model-file.md").read_text()
    defined: dict[str, Any] = {}
    exec(page.split("```python")[1].split("```")[0], defined)

    torch.manual_seed(0)
    x = 100 + 5 * torch.randn(600, 3, dtype=torch.float64)
    # Steps call for ramps, and a heavy tail for the bend.
    y = ((x[:, 0] / 3).floor() % 2 + 0.8 * torch.randn(600)).exp()
    with tempfile.TemporaryDirectory() as folder:
        data, model = Path(folder, "data.csv"), str(Path(folder, "model.safetensors"))
        rows = torch.cat([x, y[:, None]], 1).tolist()
        data.write_text("a,b,c,y\n" + "".join(",".join(map(repr, row)) + "\n" for row in rows))
        run(qualm, "fit", str(data), "--target", "y", "-o", model)
        lines = run(qualm, "predict", model, str(data)).splitlines()[1:]
        expected = torch.tensor([float(line.split(",")[0]) for line in lines], dtype=torch.float64)
        torch.testing.assert_close(defined["median"](model, x), expected, rtol=1e-4, atol=1e-4)
    print("PyTorch gives the same medians as qualm predict")


if __name__ == "__main__":
    main()
