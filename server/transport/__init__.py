"""Sockets: listening, limits, TCP, WebSocket and TLS. Nothing here knows what the bytes mean."""
