"""An actor's speed and gates, and the numbered changes that tell its client of them."""
