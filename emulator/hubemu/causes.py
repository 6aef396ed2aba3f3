"""Which effect sent the bytes that are on their way."""

_MOST = 1024


class Causes(dict[bytes, str | None]):
    """For bytes that may arrive during another effect's turn. Some never do, so the oldest go."""

    def keep(self, data: bytes, cause: str | None) -> None:
        self[data] = cause
        if len(self) > _MOST:
            del self[next(iter(self))]
