from .intrinsics import SOCKET_KERNELS_WORK as SOCKET_KERNELS_WORK
from .intrinsics import receive as receive
from .intrinsics import send as send
