"""Which rays of a cone are neighbours, from their supports alone."""

import numpy as np
from numba import njit
from numba.extending import intrinsic

LEAF = 8


@intrinsic
def _popcount(_, word):  # type: ignore[no-untyped-def]
    from numba import int64

    return int64(word), lambda context, builder, signature, args: builder.ctpop(args[0])


def tree(bits: np.ndarray) -> tuple:
    bits = bits.copy()
    order = np.arange(len(bits))
    common = np.empty((2 * len(bits), bits.shape[1]), np.int64)
    nodes = np.empty((2 * len(bits), 3), np.int64)
    size = _grow(
        bits,
        order,
        common,
        nodes,
        np.empty((len(bits) + 1, 3), np.int64),
        np.empty(64 * bits.shape[1], np.int64),
    )
    return bits, order, common[:size], nodes[:size]


@njit(cache=True)
def _grow(bits, order, common, nodes, stack, counts):
    words = bits.shape[1]
    stack[0, 0], stack[0, 1] = 0, len(bits)
    depth, size = 1, 0
    while depth:
        depth -= 1
        start, stop = stack[depth, 0], stack[depth, 1]
        nodes[size, 0], nodes[size, 1], nodes[size, 2] = start, stop, size + 1
        for w in range(words):
            shared = -1
            for i in range(start, stop):
                shared &= bits[i, w]
            common[size, w] = shared
        size += 1
        if stop - start <= LEAF:
            continue
        for b in range(len(counts)):
            counts[b] = 0
        for i in range(start, stop):
            for w in range(words):
                rest = bits[i, w] & ~common[size - 1, w]
                while rest:
                    counts[64 * w + _popcount(~rest & (rest - 1))] += 1
                    rest &= rest - 1
        best = 0
        for b in range(len(counts)):
            if counts[b] > counts[best]:
                best = b
        middle = start
        for i in range(start, stop):
            if not bits[i, best >> 6] >> (best & 63) & 1:
                order[i], order[middle] = order[middle], order[i]
                for w in range(words):
                    bits[i, w], bits[middle, w] = bits[middle, w], bits[i, w]
                middle += 1
        stack[depth, 0], stack[depth, 1] = middle, stop
        stack[depth + 1, 0], stack[depth + 1, 1] = start, middle
        depth += 2
    for node in range(size - 1, -1, -1):
        if nodes[node, 1] - nodes[node, 0] > LEAF:
            nodes[node, 2] = nodes[nodes[node + 1, 2], 2]
    return size


@njit(cache=True, nogil=True)
def _search(
    rays, opposite, first, most, bits, order, common, nodes, all_bits, all_common, all_nodes, pairs
):
    words = rays.shape[1]
    found = 0
    for p in range(first, len(rays)):
        if found + len(bits) > len(pairs):
            return p, found
        node = 0
        while node < len(nodes):
            size = clash = 0
            for w in range(words):
                size += _popcount(rays[p, w] | common[node, w])
                clash |= opposite[p, w] & common[node, w]
            if size > most or clash:
                node = nodes[node, 2]
                continue
            start, stop = nodes[node, 0], nodes[node, 1]
            node += 1
            if stop - start > LEAF:
                continue
            for n in range(start, stop):
                size = clash = 0
                for w in range(words):
                    size += _popcount(rays[p, w] | bits[n, w])
                    clash |= opposite[p, w] & bits[n, w]
                if size > most or clash:
                    continue
                inside = at = 0
                while at < len(all_nodes) and inside < 3:
                    extra = 0
                    for w in range(words):
                        extra |= all_common[at, w] & ~(rays[p, w] | bits[n, w])
                    if extra:
                        at = all_nodes[at, 2]
                        continue
                    if all_nodes[at, 1] - all_nodes[at, 0] <= LEAF:
                        for r in range(all_nodes[at, 0], all_nodes[at, 1]):
                            extra = 0
                            for w in range(words):
                                extra |= all_bits[r, w] & ~(rays[p, w] | bits[n, w])
                            inside += extra == 0
                    at += 1
                if inside < 3:
                    pairs[found, 0], pairs[found, 1] = p, order[n]
                    found += 1
    return len(rays), found


def neighbours(bits, positive, negative, most):
    if not len(positive) or not len(negative):
        return positive[:0], negative[:0]
    all_bits, _, all_common, all_nodes = tree(bits)
    some = tree(bits[negative])
    rays = bits[positive]
    even = 0x5555555555555555
    opposite = (rays & even) << 1 | (rays >> 1) & even
    pairs = np.empty((len(negative) + 10_000, 2), np.int64)
    first, parts = 0, []
    while first < len(rays):
        first, found = _search(
            rays, opposite, first, most, *some, all_bits, all_common, all_nodes, pairs
        )
        parts.append(pairs[:found].copy())
    p, n = np.concatenate(parts).T
    return positive[p], negative[n]
