"""What a game and its characters keep, and how it is checked, written and read."""
