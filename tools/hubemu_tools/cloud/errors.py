"""How a request can fail. The vendor's SDK reads only the status."""

from hubemu.errors import HubError

STATUSES = {
    "bad_request": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "wrong_method": 405,
    "conflict": 409,
    "too_large": 413,
    "internal_error": 500,
    "cloud_offline": 503,
    "unavailable": 503,
}


class Refusal(HubError):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
