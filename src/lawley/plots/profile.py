"""The plot of a profile log likelihood."""

from dataclasses import replace
from typing import Any

from lawley.inference.interval import normal_quantile
from lawley.inference.profile import Profile
from lawley.plots.axes import axes, literal


def plot_profile(profile: Profile, ax: Any, level: float) -> Any:
    cutoff = normal_quantile(level) ** 2 / 2
    drop, ax = max(4.0, 1.5 * cutoff), axes(ax)
    plain = [replace(profile, adjustment=None)] if profile.adjustment else []
    for shown in (profile, *plain):
        values, heights = shown.curve(drop)
        style = {"linewidth": 2} if shown is profile else {"color": "0.45", "linestyle": "--", "linewidth": 1.2}
        ax.plot(values, heights - shown(shown.maximum), label=shown.title, **style)
    ax.axhline(-cutoff, color="0.3", linewidth=0.8, linestyle=":", label=f"{100 * level:g}% cutoff")
    ax.set(xlabel=literal(profile.name), ylabel="log likelihood, less its maximum", ylim=(-drop, 0.06 * drop))
    ax.legend(frameon=False)
    return ax
