"""A harness for each parser that we wrote. `make fuzz` runs them under atheris."""
