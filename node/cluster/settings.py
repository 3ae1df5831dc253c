from ..config import ClusterConfig

__all__ = ["ClusterConfig"]
