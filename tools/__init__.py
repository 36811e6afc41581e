"""What `build.py` does, a module per job."""
