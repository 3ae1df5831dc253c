"""From a map's files to the arrays that kernels read."""
