"""A load run's figures, its verdict, and how both are shown."""
