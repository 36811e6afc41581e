"""Times a program's candidate schedules on a device."""
