"""The functions of the public API, which users reach as `nirkit.NAME`."""
