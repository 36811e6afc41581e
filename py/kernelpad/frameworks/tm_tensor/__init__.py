"""What torch-mlir and IREE add to linalg: scans, sorts, scatters and attention."""
