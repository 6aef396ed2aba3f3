"""The rule engine. A rule is a plain bundle, and `parts` has what one can hold."""
