"""Shaders on a Vulkan device: the driver's statistics, and times.

Only `worker` and what it imports load the driver, and they do so in a process of their own.
"""
