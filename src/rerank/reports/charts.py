"""Plots as SVG."""

import math
from collections.abc import Mapping, Sequence

from rerank.treebanks.drawing import FAINT, INK, MARK, label, line, svg

_COLOURS = ("#0072b2", "#009e73", "#cc79a7", "#b8860b", "#56b4e9", "#7b3294")
_LEFT, _TOP, _WIDTH, _HEIGHT = 52, 12, 380, 240
_START, _END = ' text-anchor="start"', ' text-anchor="end"'

Points = Sequence[tuple[float, float]]


def _ticks(low: float, high: float) -> list[float]:
    step = next(s for s in (0.1, 0.2, 0.5, 1, 2, 5, 10, 20) if (high - low) / s <= 6)
    first = math.floor(low / step + 1e-9)
    return [n * step for n in range(first, max(math.ceil(high / step - 1e-9), first + 1) + 1)]


def curves(
    series: Mapping[str, Points],
    ticks: Mapping[float, str],
    axes: tuple[str, str],
    diagonal: bool = False,
) -> str:
    """The last of the `series` stands out. `ticks` are along x."""
    values = [0, 1] if diagonal else [y for points in series.values() for _, y in points]
    levels, (left, right) = _ticks(min(values), max(values)), (min(ticks), max(ticks))

    def at(x: float, y: float) -> tuple[float, float]:
        across, up = (x - left) / (right - left), (y - levels[0]) / (levels[-1] - levels[0])
        return round(_LEFT + _WIDTH * across, 1), round(_TOP + _HEIGHT * (1 - up), 1)

    bottom, body = _TOP + _HEIGHT, []
    for level in levels:
        y = at(left, level)[1]
        body += [
            line(f"M{_LEFT} {y}h{_WIDTH}", "#ddd"),
            label(_LEFT - 6, y + 4, f"{level:g}", FAINT, 11, _END),
        ]
    body += [label(at(x, 0)[0], bottom + 16, name, FAINT, 11) for x, name in ticks.items()]
    body.append(label(_LEFT + _WIDTH / 2, bottom + 34, axes[0]))
    body.append(label(-_TOP - _HEIGHT / 2, 14, axes[1], more=' transform="rotate(-90)"'))
    if diagonal:
        body.append(line(f"M{_LEFT} {bottom}l{_WIDTH} -{_HEIGHT}", more=' stroke-dasharray="4"'))
    for number, (name, points) in enumerate(series.items()):
        colour = MARK if number == len(series) - 1 else _COLOURS[number % len(_COLOURS)]
        places = [at(*point) for point in points]
        body.append(line("M" + "L".join(f"{x} {y}" for x, y in places), colour))
        body += [f'<circle cx="{x}" cy="{y}" r="3" fill="{colour}"/>' for x, y in places]
        body.append(label(_LEFT + _WIDTH + 14, _TOP + 12 + 18 * number, name, colour, 13, _START))
    return svg(_LEFT + _WIDTH + 130, bottom + 42, body, f"{axes[1]} by {axes[0]}")


def bars(values: Mapping[str, float], title: str, style: str = ".2f") -> str:
    """A row each; those below 0 stand out."""
    left = 12 + 7.2 * max(map(len, values), default=0)
    low, high = min(0, *values.values(), 0), max(0, *values.values(), 1e-9)
    scale, body = 260 / (high - low), []
    for row, (name, value) in enumerate(values.items()):
        x, y, size = left + scale * (min(value, 0) - low), 20 * row + 3, scale * abs(value)
        fill = MARK if value < 0 else _COLOURS[0]
        body.append(f'<rect x="{x:.1f}" y="{y}" width="{size:.1f}" height="14" fill="{fill}"/>')
        body.append(label(left - 8, y + 12, name, INK, 12, _END))
        body.append(label(x + size + 5, y + 12, format(value, style), FAINT, 11, _START))
    return svg(left + 320, 20 * len(values) + 4, body, title)
