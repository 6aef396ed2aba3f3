"""How messages are cut out of the bytes of a plain UART."""
