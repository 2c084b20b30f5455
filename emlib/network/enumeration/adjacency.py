"""Which rays of a cone are neighbours, judged from their supports alone.

A support is a set of bits, one for each direction in which a reaction runs. Rays p and n are
neighbours unless they run some reaction in opposite ways, or there is a witness: a third ray r
with p ∪ r a proper subset of p ∪ n. Supports are searched through bit-pattern trees,
whose nodes hold the bits common to the rays below them.
The witnesses found for one p are kept, because each tends to rule out whole subtrees of n.
"""

from typing import Any

import numba
import numpy as np
from numba import uint64
from numba.extending import intrinsic

from emlib.compiled import in_threads, kernel
from emlib.network.enumeration.budget import Budget

_LEAF = 8  # a node with this many rays or fewer is not split
_WITNESSES = 128
_PAIRS_PER_CALL = 2**23  # short calls, since Ctrl-C must wait for the one in progress
_BRANCH = -1


def neighbours(
    signs: np.ndarray, side: np.ndarray, dimension: int, room: int, budget: Budget
) -> tuple[np.ndarray, np.ndarray]:
    """The neighbouring pairs of a ray with `side` > 0 and one with `side` < 0.

    `signs` is rays × constraints. The search stops once it has found more than `room` pairs.
    """
    few, many = sorted([np.flatnonzero(side > 0), np.flatnonzero(side < 0)], key=len)
    if not len(few):
        return few, few
    ahead, back = signs > 0, signs < 0
    used = np.concatenate([ahead.any(axis=0), back.any(axis=0)])
    supports = _pack(np.hstack([ahead, back])[:, used])
    opposites = _pack(np.hstack([back[few], ahead[few]])[:, used])
    # Neighbours span a face of two dimensions, so they share at least dimension − 2 zeros.
    most = signs.shape[1] - dimension + 2
    trees = *_tree(supports, many), *_tree(supports, np.arange(len(supports)))
    size = max(1, _PAIRS_PER_CALL // supports.size)

    def search(start: int) -> tuple[np.ndarray, int]:
        part = slice(start, start + size)
        pairs = np.empty((min(room + 1, size * len(many)), 2), np.int64)
        witnesses = np.empty((_WITNESSES, supports.shape[1] + 1), np.int64)
        found, work = _search(
            few[part], opposites[part], supports, most, *trees, witnesses, pairs, limit
        )
        return pairs[:found].copy(), work * supports.shape[1]

    limit = min(budget.work // supports.shape[1], 2**62)
    parts, count = [], 0
    for pairs, work in in_threads(search, range(0, len(few), size), most=64):
        parts.append(pairs)
        if (count := count + len(pairs)) > room:
            break
        budget.spend(work)
    first, second = np.concatenate(parts).T
    return (first, second) if side[few[0]] > 0 else (second, first)


def _pack(bits: np.ndarray) -> np.ndarray:
    words = np.zeros((len(bits), -(-bits.shape[1] // 64)), np.int64)
    packed = np.packbits(bits, axis=1)
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    return words


def _tree(supports: np.ndarray, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each node, depth first: its common bits, the node after its subtree, and its ray."""
    rays = rays.copy()
    common = np.empty((2 * len(rays), supports.shape[1]), np.int64)
    spans, stack = np.empty((2, 2 * len(rays), 2), np.int64)
    counts = np.empty(64 * supports.shape[1], np.int64)
    size = _grow(supports, rays, common, spans, stack, counts)
    start, stop = spans[:size].T
    leaves = np.where(stop - start == 1, rays[start], _BRANCH)
    return common[:size], np.searchsorted(start, stop), leaves


def _count_bits(_: Any, word: Any) -> Any:
    return numba.int64(word), lambda context, builder, signature, args: builder.ctpop(args[0])


_popcount: Any = intrinsic(_count_bits)  # one machine instruction, which numba does not expose


# The kernels allocate nothing and use plain loops, which keeps their compile time short.
@kernel
def _grow(
    supports: np.ndarray,
    rays: np.ndarray,
    common: np.ndarray,
    spans: np.ndarray,
    stack: np.ndarray,
    counts: np.ndarray,
) -> int:
    """Sort `rays` so that each node covers a span of them; return the number of nodes."""
    stack[0, 0], stack[0, 1] = 0, len(rays)
    depth, node = 1, -1
    while depth:
        depth, node = depth - 1, node + 1
        start, stop = stack[depth, 0], stack[depth, 1]
        spans[node, 0], spans[node, 1] = start, stop
        for w in range(supports.shape[1]):
            common[node, w] = -1
            for i in range(start, stop):
                common[node, w] &= supports[rays[i], w]
        if stop - start == 1:
            continue
        if stop - start <= _LEAF:
            for i in range(stop, start, -1):
                stack[depth, 0], stack[depth, 1] = i - 1, i
                depth += 1
            continue
        # Split on the most frequent bit that is not common to all.
        for bit in range(len(counts)):
            counts[bit] = 0
        best = 0
        for i in range(start, stop):
            for w in range(supports.shape[1]):
                rest = supports[rays[i], w] & ~common[node, w]
                while rest:
                    counts[64 * w + _popcount(~rest & (rest - 1))] += 1
                    rest &= rest - 1
        for bit in range(len(counts)):
            if counts[bit] > counts[best]:
                best = bit
        middle = start
        for i in range(start, stop):
            if not supports[rays[i], best >> 6] >> (best & 63) & 1:
                rays[i], rays[middle] = rays[middle], rays[i]
                middle += 1
        if middle == stop:
            middle = (start + stop) >> 1  # equal supports, which only rounding can produce
        stack[depth, 0], stack[depth, 1] = middle, stop
        stack[depth + 1, 0], stack[depth + 1, 1] = start, middle
        depth += 2
    return node + 1


@kernel
def _search(
    rays: np.ndarray,
    opposites: np.ndarray,
    supports: np.ndarray,
    most: int,
    common: np.ndarray,
    after: np.ndarray,
    leaves: np.ndarray,
    all_common: np.ndarray,
    all_after: np.ndarray,
    all_leaves: np.ndarray,
    witnesses: np.ndarray,
    pairs: np.ndarray,
    limit: int,
) -> tuple[int, int]:
    """Fill `pairs` with the neighbours of `rays` in the first tree; return the count and work.

    A row of `witnesses` holds the bits that r adds to p, then their number. Unsigned indices spare
    the check for negative ones.
    """
    words = supports.shape[1]
    found = work = 0
    for i in range(len(rays)):
        p = uint64(rays[i])
        spare = most
        for w in range(words):
            spare -= _popcount(supports[p, w])
        known = following = 0
        while following < len(common):
            node = uint64(following)
            below, following = following + 1, after[node]
            added = clash = 0
            for w in range(words):
                added += _popcount(common[node, w] & ~supports[p, w])
                clash |= common[node, w] & opposites[i, w]
            work += 1
            if added > spare or clash:
                continue

            k = 0
            while k < known:
                outside = 0
                for w in range(words):
                    outside |= witnesses[uint64(k), w] & ~common[node, w]
                if not outside and witnesses[uint64(k), words] < added:
                    break
                k += 1
            work += k
            if k == known and leaves[node] == _BRANCH:
                following = below
                continue

            ahead = 0
            while k == known and ahead < len(all_common):
                other = uint64(ahead)
                outside = size = 0
                for w in range(words):
                    extra = all_common[other, w] & ~supports[p, w]
                    outside |= extra & ~common[node, w]
                    size += _popcount(extra)
                work += 1
                ahead = all_after[other] if outside else ahead + 1
                if not outside and all_leaves[other] != _BRANCH and 0 < size < added:
                    known += known < _WITNESSES
                    k = known - 1
                    for w in range(words):
                        witnesses[k, w] = all_common[other, w] & ~supports[p, w]
                    witnesses[k, words] = size

            if k < known:  # a useful witness moves up the list
                for w in range(words + 1):
                    witnesses[k, w], witnesses[k >> 1, w] = witnesses[k >> 1, w], witnesses[k, w]
            else:
                pairs[found, 0], pairs[found, 1] = rays[i], leaves[node]
                found += 1
            if found == len(pairs) or work > limit:
                return found, work
    return found, work
