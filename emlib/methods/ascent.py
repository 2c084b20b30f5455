"""First solver."""

import numpy as np

from emlib.methods.cholesky import Pattern, dot, factorise, kernel, solve


@kernel
def project(v, low, high, bound, z):
    n = len(v)
    top = 0.0
    for j in range(n):
        z[j] = min(max(v[j], low[j]), high[j])
        top = max(top, abs(z[j]))
    lo, hi, tau = 0.0, top, 0.0
    for step in range(50):
        s1 = s2 = 0.0
        for j in range(n):
            x = max(abs(z[j]) - tau, 0.0)
            s1 += x
            s2 += x * x
        if s1 * s1 <= bound * bound * s2:
            if step == 0:
                break
            hi = tau
        else:
            lo = tau
        tau = (lo + hi) / 2
    for j in range(n):
        z[j] = np.sign(z[j]) * max(abs(z[j]) - tau, 0.0)
    norm = np.sqrt(np.sum(z * z))
    if norm > 0:
        z /= norm


@kernel
def ascend(pattern: Pattern, A, measured, low, high, lam, l1, bound, start, tol, steps):
    n, m = len(low), len(pattern.rows.start) - 1
    z, u, s, y = np.zeros(n), np.zeros(n), np.zeros(m), np.zeros(m)
    project(start, low * 1e300, high * 1e300, bound, z)
    r, q = 1.0, (1.0 if l1 else lam)
    factor = factorise(pattern, np.full(n, r), np.full(m, 1 / q))
    for _ in range(steps):
        w = r * z - u
        w[measured] += A.T @ (A @ z[measured])
        c = s - y / q
        solve(pattern, factor, w, c)
        if l1:
            y = np.minimum(np.maximum(c + q * s, -lam / 2), lam / 2)
            s = s + (c - y) / q
        old = z.copy()
        project(r * w + u, low * 1e300, high * 1e300, bound, z)
        u += r * (w - z)
        if np.sum((w - z) ** 2 + (z - old) ** 2) < tol * tol:
            break
    value = np.sum((A @ z[measured]) ** 2)
    for i in range(m):
        x = dot(pattern.rows, i, z)
        value -= lam * (abs(x) if l1 else x * x)
    return z, (value if z.any() else -np.inf)
