"""The network in a MAT file of the COBRA Toolbox or of RAVEN."""

import io
import re
import struct
import zlib
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import loadmat

from emlib.errors import InputError
from emlib.io.files import MAX_MODEL_BYTES, check_size
from emlib.network.records import Reaction, assemble, check_count, readable


def matlab_arguments(data: bytes) -> dict[str, Any]:
    """The arguments of `Network`."""
    model = _matlab_struct(data)

    def texts(field: str, prefix: str = " ") -> list[str]:
        cells = model[field].ravel() if field in model else []
        return [readable(cell, prefix) for cell in cells]

    ids, keys = texts("rxns"), texts("mets")
    check_count(len(ids))
    if model["S"].shape != (len(keys), len(ids)):
        raise InputError(
            f"Its matrix S is {model['S'].shape}, for {len(keys)} 'mets' and {len(ids)} 'rxns'."
        )
    try:
        # The COBRA Toolbox may give only 'rules', which number the genes: x(1) | x(2).
        genes = texts("genes")
        rules = texts("grRules") or [
            re.sub(r"x\((\d+)\)", lambda gene: genes[int(gene[1]) - 1], rule)
            for rule in texts("rules")
        ]
        matrix = sparse.csc_array(model["S"], dtype=float)
        pairs = list(zip([keys[row] for row in matrix.indices], matrix.data.tolist(), strict=True))
        terms = [dict(pairs[start:end]) for start, end in pairwise(matrix.indptr)]
        bounds = [model[side].ravel().astype(float) for side in ("lb", "ub")]
        details = [texts("rxnNames", "R_"), texts("subSystems", "S_"), rules]
        columns = [ids, terms, *bounds, *(part or [""] * len(ids) for part in details)]
        reactions = [Reaction(*fields) for fields in zip(*columns, strict=True)]
        species = dict(zip(keys, texts("metNames", "M_") or keys, strict=True))
        # RAVEN marks its boundary species so.
        boundary = {keys[row] for row in np.flatnonzero(model.get("unconstrained", []))}
    except (IndexError, TypeError, ValueError):
        raise InputError("The fields of its model differ in length, or are not numbers.") from None
    if len(species) < len(keys):
        raise InputError("Some of its 'mets' occur twice.")
    return assemble(reactions, species, boundary)


def _matlab_struct(data: bytes) -> dict[str, Any]:
    if data.startswith(b"MATLAB 7.3"):
        raise InputError("MATLAB's format 7.3 cannot be read. Save the model with '-v7'.")
    _check_unpacked_size(data)
    try:
        variables = loadmat(io.BytesIO(data))
    except Exception:  # scipy raises a different error for each kind of damage
        raise InputError(
            f"This is not a MATLAB file, or it is cut short at byte {len(data):,}."
        ) from None
    models = {
        name: {field: value[field].flat[0] for field in value.dtype.names}
        for name, value in variables.items()
        if isinstance(value, np.ndarray)
        and value.size == 1
        and {"S", "rxns", "mets", "lb", "ub"} <= set(value.dtype.names or ())
    }
    if len(models) != 1:
        raise InputError(
            f"It holds {len(models)} COBRA models; it must hold one struct with the fields "
            "S, rxns, mets, lb and ub."
        )
    return models.popitem()[1]


def _check_unpacked_size(data: bytes) -> None:
    """A MAT file compresses each variable, whose first 8 bytes then give its size."""
    order = "<" if data[126:128] == b"IM" else ">"
    start, total = 128, 0
    with suppress(struct.error, zlib.error):  # damage is for loadmat to find
        while start < len(data):
            kind, size = struct.unpack_from(f"{order}II", data, start)
            start += 8
            if kind == 15:
                head = zlib.decompressobj().decompress(data[start : start + 1000], 8)
                total += struct.unpack(f"{order}II", head)[1]
                check_size(total, MAX_MODEL_BYTES)
            start += size
