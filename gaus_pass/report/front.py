"""A sweep as a table, as CSV and as a plot."""

import csv
import io

from gaus_pass.design.sweep import Sweep
from gaus_pass.options import option_text
from gaus_pass.report.summary import text_table


def front_table(sweep: Sweep) -> str:
    """The front, which must not be empty, as lines of text."""
    names = list(sweep.front[0].figures())
    rows = ((*map(str, p.figures().values()), option_text(p.options)) for p in sweep.front)
    return text_table((*names, "options"), rows, numbers=names)


def sweep_csv(sweep: Sweep) -> str:
    """Every point, with whether it is on the front, beaten or failed."""
    text = io.StringIO()
    columns = ["status", *sweep.front[0].figures(), "options", "error"]
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    front = set(map(id, sweep.front))
    for point in sweep.points:
        row: dict[str, object] = {"options": option_text(point.options)}
        if point.error is None:
            row |= {"status": "front" if id(point) in front else "beaten", **point.figures()}
        else:
            # The prefix keeps a spreadsheet from taking a file's name for a formula.
            row |= {"status": "failed", "error": f"error: {point.error}"}
        writer.writerow(row)
    return text.getvalue()


def sweep_plot(sweep: Sweep, image_format: str) -> bytes:
    """One panel for each figure that varies, against the first of them, or cycles against area."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    points = [point.figures() for point in sweep.points if point.error is None]
    front = [point.figures() for point in sweep.front]
    varying = [name for name in front[0] if len({point[name] for point in points}) > 1]
    across, *others = varying or ["cycles"]
    pairs = [(across, name) for name in others or ["cycles" if across == "cost" else "cost"]]
    if area := sweep.front[0].area:
        up = "cycles" if "cycles" in front[0] else "dsp"
        pairs = [(name, up) for name in area if name in varying and name != up] or [("lut", up)]
    groups = ("beaten", "#bbbbbb", points), ("front", "#0072b2", front)
    with rc_context({"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": ""}):
        figure = Figure(figsize=(4.2 * len(pairs), 3.4), layout="constrained")
        panels = figure.subplots(1, len(pairs), squeeze=False)[0]
        for axes, (across, name) in zip(panels, pairs, strict=True):
            for label, colour, group in groups:
                xs, ys = ([point[axis] for point in group] for axis in (across, name))
                axes.scatter(xs, ys, color=colour, label=label)
            axes.set(xlabel=across, ylabel=name)
            for axis, figure_name in ((axes.xaxis, across), (axes.yaxis, name)):
                axis.set_major_locator(MaxNLocator(6, integer=figure_name != "cycle-time"))
        figure.axes[0].legend()
        figure.savefig(image := io.BytesIO(), format=image_format, metadata={"Date": None})
    return image.getvalue()
