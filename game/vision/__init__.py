"""What each player sees now, and what it saw when it acted."""
