"""A Matter node: its data model, and the clusters of its root endpoint."""
