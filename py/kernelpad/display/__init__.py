"""How arrays and numbers are shown, alike in the playground and in an exported page."""
