"""The nightly pass. Each step plans outside a transaction, and checks again inside one."""
