from .intrinsics import prefetch as prefetch
