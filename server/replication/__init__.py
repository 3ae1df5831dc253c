"""The first stage of the way out: who sees what, and what each viewer has yet to be told.

Nothing here knows a wire or a socket, and nothing here is simulation state.
"""
