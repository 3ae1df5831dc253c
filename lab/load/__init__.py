"""The load tool behind ``truestep load``. Internal: nothing here is public.

    runner -> survey (terrain, clock) -> roles (who, where) -> worker processes -> report
    in a worker: sockets <-> driver (a wire, no I/O) <-> swarm (the compiled bots)

Another wire or movement model is a subclass of ``Driver`` and an entry in ``plan.DRIVERS``.
"""
