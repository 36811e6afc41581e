"""What every stage shares: diagnostics, types and the meaning of scalar ops. Private."""
