"""Sockets that the server reads and writes itself, a batch at a time, instead of the event loop.

A packet waits for the next tick in any case, so nothing is gained by waking for each one. This
needs Linux and the JIT; elsewhere the event loop serves every client.

    in:  recv -> OpenSSL -> WebSocket's masks -> a zone's ``Sink`` -> what is left, to Python
    out: an encoder's frames -> WebSocket's headers -> OpenSSL -> threads that call send
"""
