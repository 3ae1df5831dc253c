"""Code that runs later: tasks and their timers."""
