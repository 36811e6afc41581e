"""Brings every dialect down to one small core: scf, memref, arith, math and gpu. Private."""
