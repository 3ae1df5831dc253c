"""The optional parts of a node. ``order`` lists them."""
