"""Runs host code and hands kernels to a device. Private."""
