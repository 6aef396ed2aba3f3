"""The keys whose images may run on this user's computer. They are in the user's config folder:

signing-key   the user's own, made on first use
trusted/      one file for each colleague's public key, named by the key, with a name in it
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hubemu_firmware.board import BOARD_VERSION

from ..bounded_file import read_bounded
from ..config import CONFIG_VARIABLE, user_config_folder
from ..errors import HubError
from ..private_file import write_private
from .errors import BadImage
from .format import AppImage, parse
from .signing import KEY_BYTES, SigningKey, is_signed_by, key_from_text, key_text


class Trust:
    """Reads the folder anew for each question, so that a running hub sees a change."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        folder = folder or os.environ.get(CONFIG_VARIABLE)
        if not folder:
            # On macOS and Windows the folder above is the data folder too, with the state in it.
            folder = user_config_folder() / "keys"
        self.folder = Path(folder).expanduser().absolute()
        self._key_path = self.folder / "signing-key"
        self._trusted = self.folder / "trusted"

    def signing_key(self) -> SigningKey:
        """The user's own, which is made if there is none."""
        if (key := self._own_key()) is None:
            import filelock

            with self._file_errors():
                self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
                # Of two first builds at once, the later must not replace the key of the earlier.
                with filelock.FileLock(self.folder / "signing-key.lock"):
                    if (key := self._own_key()) is None:
                        seed = os.urandom(KEY_BYTES)
                        write_private(self._key_path, f"{seed.hex()}\n".encode())
                        key = SigningKey(seed)
        return key

    def colleagues(self) -> dict[str, str]:
        """Their names, by key."""
        found = {}
        with self._file_errors():
            for path in sorted(self._trusted.glob("?" * 2 * KEY_BYTES)):
                with suppress(ValueError):
                    name = read_bounded(path, 1).decode(errors="replace").strip()
                    found[key_text(bytes.fromhex(path.name))] = name
        return found

    def add(self, key: str, name: str = "") -> None:
        path = self._trusted / key_from_text(key).hex()
        if not name.isprintable():
            raise HubError("A key's name is one line of text.")
        with self._file_errors():
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._trusted.mkdir(exist_ok=True, mode=0o700)
            write_private(path, f"{name}\n".encode())

    def remove(self, key_or_name: str) -> list[str]:
        """Returns the keys that are no longer trusted."""
        colleagues = self.colleagues().items()
        keys = [key for key, name in colleagues if key_or_name in (key, name or key)]
        if not keys:
            raise HubError("No colleague has that key or name. `hubctl trust list` shows them.")
        with self._file_errors():
            for key in keys:
                (self._trusted / key_from_text(key).hex()).unlink(missing_ok=True)
        return keys

    def trusts(self, public: bytes) -> bool:
        if key_text(public) in self.colleagues():
            return True
        own = self._own_key()
        return own is not None and own.public == public

    def _own_key(self) -> SigningKey | None:
        with self._file_errors():
            try:
                return SigningKey(bytes.fromhex(read_bounded(self._key_path, 1).decode()))
            except FileNotFoundError:
                return None
            except ValueError:
                raise HubError(
                    f"{self._key_path} is damaged. Restore it, or move it away to get a new key."
                ) from None

    @contextmanager
    def _file_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise HubError(f"Cannot use the keys in {self.folder}: {error.strerror}.") from None


def verify(data: bytes, trust: Trust | None = None) -> AppImage:
    """The image, if it may boot: the stock one, or one for this `Board` with a trusted signer."""
    from .builder import stock_bytes

    image = parse(data)
    if image.signer is None:
        if image.data == stock_bytes():
            return image
        raise BadImage(
            "The image is not signed, and is not this release's stock image."
            " Build it with `hubctl build`."
        )
    if not is_signed_by(image.signer, image.signed_part, image.signature):
        raise BadImage("The image's signature is wrong: it was changed after it was built.")
    try:
        is_trusted = (trust or Trust()).trusts(image.signer)
    except HubError as error:
        raise BadImage(f"The image's signer cannot be checked. {error}") from None
    if not is_trusted:
        raise BadImage(
            "The image is signed by a key that you do not trust. If its owner may run code on this"
            f" computer: hubctl trust add {key_text(image.signer)}"
        )
    check_board_version(image.board_version)
    return image


def check_board_version(version: int) -> None:
    if version != BOARD_VERSION:
        raise BadImage(
            f"The image is built for Board version {version}, and this release of hubemu has"
            f" version {BOARD_VERSION}. Carry your changes over to this release's firmware."
        )
