"""Show summaries and progress in a notebook."""

import html
import sys
from collections.abc import Callable, Iterable, Sequence


def html_table(caption: str, rows: Sequence[Iterable[object]]) -> str:
    """Return a table whose first row is its header. Every cell stays text."""

    def line(cells: Iterable[object], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(str(c))}</{tag}>" for c in cells) + "</tr>"

    body = "".join(line(row, "td") for row in rows[1:])
    table = f"<table><thead>{line(rows[0], 'th')}</thead><tbody>{body}</tbody></table>"
    # The classes keep MathJax from reading a $ in a form.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{html.escape(caption)}</p>{table}</div>'


def is_in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def progress_line(title: str) -> Callable[[float, str], None]:
    """Show a bar below a title, and return the function that moves it. This needs no widgets."""
    from IPython.display import display

    def bundle(share: float, status: str) -> dict[str, str]:
        bar = f'<progress value="{share:.3f}"></progress>'
        return {
            "text/plain": f"{title}\n{share:.0%} {status}",
            "text/html": f"{html.escape(title)}<br>{bar} {html.escape(status)}",
        }

    handle = display(bundle(0, "compiling"), raw=True, display_id=True)
    return lambda share, status: handle.update(bundle(share, status), raw=True)
