"""A search for keys in all that a day of commands leaves behind."""
