def table(headings, rows):
    def line(cells):
        return "|" + "".join(f" {cell} |" if cell else " |" for cell in map(_escaped, cells))

    return "\n".join([line(headings), "|---" * len(headings) + "|", *map(line, rows)])


def code(*names):
    return ", ".join(f"`{name}`" for name in names)


def _escaped(cell):
    return cell.replace("|", r"\|")
