from hubemu.real_radio.search import Found, find_cpc

__all__ = ["Found", "find_cpc"]
