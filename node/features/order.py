from . import features_for

__all__ = ["features_for"]
