"""What any fit needs of its process: threads, progress, warnings, interrupts and extras."""
