"""What people do to a memory on purpose: inspect, correct, restore, forget and erase."""
