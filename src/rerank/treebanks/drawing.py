"""Trees of either kind as SVG. All text is escaped, and nothing is loaded from elsewhere."""

import re
from collections.abc import Collection, Sequence
from html import escape
from itertools import accumulate
from unicodedata import bidirectional, east_asian_width

INK, FAINT, MARK = "#222", "#666", "#c2410c"
_LETTER, _LEVEL, _MARGIN = 7.6, 24, 10
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff\u202a-\u202e\u2066-\u2069]")


def svg(width: float, height: float, body: Sequence[str], title: str) -> str:
    size = f'width="{width:.0f}" height="{height:.0f}" viewBox="0 0 {width:.0f} {height:.0f}"'
    style = 'font-family="sans-serif" text-anchor="middle" style="background:#fff;direction:ltr"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size} {style}>'
        f"<title>{as_text(title)}</title>{''.join(body)}</svg>"
    )


def as_text(text: str) -> str:
    """Also without the characters that would reorder their neighbours."""
    return escape(_NOT_XML.sub("\ufffd", text))


def label(x: float, y: float, text: str, colour: str = INK, size: int = 13, more: str = "") -> str:
    weight = ' font-weight="bold"' * (colour == MARK)
    look = f'fill="{colour}" font-size="{size}"{weight}{more}'
    return f'<text x="{x:.1f}" y="{y:.1f}" {look}>{as_text(text)}</text>'


def line(path: str, colour: str = FAINT, more: str = "") -> str:
    width = 2 if colour == MARK else 1
    return f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width}"{more}/>'


def _width(text: str) -> float:
    return _LETTER * sum(1 + (east_asian_width(c) in "WF") + 0.25 * c.isupper() for c in text)


def is_leftward(words: Sequence[str]) -> bool:
    """Whether most letters are written from the right."""
    kinds = [bidirectional(letter) for word in words for letter in word]
    return kinds.count("R") + kinds.count("AL") > kinds.count("L")


def _centres(words: Sequence[str], *rows: Sequence[str]) -> tuple[list[float], float]:
    """Of each word's column, in the direction of writing, and the whole width."""
    widths = [
        max(_width(word), *(0.85 * _width(t) for t in own)) + 14 for word, *own in zip(words, *rows)
    ]
    total = sum(widths) + 2 * _MARGIN
    centres = [_MARGIN + end - width / 2 for end, width in zip(accumulate(widths), widths)]
    return [total - x for x in centres] if is_leftward(words) else centres, total


def arc_levels(heads: Sequence[int]) -> list[int]:
    """From 1, so that an arc lies above the shorter ones that it overlaps; 0 for the root's."""
    levels, taken = [0] * len(heads), [0] * (len(heads) + 1)
    for size, word in sorted(
        (abs(head - word), word) for word, head in enumerate(heads, 1) if head
    ):
        start = min(word, heads[word - 1])
        levels[word - 1] = 1 + max(taken[start : start + size])
        taken[start : start + size] = [levels[word - 1]] * size
    return levels


def dependency_svg(
    words: Sequence[str],
    tags: Sequence[str],
    heads: Sequence[int | None],
    deprels: Sequence[str],
    marked: Collection[int] = (),
    marked_tags: Collection[int] = (),
) -> str:
    """The arcs and the tags of the marked word ids stand out."""
    centres, width = _centres(words, tags, [f"{deprel} " for deprel in deprels])
    levels = arc_levels([head or 0 for head in heads])
    base, arcs, texts = _LEVEL * (max(levels) + 1) + 8, [], []
    for number, (x, head, level) in enumerate(zip(centres, heads, levels), 1):
        colour = MARK if number in marked else FAINT
        texts.append(label(x, base + 16, words[number - 1], MARK if number in marked else INK))
        texts.append(
            label(x, base + 32, tags[number - 1], MARK if number in marked_tags else FAINT, 11)
        )
        if head is None:
            continue
        top, start = base - _LEVEL * level, centres[head - 1]
        if head:
            side = 1 if x > start else -1
            start += side * (3 + 9 / level)
            bends = f"q0 -6 {6 * side} -6H{x - 6 * side:.1f}q{6 * side} 0 {6 * side} 6"
            arcs.append(line(f"M{start:.1f} {base}V{top + 6}{bends}V{base}", colour))
        else:
            top, start = 14, x
            arcs.append(line(f"M{x:.1f} {top}V{base}", colour))
        arcs.append(f'<path d="M{x:.1f} {base + 1}l-3.5 -7h7z" fill="{colour}"/>')
        halo = ' stroke="#fff" stroke-width="3" paint-order="stroke"'
        texts.append(label((start + x) / 2, top - 4, deprels[number - 1], colour, 11, halo))
    return svg(width, base + 40, arcs + texts, " ".join(words))


def phrase_svg(
    words: Sequence[str],
    tags: Sequence[str],
    phrases: Sequence[tuple[str, int, int]],
    marked: Collection[int] = (),
) -> str:
    """`phrases` are in the order of their opening brackets. Those with a marked index stand out."""
    longest = [""] * len(words)
    for name, start, _ in phrases:
        longest[start] = max(longest[start], name, key=len)
    centres, width = _centres(words, tags, longest)
    # From the innermost phrase out, each takes over the nodes that are still free under it.
    free = {start: (x, 0, start + 1) for start, x in enumerate(centres)}
    nodes = []
    for number, (name, start, end) in reversed(list(enumerate(phrases))):
        children, at = [], start
        while at < end:
            children.append(free.pop(at))
            at = children[-1][2]
        free[start] = (children[0][0] + children[-1][0]) / 2, 1 + max(c[1] for c in children), end
        nodes.append((name, MARK if number in marked else INK, free[start], children))
    step, body = _LEVEL + 10, []
    base = 18 + step * max(level for _, level, _ in free.values())
    for name, colour, (x, level, _), children in nodes:
        y = base - step * level
        body.append(label(x, y, name, colour, 12))
        edges = "".join(
            f"M{x:.1f} {y + 4}L{cx:.1f} {y + step - 13}V{base - step * c - 13}"
            for cx, c, _ in children
        )
        body.append(line(edges, MARK if colour == MARK else FAINT))
    for x, word, tag in zip(centres, words, tags):
        body += [label(x, base, tag, FAINT, 11), label(x, base + 18, word)]
    return svg(width, base + 28, body, " ".join(words))
