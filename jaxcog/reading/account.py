"""Account for every line and column of a sheet: as read, or as set aside for a reason."""

from collections import defaultdict
from collections.abc import Collection

from jaxcog.exceptions import JaxcogError, some, warn
from jaxcog.reading.decisions import Decisions
from jaxcog.reading.layouts.choosing import Layout

READ, HEADER, TITLE = "read", "of the header", "above the header"
NO_FORM, UNFIT = "without a form", "that fit no row of the layout"
FEW = 5  # lines


def account_for(
    layout: Layout, with_forms: Collection[int], decisions: Decisions, is_whole: bool
) -> None:
    """Record what became of each line, and object if much was set aside.

    `with_forms` has the lines that gave a form. `is_whole` says that every language was asked for.
    """
    name, sheet, columns, grid = layout
    body = {line for line, _ in sheet.rows} | {line for row in sheet.addresses for line, _ in row}
    classes = {row[index][0] for row in sheet.addresses for index in columns.about.values()}
    below = [row.cells for row in grid.rows if row.line >= sheet.header.line]
    header, reasons = below[: 1 + (name == "two-row-header")], dict(grid.skipped)
    for line, cells in (row for row in grid.rows if row.line):
        if line in with_forms or line < sheet.header.line:
            reasons[line] = READ if line in with_forms else TITLE
        elif cells in header and sheet.header.line:
            reasons[line] = HEADER
        else:
            reasons[line] = READ if line in classes else NO_FORM if line in body else UNFIT
    lines = decisions.lines[sheet.path.name] = defaultdict(list)
    for line in sorted(reasons):
        lines[reasons[line]].append(line)
    used = sheet.places or range(len(sheet.header.cells))
    filled = {at for line, own in grid.rows if line in with_forms for at, c in enumerate(own) if c}
    decisions.columns[sheet.path.name] |= {f"column {at + 1}": "ignore" for at in filled - {*used}}

    lost = [line for line in sorted(reasons) if reasons[line] in (TITLE, UNFIT)]
    read, told = len(lines.get(READ, ())), f"{sheet.path}, read as {name}: set aside"
    if len(lost) > max(read, FEW):
        raise JaxcogError(
            f"{told} lines {some(lost, 3)}, and read only {read}. Start it with a header that "
            "names each column, or name its layout with --layout."
        )
    if len(lost := lost + lines.get(NO_FORM, []) * is_whole) > max(read / 3, FEW):
        warn(f"{told} {len(lost)} lines, and read {read}. `jaxcog data inspect` says why.")
