"""What can be wrong with firmware, as source or as an image."""

from ..errors import HubError


class BadImage(HubError):
    """An image is damaged, is not ours, or may not boot."""


class BuildError(HubError):
    """The source cannot become an image. `problems` has each `file:line: text`."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        more = len(self.problems) - 1
        return self.problems[0] + (f" (and {more} more)" if more else "")
