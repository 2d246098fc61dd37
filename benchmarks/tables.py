"""Markdown tables for the docs."""


def print_rows(header, rows):
    print("|", " | ".join(header), "|")
    print("|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)


def print_columns(columns, style=".2f"):
    """From each treebank's figures by row. A row that a treebank lacks is left empty."""
    rows = (
        [row, *(format(own[row], style) if row in own else "" for own in columns.values())]
        for row in dict.fromkeys(row for column in columns.values() for row in column)
    )
    print_rows(["", *(f"`{name}`" for name in columns)], rows)
