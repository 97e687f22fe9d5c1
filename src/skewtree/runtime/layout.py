"""Plain-text tables."""

from collections.abc import Container, Sequence


def aligned(lines: Sequence[Sequence[str]], left: Container[int] = (0,), indent: int = 2) -> str:
    """Columns two spaces apart, flush right except those numbered in `left`."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, cells)) for cells in zip(*lines, strict=True)]

    def padded(column: int, text: str) -> str:
        gap = " " * (widths[column] - cell_len(text))
        return text + gap if column in left else gap + text

    rows = ("  ".join(padded(*each) for each in enumerate(line)) for line in lines)
    return "\n".join((" " * indent + row).rstrip() for row in rows)
