"""The folders that hold what belongs to the user, not to one hub: keys and the catalogue.

Not from platformdirs, whose own pytest plugin would load in every test run of a user.
"""

import os
import sys
from pathlib import Path

CONFIG_VARIABLE = "HUBEMU_CONFIG"


def user_data_folder() -> Path:
    return _user_folder("XDG_DATA_HOME", ".local/share")


def user_config_folder() -> Path:
    return _user_folder("XDG_CONFIG_HOME", ".config")


def _user_folder(variable: str, usual: str) -> Path:
    if sys.platform == "win32":
        variable, usual = "LOCALAPPDATA", "AppData/Local"
    elif sys.platform == "darwin":
        usual = "Library/Application Support"
    return Path(os.environ.get(variable) or Path.home() / usual, "hubemu")
