"""A `Chart` as SVG that needs no style sheet, for a page."""

from xml.etree.ElementTree import Element, SubElement, tostring

from tensorwood.analysis.chart import LINE, SLANT, Chart, drawing
from tensorwood.model.phrases import number

_SERIES = ("#0072b2", "#009e73", "#cc79a7")
_ROW, _SOFT, _FAINT = "#ee8a00", "#566070", "#d9dee5"
_MOST_TIPS = 300


def chart_svg(chart: Chart, width: int = 440, height: int = 280) -> str:
    """Markup in which all text is escaped, so a template marks it `safe`."""
    column, score = chart.curves[0][1].column, chart.score
    colours = [_SERIES[(chart.series + at) % len(_SERIES)] for at in range(len(chart.curves))]
    shown = drawing(chart, width - LINE, height - 2 * LINE - 8)
    svg = Element("svg", viewBox=f"0 0 {width} {height}", role="img")
    svg.set("aria-label", f"The {score.title} against {column}")
    frame = SubElement(svg, "g", transform=f"translate({LINE} {LINE + 4})")

    def add(kind: str, **attributes: object) -> Element:
        written = {
            name.replace("_", "-"): f"{value:.1f}" if isinstance(value, float) else str(value)
            for name, value in attributes.items()
        }
        return SubElement(frame, kind, written)

    def write(
        words: str, x: float, y: float, anchor: str = "middle", fill: str = _SOFT, turn: int = 0
    ) -> None:
        add(
            "text",
            transform=f"translate({x:.1f} {y:.1f}) rotate({-turn})",
            style=f"font: 12px system-ui, sans-serif; text-anchor: {anchor}; fill: {fill}",
        ).text = words

    for y, words in shown.up:
        add("path", d=f"M{shown.left:.1f} {y:.1f}H{shown.right:.1f}", stroke=_FAINT, stroke_width=0.6)
        write(words, shown.left - 5, y + 4, "end")
    for x, words in shown.across:
        write(words, x, shown.bottom + 14, *(("end", _SOFT, SLANT) if shown.slanted else ()))
    for left, right, top, _ in shown.bars:
        add("rect", x=left, y=top, width=max(right - left - 0.6, 0.6), height=shown.bottom - top, fill=_FAINT)
    add("path", d=f"M{shown.left:.1f} {shown.bottom:.1f}H{shown.right:.1f}", stroke=_SOFT)
    if shown.divider is not None:
        add("path", d=f"M{shown.divider:.1f} {shown.top:.1f}V{shown.bottom:.1f}", stroke=_FAINT)
    if shown.cutoff is not None and score.cutoff is not None:
        across = f"M{shown.left:.1f} {shown.cutoff:.1f}H{shown.right:.1f}"
        add("path", d=across, stroke=_SOFT, stroke_dasharray="5 4")
        write(f"cut-off {number(score.cutoff, exact=True)}", shown.right, shown.cutoff - 4, "end")
    for at, points in shown.lines:
        corners = " ".join(dict.fromkeys(f"{x:.1f},{y:.1f}" for x, y in points))
        add("polyline", points=corners, fill="none", stroke=colours[at], stroke_width=2)
    for spot in shown.spots:
        name, curve = chart.curves[spot.curve]
        if spot.is_dot:
            mark = add("circle", cx=(spot.left + spot.right) / 2, cy=spot.y, r=4)
            mark.set("style", f"fill: {colours[spot.curve]}; fill-opacity: 1")
        elif len(shown.spots) <= _MOST_TIPS:
            mark = add("rect", x=spot.left, y=spot.y - 4, width=spot.right - spot.left, height=8, opacity=0)
        else:
            continue
        SubElement(
            mark, "title"
        ).text = f"{name}, {curve.where(spot.step)}: {score.text(curve.of(spot.step))}"
    if own := shown.own:
        add("circle", cx=own.left, cy=own.y, r=6.5, style=f"fill: none; stroke: {_ROW}; stroke-width: 2")
    x = shown.left
    for at, (name, _) in enumerate(chart.curves):
        write(f"● {name}", x, -6, "start", colours[at])
        x += 6.6 * len(name) + 28
    title = f"{column} ({shown.left_out})" if shown.left_out else column
    write(title, (shown.left + shown.right) / 2, height - LINE - 9)
    write(score.title, -4, (shown.top + shown.floor) / 2, turn=90)
    return tostring(svg, encoding="unicode")
