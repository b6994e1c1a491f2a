"""Folders of results, as NumPy arrays, pandas frames and pages in a notebook."""

import csv
import html
import json
import pathlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from skyfed import _core
from skyfed._settings import Path

if TYPE_CHECKING:
    import pandas

# These hold users' names, which stay text even if they are all digits.
_NAMES = {"arm", "device", "metric", "relay", "scenario", "vehicle"}


def _column(name: str, cells: Sequence[str]) -> NDArray[Any]:
    if name not in _NAMES:
        if cells and set(cells) <= {"true", "false"}:
            return np.array([cell == "true" for cell in cells])
        for kind in (int, float):
            try:
                return np.array([kind(cell or "nan") for cell in cells])
            except ValueError:
                continue
    # The apostrophe keeps a spreadsheet from taking text for a formula.
    return np.array([cell.removeprefix("'") for cell in cells], dtype=str)


class Table(Mapping[str, NDArray[Any]]):
    """Columns by name. A missing number is NaN."""

    def __init__(self, columns: Mapping[str, NDArray[Any]]) -> None:
        self._columns = dict(columns)

    @classmethod
    def read(cls, file: pathlib.Path) -> "Table":
        with file.open(newline="", encoding="utf-8-sig") as text:
            header, *rows = csv.reader(text)
        return cls({name: _column(name, [r[i] for r in rows]) for i, name in enumerate(header)})

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return f"Table({len(next(iter(self.values())))} rows of {', '.join(self)})"

    def to_numpy(self) -> NDArray[Any]:
        """A record for each row."""
        fields = [(name, column.dtype) for name, column in self.items()]
        return np.rec.fromarrays(list(self.values()), fields)

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self._columns)


class _Folder:
    _SUMMARY = "summary.json"

    def __init__(self, path: Path, words: str = "") -> None:
        self.path = pathlib.Path(path).absolute()
        self.summary: dict[str, Any] = json.loads((self.path / self._SUMMARY).read_bytes())
        self._words = words

    def table(self, name: str) -> Table:
        """Any of the folder's CSV files, such as `table("stations")`."""
        return Table.read(self.path / f"{name}.csv")

    def __repr__(self) -> str:
        return self._words or f"{type(self).__name__}({str(self.path)!r})"

    def _repr_html_(self) -> str | None:
        report = self.path / "report.html"
        if not report.exists():
            return None
        page = html.escape(report.read_text(encoding="utf-8"))
        style = "width: 100%; height: 45rem; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


class Run(_Folder):
    """A finished run folder. `Run(path)` opens an earlier one."""

    @cached_property
    def rounds(self) -> Table:
        return self.table("rounds")

    @cached_property
    def uploads(self) -> Table:
        return self.table("uploads")

    @cached_property
    def weights(self) -> dict[str, NDArray[np.float32]]:
        """The final model, under PyTorch's names."""
        tensors = _core.read_model(self.path / "model.safetensors")
        return {name: values.reshape(shape) for name, shape, values in tensors}


class Training(_Folder):
    """A trained scheduler. Its `path` is what `scheduler.policy` takes."""

    @cached_property
    def learning(self) -> Table:
        return self.table("learning")


class Comparison(_Folder):
    """A finished study."""

    _SUMMARY = "comparison.json"

    @cached_property
    def results(self) -> Table:
        """A row for each arm and seed."""
        return self.table("results")

    @cached_property
    def comparison(self) -> Table:
        """Means and paired differences, with their intervals."""
        return self.table("comparison")

    @cached_property
    def runs(self) -> list[Run]:
        """In the order of the rows of `results`."""
        return [Run(self.path / folder) for folder in self.results["folder"]]


class Solution:
    """The optimal allocation for one problem."""

    def __init__(self, answer: Mapping[str, Any]) -> None:
        self.summary = {name: value for name, value in answer.items() if name != "vehicles"}
        rows = answer["vehicles"]
        self.vehicles = Table({name: np.array([row[name] for row in rows]) for name in rows[0]})

    def __repr__(self) -> str:
        return f"Solution({self.summary}, {self.vehicles})"

    def _repr_html_(self) -> str:
        totals = ", ".join(f"{name} {value}" for name, value in self.summary.items())
        head = "".join(f"<th>{name}</th>" for name in self.vehicles)
        rows = ("".join(f"<td>{value:.6g}</td>" for value in r) for r in self.vehicles.to_numpy())
        return f"<p>{totals}</p><table><tr>{'</tr><tr>'.join([head, *rows])}</tr></table>"
