"""All that touches numba. With the JIT off, none of these modules is imported."""

import os

JIT_IS_ON = not int(os.environ.get("NUMBA_DISABLE_JIT") or 0)
