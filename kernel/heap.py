"""A binary min-heap of integers in the first ``size`` elements of a column. The caller counts."""

from . import I64, kernel


@kernel
def heap_push(heap: I64, size: int, entry: int) -> None:
    at = size
    while at > 0 and heap[(at - 1) >> 1] > entry:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at] = entry


@kernel
def heap_pop(heap: I64, size: int) -> int:
    """Remove and return the least entry, which leaves ``size - 1``."""
    assert size > 0, "the heap is empty"
    size -= 1
    least, last, at, child = heap[0], heap[size], 0, 1
    while child < size:
        child += child + 1 < size and heap[child + 1] < heap[child]
        if heap[child] >= last:
            break
        heap[at], at, child = heap[child], child, 2 * child + 1
    heap[at] = last
    return int(least)
