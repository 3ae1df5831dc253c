"""The platformer movement model: a capsule that runs, jumps and slides in three dimensions.

``physics.step_body`` is the whole model. It sees only a ``Mover``, a terrain and the platforms, so
a client predicts with it and needs no world. ``driving``, ``inputs``, ``timing`` and ``orders`` tie
it to the world's state. The public names are exported by ``truestep.sim``.
"""
