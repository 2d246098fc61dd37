"""Markdown tables for the docs."""


def print_columns(columns, style=".2f"):
    """From each treebank's figures by row. A row that a treebank lacks is left empty."""
    print("| |", " | ".join(f"`{name}`" for name in columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for row in dict.fromkeys(row for column in columns.values() for row in column):
        cells = (format(column[row], style) if row in column else "" for column in columns.values())
        print(f"| {row} |", " | ".join(cells), "|")
