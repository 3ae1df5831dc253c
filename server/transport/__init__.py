"""Sockets: listening, limits, TCP, WebSocket and TLS. Nothing here knows a zone or a player."""
