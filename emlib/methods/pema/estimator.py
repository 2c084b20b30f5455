"""Principal elementary mode analysis."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from emlib.compiled import one_blas_thread
from emlib.errors import InputError, LimitError, check_whole
from emlib.methods.mixture import ModeMixture, read_training, share_left
from emlib.methods.pema.pathways import PathwaySearch
from emlib.methods.pema.search import select_modes
from emlib.methods.pema.stability import stability
from emlib.methods.pema.weights import learn_ridge, mix, shrunk_mix
from emlib.network.align import sample_labels
from emlib.network.model import Network
from emlib.network.naming import name_modes
from emlib.network.steady.samples import Bounds, Fluxes, directions, forbidden, read_fluxes

MAX_COMPONENTS = 50


class PEMA(ModeMixture):
    """Principal elementary mode analysis: the few modes that best explain all the samples.

    PEMA chooses the set J of `n_components` modes that minimises::

        ‖X − T·E_J‖²   over   T ≥ 0

    where the rows of E_J are those modes. Unlike a principal component, each is a real pathway,
    and a weight cannot be negative because a pathway cannot run backwards. X is not centred.

    Every subset is tried where that takes about a second or less: up to 4 of 100 modes, or 2 of
    4,000, for a dozen samples. Beyond that an iterated local search runs from a fixed seed, and
    the result may depend on the order of the modes. `exact_` tells which it was.

    Given a network in place of a list, PEMA needs no enumeration and reaches genome scale. It takes
    its candidates from `complete_fluxes` and `decompose`, and from the fluxes that would fit better
    than the modes chosen so far. Each mode that it returns is verified as balanced, directed and
    elementary, and is no internal loop. Where reactions are not measured, a mode's route is only
    the shortest that fits.

    Parameters
    ----------
    modes
        Modes × reactions, as from `elementary_modes`: a DataFrame or an array. To let a mode run
        both ways, give it twice, with opposite signs. Or a `Network`.
    n_components
        How many modes to choose: at most 50. A network gives fewer if no sample would use more.
        With one, ``"auto"`` takes the fewest that leave at most 1.5 times what ten modes leave, or
        0.1% of ‖X‖².
    scale
        Divide each reaction, of X and of the modes, by its standard deviation over the samples
        (by 1 if it is constant), so that small fluxes count as much as large ones. Where
        `deviations` are given, they set the weights instead.
    exhaustive
        False never tries every subset, which saves time over many fits. A network ignores it.

    Attributes
    ----------
    selected_
        The labels of the chosen modes, in the order of `modes`.
    components_, loadings_
        The chosen modes as they were given: an array, and the same with labels. A network's are
        named by `name_modes`, have a largest absolute flux of 1, and come in order of use.
    completed_
        With a network: the result of `complete_fluxes`.
    explained_
        The share of ‖X‖² that they explain, after any scaling or weighting.
    exact_
        Whether it is certain that no other modes explain more.
    scale_
        What each reaction was divided by.

    Notes
    -----
    The limits are 1,000,000 modes, and 20,000,000 for modes × samples. With deviations or empty
    cells, modes × samples × components should stay below 50,000,000. The method is that of
    Folch-Fortuny et al. (2016), doi 10.1039/c5mb00828j, with a different search.

    Examples
    --------
    >>> import emlib
    >>> import pandas as pd
    >>> modes = pd.DataFrame(
    ...     [[1, 1, 0, 0], [1, 0, 1, 0], [1, 0, 0, 1]],
    ...     index=["respiration", "fermentation", "growth"],
    ...     columns=["glucose", "CO2", "ethanol", "biomass"],
    ... )
    >>> X = pd.DataFrame([[5, 4, 0, 1], [3, 1, 0, 2]], columns=modes.columns)
    >>> model = emlib.PEMA(modes, n_components=2).fit(X)
    >>> model.selected_.tolist(), round(model.explained_, 6), model.exact_
    (['respiration', 'growth'], 1.0, True)
    >>> model.transform(X).round(6)
    array([[4., 1.],
           [1., 2.]])

    With a network, and only some of its reactions measured:

    >>> study = emlib.datasets.load_pichia()
    >>> model = emlib.PEMA(study.network, 4).fit(study.X.filter(like="EX_"))
    >>> model.loadings_.shape
    (4, 44)
    """

    scale_: np.ndarray
    exact_: bool

    def __init__(
        self, modes: Any, n_components: int | str = 3, scale: bool = False, exhaustive: bool = True
    ) -> None:
        self.modes = modes
        self.n_components = n_components
        self.scale = scale
        self.exhaustive = exhaustive

    def fit(
        self, X: Any, y: None = None, deviations: Any = None, *, bounds: Bounds | None = None
    ) -> Self:
        """Choose the modes.

        Parameters
        ----------
        X
            Samples × reactions: a DataFrame, matched by column name, or an array in the order of
            the modes' columns. An absent column or an empty cell is left out of the fit.
        y
            Ignored.
        deviations
            Standard deviations, shaped like X. An uncertain cell counts for less.
        bounds
            With a network: ``{sample: {reaction: (lower, upper)}}``, as for `complete_fluxes`.
            A sample gives no weight to a mode that its bounds forbid, here or in `transform`.
        """
        self.__dict__.pop("stability_", None)
        net = self.modes if isinstance(self.modes, Network) else None
        if bounds and not net:
            raise InputError("bounds need a network in place of the list of modes.")
        # For a network, any one mode serves to read the samples by.
        listed = pd.DataFrame(1.0, [0], net.reactions) if net else self.modes
        listed, values, trust = read_training(listed, X, deviations)
        trust = self._scaled(values, trust, deviations)
        if net:
            with one_blas_thread():
                self._search_network(net, read_fluxes(net, X, deviations, bounds), values, trust)
        else:
            size = self._size(len(listed))
            chosen, self.exact_ = select_modes(
                listed.to_numpy(), values, trust, size, self.exhaustive
            )
            self.loadings_ = listed.iloc[chosen]
        self._keep_columns(X)
        self._bounds = dict(bounds or {})
        self.selected_ = self.loadings_.index
        self._known = known = trust.any(axis=0)
        modes = self.loadings_.to_numpy()[:, known]
        self._ridge = learn_ridge(values[:, known], trust[:, known], modes)
        self.explained_ = self._share(values, trust, self._allowed(X, None))
        return self

    def _search_network(
        self, net: Network, fluxes: Fluxes, values: np.ndarray, trust: np.ndarray
    ) -> None:
        size = None if self.n_components == "auto" else self._size()
        search = PathwaySearch(net, fluxes, values[:, fluxes.measured], trust[:, fluxes.measured])
        pool, chosen = search.pool, search.best(size) if size else search.fewest()
        self.loadings_ = pd.DataFrame(pool.modes[chosen].toarray(), columns=net.reactions)
        self.loadings_.index = name_modes(self.loadings_, net)
        self.completed_ = pd.DataFrame(search.completed, fluxes.samples, net.reactions)
        self.exact_ = pool.residual(chosen) < 1e-12
        self._search = net, pool, chosen

    def _size(self, modes: float = np.inf) -> int:
        size = check_whole("n_components", self.n_components, modes, ", the number of modes")
        if size > MAX_COMPONENTS:
            raise LimitError(f"n_components is {size}, and PEMA's limit is {MAX_COMPONENTS}.")
        return size

    def _scaled(self, values: np.ndarray, trust: np.ndarray, deviations: Any) -> np.ndarray:
        self.scale_ = np.ones(values.shape[1])
        if self.scale and deviations is None:
            spread = pd.DataFrame(values).where(trust > 0).std().to_numpy()
            # The spread of a constant reaction may be rounding error rather than exactly zero.
            self.scale_ = np.where(spread > 1e-12 * abs(values).max(axis=0), spread, 1.0)
        return trust / self.scale_

    @cached_property
    def stability_(self) -> pd.DataFrame:
        """With a network: how firm each mode's ``conversion`` and ``route`` are, from 0 to 1.

        Each is the share of 20 resamplings, of the samples and their noise, that choose a mode like
        it from the same candidates. The same conversion has the same substrates and products in
        much the same proportions. The same route also has the same major fluxes among the measured
        reactions. It says nothing of unmeasured ones, and is computed on first use.
        """
        if not hasattr(self, "_search"):
            raise AttributeError("stability_ needs a PEMA that was fitted on a network.")
        with one_blas_thread():
            return pd.DataFrame(stability(*self._search), self.selected_, ["conversion", "route"])

    def transform(
        self, X: Any, deviations: Any = None, *, bounds: Bounds | None = None
    ) -> np.ndarray:
        """Samples × modes: the non-negative weights, in the units of the modes.

        They shrink as empty cells hide a mode's reactions, and are NaN with no measurement at all.
        Without `bounds`, a sample has those that `fit` was given under its name.
        """
        values, trust = self._read(X, deviations)
        modes, known = self.loadings_.to_numpy(), self._known
        allowed = np.broadcast_to(self._allowed(X, bounds), (len(values), len(modes)))
        weights = mix(values, trust, modes, allowed)
        weights[~trust[:, known].any(axis=1)] = np.nan
        for row in np.flatnonzero(~trust[:, known].all(axis=1)):
            x, w, may = values[row, known], trust[row, known], allowed[row]
            if w.any() and may.any():
                weights[row, may] = shrunk_mix(x, w, modes[may][:, known], self._ridge[may])
        return weights

    def score(
        self, X: Any, y: None = None, deviations: Any = None, *, bounds: Bounds | None = None
    ) -> float:
        """The share of ‖X‖² that the mixture explains, over the measured cells, as weighted."""
        return self._share(*self._read(X, deviations), self._allowed(X, bounds))

    def _share(self, values: np.ndarray, trust: np.ndarray, allowed: np.ndarray) -> float:
        modes = self.loadings_.to_numpy()
        return 1 - share_left(values, trust, mix(values, trust, modes, allowed) @ modes)

    def _allowed(self, X: Any, bounds: Bounds | None) -> np.ndarray:
        """Samples × modes: whether the sample's bounds let the mode run."""
        if not isinstance(self.modes, Network):
            return np.array([[True]])
        samples = sample_labels(X)
        if bounds is None:
            bounds = {sample: own for sample, own in self._bounds.items() if sample in samples}
        return ~forbidden(self.loadings_.to_numpy(), directions(self.modes, samples, bounds)).T

    def _read(self, X: Any, deviations: Any) -> tuple[np.ndarray, np.ndarray]:
        values, trust = super()._read(X, deviations)
        return values, trust / self.scale_ if deviations is None else trust
