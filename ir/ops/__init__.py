"""Every operation, defined once: its types, its properties and its meaning."""
