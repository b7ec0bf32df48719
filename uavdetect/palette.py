"""Class colours: Okabe and Ito's colour-blind-safe set, the same in the window and in saved video."""

from collections.abc import Iterable
from itertools import cycle

FAMILIAR = {"drone": "#F0641E", "bird": "#00B383", "airplane": "#56B4E9", "helicopter": "#DD8AB8"}
OTHERS = ("#F0E442", "#E69F00", "#3D8FD9", "#B8B8B8", "#A78BFA", "#B5D96A")
LINES = ("#3D8FD9", "#E69F00", "#00B383", "#DD8AB8", "#F0641E", "#A78BFA", "#56B4E9", "#8A8F98")  # of plots


def class_colours(classes: Iterable[str]) -> dict[str, str]:
    others = cycle(OTHERS)
    return {name: FAMILIAR.get(name.casefold()) or next(others) for name in dict.fromkeys(classes)}
