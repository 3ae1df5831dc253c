"""The load tool behind ``truestep load``. Internal: nothing here is public.

    runner -> survey (terrain, clock) -> cast (who, where) -> worker processes -> report
    in a worker: sockets <-> crowd (a wire, no I/O) <-> swarm (the compiled bots)

Another wire or movement model is a subclass of ``Crowd`` and a line in ``plan.CROWDS``.
"""
