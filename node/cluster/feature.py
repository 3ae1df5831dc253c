from ..features.cluster import Cluster

__all__ = ["Cluster"]
