from tests.catalogue_support import made_up_ledger, own_folder

__all__ = ["made_up_ledger", "own_folder"]
