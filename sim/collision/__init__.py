"""What stands in an actor's way, and the sweep that moves it."""
