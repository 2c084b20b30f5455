"""Solving (diag(a) + Sᵀ diag(1/e) S) w = b for one sparse S and many diagonals.

The matrix itself is nearly dense, because ATP or water links thousands of reactions. Its Schur
complement S diag(1/a) Sᵀ + diag(e), which links the metabolites, is sparse, and its pattern does
not depend on the diagonals. So the pattern is analysed once, and each factorisation is arithmetic
alone, which compiled solvers can call.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable
from scipy import sparse
from scipy.sparse.linalg import splu

_OPTIONS = {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "error_model": "numpy"}
kernel = njit(cache=True, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)
# A helper compiles faster, as a part of the kernels that call it. From Python it runs uncompiled.
helper = register_jitable(no_cfunc_wrapper=True, **_OPTIONS)


class Lines(NamedTuple):
    """The rows or the columns of a sparse matrix. Unsigned indices compile to faster loops."""

    start: np.ndarray
    index: np.ndarray
    value: np.ndarray


class Pattern(NamedTuple):
    """S with its rows reordered, and where the factor L of L·D·Lᵀ is not zero."""

    rows: Lines
    columns: Lines
    factor_rows: Lines  # its values are positions in factor_columns
    factor_columns: Lines  # below the diagonal


class Factor(NamedTuple):
    """The numbers of one factorisation."""

    lower: np.ndarray
    pivots: np.ndarray
    inverse: np.ndarray  # 1/a


def analyse(S: sparse.csr_array) -> Pattern:
    """Order the metabolites so that the factor stays sparse, and find its pattern."""
    if S.shape[0] == 0:
        S = sparse.csr_array((1, S.shape[1]))
    used = (S != 0).astype(float)
    links = used @ used.T
    # No entry of an M-matrix cancels in elimination, so its factor shows the whole pattern.
    model = sparse.diags_array(links.sum(axis=1) + 1e-6) - links
    lu = splu(model.tocsc(), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
    # The last columns take most of the work. Those that are half full are quicker when full.
    left = np.arange(len(lu.perm_c), 0, -1)
    tail = left[np.diff(lu.L.indptr) > left / 2].max()
    full = sparse.block_diag([sparse.eye_array(len(left) - tail), np.tri(tail)])
    lower = sparse.csc_array(sparse.tril(abs(lu.L) + full, -1))
    lower.sort_indices()
    lower.data = np.arange(lower.nnz, dtype=np.uint32)
    S = S[np.argsort(lu.perm_c)]
    return Pattern(*(_lines(matrix) for matrix in (S, S.tocsc(), lower.tocsr(), lower)))


def _lines(matrix: sparse.csr_array | sparse.csc_array) -> Lines:
    return Lines(matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32), matrix.data)


@helper
def factorise(pattern: Pattern, a: np.ndarray, e: np.ndarray) -> Factor:
    """Factorise S diag(1/a) Sᵀ + diag(e), which must be definite, a column at a time."""
    rows, columns, across, down = pattern
    lower, pivots, inverse = np.empty(len(down.index)), np.empty(len(e)), np.empty(len(a))
    for j in range(len(a)):
        inverse[j] = 1 / a[j]
    work = np.zeros(len(e))
    for i in range(len(e)):
        for p in range(rows.start[i], rows.start[i + 1]):
            j = rows.index[p]
            scale = rows.value[p] * inverse[j]
            for q in range(columns.start[j], columns.start[j + 1]):
                work[columns.index[q]] += scale * columns.value[q]
        # Conserved moieties make rows of S dependent. Their pivots must stay above the rounding.
        least = 1e-14 * work[i]
        for p in range(across.start[i], across.start[i + 1]):
            k, first = across.index[p], across.value[p]
            scale, end = lower[first] * pivots[k], down.start[k + 1]
            if end - first == len(e) - i:  # a full column, which the processor takes in strides
                for q in range(np.uint64(end - first)):
                    work[np.uint64(i) + q] -= scale * lower[first + q]
            else:
                for q in range(first, end):
                    work[down.index[q]] -= scale * lower[q]
        pivots[i] = (max(work[i], least) if e[i] > 0 else work[i]) + e[i]
        for p in range(down.start[i], down.start[i + 1]):
            lower[p] = work[down.index[p]] / pivots[i]
            work[down.index[p]] = 0.0
    return Factor(lower, pivots, inverse)


@helper
def solve(pattern: Pattern, factor: Factor, w: np.ndarray, y: np.ndarray) -> None:
    """Solve a·w + Sᵀy = b and S·w − e·y = c in place: w holds b on entry, and y holds c."""
    rows, columns, _, down = pattern
    lower, pivots, inverse = factor
    for j in range(len(w)):
        w[j] *= inverse[j]
    for i in range(len(y)):
        y[i] = dot(rows, i, w) - y[i]
    for i in range(len(y)):
        known = y[i]
        for p in range(down.start[i], down.start[i + 1]):
            y[down.index[p]] -= lower[p] * known
    for i in range(len(y) - 1, -1, -1):
        total = y[i] / pivots[i]
        for p in range(down.start[i], down.start[i + 1]):
            total -= lower[p] * y[down.index[p]]
        y[i] = total
    for j in range(len(w)):
        w[j] -= dot(columns, j, y) * inverse[j]


@njit(inline="always")
def dot(lines: Lines, line: int, vector: np.ndarray) -> float:
    """One row or column, times a vector."""
    total = 0.0
    for p in range(lines.start[line], lines.start[line + 1]):
        total += lines.value[p] * vector[lines.index[p]]
    return total
