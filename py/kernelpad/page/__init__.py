"""The front door for the page's worker."""
