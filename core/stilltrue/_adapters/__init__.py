"""What every adapter needs and no framework defines. Private to the adapters."""
