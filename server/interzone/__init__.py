"""What passes between a server's zones, besides players: messages, and instances of templates."""
