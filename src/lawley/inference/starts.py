"""Starting values for any model: the best of many guesses that are made from the data's own sizes."""

from math import prod

import numpy as np

from lawley.inference.likelihood import Likelihood

MOST_ROWS = 1000
SCREENED_ROWS = 48
MOST_GUESSES = 1500
MOST_INTEGRATED = 40
MOST_STARTS = 12
SCANNED_ROWS = 256
COARSE_SCAN, FINE_SCAN = 400, 20000  # values of one parameter
BANDS = 16


def representative_rows(likelihood: Likelihood, most: int = MOST_ROWS) -> np.ndarray:
    """All the rows, or a spread of them. Where the support moves they include the extremes, which bound it."""
    count = likelihood.design.rows
    if count <= most:
        return np.arange(count)
    rows = (np.arange(most) * 0.6180339887498949 % 1 * count).astype(int)  # no period in the data is in step with this
    if likelihood.model.law.support_moves:
        extremes = [pick(column) for column in likelihood.columns if column.ndim for pick in (np.argmin, np.argmax)]
        rows = np.append(rows, extremes)
    return np.unique(rows)


def _sizes(column: np.ndarray) -> tuple[float, float, float]:
    """A column's middle, typical size and spread."""
    ordered = np.sort(column, axis=None)
    low, middle, high = ordered[[len(ordered) // 4, len(ordered) // 2, 3 * len(ordered) // 4]]
    size = abs(ordered).mean() or 1.0
    return middle, size, high - low or ordered[-1] - ordered[0] or size


def _guesses(likelihood: Likelihood) -> list[np.ndarray]:
    """For each parameter, what it would be as a shape, a location, a threshold, a scale, a rate or a log of one."""
    model, values = likelihood.model, likelihood.data.values
    scales, places = [1.0, 0.3, 3.0], [0.1, -0.1, 1.0, -1.0, 0.0]
    for name in model.support:
        x = values[name]
        middle, size, spread = _sizes(x)
        scales += [size, spread, spread**2, 1 / size, 1 / spread, 1 / spread**2]
        places += [middle, middle - spread / 2, middle + spread / 2, np.log(size), -np.log(size)]
        if len(model.params) < 3 or len(x) < 20:  # a heavy tail gives each cluster of a few rows its own maximum
            places += list(np.sort(x)[np.linspace(0, len(x) - 1, 12).astype(int)]) if not model.known else []
        if model.law.support_moves:
            places += [x.min() - spread / 4, x.max() + spread / 4]
            scales += [abs(x).max() * 1.5]
        for known in model.known:
            centre, unit, _ = _sizes(values[known])
            scales += [unit, 1 / unit, size / unit, abs(x).max()]
            places += [centre, 1 / unit, -1 / unit, size / unit, abs(x).max()]
    result = []
    for low, high in likelihood.row.ends:
        if np.isfinite(low) and np.isfinite(high):
            options = np.append(low + (high - low) * np.array([0.5, 0.2, 0.8, 0.03, 0.97]), places[5:])
        elif np.isfinite(low) or np.isfinite(high):
            options = low + np.array(scales) if np.isfinite(low) else high - np.array(scales)
            options = np.append(options, places[5:] if model.law.support_moves else places[5:6])
        else:
            options = np.array(places)
        result.append(np.unique(options[(options > low) & (options < high)]))
    return result


def _line(options: np.ndarray, low: float, high: float, count: int) -> np.ndarray:
    """Values of one parameter, in order, that reach beyond all its guesses."""
    if np.isfinite(high - low):
        return np.linspace(low, high, count + 2)[1:-1]
    origin = low if np.isfinite(low) else high if np.isfinite(high) else 0.0
    sizes = abs(options - origin)[options != origin]
    steps = np.geomspace(sizes.min() / 10, sizes.max() * 3, count)
    values = np.concatenate([origin - steps, origin + steps])
    if np.isinf([low, high]).all():
        values = np.append(values, np.linspace(options.min(), options.max(), count))
    return np.unique(values[(values > low) & (values < high)])


def scanned_peaks(likelihood: Likelihood, point: np.ndarray) -> tuple[list[np.ndarray], bool]:
    """Other peaks on the lines through a point along each parameter that has no formula, the highest first.

    A line with many peaks, as a frequency's has, is scanned finely, and gives the best of each stretch. The flag
    says that some line has more peaks than the rows could make one by one, so that even a fine scan may skip some.
    """
    design, rows = likelihood.design, representative_rows(likelihood, SCANNED_ROWS)
    inputs = [value[rows] if np.ndim(value) else value for value in (*design.predictors(point), *likelihood.columns)]

    def heights(index: int, values: np.ndarray) -> np.ndarray:
        parts = [
            np.broadcast_to(
                likelihood.row.run(0, [*inputs[:index], part[:, None], *inputs[index + 1 :]])[0], (len(part), len(rows))
            ).sum(axis=1)
            for part in np.array_split(values, 1 + len(values) // 200)
        ]
        return np.nan_to_num(np.concatenate(parts), nan=-np.inf, posinf=-np.inf, neginf=-np.inf)

    found, is_dense = [], False
    with np.errstate(all="ignore"):
        for index, options in enumerate(_guesses(likelihood)):
            if design.matrices[index] is not None:
                continue
            for count in (COARSE_SCAN, FINE_SCAN):
                line = heights(index, values := _line(options, *likelihood.row.ends[index], count))
                peaks = 1 + np.flatnonzero((line[1:-1] > line[:-2] + 1e-9) & (line[1:-1] >= line[2:]))
                if len(peaks) < BANDS:
                    break
            is_dense |= len(peaks) > 2 * SCANNED_ROWS
            place = design.places[index].start
            peaks = peaks[(point[place] < values[peaks - 1]) | (point[place] > values[peaks + 1])]
            bands = peaks * BANDS // len(values)
            for band in np.unique(bands):
                peak = max(peaks[bands == band], key=line.__getitem__)
                found.append((line[peak], np.where(np.arange(len(point)) == place, values[peak], point)))
    return [peak for _, peak in sorted(found, key=lambda pair: -pair[0])], is_dense


def starting_points(likelihood: Likelihood) -> list[np.ndarray]:
    """For a likelihood with no formulas: the best guesses, each unlike those before it in as many ways as can be."""
    with np.errstate(all="ignore"):
        options = _guesses(likelihood)
        shape, most = [*map(len, options)], MOST_INTEGRATED if likelihood.row.loglik.depth else MOST_GUESSES
        if prod(shape) <= most:
            choices = np.indices(shape).reshape(len(shape), -1)
        else:
            choices = np.random.default_rng(0).integers(shape, size=(most, len(shape))).T
        rows = representative_rows(likelihood, SCREENED_ROWS)
        columns = [column[rows] if column.ndim else column for column in likelihood.columns]

        def score(chosen: np.ndarray) -> np.ndarray:
            grid = [values[picks, None] for values, picks in zip(options, chosen, strict=True)]
            total = np.broadcast_to(likelihood.row.run(0, [*grid, *columns])[0], (chosen.shape[1], len(rows))).sum(1)
            return np.where(np.isfinite(total), total, -np.inf)

        scores = score(choices)
        for place in 2 * [*range(len(shape))] if prod(shape) > most else ():
            # A sample of the grid is improved one parameter at a time, around its best few.
            leaders = choices[:, np.argsort(-scores)[: 1 + most // 200]]
            varied = np.repeat(leaders, shape[place], axis=1)
            varied[place] = np.tile(np.arange(shape[place]), leaders.shape[1])
            choices, scores = np.hstack([choices, varied]), np.append(scores, score(varied))
    ranked = choices[:, np.argsort(-scores)[: np.isfinite(scores).sum()]]
    picked: list[np.ndarray] = []
    likeness = np.zeros(ranked.shape[1])
    while len(picked) < MOST_STARTS and likeness.min(initial=np.inf) < len(shape):
        # Ranks count for something, or the most unlike guesses would all be hopeless ones.
        cost = np.where(likeness < len(shape), np.log1p(np.arange(len(likeness))) + 6 * likeness / len(shape), np.inf)
        picked.append(ranked[:, cost.argmin()])
        likeness = np.maximum(likeness, (ranked == picked[-1][:, None]).sum(axis=0))
    return [np.array([values[pick] for values, pick in zip(options, choice, strict=True)]) for choice in picked]
