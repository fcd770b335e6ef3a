"""Name the points of a plot so that no name covers another, or a point."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

WIDTH, HEIGHT = 7.5, 12  # of a letter, with some room around it, in points
MARKER = 2.5  # half the width of a point
_TURNS = np.arange(3000)
# The places to try, from the nearest outwards, spread as a sunflower's seeds are.
_OFFSETS = (7 + 3 * np.sqrt(_TURNS))[:, None] * np.column_stack(
    [np.cos(2.4 * _TURNS), np.sin(2.4 * _TURNS)]
)


def place_labels(axis: Axes, labels: Mapping[str, Sequence[float]]) -> None:
    """Put each label at the nearest free place inside the axes, whose layout must be final."""
    scale = 72 / axis.figure.dpi
    low, high = axis.bbox.get_points() * scale
    spots = [np.zeros((0, 2)), *(np.asarray(group.get_offsets()) for group in axis.collections)]
    centres = axis.transData.transform(np.concatenate(spots)) * scale
    halves = np.full_like(centres, MARKER)
    for text, point in sorted(labels.items()):
        half = np.array([WIDTH * len(text) + 2, HEIGHT]) / 2
        places = axis.transData.transform(point) * scale + _OFFSETS
        is_free = ((places - half >= low) & (places + half <= high)).all(-1)
        for batch in np.array_split(range(len(places)), 20):  # most labels fit in the first
            is_free[batch] &= (abs(places[batch, None] - centres) >= half + halves).any(-1).all(-1)
            if is_free[batch].any():
                break
        if is_free.any():
            best = is_free.argmax()
            line = {"arrowstyle": "-", "color": "0.6", "lw": 0.4, "shrinkA": 0, "shrinkB": 1}
            axis.annotate(
                *(text, (point[0], point[1]), tuple(_OFFSETS[best])),
                textcoords="offset points",
                ha="center",
                va="center",
                bbox={"facecolor": "white", "alpha": 0.8, "pad": 0.5, "lw": 0},
                zorder=0.5,  # under the points, which its line may cross
                arrowprops=line if best > 12 else None,
            )
            centres, halves = np.vstack([centres, places[best]]), np.vstack([halves, half])
