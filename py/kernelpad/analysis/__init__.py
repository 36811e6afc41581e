"""What can be known of integers, views, aliases and trip counts."""
