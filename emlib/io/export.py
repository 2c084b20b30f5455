"""Writing a table that is safe to open in a spreadsheet.

`DataFrame.to_csv` is several times slower on modes, and leaves a semicolon or a tab unquoted,
at which a spreadsheet in another locale would start a new cell, perhaps with a formula.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

from emlib.io.files import FilePath, writing

# How a formula starts. Apostrophes in front count too, so that escaping can be undone.
_FORMULA = re.compile(r"'*(?:\s*[-=+@]|[\t\r])")
_NEEDS_QUOTES = re.compile(r'[",;|\t\r\n]|^#')
_CELLS_AT_ONCE = 500_000


def write_table(frame: pd.DataFrame | pd.Series, path: FilePath) -> None:
    """Write a table and its index as CSV.

    Text that a spreadsheet would run as a formula, such as ``=1+1``, gets an apostrophe in
    front, which emlib's readers take off again. Numbers are written in full, so they read back
    exactly, and NaN as an empty cell. The file is UTF-8 with the byte-order mark that Excel needs.
    An earlier file is replaced only once the new one is whole.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import pandas as pd
    >>> from emlib import write_table
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "scores.csv")
    ...     write_table(pd.DataFrame({"PC1": [-1.5, 2.0]}, ["=1+1", "wild type"]), path)
    ...     print(path.read_text("utf-8-sig"))
    ,PC1
    '=1+1,-1.5
    wild type,2
    """
    frame = pd.DataFrame(frame)
    labels = frame.index.to_frame(index=False)
    step = max(1, _CELLS_AT_ONCE // (frame.shape[1] + 1))
    with writing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as stream:
        stream.write(",".join(map(_cell, [*frame.index.names, *frame.columns])) + "\n")
        for start in range(0, len(frame), step):
            cells = np.hstack([_cells(part.iloc[start : start + step]) for part in (labels, frame)])
            stream.writelines(",".join(row) + "\n" for row in cells.tolist())


def unescape(cell: str) -> str:
    """Take off the apostrophe that `write_table` puts before a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _cells(frame: pd.DataFrame) -> np.ndarray:
    cells, floats = np.empty(frame.shape, object), (frame.dtypes == np.float64).to_numpy()
    cells[:, ~floats] = np.frompyfunc(_cell, 1, 1)(frame.iloc[:, ~floats].to_numpy(object))
    # Formatting takes the time, and modes hold few different numbers. NaN has the code -1.
    codes, distinct = pd.factorize(frame.iloc[:, floats].to_numpy(float).ravel())
    needless = ".0" if floats.all() else ""  # beside other columns, it marks one as no count
    texts = [repr(value).removesuffix(needless) for value in (distinct + 0.0).tolist()]
    cells[:, floats] = np.array([*texts, ""], object)[codes].reshape(len(frame), -1)
    return cells


def _cell(value: Any) -> str:
    if pd.isna(value) is True:
        return ""
    text = str(value)
    if not pd.api.types.is_number(value) and _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
